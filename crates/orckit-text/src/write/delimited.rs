//! Rows as CSV and its relatives, quoted only where the reader needs it.

use std::sync::OnceLock;

use arrow_schema::Schema;

use super::cell::{CellStyle, bare, in_scalars};
use super::shortcut::{PlainText, Shortcuts};
use super::tile::{Field, LineStyle, write_lines};
use super::values::{Kind, Values};
use super::{Render, WriteOptions};
use crate::error::excerpt;
use crate::{Error, Result};

struct Quoter<'a> {
    options: &'a WriteOptions,
    /// The bytes that an unquoted field cannot hold.
    special: [u8; 4],
    /// The first field that needed quotes when there are none.
    refused: OnceLock<(String, String)>,
}

impl<'a> Quoter<'a> {
    fn new(options: &'a WriteOptions) -> Self {
        let special = [options.delimiter[0], options.quote.unwrap_or(b'\n'), b'\n', b'\r'];
        Self { options, special, refused: OnceLock::new() }
    }

    #[inline(always)]
    fn needs_quotes(&self, text: &[u8]) -> bool {
        let [a, b, c, d] = self.special;
        let special = text
            .iter()
            .fold(false, |any, &byte| any | (byte == a) | (byte == b) | (byte == c) | (byte == d));
        // With no header to show otherwise, a leading space could pass for part of the delimiter.
        let spaced =
            !self.options.header && self.options.quote.is_some() && text.first() == Some(&b' ');
        special || spaced || self.reads_as_null(text)
    }

    #[inline(always)]
    fn reads_as_null(&self, text: &[u8]) -> bool {
        let default_marker = text.is_empty() || text == br"\N";
        (default_marker && self.options.quote.is_some()) || text == self.options.null.as_bytes()
    }

    #[inline(always)]
    fn write(&self, column: &str, text: &[u8], out: &mut Vec<u8>) {
        if self.needs_quotes(text) {
            self.write_quoted(column, text, out)
        } else {
            out.extend_from_slice(text)
        }
    }

    fn write_quoted(&self, column: &str, text: &[u8], out: &mut Vec<u8>) {
        match self.options.quote {
            Some(quote) => quoted(out, text, quote, quote),
            None => _ = self.refused.get_or_init(|| (column.into(), excerpt(text))),
        }
    }

    /// Whether a number, date or boolean could need quotes.
    fn clashes_with_scalars(&self) -> bool {
        let null = self.options.null.as_bytes();
        self.special.into_iter().any(in_scalars)
            || null.iter().any(u8::is_ascii_digit)
            || null.ends_with(b"inf")
            || null == b"NaN"
    }

    fn render<'q>(&'q self, column: &'q str, kind: Kind) -> Render<'q> {
        match kind {
            Kind::Text(texts, _) => {
                Box::new(move |row, out| self.write(column, texts.get(row).as_bytes(), out))
            }
            Kind::List(..) | Kind::Map(..) | Kind::Struct(_) | Kind::Union(..) => {
                self.checked(column, kind)
            }
            _ if self.clashes_with_scalars() => self.checked(column, kind),
            _ => bare(kind, CellStyle::Plain),
        }
    }

    /// Renders a value, and again in quotes if it turns out to need them.
    fn checked<'q>(&'q self, column: &'q str, kind: Kind) -> Render<'q> {
        let render = bare(kind, CellStyle::Plain);
        Box::new(move |row, out| {
            let start = out.len();
            render(row, out);
            if self.needs_quotes(&out[start..]) {
                let text = out.split_off(start);
                self.write_quoted(column, &text, out);
            }
        })
    }

    fn finish(&self) -> Result<()> {
        self.refused.get().map_or(Ok(()), |(column, text)| {
            Err(Error::Value(format!(
                "column {column:?} holds {text:?}, which would not read back without quotes; \
                 allow quotes, or choose another delimiter or null marker"
            )))
        })
    }
}

/// Appends `text` in quotes, with each `quote` and `escape` in it doubled.
pub(super) fn quoted(out: &mut Vec<u8>, text: &[u8], quote: u8, escape: u8) {
    out.push(quote);
    let mut start = 0;
    for at in memchr::memchr2_iter(quote, escape, text) {
        out.extend_from_slice(&text[start..=at]);
        start = at;
    }
    out.extend_from_slice(&text[start..]);
    out.push(quote);
}

/// The header line, or nothing if there is to be none.
pub(super) fn header(schema: &Schema, options: &WriteOptions) -> Result<Vec<u8>> {
    let quoter = Quoter::new(options);
    if options.null.bytes().any(|byte| quoter.special.contains(&byte)) {
        return Err(Error::Options(
            "the null marker holds the delimiter, the quote or a line break".into(),
        ));
    }
    let mut line = Vec::new();
    if options.header {
        for (position, field) in schema.fields().iter().enumerate() {
            line.extend_from_slice(if position == 0 { &[] } else { &options.delimiter });
            quoter.write(field.name(), field.name().as_bytes(), &mut line);
        }
        line.push(b'\n');
    }
    quoter.finish().map(|()| line)
}

pub(super) fn write_rows(
    schema: &Schema,
    columns: Vec<Values>,
    rows: usize,
    options: &WriteOptions,
    out: &mut Vec<u8>,
) -> Result<()> {
    let quoter = Quoter::new(options);
    let field = |(position, Values { nulls, kind }): (usize, Values)| {
        let before = if position == 0 { Vec::new() } else { options.delimiter.clone() };
        Field {
            before,
            nulls,
            render: quoter.render(schema.field(position).name(), kind.clone()),
            kind,
        }
    };
    let fields: Vec<_> = columns.into_iter().enumerate().map(field).collect();
    let null = options.null.as_bytes();
    let special_first =
        [b'\\', if options.header { b'\\' } else { b' ' }, *null.first().unwrap_or(&b'\\')];
    let text = Some(PlainText { special: quoter.special, lowest: 0, special_first });
    let shortcuts =
        Shortcuts { scalars: !quoter.clashes_with_scalars(), doubles: true, text, quoted: false };
    write_lines(&fields, &LineStyle { null, end: b"\n", shortcuts }, rows, out);
    quoter.finish()
}
