//! `orckit cat`.

use std::io::{self, BufWriter, IsTerminal};
use std::path::PathBuf;

use arrow_array::RecordBatch;
use clap::ValueEnum;
use orckit_core::Type;
use orckit_io::{Conversion, Dataset, Destination, OutputFormat, ReadOptions, Selection, convert};
use orckit_text::{CellFormatter, CellStyle};

use crate::args::{FormatName, InputArgs, ScanArgs, TextOutputArgs};
use crate::{table, terminal};

const EXAMPLES: &str = "\
Examples:
  orckit cat sales.orc --limit 10
  orckit cat sales/ --columns day,amount --where \"day >= '2024-01-01' AND city LIKE 'S%'\"
  orckit cat sales.parquet --format jsonl | jq .amount";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders to read as one table; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    scan: ScanArgs,
    /// Only the first N rows
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u64>,
    /// How to print the rows [default: table on a terminal, else csv]
    #[arg(long)]
    format: Option<Style>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    text: TextOutputArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Style {
    Table,
    Csv,
    Tsv,
    Psv,
    #[value(aliases = ["json", "ndjson"])]
    Jsonl,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let options = ReadOptions { single_pass: true, ..args.input.read_options()? };
    let mut dataset = Dataset::open(&args.files, &options)?;
    let selection = args.scan.selection(args.limit);
    let text = |name: FormatName| args.text.format(name.delimiter(), &args.input, dataset.format());
    let default = if io::stdout().is_terminal() { Style::Table } else { Style::Csv };
    let format = match args.format.unwrap_or(default) {
        Style::Table => return print_table(&mut dataset, &selection),
        Style::Csv => text(FormatName::Csv)?,
        Style::Tsv => text(FormatName::Tsv)?,
        Style::Psv => text(FormatName::Psv)?,
        Style::Jsonl => OutputFormat::JsonLines,
    };
    let job = Conversion { selection, ..Conversion::new(Destination::Stdout, format) };
    terminal::tell(convert(&mut dataset, &job, &mut |_| {})?.notes);
    Ok(())
}

fn print_table(dataset: &mut Dataset, selection: &Selection) -> anyhow::Result<()> {
    let mut batches = selection.rehearsed(dataset)?;
    let schema = batches.schema();
    let header: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
    let numbers: Vec<_> = schema
        .fields()
        .iter()
        .map(|field| Type::of(field).is_ok_and(|ty| ty.is_number()))
        .collect();

    let mut failure = None;
    let rows = batches.by_ref().map_while(|batch| {
        batch.and_then(|batch| cells(&batch)).map_err(|error| failure = Some(error)).ok()
    });
    table::print(&mut BufWriter::new(io::stdout()), &header, &numbers, rows.flatten())?;
    failure.map_or(Ok(()), Err)?;
    terminal::tell([dataset.notes(), &batches.notes()].concat());
    Ok(())
}

fn cells(batch: &RecordBatch) -> orckit_io::Result<Vec<Vec<String>>> {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let formatter = CellFormatter::try_new(field, array, CellStyle::Plain)?;
        for (index, row) in rows.iter_mut().enumerate() {
            row.push(formatter.text(index).unwrap_or_else(|| "NULL".to_owned()));
        }
    }
    Ok(rows)
}
