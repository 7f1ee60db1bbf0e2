"""A table's rows of data: named columns, and nothing from above, between or below them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Integers
from somrbf.core.errors import InputError
from somrbf.tables import limits
from somrbf.tables.body import QUANTITY, WORD, Row
from somrbf.tables.grids import BATCH_BYTES, BATCH_ROWS, Grid
from somrbf.tables.header import Layout
from somrbf.tables.limits import check_limit
from somrbf.tables.names import counted, distinct_names, listed, name_key, positional_name
from somrbf.tables.notations import Column
from somrbf.tables.plain_numbers import empty_rows
from somrbf.tables.summaries import Summaries

# What a row is, if it is not data. Notes quote no cell, since they reach reports and a cell may be private.
_NOTES = (
    "",
    "Skipped {} of blank cells, from row {}.",
    "Skipped {} of comments, from row {}.",
    "Skipped {} where the header repeats, from row {}.",
    "Skipped {} of titles, legends or other text, from row {}.",
    "Skipped {} of another table, from row {}.",
    "Skipped {} of totals or other statistics, from row {}.",
    "Found {} with too few cells, from row {}; the last columns are missing there.",
)
DATA, BLANK, COMMENT, HEADER, TEXT, OTHER_TABLE, SUMMARY, SHORT = range(len(_NOTES))


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one file. Columns are text, unless the format has types of its own."""

    file: Path
    cells: pa.Table
    row_numbers: Integers
    has_header: bool
    notes: list[str]
    is_text: bool = True
    separator: str = ""
    units: dict[str, str] = field(default_factory=dict)  # by column, if not in its cells
    percent_columns: Collection[str] = ()  # where a sheet stores 0.4 and shows 40%


def grid_chunks(file: Path, grid: Grid) -> Iterator[Chunk]:
    if not (layout := grid.layout):
        raise InputError(f"{file.name} holds no table. Check the file.")
    given = [name or positional_name(at) for at, name in enumerate(layout.names or [""] * layout.width)]
    names, notes = distinct_names(given), [*grid.notes, *_header_notes(layout)]
    if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
        notes.append(f"Some names repeat, so the later columns are called {listed(renamed)}.")
    units = {name: unit for name, unit in zip(names, layout.units, strict=False) if unit not in ("", name)}
    classifier, summaries = _RowClassifier(layout), Summaries(layout.body)
    tallies: dict[int, tuple[int, int]] = {}  # for each note, how many rows and the first of them
    body, done = layout.body, layout.first_row
    for block, following in pairwise(chain(_gathered(grid.blocks, file, layout.width), [None])):
        assert block is not None
        numbers = np.arange(done + 1, done + 1 + len(block))
        done += len(block)
        short = np.zeros(len(block), bool)
        if (last := block.column(body.min_width - 1)).type != pa.string():  # plain numbers
            keep = ~empty_rows(block)
            roles: Integers = ~keep * np.int8(BLANK)
        else:
            short = last.is_null().to_numpy() if last.null_count else short
            roles, misplaced = classifier.classify(block, short, following is None)
            roles[summaries.find(block, roles == DATA, misplaced, following is None)] = SUMMARY
            keep = roles == DATA
            if body.is_aligned and not body.has_values[-1] and block.num_columns > layout.width:
                block = _with_whole_labels(block)
            _check_rows(file, block, numbers, keep & short & body.is_aligned, keep, len(names))
        roles[keep & short] = SHORT
        for role in np.unique(roles[roles != DATA]).tolist():
            count, first = tallies.get(role, (0, numbers[roles == role][0]))
            tallies[role] = (count + int((roles == role).sum()), first)
        if following is None:
            notes += [_NOTES[role].format(counted(n, "row"), first) for role, (n, first) in tallies.items()]
        cells = pa.table(block.columns[: len(names)], names=names)
        yield Chunk(
            file,
            cells if keep.all() else cells.filter(keep),
            numbers[keep],
            bool(layout.names),
            notes,
            separator=grid.separator,
            units=units,
            percent_columns=[names[at] for at in sorted(grid.percent_columns) if at < len(names)],
        )
        notes = []


def _header_notes(layout: Layout) -> Iterator[str]:
    top = layout.first_row if layout.header_row is None else layout.header_row
    if top:
        yield f"Skipped {counted(top, 'row')} above the table."
    if layout.header_row is None:
        yield "There is no header, so columns are named by position; --header says otherwise."
    if layout.units_row is not None:
        yield f"Read row {layout.units_row + 1} as units."
    if between := [at for at in range(top + 1, layout.first_row) if at != layout.units_row]:
        yield f"Skipped {counted(len(between), 'row')} between the names and the data."


@dataclass
class _RowClassifier:
    """Tells data from all else, in the order of the file. Only rows that look unusual are examined."""

    layout: Layout
    previous: int = DATA  # the role of the row before
    other_extent: int = 0  # of the other table that the rows now belong to, if any
    header_rows: set[tuple[str, ...]] = field(init=False)
    preamble_keys: set[str] = field(init=False)

    def __post_init__(self) -> None:
        above, top = self.layout.above, self.layout.header_row
        top = len(above) if top is None else top
        # A row of data may well equal a header of numbers, or a header of one label.
        header = [row for row in above[top:] if self.layout.body.words_in(row) or row.kinds.count(WORD) > 1]
        self.header_rows = set(map(_spelling, header))
        self.preamble_keys = {row.cells[0] for row in above[:top] if row.kinds[:1] == WORD}

    def classify(self, block: pa.Table, short: Flags, is_last: bool) -> tuple[Integers, dict[int, str]]:
        """Each row's role, and by row, the words that data has in the first column of values."""
        body, roles, misplaced = self.layout.body, np.zeros(len(block), np.int8), dict[int, str]()
        unusual = self._unusual(block) | short
        if not (unusual.any() or self.other_extent or self.previous == TEXT):
            self.previous = DATA
            return roles, misplaced
        end = np.flatnonzero(~unusual).max(initial=0) if is_last else len(block)  # the last usual row
        blank = np.flatnonzero(unusual)
        blank = blank[_blank_rows(block.take(blank).columns, len(blank))]
        roles[blank], unusual[blank] = BLANK, False
        places, at = np.flatnonzero(unusual), 0
        cells = zip(*(column.to_pylist() for column in block.take(places).columns), strict=True)
        first_value = body.has_values.index(True) if any(body.has_values) else body.width
        for place, row_cells in chain(zip(places.tolist(), cells, strict=True), [(len(block), ())]):
            # What follows text or another table may belong to it, however usual it looks.
            while at < place and (self.other_extent or self._before(roles, at) == TEXT):
                roles[at] = roles[at] or self._role(_row(block, at), self._before(roles, at))
                at += 1
            if place < len(block):
                row, at = Row(cell for cell in row_cells if cell is not None), place + 1
                roles[place] = self._role(row, self._before(roles, place))
                if roles[place] == DATA and place > end and body.is_legend(row):
                    roles[place] = TEXT
                if roles[place] == DATA and row.kinds[first_value : first_value + 1] in (WORD, QUANTITY):
                    misplaced[place] = row.cells[first_value]
        self.previous = self._before(roles, len(block))
        return roles, misplaced

    def _before(self, roles: Integers, at: int) -> int:
        return roles[at - 1] if at else self.previous

    def _unusual(self, block: pa.Table) -> Flags:
        """Every row that may not be data: it has no leading number, a mark or a known key, or is long."""
        body, first = self.layout.body, block.column(0)
        unusual = np.ones(len(block), bool)
        for at in [at for at, has in enumerate(body.has_values) if has][:1]:
            cells = block.column(at)
            cells = (
                pc.utf8_ltrim_whitespace(cells) if pc.any(pc.starts_with(cells[:50], " ")).as_py() else cells
            )
            # In ASCII, only / lies between a sign or point and the digits.
            in_range = pc.and_(pc.greater_equal(cells, "-0"), pc.less(cells, ":"))
            unusual = ~pc.and_not(in_range, pc.starts_with(cells, "/")).fill_null(False).to_numpy()
        if not any(body.has_values):
            unusual = _blank_rows(block.columns[body.width > 1 :][:1], len(block))
        if not body.has_values[0]:
            keys = [*self.preamble_keys, *(row.cells[0] for row in self.layout.above[-9:] if row.filled)]
            trimmed = pc.utf8_trim(first, " \ufeff")
            unusual |= pc.is_in(trimmed, pa.array(list(filter(None, keys)), pa.string())).to_numpy()
            marks = pc.is_in(pc.utf8_slice_codeunits(trimmed, 0, 1), pa.array(list("#%!;/")))
            unusual |= marks.to_numpy()
        return unusual | ~_blank_rows(block.columns[self.layout.width :], len(block))

    def _role(self, row: Row, previous: int) -> int:
        body = self.layout.body
        words, values = body.words_in(row), body.values_in(row)
        if _spelling(row) in self.header_rows:
            self.other_extent = 0
            return HEADER
        if body.is_comment(row):
            return COMMENT
        # Below a break, a line of other names starts a table that lasts as long as its rows are as wide.
        if previous in (BLANK, TEXT) and len(set(words) - body.words) > 1 and not values:
            self.other_extent = row.extent
            return TEXT
        is_whole = body.matches(row) and row.values >= body.values
        if self.other_extent and (
            row.extent == self.other_extent or (previous == OTHER_TABLE and not is_whole)
        ):
            return OTHER_TABLE
        self.other_extent = 0
        if row.cells[0] in self.preamble_keys and (WORD not in body.column_kinds[0] or not body.matches(row)):
            return HEADER
        is_fragment = previous == TEXT and row.width < body.min_width
        return TEXT if is_fragment or body.is_text(row, previous in (BLANK, TEXT)) else DATA


def _spelling(row: Row) -> tuple[str, ...]:
    return tuple(map(name_key, row.cells[: row.extent]))


def _gathered(blocks: Iterable[pa.Table], file: Path, width: int) -> Iterator[pa.Table]:
    """Blocks large enough to be quick. A small last one joins its neighbour, so a footer stays whole."""
    room, unpacked = limits.unpacked_limit(file.stat().st_size), 0
    held = [pa.schema((str(at), pa.string()) for at in range(width)).empty_table()]
    rows = size = 0
    for block in blocks:
        if (rows >= BATCH_ROWS or size >= BATCH_BYTES) and len(block) > 20:
            yield pa.concat_tables(held, promote_options="default")
            held, rows, size = [], 0, 0
        held = [*held, block] if rows else [block]
        added = block.get_total_buffer_size()
        rows, size, unpacked = rows + len(block), size + added, unpacked + added
        check_limit(file.name, unpacked, room, "bytes unpacked")
    yield pa.concat_tables(held, promote_options="default")


def _blank_rows(columns: list[Column], rows: int) -> Flags:
    blank = np.ones(rows, bool)
    for column in columns:
        if not blank.any():
            break
        blank &= pc.or_(pc.utf8_is_space(column), pc.equal(column, "")).fill_null(True).to_numpy()
    return blank


def _row(block: pa.Table, at: int) -> Row:
    return Row(cell for column in block.columns if (cell := column[at].as_py()) is not None)


def _with_whole_labels(block: pa.Table) -> pa.Table:
    """In aligned text, a final label may hold spaces."""
    *columns, label, rest = block.columns
    whole = pc.coalesce(pc.binary_join_element_wise(label, rest, " "), label)
    return pa.table([*columns, whole], names=block.column_names[:-1])


def _check_rows(
    file: Path, block: pa.Table, numbers: Integers, gapped: Flags, keep: Flags, width: int
) -> None:
    if (long := keep & ~_blank_rows(block.columns[width:], len(block))).any():
        raise InputError(
            f"Row {numbers[long][0]} of {file.name} has more cells than the table has columns. "
            "Put quotes around any cell that holds the separator, or pass --separator or --skip-rows."
        )
    if gapped.any():
        raise InputError(
            f"Row {numbers[gapped][0]} of {file.name} has fewer than {width} cells, and spaces do not show "
            "which is missing. Write NA in each gap, and put quotes around names that hold a space."
        )
    # A quote that is never closed takes the rest of the file into one cell.
    last = [column[-1].as_py() or "" for column in block.columns if len(block)]
    if any(cell.endswith(("\n", "\r")) and cell.count("\n") > 1 for cell in last):
        raise InputError(f"Row {numbers[-1]} of {file.name} opens a quote that never closes. Correct it.")
