//! Any table file as Arrow batches, and any output committed atomically.
//!
//! - [`Dataset`] reads files, folders and standard input as one table, in any [`Format`].
//! - [`BatchWriter`] writes any format; [`PartitionedWriter`] writes Hive's `key=value` folders.
//! - [`AtomicFile`] makes a file appear whole or not at all.
//! - [`convert`] joins them: it is what `orckit convert` and `orckit cat` run.
//!
//! ```
//! use orckit_io::{Conversion, Dataset, Destination, OutputFormat, ReadOptions, convert};
//!
//! let folder = tempfile::tempdir()?;
//! let (csv, orc) = (folder.path().join("sales.csv"), folder.path().join("sales.orc"));
//! std::fs::write(&csv, "day,amount\n2024-01-01,9.50\n2024-01-02,12.00\n")?;
//!
//! let mut sales = Dataset::open(&[csv], &ReadOptions::default())?;
//! let job = Conversion::new(Destination::Path(orc), OutputFormat::Orc(Default::default()));
//! assert_eq!(convert(&mut sales, &job, &mut |_| {})?.rows_written, 2);
//! # Ok::<(), orckit_io::Error>(())
//! ```

mod arrange;
mod atomic;
mod conform;
mod convert;
mod ddl;
mod error;
mod filter;
mod format;
mod listing;
mod parquet_footer;
pub mod partition;
mod read;
mod staging;
pub mod store;
mod write;

pub use arrange::{
    Arrangement, MAX_PARTITIONS, Partition, PartitionedWriter, SortKey, WrittenPartition,
};
pub use atomic::{AtomicFile, sync_entries, sync_folder};
pub use conform::batch_bytes;
pub use convert::{Conversion, Destination, Progress, Receipt, Selection, Stage, convert};
pub use ddl::{create_table, schema_text};
pub use error::{At, Error, Result};
pub use filter::parse_filter;
pub use format::Format;
pub use listing::{DataFile, find_data_files, is_hidden, list_data_files};
pub use orckit_core::display;
pub use parquet_footer::read_parquet_footer;
pub use read::{
    Batches, Cursor, Dataset, ReadOptions, Scan, ScanMetrics, guarded, panic_is_expected,
};
pub use staging::{ScratchFolder, discard_outputs_and_exit};
pub use write::{ArrowOptions, BatchWriter, OutputFormat, ParquetOptions, PlainTimestamps};

/// The position of a column, by the rule of [`orckit_core::find_column`].
fn column_index(schema: &arrow_schema::Schema, name: &str) -> Result<usize> {
    Ok(orckit_core::find_column(schema.fields().iter().map(|field| field.name().as_str()), name)?)
}
