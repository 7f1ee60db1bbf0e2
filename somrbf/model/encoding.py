"""From a user's columns to the matrix that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.errors import InputError
from somrbf.model.inputs import Input, differs, fit_input, label_codes, numbers_of
from somrbf.model.lags import Lags
from somrbf.tables.kinds import ColumnMetadata
from somrbf.tables.missing_codes import codes_by_column
from somrbf.tables.names import MOST_NAMES, find_names, is_positional, listed, name_key, nearest_name, quoted
from somrbf.tables.reading import Reading


@dataclass(frozen=True)
class Encoded:
    """`values` is (rows, encoded columns). The flags are (rows, inputs)."""

    values: Floats
    inputs: tuple[str, ...]
    filled: Flags
    unseen: Flags
    outside: Flags
    between: Flags
    changed: dict[str, Flags] = field(default_factory=dict)  # by column that was constant in training
    lagged: int = 0  # how many of the inputs, at the end, are earlier readings of the others

    def take(self, rows: Integers) -> "Encoded":
        arrays: Any = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, changed={name: each[rows] for name, each in self.changed.items()}, **arrays)

    def flags(self, far: Flags | None = None, more: dict[str, Flags] | None = None) -> pa.Array:
        """A text for each row, such as "speed outside its training range; load missing", or ""."""
        endings = (
            "outside its training range",
            "between its training levels",
            "has an unseen or rare category",
            "missing",
        )
        texts = ["far from the training data", *(f"{name} {end}" for end in endings for name in self.inputs)]
        texts += [f"{name} differs from its constant training value" for name in self.changed]
        own = np.arange(len(self.inputs)) < len(self.inputs) - self.lagged
        more = {"lacks its history": np.asarray(self.filled[:, ~own].any(axis=1)), **(more or {})}
        texts += more
        far = np.zeros(len(self.values), bool) if far is None else far
        flags = [far, self.outside, self.between, self.unseen, self.filled & own, *self.changed.values()]
        flags += more.values()
        rows, which = np.nonzero(np.column_stack(flags))
        starts = np.searchsorted(rows, np.arange(len(self.values) + 1))
        return pc.binary_join(pa.ListArray.from_arrays(starts, pa.array(texts).take(which)), "; ")


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Input, ...]
    # All the training table's columns, and its targets, by which a file without a header is matched.
    layout: tuple[str, ...]
    targets: tuple[str, ...] = ()
    target_units: tuple[str, ...] = ()  # one for each target, but none in format 1
    constants: tuple[Input, ...] = ()  # no inputs, but the model holds only at their one value
    lags: Lags | None = None  # what the last inputs are derived from
    classes: tuple[str, ...] = ()  # the labels of the one target, if it holds classes

    @property
    def sources(self) -> tuple[Input, ...]:
        """The columns that a table must have."""
        return (*self.inputs[: -len(self.lags.windows)], *self.lags.clock) if self.lags else self.inputs

    @property
    def spans(self) -> dict[str, slice]:
        """The encoded columns of each input."""
        edges = pairwise(accumulate((len(each.fill) for each in self.inputs), initial=0))
        return {each.name: slice(*edge) for each, edge in zip(self.inputs, edges, strict=True)}

    def encode(self, source: Reading | pa.Table, missing: Sequence[str] = ()) -> Encoded:
        """`missing` are the codes for a gap that training was told of."""
        reading = source if isinstance(source, Reading) else Reading.of(source)
        if self.lags:
            return self._encode_with(self.lags, reading, missing)
        found, gaps = self._columns_in(reading), codes_by_column(missing, self.layout)
        rows, spans = len(reading.table), self.spans
        values = np.empty((rows, sum(len(each.fill) for each in self.inputs)))
        filled, unseen = np.zeros((2, len(self.inputs), rows), bool)
        for at, each in enumerate(self.inputs):
            if each.kind == "category":
                codes, filled[at] = label_codes(each, reading, found[each.name], gaps[each.name])
                unseen[at] = (codes < 0) & ~filled[at]
                values[:, spans[each.name]] = np.vstack([each.indicators, each.fill])[codes]
            else:
                numbers = numbers_of(each, reading, found[each.name], gaps[each.name])
                numbers = np.where((numbers < each.fences[0]) | (numbers > each.fences[1]), np.nan, numbers)
                filled[at] = np.isnan(numbers)
                values[:, spans[each.name].start] = np.where(filled[at], each.fill[0], numbers)
        present = (each for each in self.constants if each.name in found)
        changed = {each.name: differs(each, reading, found[each.name], gaps[each.name]) for each in present}
        marked = self.marked(values)
        between = marked.between & ~filled.T
        return replace(marked, filled=filled.T, unseen=unseen.T, between=between, changed=changed)

    def _encode_with(self, lags: Lags, reading: Reading, missing: Sequence[str]) -> Encoded:
        plain, count = replace(self, inputs=self.sources, lags=None), len(lags.windows)
        now = plain.encode(reading, missing)
        numbers = {
            name: np.where(gaps, np.nan, now.values[:, span.start])
            for (name, span), gaps in zip(plain.spans.items(), now.filled.T, strict=True)
        }
        derived = pa.table(lags.columns(numbers))
        past = Encoding(self.inputs[-count:], tuple(derived.column_names)).encode(derived)
        parts = (
            np.hstack([own[:, : own.shape[1] - len(lags.clock)], getattr(past, name)])
            for name, own in vars(now).items()
            if isinstance(own, np.ndarray)
        )
        values, filled, unseen, outside, between = parts
        return Encoded(values, tuple(self.spans), filled, unseen, outside, between, now.changed, count)

    def marked(self, values: Floats) -> Encoded:
        """Encoded rows, with the inputs that lie outside their training range or between their levels."""
        none, outside, between = np.zeros((3, len(self.inputs), len(values)), bool)
        for at, (each, span) in enumerate(zip(self.inputs, self.spans.values(), strict=True)):
            if each.kind != "category":
                numbers = values[:, span.start]
                outside[at] = (numbers < each.low) | (numbers > each.high)
                if each.levels:
                    between[at] = (each.nearest_known(numbers) != numbers) & ~outside[at]
        return Encoded(values, tuple(self.spans), none.T, none.T, outside.T, between.T)

    def notes_on(self, reading: Reading) -> list[str]:
        """How columns were matched, if by position."""
        if self.lags:
            return replace(self, inputs=self.sources, lags=None).notes_on(reading)
        if self._has_names(reading):
            return []
        found = self._columns_in(reading)
        pairs = [f"{quoted(found[each.name])} as {quoted(each.name)}" for each in self.inputs]
        shown = ", ".join(pairs) if len(pairs) <= 3 else f"{pairs[0]}, {pairs[1]}, …, {pairs[-1]}"
        return [f"Matched to the training columns by position: {shown}."]

    def _has_names(self, reading: Reading) -> bool:
        has_all = {each.name for each in self.inputs} <= set(reading.table.column_names)
        return reading.has_header and (has_all or not all(map(is_positional, self.layout)))

    def _columns_in(self, reading: Reading) -> dict[str, str]:
        """The file's name for each input, and for each constant that it has."""
        wanted, names = [each.name for each in self.inputs], reading.table.column_names
        if self._has_names(reading):
            constants = [each.name for each in self.constants]
            inputs = self._named(wanted, reading)
            return inputs | find_names(
                constants, [n for n in names if n not in inputs.values()], reading.name
            )
        # Without names, the count must show which columns are there: leaving one out shifts the rest.
        layouts = (self.layout, [name for name in self.layout if name not in self.targets], wanted)
        # So would an empty last column, which reading skips.
        is_trimmed = len(names) + reading.skipped_columns == len(self.layout)
        lost_input = is_trimmed and wanted[-1] in self.layout[len(names) :]
        for layout in layouts:
            if len(layout) == len(names) and not lost_input:
                return dict(zip(layout, names, strict=True))
        raise InputError(
            f"{reading.name} has {len(names)} columns, and without a header they are matched by position. "
            f"Give all {len(self.layout)} training columns, or only the {len(wanted)} inputs, in order."
        )

    def _named(self, wanted: list[str], reading: Reading) -> dict[str, str]:
        names = reading.table.column_names
        found = find_names(wanted, names, reading.name)
        if not (absent := [name for name in wanted if name not in found]):
            return found
        # A column that training also had is not a renamed one, however alike their names.
        known = set(map(name_key, self.layout))
        new = [name for name in names if name_key(name) not in known]
        guesses = "".join(
            f" Is {quoted(name)} called {quoted(near)} there?"
            for name in absent[:3]
            if (near := nearest_name(name, new))
        )
        raise InputError(
            f"The model needs {listed(absent, MOST_NAMES)}, which {reading.name} lacks.{guesses} "
            f"Add or rename {'that column' if len(absent) == 1 else 'those columns'}."
        )


def fit_encoding(
    table: pa.Table, inputs: Sequence[str], targets: Sequence[str] = (), constants: Sequence[str] = ()
) -> Encoding:
    """Learn fills, ranges and labels from these rows, which should have all the file's columns."""
    return Encoding(
        tuple(fit_input(table, name) for name in inputs),
        tuple(table.column_names),
        tuple(targets),
        tuple(ColumnMetadata.of(table.field(name)).unit for name in targets),
        tuple(fit_input(table, name) for name in constants),
    )
