//! What the reader accepts at most, so that a damaged length cannot exhaust memory.

use crate::Error;

/// A footer, a stripe footer, or one column's index or bloom filters in a stripe, decompressed.
pub const METADATA_BYTES: usize = 256 << 20;
/// The items of such a message. Each takes two bytes there, and up to some hundred once decoded.
pub const METADATA_ITEMS: usize = 1 << 23;
/// One column's dictionary in a stripe, or its text in one batch: Arrow's offsets have 31 bits.
pub const TEXT_BYTES: usize = i32::MAX as usize;
/// The elements of one list or map column in one batch.
pub const ELEMENTS: usize = 1 << 28;
/// Columns, nested ones included.
pub const COLUMNS: usize = 1 << 20;
/// The paths and types of all columns, in memory.
pub const SCHEMA_BYTES: usize = 1 << 29;

/// [`METADATA_BYTES`], or less for a small file: metadata can grow a hundredfold as it is decoded,
/// on top of what it grew as it was decompressed.
pub fn metadata_bytes(file_size: u64) -> usize {
    file_size.saturating_mul(256).saturating_add(2 << 20).min(METADATA_BYTES as u64) as usize
}

#[cold]
pub fn exceeded(what: &str, limit: usize) -> Error {
    crate::error::damaged(format!("the size of {what} passes the limit of {limit}"))
}
