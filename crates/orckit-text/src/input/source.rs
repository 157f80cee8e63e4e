//! An open input as UTF-8 text.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Encoding, UTF_8};

use super::gzip::Gzip;
use super::transcode::Transcoder;
use super::{Input, Stored};
use crate::{Error, Result};

const STREAM_BUFFER: usize = 1 << 16;

/// The encoding with this label; UTF-8 for none.
pub(crate) fn encoding_named(label: Option<&str>) -> Result<&'static Encoding> {
    let Some(label) = label else { return Ok(UTF_8) };
    // People and Java write latin-1, utf_8 and utf-16-le, which differ from labels by a dash.
    [
        label.to_owned(),
        label.replace('_', "-"),
        label.replace(['-', '_'], ""),
        label.replace("16-", "16"),
    ]
    .iter()
    .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
    .ok_or_else(|| {
        Error::Options(format!(
            "unknown encoding {label:?}; try utf-8, utf-16le, windows-1252 or shift_jis"
        ))
    })
}

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
}

/// An open input. Offsets count bytes of the decompressed UTF-8 text.
pub(crate) struct Source {
    input: Input,
    stored: Stored,
    compression: Option<Compression>,
    encoding: &'static Encoding,
}

impl Source {
    pub fn open(input: &Input, encoding: &'static Encoding) -> Result<Self> {
        let stored =
            input.open().map_err(|cause| Error::Read { file: input.name().into(), cause })?;
        let mut source = Self { input: input.clone(), stored, compression: None, encoding: UTF_8 };
        let mut start = source.head(10)?;
        source.compression = match start[..] {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            _ => None,
        };
        if source.compression.is_some() {
            start = source.head(10)?;
        }
        if let Some(kind) = other_format(&start) {
            return Err(
                source.refusal(format!("this is {kind}, not text; unpack or export it first"))
            );
        }
        source.encoding = Encoding::for_bom(&start).map_or(encoding, |(marked, _)| marked);
        Ok(source)
    }

    pub fn name(&self) -> &str {
        self.input.name()
    }

    pub fn encoding(&self) -> &'static str {
        self.encoding.name()
    }

    pub fn compression(&self) -> Option<&'static str> {
        self.compression.map(|compression| match compression {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
        })
    }

    /// The length of the text, if any part of it can be read without reading what comes before.
    pub fn seekable_len(&self) -> Option<u64> {
        self.stored.len().filter(|_| self.compression.is_none() && self.encoding == UTF_8)
    }

    /// Fills `buffer` from a seekable source.
    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let mut cursor = Cursor { stored: self.stored.clone(), position: offset, progress: None };
        cursor.read_exact(buffer).map_err(|cause| self.failure(cause))
    }

    /// The first `len` bytes of text, or all if there are fewer.
    pub fn head(&self, len: usize) -> Result<Vec<u8>> {
        let expected = self.seekable_len().map_or(len, |all| all.min(len as u64) as usize);
        let mut head = Vec::with_capacity(expected);
        self.stream(Arc::default())?
            .take(len as u64)
            .read_to_end(&mut head)
            .map_err(|cause| self.failure(cause))?;
        Ok(head)
    }

    /// The text from its start. The stored bytes that it takes are added to `progress`.
    pub fn stream(&self, progress: Arc<AtomicU64>) -> Result<Box<dyn Read + Send>> {
        let bytes = self.decompressed(progress)?;
        if self.encoding == UTF_8 {
            return Ok(bytes);
        }
        Ok(Box::new(Transcoder::new(BufReader::with_capacity(STREAM_BUFFER, bytes), self.encoding)))
    }

    /// As [`Self::stream`], but in the input's own encoding.
    pub fn decompressed(&self, progress: Arc<AtomicU64>) -> Result<Box<dyn Read + Send>> {
        let stored = Cursor { stored: self.stored.clone(), position: 0, progress: Some(progress) };
        let buffered = |stored| BufReader::with_capacity(STREAM_BUFFER, stored);
        Ok(match self.compression {
            None => Box::new(stored),
            Some(Compression::Gzip) => Box::new(Gzip::new(buffered(stored))),
            Some(Compression::Zstd) => Box::new(
                zstd::Decoder::with_buffer(buffered(stored))
                    .map_err(|cause| self.failure(cause))?,
            ),
        })
    }

    /// The error for a failed read.
    pub fn failure(&self, cause: io::Error) -> Error {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        let cause = match (self.compression(), cause.kind()) {
            (Some(name), UnexpectedEof | InvalidInput | InvalidData) => io::Error::new(
                cause.kind(),
                format!("the {name} data is cut short or damaged ({cause})"),
            ),
            _ => cause,
        };
        Error::Read { file: self.name().into(), cause }
    }

    /// The error for an input that is not the table expected.
    pub fn refusal(&self, reason: impl Into<String>) -> Error {
        Error::Input { file: self.name().into(), reason: reason.into() }
    }
}

/// Names what people mistake for delimited text.
fn other_format(start: &[u8]) -> Option<&'static str> {
    match start {
        [b'P', b'K', 3, 4, ..] => Some("a zip archive or an Excel workbook"),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("an Excel 97 workbook"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..] => Some("bzip2 data"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Some("xz data"),
        [0x04, 0x22, 0x4d, 0x18, ..] => Some("lz4 data"),
        _ => None,
    }
}

struct Cursor {
    stored: Stored,
    position: u64,
    progress: Option<Arc<AtomicU64>>,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stored.read_at(buffer, self.position)?;
        self.position += count as u64;
        if let Some(progress) = &self.progress {
            progress.fetch_add(count as u64, Ordering::Relaxed);
        }
        Ok(count)
    }
}
