//! Any bytes as delimited text. It must split as the `csv` crate splits it, and whatever types are
//! guessed, no value may change.

#![no_main]

use arrow_array::RecordBatch;
use libfuzzer_sys::fuzz_target;
use orckit_core::{Type, arrow_schema, columns_of};
use orckit_fuzz::arrays;
use orckit_fuzz::cells::SPELLINGS;
use orckit_fuzz::choices::{Choices, rarely};
use orckit_fuzz::table::{Value, invent_type};
use orckit_text::{Error, HiveFormat, Input, ReadOptions, Reader, ReaderBuilder};

/// Longer than a block of the reader, and than the sample that it guesses from.
const LONG_TEXT: usize = 1200 << 10;

fuzz_target!(init: orckit_fuzz::use_one_thread(), |input: &[u8]| {
    let (mut choices, text) = Choices::split(input, 16);
    let mode = choices.below(8);
    let len = if rarely(input, 4096) { LONG_TEXT } else { choices.pick(&[0, 0, 0, 0, 0, 1500]) };
    let text = &choices.stretch(text, len);
    match mode {
        0..=2 => with_all_guessed(text, &mut choices),
        3..=5 => with_given_dialect(text, &mut choices),
        _ => with_given_types(text, &mut choices),
    }
});

fn input(text: &[u8]) -> Input {
    Input::bytes("fuzzed", text.to_vec())
}

fn read(
    builder: ReaderBuilder,
    choices: &mut Choices,
) -> Result<(Reader, Vec<RecordBatch>), Error> {
    let builder = builder.with_layout(arrays::invent_layout(choices));
    let (mut reader, mut batches) = (builder.with_restarts(choices.flag()).build()?, Vec::new());
    for batch in &mut reader {
        match batch {
            Err(Error::Restart) => batches.clear(),
            batch => batches.push(batch?),
        }
    }
    batches.iter().for_each(arrays::validate);
    Ok((reader, batches))
}

fn with_all_guessed(text: &[u8], choices: &mut Choices) {
    let Ok((reader, batches)) = read(ReaderBuilder::new(input(text)), choices) else { return };
    let dialect = reader.dialect();
    let is_plain = dialect.escape.is_none() && !dialect.space_after_delimiter;
    if let [delimiter] = dialect.delimiter[..]
        && is_plain
        && reader.report().skipped_lines == 0
        && let Some(rows) = split(text, delimiter, dialect.quote)
    {
        assert_same_rows(&reader, &batches, &rows[usize::from(dialect.header).min(rows.len())..]);
    }
}

fn with_given_dialect(text: &[u8], choices: &mut Choices) {
    let (delimiter, quote) = (choices.pick(b",;\t|"), choices.pick(&[Some(b'"'), None]));
    let options = ReadOptions {
        delimiter: Some(vec![delimiter]),
        quote: Some(quote),
        escape: Some(None),
        header: Some(false),
        skip_lines: Some(0),
        trailing_delimiter: Some(false),
        space_after_delimiter: Some(false),
        ..ReadOptions::default()
    };
    let outcome = read(ReaderBuilder::new(input(text)).with_options(options), choices);
    let Some(rows) = split(text, delimiter, quote) else { return };
    let has_value = rows.iter().flatten().any(|cell| !is_blank(cell.as_bytes()));
    let is_table = has_value && rows.iter().all(|row| row.len() == rows[0].len());
    match outcome {
        Ok((reader, batches)) => assert_same_rows(&reader, &batches, &rows),
        Err(error) => assert!(!is_table, "a sound table is refused: {error}"),
    }
}

/// There is no reference for these rules, so only the arrays are checked.
fn with_given_types(text: &[u8], choices: &mut Choices) {
    let kind = choices.below(4);
    let column = |index| (format!("c{index}"), invent_type(choices, 2));
    let schema = arrow_schema(&(0..2).map(column).collect::<Vec<_>>(), Default::default());
    let hive = |format| ReaderBuilder::hive(input(text), schema.clone(), format);
    let builder = match kind {
        0 => hive(HiveFormat::open_csv()),
        1 => hive(HiveFormat { delimiter: b',', escape: Some(b'\\'), ..HiveFormat::default() }),
        2 => hive(HiveFormat::default()),
        _ => ReaderBuilder::new(input(text)).with_schema(schema).with_rejects(true),
    };
    _ = read(builder, choices);
}

/// The rows by the `csv` crate; `None` for text on which the two differ by design.
fn split(text: &[u8], delimiter: u8, quote: Option<u8>) -> Option<Vec<csv::StringRecord>> {
    let text = str::from_utf8(text).ok()?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let names_delimiter = text.to_ascii_lowercase().trim_start_matches('"').starts_with("sep=");
    let is_not_text = text.contains(['\0', '\u{feff}']);
    let has_stray_quote =
        quote.is_some_and(|quote| !quotes_close(text.as_bytes(), delimiter, quote));
    if names_delimiter || is_not_text || has_stray_quote {
        return None;
    }
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    builder.quoting(quote.is_some()).quote(quote.unwrap_or_default());
    Some(builder.from_reader(text.as_bytes()).records().map(Result::unwrap).collect())
}

/// Whether every field that opens with a quote ends with one. The `csv` crate forgives the others.
fn quotes_close(text: &[u8], delimiter: u8, quote: u8) -> bool {
    let (mut quoted_field, mut inside, mut at_start) = (false, false, true);
    for &byte in text {
        quoted_field = if at_start { byte == quote } else { quoted_field };
        at_start = !inside && [delimiter, b'\n', b'\r'].contains(&byte);
        if quoted_field && byte == quote {
            inside = !inside;
        } else if quoted_field && !inside && !at_start {
            return false;
        }
    }
    !inside
}

/// Spaces, or the mark with which DOS ends a file.
fn is_blank(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii(), b"" | b"\x1a")
}

fn assert_same_rows(reader: &Reader, batches: &[RecordBatch], rows: &[csv::StringRecord]) {
    let fields: Vec<(String, Type)> = columns_of(&reader.schema()).unwrap();
    let columns: Vec<_> = (0..fields.len()).map(|at| arrays::column_of(batches, at)).collect();
    // Each side skips some of the rows that hold nothing, so rows are paired without any of those.
    let is_void = |value: &Value| match value {
        Value::Bytes(text) => is_blank(text) || text == br"\N",
        other => *other == Value::Null,
    };
    let count = batches.iter().map(RecordBatch::num_rows).sum();
    let found: Vec<_> =
        (0..count).filter(|&row| !columns.iter().all(|c| is_void(&c[row]))).collect();
    let says_nothing = |row: &csv::StringRecord| {
        let types = fields.iter().map(|(_, ty)| ty).chain(std::iter::repeat(&Type::String));
        row.iter().zip(types).all(|(cell, ty)| {
            is_blank(cell.as_bytes()) || SPELLINGS[0].agrees(cell, &Value::Null, ty)
        })
    };
    let rows: Vec<_> = rows.iter().filter(|row| !says_nothing(row)).collect();
    let paired = || rows.iter().zip(&found);
    for (at, ((name, ty), values)) in fields.iter().zip(&columns).enumerate() {
        let changed = SPELLINGS.map(|spelling| {
            let mut cells = paired().map(|(row, &index)| (row.get(at), &values[index]));
            cells.find(|(cell, value)| !cell.is_some_and(|cell| spelling.agrees(cell, value, ty)))
        });
        assert!(changed.contains(&None), "column {name} of {ty} changed a cell: {changed:?}");
    }
    assert_eq!(found.len(), rows.len(), "the number of rows");
    let lost = rows
        .iter()
        .find(|row| row.iter().skip(fields.len()).any(|cell| !is_blank(cell.as_bytes())));
    assert_eq!(lost, None, "a row has more than {} fields", fields.len());
}
