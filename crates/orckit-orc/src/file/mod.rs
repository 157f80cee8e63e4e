//! An open file and its metadata.

mod statistics;
mod stripe;
mod tail;
mod writer_info;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use orckit_core::{Layout, Timestamps, Type};

pub(crate) use statistics::Scope;
pub use statistics::{Bounds, Statistics};
pub use stripe::{ColumnEncoding, RowGroup, StreamInfo, StripeFooter, StripeInfo};
pub(crate) use tail::{Tail, decode};
pub use writer_info::WriterInfo;

use crate::error::damaged;
use crate::{ByteSource, Calendar, Codec, Column, Result, limits, proto, schema};

const ACID_FIELDS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

/// An ORC file whose footer has been read. Clones share it.
///
/// ```
/// # use std::sync::Arc;
/// # use arrow_array::{ArrayRef, Int64Array, RecordBatch};
/// # use orckit_orc::{OrcFile, Scalar, Writer};
/// # let batch = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![4, 9])) as ArrayRef)])?;
/// # let mut writer = Writer::try_new(Vec::new(), batch.schema(), Default::default())?;
/// # writer.write(&batch)?;
/// # let bytes = bytes::Bytes::from(writer.finish()?);
/// let file = OrcFile::open(bytes)?;
/// assert_eq!((file.rows(), file.root_type().to_string()), (2, "struct<id:bigint>".into()));
/// assert_eq!(file.statistics(file.field_id(0)).max, Some(Scalar::Int(9)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct OrcFile {
    shared: Arc<Shared>,
    columns: Arc<[Column]>,
    fields: Arc<[(String, Type)]>,
    calendar: Calendar,
}

struct Shared {
    source: Box<dyn ByteSource>,
    size: u64,
    tail: Tail,
    writer: WriterInfo,
    stripes: Vec<StripeInfo>,
    stripe_statistics: OnceLock<Vec<Bytes>>,
}

impl OrcFile {
    /// Reads the footer of `source`.
    pub fn open(source: impl ByteSource) -> Result<Self> {
        let size = source.size()?;
        let tail = Tail::read(&source, size)?;
        let footer = &tail.footer;
        let root = schema::from_proto(&footer.types)?;
        let stripes = StripeInfo::check_all(&footer.stripes, tail.statistics_range.start)?;
        let rows: u64 = stripes.iter().map(|stripe| stripe.rows).sum();
        if let Some(stated) = footer.number_of_rows.filter(|&stated| stated != rows) {
            return Err(damaged(format!(
                "the footer counts {stated} rows, and its stripes {rows}"
            )));
        }
        let writer = WriterInfo {
            id: footer.writer(),
            version: tail.postscript.writer_version(),
            software: footer.software_version.clone(),
        };
        let unstated = if writer.is_java() { Calendar::Hybrid } else { Calendar::Proleptic };
        let calendar = Calendar::from_code(footer.calendar()).unwrap_or(unstated);
        let (source, stripe_statistics) = (Box::new(source), OnceLock::new());
        let shared = Arc::new(Shared { source, size, tail, writer, stripes, stripe_statistics });
        let file = Self { shared, columns: [].into(), fields: [].into(), calendar }.with_root(root);
        crate::decode::widen_unbounded_decimals(file)
    }

    pub(crate) fn with_root(mut self, root: Type) -> Self {
        self.columns = schema::flatten(&root).into();
        self.fields = match root {
            Type::Struct(fields) => fields.into(),
            other => [(self.columns[0].path.clone(), other)].into(),
        };
        self
    }

    /// Overrides the calendar. Hive 3.1 wrote proleptic dates without saying so.
    pub fn with_calendar(self, calendar: Calendar) -> Self {
        Self { calendar, ..self }
    }

    /// The file's length in bytes.
    pub fn size(&self) -> u64 {
        self.shared.size
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.stripes().iter().map(|stripe| stripe.rows).sum()
    }

    /// The type of a row: nearly always a struct.
    pub fn root_type(&self) -> &Type {
        &self.columns[0].ty
    }

    /// The top-level columns. A root that is no struct is the single column `_col0`.
    pub fn fields(&self) -> &[(String, Type)] {
        &self.fields
    }

    /// The column number of the top-level column at `index` of [`Self::fields`].
    pub fn field_id(&self, index: usize) -> usize {
        if matches!(self.root_type(), Type::Struct(_)) {
            self.columns[0].children[index]
        } else {
            0
        }
    }

    /// Every node of the type tree, by column number.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The Arrow schema that a reader with `layout` gives.
    pub fn arrow_schema(&self, layout: Layout) -> SchemaRef {
        let fields = self.fields.iter().enumerate();
        let fields =
            fields.map(|(index, (name, ty))| ty.to_field(name, self.field_layout(index, layout)));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// `layout`, with [`Timestamps::Auto`] settled for one top-level column.
    pub(crate) fn field_layout(&self, index: usize, layout: Layout) -> Layout {
        let id = self.field_id(index);
        let fits = |column: &Column| {
            !matches!(column.ty, Type::Timestamp | Type::Instant)
                || self.statistics(column.id).fits_nanos()
        };
        match layout.timestamps {
            Timestamps::Auto if self.columns[id..self.columns[id].end].iter().all(fits) => {
                Layout { timestamps: Timestamps::Nanos, ..layout }
            }
            _ => layout,
        }
    }

    /// The stripes, in order.
    pub fn stripes(&self) -> &[StripeInfo] {
        &self.shared.stripes
    }

    /// The compression.
    pub fn codec(&self) -> Codec {
        self.tail().decompressor.codec
    }

    /// The most that one compressed chunk holds.
    pub fn compression_block_size(&self) -> usize {
        self.tail().decompressor.block_size
    }

    /// The format's version: `0.11`, `0.12` or `UNSTABLE-PRE-2.0`.
    pub fn format_version(&self) -> String {
        match self.tail().postscript.version[..] {
            _ if self.is_pre_2() => "UNSTABLE-PRE-2.0".to_owned(),
            [major, minor, ..] => format!("{major}.{minor}"),
            _ => "0.11".to_owned(),
        }
    }

    pub(crate) fn is_pre_2(&self) -> bool {
        self.tail().postscript.version.first() == Some(&1)
    }

    /// The program that wrote the file.
    pub fn writer(&self) -> &WriterInfo {
        &self.shared.writer
    }

    /// The calendar of the stored values. Readers and statistics give proleptic ones.
    pub fn calendar(&self) -> Calendar {
        self.calendar
    }

    /// Rows in each row group; 0 if the file has no index.
    pub fn row_index_stride(&self) -> u64 {
        self.tail().footer.row_index_stride().into()
    }

    /// How many row groups a stripe has. With no index, it is one.
    pub fn row_groups(&self, stripe: usize) -> u64 {
        match (self.stripes()[stripe].rows, self.row_index_stride()) {
            (rows, 0) => rows.min(1),
            (rows, stride) => rows.div_ceil(stride),
        }
    }

    /// The rows of a row group, counted from the start of its stripe.
    pub fn row_group_rows(&self, stripe: usize, group: u64) -> Range<u64> {
        match (self.stripes()[stripe].rows, self.row_index_stride()) {
            (rows, 0) => 0..rows,
            (rows, stride) => group * stride..rows.min((group + 1) * stride),
        }
    }

    /// The names and values that the writer's user stored.
    pub fn user_metadata(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.tail().footer.metadata.iter().map(|item| (item.name(), item.value()))
    }

    /// The attributes of a column's type, such as Iceberg's field ids.
    pub fn attributes(&self, column: usize) -> impl Iterator<Item = (&str, &str)> {
        self.tail().footer.types[column].attributes.iter().map(|pair| (pair.key(), pair.value()))
    }

    /// Whether the rows are the insert, update and delete events of a Hive ACID table.
    pub fn is_acid(&self) -> bool {
        self.fields.len() == ACID_FIELDS.len()
            && self
                .fields
                .iter()
                .zip(ACID_FIELDS)
                .all(|((name, _), acid)| name.eq_ignore_ascii_case(acid))
    }

    /// Whether a column is encrypted, lies in one that is, or holds one that is.
    pub fn is_encrypted(&self, column: usize) -> bool {
        let variants = self.tail().footer.encryption.iter().flat_map(|all| &all.variants);
        let mut roots = variants.filter_map(|variant| self.columns.get(variant.root() as usize));
        roots.any(|root| root.id < self.columns[column].end && column < root.end)
    }

    /// A column's statistics over the whole file.
    pub fn statistics(&self, column: usize) -> Statistics {
        Statistics::new(self.tail().footer.statistics.get(column), self, column, Scope::Merged)
    }

    /// Every column's statistics over one stripe.
    pub fn stripe_statistics(&self, stripe: usize) -> Result<Vec<Statistics>> {
        let stored = self.stored_stripe_statistics(stripe)?;
        let column = |column| Statistics::new(stored.get(column), self, column, Scope::Merged);
        Ok((0..self.columns.len()).map(column).collect())
    }

    pub(crate) fn stored_stripe_statistics(
        &self,
        stripe: usize,
    ) -> Result<Vec<proto::ColumnStatistics>> {
        let all = match self.shared.stripe_statistics.get() {
            Some(all) => all,
            None => {
                let bytes = self.read_metadata(self.tail().statistics_range.clone())?;
                let all: proto::Metadata = decode(bytes, "list of stripe statistics")?;
                self.shared.stripe_statistics.get_or_init(|| all.stripes)
            }
        };
        let stored = all.get(stripe).filter(|_| all.len() == self.stripes().len());
        let stored: proto::StripeStatistics =
            decode(stored.cloned().unwrap_or_default(), "stripe statistics")?;
        Ok(stored.columns)
    }

    pub(crate) fn tail(&self) -> &Tail {
        &self.shared.tail
    }

    pub(crate) fn source(&self) -> &dyn ByteSource {
        &*self.shared.source
    }

    pub(crate) fn read(&self, range: Range<u64>) -> Result<Bytes> {
        match self.tail().fetched.get(&range) {
            Some(bytes) => Ok(bytes),
            None => Ok(self.source().read_range(range)?),
        }
    }

    /// A stream of metadata, decompressed.
    pub(crate) fn read_metadata(&self, range: Range<u64>) -> Result<Bytes> {
        if range.end - range.start > limits::METADATA_BYTES as u64 {
            return Err(limits::exceeded("metadata", limits::METADATA_BYTES));
        }
        self.tail().decompressor.chunks(self.read(range)?, limits::metadata_bytes(self.size()))
    }
}

impl std::fmt::Debug for OrcFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "OrcFile({} rows of {})", self.rows(), self.root_type())
    }
}
