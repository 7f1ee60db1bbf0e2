"""Adding a model's predictions to a user's file, a batch at a time."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.cancellation import checkpoint
from somrbf.core.errors import InputError
from somrbf.evaluation.calibration import COVERAGE
from somrbf.model.map_model import MapModel
from somrbf.model.table_model import FLAG, TableModel
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import on_disk
from somrbf.storage.outputs import default_receipts, replacing_output
from somrbf.tables.missing_codes import split_code
from somrbf.tables.notations import COMMA
from somrbf.tables.reading import Reading, ReadOptions, read_batches
from somrbf.tables.writing import write_rows

VERSION = "model_version"


@dataclass
class Scored:
    rows: int = 0
    flagged: int = 0
    notes: list[str] = field(default_factory=list)


def score_file(
    model: TableModel | MapModel,
    table: str,
    out: str | None,
    options: ReadOptions,
    gradient: bool,
    coverage: float = COVERAGE,
    receipts: Path | None = None,
    *,
    query: str | None = None,
    version: int | str | None = None,
) -> Scored:
    """Write the table's rows with their predictions to a file, or without one to standard output."""
    scored = Scored()
    # The model applies the codes of single columns itself, once it has matched them.
    general = [code for code in model.missing if not split_code(code)[0]]
    options = replace(options, missing=tuple(dict.fromkeys([*general, *options.missing])))
    usual_mark = "comma" if any(each.notation == COMMA for each in model.encoding.inputs) else None

    def batches(path: str) -> Iterator[tuple[Reading, dict[str, Any]]]:
        for reading in read_batches(path, options, whole=bool(model.encoding.lags)):
            checkpoint()
            columns = model.columns(reading, gradient, coverage)
            if version:
                columns[VERSION] = pa.repeat(version, len(reading.table))
            scored.notes += [*reading.notes, *([] if scored.rows else model.encoding.notes_on(reading))]
            scored.rows += len(reading.table)
            scored.flagged += pc.sum(pc.binary_length(columns[FLAG]).cast(pa.bool_())).as_py() or 0
            mark = reading.decimal_mark or (usual_mark if reading.separator != "," else None)
            yield replace(reading, decimal_mark=mark), columns

    with on_disk(table, query) as path:
        if not out:
            with TemporaryFile() as rows:  # so that an error in a late row leaves no half of a table
                write_rows(rows, "rows.csv", batches(path))
                rows.seek(0)
                shutil.copyfileobj(rows, sys.stdout.buffer)
        elif (file := Folder.at(out)) == Folder.at(path if query else table):
            raise InputError(f"{file} is the table that is being read. Copy it, or write elsewhere.")
        else:
            with replacing_output(file, receipts or default_receipts()) as draft:
                write_rows(draft, file.name, batches(path))
    return scored
