"""k-means that gives the same clusters on any core count."""

from typing import Any

from somrbf.core.arrays import Floats, Integers
from somrbf.core.threads import single_openmp_thread


def kmeans(rows: Floats, weights: Floats, count: int, random_state: Any) -> tuple[Floats, Integers]:
    """The clusters' centres, and each row's cluster."""
    from sklearn.cluster import KMeans

    # Threads would add their sums in an order that depends on how many there are.
    with single_openmp_thread():
        clusters = KMeans(count, random_state=random_state).fit(rows, sample_weight=weights)
    return clusters.cluster_centers_, clusters.labels_
