//! Any bytes as an ORC file. Every call may fail, but none may panic, hang or take much memory.

#![no_main]

use bytes::Bytes;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use orckit_fuzz::choices::Choices;
use orckit_fuzz::conditions::Condition;
use orckit_fuzz::table::Table;
use orckit_fuzz::{arrays, forge, orc};
use orckit_orc::{OrcFile, ReaderBuilder};

/// A few bytes can honestly hold billions of rows, which would only waste the fuzzer's time.
const MOST_BATCHES: usize = 20;
const MOST_VERIFIED_ROWS: u64 = 1 << 24;

fuzz_target!(init: orckit_fuzz::use_one_thread(), |input: &[u8]| {
    // The reader does not look at the three bytes of a file's magic, so they seed the choices.
    let seed = input.iter().take(3).fold(0, |seed, &byte| seed << 8 | u64::from(byte));
    let choices = &mut Choices::noise(seed);
    if let Ok(builder) = orc::open(Bytes::copy_from_slice(input), choices) {
        exercise(builder, choices);
    }
});

fuzz_mutator!(|input: &mut [u8], len: usize, most: usize, seed: u32| {
    let choices = &mut Choices::noise(seed.into());
    let forged = (choices.below(4) == 0).then(|| forge::forge(&input[..len], choices)).flatten();
    match forged.filter(|forged| forged.len() <= most) {
        Some(forged) => {
            input[..forged.len()].copy_from_slice(&forged);
            forged.len()
        }
        // Most changes keep the length, since any other moves the streams from their offsets.
        None if len > 0 && len <= most && choices.below(4) > 0 => {
            let start = choices.below(len);
            let span = &mut input[start..len.min(start + 1 + choices.below(24))];
            fuzzer_mutate(span, span.len(), span.len());
            len
        }
        None => fuzzer_mutate(input, len, most),
    }
});

fn exercise(builder: ReaderBuilder, choices: &mut Choices) {
    let file = builder.file().clone();
    read_metadata(&file);
    if let Some(rows) = scan(builder.clone()) {
        assert_eq!(rows, file.rows());
    }
    if file.rows() > MOST_VERIFIED_ROWS {
        return;
    }
    _ = file.verify();
    let cut = file.size() * u64::from(choices.byte()) / 256;
    scan(builder.clone().with_byte_range(cut..u64::MAX));
    if !file.fields().is_empty() {
        let columns = vec![Vec::new(); file.fields().len()];
        let empty = Table { fields: file.fields().to_vec(), columns };
        let predicate = Condition::invent(&empty, 1, choices).predicate;
        _ = file.explain(&predicate);
        scan(builder.with_predicate(predicate));
    }
}

/// The number of rows, if the scan comes to its end.
fn scan(builder: ReaderBuilder) -> Option<u64> {
    let mut rows = 0;
    for (index, batch) in builder.build().ok()?.enumerate() {
        let batch = batch.ok().filter(|_| index < MOST_BATCHES)?;
        arrays::validate(&batch);
        rows += batch.num_rows() as u64;
    }
    Some(rows)
}

fn read_metadata(file: &OrcFile) {
    for column in file.columns() {
        let statistics = file.statistics(column.id);
        for scalar in [statistics.min, statistics.max, statistics.sum].iter().flatten() {
            std::hint::black_box(scalar.to_string());
        }
    }
    for stripe in 0..file.stripes().len() {
        _ = file.stripe_statistics(stripe);
        let Ok(footer) = file.stripe_footer(stripe) else { continue };
        for column in file.columns() {
            _ = (file.row_index(&footer, column.id), file.bloom_filters(&footer, column.id));
        }
    }
}
