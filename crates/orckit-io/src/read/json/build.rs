//! Turning a column of JSON values into an Arrow array. A value that does not fit is refused.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::GenericByteBuilder;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use foldhash::HashMap;
use orckit_core::{Layout, Scalar, Type};
use orckit_text::{lenient, parse_literal};

use super::split::*;

/// The forms in which arrays are built.
const LAYOUT: Layout = Layout { string_views: false, ..Layout::FAST };

/// Parses texts, such as the values in folder names, as `ty`.
pub(in crate::read) fn array_of_texts(texts: &StringArray, ty: &Type) -> Result<ArrayRef, String> {
    let quote = |text| serde_json::Value::from(text).to_string();
    let quoted: Vec<_> = texts.iter().map(|text| text.map(quote)).collect();
    let cells = quoted.iter().enumerate();
    let cells = cells.filter_map(|(row, text)| Some(Cell { row, text: text.as_deref()? }));
    build(&cells.collect::<Vec<_>>(), texts.len(), ty).map_err(|problem| problem.cause)
}

/// The arrays of the `wanted` ones among `fields`. A member that is no field is refused.
pub(super) fn build_fields<'a>(
    members: &[Member<'a>],
    rows: usize,
    fields: &[(String, Type)],
    wanted: impl Iterator<Item = usize>,
) -> Outcome<'a, Vec<ArrayRef>> {
    let positions: HashMap<_, usize> = fields.iter().map(|f| f.0.as_str()).zip(0..).collect();
    let mut columns: Vec<&[Cell]> = vec![&[]; fields.len()];
    for member in members {
        let position = positions.get(&*member.name).ok_or_else(|| Problem {
            at: member.key.text,
            cause: format!("the key {} is not in the schema", member.key.text),
        })?;
        columns[*position] = &member.cells;
    }
    let array = |index: usize| {
        let (name, ty) = &fields[index];
        build(columns[index], rows, ty)
            .map_err(|problem| Problem { cause: format!("{name:?}: {}", problem.cause), ..problem })
    };
    wanted.map(array).collect()
}

fn build<'a>(cells: &[Cell<'a>], rows: usize, ty: &Type) -> Outcome<'a, ArrayRef> {
    let column = Column { cells, rows, ty };
    let number = |text: &str| number(text, ty);
    match (ty, ty.data_type(LAYOUT)) {
        (_, DataType::Int8) => column.primitive::<Int8Type>(|text| text.parse().ok()),
        (_, DataType::Int16) => column.primitive::<Int16Type>(|text| text.parse().ok()),
        (_, DataType::Int32) => column.primitive::<Int32Type>(|text| text.parse().ok()),
        (_, DataType::Int64) => column.primitive::<Int64Type>(|text| text.parse().ok()),
        (_, DataType::Float32) => column.primitive::<Float32Type>(|text| {
            text.parse().ok().filter(|value: &f32| value.is_finite() || is_word(text))
        }),
        (_, DataType::Float64) => column.primitive::<Float64Type>(|text| {
            text.parse().ok().filter(|value: &f64| value.is_finite() || is_word(text))
        }),
        (_, DataType::Date32) => column.primitive::<Date32Type>(|text| Some(number(text)? as i32)),
        (_, DataType::Decimal64(..)) => {
            column.primitive::<Decimal64Type>(|text| Some(number(text)? as i64))
        }
        (_, DataType::Decimal128(..)) => column.primitive::<Decimal128Type>(number),
        (Type::Boolean, _) => {
            let values = column.values(|text| text.parse::<bool>().ok())?;
            Ok(Arc::new(BooleanArray::new(values.into(), column.nulls())))
        }
        (&Type::Varchar(length) | &Type::Char(length), _) => column
            .bytes::<Utf8Type>(|text| (text.chars().count() <= length as usize).then_some(text)),
        (Type::String, _) => {
            column.plain_strings().map_or_else(|| column.bytes::<Utf8Type>(Some), Ok)
        }
        (Type::Binary, _) => column.bytes::<BinaryType>(|hex| {
            match parse_literal(&format!("\\x{hex}"), ty).ok()? {
                Scalar::Binary(bytes) => Some(bytes.into()),
                _ => None,
            }
        }),
        (Type::List(item), DataType::List(field)) => {
            let (items, lengths) = split_arrays(cells)?;
            let items = build(&items, lengths.iter().sum(), item)?;
            Ok(Arc::new(ListArray::new(field, column.offsets(&lengths), items, column.nulls())))
        }
        (Type::Struct(fields), DataType::Struct(arrow_fields)) => {
            let arrays = build_fields(&split_objects(cells)?, rows, fields, 0..fields.len())?;
            let array =
                StructArray::try_new_with_length(arrow_fields, arrays, column.nulls(), rows);
            Ok(Arc::new(array.expect("the arrays were built for these fields and rows")))
        }
        (Type::Map(key, value), DataType::Map(field, _)) => column.map(key, value, field),
        _ => match cells.first() {
            Some(cell) => {
                Err(Problem { at: cell.text, cause: format!("JSON cannot be read as {ty}") })
            }
            None => Ok(new_null_array(&ty.data_type(LAYOUT), rows)),
        },
    }
}

/// The days of a date, the nanoseconds of a timestamp or the digits of a decimal, if exact.
pub(super) fn number(text: &str, ty: &Type) -> Option<i128> {
    let bytes = text.as_bytes();
    // Hive's parsers are quick, but may see only text in which they have nothing to cut or round.
    match *ty {
        Type::Date if bytes.len() <= "2020-01-01".len() => lenient::date(bytes).map(i128::from),
        Type::Timestamp => lenient::timestamp(bytes),
        Type::Instant => lenient::instant(bytes),
        Type::Decimal { precision, scale } => lenient::rounded_decimal(bytes, precision, scale)
            .filter(|(_, lost)| !lost)
            .map(|(value, _)| value),
        _ => None,
    }
}

/// Tells `Infinity` from a number too large for its type.
fn is_word(text: &str) -> bool {
    !text.ends_with(|c: char| c.is_ascii_digit())
}

struct Column<'a, 'b> {
    cells: &'b [Cell<'a>],
    rows: usize,
    ty: &'b Type,
}

impl<'a> Column<'a, '_> {
    fn nulls(&self) -> Option<NullBuffer> {
        (self.cells.len() < self.rows).then(|| {
            let mut present = BooleanBufferBuilder::new(self.rows);
            present.append_n(self.rows, false);
            self.cells.iter().for_each(|cell| present.set_bit(cell.row, true));
            present.finish().into()
        })
    }

    fn offsets(&self, lengths: &[usize]) -> OffsetBuffer<i32> {
        let mut by_row = vec![0; self.rows];
        self.cells.iter().zip(lengths).for_each(|(cell, &length)| by_row[cell.row] = length);
        OffsetBuffer::from_lengths(by_row)
    }

    fn values<T: Clone + Default>(&self, parse: impl Fn(&str) -> Option<T>) -> Outcome<'a, Vec<T>> {
        let mut values = vec![T::default(); self.rows];
        for cell in self.cells {
            values[cell.row] = match parse(unquoted(cell.text)) {
                Some(value) => value,
                None => parse(&content(cell.text)?)
                    .ok_or_else(|| Problem::expected(self.ty, cell.text))?,
            };
        }
        Ok(values)
    }

    fn primitive<T: ArrowPrimitiveType>(
        &self,
        parse: impl Fn(&str) -> Option<T::Native>,
    ) -> Outcome<'a, ArrayRef> {
        let array = PrimitiveArray::<T>::new(self.values(parse)?.into(), self.nulls());
        Ok(Arc::new(array.with_data_type(self.ty.data_type(LAYOUT))))
    }

    /// The strings, unless one has an escape.
    fn plain_strings(&self) -> Option<ArrayRef> {
        let mut bytes = Vec::with_capacity(self.cells.iter().map(|cell| cell.text.len()).sum());
        let mut offsets = Vec::with_capacity(self.rows + 1);
        for cell in self.cells {
            offsets.resize(cell.row + 1, bytes.len() as i32);
            bytes.extend_from_slice(unquoted(cell.text).as_bytes());
        }
        offsets.resize(self.rows + 1, bytes.len() as i32);
        memchr::memchr(b'\\', &bytes).is_none().then(|| {
            Arc::new(StringArray::new(
                OffsetBuffer::new(offsets.into()),
                bytes.into(),
                self.nulls(),
            )) as _
        })
    }

    fn bytes<T: ByteArrayType<Native: ToOwned>>(
        &self,
        parse: impl Fn(Cow<'a, str>) -> Option<Cow<'a, T::Native>>,
    ) -> Outcome<'a, ArrayRef> {
        let size = self.cells.iter().map(|cell| cell.text.len()).sum();
        let mut builder = GenericByteBuilder::<T>::with_capacity(self.rows, size);
        let mut next_row = 0;
        for cell in self.cells {
            (next_row..cell.row).for_each(|_| builder.append_null());
            let value = parse(content(cell.text)?);
            builder.append_value(&*value.ok_or_else(|| Problem::expected(self.ty, cell.text))?);
            next_row = cell.row + 1;
        }
        (next_row..self.rows).for_each(|_| builder.append_null());
        Ok(Arc::new(builder.finish()))
    }

    fn map(
        &self,
        key: &Type,
        value: &Type,
        entry: arrow_schema::FieldRef,
    ) -> Outcome<'a, ArrayRef> {
        let (mut keys, mut values, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for cell in self.cells {
            let before = keys.len();
            for (key, text) in members_of(cell.text)? {
                let row = keys.len();
                keys.push(Cell { row, text: key });
                values.extend((text != "null").then_some(Cell { row, text }));
            }
            lengths.push(keys.len() - before);
        }
        let arrays = vec![build(&keys, keys.len(), key)?, build(&values, keys.len(), value)?];
        let fields = crate::conform::children(entry.data_type()).into_iter().cloned().collect();
        let entries = StructArray::new(fields, arrays, None);
        Ok(Arc::new(MapArray::new(entry, self.offsets(&lengths), entries, self.nulls(), false)))
    }
}
