//! Finding the narrowest type that holds every JSON value of a column without loss.

use foldhash::HashMap;
use orckit_core::Type;
use orckit_text::lenient::survives_as_double;

use super::build::number;
use super::split::{Cell, Member, Outcome, split_arrays, split_objects, unquoted};

/// Values nested deeper than this, and objects with more keys, are kept as JSON text.
const MAX_DEPTH: usize = 32;
const MAX_NESTED_KEYS: usize = 1_000;

/// Numbers with more fractional digits were printed from doubles, if doubles can hold them.
const MAX_FIXED_POINT_SCALE: usize = 9;

/// What the values seen so far have in common.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Null,
    Boolean,
    Number(Numbers),
    /// Strings that all spell this type: a date, a timestamp, an instant, or, for double, NaN or
    /// an infinity.
    Text(Type),
    List(Box<Shape>),
    Object(Vec<(String, Shape)>),
    /// Values that only their JSON text can hold.
    Mixed,
}

impl Shape {
    pub fn of<'a>(cells: &[Cell<'a>], depth: usize) -> Outcome<'a, Shape> {
        let all_start_with = |c| cells.iter().all(|cell| cell.text.as_bytes()[0] == c);
        if cells.is_empty() {
            Ok(Shape::Null)
        } else if all_start_with(b'{') && depth < MAX_DEPTH {
            Ok(Shape::of_members(&split_objects(cells)?, depth + 1)?.limited())
        } else if all_start_with(b'[') && depth < MAX_DEPTH {
            Ok(Shape::List(Shape::of(&split_arrays(cells)?.0, depth + 1)?.into()))
        } else {
            let mut shape = Shape::Null;
            for cell in cells {
                match (&mut shape, cell.text.as_bytes()[0]) {
                    (Shape::Text(Type::String), b'"') => {}
                    (Shape::Number(all), b'-' | b'0'..=b'9') => all.merge(Numbers::of(cell.text)),
                    (Shape::Text(ty), b'"') if *ty == type_spelt_by(cell.text) => {}
                    (Shape::Mixed, _) => break,
                    _ => shape.merge(Shape::of_scalar(cell.text)),
                }
            }
            Ok(shape)
        }
    }

    pub fn of_members<'a>(members: &[Member<'a>], depth: usize) -> Outcome<'a, Shape> {
        let shape =
            |member: &Member<'a>| Ok((member.name.to_string(), Shape::of(&member.cells, depth)?));
        Ok(Shape::Object(members.iter().map(shape).collect::<Outcome<_>>()?))
    }

    /// Whether the type of this shape takes the values without loss, provided that they parse as
    /// it. Cheaper than finding their shape, since they are about to be parsed anyway.
    pub fn admits<'a>(&self, cells: &[Cell<'a>]) -> Outcome<'a, bool> {
        let mut texts = cells.iter().map(|cell| cell.text);
        let ty = self.to_type();
        Ok(match (self, &ty) {
            (Shape::Text(Type::String), _) => texts.all(|text| text.starts_with('"')),
            (Shape::Text(_), Type::Date | Type::Timestamp | Type::Instant) => {
                texts.all(|text| type_suggested_by(unquoted(text)) == ty)
            }
            (_, Type::Double) => texts.all(|text| match text.as_bytes() {
                [b'"', ..] => type_spelt_by(text) == ty,
                _ => fits_double(text),
            }),
            (_, Type::Boolean | Type::BigInt | Type::Decimal { .. }) => {
                texts.all(|text| !text.starts_with('"') && !is_minus_zero(text))
            }
            _ => {
                let mut both = self.clone();
                both.merge_nested(Shape::of(cells, 1)?);
                both.to_type() == ty
            }
        })
    }

    fn of_scalar(text: &str) -> Shape {
        match text.as_bytes()[0] {
            b't' | b'f' => Shape::Boolean,
            b'"' => Shape::Text(type_spelt_by(text)),
            b'{' | b'[' => Shape::Mixed,
            _ => Shape::Number(Numbers::of(text)),
        }
    }

    fn limited(self) -> Shape {
        if self.keys() > MAX_NESTED_KEYS { Shape::Mixed } else { self }
    }

    pub fn keys(&self) -> usize {
        if let Shape::Object(fields) = self { fields.len() } else { 0 }
    }

    pub fn merge(&mut self, other: Shape) {
        *self = match (std::mem::replace(self, Shape::Null), other) {
            (Shape::Null, shape) | (shape, Shape::Null) => shape,
            (Shape::Boolean, Shape::Boolean) => Shape::Boolean,
            (Shape::Number(mut all), Shape::Number(more)) => {
                all.merge(more);
                Shape::Number(all)
            }
            (Shape::Number(all), Shape::Text(Type::Double))
            | (Shape::Text(Type::Double), Shape::Number(all)) => {
                Shape::Number(Numbers { floating: true, ..all })
            }
            (Shape::Text(a), Shape::Text(b)) => Shape::Text(if a == b { a } else { Type::String }),
            (Shape::List(mut items), Shape::List(more)) => {
                items.merge_nested(*more);
                Shape::List(items)
            }
            (Shape::Object(mut fields), Shape::Object(more)) => {
                let known: HashMap<_, _> = fields.iter().map(|f| f.0.clone()).zip(0..).collect();
                for (name, shape) in more {
                    match known.get(&name) {
                        Some(&index) => Shape::merge_nested(&mut fields[index as usize].1, shape),
                        None => fields.push((name, shape)),
                    }
                }
                Shape::Object(fields)
            }
            _ => Shape::Mixed,
        }
    }

    fn merge_nested(&mut self, other: Shape) {
        self.merge(other);
        *self = std::mem::replace(self, Shape::Null).limited();
    }

    pub fn to_type(&self) -> Type {
        match self {
            Shape::Boolean => Type::Boolean,
            Shape::Number(numbers) => numbers.to_type(),
            Shape::Text(ty) if *ty != Type::Double => ty.clone(),
            Shape::List(item) => Type::List(item.to_type().into()),
            Shape::Object(fields) if !fields.is_empty() => Type::Struct(
                fields.iter().map(|(name, shape)| (name.clone(), shape.to_type())).collect(),
            ),
            _ => Type::String,
        }
    }

    /// The paths of the columns that are strings although not all their values are.
    pub fn kept_as_text(&self, path: &str) -> Vec<String> {
        match self {
            Shape::Object(fields) => {
                let dot = if path.is_empty() { "" } else { "." };
                let inner = |(name, shape): &(String, Shape)| {
                    shape.kept_as_text(&format!("{path}{dot}{name}"))
                };
                fields.iter().flat_map(inner).collect()
            }
            Shape::List(item) => item.kept_as_text(&format!("{path}[]")),
            Shape::Mixed | Shape::Number(_) if self.to_type() == Type::String => {
                vec![path.to_owned()]
            }
            _ => Vec::new(),
        }
    }
}

fn type_spelt_by(quoted: &str) -> Type {
    let text = unquoted(quoted);
    let ty = type_suggested_by(text);
    if ty == Type::Double || number(text, &ty).is_some() { ty } else { Type::String }
}

fn type_suggested_by(text: &str) -> Type {
    match text.as_bytes() {
        b"NaN" | b"Infinity" | b"-Infinity" => Type::Double,
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, time @ ..] => match time {
            [] => Type::Date,
            [b'T' | b' ', _, _, b':', _, _, b':', _, _, rest @ ..] => {
                let zoned = rest.iter().any(|byte| !matches!(byte, b'.' | b'0'..=b'9'));
                if zoned { Type::Instant } else { Type::Timestamp }
            }
            _ => Type::String,
        },
        _ => Type::String,
    }
}

/// A double holds any 15 digits, which spares most numbers the parsing.
fn fits_double(number: &str) -> bool {
    number.len() <= 15 && !number.contains(['e', 'E']) || survives_as_double(number.as_bytes())
}

fn is_minus_zero(number: &str) -> bool {
    let mut mantissa = number.bytes().skip(1).take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    number.starts_with("-0") && mantissa.all(|byte| matches!(byte, b'0' | b'.'))
}

/// What a column's numbers need.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Numbers {
    whole_digits: usize,
    scale: usize,
    past_64_bits: bool,
    /// One has an exponent, is minus zero or is not finite.
    floating: bool,
    /// One has digits that a double would lose.
    past_double: bool,
}

impl Numbers {
    fn of(text: &str) -> Numbers {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole_digits = digits(unsigned);
        let scale = unsigned[whole_digits..].strip_prefix(b".").map_or(0, digits);
        let exponent = unsigned.len() > whole_digits + scale + usize::from(scale > 0);
        Numbers {
            whole_digits,
            scale,
            past_64_bits: whole_digits > 18 && text.parse::<i64>().is_err(),
            floating: exponent || is_minus_zero(text),
            past_double: !fits_double(text),
        }
    }

    fn merge(&mut self, other: Numbers) {
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
        self.past_64_bits |= other.past_64_bits;
        self.floating |= other.floating;
        self.past_double |= other.past_double;
    }

    fn to_type(self) -> Type {
        let decimal = |precision| Type::Decimal { precision, scale: self.scale as u8 };
        let digits = self.whole_digits + self.scale;
        let prefers_double = self.floating || self.scale > MAX_FIXED_POINT_SCALE || digits > 38;
        match digits {
            _ if prefers_double && !self.past_double => Type::Double,
            _ if self.floating => Type::String,
            _ if self.scale == 0 && !self.past_64_bits => Type::BigInt,
            ..=18 => decimal(18),
            19..=38 => decimal(38),
            _ => Type::String,
        }
    }
}
