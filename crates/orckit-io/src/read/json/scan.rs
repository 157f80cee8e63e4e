//! Finding where JSON values end, and the parts of objects and arrays.
//!
//! Very deep values, and the wording of every error, are left to `serde_json`.

use serde_json::value::RawValue;

const MAX_DEPTH: usize = 64;
const ONES: u64 = u64::MAX / 255;

/// A valid key in its quotes, prepared for quick comparison.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub text: &'a str,
    /// Its first 16 bytes, and which bits of those it has.
    head: u128,
    mask: u128,
}

impl<'a> Key<'a> {
    pub fn new(text: &'a str) -> Key<'a> {
        let head = &text.as_bytes()[..text.len().min(16)];
        let word = head.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
        Key { text, head: word, mask: u128::MAX >> (128 - 8 * head.len()) }
    }

    #[inline(always)]
    fn starts(&self, bytes: &[u8]) -> bool {
        match bytes.first_chunk() {
            Some(head) if self.text.len() <= 16 => {
                u128::from_le_bytes(*head) & self.mask == self.head
            }
            _ => bytes.starts_with(self.text.as_bytes()),
        }
    }
}

/// A place in a text. Each step gives `None` if the text is not valid JSON there.
pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    /// Shows `visit` the scanner at each part of `text`, which is one object or array as
    /// `brackets` says. `visit` must take the part.
    #[inline(always)]
    pub fn each_part(
        text: &'a str,
        brackets: &[u8; 2],
        visit: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let mut scanner = Scanner { text, at: 0 };
        scanner.parts(brackets, visit)?;
        scanner.peek().is_none().then_some(())
    }

    /// Takes a key and its colon, if it is `key`.
    #[inline(always)]
    pub fn likely_key(&mut self, key: &Key) -> bool {
        let start = self.at;
        let found = key.starts(self.rest()) && {
            self.at += key.text.len();
            self.take(b':')
        };
        self.at = if found { self.at } else { start };
        found
    }

    /// Takes a key, in its quotes, and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Option<&'a str> {
        let start = self.at;
        self.at += string_length(self.rest())?;
        self.text.get(start..self.at).filter(|_| self.take(b':'))
    }

    #[inline(always)]
    pub fn value(&mut self) -> Option<&'a str> {
        self.peek()?;
        let start = self.at;
        self.skip_value(0)?;
        self.text.get(start..self.at)
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is no space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ 0x21.. => return Some(byte),
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    fn parts(
        &mut self,
        &[open, close]: &[u8; 2],
        mut visit: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open).then_some(())?;
        if self.take(close) {
            return Some(());
        }
        loop {
            visit(self)?;
            if !self.take(b',') {
                return self.take(close).then_some(());
            }
            self.peek()?;
        }
    }

    #[inline(always)]
    fn skip_value(&mut self, depth: usize) -> Option<()> {
        self.at += match self.rest() {
            bytes @ [b'"', ..] => string_length(bytes)?,
            bytes @ [b'-' | b'0'..=b'9', ..] => number_length(bytes)?,
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => return self.skip_nested(depth + 1),
        };
        Some(())
    }

    #[inline(never)]
    fn skip_nested(&mut self, depth: usize) -> Option<()> {
        let is_object = self.rest().first() == Some(&b'{');
        if depth > MAX_DEPTH {
            let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
            self.at += RawValue::get(values.next()?.ok()?).len();
            return Some(());
        }
        self.parts(if is_object { b"{}" } else { b"[]" }, |scanner| {
            if is_object {
                scanner.key()?;
                scanner.peek()?;
            }
            scanner.skip_value(depth)
        })
    }
}

/// The place of the first byte from `start` on whose high bit `flags` sets in its word. The text
/// is taken to end in zeros, which `flags` must flag.
#[inline(always)]
fn first_flagged(bytes: &[u8], mut start: usize, flags: impl Fn(u64) -> u64) -> usize {
    loop {
        let word = match bytes[start..].first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => bytes[start..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        match flags(word) & ONES << 7 {
            0 => start += 8,
            found => return start + found.trailing_zeros() as usize / 8,
        }
    }
}

#[inline(always)]
fn string_length(bytes: &[u8]) -> Option<usize> {
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut end = (bytes.first() == Some(&b'"')).then_some(1)?;
    loop {
        end = first_flagged(bytes, end, |w| equal(w, b'"') | equal(w, b'\\') | below(w, b' '));
        end += match &bytes[end..] {
            [b'"', ..] => return Some(end + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', code @ ..] if code.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

#[inline(always)]
fn number_length(bytes: &[u8]) -> Option<usize> {
    let digits_from = |start: usize| {
        let not_digit = |word: u64| (word ^ (ONES * 0x30)).wrapping_add(ONES * 0x76) | word;
        Some(first_flagged(bytes, start, not_digit)).filter(|&end| end > start)
    };
    let start = usize::from(bytes[0] == b'-');
    let mut end = digits_from(start).filter(|&end| end == start + 1 || bytes[start] != b'0')?;
    if bytes.get(end) == Some(&b'.') {
        end = digits_from(end + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(end) {
        end = digits_from(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_serde_json_on_objects_with_random_faults() {
        let object = r#"{"a":-10.5e+3, "b" : "longer than éight","c\n":[1,{"d":"\"\u00e9"},[ ]],"e":null,"f":0,"g":false}"#;
        let mut random = fastrand::Rng::with_seed(1);
        let mut valid = 0;
        for _ in 0..20_000 {
            let mut text: Vec<char> = object.chars().collect();
            for _ in 0..random.usize(..3) {
                let at = random.usize(1..text.len());
                let with = random.choice("{}[]\",:\\ \t\u{c}0-.eé".chars().collect::<Vec<_>>());
                text.splice(at..at + random.usize(..2), with.filter(|_| random.bool()));
            }
            let text = String::from_iter(text);
            let (mut found, likely) = (BTreeMap::<String, _>::new(), Key::new("\"a\""));
            let scanned = Scanner::each_part(&text, b"{}", |scanner| {
                let key = if scanner.likely_key(&likely) { likely.text } else { scanner.key()? };
                found.insert(serde_json::from_str(key).unwrap(), scanner.value()?);
                Some(())
            });
            let found = scanned.map(|()| found);
            let expected = serde_json::from_str::<BTreeMap<String, &RawValue>>(&text).ok();
            let expected = expected
                .map(|map| map.into_iter().map(|(key, value)| (key, value.get())).collect());
            valid += usize::from(found.is_some());
            assert_eq!(found, expected, "{text}");
        }
        assert!((5_000..18_000).contains(&valid), "{valid}");
    }
}
