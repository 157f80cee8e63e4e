"""Each peer's way to read one format and write another. `None` is a job that it does not have."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyarrow import csv, dataset

from harness.peers import arrow, clickhouse, duck
from harness.peers.types import arrow_schema
from harness.survey.samples import Sample

Job = Callable[[], object] | None

_CLICKHOUSE_FORMATS = {
    "csv": "CSVWithNames",
    "jsonl": "JSONEachRow",
    "orc": "ORC",
    "parquet": "Parquet",
    "arrow": "Arrow",
}


def pattern(sample: Sample, suffix: str) -> Path:
    """The file, or a glob of the files."""
    return sample.path(suffix) / f"*.{suffix}" if sample.files > 1 else sample.path(suffix)


def _clickhouse_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"Array({_clickhouse_type(kind.value_type)})"
    if pa.types.is_struct(kind):
        return f"Tuple({', '.join(f'{f.name} {_clickhouse_type(f.type)}' for f in kind)})"
    if pa.types.is_decimal(kind):
        return f"Nullable(Decimal({kind.precision}, {kind.scale}))"
    names = {"date32[day]": "Date32", "timestamp[ns]": "DateTime64(6, 'UTC')"}
    return f"Nullable({names.get(str(kind), str(kind).title())})"


def clickhouse_table(sample: Sample, suffix: str) -> str:
    """What follows FROM."""
    columns = ", ".join(f"{f.name} {_clickhouse_type(f.type)}" for f in arrow_schema(sample.schema))
    structure = f", $${columns}$$" if suffix in ("csv", "jsonl") else ""
    return f"file('{pattern(sample, suffix)}', {_CLICKHOUSE_FORMATS[suffix]}{structure})"


def _duckdb_table(sample: Sample, suffix: str) -> str | None:
    empty = duck.connection().from_arrow(arrow_schema(sample.schema).empty_table())
    kinds = (str(kind).removesuffix("_NS") for kind in empty.types)
    path, columns = pattern(sample, suffix), dict(zip(empty.columns, kinds, strict=True))
    return {
        "csv": f"read_csv('{path}', auto_detect = false, header = true, columns = {columns})",
        "jsonl": f"read_ndjson('{path}', columns = {columns})",
        "parquet": f"read_parquet('{path}')",
    }.get(suffix)


def _clickhouse(sample: Sample, suffix: str, target: Path) -> Job:
    return partial(
        clickhouse.query,
        f"INSERT INTO FUNCTION file('{target}', {_CLICKHOUSE_FORMATS[target.suffix[1:]]})"
        f" SELECT * FROM {clickhouse_table(sample, suffix)}"
        " SETTINGS output_format_orc_compression_method = 'snappy',"
        " output_format_parquet_compression_method = 'snappy',"
        " output_format_arrow_compression_method = 'none'",
    )


def _duckdb(sample: Sample, suffix: str, target: Path) -> Job:
    table = _duckdb_table(sample, suffix)
    if table is None or target.suffix in (".orc", ".arrow"):
        return None
    return partial(duck.connection().execute, f"COPY (FROM {table}) TO '{target}'")


def _polars(sample: Sample, suffix: str, target: Path) -> Job:
    if "orc" in (suffix, target.suffix[1:]):
        return None
    schema = pl.Schema(arrow_schema(sample.schema))
    scans: dict[str, Callable[[Path], pl.LazyFrame]] = {
        "csv": partial(pl.scan_csv, schema=schema),
        "jsonl": partial(pl.scan_ndjson, schema=schema),
        "parquet": pl.scan_parquet,
        "arrow": pl.scan_ipc,
    }
    sinks: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
        ".csv": pl.LazyFrame.sink_csv,
        ".jsonl": pl.LazyFrame.sink_ndjson,
        ".parquet": partial(pl.LazyFrame.sink_parquet, compression="snappy"),
        ".arrow": pl.LazyFrame.sink_ipc,
    }
    return lambda: sinks[target.suffix](scans[suffix](pattern(sample, suffix)), target)


def _pyarrow(sample: Sample, suffix: str, target: Path) -> Job:
    if target.suffix == ".jsonl":
        return None
    schema = arrow_schema(sample.schema)
    text = dataset.CsvFileFormat(
        convert_options=csv.ConvertOptions(column_types=schema, strings_can_be_null=True)
    )
    source_format = {"csv": text, "jsonl": "json"}.get(suffix, suffix)
    return lambda: arrow.write(
        dataset.dataset(sample.path(suffix), schema, source_format).to_table(), target
    )


CONVERTERS = {"ClickHouse": _clickhouse, "DuckDB": _duckdb, "Polars": _polars, "pyarrow": _pyarrow}
