//! The bytes of one input: a file, or a pipe that can be read only once.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orckit_orc::ByteSource;

use super::Cursor;
use crate::DataFile;
use crate::error::{At, Result};
use crate::format::{Format, HEAD_BYTES};

/// The name of standard input among paths.
pub(super) const STDIN: &str = "-";

pub(super) enum Source {
    File(DataFile),
    Pipe { name: PathBuf, head: Vec<u8>, rest: Box<dyn Read + Send> },
}

impl Source {
    pub fn open(file: &DataFile) -> Result<Source> {
        let path = &*file.path;
        let (name, mut rest): (&Path, Box<dyn Read + Send>) = if path == Path::new(STDIN) {
            (Path::new("standard input"), Box::new(io::stdin()))
        } else if file.size > 0 || path.is_file() || crate::store::is_remote(path) {
            return Ok(Source::File(file.clone()));
        } else {
            (path, Box::new(File::open(path).at(path)?))
        };
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).at(name)?;
        Ok(Source::Pipe { name: name.to_owned(), head, rest })
    }

    pub fn name(&self) -> &Path {
        match self {
            Source::File(DataFile { path: name, .. }) | Source::Pipe { name, .. } => name,
        }
    }

    pub fn format(&self) -> Result<Format> {
        match self {
            Source::File(file) => file.format(),
            Source::Pipe { name, head, .. } => Ok(Format::of_content(head, name)),
        }
    }

    pub fn into_text(self) -> Result<orckit_text::Input> {
        match self {
            Source::File(file) => file.text_input(),
            Source::Pipe { name, head, rest } => Ok(orckit_text::Input::stream(
                name.display().to_string(),
                io::Cursor::new(head).chain(rest),
            )),
        }
    }

    /// Copies a pipe to a temporary file.
    pub fn into_stored(self) -> Result<Stored> {
        match self {
            Source::File(file) => Ok(Stored { file, spool: None }),
            Source::Pipe { name, head, rest } => {
                let folder = std::env::temp_dir();
                let mut spool =
                    io::BufWriter::with_capacity(1 << 20, tempfile::tempfile().at(&folder)?);
                let size = io::copy(&mut head.chain(rest), &mut spool).at(&folder)?;
                let spool =
                    spool.into_inner().map_err(io::IntoInnerError::into_error).at(&folder)?;
                Ok(Stored {
                    file: DataFile { path: name, size, partition: Vec::new() },
                    spool: Some(Arc::new(spool)),
                })
            }
        }
    }
}

/// An input that can be read at any place, any number of times.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub file: DataFile,
    spool: Option<Arc<File>>,
}

impl Stored {
    pub fn open(&self) -> Result<Arc<dyn ByteSource>> {
        self.spool.clone().map_or_else(|| self.file.open(), |spool| Ok(spool))
    }

    pub fn cursor(&self) -> Result<Cursor> {
        Ok(Cursor::new(self.open()?)?)
    }
}
