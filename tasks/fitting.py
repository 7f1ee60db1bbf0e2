"""Fitting networks, and predicting held-out rows."""

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.fitting import fit_networks
from somrbf.network.network import Networks
from somrbf.tasks.caching import stage
from somrbf.tasks.centres import training_set


@stage("fitting")
def fit_and_predict(
    rows: Split,
    labels: Labels,
    centres: list[Centres],
    standardize: bool,
    blueprint: Blueprint,
    fading: Floats | None,
) -> HeldOut:
    """Tune and solve a network for each target, and predict the test rows."""
    # Gradient descent records its error on the test rows, and learns nothing from them.
    fit = fit_networks(
        *training_set(rows, labels, standardize)[:2], centres, blueprint, (rows.test, labels.test)
    )
    predictions = fit.networks.predict(rows.test) * (1 if fading is None else fading[:, None])
    tuned = []
    for network, _ in fit.networks.by_target():
        neurons = network.layer.neurons
        width = neurons.widths.mean() if neurons.basis.has_width else np.nan
        tuned.append([len(neurons), width, network.smoothing])
    return HeldOut(predictions, np.array(tuned), curves=fit.curves)


@stage("fitting")
def fit_to_keep(
    rows: Split, labels: Labels, centres: list[Centres], standardize: bool, blueprint: Blueprint
) -> Networks:
    """Tune and solve a network for each target."""
    return fit_networks(*training_set(rows, labels, standardize)[:2], centres, blueprint).networks
