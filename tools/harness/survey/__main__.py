"""Times every conversion pair, scans and SQL on eight shapes of data, each beside its best peer.

Times are medians. orckit's include its start-up, except in `scan`; the peers' never do. ORC and
Parquet are written with snappy. Inputs are kept in $ORCKIT_BENCH_DATA and take about 3 GB.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path

from harness import orckit, timing
from harness.bench.run import check_rows
from harness.markdown import print_table
from harness.orckit import Argument, Orckit
from harness.paths import DATA
from harness.peers import arrow, clickhouse, duck
from harness.survey import peers
from harness.survey.samples import SAMPLES, Sample
from harness.timing import Timing

_BUDGET_SECONDS = 0.3


@dataclass(frozen=True)
class Contest:
    """One job: how orckit is timed at it, and the peers that have it."""

    job: str
    ours: Callable[[], Timing]
    theirs: dict[str, peers.Job]
    # What each contender leaves, if anything.
    target: Path | None = None


def _schema_option(sample: Sample, suffix: str) -> list[Argument]:
    return ["--schema", sample.schema] if suffix in ("csv", "jsonl") else []


def _conversions(tool: Orckit, sample: Sample, scratch: Path) -> Iterator[Contest]:
    for source, suffix in permutations(sample.suffixes, 2):
        target = scratch / f"out.{suffix}"
        options = _schema_option(sample, source)
        options += ["--codec=snappy"] if suffix in ("orc", "parquet") else []
        ours = partial(tool.time, "convert", sample.path(source), target, *options)
        theirs = {name: job(sample, source, target) for name, job in peers.CONVERTERS.items()}
        yield Contest(f"{source} to {suffix}", ours, theirs, target)


def _arrangements(tool: Orckit, sample: Sample, scratch: Path) -> Iterator[Contest]:
    rows = f"SELECT * FROM {peers.clickhouse_table(sample, 'orc')}"
    settings = "SETTINGS output_format_orc_compression_method = 'snappy'"
    convert = partial(tool.time, "convert", "--codec=snappy", sample.path("orc"))
    target = scratch / "out.orc"
    sql = f"INSERT INTO FUNCTION file('{target}', ORC) {rows} ORDER BY kind, id DESC {settings}"
    ours = partial(convert, target, "--sort-by=kind,id DESC")
    yield Contest("sort", ours, {"ClickHouse": partial(clickhouse.query, sql)}, target)

    folder = scratch / "parts"
    files = f"file('{folder}/kind={{_partition_id}}/0.orc', ORC)"
    sql = f"INSERT INTO FUNCTION {files} PARTITION BY kind {rows} {settings}"
    ours = partial(convert, folder, "--partition-by=kind")
    yield Contest("partition", ours, {"ClickHouse": partial(clickhouse.query, sql)}, folder)


def _scans(tool: Orckit, sample: Sample) -> Iterator[Contest]:
    path, table = sample.path("orc"), peers.clickhouse_table(sample, "orc")

    def scan() -> Timing:
        report = tool.json("bench", "scan", path, "--only", "--runs", 3)
        check_rows(f"orckit's scan of {path}", report["rows"], sample.rows)
        return Timing(report["seconds"], 0)

    theirs: dict[str, peers.Job] = {
        "ClickHouse": partial(clickhouse.query, f"SELECT * FROM {table}", "Null"),
        "pyarrow": partial(arrow.scan, path) if sample.files == 1 else None,
    }
    yield Contest("scan", scan, theirs)
    yield Contest("verify", partial(tool.time, "verify", path), theirs)


def _queries(tool: Orckit, sample: Sample, scratch: Path) -> Iterator[Contest]:
    sql = partial(tool.time, "sql", "-S", "--warehouse", scratch / "warehouse", "-e")
    maxima = (f"max({name})" for name, kind, _ in sample.recipe[:8] if "<" not in kind)
    query = f"SELECT kind, count(*), {', '.join(maxima)} FROM {{}} GROUP BY kind"
    for suffix in {"orc", "parquet", "csv"}.intersection(sample.suffixes):
        table = peers.duckdb_table(sample, suffix)
        theirs: dict[str, peers.Job] = {
            "ClickHouse": partial(
                clickhouse.query, query.format(peers.clickhouse_table(sample, suffix))
            ),
            "DuckDB": partial(duck.fetch, query.format(table)) if table else None,
        }
        ours = partial(sql, query.format(f"'{sample.path(suffix)}'"))
        yield Contest(f"SQL on {suffix}", ours, theirs)


def _timed(run: Callable[[], Timing], target: Path | None, least_runs: int) -> float:
    def afresh() -> Timing:
        if target is not None:
            shutil.rmtree(target) if target.is_dir() else target.unlink(missing_ok=True)
        return run()

    return timing.median(afresh, least_runs, _BUDGET_SECONDS).seconds


def _hold(contest: Contest, tool: Orckit, sample: Sample) -> tuple[float, float, str]:
    """orckit's seconds, and the best peer's seconds and name."""

    def check(who: str) -> None:
        if contest.target is not None:
            written = tool.json("bench", "scan", contest.target, "--only", "--runs", 1)["rows"]
            check_rows(f"{who}'s {contest.job} of {sample.name}", written, sample.rows)

    ours = _timed(contest.ours, contest.target, 3)
    check("orckit")
    results = []
    for name, job in contest.theirs.items():
        try:
            if job is not None:
                results.append((_timed(partial(timing.once, job), contest.target, 1), name))
                check(name)
        except orckit.OrckitError:
            raise
        except Exception as error:
            reason = str(error).splitlines()[0][:100]
            print(f"{name} cannot do {contest.job} of {sample.name}: {reason}", file=sys.stderr)
    return ours, *min(results)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/survey", description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--job", type=re.compile, default="", help="the jobs that match a regex")
    orckit.add_binary_option(parser)
    options = parser.parse_args()
    tool = orckit.find(options.binary, release=True, sql=True)
    DATA.mkdir(parents=True, exist_ok=True)
    leads: dict[str, dict[str, float]] = {}

    def rows(scratch: Path) -> Iterator[list[object]]:
        for sample in (SAMPLES[name] for name in options.shape):
            contests = (
                *_conversions(tool, sample, scratch),
                *_arrangements(tool, sample, scratch),
                *_scans(tool, sample),
                *_queries(tool, sample, scratch),
            )
            for contest in (each for each in contests if options.job.search(each.job)):
                ours, theirs, peer = _hold(contest, tool, sample)
                leads.setdefault(contest.job, {})[sample.name] = theirs / ours
                yield [sample.name, contest.job, ours * 1e3, peer, theirs * 1e3, theirs / ours]

    with tempfile.TemporaryDirectory(dir=DATA, prefix=".run-") as scratch:
        header = ["input", "job", "orckit", "best peer", "its time", "speed"]
        print_table("Milliseconds", header, rows(Path(scratch)))

    def cell(lead: float | None) -> str:
        return "" if lead is None else f"{lead:.1f}" if lead >= 2 else f"**{lead:.2f}**"

    ranked = sorted(leads.items(), key=lambda job: min(job[1].values()))
    table = ([job, *(cell(lead.get(name)) for name in options.shape)] for job, lead in ranked)
    print_table("Speed over the best peer, worst job first", ["job", *options.shape], table)


if __name__ == "__main__":
    main()
