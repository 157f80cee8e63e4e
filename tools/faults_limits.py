"""Inputs past orckit's limits, which it must refuse within a cap on memory and CPU time."""

import gzip
import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from harness import launch
from harness.checks import Checks
from harness.markdown import print_table
from harness.orckit import Orckit

MIB = 1 << 20
MOST_MIB = 1024
# The system stops the process here. An unoptimised build needs this much room.
MOST_CPU_SECONDS = 120
BOMB_MIB = 10 << 10

CONVERT = ("convert", "{}", "out.orc")
Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Case:
    """An input, and words of the error that it must get from a command in which `{}` names it."""

    name: str
    file_name: str
    write: Writer
    refusal: str
    command: tuple[str, ...] = CONVERT


def _holding(content: Callable[[], bytes]) -> Writer:
    return lambda path: path.write_bytes(content())


def _stray_quote(rows_before: int) -> Writer:
    """The rows go on for twice the longest row allowed. The rest of the 10 GB is a hole."""

    def write(path: Path) -> None:
        row = b"1,a note of a common length\n"
        rows_after = row * (128 * MIB // len(row))
        path.write_bytes(b"id,note\n" + row * rows_before + b'2,"stray\n' + rows_after)
        os.truncate(path, 10**10)

    return write


def _bomb(start: bytes, compress: Callable[[bytes], bytes]) -> Writer:
    """A line of 10 GiB, as joined gzip members or zstd frames."""
    return _holding(lambda: compress(start) + compress(b"x" * MIB) * BOMB_MIB)


def _zstd(data: bytes) -> bytes:
    return bytes(pa.compress(data, "zstd"))


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: int | bytes) -> bytes:
    """One field of a protobuf message."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _orc(footer: Callable[[], bytes], copies: int = 1) -> Writer:
    """An ORC file with no stripes, whose zlib-compressed footer is `copies` times `footer`."""

    def write(path: Path) -> None:
        plain, chunks = footer(), b""
        for start in range(0, len(plain), MIB):
            packed = zlib.compress(plain[start : start + MIB], wbits=-15)
            chunks += (len(packed) << 1).to_bytes(3, "little") + packed
        stored = chunks * copies
        postscript = _field(1, len(stored)) + _field(2, 1) + _field(3, MIB) + _field(8000, b"ORC")
        path.write_bytes(b"ORC" + stored + postscript + bytes([len(postscript)]))

    return write


_INT_TYPE = _field(4, _field(1, 3))


def _struct_type(children: range) -> bytes:
    names = b"".join(_field(3, b"c%d" % child) for child in children)
    return _field(4, _field(1, 12) + _field(2, b"".join(map(_varint, children))) + names)


def _nested_types(depth: int) -> bytes:
    return b"".join(_struct_type(range(id, id + 1)) for id in range(1, depth + 1)) + _INT_TYPE


def _flat_types(columns: int) -> bytes:
    return _struct_type(range(1, columns + 1)) + _INT_TYPE * columns


def _nested_parquet(path: Path) -> None:
    kind = pa.int32()
    for _ in range(2000):
        kind = pa.struct([("a", kind)])
    with pyarrow.parquet.ParquetWriter(path, pa.schema([("a", kind)]), store_schema=False):
        pass


def _numbered(pattern: bytes, count: int) -> list[bytes]:
    return [pattern % number for number in range(count)]


_LONG_ROW = "longer than the limit of 64 MiB"
CASES = (
    Case("A stray quote on line 2 of 10 GB", "in.csv", _stray_quote(0), _LONG_ROW),
    Case("A stray quote on line 500,002 of 10 GB", "in.csv", _stray_quote(500_000), _LONG_ROW),
    Case(
        "A field of 65 MiB",
        "in.csv",
        _holding(lambda: b"id,note\n1," + b"x" * 65 * MIB + b"\n"),
        _LONG_ROW,
    ),
    Case("gzip with a line of 10 GiB", "in.csv.gz", _bomb(b"a,b\n1,", gzip.compress), _LONG_ROW),
    Case("zstd with a line of 10 GiB", "in.csv.zst", _bomb(b"a,b\n1,", _zstd), _LONG_ROW),
    Case("JSON with a line of 10 GiB", "in.jsonl.gz", _bomb(b'{"a":"', gzip.compress), "256 MiB"),
    Case("100,001 columns", "in.csv", _holding(lambda: (b"1," * 100_000 + b"1\n") * 9), "100000"),
    Case("30 million columns", "in.csv", _holding(lambda: b"1," * 30_000_000 + b"1\n"), "100000"),
    Case(
        "A late row of 60 million fields",
        "in.csv",
        _holding(lambda: b"a,b\n" + b"1,2\n" * 500_000 + b"," * 60_000_000 + b"1\n"),
        "line 500002",
    ),
    Case(
        "20,001 JSON keys",
        "in.jsonl",
        _holding(lambda: b"".join(_numbered(b'{"k%d":1}\n', 20_001))),
        "keys",
    ),
    Case(
        "100,001 partitions",
        "in.csv",
        _holding(lambda: b"k,v\n" + b"".join(_numbered(b"%d,1\n", 100_001))),
        "100,000 partitions",
        ("convert", "{}", "out", "--partition-by", "k"),
    ),
    Case(
        "A schema 100,000 deep",
        "in.schema",
        _holding(lambda: b"a " + b"array<" * 100_000 + b"int" + b">" * 100_000),
        "256 deep",
        (*CONVERT, "--schema", "@{}"),
    ),
    Case(
        "A query 100,000 deep",
        "in.hql",
        _holding(lambda: b"SELECT " + b"(" * 100_000 + b"1" + b")" * 100_000),
        "nest",
        ("sql", "-f", "{}"),
    ),
    Case("ORC types 100,000 deep", "in.orc", _orc(lambda: _nested_types(100_000)), "256"),
    Case("Parquet types 2,000 deep", "in.parquet", _nested_parquet, "deep"),
    Case("1,048,577 ORC columns", "in.orc", _orc(lambda: _flat_types(1 << 20)), "1048576"),
    Case("An ORC footer of 10 GiB", "in.orc", _orc(lambda: bytes(MIB), BOMB_MIB), "limit"),
    Case(
        "An ORC footer of 50 million types",
        "in.orc",
        _orc(lambda: _INT_TYPE * 250_000, 200),
        "limit",
    ),
)


def _measure(case: Case, orckit: Orckit, folder: Path) -> tuple[float, float]:
    """The CPU seconds and peak MiB of the refusal."""
    case.write(folder / case.file_name)
    report = folder / "report"
    caps = ["prlimit", f"--cpu={MOST_CPU_SECONDS}", f"--data={4 * MOST_MIB * MIB}"]
    launcher = [sys.executable, "-I", "-S", launch.__file__, str(report), str(orckit.binary)]
    words = [word.format(case.file_name) for word in case.command]
    command = [*caps, *launcher, *words, "--threads=2"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    _, cpu_seconds, peak_kib = map(float, report.read_text().split())
    said = f"status {done.returncode}, {peak_kib / 1024:.0f} MiB: {done.stderr}"
    assert done.returncode in (1, 2) and case.refusal in done.stderr, said
    assert peak_kib < MOST_MIB * 1024, said
    assert {path.name for path in folder.iterdir()} == {case.file_name, report.name}
    return cpu_seconds, peak_kib / 1024


def check_limits(checks: Checks, orckit: Orckit, scratch: Path) -> None:
    results = []
    for case in CASES:
        with checks.check(case.name), tempfile.TemporaryDirectory(dir=scratch) as folder:
            cpu_seconds, peak_mib = _measure(case, orckit, Path(folder))
            results.append((case.name, f"{cpu_seconds:.2f}", f"{peak_mib:.0f}"))
    print_table("Refusals", ["Input", "CPU seconds", "Peak MiB"], results)
