"""Disturbs orckit's writes at random moments, and checks with pyarrow what they leave.

After every fault the output must hold the old rows or the new ones, all of them, and the next run
must leave nothing of the disturbed one behind. This needs Linux, with user namespaces for `disk`.
"""

import argparse
import gzip
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pyarrow as pa

from faults_jobs import JOBS, Job, MovingLoad, Rows, Statement, read_csv
from faults_limits import check_limits
from harness import orckit
from harness.checks import Checks
from harness.markdown import print_table

INTERRUPTED = 130
HUNG_SECONDS = 600
PAGE_BYTES = 4096


class Trial:
    """Repeats one job, each time from the old rows, and counts the outcomes."""

    def __init__(self, job: Job, old: Rows, new: Rows, moments: int, seed: int) -> None:
        self.job, self.old, self.new, self.moments = job, old, new, moments
        self.random = random.Random(seed)
        self.outcomes: Counter[str] = Counter()
        job.run(old.folder)
        process, started = job.start(new.folder), time.monotonic()
        assert _wait(process) == (0, "")
        self.seconds = time.monotonic() - started
        assert self.found() == "new"
        self.restore()

    def found(self, **others: pa.Table) -> str:
        """Which version the output holds, to pyarrow and for a table to orckit too."""
        queried = self.job.query() if isinstance(self.job, Statement) else None
        rows = self.job.read()
        assert queried is None or queried.equals(rows), "orckit and pyarrow see different rows"
        for name, version in {"old": self.old.table, "new": self.new.table, **others}.items():
            if rows.equals(version):
                return name
        raise AssertionError(f"the {rows.num_rows} rows are neither the old nor the new")

    def restore(self) -> None:
        """The next run, which writes the old rows again."""
        self.job.run(self.old.folder)
        assert not self.job.leftovers(), f"the next run left {self.job.leftovers()}"

    def fractions(self) -> Iterator[float]:
        """One random number from each of `moments` equal parts of 0 to 1."""
        return ((part + self.random.random()) / self.moments for part in range(self.moments))

    @contextmanager
    def spoilable_input(self) -> Iterator[Path]:
        """One file of a copy of the new rows."""
        folder = shutil.copytree(self.new.folder, self.new.folder.with_name("spoilt"))
        try:
            yield self.random.choice(sorted(folder.iterdir()))
        finally:
            shutil.rmtree(folder)


def _wait(process: subprocess.Popen[str]) -> tuple[int, str]:
    try:
        said = process.communicate(timeout=HUNG_SECONDS)[1]
    finally:
        process.kill()
    assert "panicked" not in said, said
    return process.returncode, said


def send_signal(number: signal.Signals, trial: Trial) -> None:
    """Every other moment is anywhere in the run; the rest close in on its commit, which is brief.

    A run that has ended before the signal comes does not count as a moment.
    """
    job, commit, signalled, reached_commit = trial.job, trial.seconds, 0, False
    while signalled < trial.moments or not (reached_commit and trial.outcomes["old"]):
        assert commit > 1e-5, "every run ends before its signal"
        seeking = signalled % 2 == 1 or signalled >= trial.moments
        process = job.start(trial.new.folder)
        time.sleep(commit * trial.random.uniform(*((0.9, 1.1) if seeking else (0, 1))))
        process.send_signal(number)
        status, said = _wait(process)
        assert status in (0, -number, INTERRUPTED), f"status {status}: {said}"
        if job.leftovers():
            assert number == signal.SIGKILL, f"Ctrl-C left {job.leftovers()}"
            trial.outcomes["with leftovers"] += 1
        before_tidying = job.read()
        found = trial.found()
        assert status != 0 or found == "new"
        if not before_tidying.equals(job.read()):
            assert isinstance(job, Statement)
            trial.outcomes["with both in the folder"] += 1
        if isinstance(job, MovingLoad):
            unmoved = read_csv(job.incoming(trial.new.folder))
            assert unmoved.equals(trial.new.table) if found == "old" else unmoved.num_rows == 0
        if status != 0:
            signalled += 1
            trial.outcomes[found] += 1
        reached_commit |= found == "new"
        if seeking or found == "new":
            commit *= 1.1 if found == "old" else 1 / 1.1
        trial.restore()


def fill_disk(trial: Trial) -> None:
    """Leaves from no room at all to somewhat more than the job needs."""
    job, ballast = trial.job, trial.job.folder / "ballast"
    size = sum(file.stat().st_size for file in trial.new.folder.iterdir())
    plenty = 2 * size + 256 * PAGE_BYTES
    # Cubing favours the few pages in which the catalog's journal fails.
    for room in [0, *(int(plenty * fraction**3) for fraction in trial.fractions()), plenty]:
        arguments = job.prepare(trial.new.folder)
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(job.folder).free - room)
        try:
            job.orckit.run(*arguments)
            expected = "new"
        except orckit.OrckitError as error:
            said = str(error)
            assert "status 1:" in said and ("No space left" in said or "is full" in said), said
            expected = "old"
        if isinstance(job, Statement):
            version = trial.old if expected == "old" else trial.new
            assert job.query().equals(version.table), "a query on the full disk is wrong"
        ballast.unlink()
        assert trial.found() == expected
        trial.outcomes[expected] += 1
        trial.restore()
        shutil.rmtree(job.folder / "warehouse" / ".Trash", ignore_errors=True)
    assert trial.outcomes["old"] and trial.outcomes["new"]


def shrink_input(trial: Trial) -> None:
    """Cuts an input at a line's end. A run that found it so has every row that is left."""
    for fraction in trial.fractions():
        with trial.spoilable_input() as file:
            text = file.read_bytes()
            length = text.index(b"\n", trial.random.randrange(len(text))) + 1
            process = trial.job.start(file.parent)
            time.sleep(trial.seconds * fraction)
            os.truncate(file, length)
            status, said = _wait(process)
            found = trial.found(shorter=read_csv(file.parent))
        refused = status == 1 and "shrank" in said and file.name in said
        assert refused if found == "old" else status == 0, f"{found}, status {status}: {said}"
        trial.outcomes[found] += 1
        trial.restore()


def cut_gzip(trial: Trial) -> None:
    for fraction in trial.fractions():
        with trial.spoilable_input() as file:
            packed = gzip.compress(file.read_bytes(), 1)
            file.with_suffix(".csv.gz").write_bytes(packed[: max(2, int(len(packed) * fraction))])
            file.unlink()
            status, said = _wait(trial.job.start(file.parent))
        assert status == 1 and "cut short" in said and file.name in said, f"{status}: {said}"
        assert trial.found() == "old" and not trial.job.leftovers()
        trial.outcomes["old"] += 1


def race_writers(trial: Trial) -> None:
    """Of two runs at once, one is killed and one paused. A third must spare the paused one."""
    job = trial.job
    rival = Rows.generate(trial.new.folder.with_name("rival"), trial.new.table.num_rows, seed=3)
    try:
        for fraction in trial.fractions():
            survivor, victim = job.start(trial.new.folder), job.start(rival.folder)
            time.sleep(1.5 * trial.seconds * fraction)
            survivor.send_signal(signal.SIGSTOP)
            victim.kill()
            third = job.start(trial.old.folder)
            # On a table it may have to wait for the paused run's lock, after its tidying.
            with suppress(subprocess.TimeoutExpired):
                third.wait(2 * trial.seconds)
            survivor.send_signal(signal.SIGCONT)
            ends = [_wait(survivor), _wait(third)]
            assert ends == [(0, "")] * 2, ends
            status, said = _wait(victim)
            assert status in (0, -signal.SIGKILL), said
            # The third run began after the kill, so the victim cannot be the last to commit.
            trial.outcomes[trial.found()] += 1
            trial.restore()
    finally:
        shutil.rmtree(rival.folder)


FAULTS: dict[str, Callable[[Trial], None]] = {
    "kill": partial(send_signal, signal.SIGKILL),
    "ctrl-c": partial(send_signal, signal.SIGINT),
    "disk": fill_disk,
    "shrink": shrink_input,
    "gzip": cut_gzip,
    "writers": race_writers,
}


@contextmanager
def job_folder(scratch: Path, own_disk: int) -> Iterator[Path]:
    """An empty folder, on a file system of `own_disk` bytes unless that is 0."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        if own_disk:
            subprocess.check_call(["mount", "-t", "tmpfs", f"-osize={own_disk}", "tmpfs", folder])
        try:
            yield Path(folder)
        finally:
            if own_disk:
                subprocess.check_call(["umount", "--lazy", folder])


def main() -> None:
    suites = [*FAULTS, "limits"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=suites, default=suites)
    parser.add_argument("--moments", type=int, default=200, help="for each fault and job")
    parser.add_argument("--rows", type=int, default=20_000, help="that each job writes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--may-mount", action="store_true", help=argparse.SUPPRESS)
    orckit.add_binary_option(parser)
    options = parser.parse_args()
    binary = orckit.find(options.binary, release=False, sql=True)
    if "disk" in options.suite and not options.may_mount:
        again = [sys.executable, *sys.argv, "--may-mount", f"--binary={binary.binary}"]
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", *again])

    # A background job ignores Ctrl-C, and orckit would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    checks, results = Checks(), []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        old = Rows.generate(scratch / "old", 1000, seed=1)
        new = Rows.generate(scratch / "new", options.rows, seed=2)
        for fault in filter(FAULTS.__contains__, options.suite):
            disk_bytes = new.table.nbytes * 8 + (4 << 20) if fault == "disk" else 0
            for kind in JOBS:
                # A move reads nothing, so nothing can shrink under it.
                if fault == "shrink" and kind is MovingLoad:
                    continue
                with checks.check(f"{fault}: {kind.name}"), job_folder(scratch, disk_bytes) as work:
                    trial = Trial(kind(binary, work), old, new, options.moments, options.seed)
                    FAULTS[fault](trial)
                    counts = (f"{count} {what}" for what, count in sorted(trial.outcomes.items()))
                    results.append((fault, kind.name, ", ".join(counts)))
        if results:
            print_table("Faults", ["Fault", "Job", "Outcomes"], results)
        if "limits" in options.suite:
            check_limits(checks, binary, scratch)
    checks.exit()


if __name__ == "__main__":
    main()
