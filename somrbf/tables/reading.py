"""Reading a user's table, whole or in batches, with the same result either way."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.arrays import Integers
from somrbf.errors import InputError
from somrbf.tables import limits
from somrbf.tables.cells import Part, file_parts
from somrbf.tables.conversion import (
    BLANK,
    CODES,
    attempt,
    choose_notations,
    convert,
    kind_of,
    possible_values,
    without_codes,
)
from somrbf.tables.limits import check_limit
from somrbf.tables.names import counted, is_positional, listed, match_names
from somrbf.tables.notations import (
    MISSING_VALUES,
    POINT,
    WHOLE,
    Column,
    looks_like_value,
    without,
)
from somrbf.tables.options import ReadOptions
from somrbf.tables.sources import PathLike, source_files

__all__ = ["ReadOptions", "Reading", "read", "read_batches", "read_table", "source_files"]


@dataclass(frozen=True)
class Reading:
    """A table, and how it was read. A column with a stray word or two meanings is left as text."""

    name: str
    table: pa.Table
    has_header: bool
    row_numbers: Integers  # within each row's own file, as a spreadsheet would count
    files: tuple[tuple[str, int], ...]  # each file's name, and how many of the rows are from it
    notes: tuple[str, ...] = ()
    skipped_columns: int = 0
    # Batches also carry the user's own cells for writing back: as spelled, and as typed values.
    as_written: pa.Table | None = None
    as_typed: pa.Table | None = None

    @classmethod
    def of(cls, table: pa.Table, name: str = "the table") -> "Reading":
        """A table that is already in memory."""
        return cls(name, table, True, np.arange(1, len(table) + 1), ((name, len(table)),))

    def place(self, index: int) -> str:
        """The start of a sentence about a row of `table`: "Row 7 of runs.csv"."""
        file = np.searchsorted(np.cumsum([count for _, count in self.files]), index, side="right")
        return f"Row {self.row_numbers[index]} of {self.files[file][0]}"

    def misreading(self, name: str) -> tuple[str, str] | None:
        """For text that is meant as values, their kind and what stands in the way."""
        cells = self.table[name]
        if cells.type != pa.string():
            return None
        present = cells.drop_null()
        sample = without(present[:: len(present) // 200 + 1], MISSING_VALUES).drop_null().to_pylist()
        if sum(map(looks_like_value, sample)) <= len(sample) / 5:
            return None
        best = attempt(cells, ("number", "date", "time"))
        share = len(best.strays) / (len(best.strays) + pc.count(best.values).as_py())
        variety = pc.count_distinct(best.values).as_py()
        is_rare = share < 0.1 or (len(best.strays) == 1 and share < 0.5)
        # Labels such as 1, 2, 3A are few and all recur. Measurements vary, however often a word replaces one.
        words = pc.count_distinct(cells.take(best.strays)).as_py()
        is_measured = variety > max(10, 4 * words)
        if (is_rare or is_measured) and (complaint := best.complaint(cells, name)):
            return kind_of(best.values.type), f"{self.place(complaint[0])} {complaint[1]}"
        return None


# For each column, what its cells could be, with the values where they are at hand.
_Survey: TypeAlias = dict[str, dict[str, Column | None]]


@dataclass(frozen=True)
class _Plan:
    notations: dict[str, str | None]  # of the columns to keep
    notes: tuple[str, ...]


def read_table(
    path: PathLike, *, sheet: str | int | None = None, missing: Iterable[str | float] = (), **options: Any
) -> pa.Table:
    """Read Parquet, Excel or text, packed or not, or a folder or pattern of files with the same columns.

    Parameters
    ----------
    path : a file, a folder, or a pattern such as "runs/*.csv"
    sheet : the name of a workbook's sheet, or its position from 1
    missing : words or numbers that stand for a gap, besides the usual ones such as NA
    **options : the other fields of `ReadOptions`, such as `date_order="day-first"`

    Raises `InputError` for a word among numbers, and for cells that can be read in two ways.
    """
    codes = tuple(map(str, [missing] if isinstance(missing, str | int | float) else missing))
    reading = read(path, ReadOptions(None if sheet is None else str(sheet), codes, **options))
    for name in reading.table.column_names:
        if misreading := reading.misreading(name):
            raise InputError(misreading[1])
    return reading.table


def read(path: PathLike, options: ReadOptions = ReadOptions()) -> Reading:  # noqa: B008 - it is frozen
    name, parts, rows, size = _name(path), [], 0, 0
    for part in _parts(path, options, streaming=False):
        parts.append(part)
        rows, size = rows + len(part.cells), size + part.cells.get_total_buffer_size()
        check_limit(name, rows, limits.MAX_ROWS, "rows")
        check_limit(name, size, limits.MAX_BYTES, "bytes unpacked")
    return replace(_whole(name, parts, options), as_written=None, as_typed=None)


def read_batches(path: PathLike, options: ReadOptions = ReadOptions()) -> Iterator[Reading]:  # noqa: B008
    """At least one batch, all with one schema. Each note comes once, with the batch that it concerns."""
    name, parts = _name(path), _parts(path, options, streaming=True)
    first = list(islice(parts, 2))
    if len(first) == 1:
        yield _whole(name, first, options)
        return
    # A first pass settles each column's type, which the last row of a file can still change.
    possible: dict[str, set[str]] = {}
    schema = first[0].cells.schema
    for part in chain(first, parts):
        schema = _shared_schema([schema, part.cells.schema], name)
        for column, fits in _survey(part.cells, name, options).items():
            possible[column] = possible.get(column, set(fits)) & set(fits)
    plan = _plan(possible, first[0].has_header, options)
    for part in _parts(path, options, streaming=True):
        yield _convert(name, [part], part.cells.cast(schema), plan, {}, options)
        plan = replace(plan, notes=())


def _name(path: PathLike) -> str:
    return Path(path).name or str(path)


def _parts(path: PathLike, options: ReadOptions, streaming: bool) -> Iterator[Part]:
    """Every file's rows, under the first file's names and in its order of columns."""
    files = source_files(path)
    first: Part | None = None
    for file in files:
        for part in file_parts(file, options, streaming):
            if len(files) > 1:
                part = replace(part, notes=[f"{file.name}: {note}" for note in part.notes])
            first = first or part
            names, own = first.cells.column_names, part.cells.column_names
            if own != names:
                if len(own) != len(names) or part.has_header != first.has_header:
                    odd = sorted(set(own) ^ set(names))
                    raise InputError(
                        f"{file.name} and {first.file.name} do not share the columns {listed(odd)}. "
                        "Choose files with the same columns, with a pattern such as runs/*.csv."
                    )
                cells = part.cells.select(match_names(names, own, file.name))
                part = replace(part, cells=cells.rename_columns(names))
            yield part


def _shared_schema(schemas: list[pa.Schema], name: str) -> pa.Schema:
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"The files of {name} hold different types ({error}). Save them alike.") from None


def _whole(name: str, parts: list[Part], options: ReadOptions) -> Reading:
    schema = _shared_schema([part.cells.schema for part in parts], name)
    cells = pa.concat_tables(part.cells.cast(schema) for part in parts)
    survey = _survey(cells, name, options)
    plan = _plan({column: set(fits) for column, fits in survey.items()}, parts[0].has_header, options)
    return _convert(name, parts, cells, plan, survey, options)


def _as_text(column: Column) -> Column | None:
    is_text = column.type in (pa.string(), pa.large_string(), pa.string_view())
    return column.cast(pa.string()) if is_text else None


def _declared_labels(cells: pa.Table, name: str, options: ReadOptions) -> list[str]:
    """Parquet's dictionaries, like --categories, say that a column holds labels."""
    coded = [field.name for field in cells.schema if pa.types.is_dictionary(field.type)]
    return [*match_names(options.categories, cells.column_names, name), *coded]


def _survey(cells: pa.Table, name: str, options: ReadOptions) -> _Survey:
    labels = _declared_labels(cells, name, options)
    numbers = match_names(options.numbers, cells.column_names, name)

    def examine(column: str) -> dict[str, Column | None]:
        if (text := _as_text(cells[column])) is None:
            return {}
        fits = {} if column in labels else possible_values(text, options.missing, column not in numbers)
        if not fits:
            longest = pc.max(pc.utf8_length(text)).as_py() or 0
            check_limit(name, longest, limits.MAX_CELL_LENGTH, "characters in a cell")
        return fits

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        examined = (pool.map if len(cells) > 10_000 else map)(examine, cells.column_names)
        return dict(zip(cells.column_names, examined, strict=True))


def _plan(possible: dict[str, set[str]], has_header: bool, options: ReadOptions) -> _Plan:
    unused = [name for name, fits in possible.items() if BLANK in fits and is_positional(name)]
    if not has_header:  # positions matter, so only the last columns can go
        unused = list(takewhile(set(unused).__contains__, reversed(possible)))
    kept = {name: fits for name, fits in possible.items() if name not in unused}
    notations, notes = choose_notations(kept, options), []
    if unused:
        notes.append(f"Skipped {counted(len(unused), 'column')} with no name and no cells.")
    if codes := [name for name, fits in kept.items() if CODES in fits]:
        notes.append(f"Kept as labels, with all their digits: {listed(codes)}; --numbers says otherwise.")
    for notation in dict.fromkeys(notations.values()):
        if notation not in (None, WHOLE, POINT):
            notes.append(f"Read as {notation}: {listed([n for n in kept if notations[n] == notation])}.")
    if options.missing:
        notes.append(f"Read as missing: {listed(options.missing)}.")
    return _Plan(notations, tuple(notes))


def _convert(
    name: str, parts: list[Part], cells: pa.Table, plan: _Plan, survey: _Survey, options: ReadOptions
) -> Reading:
    labels, typed, table = _declared_labels(cells, name, options), {}, {}
    for column, notation in plan.notations.items():
        values = typed[column] = cells[column]
        if (text := values.cast(pa.string()) if column in labels else _as_text(values)) is not None:
            known = survey.get(column, {}).get(notation or "")
            values = convert(text, notation, options.missing) if known is None else known
            if notation and parts[0].is_text:
                typed[column] = values
        values = without_codes(values, options.missing)
        table[column] = values.dictionary_encode() if column in labels else values
    return Reading(
        name,
        pa.table(table),
        parts[0].has_header,
        np.concatenate([part.row_numbers for part in parts]),
        tuple((part.file.name, len(part.cells)) for part in parts),
        (*(note for part in parts for note in part.notes), *plan.notes),
        skipped_columns=cells.num_columns - len(table),
        as_written=cells.select(list(table)),
        as_typed=pa.table(typed),
    )
