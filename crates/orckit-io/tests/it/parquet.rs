//! Parquet output, as the Parquet library reads it.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch};
use bytes::Bytes;
use orckit_io::{BatchWriter, OutputFormat};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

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
