//! Writes Arrow batches as ORC.
//!
//! Rows are gathered into waves of a few megabytes. While the caller produces the next wave, the
//! pool encodes this one, a column to a task, and the caller's thread writes finished stripes.
//! Every decision depends on the rows alone, never on timing, so the bytes are reproducible.

mod column;
mod dictionary;
mod file;
mod options;
mod runs;
mod stream;
mod strings;
mod stripe;
mod timestamps;

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use orckit_core::{OrderedTasks, Type, batch_bytes, columns_of};

pub use options::WriterOptions;

use self::file::FileWriter;
use self::stream::Settings;
use self::stripe::{EncodedStripe, StripeEncoder};

use crate::codec::Compressor;
use crate::{Error, Result, schema};

/// A wave holds this much Arrow data, or up to a few times more.
const WAVE_BYTES: usize = 2 << 20;

/// Writes one ORC file. Nothing is valid until [`finish`](Self::finish) has returned.
///
/// ```
/// use std::sync::Arc;
/// use arrow_array::{ArrayRef, Int64Array, RecordBatch};
/// use orckit_orc::{Codec, Writer, WriterOptions};
///
/// let ids: ArrayRef = Arc::new(Int64Array::from(vec![1, 2, 3]));
/// let batch = RecordBatch::try_from_iter([("id", ids)])?;
///
/// let options = WriterOptions { codec: Codec::Zstd, ..WriterOptions::default() };
/// let mut writer = Writer::try_new(Vec::new(), batch.schema(), options)?;
/// writer.write(&batch)?;
/// let bytes = writer.finish()?;
/// assert!(bytes.starts_with(b"ORC"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer<W: Write> {
    file: FileWriter<W>,
    schema: SchemaRef,
    options: WriterOptions,
    compressor: Compressor,
    /// The encoder is here, or at work in `encoding`. It is in neither after an error.
    idle: Option<Box<StripeEncoder>>,
    encoding: OrderedTasks<Result<(Box<StripeEncoder>, Option<EncodedStripe>)>>,
    encoder_bytes: usize,
    wave: Vec<RecordBatch>,
    wave_bytes: usize,
}

impl<W: Write> Writer<W> {
    /// Starts a file with the ORC types that [`Type::of`] gives the fields of `schema`.
    pub fn try_new(out: W, schema: SchemaRef, options: WriterOptions) -> Result<Self> {
        options.check()?;
        let columns = schema::flatten(&Type::Struct(columns_of(&schema)?));
        let compressor = Compressor::new(options.codec, options.level)?;
        let encoding = OrderedTasks::with_parallel(options.parallel);
        let settings = Settings { compressor, parallel: encoding.threads() > 1 };
        Ok(Self {
            idle: Some(StripeEncoder::new(&columns, settings, &options)?.into()),
            file: FileWriter::new(out, columns),
            schema,
            options,
            compressor,
            encoding,
            encoder_bytes: 0,
            wave: Vec::new(),
            wave_bytes: 0,
        })
    }

    /// Appends the rows of `batch`. They are encoded in the background, so a value that does not
    /// fit may be reported by a later call.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.check_schema(batch)?;
        let wave_limit = WAVE_BYTES.min(self.options.stripe_size);
        let bytes = batch_bytes(batch);
        // Thousands of columns need larger waves, or each would get only a few values at a time.
        let most_bytes =
            (4 * WAVE_BYTES).max(2048 * batch.num_columns()).min(self.options.stripe_size);
        let step = batch.num_rows().div_ceil(bytes.div_ceil(most_bytes).max(1)).max(1);
        for offset in (0..batch.num_rows()).step_by(step) {
            let rows = step.min(batch.num_rows() - offset);
            self.wave.push(batch.slice(offset, rows));
            // Each array costs some memory of its own, however few its rows.
            self.wave_bytes += bytes * rows / batch.num_rows() + 128 * batch.num_columns();
            if self.wave_bytes >= wave_limit {
                self.send_wave()?;
            }
        }
        Ok(())
    }

    /// Ends the current stripe and writes out everything before it, which frees its memory.
    pub fn flush(&mut self) -> Result<()> {
        self.send_wave()?;
        let mut encoder = self.wait_for_encoder()?;
        encoder.finish().into_iter().for_each(|stripe| self.file.append(stripe));
        (self.idle, self.encoder_bytes) = (Some(encoder), 0);
        Ok(self.file.write_down_to(0)?)
    }

    /// About how much memory the rows that are not yet written take.
    pub fn buffered_bytes(&self) -> usize {
        self.wave_bytes + self.encoder_bytes + self.file.queued_bytes
    }

    /// The length of the file so far, counting finished stripes.
    pub fn bytes_written(&self) -> u64 {
        self.file.length
    }

    /// Writes the last stripe and the footer, and returns the output, flushed.
    pub fn finish(mut self) -> Result<W> {
        self.flush()?;
        Ok(self.file.finish(self.compressor, &self.options)?)
    }

    fn check_schema(&self, batch: &RecordBatch) -> Result<()> {
        let types = |schema| Ok::<_, Error>(columns_of(schema)?.into_iter().map(|(_, ty)| ty));
        let arrow_types = batch.columns().iter().map(|column| column.data_type());
        if arrow_types.eq(self.schema.fields().iter().map(|field| field.data_type()))
            || types(batch.schema_ref())?.eq(types(&self.schema)?)
        {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "a batch of {} cannot go into a file of {}",
            Type::Struct(columns_of(batch.schema_ref())?),
            Type::Struct(columns_of(&self.schema)?),
        )))
    }

    fn wait_for_encoder(&mut self) -> Result<Box<StripeEncoder>> {
        if let Some(encoder) = self.idle.take() {
            return Ok(encoder);
        }
        let failed = || Error::Invalid("the writer cannot go on after an error".into());
        let (encoder, stripe) = self.encoding.pop().ok_or_else(failed)??;
        stripe.into_iter().for_each(|stripe| self.file.append(stripe));
        Ok(encoder)
    }

    fn send_wave(&mut self) -> Result<()> {
        if self.wave.is_empty() {
            return Ok(());
        }
        let mut encoder = self.wait_for_encoder()?;
        let wave = std::mem::take(&mut self.wave);
        let wave_bytes = std::mem::take(&mut self.wave_bytes);
        self.encoder_bytes = encoder.buffered_bytes() + wave_bytes;
        self.encoding.push(move || encoder.write(&wave).map(|stripe| (encoder, stripe)));
        if self.encoding.threads() == 1 {
            // No other thread will take the wave, and it is still in the cache now.
            self.idle = Some(self.wait_for_encoder()?);
        }
        // Encoded rows are smaller than their Arrow form, so this pace keeps the queue draining.
        let keep = self.file.queued_bytes.saturating_sub(wave_bytes).min(self.options.stripe_size);
        Ok(self.file.write_down_to(keep)?)
    }
}
