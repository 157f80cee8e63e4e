//! `orckit verify`.

use std::path::PathBuf;

use anyhow::bail;
use orckit_report::verify::verify;

use crate::args::{InputArgs, usage};
use crate::report;
use crate::spool::Spool;

const EXAMPLES: &str = "\
Examples:
  orckit verify sales.orc
  orckit verify sales.orc --source sales.csv && rm sales.csv
  orckit verify warehouse/sales --source sales.txt --null '\\N'

Give the source the options that its conversion had. The exit status is 0 only if all is well.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// ORC files and folders; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Also compare every cell with the file or folder that it came from
    #[arg(long, value_name = "TEXT_FILE")]
    source: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let options = args.input.read_options()?;
    let mut spool = Spool::default();
    let files = spool.all_stored(&args.files)?;
    let source = args.source.map(|source| spool.stored(&source)).transpose()?;
    // Whatever equals itself would pass, and the source is deleted on that word.
    if let Some(source) = &source
        && files.iter().any(|file| report::holds(file, source) || report::holds(source, file))
    {
        return Err(usage("--source must be apart from the files that are checked"));
    }
    let verification = verify(&files, source.as_deref().map(|source| (source, &options)))?;
    let printed = report::print(&verification, args.json);
    // A closed pipe counts as success, which must not hide a failure.
    if !verification.ok {
        bail!(verification.conclusion());
    }
    printed
}
