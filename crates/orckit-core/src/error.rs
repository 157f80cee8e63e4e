//! Errors that all formats share, and the search for a column by name.

use arrow_schema::{ArrowError, DataType};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a schema, a column name or a predicate was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text of a schema or a type does not parse.
    #[error("invalid schema: {0}")]
    Schema(String),
    /// An Arrow type that ORC and Hive have nothing for.
    #[error("column {0:?} has the Arrow type {1}, which ORC and Hive cannot hold")]
    UnsupportedType(String, DataType),
    /// No column has this name.
    #[error("no column named {name:?}{}", near.as_ref().map_or(String::new(), |near| format!("; did you mean {near:?}?")))]
    UnknownColumn {
        /// The name asked for.
        name: String,
        /// The most similar name that exists.
        near: Option<String>,
    },
    /// A predicate does not fit the columns' types.
    #[error("invalid filter: {0}")]
    Predicate(String),
    /// An Arrow kernel failed.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

/// The error of a file that has fewer bytes than it had.
pub fn file_shrank() -> std::io::Error {
    std::io::Error::other("the file shrank while it was being read")
}

/// The position of `name` among `names`: an exact match, or else one that ignores case, as in Hive.
pub fn find_column<'a>(names: impl Iterator<Item = &'a str> + Clone, name: &str) -> Result<usize> {
    let lower = name.to_lowercase();
    names
        .clone()
        .position(|candidate| candidate == name)
        .or_else(|| names.clone().position(|candidate| candidate.to_lowercase() == lower))
        .ok_or_else(|| Error::UnknownColumn {
            name: name.to_owned(),
            near: nearest_name(names, name).map(str::to_owned),
        })
}

/// The one of `names` that `name` is probably a misspelling of.
pub fn nearest_name<'a>(names: impl Iterator<Item = &'a str>, name: &str) -> Option<&'a str> {
    let lower = name.to_lowercase();
    names
        .map(|near| (strsim::normalized_damerau_levenshtein(&near.to_lowercase(), &lower), near))
        .filter(|(similarity, _)| *similarity >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, near)| near)
}
