use fastrand::Rng;
use orckit_core::Scalar;

use super::moment::{Moment, days_since_1970, is_valid_date};
use super::number::{Number, Rest};
use super::quick::{self, ShortDecimals};
use crate::split::{PADDING, Window};
use crate::{DateOrder, DecimalMark};

/// A cell, a delimiter, and digits that must not be taken for part of the cell.
fn window(cell: &str) -> (Window, u64) {
    let mut window = [b'7'; PADDING];
    window[..cell.len()].copy_from_slice(cell.as_bytes());
    window[cell.len()] = b'|';
    (window, u64::from_le_bytes(*window.first_chunk().unwrap()))
}

fn random_number(rng: &mut Rng, most_digits: usize) -> String {
    let mut text: Vec<u8> = (0..rng.usize(1..=most_digits)).map(|_| rng.u8(b'0'..=b'9')).collect();
    for (odds, bytes) in [(2, &b"."[..]), (8, b"-+./:e ,")] {
        if rng.u8(..odds) == 0 {
            text.insert(rng.usize(..=text.len()), bytes[rng.usize(..bytes.len())]);
        }
    }
    format!("{}{}", if rng.bool() { "-" } else { "" }, String::from_utf8(text).unwrap())
}

#[test]
fn short_numbers_agree_with_the_general_parser() {
    let (rng, mut accepted) = (&mut Rng::with_seed(1), 0);
    for _ in 0..50_000 {
        let (text, scale) = (random_number(rng, 9), rng.u8(..=10));
        let (word, len) = (window(&text).1, text.len() as u32);
        let general = Number::parse(text.as_bytes(), DecimalMark::Point)
            .filter(|number| !number.looks_like_code());
        if let (value, true) = quick::short_integer(word, len) {
            assert!(general.is_some() && text.parse() == Ok(value), "{text}");
        }
        if let (value, true) = ShortDecimals::new(b'.', scale).unwrap().parse(word, len) {
            assert_eq!(
                general.and_then(|number| number.unscaled(scale)),
                Some((value.into(), Rest::Nothing)),
                "{text}"
            );
            accepted += 1;
        }
    }
    assert!(accepted > 20_000, "{accepted}");
}

#[test]
fn doubles_agree_with_the_standard_library() {
    let (rng, mut accepted) = (&mut Rng::with_seed(2), 0);
    for round in 0..80_000 {
        let double = rng.f64() * 10f64.powi(rng.i32(-16..18));
        let text = match round % 4 {
            0 => random_number(rng, 22),
            1 => format!("{}e{}", random_number(rng, 20), rng.i32(-35..35)),
            2 => format!("{double:.0$E}", rng.usize(..19)),
            _ => double.to_string(),
        };
        let Some((value, survives)) = quick::double(&window(&text).0, text.len(), b'.') else {
            continue;
        };
        assert_eq!(text.parse().map(f64::to_bits), Ok(value.to_bits()), "{text}");
        let general = Number::parse(text.as_bytes(), DecimalMark::Point).unwrap();
        assert!(!survives || general.survives_as(value), "{text}");
        accepted += usize::from(survives);
    }
    assert!(accepted > 40_000, "{accepted}");
}

#[test]
fn long_doubles_agree_with_the_standard_library() {
    let (rng, mut accepted) = (&mut Rng::with_seed(5), 0);
    for round in 0..80_000 {
        let double = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-3..9));
        let text = match round % 4 {
            0 => random_number(rng, 22),
            // The digits nearest to a tie between two doubles.
            1 => {
                let exact = |x: f64| format!("{x:.25}").replace('.', "").parse::<u128>().unwrap();
                let above_one = 1.0 + rng.f64();
                let tie = exact(above_one).midpoint(exact(above_one.next_up())).to_string();
                format!("1.{}", &tie[1..19])
            }
            2 => format!("{double:.0$}", rng.usize(..21)),
            _ => double.to_string(),
        };
        let ((window, word), len) = (window(&text), text.len() as u32);
        let at = quick::mark_position(word);
        let after = [1, 9, 17].map(|step| quick::word_at(&window, at as usize + step));
        if let (value, true, survives) = quick::long_double(word, len, at, after, b'.') {
            assert_eq!(text.parse().map(f64::to_bits), Ok(value.to_bits()), "{text}");
            let general = Number::parse(text.as_bytes(), DecimalMark::Point).unwrap();
            assert!(!general.looks_like_code(), "{text}");
            assert!(!survives || general.survives_as(value), "{text}");
            accepted += 1;
        }
    }
    assert!(accepted > 45_000, "{accepted}");
}

#[test]
fn year_last_dates_agree_with_the_general_parser() {
    let (rng, mut accepted) = (&mut Rng::with_seed(4), 0);
    for _ in 0..20_000 {
        let (width, order) =
            (rng.usize(1..3), [DateOrder::DayFirst, DateOrder::MonthFirst][rng.usize(..2)]);
        let mut text =
            format!("{:0width$}/{:0width$}/{:04}", rng.u8(..33), rng.u8(..14), rng.u32(..10_000))
                .into_bytes();
        let at = rng.usize(..text.len());
        text[at] = [text[at], b'0', b'.', b':', b'/'][rng.usize(..5)];
        let window = window(str::from_utf8(&text).unwrap()).0;
        if let Some((days, _, len)) = quick::year_last_date(&window, order) {
            assert_eq!(Moment::parse(&text[..len]).unwrap().days(Some(order)), Some(days));
            accepted += 1;
        }
    }
    assert!(accepted > 3000, "{accepted}");
}

#[test]
fn the_calendar_agrees_with_chrono() {
    for year in (1..=9999).filter(|year| year % 50 == 0 || year % 97 < 2 || *year == 9999) {
        let dates = (0..14).flat_map(|month| (0..33).map(move |day| (month, day)));
        let valid: Vec<_> = dates.filter(|&(month, day)| is_valid_date(year, month, day)).collect();
        assert_eq!(
            valid.len() as i32,
            days_since_1970(year + 1, 1, 1) - days_since_1970(year, 1, 1)
        );
        for (month, day) in valid {
            assert_eq!(
                Scalar::Date(days_since_1970(year, month, day)).to_string(),
                format!("{year:04}-{month:02}-{day:02}")
            );
        }
    }
}

#[test]
fn iso_timestamps_agree_with_the_general_parser() {
    let (rng, mut accepted) = (&mut Rng::with_seed(3), 0);
    for _ in 0..30_000 {
        let nanos = rng.i128(-62_135_596_800_000_000_000..253_402_300_800_000_000_000)
            / 10i128.pow(9)
            * 10i128.pow(9);
        let suffixes = ["", ".5", ".123456789", "Z", "+05:45", ".25-08:00", ".", "+0100"];
        let mut text =
            format!("{}{}", Scalar::Timestamp(nanos), suffixes[rng.usize(..suffixes.len())])
                .into_bytes();
        if rng.bool() {
            let at = rng.usize(..text.len());
            text[at] = b"0369-:/ T"[rng.usize(..9)];
        }
        let (window, _) = window(str::from_utf8(&text).unwrap());
        let days = quick::leading_iso_date(&window);
        if let Some(found) = days.and_then(|days| quick::timestamp(&window, text.len(), days, 10)) {
            let moment = Moment::parse(&text).unwrap();
            assert_eq!(Some(found), moment.nanos(None).zip(Some(moment.offset.is_some())));
            accepted += 1;
        }
        if let Some(days) = days {
            assert_eq!(Moment::parse(&text[..10]).unwrap().days(None), Some(days));
        }
    }
    assert!(accepted > 10_000, "{accepted}");
}
