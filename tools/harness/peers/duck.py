"""DuckDB."""

from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from harness.shapes import Shape


@cache
def connection() -> duckdb.DuckDBPyConnection:
    """One in-memory database for the whole run."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    return database


def fetch(sql: str) -> list[tuple[Any, ...]]:
    """The rows of a query."""
    return connection().execute(sql).fetchall()


def convert(shape: Shape, source: Path, target: Path, codec: str) -> None:
    """Text to Parquet."""
    text = (
        f"read_csv('{source}', auto_detect = false, delim = '{shape.delimiter}',"
        f" header = {not shape.dbgen}, quote = '\"', escape = '\"',"
        f" columns = {dict(shape.columns)})"
    )
    compression = "gzip" if codec == "zlib" else codec
    connection().execute(f"COPY (FROM {text}) TO '{target}' (COMPRESSION {compression})")


def scan(path: Path) -> int:
    """Decodes a Parquet file and counts the rows."""
    sql = f"SELECT count(*), any_value(COLUMNS(*)) FROM '{path}'"
    return int(fetch(sql)[0][0])
