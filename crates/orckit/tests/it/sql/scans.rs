//! What reaches the readers, and that it never changes an answer.

use std::io::Read;
use std::process::Stdio;

use std::fmt::Write;

use super::{Sql, files_under, with_numbers};
use crate::support::Workspace;

const INDEXED: &str = "STORED AS ORC TBLPROPERTIES ('orc.row.index.stride'='1000')";

#[test]
fn filters_give_the_same_rows_in_every_format() {
    let workspace = with_numbers(5000, 40);
    let select = "AS SELECT id, if(grp = 7, NULL, grp) grp, note, cast(id / 8 AS DECIMAL(9,2)) price,
        date_add('2020-01-01', cast(id / 10 AS INT)) day, cast(grp AS CHAR(3)) code, grp > 20 flag,
        cast(id - 2500 AS DOUBLE) / 4 weight, cast(from_unixtime(id * 3600) AS TIMESTAMP) moment FROM numbers";
    workspace.rows(&format!(
        "CREATE TABLE text {select}; CREATE TABLE orc {INDEXED} {select};
         CREATE TABLE parquet STORED AS PARQUET {select}"
    ));
    let filters = [
        "id = '77'",
        "id BETWEEN 999 AND 2001",
        "grp <> 3",
        "NOT grp IN (1, 2, 3, 4, 5)",
        "grp IS NULL",
        "grp NOT IN (1, NULL)",
        "grp < 5 OR id > 4990",
        "NOT (grp < 5 AND id % 2 = 0)",
        "id < grp",
        "(id < 9 AND id % 2 = 0) OR id = 4000",
        "note LIKE '%12_4%'",
        "note NOT LIKE 'note number 1%'",
        "price < 24",
        "price = 100.125",
        "day >= '2021-01-01'",
        "code = '7'",
        "code < '2'",
        "flag",
        "NOT flag",
        "weight <= 0",
        "moment > '1970-07-01 00:00:00.5'",
        "id > 10000",
    ];
    let answers = |table: &str| {
        let mut script = String::new();
        for filter in filters {
            write!(script, "SELECT count(*), sum(id), max(note) FROM {table} WHERE {filter};")
                .unwrap();
        }
        let extremes =
            "min(id), max(grp), count(grp), min(note), max(price), min(day), min(weight)";
        for aggregates in [extremes, "min(code), max(flag)", "max(moment)"] {
            write!(script, "SELECT {aggregates} FROM {table};").unwrap();
        }
        workspace.rows(&script)
    };
    let expected = answers("text");
    assert!(expected.starts_with("1 77 "), "{expected}");
    assert_eq!(answers("orc"), expected);
    assert_eq!(answers("parquet"), expected);
}

#[test]
fn filters_and_joins_skip_row_groups() {
    let workspace = with_numbers(20_000, 5);
    workspace.rows(&format!(
        "CREATE TABLE facts {INDEXED} AS SELECT * FROM numbers;
         CREATE TABLE picks STORED AS ORC AS SELECT id FROM numbers WHERE id IN (5100, 5200)"
    ));
    for query in [
        "SELECT * FROM facts WHERE id = '7'",
        "SELECT note FROM facts JOIN picks USING (id)",
        "SELECT note FROM facts WHERE id = (SELECT max(id) FROM picks)",
    ] {
        let plan = workspace.rows(&format!("EXPLAIN ANALYZE {query}"));
        assert!(plan.contains("row_groups_skipped=19"), "{plan}");
    }
}

#[test]
fn statistics_answer_without_a_scan() {
    let workspace = with_numbers(1000, 4);
    workspace.rows("CREATE TABLE t (id BIGINT) PARTITIONED BY (grp INT) STORED AS ORC; INSERT INTO t SELECT id, grp FROM numbers");
    let query =
        |table| format!("SELECT count(*), min(id), max(id), max(grp) FROM {table} WHERE grp < 3");
    assert_eq!(workspace.rows(&query("t")), workspace.rows(&query("numbers")));
    assert!(!workspace.rows(&format!("EXPLAIN {}", query("t"))).contains("DataSourceExec"));
}

#[test]
fn stale_statistics_never_answer() {
    let workspace = with_numbers(10, 2);
    workspace.rows("ANALYZE TABLE numbers COMPUTE STATISTICS FOR COLUMNS");
    workspace.write("numbers/more.csv", "header\n99,0,x\n");
    assert_eq!(
        workspace
            .rows("SELECT count(*), max(id) FROM numbers; SELECT note FROM numbers WHERE id > 50"),
        "11 99;x"
    );
}

#[test]
fn pruned_partitions_are_not_opened() {
    let workspace = Workspace::new();
    workspace.rows("CREATE TABLE t (a INT) PARTITIONED BY (day DATE) STORED AS ORC; INSERT INTO t VALUES (1, '2020-01-01'), (2, '2021-01-01')");
    std::fs::write(&files_under(&workspace.path("wh/t/day=2020-01-01"))[0], "damaged").unwrap();
    assert_eq!(workspace.rows("SELECT sum(a) FROM t WHERE year(day) = 2021"), "2");
    workspace.refuses("SELECT sum(a) FROM t", "day=2020-01-01/part-");
}

#[test]
fn rows_keep_their_order_when_files_are_read_in_pieces() {
    let workspace = with_numbers(400_000, 5);
    let script = "CREATE TABLE o STORED AS ORC TBLPROPERTIES ('orc.compress'='NONE') AS SELECT * FROM numbers;
                  SELECT id FROM o WHERE id % 50000 = 0; SELECT id FROM numbers LIMIT 299999, 2;
                  SELECT count(DISTINCT id), count(*) FROM o";
    let printed = workspace.sql_with("--threads 3", script).succeeds().stdout();
    let expected = (0..8).map(|n| n * 50_000).chain([299_999, 300_000]).map(|id| format!("{id}\n"));
    assert_eq!(printed, expected.collect::<String>() + "400000\t400000\n");
}

#[test]
fn joins_sorts_and_aggregates_spill() {
    let workspace = with_numbers(200_000, 5);
    let script = "SELECT count(*) FROM numbers a JOIN numbers b ON a.note = b.note AND a.id = b.id;
                  SELECT count(*) FROM (SELECT id, note FROM numbers GROUP BY id, note) groups;
                  CREATE TABLE sorted AS SELECT * FROM numbers ORDER BY id DESC; SELECT id FROM sorted LIMIT 1";
    let ran = workspace.sql_with("--threads 2 --memory 16MiB", script).succeeds();
    assert_eq!(ran.stdout(), "200000\n200000\n199999\n");
    let sorted =
        workspace.sql_with("--threads 2 --memory 16MiB", "SELECT note FROM numbers ORDER BY note");
    let sorted = sorted.succeeds().stdout();
    assert!(sorted.lines().count() == 200_000 && sorted.lines().is_sorted());
    let plan = workspace.sql_with(
        "--threads 2 --memory 16MiB",
        "EXPLAIN ANALYZE SELECT * FROM numbers ORDER BY note",
    );
    let plan = plan.succeeds().stdout();
    assert!(plan.contains("Spilled "), "{plan}");
}

#[test]
fn the_next_spill_clears_the_files_of_a_killed_query() {
    let workspace = with_numbers(400_000, 5);
    let temporary = workspace.path("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let sort = || {
        let query = "SELECT * FROM numbers ORDER BY note";
        let mut command = workspace.sql_command("--threads 2 --memory 16MiB", query);
        command.env("TMPDIR", &temporary).stdout(Stdio::piped());
        command
    };
    // With nobody reading on, it stops in its last merge.
    let mut killed = sort().spawn().unwrap();
    killed.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(files_under(&temporary).len() > 1);
    assert!(sort().output().unwrap().status.success());
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
}
