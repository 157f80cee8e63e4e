//! Values as JSON, and as the near-JSON in which Hive prints collections.

use arrow_schema::Schema;

use super::cell::{CellStyle, bare};
use super::shortcut::{PlainText, Shortcuts, any_among_first};
use super::tile::{Field, LineStyle, write_lines};
use super::values::{Kind, Values, items, or_null, separated};
use super::{Render, digits, java};

pub(super) fn write_rows(schema: &Schema, columns: Vec<Values>, rows: usize, out: &mut Vec<u8>) {
    let field = |(position, Values { nulls, kind }): (usize, Values)| {
        let before = label(position, schema.field(position).name());
        Field { before, nulls, render: value(kind.clone(), CellStyle::Plain), kind }
    };
    let fields: Vec<_> = columns.into_iter().enumerate().map(field).collect();
    let text = PlainText { special: *br#""\"\"#, lowest: b' ', special_first: [b'"'; 3] };
    let shortcuts = Shortcuts { scalars: true, doubles: true, text: Some(text), quoted: true };
    let end: &[u8] = if fields.is_empty() { b"{}\n" } else { b"}\n" };
    write_lines(&fields, &LineStyle { null: b"null", end, shortcuts }, rows, out);
}

/// What precedes the value of an object's member.
fn label(position: usize, name: &str) -> Vec<u8> {
    let mut label = vec![if position == 0 { b'{' } else { b',' }];
    string(&mut label, name.as_bytes());
    label.push(b':');
    label
}

pub(super) fn render(values: Values, style: CellStyle) -> Render<'static> {
    or_null(values.nulls, b"null", value(values.kind, style))
}

fn value(kind: Kind, style: CellStyle) -> Render<'static> {
    let plain = style == CellStyle::Plain;
    match kind {
        Kind::Text(texts, None) => Box::new(move |row, out| {
            let (len, bytes) = texts.onward(row);
            match bytes.first_chunk::<32>() {
                Some(window) if len <= window.len() && !any_among_first(window, len, special) => {
                    out.push(b'"');
                    digits::put(out, *window, len);
                    out.push(b'"');
                }
                _ => string(out, &bytes[..len]),
            }
        }),
        Kind::Text(..) => as_string(bare(kind, style)),
        Kind::Binary(values) if plain => {
            in_quotes(move |row, out| digits::hex(out, values.value(row)))
        }
        Kind::Date(_) | Kind::Timestamp { .. } => in_quotes(bare(kind, style)),
        Kind::Float(values) if plain => Box::new(move |row, out| float(out, values[row])),
        Kind::Double(values) if plain => Box::new(move |row, out| float(out, values[row])),
        Kind::SmallDecimal(_, 1..) | Kind::Decimal(_, 1..) if !plain => {
            without_trailing_zeros(bare(kind, style))
        }
        Kind::List(offsets, item) => {
            let item = render(*item, style);
            Box::new(move |row, out| sequence(out, *b"[]", items(&offsets, row), &item))
        }
        Kind::Map(offsets, sides) => {
            let [keys, values] = *sides;
            let quoted = matches!(
                keys.kind,
                Kind::Text(..) | Kind::Binary(_) | Kind::Date(_) | Kind::Timestamp { .. }
            );
            let key = match keys.kind {
                _ if quoted || !plain => render(keys, style),
                kind => as_string(bare(kind, style)),
            };
            let value = render(values, style);
            Box::new(move |row, out| {
                sequence(out, *b"{}", items(&offsets, row), |entry, out| {
                    key(entry, out);
                    out.push(b':');
                    value(entry, out);
                });
            })
        }
        Kind::Struct(fields) => object(fields, style),
        Kind::Union(rows, variants) => {
            let variants: Vec<_> =
                variants.into_iter().map(|variant| render(variant, style)).collect();
            let (before, between): (&[u8], &[u8]) =
                if plain { (br#"{"tag":"#, br#","value":"#) } else { (b"{", b":") };
            Box::new(move |row, out| {
                let (tag, position) = rows[row];
                out.extend_from_slice(before);
                digits::integer(out, tag as i64);
                out.extend_from_slice(between);
                variants[tag](position, out);
                out.push(b'}');
            })
        }
        scalar => bare(scalar, style),
    }
}

fn object(fields: Vec<(String, Values)>, style: CellStyle) -> Render<'static> {
    let member = |(position, (name, values)): (usize, (String, Values))| {
        (label(position, &name), render(values, style))
    };
    let members: Vec<_> = fields.into_iter().enumerate().map(member).collect();
    Box::new(move |row, out| {
        for (label, value) in &members {
            out.extend_from_slice(label);
            value(row, out);
        }
        out.extend_from_slice(if members.is_empty() { b"{}" } else { b"}" });
    })
}

/// Inside a collection, Hive drops the zeros at the end of a decimal's fraction.
fn without_trailing_zeros(decimal: Render<'static>) -> Render<'static> {
    Box::new(move |row, out| {
        decimal(row, out);
        while out.pop_if(|last| *last == b'0').is_some() {}
        out.pop_if(|last| *last == b'.');
    })
}

fn sequence(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: std::ops::Range<usize>,
    item: impl Fn(usize, &mut Vec<u8>),
) {
    out.push(open);
    separated(out, b',', items, item);
    out.push(close);
}

/// JSON has no numbers for NaN and the infinities, so they are strings.
fn float<F: zmij::Float + Copy + Into<f64>>(out: &mut Vec<u8>, value: F) {
    if value.into().is_finite() {
        return digits::float(out, value);
    }
    out.push(b'"');
    java::write_double(value.into(), out);
    out.push(b'"');
}

/// For text that needs no escapes.
fn in_quotes(render: impl Fn(usize, &mut Vec<u8>) + Send + Sync + 'static) -> Render<'static> {
    Box::new(move |row, out| {
        out.push(b'"');
        render(row, out);
        out.push(b'"');
    })
}

fn as_string(render: Render<'static>) -> Render<'static> {
    Box::new(move |row, out| {
        let start = out.len();
        render(row, out);
        let text = out.split_off(start);
        string(out, &text);
    })
}

#[inline(always)]
fn special(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\')
}

fn string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    if !text.iter().fold(false, |any, &byte| any | special(byte)) {
        out.extend_from_slice(text);
        return out.push(b'"');
    }
    for part in text.split_inclusive(|&byte| special(byte)) {
        let (&last, before) = part.split_last().expect("no part is empty");
        out.extend_from_slice(before);
        match last {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', last]),
            b'\n' => out.extend_from_slice(br"\n"),
            b'\r' => out.extend_from_slice(br"\r"),
            b'\t' => out.extend_from_slice(br"\t"),
            ..0x20 => {
                out.extend_from_slice(br"\u00");
                digits::hex(out, &[last]);
            }
            _ => out.push(last),
        }
    }
    out.push(b'"');
}
