//! An invented table, written and read back, must keep every value.

#![no_main]

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use libfuzzer_sys::fuzz_target;
use orckit_core::{Type, arrow_schema};
use orckit_fuzz::choices::{Choices, rarely};
use orckit_fuzz::table::{Table, Value};
use orckit_fuzz::{arrays, orc};
use orckit_orc::ChecksumStatus;
use orckit_text::{Input, ReadOptions, WriteFormat, WriteOptions};

fuzz_target!(init: orckit_fuzz::use_one_thread(), |input: &[u8]| {
    let (mut choices, rest) = Choices::split(input, 32);
    // A column decides on its dictionary at 2,048 values, and again at 10,000.
    let most_rows = if rarely(input, 16) { 12_000 } else { 600 };
    let table = Table::invent(&mut Choices::Input(rest), most_rows);
    match choices.below(4) {
        3 => through_text(&table, &mut choices),
        _ => through_orc(&table, &mut choices),
    }
});

fn assert_holds(batches: &[RecordBatch], table: &Table) {
    for (index, values) in table.columns.iter().enumerate() {
        arrays::assert_same(&arrays::column_of(batches, index), values, &table.fields[index]);
    }
    // SQL turns the strings of some readers into views, with `unsafe` code of its own.
    let columns = batches.iter().flat_map(|batch| batch.columns());
    for strings in columns.filter_map(|array| array.as_string_opt::<i32>()) {
        let views = orckit_core::views::to_views(strings);
        views.to_data().validate_full().unwrap();
        assert!(views.iter().eq(strings));
    }
}

fn through_orc(table: &Table, choices: &mut Choices) {
    let file = orc::write(table, orc::invent_options(table, choices), choices);
    let builder = orc::open(file, choices).unwrap();
    assert_eq!(builder.file().fields(), table.fields);
    let verification = builder.file().verify().unwrap();
    assert_eq!((verification.problems, verification.checksums), (vec![], ChecksumStatus::Verified));
    assert_holds(&orc::read_in_shares(builder, choices), table);
}

fn through_text(table: &Table, choices: &mut Choices) {
    let columns = table.fields.iter().zip(&table.columns);
    let columns = columns.map(|((_, ty), cells)| cells.iter().map(|v| after_text(v, ty)).collect());
    let Some(columns) = columns.collect() else { return };
    let layout = arrays::invent_layout(choices);
    let batch = arrays::batch_of(table, layout);
    let delimiter = Vec::from(choices.pick(&[",", "\t", "|", "::"]));
    let options = WriteOptions { delimiter: delimiter.clone(), ..WriteOptions::default() };
    let format = WriteFormat::Delimited(options);
    let mut writer = orckit_text::Writer::try_new(Vec::new(), batch.schema(), format).unwrap();
    writer.write(&batch).unwrap();
    let options = ReadOptions {
        delimiter: Some(delimiter),
        schema: Some(arrow_schema(&table.fields, layout)),
        ..ReadOptions::default()
    };
    let input = Input::bytes("written", writer.finish().unwrap());
    let reader = orckit_text::ReaderBuilder::new(input).with_options(options);
    let batches: Result<Vec<_>, _> = reader.with_layout(layout).build().unwrap().collect();
    assert_holds(&batches.unwrap(), &Table { fields: table.fields.clone(), columns });
}

/// What text gives back: CHAR has no padding. `None` outside the years 0001 to 9999.
fn after_text(value: &Value, ty: &Type) -> Option<Value> {
    let if_date = |days| (-719_162..=2_932_896).contains(&days).then(|| value.clone());
    match (value, ty) {
        (&Value::Number(days), Type::Date) => if_date(days),
        (Value::Number(nanos), Type::Timestamp | Type::Instant) => {
            if_date(nanos.div_euclid(orckit_core::timestamp::DAY.into()))
        }
        (Value::Bytes(text), Type::Char(_)) => {
            Some(Value::Bytes(str::from_utf8(text).unwrap().trim_end_matches(' ').into()))
        }
        (Value::Items(items), _) => {
            let typed = items.iter().zip(ty.children().into_iter().cycle());
            typed.map(|(item, ty)| after_text(item, ty)).collect::<Option<_>>().map(Value::Items)
        }
        (&Value::Variant(tag, ref inner), _) => {
            Some(Value::Variant(tag, after_text(inner, ty.children()[tag])?.into()))
        }
        _ => Some(value.clone()),
    }
}
