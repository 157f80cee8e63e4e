//! Reading one piece of one file for DataFusion, with the plan's projection and filters.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::filter_record_batch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileOpenFuture, FileOpener, FileScanConfig, FileSource,
};
use datafusion::datasource::projection::{ProjectionOpener, SplitProjection};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::object_store::ObjectStore;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{PhysicalExpr, conjunction_opt};
use datafusion::physical_expr_common::physical_expr::snapshot_generation;
use datafusion::physical_plan::DisplayFormatType;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::{FutureExt, StreamExt};
use orckit_io::partition::unescape;
use orckit_io::{DataFile, Dataset, ReadOptions, Scan, store};
use orckit_orc::OrcFile;
use orckit_table::{Format, Table};

use super::columns::ColumnMap;
use super::conditions::{self, Condition};
use super::{foreign, orc};
use crate::{Monitor, storage};

pub(super) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// What all the pieces of a scan share.
pub(super) struct Reading {
    pub table: Arc<Table>,
    pub label: String,
    pub monitor: Monitor,
    pub positional: bool,
    /// The number of the statement's attempt, for the monitor.
    attempt: u64,
    /// Some of the ORC files that planning opened, so that their tails are not parsed again.
    pub opened: HashMap<PathBuf, OrcFile>,
}

impl Reading {
    pub fn new(table: Arc<Table>, label: &str, monitor: Monitor) -> Result<Self> {
        let positional = storage::is_positional(&table)?;
        let (label, attempt) = (label.to_owned(), monitor.attempt());
        Ok(Self { table, label, monitor, positional, attempt, opened: HashMap::new() })
    }
}

#[derive(Clone)]
pub(crate) struct TableSource {
    reading: Arc<Reading>,
    schema: TableSchema,
    projection: SplitProjection,
    conditions: Vec<Condition>,
    batch_rows: usize,
    metrics: ExecutionPlanMetricsSet,
}

impl TableSource {
    pub(super) fn new(reading: Reading, schema: TableSchema) -> Self {
        let projection = SplitProjection::unprojected(&schema);
        let (conditions, batch_rows, metrics) = Default::default();
        Self { reading: Arc::new(reading), schema, projection, conditions, batch_rows, metrics }
    }

    /// The table and what warnings call it.
    pub fn table(&self) -> (&Table, &str) {
        (&self.reading.table, &self.reading.label)
    }

    /// A source with no projection or filter yet, and a monitor of its own.
    pub fn of_table(table: Table, label: &str, schema: TableSchema) -> Result<Self> {
        Ok(Self::new(Reading::new(Arc::new(table), label, Monitor::default())?, schema))
    }

    pub fn monitor(&self) -> &Monitor {
        &self.reading.monitor
    }
}

impl FileSource for TableSource {
    fn create_file_opener(
        &self,
        _: Arc<dyn ObjectStore>,
        _: &FileScanConfig,
        partition: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        let counters = (self.reading.table.format == Format::Orc)
            .then(|| orc::Counters::new(&self.metrics, partition));
        let opener =
            Arc::new(Opener { source: self.clone(), counters: counters.unwrap_or_default() });
        ProjectionOpener::try_new(self.projection.clone(), opener, self.schema.file_schema())
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn with_batch_size(&self, batch_rows: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { batch_rows, ..self.clone() })
    }

    fn filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        conjunction_opt(self.conditions.iter().map(|condition| condition.expr.clone()))
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection.source)
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        match self.reading.table.format {
            Format::Text | Format::OpenCsv => "text",
            Format::Orc => "orc",
            // DataFusion keeps the lower-case name for its own reader.
            Format::Parquet => "Parquet",
        }
    }

    fn fmt_extra(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, ", table={}", self.reading.label)?;
        self.filter().map_or(Ok(()), |filter| write!(f, ", predicate={filter}"))
    }

    fn supports_repartitioning(&self) -> bool {
        false
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn FileSource>>> {
        let (mut source, mut answers) = (self.clone(), Vec::new());
        for expr in filters {
            let optional = snapshot_generation(&expr) != 0;
            answers.push(if optional { PushedDown::No } else { PushedDown::Yes });
            source.conditions.push(Condition { expr, optional });
        }
        let answers = FilterPushdownPropagation::with_parent_pushdown_result(answers);
        Ok(answers.with_updated_node(Arc::new(source) as _))
    }

    fn try_pushdown_projection(
        &self,
        projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn FileSource>>> {
        let merged = self.projection.source.try_merge(projection)?;
        let projection = SplitProjection::new(self.schema.file_schema(), &merged);
        Ok(Some(Arc::new(Self { projection, ..self.clone() })))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        let filters = self.conditions.iter().map(|condition| &condition.expr);
        for expr in filters.chain(self.projection.source.iter().map(|column| &column.expr)) {
            if visit(expr)? == TreeNodeRecursion::Stop {
                return Ok(TreeNodeRecursion::Stop);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    }
}

#[derive(Clone)]
struct Opener {
    source: TableSource,
    counters: orc::Counters,
}

/// What to read of one file.
pub(super) struct Piece<'a> {
    pub reading: &'a Arc<Reading>,
    pub file: &'a DataFile,
    pub bytes: Range<u64>,
    /// The table's data columns to deliver, ascending.
    pub columns: &'a [usize],
    pub batch_rows: usize,
    pub conditions: Vec<Condition>,
}

impl FileOpener for Opener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let opener = self.clone();
        Ok(async move { Ok(futures::stream::iter(opener.read(&file)?).boxed()) }.boxed())
    }
}

impl Opener {
    fn read(&self, file: &PartitionedFile) -> Result<Batches> {
        let TableSource { reading, schema, projection, conditions, .. } = &self.source;
        reading.monitor.check()?;
        let keys = schema.table_partition_cols();
        let Some(conditions) = conditions::for_file(conditions, keys, &file.partition_values)?
        else {
            return Ok(Box::new(std::iter::empty()));
        };
        // An object's path has no leading slash, and is percent-encoded.
        let name = unescape(file.path().as_ref());
        let url = PathBuf::from(unescape(&name));
        let is_url = !name.contains('/') && store::is_remote(&url);
        let path = if is_url { url } else { Path::new("/").join(name) };
        let data = DataFile { path, size: file.object_meta.size, partition: Vec::new() };
        let (start, end) = file.range();
        let (columns, batch_rows) = (&projection.file_indices, self.source.batch_rows);
        let piece =
            Piece { reading, file: &data, bytes: start..end, columns, batch_rows, conditions };
        let batches = match reading.table.format {
            Format::Text | Format::OpenCsv => piece.read_text()?,
            Format::Orc => orc::read(piece, self.counters.clone())?,
            Format::Parquet => piece.read_parquet()?,
        };
        let monitor = reading.monitor.clone();
        Ok(Box::new(batches.inspect(move |batch| {
            monitor.count_read(batch.as_ref().map_or(0, RecordBatch::num_rows));
        })))
    }
}

impl Piece<'_> {
    fn read_text(self) -> Result<Batches> {
        let (reading, file, bytes) = (self.reading.clone(), self.file, self.bytes.clone());
        let table = &self.reading.table;
        self.read_and_filter(&ColumnMap::identity(table), |names| {
            let (schema, format) = (storage::file_schema(table), storage::text_format(table)?);
            let piece = (file.path.clone(), bytes.start);
            let input = file.text_input_for(bytes.clone()).map_err(foreign)?;
            let reader = orckit_text::ReaderBuilder::hive(input, schema, format)
                .with_byte_range(bytes)
                .with_columns(names)
                .with_layout(orckit_hive::LAYOUT)
                .with_parallel(false);
            let mut reader = reader.build().map_err(foreign)?;
            // Noted after every batch, since a limit may end the read early.
            Ok(Box::new(std::iter::from_fn(move || {
                let batch = reader.next();
                let Reading { monitor, label, attempt, .. } = &*reading;
                monitor.note_read(*attempt, label, &piece, reader.report().changes);
                Some(batch?.map_err(foreign))
            })))
        })
    }

    fn read_parquet(mut self) -> Result<Batches> {
        let format = Some(orckit_io::Format::Parquet);
        let options = ReadOptions { format, parquet_views: true, ..Default::default() };
        let path = &self.file.path;
        let file = Dataset::open(std::slice::from_ref(path), &options).map_err(foreign)?;
        let table = &self.reading.table;
        let stored = orckit_core::columns_of(&file.schema()).map_err(super::in_file(path))?;
        let map = ColumnMap::new(table, &stored, false);
        let predicate =
            conditions::take_predicate(&mut self.conditions, &|c| map.unchanged(table, c));
        self.read_and_filter(&map, |names| {
            let scan = Scan { columns: Some(names.to_vec()), predicate, ..Scan::default() };
            Ok(Box::new(file.scan(&scan).map_err(foreign)?.map(|batch| batch.map_err(foreign))))
        })
    }

    /// Has `open` read the columns that are wanted or tested, and applies the conditions.
    fn read_and_filter(
        self,
        map: &ColumnMap,
        open: impl FnOnce(&[String]) -> Result<Batches>,
    ) -> Result<Batches> {
        let mut needed = BTreeSet::from_iter(self.columns.iter().copied());
        needed.extend(self.conditions.iter().flat_map(Condition::columns));
        let needed = Vec::from_iter(needed);
        let wanted: Vec<_> =
            self.columns.iter().flat_map(|column| needed.binary_search(column)).collect();
        let selected = map.select(self.reading, &needed);
        let tests = self.conditions.into_iter().map(|condition| condition.bind(&selected.schema));
        let tests = tests.collect::<Result<Vec<_>>>()?;
        Ok(Box::new(open(&selected.names)?.map(move |batch| {
            let mut batch = selected.adapt(&batch?)?;
            for test in &tests {
                if let Some(kept) = test.rows(&batch)? {
                    batch = filter_record_batch(&batch, &kept)?;
                }
            }
            Ok(batch.project(&wanted)?)
        })))
    }
}
