//! Invents predicates, and works out plainly which rows they select.

use std::cmp::Ordering;

use orckit_core::{Comparison, Predicate, Scalar, Type};

use crate::choices::Choices;
use crate::table::{Table, Value, invent_text, invent_value, shifted};

pub struct Condition {
    pub predicate: Predicate,
    /// True, false or unknown for each row. There is none if two different types are compared.
    pub truth: Option<Vec<Option<bool>>>,
}

const COMPARISONS: [Comparison; 6] = {
    use Comparison::*;
    [Eq, NotEq, Lt, LtEq, Gt, GtEq]
};

impl Condition {
    pub fn invent(table: &Table, depth: usize, choices: &mut Choices) -> Self {
        match choices.below(if depth == 0 { 1 } else { 6 }) {
            3 => {
                let Self { predicate, truth } = Self::invent(table, depth - 1, choices);
                let opposite = |rows: Vec<Option<bool>>| rows.iter().map(|&r| Some(!r?)).collect();
                Self { predicate: !predicate, truth: truth.map(opposite) }
            }
            kind @ (4 | 5) => {
                let [left, right] = [(); 2].map(|()| Self::invent(table, depth - 1, choices));
                // True decides an OR, and false an AND.
                let decisive = kind == 5;
                let join = |(left, right): (Option<bool>, Option<bool>)| {
                    if [left, right].contains(&Some(decisive)) {
                        Some(decisive)
                    } else {
                        left.and(right)
                    }
                };
                let parts = vec![left.predicate, right.predicate];
                let truths = left.truth.zip(right.truth);
                Self {
                    predicate: if decisive { Predicate::Or(parts) } else { Predicate::And(parts) },
                    truth: truths.map(|(a, b)| a.into_iter().zip(b).map(join).collect()),
                }
            }
            _ => Self::leaf(table, choices),
        }
    }

    fn leaf(table: &Table, choices: &mut Choices) -> Self {
        let index = table.fields.len() - 1 - choices.below(table.fields.len());
        let ((name, ty), values) = (table.fields[index].clone(), &table.columns[index]);
        let each = |test: &dyn Fn(&Value) -> bool| {
            Some(values.iter().map(|value| (*value != Value::Null).then(|| test(value))).collect())
        };
        let (kind, op) = (choices.below(8), choices.pick(&COMPARISONS));
        let (predicate, truth) = match kind {
            _ if kind == 3 || ty.is_nested() => {
                let truth = values.iter().map(|value| Some(is_null(value))).collect();
                (Predicate::IsNull(name), Some(truth))
            }
            4 => {
                let count = choices.pick(&[1, 2, 10]);
                let set: Vec<_> = (0..count).map(|_| literal(&ty, values, choices)).collect();
                let scalars = set.iter().map(|member| scalar(member, &ty)).collect();
                (Predicate::In(name, scalars), each(&|v| set.iter().any(|m| order(v, m).is_eq())))
            }
            5 if ty.is_text() => {
                let pattern = invent_pattern(&literal(&ty, values, choices), choices);
                let padding = |c| c == ' ' && matches!(ty, Type::Char(_));
                let truth = each(&|value| like(text(value).trim_end_matches(padding), &pattern));
                (Predicate::Like(name, pattern), truth)
            }
            6 => {
                let other = choices.pick(&relatives(&ty));
                let value = match literal(&ty, values, choices) {
                    value if choices.flag() => converted(&value, &ty, &other),
                    _ => scalar(&invent_value(&other, choices), &other),
                };
                (Predicate::Compare(name, op, value), None)
            }
            7 => {
                let peers = table.fields.iter().filter(|(_, other)| *other == ty);
                let (other, _) = choices.pick(&peers.collect::<Vec<_>>());
                (Predicate::CompareColumns(name, op, other.clone()), None)
            }
            _ => {
                let bound = literal(&ty, values, choices);
                let truth = each(&|value| holds(op, order(value, &bound)));
                (Predicate::Compare(name, op, scalar(&bound, &ty)), truth)
            }
        };
        Self { predicate, truth }
    }
}

/// A value of the column, a neighbour of one, or any other.
fn literal(ty: &Type, values: &[Value], choices: &mut Choices) -> Value {
    match (values.get(choices.below(values.len())), choices.below(4)) {
        (None | Some(Value::Null), _) | (_, 3) => invent_value(ty, choices),
        (Some(value), 2) => shifted(value, choices.number(3), ty),
        (Some(value), _) => value.clone(),
    }
}

/// The types of the literals that a column can be compared with.
fn relatives(ty: &Type) -> Vec<Type> {
    let decimal = |scale| Type::Decimal { precision: 38, scale };
    match ty {
        Type::Boolean => vec![Type::Boolean],
        Type::Date | Type::Timestamp | Type::Instant => vec![Type::Date, Type::Timestamp],
        Type::String | Type::Varchar(_) | Type::Char(_) | Type::Binary => vec![Type::String],
        _ => vec![Type::BigInt, Type::Double, decimal(0), decimal(1), decimal(20), decimal(38)],
    }
}

/// About the same value as a literal of another type.
fn converted(value: &Value, from: &Type, to: &Type) -> Scalar {
    let own = scalar(value, from);
    let printed = own.to_string();
    let other = match to {
        Type::Double => printed.parse().ok().map(Scalar::Float),
        Type::BigInt => printed.split('.').next().and_then(|n| n.parse().ok()).map(Scalar::Int),
        Type::Decimal { .. } => Scalar::parse_decimal(&printed),
        Type::String => Some(Scalar::String(printed.trim_end().into())),
        _ => None,
    };
    other.unwrap_or(own)
}

fn scalar(value: &Value, ty: &Type) -> Scalar {
    match (value, ty) {
        (&Value::Number(number), Type::Boolean) => Scalar::Boolean(number == 1),
        (&Value::Number(days), Type::Date) => Scalar::Date(days as i32),
        (&Value::Number(nanos), Type::Timestamp | Type::Instant) => Scalar::Timestamp(nanos),
        (&Value::Number(unscaled), &Type::Decimal { scale, .. }) => {
            Scalar::Decimal { unscaled, scale }
        }
        (&Value::Number(number), _) => Scalar::Int(number as i64),
        (&Value::Float(bits), _) => Scalar::Float(f64::from_bits(bits)),
        (Value::Bytes(bytes), Type::Binary) => Scalar::Binary(bytes.clone()),
        _ => Scalar::String(text(value).into()),
    }
}

fn text(value: &Value) -> &str {
    let Value::Bytes(bytes) = value else { unreachable!("{value:?} is no text") };
    str::from_utf8(bytes).unwrap()
}

/// As in Arrow, a union is null if the value in it is.
fn is_null(value: &Value) -> bool {
    if let Value::Variant(_, inner) = value { is_null(inner) } else { *value == Value::Null }
}

fn order(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.cmp(right),
        (Value::Bytes(left), Value::Bytes(right)) => left.cmp(right),
        (&Value::Float(left), &Value::Float(right)) => {
            let (left, right) = (f64::from_bits(left), f64::from_bits(right));
            left.partial_cmp(&right).unwrap_or(left.is_nan().cmp(&right.is_nan()))
        }
        _ => unreachable!("{left:?} and {right:?} have no order"),
    }
}

fn holds(op: Comparison, order: Ordering) -> bool {
    match op {
        Comparison::Eq => order.is_eq(),
        Comparison::NotEq => order.is_ne(),
        Comparison::Lt => order.is_lt(),
        Comparison::LtEq => order.is_le(),
        Comparison::Gt => order.is_gt(),
        Comparison::GtEq => order.is_ge(),
    }
}

fn invent_pattern(sample: &Value, choices: &mut Choices) -> String {
    let part: String =
        text(sample).chars().skip(choices.below(2)).take(choices.below(16)).collect();
    let more: String = String::from_utf8_lossy(&invent_text(choices)).chars().take(4).collect();
    let [before, between, after] = [(); 3].map(|()| choices.pick(&["", "%", "%", "_"]));
    format!("{before}{part}{between}{more}{after}")
}

fn like(text: &str, pattern: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // For each length, whether the pattern so far matches that much of the text.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;
    let mut pattern = pattern.chars();
    while let Some(next) = pattern.next() {
        if next == '%' {
            (1..=text.len()).for_each(|len| matched[len] |= matched[len - 1]);
            continue;
        }
        let wanted = if next == '\\' { pattern.next().unwrap_or(next) } else { next };
        for len in (1..=text.len()).rev() {
            matched[len] = matched[len - 1] && (next == '_' || text[len - 1] == wanted);
        }
        matched[0] = false;
    }
    matched[text.len()]
}
