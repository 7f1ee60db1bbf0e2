"""Reading a table."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv
from problems import noise
from timing import OURS, Race

from somrbf import read_table


def write_csv(file: Path, megabytes: int) -> None:
    block = pa.table(list(noise(10_000, 10).round(6).T), [f"x{at}" for at in range(10)])
    with pyarrow.csv.CSVWriter(file, block.schema) as writer:
        while file.stat().st_size < 1e6 * megabytes:
            writer.write_table(block)


def reading_races() -> Iterator[Race]:
    with TemporaryDirectory() as folder:
        for megabytes in (10, 100, 1000):
            write_csv(file := Path(folder, "rows.csv"), megabytes)
            readers = {OURS: read_table, "pyarrow": pyarrow.csv.read_csv}
            contenders = {
                name: lambda read=read, file=file: len(read(file)) for name, read in readers.items()
            }
            yield Race(f"Reading {megabytes:,} MB of CSV", contenders, 1 / 1.5 if megabytes == 1000 else None)
