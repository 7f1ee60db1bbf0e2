"""somrbf describe"""

from rich import box
from rich.console import Console
from rich.table import Table

from somrbf.reports.reading import HEADER, column_rows
from somrbf.settings import TableSettings
from somrbf.storage.inputs import on_disk
from somrbf.tables.description import describe
from somrbf.training.dataset import examine

_WIDTH_OF_A_LOG = 1000


def main(settings: TableSettings) -> None:
    with on_disk(settings.table, settings.query) as path:
        description = describe(*examine(settings, path, strict=False))
    table = Table(*HEADER, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in column_rows(description):
        table.add_row(*("".join(filter(str.isprintable, cell)) for cell in row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else _WIDTH_OF_A_LOG
    console.print(description.headline, table)
    problems = (f"Before fitting: {problem}" for problem in description.problems)
    for line in (*description.notes, *description.warnings, *problems):
        console.print(line)
