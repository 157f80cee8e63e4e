//! Hive's databases, tables and partitions, kept in an embedded catalog beside their files.
//!
//! A [`Warehouse`] is a folder in Hive's layout (`db.db/table/key=value/`). Its [`Catalog`] holds
//! the definitions; a table's data is whatever its folders hold, less the files that the catalog
//! hides. Every change is a [`Commit`]:
//!
//! 1. The intent is recorded, which hides every file that carries the commit's id in its name.
//! 2. The new files are written beside the old ones.
//! 3. One transaction, the [`Switch`], shows the new files and hides the old ones.
//! 4. The old files go to the trash, once nobody is reading them.
//!
//! A folder may be the URL of one in a [store](orckit_io::store), and the steps are the same there.
//!
//! [`Warehouse::settle`] undoes a commit that died before step 3 and finishes one that died after.
//!
//! ```
//! use std::io::Write;
//! use orckit_table::{Column, Kind, Table, TableName, Warehouse};
//!
//! # let folder = tempfile::tempdir()?;
//! let warehouse = Warehouse::open(folder.path())?;
//! let name = TableName::new("default", "notes")?;
//! let location = warehouse.catalog().default_location(&name)?;
//! let mut table = Table::new(name, Kind::Managed, location);
//! table.columns.push(Column::new("line", orckit_core::Type::String));
//!
//! let mut commit = warehouse.begin();
//! commit.create_file(&table.location, "")?.write_all(b"hello\n")?;
//! commit.finish(|switch| switch.create_table(&table))?;
//! assert_eq!(warehouse.catalog().files(&table.location)?.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod commit;
mod error;
mod lock;
mod model;
mod settle;
mod switch;
mod warehouse;

pub use catalog::Catalog;
pub use commit::Commit;
pub use error::{Error, Result};
pub use lock::Lock;
pub use model::{
    Column, ColumnStatistics, Database, Format, Kind, Partition, Properties, Statistics, Table,
    TableName,
};
pub use switch::{Disposal, Switch};
pub use warehouse::{DEFAULT_DATABASE, Snapshot, Warehouse};
