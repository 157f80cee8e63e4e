//! Dates and timestamps.

use orckit_core::timestamp::{DAY, SECOND};

use super::{lanes, mask_of};
use crate::split::GROUP;
use crate::write::digits::{
    EIGHT_DIGITS, ZEROS, civil_digits, clock, dashed_date, is_four_digit_year, spread,
};
use crate::write::tile::{Spans, Tile};

#[inline(always)]
pub(super) fn dates(days: &[i32; GROUP], quotes: u32, tile: &mut Tile, spans: &mut Spans) -> u64 {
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

/// Timestamps from 1678 to 2261, whose nanoseconds fit 64 bits.
#[inline(always)]
pub(super) fn timestamps(
    nanos: &[i64; GROUP],
    quotes: u32,
    tile: &mut Tile,
    spans: &mut Spans,
) -> u64 {
    const SLOT: usize = 32;
    let (mut days, mut seconds, mut fractions) = ([0; GROUP], [0; GROUP], [0; GROUP]);
    for i in 0..GROUP {
        let time = nanos[i].rem_euclid(DAY) as u64;
        days[i] = nanos[i].div_euclid(DAY) as i32;
        (seconds[i], fractions[i]) = ((time / SECOND as u64) as u32, (time % SECOND as u64) as u32);
    }
    let dates = lanes(&lanes(&days, civil_digits), |number| spread(number.into()));
    let clocks = lanes(&seconds, clock);
    let later = lanes(&fractions, |fraction| spread((fraction % EIGHT_DIGITS as u32).into()));
    let (start, slots) = tile.slots::<SLOT>();
    for (i, slot) in slots.iter_mut().enumerate() {
        slot[1..17].copy_from_slice(&dashed_date(dates[i]).to_le_bytes());
        slot[12..20].copy_from_slice(&clocks[i].to_le_bytes());
        slot[22..30].copy_from_slice(&(later[i] | ZEROS).to_le_bytes());
        (slot[0], slot[11], slot[20]) = (b'"', b' ', b'.');
        slot[21] = b'0' + (fractions[i] / EIGHT_DIGITS as u32) as u8;
        let len = if fractions[i] == 0 { 19 } else { 29 - later[i].leading_zeros() / 8 };
        slot[1 + len as usize] = b'"';
        spans.starts[i] = start + (i * SLOT) as u32 + 1 - quotes;
        spans.lens[i] = len + 2 * quotes;
    }
    mask_of(|i| nanos[i] != i64::MAX)
}
