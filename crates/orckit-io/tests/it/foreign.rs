//! Parquet and Arrow files as other programs write and read them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{DataType, TimeUnit};
use orckit_io::{Conversion, Dataset, Destination, OutputFormat, ReadOptions, Scan, convert};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

fn converted(input: &Path, format: OutputFormat) -> PathBuf {
    let output = input.with_extension(format!("out.{}", format.extension()));
    let mut dataset = Dataset::open(&[input.to_owned()], &ReadOptions::default()).unwrap();
    let job = Conversion::new(Destination::Path(output.clone()), format);
    convert(&mut dataset, &job, &mut |_| {}).unwrap();
    output
}

#[test]
fn int96_timestamps_are_exact_in_every_year() {
    let file = tempfile::tempdir().unwrap();
    let path = file.path().join("spark.parquet");
    let schema = parse_message_type(
        "message m { required int96 at; required group s { required int96 at; } }",
    );
    let out = File::create(&path).unwrap();
    let mut writer =
        SerializedFileWriter::new(out, Arc::new(schema.unwrap()), Default::default()).unwrap();
    let int96 = |julian_day: u32, nanos: u64| {
        Int96::from(vec![nanos as u32, (nanos >> 32) as u32, julian_day])
    };
    let values = [int96(5_373_484, 86_399_999_999_999), int96(1_721_426, 1)];
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<Int96Type>().write_batch(&values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();

    let expected = ["9999-12-31 23:59:59.999999999", "0001-01-01 00:00:00.000000001"]
        .map(|at| format!("{{\"at\":\"{at}\",\"s\":{{\"at\":\"{at}\"}}}}\n"));
    assert_eq!(
        fs::read_to_string(converted(&path, OutputFormat::JsonLines)).unwrap(),
        expected.concat()
    );
}

#[test]
fn outputs_have_the_plain_arrow_types() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("in.csv");
    fs::write(&text, "name,price,near,far\nAda,1.50,2020-01-01T00:00:00Z,9999-12-31 00:00:00\n")
        .unwrap();
    let orc = converted(&text, OutputFormat::Orc(Default::default()));
    let open = |format| File::open(converted(&orc, format)).unwrap();
    let parquet =
        ParquetRecordBatchReader::try_new(open(OutputFormat::Parquet(Default::default())), 8);
    let arrow = FileReader::try_new(open(OutputFormat::Arrow(Default::default())), None);
    for schema in [parquet.unwrap().schema(), arrow.unwrap().schema()] {
        let types: Vec<_> = schema.fields().iter().map(|field| field.data_type()).collect();
        assert!(matches!(types[..2], [DataType::Utf8, DataType::Decimal128(_, 2)]), "{types:?}");
        assert_eq!(*types[2], DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())));
        assert_eq!(*types[3], DataType::Timestamp(TimeUnit::Microsecond, None));
    }
}

#[test]
fn a_stream_with_changing_dictionaries_becomes_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.arrows");
    let batches = ["a", "b"].map(|word| {
        let words: ArrayRef = Arc::new(DictionaryArray::<Int8Type>::from_iter([word]));
        RecordBatch::try_from_iter([("word", words)]).unwrap()
    });
    let mut writer =
        StreamWriter::try_new(File::create(&path).unwrap(), &batches[0].schema()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.finish().unwrap();

    let file = converted(&path, OutputFormat::Arrow(Default::default()));
    let text = converted(&file, OutputFormat::Text(Default::default()));
    assert_eq!(fs::read_to_string(text).unwrap(), "word\na\nb\n");
}

#[test]
fn a_file_that_shrinks_during_a_scan_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("in.csv");
    fs::write(&text, (0..600_000).map(|n| format!("{n}\n")).collect::<String>()).unwrap();
    for format in [
        OutputFormat::Arrow(Default::default()),
        OutputFormat::Parquet(Default::default()),
        OutputFormat::JsonLines,
    ] {
        let path = converted(&text, format);
        let dataset = Dataset::open(std::slice::from_ref(&path), &ReadOptions::default()).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let error = pool.install(|| {
            let mut batches = dataset.scan(&Scan::default()).unwrap();
            batches.next().unwrap().unwrap();
            File::create(&path).unwrap();
            batches.find_map(Result::err).unwrap()
        });
        assert!(error.to_string().contains("while it was"), "{error}");
    }
}

/// A query opens a file once for each piece, so it would lose the later pieces without a word.
#[test]
fn a_file_that_shrinks_after_it_is_listed_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.csv");
    fs::write(&path, "1\n2\n").unwrap();
    let file = orckit_io::list_data_files(&path).unwrap().remove(0);
    fs::write(&path, "1\n").unwrap();
    let text = orckit_text::ReaderBuilder::new(file.text_input().unwrap()).build();
    assert!(text.err().unwrap().to_string().contains("shrank"));
    assert!(file.open().err().unwrap().to_string().contains("shrank"));
}
