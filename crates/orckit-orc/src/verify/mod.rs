//! Decodes a whole file and holds its metadata to what the values really are.

mod checksums;
mod statistics;

use std::sync::Arc;

use arrow_array::ArrayRef;
use orckit_core::{Layout, Type};
use rayon::prelude::*;

pub use checksums::ChecksumStatus;

use crate::decode::{FieldDecoder, OpenStripe};
use crate::read::prune::is_hashed_otherwise;
use crate::tally::Tally;
use crate::values::{Unpacked, Values};
use crate::{BloomFilter, Damage, Error, OrcFile, Result, RowGroup, Statistics, bloom};

/// No more problems than this are listed for one column of one stripe.
const MOST_PROBLEMS: usize = 3;
const BATCH_ROWS: u64 = 10_000;

/// What [`OrcFile::verify`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verification {
    /// The rows of the stripes that decoded in full.
    pub rows: u64,
    /// The row groups whose statistics and positions were checked, for all columns together.
    pub index_entries: u64,
    /// The bloom filters that were checked to hold every value.
    pub bloom_filters: u64,
    /// What the checksums showed.
    pub checksums: ChecksumStatus,
    /// Everything that is wrong. A sound file has none.
    pub problems: Vec<Damage>,
}

/// One top-level column of one stripe, being checked. Vectors are by column, from `first` on.
struct FieldCheck<'a> {
    stripe: &'a Arc<OpenStripe>,
    first: usize,
    indexes: Vec<Vec<RowGroup>>,
    blooms: Vec<Vec<BloomFilter>>,
    group_tallies: Vec<Tally>,
    outcome: Outcome,
}

#[derive(Default)]
struct Outcome {
    /// Each column's values in the stripe; empty unless it decoded to the end.
    tallies: Vec<Tally>,
    index_entries: u64,
    bloom_filters: u64,
    problems: Vec<Damage>,
}

impl OrcFile {
    /// Decodes every value, and checks row counts, statistics, index positions, bloom filters and
    /// checksums. Damage is listed in the result; an error means that the check could not be made.
    pub fn verify(&self) -> Result<Verification> {
        let fields: Vec<usize> = (0..self.fields().len()).collect();
        self.refuse_encrypted(&fields)?;
        let mut problems = Vec::new();
        let (checksums, stripes) = rayon::join(
            || checksums::check(self, &mut problems),
            || {
                (0..self.stripes().len())
                    .into_par_iter()
                    .map(|s| check_stripe(self, s, &fields))
                    .collect::<Vec<_>>()
            },
        );
        let mut result = Verification {
            rows: 0,
            index_entries: 0,
            bloom_filters: 0,
            checksums: checksums?,
            problems,
        };
        let first = fields.first().map_or(1, |&field| self.field_id(field));
        let mut totals = vec![Tally::default(); self.columns().len() - first];
        for (index, outcome) in stripes.into_iter().enumerate() {
            let mut outcome = outcome.or_else(Outcome::failed)?;
            if outcome.tallies.len() == totals.len() {
                result.rows += self.stripes()[index].rows;
                totals
                    .iter_mut()
                    .zip(&outcome.tallies)
                    .for_each(|(total, tally)| total.merge(tally));
                match self.stripe_statistics(index) {
                    Ok(stored) => {
                        let found = contradictions(
                            self,
                            "the stripe's",
                            first,
                            &stored[first..],
                            &outcome.tallies,
                        );
                        outcome.problems.extend(found);
                    }
                    Err(error) => outcome.problems.push(damage(error)?),
                }
            }
            result.index_entries += outcome.index_entries;
            result.bloom_filters += outcome.bloom_filters;
            result.problems.extend(
                outcome
                    .problems
                    .into_iter()
                    .map(|problem| Damage { stripe: Some(index), ..problem }),
            );
        }
        if result.rows == self.rows() {
            let stored: Vec<_> =
                (first..self.columns().len()).map(|id| self.statistics(id)).collect();
            result.problems.extend(contradictions(self, "the file's", first, &stored, &totals));
        }
        Ok(result)
    }
}

/// The damage that an error reports, or the error itself if it is not the file's fault.
fn damage(error: Error) -> Result<Damage> {
    match error {
        Error::Damaged(damage) => Ok(*damage),
        Error::Value { column, problem } => {
            Ok(Damage { column: Some(column), problem, ..Damage::default() })
        }
        other => Err(other),
    }
}

fn contradictions<'a>(
    file: &'a OrcFile,
    whose: &'a str,
    first: usize,
    stored: impl IntoIterator<Item = &'a Statistics>,
    actual: &'a [Tally],
) -> impl Iterator<Item = Damage> {
    let columns = file.columns()[first..].iter().zip(stored).zip(actual);
    columns.filter_map(move |((column, stored), actual)| {
        let problem = format!(
            "{whose} statistics {}",
            statistics::contradiction(stored, actual, &column.ty, file)?
        );
        Some(Damage { column: Some(column.path.clone()), problem, ..Damage::default() })
    })
}

impl Outcome {
    fn failed(error: Error) -> Result<Self> {
        Ok(Self { problems: vec![damage(error)?], ..Self::default() })
    }
}

fn check_stripe(file: &OrcFile, index: usize, fields: &[usize]) -> Result<Outcome> {
    let mut whole = Outcome::default();
    if file.stripes()[index].rows == 0 {
        return Ok(whole);
    }
    let mut stripe = OpenStripe::new(file, index, Arc::default())?;
    let columns = stripe.columns_of(fields);
    stripe.load_positions(&columns)?;
    stripe.prefetch(&columns, std::slice::from_ref(&(0..file.row_groups(index))))?;
    let stripe = Arc::new(stripe);
    let check = |&field: &usize| FieldCheck::run(&stripe, field).or_else(Outcome::failed);
    for outcome in fields.par_iter().with_max_len(1).map(check).collect::<Result<Vec<_>>>()? {
        whole.tallies.extend(outcome.tallies);
        whole.index_entries += outcome.index_entries;
        whole.bloom_filters += outcome.bloom_filters;
        whole.problems.extend(outcome.problems.into_iter().take(MOST_PROBLEMS));
    }
    Ok(whole)
}

impl<'a> FieldCheck<'a> {
    fn run(stripe: &'a Arc<OpenStripe>, field: usize) -> Result<Outcome> {
        let (file, footer) = (&stripe.file, &stripe.footer);
        let first = file.field_id(field);
        let ids = first..file.columns()[first].end;
        let blooms = |id| {
            if file.trusts_bloom_filters(footer, id) {
                file.bloom_filters(footer, id)
            } else {
                Ok(Vec::new())
            }
        };
        let mut check = Self {
            stripe,
            first,
            indexes: ids.clone().map(|id| file.row_index(footer, id)).collect::<Result<_>>()?,
            blooms: ids.clone().map(blooms).collect::<Result<_>>()?,
            group_tallies: vec![Tally::default(); ids.len()],
            outcome: Outcome { tallies: vec![Tally::default(); ids.len()], ..Outcome::default() },
        };
        let mut decoder = FieldDecoder::new(stripe, field, Layout::FAST)?;
        // A footer can claim billions of row groups. Those that no index has are read as one.
        let entries = check.indexes.iter().map(Vec::len).chain(check.blooms.iter().map(Vec::len));
        let indexed = entries.max().unwrap_or(0);
        for group in 0..(indexed + 1).min(file.row_groups(footer.stripe) as usize) {
            // No reader seeks to the first group, and Java sometimes gives it no positions.
            if stripe.can_seek() && group > 0 {
                decoder.check_position(group)?;
            }
            let mut rows = file.row_group_rows(footer.stripe, group as u64);
            if group == indexed {
                rows.end = file.stripes()[footer.stripe].rows;
            }
            for start in rows.clone().step_by(BATCH_ROWS as usize) {
                check.add(
                    first,
                    &decoder.read(start..rows.end.min(start + BATCH_ROWS), None)?,
                    group,
                )?;
            }
            check.end_group(group);
        }
        Ok(check.outcome)
    }

    fn report(&mut self, id: usize, group: usize, problem: String) {
        let column = Some(self.stripe.file.columns()[id].path.clone());
        if self.outcome.problems.len() < MOST_PROBLEMS {
            self.outcome.problems.push(Damage {
                row_group: Some(group),
                column,
                problem,
                ..Damage::default()
            });
        }
    }

    fn add(&mut self, id: usize, array: &ArrayRef, group: usize) -> Result<()> {
        let file = &self.stripe.file;
        let column = &file.columns()[id];
        let bloom = self.blooms[id - self.first].get(group);
        let tally = &mut self.group_tallies[id - self.first];
        if bloom.is_none() && tally.add_views(array) {
            return Ok(());
        }
        let rows = Unpacked::new(array, &column.ty)?;
        tally.add_rows(&rows);
        tally.add_values(&rows.values);
        if bloom.is_some_and(|bloom| !holds_all(bloom, &rows.values, &column.ty, tally, file)) {
            self.report(
                id,
                group,
                "its bloom filter lacks a value, so a filter would lose rows".into(),
            );
        }
        column
            .children
            .iter()
            .zip(&rows.children)
            .try_for_each(|(&child, array)| self.add(child, array, group))
    }

    fn end_group(&mut self, group: usize) {
        let file = &self.stripe.file;
        for place in 0..self.group_tallies.len() {
            let tally = std::mem::take(&mut self.group_tallies[place]);
            self.outcome.tallies[place].merge(&tally);
            self.outcome.bloom_filters += u64::from(group < self.blooms[place].len());
            let Some(entry) =
                self.indexes[place].get(group).filter(|_| file.row_index_stride() > 0)
            else {
                continue;
            };
            self.outcome.index_entries += 1;
            let ty = &file.columns()[self.first + place].ty;
            if let Some(problem) = statistics::contradiction(&entry.statistics, &tally, ty, file) {
                self.report(self.first + place, group, format!("its statistics {problem}"));
            }
        }
    }
}

/// Whether a reader that probes `filter` for any of `values` would find it.
fn holds_all(
    filter: &BloomFilter,
    values: &Values,
    ty: &Type,
    tally: &Tally,
    file: &OrcFile,
) -> bool {
    if tally.numbers.is_some_and(|(min, _)| is_hashed_otherwise(min, ty, file)) {
        return true;
    }
    let unprobed = matches!(ty, Type::Float | Type::Double).then(|| bloom::hash_float(f64::NAN));
    let mut holds = true;
    values.hashes(ty, |hash| holds &= filter.may_contain(hash) || Some(hash) == unprobed);
    holds
}
