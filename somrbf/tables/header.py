"""Where a table starts among a file's first rows, and what its columns are called."""

from dataclasses import dataclass
from statistics import median_high, mode

import numpy as np

from somrbf.tables.conversion import numbers_among
from somrbf.tables.grids import Grid
from somrbf.tables.names import counted, quoted, tidy
from somrbf.tables.notations import MISSING_VALUES, looks_like_value
from somrbf.tables.options import ReadOptions


@dataclass(frozen=True)
class Header:
    names: list[str]  # one for each column; "" where it has none
    is_present: bool
    first_row: int  # of the data, counted from 0
    notes: list[str]


def find_header(grid: Grid, options: ReadOptions) -> Header:
    """A header has words above columns of values. Titles may stand above it, and units below."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(grid.head)}
    rows = {at: row for at, row in rows.items() if at >= (options.skip_rows or 0) and any(row)}
    if not rows:
        return Header([], False, len(grid.head), [])
    if grid.is_aligned:
        rows = {at: row[1:] if row[0] in ("#", "%") else row for at, row in rows.items()}
    body = list(rows.values())[len(rows) // 2 :][-30:]
    span = median_high(sum(map(bool, row)) for row in body)
    gaps = {*MISSING_VALUES, *(code.lower() for code in options.missing)}
    valued = [at for at in range(max(map(len, body))) if _holds_values(_cells(body, at), gaps)]

    def tally(row: list[str]) -> tuple[int, int]:
        """How many values and words a row has in the columns of values."""
        cells = [row[at] for at in valued if at < len(row) and row[at].lower() not in gaps]
        values = sum(map(looks_like_value, cells))
        return values, len(cells) - values

    wide = [at for at, row in rows.items() if sum(map(bool, row)) > span / 2] or list(rows)
    complete = (at for at in wide if sum(map(bool, rows[at])) >= span and not tally(rows[at])[1])
    surely_data = next((at for at in complete if tally(rows[at])[0]), len(grid.head))
    worded = [at for at in wide if at < surely_data and tally(rows[at])[1]]
    if options.skip_rows is not None:
        top = next(iter(rows))
        wide, worded = [top], [top] if top in worded else []
    if worded:
        # Of rows that follow each other, group names repeat and so do units, while column names differ.
        last = max(at for at in worded if at == worded[0] or tally(rows[at])[1] > tally(rows[at])[0])
        block = [at for at in worded if at <= last and all(row in rows for row in range(at, last))]
        top = max(block, key=lambda at: _naming_score(rows[at], at == block[0]))
    else:
        top = wide[0]
    is_present = bool(worded) or not valued or _is_axis(rows[top], body, valued)
    if options.header is not None:
        is_present = options.header
    if not is_present and options.skip_rows is None:
        width = mode(map(len, body))
        top = min([top, *(at for at in rows if at < top and len(rows[at]) == width and tally(rows[at])[0])])

    notes = []
    if above := [row for row in grid.head[:top] if any(map(str.strip, row))]:
        start = quoted(" ".join(above[0]).strip())
        notes.append(f"Skipped {counted(top, 'row')} above the table, starting with {start}.")
    elif top:
        notes.append(f"Skipped {counted(top, 'empty row')} above the table.")
    if not is_present:
        notes.append("There is no header, so columns are named by position; --header says otherwise.")
        return Header([""] * mode(map(len, body)), False, top, notes)
    first_row = top + 1
    while (
        first_row in rows and first_row < surely_data and _is_units(rows[first_row], *tally(rows[first_row]))
    ):
        units = quoted(" ".join(rows[first_row]).strip())
        notes.append(f"Skipped row {first_row + 1} as units or a second header: {units}.")
        first_row += 1
    return Header([tidy(name) for name in rows[top]], True, first_row, notes)


def _cells(rows: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row)]


def _holds_values(cells: list[str], gaps: set[str]) -> bool:
    cells = [cell for cell in cells if cell.lower() not in gaps]
    return bool(cells) and sum(map(looks_like_value, cells)) > 0.7 * len(cells)


def _naming_score(row: list[str], is_first: bool) -> tuple[int, bool]:
    names = {cell for cell in row if cell and cell[0] not in "([" and not cell.endswith(":")}
    return len(names), is_first and not row[0].startswith("#")


def _is_units(row: list[str], values: int, words: int) -> bool:
    """One word may be a stray in the first row of data, unless it stands alone or in brackets."""
    return words > 2 * values and (words > 1 or sum(bool(cell) and cell[0] not in "([" for cell in row) <= 1)


def _is_axis(row: list[str], body: list[list[str]], valued: list[int]) -> bool:
    """Whether a row of numbers, unlike the rows below, rises or falls in even steps, as wavelengths do."""

    def is_even(cells: list[str]) -> bool:
        steps = np.diff(numbers_among([cells[at] for at in valued if at < len(cells)]))
        return len(steps) >= 3 and steps[0] != 0 and bool(np.allclose(steps, steps[0], rtol=0.2, atol=0))

    return is_even(row) and not any(map(is_even, body))
