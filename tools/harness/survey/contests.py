"""The jobs, each with orckit's command line and the peers that have it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path

from harness.orckit import Argument
from harness.peers import arrow, clickhouse, duck
from harness.survey import peers
from harness.survey.samples import Sample

SCAN = "scan"


@dataclass(frozen=True)
class Contest:
    """One job on one sample."""

    job: str
    arguments: list[Argument]
    theirs: dict[str, peers.Job]
    # The file or folder that each contender leaves, if any.
    target: Path | None = None


def contests(sample: Sample, scratch: Path) -> Iterator[Contest]:
    """Every job that `sample` allows."""
    yield from _conversions(sample, scratch)
    yield from _arrangements(sample, scratch)
    yield from _scans(sample)
    yield from _statements(sample, scratch)


def _conversions(sample: Sample, scratch: Path) -> Iterator[Contest]:
    for source, suffix in permutations(sample.suffixes, 2):
        target = scratch / f"out.{suffix}"
        ours: list[Argument] = ["convert", sample.path(source), target]
        ours += ["--schema", sample.schema] if source in ("csv", "jsonl") else []
        ours += ["--codec=snappy"] if suffix in ("orc", "parquet") else []
        theirs = {name: job(sample, source, target) for name, job in peers.CONVERTERS.items()}
        yield Contest(f"{source} to {suffix}", ours, theirs, target)


def _clickhouse_writes(function: str, query: str) -> dict[str, peers.Job]:
    settings = "SETTINGS output_format_orc_compression_method = 'snappy'"
    sql = f"INSERT INTO FUNCTION {function} {query} {settings}"
    return {"ClickHouse": partial(clickhouse.query, sql)}


def _arrangements(sample: Sample, scratch: Path) -> Iterator[Contest]:
    rows = f"SELECT * FROM {peers.clickhouse_table(sample, 'orc')}"
    convert: list[Argument] = ["convert", "--codec=snappy", sample.path("orc")]
    target, folder = scratch / "out.orc", scratch / "parts"
    theirs = _clickhouse_writes(f"file('{target}', ORC)", f"{rows} ORDER BY kind, id DESC")
    yield Contest("sort", [*convert, target, "--sort-by=kind,id DESC"], theirs, target)
    files = f"file('{folder}/kind={{_partition_id}}/0.orc', ORC) PARTITION BY kind"
    theirs = _clickhouse_writes(files, rows)
    yield Contest("partition", [*convert, folder, "--partition-by=kind"], theirs, folder)


def _scans(sample: Sample) -> Iterator[Contest]:
    path, table = sample.path("orc"), peers.clickhouse_table(sample, "orc")
    theirs: dict[str, peers.Job] = {
        "ClickHouse": partial(clickhouse.query, f"SELECT * FROM {table}", "Null"),
        "pyarrow": partial(arrow.scan, path) if sample.files == 1 else None,
    }
    yield Contest(SCAN, ["bench", "scan", path, "--only", "--runs", 3], theirs)
    yield Contest("verify", ["verify", path], theirs)


def _statements(sample: Sample, scratch: Path) -> Iterator[Contest]:
    """Queries name a file, as users do, so every engine guesses the types of text."""
    warehouse = scratch / "warehouse"
    sql: list[Argument] = ["sql", "-S", "--warehouse", warehouse, "-e"]
    maxima = (f"max({name})" for name, kind, _ in sample.recipe[:8] if "<" not in kind)
    query = f"SELECT kind, count(*), {', '.join(maxima)} FROM {{}} GROUP BY kind"
    for suffix in (each for each in ("orc", "parquet", "csv") if each in sample.suffixes):
        files = f"'{peers.pattern(sample, suffix)}'"
        theirs: dict[str, peers.Job] = {
            "ClickHouse": partial(clickhouse.query, query.format(f"file({files})")),
            "DuckDB": partial(duck.fetch, query.format(files)) if suffix != "orc" else None,
        }
        yield Contest(f"SQL on {suffix}", [*sql, query.format(f"'{sample.path(suffix)}'")], theirs)

    text = "csv" if "csv" in sample.suffixes else "jsonl"
    create = "CREATE TABLE t STORED AS ORC TBLPROPERTIES ('orc.compress' = 'SNAPPY')"
    ours = [*sql, f"{create} AS SELECT * FROM '{sample.path(text)}'"]
    rows = f"SELECT * FROM file('{peers.pattern(sample, text)}')"
    theirs = _clickhouse_writes(f"file('{warehouse}/0.orc', ORC)", rows)
    yield Contest("SQL, text to orc", ours, theirs, warehouse)
