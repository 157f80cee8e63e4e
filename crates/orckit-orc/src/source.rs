//! Where a file's bytes come from.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use orckit_core::file_shrank;

/// Random access to the bytes of one file, from any thread.
///
/// It is implemented for [`File`] and for [`Bytes`], which also serves a memory map through
/// [`Bytes::from_owner`].
pub trait ByteSource: Send + Sync + 'static {
    /// The file's length.
    fn size(&self) -> io::Result<u64>;

    /// Exactly the bytes of `range`.
    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// Several ranges, which a remote source should fetch concurrently.
    fn read_ranges(&self, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        ranges.iter().map(|range| self.read_range(range.clone())).collect()
    }

    /// Whether each request is slow. The reader then fetches what it needs of a stripe ahead, in
    /// a few merged ranges, rather than chunk by chunk as it decodes.
    fn is_remote(&self) -> bool {
        false
    }
}

impl ByteSource for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            let (rest, offset) = (&mut bytes[filled..], range.start + filled as u64);
            #[cfg(unix)]
            let read = std::os::unix::fs::FileExt::read_at(self, rest, offset);
            #[cfg(windows)]
            let read = std::os::windows::fs::FileExt::seek_read(self, rest, offset);
            match read {
                Ok(0) => return Err(file_shrank()),
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(bytes.into())
    }
}

impl ByteSource for Bytes {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let bytes = self.get(range.start as usize..range.end as usize).ok_or_else(file_shrank)?;
        Ok(self.slice_ref(bytes))
    }
}

impl<S: ByteSource + ?Sized> ByteSource for Arc<S> {
    fn size(&self) -> io::Result<u64> {
        (**self).size()
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        (**self).read_range(range)
    }

    fn read_ranges(&self, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        (**self).read_ranges(ranges)
    }

    fn is_remote(&self) -> bool {
        (**self).is_remote()
    }
}

/// Nothing more is joined to a range of this size: the allocator reuses smaller buffers better.
const JOINED_BYTES: u64 = 8 << 20;

/// Ranges that were fetched ahead, in file order.
#[derive(Default)]
pub(crate) struct Fetched(Vec<(u64, Bytes)>);

impl Fetched {
    pub fn one(offset: u64, bytes: Bytes) -> Self {
        Self(vec![(offset, bytes)])
    }

    /// Fetches `ranges`, joining those that lie close together.
    pub fn new(source: &dyn ByteSource, mut ranges: Vec<Range<u64>>) -> io::Result<Self> {
        let gap = if source.is_remote() { 1 << 20 } else { 1 << 10 };
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let has_room = kept.end - kept.start < JOINED_BYTES;
            let near = next.start < kept.end || has_room && next.start <= kept.end + gap;
            if near {
                kept.end = kept.end.max(next.end);
            }
            near
        });
        let bytes = source.read_ranges(&ranges)?;
        Ok(Self(ranges.iter().map(|range| range.start).zip(bytes).collect()))
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|(_, bytes)| bytes.len() as u64).sum()
    }

    pub fn get(&self, range: &Range<u64>) -> Option<Bytes> {
        if range.is_empty() {
            return Some(Bytes::new());
        }
        let (start, bytes) = self.0[..self.0.partition_point(|(s, _)| *s <= range.start)].last()?;
        let within = bytes.get((range.start - start) as usize..(range.end - start) as usize)?;
        Some(bytes.slice_ref(within))
    }
}
