//! Formats the commonest cells a group at a time, without branches, so that it is vectorised.
//!
//! Each function returns a bit for each cell that it formatted. The others are left to the
//! column's general formatter, whose text these must match.

mod moments;
mod numbers;
mod text;

use std::ops::Range;

use moments::{dates, timestamps};
use numbers::{decimals, doubles, long_doubles, numbers, wide_decimals};
pub(super) use text::{PlainText, any_among_first};

use super::tile::{Spans, Tile};
use super::values::Kind;
use crate::split::GROUP;

/// Which cells a format writes just as they are.
#[derive(Clone, Copy, Default)]
pub(super) struct Shortcuts {
    /// Numbers, dates, timestamps and booleans.
    pub scalars: bool,
    /// Among those, doubles in their shortest form, rather than in Java's.
    pub doubles: bool,
    pub text: Option<PlainText>,
    /// Whether dates, timestamps and text stand in double quotes.
    pub quoted: bool,
}

impl Shortcuts {
    #[inline(always)]
    pub fn format(
        &self,
        kind: &Kind,
        rows: Range<usize>,
        valid: u64,
        tile: &mut Tile,
        spans: &mut Spans,
    ) -> u64 {
        let quotes = u32::from(self.quoted);
        match (kind, self.text) {
            (Kind::Text(texts, None), Some(plain)) => {
                plain.copy(texts, rows, valid, quotes, tile, spans)
            }
            _ if !self.scalars => 0,
            (Kind::Boolean(values), _) => {
                let (start, slots) = tile.slots::<1>();
                slots.as_flattened_mut()[..9].copy_from_slice(b"falsetrue");
                for (i, value) in values.slice(rows.start, rows.len()).iter().enumerate() {
                    (spans.starts[i], spans.lens[i]) =
                        (start + 5 * u32::from(value), 5 - u32::from(value));
                }
                u64::MAX
            }
            (Kind::Int(values), _) => numbers(&lanes(&values[rows], i64::from), 0, tile, spans),
            (Kind::BigInt(values), _) => {
                numbers(&lanes(&values[rows], |value| value), 0, tile, spans)
            }
            (&Kind::SmallDecimal(ref values, scale @ ..8), _) => {
                numbers(&lanes(&values[rows], |value| value), scale, tile, spans)
            }
            (&Kind::SmallDecimal(ref values, scale), _) => {
                wide_decimals(&lanes(&values[rows], i128::from), scale, tile, spans)
            }
            (&Kind::Decimal(ref values, scale), _) => {
                decimals(&lanes(&values[rows], |value| value), scale, tile, spans)
            }
            (Kind::Timestamp { nanos, instant: false }, _) => {
                let nanos = lanes(&nanos[rows], |nanos| nanos.try_into().unwrap_or(i64::MAX));
                timestamps(&nanos, quotes, tile, spans)
            }
            (Kind::Double(values), _) if self.doubles => {
                let values = lanes(&values[rows], |value| value);
                let short = doubles(&values, valid, tile, spans);
                short | long_doubles(&values, valid & !short, tile, spans)
            }
            (Kind::Date(values), _) => {
                dates(&lanes(&values[rows], |days| days), quotes, tile, spans)
            }
            _ => 0,
        }
    }
}

#[inline(always)]
fn lanes<T: Copy, U: Copy + Default>(values: &[T], convert: impl Fn(T) -> U) -> [U; GROUP] {
    match values.first_chunk::<GROUP>() {
        Some(whole) => std::array::from_fn(|i| convert(whole[i])),
        None => {
            std::array::from_fn(|i| values.get(i).map_or(U::default(), |&value| convert(value)))
        }
    }
}

#[inline(always)]
fn mask_of(test: impl Fn(usize) -> bool) -> u64 {
    (0..GROUP).fold(0, |mask, i| mask | (u64::from(test(i)) << i))
}
