//! One pass over the inputs: parses blocks in parallel and gives their results in order.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions, new_null_array};
use orckit_core::OrderedTasks;

use super::blocks::{self, Block, Blocks};
use super::buffer::{Buffer, Pool};
use super::file::TextFile;
use super::parse::{Findings, Parsed, parse_block};
use super::plan::Plan;
use super::table::Table;
use super::tally::Tally;
use crate::{MAX_ROW_BYTES, Result};

const MOST_NULL_ROWS: u64 = 4096;

/// A parsed block in its place: the lines of its findings count from `first_line`.
pub(super) struct Step {
    pub file: Arc<TextFile>,
    pub first_line: u64,
    pub batch: RecordBatch,
    pub findings: Findings,
}

/// The start of a row that a block did not finish, and the blocks since.
struct Carry {
    text: Buffer,
    /// Parsing is tried again at this length. Doubling it keeps a very long row's cost linear.
    retry_len: usize,
}

/// The inputs in turn. Examining the start of a small file costs as much as parsing it, so they
/// are opened ahead.
struct Files {
    table: Arc<Table>,
    waiting: VecDeque<usize>,
    opening: OrderedTasks<Result<Arc<TextFile>>>,
}

impl Files {
    fn next(&mut self) -> Result<Option<Arc<TextFile>>> {
        let Self { table, waiting, opening } = self;
        let is_light = |index: usize| index > 0 && table.inputs[index].is_at_hand();
        let open = |index| {
            let table = table.clone();
            move || table.open(index)
        };
        opening.next_of(waiting, is_light, open).transpose()
    }
}

pub(super) struct Scan {
    pub plan: Arc<Plan>,
    pub tally: Tally,
    range: Option<Range<u64>>,
    pool: Pool,
    files: Files,
    blocks: Option<Blocks>,
    tasks: OrderedTasks<Result<(Block, Result<Parsed>)>>,
    carry: Option<Carry>,
    /// The file of the last step, and the line that follows it.
    position: Option<(usize, u64)>,
    /// The lines of empty rows that are padding unless a real row follows.
    empty_rows: Range<u64>,
    /// The step that waits for those rows to be given first.
    held: Option<Step>,
}

impl Scan {
    pub fn new(table: &Table, plan: Plan, range: Option<Range<u64>>, parallel: bool) -> Self {
        Self {
            plan: Arc::new(plan),
            tally: Tally::default(),
            range,
            pool: Pool::default(),
            files: Files {
                table: Arc::new(table.clone()),
                waiting: (0..table.inputs.len()).collect(),
                opening: OrderedTasks::with_parallel(parallel),
            },
            blocks: None,
            tasks: OrderedTasks::with_parallel(parallel),
            carry: None,
            position: None,
            empty_rows: 0..0,
            held: None,
        }
    }

    pub fn next(&mut self) -> Result<Option<Step>> {
        loop {
            if let Some(step) = self.held.take() {
                if self.empty_rows.is_empty() {
                    let padding = step.findings.padding_rows;
                    let end = step.first_line + step.findings.lines;
                    self.empty_rows = end - padding..end;
                    self.tally.rows += step.batch.num_rows() as u64;
                    return Ok(Some(step));
                } else if step.batch.num_rows() > 0 || !step.findings.faults.is_empty() {
                    let nulls = self.null_rows(&step.file)?;
                    self.held = Some(step);
                    return Ok(Some(nulls));
                }
                self.empty_rows.end += step.findings.padding_rows;
            }
            self.start_tasks();
            let Some(done) = self.tasks.pop() else {
                self.drop_empty_rows();
                return Ok(None);
            };
            let (block, parsed) = done?;
            self.tally.bytes += block.stored_bytes;
            if let Some(parsed) = self.repair(&block, parsed)? {
                self.held = Some(self.place(&block.file, parsed));
            }
        }
    }

    fn start_tasks(&mut self) {
        let threads = self.tasks.threads();
        while self.tasks.len() < if threads > 1 { threads + 2 } else { 1 } {
            let (plan, pool) = (self.plan.clone(), self.pool.clone());
            match self.next_block() {
                Ok(None) => return,
                Ok(Some(mut block)) => self.tasks.push(move || {
                    let last = block.last;
                    let parsed =
                        block.with_text(&pool, |file, text| parse_block(&plan, file, text, last));
                    Ok((block, parsed))
                }),
                Err(error) => {
                    (self.blocks, self.files.waiting) = Default::default();
                    self.files.opening = OrderedTasks::new();
                    self.tasks.push(move || Err(error));
                }
            }
        }
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        loop {
            if let Some(block) = self.blocks.as_mut().and_then(Iterator::next) {
                return block.map(Some);
            }
            let Some(file) = self.files.next()? else { return Ok(None) };
            self.blocks =
                Some(blocks::cut(file, self.range.clone(), &self.pool, self.tasks.threads() > 1)?);
        }
    }

    /// The true result of a block. If the one before ended inside a row, this one was parsed from
    /// a false start, and is parsed again together with that row.
    fn repair(&mut self, block: &Block, parsed: Result<Parsed>) -> Result<Option<Parsed>> {
        let mut rest = self.pool.take();
        let parsed = match self.carry.take() {
            None => {
                let parsed = parsed?;
                parsed
                    .findings
                    .unfinished
                    .map(|start| block.copy_to(start, &mut rest))
                    .transpose()?;
                parsed
            }
            Some(mut carry) => {
                block.copy_to(0, &mut carry.text)?;
                if carry.text.text().len() < carry.retry_len && !block.last {
                    self.carry = Some(carry);
                    return Ok(None);
                }
                let parsed = parse_block(
                    &self.plan,
                    &block.file,
                    carry.text.padded(block.last),
                    block.last,
                )?;
                parsed
                    .findings
                    .unfinished
                    .inspect(|&start| rest.extend(&carry.text.text()[start..]));
                parsed
            }
        };
        let retry_len = (2 * rest.text().len()).min(MAX_ROW_BYTES + 1);
        self.carry = parsed.findings.unfinished.map(|_| Carry { text: rest, retry_len });
        Ok(Some(parsed))
    }

    fn place(&mut self, file: &Arc<TextFile>, Parsed { batch, mut findings }: Parsed) -> Step {
        let first_line = match self.position {
            Some((index, line)) if index == file.index => line,
            _ => {
                self.enter(file);
                file.preamble.lines + 1
            }
        };
        self.position = Some((file.index, first_line + findings.lines));
        self.tally.add_block(std::mem::take(&mut findings.tally));
        self.tally.rejected += findings.faults.len() as u64;
        Step { file: file.clone(), first_line, batch, findings }
    }

    fn enter(&mut self, file: &TextFile) {
        self.drop_empty_rows();
        let tally = &mut self.tally;
        tally.footer_lines += file.footer.lines;
        match &file.preamble.title {
            Some(title) => {
                tally.title_lines += file.preamble.skipped_lines;
                tally.first_title.get_or_insert_with(|| title.clone());
            }
            None => tally.blank_lines += file.preamble.skipped_lines,
        }
    }

    fn drop_empty_rows(&mut self) {
        let rows = std::mem::take(&mut self.empty_rows);
        self.tally.padding_rows += rows.end - rows.start;
    }

    /// Some of the empty rows, now that they are known to be no padding.
    fn null_rows(&mut self, file: &Arc<TextFile>) -> Result<Step> {
        let first_line = self.empty_rows.start;
        let rows = (self.empty_rows.end - first_line).min(MOST_NULL_ROWS);
        self.empty_rows.start += rows;
        self.tally.rows += rows;
        let schema = self.plan.schema.clone();
        let arrays = schema
            .fields()
            .iter()
            .map(|field| new_null_array(field.data_type(), rows as usize))
            .collect();
        let batch = RecordBatch::try_new_with_options(
            schema,
            arrays,
            &RecordBatchOptions::new().with_row_count(Some(rows as usize)),
        )?;
        let findings = Findings { row_lines: (0..rows).collect(), ..Findings::default() };
        Ok(Step { file: file.clone(), first_line, batch, findings })
    }
}
