//! `LOAD DATA`, which copies or moves files as they are.

use std::path::{Path, PathBuf};

use orckit_io::{At, DataFile, Format, is_hidden, store};
use orckit_table::{Disposal, Table};
use wildmatch::WildMatch;

use super::{Run, record_change};
use crate::error::{Result, fail};
use crate::storage;
use crate::syntax::Load;

impl Run<'_> {
    pub(super) fn load(&mut self, load: Load) -> Result<()> {
        self.lock([&load.table])?;
        let table = self.stored_table(&load.table)?;
        let wanted = self.selection(&table, load.partition)?.partition(&table)?;
        let partition = self.partitions(&table)?.find_or_new(&table, wanted)?;
        let files = self.sources(&self.path(&load.path, load.local)?)?;
        files.iter().try_for_each(|file| check_format(file, &table))?;
        let sources = Vec::from_iter(files.iter().map(|file| file.path.clone()));
        if !load.local {
            sources
                .chunk_by(|a, b| a.parent() == b.parent())
                .try_for_each(|of| check_movable(&of[0]))?;
        }

        let mut commit = self.warehouse()?.begin();
        for source in &sources {
            self.session.monitor.check()?;
            if load.local {
                commit.copy_file(source, &partition.location)?;
            } else {
                commit.link_file(source, &partition.location)?;
            }
        }
        // Last, because a file that shrinks is copied without an error. One in a store cannot
        // shrink, and is not fetched just to be checked.
        for file in files.iter().filter(|file| !store::is_remote(&file.path)) {
            self.session.monitor.check()?;
            file.check_whole()?;
        }
        commit.finish(|switch| {
            record_change(switch, &table, &[partition], load.overwrite)?;
            if !load.local {
                switch.remove_files(&table.name, &sources, Disposal::Purge)?;
            }
            Ok(())
        })
    }

    /// The files that `INPATH` names: a file, a folder's files, or those that match a pattern.
    fn sources(&self, path: &Path) -> Result<Vec<DataFile>> {
        let path = if store::is_remote(path) { path.to_owned() } else { real_path(path)? };
        let pattern = path.file_name().and_then(|name| name.to_str());
        let mut matches = vec![path.clone()];
        if let Some(pattern) = pattern.filter(|name| name.contains(['*', '?']))
            && !store::exists(&path)?
        {
            let pattern = WildMatch::new(pattern);
            let entries = store::entries(path.parent().unwrap_or(&path))?;
            matches = entries.into_iter().map(|(path, _)| path).collect();
            matches.retain(|path| {
                let name = path.file_name().unwrap_or_default();
                !is_hidden(name) && pattern.matches(&name.to_string_lossy())
            });
        }
        let matches = Vec::from_iter(matches.iter().map(PathBuf::as_path));
        let mut sources = Vec::new();
        for files in self.warehouse()?.catalog().files_of(&matches)? {
            if let Some(file) = files.iter().find(|file| !file.partition.is_empty()) {
                fail!(
                    "{} lies in a partition's folder, whose value would be lost; load one \
                     partition at a time, or use an external table and MSCK REPAIR TABLE",
                    file.path.display()
                );
            }
            sources.extend(files);
        }
        if sources.is_empty() {
            fail!("no files match {}", path.display());
        }
        Ok(sources)
    }
}

/// A local path with no link among its folders. A file may be a link itself, or a pattern.
fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).at(path)?;
    let name = path.file_name().unwrap_or_default();
    if path.is_dir() {
        return Ok(path.canonicalize().at(&path)?);
    }
    if !name.to_string_lossy().contains(['*', '?']) {
        path.metadata().at(&path)?;
    }
    Ok(path.parent().unwrap_or(&path).canonicalize().at(&path)?.join(name))
}

fn check_format(file: &DataFile, table: &Table) -> Result<()> {
    let source = &file.path;
    if !store::is_remote(source) && !source.is_file() {
        fail!("{} is not a regular file", source.display());
    }
    let found = match file.format()? {
        Format::JsonLines => Format::Text,
        other => other,
    };
    let wanted = storage::file_format(table.format);
    if found != wanted && file.size > 0 {
        fail!(
            "{} is {found}, but {} is stored as {wanted}, and LOAD DATA converts nothing; load it \
             into a table of its own format and INSERT from there",
            source.display(),
            table.name
        );
    }
    Ok(())
}

/// The source is removed only after the commit, when it is too late to fail.
fn check_movable(source: &Path) -> Result<()> {
    match store::check_removable(source.parent().unwrap_or(source)) {
        Ok(()) => Ok(()),
        Err(error) => fail!(
            "cannot move {} out of its folder ({error}); LOAD DATA LOCAL copies it",
            source.display()
        ),
    }
}
