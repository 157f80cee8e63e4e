//! Finding the data files of a folder.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use orckit_orc::{ByteSource, OrcFile};
use rayon::prelude::*;

use crate::error::{At, Error, Result};
use crate::format::HEAD_BYTES;
use crate::partition::parse_folder_name;
use crate::store::{self, INCOMPLETE, ReadAhead};
use crate::{Cursor, Format, guarded, read_parquet_footer};

/// One file of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its length in bytes; 0 for a pipe.
    pub size: u64,
    /// The keys and values of the `key=value` folders between the listed folder and the file.
    pub partition: Vec<(String, Option<String>)>,
}

impl DataFile {
    /// The file's bytes, wherever it is. It is an error if it has fewer than when it was listed.
    pub fn open(&self) -> Result<Arc<dyn ByteSource>> {
        if store::is_remote(&self.path) {
            return Ok(store::object(&self.path)?.reader(self.size));
        }
        let file = File::open(&self.path).at(&self.path)?;
        let size = file.size().at(&self.path)?;
        if size < self.size {
            return Err(orckit_core::file_shrank()).at(&self.path);
        }
        Ok(Arc::new(Measured { file, size }))
    }

    /// Fails if the file is cut short, as far as its format can show that.
    pub fn check_whole(&self) -> Result<()> {
        let bytes = self.open()?;
        match self.format()? {
            _ if self.size == 0 => Ok(()),
            Format::Text | Format::JsonLines => Ok(self.text_input()?.check_compression()?),
            Format::Orc => OrcFile::open(bytes).map(drop).at(&self.path),
            Format::Parquet => {
                guarded(|| read_parquet_footer(&Cursor::new(bytes)?)).map(drop).at(&self.path)
            }
            Format::Arrow => Ok(()),
        }
    }

    /// The file as the text reader takes it.
    pub fn text_input(&self) -> Result<orckit_text::Input> {
        self.text_input_for(0..self.size)
    }

    /// The whole file too, but of a remote one only `part` is fetched ahead.
    pub fn text_input_for(&self, part: Range<u64>) -> Result<orckit_text::Input> {
        if !store::is_remote(&self.path) {
            return Ok(orckit_text::Input::listed(&self.path, self.size));
        }
        let (name, source, size) = (self.path.display().to_string(), self.open()?, self.size);
        Ok(orckit_text::Input::ranged(name, size, move || {
            let ahead = ReadAhead::part(source.clone(), size, part.clone());
            Arc::new(move |range| ahead.read_range(range))
        }))
    }

    /// The file's format. To spare a request, a remote file's extension is believed.
    pub fn format(&self) -> Result<Format> {
        if !store::is_remote(&self.path) {
            return Format::detect(&self.path);
        }
        let by_content = || {
            let head = self.open()?.read_range(0..self.size.min(HEAD_BYTES)).at(&self.path)?;
            Ok(Format::of_content(&head, &self.path))
        };
        Format::of_extension(&self.path).map_or_else(by_content, Ok)
    }
}

/// An open file whose length need not be asked again.
struct Measured {
    file: File,
    size: u64,
}

impl ByteSource for Measured {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.file.read_range(range)
    }
}

/// Whether Hive and Spark pass over a file of this name, as they do `_SUCCESS` and `.x.crc`.
pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

/// Lists the files that a path stands for: a file itself, or all that is not hidden under a
/// folder, in the order of their names. The folders of a transactional Hive table are refused.
pub fn list_data_files(path: &Path) -> Result<Vec<DataFile>> {
    let path = store::resolve(path)?;
    if store::is_remote(&path) {
        return list_objects(&path).at(&path);
    }
    let mut files = Vec::new();
    let metadata = fs::metadata(&path).at(&path)?;
    visit(path, &metadata, &[], &mut files)?;
    Ok(files)
}

/// As [`list_data_files`], but a path where there is nothing has no files.
pub fn find_data_files(path: &Path) -> Result<Vec<DataFile>> {
    if !store::is_remote(path) {
        return if store::exists(path)? { list_data_files(path) } else { Ok(Vec::new()) };
    }
    let (path, object) = (&store::resolve(path)?, store::object(path)?);
    let objects = object.list().at(path)?;
    if !objects.is_empty() {
        return data_among(path, objects).at(path);
    }
    let size = object.size().at(path)?.filter(|size| *size > 0);
    Ok(Vec::from_iter(size.map(|size| DataFile { path: path.clone(), size, partition: vec![] })))
}

type KeyValue = (String, Option<String>);

/// What a folder inside a table's is.
enum Folder {
    Partition(KeyValue),
    Hidden,
    Plain,
}

impl Folder {
    fn named(name: &OsStr) -> Result<Folder> {
        let text = name.to_str().unwrap_or_default();
        refuse_acid(name)?;
        // A column may be called `_col0`, so its partitions are not hidden.
        match parse_folder_name(text).filter(|_| !text.starts_with('.')) {
            Some(pair) => Ok(Folder::Partition(pair)),
            None if name == "_delta_log" => Err(Error::invalid(
                "this is a Delta Lake table, whose folder also holds deleted rows; export it with \
                 a Delta reader first",
            )),
            None if is_hidden(name) => Ok(Folder::Hidden),
            None => Ok(Folder::Plain),
        }
    }
}

/// An entry's name and what it leads to. Asking its folder is faster than walking its whole path.
fn describe(entry: DirEntry) -> (OsString, io::Result<Metadata>) {
    let follow =
        |own: Metadata| if own.is_symlink() { fs::metadata(entry.path()) } else { Ok(own) };
    (entry.file_name(), entry.metadata().and_then(follow))
}

fn visit(
    path: PathBuf,
    metadata: &Metadata,
    partition: &[KeyValue],
    files: &mut Vec<DataFile>,
) -> Result<()> {
    if !metadata.is_dir() {
        // Some systems give a pipe the length of what waits in it.
        let size = if metadata.is_file() { metadata.len() } else { 0 };
        files.push(DataFile { path, size, partition: partition.to_vec() });
        return Ok(());
    }
    refuse_acid(path.file_name().unwrap_or_default()).at(&path)?;
    let mut entries = fs::read_dir(&path).at(&path)?.collect::<Result<Vec<_>, _>>().at(&path)?;
    entries.sort_by_cached_key(DirEntry::file_name);
    let entries: Vec<_> = entries.into_par_iter().with_min_len(64).map(describe).collect();
    for (name, metadata) in entries {
        let child = path.join(&name);
        refuse_incomplete(&name).at(&path)?;
        let is_folder = metadata.as_ref().is_ok_and(Metadata::is_dir);
        let partition = match is_folder.then(|| Folder::named(&name)).transpose().at(&child)? {
            Some(Folder::Partition(pair)) => &[partition, &[pair]].concat(),
            _ if is_hidden(&name) => continue,
            _ => partition,
        };
        let metadata = metadata.at(&child)?;
        visit(child, &metadata, partition, files)?;
    }
    Ok(())
}

fn list_objects(path: &Path) -> Result<Vec<DataFile>> {
    let object = store::object(path)?;
    let size = object.size()?;
    let objects = if size.is_some_and(|size| size > 0) { Vec::new() } else { object.list()? };
    if objects.is_empty() {
        let size = size.ok_or_else(|| Error::invalid("there is no such object or prefix"))?;
        return Ok(vec![DataFile { path: path.to_owned(), size, partition: Vec::new() }]);
    }
    data_among(path, objects)
}

/// The data files among the names and sizes of the objects under a prefix.
fn data_among(path: &Path, mut objects: Vec<(String, u64)>) -> Result<Vec<DataFile>> {
    refuse_acid(path.file_name().unwrap_or_default())?;
    objects.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
    let mut files = Vec::new();
    'objects: for (key, size) in objects {
        let mut folders = key.split('/').map(OsStr::new);
        let (name, mut partition) = (folders.next_back().unwrap_or_default(), Vec::new());
        for folder in folders {
            match Folder::named(folder)? {
                Folder::Partition(pair) => partition.push(pair),
                Folder::Hidden => continue 'objects,
                Folder::Plain => {}
            }
        }
        refuse_incomplete(name)?;
        // Empty objects also stand for folders.
        if size > 0 && !is_hidden(name) {
            files.push(DataFile { path: store::child(path, &key), size, partition });
        }
    }
    Ok(files)
}

fn refuse_incomplete(name: &OsStr) -> Result<()> {
    if name != INCOMPLETE {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{INCOMPLETE} shows that a conversion into it is running or has died; wait for it, or \
         delete the whole folder and convert again"
    )))
}

fn refuse_acid(folder: &OsStr) -> Result<()> {
    if !folder.to_str().is_some_and(is_acid_folder) {
        return Ok(());
    }
    Err(Error::invalid(
        "the base and delta folders of a transactional (ACID) Hive table hold events, which make \
         rows only once merged; copy the table with CREATE TABLE AS SELECT in Hive, or name one \
         file to see its events",
    ))
}

/// Recognises `base_0000005`, `delta_0000006_0000006_0000` and their kin.
fn is_acid_folder(name: &str) -> bool {
    let is_id = |part: &str| part.len() >= 7 && part.bytes().all(|byte| byte.is_ascii_digit());
    match name.strip_prefix("delete_").unwrap_or(name).split('_').collect::<Vec<_>>()[..] {
        ["base", id, ..] => is_id(id),
        ["delta", first, last, ..] => is_id(first) && is_id(last),
        _ => false,
    }
}
