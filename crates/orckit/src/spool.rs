//! Temporary copies of pipes. Reports read their inputs more than once, and from the end.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use orckit_io::{ScratchFolder, store};

/// The copies, which last until it is dropped.
#[derive(Default)]
pub struct Spool(Vec<ScratchFolder>);

impl Spool {
    /// `path` itself, or a copy if it is `-` or a pipe.
    pub fn stored(&mut self, path: &Path) -> anyhow::Result<PathBuf> {
        let path = &store::resolve(path)?;
        let mut pipe: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else if store::is_remote(path) || path.is_file() || path.is_dir() {
            return Ok(path.to_owned());
        } else {
            Box::new(File::open(path).with_context(|| path.display().to_string())?)
        };
        let folder = ScratchFolder::create()?;
        let copy = folder.path().join("pipe");
        self.0.push(folder);
        let copied = File::create(&copy).and_then(|mut file| io::copy(&mut pipe, &mut file));
        copied.with_context(|| format!("cannot copy {} to {}", path.display(), copy.display()))?;
        Ok(copy)
    }

    /// [`stored`](Self::stored) for each path.
    pub fn all_stored(&mut self, paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
        paths.iter().map(|path| self.stored(path)).collect()
    }
}
