//! INSERT and LOAD DATA.

use super::{Sql, files_under, with_numbers};
use crate::support::Workspace;

#[test]
fn changed_cells_are_reported_once_for_each_column() {
    let workspace = Workspace::new();
    workspace.write("t/rows", b"1,ok\nx,caf\xe9\ny,long\n");
    let ran = workspace.sql(
        "CREATE EXTERNAL TABLE t (n INT, s STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION 't';
         CREATE TABLE u (n INT, s VARCHAR(2)) STORED AS ORC; INSERT INTO u SELECT * FROM t; SELECT * FROM u",
    );
    let ran = ran.succeeds().says("column `s` of default.u as varchar(2): 2 cells").says("\"x\"");
    assert_eq!(ran.stdout(), "1\tok\nNULL\tca\nNULL\tlo\n");
    assert_eq!(ran.stderr.lines().count(), 3, "{}", ran.stderr);
}

#[test]
fn timestamps_keep_nanoseconds_and_far_years() {
    let workspace = Workspace::new();
    let (fine, far) = ("2020-01-02 03:04:05.123456789", "9999-12-31 23:59:59");
    for format in ["TEXTFILE", "ORC"] {
        let script = format!(
            "CREATE TABLE {format}_t (t TIMESTAMP) STORED AS {format};
             INSERT INTO {format}_t VALUES ('{fine}'), ('{far}'); SELECT min(t), max(t) FROM {format}_t"
        );
        assert_eq!(workspace.rows(&script), format!("{fine} {far}"));
    }
    let script = format!(
        "CREATE TABLE p (t TIMESTAMP) STORED AS PARQUET;
         INSERT INTO p VALUES ('{fine}'); INSERT INTO p VALUES ('{far}'); SELECT * FROM p"
    );
    assert_eq!(workspace.rows(&script), format!("{fine};{far}"));
    workspace.refuses("INSERT INTO p SELECT * FROM orc_t", "store it as ORC");
}

#[test]
fn partition_values_stay_inside_the_table() {
    let workspace = Workspace::new();
    let script = "CREATE TABLE t (a INT) PARTITIONED BY (k STRING) STORED AS ORC;
                  INSERT INTO t PARTITION (k) VALUES (1, '../../up'), (2, 'é %41\\n?'), (3, '..');
                  INSERT INTO t PARTITION (k='/etc') VALUES (4); SELECT length(k) FROM t ORDER BY a";
    assert_eq!(workspace.rows(script), "8;7;2;4");
    assert_eq!(workspace.names(""), ["wh"]);
    assert_eq!(files_under(&workspace.path("wh/t")).len(), 4);
    workspace.refuses("CREATE TABLE `a/b` (a INT)", "cannot name");
    workspace.refuses("CREATE DATABASE `..`", "cannot name");
}

#[test]
fn a_partition_value_must_fit_its_column() {
    let workspace = Workspace::new();
    workspace.rows("CREATE TABLE t (a INT) PARTITIONED BY (k INT)");
    workspace.refuses("INSERT INTO t PARTITION (k='x') VALUES (1)", "does not fit");
    workspace.refuses("INSERT INTO t VALUES (1)", "gives 1 columns, but default.t takes 2: a, k");
    workspace.refuses(
        "SET hive.exec.dynamic.partition.mode=strict; INSERT INTO t VALUES (1, 2)",
        "nonstrict",
    );
}

#[test]
fn a_failure_in_the_last_branch_leaves_every_table_as_it_was() {
    let workspace = with_numbers(30_000, 3);
    workspace.rows(
        "CREATE TABLE wide (id BIGINT) PARTITIONED BY (grp INT); CREATE TABLE narrow (id SMALLINT) STORED AS ORC;
         INSERT INTO wide VALUES (-1, 0); INSERT INTO narrow VALUES (-2)",
    );
    let insert = "FROM numbers INSERT OVERWRITE TABLE wide PARTITION (grp) SELECT id, grp
                  INSERT OVERWRITE TABLE narrow SELECT id * 2";
    workspace.refuses(insert, "writing column `id` of default.narrow");
    assert_eq!(workspace.rows("SELECT * FROM wide; SELECT * FROM narrow"), "-1 0;-2");
    assert_eq!(workspace.names("wh/wide"), ["grp=0"]);
    assert_eq!(workspace.names("wh/narrow").len(), 1);
}

#[test]
fn load_data_takes_patterns_and_checks_formats() {
    let workspace = Workspace::new();
    for (name, text) in [("in/a.txt", "1\n"), ("in/b.txt", "2\n"), ("in/c.csv", "3\n")] {
        workspace.write(name, text);
    }
    workspace.rows("CREATE TABLE t (a INT); CREATE TABLE o (a INT) STORED AS ORC");
    workspace.refuses("LOAD DATA INPATH 'in' INTO TABLE o", "converts nothing");
    workspace.refuses("LOAD DATA INPATH 'in/*.gz' OVERWRITE INTO TABLE t", "no files match");
    assert_eq!(workspace.rows("LOAD DATA INPATH 'in/*.txt' INTO TABLE t; SELECT * FROM t"), "1;2");
    assert_eq!(workspace.names("in"), ["c.csv"]);
    assert_eq!(
        workspace.rows("LOAD DATA INPATH 'wh/t' OVERWRITE INTO TABLE t; SELECT * FROM t"),
        "1;2"
    );
}

#[test]
fn load_data_refuses_a_file_that_is_cut_short() {
    let workspace = Workspace::new();
    workspace.write("in.csv", crate::support::numbered_rows(3000, 1));
    let files =
        [("csv.gz", "TEXTFILE"), ("csv.zst", "TEXTFILE"), ("orc", "ORC"), ("parquet", "PARQUET")];
    for (extension, format) in files {
        let name = format!("new.{extension}");
        workspace.ok(&format!("convert in.csv {name}"));
        let load = format!("LOAD DATA LOCAL INPATH '{name}' OVERWRITE INTO TABLE t");
        workspace
            .rows(&format!("DROP TABLE t; CREATE TABLE t (id INT) STORED AS {format}; {load}"));
        let (old, whole) = (workspace.names("wh/t"), workspace.bytes(&name));
        workspace.write(&name, &whole[..whole.len() - 20]);
        workspace.refuses(&load, "cut short");
        assert_eq!(workspace.names("wh/t"), old);
    }
}

#[test]
fn a_query_can_be_written_to_a_directory() {
    let workspace = Workspace::new();
    workspace.write("out/old", "old");
    workspace.rows("INSERT OVERWRITE LOCAL DIRECTORY 'out' ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' SELECT 1, 'a'");
    let [file] = &workspace.names("out")[..] else { panic!("expected one file") };
    assert_eq!(workspace.read(&format!("out/{file}")), "1,a\n");
    workspace.rows("INSERT OVERWRITE DIRECTORY 'out' STORED AS ORC SELECT * FROM 'out'");
    assert_eq!(workspace.rows("SELECT * FROM 'out'"), "1 a");
    workspace.refuses("INSERT OVERWRITE DIRECTORY '.' SELECT 1", "overlaps the catalog");
}

#[test]
fn table_properties_reach_the_orc_writer() {
    let workspace = with_numbers(3000, 1000);
    workspace.rows(
        "CREATE TABLE o STORED AS ORC TBLPROPERTIES ('orc.compress'='ZSTD', 'orc.row.index.stride'='100',
           'orc.bloom.filter.columns'='note') AS SELECT * FROM numbers",
    );
    let file = std::fs::File::open(&files_under(&workspace.path("wh/o"))[0]).unwrap();
    assert_eq!(orckit_orc::OrcFile::open(file).unwrap().codec(), orckit_orc::Codec::Zstd);
    let note = workspace.rows("SELECT note FROM numbers WHERE id = 1500");
    let plan = workspace.rows(&format!("EXPLAIN ANALYZE SELECT id FROM o WHERE note = '{note}'"));
    assert!(
        ["29", "28"].iter().any(|n| plan.contains(&format!("row_groups_skipped={n}"))),
        "{plan}"
    );
}
