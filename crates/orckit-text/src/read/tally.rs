//! Counts of what a read left out or changed.

use std::collections::BTreeMap;

use orckit_core::display::counted;

use super::plan::Plan;
use crate::error::excerpt;
use crate::{Change, ChangeKind, Report};

#[derive(Default)]
pub(super) struct Tally {
    pub rows: u64,
    pub rejected: u64,
    pub bytes: u64,
    pub blank_lines: u64,
    pub title_lines: u64,
    pub first_title: Option<String>,
    pub footer_lines: u64,
    pub padding_rows: u64,
    pub null_words: u64,
    /// By column and kind: how many cells, and the first.
    changes: BTreeMap<(usize, ChangeKind), (u64, String)>,
}

impl Tally {
    pub fn change(&mut self, column: usize, kind: ChangeKind, count: u64, example: &[u8]) {
        self.changes.entry((column, kind)).or_insert_with(|| (0, excerpt(example))).0 += count;
    }

    /// Adds the counts that parsing a later block made.
    pub fn add_block(&mut self, later: Self) {
        self.blank_lines += later.blank_lines;
        self.null_words += later.null_words;
        for (key, (count, example)) in later.changes {
            self.changes.entry(key).or_insert((0, example)).0 += count;
        }
    }

    pub fn report(&self, plan: &Plan) -> Report {
        let first_title = self.first_title.as_deref().unwrap_or_default();
        let notes = [
            (
                self.title_lines,
                format!(
                    "Skipped {} above the table, from {first_title:?}.",
                    counted(self.title_lines, "line")
                ),
            ),
            (self.blank_lines, format!("Skipped {}.", counted(self.blank_lines, "blank line"))),
            (
                self.padding_rows,
                format!("Skipped {} after the last row.", counted(self.padding_rows, "empty row")),
            ),
            (self.footer_lines, format!("Skipped {}.", counted(self.footer_lines, "footer line"))),
            (
                self.null_words,
                format!(
                    "Read NA, N/A or NULL as null in {} outside text columns.",
                    counted(self.null_words, "cell")
                ),
            ),
        ];
        let is_read = |column: usize| plan.outputs.iter().any(|output| output.column == column);
        let changes = self.changes.iter().filter(|((column, _), _)| is_read(*column));
        Report {
            rows: self.rows,
            rejected: self.rejected,
            skipped_lines: self.title_lines
                + self.blank_lines
                + self.padding_rows
                + self.footer_lines,
            bytes: self.bytes,
            restarts: 0,
            notes: notes
                .into_iter()
                .filter(|(count, _)| *count > 0)
                .map(|(_, note)| note)
                .collect(),
            changes: changes
                .map(|(&(column, kind), (count, example))| Change {
                    column: plan.column_names[column].clone(),
                    kind,
                    count: *count,
                    example: example.clone(),
                })
                .collect(),
        }
    }
}
