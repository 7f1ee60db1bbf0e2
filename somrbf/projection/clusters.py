"""Groups of a map's prototypes, and how many of them the rows bear out."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from somrbf.core.arrays import Floats, Integers
from somrbf.core.threads import single_openmp_thread
from somrbf.projection.nearest import NearestPoints

_MOST_CLUSTERS, _JUDGED_ROWS = 12, 1200
# Two clusters are distinct if, along the line between them, the rows thin out to this share on the way.
_VALLEY, _LEAST_DEVIATIONS, _FEWEST_ROWS = 0.7, 2.0, 5
# A bend piles rows up along that line too. So where neighbours lie much nearer than the centres do, the rows
# on the way must also lie further from theirs.
_NEIGHBOURS, _FINE, _SPARSER = 10, 0.2, 1.25
_CLEARLY_BETTER = 0.04


def _centres(points: Floats, weights: Floats | None, count: int, tries: int = 5) -> Floats:
    with single_openmp_thread():
        return KMeans(count, n_init=tries, random_state=0).fit(points, sample_weight=weights).cluster_centers_


def nearest_centre(points: Floats, centres: Floats) -> Integers:
    return NearestPoints(centres)(points, 1)[1][:, 0]


def find_clusters(prototypes: Floats, hits: Integers, rows: Floats, count: int | None) -> Floats:
    """The clusters' centres, the largest first. Without a `count`, as many as the rows bear out."""
    used, weights = prototypes[hits > 0], hits[hits > 0].astype(float)
    most = len(np.unique(used, axis=0))
    if count is None:
        sample = rows[np.random.default_rng(0).permutation(len(rows))[:_JUDGED_ROWS]]
        count = _choose_count(used, weights, sample, min(most, _MOST_CLUSTERS, len(sample) // _FEWEST_ROWS))
    centres = _centres(used, weights, min(count, most))
    sizes = np.bincount(nearest_centre(used, centres), weights, len(centres))
    return centres[np.argsort(-sizes, kind="stable")]


def _choose_count(prototypes: Floats, weights: Floats, rows: Floats, most: int) -> int:
    """By the silhouette, less that of one normal cloud of the same shape."""
    centred = rows - rows.mean(axis=0)
    cloud = np.random.default_rng(0).normal(size=(len(rows), len(rows))) @ centred / len(rows) ** 0.5
    distances, in_cloud, best, count = cdist(rows, rows), cdist(cloud, cloud), _CLEARLY_BETTER, 1
    spacing = np.sort(distances, axis=1)[:, : _NEIGHBOURS + 1].mean(axis=1)
    for tried in range(2, most + 1):
        centres = _centres(prototypes, weights, tried)
        codes = nearest_centre(rows, centres)
        expected = _silhouette(in_cloud, nearest_centre(cloud, _centres(cloud, None, tried, tries=1)))
        gain = _silhouette(distances, codes) - expected
        if gain > best and _are_apart(rows, spacing, codes, centres):
            best, count = gain, tried
    return count


def _silhouette(distances: Floats, codes: Integers) -> float:
    members = codes[:, None] == np.unique(codes)
    means = distances @ members / (members.sum(axis=0) - members).clip(1)
    own, nearest = means[members], np.where(members, np.inf, means).min(axis=1)
    return (
        float(np.mean((nearest - own) / np.maximum(own, nearest).clip(1e-300)))
        if members.shape[1] > 1
        else 0.0
    )


def _are_apart(rows: Floats, spacing: Floats, codes: Integers, centres: Floats) -> bool:
    """Whether most clusters have a valley towards their nearest. Cuts of a slope or a plateau have none."""
    gaps, valleys = cdist(centres, centres) + np.diag(np.full(len(centres), np.inf)), []
    for one, other in enumerate(gaps.argmin(axis=1)):
        step = centres[other] - centres[one]
        both = (codes == one) | (codes == other)
        along = (rows[both] - centres[one]) @ step / (step @ step)
        between, usual = (
            spacing[both][np.abs(along - 0.5) < 0.25],
            np.median(spacing[both] if both.any() else 0),
        )
        is_measurable = len(between) >= _FEWEST_ROWS and usual < _FINE * gaps[one, other]
        is_bend = is_measurable and between.mean() < _SPARSER * usual
        first, middle, last = np.histogram(along, [-0.25, 0.25, 0.75, 1.25])[0]
        peak = np.sqrt(first * last)
        valleys.append(
            min(first, last) >= _FEWEST_ROWS
            and not is_bend
            and middle < min(_VALLEY * peak, peak - _LEAST_DEVIATIONS * np.sqrt(peak), min(first, last))
        )
    return bool(np.mean(valleys) > 0.5)
