//! `orckit sql`: runs HiveQL from the command line, a file, standard input or the prompt.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use orckit_sql::hive::Printer;
use orckit_sql::{Monitor, Session, SessionOptions, Statement, split_script};

use crate::signals;
use crate::terminal::tell;

/// How long an interrupted statement has to remove its files. One that is blocked, as on a full
/// pipe, is then ended, and leaves them to the next.
const TIME_TO_UNDO: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  orckit sql -e \"SELECT count(*) FROM 'sales.orc'\"
  orckit sql --warehouse tables --hivevar day=2024-01-01 -f load.hql
  orckit sql                       # the prompt")]
pub struct Args {
    /// Run these statements
    #[arg(short = 'e', long = "execute", value_name = "SQL", allow_hyphen_values = true)]
    statements: Option<String>,
    /// Run the statements in this file; `-` is standard input
    #[arg(short, long, conflicts_with = "statements")]
    file: Option<PathBuf>,
    /// The folder of the catalog and the managed tables [default: ~/.orckit/warehouse]
    #[arg(long, value_name = "DIR", env = "ORCKIT_WAREHOUSE")]
    warehouse: Option<PathBuf>,
    /// Start in this database
    #[arg(long, value_name = "NAME")]
    database: Option<String>,
    /// Give ${hivevar:NAME} a value
    #[arg(long, short = 'd', alias = "define", value_name = "NAME=VALUE", value_parser = pair)]
    hivevar: Vec<(String, String)>,
    /// Make a setting, as SET does
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    hiveconf: Vec<(String, String)>,
    /// What joins, sorts and aggregates may hold before they spill to disk
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = crate::values::size)]
    memory: usize,
    /// Run queries and inserts on the cluster whose scheduler is at df://HOST:PORT
    #[arg(long, value_name = "URL")]
    cluster: Option<String>,
    /// How many tasks the cluster cuts each step into; at least its number of threads is best
    #[arg(long, value_name = "N", default_value = "16", requires = "cluster", value_parser = clap::value_parser!(u16).range(2..))]
    tasks: u16,
    /// Leave out the time that each statement took, which a terminal is otherwise shown
    #[arg(short = 'S', long)]
    silent: bool,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let home = || Some(std::env::home_dir()?.join(".orckit").join("warehouse"));
    let warehouse =
        args.warehouse.or_else(home).context("there is no home folder; pass --warehouse")?;
    let cluster = args.cluster.map(|url| crate::cluster::connect(&url, args.tasks.into()));
    let mut session = Session::open(SessionOptions {
        cluster: cluster.transpose()?,
        database: args.database,
        variables: args.hivevar,
        settings: args.hiveconf,
        memory_limit: Some(args.memory),
        ..SessionOptions::new(warehouse)
    })?;
    let script = match (args.statements, args.file) {
        (Some(statements), _) => statements,
        (None, Some(path)) if path.as_os_str() != "-" => {
            std::fs::read_to_string(&path).with_context(|| path.display().to_string())?
        }
        (None, None) if io::stdin().is_terminal() => return crate::shell::run(session),
        (None, _) => io::read_to_string(io::stdin()).context("standard input")?,
    };
    let timed = !args.silent && io::stderr().is_terminal();
    let interrupted = cancel_on_interrupt(session.monitor())?;
    split_script(&script).iter().try_for_each(|statement| {
        let outcome = run_one(&mut session, statement, timed);
        if interrupted.load(Ordering::SeqCst) {
            signals::exit_interrupted();
        }
        outcome
    })
}

/// Makes an interruption cancel the running statement and set the flag that is returned.
fn cancel_on_interrupt(monitor: Monitor) -> anyhow::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = interrupted.clone();
    signals::on_interrupt(move || {
        flag.store(true, Ordering::SeqCst);
        let start = Instant::now();
        // Repeated, because a statement that is only starting forgets it.
        while start.elapsed() < TIME_TO_UNDO {
            monitor.cancel();
            std::thread::sleep(Duration::from_millis(20));
        }
        signals::exit_interrupted()
    })?;
    Ok(interrupted)
}

/// Prints what `hive -S` prints.
fn run_one(session: &mut Session, statement: &Statement, timed: bool) -> anyhow::Result<()> {
    let (mut out, start) = (io::stdout().lock(), Instant::now());
    let (mut header_due, mut text) = (session.prints_header(), Vec::new());
    let outcome = session.execute(statement, &mut |rows| {
        text.clear();
        if std::mem::take(&mut header_due) {
            let names: Vec<_> =
                rows.schema_ref().fields().iter().map(|f| f.name().as_str()).collect();
            writeln!(text, "{}", names.join("\t"))?;
        }
        Printer::new(rows.schema_ref()).write_rows(rows, &mut text)?;
        out.write_all(&text)
    })?;
    tell(outcome.warnings.iter().map(|warning| format!("warning: {warning}")));
    if timed {
        tell([format!("-- line {}: {:.3} s", statement.line, start.elapsed().as_secs_f64())]);
    }
    Ok(())
}
