//! Taking JSON values apart one level at a time. Values stay text, so numbers lose no digits.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde_json::value::RawValue;

use super::scan::{Key, Scanner};

/// A JSON value other than `null`, and its row in its column. A column lists them by row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell<'a> {
    pub row: usize,
    pub text: &'a str,
}

/// Why a value cannot be read.
#[derive(Debug)]
pub(super) struct Problem<'a> {
    /// A slice of the input, whose address tells the line.
    pub at: &'a str,
    pub cause: String,
}

pub(super) type Outcome<'a, T> = Result<T, Problem<'a>>;

impl<'a> Problem<'a> {
    pub fn expected(what: impl fmt::Display, found: &'a str) -> Problem<'a> {
        let start: String = found.chars().take(60).collect();
        let more = if start.len() < found.len() { "..." } else { "" };
        Problem { at: found, cause: format!("expected {what}, found {start}{more}") }
    }

    #[cold]
    fn malformed(object: &'a str) -> Problem<'a> {
        match serde_json::from_str::<&RawValue>(object) {
            Err(error) if object.starts_with('{') => Problem::syntax(error, object),
            _ => Problem::expected("an object", object),
        }
    }

    fn syntax(error: serde_json::Error, at: &'a str) -> Problem<'a> {
        Problem { at, cause: format!("invalid JSON: {error}").replace(" line 1 column", " byte") }
    }
}

/// A value without its quotes, if it has any.
#[inline]
pub(super) fn unquoted(value: &str) -> &str {
    if value.starts_with('"') { &value[1..value.len() - 1] } else { value }
}

/// The text of a string without its quotes and escapes, or any other value as it is written.
pub(super) fn content(value: &str) -> Outcome<'_, Cow<'_, str>> {
    if !value.starts_with('"') || !value.as_bytes().contains(&b'\\') {
        return Ok(unquoted(value).into());
    }
    serde_json::from_str(value).map(Cow::Owned).map_err(|error| Problem::syntax(error, value))
}

/// The members of an object: each key, still in its quotes, and its value.
pub(super) fn members_of(object: &str) -> Outcome<'_, Vec<(&str, &str)>> {
    let mut members = Vec::new();
    let scanned = Scanner::each_part(object, b"{}", |scanner| {
        members.push((scanner.key()?, scanner.value()?));
        Some(())
    });
    scanned.map(|()| members).ok_or_else(|| Problem::malformed(object))
}

/// The values of one key in a column of objects.
pub(super) struct Member<'a> {
    pub name: Cow<'a, str>,
    /// The key's first appearance.
    pub key: Key<'a>,
    pub cells: Vec<Cell<'a>>,
    last_row: Option<usize>,
}

/// Turns a column of objects into a column for each key, in the order of first appearance.
pub(super) fn split_objects<'a>(objects: &[Cell<'a>]) -> Outcome<'a, Vec<Member<'a>>> {
    let mut members: Vec<Member> = Vec::new();
    let mut by_name: HashMap<Cow<str>, usize> = HashMap::default();
    for &Cell { row, text: object } in objects {
        let (mut next, mut problem) = (0, None);
        let scanned = Scanner::each_part(object, b"{}", |scanner| {
            // Keys nearly always come in the same order, which spares the hashing.
            if !members.get(next).is_some_and(|member| scanner.likely_key(&member.key)) {
                let key = scanner.key()?;
                let name = content(key).map_err(|bad| problem = Some(bad)).ok()?;
                next = *by_name.entry(name).or_insert_with_key(|name| {
                    let cells =
                        Vec::with_capacity(if row == 0 { objects.len().min(1 << 12) } else { 0 });
                    let key = Key::new(key);
                    members.push(Member { name: name.clone(), key, cells, last_row: None });
                    members.len() - 1
                });
            }
            let (member, text) = (&mut members[next], scanner.value()?);
            next += 1;
            if member.last_row.replace(row) == Some(row) {
                let cause = format!("an object has the key {} twice", member.key.text);
                problem = Some(Problem { at: object, cause });
                return None;
            }
            if !text.starts_with('n') {
                member.cells.push(Cell { row, text });
            }
            Some(())
        });
        scanned.ok_or_else(|| problem.unwrap_or_else(|| Problem::malformed(object)))?;
    }
    Ok(members)
}

/// Turns a column of arrays into a column of all their items, and the length of each array.
pub(super) fn split_arrays<'a>(arrays: &[Cell<'a>]) -> Outcome<'a, (Vec<Cell<'a>>, Vec<usize>)> {
    let (mut items, mut lengths, mut row) = (Vec::new(), Vec::with_capacity(arrays.len()), 0);
    for array in arrays {
        let first = row;
        let scanned = Scanner::each_part(array.text, b"[]", |scanner| {
            let text = scanner.value()?;
            items.extend((!text.starts_with('n')).then_some(Cell { row, text }));
            row += 1;
            Some(())
        });
        scanned.ok_or_else(|| Problem::expected("an array", array.text))?;
        lengths.push(row - first);
    }
    Ok((items, lengths))
}
