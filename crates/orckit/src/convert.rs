//! `orckit convert`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use orckit_io::{
    ArrowOptions, Conversion, Dataset, Destination, Format, OutputFormat, ParquetOptions,
    PlainTimestamps, ReadOptions, SortKey, convert,
};
use orckit_orc::{Codec, WriterOptions};

use crate::args::{FormatName, InputArgs, ScanArgs, TextOutputArgs, usage};
use crate::progress::Bar;
use crate::{receipt, terminal, values};

const EXAMPLES: &str = "\
Examples:
  orckit convert sales.csv sales.orc
  orckit convert daily/ sales.orc --codec zstd --sort-by day --bloom customer
  orckit convert sales.csv.gz sales --partition-by year,month
  orckit convert sales.csv sales.orc --schema @sales.schema --rejects bad.csv
  orckit convert sales.orc sales.parquet
  gunzip -c sales.csv.gz | orckit convert - sales.orc";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders to read as one table; - is standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// The file to write, or the folder with --partition-by; - is standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The output's format [default: by OUT's extension, and ORC without one]
    #[arg(long, value_name = "FORMAT", alias = "format")]
    to: Option<FormatName>,
    /// Replace OUT if it exists
    #[arg(short, long)]
    force: bool,
    /// Write bad rows to this CSV file, with line and reason, and go on
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    #[command(flatten)]
    scan: ScanArgs,
    /// Only the first N rows
    #[arg(long, value_name = "N", conflicts_with = "sort_by")]
    limit: Option<u64>,
    /// Show no progress, and of the receipt only its notes
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    text: TextOutputArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum CodecName {
    #[value(alias = "gzip")]
    Zlib,
    Snappy,
    Zstd,
    Lz4,
    None,
}

#[derive(clap::Args)]
#[command(next_help_heading = "ORC, Parquet and Arrow output")]
struct EncodingArgs {
    /// The compression [default: zlib for ORC, snappy for Parquet, none for Arrow]
    #[arg(long, ignore_case = true)]
    codec: Option<CodecName>,
    /// The level of zlib or zstd: higher is smaller and slower
    #[arg(long, value_name = "N")]
    level: Option<i32>,
    /// The size of an ORC stripe [default: 64M]
    #[arg(long, value_name = "BYTES", value_parser = values::size)]
    stripe_size: Option<usize>,
    /// The rows for each entry of ORC's index [default: 10000]
    #[arg(long, value_name = "N")]
    row_index_stride: Option<usize>,
    /// Give these ORC columns bloom filters, which speed up = and IN
    #[arg(long, value_name = "COLS", value_delimiter = ',', value_parser = values::name)]
    bloom: Vec<String>,
    /// The share of false positives in bloom filters
    #[arg(long, value_name = "P", requires = "bloom")]
    bloom_fpp: Option<f64>,
    /// In Parquet and Arrow, cut to microseconds a column that reaches outside 1678 to 2261
    #[arg(long)]
    truncate_timestamps: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sorting and partitioning")]
struct LayoutArgs {
    /// Sort each file by these columns, such as 'day,amount DESC'
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    sort_by: Vec<SortKey>,
    /// Write OUT as a folder of Hive's key=value folders
    #[arg(long, value_name = "COLS", value_delimiter = ',', value_parser = values::name)]
    partition_by: Vec<String>,
    /// File empty strings in the partition of nulls, as Hive does, instead of refusing them
    #[arg(long, requires = "partition_by")]
    empty_partition_as_null: bool,
    /// The rows to hold in memory before they spill to disk [default: 64M]
    #[arg(long, value_name = "BYTES", value_parser = values::size)]
    memory: Option<usize>,
    /// Where rows spill to [default: beside OUT]
    #[arg(long, value_name = "DIR")]
    spill_dir: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let started = Instant::now();
    let text_goes_to = args.output_format(Format::Text)?;
    let mut options = ReadOptions {
        rejects: args.rejects.is_some(),
        // These two start again when a timestamp needs microseconds.
        single_pass: !matches!(text_goes_to, Format::Parquet | Format::Arrow),
        orc_limits: text_goes_to == Format::Orc,
        ..args.input.read_options()?
    };
    options.layout.string_views = false;
    let mut dataset = Dataset::open(&args.inputs, &options)?;
    let job = args.conversion(dataset.format())?;

    let to_terminal = job.destination == Destination::Stdout && io::stdout().is_terminal();
    if to_terminal && !matches!(job.format.format(), Format::Text | Format::JsonLines) {
        return Err(usage(
            "binary output is not written to a terminal; name a file, or pass --to csv",
        ));
    }
    let mut bar = Bar::new(dataset.size(), !args.quiet && !to_terminal);
    let receipt = convert(&mut dataset, &job, &mut |progress| bar.update(progress))?;
    drop(bar);
    if args.quiet {
        let rejected = receipt.rows_rejected;
        terminal::tell(
            (rejected > 0).then(|| format!("Rejected {}.", terminal::counted(rejected, "row"))),
        );
        terminal::tell(&receipt.notes);
    } else {
        terminal::tell(receipt::lines(&receipt, &dataset, &job, started.elapsed()));
    }
    Ok(())
}

impl Args {
    fn conversion(&self, from: Format) -> anyhow::Result<Conversion> {
        let to = self.output_format(from)?;
        self.encoding.check_applies_to(to)?;
        let format = match to {
            Format::Text => {
                let by_name = OutputFormat::delimiter_of(&self.output);
                self.text.format(
                    self.to.map_or(by_name, FormatName::delimiter),
                    &self.input,
                    from,
                )?
            }
            Format::JsonLines => OutputFormat::JsonLines,
            Format::Orc => OutputFormat::Orc(self.encoding.orc()?),
            Format::Parquet => OutputFormat::Parquet(self.encoding.parquet()),
            Format::Arrow => OutputFormat::Arrow(self.encoding.arrow()),
        };
        let mut job = Conversion::new(Destination::of(&self.output)?, format);
        job.selection = self.scan.selection(self.limit);
        job.rejects = self.rejects.clone();
        job.force = self.force;
        let (layout, arrangement) = (&self.layout, &mut job.arrangement);
        arrangement.sort_by = layout.sort_by.clone();
        arrangement.partition_by = layout.partition_by.clone();
        arrangement.empty_as_null = layout.empty_partition_as_null;
        arrangement.memory = layout.memory.unwrap_or(arrangement.memory);
        if let Some(folder) = &layout.spill_dir {
            arrangement.spill_folder = folder.clone();
        }
        Ok(job)
    }

    fn output_format(&self, from: Format) -> anyhow::Result<Format> {
        let destination = Destination::of(&self.output)?;
        let is_folder = !self.layout.partition_by.is_empty() || self.output.is_dir();
        match self.to.map(FormatName::format).or_else(|| Format::of_extension(&self.output)) {
            Some(format) => Ok(format),
            None if destination == Destination::Stdout && from == Format::Orc => Ok(Format::Text),
            None if self.output.extension().is_none() || is_folder => Ok(Format::Orc),
            None => Err(usage(format!(
                "{}: the extension names no format; use .orc, .parquet, .arrow, .jsonl, .csv, .tsv \
                 or .psv, or pass --to",
                self.output.display()
            ))),
        }
    }
}

impl EncodingArgs {
    fn check_applies_to(&self, format: Format) -> anyhow::Result<()> {
        let (orc, parquet) = (format == Format::Orc, format == Format::Parquet);
        let options = [
            ("--codec", self.codec.is_some(), orc || parquet || format == Format::Arrow),
            ("--level", self.level.is_some(), orc || parquet),
            ("--stripe-size", self.stripe_size.is_some(), orc),
            ("--row-index-stride", self.row_index_stride.is_some(), orc),
            ("--bloom", !self.bloom.is_empty(), orc),
        ];
        match options.into_iter().find(|&(_, given, applies)| given && !applies) {
            Some((name, ..)) => Err(usage(format!("{name} does not apply to {format} output"))),
            None => Ok(()),
        }
    }

    fn codec_or(&self, default: Codec) -> Codec {
        self.codec.map_or(default, |name| match name {
            CodecName::Zlib => Codec::Zlib,
            CodecName::Snappy => Codec::Snappy,
            CodecName::Zstd => Codec::Zstd,
            CodecName::Lz4 => Codec::Lz4,
            CodecName::None => Codec::None,
        })
    }

    fn timestamps(&self) -> PlainTimestamps {
        PlainTimestamps { truncate: self.truncate_timestamps, ..PlainTimestamps::default() }
    }

    fn orc(&self) -> anyhow::Result<WriterOptions> {
        let defaults = WriterOptions::default();
        let options = WriterOptions {
            codec: self.codec_or(defaults.codec),
            level: self.level,
            stripe_size: self.stripe_size.unwrap_or(defaults.stripe_size),
            row_index_stride: self.row_index_stride.unwrap_or(defaults.row_index_stride),
            bloom_columns: self.bloom.clone(),
            bloom_fpp: self.bloom_fpp.unwrap_or(defaults.bloom_fpp),
            ..defaults
        };
        options.check().map_err(|error| usage(error.to_string()))?;
        Ok(options)
    }

    fn parquet(&self) -> ParquetOptions {
        let codec = self.codec_or(ParquetOptions::default().codec);
        ParquetOptions { codec, level: self.level, timestamps: self.timestamps() }
    }

    fn arrow(&self) -> ArrowOptions {
        let codec = self.codec_or(ArrowOptions::default().codec);
        ArrowOptions { codec, timestamps: self.timestamps() }
    }
}
