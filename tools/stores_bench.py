"""Times scans of one ORC object on the loopback S3 server, beside ClickHouse's of that object."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import timing
from harness.bench.run import check_rows
from harness.markdown import at_least, print_table
from harness.orckit import Orckit
from harness.paths import DATA
from harness.peers import clickhouse
from sql_tpch import TABLES, Warehouse, compare, printed_rows, query, text_file
from stores_rig import S3
from stores_server import BUCKET, HOST, KEY_ID, SECRET, environment, seaweedfs

RUNS = 5


def queries() -> dict[str, str]:
    columns = (column.split()[0] for column in TABLES["lineitem"].split(", "))
    # A condition that no statistics settle keeps the footer from giving the answer.
    everything = ", ".join(f"max({name})" for name in columns)
    lookup = "SELECT count(*), max(l_shipdate) FROM lineitem WHERE "
    return {
        "max of every column": f"SELECT {everything} FROM lineitem WHERE l_orderkey % 100 != 0",
        "Q1": query(1),
        # ClickHouse would compute Q6's bounds in floating point, and miss 0.07.
        "Q6": query(6).replace("0.06 - 0.01", "0.05").replace("0.06 + 0.01", "0.07"),
        "sorted key": lookup + "l_orderkey = 40003",
        "LIKE": lookup + "l_comment LIKE '%furiously%'",
    }


def scans(binary: Path, scale: float) -> None:
    """Prints median seconds. orckit's queries include its start-up; the server shares the cores."""
    texts = DATA / ("tpch" if scale == 1 else f"tpch-{scale}")
    text, statements = text_file(texts, "lineitem", scale), queries()
    with (
        tempfile.TemporaryDirectory(dir=DATA, prefix=".run-") as scratch,
        seaweedfs(Path(scratch)) as server,
    ):
        # Neither client may go through a proxy, or ask a metadata address for its region.
        for name in [n for n in os.environ if n.startswith("AWS_") or n.lower().endswith("_proxy")]:
            del os.environ[name]
        os.environ.update(
            environment(server.s3_port), AWS_EC2_METADATA_DISABLED="true", AWS_REGION="us-east-1"
        )
        warehouse = Warehouse(Orckit(binary), Path(scratch) / "tables")
        local = Path(scratch) / "local" / "a.orc"
        local.parent.mkdir()
        options = ["--schema", TABLES["lineitem"], "--no-header", "--codec=snappy"]
        for target in (local, f"{S3}/lineitem/a.orc"):
            warehouse.orckit.run("convert", text, target, *options)
        for database, folder in (("remote", f"{S3}/lineitem"), ("disk", local.parent)):
            warehouse.run(
                f"CREATE DATABASE {database}; CREATE EXTERNAL TABLE {database}.lineitem"
                f" ({TABLES['lineitem']}) STORED AS ORC LOCATION '{folder}'",
                "default",
            )
        url = f"http://{HOST}:{server.s3_port}/{BUCKET}/lineitem/a.orc"
        clickhouse.query(
            f"CREATE VIEW lineitem AS SELECT * FROM s3('{url}', '{KEY_ID}', '{SECRET}', 'ORC')"
        )

        def seconds(sql: str, database: str) -> float:
            run = partial(warehouse.orckit.time, *warehouse.command(sql, database))
            return timing.median(run, RUNS).seconds

        def decoded(path: str | Path) -> float:
            report = warehouse.orckit.json("bench", "scan", path, "--only", "--runs", RUNS)
            check_rows(path, report["rows"], int(clickhouse.query("SELECT count() FROM lineitem")))
            return float(report["seconds"])

        def rows() -> Iterator[list[object]]:
            scan = partial(clickhouse.query, "SELECT * FROM lineitem", "Null")
            theirs, ours = timing.measure(scan, RUNS).seconds, decoded(f"{S3}/lineitem/a.orc")
            yield [
                "decoding every column",
                ours,
                theirs,
                at_least(theirs / ours, 2),
                decoded(local),
            ]
            for name, sql in statements.items():
                compare(warehouse.run(sql, "remote"), printed_rows(clickhouse.query(sql)), 1e-5)
                theirs = timing.measure(partial(clickhouse.query, sql), RUNS).seconds
                ours = seconds(sql, "remote")
                yield [name, ours, theirs, at_least(theirs / ours, 2), seconds(sql, "disk")]

        version = clickhouse.query("SELECT version()").strip()
        header = ["Query", "orckit", f"ClickHouse {version}", "Speed-up [2]", "orckit, local file"]
        print_table(f"Scans of a {local.stat().st_size / 1e6:.0f} MB ORC object", header, rows())
        curl = [
            "curl",
            "--silent",
            "--fail",
            "--output",
            os.devnull,
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
        ]
        curl += [
            "--user",
            f"{KEY_ID}:{SECRET}",
            "--header",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            url,
        ]
        download = timing.measure(partial(subprocess.run, curl, check=True), RUNS).seconds
        print(f"\ncurl takes {download:.3f} seconds to download the object and drop it.")
