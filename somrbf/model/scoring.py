"""Adding a model's predictions to a user's file, a batch at a time."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from somrbf.core.cancellation import checkpoint
from somrbf.core.errors import InputError
from somrbf.model.table_model import FLAG, TableModel
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import on_disk
from somrbf.tables.missing_codes import split_code
from somrbf.tables.notations import COMMA
from somrbf.tables.reading import Reading, ReadOptions, read_batches
from somrbf.tables.writing import write_rows

_LONGEST_HEADER = 4_000_000


@dataclass
class Scored:
    rows: int = 0
    flagged: int = 0
    notes: list[str] = field(default_factory=list)


def score_file(
    model: TableModel, table: str, out: str | None, options: ReadOptions, gradient: bool
) -> Scored:
    """Write the table's rows with their predictions to a file, or without one to standard output."""
    scored = Scored()
    # The model applies the codes of single columns itself, once it has matched them.
    general = [code for code in model.missing if not split_code(code)[0]]
    options = replace(options, missing=tuple(dict.fromkeys([*general, *options.missing])))
    usual_mark = "comma" if any(each.notation == COMMA for each in model.encoding.inputs) else None

    def batches(path: str) -> Iterator[tuple[Reading, dict[str, Any]]]:
        for reading in read_batches(path, options):
            checkpoint()
            columns = model.columns(reading, gradient)
            scored.notes += [*reading.notes, *([] if scored.rows else model.encoding.notes_on(reading))]
            scored.rows += len(reading.table)
            scored.flagged += pc.sum(pc.binary_length(columns[FLAG]).cast(pa.bool_())).as_py() or 0
            mark = reading.decimal_mark or (usual_mark if reading.separator != "," else None)
            yield replace(reading, decimal_mark=mark), columns

    place = Folder.at(out) if out else None
    if place:
        _check_replaceable(place, table)
    with on_disk(table) as path:
        if place and place.is_local:
            write_rows(place.path, batches(path))
            return scored
        with TemporaryDirectory(prefix="somrbf-") as scratch:
            draft = Path(scratch, Path(out or "rows.csv").name)
            write_rows(draft, batches(path))
            if place:
                fs.copy_files(str(draft), place.path, destination_filesystem=place.system)
            else:
                with draft.open("rb") as rows:
                    shutil.copyfileobj(rows, sys.stdout.buffer)
    return scored


def _check_replaceable(file: Folder, table: str) -> None:
    """Only earlier predictions may be replaced, and never by reading them."""
    kind = file.system.get_file_info(file.path).type
    if kind == fs.FileType.NotFound:
        return
    if kind == fs.FileType.File and file != Folder.at(table):
        with file.system.open_input_file(file.path) as stream:
            start = stream.read(_LONGEST_HEADER)
            try:
                header = " ".join(pq.read_schema(stream).names).encode()
            except pa.ArrowInvalid:
                header = start.partition(b"\n")[0]
        if FLAG.encode() in header:
            return
    raise InputError(
        f"{file} exists, and is not an earlier output that can be replaced. Move it, or write elsewhere."
    )
