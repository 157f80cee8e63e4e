//! What a filter makes of rows of which only a summary is known.

use std::ops::{Bound, RangeBounds};

use super::{Filter, Key, Leaf, Test};
use crate::Type;

/// How many of some rows a filter is true for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Matches {
    /// None of them.
    None,
    /// Any number.
    Some,
    /// Every one.
    All,
}

/// Keys that no value of a column lies below and above, where they are known.
pub type KeyRange = (Option<Key>, Option<Key>);

impl Filter {
    /// Combines what `leaf` says of each of its leaves.
    pub fn judge(&self, leaf: &dyn Fn(&Leaf) -> Matches) -> Matches {
        match self {
            Self::All(parts) => {
                parts.iter().map(|part| part.judge(leaf)).min().unwrap_or(Matches::All)
            }
            Self::Any(parts) => {
                parts.iter().map(|part| part.judge(leaf)).max().unwrap_or(Matches::None)
            }
            Self::Leaf(one) => leaf(one),
            Self::Columns(..) => Matches::Some,
        }
    }
}

impl Leaf {
    /// Judges `rows` rows, of which `nulls` are null and the others lie within `range`.
    pub fn judge(&self, rows: u64, nulls: Option<u64>, range: &KeyRange) -> Matches {
        let (any_pass, all_pass) = match &self.test {
            // A union's own nulls are not all of its nulls.
            Test::IsNull if matches!(self.ty, Type::Union(_)) => (true, false),
            Test::IsNull => (nulls != Some(0), nulls == Some(rows)),
            _ if nulls == Some(rows) => return Matches::None,
            test => test_range(test, range),
        };
        let (any, all) = if self.negated { (!all_pass, !any_pass) } else { (any_pass, all_pass) };
        match (any, all && (nulls == Some(0) || self.test == Test::IsNull)) {
            (false, _) => Matches::None,
            (true, false) => Matches::Some,
            (true, true) => Matches::All,
        }
    }
}

/// Whether any value in the range may pass the test, and whether every one does.
fn test_range(test: &Test, (min, max): &KeyRange) -> (bool, bool) {
    match test {
        Test::Between(low, high) => {
            let above_low = |key| (low.as_ref(), Bound::Unbounded).contains(key);
            let below_high = |key| (Bound::Unbounded, high.as_ref()).contains(key);
            let any = max.as_ref().is_none_or(above_low) && min.as_ref().is_none_or(below_high);
            (any, min.as_ref().is_some_and(above_low) && max.as_ref().is_some_and(below_high))
        }
        Test::OneOf(keys) => {
            let any = !within(keys, min, max).is_empty();
            (any, any && min.is_some() && min == max)
        }
        Test::Like(pattern) => {
            let prefix = pattern.split(['%', '_', '\\']).next().unwrap_or_default().as_bytes();
            let start = |key: &Option<Key>| match key {
                Some(Key::Bytes(bytes)) => Some(bytes[..bytes.len().min(prefix.len())].cmp(prefix)),
                _ => None,
            };
            (
                start(min).is_none_or(|min| min.is_le())
                    && start(max).is_none_or(|max| max.is_ge()),
                false,
            )
        }
        Test::IsNull => (true, false),
    }
}

fn within<'a>(keys: &'a [Key], min: &Option<Key>, max: &Option<Key>) -> &'a [Key] {
    let keys = &keys[min.as_ref().map_or(0, |min| keys.partition_point(|key| key < min))..];
    &keys[..max.as_ref().map_or(keys.len(), |max| keys.partition_point(|key| key <= max))]
}
