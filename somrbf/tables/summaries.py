"""Rows that summarise others: totals, subtotals, means and the like."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.tables.body import Body
from somrbf.tables.notations import COMMA, POINT, in_unit, parse, usual_unit

_STATISTICS: dict[str, tuple[Callable[[Floats], float], ...]] = {
    "(?:grand|sub)?[ -]?total(?:s|e|es)?|sums?|summe|somme|suma|gesamt|(?:gesamt)?ergebnis": (
        np.sum,
        np.mean,
    ),
    "mean|average|avg|mittelwert|moyenne|promedio": (np.mean,),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
    "median": (np.median,),
    r"count|range|variance|cv|sem?|r?sd|std|st(?:d|andard)?[._ ]*(?:dev(?:iation)?|err(?:or)?)": (),
}
_ANY = "|".join(_STATISTICS)
_NAMES_A_STATISTIC = rf"(?i)^[\s#%]*(?:{_ANY})(?:$|[\s.:(])|\s(?:{_ANY})[\s.:]*$"
_BARE = re.compile(rf"[\s#%]*(?:{_ANY})\.?(?: values?| ?\(.*\))?[\s:]*", re.IGNORECASE)
_CHECKED = 20  # rows of one label, and columns of one row, that are compared with the statistic


class Summaries:
    """A label such as Total or max may also be a category, so it takes evidence to drop a row.

    The evidence is a label where a value belongs, values that are the statistic of the rows above, a place
    at the table's end, or a place beside another summary. A verdict holds for the rest of the file.
    """

    def __init__(self, body: Body) -> None:
        self.value_columns = [at for at, has in enumerate(body.has_values) if has][:_CHECKED]
        self.label_columns = [at for at, has in enumerate(body.has_values) if not has][:4]
        self.verdicts: dict[str, bool] = {}

    def find(self, block: pa.Table, keep: Flags, misplaced: dict[int, str], is_last: bool) -> Flags:
        """`misplaced` has, by row, each word that stands in the first column of values."""
        labels = self._labels(block, keep) | {
            at: word for at, word in misplaced.items() if re.search(_NAMES_A_STATISTIC, word)
        }
        kept, found = np.flatnonzero(keep) if labels or misplaced else np.empty(0, int), np.zeros_like(keep)
        if is_last and misplaced and (last := int(kept[-1])) in misplaced and last not in labels:
            found[last] = self._agreement(block, kept[:-1], last, (np.sum, np.mean)) > 1  # in any language
        if not labels:
            return found
        data = kept[~np.isin(kept, list(labels))]
        # Rows with the same count of data rows above them are neighbours.
        above = dict(zip(labels, np.searchsorted(data, list(labels)).tolist(), strict=True))
        ends = np.unique([0, *above.values()])
        groups: dict[str, list[int]] = defaultdict(list)
        for at in sorted(labels):
            groups[_key(labels[at])].append(at)
        footer = [at for at in labels if is_last and above[at] == len(data) and _BARE.fullmatch(labels[at])]
        for key, rows in groups.items():
            statistics = _STATISTICS[key.removeprefix("+")]
            votes = (
                self._agreement(
                    block,
                    data[ends[max(0, np.searchsorted(ends, above[at]) - 1)] : above[at]],
                    at,
                    statistics,
                )
                for at in rows[:_CHECKED]
            )
            if key not in self.verdicts:
                is_footer = set(rows) <= set(footer) and len(footer) < len(data)
                self.verdicts[key] = (is_footer and (len(footer) > 1 or np.mean in statistics)) or (
                    2 * sum(map(bool, votes)) > len(rows[:_CHECKED])
                )
        sure = {
            at
            for at, label in labels.items()
            if self.verdicts[_key(label)] or _is_plain(label, at in misplaced)
        }
        places = {above[at] for at in sure}
        for rows in groups.values():
            if all(above[at] in places and _BARE.fullmatch(labels[at]) for at in rows):
                sure.update(rows)
        found[list(sure)] = True
        return found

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
            cells = pc.utf8_trim_whitespace(column.take(np.append(group, at)))
            cells = in_unit(cells, usual_unit(cells[-1:].drop_null()))
            numbers = min((parse(cells, each) for each in (POINT, COMMA)), key=lambda each: each.null_count)
            *rest, value = numbers.to_numpy()
            values = np.array(rest)[np.isfinite(rest)]
            # Every statistic of a constant but its sum is that constant, which proves nothing.
            if not len(values) or not np.isfinite(value) or (values == value).all():
                continue
            decimals = re.search(r"[.,](\d+)$", cells[-1].as_py())
            tolerance = max(1e-3 * abs(value), 0.51 * 10.0 ** -len(decimals[1]) if decimals else 0)
            agreed += any(abs(statistic(values) - value) <= tolerance for statistic in statistics)
            tried += 1
        # A total may hold ratios too. A design's corner is the extreme of every input, but not of the result.
        return agreed if agreed == tried or (np.sum in statistics and 2 * agreed > tried) else 0


@lru_cache(maxsize=1024)
def _key(label: str) -> str:
    """The statistic that a label names, after a + if it has more to it, as "North Total" has."""
    patterns = (each for each in _STATISTICS if re.search(_NAMES_A_STATISTIC.replace(_ANY, each), label))
    return ("" if _BARE.fullmatch(label) else "+") + next(patterns, next(iter(_STATISTICS)))


def _is_plain(label: str, is_misplaced: bool) -> bool:
    return is_misplaced or bool(re.match(r"\s*(?:#|(?:grand|sub)[ -]?total)", label, re.IGNORECASE))
