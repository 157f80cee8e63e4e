//! A stripe's metadata: where it lies, its streams, its row index and its bloom filters.

use std::ops::Range;

use orckit_core::Type;

use super::{OrcFile, Scope, Statistics, decode};
use crate::error::{Locate, damaged};
use crate::{BloomFilter, Encoding, Error, Result, StreamKind, limits, proto};

/// Where a stripe lies: its index streams, then its data streams, then its footer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StripeInfo {
    /// Where it starts in the file.
    pub offset: u64,
    /// The bytes of its index streams.
    pub index_length: u64,
    /// The bytes of its data streams.
    pub data_length: u64,
    /// The bytes of its footer.
    pub footer_length: u64,
    /// Its rows.
    pub rows: u64,
}

impl StripeInfo {
    /// Its bytes in the file.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.footer_offset() + self.footer_length
    }

    fn footer_offset(&self) -> u64 {
        self.offset + self.index_length + self.data_length
    }

    /// Checks that the stripes follow one another and end by `limit`.
    pub(super) fn check_all(stripes: &[proto::StripeInformation], limit: u64) -> Result<Vec<Self>> {
        let mut free = 0;
        let check = |(index, stripe): (usize, &proto::StripeInformation)| {
            let info = Self {
                offset: stripe.offset(),
                index_length: stripe.index_length(),
                data_length: stripe.data_length(),
                footer_length: stripe.footer_length(),
                rows: stripe.number_of_rows(),
            };
            let lengths = [info.index_length, info.data_length, info.footer_length];
            match lengths.into_iter().try_fold(info.offset, u64::checked_add) {
                Some(end)
                    if info.offset >= free && end <= limit && info.rows <= u32::MAX.into() =>
                {
                    free = end;
                    Ok(info)
                }
                _ => Err(damaged("its place or its row count is impossible")).in_stripe(index),
            }
        };
        stripes.iter().enumerate().map(check).collect()
    }
}

/// One stream of a stripe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamInfo {
    /// The column's number.
    pub column: usize,
    /// What it holds.
    pub kind: StreamKind,
    /// Its bytes in the file.
    pub range: Range<u64>,
}

/// How one column of a stripe is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnEncoding {
    /// The encoding.
    pub kind: Encoding,
    /// The entries of its dictionary, if it has one.
    pub dictionary_size: u32,
    bloom_encoding: u32,
}

/// What a stripe's footer says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StripeFooter {
    /// The stripe's number.
    pub stripe: usize,
    /// Its streams, by column and then by kind.
    pub streams: Vec<StreamInfo>,
    /// Each column's encoding.
    pub encodings: Vec<ColumnEncoding>,
    /// The zone in which its timestamps were written.
    pub time_zone: Option<String>,
}

impl StripeFooter {
    /// Where a stream lies, if the stripe has it.
    pub fn stream(&self, column: usize, kind: StreamKind) -> Option<Range<u64>> {
        let index = self.streams.binary_search_by_key(&(column, kind), |s| (s.column, s.kind));
        Some(self.streams[index.ok()?].range.clone())
    }

    /// A column's bloom-filter stream, the newer form if it has both.
    pub(crate) fn bloom_stream(&self, column: usize) -> Option<(StreamKind, Range<u64>)> {
        let kinds = [StreamKind::BloomFilterUtf8, StreamKind::BloomFilter];
        kinds.into_iter().find_map(|kind| Some((kind, self.stream(column, kind)?)))
    }
}

/// One column's entry in the row index.
#[derive(Clone, Debug, PartialEq)]
pub struct RowGroup {
    /// Where the row group starts in each of the column's streams.
    pub positions: Vec<u64>,
    /// The column's statistics over the row group.
    pub statistics: Statistics,
}

impl OrcFile {
    /// Reads a stripe's footer.
    pub fn stripe_footer(&self, stripe: usize) -> Result<StripeFooter> {
        self.read_stripe_footer(stripe).in_stripe(stripe)
    }

    fn read_stripe_footer(&self, stripe: usize) -> Result<StripeFooter> {
        let info = self.stripes()[stripe];
        let bytes = self.read_metadata(info.footer_offset()..info.range().end)?;
        let footer: proto::StripeFooter = decode(bytes, "stripe footer")?;

        let mut streams = Vec::with_capacity(footer.streams.len());
        let mut start = info.offset;
        for stream in &footer.streams {
            let end = start.saturating_add(stream.length());
            if end > info.footer_offset() || stream.column() as usize >= self.columns().len() {
                return Err(damaged("its footer lists a stream that cannot exist"));
            }
            if let Some(kind) = StreamKind::from_code(stream.kind()) {
                streams.push(StreamInfo {
                    column: stream.column() as usize,
                    kind,
                    range: start..end,
                });
            }
            start = end;
        }
        streams.sort_by_key(|stream| (stream.column, stream.kind));

        if footer.columns.len() < self.columns().len() && info.rows > 0 {
            return Err(damaged("its footer has fewer encodings than the file has columns"));
        }
        let encoding = |column: &proto::ColumnEncoding| {
            let unknown =
                || Error::Unsupported(format!("ORC encoding {} is unknown", column.kind()));
            Ok(ColumnEncoding {
                kind: Encoding::from_code(column.kind()).ok_or_else(unknown)?,
                dictionary_size: column.dictionary_size(),
                bloom_encoding: column.bloom_encoding(),
            })
        };
        let encodings = footer.columns.iter().map(encoding).collect::<Result<_>>()?;
        Ok(StripeFooter { stripe, streams, encodings, time_zone: footer.writer_timezone })
    }

    /// Reads a column's row index in a stripe. It is empty if there is none.
    pub fn row_index(&self, footer: &StripeFooter, column: usize) -> Result<Vec<RowGroup>> {
        let range = footer.stream(column, StreamKind::RowIndex).unwrap_or_default();
        self.parse_row_index(footer, column, self.read(range)?)
    }

    pub(crate) fn parse_row_index(
        &self,
        footer: &StripeFooter,
        column: usize,
        stored: bytes::Bytes,
    ) -> Result<Vec<RowGroup>> {
        let index: proto::RowIndex =
            self.parse_stream(footer, column, StreamKind::RowIndex, stored)?;
        let group = |entry: proto::RowIndexEntry| RowGroup {
            statistics: Statistics::new(entry.statistics.as_ref(), self, column, Scope::RowGroup),
            positions: entry.positions,
        };
        Ok(index.entries.into_iter().map(group).collect())
    }

    pub(crate) fn parse_stream<M: prost::Message + Default>(
        &self,
        footer: &StripeFooter,
        column: usize,
        kind: StreamKind,
        stored: bytes::Bytes,
    ) -> Result<M> {
        // A bloom filter is sized for a whole row group, and an almost empty one shrinks to nothing.
        let limit = match kind {
            StreamKind::RowIndex => limits::metadata_bytes(self.size()),
            _ => limits::METADATA_BYTES,
        };
        let message = self.tail().decompressor.chunks(stored, limit);
        let message = message.and_then(|bytes| decode(bytes, "index"));
        message.in_stream(kind).in_column(&self.columns()[column].path).in_stripe(footer.stripe)
    }

    /// Reads a column's bloom filters in a stripe, one for each row group, or none.
    pub fn bloom_filters(&self, footer: &StripeFooter, column: usize) -> Result<Vec<BloomFilter>> {
        let Some((kind, range)) = footer.bloom_stream(column) else { return Ok(Vec::new()) };
        let index: proto::BloomFilterIndex =
            match self.parse_stream(footer, column, kind, self.read(range)?) {
                // Hive 1.1 numbered the old stream's fields differently.
                Err(_) if kind == StreamKind::BloomFilter => return Ok(Vec::new()),
                parsed => parsed?,
            };
        let filters: Option<_> = index.filters.into_iter().map(BloomFilter::from_proto).collect();
        Ok(filters.unwrap_or_default())
    }

    /// Whether a column has bloom filters in a stripe that its writer is not known to get wrong.
    pub fn trusts_bloom_filters(&self, footer: &StripeFooter, column: usize) -> bool {
        let Some((kind, _)) = footer.bloom_stream(column) else { return false };
        let Some(encoding) = footer.encodings.get(column) else { return false };
        let (writer, old) = (self.writer(), kind == StreamKind::BloomFilter);
        let apache_or_ours = writer.is_java() || writer.is_cpp() || writer.is_orckit();
        let sound_for_type = match self.columns()[column].ty {
            Type::SmallInt | Type::Int | Type::BigInt | Type::Date => true,
            Type::String | Type::Varchar(_) => !(old && writer.is_java_before(3)),
            // Java leaves booleans out. C++ hashes CHAR unpadded, TINYINT wrongly, and FLOAT unrounded.
            Type::Boolean => writer.is_orckit(),
            Type::Char(_) if old && writer.is_java_before(3) => false,
            Type::Char(_) | Type::TinyInt | Type::Float => apache_or_ours && !writer.is_cpp(),
            Type::Double | Type::Binary => apache_or_ours,
            Type::Decimal { .. } => apache_or_ours && !old && !self.is_pre_2(),
            Type::Timestamp | Type::Instant => {
                apache_or_ours && !old && encoding.bloom_encoding == 1
            }
            _ => false,
        };
        sound_for_type && encoding.bloom_encoding <= 1 && !writer.has_broken_blooms()
    }
}
