//! `orckit inspect`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use orckit_io::AtomicFile;
use orckit_report::inspect::{self, Detail, Options};

use crate::args::{InputArgs, usage};
use crate::spool::Spool;
use crate::{report, terminal, values};

const EXAMPLES: &str = "\
Examples:
  orckit inspect sales.orc
  orckit inspect warehouse/sales --where \"day = '2024-03-01' AND customer = 1234\"
  orckit inspect sales.orc --row-groups --blooms --columns customer
  orckit inspect sales.orc --html sales.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files and folders to read as one table; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Explain what this SQL condition skips, and what would make it skip more
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = values::name)]
    columns: Option<Vec<String>>,
    /// Every column, file and metadata item, and names and values in full
    #[arg(long)]
    all: bool,
    /// List the stripes, and each column's encoding and statistics in them
    #[arg(long)]
    stripes: bool,
    /// List the streams
    #[arg(long)]
    streams: bool,
    /// List each row group's statistics and positions
    #[arg(long)]
    row_groups: bool,
    /// List the bloom filters
    #[arg(long)]
    blooms: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write a page with a map of the file and each column's ranges; - is standard output
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Replace OUT if it exists
    #[arg(long, requires = "html")]
    force: bool,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { all, stripes, streams, row_groups, blooms, .. } = args;
    let options = Options {
        input: args.input.read_options()?,
        columns: args.columns,
        filter: args.filter,
        detail: Detail { all, stripes, streams, row_groups, blooms },
    };
    let mut spool = Spool::default();
    let files = spool.all_stored(&args.files)?;
    match &args.html {
        Some(out) if out == Path::new("-") => {
            return Ok(io::stdout().write_all(inspect::html(&files, &options)?.as_bytes())?);
        }
        Some(out) => write_page(&files, &options, out, args.force)?,
        None => {}
    }
    report::print(&inspect::inspect(&files, &options)?, args.json)
}

fn write_page(
    files: &[PathBuf],
    options: &Options,
    out: &Path,
    replace: bool,
) -> anyhow::Result<()> {
    if files.iter().any(|file| report::holds(file, out)) {
        return Err(usage(format!("--html {} would replace an input", out.display())));
    }
    let mut page = AtomicFile::create(out, replace)?;
    page.write_all(inspect::html(files, options)?.as_bytes())
        .with_context(|| out.display().to_string())?;
    page.commit()?;
    terminal::tell([format!("Wrote {}", out.display())]);
    Ok(())
}
