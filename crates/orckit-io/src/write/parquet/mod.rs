//! Writing Parquet. The pool encodes one wave of rows while the caller makes the next.

mod group;

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use group::{RowGroup, Settings};
use orckit_core::OrderedTasks;
use orckit_orc::Codec;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::plain::{PlainTimestamps, check_depth};
use crate::conform::{batch_bytes, children, self_contained};
use crate::error::{Error, Result};

/// Batches gather to this size, so that each parallel step is worth its cost.
const WAVE_BYTES: usize = 4 << 20;

/// The settings of a Parquet file.
#[derive(Clone, Debug)]
pub struct ParquetOptions {
    /// Snappy by default. ZLIB stands for Parquet's GZIP.
    pub codec: Codec,
    /// The codec's level, if it has levels.
    pub level: Option<i32>,
    /// The units of timestamps.
    pub timestamps: PlainTimestamps,
}

impl Default for ParquetOptions {
    fn default() -> ParquetOptions {
        ParquetOptions { codec: Codec::Snappy, level: None, timestamps: PlainTimestamps::default() }
    }
}

impl ParquetOptions {
    fn compression(&self) -> Result<Compression> {
        let level = |default| self.level.unwrap_or(default);
        let compression = match self.codec {
            Codec::None => Ok(Compression::UNCOMPRESSED),
            Codec::Snappy => Ok(Compression::SNAPPY),
            Codec::Lz4 => Ok(Compression::LZ4_RAW),
            Codec::Zlib => GzipLevel::try_new(level(2) as u32).map(Compression::GZIP),
            Codec::Zstd => ZstdLevel::try_new(level(1)).map(Compression::ZSTD),
            Codec::Brotli => BrotliLevel::try_new(level(1) as u32).map(Compression::BROTLI),
            Codec::Lzo => return Err(Error::Usage("orckit does not write LZO".into())),
        };
        compression.map_err(|error| Error::Usage(format!("invalid --level: {error}")))
    }
}

pub(super) struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<W>>,
    settings: Arc<Settings>,
    wave: Vec<RecordBatch>,
    wave_bytes: usize,
    wave_rows: usize,
    encoding: OrderedTasks<Result<Encoded>>,
}

/// What a wave leaves.
enum Encoded {
    Open(RowGroup),
    Closed(Vec<ArrowColumnChunk>),
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn try_new(out: W, schema: &Schema, options: &ParquetOptions) -> Result<Self> {
        if let Some(field) = schema.fields().iter().find(|field| has_union(field)) {
            return Err(Error::invalid(format!(
                "column {:?} holds a union, which Parquet lacks; leave it out with --columns",
                field.name()
            )));
        }
        check_depth(schema)?;
        let schema = options.timestamps.schema_with(schema, storable);
        let mut properties = WriterProperties::builder()
            .set_compression(options.compression()?)
            .set_write_batch_size(8192)
            .build();
        let descriptor = ArrowSchemaConverter::new().convert(&schema)?;
        let (root, truncate) = (descriptor.root_schema_ptr(), options.timestamps.truncate);
        // Views and small decimals are stored like their plain forms, so only the schema that
        // readers are told of needs to change.
        let announced = options.timestamps.plain_schema(&schema);
        let settings = Settings { schema, descriptor, properties: properties.clone(), truncate };
        add_encoded_arrow_schema_to_metadata(&announced, &mut properties);
        // The library writes 8 KiB at a time.
        let out = BufWriter::with_capacity(256 << 10, out);
        Ok(ParquetWriter {
            file: SerializedFileWriter::new(out, root, properties.into())?,
            settings: Arc::new(settings),
            wave: Vec::new(),
            wave_bytes: 0,
            wave_rows: 0,
            encoding: OrderedTasks::new(),
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.wave.push(batch.clone());
        self.wave_bytes += batch_bytes(batch);
        self.wave_rows += batch.num_rows();
        if self.wave_bytes >= WAVE_BYTES || self.wave_rows >= group::MAX_ROWS / 4 {
            self.send_wave(false)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        self.send_wave(true)?;
        if let Some(Encoded::Closed(chunks)) = self.encoding.pop().transpose()? {
            self.append(chunks)?;
        }
        Ok(self.file.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?)
    }

    fn send_wave(&mut self, last: bool) -> Result<()> {
        let (open, closed) = match self.encoding.pop().transpose()? {
            Some(Encoded::Open(group)) => (Some(group), None),
            Some(Encoded::Closed(chunks)) => (None, Some(chunks)),
            None => (None, None),
        };
        let (wave, settings) = (std::mem::take(&mut self.wave), self.settings.clone());
        (self.wave_bytes, self.wave_rows) = (0, 0);
        if open.is_some() || !wave.is_empty() {
            self.encoding.push(move || {
                let mut group = open.map_or_else(|| RowGroup::new(&settings, &wave[0]), Ok)?;
                group.write(&settings, &wave)?;
                match last || group.is_full() {
                    true => group.close().map(Encoded::Closed),
                    false => Ok(Encoded::Open(group)),
                }
            });
        }
        closed.map_or(Ok(()), |chunks| self.append(chunks))
    }

    fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close()?;
        Ok(())
    }
}

/// Replaces the types that the Parquet library would store as bare integers.
fn storable(leaf: &Field) -> Field {
    let data_type = match leaf.data_type() {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) => return self_contained(leaf),
        other => other.clone(),
    };
    leaf.clone().with_data_type(data_type)
}

fn has_union(field: &Field) -> bool {
    matches!(field.data_type(), DataType::Union(..))
        || children(field.data_type()).into_iter().any(|child| has_union(child))
}
