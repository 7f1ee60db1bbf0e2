"""A report's verdict, main tables and main plots, in the Prefect UI."""

import re
import string

from prefect.artifacts import create_image_artifact, create_markdown_artifact

from somrbf.reports.document import Figure, Report, Table

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_MOST_ROWS = 200


def escaped(text: str) -> str:
    """Text that Markdown shows as it is: no markup, HTML or link can start in it."""
    return _PUNCTUATION.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(text.split()))


def publish(report: Report, flow: str) -> None:
    lines = "\n\n".join(map(escaped, report.verdict))
    create_markdown_artifact(f"## {escaped(report.title)}\n\n{lines}", f"{flow}-verdict", "Verdict")
    items = [
        item
        for section in report.sections
        for item in section.items
        if not isinstance(item, str) and item.main
    ]
    for number, table in enumerate((item for item in items if isinstance(item, Table)), 1):
        create_markdown_artifact(_markdown(table), f"{flow}-table-{number}", escaped(table.caption))
    for number, figure in enumerate((item for item in items if isinstance(item, Figure)), 1):
        create_image_artifact(figure.url, f"{flow}-plot-{number}", escaped(figure.caption))


def _markdown(table: Table) -> str:
    header, *rows = (
        f"| {' | '.join(map(escaped, row))} |" for row in [table.header, *table.rows[:_MOST_ROWS]]
    )
    return "\n".join([header, "|---" * len(table.header) + "|", *rows])
