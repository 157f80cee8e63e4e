//! Numbers in every spelling that the reader knows.

use crate::DecimalMark;

/// Powers of ten, up to the 38 digits of a decimal.
pub(crate) const POW10: [u128; 39] = {
    let (mut powers, mut i) = ([1; 39], 1);
    while i < powers.len() {
        powers[i] = powers[i - 1] * 10;
        i += 1;
    }
    powers
};

/// Doubles tell apart all numbers of this many digits.
pub(crate) const DOUBLE_DIGITS: usize = 15;

/// A number's parts, as written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number<'a> {
    negative: bool,
    plus: bool,
    /// The digits before the mark, and any separators between thousands.
    whole: &'a [u8],
    pub fraction: &'a [u8],
    pub has_mark: bool,
    pub grouped: bool,
    pub exponent: Option<i32>,
}

/// What was cut from a number to give it a scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rest {
    Nothing,
    UnderHalf,
    HalfOrMore,
}

/// `text` cut after its leading digits.
pub(crate) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// Whether `text` starts with a minus, and what follows its sign.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// What follows a separator of thousands and three digits, if `text` starts with those.
fn after_group(text: &[u8], mark: DecimalMark) -> Option<&[u8]> {
    let separator: &[u8] = if mark == DecimalMark::Point { b"," } else { b"." };
    let separators = [separator, b"'", "\u{a0}".as_bytes(), "\u{202f}".as_bytes()];
    let (digits, rest) =
        split_digits(separators.iter().find_map(|separator| text.strip_prefix(*separator))?);
    (digits.len() == 3).then_some(rest)
}

impl<'a> Number<'a> {
    pub fn parse(text: &'a [u8], mark: DecimalMark) -> Option<Self> {
        let (negative, unsigned) = split_sign(text);
        let (first_group, mut rest) = split_digits(unsigned);
        if matches!(first_group, [b'1'..=b'9', ..]) && first_group.len() <= 3 && rest.len() > 3 {
            while let Some(later) = after_group(rest, mark) {
                rest = later;
            }
        }
        let whole = &unsigned[..unsigned.len() - rest.len()];
        let has_mark = rest.first() == Some(&mark.byte());
        let (fraction, rest) = if has_mark { split_digits(&rest[1..]) } else { (&[][..], rest) };
        let exponent = match rest {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            [] => None,
            [b'e' | b'E', power @ ..] => {
                Some(i32::from(str::from_utf8(power).ok()?.parse::<i16>().ok()?))
            }
            _ => return None,
        };
        let (plus, grouped) = (text[0] == b'+', whole.len() > first_group.len());
        Some(Self { negative, plus, whole, fraction, has_mark, grouped, exponent })
    }

    /// Whether it is written as codes are, so that its value alone would lose something: a
    /// postcode's leading zero or a phone number's plus.
    pub fn looks_like_code(&self) -> bool {
        let signed_amount = self.exponent.is_some() || (1..=6).contains(&self.fraction.len());
        matches!(self.whole, [b'0', _, ..]) || (self.plus && !signed_amount)
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + Clone + 'a {
        self.whole.iter().filter(|byte| byte.is_ascii_digit()).chain(self.fraction).copied()
    }

    fn written_whole_digits(&self) -> usize {
        match self.grouped {
            true => self.whole.iter().filter(|byte| byte.is_ascii_digit()).count(),
            false => self.whole.len(),
        }
    }

    /// How many digits a decimal type needs before its point.
    pub fn whole_digits(&self) -> usize {
        if self.whole == b"0" { 0 } else { self.written_whole_digits() }
    }

    /// How many digits lie between the first and the last that are not zero.
    pub fn significant_digits(&self) -> usize {
        let zero = |digit: &u8| *digit == b'0';
        let zeros =
            self.digits().take_while(zero).count() + self.digits().rev().take_while(zero).count();
        (self.written_whole_digits() + self.fraction.len()).saturating_sub(zeros)
    }

    /// The number times `10^scale`, cut towards zero; `None` past 38 digits.
    pub fn unscaled(&self, scale: u8) -> Option<(i128, Rest)> {
        let kept = self.written_whole_digits() as i64
            + i64::from(self.exponent.unwrap_or(0))
            + i64::from(scale);
        let mut digits = self.digits().map(|digit| digit - b'0');
        let (mut value, mut taken) = (0u128, 0);
        for digit in digits.by_ref().take(kept.max(0) as usize) {
            if value >= POW10[37] {
                return None;
            }
            value = value * 10 + u128::from(digit);
            taken += 1;
        }
        if value != 0 && kept > taken {
            value = value
                .checked_mul(*POW10.get((kept - taken) as usize)?)
                .filter(|&value| value < POW10[38])?;
        }
        let rest = match digits.next() {
            Some(5..) if kept >= 0 => Rest::HalfOrMore,
            Some(0) | None if digits.all(|digit| digit == 0) => Rest::Nothing,
            _ => Rest::UnderHalf,
        };
        Some((if self.negative { -(value as i128) } else { value as i128 }, rest))
    }

    pub fn is_negative(&self) -> bool {
        self.negative
    }

    /// The nearest float to `text`, which this was parsed from; `None` if it is beyond the type's
    /// range or too small to tell from zero.
    pub fn to_float<F: fast_float2::FastFloat + Into<f64>>(self, text: &[u8]) -> Option<F> {
        let value: F = fast_float2::parse(text).ok().filter(|_| !self.grouped).or_else(|| {
            let sign = if self.negative { "-" } else { "" };
            let digits: String = self.digits().map(char::from).collect();
            let power = i64::from(self.exponent.unwrap_or(0)) - self.fraction.len() as i64;
            fast_float2::parse(format!("{sign}{digits}e{power}")).ok()
        })?;
        let wide: f64 = value.into();
        (wide.is_finite() && (wide != 0.0 || self.significant_digits() == 0)).then_some(value)
    }

    /// Whether `double` gives these digits back when printed, so that it loses nothing.
    pub fn survives_as(&self, double: f64) -> bool {
        let count = self.significant_digits();
        if count == 0 || (count <= DOUBLE_DIGITS && double.is_normal()) {
            return true;
        }
        let same_digits = |printed: &str| {
            Number::parse(printed.as_bytes(), DecimalMark::Point).is_some_and(|printed| {
                let [theirs, ours] = [&printed, self]
                    .map(|number| number.digits().skip_while(|&digit| digit == b'0').take(count));
                printed.significant_digits() == count && theirs.eq(ours)
            })
        };
        // No double has more than 767 significant digits.
        same_digits(zmij::Buffer::new().format_finite(double))
            || (count < 768 && same_digits(&format!("{double:.0$e}", count - 1)))
    }
}

/// NaN or an infinity, as C, Python, R and Java print them.
pub(crate) fn non_finite(text: &[u8]) -> Option<f64> {
    let (negative, word) = split_sign(text);
    if word.eq_ignore_ascii_case(b"nan") {
        Some(f64::NAN)
    } else if word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"infinity") {
        Some(if negative { f64::NEG_INFINITY } else { f64::INFINITY })
    } else {
        None
    }
}
