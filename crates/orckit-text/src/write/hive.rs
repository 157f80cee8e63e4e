//! Rows as `LazySimpleSerDe` and `OpenCSVSerde` write them.

use std::sync::OnceLock;

use arrow_schema::Schema;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::cell::{CellStyle, bare, in_scalars};
use super::delimited::quoted;
use super::shortcut::{PlainText, Shortcuts};
use super::tile::{Field, LineStyle, write_lines};
use super::values::{Kind, Values, items, or_null, separated};
use super::{Render, digits};
use crate::error::excerpt;
use crate::split::lines;
use crate::{Error, HiveFormat, Result};

struct Serializer<'a> {
    format: &'a HiveFormat,
    /// The first value that would break its row apart. Hive writes it, and reads back other rows.
    refused: OnceLock<(String, String)>,
}

pub(super) fn write_rows(
    schema: &Schema,
    columns: Vec<Values>,
    rows: usize,
    format: &HiveFormat,
    out: &mut Vec<u8>,
) -> Result<()> {
    let serializer = Serializer { format, refused: OnceLock::new() };
    let last = columns.len().saturating_sub(1);
    let field = |(position, Values { nulls, kind }): (usize, Values)| {
        let name = schema.field(position).name();
        let takes_rest = position == last && format.last_column_takes_rest;
        let render = match format.quote {
            Some(quote) => serializer.open_csv(name, kind.clone(), quote),
            None => serializer.render(name, kind.clone(), usize::from(takes_rest)..1)?,
        };
        let before = if position == 0 { Vec::new() } else { vec![format.delimiter] };
        Ok(Field { before, nulls, kind, render })
    };
    let fields = columns.into_iter().enumerate().map(field).collect::<Result<Vec<_>>>()?;
    let special = [format.delimiter, format.escape.unwrap_or(b'\n'), b'\n', b'\r'];
    let text = Some(PlainText { special, lowest: 0, special_first: [b'\n'; 3] });
    let (null, shortcuts) = match format.quote {
        Some(_) => ("", Shortcuts::default()),
        None => (
            &*format.null,
            Shortcuts {
                scalars: !in_scalars(format.delimiter),
                doubles: false,
                text,
                quoted: false,
            },
        ),
    };
    write_lines(&fields, &LineStyle { null: null.as_bytes(), end: b"\n", shortcuts }, rows, out);
    serializer.refused.get().map_or(Ok(()), |(column, text)| {
        Err(Error::Value(format!(
            "column {column:?} holds {text:?}, whose delimiter or line break would split the row; \
             give the table ESCAPED BY or another delimiter, or store it as ORC"
        )))
    })
}

impl Serializer<'_> {
    /// Renders a value, then calls `mend` with its text if that holds any of the `special` bytes.
    fn guarded<'s>(
        value: Render<'s>,
        special: Vec<u8>,
        mend: impl Fn(&[u8], &mut Vec<u8>) + Send + Sync + 's,
    ) -> Render<'s> {
        let mut is_special = [false; 256];
        special.iter().for_each(|&byte| is_special[usize::from(byte)] = true);
        Box::new(move |row, out| {
            let start = out.len();
            value(row, out);
            if out[start..].iter().any(|&byte| is_special[usize::from(byte)]) {
                let text = out.split_off(start);
                mend(&text, out);
            }
        })
    }

    fn refuse(&self, column: &str, text: &[u8]) {
        self.refused.get_or_init(|| (column.into(), excerpt(text)));
    }

    fn open_csv<'s>(&'s self, column: &'s str, kind: Kind, quote: u8) -> Render<'s> {
        let value = Self::guarded(bare(kind, CellStyle::Hive), b"\n\r".into(), |text, _| {
            self.refuse(column, text)
        });
        Box::new(move |row, out| {
            let start = out.len();
            value(row, out);
            let text = out.split_off(start);
            quoted(out, &text, quote, self.format.escape.unwrap_or(quote));
        })
    }

    /// `outer` holds the depths of the separators that surround these values.
    fn render<'s>(
        &'s self,
        column: &'s str,
        kind: Kind,
        outer: std::ops::Range<usize>,
    ) -> Result<Render<'s>> {
        let separator = || self.format.separator(outer.end);
        let child = |values: Values, levels: usize| -> Result<Render> {
            let value = self.render(column, values.kind, outer.start..outer.end + levels)?;
            Ok(or_null(values.nulls, self.format.null.as_bytes(), value))
        };
        Ok(match kind {
            Kind::List(offsets, item) => {
                let (separator, item) = (separator()?, child(*item, 1)?);
                Box::new(move |row, out| separated(out, separator, items(&offsets, row), &item))
            }
            Kind::Map(offsets, sides) => {
                let [keys, values] = *sides;
                let (separator, after_key) = (separator()?, self.format.separator(outer.end + 1)?);
                let (key, value) = (child(keys, 2)?, child(values, 2)?);
                Box::new(move |row, out| {
                    separated(out, separator, items(&offsets, row), |entry, out| {
                        key(entry, out);
                        out.push(after_key);
                        value(entry, out);
                    });
                })
            }
            Kind::Struct(fields) => {
                let separator = separator()?;
                let fields = fields
                    .into_iter()
                    .map(|(_, values)| child(values, 1))
                    .collect::<Result<Vec<_>>>()?;
                Box::new(move |row, out| {
                    separated(out, separator, 0..fields.len(), |field, out| fields[field](row, out))
                })
            }
            Kind::Union(rows, variants) => {
                let separator = separator()?;
                let variants = variants
                    .into_iter()
                    .map(|values| child(values, 1))
                    .collect::<Result<Vec<_>>>()?;
                Box::new(move |row, out| {
                    let (tag, position) = rows[row];
                    digits::integer(out, tag as i64);
                    out.push(separator);
                    variants[tag](position, out);
                })
            }
            kind => {
                let separators = outer
                    .clone()
                    .map(|depth| self.format.separator(depth))
                    .collect::<Result<_>>()?;
                self.scalar(column, kind, separators)
            }
        })
    }

    fn scalar<'s>(&'s self, column: &'s str, kind: Kind, mut special: Vec<u8>) -> Render<'s> {
        let free_text = matches!(kind, Kind::Text(..));
        let value: Render = match kind {
            Kind::Binary(values) => Box::new(move |row, out| {
                out.extend_from_slice(BASE64_STANDARD.encode(values.value(row)).as_bytes())
            }),
            kind => bare(kind, CellStyle::Hive),
        };
        if !free_text && !special.iter().copied().any(in_scalars) {
            return value;
        }
        special.extend([b'\n', b'\r'].into_iter().chain(self.format.escape));
        Self::guarded(value, special.clone(), move |text, out| {
            let Some(escape) = self.format.escape else { return self.refuse(column, text) };
            for &byte in text {
                digits::put(out, [escape], usize::from(special.contains(&byte)));
                out.push(match byte {
                    b'\n' => b'n',
                    _ if lines::is_break(byte) => b'r',
                    _ => byte,
                });
            }
        })
    }
}
