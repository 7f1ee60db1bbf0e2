"""What matters to a saved model, and what the inputs' scatter does to its outputs."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa
from scipy.stats import qmc

from somrbf.analysis.response import BLOCKS, Response, ratio_with_interval
from somrbf.analysis.shapley import Population, shapley_effects
from somrbf.analysis.sobol import LOG2_SAMPLES, decompose
from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.design.constraints import Constraint
from somrbf.design.goal import slack
from somrbf.design.saved_model import SavedModel
from somrbf.design.surface import Surface, tied_columns

QUANTILES = (0.01, 0.05, 0.5, 0.95, 0.99)
ANY = "any of them"
_PROBES = 1024


@dataclass(frozen=True)
class Sensitivity:
    method: str  # sobol or shapley
    tied: list[str]  # The inputs that depended on each other in training, and that the space leaves open.
    indices: pa.Table
    interactions: pa.Table
    distributions: pa.Table
    risks: pa.Table
    samples: Floats  # (samples, targets)
    error_shares: Floats  # For each target, the model's squared error over the variance.
    far_share: float  # Of the samples, those outside the known region.


def analyse(saved: SavedModel, constraints: list[Constraint], method: str, seed: int) -> Sensitivity:
    space, targets, codes = saved.space, saved.model.targets, saved.training_codes
    if not space.free:
        raise InputError("Every input is fixed, so nothing varies. Give some a range, or a mean and an sd.")
    undeclared = np.array([at for at, name in enumerate(space.names) if name not in saved.declared], np.intp)
    tied = undeclared[tied_columns(codes[:, undeclared])]
    method = ("shapley" if len(tied) else "sobol") if method == "auto" else method
    surface = Surface.of(codes, tied) if len(tied) and method == "shapley" else None
    population = Population(space.from_unit, len(space), surface)
    values = space.from_unit(qmc.Sobol(len(space), rng=seed).random_base2(LOG2_SAMPLES + 2))
    if surface:
        # Nothing is conditioned on here, so the training rows serve, and are truer than their patches.
        values[:, tied] = np.random.default_rng(seed).choice(surface.rows, len(values))
    rows, known = saved.rows(values), saved.model.known
    stds, noisy = (np.sqrt(np.mean(saved.stds(rows[:_PROBES], each) ** 2, axis=0)) for each in (False, True))
    spacing = (known.reach or 1.0) / np.where(known.scaling.factor, known.scaling.factor, 1)
    respond = Response(saved.predict, stds, spacing / 2, seed)

    unknown = np.full((3, len(space), len(targets)), np.nan)
    shares = dict.fromkeys(("first", "total", "shapley"), unknown)
    pairs, joint = list[tuple[int, int]](), unknown[:, :0]
    if method == "sobol":
        found = decompose(
            lambda each: respond(saved.rows(space.from_unit(each))), len(space), space.free, seed
        )
        shares, pairs, joint = (
            shares | {"first": found.first, "total": found.total},
            found.pairs,
            found.interactions,
        )
    else:
        shares["shapley"] = shapley_effects(
            lambda each: respond(saved.rows(space.snapped(each))), population, space.free, seed
        )
    names, outputs = space.names, respond(rows)
    samples = outputs[0].reshape(len(rows), -1)
    noise = np.sqrt((noisy**2 - stds**2).clip(0)) * np.random.default_rng([seed, 2]).normal(
        size=samples.shape
    )
    indices = _by_target(targets, {"input": names, "method": [method] * len(names)}, shares)
    both = {"input": [names[at] for at, _ in pairs], "other": [names[at] for _, at in pairs]}
    return Sensitivity(
        method,
        [names[at] for at in tied],
        indices,
        _by_target(targets, both, {"second": joint}),
        _distributions(targets, samples),
        _risks(saved, constraints, values, [*outputs, samples + noise]),
        samples,
        stds**2 / np.maximum(samples.var(axis=0), 1e-300),
        float(known.excludes(rows[:_PROBES]).mean()),
    )


def _with_ends(shares: dict[str, Floats]) -> dict[str, pa.Array]:
    return {
        name + ending: pa.array(own[at].T.ravel(), from_pandas=True)
        for (name, own), (at, ending) in product(shares.items(), enumerate(("", "_lower", "_upper")))
    }


def _by_target(targets: tuple[str, ...], labels: dict[str, list[str]], shares: dict[str, Floats]) -> pa.Table:
    texts = {"target": [each for each in targets for _ in labels["input"]]}
    texts |= {name: own * len(targets) for name, own in labels.items()}
    return pa.table({name: pa.array(own, pa.string()) for name, own in texts.items()} | _with_ends(shares))


def _distributions(targets: tuple[str, ...], samples: Floats) -> pa.Table:
    quantiles = {f"p{100 * share:02.0f}": np.quantile(samples, share, axis=0) for share in QUANTILES}
    return pa.table({"target": targets, "mean": samples.mean(axis=0), "sd": samples.std(axis=0)} | quantiles)


def _risks(
    saved: SavedModel, constraints: list[Constraint], values: Floats, outputs: list[Floats]
) -> pa.Table:
    """The probability of breaking each constraint, and any.

    `outputs` are as predicted, with the model's error, and with the noise of a measurement.
    """
    columns = [saved.named(values, each.reshape(len(values), -1)) for each in outputs]
    broken = {each.text: np.zeros((3, len(values)), bool) for each in constraints}
    for each in constraints:
        broken[each.text] |= np.array([slack(each, own) < 0 for own in columns])
    if len(broken) > 1:
        broken[ANY] = np.any(list(broken.values()), axis=0)
    shares = np.reshape(list(broken.values()), (len(broken), 3, BLOCKS, len(values) // BLOCKS, 1)).mean(
        axis=3
    )
    probabilities = ratio_with_interval(shares[:, :2], np.ones((2, BLOCKS, 1)))
    return pa.table(
        {"constraint": pa.array(broken, pa.string())}
        | _with_ends({"probability": probabilities})
        | {"probability_with_noise": shares[:, 2].mean(axis=(1, 2))}
    )
