//! `FROM 'path'`: files that belong to no table.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use orckit_core::Predicate;
use orckit_io::{Dataset, ReadOptions, Scan, store};
use orckit_table::{Column, Format, Kind, Table, TableName};
use serde::{Deserialize, Serialize};

use super::columns::{ColumnMap, Selected};
use super::source::{Batches, Reading};
use super::{Files, Guess, TableScan, fields, foreign, in_file, predicate};
use crate::Monitor;
use crate::engine::is_remote;
use crate::error::fail;
use crate::remote::{Step, StepExec};

/// The files at `path`, and a table of their columns. With `guessing`, types may be left unchecked.
fn open(path: &Path, guessing: bool) -> Result<(Dataset, Table)> {
    let absolute = match store::is_remote(path) {
        true => path.to_owned(),
        false => path.canonicalize().map_err(in_file(path))?,
    };
    let options = ReadOptions { parquet_views: true, ..ReadOptions::default() };
    let mut dataset = Dataset::open(std::slice::from_ref(&absolute), &options).map_err(foreign)?;
    // A pipe has no size, and cannot be opened again after a wrong guess.
    if !guessing || dataset.files().iter().any(|file| file.size == 0) {
        dataset.settle().map_err(foreign)?;
    }
    let stored = orckit_core::columns_of(&dataset.schema()).map_err(in_file(path))?;
    let mut table = Table::new(TableName::default(), Kind::External, absolute);
    table.columns = stored.iter().map(|(name, ty)| Column::new(name, ty.clone())).collect();
    Ok((dataset, table))
}

/// A file or folder in any format that `orckit cat` reads, with the columns that it finds there.
/// If `guesses` is given, types that are still to be confirmed are added to it.
pub(crate) fn of_path(
    path: &Path,
    monitor: Monitor,
    guesses: Option<&mut Vec<Arc<Guess>>>,
) -> Result<Arc<dyn TableProvider>> {
    let (dataset, mut table) = open(path, guesses.is_some())?;
    dataset.notes().iter().for_each(|note| monitor.warn(note.clone()));
    let label = path.display().to_string();
    // One ORC file is scanned as a table is. Among several, a dataset checks that they agree.
    if let (orckit_io::Format::Orc, [file]) = (dataset.format(), dataset.files())
        && dataset.partition_keys().is_empty()
    {
        table.format = Format::Orc;
        return Ok(Arc::new(TableScan::new(
            label,
            table,
            Files::Fixed(vec![file.clone()]),
            monitor,
        )));
    }
    let mut loose = Loose::new(dataset, table, &label, monitor)?;
    if let Some(guesses) = guesses.filter(|_| !loose.dataset.is_settled()) {
        let names = loose.reading.table.columns.iter().map(|column| column.name.clone());
        loose.guess = Some(Arc::new(Guess::new(loose.dataset.clone(), names)));
        guesses.extend(loose.guess.clone());
    }
    Ok(Arc::new(loose))
}

/// What an executor needs in order to open the files of `FROM 'path'` again.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LooseFiles {
    path: PathBuf,
    columns: Vec<Column>,
    projection: Vec<usize>,
}

impl LooseFiles {
    pub fn schema(&self) -> Result<Schema> {
        Ok(Schema::new(fields(&self.columns)).project(&self.projection)?)
    }

    pub fn read(&self, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let ((dataset, table), label) = (open(&self.path, false)?, self.path.display().to_string());
        if table.columns != self.columns {
            fail!("{label} has other columns on an executor than on the client");
        }
        let loose = Loose::new(dataset, table, &label, Monitor::default())?;
        Ok(loose.rows(&self.projection, None).execute(context))
    }
}

struct Loose {
    dataset: Arc<Dataset>,
    reading: Arc<Reading>,
    map: ColumnMap,
    guess: Option<Arc<Guess>>,
}

impl Loose {
    fn new(dataset: Dataset, table: Table, label: &str, monitor: Monitor) -> Result<Self> {
        let stored = orckit_core::columns_of(&dataset.schema()).map_err(foreign)?;
        Ok(Self {
            map: ColumnMap::new(&table, &stored, true),
            reading: Arc::new(Reading::new(Arc::new(table), label, monitor)?),
            dataset: Arc::new(dataset),
            guess: None,
        })
    }

    fn rows(&self, projection: &[usize], predicate: Option<Predicate>) -> LooseRows {
        let selected = Arc::new(self.map.select(&self.reading, projection));
        let (dataset, monitor) = (self.dataset.clone(), self.reading.monitor.clone());
        let guess = self.guess.clone().inspect(|guess| guess.plan_scan(projection));
        LooseRows { dataset, guess, selected, predicate, monitor }
    }

    /// What the dataset can use of `filters`, to skip folders, files and row groups.
    fn predicate(&self, filters: &[Expr], state: &dyn Session) -> Result<Option<Predicate>> {
        let Some(filter) = conjunction(filters.iter().cloned()) else { return Ok(None) };
        let filter = state.create_physical_expr(filter, &DFSchema::try_from(self.schema())?)?;
        Ok(predicate::implied(&filter, &|column| self.map.unchanged(&self.reading.table, column)))
    }
}

#[async_trait]
impl TableProvider for Loose {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(fields(&self.reading.table.columns)))
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Table { location, columns, .. } = &*self.reading.table;
        let projection = projection.cloned().unwrap_or_else(|| Vec::from_iter(0..columns.len()));
        if is_remote(state) {
            let files = LooseFiles { path: location.clone(), columns: columns.clone(), projection };
            return StepExec::plan(Arc::new(Step::Read(files)), None);
        }
        let rows = Arc::new(self.rows(&projection, self.predicate(filters, state)?));
        let schema = rows.schema().clone();
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![rows], None, [], false, limit)?))
    }
}

/// One partition, since a dataset's readers use every core themselves.
struct LooseRows {
    dataset: Arc<Dataset>,
    guess: Option<Arc<Guess>>,
    selected: Arc<Selected>,
    predicate: Option<Predicate>,
    monitor: Monitor,
}

impl LooseRows {
    fn scan(&self) -> Result<Batches> {
        if let Some(guess) = &self.guess {
            return guess.scan(&self.selected.positions);
        }
        let (columns, predicate) = (Some(self.selected.names.clone()), self.predicate.clone());
        let batches = self.dataset.scan(&Scan { columns, predicate, ..Scan::default() });
        Ok(Box::new(batches.map_err(foreign)?.map(|batch| batch.map_err(foreign))))
    }
}

impl PartitionStream for LooseRows {
    fn schema(&self) -> &SchemaRef {
        &self.selected.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (selected, monitor) = (self.selected.clone(), self.monitor.clone());
        let batches: Batches = match self.scan() {
            Err(error) => Box::new(std::iter::once(Err(error))),
            Ok(batches) => Box::new(batches.map(move |batch| {
                let batch = batch?;
                monitor.count_read(batch.num_rows());
                selected.adapt(&batch)
            })),
        };
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema().clone(),
            futures::stream::iter(batches),
        ))
    }
}

impl fmt::Debug for Loose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dataset.files().fmt(f)
    }
}

impl fmt::Debug for LooseRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dataset.files().fmt(f)
    }
}
