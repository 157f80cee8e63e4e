//! What a running statement shares with other threads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use orckit_io::display::{counted, escape};
use orckit_text::Change;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::remote::{from_text, to_text};
use crate::{Error, Result};

/// Watches and cancels a session's statements from any thread.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Shared>);

/// How far the running statement has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The rows that have come out of files.
    pub rows_read: u64,
    /// The rows that have gone into files.
    pub rows_written: u64,
}

#[derive(Debug, Default)]
struct Shared {
    cancelled: watch::Sender<bool>,
    rows_read: AtomicU64,
    rows_written: AtomicU64,
    notes: Mutex<Notes>,
}

/// A file, and where in it a piece starts.
type Piece = (PathBuf, u64);

#[derive(Debug, Default)]
struct Notes {
    warnings: Vec<String>,
    /// Tells the notes of the running attempt from those of tasks that an earlier one left behind.
    attempt: u64,
    /// What schema-on-read did to the cells of text, by table and by piece of a file.
    read: BTreeMap<String, BTreeMap<Piece, Vec<Change>>>,
    /// What casts did, by what was being done: the number of cells, and the first of them.
    cast: BTreeMap<String, (u64, String)>,
}

/// What a task on another machine tells of the cells that it changed.
#[derive(Serialize, Deserialize)]
enum Note {
    Read { table: String, piece: Piece, changes: Vec<Change> },
    Cast { subject: String, cells: u64, example: String },
}

impl Monitor {
    /// Makes the running statement end with [`Error::Cancelled`], leaving its tables as they were.
    pub fn cancel(&self) {
        self.0.cancelled.send_replace(true);
    }

    /// How far the running statement has come.
    pub fn progress(&self) -> Progress {
        Progress {
            rows_read: self.0.rows_read.load(Relaxed),
            rows_written: self.0.rows_written.load(Relaxed),
        }
    }

    pub(crate) fn start_statement(&self) {
        self.0.cancelled.send_replace(false);
        self.start_attempt();
    }

    /// Forgets the counts of an attempt that is about to be repeated.
    pub(crate) fn start_attempt(&self) {
        self.0.rows_read.store(0, Relaxed);
        self.0.rows_written.store(0, Relaxed);
        let mut notes = self.notes();
        notes.attempt += 1;
        notes.read.clear();
        notes.cast.clear();
    }

    pub(crate) fn check(&self) -> Result<()> {
        if *self.0.cancelled.borrow() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Waits for [`Self::cancel`].
    pub async fn cancelled(&self) {
        let _ = self.0.cancelled.subscribe().wait_for(|cancelled| *cancelled).await;
    }

    pub(crate) fn count_read(&self, rows: usize) {
        self.0.rows_read.fetch_add(rows as u64, Relaxed);
    }

    pub(crate) fn count_written(&self, rows: usize) {
        self.0.rows_written.fetch_add(rows as u64, Relaxed);
    }

    /// Adds a line to the warnings of the running statement.
    pub fn warn(&self, warning: String) {
        let warnings = &mut self.notes().warnings;
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub(crate) fn attempt(&self) -> u64 {
        self.notes().attempt
    }

    /// Replaces what is known of one piece, so a table that is scanned twice counts once.
    pub(crate) fn note_read(&self, attempt: u64, table: &str, piece: &Piece, changes: Vec<Change>) {
        let mut notes = self.notes();
        if notes.attempt == attempt && !changes.is_empty() {
            notes.read.entry(table.to_owned()).or_default().insert(piece.clone(), changes);
        }
    }

    pub(crate) fn note_cast(&self, subject: &str, changed: Option<orckit_hive::Changed>) {
        if let Some(changed) = changed {
            let mut notes = self.notes();
            let (cells, _) = notes.cast.entry(subject.to_owned()).or_insert((0, changed.example));
            *cells += changed.cells as u64;
        }
    }

    /// Takes what is known of changed cells, for [`Self::receive`] in another process.
    pub(crate) fn take_notes(&self) -> Result<Vec<String>> {
        let Notes { read, cast, .. } = &mut *self.notes();
        let mut notes = Vec::new();
        for (table, pieces) in std::mem::take(read) {
            notes.extend(pieces.into_iter().map(|(piece, changes)| Note::Read {
                table: table.clone(),
                piece,
                changes,
            }));
        }
        for (subject, (cells, example)) in std::mem::take(cast) {
            notes.push(Note::Cast { subject, cells, example });
        }
        notes.iter().map(to_text).collect()
    }

    /// Counts one of a task's [`notes`](crate::remote::notes) among the statement's warnings.
    pub fn receive(&self, note: &str) -> Result<()> {
        match from_text(note)? {
            Note::Read { table, piece, changes } => {
                self.note_read(self.attempt(), &table, &piece, changes);
            }
            Note::Cast { subject, cells, example } => {
                let changed = orckit_hive::Changed { cells: cells as usize, example };
                self.note_cast(&subject, Some(changed));
            }
        }
        Ok(())
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        let mut notes = self.notes();
        let mut warnings = std::mem::take(&mut notes.warnings);
        for (table, pieces) in &notes.read {
            let mut changes = Vec::new();
            Change::merge(&mut changes, pieces.values().flatten().cloned().collect());
            warnings.extend(changes.iter().map(|change| format!("reading {table}: {change}")));
        }
        for (subject, (cells, example)) in &notes.cast {
            let cells = counted(*cells, "cell");
            warnings.push(format!("{subject}: {cells} changed by the cast, first {example:?}"));
        }
        warnings.iter().map(|warning| escape(warning).into_owned()).collect()
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Equal to its clones only, as the functions that hold one must be comparable.
impl PartialEq for Monitor {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Monitor {}

impl std::hash::Hash for Monitor {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}
