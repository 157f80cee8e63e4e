//! Writing a change's new files, so that they become data all at once or never.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use orckit_io::store::{self, DraftWriter, Drafts};
use orckit_io::sync_entries;
use rayon::prelude::*;
use rusqlite::params;

use crate::error::{At, Result, invalid};
use crate::{Error, Lock, Switch, Warehouse};

const PREFIX: &str = "part-";
const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%3f";
const ID_LENGTH: usize = "20200102T030405678-0123abcd".len();

/// A name that no other process picks, and that sorts after earlier ones.
pub(crate) fn unique_id() -> String {
    format!("{}-{:08x}", chrono::Utc::now().format(TIME_FORMAT), fastrand::u32(..))
}

/// Whether [`unique_id`] could have made this name.
pub(crate) fn is_id(name: &OsStr) -> bool {
    let parts =
        name.to_str().filter(|name| name.len() == ID_LENGTH).and_then(|id| id.split_once('-'));
    parts.is_some_and(|(time, _)| chrono::NaiveDateTime::parse_from_str(time, TIME_FORMAT).is_ok())
}

/// The id of the commit that wrote a file, if its name has the form for one.
pub(crate) fn commit_of(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.trim_start_matches('.').strip_prefix(PREFIX)?.get(..ID_LENGTH)
}

/// A change in the making. Dropping it unfinished removes the files that it wrote.
#[derive(Debug)]
pub struct Commit {
    warehouse: Warehouse,
    id: String,
    /// Held from the first intent on; it tells other processes that this commit is alive.
    alive: Option<Lock>,
    roots: Vec<PathBuf>,
    /// Until the commit finishes, other programs do not see its files.
    drafts: Drafts,
    scratch: Vec<PathBuf>,
}

impl Commit {
    pub(crate) fn new(warehouse: Warehouse) -> Self {
        let (alive, roots, drafts, scratch) = Default::default();
        Self { warehouse, id: unique_id(), alive, roots, drafts, scratch }
    }

    /// How the name of each of its files starts. If it never finishes, every file so named under
    /// a declared root is deleted, whichever process wrote it.
    pub fn file_prefix(&self) -> String {
        format!("{PREFIX}{}-", self.id)
    }

    /// A hidden folder under `root` in which other processes can write files for
    /// [`Self::link_file`]. It goes when the commit ends, with whatever is left in it.
    pub fn scratch_folder(&mut self, root: &Path) -> Result<PathBuf> {
        self.declare(root)?;
        let folder = store::child(root, &format!(".scratch-{}-{}", self.id, self.scratch.len()));
        if !store::is_remote(&folder) {
            fs::create_dir_all(&folder).at(&folder)?;
        }
        self.scratch.push(folder.clone());
        Ok(folder)
    }

    /// A folder that cannot be removed stays hidden.
    fn remove_scratch(&self) {
        self.scratch.iter().for_each(|folder| _ = store::remove_all(folder));
    }

    /// Records the intent to write anywhere under `root`. Creating a file does so for its own
    /// folder, so this only saves a transaction for each of many partitions.
    pub fn declare(&mut self, root: &Path) -> Result<()> {
        if self.roots.iter().any(|known| root.starts_with(known)) {
            return Ok(());
        }
        let (warehouse, existed) = (&self.warehouse, store::is_remote(root) || root.exists());
        let catalog = warehouse.catalog();
        // In one transaction, so that nobody finds the new lock without its intent and removes it.
        catalog.exclusively(|| {
            if self.alive.is_none() {
                self.alive = Some(Lock::shared(&warehouse.lock_path(&self.id, "commit"))?);
            }
            let intent = params![self.id, warehouse.stored(root)?, existed];
            catalog.execute("INSERT INTO intents VALUES (?, ?, ?)", intent)
        })?;
        self.roots.push(root.to_owned());
        Ok(())
    }

    /// Creates a data file in `folder`, whose name ends with `suffix`.
    pub fn create_file(&mut self, folder: &Path, suffix: &str) -> Result<DraftWriter> {
        let path = self.reserve(folder, suffix)?;
        Ok(self.drafts.create(path)?)
    }

    /// Adds a copy of `source` to `folder`.
    pub fn copy_file(&mut self, source: &Path, folder: &Path) -> Result<()> {
        let path = self.reserve(folder, &suffix_of(source))?;
        Ok(self.drafts.copy(source, path)?)
    }

    /// Adds `source` to `folder` as the first half of a move; [`Switch::remove_files`] is the second.
    pub fn link_file(&mut self, source: &Path, folder: &Path) -> Result<()> {
        let path = self.reserve(folder, &suffix_of(source))?;
        Ok(self.drafts.link(source, path)?)
    }

    fn reserve(&mut self, folder: &Path, suffix: &str) -> Result<PathBuf> {
        if suffix.contains(std::path::is_separator) {
            return invalid(format!("{suffix:?} cannot end the name of a file"));
        }
        self.declare(folder)?;
        let number = self.drafts.paths().len();
        Ok(store::child(folder, &format!("{}{number:05}{suffix}", self.file_prefix())))
    }

    /// Makes the new files durable, then shows them in one transaction with whatever `change` does.
    /// Call [`Warehouse::settle`] afterwards to put the old files away.
    pub fn finish<T, E: From<Error>>(
        self,
        change: impl FnOnce(&Switch) -> Result<T, E>,
    ) -> Result<T, E> {
        self.publish()?;
        let switch = Switch::new(self.warehouse.catalog());
        switch.exclusively(|| {
            let outcome = change(&switch)?;
            switch.execute("DELETE FROM intents WHERE commit_id = ?", [&self.id])?;
            Ok(outcome)
        })
    }

    fn publish(&self) -> Result<()> {
        self.drafts.publish()?;
        self.remove_scratch();
        let mut changed = BTreeSet::new();
        for path in self.drafts.paths().filter(|path| !store::is_remote(path)) {
            let in_a_root = |folder: &&Path| self.roots.iter().any(|root| folder.starts_with(root));
            changed.extend(path.ancestors().take_while(in_a_root).filter_map(Path::parent));
        }
        changed.into_par_iter().try_for_each(|folder| sync_entries(folder).at(folder))
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        if self.alive.is_some() {
            // Whatever fails here stays hidden, and the next `settle` tries again.
            let catalog = self.warehouse.catalog();
            if catalog.unfinished_commits().is_ok_and(|ids| ids.contains(&self.id)) {
                self.remove_scratch();
                let _ =
                    catalog.exclusively(|| catalog.undo(&self.id, chrono::Utc::now().timestamp()));
            }
            let _ = fs::remove_file(self.warehouse.lock_path(&self.id, "commit"));
        }
    }
}

/// Keeps the end of a file's name, whose extension tells other programs how it is compressed.
fn suffix_of(source: &Path) -> String {
    const KEPT_BYTES: usize = 150;
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    let ours = commit_of(source).and_then(|_| name.get(PREFIX.len() + ID_LENGTH..));
    match ours.and_then(|rest| rest.strip_prefix('-')) {
        Some(rest) => rest.trim_start_matches(|c: char| c.is_ascii_digit()).to_owned(),
        None => {
            format!("-{}", &name[name.ceil_char_boundary(name.len().saturating_sub(KEPT_BYTES))..])
        }
    }
}
