//! Adding up the inspections of several files.

use std::collections::{BTreeSet, HashMap};

use orckit_core::Type;
use orckit_io::DataFile;

use super::{Column, FileSummary, Inspection, Stripe};

impl Inspection {
    /// Adds the files that come after these.
    pub(super) fn merge(mut self, other: Inspection) -> Inspection {
        if self.files.is_empty() {
            return other;
        }
        if !other.files.is_empty() {
            self.orc = None;
        }
        self.rows += other.rows;
        self.row_groups += other.row_groups;
        let before = self.files.len();
        self.stripes
            .extend(other.stripes.into_iter().map(|s| Stripe { file: before + s.file, ..s }));
        self.files.extend(other.files);
        self.notes.extend(other.notes);
        self.merge_columns(other.columns);
        self
    }

    fn merge_columns(&mut self, others: Vec<Column>) {
        let key = |column: &Column| (column.name.clone(), column.ty.clone());
        let same = |(a, b): (&Column, &Column)| a.name == b.name && a.ty == b.ty;
        if self.columns.len() == others.len() && self.columns.iter().zip(&others).all(same) {
            self.columns.iter_mut().zip(others).for_each(|(ours, theirs)| ours.merge(theirs));
            return;
        }
        if !self.columns.is_empty() && !others.is_empty() {
            let note =
                "The files' columns differ. Each column's figures cover the files that have it.";
            self.notes.insert(note.to_owned());
        }
        let known: HashMap<_, _> = self.columns.iter().map(key).zip(0..).collect();
        for other in others {
            match known.get(&key(&other)) {
                Some(&index) => self.columns[index].merge(other),
                None => self.columns.push(other),
            }
        }
    }

    /// Fills in what follows from the files and columns.
    pub(super) fn finish(&mut self, files: &[DataFile]) {
        let all = |pick: fn(&FileSummary) -> Option<&str>| {
            let distinct: BTreeSet<_> = self.files.iter().filter_map(pick).collect();
            Some(Vec::from_iter(distinct).join(", ")).filter(|joined| !joined.is_empty())
        };
        (self.codec, self.writer) =
            (all(|file| file.codec.as_deref()), all(|file| file.writer.as_deref()));
        self.bytes = files.iter().map(|file| file.size).sum();
        self.partition_keys = files[0].partition.iter().map(|(key, _)| key.clone()).collect();
        let fields = self.columns.iter().map(|column| (column.name.clone(), column.ty.clone()));
        self.schema = Type::Struct(fields.collect()).to_string();
    }
}

impl Column {
    fn merge(&mut self, other: Column) {
        self.bytes = self.bytes.zip(other.bytes).map(|(ours, theirs)| ours + theirs);
        self.encodings.extend(other.encodings);
        self.bloom |= other.bloom;
        self.statistics.merge(other.statistics);
        self.nested.iter_mut().zip(other.nested).for_each(|(ours, theirs)| ours.merge(theirs));
    }
}
