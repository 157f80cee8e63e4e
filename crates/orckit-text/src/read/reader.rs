//! The iterator of batches, and its return to the first row when a guess proves wrong.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use orckit_core::find_column;

use super::builder::{ReaderBuilder, Settings};
use super::file::TextFile;
use super::plan::Plan;
use super::scan::{Scan, Step};
use super::table::Table;
use crate::{Dialect, Error, ReadOptions, Reject, Report, Result};

/// Reads delimited text as Arrow batches; see [`ReaderBuilder`].
///
/// A batch holds rows of one input, and where batches end does not depend on the number of threads.
/// Any error but [`Error::Restart`] ends the iteration.
pub struct Reader {
    table: Table,
    settings: Settings,
    scan: Scan,
    /// The first misfit of each column in this pass.
    misfits: BTreeMap<usize, String>,
    /// The error that made the reader try another dialect, to be given if that fails too.
    first_error: Option<Error>,
    rejects: Vec<Reject>,
    /// The file of the last batch, and the line of each of its rows.
    origin: Option<(Arc<TextFile>, Vec<u64>)>,
    restarts: u32,
    bytes_reported: u64,
    finished: bool,
}

enum Outcome {
    Rows(RecordBatch),
    /// A guess at a type is wrong; the pass can go on, to find any others.
    Misfit,
    /// The guess at the dialect may be wrong.
    Retry(Box<ReadOptions>),
    End,
}

impl Reader {
    pub(super) fn new(table: Table, settings: Settings) -> Result<Self> {
        let mut reader = Self {
            scan: scan(&table, &settings, &projection(&table, &settings)?),
            table,
            settings,
            misfits: BTreeMap::new(),
            first_error: None,
            rejects: Vec::new(),
            origin: None,
            restarts: 0,
            bytes_reported: 0,
            finished: false,
        };
        // Under a schema only the order of day and month can be open, and callers expect no restart.
        if !reader.settings.restarts || reader.table.options.schema.is_some() {
            reader.settle()?;
        }
        Ok(reader)
    }

    /// The schema of the batches.
    pub fn schema(&self) -> SchemaRef {
        self.scan.plan.schema.clone()
    }

    /// The dialect of the first input.
    pub fn dialect(&self) -> &Dialect {
        &self.table.first.preamble.dialect
    }

    /// Whether the schema is final, so that no [`Error::Restart`] can come.
    pub fn is_settled(&self) -> bool {
        self.table.dialect_checked
            && self.columns().all(|column| !self.table.columns[column].may_change())
    }

    /// The rows set aside since the last call. Call it after every batch, and after the end.
    pub fn take_rejects(&mut self) -> Vec<Reject> {
        std::mem::take(&mut self.rejects)
    }

    /// The account of the read so far.
    pub fn report(&self) -> Report {
        let mut report =
            Report { restarts: self.restarts, ..self.scan.tally.report(&self.scan.plan) };
        report.notes.extend(self.table.notes(self.columns()));
        report
    }

    /// The position among the inputs of the one that the last batch came from.
    pub fn input_index(&self) -> usize {
        self.origin.as_ref().map_or(0, |(file, _)| file.index)
    }

    /// The input and the line where a row of the last batch starts; it needs
    /// [`ReaderBuilder::with_line_numbers`].
    pub fn line_of(&self, row: usize) -> Option<(String, u64)> {
        let (file, lines) = self.origin.as_ref()?;
        Some((file.source.name().into(), *lines.get(row)?))
    }

    /// A builder for all columns of the same inputs, which starts from what this reader has
    /// learned. A stream can be read again unless it was read under a schema and
    /// without [`ReaderBuilder::with_replay`].
    pub fn builder(&self) -> ReaderBuilder {
        ReaderBuilder::resume(self.table.clone(), &self.settings)
    }

    fn columns(&self) -> impl Iterator<Item = usize> + use<'_> {
        self.scan.plan.outputs.iter().map(|output| output.column)
    }

    /// Makes passes over the columns that may change, until one finds no surprise.
    fn settle(&mut self) -> Result<()> {
        while !self.is_settled() {
            let unsure: Vec<usize> =
                self.columns().filter(|&column| self.table.columns[column].may_change()).collect();
            self.scan = scan(&self.table, &self.settings, &unsure);
            self.finish_pass(Outcome::Misfit)?;
        }
        Ok(())
    }

    /// Learns all that the rest of this pass shows, and goes back to the first row.
    fn finish_pass(&mut self, mut outcome: Outcome) -> Result<()> {
        while matches!(outcome, Outcome::Rows(_) | Outcome::Misfit) {
            outcome = self.step()?;
            self.rejects.clear();
        }
        if let Outcome::Retry(options) = outcome {
            self.table = Table::guess(self.table.inputs.clone(), *options, None)?;
        }
        self.misfits.clear();
        self.rejects.clear();
        self.scan = scan(&self.table, &self.settings, &projection(&self.table, &self.settings)?);
        self.report_progress();
        Ok(())
    }

    fn step(&mut self) -> Result<Outcome> {
        let step = self.scan.next()?;
        self.report_progress();
        let Some(Step { file, first_line, batch, findings }) = step else {
            self.close_pass();
            return Ok(Outcome::End);
        };
        let name = file.source.name();
        for fault in findings.faults {
            let line = first_line + fault.line;
            if self.settings.rejects {
                self.rejects.push(Reject {
                    file: name.into(),
                    line,
                    reason: fault.problem.to_string(),
                    text: fault.text,
                });
                continue;
            }
            let revised = self.table.revised_options(&file, &fault.problem, &fault.text);
            let error = self.first_error.take().unwrap_or(Error::Row {
                file: name.into(),
                line,
                problem: fault.problem.into(),
            });
            let Some(options) = revised else { return Err(error) };
            self.first_error = Some(error);
            return Ok(Outcome::Retry(options.into()));
        }
        for (column, (line, text)) in findings.misfits {
            self.table.add_misfit(column, name, first_line + line, &text);
            self.misfits.entry(column).or_insert(text);
        }
        if !findings.evidence.is_empty() {
            self.table.add_evidence(findings.evidence);
            self.table.decide();
        }
        if !self.misfits.is_empty()
            || self
                .scan
                .plan
                .outputs
                .iter()
                .any(|output| self.table.columns[output.column].verdict.rule != output.rule)
        {
            return Ok(Outcome::Misfit);
        }
        self.origin =
            Some((file, findings.row_lines.into_iter().map(|line| first_line + line).collect()));
        Ok(Outcome::Rows(batch))
    }

    /// Notes which guesses have now held for every row.
    fn close_pass(&mut self) {
        self.table.dialect_checked = true;
        self.first_error = None;
        for output in &self.scan.plan.outputs {
            let column = &mut self.table.columns[output.column];
            match self.misfits.get(&output.column) {
                _ if column.verdict.rule != output.rule => {}
                Some(cell) => self.table.keep_as_text(output.column, cell),
                None => column.checked = true,
            }
        }
    }

    fn report_progress(&mut self) {
        let before = std::mem::replace(&mut self.bytes_reported, self.scan.tally.bytes);
        if let Some(progress) = &self.settings.progress {
            progress.fetch_add(self.bytes_reported.wrapping_sub(before), Ordering::Relaxed);
        }
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if self.origin.is_none() && self.table.options.schema.is_some() && !self.settings.replay {
            self.table.inputs.iter().for_each(crate::Input::forgo_replay);
        }
        loop {
            match self.step()? {
                Outcome::Rows(batch) if batch.num_rows() == 0 && self.rejects.is_empty() => {}
                Outcome::Rows(batch) => return Ok(Some(batch)),
                Outcome::End => return Ok(None),
                outcome => {
                    self.finish_pass(outcome)?;
                    self.restarts += 1;
                    return Err(Error::Restart);
                }
            }
        }
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.finished {
            return None;
        }
        let item = self.next_batch().transpose();
        self.finished = !matches!(item, Some(Ok(_) | Err(Error::Restart)));
        item
    }
}

fn projection(table: &Table, settings: &Settings) -> Result<Vec<usize>> {
    let find = |name: &String| Ok(find_column(table.names.iter().map(String::as_str), name)?);
    match &settings.columns {
        Some(names) => names.iter().map(find).collect(),
        None => Ok((0..table.names.len()).collect()),
    }
}

fn scan(table: &Table, settings: &Settings, columns: &[usize]) -> Scan {
    let Settings { rejects, line_numbers, orc_limits, layout, .. } = *settings;
    let plan = Plan { rejects, line_numbers, orc_limits, ..Plan::new(table, columns, layout) };
    Scan::new(table, plan, settings.range.clone(), settings.parallel)
}
