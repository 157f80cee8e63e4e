//! Any Arrow array as one of the few kinds that have a text form.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
};
use arrow_array::{Array, BinaryViewArray, StringArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field};
use orckit_core::{Layout, Type, timestamp};

use super::Render;
use crate::Result;

#[derive(Clone)]
pub(super) struct Values {
    pub nulls: Option<NullBuffer>,
    pub kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    Boolean(BooleanBuffer),
    Int(ScalarBuffer<i32>),
    BigInt(ScalarBuffer<i64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    /// With the scale.
    SmallDecimal(ScalarBuffer<i64>, u8),
    Decimal(ScalarBuffer<i128>, u8),
    Date(ScalarBuffer<i32>),
    Timestamp {
        nanos: ScalarBuffer<i128>,
        instant: bool,
    },
    /// With the length of a CHAR.
    Text(Texts, Option<u32>),
    Binary(BinaryViewArray),
    List(OffsetBuffer<i32>, Box<Values>),
    /// Keys, then values.
    Map(OffsetBuffer<i32>, Box<[Values; 2]>),
    Struct(Vec<(String, Values)>),
    /// For each row, its variant and its position in that.
    Union(Vec<(usize, usize)>, Vec<Values>),
}

#[derive(Clone)]
pub(super) enum Texts {
    Contiguous(StringArray),
    Views(StringViewArray),
}

impl Texts {
    /// A cell's length, and the bytes from its start to the end of its buffer.
    #[inline(always)]
    pub fn onward(&self, row: usize) -> (usize, &[u8]) {
        match self {
            Self::Contiguous(array) => {
                let (start, end) = (array.value_offsets()[row], array.value_offsets()[row + 1]);
                ((end - start) as usize, &array.value_data()[start as usize..])
            }
            Self::Views(array) => match array.views()[row] {
                // A view holds up to 12 bytes itself.
                view if view as u32 <= 12 => {
                    (view as u32 as usize, &array.views().inner()[16 * row + 4..])
                }
                view => {
                    let buffer = &array.data_buffers()[(view >> 64) as u32 as usize];
                    (view as u32 as usize, &buffer[(view >> 96) as usize..])
                }
            },
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &str {
        match self {
            Self::Contiguous(array) => array.value(row),
            Self::Views(array) => array.value(row),
        }
    }
}

impl Values {
    /// `field` gives the logical type; the array may hold it in any layout.
    pub fn new(field: &Field, array: &dyn Array) -> Result<Self> {
        let field = field.clone().with_data_type(array.data_type().clone());
        let cast = |to: &DataType| {
            cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
        };
        let ty = Type::of(&field)?;
        let kind = match (array.data_type(), &ty) {
            (DataType::Dictionary(_, values), _) => return Self::new(&field, &cast(values)?),
            (DataType::RunEndEncoded(_, values), _) => {
                return Self::new(values, &cast(values.data_type())?);
            }
            (
                DataType::LargeList(item)
                | DataType::ListView(item)
                | DataType::LargeListView(item)
                | DataType::FixedSizeList(item, _),
                _,
            ) => {
                return Self::new(&field, &cast(&DataType::List(item.clone()))?);
            }
            (DataType::List(item), _) => {
                let (offsets, items) =
                    used_items(array.as_list::<i32>().offsets(), array.as_list::<i32>().values());
                Kind::List(offsets, Self::new(item, &items)?.into())
            }
            (DataType::Map(..), _) => {
                let (offsets, entries) =
                    used_items(array.as_map().offsets(), array.as_map().entries());
                let entries = entries.as_struct();
                let side = |side: usize| Self::new(&entries.fields()[side], entries.column(side));
                Kind::Map(offsets, [side(0)?, side(1)?].into())
            }
            (DataType::Struct(fields), _) => {
                let fields = fields.iter().zip(array.as_struct().columns());
                Kind::Struct(
                    fields
                        .map(|(field, child)| Ok((field.name().clone(), Self::new(field, child)?)))
                        .collect::<Result<_>>()?,
                )
            }
            (DataType::Union(fields, _), _) => {
                let union = array.as_union();
                let variant = |row| {
                    fields.iter().position(|(id, _)| id == union.type_id(row)).unwrap_or_default()
                };
                let rows: Vec<_> =
                    (0..union.len()).map(|row| (variant(row), union.value_offset(row))).collect();
                let variants = fields
                    .iter()
                    .map(|(id, field)| Self::new(field, union.child(id)))
                    .collect::<Result<_>>()?;
                // A variant of the null type stands for a null union.
                let nulls = rows
                    .iter()
                    .map(|&(variant, _)| !fields[variant].1.data_type().is_null())
                    .collect();
                return Ok(Self { nulls: Some(nulls), kind: Kind::Union(rows, variants) });
            }
            (_, Type::Boolean) => Kind::Boolean(array.as_boolean().values().clone()),
            (_, Type::BigInt) => {
                Kind::BigInt(cast(&DataType::Int64)?.as_primitive::<Int64Type>().values().clone())
            }
            _ if ty.is_integer() => {
                Kind::Int(cast(&DataType::Int32)?.as_primitive::<Int32Type>().values().clone())
            }
            (_, Type::Float) => Kind::Float(
                cast(&DataType::Float32)?.as_primitive::<Float32Type>().values().clone(),
            ),
            (_, Type::Double) => Kind::Double(array.as_primitive::<Float64Type>().values().clone()),
            (&DataType::Decimal64(_, scale @ 0..), _) => Kind::SmallDecimal(
                array.as_primitive::<Decimal64Type>().values().clone(),
                scale as u8,
            ),
            (_, &Type::Decimal { scale, .. }) => Kind::Decimal(
                cast(&ty.data_type(Layout::default()))?
                    .as_primitive::<Decimal128Type>()
                    .values()
                    .clone(),
                scale,
            ),
            (_, Type::Date) => {
                Kind::Date(cast(&DataType::Date32)?.as_primitive::<Date32Type>().values().clone())
            }
            (_, Type::Timestamp | Type::Instant) => {
                let exact =
                    timestamp::widen(array).expect("these types come only from timestamp arrays");
                Kind::Timestamp { nanos: exact.values().clone(), instant: ty == Type::Instant }
            }
            (_, Type::Binary) => {
                Kind::Binary(cast(&DataType::BinaryView)?.as_binary_view().clone())
            }
            (data_type, _) => {
                let texts = match data_type {
                    DataType::Utf8View => Texts::Views(array.as_string_view().clone()),
                    _ => Texts::Contiguous(cast(&DataType::Utf8)?.as_string::<i32>().clone()),
                };
                Kind::Text(texts, if let Type::Char(len) = ty { Some(len) } else { None })
            }
        };
        Ok(Self { nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0), kind })
    }
}

/// Renders nulls as `null`, and other rows with `value`.
pub(super) fn or_null<'a>(
    nulls: Option<NullBuffer>,
    null: &'a [u8],
    value: Render<'a>,
) -> Render<'a> {
    let Some(nulls) = nulls else { return value };
    Box::new(move |row, out| {
        if nulls.is_valid(row) {
            value(row, out);
        } else if !null.is_empty() {
            out.extend_from_slice(null);
        }
    })
}

/// Only the items of a slice of lists, so that converting them costs no more than the slice.
fn used_items(
    offsets: &OffsetBuffer<i32>,
    items: &dyn Array,
) -> (OffsetBuffer<i32>, arrow_array::ArrayRef) {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    let rebased = OffsetBuffer::new(offsets.iter().map(|offset| offset - first).collect());
    (rebased, items.slice(first as usize, (last - first) as usize))
}

/// The positions of one row's items.
pub(super) fn items(offsets: &OffsetBuffer<i32>, row: usize) -> std::ops::Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// Appends `items` with `separator` between them.
pub(super) fn separated(
    out: &mut Vec<u8>,
    separator: u8,
    items: std::ops::Range<usize>,
    item: impl Fn(usize, &mut Vec<u8>),
) {
    for position in items.clone() {
        super::digits::put(out, [separator], usize::from(position > items.start));
        item(position, out);
    }
}
