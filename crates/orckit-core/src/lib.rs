//! What orckit's formats share: the logical [`Type`]s and their Arrow forms, [`Predicate`]s,
//! run-time choice of vector instructions, and [`OrderedTasks`].

pub mod display;
mod error;
pub mod filter;
mod layout;
mod predicate;
mod scalar;
pub mod simd;
mod size;
mod tasks;
pub mod timestamp;
mod type_parser;
mod types;
pub mod views;

pub use error::{Error, Result, file_shrank, find_column, nearest_name};
pub use layout::{Layout, Timestamps, arrow_schema, columns_of};
pub use predicate::{Comparison, Predicate};
pub use scalar::Scalar;
pub use size::batch_bytes;
pub use tasks::OrderedTasks;
pub use type_parser::parse_schema;
pub use types::{MAX_DEPTH, Type, backticked, quote_name};
