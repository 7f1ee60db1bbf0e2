"""Dropping the parts of a covariance that the rows do not call for. Each costs time in every prediction."""

from dataclasses import replace

import numpy as np

from somrbf.auto.covariance import Covariance
from somrbf.auto.distance import neighbouring_blocks
from somrbf.auto.likelihood import log_likelihood
from somrbf.auto.pairs import PROFILES
from somrbf.core.training_set import TrainingSet

_BLOCK_ROWS = 250
# The log likelihood that all the dropped parts may cost together.
_ALLOWED = 1.0


def pruned(covariance: Covariance, sample: TrainingSet) -> Covariance:
    """The sample's rows are coordinates."""
    parts = neighbouring_blocks(sample.rows @ covariance.chart, max(1, len(sample) // _BLOCK_ROWS))
    blocks = [sample.subset(each) for each in parts]
    least = log_likelihood(covariance, blocks) - _ALLOWED
    # The product's columns are in order of importance.
    while len(covariance.shares) > 1:
        shorter = replace(covariance, shares=covariance.shares[:-1], rates=covariance.rates[:-1])
        if log_likelihood(shorter, blocks) < least:
            break
        covariance = shorter
    for profile in np.argsort(covariance.amplitudes[:PROFILES]):
        amplitudes = np.where(
            np.arange(len(covariance.amplitudes)) == profile, -np.inf, covariance.amplitudes
        )
        fewer = replace(covariance, amplitudes=amplitudes)
        if np.isfinite(amplitudes[: PROFILES + 1]).any() and log_likelihood(fewer, blocks) >= least:
            covariance = fewer
    return covariance
