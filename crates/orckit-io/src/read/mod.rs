//! Files of any format as one table of Arrow batches.

mod batches;
mod columnar;
mod cursor;
mod dataset;
mod folders;
mod guard;
mod ipc;
mod json;
mod parquet;
mod source;
mod terms;
mod text;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
pub use batches::Batches;
pub use cursor::Cursor;
pub use dataset::Dataset;
pub use guard::{guarded, panic_is_expected};
use orckit_core::{Layout, Predicate};
use orckit_orc::Calendar;
use orckit_text::Reject;

use crate::Format;
use crate::error::Result;

/// How to open a [`Dataset`].
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The files' format; found from their content and names if `None`.
    pub format: Option<Format>,
    /// The dialect of text. Its `schema` and `column_types` also serve JSON and folder columns.
    pub text: orckit_text::ReadOptions,
    /// The Arrow forms of ORC, text and JSON columns; the last two never use views. Parquet and
    /// Arrow files keep their own types.
    pub layout: Layout,
    /// Whether Parquet's strings come as views, which are quicker to read.
    pub parquet_views: bool,
    /// The calendar of ORC files, in place of the one that they state or imply.
    pub calendar: Option<Calendar>,
    /// Whether bad rows of text and JSON are set aside for [`Batches::take_rejects`].
    pub rejects: bool,
    /// A promise to scan once, which spares copying a pipe of text that has a given schema.
    pub single_pass: bool,
    /// Whether a text cell that ORC cannot store makes its row a bad one.
    pub orc_limits: bool,
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions {
            format: None,
            text: Default::default(),
            layout: Layout::FAST,
            parquet_views: false,
            calendar: None,
            rejects: false,
            single_pass: false,
            orc_limits: false,
        }
    }
}

/// Which part of a [`Dataset`] to read.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// These columns in this order; all if `None`.
    pub columns: Option<Vec<String>>,
    /// Only the rows for which this is true.
    pub predicate: Option<Predicate>,
    /// At most this many rows.
    pub limit: Option<u64>,
    /// Decode every row and then filter, skipping nothing. For measuring what skipping gains.
    pub no_pushdown: bool,
}

/// What a scan has done so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScanMetrics {
    /// The bytes read from the files, as they are stored.
    pub bytes_read: u64,
    /// The row groups of the ORC or Parquet files opened.
    pub row_groups_total: u64,
    /// How many of them were not skipped.
    pub row_groups_read: u64,
}

impl ScanMetrics {
    fn add(&mut self, other: &ScanMetrics) {
        self.bytes_read += other.bytes_read;
        self.row_groups_total += other.row_groups_total;
        self.row_groups_read += other.row_groups_read;
    }
}

/// The files of a dataset, in one format.
trait Table: Send + Sync {
    /// The columns inside the files, as far as they are known.
    fn schema(&self) -> SchemaRef;

    /// Whether no scan can widen the schema any more.
    fn is_settled(&self) -> bool {
        true
    }

    /// Whether [`Request::predicate`] is applied to each row. If not, it may still skip some.
    fn filters(&self) -> bool {
        false
    }

    fn read(self: Arc<Self>, request: Request) -> Result<Box<dyn Rows>>;
}

/// What a scan asks of a [`Table`].
#[derive(Clone, Debug)]
struct Request {
    /// The positions of the columns to deliver, ascending.
    columns: Vec<usize>,
    /// The files that can have wanted rows. Delivering others does no harm.
    files: Vec<usize>,
    predicate: Option<Predicate>,
    /// No more rows than this will be taken.
    limit: Option<u64>,
    pushdown: bool,
}

/// A read of a [`Table`] in progress.
trait Rows: Send {
    /// The next batch, and the number of the file that it came from.
    fn next(&mut self) -> Result<Option<(usize, RecordBatch)>>;

    fn metrics(&self) -> ScanMetrics;

    fn take_rejects(&mut self) -> Vec<Reject> {
        Vec::new()
    }

    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}
