"""Formats whose columns have names and types of their own: Parquet, Arrow, JSON Lines and ARFF."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from somrbf.core.errors import InputError
from somrbf.tables import limits
from somrbf.tables.charsets import detect_encoding
from somrbf.tables.delimited import text_lines
from somrbf.tables.grids import BATCH_BYTES, BATCH_ROWS
from somrbf.tables.kinds import ColumnMetadata
from somrbf.tables.limits import check_limit
from somrbf.tables.names import distinct_names, positional_name, quoted
from somrbf.tables.options import ReadOptions
from somrbf.tables.rows import Chunk
from somrbf.tables.sources import open_bytes

# liac-arff is stricter than Weka, knows no dates, and cuts the decimals off a column declared as integers.
_ARFF_NAME = r"""(?i)^(\s*@attribute\s+(?:'.*'|".*"|\S+))"""
_ARFF_REPAIRS = {
    r"(?i)^\s*@relation\s.*": "@relation table",
    rf"{_ARFF_NAME}\s+(?:date|string)\b.*": r"\1 string",
    rf"{_ARFF_NAME}\s+(?:integer|real|numeric)\b.*": r"\1 real",
    rf"{_ARFF_NAME}\s*(\{{.*\}}).*": r"\1 \2",
    r"(?i)^\s*@attribute\s+": "@attribute ",
}


def parquet_chunks(file: Path, options: ReadOptions, streaming: bool) -> Iterator[Chunk]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16) as source:
        schema, rows = source.schema_arrow, source.metadata.num_rows
        if not streaming:
            check_limit(file.name, rows, limits.MAX_ROWS, "rows")
            check_limit(file.name, 8 * rows * len(schema), limits.MAX_BYTES, "bytes unpacked")
        yield from _chunks(file, "Parquet", schema, source.iter_batches(_batch_rows(schema)))


def arrow_chunks(file: Path, options: ReadOptions, streaming: bool) -> Iterator[Chunk]:
    with pa.OSFile(str(file)) as source:
        signature = source.read_at(4, 0)
        source.seek(0)
        if signature == b"ARRO":
            reader = pa.ipc.open_file(source)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(source)
        yield from _chunks(file, "Arrow", reader.schema, batches)


def json_lines_chunks(file: Path, options: ReadOptions, streaming: bool) -> Iterator[Chunk]:
    import pyarrow.json

    settings = pyarrow.json.ReadOptions(block_size=limits.MAX_LINE_BYTES)
    with open_bytes(file) as stream:
        table = pyarrow.json.read_json(stream, settings)
    if len(table) == 1 and any(pa.types.is_nested(each) for each in table.schema.types):
        raise InputError(f"{file.name} is a JSON document, not a table. Write one object to a line, or CSV.")
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()  # {"inputs": {"gap": 2}} gives inputs.gap
    yield from _chunks(file, "JSON Lines", table.schema, table.to_batches())


def arff_chunks(file: Path, options: ReadOptions, streaming: bool) -> Iterator[Chunk]:
    import arff

    lines = text_lines(file, options.encoding or detect_encoding(file))
    try:
        content = arff.load(map(_plain_arff, lines))
    except arff.ArffException as error:
        raise InputError(f"{file.name} is not valid ARFF: {quoted(error)}. Correct it.") from None
    columns = []
    for at, (_, kind) in enumerate(content["attributes"]):
        cells = pa.array(
            [row[at] for row in content["data"]], "float64" if kind in ("REAL", "NUMERIC") else "string"
        )
        columns.append(cells.dictionary_encode() if isinstance(kind, list) else cells)
    table = pa.table(columns, names=[name for name, _ in content["attributes"]])
    yield from _chunks(file, "ARFF", table.schema, table.to_batches())


def _plain_arff(line: str) -> str:
    if (line := line.strip()).startswith("@"):
        for pattern, replacement in _ARFF_REPAIRS.items():
            line = re.sub(pattern, replacement, line)
        return line
    return line.removesuffix(",") if re.search(r"""[,'"{%]""", line) else ",".join(line.split())


def _batch_rows(schema: pa.Schema) -> int:
    return min(BATCH_ROWS, BATCH_BYTES // (8 * len(schema) or 1))


def _chunks(file: Path, kind: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[Chunk]:
    check_limit(file.name, len(schema), limits.MAX_COLUMNS, "columns")
    names = distinct_names(name or positional_name(at) for at, name in enumerate(schema.names))
    units = {
        name: unit for name, each in zip(names, schema, strict=True) if (unit := ColumnMetadata.of(each).unit)
    }
    done, size = 0, _batch_rows(schema)

    def chunk(rows: pa.RecordBatch | pa.Table) -> Chunk:
        numbers, notes = np.arange(done + 1, done + 1 + len(rows)), [] if done else [f"Read as {kind}."]
        return Chunk(file, pa.table(rows.columns, names=names), numbers, True, notes, False, units=units)

    for batch in batches:
        batch.validate(full=kind == "Arrow")  # its reader trusts the file's offsets
        for start in range(0, len(batch), size):
            yield chunk(rows := batch.slice(start, size))
            done += len(rows)
    if not done:
        yield chunk(schema.empty_table())
