//! One row group in the making, with its columns encoded in parallel.

use std::io;

use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::SchemaRef;
use foldhash::HashSet;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowWriterOptions, compute_leaves,
};
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;
use rayon::prelude::*;

use crate::conform::conform;
use crate::error::Result;

/// A row group ends once it has this many rows, or this many encoded bytes.
pub const MAX_ROWS: usize = 1 << 18;
const MAX_BYTES: usize = 64 << 20;

/// A group of few columns ends sooner, since it is written only once it is whole.
const MAX_COLUMN_BYTES: usize = 4 << 20;

/// A wider table gets no dictionaries, each of which takes some 100 kB even when empty.
const MAX_DICTIONARIES: usize = 2000;

/// How many rows show whether a column is worth a dictionary, and how many values they must hold.
const SAMPLE_ROWS: usize = 2048;
const SAMPLE_VALUES: usize = 256;

/// What all row groups of a file share.
pub struct Settings {
    pub schema: SchemaRef,
    pub descriptor: SchemaDescriptor,
    pub properties: WriterProperties,
    /// Whether timestamps may lose digits.
    pub truncate: bool,
}

pub struct RowGroup {
    /// For each top-level column, the writers of its leaves.
    columns: Vec<Vec<ArrowColumnWriter>>,
    rows: usize,
}

impl RowGroup {
    /// A group whose encodings suit `first`, the batch that it will start with.
    pub fn new(settings: &Settings, first: &RecordBatch) -> Result<RowGroup> {
        let Settings { schema, descriptor, .. } = settings;
        let mut properties = settings.properties.clone().into_builder();
        if descriptor.num_columns() > MAX_DICTIONARIES {
            properties = properties.set_dictionary_enabled(false);
        } else {
            // The library would fill a megabyte of dictionary before it gave up.
            let distinct = first.columns().par_iter().flat_map_iter(|column| {
                leaves(column.clone()).into_iter().map(|leaf| is_nearly_all_distinct(&leaf))
            });
            let distinct: Vec<bool> = distinct.collect();
            for (leaf, _) in descriptor.columns().iter().zip(distinct).filter(|(_, is)| *is) {
                properties = properties.set_column_dictionary_enabled(leaf.path().clone(), false);
            }
        }
        // Only a file writer hands out column writers, so one is made to be thrown away.
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_parquet_schema(descriptor.clone())
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(io::sink(), schema.clone(), options)?;
        let writers = writer.into_serialized_writer()?.1.create_column_writers(0)?;
        let mut columns = Vec::from_iter(schema.fields().iter().map(|_| Vec::new()));
        for (leaf, writer) in writers.into_iter().enumerate() {
            columns[descriptor.get_column_root_idx(leaf)].push(writer);
        }
        Ok(RowGroup { columns, rows: 0 })
    }

    pub fn write(&mut self, settings: &Settings, batches: &[RecordBatch]) -> Result<()> {
        self.rows += batches.iter().map(RecordBatch::num_rows).sum::<usize>();
        let columns = self.columns.par_iter_mut().with_max_len(1).enumerate();
        columns.try_for_each(|(index, writers)| {
            let field = settings.schema.field(index);
            for batch in batches {
                let array = conform(batch.column(index), field, settings.truncate)?;
                let leaves = writers.par_iter_mut().zip(compute_leaves(field, &array)?);
                leaves.try_for_each(|(writer, leaf)| writer.write(&leaf))?;
            }
            Ok(())
        })
    }

    pub fn is_full(&self) -> bool {
        let total = |size: fn(&ArrowColumnWriter) -> usize| {
            self.columns.iter().flatten().map(size).sum::<usize>()
        };
        let bytes = total(ArrowColumnWriter::get_estimated_total_bytes);
        // The dictionaries of many columns take far more memory than they will on disk.
        let crowded =
            bytes >= MAX_BYTES / 4 && total(ArrowColumnWriter::memory_size) >= 2 * MAX_BYTES;
        let most_bytes = (MAX_COLUMN_BYTES * self.columns.len()).clamp(MAX_BYTES / 4, MAX_BYTES);
        self.rows >= MAX_ROWS || bytes >= most_bytes || crowded
    }

    pub fn close(self) -> Result<Vec<ArrowColumnChunk>> {
        let writers = self.columns.into_par_iter().with_max_len(1).flatten();
        Ok(writers.map(ArrowColumnWriter::close).collect::<Result<_, _>>()?)
    }
}

/// The arrays without children that lie in `array`, in Parquet's order.
fn leaves(array: ArrayRef) -> Vec<ArrayRef> {
    if !array.data_type().is_nested() {
        return vec![array];
    }
    let data = array.to_data();
    data.child_data().iter().flat_map(|child| leaves(make_array(child.clone()))).collect()
}

fn is_nearly_all_distinct(leaf: &ArrayRef) -> bool {
    let sample = leaf.slice(0, leaf.len().min(SAMPLE_ROWS));
    let present = sample.len() - sample.null_count();
    let distinct = || {
        let converter = RowConverter::new(vec![SortField::new(sample.data_type().clone())]).ok()?;
        let rows = converter.convert_columns(std::slice::from_ref(&sample)).ok()?;
        Some(HashSet::from_iter(&rows).len())
    };
    present >= SAMPLE_VALUES && distinct().is_some_and(|distinct| distinct * 100 > present * 98)
}
