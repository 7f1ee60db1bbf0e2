"""The part of a report that says how a table was read."""

from somrbf.reports.document import Section, Table
from somrbf.tables.description import Description
from somrbf.tables.names import listed

HEADER = ["column", "kind", "role", "missing", "distinct", "values"]


def column_rows(description: Description, shared: bool = False) -> list[list[str]]:
    """A `shared` page shows no identifiers, which may be people's names."""
    return [
        [
            column.name,
            f"{column.kind}, in {column.unit}" if column.unit else column.kind,
            f"{column.role}: {column.reason}" if column.reason else column.role,
            f"{column.missing:,}",
            f"{column.distinct:,}",
            "" if shared and column.reason and column.distinct > 1 else column.summary,
        ]
        for column in description.columns
    ]


def reading_section(description: Description) -> Section:
    marks = [["quiet" if column.reason else ""] * len(HEADER) for column in description.columns]
    table = Table(f"{description.headline}.", HEADER, column_rows(description, shared=True), marks)
    return Section("How the data was read", [*description.notes, *description.warnings, table])


def warnings_in(description: Description) -> list[str]:
    """What casts doubt on a held-out error, or was left out unasked, and so belongs beside the verdict."""
    warnings = list(description.warnings)
    if left_out := [column.name for column in description.columns if column.is_set_aside_unasked]:
        warnings.append(f'Set aside {listed(left_out)}; the report says why, under "How the data was read".')
    return warnings
