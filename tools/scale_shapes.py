"""The inputs of scale.py, each at its usual size and at ten times that."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import tpch


@dataclass(frozen=True)
class Shape:
    """Text with `|` between its fields and no header. Its first column is an integer."""

    columns: tuple[tuple[str, str], ...]
    # Fills a folder.
    write: Callable[[Path], None]
    # The last column, if it names the partitions.
    partitioned: bool = False
    codec: str = "zlib"


def lineitem(factor: int) -> Shape:
    """TPC-H's lineitem at scale 1 or 10."""
    return Shape(tpch.LINEITEM_COLUMNS, lambda to: tpch.write_table(to / "lineitem.tbl", factor))


def large(factor: int) -> Shape:
    """Long random strings, so that ten times makes one ORC file of more than 4 GiB."""

    def write(folder: Path) -> None:
        draw = random.Random(1)
        with (folder / "large.psv").open("w") as text:
            for id in range(470_000 * factor):
                text.write(f"{id}|x{draw.randbytes(500).hex()}\n")

    return Shape((("id", "bigint"), ("payload", "string")), write, codec="none")


def columns(factor: int) -> Shape:
    """1,000 or 10,000 columns of integers, decimals, dates and words, in 3,000 rows."""
    kinds = ("bigint", "decimal(9,2)", "date", "string")
    groups = 250 * factor

    def write(folder: Path) -> None:
        draw = random.Random(2)
        number = draw.randrange
        cells = [
            f"{number(10**6)}|{number(10**5) / 100:.2f}|2024-01-{number(10, 29)}|w{number(50)}"
            for _ in range(100_000)
        ]
        with (folder / "wide.psv").open("w") as text:
            text.writelines("|".join(draw.choices(cells, k=groups)) + "\n" for _ in range(3000))

    return Shape(tuple((f"c{index}", kinds[index % 4]) for index in range(4 * groups)), write)


def files(factor: int) -> Shape:
    """1,000 or 10,000 files of 200 rows, each of which becomes a partition."""

    def write(folder: Path) -> None:
        for part in range(1000 * factor):
            rows = (f"{id}|note {id}|{part}\n" for id in range(200 * part, 200 * (part + 1)))
            (folder / f"{part:05}.psv").write_text("".join(rows))

    return Shape((("id", "bigint"), ("note", "string"), ("part", "int")), write, partitioned=True)


SHAPES = {shape.__name__: shape for shape in (lineitem, large, columns, files)}
