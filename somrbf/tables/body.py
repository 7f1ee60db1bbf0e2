"""A table's body: the longest run of rows that agree in shape. Every other row is judged against it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress, islice, takewhile, zip_longest
from statistics import median_low

from somrbf.tables.notations import is_missing, is_quantity, is_single_value

# What a cell holds. A quantity, such as 6.4 mm or 4WD, may be a value or a label.
BLANK, MISSING, VALUE, QUANTITY, WORD = " ?vqw"
COMMENT_MARK = re.compile(r"[#%!;]+|//")

_ANY_DIGIT = str.maketrans("023456789", "1" * 9)
_PROSE = re.compile(r":(?:\s|$)| = |(?:\S+\s+){3}|^\*")


@lru_cache(maxsize=4096)
def _kind(cell: str) -> str:
    if is_missing(cell):
        return MISSING if cell else BLANK
    return VALUE if is_single_value(cell) else QUANTITY if is_quantity(cell) else WORD


class Row:
    """Trimmed cells, and a letter for the kind of each."""

    def __init__(self, cells: Iterable[str], missing_words: Collection[str] = ()) -> None:
        self.cells = [cell.strip().removeprefix("\ufeff") for cell in cells]
        # With all digits alike, most cells have been seen before.
        self.kinds = "".join(
            MISSING if missing_words and cell.lower() in missing_words else _kind(cell.translate(_ANY_DIGIT))
            for cell in self.cells
        )
        self.width, self.extent = len(self.kinds), len(self.kinds.rstrip())  # with and without final blanks
        self.filled, self.values = self.width - self.kinds.count(BLANK), self.kinds.count(VALUE)
        mark = COMMENT_MARK.match(self.cells[0]) if self.kinds[:1] == WORD else None
        self.mark = mark[0] if mark else ""

    @property
    def is_plain_comment(self) -> bool:
        """The mark stands apart, so it does not start a label such as #12."""
        return bool(self.mark) and not self.cells[0].removeprefix(self.mark)[:1].strip()

    @property
    def is_setting(self) -> bool:
        """As in "Sample rate: 50" or "b1 = 2.5"."""
        return WORD in self.kinds[:1] and any(cell.endswith((":", "=")) for cell in self.cells[:4])

    @property
    def first_cell(self) -> str:
        return next(filter(None, self.cells), "")


@dataclass(frozen=True)
class Body:
    first: int  # the position of the run's first row
    digits: int  # in the run's values, which measures how much of the file this reading explains
    alike: list[Row]  # the run, and its neighbours of the same width
    is_last: bool  # among the rows at hand
    sample: list[Row]
    is_aligned: bool

    @cached_property
    def column_kinds(self) -> list[str]:
        return list(map("".join, zip_longest(*(row.kinds for row in self.sample), fillvalue=BLANK)))

    @cached_property
    def has_values(self) -> list[bool]:
        """For each column, whether it holds values rather than labels or nothing."""
        return [VALUE in kinds and kinds.count(VALUE) >= kinds.count(WORD) for kinds in self.column_kinds]

    @cached_property
    def width(self) -> int:
        return len(self.column_kinds)

    @cached_property
    def extent(self) -> int:
        return max(row.extent for row in self.sample)

    @cached_property
    def min_width(self) -> int:
        """Of a whole row. Where nothing marks an empty cell, a final label is optional."""
        if self.is_aligned and any(self.has_values):
            return self.width - self.has_values[::-1].index(True)
        return min(row.width for row in self.sample)

    @cached_property
    def filled(self) -> int:
        return median_low(row.filled for row in self.sample)

    @cached_property
    def values(self) -> int:
        return median_low(row.values for row in self.sample)

    @cached_property
    def words(self) -> set[str]:
        """Those that recur in place of values, such as a logger's own word for a gap."""
        rows = ((self.words_in(row), self.values_in(row)) for row in self.alike if not row.mark)
        counts = Counter(
            word for words, values in rows if values or len(set(words)) == 1 for word in set(words)
        )
        return {word for word, count in counts.items() if count > 1}

    def values_in(self, row: Row) -> list[str]:
        pairs = compress(zip(row.cells, row.kinds, strict=True), self.has_values)
        return [cell for cell, kind in pairs if kind == VALUE]

    def words_in(self, row: Row) -> list[str]:
        """The row's words in the columns of values."""
        pairs = compress(zip(row.cells, row.kinds, strict=True), self.has_values)
        return [cell for cell, kind in pairs if kind in (WORD, QUANTITY)]

    def matches(self, row: Row) -> bool:
        """Whether the row is surely one of the table's."""
        if row.width < self.min_width or (self.is_aligned and VALUE in row.kinds[self.width :]):
            return False
        is_usual = all(k in (BLANK, MISSING) or k in seen for k, seen in zip(row.kinds, self.column_kinds))  # noqa: B905
        has_enough = 2 * len(self.values_in(row)) > self.values
        return is_usual and has_enough and not self.words_in(row) and not self.is_comment(row)

    def is_comment(self, row: Row) -> bool:
        if not row.mark or row.is_plain_comment:
            return bool(row.mark)
        return self.has_values[0] or row.width < self.min_width or bool(self.words_in(row))

    def is_legend(self, row: Row) -> bool:
        """Below the last row of data, text need not differ from it in shape."""
        words = set(self.words_in(row)) - self.words
        is_prose = bool(_PROSE.search(row.cells[0])) and (bool(words) or row.width < self.min_width)
        return row.kinds[0] == WORD and (is_prose or len(words) > max(1, len(self.values_in(row))))

    def is_text(self, row: Row, is_set_apart: bool = False) -> bool:
        """A title, a setting or a legend. A row of data with a fault is none of these, and is reported."""
        words, values = self.words_in(row), self.values_in(row)
        all_words = row.kinds.count(WORD) + row.kinds.count(QUANTITY)
        if row.width < self.min_width or row.extent > self.width:
            if values and not words:
                return False
            is_leading = bool(words) and words[0] == row.first_cell
            is_wordy = all_words >= row.values and (is_leading or row.values < self.values)
            return is_wordy or (row.filled == 1 and not self.values)
        if not words:
            is_lone = not values and row.filled == 1 < self.filled and MISSING not in row.kinds
            return is_lone and (is_set_apart or row.values > 0 or bool(_PROSE.search(row.cells[0])))
        if row.is_setting or self.words.issuperset(words):
            return row.is_setting
        if values:
            return is_set_apart and len(words) >= len(values) and row.filled < self.filled
        return is_set_apart or (2 * row.filled <= self.filled and words[0] == row.first_cell)


def find_body(rows: Sequence[Row], is_aligned: bool) -> Body | None:
    """None if every row is blank."""
    places = [at for at, row in enumerate(rows) if row.filled and not row.is_plain_comment]
    if not (places := places or [at for at, row in enumerate(rows) if row.filled]):
        return None
    shapes = list(_runs(rows, places))
    runs = [run for shape in shapes for run in _runs(rows, shape, of_values=True)]
    # Settings have one value to a line. Of equal runs the later one wins, since a preamble comes first.
    counts = (sum(rows[at].values + rows[at].kinds.count(QUANTITY) for at in run) for run in runs)
    sizes = [n * (1 if n > 1.5 * len(run) else 0.2) for n, run in zip(counts, runs, strict=True)]
    _, run = max(zip(sizes, runs, strict=True), default=(0, []))
    digits = _digits(rows[at] for at in run)
    shape = next((each for each in shapes if run and run[0] in each), [])
    whole_above = sum(rows[at].filled >= rows[run[0]].filled for at in shape if at < run[0])
    if not run or (len(run) < 3 and whole_above > 10):  # a table of labels
        digits, shape = 0, max(reversed(shapes), key=len)
        run = shape
    # The first rows may be a header that holds numbers.
    sample = [rows[at] for at in run[len(run) // 2 :]]
    if digits and len(run) < 10:  # a few rows between faults say little about the columns
        above = [row.cells for row in rows[: run[0]]]
        later = takewhile(lambda at: rows[at - 1].filled, (at for at in shape if at > run[-1]))
        sample += [rows[at] for at in islice(later, 20) if rows[at].cells not in above]
    usual = median_low(rows[at].filled for at in run)
    sample = [row for row in sample if not row.mark and (row.filled > 1 or usual == 1)] or sample
    return Body(
        run[0],
        digits,
        [rows[at] for at in shape],
        run[0] in shapes[-1],
        sample[:: len(sample) // 30 + 1],
        is_aligned,
    )


def _runs(rows: Sequence[Row], places: list[int], of_values: bool = False) -> Iterator[list[int]]:
    """Neighbouring rows of one width; with `of_values`, settings and rows of mere words part them too."""
    run: list[int] = []
    for at in places:
        row, last = rows[at], rows[run[-1] if run else at]
        is_left_out = of_values and (row.is_setting or not (row.values or QUANTITY in row.kinds))
        if run and (is_left_out or (row.width != last.width and row.extent != last.extent)):
            yield run
            run = []
        if not is_left_out:
            run.append(at)
    if run:
        yield run


def _digits(rows: Iterable[Row]) -> int:
    """However a line is split, its values cannot hold more digits and letters than it has."""
    cells = (c for row in rows for c, k in zip(row.cells, row.kinds, strict=True) if k in (VALUE, QUANTITY))
    return len(re.sub(r"\W+", "", "".join(cells)))
