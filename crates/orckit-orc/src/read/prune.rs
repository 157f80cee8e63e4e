//! Decides from statistics and bloom filters which rows a filter cannot select.

use std::collections::BTreeMap;

use orckit_core::filter::{Filter, Key, KeyRange, Leaf, Matches, Test, float_of_key};
use orckit_core::timestamp::DAY;
use orckit_core::{Predicate, Scalar, Type};

use crate::decode::OpenStripe;
use crate::file::Scope;
use crate::time::GREGORIAN_START;
use crate::{BloomFilter, Bounds, Calendar, OrcFile, Result, Statistics, StreamKind, bloom};

/// Whether a filter needs a row group and, if not, what rules it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// It has to be read.
    Read,
    /// The file's statistics rule it out.
    FileStatistics,
    /// Its stripe's statistics rule it out.
    StripeStatistics,
    /// Its own statistics rule it out.
    RowGroupStatistics,
    /// Its bloom filters rule it out.
    BloomFilter,
}

fn by_statistics(leaf: &Leaf, statistics: &Statistics, rows: u64) -> Matches {
    leaf.judge(rows, statistics.nulls(rows), &key_range(statistics, &leaf.ty))
}

pub fn key_range(statistics: &Statistics, ty: &Type) -> KeyRange {
    let floor = |bound: &Option<Scalar>| Key::floor(bound.as_ref()?, ty);
    if statistics.bounds == Bounds::Untrusted {
        return (None, None);
    }
    let ceiling = floor(&statistics.max).map(|max| match max {
        (Key::Number(number), false) => Key::Number(number.saturating_add(1)),
        (key, _) => key,
    });
    (floor(&statistics.min).map(|(key, _)| key), ceiling)
}

/// Whether a bloom filter of `file` may hold `key`.
pub fn bloom_may_hold(filter: &BloomFilter, key: &Key, ty: &Type, file: &OrcFile) -> bool {
    match (key, ty) {
        (Key::Bytes(bytes), _) => filter.may_contain(bloom::hash_bytes(bytes)),
        (&Key::Number(key), Type::Float | Type::Double) => {
            // Other writers hash each NaN's own bits, and the two zeros apart.
            let value = float_of_key(key as i64);
            let holds = |value| filter.may_contain(bloom::hash_float(value));
            value.is_nan() || holds(value) || value == 0.0 && holds(-0.0)
        }
        (&Key::Number(number), _) => {
            is_hashed_otherwise(number, ty, file)
                || filter.may_contain(bloom::hash_number(number, ty))
        }
    }
}

/// Whether the writer may have hashed a different number than the one that is read.
pub fn is_hashed_otherwise(number: i128, ty: &Type, file: &OrcFile) -> bool {
    match ty {
        Type::Date => file.calendar() == Calendar::Hybrid && number < GREGORIAN_START.into(),
        Type::Timestamp | Type::Instant => !file.writer().is_orckit() && number < DAY.into(),
        _ => false,
    }
}

/// Whether the file's statistics, or else a stripe's, rule the stripe out.
pub fn stripe_verdict(file: &OrcFile, stripe: usize, filter: &Filter) -> Result<Verdict> {
    let of_file = |leaf: &Leaf| {
        by_statistics(leaf, &file.statistics(file.field_id(leaf.column)), file.rows())
    };
    if filter.judge(&of_file) == Matches::None {
        return Ok(Verdict::FileStatistics);
    }
    let stored = file.stored_stripe_statistics(stripe)?;
    let of_stripe = |leaf: &Leaf| {
        let id = file.field_id(leaf.column);
        by_statistics(
            leaf,
            &Statistics::new(stored.get(id), file, id, Scope::Merged),
            file.stripes()[stripe].rows,
        )
    };
    Ok(if filter.judge(&of_stripe) == Matches::None {
        Verdict::StripeStatistics
    } else {
        Verdict::Read
    })
}

/// The row-group statistics of a filter's columns in one stripe.
pub struct GroupStatistics<'a> {
    stripe: &'a OpenStripe,
    by_field: BTreeMap<usize, Vec<crate::RowGroup>>,
}

impl<'a> GroupStatistics<'a> {
    pub fn load(stripe: &'a OpenStripe, filter: &Filter) -> Result<Self> {
        let load = |field| {
            let id = stripe.file.field_id(field);
            let range = stripe.footer.stream(id, StreamKind::RowIndex).unwrap_or_default();
            Ok((field, stripe.file.parse_row_index(&stripe.footer, id, stripe.read(range)?)?))
        };
        Ok(Self {
            stripe,
            by_field: filter.columns().into_iter().map(load).collect::<Result<_>>()?,
        })
    }

    /// Whether the index bears out the stripe's count of row groups.
    pub fn is_whole(&self) -> bool {
        let groups = self.stripe.file.row_groups(self.stripe.footer.stripe);
        self.stripe.file.row_index_stride() > 0
            && self.by_field.values().any(|index| index.len() as u64 >= groups)
    }

    fn leaf(&self, leaf: &Leaf, group: u64) -> Matches {
        let rows = self.stripe.file.row_group_rows(self.stripe.footer.stripe, group);
        let entry = self.by_field[&leaf.column].get(group as usize);
        entry.map_or(Matches::Some, |entry| {
            by_statistics(leaf, &entry.statistics, rows.end - rows.start)
        })
    }

    pub fn matches(&self, filter: &Filter, group: u64) -> Matches {
        filter.judge(&|leaf| self.leaf(leaf, group))
    }

    /// The verdict on each row group. Bloom filters are read only if some group is still in doubt.
    pub fn verdicts(&self, filter: &Filter) -> Result<Vec<Verdict>> {
        let (file, footer) = (&self.stripe.file, &self.stripe.footer);
        let mut verdicts: Vec<_> = (0..file.row_groups(footer.stripe))
            .map(|group| match self.matches(filter, group) {
                Matches::None => Verdict::RowGroupStatistics,
                _ => Verdict::Read,
            })
            .collect();
        let mut blooms = BTreeMap::new();
        for field in
            equality_columns(filter).into_iter().filter(|_| verdicts.contains(&Verdict::Read))
        {
            let id = file.field_id(field);
            if file.trusts_bloom_filters(footer, id) && !blooms.contains_key(&field) {
                self.stripe.count_bytes(
                    footer.bloom_stream(id).map_or(0, |(_, range)| range.end - range.start),
                );
                blooms.insert(field, file.bloom_filters(footer, id)?);
            }
        }
        for (group, verdict) in verdicts.iter_mut().enumerate().filter(|_| !blooms.is_empty()) {
            let leaf = |leaf: &Leaf| match (
                &leaf.test,
                blooms.get(&leaf.column).and_then(|all| all.get(group)),
            ) {
                (Test::OneOf(keys), Some(bloom))
                    if !leaf.negated
                        && !keys.iter().any(|key| bloom_may_hold(bloom, key, &leaf.ty, file)) =>
                {
                    Matches::None
                }
                _ => self.leaf(leaf, group as u64),
            };
            if *verdict == Verdict::Read && filter.judge(&leaf) == Matches::None {
                *verdict = Verdict::BloomFilter;
            }
        }
        Ok(verdicts)
    }
}

fn equality_columns(filter: &Filter) -> Vec<usize> {
    match filter {
        Filter::All(parts) | Filter::Any(parts) => {
            parts.iter().flat_map(equality_columns).collect()
        }
        Filter::Leaf(Leaf { column, test: Test::OneOf(_), negated: false, .. }) => vec![*column],
        _ => Vec::new(),
    }
}

impl OrcFile {
    /// For each stripe, the verdict of `predicate` on each row group. It reads only metadata.
    pub fn explain(&self, predicate: &Predicate) -> Result<Vec<Vec<Verdict>>> {
        let filter = Filter::bind(predicate, self.fields())?;
        self.refuse_encrypted(&filter.columns())?;
        let explain = |index: usize| {
            let verdict = stripe_verdict(self, index, &filter)?;
            if verdict == Verdict::Read && self.stripes()[index].rows > 0 {
                let stripe = OpenStripe::new(self, index, Default::default())?;
                let statistics = GroupStatistics::load(&stripe, &filter)?;
                if statistics.is_whole() {
                    return statistics.verdicts(&filter);
                }
            }
            match self.row_groups(index) {
                groups if groups <= self.size() => Ok(vec![verdict; groups as usize]),
                _ => Err(crate::error::damaged("it has more row groups than bytes")),
            }
        };
        (0..self.stripes().len()).map(explain).collect()
    }
}
