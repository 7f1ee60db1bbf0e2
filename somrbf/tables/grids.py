"""A text file or a sheet as rows of text, from the first row of its table on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

import pyarrow as pa

from somrbf.tables.header import Layout

HEAD_ROWS = 2000  # in which the table must start
BATCH_ROWS = 100_000
BATCH_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Grid:
    """In `blocks`, a short row ends in nulls. A column past the layout's holds the rest of a long row."""

    layout: Layout | None  # None if there is no table
    blocks: Iterator[pa.Table]
    notes: list[str]
    separator: str = ""
    percent_columns: frozenset[int] = frozenset()  # where a sheet stores 0.4 and shows 40%


def blocks_of(rows: Iterable[list[str]], width: int) -> Iterator[pa.Table]:
    rows = (row if len(row) <= width else [*row[:width], " ".join(row[width:])] for row in rows)
    while block := list(islice(rows, min(BATCH_ROWS, 1_000_000 // width))):
        columns = zip_longest([None] * width, *block)
        yield pa.table({str(at): pa.array(cells[1:], pa.string()) for at, cells in enumerate(columns)})
