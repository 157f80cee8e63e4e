"""What a job would cost if orckit's own code took no time."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from harness import timing
from harness.orckit import Argument, Orckit

_WRITE_BYTES = 512 << 10

# What orckit's own code cannot make faster, by the symbols in which it runs.
SHARES = {
    "kernel": re.compile(r"\[k\]|\b_dl_"),
    "codec": re.compile(r"\bsnap::"),
    "libraries": re.compile(r"\b(parquet|bytes|zmij|dec2flt|datafusion\w*|arrow_\w+)::"),
}


def shares(command: list[Argument], scratch: Path) -> Counter[str]:
    """The percentage of the processor time that each of `SHARES` takes, by Linux's `perf`."""
    found: Counter[str] = Counter()
    record = scratch / "perf.data"
    perf = ["perf", "record", "--quiet", "--no-buildid", "--freq=10000", "-o", record, "--"]
    subprocess.run([str(word) for word in perf + command], check=True, capture_output=True)
    report = ["perf", "report", "--quiet", "--stdio", "--sort=sym", "-i", str(record)]
    for line in subprocess.check_output(report, text=True).split("\n"):
        percent, _, symbol = line.partition("%")
        share = next((name for name, own in SHARES.items() if own.search(symbol)), None)
        if share is not None and "orckit" not in symbol:
            found[share] += round(100 * float(percent))
    return Counter({name: round(found[name] / 100) for name in SHARES})


def start_and_write(tool: Orckit, output: Path | None, scratch: Path) -> float:
    """The seconds that it takes to start orckit, and to write as many zeros as `output` holds."""
    files = [] if output is None else [output, *output.rglob("*")]
    size = sum(file.stat().st_size for file in files if file.is_file())
    zeros, copy = bytes(_WRITE_BYTES), scratch / "zeros"

    def write() -> None:
        with copy.open("wb", buffering=0) as file:
            for _ in range(size // _WRITE_BYTES):
                file.write(zeros)

    def afresh() -> timing.Timing:
        cost = timing.once(write)
        copy.unlink()
        return cost

    start = timing.median(lambda: tool.time("--version"), 3, 0)
    return start.seconds + timing.median(afresh, 3, 0).seconds
