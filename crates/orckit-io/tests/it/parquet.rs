//! Parquet's row groups: those that are written, and those that a filter skips.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::*;
use bytes::Bytes;
use orckit_io::{BatchWriter, Dataset, OutputFormat, Scan, parse_filter};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::WriterProperties;

#[test]
fn row_groups_keep_their_order_and_only_repeating_columns_get_dictionaries() {
    const ROWS: usize = 300_000;
    let numbers = |modulus| (0..ROWS as i64).map(move |row| row % modulus);
    let lists = numbers(i64::MAX).map(|row| Some([Some(row)]));
    let columns: [(_, ArrayRef, _); 3] = [
        ("list", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists)), true),
        ("few", Arc::new(Int64Array::from_iter_values(numbers(100))), true),
        ("id", Arc::new(Int64Array::from_iter_values(numbers(i64::MAX))), true),
    ];
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let format = OutputFormat::Parquet(Default::default());
    let mut writer = BatchWriter::try_new(Vec::new(), batch.schema(), &format).unwrap();
    (0..ROWS).step_by(10_000).for_each(|row| writer.write(&batch.slice(row, 10_000)).unwrap());

    let file = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(writer.finish().unwrap()));
    let file = file.unwrap().with_batch_size(ROWS);
    assert_eq!(file.metadata().num_row_groups(), 2);
    for group in file.metadata().row_groups() {
        let dictionaries = group.columns().iter().map(|c| c.dictionary_page_offset().is_some());
        assert_eq!(Vec::from_iter(dictionaries), [false, true, false]);
    }
    assert!(file.build().unwrap().next().unwrap().unwrap() == batch);
}

#[test]
fn a_filter_skips_only_the_row_groups_without_its_rows() {
    let rows = || 0..100i64;
    let names =
        rows().map(|row| (row >= 10).then(|| format!("{}{row}", if row < 90 { "a" } else { "é" })));
    let prices = Decimal128Array::from_iter_values(rows().map(|row| i128::from(row - 50) * 10));
    let columns: [(_, ArrayRef); 7] = [
        ("id", Arc::new(Int64Array::from_iter_values(rows()))),
        ("day", Arc::new(Date32Array::from_iter_values(0..100))),
        ("at", Arc::new(TimestampMillisecondArray::from_iter_values(rows().map(|row| row * 1000)))),
        ("price", Arc::new(prices.with_precision_and_scale(9, 2).unwrap())),
        ("name", Arc::new(StringArray::from_iter(names))),
        ("big", Arc::new(UInt32Array::from_iter_values((0..100).map(|row| u32::MAX - row)))),
        ("x", Arc::new(Float64Array::from_iter_values(rows().map(|row| 0.0 / row as f64)))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(10)).build();
    let mut writer =
        ArrowWriter::try_new(file.as_file(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();

    let dataset = Dataset::open(&[file.path().to_owned()], &Default::default()).unwrap();
    for (condition, rows, groups) in [
        ("id = 35 OR id >= 99", 2, 2),
        ("id > 100", 0, 0),
        ("day BETWEEN '1970-01-10' AND '1970-01-11'", 2, 2),
        ("at < '1970-01-01 00:00:10.5'", 11, 2),
        ("price <= -4.1", 10, 1),
        ("name > 'z'", 10, 1),
        ("name IS NULL", 10, 1),
        ("name NOT LIKE 'a%'", 10, 9),
        ("big > 4294967290", 5, 10),
        ("x > 1", 1, 10),
    ] {
        let predicate = Some(parse_filter(condition, &dataset.schema()).unwrap());
        let mut batches = dataset.scan(&Scan { predicate, ..Scan::default() }).unwrap();
        let found: usize = batches.by_ref().map(|batch| batch.unwrap().num_rows()).sum();
        assert_eq!((found, batches.metrics().row_groups_read), (rows, groups), "{condition}");
    }
}
