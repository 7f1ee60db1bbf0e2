"""Writing a user's rows back with new columns beside them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import IO, Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from somrbf.core.errors import InputError
from somrbf.tables.kinds import column_kind
from somrbf.tables.names import name_key, quoted
from somrbf.tables.notations import Column
from somrbf.tables.reading import Reading
from somrbf.tables.sources import PARQUET

Batches: TypeAlias = Iterable[tuple[Reading, Mapping[str, Any]]]

_TEXT = (".csv", ".tsv")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
# A number, perhaps with a unit, a duration or a bare sign. None can call a function or another program.
_HARMLESS = (
    r"^\s*[+-]+(?:[$€£¥]?[\d.,:' ]*\d\.?(?:[eEdD][+-]?\d+)?"
    r"\s?(?:[\pL\p{So}%‰$€£¥][\pL\pN°/·]{0,11})?|inf)?\s*$"
)


def new_column_names(wanted: Sequence[str], taken: Iterable[str]) -> list[str]:
    """The wanted names, all with the same ending _2, _3, … if any of them is taken in any letter case."""
    keys = set(map(name_key, taken))
    endings = chain([""], (f"_{number}" for number in count(2)))
    ending = next(end for end in endings if keys.isdisjoint(name_key(name + end) for name in wanted))
    return [name + ending for name in wanted]


def write_rows(sink: IO[bytes], name: str, batches: Batches) -> int:
    """Write each batch's own columns, then the new ones, and return the number of rows.

    The extension of the file's `name` chooses Parquet or text.
    """
    if (suffix := Path(name).suffix.lower()) not in (*_TEXT, *PARQUET):
        raise InputError(f"{name} must end in .csv, .tsv or .parquet, which chooses its format.")
    if suffix in PARQUET:
        return _write_parquet((_joined(each, added, typed=True) for each, added in batches), sink)
    return _write_text(batches, sink, "\t" if suffix == ".tsv" else "")


def table_bytes(table: pa.Table, name: str, separator: str = "", decimal_mark: str | None = None) -> bytes:
    """A whole file of a table of our own, as `write_rows` would write it."""
    no_columns = replace(Reading.of(pa.table({})), separator=separator, decimal_mark=decimal_mark)
    write_rows(
        sink := BytesIO(), name, [(no_columns, dict(zip(table.column_names, table.columns, strict=True)))]
    )
    return sink.getvalue()


def _joined(reading: Reading, added: Mapping[str, Any], typed: bool) -> pa.Table:
    table = reading.as_typed if typed else reading.as_written
    table = reading.table if table is None else table
    names = new_column_names(list(added), table.column_names)
    new = pa.table(list(added.values()), names=names)
    return pa.table([*table.columns, *new.columns], schema=pa.schema([*table.schema, *new.schema]))


def _write_parquet(tables: Iterator[pa.Table], sink: IO[bytes]) -> int:
    import pyarrow.parquet

    first, rows = next(tables), 0
    with pyarrow.parquet.ParquetWriter(sink, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows


def _write_text(batches: Batches, sink: IO[bytes], separator: str) -> int:
    """The user's cells stay as spelled, so the new ones follow their decimal mark and separator."""
    rows = 0
    for at, (reading, added) in enumerate(batches):
        has_commas = bool(reading.separator) and reading.decimal_mark == "comma"
        if not separator:
            is_usual = reading.separator in (",", ";", "\t", "|")
            separator = reading.separator if is_usual else ";" if has_commas else ","
        if has_commas:
            added = {name: _with_decimal_commas(pa.array(values)) for name, values in added.items()}
        table = _joined(reading, added, typed=False)
        names = _escape_formulas(pa.chunked_array([table.column_names], pa.string())).to_pylist()
        table = pa.table([_for_csv(table[name], name) for name in table.column_names], names=names)
        # Arrow quotes either all text or none, and the user's numbers are text here: quote only if need be.
        try:
            sink.write(_csv_bytes(table, separator, "none", with_header=at == 0))
        except pa.ArrowInvalid:
            sink.write(_csv_bytes(table, separator, "needed", with_header=at == 0))
        rows += len(table)
    return rows


def _with_decimal_commas(values: pa.Array) -> pa.Array:
    is_decimal = pa.types.is_floating(values.type)
    return pc.replace_substring(values.cast(pa.string()), ".", ",") if is_decimal else values


def _csv_bytes(table: pa.Table, separator: str, quoting: str, with_header: bool) -> pa.Buffer:
    text = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(
        include_header=with_header, delimiter=separator, quoting_style=quoting, quoting_header=quoting
    )
    pyarrow.csv.write_csv(table, text, options)
    return text.getvalue()


def _for_csv(column: Column, name: str) -> Column:
    if column_kind(column.type) not in ("category", "other"):
        return column
    try:
        return _escape_formulas(column.cast(pa.string()))
    except pa.ArrowException:
        raise InputError(f"CSV cannot hold the values of {quoted(name)}. Write to a .parquet file.") from None


def _escape_formulas(cells: Column) -> Column:
    """Text that a spreadsheet would run as a formula, behind the apostrophe that keeps it text."""
    # The second pattern takes milliseconds to compile, and few columns need it.
    if not pc.any(suspect := pc.match_substring_regex(cells, _FORMULA)).as_py():
        return cells
    risky = pc.and_not(suspect, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
