//! Invents tables, as plain values that owe nothing to Arrow.

use std::ops::RangeInclusive;

use orckit_core::Type;
use orckit_core::timestamp::{DAY, ORC_GAP, SECOND};

use crate::choices::Choices;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// A boolean, an integer, a decimal's digits, days or nanoseconds.
    Number(i128),
    /// The bits of a double, so that the zeros differ and NaN equals itself.
    Float(u64),
    Bytes(Vec<u8>),
    /// A list, a struct's fields, or a map's keys and values in turn.
    Items(Vec<Value>),
    Variant(usize, Box<Value>),
}

#[derive(Debug)]
pub struct Table {
    pub fields: Vec<(String, Type)>,
    pub columns: Vec<Vec<Value>>,
}

/// 0001-01-01, 1582-10-15, the ends of Arrow's nanoseconds, 2015-01-01 and 9999-12-31.
const NOTABLE_DAYS: [i128; 7] = [0, -719_162, -141_427, -106_752, 106_751, 16_436, 2_932_896];

impl Table {
    /// Its first column numbers the rows.
    pub fn invent(choices: &mut Choices, most_rows: usize) -> Self {
        let rows = choices.pick(&[8, 40, 40, 150, 150, 600, most_rows]).min(most_rows);
        let rows = rows - choices.below(rows + 1);
        let mut table = Self {
            fields: vec![("row".into(), Type::Int)],
            columns: vec![(0..rows as i128).map(Value::Number).collect()],
        };
        for index in 0..=choices.below(if rows > 600 { 1 } else { 3 }) {
            let ty = invent_type(choices, if rows > 600 { 0 } else { 2 });
            table.columns.push(column(&ty, rows, choices));
            table.fields.push((format!("c{index}"), ty));
        }
        table
    }

    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }
}

pub fn invent_type(choices: &mut Choices, depth: usize) -> Type {
    use Type::*;
    let inner = |choices: &mut Choices| invent_type(choices, depth - 1);
    match choices.below(if depth == 0 { 17 } else { 21 }) {
        0 | 1 => {
            let precision = 1 + choices.below(38);
            Decimal { precision: precision as u8, scale: choices.below(precision + 1) as u8 }
        }
        2 => Char(1 + choices.below(20) as u32),
        3 => Varchar(choices.pick(&[1, 5, 2000])),
        4 => String,
        17 => List(inner(choices).into()),
        18 => Map(invent_type(choices, 0).into(), inner(choices).into()),
        19 => Struct((0..=choices.below(3)).map(|n| (format!("f{n}"), inner(choices))).collect()),
        20 => Union((0..=choices.below(3)).map(|_| inner(choices)).collect()),
        plain => [
            Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, String, Binary, Date,
            Timestamp, Instant,
        ][plain - 5]
            .clone(),
    }
}

/// Stretches of each kind that an encoder treats apart.
fn column(ty: &Type, rows: usize, choices: &mut Choices) -> Vec<Value> {
    let mut values = Vec::new();
    while values.len() < rows {
        let len = choices.pick(&[rows, 1, 1, 2, 3, 9, 33, 130, 513]).min(rows - values.len());
        let (kind, null_odds) = (choices.below(6), choices.pick(&[0, 0, 0, 20, 128, 256]));
        let (mut last, other) = (invent_value(ty, choices), invent_value(ty, choices));
        let noise = &mut Choices::noise(choices.byte().into());
        let (step, spread) = (choices.number(64), 1 + choices.below(64));
        for _ in 0..len {
            let value = match kind {
                0 => last.clone(),
                1 => noise.pick(&[&last, &other]).clone(),
                2 => invent_value(ty, noise),
                3 if noise.byte() < 6 => other.clone(),
                3 => shifted(&last, noise.number(spread), ty),
                _ => {
                    let step = if kind == 4 { step } else { noise.number(spread).abs() };
                    last = shifted(&last, step, ty);
                    last.clone()
                }
            };
            values.push(if noise.below(256) < null_odds { Value::Null } else { value });
        }
    }
    values
}

/// A value of `ty` that lies about `step` from `value`.
pub fn shifted(value: &Value, step: i128, ty: &Type) -> Value {
    match value {
        Value::Number(number) => fit_number(number.saturating_add(step), ty),
        Value::Float(bits) => fit_float(f64::from_bits(bits.wrapping_add(step as u64)), ty),
        Value::Bytes(bytes) => {
            let digits =
                (step as u32 ^ bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>()).to_string();
            let kept = &bytes[..bytes.len().saturating_sub(digits.len())];
            fit_bytes(&[kept, digits.as_bytes()].concat(), ty)
        }
        other => other.clone(),
    }
}

/// Any value of `ty` but null.
pub fn invent_value(ty: &Type, choices: &mut Choices) -> Value {
    let nullable = |ty: &Type, choices: &mut Choices| match choices.below(5) {
        4 => Value::Null,
        _ => invent_value(ty, choices),
    };
    match ty {
        Type::List(item) => {
            Value::Items((0..choices.below(4)).map(|_| nullable(item, choices)).collect())
        }
        Type::Map(key, value) => {
            let entries = (0..choices.below(3))
                .flat_map(|_| [invent_value(key, choices), nullable(value, choices)]);
            Value::Items(entries.collect())
        }
        Type::Struct(fields) => {
            Value::Items(fields.iter().map(|(_, ty)| nullable(ty, choices)).collect())
        }
        Type::Union(variants) => {
            let tag = choices.below(variants.len());
            Value::Variant(tag, nullable(&variants[tag], choices).into())
        }
        Type::Float | Type::Double => {
            let notable = [0.0, -0.0, f64::NAN, f64::INFINITY, -f64::INFINITY, f64::MAX, 5e-324];
            let value = match choices.below(3) {
                0 => choices.number(24) as f64 / 10.0,
                1 => choices.pick(&notable),
                _ => f64::from_bits(choices.number(64).reverse_bits().rotate_left(64) as u64),
            };
            fit_float(value, ty)
        }
        Type::String | Type::Varchar(_) | Type::Char(_) | Type::Binary => {
            fit_bytes(&invent_text(choices), ty)
        }
        Type::Date => fit_number(choices.pick(&NOTABLE_DAYS) + choices.number(22), ty),
        Type::Timestamp | Type::Instant => {
            let unit = choices.pick(&[1, 1000, 1_000_000, SECOND, DAY]);
            let day = choices.pick(&NOTABLE_DAYS) * i128::from(DAY);
            fit_number(day + choices.number(32) * i128::from(unit), ty)
        }
        _ => {
            let range = range_of(ty);
            let bits = 130 - range.end().leading_zeros() as usize;
            let base = choices.pick(&[0, 0, 0, *range.start(), *range.end()]);
            fit_number(base.saturating_add(choices.number(bits.min(128))), ty)
        }
    }
}

/// Text of the pieces that bounds, padding and quoting trip over.
pub fn invent_text(choices: &mut Choices) -> Vec<u8> {
    const PIECES: [&str; 18] = [
        "a",
        "b",
        " ",
        "\0",
        "\t",
        "é",
        "\u{d7ff}",
        "\u{fffd}",
        "\u{10ffff}",
        "\u{7f}",
        "%",
        "_",
        "\\",
        ",",
        "\"",
        "\n",
        "\\N",
        "longer than a view",
    ];
    let mut text = Vec::new();
    for _ in 0..choices.below(5) {
        match choices.below(64) {
            // String bounds are cut at 1,024 bytes.
            63 => {
                let piece = choices.pick(&PIECES);
                text.extend(piece.repeat((1016 + choices.below(16)) / piece.len()).bytes());
            }
            54.. => text.extend(choices.bytes(3)),
            piece => text.extend(PIECES[piece % PIECES.len()].bytes()),
        }
    }
    text
}

fn range_of(ty: &Type) -> RangeInclusive<i128> {
    let of_bits = |bits: u32| -1 << (bits - 1)..=(1 << (bits - 1)) - 1;
    let symmetric = |most: i128| -most..=most;
    match ty {
        Type::Boolean => 0..=1,
        Type::TinyInt => of_bits(8),
        Type::SmallInt => of_bits(16),
        Type::Int | Type::Date => of_bits(32),
        &Type::Decimal { precision, .. } => symmetric(10i128.pow(precision.into()) - 1),
        Type::Timestamp | Type::Instant => symmetric(i128::from(i64::MAX) * 1_000_000),
        _ => of_bits(64),
    }
}

fn fit_number(number: i128, ty: &Type) -> Value {
    let range = range_of(ty);
    match ty {
        Type::Timestamp | Type::Instant if ORC_GAP.contains(&number) => {
            Value::Number(ORC_GAP.start - 1)
        }
        _ => Value::Number(number.clamp(*range.start(), *range.end())),
    }
}

pub fn float(value: f64) -> Value {
    Value::Float(if value.is_nan() { f64::NAN } else { value }.to_bits())
}

fn fit_float(value: f64, ty: &Type) -> Value {
    float(if *ty == Type::Float { f64::from(value as f32) } else { value })
}

fn fit_bytes(bytes: &[u8], ty: &Type) -> Value {
    let text = String::from_utf8_lossy(bytes);
    Value::Bytes(match *ty {
        Type::Binary => bytes.to_vec(),
        Type::Varchar(len) => format!("{text:.0$}", len as usize).into(),
        Type::Char(len) => format!("{text:0$.0$}", len as usize).into(),
        _ => text.into_owned().into(),
    })
}
