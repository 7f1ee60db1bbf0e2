"""The model that a campaign leaves."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from somrbf.auto.plan import fit_auto
from somrbf.core.distinct_rows import duplicate_codes
from somrbf.core.plans import run_in_threads
from somrbf.design.runs import Runs
from somrbf.design.space import Space
from somrbf.design.surrogate import networks_of
from somrbf.evaluation.sample import Sample
from somrbf.evaluation.splits import Structure
from somrbf.tasks.caching import stage
from somrbf.training.auto import as_fitted
from somrbf.training.dataset import Dataset
from somrbf.training.model_kind import Fitted

_EFFORT = 2


@stage("sampling")
def tabulate_runs(space: Space, runs: Runs) -> Dataset:
    """The finished runs, with every output that they gave."""
    values, outputs = (
        runs.values[runs.finished],
        {name: own[runs.finished] for name, own in runs.outputs.items()},
    )
    targets = {
        name: pa.array(own, from_pandas=True) for name, own in outputs.items() if np.isfinite(own).any()
    }
    inputs = [name for name, own in zip(space.names, values.T, strict=True) if np.ptp(own)]
    structure = Structure(duplicate_codes(values), np.ones(len(values), bool))
    constants = [name for name in space.names if name not in inputs]
    return Dataset(pa.table(space.columns(values) | targets), inputs, list(targets), structure, constants, {})


@stage("fitting")
def fit_runs(sample: Sample, seed: int) -> Fitted:
    """Fit auto's networks to the runs."""
    model = run_in_threads(fit_auto(sample.inputs.train, sample.labels.train, None, _EFFORT, seed))
    return as_fitted(sample.inputs, replace(model, blends=tuple(map(networks_of, model.blends))))
