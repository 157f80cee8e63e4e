//! Telling the file formats apart.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{At, Result};

/// How many of a file's first bytes [`Format::of_content`] wants to see.
pub(crate) const HEAD_BYTES: u64 = 256;

/// A file format that orckit reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text, such as CSV.
    Text,
    /// Apache ORC.
    Orc,
    /// Apache Parquet.
    Parquet,
    /// The Arrow IPC file format.
    Arrow,
    /// One JSON object a line.
    JsonLines,
}

impl Format {
    /// The format that a name announces, looking past `.gz` and `.zst`.
    pub fn of_extension(path: &Path) -> Option<Format> {
        Some(match extension(path)?.as_str() {
            "csv" | "tsv" | "tab" | "psv" | "tbl" | "txt" | "dat" => Format::Text,
            "orc" => Format::Orc,
            "parquet" | "parq" | "pq" => Format::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Format::Arrow,
            "jsonl" | "ndjson" | "json" => Format::JsonLines,
            _ => return None,
        })
    }

    /// The format of a file, from its first bytes and then its name.
    pub fn detect(path: &Path) -> Result<Format> {
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).at(path)?;
        Ok(Format::of_content(&head, path))
    }

    pub(crate) fn of_content(head: &[u8], path: &Path) -> Format {
        // A header such as `ORCID,name` starts like ORC, but only binary files go on with
        // control bytes.
        let binary = head.iter().any(|byte| matches!(byte, 0 | 2..=8 | 14..=25));
        match Format::of_extension(path) {
            _ if binary && head.starts_with(b"ORC") => Format::Orc,
            _ if binary && head.starts_with(b"PAR1") => Format::Parquet,
            _ if head.starts_with(b"ARROW1\0\0") => Format::Arrow,
            Some(format) => format,
            None if head.starts_with(&[0xff; 4]) => Format::Arrow,
            None if starts_with_json_object(head) => Format::JsonLines,
            None => Format::Text,
        }
    }
}

/// The lower-case extension, looking past `.gz` and `.zst`.
pub(crate) fn extension(path: &Path) -> Option<String> {
    let last = path.extension()?.to_str()?.to_ascii_lowercase();
    match last.as_str() {
        "gz" | "zst" => Some(Path::new(path.file_stem()?).extension()?.to_str()?.to_lowercase()),
        _ => Some(last),
    }
}

fn starts_with_json_object(head: &[u8]) -> bool {
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    text.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""))
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Format::Text => "text",
            Format::Orc => "ORC",
            Format::Parquet => "Parquet",
            Format::Arrow => "Arrow IPC",
            Format::JsonLines => "JSON Lines",
        })
    }
}
