//! Tidying up after commits: undoing dead ones, putting old files away and emptying the trash.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use orckit_io::store::{self, Tree};
use rusqlite::params;

use crate::commit::{commit_of, is_id, unique_id};
use crate::error::{At, Result};
use crate::warehouse::TRASH_FOLDER;
use crate::{Catalog, Error, Lock, Warehouse};

const TRASH_SECONDS: i64 = 24 * 60 * 60;

/// How long a store is given to carry out the last requests of a commit that died.
const LATE_FILE_SECONDS: i64 = 24 * 60 * 60;

impl Warehouse {
    /// Undoes the commits of processes that died, puts away the replaced files that nobody is
    /// reading, and deletes trash that is a day old. It never touches a live process's files.
    ///
    /// Readers see the right rows without it, so files that cannot be removed do not fail it:
    /// their errors are returned, and they stay hidden until a later call succeeds.
    pub fn settle(&self) -> Result<Vec<Error>> {
        self.settle_at(chrono::Utc::now().timestamp())
    }

    /// [`Self::settle`] as if the time were `now`, in seconds since 1970.
    pub fn settle_at(&self, now: i64) -> Result<Vec<Error>> {
        let catalog = self.catalog();
        let mut failures = Vec::new();
        for id in catalog.unfinished_commits()? {
            if self.first_undone(&id).is_some_and(|time| now < time + LATE_FILE_SECONDS) {
                continue;
            }
            let lock = self.lock_path(&id, "commit");
            if let Some(_dead) = Lock::try_exclusive(&lock)? {
                failures.extend(catalog.exclusively(|| catalog.undo(&id, now)).err());
                let _ = fs::remove_file(lock);
            }
        }
        if !catalog.spare_commit_locks()?.is_empty() {
            failures.extend(catalog.exclusively(|| catalog.remove_spare_commit_locks()).err());
        }
        if !catalog.retired(Place::Local)?.is_empty() {
            // On a full disk the catalog cannot record this, and queries must still run.
            let outcome = catalog.exclusively(|| catalog.put_away(Place::Local, now));
            failures.extend(outcome.map_or_else(Some, |(_, failure)| failure));
        }
        // Moving files in a store is slow, so the catalog stays open to others meanwhile. They
        // leave their own files to this process, which therefore looks again.
        loop {
            match catalog.put_away(Place::Store, now)? {
                (1.., None) => {}
                (_, failure) => break failures.extend(failure),
            }
        }
        failures.extend(catalog.empty_trash(now).err());
        Ok(failures)
    }

    fn first_undone(&self, commit: &str) -> Option<i64> {
        fs::read_to_string(self.lock_path(commit, "undone")).ok()?.parse().ok()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Local,
    Store,
}

struct Retired {
    path: PathBuf,
    stored: String,
    /// `None` for a folder.
    stamp: Option<String>,
    owner: String,
    purge: bool,
}

impl Retired {
    /// Each other file system or store keeps its trash beside the files.
    fn own_trash(&self) -> PathBuf {
        self.path.with_file_name(TRASH_FOLDER)
    }

    /// Deletes the file, or moves it to the trash.
    fn dispose(&self, warehouse: &Path, bin: &str) -> orckit_io::Result<()> {
        let path = &self.path;
        match store::stamp(path)? {
            // A server without the bucket answers alike, and only a listing makes that an error.
            None if store::is_remote(path) => return store::exists(path).map(drop),
            stamp if stamp != self.stamp => return Ok(()),
            _ => {}
        }
        if self.purge {
            return store::remove(path);
        }
        let move_to =
            |trash: PathBuf, name: &Path| store::move_file(path, &trash.join(bin).join(name));
        if !store::is_remote(path) {
            let is_name = |part: &Component| matches!(part, Component::Normal(_));
            let name: PathBuf = Path::new(&self.stored).components().filter(is_name).collect();
            match move_to(warehouse.join(TRASH_FOLDER), &name) {
                Err(error) if error.io_kind() == Some(ErrorKind::CrossesDevices) => {}
                other => return other,
            }
        }
        move_to(self.own_trash(), path.file_name().unwrap_or_default().as_ref())
    }
}

impl Catalog<'_> {
    /// Deletes the files of a commit that never switched, and the folders made for them.
    ///
    /// A store may yet complete an upload that it was asked to before the commit died. So there
    /// the intent stays, hiding any such file, until a second call finds that it is old enough.
    pub(crate) fn undo(&self, id: &str, now: i64) -> Result<()> {
        let query = "SELECT folder, existed FROM intents WHERE commit_id = ?";
        let intents = self.rows(query, [id], |row| {
            Ok((self.warehouse.absolute(&row.get::<_, String>(0)?), row.get::<_, bool>(1)?))
        })?;
        for (root, existed) in &intents {
            let Tree { mut files, folders } = Tree::of(root)?;
            files.retain(|file| commit_of(file) == Some(id));
            store::side_by_side(&files, |file| file, |file| store::remove(file))?;
            for file in &files {
                let inside = file.ancestors().skip(1).take_while(|folder| folder != root);
                inside.for_each(store::remove_if_empty);
            }
            if !existed {
                folders.iter().rev().for_each(|folder| store::remove_if_empty(folder));
            }
        }
        let mark = self.warehouse.lock_path(id, "undone");
        if intents.iter().any(|(root, _)| store::is_remote(root)) {
            match self.warehouse.first_undone(id) {
                None => return fs::write(&mark, now.to_string()).at(&mark),
                Some(time) if now < time + LATE_FILE_SECONDS => return Ok(()),
                Some(_) => fs::remove_file(&mark).at(&mark)?,
            }
        }
        self.execute("DELETE FROM intents WHERE commit_id = ?", [id])
    }

    /// The locks of commits that have no intent: they have just ended, or died at their start or end.
    fn spare_commit_locks(&self) -> Result<Vec<PathBuf>> {
        let mut locks = paths_in(&self.warehouse.lock_folder());
        let unfinished = self.unfinished_commits()?;
        locks.retain(|lock| {
            lock.extension().is_some_and(|purpose| purpose == "commit")
                && !unfinished.iter().any(|id| lock.file_stem() == Some(id.as_ref()))
        });
        Ok(locks)
    }

    fn remove_spare_commit_locks(&self) -> Result<()> {
        for lock in self.spare_commit_locks()? {
            if let Some(_dead) = Lock::try_exclusive(&lock)? {
                let _ = fs::remove_file(lock);
            }
        }
        Ok(())
    }

    fn retired(&self, place: Place) -> Result<Vec<Retired>> {
        // Descending order puts a folder's contents before it.
        let query = "SELECT path, stamp, owner, purge FROM retired ORDER BY path DESC";
        let mut retired = self.rows(query, [], |row| {
            let (stored, stamp): (String, _) = (row.get(0)?, row.get(1)?);
            let path = self.warehouse.absolute(&stored);
            Ok(Retired { path, stored, stamp, owner: row.get(2)?, purge: row.get(3)? })
        })?;
        retired.retain(|entry| store::is_remote(&entry.path) == (place == Place::Store));
        Ok(retired)
    }

    /// The right to put away a table's old files, unless they have a reader or another has it.
    fn claim(&self, owner: &str) -> Result<Option<Lock>> {
        let lock = |purpose| Lock::try_exclusive(&self.warehouse.lock_path(owner, purpose));
        if lock("read")?.is_some() { lock("settle") } else { Ok(None) }
    }

    /// Returns how many entries are done with, and the first file that could not be moved, if any.
    fn put_away(&self, place: Place, now: i64) -> Result<(usize, Option<Error>)> {
        let mut owners = HashMap::<_, Vec<_>>::new();
        for entry in self.retired(place)? {
            owners.entry(entry.owner.clone()).or_default().push(entry);
        }
        let (bin, mut done, mut folders, mut failure) = (unique_id(), vec![], vec![], None);
        for (owner, entries) in owners {
            let Some(_claim) = self.claim(&owner)? else { continue };
            let (files, own): (Vec<_>, Vec<_>) =
                entries.into_iter().partition(|e| e.stamp.is_some());
            folders.extend(own);
            let outcomes = self.dispose(&files, &bin, now + TRASH_SECONDS)?;
            for (file, outcome) in files.into_iter().zip(outcomes) {
                match outcome {
                    Some(Ok(())) => done.push(file),
                    Some(Err(error)) => failure = failure.or(Some(error.into())),
                    None => {}
                }
            }
        }
        // A folder that has been filled again stays.
        folders.sort_by(|a, b| b.stored.cmp(&a.stored));
        folders.iter().for_each(|folder| store::remove_if_empty(&folder.path));
        done.extend(folders);
        if !done.is_empty() {
            // A later file of the same name may have been retired meanwhile.
            let statement = "DELETE FROM retired WHERE (path, coalesce(stamp, '')) IN
                             (SELECT value ->> 0, coalesce(value ->> 1, '') FROM json_each(?))";
            let entries: Vec<_> = done.iter().map(|entry| (&entry.stored, &entry.stamp)).collect();
            self.execute(statement, [serde_json::to_string(&entries)?])?;
        }
        Ok((done.len(), failure))
    }

    /// The outcome for each file; `None` if it was passed over because its store is failing.
    fn dispose(
        &self,
        files: &[Retired],
        bin: &str,
        expires: i64,
    ) -> Result<Vec<Option<orckit_io::Result<()>>>> {
        let trashed = files.iter().filter(|file| !file.purge).map(Retired::own_trash);
        let (remote, mut local): (BTreeSet<_>, _) =
            trashed.partition(|trash| store::is_remote(trash));
        // These are recorded first, so that a process that dies leaves no trash for ever.
        self.record_bins(remote.iter().map(|trash| trash.join(bin)), expires)?;
        let (root, failing) = (self.warehouse.root(), AtomicBool::new(false));
        let dispose = |file: &Retired| {
            let outcome = (!failing.load(Ordering::Relaxed)).then(|| file.dispose(root, bin));
            if let Some(Err(error)) = &outcome
                && store::is_remote(&file.path)
                && error.io_kind() != Some(ErrorKind::PermissionDenied)
            {
                failing.store(true, Ordering::Relaxed);
            }
            Ok(outcome)
        };
        let outcomes = store::side_by_side(files, |file| &file.path, dispose)?;
        // A process that died at this step recorded nothing, so its bins are looked for too.
        if !local.is_empty() {
            local.insert(root.join(TRASH_FOLDER));
        }
        let bins = local.iter().flat_map(|trash| paths_in(trash));
        self.record_bins(bins.filter(|bin| bin.file_name().is_some_and(is_id)), expires)?;
        Ok(outcomes)
    }

    fn record_bins(&self, bins: impl Iterator<Item = PathBuf>, expires: i64) -> Result<()> {
        let bins = bins.map(|bin| self.warehouse.stored(&bin)).collect::<Result<BTreeSet<_>>>()?;
        if bins.is_empty() {
            return Ok(());
        }
        let statement = "INSERT OR IGNORE INTO trash SELECT value, ? FROM json_each(?)";
        self.execute(statement, params![expires, serde_json::to_string(&bins)?])
    }

    fn empty_trash(&self, now: i64) -> Result<()> {
        // A store that cannot be reached must not keep the local trash full.
        let query = "SELECT folder FROM trash WHERE expires <= ? ORDER BY instr(folder, '://')";
        for stored in self.rows(query, [now], |row| Ok(row.get::<_, String>(0)?))? {
            let bin = self.warehouse.absolute(&stored);
            store::remove_all(&bin)?;
            self.execute("DELETE FROM trash WHERE folder = ?", [&stored])?;
            bin.parent().into_iter().for_each(store::remove_if_empty);
        }
        Ok(())
    }
}

/// What a local folder holds, if it can be listed.
fn paths_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
