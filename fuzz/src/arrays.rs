//! Plain values to and from Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, TimeUnit};
use orckit_core::{Layout, Timestamps, arrow_schema};

use crate::choices::Choices;
use crate::table::{Table, Value, float};

/// Any layout that holds every value.
pub fn invent_layout(choices: &mut Choices) -> Layout {
    Layout {
        string_views: choices.flag(),
        small_decimals: choices.flag(),
        timestamps: choices.pick(&[Timestamps::Exact, Timestamps::Auto]),
    }
}

pub fn batch_of(table: &Table, layout: Layout) -> RecordBatch {
    let schema = arrow_schema(&table.fields, layout);
    let columns = schema.fields().iter().zip(&table.columns);
    let arrays =
        columns.map(|(field, values)| array_of(field.data_type(), values.iter().collect()));
    RecordBatch::try_new(schema.clone(), arrays.collect()).unwrap()
}

fn items(value: &Value) -> &[Value] {
    if let Value::Items(items) = value { items } else { &[] }
}

fn numbers<T>(data_type: &DataType, values: &[&Value]) -> ArrayRef
where
    T: ArrowPrimitiveType<Native: TryFrom<i128>>,
{
    let slots = values.iter().map(|value| match value {
        Value::Number(number) => T::Native::try_from(*number).ok(),
        _ => None,
    });
    Arc::new(slots.collect::<PrimitiveArray<T>>().with_data_type(data_type.clone()))
}

fn array_of<'a>(data_type: &DataType, values: Vec<&'a Value>) -> ArrayRef {
    macro_rules! array {
        ($array:ty, $pattern:pat => $native:expr) => {{
            let slots = values.iter().map(|v| if let $pattern = v { Some($native) } else { None });
            Arc::new(slots.collect::<$array>())
        }};
    }
    let nulls = Some(values.iter().map(|value| **value != Value::Null).collect::<NullBuffer>());
    let elements = || values.iter().flat_map(|value| items(value));
    let offsets = |width: usize| {
        OffsetBuffer::from_lengths(values.iter().map(|value| items(value).len() / width))
    };
    match data_type {
        DataType::Boolean => array!(BooleanArray, Value::Number(number) => *number == 1),
        DataType::Int8 => numbers::<Int8Type>(data_type, &values),
        DataType::Int16 => numbers::<Int16Type>(data_type, &values),
        DataType::Int32 => numbers::<Int32Type>(data_type, &values),
        DataType::Int64 => numbers::<Int64Type>(data_type, &values),
        DataType::Date32 => numbers::<Date32Type>(data_type, &values),
        DataType::Decimal64(..) => numbers::<Decimal64Type>(data_type, &values),
        DataType::Decimal128(..) => numbers::<Decimal128Type>(data_type, &values),
        DataType::Float32 => array!(Float32Array, Value::Float(b) => f64::from_bits(*b) as f32),
        DataType::Float64 => array!(Float64Array, Value::Float(b) => f64::from_bits(*b)),
        DataType::Utf8 => array!(StringArray, Value::Bytes(b) => str::from_utf8(b).unwrap()),
        DataType::Utf8View => {
            array!(StringViewArray, Value::Bytes(b) => str::from_utf8(b).unwrap())
        }
        DataType::Binary => array!(BinaryArray, Value::Bytes(bytes) => bytes),
        DataType::BinaryView => array!(BinaryViewArray, Value::Bytes(bytes) => bytes),
        DataType::List(item) => {
            let elements = array_of(item.data_type(), elements().collect());
            Arc::new(ListArray::new(item.clone(), offsets(1), elements, nulls))
        }
        DataType::Map(entry, _) => {
            let DataType::Struct(pair) = entry.data_type() else { unreachable!() };
            let side = |at: usize| {
                array_of(pair[at].data_type(), elements().skip(at).step_by(2).collect())
            };
            let entries = StructArray::new(pair.clone(), vec![side(0), side(1)], None);
            Arc::new(MapArray::new(entry.clone(), offsets(2), entries, nulls, false))
        }
        DataType::Struct(fields) => {
            let children = fields.iter().enumerate().map(|(at, field)| {
                let cells = values.iter().map(|row| items(row).get(at).unwrap_or(&Value::Null));
                array_of(field.data_type(), cells.collect())
            });
            Arc::new(StructArray::new(fields.clone(), children.collect(), nulls))
        }
        DataType::Union(fields, _) => {
            let mut variants = vec![Vec::new(); fields.len()];
            let place = |value: &'a Value| {
                let (tag, value) = match value {
                    Value::Variant(tag, inner) => (*tag, &**inner),
                    null => (fields.len() - 1, null),
                };
                variants[tag].push(value);
                (tag as i8, variants[tag].len() as i32 - 1)
            };
            let (tags, offsets): (Vec<_>, Vec<_>) = values.into_iter().map(place).unzip();
            let children = fields.iter().zip(variants);
            let children = children.map(|((_, f), cells)| array_of(f.data_type(), cells)).collect();
            let offsets = Some(offsets.into());
            Arc::new(UnionArray::try_new(fields.clone(), tags.into(), offsets, children).unwrap())
        }
        DataType::Null => Arc::new(NullArray::new(values.len())),
        other => unreachable!("no layout writes {other}"),
    }
}

/// Panics if an array breaks Arrow's rules, which the readers' `unsafe` code promises to keep.
pub fn validate(batch: &RecordBatch) {
    batch.columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
}

/// The validated values of one column of `batches`.
pub fn column_of(batches: &[RecordBatch], index: usize) -> Vec<Value> {
    let arrays = batches.iter().map(|batch| batch.column(index));
    let arrays = arrays.inspect(|array| array.to_data().validate_full().unwrap());
    arrays.flat_map(|array| values_of(array)).collect()
}

fn values_of(array: &dyn Array) -> Vec<Value> {
    fn each<T>(slots: impl IntoIterator<Item = Option<T>>, of: impl Fn(T) -> Value) -> Vec<Value> {
        slots.into_iter().map(|slot| slot.map_or(Value::Null, &of)).collect()
    }
    fn numbers<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Vec<Value> {
        each(array.as_primitive::<T>(), |number| Value::Number(number.into()))
    }
    let rows = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
    let span = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
    match array.data_type() {
        DataType::Boolean => each(array.as_boolean(), |flag| Value::Number(flag.into())),
        DataType::Int8 => numbers::<Int8Type>(array),
        DataType::Int16 => numbers::<Int16Type>(array),
        DataType::Int32 => numbers::<Int32Type>(array),
        DataType::Int64 => numbers::<Int64Type>(array),
        DataType::Date32 => numbers::<Date32Type>(array),
        DataType::Decimal64(..) => numbers::<Decimal64Type>(array),
        DataType::Decimal128(..) => numbers::<Decimal128Type>(array),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => numbers::<TimestampNanosecondType>(array),
        DataType::Float32 => each(array.as_primitive::<Float32Type>(), |x| float(x.into())),
        DataType::Float64 => each(array.as_primitive::<Float64Type>(), float),
        DataType::Utf8 => each(array.as_string::<i32>(), |text| Value::Bytes(text.into())),
        DataType::Utf8View => each(array.as_string_view(), |text| Value::Bytes(text.into())),
        DataType::Binary => each(array.as_binary::<i32>(), |bytes| Value::Bytes(bytes.into())),
        DataType::BinaryView => each(array.as_binary_view(), |bytes| Value::Bytes(bytes.into())),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let elements = values_of(list.values());
            each(rows(), |row| Value::Items(elements[span(list.offsets(), row)].to_vec()))
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let entries = values_of(map.entries());
            each(rows(), |row| {
                let pairs = entries[span(map.offsets(), row)].iter();
                Value::Items(pairs.flat_map(items).cloned().collect())
            })
        }
        DataType::Struct(_) => {
            let fields: Vec<_> = array.as_struct().columns().iter().map(|a| values_of(a)).collect();
            each(rows(), |row| Value::Items(fields.iter().map(|f| f[row].clone()).collect()))
        }
        DataType::Union(fields, _) => {
            let union = array.as_union();
            let variants: Vec<_> =
                fields.iter().map(|(id, _)| values_of(union.child(id))).collect();
            each(rows(), |row| match union.type_id(row) as usize {
                tag if tag + 1 == fields.len() => Value::Null,
                tag => Value::Variant(tag, variants[tag][union.value_offset(row)].clone().into()),
            })
        }
        DataType::Null => vec![Value::Null; array.len()],
        other => unreachable!("no layout reads {other}"),
    }
}

/// Names the first row that differs, rather than printing both columns.
#[track_caller]
pub fn assert_same(found: &[Value], expected: &[Value], context: impl std::fmt::Debug) {
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "row {row} of {context:?}");
    }
    assert_eq!(found.len(), expected.len(), "the rows of {context:?}");
}
