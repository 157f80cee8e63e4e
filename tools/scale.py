"""Measures CPU seconds and peak memory at the usual size and at ten times that.

The inputs are made in TMPDIR, which needs 15 GB. pyarrow checks every table that is written.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow.compute
import pyarrow.dataset

from harness import orckit
from harness.markdown import print_table
from harness.orckit import Argument, Orckit
from harness.timing import Timing
from scale_shapes import SHAPES, Shape

# One row in so many passes the filter of the SQL scan, so that printing is not what it measures.
SCANNED_SHARE = 1000


def totals_of_text(folder: Path) -> tuple[int, int, int]:
    """The rows, the sum of the first column, and the rows that the SQL scan keeps."""
    rows = total = kept = 0
    for file in folder.iterdir():
        with file.open("rb") as text:
            for line in text:
                key = int(line[: line.index(b"|")])
                rows, total, kept = rows + 1, total + key, kept + (key % SCANNED_SHARE == 1)
    return rows, total, kept


def totals_of_orc(folder: Path, key: str) -> tuple[int, int]:
    keys = pyarrow.dataset.dataset(folder, format="orc").to_table(columns=[key])[key]
    return len(keys), pyarrow.compute.sum(keys).as_py()


def measure(binary: Orckit, shape: Shape, folder: Path) -> Iterator[tuple[str, Timing]]:
    text, orc, warehouse = folder / "text", folder / "orc", folder / "warehouse"
    text.mkdir()
    orc.mkdir()
    shape.write(text)
    rows, total, kept = totals_of_text(text)
    key, last = shape.columns[0][0], shape.columns[-1][0]
    declared = [f"{name} {kind}" for name, kind in shape.columns]
    (folder / "schema").write_text(",".join(declared))
    schema = ["--schema", f"@{folder / 'schema'}"]

    out: list[Argument] = [orc / "part.orc"]
    definition = f"({','.join(declared)}) STORED AS ORC"
    if shape.partitioned:
        out = [orc, "--force", "--partition-by", last]
        definition = f"({','.join(declared[:-1])}) PARTITIONED BY ({declared[-1]}) STORED AS ORC"
    yield "convert", binary.time("convert", text, *out, *schema, "--codec", shape.codec)
    assert totals_of_orc(orc, key) == (rows, total)
    largest = max(file.stat().st_size for file in orc.rglob("*.orc"))
    print(f"{rows:,} rows; the largest ORC file has {largest:,} bytes")
    yield "schema", binary.time("schema", text)
    yield "cat", binary.time("cat", orc)
    yield "verify --source", binary.time("verify", orc, "--source", text, *schema)
    yield "inspect", binary.time("inspect", orc)
    shutil.rmtree(text)

    def sql(script: str) -> tuple[Timing, int]:
        """Also the lines printed. The script is too long for an argument."""
        (folder / "script").write_text(script)
        with tempfile.TemporaryFile() as printed:
            options = ["--warehouse", str(warehouse), "-f", str(folder / "script")]
            timing = binary.time("sql", *options, stdout=printed)
            printed.seek(0)
            return timing, sum(1 for _ in printed)

    sql(
        f"CREATE EXTERNAL TABLE source {definition} LOCATION '{orc}'; MSCK REPAIR TABLE source;"
        f"CREATE TABLE copy {definition} TBLPROPERTIES ('orc.compress'='{shape.codec}')"
    )
    timing, lines = sql(f"SELECT * FROM source WHERE {key} % {SCANNED_SHARE} = 1")
    assert lines == kept
    yield "SELECT", timing
    yield "INSERT", sql("INSERT INTO copy SELECT * FROM source")[0]
    assert totals_of_orc(warehouse / "copy", key) == (rows, total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    orckit.add_binary_option(parser)
    options = parser.parse_args()
    binary = orckit.find(options.binary, release=True, sql=True)

    def at(name: str, factor: int) -> dict[str, Timing]:
        with tempfile.TemporaryDirectory() as folder:
            return dict(measure(binary, SHAPES[name](factor), Path(folder)))

    header = ["Command", "CPU s", "at 10 times", "Growth", "Peak MiB", "at 10 times"]
    for name in options.shape:
        usual, tenfold = at(name, 1), at(name, 10)
        rows = []
        for command, small in usual.items():
            big = tenfold[command]
            seconds = (f"{timing.cpu_seconds:.2f}" for timing in (small, big))
            peaks = (f"{timing.peak_mib:.0f}" for timing in (small, big))
            rows.append([command, *seconds, f"{big.cpu_seconds / small.cpu_seconds:.1f}", *peaks])
        print_table(name, header, rows)


if __name__ == "__main__":
    main()
