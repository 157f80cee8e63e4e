//! What is inside a file or a folder of files. For ORC and Parquet only metadata is read.

mod advice;
mod html;
mod merge;
mod model;
mod orc;
mod parquet;
mod pushdown;
mod scanned;
mod screen;
mod stripe_tables;
mod value;

use std::collections::HashSet;
use std::path::PathBuf;

pub use advice::Advice;
pub use html::html;
pub use model::{
    Bloom, Column, Encoding, FileSummary, Inspection, OrcDetails, Property, RowGroup, Stream,
    Stripe, StripeColumn,
};
use orckit_core::find_column;
use orckit_io::{At, DataFile, Dataset, Error, Format, ReadOptions, Result, parse_filter};
pub use pushdown::{Pushdown, Share, Skip};
use rayon::prelude::*;
pub use value::{Statistics, Trust, Value};

/// What to show beyond the summary.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How to read text.
    pub input: ReadOptions,
    /// Only these top-level columns.
    pub columns: Option<Vec<String>>,
    /// A SQL condition whose pushdown is to be explained.
    pub filter: Option<String>,
    /// The parts of ORC files to list.
    pub detail: Detail,
}

/// Which long lists to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Detail {
    /// Every column, file and metadata item on the screen, not only as many as fit.
    pub all: bool,
    /// Each stripe, and each column's encoding and statistics in it.
    pub stripes: bool,
    /// Each stream's place.
    pub streams: bool,
    /// Each row group's statistics and positions.
    pub row_groups: bool,
    /// Each bloom filter's size and fill.
    pub blooms: bool,
}

impl Detail {
    fn of_stripe_columns(self) -> bool {
        self.stripes || self.streams || self.row_groups || self.blooms
    }
}

/// Inspects files and folders of one format as one table.
pub fn inspect(paths: &[PathBuf], options: &Options) -> Result<Inspection> {
    let files = crate::data_files(paths)?;
    let telling = files.iter().find(|file| file.size > 0).unwrap_or(&files[0]);
    let format = options.input.format.map_or_else(|| telling.format(), Ok)?;
    if format != Format::Orc && (options.filter.is_some() || options.detail.of_stripe_columns()) {
        let problem =
            format!("this is {format}; stripes, indexes and pushdown are shown for ORC only");
        return Err(Error::Invalid(problem)).at(&telling.path);
    }
    let mut inspection = match (format, &options.filter) {
        (Format::Orc, Some(filter)) => explained(paths, &files, filter, options)?,
        (Format::Orc, None) => merged(&files, |file| orc::read(file, options, None))?,
        (Format::Parquet, _) => merged(&files, parquet::read)?,
        _ => scanned::read(paths, &options.input)?,
    };
    inspection.path =
        paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ");
    inspection.detail = options.detail;
    inspection.format = format.to_string();
    inspection.finish(&files);
    if let Some(wanted) = &options.columns {
        let names = inspection.columns.iter().map(|column| column.name.as_str());
        let found =
            wanted.iter().map(|name| Ok(&inspection.columns[find_column(names.clone(), name)?]));
        inspection.columns = found.map(|column| column.cloned()).collect::<Result<_>>()?;
    }
    Ok(inspection)
}

/// Reads the files side by side, and adds them up in order.
fn merged(
    files: &[DataFile],
    read: impl Fn(&DataFile) -> Result<Inspection> + Sync,
) -> Result<Inspection> {
    let each = files.par_iter().map(|file| read(file).at(&file.path));
    each.try_reduce(Inspection::default, |total, next| Ok(total.merge(next)))
}

fn explained(
    paths: &[PathBuf],
    files: &[DataFile],
    filter: &str,
    options: &Options,
) -> Result<Inspection> {
    let dataset = Dataset::open(paths, &options.input)?;
    let (kept, predicate) = dataset.prune(&parse_filter(filter, &dataset.schema())?)?;
    let kept: HashSet<_> = kept.iter().map(|&index| &dataset.files()[index].path).collect();
    let mut inspection = merged(files, |file| {
        let plan = match kept.contains(&file.path) {
            true => pushdown::Plan::Filter(&predicate),
            false => pushdown::Plan::SkipPartition,
        };
        orc::read(file, options, Some(plan))
    })?;
    let mut pushdown = Pushdown::of(filter, &inspection);
    if pushdown.skips_little() {
        let probe = Options {
            columns: Some(predicate.columns().into_iter().map(str::to_owned).collect()),
            detail: Detail { row_groups: true, ..Detail::default() },
            ..Options::default()
        };
        let read: Vec<_> = files.iter().filter(|file| kept.contains(&file.path)).cloned().collect();
        pushdown.advice =
            advice::advise(&predicate, &merged(&read, |file| orc::read(file, &probe, None))?)?;
    }
    inspection.pushdown = Some(pushdown);
    Ok(inspection)
}
