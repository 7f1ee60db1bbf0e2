"""The user's own codes for a missing value: `-999` in every column, or `HGT=99` in one."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from somrbf.tables.kinds import column_kind
from somrbf.tables.names import find_names, match_names, quoted
from somrbf.tables.notations import Column, with_nulls


def split_code(text: str) -> tuple[str, str]:
    """The column, or "" for all, and the code. A name has a letter or digit, so <=0.1 is just a code."""
    column, _, code = text.rpartition("=")
    return (column.strip(), code.strip()) if code and re.search(r"\w", column) else ("", text)


def codes_by_column(texts: Collection[str], names: Sequence[str], file: str = "") -> dict[str, list[str]]:
    """Given the `file`, a column that it lacks is an error."""
    pairs = list(map(split_code, texts))
    wanted = [column for column, _ in pairs if column]
    if file:
        match_names(wanted, names, file)
    found = find_names(wanted, names, file)
    return {name: [code for col, code in pairs if not col or found.get(col) == name] for name in names}


def code_option(option: str, column: str, code: str) -> str:
    """The option as it is typed in a shell."""
    text = f"{column}={code}"
    return f"{option} {text}" if re.fullmatch(r"\w[\w.=+/-]*", text) else f"{option} {quoted(text)}"


def with_codes_missing(column: Column, codes: Collection[str]) -> Column:
    if codes and column.type in (pa.string(), pa.large_string()):
        return with_nulls(column.cast(pa.string()), codes).cast(column.type)
    if not (numbers := numbers_among(codes)) or column_kind(column.type) != "number":
        return column
    precision = pa.float32() if column.type == pa.float32() else pa.float64()
    is_code = pc.is_in(column.cast(precision, safe=False), pa.array(numbers, precision))
    return pc.if_else(is_code, None, column)


def words_among(codes: Collection[str]) -> list[str]:
    return [code for code in codes if not numbers_among([code])]


def numbers_among(codes: Collection[object]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(str(code).replace(",", ".")))
    return numbers
