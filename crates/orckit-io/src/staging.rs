//! A hidden file or folder beside an output, in which the output is built before it takes its name.
//!
//! Its process keeps the file, or a file in the folder, locked. The lock dies with the process,
//! which is how a later run tells leftovers from work in progress.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::At;

const PREFIX: &str = ".orckit-staging-";

/// Removing a file mostly waits for the disk, so many threads help even on one core.
const REMOVING_THREADS: usize = 16;

/// The staging paths of this process. Holding the mutex keeps them from being discarded.
static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn live() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every output that this process has not committed, and ends it. For a Ctrl-C handler.
pub fn discard_outputs_and_exit(status: i32) -> ! {
    let live = live();
    for path in live.iter() {
        // Moved aside first, so that threads still at work can add nothing to it.
        let aside = path.with_extension("discarded");
        if fs::rename(path, &aside).is_ok() {
            remove(&aside);
        }
    }
    crate::store::abort_uploads();
    std::process::exit(status)
}

/// The folder that holds `path`.
pub(crate) fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// With `private`, only its owner can read it, as it may replace a file that is so.
    File {
        private: bool,
    },
    Folder,
}

/// A locked draft. Dropping it removes whatever has not been moved away.
#[derive(Debug)]
pub(crate) struct Staging {
    path: PathBuf,
    kind: Kind,
    /// The draft itself, if that is a file.
    pub locked: File,
}

impl Staging {
    /// Makes an empty draft in `parent`, after clearing those that dead runs left there.
    pub fn create(parent: &Path, kind: Kind) -> io::Result<Staging> {
        clear_leftovers(parent);
        // Until it is locked, another run may take the draft for a leftover and remove it.
        for _ in 0..100 {
            match Staging::try_create(parent, kind) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => return outcome,
            }
        }
        Staging::try_create(parent, kind)
    }

    fn try_create(parent: &Path, kind: Kind) -> io::Result<Staging> {
        let mut live = live();
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).disable_cleanup(true);
        let (locked, path) = builder.make_in(parent, |path| create(path, kind))?.into_parts();
        live.push(path.to_path_buf());
        drop(live);
        let staging = Staging { path: path.to_path_buf(), kind, locked };
        staging.locked.lock()?;
        if kind == Kind::Folder {
            fs::create_dir(staging.draft())?;
        }
        fs::metadata(lock_of(&staging.path, kind))?;
        Ok(staging)
    }

    /// Where the output is built.
    pub fn draft(&self) -> PathBuf {
        if self.kind == Kind::Folder { self.path.join("draft") } else { self.path.clone() }
    }

    /// Runs the step that moves the draft into place, safe from [`discard_outputs_and_exit`].
    pub fn publish(&self, step: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let _live = live();
        step(&self.draft())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        remove(&self.path);
        live().retain(|path| *path != self.path);
    }
}

/// A folder in `TMPDIR` that goes when it is dropped or, if the process dies, when the next is made.
#[derive(Debug)]
pub struct ScratchFolder(Staging);

impl ScratchFolder {
    /// Makes an empty folder.
    pub fn create() -> crate::Result<ScratchFolder> {
        let parent = std::env::temp_dir();
        Staging::create(&parent, Kind::Folder).map(ScratchFolder).at(&parent)
    }

    /// Where it is.
    pub fn path(&self) -> PathBuf {
        self.0.draft()
    }
}

fn lock_of(path: &Path, kind: Kind) -> PathBuf {
    if kind == Kind::Folder { path.join("lock") } else { path.to_owned() }
}

/// Creates `path`, and opens the file that is to be locked.
fn create(path: &Path, kind: Kind) -> io::Result<File> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(if kind == (Kind::File { private: true }) { 0o600 } else { 0o666 });
    }
    if kind == Kind::Folder {
        folder.create(path)?;
    }
    file.write(true).create_new(true).open(lock_of(path, kind))
}

/// Failures are passed over: another user's leftovers need not stop this run.
fn clear_leftovers(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            continue;
        }
        let kind = match entry.file_type() {
            Ok(found) if found.is_dir() => Kind::Folder,
            Ok(found) if found.is_file() => Kind::File { private: false },
            _ => continue,
        };
        let mut options = File::options();
        options.write(true).create(kind == Kind::Folder).truncate(false);
        if let Ok(lock) = options.open(lock_of(&entry.path(), kind))
            && lock.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}

/// Removes a file or a tree, as far as it can.
fn remove(path: &Path) {
    let subfolders = |folder: &PathBuf| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| entry.path())
    };
    if fs::remove_file(path).is_ok() {
        return;
    }
    let mut level = vec![path.to_owned()];
    while (1..REMOVING_THREADS).contains(&level.len()) {
        level = level.iter().flat_map(subfolders).collect();
    }
    std::thread::scope(|scope| {
        for share in level.chunks(level.len().div_ceil(REMOVING_THREADS).max(1)) {
            scope.spawn(move || share.iter().for_each(|folder| drop(fs::remove_dir_all(folder))));
        }
    });
    let _ = fs::remove_dir_all(path);
}
