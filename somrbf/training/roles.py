"""The columns that name a table's subjects, or that a setting names."""

import re
from collections.abc import Sequence

import numpy as np

from somrbf.core.errors import InputError
from somrbf.tables.columns import ColumnRecord, find_column
from somrbf.tables.diagnostics import is_named_as_identifier
from somrbf.tables.names import quoted
from somrbf.tables.reading import Reading


def columns_named(reading: Reading, texts: list[str]) -> list[str]:
    """Commas separate names, and * stands for any text, unless they are part of a name."""
    names = []
    for text in texts:
        try:
            names.append(find_column(reading, text))
        except InputError:
            names += [name for part in text.split(",") for name in _matching(reading, part)]
    return names


def _matching(reading: Reading, text: str) -> list[str]:
    try:
        return [find_column(reading, text)]
    except InputError:
        pattern = re.compile(
            ".*".join(map(re.escape, re.split(r"\*+", text.strip()))), re.IGNORECASE | re.DOTALL
        )
        if not (names := list(filter(pattern.fullmatch, reading.table.column_names))):
            raise
        return names


def refuse_gaps(reading: Reading, name: str, option: str) -> None:
    gaps = np.flatnonzero(reading.table[name].is_null(nan_is_null=True).to_numpy())
    if len(gaps):
        raise InputError(
            f"{reading.place(gaps[0])} has no {quoted(name)}, which {option} needs in every row."
        )


def subject_warning(column: ColumnRecord) -> str:
    name, unused = quoted(column.name), "" if column.role == "input" else " although it is no input,"
    return (
        f"{name} looks like the name of a subject or batch. If so,{unused} the held-out error holds only "
        f"for these same {column.distinct:,}, and may be far larger for new ones. To test on new ones, pass "
        f"--group {name}."
    )


def subject_columns(columns: Sequence[ColumnRecord], rows: int, grouped: bool) -> list[ColumnRecord]:
    """The columns that plainly name subjects or batches, those with the fewest first."""
    # Leaving out a subject's name does not help, since its other inputs give it away.
    roles = ("input",) if grouped else ("input", "set aside")
    named = (each for each in columns if each.role in roles and is_named_as_identifier(each.name))
    return sorted((each for each in named if 1 < each.distinct <= rows / 2), key=lambda each: each.distinct)
