"""Where a command's processor time goes, by Linux's `perf`."""

import re
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness.orckit import Argument

_RUNS = 3

# What orckit's own code cannot make faster, by the symbols in which it runs.
FLOORS = {
    "kernel": re.compile(r"\[k\]|\b_dl_"),
    "codec": re.compile(r"\bsnap::"),
    "libraries": re.compile(r"\b(parquet|bytes|zmij|dec2flt|datafusion\w*|arrow_\w+)::"),
}


def shares(command: list[Argument], prepare: Callable[[], None], scratch: Path) -> Counter[str]:
    """The percentage of the time that each of `FLOORS` takes."""
    found: Counter[str] = Counter()
    record = scratch / "perf.data"
    for _ in range(_RUNS):
        prepare()
        perf = ["perf", "record", "--quiet", "--no-buildid", "--freq=5000", "-o", record, "--"]
        subprocess.run([str(word) for word in perf + command], check=True, capture_output=True)
        report = ["perf", "report", "--quiet", "--stdio", "--sort=sym", "-i", str(record)]
        for line in subprocess.check_output(report, text=True).split("\n"):
            percent, _, symbol = line.partition("%")
            floor = next((name for name, own in FLOORS.items() if own.search(symbol)), None)
            if floor is not None and "orckit" not in symbol:
                found[floor] += round(100 * float(percent))
    return Counter({name: round(found[name] / (100 * _RUNS)) for name in FLOORS})
