//! An Arrow array in ORC's terms: which rows are present, and the values of those rows alone.
//!
//! The writer encodes this form, and `verify` recomputes statistics from it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, BooleanArray, UInt32Array, UnionArray};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use orckit_core::views::join_views;
use orckit_core::{Layout, Type, timestamp};

use crate::encoding::mask::compact;
use crate::error::misfit;
use crate::{Error, Result, bloom, limits};

pub struct Unpacked {
    pub rows: usize,
    /// `None` if no row is null.
    pub nulls: Option<NullBuffer>,
    pub values: Values,
    /// For each child column, its values under the rows that are present.
    pub children: Vec<ArrayRef>,
}

pub enum Values {
    Booleans(BooleanBuffer),
    Int8(ScalarBuffer<i8>),
    Int16(ScalarBuffer<i16>),
    /// INT or DATE.
    Int32(ScalarBuffer<i32>),
    /// BIGINT, a decimal's digits, or the lengths of lists or maps.
    Int64(ScalarBuffer<i64>),
    /// A decimal's digits or a timestamp's nanoseconds.
    Int128(ScalarBuffer<i128>),
    Float32(ScalarBuffer<f32>),
    Float64(ScalarBuffer<f64>),
    Strings(Strings),
    UnionTags(Vec<u8>),
    /// A struct has nothing but its children.
    None,
}

/// Strings that lie end to end in one buffer.
pub struct Strings {
    pub offsets: ScalarBuffer<i32>,
    pub data: Buffer,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Each string's start and end in `data`.
    #[inline(always)]
    pub fn spans(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        self.offsets.iter().zip(&self.offsets[1..]).map(|(&a, &b)| (a as usize, b as usize))
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans().map(|(start, end)| &self.data[start..end])
    }

    pub fn bytes(&self) -> &[u8] {
        &self.data[self.offsets[0] as usize..self.offsets[self.len()] as usize]
    }

    pub fn slice(&self, start: usize, len: usize) -> Self {
        Self { offsets: self.offsets.slice(start, len + 1), data: self.data.clone() }
    }

    /// Copies strings, each followed by as many spaces as it comes with.
    pub fn collect<'a>(strings: impl Iterator<Item = (&'a [u8], usize)>) -> Result<Self> {
        let mut offsets = Vec::with_capacity(strings.size_hint().0 + 1);
        let mut data = Vec::new();
        offsets.push(0);
        for (string, padding) in strings {
            data.extend_from_slice(string);
            data.resize(data.len() + padding, b' ');
            offsets.push(data.len() as i32);
        }
        if data.len() > limits::TEXT_BYTES {
            return Err(too_much_text());
        }
        Ok(Self { offsets: offsets.into(), data: data.into() })
    }

    /// Copies the strings that Arrow `views` stand for.
    pub fn from_views(views: &[u128], buffers: &[Buffer]) -> Result<Self> {
        let (offsets, data) = join_views(views, buffers).ok_or_else(too_much_text)?;
        Ok(Self { offsets: offsets.into(), data: data.into() })
    }
}

fn too_much_text() -> Error {
    misfit("the strings of one batch come to more than 2 GiB")
}

impl Unpacked {
    /// Takes `array` apart; its Arrow type is any that [`Type::of`] maps to `ty`.
    pub fn new(array: &ArrayRef, ty: &Type) -> Result<Self> {
        let array = &canonical(array, ty)?;
        if let Some(union) = array.as_union_opt() {
            return Self::union(union);
        }
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let present = |child: &ArrayRef| match nulls {
            Some(nulls) => keep(child, nulls.inner().clone()),
            None => Ok(child.clone()),
        };
        let mut children = Vec::new();
        let values = match array.data_type() {
            DataType::Boolean => Values::Booleans(present(array)?.as_boolean().values().clone()),
            DataType::Int8 => Values::Int8(numbers(array, nulls)),
            DataType::Int16 => Values::Int16(numbers(array, nulls)),
            DataType::Int32 | DataType::Date32 => Values::Int32(numbers(array, nulls)),
            DataType::Int64 | DataType::Decimal64(..) => Values::Int64(numbers(array, nulls)),
            DataType::Decimal128(..) => Values::Int128(numbers(array, nulls)),
            DataType::Float32 => Values::Float32(numbers(array, nulls)),
            DataType::Float64 => Values::Float64(numbers(array, nulls)),
            DataType::Struct(_) => {
                children =
                    array.as_struct().columns().iter().map(present).collect::<Result<_>>()?;
                Values::None
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                lengths(list.offsets(), nulls, &[list.values()], &mut children)?
            }
            DataType::Map(..) => {
                let map = array.as_map();
                lengths(map.offsets(), nulls, &[map.keys(), map.values()], &mut children)?
            }
            _ => Values::Strings(strings(array, nulls)?),
        };
        Ok(Self { rows: array.len(), nulls: nulls.cloned(), values, children })
    }

    /// How many rows are not null.
    pub fn present(&self) -> usize {
        self.rows - self.nulls.as_ref().map_or(0, NullBuffer::null_count)
    }

    fn union(union: &UnionArray) -> Result<Self> {
        let variants = union.fields().iter().filter(|(_, field)| !field.data_type().is_null());
        let ids: Vec<i8> = variants.map(|(id, _)| id).collect();
        let mut picks = vec![Vec::new(); ids.len()];
        let mut tags = Vec::with_capacity(union.len());
        let present = BooleanBuffer::collect_bool(union.len(), |row| {
            let tag = ids.iter().position(|&id| id == union.type_id(row));
            if let Some(tag) = tag {
                tags.push(tag as u8);
                picks[tag].push(union.value_offset(row) as u32);
            }
            tag.is_some()
        });
        let children = ids.iter().zip(picks).map(|(&id, rows)| {
            Ok(arrow_select::take::take(union.child(id), &UInt32Array::from(rows), None)?)
        });
        Ok(Self {
            rows: union.len(),
            nulls: Some(NullBuffer::new(present)).filter(|nulls| nulls.null_count() > 0),
            values: Values::UnionTags(tags),
            children: children.collect::<Result<_>>()?,
        })
    }
}

impl Values {
    /// Gives `visit` each value's bloom-filter hash.
    pub fn hashes(&self, ty: &Type, mut visit: impl FnMut(u64)) {
        let mut number = |number: i128| visit(bloom::hash_number(number, ty));
        match self {
            Self::Booleans(bits) => bits.iter().for_each(|bit| number(bit.into())),
            Self::Int8(values) => values.iter().for_each(|&value| number(value.into())),
            Self::Int16(values) => values.iter().for_each(|&value| number(value.into())),
            Self::Int32(values) => values.iter().for_each(|&value| number(value.into())),
            Self::Int64(values) => values.iter().for_each(|&value| number(value.into())),
            Self::Int128(values) => values.iter().for_each(|&value| number(value)),
            Self::Float32(values) => {
                values.iter().for_each(|&v| visit(bloom::hash_float(v.into())))
            }
            Self::Float64(values) => values.iter().for_each(|&v| visit(bloom::hash_float(v))),
            Self::Strings(strings) => strings.iter().map(bloom::hash_bytes).for_each(visit),
            Self::UnionTags(_) | Self::None => {}
        }
    }
}

/// `array` in one of the Arrow types that [`Unpacked::new`] takes apart.
fn canonical(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    use DataType as Arrow;
    let target = match array.data_type() {
        Arrow::Timestamp(..) => {
            return Ok(Arc::new(timestamp::widen(array).expect("it is a timestamp")));
        }
        Arrow::Utf8 | Arrow::Utf8View | Arrow::Binary | Arrow::BinaryView => {
            return Ok(array.clone());
        }
        Arrow::Decimal64(_, 0..) | Arrow::Decimal128(_, 0..) => return Ok(array.clone()),
        Arrow::List(_) | Arrow::Map(..) | Arrow::Struct(_) | Arrow::Union(..) => {
            return Ok(array.clone());
        }
        Arrow::Dictionary(_, values) => (**values).clone(),
        Arrow::RunEndEncoded(_, values) => values.data_type().clone(),
        Arrow::LargeList(item)
        | Arrow::ListView(item)
        | Arrow::LargeListView(item)
        | Arrow::FixedSizeList(item, _) => Arrow::List(item.clone()),
        Arrow::FixedSizeBinary(_) | Arrow::Time32(_) | Arrow::Time64(_) => {
            ty.data_type(Layout::default())
        }
        _ => ty.data_type(Layout::FAST),
    };
    if array.data_type() == &target {
        return Ok(array.clone());
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    canonical(&cast_with_options(array, &target, &strict).map_err(misfit)?, ty)
}

fn keep(array: &ArrayRef, mask: BooleanBuffer) -> Result<ArrayRef> {
    Ok(arrow_select::filter::filter(array, &BooleanArray::new(mask, None))?)
}

fn numbers<T: ArrowNativeType>(array: &ArrayRef, nulls: Option<&NullBuffer>) -> ScalarBuffer<T> {
    let data = array.to_data();
    let slots = ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len());
    nulls.map_or(slots.clone(), |nulls| compact(&slots, nulls.inner()).into())
}

fn strings(array: &ArrayRef, nulls: Option<&NullBuffer>) -> Result<Strings> {
    let all = match array.data_type() {
        DataType::Utf8View => {
            return present_views(&array.as_string_view().clone().to_binary_view());
        }
        DataType::BinaryView => return present_views(array.as_binary_view()),
        DataType::Utf8 => array.as_string::<i32>().clone().into(),
        _ => array.as_binary::<i32>().clone(),
    };
    let (offsets, data) = (all.offsets().inner().clone(), all.values().clone());
    let Some(nulls) = nulls else { return Ok(Strings { offsets, data }) };
    if all.offsets().has_non_empty_nulls(Some(nulls)) {
        return Strings::collect(all.iter().flatten().map(|string| (string, 0)));
    }
    let mut starts = compact(&offsets[..all.len()], nulls.inner());
    starts.push(offsets[all.len()]);
    Ok(Strings { offsets: starts.into(), data })
}

fn present_views(array: &BinaryViewArray) -> Result<Strings> {
    match array.nulls() {
        Some(nulls) => {
            Strings::from_views(&compact(array.views(), nulls.inner()), array.data_buffers())
        }
        None => Strings::from_views(array.views(), array.data_buffers()),
    }
}

/// The lengths of the lists or maps that are present; their elements go to `children`.
fn lengths(
    offsets: &OffsetBuffer<i32>,
    nulls: Option<&NullBuffer>,
    elements: &[&ArrayRef],
    children: &mut Vec<ArrayRef>,
) -> Result<Values> {
    let all: Vec<i64> = offsets.lengths().map(|len| len as i64).collect();
    let (start, end) = (offsets[0] as usize, offsets[all.len()] as usize);
    let under_present = nulls.filter(|_| offsets.has_non_empty_nulls(nulls)).map(|nulls| {
        let rows = nulls.iter().zip(offsets.lengths());
        rows.flat_map(|(present, len)| std::iter::repeat_n(present, len)).collect::<BooleanBuffer>()
    });
    for elements in elements {
        let elements = elements.slice(start, end - start);
        children.push(match &under_present {
            Some(mask) => keep(&elements, mask.clone())?,
            None => elements,
        });
    }
    Ok(Values::Int64(match nulls {
        Some(nulls) => compact(&all, nulls.inner()).into(),
        None => all.into(),
    }))
}
