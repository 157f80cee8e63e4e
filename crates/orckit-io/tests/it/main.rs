//! Tests of the library against what Arrow's own readers, writers and kernels give.

mod arrange;
mod foreign;
mod names;
mod parquet;
