"""pyarrow, which reads and writes ORC with Apache's C++ library."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, feather, orc, parquet

from harness.peers.types import arrow_schema
from harness.shapes import Shape


def convert(shape: Shape, source: Path, target: Path, codec: str, dictionaries: bool) -> None:
    """Text to ORC. Dictionaries, which Hive uses, make it smaller but take longer."""
    schema = arrow_schema(shape.schema)
    table = csv.read_csv(
        source,
        csv.ReadOptions(column_names=[*schema.names, "end"] if shape.dbgen else None),
        csv.ParseOptions(delimiter=shape.delimiter, newlines_in_values=shape.quoted_line_breaks),
        csv.ConvertOptions(
            column_types=schema,
            include_columns=schema.names,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    settings = {"dictionary_key_size_threshold": 0.8} if dictionaries else {"batch_size": 16_384}
    orc.write_table(table, target, compression=codec, **settings)


def write(table: pa.Table, path: Path) -> None:
    """Writes the format that the name asks for, with snappy where it has that."""
    match path.suffix:
        case ".orc":
            orc.write_table(table, path, compression="snappy", batch_size=16_384)
        case ".parquet":
            parquet.write_table(table, path)
        case ".arrow":
            feather.write_feather(table, path, compression="uncompressed")
        case _:
            csv.write_csv(table, path)


def scan(path: Path) -> int:
    """Decodes an ORC file on a thread per core, a stripe at a time, and counts the rows."""

    def read(stripe: int) -> int:
        with pa.memory_map(str(path)) as file:
            return int(orc.ORCFile(file).read_stripe(stripe).num_rows)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(read, range(orc.ORCFile(path).nstripes)))


def footer_rows(path: Path) -> int:
    """The number of rows that an ORC or Parquet file's footer states."""
    if path.suffix == ".parquet":
        return int(parquet.read_metadata(path).num_rows)
    return int(orc.ORCFile(path).nrows)
