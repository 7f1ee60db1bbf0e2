"""A text file or a sheet as rows of text, before anything is known of its header."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

import pyarrow as pa

from somrbf.core.errors import InputError

HEAD_ROWS = 400
BATCH_ROWS = 100_000
BATCH_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Grid:
    """`blocks` hold every row, those of `head` included. Cells past the end of a short row are null."""

    head: list[list[str]]
    blocks: Iterator[pa.Table]
    note: str
    separator: str = ""

    @property
    def is_aligned(self) -> bool:
        """Split at runs of spaces, where a gap leaves no trace of its column."""
        return self.separator == " "


def blocks_of(rows: Iterable[list[str]], width: int, file: str) -> Iterator[pa.Table]:
    rows, done = iter(rows), 0
    while block := list(islice(rows, min(BATCH_ROWS, 1_000_000 // width))):
        for number, row in enumerate(block, done + 1):
            if any(row[width:]):
                raise too_many_cells(file, number)
        columns = islice(zip_longest([None] * width, *block), width)
        yield pa.table({str(at): pa.array(cells[1:], pa.string()) for at, cells in enumerate(columns)})
        done += len(block)


def too_many_cells(file: str, row: int) -> InputError:
    return InputError(
        f"Row {row} of {file} has more cells than the table has columns. "
        "Put quotes around any cell that holds the separator, or pass --separator or --skip-rows."
    )
