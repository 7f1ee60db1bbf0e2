"""Fronts of losses, and the region that they do not dominate."""

from itertools import pairwise

import numpy as np

from somrbf.core.arrays import Floats, Integers


def pareto_front(losses: Floats) -> Integers:
    """The rows that no other matches in every loss, in order of the first."""
    waiting, front = np.lexsort(losses.T[::-1]), []
    while len(waiting):
        front.append(waiting[0])
        waiting = waiting[(losses[waiting] < losses[waiting[0]]).any(axis=1)]
    return np.array(front, np.intp)


def open_boxes(losses: Floats, reference: Floats) -> Floats:
    """Disjoint boxes, as (boxes, 2, objectives), that fill what is undominated below the reference."""
    losses = losses[(losses < reference).all(axis=1)]
    if len(reference) == 1:
        return np.array([[[-np.inf], [losses.min(initial=reference[0])]]])
    front = losses[pareto_front(losses)]
    edges, boxes = [-np.inf, *front[:, 0], reference[0]], []
    for count, ends in enumerate(pairwise(edges)):
        if ends[0] < ends[1]:
            boxes += [np.column_stack([ends, box]) for box in open_boxes(front[:count, 1:], reference[1:])]
    return np.array(boxes)


def hypervolume(losses: Floats, reference: Floats) -> float:
    """Of the region that the rows dominate, up to the reference."""
    least = np.minimum(losses.min(axis=0, initial=np.inf), reference)
    boxes = np.maximum(open_boxes(losses, reference), least)
    return float(np.prod(reference - least) - np.prod(boxes[:, 1] - boxes[:, 0], axis=1).sum())


def spread_out(points: Floats, count: int) -> Integers:
    """Up to so many rows, in their own order: each is the farthest from those chosen before it."""
    scaled = points / np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)
    gaps, chosen = np.full(len(points), np.inf), list[int]()
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(scaled - scaled[chosen[-1]], axis=1))
    return np.sort(np.array(chosen, np.intp))
