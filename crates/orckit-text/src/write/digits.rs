//! Numbers, dates and bytes as text.
//!
//! Short values are built in a register and stored whole; the buffer is then cut to their length.

use std::io::Write;

use orckit_core::{Scalar, timestamp};

use crate::value::moment::DAYS;
use crate::value::number::POW10;

pub(super) const ZEROS: u64 = 0x3030_3030_3030_3030;
pub(super) const EIGHT_DIGITS: u64 = 100_000_000;

/// Appends the first `len` of `bytes`.
#[inline(always)]
pub(super) fn put<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N], len: usize) {
    let start = out.len();
    out.extend_from_slice(&bytes);
    out.truncate(start + len);
}

/// The eight digit values of a number below 10^8, the first in the lowest byte.
#[inline(always)]
pub(super) fn spread(value: u64) -> u64 {
    let high = (value * 109_951_163) >> 40;
    let fours = high | ((value - 10_000 * high) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = ((fours - 100 * hundreds) << 16) | hundreds;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    ((pairs - 10 * tens) << 8) | tens
}

/// Appends a number below 10^8, with zeros before it up to `fewest` digits.
#[inline(always)]
fn short(out: &mut Vec<u8>, value: u64, fewest: usize) {
    let digits = spread(value);
    let zeros = (digits.trailing_zeros() as usize / 8).min(8 - fewest);
    put(out, ((digits | ZEROS) >> (8 * zeros)).to_le_bytes(), 8 - zeros);
}

#[inline(always)]
fn unsigned(out: &mut Vec<u8>, value: u64) {
    if value < EIGHT_DIGITS {
        return short(out, value, 1);
    }
    let high = value / EIGHT_DIGITS;
    if high < EIGHT_DIGITS {
        short(out, high, 1);
    } else {
        short(out, high / EIGHT_DIGITS, 1);
        short(out, high % EIGHT_DIGITS, 8);
    }
    short(out, value % EIGHT_DIGITS, 8);
}

#[inline(always)]
pub(super) fn integer(out: &mut Vec<u8>, value: i64) {
    put(out, [b'-'], usize::from(value < 0));
    unsigned(out, value.unsigned_abs());
}

#[inline(always)]
pub(super) fn small_decimal(out: &mut Vec<u8>, unscaled: i64, scale: u8) {
    let (magnitude, places) = (unscaled.unsigned_abs(), usize::from(scale));
    if magnitude >= EIGHT_DIGITS || !(1..8).contains(&places) {
        return decimal(out, unscaled.into(), scale);
    }
    let digits = spread(magnitude);
    let zeros = (digits.trailing_zeros() as usize / 8).min(7 - places);
    let text = digits | ZEROS;
    put(out, [b'-'], usize::from(unscaled < 0));
    put(out, (text >> (8 * zeros)).to_le_bytes(), 8 - places - zeros);
    put(out, ((text >> (64 - 8 * places)) << 8 | u64::from(b'.')).to_le_bytes(), places + 1);
}

#[inline(never)]
pub(super) fn decimal(out: &mut Vec<u8>, unscaled: i128, scale: u8) {
    let places = usize::from(scale);
    put(out, [b'-'], usize::from(unscaled < 0));
    match u64::try_from(unscaled.unsigned_abs()) {
        Ok(magnitude) if (1..=8).contains(&places) => {
            let unit = POW10[places] as u64;
            unsigned(out, magnitude / unit);
            out.push(b'.');
            short(out, magnitude % unit, places);
        }
        _ => {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(unscaled.unsigned_abs()).as_bytes();
            let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
            out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
            put(out, [b'.'], usize::from(places > 0));
            out.resize(out.len() + places - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        }
    }
}

/// The shortest digits that read back as the same float; `NaN`, `inf` or `-inf`.
#[inline(always)]
pub(super) fn float(out: &mut Vec<u8>, value: impl zmij::Float) {
    out.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

/// Whether a day since 1970 lies in the years 1 to 9999.
#[inline(always)]
pub(super) fn is_four_digit_year(days: i64) -> bool {
    DAYS.contains(&days)
}

/// Such a day as the number YYYYMMDD, by Neri and Schneider's method.
#[inline(always)]
pub(super) fn civil_digits(days: i32) -> u32 {
    // Years start in March here, which puts the leap day last.
    let quarter_days = 4 * (days + 719_468) as u32 + 3;
    let (century, in_century) = (quarter_days / 146_097, (quarter_days % 146_097) | 3);
    let (year, day_of_year) = (100 * century + in_century / 1461, in_century % 1461 / 4);
    let month_day = 2141 * day_of_year + 197_913;
    let (month, day) = (month_day >> 16, (month_day & 0xffff) / 2141 + 1);
    let (year, month) = if month > 12 { (year + 1, month - 12) } else { (year, month) };
    year * 10_000 + month * 100 + day
}

/// The digit values of YYYYMMDD as the bytes of `YYYY-MM-DD`.
#[inline(always)]
pub(super) fn dashed_date(digits: u64) -> u128 {
    let text = u128::from(digits | ZEROS);
    let dashes = u128::from(u64::from_le_bytes(*b"\0\0\0\0-\0\0-"));
    (text & 0xffff_ffff) | ((text & 0xffff_0000_0000) << 8) | ((text >> 48) << 64) | dashes
}

#[inline(always)]
fn iso_date(days: i64) -> Option<[u8; 16]> {
    is_four_digit_year(days)
        .then(|| dashed_date(spread(civil_digits(days as i32).into())).to_le_bytes())
}

#[inline(always)]
pub(super) fn date(out: &mut Vec<u8>, days: i32) {
    match iso_date(days.into()) {
        Some(text) => put(out, text, 10),
        None => rare(out, Scalar::Date(days)),
    }
}

/// The seconds of a day as the bytes of `HH:MM:SS`.
#[inline(always)]
pub(super) fn clock(time: u32) -> u64 {
    let number = time / 3600 * 1_000_000 + time / 60 % 60 * 1000 + time % 60;
    spread(number.into()) | u64::from_le_bytes(*b"00:00:00")
}

/// `YYYY-MM-DD HH:MM:SS`, and any fraction without its trailing zeros.
#[inline(always)]
pub(super) fn timestamp(out: &mut Vec<u8>, nanos: i128) {
    let (seconds, fraction) = timestamp::split(nanos);
    let Some(day) = iso_date(seconds.div_euclid(86_400)) else {
        return rare(out, Scalar::Timestamp(nanos));
    };
    put(out, day, 10);
    out.push(b' ');
    put(out, clock(seconds.rem_euclid(86_400) as u32).to_le_bytes(), 8);
    if fraction != 0 {
        let later = spread(u64::from(fraction) % EIGHT_DIGITS);
        put(out, [b'.', b'0' + (u64::from(fraction) / EIGHT_DIGITS) as u8], 2);
        put(out, (later | ZEROS).to_le_bytes(), 8 - later.leading_zeros() as usize / 8);
    }
}

#[cold]
fn rare(out: &mut Vec<u8>, value: Scalar) {
    write!(out, "{value}").expect("a vector takes any bytes");
}

pub(super) fn hex(out: &mut Vec<u8>, bytes: &[u8]) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}
