"""Reading a user's table, whole or in batches, with the same result either way."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice, takewhile
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError
from somrbf.core.threads import thread_map
from somrbf.tables import limits
from somrbf.tables.formats import file_chunks
from somrbf.tables.inference import Candidates, choose_notations, convert, find_candidates
from somrbf.tables.kinds import ColumnMetadata, as_floats, column_kind
from somrbf.tables.limits import check_limit
from somrbf.tables.missing_codes import codes_by_column, with_codes_missing
from somrbf.tables.names import counted, find_names, is_positional, listed, match_names, quoted
from somrbf.tables.notations import COMMA, POINT, REGIONAL, WHOLE, Column, parse
from somrbf.tables.options import ReadOptions
from somrbf.tables.parse_errors import near_parse
from somrbf.tables.rows import Chunk
from somrbf.tables.sources import PathLike, source_files, unchanged
from somrbf.tables.units import check_unit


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
    separator: str = ""  # of a text file
    # For a column that a sheet shows as 40%, the 0.4 that it stores. Rows are recognised by that.
    fractions: dict[str, Floats] = field(default_factory=dict)
    decimal_mark: str | None = None  # point or comma, if an option or most columns of decimals say so

    @classmethod
    def of(cls, table: pa.Table, name: str = "the table") -> "Reading":
        """A table that is already in memory."""
        return cls(name, table, True, np.arange(1, len(table) + 1), ((name, len(table)),))

    def place(self, index: int) -> str:
        """The start of a sentence about a row of `table`: "Row 7 of runs.csv"."""
        file = np.searchsorted(np.cumsum([count for _, count in self.files]), index, side="right")
        return f"Row {self.row_numbers[index]} of {self.files[file][0]}"

    def parse_error(self, name: str) -> tuple[str, str] | None:
        """For text that is meant as values, their kind and what stands in the way."""
        cells = self.table[name]
        best = near_parse(cells) if cells.type == pa.string() else None
        if best and (error := best.error(cells, name)):
            return column_kind(best.values.type), f"{self.place(error[0])} {error[1]}"
        return None


@dataclass(frozen=True)
class _Plan:
    notations: dict[str, str | None]  # of the columns to keep
    columns: dict[str, Candidates]
    notes: tuple[str, ...]


def read_table(
    path: PathLike, *, sheet: str | int | None = None, missing: Iterable[str | float] = (), **options: Any
) -> pa.Table:
    """Read a table from a file, or from a folder or pattern of files with the same columns.

    The table is found among any titles, comments and totals, and each column's type is inferred from all
    of its cells. Nothing is converted between units.

    Parameters
    ----------
    path : str or path-like
        A text file, compressed or not, a workbook, or a Parquet, Arrow, ARFF or JSON Lines file; a folder of
        them; or a pattern such as ``"runs/**/*.csv"``.
    sheet : str or int, default=None
        A workbook's sheet, by name or by position from 1. By default, the first visible sheet that is not
        small beside the largest.
    missing : iterable of str or float, default=()
        Words or numbers that mark a missing value, besides the usual ones such as ``NA``. ``"height=99"``
        holds for one column only.
    **options : dict
        The other reading options of the command line: ``categories`` and ``numbers`` (lists of column
        names), ``decimal_mark`` (``"point"`` or ``"comma"``), ``date_order`` (``"day-first"`` or
        ``"month-first"``), ``separator``, ``encoding``, ``header`` (bool) and ``skip_rows`` (int). Each is
        detected by default.

    Returns
    -------
    table : pyarrow.Table of shape (n_rows, n_columns)
        Numbers, dates, times and labels, with null for a missing value. Without a header, the columns are
        named ``column_1``, ``column_2`` and so on. A column's unit is in its field's metadata, as ``unit``.

    Raises
    ------
    InputError
        If the file holds no table, a column of numbers holds a word, or a cell can be read in two ways. The
        message names the row and the remedy.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from somrbf import read_table
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "runs.csv").write_text("Rig 4\\n\\nload;sag\\n1,5;0,2\\n2,5;-999\\n")
    ...     table = read_table(folder, missing=[-999])
    >>> table.to_pydict()
    {'load': [1.5, 2.5], 'sag': [0.2, None]}
    """
    codes = tuple(map(str, [missing] if isinstance(missing, str | int | float) else missing))
    reading = read(path, ReadOptions(None if sheet is None else str(sheet), codes, **options))
    for name in reading.table.column_names:
        if parse_error := reading.parse_error(name):
            raise InputError(parse_error[1])
    return reading.table


def read(path: PathLike, options: ReadOptions = ReadOptions()) -> Reading:  # noqa: B008 - it is frozen
    name, chunks, rows, size = _name(path), [], 0, 0
    with unchanged(files := source_files(path)):
        for chunk in _chunks(files, options, streaming=False):
            chunks.append(chunk)
            rows, size = rows + len(chunk.cells), size + chunk.cells.get_total_buffer_size()
            check_limit(name, rows, limits.MAX_ROWS, "rows")
            check_limit(name, size, limits.MAX_BYTES, "bytes unpacked")
    return replace(_whole(name, chunks, options), as_written=None, as_typed=None)


def read_batches(
    path: PathLike,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    whole: bool = False,
) -> Iterator[Reading]:
    """At least one batch, all with one schema. Each note comes once, with the batch that it concerns."""
    with unchanged(files := source_files(path)):
        name, chunks = _name(path), _chunks(files, options, streaming=True)
        first = list(chunks if whole else islice(chunks, 2))
        if whole or len(first) == 1:
            yield _whole(name, first, options)
            return
        # A first pass settles each column's type, which the last row of a file can still change.
        columns: dict[str, Candidates] = {}
        schema, units = first[0].cells.schema, dict[str, str]()
        for chunk in chain(first, chunks):
            schema, units = _shared_schema([schema, chunk.cells.schema], name), chunk.units | units
            for column, found in _infer_columns(_conformed(chunk, schema).cells, name, options).items():
                columns[column] = columns.get(column, found).joined(found)
        plan = _plan(columns, first[0].has_header, options)
        for chunk in _chunks(files, options, streaming=True):
            chunk = _conformed(chunk, schema)
            yield _convert(name, [replace(chunk, units=units)], chunk.cells.cast(schema), plan, options)
            plan = replace(plan, notes=())


def _name(path: PathLike) -> str:
    return Path(path).name or str(path)


def _chunks(files: list[Path], options: ReadOptions, streaming: bool) -> Iterator[Chunk]:
    """Every file's rows, with each column spelled as it was at first."""
    widest: Chunk | None = None
    units: dict[str, tuple[str, str]] = {}  # by column, the first that was stated, and its file
    for file in files:
        for chunk in file_chunks(file, options, streaming, may_convert=len(files) == 1 and not streaming):
            if len(files) > 1:
                chunk = replace(chunk, notes=[f"{file.name}: {note}" for note in chunk.notes])
            if widest and chunk.cells.column_names != widest.cells.column_names:
                chunk = _spelled_alike(chunk, widest)
            widest = widest if widest and widest.cells.num_columns >= chunk.cells.num_columns else chunk
            for name, unit in chunk.units.items():
                check_unit(name, file.name, unit, *units.setdefault(name, (unit, file.name)))
            yield chunk


def _spelled_alike(chunk: Chunk, other: Chunk) -> Chunk:
    """A log may gain columns. Where each file has one that the other lacks, it may have been renamed."""
    names, own = other.cells.column_names, chunk.cells.column_names
    if len(own) == len(names) and chunk.has_header == other.has_header:
        match_names(names, own, chunk.file.name)
    spellings = {its: name for name, its in find_names(names, own, chunk.file.name).items()}
    if not (chunk.has_header and other.has_header) or len(spellings) < min(len(own), len(names)):
        raise InputError(
            f"{chunk.file.name} and {other.file.name} do not share the columns "
            f"{listed(sorted(set(own) ^ set(names)))}. "
            "Give every file the same columns, even if empty, or move the odd file away."
        )
    odd = [name for name in own if name not in spellings] or [n for n in names if n not in spellings.values()]
    note = (
        f"Only one of {other.file.name} and {chunk.file.name} has {listed(odd)}; the other's cells are gaps."
    )
    spellings = {name: spellings.get(name, name) for name in own}
    return replace(
        chunk,
        cells=chunk.cells.rename_columns(list(spellings.values())),
        notes=[*chunk.notes, note] if odd else chunk.notes,
        units={spellings[name]: unit for name, unit in chunk.units.items()},
        percent_columns=[spellings[name] for name in chunk.percent_columns],
    )


def _conformed(chunk: Chunk, schema: pa.Schema) -> Chunk:
    """With the schema's columns, in its order. Those that it lacks are empty."""
    cells, own = chunk.cells, set(chunk.cells.column_names)
    if cells.column_names == schema.names:
        return chunk
    columns = [cells[each.name] if each.name in own else pa.nulls(len(cells), each.type) for each in schema]
    fields = [cells.field(each.name) if each.name in own else each for each in schema]
    return replace(chunk, cells=pa.table(columns, schema=pa.schema(fields)))


def _shared_schema(schemas: list[pa.Schema], name: str) -> pa.Schema:
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"The files of {name} hold different types ({error}). Save them alike.") from None


def _whole(name: str, chunks: list[Chunk], options: ReadOptions) -> Reading:
    schema = _shared_schema([chunk.cells.schema for chunk in chunks], name)
    chunks = [_conformed(chunk, schema) for chunk in chunks]
    cells = pa.concat_tables(chunk.cells.cast(schema) for chunk in chunks)
    plan = _plan(_infer_columns(cells, name, options), chunks[0].has_header, options)
    return _convert(name, chunks, cells, plan, options)


def _as_text(column: Column) -> Column | None:
    is_text = column.type in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_dictionary(
        column.type
    )
    return column.cast(pa.string()) if is_text else None


def _declared_labels(cells: pa.Table, name: str, options: ReadOptions) -> list[str]:
    """Arrow's dictionaries, like --categories, say that a column holds labels."""
    coded = {each.name for each in cells.schema if pa.types.is_dictionary(each.type)}
    coded -= set(match_names(options.numbers, cells.column_names, name))
    return [*match_names(options.categories, cells.column_names, name), *coded]


def _infer_columns(cells: pa.Table, name: str, options: ReadOptions) -> dict[str, Candidates]:
    labels = _declared_labels(cells, name, options)
    numbers = match_names(options.numbers, cells.column_names, name)
    missing = codes_by_column(options.missing, cells.column_names, name)

    def examine(column: str) -> Candidates:
        if (text := _as_text(cells[column])) is None:
            return Candidates()
        found = (
            Candidates()
            if column in labels
            else find_candidates(text, missing[column], column not in numbers)
        )
        if not found.fits:
            longest = pc.max(pc.utf8_length(text)).as_py() or 0
            check_limit(name, longest, limits.MAX_CELL_LENGTH, "characters in a cell")
        return found

    threads = pa.cpu_count() if len(cells) > 10_000 else 1
    return dict(zip(cells.column_names, thread_map(examine, cells.column_names, threads), strict=True))


def _plan(columns: dict[str, Candidates], has_header: bool, options: ReadOptions) -> _Plan:
    unused = [name for name, each in columns.items() if each.only_blanks and is_positional(name)]
    if not has_header:  # positions matter, so only the last columns can go
        unused = list(takewhile(set(unused).__contains__, reversed(columns)))
    kept = {name: each for name, each in columns.items() if name not in unused}
    notations, notes = choose_notations(kept, options), []
    if unused:
        notes.append(f"Skipped {counted(len(unused), 'column')} with no name and no cells.")
    if codes := [name for name, each in kept.items() if each.has_codes]:
        notes.append(f"Kept as labels, with all their digits: {listed(codes)}; --numbers says otherwise.")
    unusual: dict[str, list[str]] = {}
    for name, notation in notations.items():
        if notation and ((unit := kept[name].unit) or notation not in (WHOLE, POINT)):
            unusual.setdefault(f"{notation}, in {quoted(unit)}" if unit else notation, []).append(name)
    notes += [f"Read as {how}: {listed(names)}." for how, names in unusual.items()]
    if options.missing:
        notes.append(f"Read as missing: {listed(options.missing)}.")
    return _Plan(notations, kept, tuple(notes))


def _convert(name: str, chunks: list[Chunk], cells: pa.Table, plan: _Plan, options: ReadOptions) -> Reading:
    labels, missing = (
        _declared_labels(cells, name, options),
        codes_by_column(options.missing, cells.column_names),
    )
    units = {column: unit for chunk in reversed(chunks) for column, unit in chunk.units.items()}
    typed, table, fields = {}, {}, []
    for column, notation in plan.notations.items():
        values = typed[column] = cells[column]
        found = plan.columns[column]
        if (text := values.cast(pa.string()) if column in labels else _as_text(values)) is not None:
            known = found.fits.get(notation or "")
            values = convert(text, notation, found.unit, missing[column]) if known is None else known
            if notation and chunks[0].is_text:
                typed[column] = values
        values = with_codes_missing(values, missing[column])
        table[column] = values.dictionary_encode() if column in labels else values
        unit, regional = found.unit if notation else "", notation if notation in REGIONAL else ""
        metadata = ColumnMetadata(unit or units.get(column, ""), unit, regional or "")
        fields.append(metadata.field(column, table[column].type))
    shown = {column for chunk in chunks for column in chunk.percent_columns}
    percent = [
        each.name for each in fields if each.name in shown and ColumnMetadata.of(each).cell_unit == "%"
    ]
    return Reading(
        name,
        pa.table(table, pa.schema(fields)),
        chunks[0].has_header,
        np.concatenate([chunk.row_numbers for chunk in chunks]),
        tuple((chunk.file.name, len(chunk.cells)) for chunk in chunks),
        (*(note for chunk in chunks for note in chunk.notes), *plan.notes),
        skipped_columns=cells.num_columns - len(table),
        as_written=cells.select(list(table)),
        as_typed=pa.table(
            list(typed.values()), schema=pa.schema(each.with_type(typed[each.name].type) for each in fields)
        ),
        fractions={column: _fractions(chunks, column, table[column]) for column in percent},
        separator=chunks[0].separator,
        decimal_mark=options.decimal_mark or _usual_mark(plan),
    )


def _fractions(chunks: list[Chunk], column: str, percentages: Column) -> Floats:
    """From the digits, since a division by 100 would round."""
    cells = pa.chunked_array(each for chunk in chunks for each in chunk.cells[column].chunks)
    stored = as_floats(parse(pc.replace_substring(cells, "%", "e-2"), POINT))
    is_stored = np.repeat(
        [column in chunk.percent_columns for chunk in chunks], [len(c.cells) for c in chunks]
    )
    shown = as_floats(percentages)
    return np.where(is_stored & ~np.isnan(shown + stored), stored, shown)


def _usual_mark(plan: _Plan) -> str | None:
    marks = [notation.split()[-1] for notation in plan.notations.values() if notation in (POINT, COMMA)]
    return mode(marks) if marks else None
