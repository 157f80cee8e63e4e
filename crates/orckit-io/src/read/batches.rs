//! One scan of a dataset: what the format's reader does not do of filtering, projecting and
//! limiting is done here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::SchemaRef;
use arrow_select::filter::filter_record_batch;
use orckit_core::filter::Filter;
use orckit_core::{Predicate, columns_of};
use orckit_text::Reject;

use super::folders::FolderColumn;
use super::terms::Terms;
use super::{Dataset, Request, Rows, Scan, ScanMetrics};
use crate::column_index;
use crate::conform::new_batch;
use crate::error::{Error, Result};

/// The batches of a scan, in the order of the files and their rows. A batch may have no rows.
pub struct Batches {
    rows: Box<dyn Rows>,
    schema: SchemaRef,
    folder_columns: Vec<FolderColumn>,
    /// The wanted columns, as positions among those read and then the folder columns.
    output: Vec<usize>,
    /// The rest of the predicate, bound to those same columns.
    filter: Option<Filter>,
    rows_left: u64,
    widenings: Arc<AtomicU32>,
}

impl Batches {
    pub(super) fn start(dataset: &Dataset, scan: &Scan) -> Result<Batches> {
        let schema = dataset.schema();
        let stored = schema.fields().len() - dataset.folder_columns.len();
        let positions = |names: Vec<&str>| -> Result<Vec<usize>> {
            names.into_iter().map(|name| column_index(&schema, name)).collect()
        };
        let wanted = match &scan.columns {
            Some(names) => positions(names.iter().map(String::as_str).collect())?,
            None => (0..schema.fields().len()).collect(),
        };

        let terms = Terms::of(dataset, scan.predicate.as_ref())?;
        let files = match scan.no_pushdown {
            true => (0..dataset.files().len()).collect(),
            false => terms.matching_files(dataset)?,
        };
        let (pushed, mut kept) = (terms.on_files, [terms.on_folders, terms.on_both].concat());
        if !dataset.table.filters() {
            kept.extend(pushed.iter().cloned());
        }
        let mut needed = positions(kept.iter().flat_map(Predicate::columns).collect())?;
        needed.extend(&wanted);
        needed.sort_unstable();
        needed.dedup();
        let (columns, keys) = needed.split_at(needed.partition_point(|&column| column < stored));

        let filter = if kept.is_empty() {
            None
        } else {
            Some(Filter::bind(&Predicate::And(kept), &columns_of(&schema.project(&needed)?)?)?)
        };
        let rows = dataset.table.clone().read(Request {
            columns: columns.to_vec(),
            files,
            predicate: (!pushed.is_empty()).then_some(Predicate::And(pushed)),
            limit: scan.limit.filter(|_| filter.is_none()),
            pushdown: !scan.no_pushdown,
        })?;
        Ok(Batches {
            rows,
            schema: Arc::new(schema.project(&wanted)?),
            folder_columns: keys
                .iter()
                .map(|key| dataset.folder_columns[key - stored].clone())
                .collect(),
            output: wanted.iter().map(|column| needed.partition_point(|c| c < column)).collect(),
            filter,
            rows_left: scan.limit.unwrap_or(u64::MAX),
            widenings: dataset.widenings.clone(),
        })
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// What has been read so far.
    pub fn metrics(&self) -> ScanMetrics {
        self.rows.metrics()
    }

    /// The bad rows set aside since the last call. Call it after each batch and after the last.
    pub fn take_rejects(&mut self) -> Vec<Reject> {
        self.rows.take_rejects()
    }

    /// Sentences about skipped lines and doubtful types, complete after the last batch.
    pub fn notes(&self) -> Vec<String> {
        self.rows.notes()
    }

    fn read(&mut self) -> Result<Option<RecordBatch>> {
        let Some((file, batch)) = self.rows.next()? else { return Ok(None) };
        let (_, mut columns, rows) = batch.into_parts();
        for column in &self.folder_columns {
            columns.push(column.repeat(file, rows)?);
        }
        let output = self.output.iter().map(|&index| columns[index].clone()).collect();
        let mut batch = new_batch(&self.schema, output, rows)?;
        if let Some(filter) = &self.filter {
            let selected = filter.evaluate(rows, &|index| &columns[index])?;
            batch = filter_record_batch(&batch, &BooleanArray::new(selected, None))?;
        }
        if batch.num_rows() as u64 > self.rows_left {
            batch = batch.slice(0, self.rows_left as usize);
        }
        Ok(Some(batch))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.rows_left == 0 {
            return None;
        }
        let batch = self.read().transpose();
        self.rows_left = match &batch {
            Some(Ok(batch)) => self.rows_left - batch.num_rows() as u64,
            _ => 0,
        };
        if let Some(Err(Error::Widened)) = batch {
            self.widenings.fetch_add(1, Ordering::Relaxed);
        }
        batch
    }
}
