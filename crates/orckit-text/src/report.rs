//! What a read did besides giving rows.

use std::collections::HashMap;
use std::fmt;

use orckit_core::display::counted;
use serde::{Deserialize, Serialize};

/// The account of a read, complete after its last batch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Rows delivered.
    pub rows: u64,
    /// Rows set aside.
    pub rejected: u64,
    /// Blank, title, footer and padding lines. Headers do not count.
    pub skipped_lines: u64,
    /// Bytes of input, as stored.
    pub bytes: u64,
    /// How often the reader started again.
    pub restarts: u32,
    /// Sentences for the user: what was skipped, and which guesses are worth a look.
    pub notes: Vec<String>,
    /// The cells that a Hive table's rules changed.
    pub changes: Vec<Change>,
}

/// A row that was set aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reject {
    /// The input's name.
    pub file: String,
    /// The physical line where the row starts, from 1.
    pub line: u64,
    /// What is wrong with it.
    pub reason: String,
    /// The row as it stands in the input, without its line end.
    pub text: Vec<u8>,
}

/// How a cell's value differs from its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ChangeKind {
    /// The row ended before this column, so the cell is null.
    Missing,
    /// Fields after this one were dropped.
    Dropped,
    /// The text is no value of the type, so the cell is null.
    Unparsable,
    /// Digits of the fraction were lost.
    Rounded,
    /// The text was cut to the type's length.
    Truncated,
    /// Bytes were replaced with U+FFFD.
    Undecodable,
}

/// The cells of one column that were changed in one way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The column's name.
    pub column: String,
    /// What happened.
    pub kind: ChangeKind,
    /// To how many cells.
    pub count: u64,
    /// The first such cell, or its row if the row was too short or too long.
    pub example: String,
}

impl Change {
    /// Adds `later` to `total`, keeping the earlier example of each column and kind.
    pub fn merge(total: &mut Vec<Self>, later: Vec<Self>) {
        let key = |change: &Self| (change.column.clone(), change.kind);
        let mut positions: HashMap<_, _> = total.iter().map(key).zip(0..).collect();
        for change in later {
            let position = *positions.entry(key(&change)).or_insert(total.len());
            match total.get_mut(position) {
                Some(old) => old.count += change.count,
                None => total.push(change),
            }
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, what) = match self.kind {
            ChangeKind::Missing => ("cell", "missing from short rows and read as NULL"),
            ChangeKind::Dropped => ("row", "with further fields, which were dropped"),
            ChangeKind::Unparsable => ("cell", "not of the column's type and read as NULL"),
            ChangeKind::Rounded => ("cell", "rounded"),
            ChangeKind::Truncated => ("cell", "cut to length"),
            ChangeKind::Undecodable => ("cell", "with undecodable bytes, which were replaced"),
        };
        let Self { column, count, example, .. } = self;
        write!(f, "column {column:?}: {} {what}, first {example:?}", counted(*count, noun))
    }
}
