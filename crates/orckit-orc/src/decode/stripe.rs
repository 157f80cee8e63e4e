//! A stripe opened for decoding: what the decoders of all its row ranges share.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use orckit_core::Type;

use super::strings::Dictionary;
use crate::codec::{HEADER_LEN, parse_header};
use crate::error::damaged;
use crate::source::Fetched;
use crate::{Codec, OrcFile, Result, StreamKind, StripeFooter, proto};

/// An uncompressed stream is read in pieces of this size.
const PLAIN_CHUNK: u64 = 64 << 10;
/// Local streams up to this size are fetched ahead, so that neighbours share one read.
const SMALL_STREAM: u64 = 8 << 10;

/// A decompressed chunk, and where the next one starts.
pub type Chunk = (Bytes, u64);

/// Something that the first thread to need it makes for all.
pub struct Shared<T>(Mutex<Option<T>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Shared<T> {
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<T> {
        match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(made) => Ok(made.clone()),
            empty => Ok(empty.insert(make()?).clone()),
        }
    }
}

pub struct OpenStripe {
    pub file: OrcFile,
    pub footer: StripeFooter,
    /// For each column, each row group's positions. Empty until [`Self::load_positions`].
    positions: HashMap<usize, Vec<proto::Positions>>,
    fetched: Fetched,
    /// Chunks that two row ranges both need, by offset. The ranges keep them alive.
    shared_chunks: HashMap<u64, Weak<Shared<Chunk>>>,
    pub dictionaries: HashMap<usize, Shared<Arc<Dictionary>>>,
    bytes_read: Arc<AtomicU64>,
}

impl OpenStripe {
    pub fn new(file: &OrcFile, stripe: usize, bytes_read: Arc<AtomicU64>) -> Result<Self> {
        let footer = file.stripe_footer(stripe)?;
        bytes_read.fetch_add(file.stripes()[stripe].footer_length, Ordering::Relaxed);
        let dictionaries =
            footer.encodings.iter().enumerate().filter(|(_, e)| e.kind.is_dictionary());
        Ok(Self {
            dictionaries: dictionaries.map(|(column, _)| (column, Shared::default())).collect(),
            file: file.clone(),
            footer,
            positions: HashMap::default(),
            fetched: Fetched::default(),
            shared_chunks: HashMap::default(),
            bytes_read,
        })
    }

    pub fn count_bytes(&self, bytes: u64) {
        self.bytes_read.fetch_add(bytes, Ordering::Relaxed);
    }

    fn fetch(&mut self, ranges: Vec<Range<u64>>) -> Result<()> {
        self.fetched = Fetched::new(self.file.source(), ranges)?;
        self.count_bytes(self.fetched.len());
        Ok(())
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.fetched.get(&range).map(Ok).unwrap_or_else(|| {
            self.count_bytes(range.end - range.start);
            self.file.read(range)
        })
    }

    /// The numbers of the columns that reading these top-level columns touches.
    pub fn columns_of(&self, fields: &[usize]) -> Vec<usize> {
        let ids = fields.iter().map(|&field| self.file.field_id(field));
        let mut columns: Vec<_> = ids.flat_map(|id| id..self.file.columns()[id].end).collect();
        columns.extend(self.footer.stream(0, StreamKind::Present).map(|_| 0));
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// A column's streams that have positions in the index, in order, each with the place of its
    /// first number in an entry.
    pub fn indexed_streams(
        &self,
        column: usize,
    ) -> impl Iterator<Item = (StreamKind, usize)> + use<> {
        use StreamKind::{Data, Length, Present, Secondary};
        // After the byte position: none for plain bytes, one for runs, two for bits.
        let streams: &[(StreamKind, usize)] = match self.file.columns()[column].ty {
            Type::Struct(_) => &[],
            Type::Boolean => &[(Data, 2)],
            Type::Float | Type::Double => &[(Data, 0)],
            Type::List(_) | Type::Map(..) => &[(Length, 1)],
            Type::Timestamp | Type::Instant => &[(Data, 1), (Secondary, 1)],
            Type::Decimal { precision: ..=18, .. } if self.file.is_pre_2() => &[(Data, 1)],
            Type::Decimal { .. } => &[(Data, 0), (Secondary, 1)],
            Type::String | Type::Varchar(_) | Type::Char(_) | Type::Binary
                if !self.footer.encodings[column].kind.is_dictionary() =>
            {
                &[(Data, 0), (Length, 1)]
            }
            _ => &[(Data, 1)],
        };
        let present = self.footer.stream(column, Present).map(|_| (Present, 2));
        let byte_position = if self.file.codec() == Codec::None { 1 } else { 2 };
        present.into_iter().chain(streams.iter().copied()).scan(0, move |place, (kind, extra)| {
            Some((kind, std::mem::replace(place, *place + byte_position + extra)))
        })
    }

    /// Fetches the row index of `columns` ahead, in as few requests as it can.
    pub fn fetch_indexes(&mut self, columns: &[usize]) -> Result<()> {
        let index = |&column: &usize| self.footer.stream(column, StreamKind::RowIndex);
        self.fetch(columns.iter().filter_map(index).collect())
    }

    /// Reads the row index of `columns`. Returns false, and keeps none, unless all have a whole one.
    pub fn load_positions(&mut self, columns: &[usize]) -> Result<bool> {
        let streamed =
            columns.iter().filter(|&&column| self.indexed_streams(column).next().is_some());
        let ranges = streamed.map(|&c| Some((c, self.footer.stream(c, StreamKind::RowIndex)?)));
        let Some(ranges) = ranges.collect::<Option<Vec<_>>>() else { return Ok(false) };
        if self.file.row_index_stride() == 0 || ranges.is_empty() {
            return Ok(false);
        }
        if ranges.iter().any(|(_, range)| self.fetched.get(range).is_none()) {
            self.fetch_indexes(columns)?;
        }
        for (column, range) in ranges {
            let index: proto::PositionIndex = self.file.parse_stream(
                &self.footer,
                column,
                StreamKind::RowIndex,
                self.read(range)?,
            )?;
            // Some versions of Hive end the index with a spare entry.
            if (index.entries.len() as u64) < self.file.row_groups(self.footer.stripe) {
                self.positions.clear();
                return Ok(false);
            }
            self.positions.insert(column, index.entries);
        }
        Ok(true)
    }

    pub fn can_seek(&self) -> bool {
        !self.positions.is_empty()
    }

    /// A row group's index entry for a column, from the number at `place` on.
    pub fn position(&self, column: usize, group: usize, place: usize) -> &[u64] {
        let entry = self.positions.get(&column).and_then(|entries| entries.get(group));
        entry.and_then(|entry| entry.positions.get(place..)).unwrap_or_default()
    }

    /// Has the chunks in which `group` starts decompressed once, for as long as the result lives.
    pub fn share_chunks(&mut self, columns: &[usize], group: usize) -> Vec<Arc<Shared<Chunk>>> {
        let stripe = &*self;
        let starts = columns.iter().flat_map(|&column| {
            stripe.indexed_streams(column).filter_map(move |(kind, place)| {
                let stream = stripe.footer.stream(column, kind)?;
                let offset = stripe.position(column, group, place).first()?;
                Some(stream.start.saturating_add(*offset).min(stream.end))
            })
        });
        let starts: Vec<u64> = starts.collect();
        let share = |start| {
            let weak = self.shared_chunks.entry(start).or_default();
            let chunk = weak.upgrade().unwrap_or_default();
            *weak = Arc::downgrade(&chunk);
            chunk
        };
        starts.into_iter().map(share).collect()
    }

    /// The stored bytes of the data streams of `columns`, which are sorted.
    pub fn data_streams<'a>(
        &'a self,
        columns: &'a [usize],
    ) -> impl Iterator<Item = &'a crate::StreamInfo> {
        let streams = self.footer.streams.iter();
        streams.filter(|stream| {
            !stream.kind.is_index() && columns.binary_search(&stream.column).is_ok()
        })
    }

    /// Fetches ahead for decoding the row groups `groups` of `columns`: from a remote source all
    /// that they are likely to need, and from a local one the small streams.
    pub fn prefetch(&mut self, columns: &[usize], groups: &[Range<u64>]) -> Result<()> {
        let remote = self.file.source().is_remote();
        let whole = self.data_streams(columns).filter(|stream| {
            let in_dictionary = self.dictionaries.contains_key(&stream.column)
                && matches!(stream.kind, StreamKind::Length | StreamKind::DictionaryData);
            stream.range.end - stream.range.start <= SMALL_STREAM
                || remote && (in_dictionary || !self.can_seek())
        });
        let mut ranges: Vec<_> = whole.map(|stream| stream.range.clone()).collect();
        for &column in columns.iter().filter(|_| remote && self.can_seek()) {
            for (kind, place) in self.indexed_streams(column) {
                let Some(stream) = self.footer.stream(column, kind) else { continue };
                let within = |offset: u64| stream.start.saturating_add(offset).min(stream.end);
                ranges.extend(groups.iter().map(|groups| {
                    let start = self.position(column, groups.start as usize, place).first();
                    let end = self.reach(column, groups.end as usize, place);
                    within(*start.unwrap_or(&0))..within(end)
                }));
            }
        }
        self.fetch(ranges)
    }

    /// How far into a stream the rows before `group` may reach. Their last run can end in the
    /// chunk after the one in which `group` starts.
    fn reach(&self, column: usize, group: usize, place: usize) -> u64 {
        let mut starts = (group..).map_while(|g| self.position(column, g, place).first().copied());
        let Some(start) = starts.next() else { return u64::MAX };
        if self.file.codec() == Codec::None {
            return start.saturating_add(2 * PLAIN_CHUNK);
        }
        let second = starts.find(|&next| next > start);
        let third = second.and_then(|second| starts.find(|&next| next > second));
        let two_chunks = 2 * (self.file.compression_block_size() + HEADER_LEN) as u64;
        third.unwrap_or(u64::MAX).min(start.saturating_add(two_chunks))
    }

    /// The chunk at `offset` of a stream that ends at `end`.
    pub fn chunk(&self, offset: u64, end: u64) -> Result<Chunk> {
        if self.file.codec() == Codec::None {
            let next = end.min(offset + PLAIN_CHUNK);
            return Ok((self.read(offset..next)?, next));
        }
        let load = || {
            let body = end.min(offset + HEADER_LEN as u64);
            let (len, stored) = parse_header(&self.read(offset..body)?)?;
            let next = body + len as u64;
            if next > end {
                return Err(damaged("a chunk runs past the end of its stream"));
            }
            Ok((self.file.tail().decompressor.chunk(self.read(body..next)?, stored)?, next))
        };
        match self.shared_chunks.get(&offset).and_then(Weak::upgrade) {
            Some(shared) => shared.get_or_make(load),
            None => load(),
        }
    }
}
