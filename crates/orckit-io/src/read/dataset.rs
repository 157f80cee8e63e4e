//! Opening files, folders and pipes as one table.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use arrow_schema::{Schema, SchemaRef};
use orckit_core::{Predicate, Type, columns_of};
use rayon::prelude::*;

use super::columnar::ColumnarTable;
use super::folders::{FolderColumn, folder_columns, partitions_of_paths, shared_keys};
use super::json::JsonTable;
use super::source::{STDIN, Source};
use super::terms::Terms;
use super::text::TextTable;
use super::{Batches, ReadOptions, Scan, Table};
use crate::display::counted;
use crate::error::{At, Error, Result};
use crate::{DataFile, Format, list_data_files, store};

const ACID_NOTE: &str = "This is an event file of a transactional (ACID) Hive table, not the table's \
    rows: `operation` 0, 1 and 2 mean insert, update and delete, and the data is in `row`.";

/// Files of one format, read as one table. The keys of `key=value` folders are its last columns.
///
/// The types of text and JSON columns are guessed from a sample. A scan that finds a guess too
/// narrow widens the schema and ends with [`Error::Widened`]: scan inside
/// [`retrying`](Dataset::retrying), or [`settle`](Dataset::settle) the schema first.
pub struct Dataset {
    files: Vec<DataFile>,
    format: Format,
    notes: Vec<String>,
    pub(super) table: Arc<dyn Table>,
    pub(super) folder_columns: Vec<FolderColumn>,
    pub(super) widenings: Arc<AtomicU32>,
    /// How many paths were given.
    pub(crate) named: usize,
}

impl Dataset {
    /// Opens files and folders; `-` is standard input.
    pub fn open(paths: &[PathBuf], options: &ReadOptions) -> Result<Dataset> {
        let mut notes = Vec::new();
        let files = list(paths, &mut notes)?;
        let mut sources: Vec<_> = files.iter().map(Source::open).collect::<Result<_>>()?;
        let format = options.format.map_or_else(|| shared_format(&mut sources), Ok)?;

        let mut options = options.clone();
        let keys = shared_keys(&files)?.into_iter();
        let key_types = keys.map(|key| take_type(&mut options.text, key)).collect::<Result<_>>()?;
        let table: Arc<dyn Table> = match format {
            Format::Text => Arc::new(TextTable::open(sources, &options)?),
            Format::JsonLines => Arc::new(JsonTable::open(sources, &options)?),
            Format::Orc | Format::Parquet | Format::Arrow => {
                let stored = sources.into_iter().map(Source::into_stored).collect::<Result<_>>()?;
                let table = ColumnarTable::open(format, stored, &options)?;
                notes.extend(table.acid.then(|| ACID_NOTE.to_owned()));
                check_no_retyping(&table.schema(), &options.text, format)?;
                Arc::new(table)
            }
        };
        let schema = table.schema();
        let folder_columns = folder_columns(&files, key_types, &schema, options.layout)?;
        let (named, widenings) = (paths.len(), Arc::default());
        Ok(Dataset { files, format, notes, table, folder_columns, widenings, named })
    }

    /// The columns, with their types as far as they are known.
    pub fn schema(&self) -> SchemaRef {
        let stored = self.table.schema();
        let keys = self.folder_columns.iter().map(|column| &column.field);
        Arc::new(Schema::new(stored.fields().iter().chain(keys).cloned().collect::<Vec<_>>()))
    }

    /// The names of the columns that come from `key=value` folders.
    pub fn partition_keys(&self) -> Vec<String> {
        self.folder_columns.iter().map(|column| column.field.name().clone()).collect()
    }

    /// The files, in the order in which they are read.
    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    /// The files' format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The bytes of all the files, not counting pipes.
    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// Sentences about the files that a user should see. A scan has more: [`Batches::notes`].
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether no scan can widen the schema any more.
    pub fn is_settled(&self) -> bool {
        self.table.is_settled()
    }

    /// Starts reading.
    pub fn scan(&self, scan: &Scan) -> Result<Batches> {
        Batches::start(self, scan)
    }

    /// Splits a predicate as a scan does: into the positions of the files whose `key=value`
    /// folders pass it, and its terms on the columns inside the files.
    pub fn prune(&self, predicate: &Predicate) -> Result<(Vec<usize>, Predicate)> {
        let terms = Terms::of(self, Some(predicate))?;
        Ok((terms.matching_files(self)?, Predicate::And(terms.on_files)))
    }

    /// Runs `work`, and again whenever it failed after one of its scans widened the schema.
    pub fn retrying<T, E>(
        &mut self,
        mut work: impl FnMut(&Dataset) -> Result<T, E>,
    ) -> Result<T, E> {
        loop {
            let before = self.widenings.load(Ordering::Relaxed);
            let outcome = work(self);
            if outcome.is_ok() || self.widenings.load(Ordering::Relaxed) == before {
                return outcome;
            }
        }
    }

    /// Reads as much as it takes to make the schema final.
    pub fn settle(&mut self) -> Result<()> {
        self.retrying(
            |dataset| if dataset.is_settled() { Ok(()) } else { dataset.read_all().map(drop) },
        )
    }

    /// Makes the schema final, and gives the sentences that a user should see beside it.
    pub fn survey(&mut self) -> Result<Vec<String>> {
        let notes = match self.format {
            Format::Text | Format::JsonLines => self.retrying(Dataset::read_all)?,
            // Opening each file compares its columns with the first one's.
            _ => self.drain(&Scan { columns: Some(Vec::new()), ..Scan::default() })?,
        };
        Ok([self.notes(), &notes].concat())
    }

    fn read_all(&self) -> Result<Vec<String>> {
        self.drain(&Scan::default())
    }

    fn drain(&self, scan: &Scan) -> Result<Vec<String>> {
        let mut batches = self.scan(scan)?;
        while batches.next().transpose()?.is_some() {
            batches.take_rejects();
        }
        Ok(batches.notes())
    }
}

fn list(paths: &[PathBuf], notes: &mut Vec<String>) -> Result<Vec<DataFile>> {
    if paths.iter().filter(|path| *path == Path::new(STDIN)).count() > 1 {
        return Err(Error::Usage("standard input can be named only once".into()));
    }
    let (mut listed, mut folders) = (Vec::new(), Vec::new());
    for path in paths {
        let path = store::resolve(path)?;
        let found = match path == Path::new(STDIN) {
            true => vec![DataFile { path: path.clone(), size: 0, partition: Vec::new() }],
            false => list_data_files(&path)?,
        };
        let is_file = found.first().is_some_and(|file| file.path == path);
        folders.push(path.parent().filter(|_| is_file).unwrap_or(&path).to_owned());
        listed.push(found);
    }
    let mut files = Vec::new();
    for (found, outer) in listed.into_iter().zip(partitions_of_paths(&folders)) {
        for mut file in found {
            file.partition.splice(0..0, outer.iter().cloned());
            files.push(file);
        }
    }
    let (empty, files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.size == 0 && file.path.is_file());
    match paths.first() {
        None => Err(Error::Usage("there is no input".into())),
        Some(path) if files.is_empty() && empty.is_empty() => {
            Err(Error::invalid("the folder holds no data files")).at(path)
        }
        Some(_) if files.is_empty() => Ok(empty),
        Some(_) => {
            if !empty.is_empty() {
                notes.push(format!("Skipped {}.", counted(empty.len() as u64, "empty file")));
            }
            Ok(files)
        }
    }
}

fn shared_format(sources: &mut [Source]) -> Result<Format> {
    let formats: Vec<_> = sources.par_iter_mut().map(|source| source.format()).collect();
    let formats = formats.into_iter().collect::<Result<Vec<_>>>()?;
    let format = formats[0];
    for (source, other) in sources.iter().zip(formats) {
        if other != format {
            let first = sources[0].name().display();
            let problem = format!(
                "this is {other}, but {first} is {format}; the files of one table share a format"
            );
            return Err(Error::invalid(problem)).at(source.name());
        }
    }
    Ok(format)
}

/// Takes the type given for a partition key out of the options, which then describe the files.
fn take_type(options: &mut orckit_text::ReadOptions, key: &str) -> Result<Option<Type>> {
    let mut ty = None;
    if let Some(schema) = &options.schema
        && let Ok(index) = crate::column_index(schema, key)
    {
        let mut fields = schema.fields().to_vec();
        ty = Some(Type::of(&fields.remove(index))?);
        options.schema = Some(Arc::new(Schema::new(fields)));
    }
    let given = options.column_types.extract_if(.., |(name, _)| name.eq_ignore_ascii_case(key));
    Ok(given.last().map(|(_, ty)| ty).or(ty))
}

fn check_no_retyping(
    stored: &Schema,
    options: &orckit_text::ReadOptions,
    format: Format,
) -> Result<()> {
    let agrees = match &options.schema {
        Some(given) => columns_of(given)? == columns_of(stored)?,
        None => true,
    };
    if agrees && options.column_types.is_empty() {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "{format} files carry their own types, which --schema and --column-type cannot change; \
         use CAST in `orckit sql`"
    )))
}
