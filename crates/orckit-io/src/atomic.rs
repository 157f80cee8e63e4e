//! Files and folders that appear whole and synced, or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::{Path, PathBuf};

use crate::error::{At, Error, Result};
use crate::staging::{Kind, Staging, parent_of};
use crate::store::{self, Upload};

/// How much is written before the system is asked to start moving it to disk.
const WRITE_BACK_BYTES: u64 = 8 << 20;

/// A file that takes its name only at [`commit`](AtomicFile::commit). Dropping it discards it.
///
/// ```
/// # use std::io::Write;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("report.html");
/// let mut file = orckit_io::AtomicFile::create(&path, false)?;
/// file.write_all(b"<p>whole</p>")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert!(path.exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct AtomicFile {
    draft: Draft,
    size: u64,
}

#[derive(Debug)]
enum Draft {
    Local(Place),
    Remote(Upload, PathBuf),
}

impl AtomicFile {
    /// Starts a file for `path`. One that is there already is an error unless `replace` is set.
    pub fn create(path: &Path, replace: bool) -> Result<AtomicFile> {
        let path = &store::resolve(path)?;
        let draft = if store::is_remote(path) {
            let object = store::object(path)?;
            if !replace && object.size().at(path)?.is_some() {
                return Err(Error::Exists).at(path);
            }
            Draft::Remote(object.upload(replace), path.clone())
        } else if path.exists() && !path.is_file() {
            return Err(Error::invalid("this is not a plain file; name a file to write")).at(path);
        } else {
            Draft::Local(
                Place::claim(path, replace, Kind::File { private: path.exists() }).at(path)?,
            )
        };
        Ok(AtomicFile { draft, size: 0 })
    }

    /// The bytes written so far.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Syncs the file and gives it its name.
    pub fn commit(self) -> Result<()> {
        let place = match self.draft {
            Draft::Local(place) => place,
            Draft::Remote(upload, url) => return upload.commit().map_err(exists_or_io).at(&url),
        };
        place.staging.locked.sync_all().at(&place.target)?;
        place.publish(|draft, target| {
            if place.replace {
                fs::rename(draft, target)
            } else {
                Ok(tempfile::TempPath::try_from_path(draft)?.persist_noclobber(target)?)
            }
        })
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
        let file = match &mut self.draft {
            Draft::Local(place) => &mut place.staging.locked,
            Draft::Remote(upload, _) => {
                slices.iter().try_for_each(|slice| upload.write(slice))?;
                let written = slices.iter().map(|slice| slice.len()).sum();
                self.size += written as u64;
                return Ok(written);
            }
        };
        let written = file.write_vectored(slices)?;
        let before = self.size;
        self.size += written as u64;
        if self.size / WRITE_BACK_BYTES > before / WRITE_BACK_BYTES {
            start_write_back(file);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A folder of files that takes its name only at [`commit`](AtomicFolder::commit).
#[derive(Debug)]
pub(crate) struct AtomicFolder {
    /// For a remote folder, the draft is on this machine and the target is the URL.
    place: Place,
    names: Vec<String>,
}

impl AtomicFolder {
    /// Starts a folder for `path`. The files of a remote one wait in `scratch`.
    pub fn create(path: &Path, replace: bool, scratch: &Path) -> Result<AtomicFolder> {
        let place = if store::is_remote(path) {
            store::check_vacant(path, false)?;
            Place {
                target: path.to_owned(),
                replace,
                staging: Staging::create(scratch, Kind::Folder).at(scratch)?,
            }
        } else {
            Place::claim(path, replace, Kind::Folder).at(path)?
        };
        Ok(AtomicFolder { place, names: Vec::new() })
    }

    /// Creates the file `name` in the subfolder `folder`.
    pub fn create_file(&mut self, folder: &Path, name: &str) -> io::Result<File> {
        let parts: Vec<_> =
            folder.iter().map(|part| part.to_string_lossy()).chain([name.into()]).collect();
        self.names.push(parts.join("/"));
        let mut path = self.place.staging.draft();
        // Not `create_dir_all`, which would bring a discarded draft back to life.
        for part in folder {
            path.push(part);
            match fs::create_dir(&path) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        File::create_new(path.join(name))
    }

    pub fn commit(self) -> Result<()> {
        let place = self.place;
        if store::is_remote(&place.target) {
            return store::upload_folder(&place.staging.draft(), &self.names, &place.target);
        }
        sync_folder(&place.staging.draft()).at(&place.target)?;
        place.publish(|draft, target| {
            if place.replace && target.exists() {
                exchange(draft, target)
            } else {
                fs::rename(draft, target)
            }
        })
    }
}

/// An output's final name, and its draft.
#[derive(Debug)]
struct Place {
    target: PathBuf,
    replace: bool,
    staging: Staging,
}

impl Place {
    fn claim(path: &Path, replace: bool, kind: Kind) -> Result<Place> {
        if !replace && path.symlink_metadata().is_ok() {
            return Err(Error::Exists);
        }
        // A symbolic link stays, and what it points to is replaced.
        let target = if path.exists() { path.canonicalize()? } else { path.to_owned() };
        let parent = parent_of(&target);
        if !parent.exists() {
            let parent = parent.display();
            return Err(Error::invalid(format!("there is no folder {parent}; create it first")));
        }
        Ok(Place { staging: Staging::create(parent, kind)?, target, replace })
    }

    fn publish(&self, rename: impl FnOnce(&Path, &Path) -> io::Result<()>) -> Result<()> {
        let published = self.staging.publish(|draft| {
            if let Ok(old) = fs::metadata(&self.target)
                && old.is_dir() == draft.is_dir()
            {
                fs::set_permissions(draft, old.permissions())?;
            }
            rename(draft, &self.target)?;
            sync_entries(parent_of(&self.target))
        });
        published.map_err(exists_or_io).at(&self.target)
    }
}

fn exists_or_io(error: io::Error) -> Error {
    if error.kind() == ErrorKind::AlreadyExists { Error::Exists } else { Error::Io(error) }
}

/// Makes every file and folder under `root` durable.
pub fn sync_folder(root: &Path) -> io::Result<()> {
    let (mut folders, mut files) = (vec![root.to_owned()], Vec::new());
    let mut next = 0;
    while let Some(folder) = folders.get(next) {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { &mut folders } else { &mut files }.push(entry.path());
        }
        next += 1;
    }
    // Each sync waits for the disk, so past a few dozen one sync of everything is quicker.
    #[cfg(target_os = "linux")]
    if files.len() > 64 {
        return Ok(rustix::fs::syncfs(File::open(root)?)?);
    }
    files.iter().try_for_each(|file| File::options().append(true).open(file)?.sync_all())?;
    folders.iter().try_for_each(|folder| sync_entries(folder))
}

/// Makes the names in a folder durable. Windows cannot sync a folder.
pub fn sync_entries(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Swaps two folders in one step, so that a reader finds either the old or the new.
fn exchange(draft: &Path, target: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let swapped = {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        renameat_with(CWD, draft, CWD, target, RenameFlags::EXCHANGE).map_err(io::Error::from)
    };
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let swapped = Err(io::Error::from(ErrorKind::Unsupported));
    swapped.map_err(|error| {
        io::Error::other(format!(
            "cannot swap the old folder for the new in one step ({error}); write to a new name"
        ))
    })
}

/// Lets the disk work while the job does, so that the final sync has little left to wait for.
#[cfg(target_os = "linux")]
fn start_write_back(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes no pointers, and the descriptor is open while `file` is borrowed.
    // It is only a hint: a failure shows in the final sync.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_write_back(_: &File) {}
