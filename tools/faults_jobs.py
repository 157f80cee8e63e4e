"""The commands that faults.py disturbs, each of which replaces old rows with new ones."""

import random
import shutil
import sqlite3
import subprocess
from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset

from harness.orckit import Argument, Orckit

SCHEMA = pa.schema([("id", pa.int64()), ("note", pa.string()), ("grp", pa.int32())])
_COLUMNS = "id BIGINT, note STRING, grp INT"
_AS_CSV = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
_PARTITIONS = 20
_FILES = 8


@dataclass(frozen=True)
class Rows:
    """Rows in the order of their ids, and a folder of CSV files that holds them."""

    table: pa.Table
    folder: Path

    @staticmethod
    def generate(folder: Path, count: int, seed: int) -> "Rows":
        draw = random.Random(seed)
        notes = [f"note {draw.getrandbits(96):x}" for _ in range(count)]
        groups = [draw.randrange(_PARTITIONS) for _ in range(count)]
        table = pa.table([range(count), notes, groups], schema=SCHEMA)
        folder.mkdir()
        plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        for number, batch in enumerate(table.to_batches(-(-count // _FILES))):
            pyarrow.csv.write_csv(batch, folder / f"{number}.csv", plain)
        return Rows(table, folder)


def read_csv(folder: Path) -> pa.Table:
    """The rows of a folder of CSV files, as pyarrow reads them."""
    names = pyarrow.csv.ReadOptions(column_names=SCHEMA.names)
    return _read(folder, pyarrow.dataset.CsvFileFormat(read_options=names))


def _read(path: Path, file_format: object) -> pa.Table:
    dataset = pyarrow.dataset.dataset(path, SCHEMA, file_format, partitioning="hive")
    return dataset.to_table().sort_by("id")


class Job(ABC):
    """One kind of write, in a folder of its own."""

    name: str

    def __init__(self, orckit: Orckit, folder: Path) -> None:
        self.orckit = orckit
        self.folder = folder

    @abstractmethod
    def prepare(self, source: Path) -> list[Argument]:
        """The arguments that replace the output with the rows in the folder `source`."""

    @abstractmethod
    def read(self) -> pa.Table:
        """The output's rows, as pyarrow reads them."""

    def leftovers(self) -> list[Path]:
        """What belongs to no finished run."""
        return list(self.folder.glob(".*"))

    def start(self, source: Path) -> subprocess.Popen[str]:
        words = [str(word) for word in (self.orckit.binary, *self.prepare(source))]
        return subprocess.Popen(words, stderr=subprocess.PIPE, text=True)

    def run(self, source: Path) -> None:
        self.orckit.run(*self.prepare(source))


class Convert(Job):
    name = "convert"
    options: tuple[str, ...] = ()

    def prepare(self, source: Path) -> list[Argument]:
        fixed = ("--force", "--quiet", "--schema", _COLUMNS)
        return ["convert", source, self.folder / "out", *fixed, *self.options]

    def read(self) -> pa.Table:
        return _read(self.folder / "out", "orc")


class PartitionedConvert(Convert):
    name = "convert --partition-by"
    options = ("--partition-by", "grp")


class Statement(Job):
    """A statement that overwrites the table `t`."""

    definition: str

    def __init__(self, orckit: Orckit, folder: Path) -> None:
        super().__init__(orckit, folder)
        self.warehouse = folder / "warehouse"
        self.table = self.warehouse / "t"
        orckit.run(*self.sql(f"CREATE TABLE t {self.definition}"))

    def sql(self, script: str) -> list[Argument]:
        return ["sql", "--warehouse", self.warehouse, "-e", script]

    def query(self) -> pa.Table:
        """The table's rows, as orckit reads them. Opening the warehouse also tidies it."""
        text = self.orckit.run(*self.sql("SELECT id, note, grp FROM t"))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=SCHEMA.names),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(column_types=SCHEMA),
        )
        return table.sort_by("id")

    def leftovers(self) -> list[Path]:
        system = self.warehouse / "_orckit"
        with closing(sqlite3.connect(system / "catalog.sqlite")) as catalog:
            expiring = {self.warehouse / path for path, _ in catalog.execute("SELECT * FROM trash")}
        never_emptied = set(self.warehouse.glob(".Trash/*")) - expiring
        return [*self.table.rglob(".*"), *system.glob("locks/*.commit"), *never_emptied]


class Load(Statement):
    name = "LOAD DATA LOCAL"
    definition = f"({_COLUMNS}) {_AS_CSV}"

    def prepare(self, source: Path) -> list[Argument]:
        return self.sql(f"LOAD DATA LOCAL INPATH '{source}' OVERWRITE INTO TABLE t")

    def read(self) -> pa.Table:
        return read_csv(self.table)


class MovingLoad(Load):
    name = "LOAD DATA"

    def incoming(self, source: Path) -> Path:
        """The copy of `source` that is moved."""
        return self.folder / "incoming" / source.name

    def prepare(self, source: Path) -> list[Argument]:
        shutil.rmtree(self.incoming(source), ignore_errors=True)
        shutil.copytree(source, self.incoming(source))
        return self.sql(f"LOAD DATA INPATH '{self.incoming(source)}' OVERWRITE INTO TABLE t")


class Insert(Statement):
    name = "INSERT OVERWRITE"
    definition = "(id BIGINT, note STRING) PARTITIONED BY (grp INT) STORED AS ORC"

    def prepare(self, source: Path) -> list[Argument]:
        return self.sql(
            f"CREATE EXTERNAL TABLE IF NOT EXISTS {source.name} ({_COLUMNS}) {_AS_CSV}"
            f" LOCATION '{source}';"
            f"INSERT OVERWRITE TABLE t PARTITION (grp) SELECT * FROM {source.name}"
        )

    def read(self) -> pa.Table:
        return _read(self.table, "orc")


JOBS: tuple[type[Job], ...] = (Convert, PartitionedConvert, Load, MovingLoad, Insert)
