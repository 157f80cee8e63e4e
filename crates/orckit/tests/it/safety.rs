//! An output is whole or absent, and never costs other data. `tools/faults.py` has the kills.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::support::{Ran, Workspace, numbered_rows};

const ROWS: &str = "id,name\n1,Ada\n";

#[test]
fn an_existing_output_needs_force_and_keeps_its_permissions_and_links() {
    let work = Workspace::new();
    work.write("in.csv", ROWS);
    work.write("out.orc", "old");
    fs::set_permissions(work.path("out.orc"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("out.orc", work.path("link.orc")).unwrap();
    work.run("convert in.csv out.orc").exits(1).says("--force");
    assert_eq!(work.read("out.orc"), "old");
    work.ok("convert in.csv link.orc --force");
    assert_eq!(work.ok("cat out.orc"), ROWS);
    assert_eq!(fs::metadata(work.path("out.orc")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_input_is_never_replaced() {
    let work = Workspace::new();
    work.write("t/k=1/part-0.csv", ROWS);
    work.write("in.csv", ROWS);
    symlink("in.csv", work.path("link.csv")).unwrap();
    for line in [
        "convert in.csv ./in.csv --force",
        "convert in.csv link.csv --force",
        "convert link.csv in.csv --force",
        "convert t t --partition-by name --force",
        "convert t/k=1/part-0.csv t --partition-by name --force",
        "convert in.csv out.orc --rejects in.csv --force",
    ] {
        work.run(line).exits(1).says("the input");
    }
    work.shell("$0 convert - in.csv --force < in.csv").exits(1).says("the input");
    assert_eq!([work.read("in.csv"), work.read("t/k=1/part-0.csv")], [ROWS; 2]);
}

#[test]
fn the_last_file_of_a_wildcard_is_not_taken_for_the_output() {
    let work = Workspace::new();
    ["a.csv", "b.csv", "c.csv"].iter().for_each(|name| work.write(name, ROWS));
    work.shell("$0 convert *.csv --force").exits(1).says("wildcard");
    assert_eq!(work.read("c.csv"), ROWS);
}

#[test]
fn only_a_folder_of_partition_data_is_replaced() {
    let work = Workspace::new();
    work.write("in.csv", ROWS);
    work.ok("convert in.csv out --partition-by name");
    work.write("out/_SUCCESS", "");
    work.run("convert in.csv out --partition-by id").exits(1).says("--force");
    work.run("convert in.csv out --force").exits(1).says("folder");
    for stranger in ["out/notes.txt", "out/name=Ada/notes.txt", "out/.env"] {
        work.write(stranger, "mine");
        work.run("convert in.csv out --partition-by id --force").exits(1).says(stranger);
        fs::remove_file(work.path(stranger)).unwrap();
    }
    work.ok("convert in.csv out/ --partition-by id --force");
    assert_eq!(work.names("out"), ["id=1"]);
    assert_eq!(work.names(""), ["in.csv", "out"]);
}

#[test]
fn a_failed_write_leaves_the_old_output_and_nothing_else() {
    let work = Workspace::new();
    work.write("in.csv", numbered_rows(30_000, 2));
    for name in ["out.orc", "out.parquet", "out.arrow", "out.jsonl"] {
        for options in ["", "--sort-by note --memory 1", "--partition-by group"] {
            work.write(name, "old");
            let script = format!("ulimit -f 20 && $0 convert in.csv {name} --force {options}");
            work.shell(&script).exits(1).says("too large");
            assert_eq!((work.read(name), work.names("").len()), ("old".into(), 2));
            fs::remove_file(work.path(name)).unwrap();
        }
    }
    if cfg!(target_os = "linux") {
        work.shell("$0 cat in.csv > /dev/full").exits(1).says("No space left");
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let work = Workspace::new();
    work.write("in.csv", numbered_rows(30_000, 2));
    for line in [
        "cat in.csv",
        "cat in.csv --format table",
        "convert in.csv - --to parquet",
        "convert in.csv - --to arrow",
        "convert in.csv -",
    ] {
        let mut child = work.command(line).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).succeeds().stderr, "", "{line}");
    }
}

/// Starts a conversion that stays unfinished until its standard error is read: its rejects go
/// there, and fill the pipe.
fn start_stalled(work: &Workspace, out: &str) -> Child {
    work.write("stall.csv", format!("id\n{}", "not a number\n".repeat(20_000)));
    let line = format!("convert stall.csv {out} --schema [id INT] --rejects /dev/stderr");
    let mut child = work.command(&line).spawn().unwrap();
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn a_live_run_is_left_alone_by_another() {
    let work = Workspace::new();
    work.write("in.csv", ROWS);
    let slow = start_stalled(&work, "slow.orc");
    work.ok("convert in.csv quick.orc");
    Ran::from(slow.wait_with_output().unwrap()).succeeds();
    assert_eq!(work.names(""), ["in.csv", "quick.orc", "slow.orc", "stall.csv"]);
}

#[test]
fn of_two_runs_on_one_output_the_later_fails() {
    let work = Workspace::new();
    work.write("in.csv", ROWS);
    let slow = start_stalled(&work, "out.orc");
    work.ok("convert in.csv out.orc");
    Ran::from(slow.wait_with_output().unwrap()).exits(1).says("exists already");
    assert_eq!(work.ok("cat out.orc"), ROWS);
}

#[test]
fn an_interrupted_run_removes_what_it_wrote() {
    for signal in ["INT", "TERM"] {
        let work = Workspace::new();
        let mut child = start_stalled(&work, "out.orc");
        assert_eq!(work.names("").len(), 2);
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        while child.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(5));
        }
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(work.names(""), ["stall.csv"]);
    }
}

#[test]
fn the_copy_of_a_pipe_that_a_killed_run_leaves_is_removed_by_the_next() {
    let work = Workspace::new();
    let mut command = work.command("inspect -");
    command.env("TMPDIR", work.path("")).stdin(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // This is more than a pipe holds, so the copy has begun.
    child.stdin.as_mut().unwrap().write_all(numbered_rows(30_000, 2).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(work.names("").len(), 1);
    work.shell("echo 1 | TMPDIR=. $0 inspect -").succeeds();
    assert!(work.names("").is_empty());
}
