"""Which reader a file goes to, and what its failures mean."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError

from somrbf.core.errors import InputError
from somrbf.tables import limits
from somrbf.tables.delimited import text_grid
from somrbf.tables.grids import BATCH_BYTES, BATCH_ROWS
from somrbf.tables.limits import check_limit
from somrbf.tables.names import distinct_names, positional_name, quoted
from somrbf.tables.options import ReadOptions
from somrbf.tables.rows import Chunk, grid_chunks
from somrbf.tables.sources import PARQUET, WORKBOOKS
from somrbf.tables.workbooks import sheet_grid


def file_chunks(file: Path, options: ReadOptions, streaming: bool) -> Iterator[Chunk]:
    """At least one part, though it may have no rows."""
    try:
        with file.open("rb") as stream:
            signature = stream.read(5)
        suffix = file.suffix.lower()
        if not signature:
            raise InputError(f"{file.name} is empty. Export it again.")
        if suffix in PARQUET or signature == b"PAR1\x15":
            yield from _parquet_chunks(file, streaming)
        # Instruments often give a text file the extension .xls, so that Excel opens it.
        elif signature.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) and suffix != ".zip":
            yield from grid_chunks(file, sheet_grid(file, options), options)
        elif suffix in WORKBOOKS - {".xls"}:
            raise InputError(f"{file.name} is not an Excel workbook. Check the file's extension.")
        else:
            yield from grid_chunks(file, text_grid(file, options, streaming), options)
    except UnicodeError:
        raise InputError(
            f"{file.name} is not readable as text. If it is text, pass its --encoding, such as cp1252."
        ) from None
    except csv.Error:
        limit = f"{limits.MAX_CELL_LENGTH:,} characters"
        raise InputError(
            f"{file.name} has a cell past the limit of {limit}. Look for an open quote."
        ) from None
    except (OSError, EOFError, CalamineError, pa.ArrowException, *_UNPACKING_ERRORS) as error:
        raise InputError(f"{file.name} cannot be read: {quoted(error)}. Check or export it again.") from error


# zipfile raises RuntimeError for a password, or a method that it lacks.
_UNPACKING_ERRORS = (RuntimeError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


def _parquet_chunks(file: Path, streaming: bool) -> Iterator[Chunk]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16) as source:
        schema, about = source.schema_arrow.remove_metadata(), source.metadata
        check_limit(file.name, len(schema), limits.MAX_COLUMNS, "columns")
        if not streaming:
            check_limit(file.name, about.num_rows, limits.MAX_ROWS, "rows")
            check_limit(file.name, 8 * about.num_rows * len(schema), limits.MAX_BYTES, "bytes unpacked")
        names = distinct_names(name or positional_name(at) for at, name in enumerate(schema.names))
        size = min(BATCH_ROWS, BATCH_BYTES // (8 * len(schema) or 1))
        batches = source.iter_batches(size) if about.num_rows else [schema.empty_table()]
        done = 0
        for batch in batches:
            numbers = np.arange(done + 1, done + 1 + len(batch))
            cells = pa.table(batch.columns, names=names)
            yield Chunk(file, cells, numbers, True, [] if done else ["Read as Parquet."], is_text=False)
            done += len(batch)
