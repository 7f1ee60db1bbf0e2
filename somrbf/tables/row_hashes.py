"""Recognising the rows that a model has seen, without keeping them."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats, Integers
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.notations import Column


def hash_rows(columns: Mapping[str, Column | Floats]) -> Integers:
    """64 bits for each row's values, whatever the file's format or its order of columns."""
    table = pa.table(columns)
    hashes = np.zeros(len(table), np.uint64)
    for name in sorted(columns, key=str.casefold):
        if column_kind(table[name].type) == "category":
            labels = table[name].cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
            digests = b"".join(
                hashlib.sha256(text.encode()).digest()[:8] for text in labels.dictionary.to_pylist()
            )
            bits = np.frombuffer(digests, "<u8")[labels.indices.to_numpy()]
        else:
            bits = np.nan_to_num(as_floats(table[name]) + 0.0, nan=np.inf).view(np.uint64)
        # The finaliser of SplitMix64, which spreads each bit over all the others.
        hashes = (hashes ^ bits) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes
