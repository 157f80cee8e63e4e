//! Runs one statement for a person: progress while it lasts, then an aligned table and its time.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use indicatif::{ProgressBar, ProgressStyle};
use orckit_sql::hive::{Printer, type_of};
use orckit_sql::{Error, Monitor, Outcome, Session, Statement};

use super::interrupt;
use crate::table;
use crate::terminal::{counted, tell};

/// How often Ctrl-C and the progress are looked at.
const TICK: Duration = Duration::from_millis(50);
/// A statement that ends sooner shows no progress.
const QUIET: Duration = Duration::from_millis(300);

/// Whether the statement succeeded.
pub fn run(session: &mut Session, statement: &Statement) -> bool {
    interrupt::reset();
    let (started, monitor) = (Instant::now(), session.monitor());
    let style = ProgressStyle::with_template("{spinner} {elapsed}  {msg}  (Ctrl-C cancels)");
    let spinner = &ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    let outcome = thread::scope(|scope| {
        let (_running, ended) = mpsc::channel();
        scope.spawn(move || watch(&monitor, spinner, &ended));
        let (batches, received) = mpsc::sync_channel(1);
        let printer = scope.spawn(move || print(&received, spinner));
        let mut send = |batch: &RecordBatch| batches.send(batch.clone()).map_err(io::Error::other);
        let outcome = session.execute(statement, &mut send);
        drop(batches);
        let printed = printer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        printed.map_err(Error::Output).and(outcome)
    });
    spinner.finish_and_clear();
    let seconds = started.elapsed().as_secs_f64();
    match &outcome {
        Ok(outcome) => {
            tell(outcome.warnings.iter().map(|warning| format!("warning: {warning}")));
            tell([format!("{} in {seconds:.3} s", summary(outcome))]);
        }
        Err(_) if interrupt::pressed() => tell(["", &format!("Cancelled after {seconds:.3} s")]),
        Err(Error::Output(cause)) => tell([format!("error: cannot print the result: {cause}")]),
        Err(error) => tell(format!("error: {error}").lines()),
    }
    outcome.is_ok() && !interrupt::pressed()
}

fn summary(outcome: &Outcome) -> String {
    match (outcome.rows_written, &outcome.schema) {
        (Some(rows), _) => format!("{} written", counted(rows, "row")),
        (None, Some(_)) => counted(outcome.rows_returned, "row"),
        (None, None) => "OK".to_owned(),
    }
}

/// Shows progress and passes Ctrl-C on, until `ended` is closed.
fn watch(monitor: &Monitor, spinner: &ProgressBar, ended: &Receiver<()>) {
    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        if interrupt::pressed() {
            monitor.cancel();
        }
        if spinner.elapsed() > QUIET && !spinner.is_finished() {
            let progress = monitor.progress();
            let read = format!("{} read", counted(progress.rows_read, "row"));
            spinner.set_message(match progress.rows_written {
                0 => read,
                rows => format!("{read}, {} written", counted(rows, "row")),
            });
            spinner.tick();
        }
    }
}

fn print(batches: &Receiver<RecordBatch>, spinner: &ProgressBar) -> io::Result<()> {
    let Ok(first) = batches.recv() else { return Ok(()) };
    let schema = first.schema();
    let (printer, fields) = (Printer::new(&schema), schema.fields().iter());
    let header: Vec<_> = fields.clone().map(|field| field.name().clone()).collect();
    let right_aligned: Vec<_> =
        fields.map(|field| type_of(field).is_ok_and(|ty| ty.is_number())).collect();
    let mut failure = Ok(());
    let rows = std::iter::once(first)
        .chain(batches)
        .map_while(|batch| {
            printer.cells(&batch).map_err(|e| failure = Err(io::Error::other(e))).ok()
        })
        .flatten()
        .take_while(|_| !interrupt::pressed())
        .map(|row| row.into_iter().map(|cell| cell.unwrap_or_else(|| "NULL".into())).collect());
    table::print(&mut BufWriter::new(Screen(spinner)), &header, &right_aligned, rows)?;
    if interrupt::pressed() { Err(io::ErrorKind::Interrupted.into()) } else { failure }
}

/// Standard output, which takes the spinner's place when the first row comes.
struct Screen<'a>(&'a ProgressBar);

impl Write for Screen<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.0.is_finished() {
            self.0.finish_and_clear();
        }
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
