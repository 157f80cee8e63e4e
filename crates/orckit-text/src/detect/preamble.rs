//! Reads the start of an input: its dialect, its header, and where its rows begin.

use std::collections::HashSet;

use super::header::{Likeness, MOST_TITLES};
use super::syntax::{Trial, best_trial};
use crate::error::excerpt;
use crate::input::Source;
use crate::split::{CellBuffer, Tokenizer, lines};
use crate::{Dialect, Error, HiveFormat, MAX_COLUMNS, MAX_ROW_BYTES, Problem, ReadOptions, Result};

const FIRST_LOOK: usize = 64 << 10;
const FEWEST_RECORDS: usize = 8;

/// What the schema or an earlier input says about this one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expected<'a> {
    pub names: Option<&'a [String]>,
    /// The dialect of the first input.
    pub like: Option<&'a Dialect>,
}

/// All that precedes the rows of one input.
#[derive(Clone, Debug, Default)]
pub(crate) struct Preamble {
    pub dialect: Dialect,
    /// The header's names.
    pub names: Option<Vec<String>>,
    /// Whether the header was assumed, being text above text, and may be a row or a title.
    pub header_assumed: bool,
    /// Fields in a row; 0 if the input holds nothing.
    pub fields: usize,
    /// Where the rows start, and how many lines come before.
    pub start: u64,
    pub lines: u64,
    /// How many of those lines are not the header, and the first that is not blank.
    pub skipped_lines: u64,
    pub title: Option<String>,
    /// The mean length of the first rows.
    pub row_len: usize,
    pub has_quoted_cells: bool,
}

/// The start of an input's text.
struct Head {
    /// If `complete`, this ends with a line end, added if need be.
    text: Vec<u8>,
    complete: bool,
    len: usize,
    /// Where the text starts, after any byte-order mark.
    first: usize,
}

impl Head {
    /// Gives ever more of the text to `examine`, until it has seen enough or the limit is reached.
    fn examine<T>(
        source: &Source,
        mut examine: impl FnMut(&Self, bool) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut wanted = FIRST_LOOK;
        loop {
            let mut text = source.head(wanted)?;
            let (len, complete) = (text.len(), text.len() < wanted);
            let first = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            if complete && len > first && !lines::is_break(text[len - 1]) {
                text.push(b'\n');
            } else if !complete && text.ends_with(b"\r") {
                text.pop();
            }
            let last_chance = complete || wanted >= MAX_ROW_BYTES;
            match examine(&Self { text, complete, len, first }, last_chance)? {
                Some(found) => return Ok(found),
                None if last_chance => {
                    return Err(Error::Row {
                        file: source.name().into(),
                        line: 1,
                        problem: Problem::TooLong.into(),
                    });
                }
                None => wanted *= 4,
            }
        }
    }

    /// The position `count` lines into the text, if the head reaches that far or is complete.
    fn skip_lines(&self, count: u64) -> Option<usize> {
        let skipped = (0..count).try_fold(self.first, |at, _| lines::next_line(&self.text, at));
        skipped.or(self.complete.then_some(self.text.len()))
    }
}

impl Preamble {
    pub fn detect(source: &Source, options: &ReadOptions, expected: Expected) -> Result<Self> {
        let mut preamble = Head::examine(source, |head, last_chance| {
            refuse_unmarked_utf16(source, &head.text)?;
            let Some(mut start) = head.skip_lines(options.skip_lines.unwrap_or(0)) else {
                return Ok(None);
            };
            let mut end = head.text.len();
            if head.complete {
                end = lines::Footer { lines: options.skip_footer, ignore_blank_end: true }
                    .start(&head.text)
                    .max(start);
            }
            let announced = announced_delimiter(&head.text[start..end]);
            if announced.is_some() {
                start = lines::next_line(&head.text, start).unwrap_or(end);
            }
            let delimiter = options
                .delimiter
                .as_deref()
                .or(announced)
                .or(expected.like.map(|like| &like.delimiter[..]));
            let fields = expected.names.map(<[_]>::len);
            let trial =
                best_trial(&head.text[start..end], head.complete, options, delimiter, fields);
            let wanted = if head.len > 4 << 20 { 2 } else { FEWEST_RECORDS };
            if !head.complete && trial.records.len() < if last_chance { 1 } else { wanted } {
                return Ok(None);
            }
            Self::of(source, head, start, &trial, options, expected).map(Some)
        })?;
        preamble.dialect.encoding = source.encoding();
        preamble.dialect.compression = source.compression();
        if preamble.fields > MAX_COLUMNS {
            let reason = format!(
                "its rows have {} fields, and the limit is {MAX_COLUMNS}; check --delimiter",
                preamble.fields
            );
            return Err(source.refusal(reason));
        }
        Ok(preamble)
    }

    /// `trial` is of the head's text from `start`.
    fn of(
        source: &Source,
        head: &Head,
        start: usize,
        trial: &Trial,
        options: &ReadOptions,
        expected: Expected,
    ) -> Result<Self> {
        let header = find_header(source, trial, options, expected)?;
        let rows = &trial.records[header.map_or(0, |index| index + 1)..];
        let header_assumed = options.header.is_none()
            && expected.names.is_none()
            && !rows.is_empty()
            && header.is_some_and(|index| trial.is_doubtful_header(index));
        let header = header.map(|index| &trial.records[index]);
        let mut names = header.map(|record| trial.names(record));
        let (title_end, rows_start) = match (header, rows.first()) {
            (Some(record), _) => (start + record.bytes.start, start + record.bytes.end),
            // Under a schema of one column, leading blank lines are nulls.
            (None, Some(first)) if options.schema.is_none() => {
                (start + first.bytes.start, start + first.bytes.start)
            }
            (None, _) => (start, start),
        };
        let skipped_lines = lines::count(&head.text[..title_end]);
        if header.is_some_and(|record| record.undecodable) {
            let problem = Problem::Encoding(source.encoding()).into();
            return Err(Error::Row {
                file: source.name().into(),
                line: skipped_lines + 1,
                problem,
            });
        }

        let mut full_rows = rows.iter().filter(|row| row.cells.len() == trial.fields);
        let rows_end_empty = full_rows.all(|row| trial.ends_empty(row));
        let header_ends_empty = header.is_some_and(|record| trial.ends_empty(record));
        let known_fields = match &names {
            Some(names) => Some(names.len() - usize::from(header_ends_empty)),
            None => expected.names.map(<[_]>::len),
        };
        let seems_trailing = rows_end_empty
            && trial.fields > 1
            && known_fields.is_none_or(|known| known + 1 == trial.fields);
        let trailing_delimiter = options.trailing_delimiter.unwrap_or(seems_trailing);
        if let Some(names) = &mut names
            && header_ends_empty
            && (trailing_delimiter || names.len() == trial.fields + 1)
        {
            names.pop();
        }
        let like_first = rows.iter().filter(|row| row.cells.len() == rows[0].cells.len()).count();
        let fields = match (&names, expected.names) {
            (Some(names), _) => names.len(),
            (None, Some(names)) => names.len(),
            (None, None) if rows.is_empty() => 0,
            // Where two widths are equally common, the later rows are the odd ones.
            (None, None) if !trailing_delimiter && 2 * like_first >= rows.len() => {
                rows[0].cells.len().max(1)
            }
            (None, None) => (trial.fields - usize::from(trailing_delimiter)).max(1),
        };
        let above = head.text[head.first..title_end].trim_ascii_start();
        Ok(Self {
            dialect: Dialect {
                header: header.is_some(),
                trailing_delimiter,
                ..trial.dialect.clone()
            },
            names,
            header_assumed,
            fields,
            start: rows_start.min(head.len) as u64,
            lines: lines::count(&head.text[..rows_start]),
            skipped_lines,
            title: above
                .split(|&byte| lines::is_break(byte))
                .next()
                .filter(|line| !line.is_empty())
                .map(excerpt),
            row_len: rows
                .iter()
                .map(|row| row.bytes.len())
                .sum::<usize>()
                .checked_div(rows.len())
                .unwrap_or(fields + 1),
            has_quoted_cells: trial.quoted_cells() > 0,
        })
    }

    /// Nothing is guessed about a Hive table; its first lines only show how long rows are.
    pub fn of_hive_table(source: &Source, format: &HiveFormat, columns: usize) -> Result<Self> {
        let mut dialect = Dialect {
            delimiter: vec![format.delimiter],
            quote: format.quote,
            escape: format.escape.filter(|&escape| Some(escape) != format.quote),
            encoding: source.encoding(),
            compression: source.compression(),
            ..Dialect::default()
        };
        Head::examine(source, |head, _| {
            let Some(start) = head.skip_lines(format.header_lines) else { return Ok(None) };
            let (rows, mut first) = (&head.text[start..], CellBuffer::default());
            let mut tokenizer = Tokenizer::new(&dialect);
            tokenizer.lenient = true;
            let has_row =
                tokenizer.record(rows, 0, &mut first).is_ok() && !format.last_column_takes_rest;
            dialect.trailing_delimiter =
                has_row && first.len() > columns && first.get(first.len() - 1).is_blank();
            let fields = if has_row {
                first.len() - usize::from(dialect.trailing_delimiter)
            } else {
                columns
            };
            let lines = lines::count(&head.text[..start]);
            Ok(Some(Self {
                dialect: dialect.clone(),
                fields: fields.max(columns),
                start: start.min(head.len) as u64,
                lines,
                skipped_lines: lines,
                row_len: (rows.len() / lines::count(rows).max(1) as usize).max(1),
                ..Self::default()
            }))
        })
    }
}

/// The position of the header among the trial's records.
fn find_header(
    source: &Source,
    trial: &Trial,
    options: &ReadOptions,
    expected: Expected,
) -> Result<Option<usize>> {
    let headerless_table =
        options.schema.is_none() && expected.like.is_some_and(|like| !like.header);
    if trial.records.is_empty() || options.header == Some(false) || headerless_table {
        return Ok(None);
    }
    let most_titles = if options.skip_lines.is_some() { 0 } else { MOST_TITLES };
    let index = (most_titles > 0).then(|| trial.header_below_titles()).flatten().unwrap_or(0);
    let likeness = if index > 0 { Likeness::Header } else { trial.likeness(0) };
    let usually_header = likeness == Likeness::Unknown && trial.dialect.delimiter != [1];
    let forced = options.header == Some(true) && !trial.records[index].cells.is_empty();
    let Some(names) = expected.names else {
        return Ok((forced || likeness == Likeness::Header || usually_header).then_some(index));
    };

    let names: HashSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let matches = |index: usize| {
        let cells = trial.cells(&trial.records[index]);
        cells
            .filter(|cell| {
                names.contains(&String::from_utf8_lossy(&cell.text).trim().to_lowercase())
            })
            .count()
    };
    let titles = trial
        .records
        .iter()
        .take(most_titles)
        .take_while(|record| trial.is_title_like(record))
        .count();
    if let Some(index) =
        (0..trial.records.len().min(titles + 1)).find(|&index| 2 * matches(index) > names.len())
    {
        return Ok(Some(index));
    }
    let like_a_header =
        likeness == Likeness::Header || (usually_header && options.schema.is_none());
    if forced || (matches(index) > 0 && likeness != Likeness::Data) {
        Ok(Some(index))
    } else if like_a_header && !trial.records[index].undecodable {
        let names = excerpt(trial.names(&trial.records[index]).join(", ").as_bytes());
        Err(source.refusal(format!(
            "its header ({names:?}) names none of the table's columns; \
             pass --header to match them by position, or --no-header if that line is data"
        )))
    } else {
        Ok(None)
    }
}

/// The delimiter that Excel's `sep=;` line names.
fn announced_delimiter(text: &[u8]) -> Option<&[u8]> {
    let line = lines::trim_break(&text[..lines::next_line(text, 0)?]);
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (key, delimiter) = line.split_at_checked(4)?;
    (key.eq_ignore_ascii_case(b"sep=") && delimiter.len() == 1).then_some(delimiter)
}

/// ASCII in UTF-16 is also valid UTF-8, with a NUL beside each character.
fn refuse_unmarked_utf16(source: &Source, text: &[u8]) -> Result<()> {
    let pairs = text[..text.len().min(256)].as_chunks::<2>().0;
    for (name, high) in [("utf-16le", 1), ("utf-16be", 0)] {
        if 2 * pairs.iter().filter(|pair| pair[high] == 0 && pair[1 - high] != 0).count()
            > pairs.len().max(2)
        {
            let reason = format!(
                "line 1 looks like UTF-16 without a byte-order mark; pass --encoding {name}"
            );
            return Err(source.refusal(reason));
        }
    }
    Ok(())
}
