//! What is written is read back, by this crate and by orc-rust.

use std::sync::Arc;

use arrow_array::*;
use fastrand::Rng;
use orckit_orc::*;

use crate::support::*;

#[test]
fn every_type_survives_and_verifies() {
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let batch =
            table(&format!("{FLAT}, {NESTED}"), [0, 1, 9, 3000][seed as usize % 4], &mut rng);
        let mut options = random_options(&mut rng);
        if options.row_index_stride > 0 {
            options.bloom_columns =
                ["b", "i8", "f", "d", "big", "s", "ts", "st.x"].map(String::from).into();
        }
        let bytes = write(&batch, options);
        assert_same(&read(reader(&bytes).with_batch_size(rng.usize(50..2000))), &batch, seed);
        let verification = OrcFile::open(bytes).unwrap().verify().unwrap();
        assert_eq!(verification.problems, [], "seed {seed}");
        assert_eq!(
            (verification.rows, verification.checksums),
            (batch.num_rows() as u64, ChecksumStatus::Verified)
        );
    }
}

#[test]
fn the_fast_layout_holds_the_same_values() {
    let batch = table(&format!("{FLAT}, {NESTED}"), 2500, &mut Rng::with_seed(1));
    let fast = read(reader(&write(&batch, WriterOptions::default())).with_layout(Layout::FAST));
    assert_same(&read(reader(&write(&fast, WriterOptions::default()))), &batch, "rewritten");
}

#[test]
fn orc_rust_reads_the_same_values() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let batch = table(FLAT, 3000, &mut rng);
        let bytes = write(&batch, random_options(&mut rng));
        let theirs = orc_rust::ArrowReaderBuilder::try_new(bytes.clone()).unwrap().build();
        let theirs: Vec<_> = theirs.map(Result::unwrap).collect();

        for (index, expected) in batch.columns().iter().enumerate() {
            let parts: Vec<_> = theirs.iter().map(|batch| batch.column(index).as_ref()).collect();
            let column = &arrow_select::concat::concat(&parts).unwrap();
            let column = match orckit_core::timestamp::widen(column) {
                Some(exact) => Arc::new(exact),
                None => column.clone(),
            };
            assert!(&column == expected, "seed {seed}, column {index}");
        }
    }
}

#[test]
fn files_by_orc_rust_are_read() {
    let batch = table(
        "b boolean, i8 tinyint, i16 smallint, d double, s string",
        3000,
        &mut Rng::with_seed(3),
    );
    let mut bytes = Vec::new();
    let mut writer =
        orc_rust::ArrowWriterBuilder::new(&mut bytes, batch.schema()).try_build().unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    let bytes = bytes.into();
    let predicate = Predicate::compare("i8", Comparison::Gt, 110);
    assert_same(
        &read(reader(&bytes).with_predicate(predicate.clone())),
        &filtered(&batch, &predicate),
        "filtered",
    );
    assert_eq!(OrcFile::open(bytes).unwrap().verify().unwrap().checksums, ChecksumStatus::Absent);
}

/// Enough rows for several waves, chunks and parts, with a dictionary that is abandoned late.
fn large() -> RecordBatch {
    let mut rng = Rng::with_seed(7);
    let rows = 0..150_000;
    let late = rows
        .clone()
        .map(|n| Some(format!("value number {:08}", if n < 12_000 { n % 50 } else { n })));
    let columns: [(&str, ArrayRef); 4] = [
        ("id", Arc::new(Int64Array::from_iter_values(rows.clone()))),
        ("late", Arc::new(late.collect::<StringArray>())),
        ("noise", Arc::new(Float64Array::from_iter_values(rows.clone().map(|_| rng.f64())))),
        (
            "word",
            Arc::new(
                rows.map(|_| rng.bool().then(|| rng.u16(..3000).to_string()))
                    .collect::<StringArray>(),
            ),
        ),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

#[test]
fn threads_change_neither_the_bytes_nor_the_rows() {
    let batch = large();
    let options =
        WriterOptions { codec: Codec::Snappy, stripe_size: 1 << 20, ..WriterOptions::default() };
    let alone = write(&batch, WriterOptions { parallel: false, ..options.clone() });
    assert!(OrcFile::open(alone.clone()).unwrap().stripes().len() > 1);
    for threads in [1, 5] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            assert!(write(&batch, options.clone()) == alone, "{threads} threads");
            assert_same(&read(reader(&alone)), &batch, threads);
        });
    }
    assert_eq!(OrcFile::open(alone).unwrap().verify().unwrap().problems, []);
}

#[test]
fn byte_ranges_give_each_row_once() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let batch = table(&format!("i32 int, s string, {NESTED}"), 3000, &mut rng);
        let bytes = write(&batch, random_options(&mut rng));
        let step = rng.u64(500..20_000);
        let share =
            |start| read(reader(&bytes).with_byte_range(start..start + step).with_parallel(false));
        let shares: Vec<_> = (0..bytes.len() as u64).step_by(step as usize).map(share).collect();
        assert_same(
            &arrow_select::concat::concat_batches(&batch.schema(), &shares).unwrap(),
            &batch,
            seed,
        );
    }
}

#[test]
fn columns_and_limits_are_honoured() {
    let batch = table(FLAT, 2000, &mut Rng::with_seed(5));
    let bytes = write(&batch, WriterOptions::default());
    let picked = read(reader(&bytes).with_columns(["S", "b"]).with_limit(7));
    assert_same(&picked, &batch.project(&[9, 0]).unwrap().slice(0, 7), "picked");
    assert_eq!(read(reader(&bytes).with_projection([])).num_rows(), 2000);
    let error = reader(&bytes).with_columns(["smal"]).build().err().unwrap();
    assert_eq!(error.to_string(), r#"no column named "smal"; did you mean "small"?"#);
}

#[test]
fn a_file_written_by_version_0_1_still_opens() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/orc-v1/orckit-0.1");
    let bytes = std::fs::read(format!("{stored}.orc")).unwrap().into();
    let expected = std::fs::read_to_string(format!("{stored}.txt")).unwrap();
    let batch = read(reader(&bytes));
    let cell = |column, row| arrow_cast::display::array_value_to_string(column, row).unwrap();
    let line =
        |row| batch.columns().iter().map(|column| cell(column, row)).collect::<Vec<_>>().join("|");
    assert_eq!(
        (0..batch.num_rows()).map(line).collect::<Vec<_>>(),
        expected.lines().collect::<Vec<_>>()
    );
    let verification = OrcFile::open(bytes).unwrap().verify().unwrap();
    assert_eq!((verification.checksums, verification.problems), (ChecksumStatus::Verified, vec![]));
}
