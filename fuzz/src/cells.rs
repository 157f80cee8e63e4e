//! What a cell's text means, worked out with the parsers of the standard library and of chrono.

use chrono::{NaiveDate, NaiveTime, Timelike};
use orckit_core::Type;

use crate::table::{Value, float};

/// The conventions that all cells of a column must share.
#[derive(Clone, Copy)]
pub struct Spelling {
    decimal_mark: char,
    day_first: bool,
}

/// Numbers ignore the order of a date, and dates the decimal mark.
pub const SPELLINGS: [Spelling; 2] = [
    Spelling { decimal_mark: '.', day_first: false },
    Spelling { decimal_mark: ',', day_first: true },
];

impl Spelling {
    /// Whether `value`, of the guessed type `ty`, is all that `cell` says.
    pub fn agrees(self, cell: &str, value: &Value, ty: &Type) -> bool {
        let bare = cell.trim_matches(|c: char| c.is_ascii_whitespace() || c == '\u{a0}');
        match (value, ty) {
            (Value::Null, Type::String) => ["", r"\N"].contains(&cell),
            (Value::Null, _) => ["", r"\N", "NA", "N/A", "NULL", "null"].contains(&bare),
            (Value::Bytes(text), _) => text == cell.as_bytes(),
            (&Value::Number(flag), Type::Boolean) => bare.to_lowercase().parse() == Ok(flag == 1),
            (&Value::Number(days), Type::Date) => {
                self.moment(bare) == Some((days * 86_400_000_000_000, false))
            }
            (&Value::Number(nanos), Type::Timestamp | Type::Instant) => {
                self.moment(bare) == Some((nanos, *ty == Type::Instant))
            }
            (Value::Number(digits), _) => {
                let scale = if let Type::Decimal { scale, .. } = ty { *scale } else { 0 };
                let written = self.plain_number(bare).and_then(|text| exact(&text));
                written.is_some() && written == exact(&format!("{digits}e-{scale}"))
            }
            _ => self.plain_number(bare).is_some_and(|text| is_same_double(&text, value)),
        }
    }

    /// The number as Rust spells it; `None` if it has a leading zero, or groups that are no threes.
    fn plain_number(self, text: &str) -> Option<String> {
        let (whole, rest) =
            text.split_at(text.find([self.decimal_mark, 'e', 'E']).unwrap_or(text.len()));
        let groups: Vec<_> = whole.split([',', '.', '\'', '\u{a0}', '\u{202f}']).collect();
        let whole = groups.concat();
        let is_code = matches!(whole.trim_start_matches(['-', '+']).as_bytes(), [b'0', _, ..]);
        (!is_code && groups[1..].iter().all(|group| group.len() == 3))
            .then(|| whole + &rest.replacen(self.decimal_mark, ".", 1))
    }

    /// Nanoseconds since 1970, and whether the text has a zone.
    fn moment(self, text: &str) -> Option<(i128, bool)> {
        let text = text.to_lowercase();
        let mut rest = text.as_str();
        let [a, b, c] = [(); 3].map(|()| {
            rest = rest.trim_start_matches(['-', '/', '.', ',', ' ']);
            let digits = rest.starts_with(|c: char| c.is_ascii_digit());
            take(&mut rest, |c| if digits { c.is_ascii_digit() } else { c.is_ascii_alphabetic() })
        });
        let is_name = |word: &str| word.parse::<u32>().is_err();
        let format = match () {
            _ if is_name(a) => "%B %d %Y",
            _ if is_name(b) => "%d %B %Y",
            _ if a.len() == 4 => "%Y %m %d",
            _ if self.day_first => "%d %m %Y",
            _ => "%m %d %Y",
        };
        let date = NaiveDate::parse_from_str(&format!("{a} {b} {c}"), format).ok()?;
        let midnight = i128::from((date - NaiveDate::default()).num_seconds()) * 1_000_000_000;
        let (time, zoned) = if rest.is_empty() { (0, false) } else { time_of_day(rest.get(1..)?)? };
        Some((midnight + time, zoned))
    }
}

fn take<'a>(text: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
    taken
}

/// Nanoseconds after midnight in UTC, and whether the text has a zone.
fn time_of_day(mut text: &str) -> Option<(i128, bool)> {
    let mut clock = take(&mut text, |c| c.is_ascii_digit() || ":.,".contains(c)).replace(',', ".");
    if clock.split_once('.').is_some_and(|(_, digits)| digits.trim_end_matches('0').len() > 9) {
        return None;
    }
    if clock.matches(':').count() == 1 {
        clock += ":00";
    }
    let text = text.trim_start();
    let (time, zone) = match text.split_at_checked(2) {
        Some((half @ ("am" | "pm"), zone)) => {
            (NaiveTime::parse_from_str(&(clock + half), "%I:%M:%S%.f%P"), zone.trim_start())
        }
        _ => (NaiveTime::parse_from_str(&clock, "%H:%M:%S%.f"), text),
    };
    let offset = match zone {
        "" | "z" | "utc" | "gmt" => 0,
        _ => {
            let hhmmss: i128 = format!("{:0<7}", zone.replace(':', "")).parse().ok()?;
            hhmmss / 10_000 * 3600 + hhmmss / 100 % 100 * 60 + hhmmss % 100
        }
    };
    let time = time.ok()?;
    let seconds = i128::from(time.num_seconds_from_midnight()) - offset;
    Some((seconds * 1_000_000_000 + i128::from(time.nanosecond()), !zone.is_empty()))
}

/// A number's sign, significant digits and power of ten, which are the same however it is spelled.
fn exact(text: &str) -> Option<(bool, String, i64)> {
    text.parse::<f64>().ok()?;
    let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{}{fraction}", whole.trim_start_matches(['-', '+']));
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = power.parse::<i64>().ok()? + zeros as i64 - fraction.len() as i64;
    Some(match digits.trim_matches('0') {
        "" => (false, String::new(), 0),
        digits => (text.starts_with('-'), digits.into(), power),
    })
}

/// Whether `value` is the nearest double to `text`, and prints as the same digits.
fn is_same_double(text: &str, value: &Value) -> bool {
    let Ok(double) = text.parse::<f64>() else { return false };
    let prints_as = |written: (bool, String, i64)| {
        let places = written.1.len().saturating_sub(1);
        [format!("{double:e}"), format!("{double:.places$e}")]
            .iter()
            .any(|printed| exact(printed).as_ref() == Some(&written))
    };
    let is_word = !text.contains(|c: char| c.is_ascii_digit());
    float(double) == *value && (is_word || exact(text).is_some_and(prints_as))
}
