//! Tables as DataFusion sees them: which files a query reads, and how they are shared out.

mod columns;
mod conditions;
mod dataset;
mod guess;
mod orc;
mod predicate;
mod source;
mod statistics;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::object_store::ObjectStoreUrl;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::scalar::ScalarValue;
use orckit_io::{DataFile, store};
use orckit_table::{Column, Format, Kind, Partition, Table, Warehouse};

pub(crate) use dataset::{LooseFiles, of_path};
pub(crate) use guess::{Guess, Named};
use source::Reading;
pub(crate) use source::TableSource;

use crate::Monitor;
use crate::engine::{is_in_order, is_remote};
use crate::partitions::column_values;

/// The size of the pieces that are read side by side but taken in order, and the least size of
/// the others. Each piece of an ORC stripe reads the stripe's dictionaries again.
const PIECE_BYTES: u64 = 4 << 20;

/// Each piece of an ORC file in a store costs requests, and bytes on both sides of it.
const FETCHED_PIECE_BYTES: u64 = 32 << 20;

/// With a few pieces each, threads end together even if a filter skips most of some.
const PIECES_PER_THREAD: u64 = 4;

/// On a cluster a piece is a task, which is done again if its executor is lost.
const MAX_TASK_BYTES: u64 = 1 << 30;

#[derive(Debug)]
enum Files {
    Catalog(Warehouse),
    Fixed(Vec<DataFile>),
}

/// A table in a query.
#[derive(Debug)]
pub(crate) struct TableScan {
    table: Arc<Table>,
    /// What warnings call it.
    label: String,
    schema: TableSchema,
    files: Files,
    monitor: Monitor,
}

/// A file that a scan reads, with the values of its partition columns.
type ScanFile = (DataFile, Vec<ScalarValue>);

fn fields(columns: &[Column]) -> Vec<Field> {
    columns.iter().map(|column| orckit_hive::field(&column.name, &column.ty)).collect()
}

/// An error of another crate, with the file that it is about.
fn in_file<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> datafusion::error::DataFusionError {
    move |error| orckit_hive::SqlError::new(format!("{}: {error}", path.display())).into()
}

/// An error of another crate that names its file itself.
fn foreign(error: impl std::fmt::Display) -> datafusion::error::DataFusionError {
    orckit_hive::SqlError::new(error.to_string()).into()
}

impl TableScan {
    pub fn of_table(table: Table, warehouse: Warehouse, monitor: Monitor) -> Self {
        Self::new(table.name.to_string(), table, Files::Catalog(warehouse), monitor)
    }

    fn new(label: String, table: Table, files: Files, monitor: Monitor) -> Self {
        let keys: Vec<_> = fields(&table.partition_columns).into_iter().map(Arc::new).collect();
        let stored = Arc::new(Schema::new(fields(&table.columns)));
        let schema = TableSchema::builder(stored).with_table_partition_cols(keys).build();
        Self { table: Arc::new(table), label, schema, files, monitor }
    }

    fn picks_partitions(&self, filter: &Expr) -> bool {
        let is_key = |name: &str| self.table.partition_columns.iter().any(|key| key.name == name);
        let columns = filter.column_refs();
        !columns.is_empty() && columns.iter().all(|column| is_key(&column.name))
    }

    /// The partitions that `filters` leave, each with its values.
    fn prune(
        &self,
        partitions: Vec<Partition>,
        filters: &[Expr],
        state: &dyn Session,
    ) -> Result<Vec<(Partition, Vec<ScalarValue>)>> {
        let schema = Arc::new(Schema::new(self.schema.table_partition_cols().clone()));
        let keys =
            (0..schema.fields().len()).map(|key| column_values(&self.table, key, &partitions));
        let keys = RecordBatch::try_new(schema.clone(), keys.collect::<crate::Result<_>>()?)?;
        let filters = filters.iter().filter(|filter| self.picks_partitions(filter)).cloned();
        let filter = conjunction(filters).unwrap_or(datafusion::logical_expr::lit(true));
        let filter = state.create_physical_expr(filter, &DFSchema::try_from(schema)?)?;
        let kept = filter.evaluate(&keys)?.into_array(partitions.len())?;
        let kept = partitions.into_iter().enumerate().zip(kept.as_boolean());
        kept.filter(|(_, kept)| *kept == Some(true))
            .map(|((row, partition), _)| {
                let values = keys.columns().iter().map(|key| ScalarValue::try_from_array(key, row));
                Ok((partition, values.collect::<Result<_>>()?))
            })
            .collect()
    }

    /// The files to read, and the rows that `ANALYZE TABLE` counted in them.
    fn list(
        &self,
        filters: &[Expr],
        state: &dyn Session,
    ) -> crate::Result<(Vec<ScanFile>, Option<u64>)> {
        let warehouse = match &self.files {
            Files::Catalog(warehouse) => warehouse,
            Files::Fixed(files) => {
                return Ok((files.iter().map(|f| (f.clone(), vec![])).collect(), None));
            }
        };
        let partitions = if self.table.is_partitioned() {
            let all = warehouse.catalog().partitions(&self.table.name)?;
            self.prune(all, filters, state)?
        } else {
            let statistics = self.table.statistics.clone();
            vec![(Partition { statistics, ..self.table.partition(Vec::new()) }, Vec::new())]
        };
        let mut files = Vec::new();
        let folders = Vec::from_iter(partitions.iter().map(|(p, _)| p.location.as_path()));
        let listed = warehouse.catalog().files_of(&folders)?;
        self.monitor.check()?;
        for ((Partition { location, .. }, values), found) in partitions.iter().zip(listed) {
            let is_lost = || !store::is_remote(location) && !location.exists();
            if found.is_empty() && self.table.kind == Kind::External && is_lost() {
                self.monitor.warn(format!(
                    "{} has lost its folder {}",
                    self.label,
                    location.display()
                ));
            }
            let found = found.into_iter().filter(|file| file.size > 0);
            files.extend(found.map(|file| (file, values.clone())));
        }
        let rows =
            partitions.iter().map(|(partition, _)| Some(partition.statistics.as_ref()?.rows));
        Ok((files, rows.sum()))
    }

    /// Cuts the files into pieces, and groups them into the plan's partitions.
    fn share_out(
        &self,
        files: Vec<ScanFile>,
        limited: bool,
        state: &dyn Session,
    ) -> Result<Vec<FileGroup>> {
        let (threads, remote) = (state.config().target_partitions(), is_remote(state));
        let in_order = remote || is_in_order(state);
        let total: u64 = files.iter().map(|(file, _)| file.size).sum();
        let share = total.div_ceil(threads as u64);
        let fetched = self.table.format == Format::Orc
            && files.iter().any(|(file, _)| store::is_remote(&file.path));
        let least = if fetched && !limited { FETCHED_PIECE_BYTES } else { PIECE_BYTES };
        let least = share.clamp(PIECE_BYTES, least);
        let piece_bytes = match threads {
            1 => u64::MAX,
            _ if remote => share.clamp(PIECE_BYTES, MAX_TASK_BYTES),
            _ if in_order => least,
            _ => least.max(share / PIECES_PER_THREAD),
        };
        let (mut groups, mut last_group_bytes) = (vec![FileGroup::default()], 0);
        let mut count = 0;
        for (file, values) in files {
            let path =
                file.path.to_str().ok_or_else(|| in_file(&file.path)("the name is not UTF-8"))?;
            // An object's path would lose the two slashes of a URL.
            let path = match store::is_remote(&file.path) {
                true => orckit_io::partition::escape(path),
                false => path.to_owned(),
            };
            let whole = PartitionedFile::new(path, file.size).with_partition_values(values);
            // The Parquet reader spreads a file over the cores itself.
            let pieces = if self.table.format == Format::Parquet {
                1
            } else {
                file.size.div_ceil(piece_bytes)
            };
            let cut = |piece: u64| {
                (u128::from(file.size) * u128::from(piece) / u128::from(pieces)) as i64
            };
            for piece in 0..pieces {
                let group = match in_order {
                    true if last_group_bytes >= piece_bytes / 2 => groups.len(),
                    true => groups.len() - 1,
                    false => count % threads,
                };
                if group == groups.len() {
                    groups.push(FileGroup::default());
                    last_group_bytes = 0;
                }
                groups[group].push(whole.clone().with_range(cut(piece), cut(piece + 1)));
                last_group_bytes += file.size / pieces;
                count += 1;
            }
        }
        Ok(groups)
    }
}

#[async_trait]
impl TableProvider for TableScan {
    fn schema(&self) -> SchemaRef {
        self.schema.table_schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Other filters stay above the scan while joins are ordered by what they are estimated to
    /// leave, and then come down through [`TableSource`].
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.picks_partitions(filter) {
            true => TableProviderFilterPushDown::Exact,
            false => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (files, analyzed_rows) = self.list(filters, state)?;
        let mut reading = Reading::new(self.table.clone(), &self.label, self.monitor.clone())?;
        let all = Vec::from_iter(0..self.schema().fields().len());
        let used = projection.unwrap_or(&all);
        let mut estimate = statistics::Estimate::new(&self.table, used);
        // A plan that only filters and computes has no use for statistics.
        if self.table.format == Format::Orc && !is_in_order(state) {
            orc::survey(&files, &mut reading, &mut estimate)?;
        } else {
            estimate.guess(files.iter().map(|(file, _)| file.size).sum(), analyzed_rows);
        }
        let source = Arc::new(TableSource::new(reading, self.schema.clone()));
        let config = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), source)
            .with_statistics(estimate.finish()?)
            .with_file_groups(self.share_out(files, limit.is_some(), state)?)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}
