"""What our models are measured against."""

import numpy as np

from somrbf.core.plugins import Plugin
from somrbf.core.scaling import Scaling
from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.tasks.caching import stage
from somrbf.training.baselines import peer_predictions


@stage("baseline")
def predict_constant(labels: Labels, name: str) -> HeldOut:
    """Predict zero, or the training rows' mean."""
    return HeldOut(np.zeros_like(labels.test) + (labels.means if name == "mean" else 0.0))


@stage("baseline")
def fit_peer(rows: Split, labels: Labels, peer: Plugin, seed: int, standardize: bool) -> HeldOut:
    """Fit another library's regressor, and predict the test rows."""
    train, targets = rows.train[labels.labelled], labels.train[labels.labelled]
    # It gets the scaling that our networks get, or a method that measures distances would lose unfairly.
    scaled = Scaling.of(train, standardize).apply
    return HeldOut(peer_predictions(peer, seed, scaled(train), targets, scaled(rows.test)))
