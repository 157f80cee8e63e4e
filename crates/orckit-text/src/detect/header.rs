//! Tells a header from titles above it and from data.

use std::collections::HashSet;

use super::syntax::{Record, Trial};
use crate::value::moment::Moment;
use crate::value::number::{Number, non_finite};
use crate::{DecimalMark, value};

/// How many lines may stand above a header.
pub(super) const MOST_TITLES: usize = 100;
const ROWS_TO_COMPARE: usize = 30;

/// What a cell looks like, more loosely than types are guessed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// Nothing, or a placeholder.
    Blank,
    Number,
    Moment,
    /// Digits and punctuation: a price, a time of day, a phone number.
    Figure,
    Boolean,
    Text,
}

impl Class {
    pub fn of(cell: &[u8]) -> Self {
        let text = value::trim(cell);
        let letters = text.iter().any(u8::is_ascii_alphabetic);
        let digits = text.iter().any(u8::is_ascii_digit);
        if [DecimalMark::Point, DecimalMark::Comma]
            .iter()
            .any(|&mark| Number::parse(text, mark).is_some())
        {
            Self::Number
        } else if digits && Moment::parse(text).is_some() {
            Self::Moment
        } else if digits && !letters && !String::from_utf8_lossy(text).contains(char::is_alphabetic)
        {
            Self::Figure
        } else if value::boolean(text).is_some() {
            Self::Boolean
        } else if (text.is_ascii() && !letters)
            || text == br"\N"
            || value::is_null_word(text)
            || non_finite(text).is_some()
        {
            Self::Blank
        } else {
            Self::Text
        }
    }
}

/// Whether a record is a header, judged by the records below it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Likeness {
    Header,
    /// Text above text.
    Unknown,
    Data,
}

impl Trial {
    pub fn likeness(&self, index: usize) -> Likeness {
        let record = &self.records[index];
        // Files that were joined repeat their header.
        let repeats = |other: &Record| {
            self.cells(other).map(|cell| cell.text).eq(self.cells(record).map(|cell| cell.text))
        };
        let below: Vec<_> = self.records[index + 1..]
            .iter()
            .take(ROWS_TO_COMPARE)
            .filter(|other| !repeats(other))
            .collect();
        let (mut for_header, mut for_data, mut like_its_column, mut years) = (0, 0, 0, Vec::new());
        for (field, cell) in self.cells(record).enumerate() {
            let column: Vec<_> = below
                .iter()
                .filter_map(|other| self.cell(other, field))
                .map(|cell| cell.text)
                .collect();
            let classes: Vec<_> = column
                .iter()
                .map(|text| Class::of(text))
                .filter(|&class| class != Class::Blank)
                .collect();
            let usual = [Class::Number, Class::Moment, Class::Figure, Class::Boolean]
                .into_iter()
                .find(|class| {
                    2 * classes.iter().filter(|other| *other == class).count()
                        >= classes.len().max(1)
                });
            let most = |alike: &dyn Fn(&[u8]) -> bool| {
                2 * column.iter().filter(|text| alike(text)).count() > column.len()
            };
            match (Class::of(&cell.text), usual) {
                (Class::Blank, _) => like_its_column += usize::from(*cell.text == *br"\N"),
                (Class::Text, Some(_)) | (Class::Moment | Class::Figure, Some(Class::Number)) => {
                    for_header += 1
                }
                (Class::Text, None) => {
                    let patterned =
                        cell.text.iter().any(|&byte| byte.is_ascii_digit() || byte == b'@');
                    let alike = column.contains(&cell.text)
                        || (patterned && most(&|text| same_pattern(text, &cell.text)));
                    like_its_column += usize::from(alike);
                }
                _ => match year(&cell.text) {
                    Some(year_above)
                        if !column.is_empty() && !most(&|text| year(text).is_some()) =>
                    {
                        years.push(year_above)
                    }
                    _ => for_data += 1,
                },
            }
        }
        let in_order = years.len() > 1
            && (years.is_sorted_by(|a, b| a < b) || years.is_sorted_by(|a, b| a > b));
        if in_order {
            for_header += years.len();
        } else if for_header == 0 {
            for_data += years.len();
        }
        match (for_header, for_data) {
            _ if record.cells.is_empty() => Likeness::Data,
            _ if for_header > for_data => Likeness::Header,
            (0, 0) if like_its_column == 0 => Likeness::Unknown,
            _ => Likeness::Data,
        }
    }

    pub fn filled_cells(&self, record: &Record) -> usize {
        self.cells(record).filter(|cell| !cell.text.trim_ascii().is_empty()).count()
    }

    /// Whether the last cell is empty and unquoted, as a delimiter at the end of the line makes it.
    pub fn ends_empty(&self, record: &Record) -> bool {
        record.cells.len() > 1 && self.cells(record).next_back().is_some_and(|cell| cell.is_blank())
    }

    /// Whether a record has as many fields as the rows, give or take a delimiter at the end.
    fn has_table_width(&self, record: &Record) -> bool {
        let rows_end_empty = || {
            self.records
                .iter()
                .filter(|row| row.cells.len() == self.fields)
                .all(|row| self.ends_empty(row))
        };
        match record.cells.len() {
            len if len == self.fields + 1 => self.ends_empty(record),
            len if len + 1 == self.fields => len > 1 && rows_end_empty(),
            len => len == self.fields,
        }
    }

    /// Whether a record could be a title, a comment or a `Key:,value` line.
    pub fn is_title_like(&self, record: &Record) -> bool {
        let remark =
            |text: &[u8]| text.ends_with(b":") || (text.starts_with(b"#") && text.len() > 1);
        !self.has_table_width(record)
            || 2 * self.filled_cells(record) <= self.most_filled
            || self.cell(record, 0).is_some_and(|cell| remark(cell.text.trim_ascii()))
    }

    /// The header's position if there are titles above it. Lines are given up as titles only on
    /// good evidence, since they might be a damaged header or damaged rows.
    pub fn header_below_titles(&self) -> Option<usize> {
        if let Some(index) = self.lone_header_below_titles() {
            return Some(index);
        }
        let first_full =
            self.records.iter().take(MOST_TITLES).position(|record| !self.is_title_like(record));
        let first_wide =
            self.records.iter().take(MOST_TITLES).position(|record| self.has_table_width(record));
        [first_full, first_wide].into_iter().flatten().filter(|&index| index > 0).find(|&index| {
            let titles = &self.records[..index];
            let plainly_titles =
                self.fields > 2 && titles.iter().all(|title| self.filled_cells(title) <= 1);
            let is_comment =
                |title| self.cell(title, 0).is_some_and(|cell| cell.text.starts_with(b"# "));
            match self.likeness(index) {
                Likeness::Header => true,
                Likeness::Unknown if self.fields == 1 => titles.iter().all(is_comment),
                Likeness::Unknown => plainly_titles || self.records[index].after_blank_line,
                Likeness::Data => false,
            }
        })
    }

    /// In one column a title is as wide as a row, so it takes all of these to tell: lines of text,
    /// a blank line, one more of text, and below that only numbers, dates or the like.
    fn lone_header_below_titles(&self) -> Option<usize> {
        let is_text =
            |record: &&Record| self.cells(record).any(|cell| Class::of(&cell.text) == Class::Text);
        let records = if self.fields == 1 { &self.records[..] } else { &[] };
        let index = records.iter().take(MOST_TITLES).take_while(is_text).count().checked_sub(1)?;
        let is_header = index > 0
            && records[index].after_blank_line
            && !records[index + 1..].iter().any(|record| is_text(&record))
            && self.likeness(index) == Likeness::Header;
        is_header.then_some(index)
    }

    /// Whether the header at `index` may as well be a row or, in one column, a title.
    pub fn is_doubtful_header(&self, index: usize) -> bool {
        self.likeness(index) == Likeness::Unknown
            || (self.fields == 1 && self.likeness(index + 1) == Likeness::Header)
    }

    /// The column names that a record gives: trimmed, none empty and no two alike.
    pub fn names(&self, record: &Record) -> Vec<String> {
        let given: Vec<String> = self
            .cells(record)
            .map(|cell| String::from_utf8_lossy(&cell.text).trim().into())
            .collect();
        // Hive ignores case, so names that differ only in case clash too.
        let reserved: HashSet<String> = given.iter().map(|name| name.to_lowercase()).collect();
        let mut repeats = std::collections::HashMap::new();
        let unique = |(position, name): (usize, String)| {
            let name = if name.is_empty() { format!("_col{position}") } else { name };
            let seen = repeats.entry(name.to_lowercase()).or_insert(0);
            loop {
                *seen += 1;
                let candidate = format!("{name}_{seen}");
                if *seen == 1 {
                    return name;
                } else if !reserved.contains(&candidate.to_lowercase()) {
                    return candidate;
                }
            }
        };
        given.into_iter().enumerate().map(unique).collect()
    }
}

fn year(text: &[u8]) -> Option<u32> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok().filter(|year| (1800..2200).contains(year))
}

/// Whether two cells are both addresses, or codes with their digits in the same places.
fn same_pattern(a: &[u8], b: &[u8]) -> bool {
    (a.contains(&b'@') && b.contains(&b'@'))
        || a.iter().map(u8::is_ascii_digit).eq(b.iter().map(u8::is_ascii_digit))
}
