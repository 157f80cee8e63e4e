//! The result of an inspection. Its fields are the keys of `orckit inspect --json`.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;

use orckit_core::Type;
use orckit_io::DataFile;
use serde::{Serialize, Serializer};

use super::{Detail, Pushdown, Skip, Statistics};

/// A file, or several added up.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Inspection {
    /// What was named.
    pub path: String,
    /// `ORC`, `Parquet`, `text` and so on.
    pub format: String,
    /// The rows.
    pub rows: u64,
    /// The size.
    pub bytes: u64,
    /// The compression of ORC or Parquet. Where files differ, each of theirs.
    pub codec: Option<String>,
    /// The program that wrote it. Where files differ, each of theirs.
    pub writer: Option<String>,
    /// The type of a row, without the partition keys.
    pub schema: String,
    /// The keys of the `key=value` folders.
    pub partition_keys: Vec<String>,
    /// How delimited text is written.
    pub dialect: Option<String>,
    /// The row groups of ORC or Parquet.
    pub row_groups: u64,
    /// What else the footer of a single ORC file says.
    pub orc: Option<OrcDetails>,
    /// The top-level columns.
    pub columns: Vec<Column>,
    /// The stripes of ORC files, in order.
    pub stripes: Vec<Stripe>,
    /// The files.
    pub files: Vec<FileSummary>,
    /// What a filter would skip.
    #[serde(flatten)]
    pub pushdown: Option<Pushdown>,
    /// Whatever else a reader of the files should know.
    pub notes: BTreeSet<String>,
    #[serde(skip)]
    pub(super) detail: Detail,
}

/// One of the files.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FileSummary {
    /// Where it is.
    pub path: String,
    /// Its rows, where its metadata counts them.
    pub rows: Option<u64>,
    /// Its size.
    pub bytes: u64,
    /// Its compression.
    pub codec: Option<String>,
    /// The program that wrote it.
    pub writer: Option<String>,
}

/// The settings of an ORC file.
#[derive(Clone, Debug, Serialize)]
pub struct OrcDetails {
    /// Such as `0.12`.
    pub format_version: String,
    /// The number that says which known faults the writer had mended.
    pub writer_version: u32,
    /// The most that a compressed chunk holds.
    pub compression_block_size: usize,
    /// Rows in a row group; 0 without an index.
    pub row_index_stride: u64,
    /// The calendar of the stored dates.
    pub calendar: String,
    /// Whether it has orckit's checksums.
    pub checksums: bool,
    /// The other user metadata: text, or `\x` and hexadecimal digits.
    pub user_metadata: Vec<Property>,
}

/// A name and its value.
pub type Property = (String, String);

/// A column over all the files.
#[derive(Clone, Debug, Serialize)]
pub struct Column {
    /// Its name; inside another column, its dotted path.
    pub name: String,
    /// Its type.
    #[serde(rename = "type", serialize_with = "as_text")]
    pub ty: Type,
    /// Its stored size, with its index and the columns inside it.
    pub bytes: Option<u64>,
    /// The encodings that its stripes or pages use.
    pub encodings: BTreeSet<Encoding>,
    /// Whether it has bloom filters.
    pub bloom: bool,
    /// Its statistics.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// The attributes of its ORC type, such as Iceberg's field ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Property>,
    /// For a top-level ORC column, all the columns inside it, each before those inside itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nested: Vec<Column>,
}

/// An encoding, which JSON names as its format's specification does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Encoding {
    /// That of an ORC column in one stripe.
    Orc(#[serde(serialize_with = "as_text")] orckit_orc::Encoding),
    /// That of a Parquet page.
    Parquet(#[serde(serialize_with = "as_text")] parquet::basic::Encoding),
}

fn as_text<S: Serializer>(value: &impl Display, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(value)
}

/// One stripe of an ORC file.
#[derive(Clone, Debug, Serialize)]
pub struct Stripe {
    /// Its file's position in [`Inspection::files`].
    pub file: usize,
    /// Its position in that file.
    pub stripe: usize,
    /// Its rows.
    pub rows: u64,
    /// Its row groups.
    pub row_groups: u64,
    /// Where it starts.
    pub offset: u64,
    /// Its size: index, data and footer.
    pub bytes: u64,
    /// The size of its index streams.
    pub index_bytes: u64,
    /// The size of its data streams.
    pub data_bytes: u64,
    /// The zone in which its timestamps were written.
    pub time_zone: Option<String>,
    /// For each row group, what lets the filter skip it, if anything does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_by: Option<Vec<Option<Skip>>>,
    /// Its columns, nested ones too, if details were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<StripeColumn>,
}

/// A column within one stripe.
#[derive(Clone, Debug, Serialize)]
pub struct StripeColumn {
    /// Its name or dotted path.
    pub name: String,
    /// The size of its own streams.
    pub bytes: u64,
    /// Its encoding.
    pub encoding: Option<String>,
    /// The entries of its dictionary.
    pub dictionary_size: Option<u32>,
    /// Its statistics.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// Its streams, if asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub streams: Vec<Stream>,
    /// Its row index, if asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub row_groups: Vec<RowGroup>,
    /// Its bloom filter for each row group, if asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blooms: Vec<Bloom>,
}

/// One stream of a column.
#[derive(Clone, Debug, Serialize)]
pub struct Stream {
    /// Its name in the specification.
    pub kind: String,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
}

/// A column's index entry.
#[derive(Clone, Debug, Serialize)]
pub struct RowGroup {
    /// The rows.
    pub rows: u64,
    /// Their statistics.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// Where they start in the column's streams.
    pub positions: Vec<u64>,
}

/// A bloom filter.
#[derive(Clone, Debug, Serialize)]
pub struct Bloom {
    /// Its length.
    pub bits: usize,
    /// How many bits are set.
    pub bits_set: usize,
    /// How many bits a value sets.
    pub hash_functions: u32,
    /// The chance that it admits a value that is absent.
    pub false_positive_rate: f64,
    /// False if its writer is known to get such filters wrong, so that readers ignore it.
    pub trusted: bool,
}

impl Column {
    /// A column of which nothing else is known yet.
    pub(super) fn new(name: &str, ty: &Type) -> Column {
        Column {
            name: name.to_owned(),
            ty: ty.clone(),
            bytes: None,
            encodings: BTreeSet::new(),
            bloom: false,
            statistics: Statistics::default(),
            attributes: Vec::new(),
            nested: Vec::new(),
        }
    }

    /// Itself and the columns inside it.
    pub(super) fn flattened(&self) -> impl Iterator<Item = &Column> {
        std::iter::once(self).chain(&self.nested)
    }
}

impl Inspection {
    /// Each column's statistics for every row group in order, or for every stripe that has no index.
    pub(super) fn ranges(&self) -> HashMap<&str, Vec<Range<'_>>> {
        let mut ranges: HashMap<_, Vec<_>> = HashMap::new();
        for stripe in &self.stripes {
            let skips = stripe.skipped_by.as_deref().unwrap_or_default();
            for column in &stripe.columns {
                let groups = column.row_groups.iter().map(|group| &group.statistics);
                let whole = column.row_groups.is_empty().then_some(&column.statistics);
                let each = groups.chain(whole).enumerate().map(|(group, statistics)| Range {
                    statistics,
                    skipped: skips.get(group).is_some_and(Option::is_some),
                });
                ranges.entry(column.name.as_str()).or_default().extend(each);
            }
        }
        ranges
    }
}

/// A column's values in one row group, and whether the filter skips them.
#[derive(Clone, Copy)]
pub(super) struct Range<'a> {
    pub statistics: &'a Statistics,
    pub skipped: bool,
}

impl FileSummary {
    pub(super) fn of(file: &DataFile) -> FileSummary {
        FileSummary {
            path: file.path.display().to_string(),
            bytes: file.size,
            ..Default::default()
        }
    }
}
