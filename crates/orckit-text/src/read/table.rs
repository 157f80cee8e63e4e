//! What is known of the inputs as one table, and how that changes as more rows are seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use orckit_core::{Type, columns_of, find_column};

use super::file::{TextFile, match_fields};
use super::sample::Sample;
use crate::column::{Rule, Strictness};
use crate::detect::{Context, Evidence, Expected, Preamble, Verdict};
use crate::input::{Source, encoding_named};
use crate::split::lines::Footer;
use crate::{Error, HiveFormat, Input, Problem, ReadOptions, Result};

#[derive(Clone)]
pub(super) struct TableColumn {
    declared: Option<Type>,
    evidence: Evidence,
    pub verdict: Verdict,
    /// Whether the verdict is known to hold for every row.
    pub checked: bool,
    /// The place and text of the cell that first refuted a guess.
    widened_by: Option<String>,
}

impl TableColumn {
    /// Whether a later row could change the verdict.
    pub fn may_change(&self) -> bool {
        !self.checked
            && (self.verdict.open
                || (self.declared.is_none() && self.verdict.rule.ty != Type::String))
    }

    pub fn is_watched(&self) -> bool {
        self.verdict.open && !self.checked
    }
}

#[derive(Clone)]
pub(super) struct Table {
    pub inputs: Arc<[Input]>,
    pub options: ReadOptions,
    pub hive: Option<HiveFormat>,
    pub names: Vec<String>,
    pub columns: Vec<TableColumn>,
    /// The first input that holds anything.
    pub first: Arc<TextFile>,
    /// Whether the dialect is known to hold for every row.
    pub dialect_checked: bool,
}

impl Table {
    /// Looks at the start of the inputs, and at a sample if anything about types is to be guessed.
    pub fn guess(
        inputs: Arc<[Input]>,
        options: ReadOptions,
        hive: Option<HiveFormat>,
    ) -> Result<Self> {
        options.validate()?;
        let schema = options.schema.as_deref().map(columns_of).transpose()?;
        let (names, types): (Vec<String>, Vec<Type>) = schema.into_iter().flatten().unzip();
        let expected = Expected { names: options.schema.as_ref().map(|_| &names[..]), like: None };
        let mut first = Err(Error::Options("there is no input to read".into()));
        for (index, input) in inputs.iter().enumerate() {
            let file = open(index, input, &options, hive.as_ref(), expected)?;
            if file.preamble.fields > 0 {
                first = Ok(file);
                break;
            }
            first = Err(file.source.refusal(
                "it is empty, so there are no columns to find; pass --schema for an empty table",
            ));
        }
        let mut first = first?;
        let names = match &first.preamble.names {
            _ if options.schema.is_some() => names,
            Some(header) => header.clone(),
            None => (0..first.preamble.fields).map(|position| format!("_col{position}")).collect(),
        };
        first.field_of = match_fields(
            &first.source,
            first.preamble.names.as_deref(),
            &names,
            options.header.is_some(),
        )?;

        let mut declared: Vec<Option<Type>> =
            (0..names.len()).map(|column| types.get(column).cloned()).collect();
        for (name, ty) in &options.column_types {
            declared[find_column(names.iter().map(String::as_str), name)?] = Some(ty.clone());
        }
        let column = |declared: Option<Type>| TableColumn {
            verdict: Verdict::settled(Rule::new(
                declared.clone().unwrap_or(Type::String),
                Strictness::Lenient,
            )),
            declared,
            evidence: Evidence::default(),
            checked: false,
            widened_by: None,
        };
        let (columns, dialect_checked) =
            (declared.into_iter().map(column).collect(), options.schema.is_some());
        let mut table =
            Self { inputs, options, hive, names, columns, first: Arc::new(first), dialect_checked };
        if table.hive.is_none() {
            table.sample()?;
        }
        Ok(table)
    }

    fn sample(&mut self) -> Result<()> {
        let has_spellings = |ty: &Type| {
            !(ty.is_text() || ty.is_nested() || matches!(ty, Type::Binary | Type::Boolean))
        };
        let columns = (0..self.columns.len())
            .filter(|&column| self.columns[column].declared.as_ref().is_none_or(has_spellings));
        let sample = Sample::take(self, columns.collect())?;
        sample.evidence.into_iter().for_each(|evidence| self.add_evidence(evidence));
        self.decide();
        self.dialect_checked |= sample.complete;
        self.columns.iter_mut().for_each(|column| column.checked = sample.complete);
        Ok(())
    }

    pub fn open(&self, index: usize) -> Result<Arc<TextFile>> {
        if index == self.first.index {
            return Ok(self.first.clone());
        }
        let expected =
            Expected { names: Some(&self.names), like: Some(&self.first.preamble.dialect) };
        let mut file =
            open(index, &self.inputs[index], &self.options, self.hive.as_ref(), expected)?;
        let by_position = self.options.header.is_some();
        file.field_of =
            match_fields(&file.source, file.preamble.names.as_deref(), &self.names, by_position)?;
        Ok(Arc::new(file))
    }

    pub fn add_evidence(&mut self, evidence: BTreeMap<usize, Evidence>) {
        for (column, evidence) in evidence {
            self.columns[column].evidence.merge(evidence);
        }
    }

    /// Remembers the first cell that did not fit a column's guessed type.
    pub fn add_misfit(&mut self, column: usize, file: &str, line: u64, text: &str) {
        let column = &mut self.columns[column];
        let ty = &column.verdict.rule.ty;
        column.widened_by.get_or_insert_with(|| {
            format!("{text:?} on line {line} of {file:?} does not fit {ty}")
        });
    }

    /// Brings the verdicts up to date with the evidence.
    pub fn decide(&mut self) {
        let delimiter = &self.first.preamble.dialect.delimiter;
        let has_commas = |column: &TableColumn| column.evidence.has_decimal_commas();
        let commas_elsewhere = delimiter != b"," && self.columns.iter().any(has_commas);
        let context = Context {
            delimiter,
            mark: self.options.decimal_mark,
            order: self.options.date_order,
            commas_elsewhere,
        };
        for column in &mut self.columns {
            let verdict = column.evidence.verdict(column.declared.as_ref(), context);
            column.checked &= verdict.rule == column.verdict.rule;
            column.verdict = verdict;
        }
    }

    /// Makes a column text because of `cell`. Text holds everything, so passes cannot go on for ever.
    pub fn keep_as_text(&mut self, column: usize, cell: &str) {
        self.columns[column].evidence.add_text(cell.as_bytes());
        self.decide();
    }

    /// The options to try if a guess at the dialect, not the row, may be what is wrong.
    pub fn revised_options(
        &self,
        file: &TextFile,
        problem: &Problem,
        row: &[u8],
    ) -> Option<ReadOptions> {
        let (mut options, dialect) = (self.options.clone(), &file.preamble.dialect);
        let escaped_quote =
            dialect.quote.is_some_and(|quote| memchr::memmem::find(row, &[b'\\', quote]).is_some());
        let may_escape = escaped_quote && options.escape.is_none() && dialect.escape.is_none();
        match problem {
            _ if self.dialect_checked => return None,
            Problem::TrailingDelimiter if options.trailing_delimiter.is_none() => {
                options.trailing_delimiter = Some(false)
            }
            Problem::MissingSpace if options.space_after_delimiter.is_none() => {
                options.space_after_delimiter = Some(false)
            }
            Problem::TextAfterQuote { .. }
            | Problem::UnclosedQuote
            | Problem::FieldCount { .. }
                if may_escape =>
            {
                options.escape = Some(Some(b'\\'));
            }
            Problem::TextAfterQuote { lines_below: 0 }
                if options.quote.is_none() && !file.preamble.has_quoted_cells =>
            {
                options.quote = Some(None);
            }
            _ => return None,
        }
        Some(options)
    }

    /// Sentences about the guesses for these columns.
    pub fn notes(&self, columns: impl Iterator<Item = usize>) -> Vec<String> {
        let note = |index: usize| {
            let (name, column) = (&self.names[index], &self.columns[index]);
            match (&column.verdict.doubt, &column.widened_by) {
                (Some(doubt), _) => Some(format!("Column {name:?} is kept as text: {doubt}.")),
                (None, Some(cause)) => {
                    Some(format!("Column {name:?} became {}: {cause}.", column.verdict.rule.ty))
                }
                (None, None) => None,
            }
        };
        let header = self.first.preamble.header_assumed.then(|| {
            let first = &self.names[0];
            let as_title = match self.names.len() {
                1 => format!(" If it is a title, pass --skip-lines {}.", self.first.preamble.lines),
                _ => String::new(),
            };
            format!(
                "The line that starts with {first:?} is taken as the header, though it is text \
                 like the next; --header or --no-header settles it.{as_title}"
            )
        });
        header.into_iter().chain(columns.filter_map(note)).collect()
    }
}

/// Opens an input, leaving its fields to be matched.
fn open(
    index: usize,
    input: &Input,
    options: &ReadOptions,
    hive: Option<&HiveFormat>,
    expected: Expected,
) -> Result<TextFile> {
    let encoding = hive.map_or(&options.encoding, |format| &format.encoding);
    let source = Source::open(input, encoding_named(encoding.as_deref())?)?;
    let (preamble, footer) = match hive {
        Some(format) => (
            Preamble::of_hive_table(&source, format, expected.names.map_or(0, <[_]>::len))?,
            Footer { lines: format.footer_lines, ignore_blank_end: false },
        ),
        None => (
            Preamble::detect(&source, options, expected)?,
            Footer { lines: options.skip_footer, ignore_blank_end: true },
        ),
    };
    Ok(TextFile { index, source, preamble, footer, field_of: Vec::new() })
}
