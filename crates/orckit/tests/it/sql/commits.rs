//! Processes that share a table, or run out of room. `tools/faults.py` has the kills.

use super::{Sql, files_under, with_numbers};
use crate::support::{Ran, Workspace};

#[test]
fn two_writers_lose_no_update_and_a_reader_sees_no_mixture() {
    let workspace = Workspace::new();
    workspace.rows("CREATE TABLE t (n INT) PARTITIONED BY (k INT) STORED AS ORC; INSERT INTO t VALUES (0, 1), (0, 2)");
    let increment = "INSERT OVERWRITE TABLE t PARTITION (k) SELECT n + 1, k FROM t;".repeat(15);
    let read = "SELECT count(*), count(DISTINCT n) FROM t;".repeat(30);
    let children = [&increment, &increment, &read]
        .map(|script| workspace.sql_command("", script).spawn().unwrap());
    let [_, _, seen] =
        children.map(|child| Ran::from(child.wait_with_output().unwrap()).succeeds());
    assert_eq!(seen.stdout(), "2\t1\n".repeat(30));
    assert_eq!(workspace.rows("SELECT * FROM t"), "30 1;30 2");
    assert_eq!(files_under(&workspace.path("wh/t")).len(), 2);
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_changes_nothing() {
    let workspace = with_numbers(50_000, 5);
    workspace.rows("CREATE TABLE t AS SELECT * FROM numbers LIMIT 3");
    let overwrite = "sql --warehouse wh -e 'INSERT OVERWRITE TABLE t SELECT * FROM numbers'";
    workspace.shell(&format!("ulimit -f 400; \"$0\" {overwrite}")).exits(1).says("wh/t");
    assert_eq!(workspace.names("wh/t").len(), 1);
    assert_eq!(workspace.rows("SELECT count(*) FROM t"), "3");
}

#[test]
fn processes_can_create_one_warehouse_together() {
    let workspace = Workspace::new();
    let script = "CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t VALUES (1)";
    for child in [(); 4].map(|()| workspace.sql_command("", script).spawn().unwrap()) {
        Ran::from(child.wait_with_output().unwrap()).succeeds();
    }
    assert_eq!(workspace.rows("SELECT sum(n) FROM t"), "4");
}
