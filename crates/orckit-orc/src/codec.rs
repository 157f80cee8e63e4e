//! Compresses and decompresses single chunks. Each thread keeps its codecs' state and one buffer.

use std::cell::RefCell;

use bytes::Bytes;

use crate::error::damaged;
use crate::{Codec, Error, Result};

pub const HEADER_LEN: usize = 3;
/// The header has 23 bits for the length.
pub const MAX_BLOCK_SIZE: usize = (1 << 23) - 1;
pub const DEFAULT_BLOCK_SIZE: usize = 256 << 10;

#[derive(Default)]
struct Workspace {
    buffer: Vec<u8>,
    deflate: Option<(i32, libdeflater::Compressor)>,
    inflate: Option<Box<sirocco::inflate::Decoder>>,

    snappy: Option<snap::raw::Encoder>,
    zstd: Option<zstd::zstd_safe::CCtx<'static>>,
    unzstd: Option<zstd::zstd_safe::DCtx<'static>>,
}

thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());

fn at_least(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        *buffer = vec![0; len];
    }
    &mut buffer[..len]
}

/// A codec that can be written, at one level.
#[derive(Clone, Copy)]
pub struct Compressor {
    pub codec: Codec,
    level: i32,
}

impl Compressor {
    pub fn new(codec: Codec, level: Option<i32>) -> Result<Self> {
        let invalid = |problem| Err(Error::Invalid(problem));
        match (codec, level) {
            (Codec::Lzo | Codec::Brotli, _) => {
                invalid(format!("{codec} is read but not written: use zlib, snappy, zstd or lz4"))
            }
            (_, None) => Ok(Self { codec, level: 1 }),
            (Codec::Zlib, Some(level @ 1..=12)) | (Codec::Zstd, Some(level @ -7..=22)) => {
                Ok(Self { codec, level })
            }
            (_, Some(level)) => invalid(format!(
                "{codec} has no level {level}: zlib takes 1 to 12, zstd -7 to 22, the others none"
            )),
        }
    }

    /// Whether the codec gives frequent bytes shorter codes, beyond finding repeats.
    pub fn codes_entropy(self) -> bool {
        matches!(self.codec, Codec::Zlib | Codec::Zstd)
    }

    /// `raw` as a chunk with its header, compressed if that comes to less than `limit` bytes.
    pub fn chunk(self, raw: &[u8], limit: usize) -> Vec<u8> {
        if self.codec == Codec::None {
            return raw.to_vec();
        }
        let frame = |body: &[u8], stored: bool| {
            let header = ((body.len() as u32) << 1 | u32::from(stored)).to_le_bytes();
            [&header[..HEADER_LEN], body].concat()
        };
        WORKSPACE.with_borrow_mut(|space| {
            match (limit > 0).then(|| self.compress(raw, space)).flatten() {
                Some(len) if len < limit.min(raw.len()) => frame(&space.buffer[..len], false),
                _ => frame(raw, true),
            }
        })
    }

    fn compress(self, raw: &[u8], space: &mut Workspace) -> Option<usize> {
        let out = at_least(&mut space.buffer, snap::raw::max_compress_len(raw.len()) + 64);
        match self.codec {
            Codec::Zlib => {
                space.deflate.take_if(|(level, _)| *level != self.level);
                let level = libdeflater::CompressionLvl::new(self.level).ok()?;
                let (_, deflate) = space
                    .deflate
                    .get_or_insert_with(|| (self.level, libdeflater::Compressor::new(level)));
                deflate.deflate_compress(raw, out).ok()
            }
            Codec::Snappy => {
                space.snappy.get_or_insert_with(snap::raw::Encoder::new).compress(raw, out).ok()
            }
            Codec::Lz4 => lz4_flex::block::compress_into(raw, out).ok(),
            Codec::Zstd => {
                use zstd::zstd_safe::CParameter::{CompressionLevel, HashLog, MinMatch};
                // At level 1, a larger table with longer matches is both smaller and as fast.
                let (min_match, hash_log) = if self.level == 1 { (6, 16) } else { (0, 0) };
                let zstd = space.zstd.get_or_insert_default();
                for parameter in
                    [CompressionLevel(self.level), MinMatch(min_match), HashLog(hash_log)]
                {
                    zstd.set_parameter(parameter).ok()?;
                }
                zstd.compress2(out, raw).ok()
            }
            Codec::None | Codec::Lzo | Codec::Brotli => None,
        }
    }

    /// A whole small stream, such as a footer, in chunks.
    pub fn chunks(self, raw: &[u8]) -> Vec<u8> {
        raw.chunks(DEFAULT_BLOCK_SIZE).flat_map(|block| self.chunk(block, block.len())).collect()
    }
}

/// A file's codec and the most that one chunk may hold.
#[derive(Clone, Copy, Debug)]
pub struct Decompressor {
    pub codec: Codec,
    pub block_size: usize,
}

/// The length of a chunk's body, and whether it is stored as it is.
pub fn parse_header(header: &[u8]) -> Result<(usize, bool)> {
    let &[a, b, c, ..] = header else { return Err(damaged("a chunk header is cut off")) };
    let header = u32::from_le_bytes([a, b, c, 0]);
    Ok((header as usize >> 1, header & 1 == 1))
}

impl Decompressor {
    pub fn chunk(self, body: Bytes, stored: bool) -> Result<Bytes> {
        if stored {
            return Ok(body);
        }
        WORKSPACE.with_borrow_mut(|space| match self.decompress(&body, space) {
            Some(len) => Ok(Bytes::copy_from_slice(&space.buffer[..len])),
            None => Err(damaged(format!("a chunk is not valid {} data", self.codec))),
        })
    }

    fn decompress(self, body: &[u8], space: &mut Workspace) -> Option<usize> {
        let out = at_least(&mut space.buffer, self.block_size);
        match self.codec {
            Codec::Zlib => {
                let new = || Box::new(sirocco::inflate::Decoder::new(sirocco::Format::Deflate));
                let inflate = space.inflate.get_or_insert_with(new);
                inflate.reset();
                let progress = inflate.decompress(body, out, true).ok()?;
                progress.done.then_some(progress.output.len())
            }
            Codec::Snappy => snap::raw::Decoder::new().decompress(body, out).ok(),
            Codec::Lzo => lzokay::decompress::decompress(body, out).ok(),
            Codec::Lz4 => lz4_flex::block::decompress_into(body, out).ok(),
            Codec::Zstd => space.unzstd.get_or_insert_default().decompress(out, body).ok(),
            // This byte starts an extension whose window, up to a gigabyte, is allocated at once.
            Codec::Brotli if body.first() == Some(&0x11) => None,
            Codec::Brotli => {
                let mut unused = out;
                brotli::BrotliDecompress(&mut &*body, &mut unused).ok()?;
                Some(self.block_size - unused.len())
            }
            Codec::None => None,
        }
    }

    /// A whole stream of metadata, refused once it passes `limit` bytes.
    pub fn chunks(self, mut rest: Bytes, limit: usize) -> Result<Bytes> {
        if self.codec == Codec::None {
            return Ok(rest);
        }
        let mut whole = Vec::new();
        while !rest.is_empty() {
            let (len, stored) = parse_header(&rest)?;
            if HEADER_LEN + len > rest.len() {
                return Err(damaged("a chunk runs past the end of its stream"));
            }
            let chunk = self.chunk(rest.split_to(HEADER_LEN + len).slice(HEADER_LEN..), stored)?;
            if whole.is_empty() && rest.is_empty() {
                return Ok(chunk);
            }
            if whole.len() + chunk.len() > limit {
                return Err(crate::limits::exceeded("metadata", limit));
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    }
}
