"""Where a table starts among a file's first rows, and what its columns are called."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress, zip_longest
from statistics import median_high, mode

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.tables.grids import Grid
from somrbf.tables.inference import numbers_among
from somrbf.tables.names import counted, quoted, tidy
from somrbf.tables.notations import MISSING_VALUES, looks_like_value
from somrbf.tables.options import ReadOptions


@dataclass(frozen=True)
class Header:
    names: list[str]  # one for each column; "" where it has none
    is_present: bool
    first_row: int  # of the data, counted from 0
    notes: list[str]


@dataclass(frozen=True)
class _Row:
    """A row's cells, and what it has in the columns that hold values further down."""

    cells: list[str]
    is_comment: bool
    valued: list[bool]
    is_value: Callable[[str], bool | None]  # None for a gap

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in compress(self.cells, self.valued) if self.is_value(cell)]

    @cached_property
    def words(self) -> list[str]:
        return [cell for cell in compress(self.cells, self.valued) if self.is_value(cell) is False]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def steps(self) -> Floats:
        return np.diff(np.clip(numbers_among(self.values), -1e300, 1e300))  # inf - inf would warn

    def could_name(self) -> bool:
        """Words above values, and not a stray among them: numbers in a header are in order."""
        if not self.words:
            return False
        return len(self.words) >= len(self.values) or abs(np.sign(self.steps).sum()) == len(self.values) - 1

    def is_axis(self) -> bool:
        """Numbers in even steps, as wavelengths are."""
        steps = self.steps
        return len(steps) >= 3 and steps[0] != 0 and bool(np.allclose(steps, steps[0], rtol=0.2, atol=0))

    def is_units(self) -> bool:
        """One word may be a stray in a row of data, unless it stands alone or in brackets."""
        bare = [cell for cell in self.cells if cell.strip("-–—") and cell[0] not in "(["]
        return not self.values and (len(self.words) > 1 or bare == self.words or not bare)

    def names(self) -> set[str]:
        words = {cell for cell in self.cells if cell and not looks_like_value(cell)}
        return {word for word in words if word[0] not in "([" and not word.endswith(":")}


def find_header(grid: Grid, options: ReadOptions, file: str) -> Header:
    """A header has words above columns of values. Titles may stand above it, and units below."""
    rows, body = _examine(grid, options)
    if not rows:
        return Header([], False, 0, [])
    width = mode(len(row.cells) for row in body)
    top = next(iter(rows)) if options.skip_rows is not None else _top(rows, body, width)
    is_present = options.header
    if is_present is None:
        is_axis = rows[top].is_axis() and not any(row.is_axis() for row in body)
        is_present = rows[top].could_name() or is_axis or not any(row.values for row in body)
    notes = []
    if top:
        above = tidy(" ".join(cell for row in grid.head[:top] for cell in row))
        notes.append(f"Skipped {counted(top, 'row')} above the table: {quoted(above)}.")
    if not is_present:
        if options.header is None and grid.separator == "," and _is_cut_at_decimals(rows.get(top - 1), body):
            raise InputError(
                f"Row {top + 1} of {file} has more cells than row {top} has names. If its commas are decimal "
                f"marks, put semicolons between the columns and pass --separator semicolon. If row {top} "
                "is a title, pass --no-header."
            )
        notes.append("There is no header, so columns are named by position; --header says otherwise.")
        return Header([""] * width, False, top, notes)
    first_row = top + 1
    while first_row in rows and any(row.values for row in body) and rows[first_row].is_units():
        units = quoted(tidy(" ".join(rows[first_row].cells)))
        notes.append(f"Skipped row {first_row + 1} as units or a second header: {units}.")
        first_row += 1
    return Header([tidy(name) for name in rows[top].cells], True, first_row, notes)


def _is_cut_at_decimals(above: _Row | None, body: list[_Row]) -> bool:
    """Whether the row above could name the columns, were every other comma a decimal mark."""
    if above is None or above.is_comment:
        return False
    cells = [cell for row in body for cell in row.cells]
    is_wider = len(above.cells) < max(len(row.cells) for row in body) <= 2 * len(above.cells)
    return is_wider and all(cell.removeprefix("-").isdecimal() for cell in cells)


def _examine(grid: Grid, options: ReadOptions) -> tuple[dict[int, _Row], list[_Row]]:
    """The rows that are not blank, by position, and the last of them, which show what data looks like."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(grid.head)}
    rows = {at: row for at, row in rows.items() if at >= (options.skip_rows or 0) and any(row)}
    comments = {at for at, row in rows.items() if row[0].startswith("# ")}
    if grid.is_aligned:
        comments = {at for at, row in rows.items() if row[0] in ("#", "%")}
        rows = {at: row[1:] if at in comments else row for at, row in rows.items()}
    body = list(rows)[len(rows) // 2 :][-30:]
    gaps = {*MISSING_VALUES, *(code.lower() for code in options.missing)}

    @cache
    def verdict(cell: str) -> bool | None:
        return None if cell.lower() in gaps else looks_like_value(cell)

    columns = zip_longest(*(map(verdict, rows[at]) for at in body))
    valued = [column.count(True) > 2 * column.count(False) for column in columns]
    examined = {at: _Row(row, at in comments, valued, verdict) for at, row in rows.items()}
    return examined, [examined[at] for at in body]


def _top(rows: dict[int, _Row], body: list[_Row], width: int) -> int:
    """The header's position, or that of the first row of data if there is no header."""
    rows = {at: row for at, row in rows.items() if not row.is_comment or len(row.cells) == width} or rows
    usual = median_high(row.filled for row in body)
    whole = (at for at, row in rows.items() if row.filled >= usual and row.values and not row.words)
    surely_data = next(whole, max(rows))
    rows = {at: row for at, row in rows.items() if at <= surely_data}
    wide = [at for at, row in rows.items() if row.filled > usual / 2]
    data = [at for at, row in rows.items() if row.values and not row.could_name()]
    worded = [at for at in wide if rows[at].could_name()]
    if not worded:
        return min([*wide, *(at for at in data if len(rows[at].cells) == width)], default=min(rows))
    # Rows of data may have stray words too, but they have values as well.
    last = max((at for at in worded if not rows[at].values), default=worded[0])
    block = [at for at in worded if at <= last and all(between in rows for between in range(at, last))]

    def likeness(at: int) -> tuple[bool, int, int]:
        """Group names above a header repeat, as units below it do. In comments, the names come last."""
        return (
            len(rows[at].cells) <= width,
            len(rows[at].names()),
            at - last if rows[at].is_comment else last - at,
        )

    return max(block, key=likeness)
