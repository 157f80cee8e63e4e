//! Reading Parquet, with the columns decoded in parallel and one batch ahead.

mod prune;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Decimal128Array, RecordBatch, make_array};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use orckit_core::{Layout, OrderedTasks, Type, timestamp};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as Physical;

use super::columnar::FileRows;
use super::guard::guarded;
use super::{Cursor, Request, ScanMetrics};
use crate::conform::{children, map_leaves, new_batch};
use crate::error::{Error, Result};

/// About how many bytes of pages go into one batch.
const BATCH_BYTES: i64 = 2 << 20;

/// Setting up a reader takes time for every column of the file, so wide files share readers.
const MAX_READERS: usize = 64;

pub(super) struct ParquetFile {
    file: Cursor,
    metadata: ArrowReaderMetadata,
    /// The same, but with INT96 in microseconds, if the file has that type.
    micros: Option<ArrowReaderMetadata>,
    pub schema: SchemaRef,
}

impl ParquetFile {
    pub fn open(file: Cursor, views: bool) -> Result<ParquetFile> {
        guarded(|| {
            let stored = crate::read_parquet_footer(&file)?;
            let leaves = stored.parquet_schema().columns();
            let with_int96 = |change: &dyn Fn(&Field, &Option<Arc<str>>) -> Field| {
                let mut int96 = leaves.iter().map(|leaf| leaf.physical_type() == Physical::INT96);
                let fields = stored.schema().fields().iter().map(|field| {
                    map_leaves(field, &mut |leaf| match (int96.next(), leaf.data_type()) {
                        (Some(true), DataType::Timestamp(_, zone)) => change(leaf, zone),
                        (_, DataType::Utf8 | DataType::LargeUtf8) if views => {
                            leaf.clone().with_data_type(DataType::Utf8View)
                        }
                        _ => leaf.clone(),
                    })
                });
                Arc::new(Schema::new(fields.collect::<Vec<_>>()))
            };
            let schema = with_int96(&|leaf, zone| {
                let ty = if zone.is_some() { Type::Instant } else { Type::Timestamp };
                ty.to_field(leaf.name(), Layout::FAST)
            });
            if schema.fields() == stored.schema().fields() {
                return Ok(ParquetFile {
                    file: file.clone(),
                    metadata: stored,
                    micros: None,
                    schema,
                });
            }
            let in_unit = |unit| {
                let schema = with_int96(&|leaf, zone| {
                    leaf.clone().with_data_type(DataType::Timestamp(unit, zone.clone()))
                });
                let options = ArrowReaderOptions::new().with_schema(schema);
                ArrowReaderMetadata::try_new(stored.metadata().clone(), options)
            };
            let metadata = in_unit(TimeUnit::Nanosecond)?;
            let has_int96 = leaves.iter().any(|leaf| leaf.physical_type() == Physical::INT96);
            let micros = has_int96.then(|| in_unit(TimeUnit::Microsecond)).transpose()?;
            Ok(ParquetFile { file: file.clone(), metadata, micros, schema })
        })
    }

    /// Reads the row groups in which the request's predicate may hold, but does not test their rows.
    pub fn read(self, columns: &[usize], request: &Request, parallel: bool) -> Result<ParquetRows> {
        let all_groups = self.metadata.metadata().row_groups();
        let leaves = leaves_by_column(&self.metadata);
        let kept = match request.predicate.as_ref().filter(|_| request.pushdown) {
            Some(predicate) => prune::kept_groups(all_groups, &self.schema, &leaves, predicate)?,
            None => (0..all_groups.len()).collect(),
        };
        let groups: Vec<_> = kept.iter().map(|&group| &all_groups[group]).collect();
        let (mut rows, mut row_bytes) = (0u64, 1);
        for group in &groups {
            rows = rows.saturating_add(group.num_rows().max(0) as u64);
            row_bytes = row_bytes.max(group.total_byte_size() / group.num_rows().max(1));
        }
        let batch_rows = (BATCH_BYTES / row_bytes).clamp(16, 1 << 15) as usize;
        let rows = rows.min(request.limit.unwrap_or(u64::MAX));
        let reader = |metadata: &ArrowReaderMetadata, columns: &[usize]| {
            let leaves: Vec<_> = columns.iter().flat_map(|&column| &leaves[column]).collect();
            let chunks = groups
                .iter()
                .flat_map(|group| leaves.iter().map(|&&leaf| group.column(leaf).byte_range()));
            let file = self
                .file
                .for_regions(chunks.map(|(start, length)| start..start + length), leaves.len());
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
                .with_projection(ProjectionMask::roots(
                    metadata.parquet_schema(),
                    columns.iter().copied(),
                ))
                .with_row_groups(kept.clone())
                .with_batch_size(batch_rows.min(rows as usize).max(1))
                .build()
        };
        // A reader gives its columns in the file's order.
        let mut ascending = columns.to_vec();
        ascending.sort_unstable();
        let readers = if parallel { MAX_READERS } else { 1 };
        let shares = ascending.chunks(columns.len().div_ceil(readers).max(1)).map(|columns| {
            let micros = self.micros.as_ref().filter(|micros| {
                columns.iter().any(|&column| {
                    micros.schema().field(column) != self.metadata.schema().field(column)
                })
            });
            Ok(Share {
                fields: columns
                    .iter()
                    .map(|&column| self.schema.fields()[column].clone())
                    .collect(),
                values: reader(&self.metadata, columns)?,
                micros: micros.map(|micros| reader(micros, columns)).transpose()?,
            })
        });
        let start = |share: Share| {
            let mut ahead = OrderedTasks::with_parallel(parallel);
            share.decode_ahead(&mut ahead);
            ahead
        };
        let shares: Vec<_> = guarded(|| shares.collect())?;
        let (row_groups_total, row_groups_read) = (all_groups.len() as u64, kept.len() as u64);
        Ok(ParquetRows {
            shares: shares.into_iter().filter(|_| rows > 0).map(start).collect(),
            order: columns.iter().map(|column| ascending.partition_point(|c| c < column)).collect(),
            schema: Arc::new(self.schema.project(columns)?),
            batch_rows,
            rows_left: rows,
            metrics: ScanMetrics { bytes_read: 0, row_groups_total, row_groups_read },
            file: self.file,
        })
    }
}

fn leaves_by_column(metadata: &ArrowReaderMetadata) -> Vec<Vec<usize>> {
    let mut leaves = vec![Vec::new(); metadata.schema().fields().len()];
    for leaf in 0..metadata.parquet_schema().num_columns() {
        leaves[metadata.parquet_schema().get_column_root_idx(leaf)].push(leaf);
    }
    leaves
}

/// The columns that one thread decodes.
struct Share {
    fields: Vec<FieldRef>,
    values: ParquetRecordBatchReader,
    micros: Option<ParquetRecordBatchReader>,
}

/// A share at work on its next batch.
type Decoding = OrderedTasks<Result<(Vec<ArrayRef>, Share)>>;

impl Share {
    fn decode_ahead(mut self, ahead: &mut Decoding) {
        ahead.push(move || Ok((guarded(|| self.next())?, self)));
    }

    fn next(&mut self) -> Result<Vec<ArrayRef>> {
        let next = |reader: &mut ParquetRecordBatchReader| {
            let cause = match reader.next() {
                Some(Ok(batch)) => return Ok(batch.into_parts().1),
                Some(Err(error)) => error.to_string(),
                None => "it ends early".to_owned(),
            };
            let others = if self.fields.len() > 1 { " or a later one" } else { "" };
            Err(Error::invalid(format!("column {:?}{others}: {cause}", self.fields[0].name())))
        };
        let values = next(&mut self.values)?;
        let Some(micros) = self.micros.as_mut().map(next).transpose()? else { return Ok(values) };
        let exact = |index: usize| {
            exact_int96(&values[index], &micros[index], self.fields[index].data_type())
        };
        (0..values.len()).map(exact).collect()
    }
}

/// Hive and Spark store timestamps as INT96, which the Parquet library gives either as
/// nanoseconds that wrap round outside the years 1678 to 2261, or as microseconds. The two
/// together are the exact value.
fn exact_int96(nanos: &ArrayRef, micros: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if nanos.data_type() == to {
        return Ok(nanos.clone());
    }
    if *to == timestamp::EXACT {
        let counts = |array| arrow_cast::cast(array, &DataType::Int64);
        let (nanos, micros) = (counts(nanos)?, counts(micros)?);
        let (nanos, micros) =
            (nanos.as_primitive::<Int64Type>(), micros.as_primitive::<Int64Type>());
        let exact = nanos.values().iter().zip(micros.values()).map(|(&nanos, &micros)| {
            i128::from(micros) * 1000 + i128::from(nanos.wrapping_sub(micros.wrapping_mul(1000)))
        });
        let exact = Decimal128Array::new(exact.collect(), nanos.nulls().cloned());
        return Ok(Arc::new(exact.with_data_type(timestamp::EXACT)));
    }
    let (nanos, micros) = (nanos.to_data(), micros.to_data());
    let joined = children(to).into_iter().enumerate().map(|(index, field)| {
        let [nanos, micros] =
            [&nanos, &micros].map(|data| make_array(data.child_data()[index].clone()));
        Ok(exact_int96(&nanos, &micros, field.data_type())?.to_data())
    });
    let joined = joined.collect::<Result<_>>()?;
    Ok(make_array(nanos.into_builder().data_type(to.clone()).child_data(joined).build()?))
}

pub(super) struct ParquetRows {
    shares: Vec<Decoding>,
    /// Where each column of the schema is among those of the shares.
    order: Vec<usize>,
    schema: SchemaRef,
    batch_rows: usize,
    rows_left: u64,
    metrics: ScanMetrics,
    file: Cursor,
}

impl FileRows for ParquetRows {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        if self.rows_left == 0 {
            return Ok(None);
        }
        let (mut decoded, mut rows) = (Vec::new(), self.rows_left.min(self.batch_rows as u64));
        for ahead in &mut self.shares {
            let unequal = || Error::invalid("its columns differ in length");
            let (arrays, share) = ahead.pop().ok_or_else(unequal)??;
            rows = arrays[0].len() as u64;
            if rows < self.rows_left {
                share.decode_ahead(ahead);
            }
            decoded.extend(arrays);
        }
        self.rows_left = self.rows_left.saturating_sub(rows);
        let columns = self.order.iter().map(|&index| decoded[index].clone()).collect();
        new_batch(&self.schema, columns, rows as usize).map(Some)
    }

    fn metrics(&self) -> ScanMetrics {
        ScanMetrics { bytes_read: self.file.consumed(), ..self.metrics.clone() }
    }
}
