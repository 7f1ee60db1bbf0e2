"""A job's review and tracking on steady logs, without a server, so that there can be hundreds of runs."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter

from somrbf.evaluation.splits import Structure
from somrbf.jobs.arrivals import arrivals_in, no_hashes
from somrbf.jobs.registry import JobState
from somrbf.jobs.review import review
from somrbf.jobs.tracking import track
from somrbf.model.known_region import KnownRegion
from somrbf.model.table_model import TableModel
from somrbf.training.auto import fit_at_once
from somrbf.training.dataset import Dataset

FIRST, BATCH, RUNS, SEEDS = 100, 20, 10, 5
NOISES = {
    "normal": lambda random, a: random.normal(size=len(a)),
    "heavy tails": lambda random, a: random.standard_t(4, len(a)),
    "uneven": lambda random, a: random.normal(size=len(a)) * np.exp(a),
    "persistent": lambda random, a: lfilter([0.7], [1, -0.7], random.normal(size=len(a))),
}


def fitted(dataset, excluded):
    sound, rows = dataset.without_labels(excluded), np.arange(len(excluded))
    sample = sound.sample(rows, rows[:0])
    fit, known = fit_at_once(sample.inputs, sample.labels, 1, 0), KnownRegion.of(sample.inputs.train)
    hashes, floors = np.unique(dataset.row_hashes()[~excluded]), np.array([-np.inf])
    return TableModel(
        "auto", sound.encoding(rows), fit.predictor, fit.calibrations, floors, known, hashes, [], True
    )


def alarms_on(noise, random):
    a, b, c = random.uniform(-1, 1, (3, FIRST + RUNS * BATCH))
    # `c` is read coarsely, so it often repeats.
    log = pa.table({"a": a, "b": b, "c": c.round(1), "y": np.sin(3 * a) + b**2 + noise(random, a) / 10})
    state, model = JobState(lineage=[1]), None
    for end in range(FIRST, len(log) + 1, BATCH):
        rows, excluded = np.arange(end), np.zeros(end, bool)
        structure = Structure(rows, ~excluded, times=rows.astype(float))
        dataset = Dataset(log[:end], ["a", "b", "c"], ["y"], structure, [], {})
        if model:
            found = review(
                dataset, model, arrivals_in(dataset, model, state.spent), state, [], None, no_hashes(), 10
            )
            state, excluded = found.state, found.verdict.excluded
            yield bool(state.alarms)
        model, state = fitted(dataset, excluded), replace(state.after_learning(dataset, excluded), alarms={})
        model = track(model, dataset, excluded, state.scores, BATCH).applied_to(model)


def test_under_two_runs_in_a_hundred_raise_a_false_alarm():
    counts = {
        name: sum(sum(alarms_on(noise, np.random.default_rng(seed))) for seed in range(SEEDS))
        for name, noise in NOISES.items()
    }
    print(counts)
    assert sum(counts.values()) < 0.02 * len(NOISES) * SEEDS * RUNS
