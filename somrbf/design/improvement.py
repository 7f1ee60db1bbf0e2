"""Expected improvement, in logarithms, so that it has a slope where it is vanishingly small."""

import numpy as np
from scipy.special import erfcx, ndtr

from somrbf.core.arrays import Floats

_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
_FAR_TAIL, _NARROW = 1e4, 1e-3


def log_shortfall(level: Floats, mean: Floats, std: Floats) -> Floats:
    """ln E max(level − Y, 0) for a normal Y."""
    z = ((level - mean) / std).clip(-1e100, 1e100)
    above, below = z.clip(min=-1), (-z).clip(min=1)
    body = np.log(above * ndtr(above) + np.exp(-(above**2) / 2 - _LOG_ROOT_TWO_PI))
    near = below.clip(max=_FAR_TAIL)
    tail = np.log1p(-near * erfcx(near / np.sqrt(2)) * np.sqrt(np.pi / 2)) - 2 * np.log(below / near)
    return np.log(std) + np.where(z > -1, body, tail - below**2 / 2 - _LOG_ROOT_TWO_PI)


def log_folded_shortfall(level: Floats, mean: Floats, std: Floats) -> Floats:
    """ln E max(level − |Y|, 0) for a normal Y: a second difference of the plain shortfall."""
    level, mean = level.clip(min=1e-150), np.abs(mean)
    width = np.maximum(level, _NARROW * std)
    outer, middle, inner = (log_shortfall(side * width, mean, std) for side in (1, 0, -1))
    share = 1 - 2 * np.exp(middle - outer) + np.exp(inner - outer)
    return outer + np.log(share.clip(min=1e-300)) + 2 * np.log(level / width)


def log_box_improvement(boxes: Floats, means: Floats, stds: Floats, folded: list[bool]) -> Floats:
    """ln of the volume within the boxes that each row's independent losses are expected to dominate.

    With one objective and the box below the best loss, that is the expected improvement.
    """
    volumes = np.zeros((len(means), len(boxes)))
    for at, is_folded in enumerate(folded):
        levels, places = np.unique(boxes[:, :, at], return_inverse=True)
        shortfall = log_folded_shortfall if is_folded else log_shortfall
        logs = shortfall(levels, means[:, at, None], stds[:, at, None])
        lower, upper = (logs[:, side] for side in places.reshape(-1, 2).T)
        volumes += upper + np.log(-np.expm1((lower - upper).clip(max=-1e-16)))
    largest = volumes.max(axis=1)
    return largest + np.log(np.exp(volumes - largest[:, None]).sum(axis=1))
