"""A model's outputs on blocks of samples, each with its own draw of the model's error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.evaluation.calibration import NORMAL_QUANTILE

BLOCKS = 32
_WAVES = 24
# Errors may be local or broad, so their correlation length is drawn from this range, in the rows' spacing.
_SHORTEST, _LONGEST = 0.5, 4.0


@dataclass(frozen=True)
class Response:
    """The error is a smooth function of random Fourier features, with the model's own deviation."""

    predict: Callable[[Floats], Floats]
    stds: Floats  # (targets,)
    spacing: Floats  # (columns,)
    seed: int

    @cached_property
    def _waves(self) -> tuple[Floats, Floats, Floats]:
        random = np.random.default_rng([self.seed, 1])
        lengths = (
            np.exp(random.uniform(np.log(_SHORTEST), np.log(_LONGEST), (BLOCKS, 1, 1)))
            * self.spacing[:, None]
        )
        frequencies = random.normal(size=(BLOCKS, len(self.spacing), _WAVES)) / lengths
        heights = random.normal(size=(BLOCKS, _WAVES, len(self.stds))) * np.sqrt(2 / _WAVES) * self.stds
        return frequencies, random.uniform(0, 2 * np.pi, (BLOCKS, 1, _WAVES)), heights

    def __call__(self, rows: Floats) -> Floats:
        """As (2, blocks, rows in a block, targets): without the error, and with it."""
        checkpoint()
        plain = self.predict(rows).reshape(BLOCKS, -1, len(self.stds))
        if not self.stds.any():
            return np.stack([plain, plain])
        frequencies, phases, heights = self._waves
        errors = np.cos(rows.reshape(BLOCKS, -1, rows.shape[1]) @ frequencies + phases) @ heights
        return np.stack([plain, plain + errors])


def ratio_with_interval(parts: Floats, wholes: Floats) -> Floats:
    """A share and its 90% interval, as (3, …, targets), from means of shape (…, 2, blocks, targets).

    The interval joins the scatter between the blocks to the shift that the model's error causes in each.
    """
    wholes = np.maximum(wholes, 1e-300)
    whole, plain = wholes[0].mean(axis=0), parts[..., 0, :, :]
    share = plain.mean(axis=-2) / whole
    sampling = ((plain - share[..., None, :] * wholes[0]) / whole).var(axis=-2) / (BLOCKS - 1)
    shifts = np.diff(parts / wholes, axis=-3)[..., 0, :, :]
    margin = NORMAL_QUANTILE * np.sqrt(sampling + (shifts**2).mean(axis=-2))
    return np.stack([share, share - margin, share + margin]).clip(0, 1)
