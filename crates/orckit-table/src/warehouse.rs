//! Opening a warehouse, and the rules for paths in it.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use orckit_io::store;
use rusqlite::Connection;

use crate::error::{At, Result, invalid};
use crate::model::checked_name;
use crate::{Catalog, Commit, Database, Error, Lock, TableName};

/// The database that every warehouse has. Its tables lie directly in the warehouse's folder.
pub const DEFAULT_DATABASE: &str = "default";

const SCHEMA_VERSION: i64 = 1;
const SYSTEM_FOLDER: &str = "_orckit";
const LOCK_FOLDER: &str = "locks";
pub(crate) const TRASH_FOLDER: &str = ".Trash";

/// A folder of tables with its catalog. Clones share one connection; processes share the folder.
#[derive(Clone, Debug)]
pub struct Warehouse {
    root: Arc<Path>,
    connection: Arc<Mutex<Connection>>,
}

impl Warehouse {
    /// Opens the warehouse in `folder`, creating it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let locks = folder.join(SYSTEM_FOLDER).join(LOCK_FOLDER);
        fs::create_dir_all(&locks).at(&locks)?;
        let root = folder.canonicalize().at(folder)?;
        // The default rollback journal is relied on: while a reader lists files, nobody switches.
        let connection = Connection::open(root.join(SYSTEM_FOLDER).join("catalog.sqlite"))?;
        connection.busy_timeout(Duration::from_secs(600))?;
        connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA")?;
        let warehouse = Self { root: root.into(), connection: Arc::new(Mutex::new(connection)) };
        warehouse.check_schema()?;
        Ok(warehouse)
    }

    fn check_schema(&self) -> Result<()> {
        let catalog = self.catalog();
        let version =
            || catalog.sql.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0));
        if version()? == 0 {
            catalog.exclusively(|| {
                if version()? == 0 {
                    catalog.sql.execute_batch(include_str!("schema.sql"))?;
                }
                Ok::<_, Error>(())
            })?;
        }
        match version()? {
            SCHEMA_VERSION => Ok(()),
            other => invalid(format!(
                "the catalog in {} has version {other}, and this orckit reads version \
                 {SCHEMA_VERSION}; install a newer orckit",
                self.root.display()
            )),
        }
    }

    /// The warehouse's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The catalog, for reading. Drop it before any other call on this warehouse.
    pub fn catalog(&self) -> Catalog<'_> {
        let sql = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        Catalog { warehouse: self, sql }
    }

    /// Keeps the catalog, and so every table's list of files, as it is until the result is dropped.
    /// Commits wait meanwhile: hold it for planning, and a [`lease`](Self::lease) for reading.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.catalog().sql.execute_batch("BEGIN")?;
        Ok(Snapshot(self.clone()))
    }

    /// Keeps a table's files in place, even if a commit replaces them, until the result is dropped.
    pub fn lease(&self, table: &TableName) -> Result<Lock> {
        Lock::shared(&self.lock_path(&table.to_string(), "read"))
    }

    /// Takes the right to change a table, which one process has at a time; `None` if another has it.
    pub fn try_lock(&self, table: &TableName) -> Result<Option<Lock>> {
        Lock::try_exclusive(&self.lock_path(&table.to_string(), "write"))
    }

    /// Starts a change. Nothing is recorded until it writes a file or finishes.
    pub fn begin(&self) -> Commit {
        Commit::new(self.clone())
    }

    /// The definition of a new database in its usual folder.
    pub fn new_database(&self, name: &str) -> Result<Database> {
        let name = checked_name(name)?;
        let home = self.catalog().database(DEFAULT_DATABASE)?.location;
        let location = store::child(&home, &format!("{name}.db"));
        Ok(Database { name, location, ..Database::default() })
    }

    /// Refuses a folder for [`Self::set_home`] unless it is in a store or is the warehouse's own.
    pub fn checked_home(&self, folder: &Path) -> Result<PathBuf> {
        let remote = store::is_remote(folder);
        let location =
            if remote { store::resolve(folder)? } else { real_path(folder).at(folder)? };
        if !remote && *location != *self.root {
            return invalid(format!(
                "{} is neither in a store nor the warehouse's folder; pass it as --warehouse",
                folder.display()
            ));
        }
        Ok(location)
    }

    /// Makes `folder` the default database's, so that new databases and its new tables lie there.
    /// No existing table moves.
    pub fn set_home(&self, folder: &Path) -> Result<()> {
        let location = self.checked_home(folder)?;
        if self.catalog().database(DEFAULT_DATABASE)?.location == location {
            return Ok(());
        }
        store::exists(&location)?;
        self.begin().finish(|switch| {
            switch.put_database(&Database { location, ..switch.database(DEFAULT_DATABASE)? })
        })
    }

    /// Makes a user's `LOCATION` absolute, and refuses one that would put the warehouse at risk.
    pub fn location(&self, path: &Path) -> Result<PathBuf> {
        if store::is_remote(path) {
            return self.remote_location(store::resolve(path)?);
        }
        let path = real_path(path).at(path)?;
        let reserved = [SYSTEM_FOLDER, TRASH_FOLDER].map(|name| self.root.join(name));
        if self.root.starts_with(&path) || reserved.iter().any(|folder| path.starts_with(folder)) {
            return invalid(format!(
                "{} overlaps the catalog or trash of the warehouse {}; give the data a folder of \
                 its own",
                path.display(),
                self.root.display()
            ));
        }
        Ok(path)
    }

    fn remote_location(&self, url: PathBuf) -> Result<PathBuf> {
        let home = self.catalog().database(DEFAULT_DATABASE)?.location;
        if home.starts_with(&url) || url.iter().any(|name| name == TRASH_FOLDER) {
            return invalid(format!(
                "{} holds the warehouse's tables or lies in their trash; give the data a folder of \
                 its own",
                url.display()
            ));
        }
        // A store that cannot be reached is better refused now than kept in the catalog.
        store::exists(&url)?;
        Ok(url)
    }

    pub(crate) fn lock_folder(&self) -> PathBuf {
        self.root.join(SYSTEM_FOLDER).join(LOCK_FOLDER)
    }

    pub(crate) fn lock_path(&self, name: &str, purpose: &str) -> PathBuf {
        self.lock_folder().join(format!("{name}.{purpose}"))
    }

    /// The form in which the catalog stores a path.
    pub(crate) fn stored(&self, path: &Path) -> Result<String> {
        let path = store::resolve(path)?;
        let relative = path.strip_prefix(&self.root).unwrap_or(&path);
        relative.to_str().map(str::to_owned).ok_or_else(|| {
            Error::Invalid(format!("the name of {} is not UTF-8; rename it", path.display()))
        })
    }

    /// Undoes [`Self::stored`].
    pub(crate) fn absolute(&self, stored: &str) -> PathBuf {
        if store::is_remote(stored.as_ref()) {
            return stored.into();
        }
        self.root.join(stored).components().collect()
    }
}

/// See [`Warehouse::snapshot`].
#[derive(Debug)]
pub struct Snapshot(Warehouse);

impl Drop for Snapshot {
    fn drop(&mut self) {
        let _ = self.0.catalog().sql.execute_batch("ROLLBACK");
    }
}

/// The absolute form of a path that need not exist, with no `..` and no symbolic link in it.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if resolved.is_symlink() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}
