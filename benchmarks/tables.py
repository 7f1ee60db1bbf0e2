"""Estimating the dimension of a table, and reading one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv
import skdim
from problems import noise, surface
from timing import OURS, Race

from somrbf import intrinsic_dimension, read_table

PEERS = {"twonn": skdim.id.TwoNN, "mle": skdim.id.MLE, "correlation": skdim.id.CorrInt}


def dimension_races() -> Iterator[Race]:
    for rows, columns in ((1000, 10), (5000, 50)):
        X = surface(rows, columns)
        for method, peer in PEERS.items():
            contenders = {
                OURS: partial(intrinsic_dimension, X, method),
                "scikit-dimension": lambda p=peer, X=X: p().fit(X).dimension_,
            }
            yield Race(
                f"Dimension, {method}, {rows:,} × {columns}",
                contenders,
                2,
                lambda r: "{:.2f} and {:.2f}".format(*r.values()),
                (1,),
            )
    yield Race(
        "Dimension, 1,000,000 × 10", {OURS: partial(intrinsic_dimension, surface(1_000_000, 10))}, cores=(1,)
    )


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
