//! `FROM 'path'` on text whose sample gives a wrong type.

use std::fmt::Write;

use super::Sql;
use crate::support::Workspace;

const ROWS: usize = 200_000;
/// Past the first batches, and between two of the places that are sampled.
const ODD_ROW: usize = 171_234;

/// `rows.csv` and `rows.jsonl`, in which `code` is a number in all rows but one.
fn with_a_late_text() -> Workspace {
    let (mut csv, mut json) = ("id,Code\n".to_owned(), String::new());
    for id in 0..ROWS {
        let code = if id == ODD_ROW { "\"x\"".to_owned() } else { (id % 12).to_string() };
        writeln!(csv, "{id},{code}").unwrap();
        writeln!(json, r#"{{"id":{id},"Code":{code}}}"#).unwrap();
    }
    let workspace = Workspace::new();
    workspace.write("rows.csv", csv);
    workspace.write("rows.jsonl", json);
    workspace
}

#[test]
fn a_late_cell_decides_the_type_however_little_the_query_reads() {
    let workspace = with_a_late_text();
    for file in ["'rows.csv'", "'rows.jsonl'"] {
        let answers = |query: &str, expected: &str| {
            assert_eq!(workspace.rows(&query.replace("$f", file)), expected, "{query} of {file}");
        };
        answers("SELECT count(*), max(id) FROM $f", "200000 199999");
        answers("SELECT max(code) FROM $f", "x");
        answers("SELECT max(code) FROM $f WHERE id < 12", "9");
        answers("SELECT id FROM $f WHERE code = 'x'", "171234");
        answers("SELECT code + 1 FROM $f LIMIT 2", "1.0;2.0");
        answers("SELECT if(false, code, 7) + 1 FROM $f LIMIT 1", "8.0");
        answers("SELECT max(b) FROM (SELECT 1 a, 1 b UNION ALL SELECT * FROM $f) u", "x");
        answers(
            "WITH t AS (SELECT * FROM $f) SELECT max(a.code) FROM t a JOIN t b ON a.id = b.id",
            "x",
        );
        for rows in ["LIMIT 0", "LIMIT 1", ""] {
            let script =
                format!("CREATE TABLE t AS SELECT * FROM $f {rows}; DESCRIBE t; DROP TABLE t");
            let described = workspace.rows(&script.replace("$f", file));
            let words: Vec<_> = described.split([' ', ';']).filter(|w| !w.is_empty()).collect();
            assert_eq!(words, ["id", "bigint", "code", "string"], "{rows} of {file}");
        }
    }
}

#[test]
fn no_row_is_given_or_stored_twice_after_a_wrong_guess() {
    let workspace = with_a_late_text();
    let printed = workspace.sql("SELECT * FROM 'rows.csv'").succeeds().stdout();
    assert_eq!(printed.lines().count(), ROWS);
    let script = "CREATE TABLE a (id INT); CREATE TABLE b (code STRING);
        FROM 'rows.csv' INSERT INTO a SELECT id INSERT INTO b SELECT code;
        SELECT count(*) FROM a; SELECT count(*), max(code) FROM b";
    assert_eq!(workspace.rows(script), "200000;200000 x");
}

#[test]
fn a_late_fault_is_named_before_any_row_goes_out() {
    let workspace = Workspace::new();
    let line = |id| if id == ODD_ROW { "1,2,3\n".to_owned() } else { format!("{id},5\n") };
    workspace.write("rows.csv", "a,b\n".to_owned() + &(0..ROWS).map(line).collect::<String>());
    let ran = workspace.sql("SELECT a FROM 'rows.csv' LIMIT 1").exits(1).says("line 171236");
    assert_eq!(ran.stdout(), "");
    workspace.refuses("SELECT c FROM 'rows.csv'", "line 171236");
}
