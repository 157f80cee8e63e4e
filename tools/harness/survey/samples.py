"""Seeded tables of awkward shapes, each in every format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from harness import synthetic
from harness.paths import DATA, cached
from harness.peers import arrow
from harness.peers.types import arrow_schema
from harness.synthetic import Maker, Random, Recipe

_MOMENT = "%Y-%m-%d %H:%M:%S%.f"


def _normal(spread: float) -> Maker:
    """All seventeen digits."""
    return lambda random, rows: pl.Series(random.normal(0, spread, rows))


def _tokens(mean_bytes: int) -> Maker:
    """Paths that share a start and end in noise."""

    def tokens(random: Random, rows: int) -> pl.Series:
        noise = [random.bytes(n).hex() for n in random.integers(8, mean_bytes - 30, rows)]
        return "https://cdn.example/" + synthetic.labels(500)(random, rows) + "/" + pl.Series(noise)

    return tokens


def _decimals(whole_digits: int, scale: int) -> Maker:
    def decimals(random: Random, rows: int) -> pl.Series:
        whole = pl.Series(random.integers(-(10**whole_digits), 10**whole_digits, rows))
        fraction = pl.Series(random.integers(0, 10**scale, rows)).cast(pl.String).str.zfill(scale)
        return (whole.cast(pl.String) + "." + fraction).cast(pl.Decimal(38, scale))

    return decimals


def _lists(mean: float, make: Maker) -> Maker:
    def lists(random: Random, rows: int) -> pl.Series:
        ends = np.concatenate([[0], np.cumsum(random.poisson(mean, rows))])
        return pl.Series(pa.LargeListArray.from_arrays(ends, make(random, ends[-1]).to_arrow()))

    return lists


def _structs(**fields: Maker) -> Maker:
    def structs(random: Random, rows: int) -> pl.Series:
        return pl.DataFrame({n: make(random, rows) for n, make in fields.items()}).to_struct()

    return structs


_KEY: Recipe = (("id", "bigint", synthetic.serial), ("kind", "string", synthetic.labels(20)))
_ORDERS: Recipe = (*_KEY, *((f"{name}_0", kind, make) for name, kind, make in synthetic.FEATURES))
_NESTED: Recipe = (
    *_KEY,
    ("tags", "array<string>", _lists(3, synthetic.labels(400))),
    (
        "place",
        "struct<city:string,lat:double,lon:double>",
        _structs(
            city=synthetic.labels(2_000),
            lat=synthetic.doubles(-60, 70, 5),
            lon=synthetic.doubles(-180, 180, 5),
        ),
    ),
    (
        "items",
        "array<struct<sku:string,units:int>>",
        _lists(2.5, _structs(sku=synthetic.codes, units=synthetic.counts(3))),
    ),
)


@dataclass(frozen=True)
class Sample:
    """A table that starts with `id` and `kind`."""

    name: str
    recipe: Recipe
    rows: int
    # As spreadsheets and some databases export it: CRLF, and every value in quotes.
    quoted: bool = False
    files: int = 1

    @property
    def schema(self) -> str:
        return "struct<" + ",".join(f"{name}:{kind}" for name, kind, _ in self.recipe) + ">"

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The formats that can hold it."""
        nested = any("<" in kind for _, kind, _ in self.recipe)
        return ("jsonl", "orc", "parquet", "arrow") + (() if nested else ("csv",))

    def path(self, suffix: str) -> Path:
        """A file, or a folder if there are several. All formats are written on first use."""
        folder = cached(DATA / "survey" / f"{self.name}-{self.rows}", self._write)
        return folder / (suffix if self.files > 1 else f"0.{suffix}")

    def _write(self, folder: Path) -> None:
        whole = synthetic.table(self.recipe, self.rows, seed=314)
        for number, part in enumerate(whole.iter_slices(self.rows // self.files)):
            for suffix in self.suffixes:
                place = folder / suffix if self.files > 1 else folder
                place.mkdir(parents=True, exist_ok=True)
                self._write_part(part, place / f"{number}.{suffix}")

    def _write_part(self, part: pl.DataFrame, path: Path) -> None:
        if path.suffix == ".csv":
            part.write_csv(
                path,
                quote_style="always" if self.quoted else "necessary",
                line_terminator="\r\n" if self.quoted else "\n",
                datetime_format=_MOMENT,
            )
        elif path.suffix == ".jsonl":
            # Polars puts decimals in quotes, which only some readers take.
            path.write_text(re.sub(r'"(-?\d+\.\d+)"', r"\1", part.write_ndjson()))
        else:
            arrow.write(part.to_arrow().cast(arrow_schema(self.schema)), path)


def _many(
    count: int, recipe: Recipe, change: Callable[[Maker], Maker] = lambda make: make
) -> Recipe:
    return (*_KEY, *((f"{n}_{i}", k, change(m)) for i in range(count) for n, k, m in recipe))


_DENSE: Recipe = (
    *_KEY,
    ("email", "string", synthetic.emails),
    ("note", "string", synthetic.prose(6)),
    ("day", "date", synthetic.dates),
    ("seen_at", "timestamp", synthetic.moments),
    ("amount", "decimal(12,2)", synthetic.money),
    ("units", "int", synthetic.counts(20)),
    ("ratio", "double", synthetic.doubles(0, 100, 4)),
)
_WIDE_DECIMALS: Recipe = (
    ("wei", "decimal(38,18)", _decimals(9, 18)),
    ("balance", "decimal(38,10)", _decimals(15, 10)),
    ("price", "decimal(38,4)", _decimals(5, 4)),
)

SAMPLES = {
    sample.name: sample
    for sample in (
        Sample("sparse", _many(4, synthetic.FEATURES, lambda m: synthetic.nulls(0.93, m)), 250_000),
        Sample("long", _many(2, (("url", "string", _tokens(200)),)), 150_000),
        Sample("doubles", _many(10, (("x", "double", _normal(1000)),)), 400_000),
        Sample("decimals", _many(2, _WIDE_DECIMALS), 500_000),
        Sample("nested", _NESTED, 400_000),
        Sample("quoted", _DENSE, 510_000, quoted=True),
        Sample("files", _ORDERS, 200_000, files=1_000),
        Sample("small", _ORDERS, 10_000),
    )
}
