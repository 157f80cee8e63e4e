"""Times every conversion pair, scans and SQL on eight shapes of data, each beside its best peer.

Times are medians. orckit's include its start-up, except in `scan`; the peers' never do. ORC and
Parquet are written with snappy. Inputs are kept in $ORCKIT_BENCH_DATA and take about 2 GB.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import orckit, timing
from harness.bench.run import check_rows
from harness.markdown import print_table
from harness.orckit import Orckit
from harness.paths import DATA
from harness.survey import floors
from harness.survey.contests import SCAN, Contest, contests
from harness.survey.samples import SAMPLES, Sample
from harness.timing import Timing

_BUDGET_SECONDS = 0.2
_TARGET = 2


def _clear(target: Path | None) -> None:
    if target is not None and target.is_dir():
        shutil.rmtree(target)
    elif target is not None:
        target.unlink(missing_ok=True)


def _hold(contest: Contest, tool: Orckit, sample: Sample) -> tuple[float, float, str]:
    """orckit's seconds, and the best peer's seconds and name."""

    def seconds(who: str, run: Callable[[], Timing], least_runs: int) -> float:
        def afresh() -> Timing:
            _clear(contest.target)
            return run()

        middle = timing.median(afresh, least_runs, _BUDGET_SECONDS).seconds
        if contest.target is not None:
            written = tool.json("bench", "scan", contest.target, "--only", "--runs", 1)["rows"]
            check_rows(f"{who}'s {contest.job} of {sample.name}", written, sample.rows)
        return middle

    def ours() -> Timing:
        if contest.job != SCAN:
            return tool.time(*contest.arguments)
        report = tool.json(*contest.arguments)
        check_rows(f"orckit's scan of {sample.name}", report["rows"], sample.rows)
        return Timing(report["seconds"], 0)

    def theirs() -> Iterator[tuple[float, str]]:
        for name, job in contest.theirs.items():
            try:
                if job is not None:
                    yield seconds(name, partial(timing.once, job), 1), name
            except orckit.OrckitError:
                raise
            except Exception as error:
                reason = str(error).splitlines()[0][:100]
                print(f"{name} cannot do {contest.job} of {sample.name}: {reason}", file=sys.stderr)

    return seconds("orckit", ours, 3), *min(theirs())


def _print_ranking(leads: dict[str, dict[str, float]], shapes: list[str]) -> None:
    def cell(lead: float | None) -> str:
        return "" if lead is None else f"{lead:.1f}" if lead >= _TARGET else f"**{lead:.2f}**"

    ranked = sorted(leads.items(), key=lambda job: sorted(job[1].values())[len(job[1]) // 2])
    table = ([job, *(cell(lead.get(name)) for name in shapes)] for job, lead in ranked)
    print_table("Speed over the best peer, worst job first", ["job", *shapes], table)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/survey", description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--job", type=re.compile, default="", help="the jobs that match a regex")
    parser.add_argument("--profile", action="store_true", help="measure the floors of each miss")
    orckit.add_binary_option(parser)
    options = parser.parse_args()
    tool = orckit.find(options.binary, release=True, sql=True)
    DATA.mkdir(parents=True, exist_ok=True)
    leads: dict[str, dict[str, float]] = {}

    def rows(scratch: Path) -> Iterator[list[object]]:
        for sample in (SAMPLES[name] for name in options.shape):
            for contest in (c for c in contests(sample, scratch) if options.job.search(c.job)):
                ours, theirs, peer = _hold(contest, tool, sample)
                lead = leads.setdefault(contest.job, {})[sample.name] = theirs / ours
                row: list[object] = [sample.name, contest.job, ours * 1e3, peer, theirs * 1e3, lead]
                if options.profile and lead < _TARGET:
                    _clear(contest.target)
                    shares = floors.shares([tool.binary, *contest.arguments], scratch)
                    # A scan's time leaves out the start.
                    fixed = floors.start_and_write(tool, contest.target, scratch)
                    fixed *= contest.job != SCAN
                    best = theirs / max(fixed, ours * shares.total() / 100)
                    row += [*shares.values(), fixed * 1e3, best]
                yield row

    header = ["input", "job", "orckit", "best peer", "its time", "speed"]
    header += [f"% {name}" for name in floors.SHARES if options.profile]
    header += ["start and write", "speed at best"] if options.profile else []
    with tempfile.TemporaryDirectory(dir=DATA, prefix=".run-") as scratch:
        print_table("Milliseconds", header, rows(Path(scratch)))
    _print_ranking(leads, options.shape)


if __name__ == "__main__":
    main()
