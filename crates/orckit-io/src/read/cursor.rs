//! A [`ByteSource`] as the Parquet library reads one.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use orckit_orc::ByteSource;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::store::ReadAhead;

/// A place in a file. Clones move independently, and count what they read together.
#[derive(Clone)]
pub struct Cursor {
    source: Arc<dyn ByteSource>,
    position: u64,
    size: u64,
    consumed: Arc<AtomicU64>,
}

impl Cursor {
    /// The start of `source`.
    pub fn new(source: Arc<dyn ByteSource>) -> io::Result<Cursor> {
        Ok(Cursor { size: source.size()?, source, position: 0, consumed: Arc::default() })
    }

    fn at(&self, position: u64) -> Cursor {
        Cursor { position, ..self.clone() }
    }

    /// The same file, in memory.
    pub(super) fn loaded(self) -> io::Result<Cursor> {
        Ok(Cursor { source: Arc::new(self.source.read_range(0..self.size)?), ..self })
    }

    pub(super) fn is_remote(&self) -> bool {
        self.source.is_remote()
    }

    /// The same file, prepared for reading it through.
    pub(super) fn for_whole(self) -> Cursor {
        if !self.source.is_remote() {
            return self;
        }
        Cursor { source: Arc::new(ReadAhead::whole(self.source, self.size)), ..self }
    }

    /// The same file, prepared for reading `regions` of it, at `places` of them at a time.
    pub(super) fn for_regions(
        &self,
        regions: impl Iterator<Item = Range<u64>>,
        places: usize,
    ) -> Cursor {
        if !self.source.is_remote() {
            return self.clone();
        }
        let regions = regions.map(|region| region.start..region.end.min(self.size)).collect();
        Cursor {
            source: Arc::new(ReadAhead::regions(self.source.clone(), regions, places)),
            ..self.clone()
        }
    }

    pub(super) fn consumed(&self) -> u64 {
        self.consumed.load(Ordering::Relaxed).min(self.size)
    }

    pub(super) fn fetch(&self, start: u64, length: u64) -> io::Result<Bytes> {
        self.consumed.fetch_add(length, Ordering::Relaxed);
        self.source.read_range(start..start + length)
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.size.saturating_sub(self.position).min(buffer.len() as u64);
        buffer[..length as usize].copy_from_slice(&self.fetch(self.position, length)?);
        self.position += length;
        Ok(length as usize)
    }
}

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(256, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.size.saturating_sub(start) {
            return Err(ParquetError::EOF(format!("{length} bytes at {start} are past the end")));
        }
        Ok(self.fetch(start, length as u64)?)
    }
}
