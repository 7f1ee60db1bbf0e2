"""Where a table starts, and the names and units that stand above its body."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.tables.body import BLANK, COMMENT_MARK, QUANTITY, VALUE, WORD, Body, Row, find_body
from somrbf.tables.missing_codes import numbers_among, split_code, words_among
from somrbf.tables.names import name_key, tidy
from somrbf.tables.options import ReadOptions
from somrbf.tables.splitting import ALIGNED, SPACE, SPACES, split_lines
from somrbf.tables.units import looks_like_unit, unit_key

_REACH = 5  # lines of other text that may stand between the names and the body
_LABEL = re.compile(r"^(?:[~(]\w+\s|[\w ]+[:=])\s*")  # Data:, VARIABLES =, ~A
_RULE = re.compile(r"[-–—=_+:|\s]*")
_FRAGMENT = re.compile(r"[(\[][^)\]]*$|^[^(\[]*[)\]]$|[:=,]$|^@$")  # of a name that was cut in two
# One name among several that hold spaces: T (K) @ t=0
_SPACED_NAME = re.compile(r"(?:[^\s(\[]+ )*?\S+(?: ?[(\[][^)\]]*[)\]]+)+(?: @(?: \S+,)* \S+)?")
_ANNOTATED_NAME = re.compile(r"\S+(?: [(\[][^)\]]*[)\]]+)*(?: @(?: \S+,)* \S+)?")


@dataclass(frozen=True)
class Layout:
    """Rows are counted from 0."""

    body: Body
    first_row: int  # of the data
    header_row: int | None = None
    names: list[str] = field(default_factory=list)  # "" for a column that has none
    units: list[str] = field(default_factory=list)
    units_row: int | None = None
    above: Sequence[Row] = ()  # every row before the data

    @property
    def width(self) -> int:
        return max(len(self.names), self.body.width)

    @property
    def names_fit(self) -> bool:
        return self.body.extent <= len(self.names) and not any(self.names[self.body.width + 1 :])


def find_layout(
    cells: Sequence[list[str]], options: ReadOptions, lines: Sequence[str] = (), separator: str = ""
) -> Layout | None:
    """The table among a file's first rows, or None if they are blank. `lines` are the rows as text."""
    skipped = options.skip_rows or 0
    missing = set(words_among([split_code(text)[1].lower() for text in options.missing]))
    rows = [Row(row if at >= skipped else [], missing) for at, row in enumerate(cells)]
    if not (body := find_body(rows, separator in ALIGNED)):
        return None
    search = _Search(rows, lines, separator, _with_optional_labels(body, rows))
    layout = search.whole_table() if options.skip_rows is None else search.from_first_row()
    if options.header and layout.header_row is None:
        first = layout.first_row
        layout = Layout(search.body, first + 1, first, rows[first].cells)
    if options.header is False and layout.header_row is not None:
        is_row = len(rows[layout.header_row].cells) >= body.min_width
        layout = Layout(search.body, layout.header_row if is_row else layout.first_row)
    return replace(layout, names=list(map(tidy, layout.names)), above=rows[: layout.first_row])


def _with_optional_labels(body: Body, rows: Sequence[Row]) -> Body:
    """In aligned text, only some rows may end in a label."""
    if body.is_aligned and body.has_values[-1]:
        for row in rows[body.first // 2 :]:
            if row.width > body.width and body.matches(row):
                return replace(body, sample=[*body.sample, Row(row.cells[: body.width + 1])])
    return body


@dataclass(frozen=True)
class _Search:
    rows: Sequence[Row]
    lines: Sequence[str]
    separator: str
    body: Body

    def whole_table(self) -> Layout:
        """Faults, comments and repeats of the header cut a table into runs. Earlier ones belong to it."""
        rows, body = self.rows, self.body
        if not any(body.has_values):
            return self._above_labels()
        matching = [at for at, row in enumerate(rows) if body.matches(row)]
        # The run's first row may be a setting, with the names in a comment below it.
        first = [body.first, *(at for at in matching if at >= body.first)][:3][-1]
        earlier = [at for at in matching if at < first]
        layout = self._above(first, earlier[-1] + 1 if earlier else 0)
        while earlier:
            last = first = earlier.pop()
            while earlier and not any(row.filled for row in rows[earlier[-1] + 1 : first]):
                first = earlier.pop()
            upper = self._above(first, earlier[-1] + 1 if earlier else 0)
            if not self._are_apart(upper, last, layout):
                layout = upper
        return layout

    def from_first_row(self) -> Layout:
        first = next(at for at, row in enumerate(self.rows) if row.filled)
        matching = (at for at, row in enumerate(self.rows) if self.body.matches(row))
        found = self._above(next(matching, first + 1), first)
        if found.header_row in (None, first) or not (names := self._names(first, is_adjacent=True)):
            return found if found.header_row is not None else Layout(self.body, first)
        return self._with_units(Layout(self.body, found.first_row, first, names))

    def _are_apart(self, upper: Layout, last: int, lower: Layout) -> bool:
        """Whether the lower names start a table of their own, and are not a comment or a faulty row."""
        if lower.header_row is None or list(map(name_key, upper.names)) == list(map(name_key, lower.names)):
            return False
        header, between = self.rows[lower.header_row], self.rows[last + 1 : lower.header_row]
        is_unnamed = upper.header_row is None or bool(self.body.values_in(Row(upper.names)))
        if header.mark:  # one line of settings may happen to have the body's shape
            return is_unnamed and sum(map(self.body.matches, self.rows[upper.first_row : last + 1])) == 1
        is_double_spaced = not any(row.filled for row in self.rows[lower.first_row + 1 :][:1])
        is_set_apart = any(self.body.is_text(row) if row.filled else not is_double_spaced for row in between)
        has_several_names = len(set(self.body.words_in(Row(lower.names)))) > 1
        return is_set_apart + has_several_names + is_unnamed >= 2

    def _above(self, first: int, floor: int) -> Layout:
        """Work upwards from a sure row of data, past faulty ones, to the nearest line that fits as names."""
        body, passed, end = self.body, 0, min(first, len(self.rows))
        for at in reversed(range(floor, min(first + 1, len(self.rows)))):
            row = self.rows[at]
            if not row.filled:
                continue
            if not passed and self._is_axis(at):
                return Layout(body, at + 1, at, self._names_as_split(at))
            names = self._names(at, all(each.filled for each in self.rows[at:first]))
            if names and not body.values_in(Row(names)) and not self._is_faulty_data(at):
                return self._best_of_block(at, first, floor)
            if not passed and not body.is_comment(row) and not body.is_text(row):
                first = at
            elif body.is_comment(row) and names and not passed:
                return Layout(body, first, at, names)
            elif (passed := passed + 1) > _REACH:
                break
        while first < end and not body.min_width <= self.rows[first].width <= body.width:
            first += 1  # with no names above it, a row of another width is a count or a title
        # Names may be numbers in part, as are those of a spectrum.
        if first < len(self.rows) and not self._is_faulty_data(first) and (names := self._names(first, True)):
            return self._with_units(Layout(body, first + 1, first, names))
        return Layout(body, first)

    def _above_labels(self) -> Layout:
        """With no values to tell names from data, the first whole row holds the names."""
        rows, body = self.rows, self.body
        whole = {
            at for at, row in enumerate(rows) if row.width == body.width and 2 * row.filled > body.filled
        }
        first = min((at for at in whole if at >= body.first), default=body.first)
        while first - 1 in whole and not rows[first].mark:
            first -= 1
        if QUANTITY in rows[first].kinds and rows[first].kinds == body.sample[-1].kinds:
            return Layout(body, first)
        return Layout(body, first + 1, first, self._names_as_split(first))

    def _best_of_block(self, last: int, first_row: int, floor: int) -> Layout:
        """Names may have group names above them, and units or a second header below."""
        block: dict[int, list[str]] = {}
        for at in reversed(range(floor, last + 1)):
            # A comment names the columns only if nothing but units stands below it.
            if self.rows[at].mark and not self.rows[last].mark and _unit_share(self.rows[last].cells) < 0.45:
                break
            # So does a line with values, which is otherwise a setting.
            if self.body.values_in(self.rows[at]) and any(
                _unit_share(each) < 1 / 3 for each in block.values()
            ):
                break
            if names := self._names(at, is_adjacent=True):
                block = {at: names} | block
            elif not (self.rows[at].filled and _is_rule(self.rows[at])):
                break
        places = list(block) or [last]
        units = next((at for at in places[1:] if _unit_share(block[at]) >= 1 / 3), None)

        def merit(at: int) -> tuple[bool, int, int]:
            names = Row(block[at])
            distinct = {cell for cell, kind in zip(names.cells, names.kinds, strict=True) if kind == WORD}
            return self.body.extent <= names.width and names.extent <= self.body.width, len(distinct), at

        best = places[places.index(units) - 1] if units is not None else max(places, key=merit)
        return self._with_units(Layout(self.body, first_row, best, block[best]))

    def _with_units(self, layout: Layout) -> Layout:
        assert layout.header_row is not None
        first = layout.first_row
        while first < len(self.rows) and self.rows[first].filled and _is_rule(self.rows[first]):
            first += 1
        for at in range(layout.header_row + 1, first):
            for cells in self._spellings(at):
                is_in_line = len(cells) == len(layout.names) or not self.body.is_aligned
                is_prose = any(": " in cell or "=" in cell for cell in cells)
                if is_in_line and not is_prose and _unit_share(cells) and not self.body.values_in(Row(cells)):
                    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", c) if unit_key(c) else "" for c in cells]
                    return replace(layout, first_row=first, units=list(map(tidy, units)), units_row=at)
        return replace(layout, first_row=first)

    def _names(self, at: int, is_adjacent: bool) -> list[str] | None:
        """The line's cells, if they can name the body's columns."""
        body, row = self.body, self.rows[at]
        if not row.filled or _is_rule(row) or body.matches(row):
            return None
        spellings = [names for names in map(Row, self._spellings(at)) if names.filled]
        ends_in_label = body.is_aligned and body.has_values[0] and not body.has_values[-1]
        for names in spellings:
            if body.extent <= names.width and names.extent <= body.width and self._could_name(names):
                return names.cells
            # One column may go unnamed: that of final labels, or of R's row names.
            if ends_in_label and names.width == body.width - 1 and self._could_name(names):
                return [*names.cells, ""]
        is_plain = is_adjacent and not row.mark and not row.is_setting
        if is_plain and row.width == body.width - 1 and not row.values and self._starts_with_row_names():
            return ["", *row.cells]
        # Directly above, too many names or too few are a fault to report, and not a title to skip.
        return row.cells if is_plain and not body.is_aligned and self._could_name(row) else None

    def _could_name(self, names: Row) -> bool:
        """Words above values. If it has more numbers than words, they are in order."""
        body = self.body
        words, values = body.words_in(names), body.values_in(names)
        if not words or names.first_cell.endswith((":", "=")):
            return False
        if 2 * names.filled <= body.filled and names.kinds[: body.extent] != BLANK + WORD:
            return False
        return len(words) >= len(values) or abs(np.sign(_steps(values)).sum()) == len(values) - 1

    def _spellings(self, at: int) -> Iterator[list[str]]:
        """The ways to cut a line into names, the plainest first."""
        row, as_split = self.rows[at], self._names_as_split(at)
        if not (self.body.is_aligned and any(map(_FRAGMENT.search, as_split))):
            yield as_split
        is_spaced = self.separator in ALIGNED or (self.separator == "\t" and not self.body.values_in(row))
        if not self.lines or not (row.mark or is_spaced):
            return
        line = self.lines[at].strip().removeprefix(row.mark).strip()
        for text in dict.fromkeys([line, _LABEL.sub("", line)]):
            text = text.strip("()") if text.startswith('("') or text.endswith('")') else text
            ways = [_ANNOTATED_NAME.findall(text)]
            for separator in (self.separator, SPACES, SPACE, *("" if "=" in text else ",;")):
                with suppress(csv.Error):
                    ways.insert(-1, [cell.strip() for cell in next(split_lines([text], separator), [])])
            ways.append(
                [
                    name
                    for part in text.split("  ")
                    if part.strip()
                    for name in _SPACED_NAME.findall(part) or [part]
                ]
            )
            ways.append(text.replace("(", " ").replace(")", " ").split())
            yield from (cells for cells in ways if not any(map(_FRAGMENT.search, cells)))

    def _names_as_split(self, at: int) -> list[str]:
        """The row's cells without a comment mark. "% water" and "# of runs" are names."""
        row = self.rows[at]
        is_mark = row.mark == "#" or len(row.mark) > 1 or any(each.mark for each in self.rows[:at][-1:])
        if not row.mark or not (is_mark or self.body.is_aligned) or row.cells[0].startswith("# of "):
            return row.cells
        # The SOM Toolbox's label for names, unless the column below it counts the rows.
        if row.cells[0] in ("#n", "#att") and not all(each.cells[0].isdecimal() for each in self.body.sample):
            return row.cells[1:]
        if row.cells[0] == row.mark:
            return row.cells[1:] if self.body.is_aligned or row.extent > self.body.width else row.cells
        marked = row.width if all(COMMENT_MARK.match(cell) for cell in row.cells if cell) else 1
        return [cell.lstrip(row.mark + " ") for cell in row.cells[:marked]] + row.cells[marked:]

    def _is_faulty_data(self, at: int) -> bool:
        """Whether a row with words above values is still data: they recur, or one stands below names."""
        body, row = self.body, self.rows[at]
        words, has_neighbour = body.words_in(row), row in body.alike[1:] and not row.mark
        if not words or not (has_neighbour or body.values_in(row)):
            return False
        is_lone = (
            len(words) == 1 and row.filled >= body.filled and not _unit_share(words) and not body.is_aligned
        )
        return body.words.issuperset(words) or (is_lone and has_neighbour and bool(self._names(at - 1, True)))

    def _starts_with_row_names(self) -> bool:
        sample = self.body.sample
        names = [row.cells[0] for row in sample]
        is_counted = all(map(str.isdecimal, names))
        # 1,5 under one name is rather a decimal comma.
        is_cut = self.separator == "," and all(
            cell.lstrip("-").isdecimal() for r in sample for cell in r.cells
        )
        is_quoted = bool(self.lines) and self.lines[self.body.first].startswith('"')
        is_label = all(row.kinds[0] != VALUE for row in sample)
        return len(set(names)) == len(names) and (is_label or is_quoted or (is_counted and not is_cut))

    def _is_axis(self, at: int) -> bool:
        """Numbers in even steps, as wavelengths are, above rows that have none and below no names."""
        body = self.body

        def is_even(row: Row) -> bool:
            steps = _steps(body.values_in(row))
            return len(steps) >= 3 and steps[0] != 0 and bool(np.allclose(steps, steps[0], rtol=0.2, atol=0))

        if not is_even(self.rows[at]) or any(map(is_even, body.sample)):
            return False
        distinct_words = (len(set(body.words_in(row))) for row in self.rows[:at][-_REACH:])
        return max(distinct_words, default=0) < sum(body.has_values) and not any(
            map(body.matches, self.rows[:at])
        )


def _steps(numbers: list[str]) -> Floats:
    return np.diff(np.clip(numbers_among(numbers), -1e300, 1e300))  # inf - inf would warn


def _is_rule(row: Row) -> bool:
    """A line of dashes."""
    return bool(_RULE.fullmatch("".join(row.cells).removeprefix(row.mark))) and row.cells != [row.mark]


def _unit_share(cells: list[str]) -> float:
    """A single letter counts for less, since it may well be a name."""
    stated = [cell for cell in cells[:200] if unit_key(cell)]
    weights = (0.45 if len(cell) == 1 and cell.isalpha() else 1 for cell in filter(looks_like_unit, stated))
    return sum(weights) / max(1, len(stated))
