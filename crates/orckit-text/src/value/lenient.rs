//! Hive's rules for text as a value, shared by text tables and casts. `None` stands for NULL.
//!
//! ```
//! use orckit_text::lenient;
//!
//! assert_eq!(lenient::integer(b"-12.9"), Some(-12));
//! assert_eq!(lenient::decimal(b"12.345", 5, 2), Some(1235));
//! assert_eq!(lenient::date(b"03/07/2015"), None);
//! ```

use super::moment::{DateForm, Moment};
use super::number::{Number, POW10, Rest};
use super::quick::{self, Plain, window_of};
use crate::DecimalMark;
pub use crate::write::java::{write_double, write_float};

fn number(text: &[u8]) -> Option<Number<'_>> {
    Number::parse(text, DecimalMark::Point).filter(|number| !number.grouped)
}

/// An integer, without any fraction. Spaces and exponents are not allowed.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    if (1..=18).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        return Some(text.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0')));
    }
    cut_integer(text).map(|(value, _)| value)
}

/// [`integer`], and whether digits were lost.
pub(crate) fn cut_integer(text: &[u8]) -> Option<(i64, bool)> {
    let (value, rest) = number(text).filter(|number| number.exponent.is_none())?.unscaled(0)?;
    Some((value.try_into().ok()?, rest != Rest::Nothing))
}

/// An unscaled decimal, rounded half away from zero; `None` if it has too many digits.
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    rounded_decimal(text, precision, scale).map(|(value, _)| value)
}

/// [`decimal`], and whether digits were lost.
pub fn rounded_decimal(text: &[u8], precision: u8, scale: u8) -> Option<(i128, bool)> {
    let quick = |window| Some((Plain::parse(&window, text.len(), b'.')?.unscaled(scale)?, false));
    let (value, lost) = window_of(text).and_then(quick).or_else(|| {
        let number = number(text.trim_ascii())?;
        let (value, rest) = number.unscaled(scale)?;
        let away = i128::from(rest == Rest::HalfOrMore);
        Some((
            if number.is_negative() { value - away } else { value + away },
            rest != Rest::Nothing,
        ))
    })?;
    (value.unsigned_abs() < *POW10.get(usize::from(precision))?).then_some((value, lost))
}

/// A double, as Java reads it.
pub fn double(text: &[u8]) -> Option<f64> {
    java_float(text)
}

/// Whether the double nearest to a number gives the same digits back when it is printed.
pub fn survives_as_double(text: &[u8]) -> bool {
    let quick = window_of(text).and_then(|window| quick::double(&window, text.len(), b'.'));
    let slow =
        |number: Number| number.to_float(text).is_some_and(|value| number.survives_as(value));
    quick.is_some_and(|(_, survives)| survives) || number(text).is_some_and(slow)
}

/// A float, as Java reads it.
pub fn float(text: &[u8]) -> Option<f32> {
    java_float(text)
}

fn java_float<F: fast_float2::FastFloat>(text: &[u8]) -> Option<F> {
    let text = match text.trim_ascii() {
        [.., b'0'..=b'9' | b'.'] => text.trim_ascii(),
        [number @ .., b'd' | b'D' | b'f' | b'F']
            if matches!(number.last(), Some(b'0'..=b'9' | b'.')) =>
        {
            number
        }
        word @ (b"NaN" | b"Infinity" | b"+Infinity" | b"-Infinity") => word,
        _ => return None,
    };
    fast_float2::parse(text).ok()
}

/// `true` or `false`, in any case.
pub fn boolean(text: &[u8]) -> Option<bool> {
    super::boolean(text)
}

fn iso_moment(text: &[u8]) -> Option<Moment> {
    Moment::parse(text.trim_ascii()).filter(|moment| moment.form == DateForm::ISO)
}

/// Days since 1970 of `2015-3-7`, or of a timestamp's date.
pub fn date(text: &[u8]) -> Option<i32> {
    let quick = window_of(text).filter(|_| text.len() == 10);
    quick
        .and_then(|window| quick::leading_iso_date(&window))
        .or_else(|| iso_moment(text)?.days(None))
}

/// Nanoseconds since 1970, and whether the text has an offset.
fn nanos(text: &[u8]) -> Option<(i128, bool)> {
    let quick =
        |window| quick::timestamp(&window, text.len(), quick::leading_iso_date(&window)?, 10);
    window_of(text).and_then(quick).or_else(|| {
        let moment = iso_moment(text)?;
        Some((moment.nanos(None)?, moment.offset.is_some()))
    })
}

/// Nanoseconds since 1970 of a timestamp with no zone, or of a date's midnight.
pub fn timestamp(text: &[u8]) -> Option<i128> {
    nanos(text).filter(|(_, zoned)| !zoned).map(|(nanos, _)| nanos)
}

/// Nanoseconds since 1970 of a timestamp, which is in UTC unless it has an offset.
pub fn instant(text: &[u8]) -> Option<i128> {
    nanos(text).map(|(nanos, _)| nanos)
}
