//! Reads and checks the end of a file: postscript and footer.

use std::ops::Range;

use bytes::Bytes;
use prost::Message;
use prost::encoding::{WireType, decode_key, skip_field};

use crate::codec::{DEFAULT_BLOCK_SIZE, Decompressor, MAX_BLOCK_SIZE};
use crate::error::damaged;
use crate::format::MAGIC;
use crate::source::Fetched;
use crate::{ByteSource, Codec, Error, Result, limits, proto};

pub struct Tail {
    pub postscript: proto::PostScript,
    pub decompressor: Decompressor,
    pub footer: proto::Footer,
    /// The footer as decompressed, for its checksum.
    pub footer_bytes: Bytes,
    /// Where the stripe statistics lie. The stripes end before them.
    pub statistics_range: Range<u64>,
    /// The last bytes of the file, which in a small file hold the stripes' metadata too.
    pub fetched: Fetched,
    pub bytes_read: u64,
}

pub fn decode<M: Message + Default>(bytes: Bytes, what: &str) -> Result<M> {
    const LIMIT: usize = limits::METADATA_ITEMS;
    if bytes.len() > 2 * LIMIT && count_items(&bytes, true) > LIMIT {
        return Err(limits::exceeded(&format!("the {what}'s list of items"), LIMIT));
    }
    M::decode(bytes).map_err(|error| damaged(format!("the {what} does not parse ({error})")))
}

/// The strings and messages in a message, as far as it parses. Of a footer's, only the types have
/// lists of their own.
fn count_items(mut message: &[u8], outermost: bool) -> usize {
    const TYPES_FIELD: u32 = 4;
    let mut items = 0;
    while let Ok((field, wire_type)) = decode_key(&mut message) {
        let mut value = message;
        if skip_field(wire_type, field, &mut message, Default::default()).is_err() {
            break;
        }
        if wire_type == WireType::LengthDelimited {
            items += 1;
            if outermost
                && field == TYPES_FIELD
                && let Ok(len) = prost::decode_length_delimiter(&mut value)
            {
                items += count_items(&value[..len], false);
            }
        }
    }
    items
}

impl Tail {
    /// Hive leaves files of no bytes, which Java reads as having no columns and no rows.
    fn of_empty_file() -> Self {
        let root = proto::Type { kind: Some(12), ..Default::default() };
        Self {
            postscript: proto::PostScript::default(),
            decompressor: Decompressor { codec: Codec::None, block_size: DEFAULT_BLOCK_SIZE },
            footer: proto::Footer { types: vec![root], ..Default::default() },
            footer_bytes: Bytes::new(),
            statistics_range: 0..0,
            fetched: Fetched::default(),
            bytes_read: 0,
        }
    }

    pub fn read(source: &dyn ByteSource, size: u64) -> Result<Self> {
        if size == 0 {
            return Ok(Self::of_empty_file());
        }
        let guess = size.saturating_sub(if source.is_remote() { 256 << 10 } else { 4 << 10 });
        let last = source.read_range(guess..size)?;
        let (postscript, postscript_len) = Self::postscript(source, size, &last)?;
        let decompressor = Self::decompressor(&postscript)?;

        let too_long = || damaged("the footer is longer than the file");
        let footer_end = size - postscript_len;
        let footer_start =
            footer_end.checked_sub(postscript.footer_length()).ok_or_else(too_long)?;
        let statistics_start =
            footer_start.checked_sub(postscript.metadata_length()).ok_or_else(too_long)?;
        if postscript.footer_length() > limits::METADATA_BYTES as u64 {
            return Err(limits::exceeded("the footer", limits::METADATA_BYTES));
        }
        let fetched = Fetched::one(guess, last);
        let (stored, bytes_read) = match fetched.get(&(footer_start..footer_end)) {
            Some(stored) => (stored, fetched.len()),
            None => {
                let stored = source.read_range(footer_start..footer_end)?;
                (stored, fetched.len() + postscript.footer_length())
            }
        };
        let footer_bytes = decompressor.chunks(stored, limits::metadata_bytes(size))?;
        Ok(Self {
            footer: decode(footer_bytes.clone(), "footer")?,
            postscript,
            decompressor,
            footer_bytes,
            statistics_range: statistics_start..footer_start,
            fetched,
            bytes_read,
        })
    }

    /// The postscript, and its length with the byte that ends the file.
    fn postscript(
        source: &dyn ByteSource,
        size: u64,
        last: &[u8],
    ) -> Result<(proto::PostScript, u64)> {
        let postscript = last.split_last().and_then(|(&len, rest)| {
            let bytes = &rest[rest.len().checked_sub(len.into())?..];
            Some((proto::PostScript::decode(bytes).ok()?, u64::from(len) + 1))
        });
        // Hive 0.11 put the magic at the start of the file alone.
        let starts_right = || Ok::<_, Error>(size > 3 && source.read_range(0..3)? == MAGIC);
        match postscript {
            Some((postscript, len)) if postscript.magic() == MAGIC => Ok((postscript, len)),
            _ if !starts_right()? => Err(Error::NotOrc),
            Some((postscript, len))
                if postscript.magic.is_none() && postscript.footer_length() > 0 =>
            {
                Ok((postscript, len))
            }
            _ => {
                Err(damaged("it has no postscript, so it was cut short or is still being written"))
            }
        }
    }

    fn decompressor(postscript: &proto::PostScript) -> Result<Decompressor> {
        if let [major @ (1..), minor, ..] = postscript.version[..]
            && (major, minor) != (1, 9999)
        {
            return Err(Error::Unsupported(format!("ORC format {major}.{minor} is unknown")));
        }
        let code = postscript.compression();
        let codec = Codec::from_code(code)
            .ok_or_else(|| Error::Unsupported(format!("ORC codec {code} is unknown")))?;
        let block_size = match postscript.compression_block_size {
            Some(size) if codec != Codec::None => size as usize,
            _ => DEFAULT_BLOCK_SIZE,
        };
        // Old writers allowed larger blocks, as long as each compressed to fit a chunk header.
        if !(1..=8 * MAX_BLOCK_SIZE).contains(&block_size) {
            return Err(damaged(format!("the compression block size {block_size} is not valid")));
        }
        Ok(Decompressor { codec, block_size })
    }
}
