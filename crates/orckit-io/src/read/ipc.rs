//! Reading Arrow IPC files and streams, with the batches decoded in parallel.
//!
//! Messages are found here and decoded by the Arrow library, whose own readers allocate whatever
//! length a damaged file states.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::convert::fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::{Message, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use orckit_core::OrderedTasks;
use parquet::file::reader::Length;

use super::columnar::FileRows;
use super::guard::guarded;
use super::{Cursor, ScanMetrics};
use crate::error::{Error, Result};

/// Longer batches are cut, so that the writers can share them out.
const BATCH_ROWS: usize = 1 << 16;

/// No further batch is read ahead of one this large.
const LARGE_BYTES: u64 = 16 << 20;

/// Neither LZ4 nor ZSTD can shrink a buffer by more than this.
const MAX_RATIO: i64 = 40_000;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("not an Arrow IPC file, or a damaged one: {}", cause.to_string().trim()))
}

/// A message's description, and the buffers that follow it.
struct Stored {
    metadata: Bytes,
    body: Buffer,
}

impl Stored {
    /// The message, once the lengths that its compressed buffers state have been checked.
    fn message(&self) -> Result<Message<'_>> {
        let message = root_as_message(&self.metadata).map_err(damaged)?;
        let batch = message
            .header_as_record_batch()
            .or_else(|| message.header_as_dictionary_batch()?.data());
        let compressed = batch.filter(|batch| batch.compression().is_some());
        for buffer in compressed.and_then(|batch| batch.buffers()).into_iter().flatten() {
            let stated = self.body.get(buffer.offset() as usize..).and_then(<[u8]>::first_chunk);
            let most = buffer.length().min(self.body.len() as i64) * MAX_RATIO;
            if buffer.length() > 0
                && stated.is_some_and(|stated| i64::from_le_bytes(*stated) > most)
            {
                return Err(damaged("a buffer states an impossible length"));
            }
        }
        Ok(message)
    }
}

/// A message whose buffers may be left for the thread that decodes them to read.
struct Found {
    metadata: Bytes,
    body_length: u64,
    body: Box<dyn FnOnce() -> io::Result<Bytes> + Send>,
}

impl Found {
    fn read(self) -> Result<Stored> {
        Ok(Stored { metadata: self.metadata, body: (self.body)()?.into() })
    }
}

/// The messages of a file or a stream.
struct Messages {
    file: Cursor,
    /// Where a file's messages start, dictionaries first. A stream's follow one another.
    listed: Option<std::vec::IntoIter<u64>>,
    position: u64,
    /// A remote file is fetched ahead, which pays only if it is read in order.
    in_order: bool,
}

impl Messages {
    /// Passes over `length` bytes, and tells where they start.
    fn skip(&mut self, length: u64) -> Result<u64> {
        if length > self.file.len().saturating_sub(self.position) {
            return Err(damaged("it is cut short"));
        }
        self.position += length;
        Ok(self.position - length)
    }

    fn bytes(&mut self, length: u64) -> Result<Bytes> {
        let start = self.skip(length)?;
        Ok(self.file.fetch(start, length)?)
    }

    fn word(&mut self) -> Result<u32> {
        Ok(bytes::Buf::get_u32_le(&mut self.bytes(4)?))
    }

    fn next(&mut self) -> Result<Option<Found>> {
        match self.listed.as_mut().map(Iterator::next) {
            Some(Some(position)) => self.position = position,
            None if self.position < self.file.len() => {}
            _ => return Ok(None),
        }
        let length = match self.word()? {
            u32::MAX => self.word()?,
            length => length,
        };
        if length == 0 && self.listed.is_none() {
            let ends = self.position == self.file.len();
            return if ends { Ok(None) } else { Err(damaged("there is more after its end")) };
        }
        let metadata = self.bytes(length.into())?;
        let body_length = root_as_message(&metadata).map_err(damaged)?.bodyLength() as u64;
        let (start, file) = (self.skip(body_length)?, self.file.clone());
        let early = self.in_order.then(|| file.fetch(start, body_length));
        let body = Box::new(move || early.unwrap_or_else(|| file.fetch(start, body_length)));
        Ok(Some(Found { metadata, body_length, body }))
    }

    /// Reads the schema, and in a file the places of the messages.
    fn start(&mut self) -> Result<SchemaRef> {
        let convert = |schema: Option<arrow_ipc::Schema>| match schema {
            Some(schema) if schema.endianness().equals_to_target_endianness() => {
                Ok(Arc::new(fb_to_schema(schema)))
            }
            _ => Err(damaged("it has no schema in this machine's byte order")),
        };
        if self.bytes(6)? != b"ARROW1"[..] {
            self.position = 0;
            let first = self.next()?.ok_or_else(|| damaged("it is empty"))?.read()?;
            return convert(first.message()?.header_as_schema());
        }
        let footer_end = self.file.len().saturating_sub(10);
        self.position = footer_end;
        let length = self.word()?.into();
        if self.bytes(6)? != b"ARROW1"[..] || length > footer_end {
            return Err(damaged("it is cut short"));
        }
        self.position = footer_end - length;
        let footer = self.bytes(length)?;
        let footer = root_as_footer(&footer).map_err(damaged)?;
        let batches = footer.recordBatches().ok_or_else(|| damaged("it lists no batches"))?;
        let blocks = footer.dictionaries().into_iter().flatten().chain(batches);
        self.listed =
            Some(blocks.map(|block| block.offset() as u64).collect::<Vec<_>>().into_iter());
        convert(footer.schema())
    }
}

pub(super) struct IpcRows {
    pub schema: SchemaRef,
    /// The columns to decode.
    pub columns: Arc<[usize]>,
    messages: Messages,
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
    decoding: OrderedTasks<Result<RecordBatch>>,
    ended: bool,
    rest: Option<RecordBatch>,
}

impl IpcRows {
    pub fn open(file: Cursor) -> Result<IpcRows> {
        let in_order = file.is_remote();
        let mut messages = Messages { file: file.for_whole(), listed: None, position: 0, in_order };
        Ok(IpcRows {
            schema: guarded(|| messages.start())?,
            columns: [].into(),
            messages,
            dictionaries: Arc::default(),
            decoding: OrderedTasks::new(),
            ended: false,
            rest: None,
        })
    }

    fn decode_ahead(&mut self) -> Result<()> {
        while !self.ended && self.decoding.len() <= self.decoding.threads() {
            let Some(found) = self.messages.next()? else {
                self.ended = true;
                break;
            };
            let metadata = found.metadata.clone();
            let message = root_as_message(&metadata).map_err(damaged)?;
            let (version, large) = (message.version(), found.body_length > LARGE_BYTES);
            if let Some(dictionary) = message.header_as_dictionary_batch() {
                let stored = found.read()?;
                // For its check of the buffers' lengths.
                stored.message()?;
                let known = Arc::make_mut(&mut self.dictionaries);
                read_dictionary(&stored.body, dictionary, &self.schema, known, &version)?;
                continue;
            }
            let (schema, columns, known) =
                (self.schema.clone(), self.columns.clone(), self.dictionaries.clone());
            let decode = move || {
                let stored = found.read()?;
                let batch = stored.message()?.header_as_record_batch();
                let batch = batch.ok_or_else(|| damaged("a message is not a batch"))?;
                Ok(read_record_batch(
                    &stored.body,
                    batch,
                    schema,
                    &known,
                    Some(&columns),
                    &version,
                )?)
            };
            self.decoding.push(|| guarded(decode));
            if large {
                break;
            }
        }
        Ok(())
    }
}

impl FileRows for IpcRows {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let batch = match self.rest.take() {
            Some(rest) => Some(rest),
            None => {
                guarded(|| self.decode_ahead()).and_then(|()| self.decoding.pop().transpose())?
            }
        };
        Ok(batch.map(|batch| {
            // Slicing a nested column does not slice its children, which each piece would carry.
            let nested = batch.columns().iter().any(|column| column.data_type().is_nested());
            if nested || batch.num_rows() <= BATCH_ROWS {
                return batch;
            }
            self.rest = Some(batch.slice(BATCH_ROWS, batch.num_rows() - BATCH_ROWS));
            batch.slice(0, BATCH_ROWS)
        }))
    }

    fn metrics(&self) -> ScanMetrics {
        ScanMetrics { bytes_read: self.messages.file.consumed(), ..ScanMetrics::default() }
    }
}
