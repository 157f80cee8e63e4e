//! Copying chosen rows of several arrays into one.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};
use arrow_select::concat::concat;
use arrow_select::interleave::interleave;

/// Stretches of neighbouring rows are copied whole once they are this long on average.
const MIN_STRETCH_ROWS: usize = 48;

/// Strings are copied with one of these fixed lengths, which needs no call.
const SHORT: usize = 16;
const LONG: usize = 48;

/// The rows to copy, as the number of an array and a row in it.
pub(super) enum Gather {
    Rows(Vec<(usize, usize)>),
    /// Each with its number of rows.
    Stretches(Vec<(usize, usize, usize)>),
}

impl Gather {
    pub fn new(rows: Vec<(usize, usize)>) -> Gather {
        let stretches = rows.chunk_by(|a, b| (a.0, a.1 + 1) == *b);
        let most = rows.len() / MIN_STRETCH_ROWS;
        let stretches: Vec<_> =
            stretches.take(most + 1).map(|rows| (rows[0].0, rows[0].1, rows.len())).collect();
        if stretches.len() > most { Gather::Rows(rows) } else { Gather::Stretches(stretches) }
    }

    pub fn column(&self, arrays: &[ArrayRef]) -> Result<ArrayRef, ArrowError> {
        let arrays = &arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>();
        match self {
            Gather::Stretches(stretches) => {
                let slices: Vec<_> = stretches
                    .iter()
                    .map(|&(array, row, rows)| arrays[array].slice(row, rows))
                    .collect();
                concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())
            }
            Gather::Rows(rows) if *arrays[0].data_type() == DataType::Utf8 => strings(arrays, rows),
            Gather::Rows(rows) => interleave(arrays, rows),
        }
    }
}

/// As `interleave`, but with loads that do not wait for each other: most of them miss the cache.
fn strings(arrays: &[&dyn Array], rows: &[(usize, usize)]) -> Result<ArrayRef, ArrowError> {
    let sources = arrays.iter().map(|array| array.as_string::<i32>());
    let sources: Vec<_> =
        sources.map(|array| (array.value_offsets(), array.value_data())).collect();
    let spans: Vec<(&[u8], usize)> = (rows.iter())
        .map(|&(array, row)| {
            let (offsets, bytes) = sources[array];
            (&bytes[offsets[row] as usize..], (offsets[row + 1] - offsets[row]) as usize)
        })
        .collect();
    let (size, longest) =
        spans.iter().fold((0, 0), |(size, longest), span| (size + span.1, span.1.max(longest)));
    if size > i32::MAX as usize {
        return Err(ArrowError::OffsetOverflowError(size));
    }
    let bytes = match longest {
        ..=SHORT => copy::<SHORT>(&spans, size),
        _ => copy::<LONG>(&spans, size),
    };
    let nulls = (arrays.iter().any(|array| array.null_count() > 0)).then(|| {
        let nulls: Vec<_> = arrays.iter().map(|array| array.nulls()).collect();
        let is_valid = |(array, row): (usize, usize)| nulls[array].is_none_or(|n| n.is_valid(row));
        NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |index| is_valid(rows[index])))
    });
    let offsets = OffsetBuffer::from_lengths(spans.iter().map(|span| span.1));
    Ok(Arc::new(StringArray::try_new(offsets, bytes.into(), nulls)?))
}

/// Joins the first bytes of each span. What a copy writes too much, the next one overwrites.
fn copy<const AT_ONCE: usize>(spans: &[(&[u8], usize)], size: usize) -> Vec<u8> {
    let (mut joined, mut end) = (vec![0; size + AT_ONCE], 0);
    for &(bytes, length) in spans {
        match bytes.first_chunk::<AT_ONCE>() {
            Some(block) if length <= AT_ONCE => joined[end..end + AT_ONCE].copy_from_slice(block),
            _ => joined[end..end + length].copy_from_slice(&bytes[..length]),
        }
        end += length;
    }
    joined.truncate(size);
    joined
}
