//! Files that carry their own schema, as a table: ORC, Parquet and Arrow IPC.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use orckit_core::{Layout, OrderedTasks, Type};
use orckit_orc::{Calendar, OrcFile, ReaderBuilder};

use super::ipc::IpcRows;
use super::parquet::ParquetFile;
use super::source::Stored;
use super::{ReadOptions, Request, Rows, ScanMetrics, Table};
use crate::Format;
use crate::conform::{batch_bytes, conform, new_batch};
use crate::error::{At, Error, Result};

/// Files up to this size are decoded side by side, each by one thread.
const SMALL_FILE_BYTES: u64 = 1 << 20;

/// How much of a small file is decoded before its turn.
const AHEAD_BYTES: usize = 4 << 20;

/// A read of one file in progress.
pub(super) trait FileRows: Send {
    fn next(&mut self) -> Result<Option<RecordBatch>>;
    fn metrics(&self) -> ScanMetrics;
}

impl FileRows for orckit_orc::Reader {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        Ok(Iterator::next(self).transpose()?)
    }

    fn metrics(&self) -> ScanMetrics {
        let metrics = orckit_orc::Reader::metrics(self);
        ScanMetrics {
            bytes_read: metrics.bytes_read,
            row_groups_total: metrics.row_groups_total,
            row_groups_read: metrics.row_groups_read,
        }
    }
}

pub(super) struct ColumnarTable {
    format: Format,
    files: Vec<Stored>,
    layout: Layout,
    parquet_views: bool,
    calendar: Option<Calendar>,
    /// Whether the first file holds the events of a transactional Hive table.
    pub acid: bool,
    /// The first file's columns, which every other must have too.
    schema: SchemaRef,
}

impl ColumnarTable {
    pub fn open(
        format: Format,
        files: Vec<Stored>,
        options: &ReadOptions,
    ) -> Result<ColumnarTable> {
        let (first, mut acid) = (&files[0], false);
        let ReadOptions { layout, parquet_views, calendar, .. } = *options;
        let mut schema = || -> Result<SchemaRef> {
            Ok(match format {
                Format::Orc => {
                    let file = OrcFile::open(first.open()?)?;
                    acid = file.is_acid();
                    file.arrow_schema(layout)
                }
                Format::Parquet => ParquetFile::open(first.cursor()?, parquet_views)?.schema,
                _ => IpcRows::open(first.cursor()?)?.schema,
            })
        };
        // Another file's column may hold nulls where the first one's cannot.
        let nullable = |field: &Arc<Field>| field.as_ref().clone().with_nullable(true);
        let fields: Vec<_> = schema().at(&first.file.path)?.fields().iter().map(nullable).collect();
        Ok(ColumnarTable {
            format,
            files,
            layout,
            parquet_views,
            calendar,
            acid,
            schema: Arc::new(Schema::new(fields)),
        })
    }

    /// The positions in a file of the table's `columns`, if the file has the table's schema.
    fn locate(&self, found: &Schema, columns: &[usize]) -> Result<Vec<usize>> {
        let (expected, found) = (self.schema.fields(), found.fields());
        let same_order = expected.iter().map(|f| f.name()).eq(found.iter().map(|f| f.name()));
        let mut positions: HashMap<_, _> = if same_order {
            HashMap::new()
        } else {
            found.iter().enumerate().map(|(index, field)| (field.name().as_str(), index)).collect()
        };
        let differs = |difference: String| {
            let first = self.files[0].file.path.display();
            Error::invalid(format!(
                "its columns differ from those of {first}: {difference}; convert the files apart, \
                 or join them with `orckit sql`"
            ))
        };
        let mut located = Vec::with_capacity(expected.len());
        for (index, field) in expected.iter().enumerate() {
            let name = field.name();
            let position = if same_order { Some(index) } else { positions.remove(name.as_str()) };
            let position = position.ok_or_else(|| differs(format!("it lacks {name:?}")))?;
            let other = &found[position];
            if (other.data_type(), other.metadata()) != (field.data_type(), field.metadata()) {
                let (ty, other) = (Type::of(field)?, Type::of(other)?);
                if ty != other {
                    return Err(differs(format!("{name:?} is {other}, not {ty}")));
                }
            }
            located.push(position);
        }
        match (0..found.len()).find(|index| found.len() > located.len() && !located.contains(index))
        {
            Some(extra) => Err(differs(format!("it also has {:?}", found[extra].name()))),
            None => Ok(columns.iter().map(|&column| located[column]).collect()),
        }
    }

    fn open_file(
        &self,
        index: usize,
        request: &Request,
        parallel: bool,
    ) -> Result<Box<dyn FileRows>> {
        let stored = &self.files[index];
        Ok(match self.format {
            Format::Orc => {
                let mut file = OrcFile::open(stored.open()?)?;
                if let Some(calendar) = self.calendar {
                    file = file.with_calendar(calendar);
                }
                let columns = self.locate(&file.arrow_schema(self.layout), &request.columns)?;
                let mut builder = ReaderBuilder::new(file)
                    .with_projection(columns)
                    .with_layout(self.layout)
                    .with_pushdown(request.pushdown)
                    .with_parallel(parallel);
                if let Some(predicate) = &request.predicate {
                    builder = builder.with_predicate(predicate.clone());
                }
                if let Some(limit) = request.limit {
                    builder = builder.with_limit(limit.try_into().unwrap_or(usize::MAX));
                }
                Box::new(builder.build()?)
            }
            Format::Parquet => {
                // The library makes two small reads for every page.
                let whole = !parallel && !request.columns.is_empty();
                let cursor = if whole { stored.cursor()?.loaded()? } else { stored.cursor()? };
                let file = ParquetFile::open(cursor, self.parquet_views)?;
                let columns = self.locate(&file.schema, &request.columns)?;
                Box::new(file.read(&columns, request, parallel)?)
            }
            _ => {
                let mut rows = IpcRows::open(stored.cursor()?)?;
                rows.columns = self.locate(&rows.schema, &request.columns)?.into();
                Box::new(rows)
            }
        })
    }

    fn start(&self, index: usize, request: &Request, small: bool) -> Result<OpenFile> {
        let mut rows = self.open_file(index, request, !small)?;
        let (mut ready, mut bytes) = (VecDeque::new(), 0);
        while small
            && bytes < AHEAD_BYTES
            && let Some(batch) = rows.next()?
        {
            bytes += batch_bytes(&batch) + batch.num_rows();
            ready.push_back(batch);
        }
        Ok(OpenFile { index, ready, rows })
    }
}

impl Table for ColumnarTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn filters(&self) -> bool {
        self.format == Format::Orc
    }

    fn read(self: Arc<Self>, request: Request) -> Result<Box<dyn Rows>> {
        Ok(Box::new(ColumnarRows {
            schema: Arc::new(self.schema.project(&request.columns)?),
            waiting: request.files.iter().copied().collect(),
            request: Arc::new(request),
            table: self,
            opening: OrderedTasks::new(),
            current: None,
            finished: ScanMetrics::default(),
        }))
    }
}

struct OpenFile {
    index: usize,
    ready: VecDeque<RecordBatch>,
    rows: Box<dyn FileRows>,
}

struct ColumnarRows {
    table: Arc<ColumnarTable>,
    request: Arc<Request>,
    schema: SchemaRef,
    waiting: VecDeque<usize>,
    opening: OrderedTasks<Result<OpenFile>>,
    current: Option<OpenFile>,
    finished: ScanMetrics,
}

impl ColumnarRows {
    fn next_file(&mut self) -> Result<Option<OpenFile>> {
        let Self { table, request, waiting, opening, .. } = self;
        let several = request.files.len() > 1;
        let is_small = |index: usize| several && table.files[index].file.size <= SMALL_FILE_BYTES;
        let start = |index| {
            let (table, request, small) = (table.clone(), request.clone(), is_small(index));
            move || table.start(index, &request, small).at(&table.files[index].file.path)
        };
        opening.next_of(waiting, is_small, start).transpose()
    }
}

impl Rows for ColumnarRows {
    fn next(&mut self) -> Result<Option<(usize, RecordBatch)>> {
        loop {
            if let Some(file) = &mut self.current {
                let name = &self.table.files[file.index].file.path;
                let batch =
                    file.ready.pop_front().map_or_else(|| file.rows.next(), |b| Ok(Some(b)));
                if let Some(batch) = batch.at(name)? {
                    let columns = batch.columns().iter().zip(self.schema.fields());
                    let columns = columns.map(|(array, field)| conform(array, field, false));
                    let columns = columns.collect::<Result<_>>().at(name)?;
                    let batch = new_batch(&self.schema, columns, batch.num_rows()).at(name)?;
                    return Ok(Some((file.index, batch)));
                }
                self.finished.add(&file.rows.metrics());
                self.current = None;
            }
            self.current = self.next_file()?;
            if self.current.is_none() {
                return Ok(None);
            }
        }
    }

    fn metrics(&self) -> ScanMetrics {
        let mut metrics = self.finished.clone();
        self.current.iter().for_each(|file| metrics.add(&file.rows.metrics()));
        metrics
    }
}
