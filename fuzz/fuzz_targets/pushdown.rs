//! A filtered scan must give the rows that the filter selects from the whole table.

#![no_main]

use libfuzzer_sys::fuzz_target;
use orckit_fuzz::choices::Choices;
use orckit_fuzz::conditions::Condition;
use orckit_fuzz::table::Table;
use orckit_fuzz::{arrays, orc};

fuzz_target!(init: orckit_fuzz::use_one_thread(), |input: &[u8]| {
    let (mut settings, rest) = Choices::split(input, 32);
    let (mut queries, rest) = Choices::split(rest, 64);
    let table = Table::invent(&mut Choices::Input(rest), 300);
    let file = orc::write(&table, orc::invent_options(&table, &mut settings), &mut settings);
    let builder = orc::open(file, &mut settings).unwrap();
    let whole = orc::read(builder.clone()).unwrap();
    for _ in 0..3 {
        let Condition { predicate, truth } = Condition::invent(&table, 2, &mut queries);
        let context = (&table.fields, &predicate);
        let masks: Vec<_> = whole.iter().map(|batch| predicate.evaluate(batch).unwrap()).collect();
        let selected: Vec<bool> = masks.iter().flat_map(|mask| mask.values()).collect();
        for (row, truth) in truth.into_iter().flatten().enumerate() {
            assert_eq!(selected[row], truth == Some(true), "row {row} of {context:?}");
        }
        let filtered = builder.clone().with_predicate(predicate.clone());
        let batches = orc::read_in_shares(filtered, &mut settings);
        for (index, values) in table.columns.iter().enumerate() {
            let kept = values.iter().zip(&selected).filter(|(_, selected)| **selected);
            let kept: Vec<_> = kept.map(|(value, _)| value.clone()).collect();
            arrays::assert_same(&arrays::column_of(&batches, index), &kept, context);
        }
    }
});
