//! Formats the commonest cells a group at a time, without branches, so that it is vectorised.
//!
//! Each function returns a bit for each cell that it formatted. The others are left to the
//! column's general formatter, whose text these must match.

use std::ops::Range;

use super::digits::{EIGHT_DIGITS, ZEROS, civil_digits, dashed_date, is_four_digit_year, spread};
use super::tile::{Spans, Tile};
use super::values::{Kind, Texts};
use crate::column::set_bits;
use crate::split::GROUP;

/// Which cells a format writes just as they are.
#[derive(Clone, Copy, Default)]
pub(super) struct Shortcuts {
    /// Numbers, dates and booleans.
    pub scalars: bool,
    /// Among those, doubles in their shortest form, rather than in Java's.
    pub doubles: bool,
    pub text: Option<PlainText>,
    /// Whether dates and text stand in double quotes.
    pub quoted: bool,
}

/// The strings that need no escaping. The empty string is never one.
#[derive(Clone, Copy)]
pub(super) struct PlainText {
    /// They hold none of these bytes, and none below `lowest`.
    pub special: [u8; 4],
    pub lowest: u8,
    /// They start with none of these.
    pub special_first: [u8; 3],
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
            (&Kind::Decimal(ref values, scale @ ..8), _) => numbers(
                &lanes(&values[rows], |value| value.try_into().unwrap_or(i64::MAX)),
                scale,
                tile,
                spans,
            ),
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

/// How many digits a number below 10^8 has; none for zero.
#[inline(always)]
fn digit_count(value: u32) -> u32 {
    let powers = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    powers.iter().map(|&power| u32::from(value >= power)).sum()
}

/// Numbers of up to 16 digits, of which `scale` follow the point.
#[inline(always)]
fn numbers(values: &[i64; GROUP], scale: u8, tile: &mut Tile, spans: &mut Spans) -> u64 {
    match mask_of(|i| values[i].unsigned_abs() >= EIGHT_DIGITS) {
        0 => numbers_in_slots::<16, 9>(values, scale, tile, spans),
        _ => numbers_in_slots::<32, 17>(values, scale, tile, spans),
    }
}

/// A slot has a byte for the sign, 8 or 16 digits up to `END`, and room to move the fraction.
#[inline(always)]
fn numbers_in_slots<const SLOT: usize, const END: usize>(
    values: &[i64; GROUP],
    scale: u8,
    tile: &mut Tile,
    spans: &mut Spans,
) -> u64 {
    let (start, slots) = tile.slots::<SLOT>();
    let (places, point) = (usize::from(scale), u32::from(scale > 0));
    let (mut highs, mut lows) = ([0; GROUP], [0; GROUP]);
    if END < 16 {
        lows = lanes(values, |value| value.unsigned_abs() as u32);
    } else {
        for i in 0..GROUP {
            let magnitude = values[i].unsigned_abs();
            (highs[i], lows[i]) = (
                (magnitude / EIGHT_DIGITS % EIGHT_DIGITS) as u32,
                (magnitude % EIGHT_DIGITS) as u32,
            );
        }
        let high_words = lanes(&highs, |high| spread(high.into()) | ZEROS);
        for (slot, word) in slots.iter_mut().zip(high_words) {
            slot[1..9].copy_from_slice(&word.to_le_bytes());
        }
    }
    let low_words = lanes(&lows, |low| spread(low.into()) | ZEROS);
    for (slot, word) in slots.iter_mut().zip(low_words) {
        slot[END - 8..END].copy_from_slice(&word.to_le_bytes());
        if places > 0 {
            let fraction = ((word >> (64 - 8 * places)) << 8) | u64::from(b'.');
            slot[END - places..][..8].copy_from_slice(&fraction.to_le_bytes());
        }
    }
    for i in 0..GROUP {
        let (leading, later) = if highs[i] > 0 { (highs[i], 8) } else { (lows[i], 0) };
        let digits = (digit_count(leading) + later).max(places as u32 + 1);
        let before_end = digits + u32::from(values[i] < 0);
        spans.starts[i] = start + (i * SLOT + END) as u32 - before_end;
        spans.lens[i] = before_end + point;
    }
    for i in set_bits(mask_of(|i| values[i] < 0)) {
        slots[i][(spans.starts[i] - start) as usize % SLOT] = b'-';
    }
    mask_of(|i| values[i].unsigned_abs() < EIGHT_DIGITS * EIGHT_DIGITS)
}

/// Doubles of up to 15 digits, whose shortest form is a decimal without its last zeros.
#[inline(always)]
fn doubles(values: &[f64; GROUP], valid: u64, tile: &mut Tile, spans: &mut Spans) -> u64 {
    const PLACES: u8 = 7;
    // Adding this rounds to a whole number, which the sum's low bits then hold.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let sums = lanes(values, |value| value * 1e7 + ROUNDER);
    let short = mask_of(|i| {
        let (value, size) = (values[i], values[i].abs());
        let without_exponent = (size >= 1e-4) | (value.to_bits() == 0);
        ((sums[i] - ROUNDER) / 1e7 == value) & (size < 1e8) & without_exponent
    });
    if (short & valid).count_ones() < 8 {
        return 0;
    }
    let mut unscaled = [0; GROUP];
    for i in 0..GROUP {
        let whole = sums[i].to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
        unscaled[i] = if (short >> i) & 1 == 1 { whole } else { 0 };
    }
    numbers(&unscaled, PLACES, tile, spans);
    for (len, value) in spans.lens.iter_mut().zip(unscaled) {
        let digits = spread(value.unsigned_abs() % EIGHT_DIGITS);
        *len -= (digits.leading_zeros() / 8).min(u32::from(PLACES) - 1);
    }
    short
}

/// The finite ones among `cells`. All are formatted before any is copied, because reading digits
/// that have just been written one by one stalls the processor.
#[inline(always)]
fn long_doubles(values: &[f64; GROUP], cells: u64, tile: &mut Tile, spans: &mut Spans) -> u64 {
    const SLOT: usize = 32;
    let cells = cells & mask_of(|i| values[i].is_finite());
    if cells.count_ones() < 8 {
        return 0;
    }
    let mut buffers: [_; GROUP] = std::array::from_fn(|_| zmij::Buffer::new());
    let mut texts = [""; GROUP];
    for (i, buffer) in buffers.iter_mut().enumerate().filter(|(i, _)| (cells >> i) & 1 == 1) {
        texts[i] = buffer.format_finite(values[i]);
    }
    let (start, slots) = tile.slots::<SLOT>();
    for i in set_bits(cells) {
        let text = texts[i].as_bytes();
        match text.first_chunk::<16>().zip(text.last_chunk::<16>()) {
            Some((head, tail)) => {
                slots[i][..16].copy_from_slice(head);
                slots[i][text.len() - 16..text.len()].copy_from_slice(tail);
            }
            None => slots[i][..text.len()].copy_from_slice(text),
        }
        (spans.starts[i], spans.lens[i]) = (start + (i * SLOT) as u32, text.len() as u32);
    }
    cells
}

#[inline(always)]
fn dates(days: &[i32; GROUP], quotes: u32, tile: &mut Tile, spans: &mut Spans) -> u64 {
    const SLOT: usize = 16;
    let (start, slots) = tile.slots::<SLOT>();
    let numbers =
        lanes(days, |days| civil_digits(if is_four_digit_year(days.into()) { days } else { 0 }));
    let words = lanes(&numbers, |number| spread(number.into()));
    for (slot, word) in slots.iter_mut().zip(words) {
        *slot =
            ((dashed_date(word) << 8) | u128::from(b'"') | (u128::from(b'"') << 88)).to_le_bytes();
    }
    spans.starts = std::array::from_fn(|i| start + (i * SLOT) as u32 + 1 - quotes);
    spans.lens = [10 + 2 * quotes; GROUP];
    mask_of(|i| is_four_digit_year(days[i].into()))
}

impl PlainText {
    #[inline(always)]
    fn is_special(self, byte: u8) -> bool {
        let [a, b, c, d] = self.special;
        (byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte < self.lowest)
    }

    #[inline(always)]
    fn may_start(self, byte: u8) -> bool {
        let [a, b, c] = self.special_first;
        (byte != a) & (byte != b) & (byte != c)
    }

    #[inline(always)]
    fn copy(
        &self,
        texts: &Texts,
        rows: Range<usize>,
        valid: u64,
        quotes: u32,
        tile: &mut Tile,
        spans: &mut Spans,
    ) -> u64 {
        let lens = match texts {
            Texts::Views(array) => lanes(&array.views()[rows.clone()], |view| view as u32),
            Texts::Contiguous(array) => {
                let offsets = &array.value_offsets()[rows.start..=rows.end];
                let (starts, ends) =
                    (lanes(&offsets[..rows.len()], |at| at), lanes(&offsets[1..], |at| at));
                std::array::from_fn(|i| (ends[i] - starts[i]) as u32)
            }
        };
        // A view holds up to 12 bytes itself.
        let short = valid & mask_of(|i| (1..=12).contains(&lens[i]));
        let medium = valid & mask_of(|i| (13..=64).contains(&lens[i]));
        let mut copier = Copier { plain: *self, lens: &lens, quotes, tile, spans };
        let long = valid & mask_of(|i| lens[i] > 64);
        let long = copier.copy_long(long, |i| texts.get(rows.start + i).as_bytes());
        long | match texts {
            Texts::Views(array) => {
                let (views, buffers) = (&array.views()[rows.clone()], array.data_buffers());
                let bytes = &array.views().inner()[16 * rows.start..];
                let outside = |i: usize| {
                    buffers.get((views[i] >> 64) as u32 as usize)?.get((views[i] >> 96) as usize..)
                };
                copier.copy::<16, 18>(short, |i| bytes.get(16 * i + 4..))
                    | copier.copy::<64, 66>(medium, outside)
            }
            Texts::Contiguous(array) => {
                let (offsets, bytes) = (&array.value_offsets()[rows], array.value_data());
                let from = |i: usize| bytes.get(offsets[i] as usize..);
                copier.copy::<16, 18>(short, from) | copier.copy::<64, 66>(medium, from)
            }
        }
    }
}

struct Copier<'a> {
    plain: PlainText,
    lens: &'a [u32; GROUP],
    quotes: u32,
    tile: &'a mut Tile,
    spans: &'a mut Spans,
}

impl Copier<'_> {
    /// Copies the chosen cells, of at most `N` bytes, to slots with room for quotes. `from` gives
    /// a cell and whatever follows it.
    #[inline(always)]
    fn copy<'t, const N: usize, const SLOT: usize>(
        &mut self,
        cells: u64,
        from: impl Fn(usize) -> Option<&'t [u8]>,
    ) -> u64 {
        if cells == 0 {
            return 0;
        }
        let (rule, (start, slots), mut plain) = (self.plain, self.tile.slots::<SLOT>(), 0);
        for i in set_bits(cells) {
            let Some(window) = from(i).and_then(<[u8]>::first_chunk::<N>) else { continue };
            let len = (self.lens[i] as usize).min(N);
            let mut special = 0u8;
            for (at, &byte) in window.iter().enumerate() {
                special |= u8::from(rule.is_special(byte) & ((at as u8) < len as u8));
            }
            plain |= u64::from((special == 0) & rule.may_start(window[0])) << i;
            slots[i][1..=N].copy_from_slice(window);
            (slots[i][0], slots[i][1 + len]) = (b'"', b'"');
            self.spans.starts[i] = start + (i * SLOT) as u32 + 1 - self.quotes;
            self.spans.lens[i] = len as u32 + 2 * self.quotes;
        }
        plain
    }

    /// Copies the chosen cells, of more than 64 bytes each.
    #[inline(always)]
    fn copy_long<'t>(&mut self, cells: u64, cell: impl Fn(usize) -> &'t [u8]) -> u64 {
        let (rule, quote, mut plain) = (self.plain, (self.quotes > 0).then_some(b'"'), 0);
        for i in set_bits(cells) {
            let (text, mut special) = (cell(i), false);
            for window in text.as_chunks::<64>().0.iter().chain(text.last_chunk()) {
                special |= window.iter().fold(false, |any, &byte| any | rule.is_special(byte));
            }
            if !special && rule.may_start(text[0]) {
                let span = self.tile.add(|out| {
                    out.extend(quote);
                    out.extend_from_slice(text);
                    out.extend(quote);
                });
                (self.spans.starts[i], self.spans.lens[i]) = (span.start, span.len);
                plain |= 1 << i;
            }
        }
        plain
    }
}
