//! Changing the Arrow form of values without changing the values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef, TimeUnit};
pub use orckit_core::batch_bytes;
use orckit_core::timestamp::{self, Misfit};
use orckit_core::views::from_views;
use rayon::prelude::*;

use crate::error::{Error, Result};

/// Fewer values are not worth another thread.
const VALUES_PER_TASK: usize = 20_000;

/// The fields directly inside a nested type.
pub(crate) fn children(data_type: &DataType) -> Vec<&FieldRef> {
    match data_type {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => vec![item],
        DataType::Struct(fields) => fields.iter().collect(),
        DataType::Union(fields, _) => fields.iter().map(|(_, field)| field).collect(),
        _ => Vec::new(),
    }
}

/// `field` with each field in it that has no children passed through `change`, in order.
pub(crate) fn map_leaves(field: &Field, change: &mut impl FnMut(&Field) -> Field) -> Field {
    let mut map = |child: &FieldRef| Arc::new(map_leaves(child, change));
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(map(item)),
        DataType::LargeList(item) => DataType::LargeList(map(item)),
        DataType::ListView(item) => DataType::ListView(map(item)),
        DataType::LargeListView(item) => DataType::LargeListView(map(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(map(item), *size),
        DataType::Map(entries, sorted) => DataType::Map(map(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(map).collect()),
        DataType::Union(fields, mode) => {
            DataType::Union(fields.iter().map(|(tag, child)| (tag, map(child))).collect(), *mode)
        }
        _ => return change(field),
    };
    field.clone().with_data_type(data_type)
}

/// The form of a leaf in which each array holds its own values and no others: neither views nor
/// dictionaries.
pub(crate) fn self_contained(leaf: &Field) -> Field {
    let retyped = |data_type: &DataType| leaf.clone().with_data_type(data_type.clone());
    match leaf.data_type() {
        DataType::Utf8View => retyped(&DataType::Utf8),
        DataType::BinaryView => retyped(&DataType::Binary),
        DataType::Dictionary(_, values) => map_leaves(&retyped(values), &mut self_contained),
        DataType::RunEndEncoded(_, values) => {
            map_leaves(&retyped(values.data_type()), &mut self_contained)
        }
        _ => leaf.clone(),
    }
}

/// The columns of `batch` in the forms that `schema` gives them.
pub(crate) fn conform_batch(
    batch: &RecordBatch,
    schema: &SchemaRef,
    truncate: bool,
) -> Result<RecordBatch> {
    let columns = batch.columns().par_iter().zip(&schema.fields()[..]);
    let columns = columns
        .with_min_len(VALUES_PER_TASK / batch.num_rows().max(1))
        .map(|(array, field)| conform(array, field, truncate));
    new_batch(schema, columns.collect::<Result<_>>()?, batch.num_rows())
}

/// A batch that knows its length even if it has no columns.
pub(crate) fn new_batch(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// `array` in the form of `field`, which has the same logical type. With `truncate`, timestamps
/// lose the digits that their new unit lacks.
pub(crate) fn conform(array: &ArrayRef, field: &Field, truncate: bool) -> Result<ArrayRef> {
    convert(array, field.data_type(), field.name(), truncate)
}

fn convert(array: &ArrayRef, to: &DataType, column: &str, truncate: bool) -> Result<ArrayRef> {
    let from = array.data_type();
    if from == to {
        return Ok(array.clone());
    }
    if to.is_nested() && std::mem::discriminant(from) == std::mem::discriminant(to) {
        let data = array.to_data();
        let converted = data.child_data().iter().zip(children(to)).map(|(child, field)| {
            Ok(convert(&make_array(child.clone()), field.data_type(), column, truncate)?.to_data())
        });
        let converted = converted.collect::<Result<_>>()?;
        let data = data.into_builder().data_type(to.clone()).child_data(converted).build()?;
        return Ok(make_array(data));
    }
    if matches!(to, DataType::Timestamp(..) | &timestamp::EXACT)
        && let Some(exact) = timestamp::widen(array)
    {
        let DataType::Timestamp(unit, zone) = to else { return Ok(Arc::new(exact)) };
        return timestamp::narrow(&exact, *unit, zone.clone(), truncate).map_err(|misfit| {
            let column = column.to_owned();
            match (misfit, unit) {
                (Misfit::OutOfRange(_), TimeUnit::Nanosecond) => {
                    Error::NeedsMicroseconds { column }
                }
                (Misfit::TooPrecise(nanos), _) => Error::TooPrecise { column, nanos },
                _ => Error::invalid(format!("column {column:?}: {misfit}")),
            }
        });
    }
    if let (DataType::Decimal64(_, from_scale), DataType::Decimal128(_, scale)) = (from, to)
        && from_scale == scale
    {
        // Arrow's cast would check every value against the precision.
        let wide = array.as_primitive::<Decimal64Type>().unary::<_, Decimal128Type>(i128::from);
        return Ok(Arc::new(wide.with_data_type(to.clone())));
    }
    if let (Some(views), DataType::Utf8) = (array.as_string_view_opt(), to)
        && let Some(strings) = from_views(views)
    {
        return Ok(Arc::new(strings));
    }
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })?)
}
