//! What `inspect`, `verify` and `bench` share.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use orckit_io::store;
use orckit_report::{Block, Report};

use crate::table;
use crate::terminal::escape;

/// Prints a report on standard output.
pub fn print(report: &impl Report, json: bool) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    if json {
        serde_json::to_writer_pretty(&mut out, report).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        for (index, block) in
            report.screen().into_iter().filter(|block| !block.is_empty()).enumerate()
        {
            write!(out, "{}", if index > 0 { "\n" } else { "" })?;
            print_block(&mut out, block)?;
        }
    }
    Ok(out.flush()?)
}

fn print_block(out: &mut impl Write, block: Block) -> io::Result<()> {
    match block {
        Block::Facts(facts) => {
            let width = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
            facts
                .iter()
                .try_for_each(|(label, value)| writeln!(out, "{label:width$}  {}", escape(value)))
        }
        Block::Table(cells) => table::print(out, &cells.header, &cells.right_aligned, cells.rows),
        Block::Lines(lines) => lines.iter().try_for_each(|line| writeln!(out, "{}", escape(line))),
    }
}

/// Whether `inner` is `outer` or lies inside it, under whatever names. A local path must exist.
pub fn holds(outer: &Path, inner: &Path) -> bool {
    let real = |path: &Path| match store::resolve(path).ok()? {
        url if store::is_remote(&url) => Some(url),
        local => local.canonicalize().ok(),
    };
    real(outer).zip(real(inner)).is_some_and(|(outer, inner)| inner.starts_with(outer))
}
