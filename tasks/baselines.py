"""What our models are measured against."""

import numpy as np

from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.peers import peer_predictions
from somrbf.plugins import Plugin
from somrbf.tasks.caching import stage


@stage("baseline")
def predict_constant(labels: Labels, name: str) -> HeldOut:
    """Predict zero, or the training rows' mean."""
    return HeldOut(np.zeros_like(labels.test) + (labels.means if name == "mean" else 0.0))


@stage("baseline")
def fit_peer(rows: Split, labels: Labels, peer: Plugin, seed: int) -> HeldOut:
    """Fit another library's regressor, and predict the test rows."""
    known = labels.labelled
    return HeldOut(peer_predictions(peer, seed, rows.train[known], labels.train[known], rows.test))
