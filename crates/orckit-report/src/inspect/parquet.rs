//! The footer of one Parquet file.

use std::collections::BTreeSet;

use arrow_array::ArrayRef;
use arrow_schema::Field;
use orckit_core::Type;
use orckit_io::{Cursor, DataFile, Result, guarded, read_parquet_footer};
use orckit_text::{CellFormatter, CellStyle, parse_literal};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::metadata::ColumnChunkMetaData;

use super::{Column, Encoding, FileSummary, Inspection, Statistics, Trust, Value};

pub(super) fn read(data: &DataFile) -> Result<Inspection> {
    guarded(|| {
        let footer = read_parquet_footer(&Cursor::new(data.open()?)?)?;
        let (file, groups) = (footer.metadata().file_metadata(), footer.metadata().row_groups());
        let mut chunks = vec![Vec::new(); footer.schema().fields().len()];
        for (leaf, chunk) in groups.iter().flat_map(|group| group.columns().iter().enumerate()) {
            chunks[footer.parquet_schema().get_column_root_idx(leaf)].push(chunk);
        }
        let codecs: BTreeSet<_> = chunks.iter().flatten().map(|chunk| codec(chunk)).collect();
        let fields = footer.schema().fields().iter().zip(&chunks);
        let rows = file.num_rows().max(0) as u64;
        Ok(Inspection {
            rows,
            row_groups: groups.len() as u64,
            columns: fields
                .map(|(field, chunks)| column(&footer, field, chunks))
                .collect::<Result<_>>()?,
            files: vec![FileSummary {
                rows: Some(rows),
                codec: (!codecs.is_empty()).then(|| Vec::from_iter(codecs).join(", ")),
                writer: file.created_by().map(str::to_owned),
                ..FileSummary::of(data)
            }],
            ..Inspection::default()
        })
    })
}

/// The codec's name, without the level that the library shows but the file does not record.
fn codec(chunk: &ColumnChunkMetaData) -> String {
    let shown = chunk.compression().to_string().to_lowercase();
    shown.split('(').next().unwrap_or_default().to_owned()
}

fn column(
    footer: &ArrowReaderMetadata,
    field: &Field,
    chunks: &[&ColumnChunkMetaData],
) -> Result<Column> {
    let ty = Type::of(field)?;
    Ok(Column {
        bytes: Some(chunks.iter().map(|chunk| chunk.compressed_size().max(0) as u64).sum()),
        encodings: chunks
            .iter()
            .flat_map(|chunk| chunk.encodings())
            .map(Encoding::Parquet)
            .collect(),
        bloom: chunks.iter().any(|chunk| chunk.bloom_filter_offset().is_some()),
        statistics: if ty.is_nested() {
            Statistics::default()
        } else {
            statistics(footer, field, &ty)?
        },
        ..Column::new(field.name(), &ty)
    })
}

fn statistics(footer: &ArrowReaderMetadata, field: &Field, ty: &Type) -> Result<Statistics> {
    let groups = footer.metadata().row_groups();
    let stored =
        StatisticsConverter::try_new(field.name(), footer.schema(), footer.parquet_schema())?
            .with_missing_null_counts_as_zero(false);
    let values = |array: ArrayRef| -> Result<Vec<Option<Value>>> {
        let field = field.clone().with_data_type(array.data_type().clone());
        let cells = CellFormatter::try_new(&field, &array, CellStyle::Plain)?;
        let value = |row| Some(Value::of_type(parse_literal(&cells.text(row)?, ty).ok()?, ty));
        Ok((0..groups.len()).map(value).collect())
    };
    let ranges = values(stored.row_group_mins(groups)?)?
        .into_iter()
        .zip(values(stored.row_group_maxes(groups)?)?);
    let nulls = stored.row_group_null_counts(groups)?;
    let mut total = Statistics { values: Some(0), nulls: Some(0), ..Statistics::default() };
    for ((group, nulls), (min, max)) in groups.iter().zip(&nulls).zip(ranges) {
        let values = nulls.and_then(|nulls| (group.num_rows() as u64).checked_sub(nulls));
        // Writers may shorten long text.
        let bounds = min
            .as_ref()
            .map(|min| if min.bytes().is_empty() { Trust::Exact } else { Trust::Loose });
        total.merge(Statistics { values, nulls, min, max, bounds, sum: None });
    }
    Ok(total)
}
