//! The commonest spellings, read eight bytes at a time.
//!
//! Each function may decline a cell, which then goes to the general parsers. The `short_`
//! functions, [`long_double`] and [`iso_date`] have no branches, so a loop over them is vectorised.

use orckit_core::timestamp::{DAY, SECOND};

use super::moment::{DAYS, days_since_1970, is_valid_date};
use super::number::{DOUBLE_DIGITS, POW10};
use crate::DateOrder;
use crate::split::Window;

const ONES: u64 = 0x0101_0101_0101_0101;
const ZEROS: u64 = 0x30 * ONES;

/// The high bit of the first byte above 9, and perhaps of later ones.
#[inline(always)]
fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x76 * ONES) | digits) & (0x80 * ONES)
}

/// How many bytes precede the first whose high bit is set in `flags`; eight if none is.
#[inline(always)]
fn bytes_before(flags: u64) -> u64 {
    (((flags.wrapping_sub(1) & !flags) >> 7) & ONES).wrapping_mul(ONES) >> 56
}

/// The value of eight digits, the first in the lowest byte.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours & 0xffff) * 10_000 + (fours >> 32)
}

/// The first `count` bytes moved to the top, for a count of 1 to 8.
#[inline(always)]
fn right_align(word: u64, count: u64) -> u64 {
    word << (count.wrapping_neg().wrapping_mul(8) & 63)
}

/// Whether there is a minus, the digit values after it, and how many there should be.
#[inline(always)]
fn unsigned(word: u64, len: u32) -> (bool, u64, u64) {
    let negative = word & 0xff == u64::from(b'-');
    let digits = if negative { word >> 8 } else { word } ^ ZEROS;
    (negative, digits, u64::from(len).wrapping_sub(u64::from(negative)))
}

/// An integer of up to eight characters with no leading zero, and whether the cell is one.
#[inline(always)]
pub(crate) fn short_integer(word: u64, len: u32) -> (i64, bool) {
    let (negative, digits, count) = unsigned(word, len);
    let aligned = right_align(digits, count);
    let valid = (len <= 8)
        & (count != 0)
        & (non_digits(aligned) == 0)
        & ((digits & 0xff != 0) | (count == 1));
    let value = eight_digits(aligned) as i64;
    (if negative { -value } else { value }, valid)
}

/// Reads fixed-point numbers of up to eight characters at one scale.
#[derive(Clone, Copy)]
pub(crate) struct ShortDecimals {
    mark: u64,
    /// How many digits of the fraction fit a word and the scale.
    places: u64,
    whole_factor: u64,
    fraction_factor: u64,
}

impl ShortDecimals {
    /// `None` if eight digits at this scale could pass 64 bits.
    pub fn new(mark: u8, scale: u8) -> Option<Self> {
        let (scale, places) = (usize::from(scale), usize::from(scale.min(8)));
        (scale <= 10).then(|| Self {
            mark: u64::from(mark ^ b'0'),
            places: places as u64,
            whole_factor: POW10[scale] as u64,
            fraction_factor: POW10[scale - places] as u64,
        })
    }

    /// The unscaled value, and whether the cell is such a number. Negative zero is declined.
    #[inline(always)]
    pub fn parse(self, word: u64, len: u32) -> (i64, bool) {
        let (negative, digits, count) = unsigned(word, len);
        let digits = digits & (u64::MAX >> (count.wrapping_neg().wrapping_mul(8) & 63));
        let odd = non_digits(digits);
        let whole_count = if odd == 0 { count } else { bytes_before(odd) };
        let from_mark = if odd == 0 { self.mark } else { digits >> ((whole_count * 8) & 63) };
        let fraction = from_mark >> 8;
        let valid = (len <= 8)
            & (whole_count != 0)
            & ((digits & 0xff != 0) | (whole_count == 1))
            & (from_mark & 0xff == self.mark)
            & (non_digits(fraction) == 0)
            & (count <= whole_count.wrapping_add(1 + self.places));
        let whole = eight_digits(right_align(digits, whole_count)).wrapping_mul(self.whole_factor);
        let fraction =
            eight_digits(right_align(fraction, self.places)).wrapping_mul(self.fraction_factor);
        let value = whole.wrapping_add(fraction) as i64;
        (if negative { value.wrapping_neg() } else { value }, valid & !(negative & (value == 0)))
    }
}

#[inline(always)]
pub(crate) fn word_at(window: &Window, at: usize) -> u64 {
    u64::from_le_bytes(*window[at..].first_chunk().expect("callers stay within the window"))
}

/// `text` as a window, if it is short enough for the functions here.
#[inline(always)]
pub(crate) fn window_of(text: &[u8]) -> Option<Window> {
    let mut window = [0; size_of::<Window>()];
    window[..48].get_mut(..text.len())?.copy_from_slice(text);
    Some(window)
}

/// The value and the length of the run of digits at `at`; `None` past 19 digits.
#[inline(always)]
fn digit_run(window: &Window, at: usize) -> Option<(u64, usize)> {
    let mut value = 0u64;
    for done in [0, 8, 16] {
        let digits = word_at(window, at + done) ^ ZEROS;
        let count = non_digits(digits).trailing_zeros() as usize / 8;
        if count < 8 {
            let last = eight_digits((digits << 8) << (56 - 8 * count));
            return (done + count <= 19)
                .then(|| (value * POW10[count] as u64 + last, done + count));
        }
        value = value.wrapping_mul(100_000_000).wrapping_add(eight_digits(digits));
    }
    None
}

/// A number with no plus or leading zero, and at most 19 digits on each side of its mark.
pub(crate) struct Plain {
    pub negative: bool,
    pub whole: u64,
    pub fraction: u64,
    pub places: usize,
    pub has_mark: bool,
}

impl Plain {
    /// The number that a window starts with, and its length.
    #[inline(always)]
    fn parse_start(window: &Window, mark: u8) -> Option<(Self, usize)> {
        let negative = window[0] == b'-';
        let start = usize::from(negative);
        let (whole, count) = digit_run(window, start)?;
        if count == 0 || (window[start] == b'0' && count > 1) {
            return None;
        }
        let end = start + count;
        let has_mark = window[end] == mark;
        let (fraction, places) = if has_mark { digit_run(window, end + 1)? } else { (0, 0) };
        Some((
            Self { negative, whole, fraction, places, has_mark },
            end + usize::from(has_mark) + places,
        ))
    }

    /// The number times `10^scale`, if that is whole and has at most 38 digits.
    #[inline(always)]
    pub fn unscaled(&self, scale: u8) -> Option<i128> {
        let scale = usize::from(scale);
        if self.places > scale || u128::from(self.whole) >= POW10[38usize.checked_sub(scale)?] {
            return None;
        }
        let whole = u128::from(self.whole) * POW10[scale];
        let magnitude = (whole + u128::from(self.fraction) * POW10[scale - self.places]) as i128;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    /// A cell that is such a number and nothing else.
    #[inline(always)]
    pub fn parse(window: &Window, len: usize, mark: u8) -> Option<Self> {
        Self::parse_start(window, mark).filter(|(_, end)| *end == len).map(|(number, _)| number)
    }
}

/// The double nearest to a [`Plain`] number with or without an exponent, and whether printing it
/// to as many digits gives the same ones.
#[inline(always)]
pub(crate) fn double(window: &Window, len: usize, mark: u8) -> Option<(f64, bool)> {
    let (number, end) = Plain::parse_start(window, mark)?;
    let mut places = number.places as i32;
    if end != len {
        let [b'e' | b'E', rest @ ..] = window.get(end..len)? else { return None };
        places -= i32::from(str::from_utf8(rest).ok()?.parse::<i8>().ok()?);
    }
    let digits =
        number.whole.checked_mul(POW10[number.places] as u64)?.checked_add(number.fraction)?;
    let &ten = TENS.get(places.unsigned_abs() as usize)?;
    let (magnitude, survives) = if digits < POW10[DOUBLE_DIGITS] as u64 && ten.1 == 0.0 {
        // Both operands are exact, so the result is correctly rounded.
        (if places < 0 { digits as f64 * ten.0 } else { digits as f64 / ten.0 }, true)
    } else {
        let (magnitude, sure, survives) = quotient(digits, ten);
        (sure && places >= 0).then_some((magnitude, survives))?
    };
    Some((signed(magnitude, number.negative), survives))
}

#[inline(always)]
fn signed(magnitude: f64, negative: bool) -> f64 {
    f64::from_bits(magnitude.to_bits() | (u64::from(negative) << 63))
}

/// Powers of ten, each as the nearest double and what that lacks: nothing up to 10^22.
static TENS: [(f64, f64); POW10.len()] = {
    let (mut tens, mut i) = ([(0.0, 0.0); POW10.len()], 0);
    while i < tens.len() {
        let nearest = POW10[i] as f64;
        tens[i] = (nearest, (POW10[i] as i128 - nearest as i128) as f64);
        i += 1;
    }
    tens
};

/// The double nearest to `digits / ten`, whether that is sure, and whether it gives `digits` back.
#[inline(always)]
fn quotient(digits: u64, ten: (f64, f64)) -> (f64, bool, bool) {
    // Each part has at most 53 bits, so both convert exactly.
    let (high, low) = ((digits & !0x7ff) as f64, f64::from(digits as u32 & 0x7ff));
    let whole = high + low;
    let dropped = (high - whole) + low;
    let remainder = |x: f64| (-x).mul_add(ten.0, whole) + (-x).mul_add(ten.1, dropped);
    let estimate = whole / ten.0;
    // The correction is good to 2^-100 of the estimate, so only a near tie leaves any doubt.
    let (correction, doubt) = (remainder(estimate) / ten.0, estimate * 1e-27);
    let value = estimate + (correction + doubt);
    (value, value == estimate + (correction - doubt), remainder(value).abs() < 0.4999)
}

/// Where a number's mark is, if one follows at most seven characters.
#[inline(always)]
pub(crate) fn mark_position(word: u64) -> u64 {
    let (negative, digits, _) = unsigned(word, 0);
    u64::from(negative) + bytes_before(non_digits(digits))
}

/// A number of up to 19 digits with its mark `at` its [`mark_position`], as [`quotient`] gives it.
/// `after` is what follows the mark.
#[inline(always)]
pub(crate) fn long_double(
    word: u64,
    len: u32,
    at: u64,
    after: [u64; 3],
    mark: u8,
) -> (f64, bool, bool) {
    let (negative, digits, _) = unsigned(word, len);
    let count = at.wrapping_sub(u64::from(negative));
    let places = u64::from(len).wrapping_sub(at + 1);
    let below_one = digits & 0xff == 0;
    let mut valid = (at < 8)
        & ((word >> ((at * 8) & 63)) & 0xff == u64::from(mark))
        & (count != 0)
        & (!below_one | (count == 1))
        & (places <= 19)
        & (below_one | (count.wrapping_add(places) <= 19));
    let (mut value, mut ten, mut left) = (eight_digits(right_align(digits, count)), 1u64, places);
    for word in after {
        let taken = left.min(8);
        let digits = if taken == 0 { 0 } else { right_align(word ^ ZEROS, taken) };
        let factor = |bit: u64, power: u32| if taken & bit == 0 { 1 } else { power };
        let power =
            u64::from(factor(1, 10) * factor(2, 100) * factor(4, 10_000) * factor(8, 100_000_000));
        valid &= non_digits(digits) == 0;
        value = value.wrapping_mul(power).wrapping_add(eight_digits(digits));
        (ten, left) = (ten.wrapping_mul(power), left - taken);
    }
    let (magnitude, sure, survives) = quotient(value, (ten as f64, 0.0));
    (signed(magnitude, negative), valid & sure, survives)
}

/// Days since 1970 of a date such as `1/31/2020` at the start of a window, its separator, and
/// its length.
#[inline(always)]
pub(crate) fn year_last_date(window: &Window, order: DateOrder) -> Option<(i32, u8, usize)> {
    let part = |at: usize| {
        let (first, second) = (u32::from(window[at] ^ b'0'), u32::from(window[at + 1] ^ b'0'));
        let two = second < 10;
        (first < 10)
            .then_some((if two { first * 10 + second } else { first }, at + 1 + usize::from(two)))
    };
    let (first, first_end) = part(0)?;
    let (second, second_end) = part(first_end + 1)?;
    let year = (word_at(window, second_end + 1) ^ ZEROS) << 32;
    let separator = window[first_end];
    let well_formed = matches!(separator, b'/' | b'.' | b'-')
        && window[second_end] == separator
        && non_digits(year) == 0;
    let year = eight_digits(year) as u32;
    let (month, day) = if order == DateOrder::DayFirst { (second, first) } else { (first, second) };
    (well_formed & is_valid_date(year, month, day))
        .then(|| (days_since_1970(year, month, day), separator, second_end + 5))
}

/// Days since 1970 of `YYYY-MM-` and `DD`, and whether that is a date.
#[inline(always)]
pub(crate) fn iso_date(head: u64, tail: u16) -> (i32, bool) {
    let year = head as u32 ^ 0x3030_3030;
    let rest = (head >> 32) as u32 ^ u32::from_le_bytes(*b"-00-");
    let month_day = ((rest >> 8) & 0xffff) | (u32::from(tail ^ 0x3030) << 16);
    let odd = |digits: u32| (digits.wrapping_add(0x7676_7676) | digits) & 0x8080_8080;
    let well_formed = (odd(year) | odd(month_day) | (rest & 0xff00_00ff)) == 0;
    let pairs = |digits: u32| (digits.wrapping_mul(10).wrapping_add(digits >> 8)) & 0x00ff_00ff;
    let (year, month_day) = (pairs(year), pairs(month_day));
    let (year, month, day) =
        ((year & 0xff) * 100 + (year >> 16), month_day & 0xff, month_day >> 16);
    (days_since_1970(year, month, day), well_formed & is_valid_date(year, month, day))
}

/// Days since 1970 of `YYYY-MM-DD` at the start of a window.
#[inline(always)]
pub(crate) fn leading_iso_date(window: &Window) -> Option<i32> {
    let (days, is_date) = iso_date(word_at(window, 0), word_at(window, 8) as u16);
    is_date.then_some(days)
}

/// Nanoseconds since 1970 of a cell whose date, `days`, ends at `at`, before `HH:MM:SS` and any
/// fraction; and whether `Z` or an offset followed.
#[inline(always)]
pub(crate) fn timestamp(window: &Window, len: usize, days: i32, at: usize) -> Option<(i128, bool)> {
    let seconds = clock_seconds(word_at(window, at + 1))?;
    // The first and last day are left to the general parser, which checks the range.
    if !(DAYS.start + 1..DAYS.end - 1).contains(&days.into()) || !matches!(window[at], b' ' | b'T')
    {
        return None;
    }
    let (mut time, mut end) = (seconds * SECOND, at + 9);
    if window[end] == b'.' && len > end {
        let (fraction, places) =
            digit_run(window, end + 1).filter(|(_, places)| (1..=9).contains(places))?;
        time += fraction as i64 * POW10[9 - places] as i64;
        end += 1 + places;
    }
    match (len.checked_sub(end)?, window[end]) {
        (0, _) | (1, b'Z') => {}
        (6, sign @ (b'+' | b'-')) => {
            let hours_minutes = word_at(window, end + 1) & 0xff_ffff_ffff;
            let offset =
                clock_seconds(hours_minutes | u64::from_le_bytes(*b"\0\0\0\0\0:00"))? * SECOND;
            time += if sign == b'-' { offset } else { -offset };
        }
        _ => return None,
    }
    Some((i128::from(days) * i128::from(DAY) + i128::from(time), len > end))
}

/// `HH:MM:SS` in seconds.
#[inline(always)]
fn clock_seconds(word: u64) -> Option<i64> {
    let digits = word ^ u64::from_le_bytes(*b"00:00:00");
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8);
    let (hour, minute, second) = (pairs & 0xff, (pairs >> 24) & 0xff, (pairs >> 48) & 0xff);
    let well_formed = non_digits(digits) | (digits & 0x0000_ff00_00ff_0000) == 0;
    (well_formed & (hour < 24) & (minute < 60) & (second < 60))
        .then_some((hour * 3600 + minute * 60 + second) as i64)
}
