"""What a map's report says of its clusters and its odd rows."""

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags, Floats
from somrbf.model.encoding import Encoding
from somrbf.reports.document import Section, Table, number
from somrbf.tables.description import format_value
from somrbf.tables.names import counted

_MOST_TRAITS, _LEAST_DEVIATIONS, _MOST_ODD_ROWS = 4, 0.4, 10


def column_names(encoding: Encoding) -> tuple[list[str], list[str]]:
    """The name and the kind of each encoded column."""
    columns = [(each, at) for each in encoding.inputs for at in range(len(each.fill))]
    names = [f"{each.name} = {each.labels[at]}" if each.labels else each.name for each, at in columns]
    return names, [each.kind for each, _ in columns]


def findings(placed: pa.Table, chosen: bool) -> list[str]:
    sizes, scores = np.bincount(placed["cluster"].to_numpy())[1:], placed["anomaly"].to_numpy()
    clusters = "The rows show no separate clusters. To cut them into some, pass --clusters."
    if len(sizes) > 1:
        verb = "fall into" if chosen else "were cut into"
        clusters = f"The rows {verb} {len(sizes)} clusters, of {sizes.min():,} to {sizes.max():,} rows."
    worst, count = int(scores.argmax()), int(np.sum(scores > 1))
    odd = f"The anomaly score flags {counted(count, 'row')}. It also flags about 1% of normal rows."
    if count:
        columns = placed["anomaly_columns"][worst]
        odd += f" The oddest is data row {worst + 1:,}, at {number(scores[worst])}: {columns}."
    return [clusters, odd]


def clusters_section(encoding: Encoding, values: Floats, gaps: Flags, placed: pa.Table) -> Section:
    """Traits rest on measured values alone."""
    X = np.ma.masked_array(values, gaps)
    (names, kinds), codes, rows = column_names(encoding), placed["cluster"].to_numpy(), []
    spreads = X.std(axis=0)
    for code in np.unique(codes):
        own, others = X[codes == code].mean(axis=0), X[codes != code].mean(axis=0)
        sizes = np.ma.filled(np.abs(own - others) / spreads, 0)
        traits = [
            f"{names[at]} is {_shown(own[at], kinds[at])} against {_shown(others[at], kinds[at])}"
            for at in np.argsort(-sizes, kind="stable")[:_MOST_TRAITS]
            if sizes[at] > _LEAST_DEVIATIONS
        ]
        rows.append([str(code), f"{np.sum(codes == code):,}", "; ".join(traits)])
    caption = "Each cluster's means against the other rows', for the columns that differ most."
    return Section(
        "What sets each cluster apart?", [Table(caption, ["cluster", "rows", "traits"], rows, main=True)]
    )


def _shown(value: float, kind: str) -> str:
    return format_value(value, kind) if kind in ("date", "time") else number(value)


def odd_rows_section(placed: pa.Table) -> Section:
    scores = placed["anomaly"].to_numpy()
    rows = [
        [f"{at + 1:,}", number(scores[at]), str(placed["anomaly_columns"][at])]
        for at in np.argsort(-scores, kind="stable")[:_MOST_ODD_ROWS]
        if scores[at] > 1
    ]
    caption = "The highest scores, with the columns in which each row differs from its nearest rows."
    table = Table(caption, ["data row", "anomaly", "odd columns"], rows, main=True)
    return Section("Which rows are odd?", [table if rows else "No row has a score above 1."])
