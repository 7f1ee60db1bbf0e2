"""Categories: which spellings are one label."""

import pyarrow as pa
import pyarrow.compute as pc

from somrbf.tables.notations import Column


def label_keys(labels: pa.Array) -> pa.Array:
    """Equal for labels that differ only in case, spacing or a final full stop."""
    keys = pc.utf8_lower(pc.utf8_normalize(labels, "NFKC"))
    return pc.replace_substring_regex(keys, r"\s|(\pL)\.\s*$", r"\1")


def as_labels(column: Column) -> Column:
    """Each label in its commonest spelling. A dictionary declares its labels, so they stay apart."""
    cells = column.cast(pa.string())
    spellings = cells.unique()
    keys = label_keys(spellings)
    if pa.types.is_dictionary(column.type) or len(keys.unique()) == len(keys):
        return cells
    ranked = label_counts(cells)["label"]
    return ranked.take(pc.index_in(keys, label_keys(ranked))).take(pc.index_in(cells, spellings))


def label_counts(cells: Column) -> pa.Table:
    """Each `label` and its `count`, the commonest first."""
    counts = pa.table(cells.drop_null().value_counts().flatten(), ["label", "count"])
    return counts.sort_by([("count", "descending"), ("label", "ascending")])
