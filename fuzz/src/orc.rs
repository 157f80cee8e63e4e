//! Writes and reads ORC with invented settings.

use arrow_array::RecordBatch;
use bytes::Bytes;
use orckit_orc::{ByteSource, Codec, ReaderBuilder, Result, Writer, WriterOptions};

use crate::arrays::{batch_of, invent_layout};
use crate::choices::Choices;
use crate::table::Table;

pub fn invent_options(table: &Table, choices: &mut Choices) -> WriterOptions {
    use Codec::*;
    // Thousands of row groups or stripes are slow, and find nothing that dozens do not.
    let least_stride = 1 + table.rows() / 24;
    let stride = choices.pick(&[least_stride, least_stride + 7, 4 * least_stride, 10_000, 0]);
    let bloomed = table.fields.iter().filter(|(_, ty)| stride > 0 && !ty.is_nested());
    WriterOptions {
        codec: choices.pick(&[None, None, None, Snappy, Lz4, Zlib, Zstd]),
        stripe_size: choices.pick(&[64 << 20, 64 << 20, 1000 + 16 * table.rows()]),
        row_index_stride: stride,
        bloom_columns: bloomed.filter(|_| choices.flag()).map(|(name, _)| name.clone()).collect(),
        ..WriterOptions::default()
    }
}

pub fn write(table: &Table, options: WriterOptions, choices: &mut Choices) -> Bytes {
    let batch = batch_of(table, invent_layout(choices));
    let mut writer = Writer::try_new(Vec::new(), batch.schema(), options).unwrap();
    let mut start = 0;
    for _ in 0..choices.below(4) {
        let rows = choices.below(table.rows() - start + 1);
        writer.write(&batch.slice(start, rows)).unwrap();
        start += rows;
        if choices.flag() {
            writer.flush().unwrap();
        }
    }
    writer.write(&batch.slice(start, table.rows() - start)).unwrap();
    writer.finish().unwrap().into()
}

/// Bytes that claim to be far away, which makes the reader fetch ahead.
struct Remote(Bytes);

impl ByteSource for Remote {
    fn size(&self) -> std::io::Result<u64> {
        self.0.size()
    }

    fn read_range(&self, range: std::ops::Range<u64>) -> std::io::Result<Bytes> {
        self.0.read_range(range)
    }

    fn is_remote(&self) -> bool {
        true
    }
}

pub fn open(file: Bytes, choices: &mut Choices) -> Result<ReaderBuilder> {
    let builder = match choices.flag() {
        true => ReaderBuilder::try_new(Remote(file))?,
        false => ReaderBuilder::try_new(file)?,
    };
    let batch_size = (1 + builder.file().rows() / choices.pick(&[1, 2, 7])).min(10_000);
    let builder = builder.with_layout(invent_layout(choices)).with_parallel(choices.flag());
    Ok(builder.with_batch_size(batch_size as usize))
}

pub fn read(builder: ReaderBuilder) -> Result<Vec<RecordBatch>> {
    builder.build()?.collect()
}

/// Reads a sound file as two byte ranges, as tasks that share it do.
pub fn read_in_shares(builder: ReaderBuilder, choices: &mut Choices) -> Vec<RecordBatch> {
    let cut = builder.file().size() * u64::from(choices.byte()) / 256;
    let share = |range| read(builder.clone().with_byte_range(range)).unwrap();
    [0..cut, cut..u64::MAX].map(share).concat()
}
