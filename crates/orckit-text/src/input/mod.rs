//! Where text comes from: files, memory and pipes, perhaps compressed or in another encoding.

mod gzip;
mod source;
mod spool;
mod transcode;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
pub(crate) use source::{Source, encoding_named};
use spool::Spool;

use crate::Result;

/// One input. Compression and byte-order marks are recognised by content. A path is opened only
/// while it is read, so a table may have more files than a process can hold open.
#[derive(Clone)]
pub struct Input(Arc<Shared>);

struct Shared {
    name: String,
    origin: Origin,
    /// Empty for what is opened anew for each pass.
    stored: OnceLock<Stored>,
    replayable: Arc<AtomicBool>,
}

enum Origin {
    /// With the length that it is known to have had.
    Path(PathBuf, u64),
    Ranges(u64, Box<dyn Fn() -> RangeReader + Send + Sync>),
    /// The bytes or the stream were given.
    Stored,
}

/// Fetches exactly the bytes of a range.
pub type RangeReader = Arc<dyn Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync>;

impl Input {
    /// A file, or a named pipe.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::listed(path, 0)
    }

    /// A file that was found to have `size` bytes. It is an error if it has fewer when it is read.
    pub fn listed(path: impl Into<PathBuf>, size: u64) -> Self {
        let path = path.into();
        Self::new(path.display().to_string(), Origin::Path(path, size))
    }

    /// Bytes in memory; `name` stands for them in messages.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        let input = Self::new(name.into(), Origin::Stored);
        input.0.stored.get_or_init(|| Stored::Memory(bytes.into()));
        input
    }

    /// `size` bytes that can be fetched in any order. `open` is called for each pass over them.
    pub fn ranged(
        name: impl Into<String>,
        size: u64,
        open: impl Fn() -> RangeReader + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), Origin::Ranges(size, Box::new(open)))
    }

    /// A stream that can be read once. While types are guessed it is copied to a temporary file.
    pub fn stream(name: impl Into<String>, stream: impl Read + Send + 'static) -> Self {
        let input = Self::new(name.into(), Origin::Stored);
        input.spool(stream);
        input
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The input's bytes from the start, with gzip or zstd undone. `progress` follows the position
    /// in the stored bytes.
    pub fn open_decoded(
        &self,
        progress: Option<Arc<AtomicU64>>,
    ) -> Result<impl Read + Send + use<>> {
        Source::open(self, encoding_rs::UTF_8)?.stream(progress.unwrap_or_default())
    }

    /// Reads compressed text to its end, to find out whether it is cut short or damaged.
    pub fn check_compression(&self) -> Result<()> {
        let source = Source::open(self, encoding_rs::UTF_8)?;
        if source.compression().is_some() {
            let mut bytes = source.decompressed(Arc::default())?;
            io::copy(&mut bytes, &mut io::sink()).map_err(|cause| source.failure(cause))?;
        }
        Ok(())
    }

    fn new(name: String, origin: Origin) -> Self {
        let replayable = Arc::new(AtomicBool::new(true));
        Self(Arc::new(Shared { name, origin, stored: OnceLock::new(), replayable }))
    }

    fn spool(&self, stream: impl Read + Send + 'static) -> Stored {
        let spool = || Spool::new(Box::new(stream), self.0.replayable.clone());
        self.0.stored.get_or_init(|| Stored::Pipe(Arc::new(spool()))).clone()
    }

    /// Whether it is known to be no pipe, whose opening could wait for another program.
    pub(crate) fn is_at_hand(&self) -> bool {
        matches!(self.0.origin, Origin::Path(_, 1..) | Origin::Ranges(..))
    }

    /// Promises that the next pass is the last, so that a pipe need not be kept.
    pub(crate) fn forgo_replay(&self) {
        self.0.replayable.store(false, Ordering::Relaxed);
    }

    fn open(&self) -> io::Result<Stored> {
        if let Some(stored) = self.0.stored.get() {
            return Ok(stored.clone());
        }
        let (file, listed_len) = match &self.0.origin {
            Origin::Path(path, len) => (File::open(path)?, *len),
            Origin::Ranges(size, open) => return Ok(Stored::Ranges(open(), *size)),
            Origin::Stored => unreachable!("such an input is stored when it is made"),
        };
        let metadata = file.metadata()?;
        match metadata.len() {
            _ if !metadata.is_file() => Ok(self.spool(file)),
            len if len < listed_len => Err(orckit_core::file_shrank()),
            len => Ok(Stored::File(file.into(), len)),
        }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Input").field(&self.0.name).finish()
    }
}

/// An open input's bytes, before decompression.
#[derive(Clone)]
enum Stored {
    /// With its length when opened: bytes appended later are not read.
    File(Arc<File>, u64),
    Ranges(RangeReader, u64),
    Memory(Bytes),
    Pipe(Arc<Spool>),
}

impl Stored {
    fn len(&self) -> Option<u64> {
        match self {
            Self::File(_, len) | Self::Ranges(_, len) => Some(*len),
            Self::Memory(bytes) => Some(bytes.len() as u64),
            Self::Pipe(_) => None,
        }
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let left = self.len().map_or(u64::MAX, |len| len.saturating_sub(offset));
        let wanted = left.min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..wanted];
        match self {
            _ if wanted == 0 => Ok(0),
            Self::File(file, _) => {
                #[cfg(unix)]
                let count = std::os::unix::fs::FileExt::read_at(&**file, buffer, offset)?;
                #[cfg(windows)]
                let count = std::os::windows::fs::FileExt::seek_read(&**file, buffer, offset)?;
                if count == 0 {
                    return Err(orckit_core::file_shrank());
                }
                Ok(count)
            }
            Self::Ranges(fetch, _) => {
                match (&fetch(offset..offset + wanted as u64)?[..]).read(buffer)? {
                    0 => Err(io::Error::other("it is shorter than its stated size")),
                    count => Ok(count),
                }
            }
            Self::Memory(bytes) => (&bytes[offset as usize..]).read(buffer),
            Self::Pipe(spool) => spool.read_at(buffer, offset),
        }
    }
}
