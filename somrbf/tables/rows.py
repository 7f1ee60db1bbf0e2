"""A table's rows of data: named columns, and nothing from above, between or below them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Integers
from somrbf.core.errors import InputError
from somrbf.tables import limits
from somrbf.tables.grids import BATCH_BYTES, BATCH_ROWS, Grid, too_many_cells
from somrbf.tables.header import find_header
from somrbf.tables.limits import check_limit
from somrbf.tables.names import counted, distinct_names, listed, positional_name, quoted, tidy
from somrbf.tables.notations import Column, looks_like_value
from somrbf.tables.options import ReadOptions

_TOTAL = r"(?:grand |sub)?totals?|sum|summe|gesamt|average|avg|mean"
_STATISTIC = r"min|max|minimum|maximum|median|count|sd|std|st\.? ?dev|std\.? dev"


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one file. Columns are text, except those that Parquet has typed."""

    file: Path
    cells: pa.Table
    row_numbers: Integers
    has_header: bool
    notes: list[str]
    is_text: bool = True
    separator: str = ""


def grid_chunks(file: Path, grid: Grid, options: ReadOptions) -> Iterator[Chunk]:
    header = find_header(grid, options, file.name)
    if not header.names:
        raise InputError(f"{file.name} holds no table. Check the file.")
    width = len(header.names)
    given = [name or positional_name(at) for at, name in enumerate(header.names)]
    names, notes = distinct_names(given), [grid.note, *header.notes]
    if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
        notes.append(f"Some names repeat, so the later columns are called {listed(renamed)}.")
    last_named = max((at for at, name in enumerate(header.names) if name), default=width - 1)
    tallies: dict[str, tuple[int, int]] = {}  # for each note, how many rows and the first of them
    done = 0
    for block, following in pairwise(chain(_gathered(grid.blocks, file), [None])):
        assert block is not None
        skipped = min(len(block), max(0, header.first_row - done))
        numbers = np.arange(done + 1 + skipped, done + 1 + len(block))
        done += len(block)
        block = block.slice(skipped)
        empty = _blank_rows(block.columns, len(block))
        short = block.column(last_named).is_null().to_numpy() & ~empty
        comments = np.zeros_like(short)
        if short.any() or grid.is_aligned:
            marked = pc.starts_with(block.column(0), "#").fill_null(False).to_numpy()
            comments = marked & (short | pc.equal(block.column(0), "#").fill_null(False).to_numpy())
        repeats = _repeats(block, header.names)
        keep = ~(empty | comments | repeats)
        footer = _footer(block, keep, short) if following is None else []
        keep[footer] = False
        _check_rows(file, block, numbers, keep & short & grid.is_aligned, keep, width)
        for what, rows in {
            _EMPTY: empty,
            _COMMENTS: comments,
            _REPEATS: repeats,
            _SHORT: short & keep,
        }.items():
            if rows.any():
                count, first = tallies.get(what, (0, numbers[rows][0]))
                tallies[what] = (count + int(rows.sum()), first)
        for at in footer:
            text = quoted(tidy(" ".join(_row(block, at))))
            notes.append(f"Skipped row {numbers[at]} as a total or a footnote: {text}.")
        if following is None:
            notes += [what.format(counted(n, "row"), first) for what, (n, first) in tallies.items()]
        cells = pa.table(block.columns[:width], names=names)
        cells = cells if keep.all() else cells.filter(keep)
        yield Chunk(file, cells, numbers[keep], header.is_present, notes, separator=grid.separator)
        notes = []


_EMPTY = "Skipped {} of blank cells, from row {}."
_COMMENTS = "Skipped {} of comments, from row {}."
_REPEATS = "Skipped {} where the header repeats, from row {}."
_SHORT = "Found {} with too few cells, from row {}; the last columns are missing there."


def _gathered(blocks: Iterable[pa.Table], file: Path) -> Iterator[pa.Table]:
    """Blocks large enough to be quick. A small last one joins its neighbour, so a footer stays whole."""
    room, unpacked = limits.unpacked_limit(file.stat().st_size), 0
    held: list[pa.Table] = []
    rows = size = 0
    for block in blocks:
        if (rows >= BATCH_ROWS or size >= BATCH_BYTES) and len(block) > 20:
            yield pa.concat_tables(held)
            held, rows, size = [], 0, 0
        held.append(block)
        added = block.get_total_buffer_size()
        rows, size, unpacked = rows + len(block), size + added, unpacked + added
        check_limit(file.name, unpacked, room, "bytes unpacked")
    yield pa.concat_tables(held)


def _blank_rows(columns: list[Column], rows: int) -> Flags:
    blank = np.ones(rows, bool)
    for column in columns:
        if not blank.any():
            break
        blank &= pc.or_(pc.utf8_is_space(column), pc.equal(column, "")).fill_null(True).to_numpy()
    return blank


def _repeats(block: pa.Table, names: list[str]) -> Flags:
    """The rows that repeat the header, as they do where exports were joined end to end."""
    # A row of data may well equal a header of numbers, or a header of one word.
    same = np.full(len(block), sum(not looks_like_value(name) for name in names if name) > 1)
    for column, name in zip(block.columns, names, strict=False):
        if name and same.any():
            same &= pc.is_in(column, pa.array([name, f" {name}", f"\ufeff{name}"])).to_numpy()
    return same


def _row(block: pa.Table, at: int) -> list[str]:
    return [column[at].as_py() or "" for column in block.columns]


def _footer(block: pa.Table, keep: Flags, short: Flags) -> list[int]:
    """The last rows, if they are totals or lone notes."""
    found: list[int] = []
    is_sure = False
    for at in map(int, np.flatnonzero(keep)[:0:-1][:10]):
        filled = [(column, cell) for column, cell in enumerate(_row(block, at)) if cell.strip()]
        words = [(column, cell) for column, cell in filled if not looks_like_value(cell)]
        if not words:
            break
        column, word = words[0]
        label = re.fullmatch(rf"({_TOTAL}|{_STATISTIC}):?", word.strip(), re.IGNORECASE)
        is_remark = len(filled) == 1 and block.num_columns > 1
        if not (label or is_remark) or pc.sum(pc.equal(block.column(column), word)).as_py() > 1 + is_remark:
            break
        found.insert(0, at)
        set_apart = is_remark and (short[at] or not keep[at - 1])
        is_sure |= set_apart or bool(label and re.fullmatch(_TOTAL, label[1], re.IGNORECASE))
    return found if is_sure else []


def _check_rows(
    file: Path, block: pa.Table, numbers: Integers, gapped: Flags, keep: Flags, width: int
) -> None:
    if (long := keep & ~_blank_rows(block.columns[width:], len(block))).any():
        raise too_many_cells(file.name, numbers[long][0])
    if gapped.any():
        raise InputError(
            f"Row {numbers[gapped][0]} of {file.name} has fewer than {width} cells, and spaces do not show "
            "which is missing. Write NA in each gap, and put quotes around names that hold a space."
        )
    # A quote that is never closed takes the rest of the file into one cell.
    if len(block) and any(cell.endswith(("\n", "\r")) and cell.count("\n") > 1 for cell in _row(block, -1)):
        raise InputError(f"Row {numbers[-1]} of {file.name} opens a quote that never closes. Correct it.")
