"""Rows that summarise others: totals, subtotals, means and the like."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.tables.body import Body
from somrbf.tables.notations import COMMA, POINT, Column, in_unit, parse, usual_unit
from somrbf.tables.subtotals import find_subtotals

_STATISTICS: dict[str, tuple[Callable[[Floats], float], ...]] = {
    "(?:grand|sub)?[ -]?total(?:s|e|es)?|sums?|summe|somme|suma|gesamt|(?:gesamt)?ergebnis": (
        np.sum,
        np.mean,
    ),
    "mean|average|avg|mittelwert|moyenne|promedio": (np.mean,),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
    "median": (np.median,),
    r"count|range|variance|cv|sem?|r?sd|s\.[de]|std|st(?:d|andard)?[._ ]*(?:dev(?:iation)?|err(?:or)?)"
    "|standardabweichung|stabw|écart[ -]type": (),
}
_ANY = "|".join(_STATISTICS)
_NAMES_A_STATISTIC = rf"(?i)^[\s#%]*(?:{_ANY})(?:$|[\s.:(])|\s(?:{_ANY})[\s.:]*$"
_BARE = re.compile(rf"[\s#%]*(?:{_ANY})\.?(?: values?| ?\(.*\)| ?%| ?(?:±|\+/-).*)?[\s:]*", re.IGNORECASE)
_CHECKED = 20  # rows of one label, and columns of one row, that are compared with the statistic
_LONGEST_FOOTER = 20
_LONGEST_PIVOT = 20_000  # rows of a table that is searched for subtotals with unknown labels


class Summaries:
    """A label such as Total or max may also be a category, so it takes evidence to drop a row.

    The evidence is a label where a value belongs, values that are the statistic of the group above or below,
    a place in a footer, or a place beside another summary. A verdict holds for the rest of the file.
    """

    def __init__(self, body: Body) -> None:
        self.value_columns = [at for at, has in enumerate(body.has_values) if has][:_CHECKED]
        self.label_columns = [at for at, has in enumerate(body.has_values) if not has][:4]
        self.verdicts: dict[str, bool] = {}
        self.is_first = True

    def find(self, block: pa.Table, keep: Flags, misplaced: dict[int, str], is_last: bool) -> Flags:
        """`misplaced` has, by row, each word that stands in the first column of values."""
        found, is_whole, self.is_first = np.zeros_like(keep), self.is_first and is_last, False
        if not (self.label_columns or misplaced) or not keep.any():
            return found
        labels = self._labels(block, keep) | {
            at: word for at, word in misplaced.items() if re.search(_NAMES_A_STATISTIC, word)
        }
        kept = np.flatnonzero(keep)
        if is_last and (last := int(kept[-1])) in misplaced and last not in labels:
            found[last] = self._agreement(block, kept[:-1], last, (np.sum, np.mean)) > 1  # in any language
        if labels:
            found[self._labelled(block, kept, labels, misplaced, is_last)] = True
        if is_whole and self.value_columns and 0 < len(rest := kept[~found[kept]]) <= _LONGEST_PIVOT:
            columns = (_numbers(block.column(at).take(rest)) for at in self.value_columns[:6])
            found[rest] = find_subtotals(np.column_stack(list(columns)))
        return found

    def _labelled(
        self,
        block: pa.Table,
        kept: Integers,
        labels: dict[int, str],
        misplaced: dict[int, str],
        is_last: bool,
    ) -> list[int]:
        """Of the rows whose labels name a statistic, those that hold one, and the rest of a footer."""
        footer = self._footer(block, kept, labels) if is_last else []
        data = kept[~np.isin(kept, [*labels, *footer])]
        # Rows with the same count of data rows above them are neighbours.
        above = dict(zip(labels, np.searchsorted(data, list(labels)).tolist(), strict=True))
        ends = np.unique([0, *above.values(), len(data)]).tolist()
        groups: dict[str, list[int]] = defaultdict(list)
        for at in sorted(labels):
            groups[_key(labels[at])].append(at)

        def holds(at: int, statistics: tuple[Callable, ...]) -> bool:
            place = bisect_left(ends, above[at])
            sides = pairwise(ends[max(0, place - 1) : place + 2])
            return any(self._agreement(block, data[start:end], at, statistics) for start, end in sides)

        for key, rows in groups.items():
            if key not in self.verdicts:
                votes = [holds(at, _STATISTICS[key.removeprefix("+")]) for at in rows[:_CHECKED]]
                self.verdicts[key] = set(rows) <= set(footer) or 2 * sum(votes) > len(votes)
        sure = {
            at
            for at, label in labels.items()
            if self.verdicts[_key(label)] or _is_plain(label, at in misplaced)
        }
        places = {above[at] for at in sure}
        for rows in groups.values():
            is_beside = all(above[at] in places and _BARE.fullmatch(labels[at]) for at in rows)
            if is_beside and len({(above[at], labels[at]) for at in rows}) == len(rows):
                sure.update(rows)
        return [*sure, *footer]

    def _footer(self, block: pa.Table, kept: Integers, labels: dict[int, str]) -> list[int]:
        """The last rows, if at least half are named after statistics that no row above is named after."""
        tail = kept[max(len(kept) // 2 + 1, len(kept) - _LONGEST_FOOTER) :].tolist()
        names = {at: _key(label) for at, label in labels.items() if _BARE.fullmatch(label)}
        for place, start in enumerate(tail):
            named = [names[at] for at in tail[place:] if at in names]
            is_count = any(block[column][start].as_py() in ("n", "N") for column in self.label_columns[:1])
            if not (start in names or (is_count and start + 1 in names)):
                continue
            is_new = set(named).isdisjoint(name for at, name in names.items() if at < start)
            is_new &= len({labels[at] for at in tail[place:] if at in names}) == len(named)
            is_pure = len(named) == len(tail) - place and (len(named) > 1 or np.mean in _STATISTICS[named[0]])
            if is_new and (is_pure or 2 * len(named) >= max(5, len(tail) - place)):
                return tail[place:]
        return []

    def _labels(self, block: pa.Table, keep: Flags) -> dict[int, str]:
        labels: dict[int, str] = {}
        for column in map(block.column, reversed(self.label_columns)):
            distinct = column.unique()
            if len(named := distinct.filter(pc.match_substring_regex(distinct, _NAMES_A_STATISTIC))):
                rows = np.flatnonzero(pc.is_in(column, named).to_numpy() & keep)
                labels |= dict(zip(rows.tolist(), column.take(rows).to_pylist(), strict=True))
        return labels

    def _agreement(self, block: pa.Table, group: Integers, at: int, statistics: tuple[Callable, ...]) -> int:
        """In how many columns the row holds a statistic of the group, or 0 if too many contradict it."""
        agreed = tried = 0
        for column in map(block.column, self.value_columns if statistics and len(group) else []):
            *rest, value = _numbers(column.take(np.append(group, at)))
            values = np.array(rest)[np.isfinite(rest)]
            # Every statistic of a constant but its sum is that constant, which proves nothing.
            if not len(values) or not np.isfinite(value) or (values == value).all():
                continue
            decimals = re.search(r"[.,](\d+)[^\d.,]*$", column[at].as_py())
            tolerance = max(1e-3 * abs(value), 0.51 * 10.0 ** -len(decimals[1]) if decimals else 0)
            agreed += any(abs(statistic(values) - value) <= tolerance for statistic in statistics)
            tried += 1
        # A total may hold ratios too. A design's corner is the extreme of every input, but not of the result.
        return agreed if agreed == tried or (np.sum in statistics and 2 * agreed > tried) else 0


def _numbers(cells: Column) -> Floats:
    """In the last cell's unit, with NaN for what is no number."""
    cells = pc.utf8_trim_whitespace(cells)
    cells = in_unit(cells, usual_unit(cells[-1:].drop_null()))
    if (numbers := parse(cells, POINT)).null_count:
        numbers = min(numbers, parse(cells, COMMA), key=lambda each: each.null_count)
    return numbers.to_numpy()


@lru_cache(maxsize=1024)
def _key(label: str) -> str:
    """The statistic that a label names, after a + if it has more to it, as "North Total" has."""
    patterns = (each for each in _STATISTICS if re.search(_NAMES_A_STATISTIC.replace(_ANY, each), label))
    return ("" if _BARE.fullmatch(label) else "+") + next(patterns, next(iter(_STATISTICS)))


def _is_plain(label: str, is_misplaced: bool) -> bool:
    return is_misplaced or bool(re.match(r"\s*(?:#|(?:grand|sub)[ -]?total)", label, re.IGNORECASE))
