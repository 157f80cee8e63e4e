//! `orckit bench`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use orckit_report::bench::{self, ScanOptions};

use crate::args::{InputArgs, ScanArgs};
use crate::spool::Spool;
use crate::{report, values};

const EXAMPLES: &str = "\
Examples:
  orckit bench codecs sales.csv
  orckit bench scan sales.orc";

const CODECS_EXAMPLES: &str = "\
Examples:
  orckit bench codecs sales.csv
  orckit bench codecs sales.orc --sample 256M --json";

const SCAN_EXAMPLES: &str = "\
Examples:
  orckit bench scan sales.orc
  orckit bench scan sales.orc --columns day,amount --where 'customer = 1234' --runs 11";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Compare size, write speed and scan speed under each codec, beside text and Parquet
    #[command(after_help = CODECS_EXAMPLES)]
    Codecs {
        /// How much of the input to use, as decoded in memory
        #[arg(long, value_name = "BYTES", default_value = "32M", value_parser = values::size)]
        sample: usize,
        #[command(flatten)]
        common: Common,
    },
    /// Time full, projected and filtered scans, with and without pushdown
    #[command(after_help = SCAN_EXAMPLES)]
    Scan {
        #[command(flatten)]
        scan: ScanArgs,
        /// Time only the scan asked for, not the other kinds beside it
        #[arg(long)]
        only: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    /// A file or folder of any format; - is standard input
    file: PathBuf,
    /// The timed runs of each measurement, after one to warm up
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (Benchmark::Codecs { common, .. } | Benchmark::Scan { common, .. }) = &args.benchmark;
    let (input, runs) = (common.input.read_options()?, common.runs);
    let mut spool = Spool::default();
    let file = spool.stored(&common.file)?;
    match &args.benchmark {
        Benchmark::Codecs { sample, .. } => {
            report::print(&bench::codecs(&file, &input, *sample, runs)?, common.json)
        }
        Benchmark::Scan { scan, only, .. } => {
            let options = ScanOptions { selection: scan.selection(None), compare: !only, runs };
            report::print(&bench::scan(&file, &input, &options)?, common.json)
        }
    }
}
