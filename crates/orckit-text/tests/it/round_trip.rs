//! What the writer writes, the reader and other programs read back.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_schema::DataType;
use fastrand::Rng;
use orckit_core::{Layout, timestamp};
use orckit_text::{ReadOptions, WriteFormat, WriteOptions, Writer};

use crate::{Table, builder, schema};

fn write(batch: &RecordBatch, format: WriteFormat) -> orckit_text::Result<String> {
    let mut writer = Writer::try_new(Vec::new(), batch.schema(), format)?;
    writer.write(batch)?;
    Ok(String::from_utf8(writer.finish()?).unwrap())
}

fn csv() -> WriteFormat {
    WriteFormat::Delimited(WriteOptions::default())
}

fn random_batch(rng: &mut Rng, rows: usize) -> RecordBatch {
    fn column<A: FromIterator<Option<T>>, T>(
        rng: &mut Rng,
        rows: usize,
        value: impl Fn(&mut Rng) -> T,
    ) -> A {
        (0..rows).map(|_| (rng.u8(..8) > 0).then(|| value(rng))).collect()
    }
    let digits = |rng: &mut Rng, most: u32| rng.i128(..) % 10i128.pow(rng.u32(1..=most));
    let (medium, long) = ("plain text of some length", &"plain text".repeat(7));
    let words = ["", " ", "\\N", "NA", "\"", ",", "|", "\n", "\r", "\\", "é", medium, long];
    let text = |rng: &mut Rng| {
        (0..rng.usize(..5)).map(|_| words[rng.usize(..words.len())]).collect::<String>()
    };
    let nanos = |rng: &mut Rng| {
        let unit = 10i128.pow(rng.u32(..=9));
        let any = rng.i128(-62_135_596_800_000_000_000..253_402_300_800_000_000_000);
        (if rng.bool() { any } else { rng.i64(..).into() }) / unit * unit
    };
    let arrays: Vec<ArrayRef> = vec![
        Arc::new(column::<BooleanArray, _>(rng, rows, Rng::bool)),
        Arc::new(column::<Int8Array, _>(rng, rows, |rng| rng.i8(..))),
        Arc::new(column::<Int64Array, _>(rng, rows, |rng| rng.i64(..) >> rng.u32(..64))),
        Arc::new(column::<Float32Array, _>(rng, rows, |rng| {
            f32::from_bits(rng.u32(..)).min(f32::INFINITY)
        })),
        Arc::new(column::<Float64Array, _>(rng, rows, |rng| {
            f64::from_bits(rng.u64(..)).min(f64::INFINITY)
        })),
        Arc::new(column::<Float64Array, _>(rng, rows, |rng| {
            digits(rng, 18) as f64 / 10f64.powi(rng.i32(0..18))
        })),
        Arc::new(
            column::<Decimal64Array, _>(rng, rows, |rng| digits(rng, 18) as i64)
                .with_data_type(DataType::Decimal64(18, 3)),
        ),
        Arc::new(
            column::<Decimal128Array, _>(rng, rows, |rng| digits(rng, 38))
                .with_data_type(DataType::Decimal128(38, 12)),
        ),
        Arc::new(column::<StringViewArray, _>(rng, rows, text)),
        Arc::new(column::<BinaryViewArray, _>(rng, rows, |rng| {
            rng.u64(..).to_le_bytes()[rng.usize(..=8)..].to_vec()
        })),
        Arc::new(column::<Date32Array, _>(rng, rows, |rng| rng.i32(-719_162..2_932_897))),
        Arc::new(column::<Decimal128Array, _>(rng, rows, nanos).with_data_type(timestamp::EXACT)),
        Arc::new(column::<Decimal128Array, _>(rng, rows, nanos).with_data_type(timestamp::EXACT)),
    ];
    let columns = "a BOOLEAN, b TINYINT, c BIGINT, d FLOAT, e DOUBLE, f DOUBLE, g DECIMAL(18,3), h DECIMAL(38,12), \
                   i STRING, j BINARY, k DATE, l TIMESTAMP, m TIMESTAMP WITH LOCAL TIME ZONE";
    RecordBatch::try_new(schema(columns), arrays).unwrap()
}

#[test]
fn every_flat_type_comes_back_unchanged() {
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let batch = random_batch(rng, if seed == 0 { 5000 } else { 300 });
        let delimiter = [",", "|", "\t", "-", "::"][seed as usize % 5].as_bytes().to_vec();
        let null = ["", "\\N", "NA"][seed as usize % 3];
        let written = WriteOptions {
            delimiter: delimiter.clone(),
            null: null.into(),
            header: seed % 2 == 0,
            ..WriteOptions::default()
        };
        let text = write(&batch, WriteFormat::Delimited(written)).unwrap();
        let options = ReadOptions {
            delimiter: Some(delimiter),
            null: (null == "NA").then(|| null.into()),
            schema: Some(batch.schema()),
            ..ReadOptions::default()
        };
        let table =
            Table::read(builder(text).with_options(options).with_layout(Layout::FAST)).unwrap();
        assert!(
            arrow_select::concat::concat_batches(&table.schema, &table.batches).unwrap() == batch,
            "seed {seed}"
        );
    }
}

#[test]
fn arrow_and_the_csv_crate_read_the_same_values() {
    let batch = random_batch(&mut Rng::with_seed(1), 1000);
    let text = write(&batch, csv()).unwrap();
    let records: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    // Arrow has its own spelling of bytes, and no timestamps of this range.
    for (position, array) in
        batch.columns().iter().enumerate().filter(|(position, _)| ![9, 11, 12].contains(position))
    {
        let cells: StringArray = records
            .iter()
            .enumerate()
            .map(|(row, record)| array.is_valid(row).then(|| &record[position]))
            .collect();
        assert!(
            arrow_cast::cast(&cells, array.data_type()).unwrap() == array.clone(),
            "column {position}"
        );
    }
    for (row, line) in write(&batch, WriteFormat::JsonLines).unwrap().lines().enumerate() {
        let object: serde_json::Value = serde_json::from_str(line).unwrap();
        for (name, position) in [("i", 8), ("k", 10), ("l", 11), ("m", 12)] {
            let cell = batch.column(position).is_valid(row).then(|| &records[row][position]);
            assert_eq!(object[name].as_str(), cell);
        }
    }
}

#[test]
fn lines_hold_the_cells_that_are_formatted_one_by_one() {
    let batch = random_batch(&mut Rng::with_seed(2), 1000).slice(3, 990);
    let table = Table {
        schema: batch.schema(),
        batches: vec![batch.clone()],
        rejects: Vec::new(),
        report: Default::default(),
    };
    let text = write(&batch, csv()).unwrap();
    let lines = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap);
    for (line, cells) in lines.zip(table.rows()) {
        assert_eq!(line, cells.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>());
    }
}

#[test]
fn short_doubles_are_printed_as_the_standard_library_prints_them() {
    let rng = &mut Rng::with_seed(3);
    let short = |_| (rng.i64(..) % 10i64.pow(rng.u32(1..16))) as f64 / 10f64.powi(rng.i32(0..9));
    let edges = [0.0, -0.0, 1e-4, 99_999_999.999_999_9, 1e8, 0.1 + 0.2];
    let values = edges.into_iter().chain((0..20_000).map(short));
    let values: Vec<f64> = values.filter(|x| *x == 0.0 || x.abs() >= 1e-4).collect();
    let array: ArrayRef = Arc::new(Float64Array::from(values.clone()));
    let text = write(&RecordBatch::try_from_iter([("x", array)]).unwrap(), csv()).unwrap();
    assert_eq!(text.lines().count(), 1 + values.len());
    text.lines().skip(1).zip(values).for_each(|(line, x)| assert_eq!(line, format!("{x:?}")));
}

#[test]
fn decimals_of_every_length_and_scale_are_printed_as_arrow_prints_them() {
    let rng = &mut Rng::with_seed(4);
    for scale in 0..=38 {
        let powers = (0..38).map(|digits| 10i128.pow(digits));
        let values = powers.flat_map(|ten| [ten, 1 - ten, 10 * ten - 1, rng.i128(..) % (10 * ten)]);
        let array = Decimal128Array::from_iter_values(values).with_precision_and_scale(38, scale);
        let array = array.unwrap();
        let expected = Vec::from_iter((0..array.len()).map(|row| array.value_as_string(row)));
        let batch = RecordBatch::try_from_iter([("x", Arc::new(array) as ArrayRef)]).unwrap();
        assert_eq!(Vec::from_iter(write(&batch, csv()).unwrap().lines().skip(1)), expected);
    }
}

#[test]
fn strings_inside_lists_are_escaped_as_serde_json_escapes_them() {
    let texts = random_batch(&mut Rng::with_seed(5), 1000).column(8).clone();
    let expected = serde_json::json!({ "x": Vec::from_iter(texts.as_string_view()) });
    for form in [DataType::Utf8View, DataType::Utf8] {
        let items = arrow_cast::cast(&texts, &form).unwrap();
        let field = arrow_schema::Field::new_list_field(form, true);
        let list: ArrayRef = Arc::new(FixedSizeListArray::new(field.into(), 1000, items, None));
        let batch = RecordBatch::try_from_iter([("x", list)]).unwrap();
        assert_eq!(write(&batch, WriteFormat::JsonLines).unwrap(), format!("{expected}\n"));
    }
}

#[test]
fn nested_values_are_json() {
    let columns = "l ARRAY<STRING>, m MAP<INT,ARRAY<DOUBLE>>, s STRUCT<day:DATE,raw:BINARY>, u UNIONTYPE<INT,STRING>";
    let text = r#"l,m,s,u
"[""a\n\""b"","""",null]","{""1"":[1.5,""NaN""],""2"":null}","{""day"":""2020-01-02"",""raw"":""00ff""}","{""tag"":1,""value"":""x""}"
[],{},"{""day"":null,""raw"":null}","{""tag"":0,""value"":null}"
,,,
"#;
    let table = Table::read(builder(text).with_schema(schema(columns))).unwrap();
    assert_eq!(write(&table.batches[0], csv()).unwrap(), text);
    let second = write(&table.batches[0].slice(1, 1), WriteFormat::JsonLines).unwrap();
    assert_eq!(
        second,
        "{\"l\":[],\"m\":{},\"s\":{\"day\":null,\"raw\":null},\"u\":{\"tag\":0,\"value\":null}}\n"
    );
    for misfit in ["[1,,,\n", ",\"{\"\"x\"\":[]}\",,\n", ",,\"{\"\"other\"\":1}\",\n"] {
        crate::assert_refused(
            builder(format!("l,m,s,u\n{misfit}")).with_schema(schema(columns)),
            &["line 2:"],
        );
    }
}

#[test]
fn other_arrow_layouts_are_written() {
    let arrays: [(&str, ArrayRef); 5] = [
        ("a", Arc::new(DictionaryArray::<types::Int8Type>::from_iter([Some("x"), None]))),
        ("b", Arc::new(UInt64Array::from(vec![u64::MAX, 0]))),
        ("c", Arc::new(TimestampMillisecondArray::from(vec![-1, 0]).with_timezone("+02:00"))),
        ("d", Arc::new(NullArray::new(2))),
        ("e", Arc::new(Date32Array::from(vec![-719_163, 2_932_897]))),
    ];
    assert_eq!(
        write(&RecordBatch::try_from_iter(arrays).unwrap(), csv()).unwrap(),
        "a,b,c,d,e\nx,18446744073709551615,1969-12-31 23:59:59.999Z,,0000-12-31\n,0,1970-01-01 00:00:00Z,,10000-01-01\n"
    );
}

#[test]
fn a_cell_that_needs_quotes_is_refused_without_them() {
    let batch =
        RecordBatch::try_from_iter([("a", Arc::new(StringArray::from(vec!["x,y"])) as ArrayRef)])
            .unwrap();
    let unquoted = WriteFormat::Delimited(WriteOptions { quote: None, ..WriteOptions::default() });
    assert!(write(&batch, unquoted).unwrap_err().to_string().contains("\"x,y\""));
}
