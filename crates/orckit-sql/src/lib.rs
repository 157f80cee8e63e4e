//! HiveQL's statements over an embedded warehouse, run by DataFusion on orckit's own readers and
//! writers.
//!
//! A [`Session`] runs one [`Statement`] at a time. What a query means is [`hive`]'s business, and
//! how a change commits is `orckit-table`'s; this crate parses the other statements, scans tables
//! and writes their files.
//!
//! ```
//! use orckit_sql::{Session, SessionOptions, hive::Printer, split_script};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut session = Session::open(SessionOptions::new(folder.path()))?;
//! let script = "CREATE TABLE t (n INT) STORED AS ORC;
//!               INSERT INTO t VALUES (1), (2);
//!               SELECT sum(n) FROM t";
//! let mut text = Vec::new();
//! for statement in split_script(script) {
//!     session.execute(&statement, &mut |rows| {
//!         Ok(Printer::new(rows.schema_ref()).write_rows(rows, &mut text)?)
//!     })?;
//! }
//! assert_eq!(text, b"3\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod engine;
mod error;
mod monitor;
mod partitions;
pub mod remote;
mod resolver;
mod scan;
mod script;
mod session;
mod settings;
mod sink;
mod statements;
mod storage;
mod syntax;

pub use error::{Error, Result};
pub use monitor::{Monitor, Progress};
pub use orckit_hive as hive;
pub use script::{Statement, is_complete, split_script};
pub use session::{DEFAULT_MEMORY_LIMIT, Outcome, Session, SessionOptions};
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use syntax::queries_of;
