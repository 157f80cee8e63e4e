//! The orckit command line: arguments in, reports out.

mod args;
mod bench;
mod cat;
#[cfg(feature = "sql")]
mod cluster;
mod convert;
mod inspect;
mod progress;
mod receipt;
mod report;
mod schema;
#[cfg(feature = "sql")]
mod shell;
mod signals;
mod spool;
#[cfg(feature = "sql")]
mod sql;
mod table;
mod terminal;
mod values;
mod verify;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  orckit convert sales.csv sales.orc
  orckit cat sales.orc --where 'amount > 100' --limit 10
  orckit inspect sales.orc

`orckit COMMAND --help` has each command's options and more examples.";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  orckit completions bash > ~/.local/share/bash-completion/completions/orckit
  orckit completions zsh > ~/.zfunc/_orckit
  orckit completions fish > ~/.config/fish/completions/orckit.fish";

#[derive(Parser)]
#[command(version, about, after_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads work [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 100, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Convert between text, ORC, Parquet, Arrow IPC and JSON Lines
    Convert(Box<convert::Args>),
    /// Print rows
    Cat(cat::Args),
    /// Print the columns and their types, for --schema or as Hive DDL
    Schema(schema::Args),
    /// Show what is inside a file, and what a filter can skip
    Inspect(inspect::Args),
    /// Check that ORC files are sound and hold every cell of their source
    Verify(verify::Args),
    /// Measure codecs and scans on your own file
    Bench(bench::Args),
    /// Query files and Hive tables with HiveQL
    #[cfg(feature = "sql")]
    Sql(sql::Args),
    /// Start a scheduler or an executor for `orckit sql --cluster`
    #[cfg(feature = "sql")]
    #[command(subcommand)]
    Cluster(cluster::Role),
    /// Print the script that completes orckit's commands in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn makes_drafts(&self) -> bool {
        matches!(self, Self::Convert(_) | Self::Inspect(_) | Self::Verify(_) | Self::Bench(_))
    }

    /// Whether the main thread mostly waits for others, and so cannot be one of the pool's.
    fn waits(&self) -> bool {
        #[cfg(feature = "sql")]
        if let Self::Cluster(_) | Self::Sql(_) = self {
            return true;
        }
        false
    }
}

fn main() -> ExitCode {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !orckit_io::panic_is_expected() {
            print_panic(panic);
        }
    }));
    match run(Cli::parse()) {
        Err(error) if !is_broken_pipe(&error) => {
            terminal::tell(format!("error: {error:#}").split('\n'));
            ExitCode::from(if is_usage(&error) { 2 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let threads = cli.threads.map_or(0, usize::from);
    // Arrow's kernels recurse through nested types, which ORC lets go hundreds deep.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20);
    let pool = if cli.command.waits() { pool } else { pool.use_current_thread() };
    pool.build_global()?;
    if cli.command.makes_drafts() {
        signals::discard_outputs_on_interrupt()?;
    }
    match cli.command {
        Command::Convert(args) => convert::run(*args),
        Command::Cat(args) => cat::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Bench(args) => bench::run(args),
        #[cfg(feature = "sql")]
        Command::Sql(args) => sql::run(args),
        #[cfg(feature = "sql")]
        Command::Cluster(role) => cluster::run(role),
        Command::Completions { shell } => {
            // Gathered first, because the generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "orckit", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        cause.downcast_ref().is_some_and(|error: &io::Error| error.kind() == ErrorKind::BrokenPipe)
            || cause.downcast_ref().is_some_and(orckit_io::Error::is_broken_pipe)
    })
}

fn is_usage(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref().map(orckit_io::Error::cause);
    matches!(cause, Some(orckit_io::Error::Usage(_)))
}
