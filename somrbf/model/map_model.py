"""What `somrbf map` saves: a map on which new rows get a position, a cluster and an anomaly score."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.errors import InputError
from somrbf.model.anomalies import Anomalies
from somrbf.model.encoding import Encoded, Encoding
from somrbf.model.frames import as_reading
from somrbf.model.table_model import FLAG
from somrbf.tables.names import listed

if TYPE_CHECKING:
    from somrbf.projection.projector import Projector

# The columns that are named for an odd row: the oddest, and those with this share of its oddity.
_MOST_NAMED, _NAMED_SHARE = 3, 0.6


def gaps_in(encoded: Encoded, encoding: Encoding) -> Flags:
    """For each encoded value. A row with nothing else keeps its fills, and so lies in the middle."""
    gaps = encoded.filled & ~encoded.filled.all(axis=1, keepdims=True)
    return gaps.repeat([len(each.fill) for each in encoding.inputs], axis=1)


def with_gaps(rows: Floats, gaps: Flags, projection: Any) -> Floats:
    """A SOM leaves gaps out of its distance. Other projections take the encoding's fills."""
    return np.where(gaps, np.nan, rows) if hasattr(projection, "fill_gaps") and gaps.any() else rows


@dataclass(frozen=True, repr=False)
class MapModel:
    encoding: Encoding
    projector: "Projector"
    centres: Floats  # Of the clusters, in the projector's scaled units.
    anomalies: Anomalies
    missing: list[str]

    def __repr__(self) -> str:
        return f"<MapModel of {listed([each.name for each in self.encoding.inputs])}>"

    def columns(self, table: Any, gradient: bool = False, coverage: float | None = None) -> dict[str, Any]:
        """The columns that `somrbf predict` adds. A map has no intervals, so `coverage` has no effect."""
        if gradient:
            raise InputError("A map predicts no target, so it has no gradient. Leave out --gradient.")
        encoded = self.encoding.encode(as_reading(table, self.encoding), self.missing)
        rows = with_gaps(encoded.values, gaps_in(encoded, self.encoding), self.projector.projection)
        placed = self.place(self.projector.completed(rows))
        return placed | {FLAG: encoded.flags(placed["anomaly"] > 1)}

    def place(self, X: Floats) -> dict[str, Any]:
        """For encoded rows without gaps."""
        projector, count = self.projector, len(X)
        # Estimators refuse to transform no rows.
        X = X if count else projector.scaling.undo(self.centres[:1])
        rows = projector.scaling.apply(X)
        columns: dict[str, Any] = {f"position_{at + 1}": each for at, each in enumerate(projector.place(X).T)}
        columns |= {"distance_from_manifold": projector.distance(X), "cluster": self.clusters(rows) + 1}
        columns["anomaly"] = scores = self.anomalies.score(rows)
        names = np.full(len(rows), "", object)
        names[scores > 1] = self.odd_columns(rows[scores > 1])
        return {name: each[:count] for name, each in (columns | {"anomaly_columns": pa.array(names)}).items()}

    def clusters(self, rows: Floats) -> Integers:
        """On a SOM, a row's cluster is its winner's."""
        from somrbf.projection.clusters import nearest_centre

        projection = self.projector.projection
        if hasattr(projection, "winners"):
            return nearest_centre(projection.prototypes_, self.centres)[projection.winners(rows)]
        return nearest_centre(rows, self.centres)

    def odd_columns(self, rows: Floats) -> list[str]:
        """For each scaled row, a text such as "ash high; hue low"."""
        inputs = [each for each in self.encoding.inputs for _ in each.fill]
        texts = []
        for oddities in self.anomalies.oddities(rows):
            sizes = np.abs(oddities)
            named = (at for at in np.argsort(-sizes)[:_MOST_NAMED] if sizes[at] >= _NAMED_SHARE * sizes.max())
            words = (
                inputs[at].name + ("" if inputs[at].labels else " high" if oddities[at] > 0 else " low")
                for at in named
            )
            texts.append("; ".join(dict.fromkeys(words)))
        return texts
