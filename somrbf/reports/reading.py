"""The part of a report that says how a table was read."""

from somrbf.reports.document import Section, Table
from somrbf.tables.description import Description

HEADER = ["column", "kind", "role", "missing", "distinct", "values"]


def column_rows(description: Description) -> list[list[str]]:
    return [
        [
            column.name,
            column.kind,
            f"{column.role}: {column.reason}" if column.reason else column.role,
            f"{column.missing:,}",
            f"{column.distinct:,}",
            column.summary,
        ]
        for column in description.columns
    ]


def reading_section(description: Description) -> Section:
    marks = [["quiet" if column.reason else ""] * len(HEADER) for column in description.columns]
    table = Table(f"{description.headline}.", HEADER, column_rows(description), marks)
    return Section("How the data was read", [*description.notes, table])


def warnings_in(description: Description) -> list[str]:
    """The notes that cast doubt on a held-out error, and so belong beside it."""
    return [note for note in description.notes if "near copy" in note or "--group" in note]


def held_out_as(group: str | None, time: str | None) -> str:
    """What the errors were measured on."""
    if time:
        return f"later rows by {time}" + (f", from unseen values of {group}" if group else "")
    return f"unseen values of {group}" if group else "held-out rows"
