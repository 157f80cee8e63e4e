//! Ruling out row groups by their statistics.

use arrow_schema::{DataType, Schema};
use orckit_core::filter::{Filter, Key, KeyRange, Leaf, Matches};
use orckit_core::timestamp::nanos_per;
use orckit_core::{Predicate, columns_of};
use parquet::data_type::ByteArray;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use crate::column_index;
use crate::error::Result;

/// The numbers of the groups in which `predicate` may hold. `leaves` are those of each column.
pub fn kept_groups(
    groups: &[RowGroupMetaData],
    schema: &Schema,
    leaves: &[Vec<usize>],
    predicate: &Predicate,
) -> Result<Vec<usize>> {
    // The file's other columns need not have types that a filter knows.
    let columns = predicate.columns().into_iter().map(|name| column_index(schema, name));
    let mut columns = columns.collect::<Result<Vec<_>>>()?;
    columns.sort_unstable();
    columns.dedup();
    let filter = Filter::bind(predicate, &columns_of(&schema.project(&columns)?)?)?;
    let judge = |group: &RowGroupMetaData, leaf: &Leaf| {
        let column = columns[leaf.column];
        let data_type = schema.field(column).data_type();
        let stored = leaves[column].first().filter(|_| !data_type.is_nested());
        let statistics = group.columns().get(*stored?)?.statistics()?;
        let range = key_range(statistics, data_type);
        Some(leaf.judge(group.num_rows() as u64, statistics.null_count_opt(), &range))
    };
    let may_hold = |&group: &usize| {
        filter.judge(&|leaf| judge(&groups[group], leaf).unwrap_or(Matches::Some)) != Matches::None
    };
    Ok((0..groups.len()).filter(may_hold).collect())
}

/// Only where writers agree on the order: floats leave NaN out, and old writers compared bytes
/// as if they had signs.
fn key_range(statistics: &Statistics, data_type: &DataType) -> KeyRange {
    use DataType::{
        Date32, Decimal32, Decimal64, Decimal128, LargeUtf8, Timestamp, Utf8, Utf8View,
    };
    let unit = match data_type {
        Date32 | Decimal32(..) | Decimal64(..) | Decimal128(..) => Some(1),
        Timestamp(unit, _) => Some(nanos_per(*unit)),
        other => other.is_signed_integer().then_some(1),
    };
    let number = |value: i64| Some(Key::Number(i128::from(value) * i128::from(unit?)));
    match statistics {
        Statistics::Int32(range) => {
            let key = |value: Option<&i32>| number((*value?).into());
            (key(range.min_opt()), key(range.max_opt()))
        }
        Statistics::Int64(range) => {
            let key = |value: Option<&i64>| number(*value?);
            (key(range.min_opt()), key(range.max_opt()))
        }
        Statistics::ByteArray(range)
            if matches!(data_type, Utf8 | LargeUtf8 | Utf8View)
                && !statistics.is_min_max_deprecated() =>
        {
            let key = |value: Option<&ByteArray>| Some(Key::Bytes(value?.data().to_vec()));
            (key(range.min_opt()), key(range.max_opt()))
        }
        _ => (None, None),
    }
}
