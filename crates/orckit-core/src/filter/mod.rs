//! A [`Predicate`](crate::Predicate) bound to a schema: the form that is evaluated on rows and
//! that statistics and bloom filters are checked against.
//!
//! Binding pushes every NOT down to the leaves, so a filter only has to find the rows for which it
//! is true. Literals become [`Key`]s, which order as the column's values do.

mod bind;
mod evaluate;
mod judge;
mod key;
mod like;

use std::ops::Bound;

pub use judge::{KeyRange, Matches};
pub use key::{Key, float_key, float_of_key};

use crate::{Comparison, Type};

/// A bound predicate. Columns are positions in the schema that it was bound to.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    /// Every one holds; true if there are none.
    All(Vec<Filter>),
    /// At least one holds; false if there are none.
    Any(Vec<Filter>),
    /// A test of one column.
    Leaf(Leaf),
    /// A comparison of two columns, each with its type.
    Columns((usize, Type), Comparison, (usize, Type)),
}

/// A test of one column. A null passes none but [`Test::IsNull`], negated or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    /// The column's position.
    pub column: usize,
    /// The column's type.
    pub ty: Type,
    /// What is asked of each value.
    pub test: Test,
    /// Whether the values that fail the test are the ones selected.
    pub negated: bool,
}

/// What a [`Leaf`] asks of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// It is null.
    IsNull,
    /// It lies between two bounds.
    Between(Bound<Key>, Bound<Key>),
    /// It is one of these keys, which are sorted and distinct.
    OneOf(Vec<Key>),
    /// It matches a LIKE pattern.
    Like(String),
}

impl Filter {
    /// The positions of the columns that it reads, in ascending order.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::columns).collect(),
            Self::Leaf(leaf) => vec![leaf.column],
            Self::Columns((left, _), _, (right, _)) => vec![*left, *right],
        };
        columns.sort_unstable();
        columns.dedup();
        columns
    }
}
