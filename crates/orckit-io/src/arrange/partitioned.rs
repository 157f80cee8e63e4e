//! Writing one file for each partition.
//!
//! Rows are sorted by their partition's number, so the files are written one after the other:
//! memory and open files do not grow with the number of partitions, and no partition is split.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef, SortOptions};
use orckit_core::OrderedTasks;

use super::router::{Partition, Router};
use super::{Arrangement, Sorter};
use crate::column_index;
use crate::conform::{batch_bytes, new_batch};
use crate::error::{Error, Result};
use crate::write::{BatchWriter, OutputFormat};

/// Partitions with up to this many bytes of rows are written side by side, each by one task.
const SMALL_BYTES: usize = 4 << 20;

/// What went into one partition's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenPartition {
    /// The partition.
    pub partition: Partition,
    /// How many rows it has.
    pub rows: u64,
    /// The size of its file.
    pub bytes: u64,
}

/// Writes rows to one file for each partition, leaving the partition columns out of the files.
pub struct PartitionedWriter {
    format: OutputFormat,
    router: Router,
    data_columns: Vec<usize>,
    /// The data columns and, last, the partition's number.
    numbered: SchemaRef,
    sorter: Sorter,
}

impl PartitionedWriter {
    /// A writer of batches with `schema`, which has both the data and the partition columns.
    pub fn try_new(
        schema: SchemaRef,
        format: &OutputFormat,
        arrangement: &Arrangement,
    ) -> Result<PartitionedWriter> {
        let mut partition_columns = Vec::new();
        for name in &arrangement.partition_by {
            let index = column_index(&schema, name)?;
            if schema.field(index).data_type().is_nested() || partition_columns.contains(&index) {
                let problem = format!("cannot partition by {name:?}: it is nested or named twice");
                return Err(Error::Usage(problem));
            }
            if name.starts_with('.') {
                return Err(Error::Usage(format!(
                    "cannot partition by {name:?}: its folders would be hidden"
                )));
            }
            partition_columns.push(index);
        }
        let data_columns: Vec<_> =
            (0..schema.fields().len()).filter(|index| !partition_columns.contains(index)).collect();
        if data_columns.is_empty() {
            return Err(Error::Usage("partitioning by every column leaves none for files".into()));
        }
        let data = Arc::new(schema.project(&data_columns)?);
        // Options that the format refuses should show now, not after the last row.
        BatchWriter::try_new(io::sink(), data.clone(), format)?;

        let mut keys = vec![(data_columns.len(), SortOptions::default())];
        keys.extend(arrangement.sort_keys(&schema)?.into_iter().filter_map(|(column, options)| {
            Some((data_columns.binary_search(&column).ok()?, options))
        }));
        let number = Arc::new(Field::new("partition", DataType::UInt32, false));
        let numbered = Arc::new(Schema::new([&data.fields()[..], &[number]].concat()));
        Ok(PartitionedWriter {
            format: format.clone(),
            router: Router::try_new(&schema, partition_columns, arrangement.empty_as_null)?,
            sorter: Sorter::try_new(&numbered, &keys, arrangement)?,
            data_columns,
            numbered,
        })
    }

    /// Takes more rows.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let mut columns: Vec<ArrayRef> =
            self.data_columns.iter().map(|&index| batch.column(index).clone()).collect();
        columns.push(Arc::new(self.router.route(batch)?));
        self.sorter.push(&new_batch(&self.numbered, columns, batch.num_rows())?)
    }

    /// Whether the rows so far have outgrown the memory bound.
    pub fn has_spilled(&self) -> bool {
        self.sorter.has_spilled()
    }

    /// Writes each partition to the file that `create` makes for it. Each file is flushed and
    /// dropped, but not synced: see [`crate::sync_folder`].
    pub fn finish<W: Write + Send + 'static>(
        self,
        mut create: impl FnMut(&Partition) -> io::Result<W>,
    ) -> Result<Vec<WrittenPartition>> {
        let number_column = self.data_columns.len();
        let data_columns: Vec<_> = (0..number_column).collect();
        let schema = Arc::new(self.sorter.schema().project(&data_columns)?);
        let mut files = Files { closing: OrderedTasks::new(), written: Vec::new() };
        let mut open: Option<(u32, PartitionFile<W>)> = None;
        for batch in self.sorter.finish()? {
            let batch = batch?;
            let data = batch.project(&data_columns)?;
            let numbers = batch.column(number_column).as_primitive::<UInt32Type>().values();
            let mut start = 0;
            for same in numbers.chunk_by(|a, b| a == b) {
                if let Some((_, file)) = open.take_if(|(number, _)| *number != same[0]) {
                    files.close(file)?;
                }
                let (_, file) = match &mut open {
                    Some(open) => open,
                    None => {
                        let partition = self.router.partitions[same[0] as usize].clone();
                        let out = create(&partition)?;
                        let writer = BatchWriter::try_new(out, schema.clone(), &self.format)?;
                        let file = PartitionFile { partition, writer, held: Vec::new(), bytes: 0 };
                        open.insert((same[0], file))
                    }
                };
                file.write(data.slice(start, same.len()))?;
                start += same.len();
            }
        }
        open.map_or(Ok(()), |(_, file)| files.close(file))?;
        files.wait_until(0)?;
        Ok(files.written)
    }
}

struct PartitionFile<W: Write + Send> {
    partition: Partition,
    writer: BatchWriter<W>,
    /// The rows so far, for as long as the file is small.
    held: Vec<RecordBatch>,
    bytes: usize,
}

impl<W: Write + Send> PartitionFile<W> {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.bytes += batch_bytes(&batch);
        self.held.push(batch);
        if self.bytes > SMALL_BYTES { self.write_held() } else { Ok(()) }
    }

    fn write_held(&mut self) -> Result<()> {
        self.held.drain(..).try_for_each(|batch| self.writer.write(&batch))
    }

    fn finish(mut self) -> Result<WrittenPartition> {
        self.write_held()?;
        let (partition, rows) = (self.partition, self.writer.rows());
        Ok(WrittenPartition { partition, rows, bytes: self.writer.finish_counted()?.1 })
    }
}

struct Files {
    closing: OrderedTasks<Result<WrittenPartition>>,
    written: Vec<WrittenPartition>,
}

impl Files {
    fn close<W: Write + Send + 'static>(&mut self, file: PartitionFile<W>) -> Result<()> {
        if file.writer.rows() == 0 {
            self.closing.push(|| file.finish());
            return self.wait_until(self.closing.threads().min(16) * 2);
        }
        // This writer has work under way, which a new task must not wait for.
        let written = file.finish()?;
        self.wait_until(0)?;
        self.written.push(written);
        Ok(())
    }

    fn wait_until(&mut self, closing: usize) -> Result<()> {
        while self.closing.len() > closing {
            self.written.extend(self.closing.pop().transpose()?);
        }
        Ok(())
    }
}
