"""somrbf predict"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from somrbf.jobs.registry import find_scorer
from somrbf.model.scoring import score_file
from somrbf.model.table_model import FLAG
from somrbf.settings import PredictSettings
from somrbf.tables.names import counted
from somrbf.tables.reading import ReadOptions


def main(settings: PredictSettings) -> None:
    model, which = find_scorer(settings.model)
    options = ReadOptions(**settings.read_options())
    with _readable(settings.table) as table:
        scored = score_file(
            model, table, settings.out, options, settings.gradient, settings.coverage, query=settings.query
        )
    flagged = f" {scored.flagged:,} of them need care: see {FLAG}." if scored.flagged else ""
    where = f" into {settings.out}" if settings.out else ""
    summary = f"Scored {counted(scored.rows, 'row')}{where} with {which}.{flagged}"
    print(*scored.notes, summary, sep="\n", file=sys.stderr)


@contextmanager
def _readable(table: str) -> Iterator[str]:
    """Standard input goes through a file, since the reader looks at a table more than once."""
    if table != "-":
        yield table
        return
    with TemporaryDirectory(prefix="somrbf-") as scratch:
        with (path := Path(scratch, "standard input")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield str(path)
