//! Errors, each with its place in the input and what to do about it.

use std::{fmt, io};

use orckit_core::Type;
use orckit_core::display::counted;

use crate::MAX_ROW_BYTES;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why reading or writing stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input could not be opened, read or decompressed.
    #[error("cannot read {file}: {cause}")]
    Read {
        /// The input's name.
        file: String,
        /// What the system or the decompressor said.
        cause: io::Error,
    },
    /// The writer's sink failed.
    #[error(transparent)]
    Write(io::Error),
    /// The options contradict each other or name something unknown.
    #[error("{0}")]
    Options(String),
    /// An input as a whole is no table, or not the table expected.
    #[error("{file}: {reason}")]
    Input {
        /// The input's name.
        file: String,
        /// What is wrong, and what to do.
        reason: String,
    },
    /// A row is malformed or does not fit the schema.
    #[error("{file}, line {line}: {problem}; {}", problem.advice())]
    Row {
        /// The input's name.
        file: String,
        /// The physical line of the decompressed input, from 1.
        line: u64,
        /// What is wrong with the row.
        problem: Box<Problem>,
    },
    /// A single value cannot be read or written as asked.
    #[error("{0}")]
    Value(String),
    /// A guess proved wrong, and the reader has gone back to the first row with a better one.
    /// See [`ReaderBuilder::with_restarts`](crate::ReaderBuilder::with_restarts).
    #[error("a late row changed the guessed schema; the reader starts again from the first row")]
    Restart,
    /// A type or a column name was refused.
    #[error(transparent)]
    Core(#[from] orckit_core::Error),
    /// An Arrow kernel failed.
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
}

/// What is wrong with one row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Problem {
    /// It has too many or too few fields.
    FieldCount {
        /// Fields in this row.
        found: usize,
        /// Fields in the table.
        expected: usize,
        /// The start of the row.
        text: String,
    },
    /// It lacks the delimiter that ends every other line, or has a value after it.
    TrailingDelimiter,
    /// It lacks the space that follows every other delimiter.
    MissingSpace,
    /// A quoted field is still open at the end of the input.
    UnclosedQuote,
    /// A field goes on after its closing quote.
    TextAfterQuote {
        /// How many lines below its opening quote the field closes.
        lines_below: u64,
    },
    /// It is longer than [`MAX_ROW_BYTES`].
    TooLong,
    /// Its bytes are not valid in the encoding of this name.
    Encoding(&'static str),
    /// One of its cells is not a value of the column's type.
    Cell {
        /// The column's name.
        column: String,
        /// The start of the cell.
        text: String,
        /// The column's type.
        expected: Type,
        /// What would make the cell readable, if more is known than that the type is wrong.
        remedy: Option<&'static str>,
    },
}

impl Problem {
    fn advice(&self) -> String {
        let remedy = match self {
            Self::FieldCount { found: 1, .. } => "if it is a footer, pass --skip-footer N",
            Self::FieldCount { .. } => "mend the line, check --delimiter and --quote",
            Self::TrailingDelimiter => "mend the line, pass --trailing-delimiter false",
            Self::MissingSpace => return "pass --space-after-delimiter false".into(),
            Self::UnclosedQuote | Self::TextAfterQuote { .. } | Self::TooLong => {
                "mend the line, pass --quote none if quotes are ordinary text"
            }
            Self::Encoding(_) => {
                return "name the encoding with --encoding, such as --encoding windows-1252".into();
            }
            Self::Cell { remedy, .. } => remedy.unwrap_or("change the column's type"),
        };
        format!("{remedy}, or set such rows aside with --rejects FILE")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FieldCount { found, expected, text } => {
                write!(
                    f,
                    "expected {} but found {found} in {text:?}",
                    counted(*expected as u64, "field")
                )
            }
            Self::TrailingDelimiter => f.write_str(
                "a delimiter ends the other lines after their last field, but not this one",
            ),
            Self::MissingSpace => {
                f.write_str("a space follows the other delimiters, but not all on this line")
            }
            Self::UnclosedQuote => f.write_str("a quote opens here and is never closed"),
            Self::TextAfterQuote { lines_below: 0 } => {
                f.write_str("a field goes on after its closing quote")
            }
            Self::TextAfterQuote { lines_below } => write!(
                f,
                "a quote opens here and seems unclosed: the next one, {} below, does not end a field",
                counted(*lines_below, "line")
            ),
            Self::TooLong => write!(
                f,
                "the row is longer than the limit of {} MiB, perhaps for an unclosed quote",
                MAX_ROW_BYTES >> 20
            ),
            Self::Encoding(name) => write!(f, "the text is not valid {name}"),
            Self::Cell { column, text, expected, .. } => {
                write!(f, "column {column:?} holds {text:?}, which does not fit {expected}")
            }
        }
    }
}

/// The start of a row or cell, short enough for a message. Print it with `{:?}`, which escapes
/// control characters.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const CHARACTERS: usize = 80;
    let start = String::from_utf8_lossy(&text[..text.len().min(4 * CHARACTERS + 4)]);
    match start.char_indices().nth(CHARACTERS) {
        Some((cut, _)) => format!("{}...", &start[..cut]),
        None => start.into_owned(),
    }
}
