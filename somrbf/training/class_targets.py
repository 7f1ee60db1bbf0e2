"""A target that holds classes, as a column of 0 and 1 for each."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from somrbf.core.arrays import Floats
from somrbf.tables.labels import as_labels, label_counts
from somrbf.tables.missing_codes import numbers_among
from somrbf.tables.names import counted, listed, quoted
from somrbf.tables.notations import Column

# With fewer rows, a fold may have none of the class to learn from or to test on.
RARE = 5


def classes_of(column: Column) -> tuple[str, ...]:
    """In order: numbers by their value, and then words."""
    labels = as_labels(column).unique().drop_null().to_pylist()
    return tuple(
        sorted(labels, key=lambda label: (numbers_among([label]) or [np.inf], label.casefold(), label))
    )


def indicators_of(column: Column, classes: tuple[str, ...]) -> Floats:
    """As (rows, classes), with NaN for a row without a label."""
    codes = pc.index_in(as_labels(column), pc.cast(classes, "string")).fill_null(-1).to_numpy()
    return np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])[codes]


def rare_classes(name: str, column: Column) -> Iterator[str]:
    counts = label_counts(as_labels(column)).to_pylist()
    if rare := [each["label"] for each in counts if each["count"] < RARE]:
        yield (
            f"{quoted(name)} has fewer than {counted(RARE, 'row')} of {listed(rare)}, which is too few to "
            "learn or to test a class well. Add rows, or merge it with another."
        )


def two_valued(name: str, values: Floats) -> Iterator[str]:
    """A hint for a numeric target that looks like yes and no."""
    if np.array_equal(np.unique(values[~np.isnan(values)]), [0, 1]):
        yield (
            f"{quoted(name)} is only 0 or 1, and is fitted as a number. For classes and their probabilities, "
            f"pass --categories {quoted(name)}."
        )
