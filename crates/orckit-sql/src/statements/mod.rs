//! Carrying out statements.

mod alter;
mod analyze;
mod create;
mod describe;
mod insert;
mod load;
mod partitions;
mod query;
mod show;
mod spelling;

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use orckit_table::{Lock, Partition, Switch, Table, TableName, Warehouse};

use crate::engine::Engine;
use crate::error::{Error, Result, fail};
use crate::partitions::{Partitions, Selection};
use crate::syntax::{Command, PartitionSpec};
use crate::{Outcome, Session, storage};

/// How often a statement that waits for another process's lock looks again.
const LOCK_POLL: Duration = Duration::from_millis(20);

/// What earlier, failed runs of a statement have shown.
#[derive(Default)]
pub(crate) struct Attempt {
    /// It ran out of memory, so it must be planned with operators that spill.
    sparing: bool,
    /// It failed under guessed types, so files must be read through before it is planned.
    types_checked: bool,
    /// These columns hold timestamps too fine for Parquet's microseconds.
    nanoseconds: BTreeSet<String>,
}

impl Attempt {
    /// Returns `error` unless the statement is worth running again.
    pub fn learn_from(&mut self, error: Error, outcome: &Outcome, engine: &Engine) -> Result<()> {
        if error.is_out_of_memory() {
            if self.sparing || outcome.schema.is_some() {
                let limit = orckit_io::display::bytes(engine.memory_limit as u64);
                fail!("the query cannot run in {limit}, even by spilling to disk; raise --memory");
            }
            self.sparing = true;
            return Ok(());
        }
        match error {
            Error::File(orckit_io::Error::Widened) if !self.types_checked => {
                self.types_checked = true;
                Ok(())
            }
            Error::File(orckit_io::Error::TooPrecise { column, .. })
                if !self.nanoseconds.contains(&column) =>
            {
                self.nanoseconds.insert(column);
                Ok(())
            }
            Error::File(orckit_io::Error::NeedsMicroseconds { column }) => fail!(
                "column `{column}` has both nanoseconds and years outside 1678 to 2261, which \
                 Parquet cannot hold; store it as ORC"
            ),
            other => Err(other),
        }
    }
}

/// One run of one statement.
pub(crate) struct Run<'a> {
    session: &'a Session,
    attempt: &'a Attempt,
    rows: &'a mut dyn FnMut(&RecordBatch) -> io::Result<()>,
    outcome: Outcome,
    /// The tables that this statement alone may change, until it ends.
    locks: Vec<Lock>,
}

impl<'a> Run<'a> {
    pub fn new(
        session: &'a Session,
        attempt: &'a Attempt,
        rows: &'a mut dyn FnMut(&RecordBatch) -> io::Result<()>,
    ) -> Self {
        Self { session, attempt, rows, outcome: Outcome::default(), locks: Vec::new() }
    }

    pub fn into_outcome(self) -> Outcome {
        self.outcome
    }

    pub fn command(&mut self, command: Command) -> Result<()> {
        // A script that names another local warehouse must not change this one.
        if let Some(folder) = self.session.settings.warehouse_dir()? {
            self.warehouse()?.checked_home(&folder)?;
        }
        match command {
            Command::Query(query) => self.select(*query),
            Command::Explain { analyze, queries } => self.explain(queries, analyze),
            Command::Insert(inserts) => self.insert(inserts),
            Command::Load(load) => self.load(load),
            Command::CreateDatabase(create) => self.create_database(create),
            Command::AlterDatabase { name, properties } => self.commit(|switch| {
                let mut database = switch.database(&name)?;
                storage::refuse_secrets(&properties)?;
                database.properties.extend(properties);
                Ok(switch.put_database(&database)?)
            }),
            Command::DropDatabase { name, if_exists, cascade } => {
                self.drop_database(&name, if_exists, cascade)
            }
            Command::CreateTable(create) => self.create_table(*create),
            Command::CreateView(create) => self.create_view(create),
            Command::Drop { name, view, purge } => self.drop_table(&name, view, purge),
            Command::Truncate(name, spec) => self.truncate(&name, spec),
            Command::Alter(name, alteration) => self.alter(&name, alteration),
            Command::AlterPartitions(name, change) => self.alter_partitions(&name, change),
            Command::Analyze { name, partition, columns } => {
                self.analyze(&name, partition, columns)
            }
            Command::Show(show) => self.show(show),
            Command::Describe { name, formatted, partition, column } => {
                self.describe(&name, formatted, partition, column)
            }
            Command::DescribeDatabase(name) => self.describe_database(&name),
            Command::Set { name, .. } => self.show_settings(name),
            Command::Use(_) | Command::Reset => unreachable!("the session changes its own state"),
        }
    }

    fn warehouse(&self) -> Result<&'a Warehouse> {
        self.session.warehouse()
    }

    /// Waits for the right to change these tables. Taking them in order rules out deadlock.
    fn lock<'n>(&mut self, names: impl IntoIterator<Item = &'n TableName>) -> Result<()> {
        for name in BTreeSet::from_iter(names) {
            loop {
                if let Some(lock) = self.warehouse()?.try_lock(name)? {
                    break self.locks.push(lock);
                }
                self.session.monitor.check()?;
                std::thread::sleep(LOCK_POLL);
            }
        }
        Ok(())
    }

    /// Commits a change that writes no files.
    fn commit(&self, change: impl FnOnce(&Switch) -> Result<()>) -> Result<()> {
        self.warehouse()?.begin().finish(change)
    }

    fn table(&self, name: &TableName) -> Result<Table> {
        Ok(self.warehouse()?.catalog().table(name)?)
    }

    /// A table that has files.
    fn stored_table(&self, name: &TableName) -> Result<Table> {
        let table = self.table(name)?;
        if table.is_view() {
            fail!("{name} is a view, which has no rows or partitions of its own");
        }
        Ok(table)
    }

    fn partitions(&self, table: &Table) -> Result<Partitions> {
        let partitions = self.warehouse()?.catalog().partitions(&table.name)?;
        Partitions::new(table, partitions)
    }

    fn selection(&self, table: &Table, spec: PartitionSpec) -> Result<Selection> {
        Selection::new(table, spec, &self.state()?)
    }

    /// `local` is whether the statement says `LOCAL`.
    fn path(&self, uri: &str, local: bool) -> Result<PathBuf> {
        let settings = &self.session.settings;
        if local { settings.local_path(uri) } else { settings.path(uri) }
    }

    fn location(&self, uri: &str) -> Result<PathBuf> {
        Ok(self.warehouse()?.location(&self.path(uri, false)?)?)
    }

    fn emit(&mut self, batch: &RecordBatch) -> Result<()> {
        self.outcome.schema.get_or_insert_with(|| batch.schema());
        self.outcome.rows_returned += batch.num_rows() as u64;
        (self.rows)(batch).map_err(Error::Output)
    }

    /// Returns rows of text as the statement's result.
    fn reply<const N: usize>(
        &mut self,
        names: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Result<()> {
        let rows: Vec<_> = rows.into_iter().collect();
        let columns = names.into_iter().enumerate().map(|(index, name)| {
            let cells = StringViewArray::from_iter_values(rows.iter().map(|row| &row[index]));
            (name, Arc::new(cells) as ArrayRef)
        });
        self.emit(&RecordBatch::try_from_iter(columns)?)
    }

    fn reply_lines(&mut self, name: &str, lines: impl IntoIterator<Item = String>) -> Result<()> {
        self.reply([name], lines.into_iter().map(|line| [line]))
    }
}

/// Records that the rows of these partitions have changed, adding those that are new. With
/// `overwrite`, their old files go. An unpartitioned table counts as one partition with no values.
fn record_change(
    switch: &Switch,
    table: &Table,
    partitions: &[Partition],
    overwrite: bool,
) -> Result<()> {
    let disposal = storage::disposal(table, false)?;
    if overwrite {
        let folders = Vec::from_iter(partitions.iter().map(|p| p.location.as_path()));
        switch.clear_all(&table.name, &folders, disposal)?;
    }
    for partition in partitions.iter().filter(|_| table.is_partitioned()) {
        switch.put_partition(table, &Partition { statistics: None, ..partition.clone() })?;
    }
    Ok(switch.put_table(&Table { statistics: None, ..table.clone() })?)
}
