//! Wraps raw streams in an ORC file of one column, which brings any bytes to any decoder.

use orckit_orc::{Codec, Encoding, StreamKind};

use crate::forge::Parts;
use crate::proto;

/// What the first byte of the `decoders` target's input picks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decoder {
    Signed(Encoding),
    Unsigned(Encoding),
    Bytes,
    Booleans,
    Varints,
    Chunks(Codec),
}

pub const DECODERS: [Decoder; 13] = [
    Decoder::Signed(Encoding::DirectV2),
    Decoder::Signed(Encoding::Direct),
    Decoder::Unsigned(Encoding::DirectV2),
    Decoder::Unsigned(Encoding::Direct),
    Decoder::Bytes,
    Decoder::Booleans,
    Decoder::Varints,
    Decoder::Chunks(Codec::Zlib),
    Decoder::Chunks(Codec::Snappy),
    Decoder::Chunks(Codec::Lzo),
    Decoder::Chunks(Codec::Lz4),
    Decoder::Chunks(Codec::Zstd),
    Decoder::Chunks(Codec::Brotli),
];

/// The most that a chunk may decompress to.
pub const BLOCK_SIZE: usize = 8 << 10;

pub fn chunk(body: &[u8], stored: bool) -> Vec<u8> {
    [&(body.len() * 2 + usize::from(stored)).to_le_bytes()[..3], body].concat()
}

fn stored_chunks(bytes: &[u8], len: usize) -> Vec<u8> {
    bytes.chunks(len).map(|body| chunk(body, true)).collect::<Vec<_>>().concat()
}

/// `count` or more of `value`, which is below 128, in run-length encoding.
fn repeated(value: u8, count: usize, encoding: Encoding) -> Vec<u8> {
    match encoding {
        Encoding::Direct => [127, 0, value].repeat(count.div_ceil(130)),
        _ => [0xc1, 0xff, value, 0].repeat(count.div_ceil(512)),
    }
}

impl Decoder {
    /// A file of `rows` rows in which this decoder reads `stream`, cut into chunks of `chunk_len`.
    /// [`Decoder::Chunks`] gives a row for each byte.
    pub fn file(self, stream: &[u8], rows: usize, chunk_len: usize) -> Vec<u8> {
        use StreamKind::{Data, Length, Secondary};
        let v2 = Encoding::DirectV2;
        // The type's code, its encoding, and a stream of constants that it also needs.
        let (kind, encoding, own, other) = match self {
            Self::Booleans => (0, Encoding::Direct, Data, None),
            Self::Bytes => (1, Encoding::Direct, Data, None),
            Self::Signed(encoding) => (4, encoding, Data, None),
            Self::Chunks(_) => (8, v2, Data, Some((Length, 1))),
            Self::Unsigned(encoding) => (9, encoding, Secondary, Some((Data, 0))),
            Self::Varints => (14, v2, Data, Some((Secondary, 0))),
        };
        let (codec, stream) = match self {
            Self::Chunks(codec) => (codec, stream.to_vec()),
            _ => (Codec::Snappy, stored_chunks(stream, chunk_len)),
        };
        let frame = |bytes: &[u8]| stored_chunks(bytes, BLOCK_SIZE);
        let other = other.map(|(kind, value)| (kind, frame(&repeated(value, rows, encoding))));
        let (mut before, mut stripe) = (b"ORC".to_vec(), proto::StripeFooter::default());
        for (kind, bytes) in [(own, stream)].into_iter().chain(other) {
            let (kind, length) = (Some(kind as i32), Some(bytes.len() as u64));
            stripe.streams.push(proto::Stream { kind, column: Some(0), length });
            before.extend(bytes);
        }
        stripe
            .columns
            .push(proto::ColumnEncoding { kind: Some(encoding as i32), ..Default::default() });
        let footer = proto::Footer {
            types: vec![proto::Type {
                kind: Some(kind),
                precision: Some(38),
                ..Default::default()
            }],
            stripes: vec![proto::StripeInformation {
                offset: Some(3),
                data_length: Some(before.len() as u64 - 3),
                number_of_rows: Some(rows as u64),
                ..Default::default()
            }],
            ..Default::default()
        };
        let postscript = proto::PostScript {
            compression: Some(codec as i32),
            compression_block_size: Some(BLOCK_SIZE as u64),
            magic: Some("ORC".into()),
            ..Default::default()
        };
        Parts { before, stripe, statistics: Vec::new(), footer, postscript }.join(frame)
    }
}
