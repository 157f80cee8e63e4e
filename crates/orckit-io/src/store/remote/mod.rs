//! Objects in S3 and files in HDFS, behind calls that block.

mod client;
mod upload;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};
use client::{connect, io_error, run};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use orckit_orc::ByteSource;
pub(crate) use upload::{Upload, abort_uploads};

use crate::error::{Error, Result};

/// A longer range is fetched in pieces of this size, this many at a time.
const REQUEST_BYTES: u64 = 8 << 20;
const REQUESTS_AT_ONCE: usize = 8;

/// A key in a store: an object, a prefix, or nothing yet.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    store: Arc<dyn ObjectStore>,
    key: Key,
}

impl Object {
    pub fn new(scheme: &str, host: &str, key: &str) -> Result<Object> {
        let key = Key::parse(key).map_err(|error| Error::Usage(error.to_string()))?;
        Ok(Object { store: connect(scheme, host)?, key })
    }

    fn head(&self) -> io::Result<Option<ObjectMeta>> {
        let Object { store, key } = self.clone();
        if key.as_ref().is_empty() {
            return Ok(None);
        }
        match run(async move { store.head(&key).await }) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// The object's length; `None` if there is none.
    pub fn size(&self) -> io::Result<Option<u64>> {
        Ok(self.head()?.map(|object| object.size))
    }

    /// The object's size, time and tag; `None` if there is none.
    pub fn stamp(&self) -> io::Result<Option<String>> {
        Ok(self.head()?.map(|ObjectMeta { size, last_modified, e_tag, .. }| {
            format!("{size}@{}#{}", last_modified.timestamp_millis(), e_tag.unwrap_or_default())
        }))
    }

    pub fn has_children(&self) -> io::Result<bool> {
        let mut objects = self.store.list(Some(&self.key));
        run(async move { Ok(objects.try_next().await?.is_some()) })
    }

    /// The names directly under this prefix, and whether each is a prefix itself. Empty objects,
    /// which also stand for folders, are left out.
    pub fn entries(&self) -> io::Result<Vec<(String, bool)>> {
        let Object { store, key } = self.clone();
        let found = run(async move { store.list_with_delimiter(Some(&key)).await })?;
        let files = found.objects.iter().filter(|object| object.size > 0);
        let files = files.map(|object| (&object.location, false));
        let entries = found.common_prefixes.iter().map(|prefix| (prefix, true)).chain(files);
        Ok(entries
            .filter_map(|(key, is_prefix)| Some((key.filename()?.into(), is_prefix)))
            .collect())
    }

    /// The name below this prefix, and the size, of each object under it.
    pub fn list(&self) -> io::Result<Vec<(String, u64)>> {
        let objects: Vec<_> = run(self.store.list(Some(&self.key)).try_collect())?;
        let below = |key: &str| {
            key.strip_prefix(self.key.as_ref()).unwrap_or(key).trim_start_matches('/').to_owned()
        };
        Ok(objects.iter().map(|object| (below(object.location.as_ref()), object.size)).collect())
    }

    pub fn reader(self, size: u64) -> Arc<dyn ByteSource> {
        Arc::new(Reader(Arc::new(Version { object: self, size, tag: OnceLock::new() })))
    }

    pub fn upload(self, replace: bool) -> Upload {
        Upload::new(self, replace)
    }

    /// Has the store copy the object to another of its keys.
    pub fn copy_to(&self, target: &Object) -> io::Result<()> {
        let (Object { store, key }, target) = (self.clone(), target.key.clone());
        run(async move { store.copy(&key, &target).await })
    }

    pub fn rename_to(&self, target: &Object) -> io::Result<()> {
        let (Object { store, key }, target) = (self.clone(), target.key.clone());
        run(async move { store.rename(&key, &target).await })
    }

    pub fn delete(&self) -> io::Result<()> {
        let Object { store, key } = self.clone();
        run(async move { store.delete(&key).await })
    }
}

/// An object as it was first seen. Ranges of an object that replaced it are refused.
struct Version {
    object: Object,
    size: u64,
    tag: OnceLock<Option<String>>,
}

impl Version {
    /// Fills the empty `bytes` with `range`.
    async fn fetch(
        self: Arc<Self>,
        range: Range<u64>,
        mut bytes: BytesMut,
    ) -> io::Result<BytesMut> {
        let Object { store, key } = &self.object;
        let options = GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
        let response = store.get_opts(key, options).await.map_err(io_error)?;
        let tag = &response.meta.e_tag;
        if response.meta.size != self.size || self.tag.get_or_init(|| tag.clone()) != tag {
            return Err(io::Error::other("the object was replaced while it was being read"));
        }
        let mut body = response.into_stream();
        while let Some(piece) = body.try_next().await.map_err(io_error)? {
            bytes.extend_from_slice(&piece);
        }
        if bytes.len() as u64 != range.end - range.start {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(bytes)
    }
}

struct Reader(Arc<Version>);

impl ByteSource for Reader {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.size)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        Ok(self.read_ranges(&[range])?.remove(0))
    }

    fn read_ranges(&self, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        let (mut requests, mut counts) = (Vec::new(), Vec::new());
        for Range { start, end } in ranges.iter().cloned() {
            // The pieces of a range share one buffer, so that joining them copies nothing.
            let mut room = BytesMut::with_capacity(end.saturating_sub(start) as usize);
            let starts = (start..end).step_by(REQUEST_BYTES as usize);
            counts.push(starts.clone().count());
            requests.extend(starts.map(|start| {
                let length = REQUEST_BYTES.min(end - start);
                let rest = room.split_off(length as usize);
                self.0.clone().fetch(start..start + length, std::mem::replace(&mut room, rest))
            }));
        }
        let requests = stream::iter(requests).buffered(REQUESTS_AT_ONCE);
        let fetched: Vec<BytesMut> = client::wait(client::spawn(requests.try_collect()))?;
        let mut fetched = fetched.into_iter();
        let join = |count| {
            let mut whole = BytesMut::new();
            fetched.by_ref().take(count).for_each(|piece| whole.unsplit(piece));
            whole.freeze()
        };
        Ok(counts.into_iter().map(join).collect())
    }

    fn is_remote(&self) -> bool {
        true
    }
}
