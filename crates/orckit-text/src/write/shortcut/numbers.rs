//! Integers, decimals and doubles.

use super::{lanes, mask_of};
use crate::column::set_bits;
use crate::split::GROUP;
use crate::write::digits::{EIGHT_DIGITS, ZEROS, spread};
use crate::write::tile::{Spans, Tile};

const SIXTEEN_DIGITS: u64 = EIGHT_DIGITS * EIGHT_DIGITS;

/// How many digits a number below 10^8 has; none for zero.
#[inline(always)]
fn digit_count(value: u32) -> u32 {
    let powers = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    powers.iter().map(|&power| u32::from(value >= power)).sum()
}

/// Numbers of up to 16 digits, of which `scale` follow the point.
#[inline(always)]
pub(super) fn numbers(values: &[i64; GROUP], scale: u8, tile: &mut Tile, spans: &mut Spans) -> u64 {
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
    mask_of(|i| values[i].unsigned_abs() < SIXTEEN_DIGITS)
}

#[inline(always)]
pub(super) fn decimals(
    values: &[i128; GROUP],
    scale: u8,
    tile: &mut Tile,
    spans: &mut Spans,
) -> u64 {
    let narrow = lanes(values, |value| value.try_into().unwrap_or(i64::MAX));
    match scale < 8 && mask_of(|i| narrow[i].unsigned_abs() >= SIXTEEN_DIGITS) == 0 {
        true => numbers(&narrow, scale, tile, spans),
        false => wide_decimals(values, scale, tile, spans),
    }
}

/// Decimals of up to 32 digits, at least one of them before the point.
#[inline(always)]
pub(super) fn wide_decimals(
    values: &[i128; GROUP],
    scale: u8,
    tile: &mut Tile,
    spans: &mut Spans,
) -> u64 {
    const DIGITS: usize = 32;
    // A byte for the sign, the digits, and room to move the fraction.
    const SLOT: usize = 2 + 2 * DIGITS;
    let places = usize::from(scale);
    if places >= DIGITS {
        return 0;
    }
    let fits = mask_of(|i| values[i].unsigned_abs() < u128::from(SIXTEEN_DIGITS).pow(2));
    let mut groups = [[0; GROUP]; DIGITS / 8];
    for i in 0..GROUP {
        let magnitude = if (fits >> i) & 1 == 1 { values[i].unsigned_abs() } else { 0 };
        let (high, low) = split_at_sixteen_digits(magnitude);
        (groups[0][i], groups[1][i]) = ((high / EIGHT_DIGITS) as u32, (high % EIGHT_DIGITS) as u32);
        (groups[2][i], groups[3][i]) = ((low / EIGHT_DIGITS) as u32, (low % EIGHT_DIGITS) as u32);
    }
    let ((start, slots), mut digits) = (tile.slots::<SLOT>(), [0; GROUP]);
    for (place, group) in groups.iter().enumerate() {
        let words = lanes(group, |value| spread(value.into()) | ZEROS);
        for (slot, word) in slots.iter_mut().zip(words) {
            slot[1 + 8 * place..][..8].copy_from_slice(&word.to_le_bytes());
        }
        for (digits, &value) in digits.iter_mut().zip(group) {
            *digits = if *digits > 0 { *digits + 8 } else { digit_count(value) };
        }
    }
    let point = 1 + DIGITS - places;
    for (i, slot) in slots.iter_mut().enumerate() {
        let (first, negative) = (DIGITS - (digits[i] as usize).max(places + 1), values[i] < 0);
        let fraction = *slot[point..].first_chunk::<DIGITS>().expect("there is room");
        slot[point + 1..][..DIGITS].copy_from_slice(&fraction);
        (slot[first], slot[point]) = (b'-', b'.');
        let first = first + usize::from(!negative);
        spans.starts[i] = start + (i * SLOT + first) as u32;
        spans.lens[i] = (1 + DIGITS + usize::from(places > 0) - first) as u32;
    }
    fits
}

/// Quotient and remainder of a number below 10^32, without a 128-bit division.
#[inline(always)]
fn split_at_sixteen_digits(number: u128) -> (u64, u64) {
    // This is off by a few at most, so what it leaves over fits 64 bits.
    let estimate = ((number >> 44) as i64 as f64 * ((1u64 << 44) as f64 / 1e16)) as i64;
    let unit = SIXTEEN_DIGITS as i64;
    let left = (number as i64).wrapping_sub(estimate.wrapping_mul(unit));
    ((estimate + left.div_euclid(unit)) as u64, left.rem_euclid(unit) as u64)
}

/// Doubles of up to 15 digits, whose shortest form is a decimal without its last zeros.
#[inline(always)]
pub(super) fn doubles(
    values: &[f64; GROUP],
    valid: u64,
    tile: &mut Tile,
    spans: &mut Spans,
) -> u64 {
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
pub(super) fn long_doubles(
    values: &[f64; GROUP],
    cells: u64,
    tile: &mut Tile,
    spans: &mut Spans,
) -> u64 {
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
