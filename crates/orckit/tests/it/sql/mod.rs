//! `orckit sql`.

mod commits;
mod guesses;
mod scans;
mod scripts;
mod statements;
mod writes;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Ran, Workspace};

/// `orckit sql` on the warehouse `wh` of a workspace.
trait Sql {
    fn sql_command(&self, options: &str, script: &str) -> Command;

    fn sql_with(&self, options: &str, script: &str) -> Ran {
        self.sql_command(options, script).output().unwrap().into()
    }

    fn sql(&self, script: &str) -> Ran {
        self.sql_with("", script)
    }

    /// What a script that must succeed prints, with spaces for tabs and `;` between rows.
    #[track_caller]
    fn rows(&self, script: &str) -> String {
        self.sql(script)
            .succeeds()
            .stdout()
            .trim_end_matches('\n')
            .replace('\t', " ")
            .replace('\n', ";")
    }

    #[track_caller]
    fn refuses(&self, script: &str, message: &str) {
        self.sql(script).exits(1).says(message);
    }
}

impl Sql for Workspace {
    fn sql_command(&self, options: &str, script: &str) -> Command {
        let mut command = self.command(&format!("sql --warehouse wh {options} -e"));
        command.arg(script);
        command
    }
}

/// Every file under a folder, hidden or not.
fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.is_file().then(|| path.to_owned())),
    }
}

/// Copies a folder's files into a workspace, where they can be changed.
fn copy_into(workspace: &Workspace, source: &Path, name: &str) {
    let files = files_under(source);
    assert!(!files.is_empty(), "{} is missing", source.display());
    for file in files {
        let inside = file.strip_prefix(source).unwrap().to_str().unwrap();
        workspace.write(&format!("{name}/{inside}"), fs::read(&file).unwrap());
    }
}

/// A workspace with the text table `numbers (id, grp, note)`.
fn with_numbers(rows: usize, groups: usize) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("numbers/rows.csv", crate::support::numbered_rows(rows, groups));
    workspace.rows(
        "CREATE EXTERNAL TABLE numbers (id BIGINT, grp INT, note STRING)
         ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION 'numbers'
         TBLPROPERTIES ('skip.header.line.count'='1')",
    );
    workspace
}
