"""Drawing one repetition's rows."""

from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.memory import require_memory
from somrbf.core.plugins import Plugin, is_plugin, short_name
from somrbf.evaluation.sample import Labels, Sample, Split
from somrbf.synthetic.functions import FUNCTIONS
from somrbf.synthetic.manifolds import EXTENT, embed


@dataclass(frozen=True)
class Sampling:
    manifold: Plugin
    functions: list[Plugin]
    rows: int
    test_rows: int
    labels: int | None = None
    dimension: int = 2
    columns: int | None = None
    noise: float = 0.0
    target_noise: float = 0.0


def draw(sampling: Sampling, seed: int) -> Sample:
    """Training and test rows. Test targets have no noise, so errors are measured against the truth.

    Each use of chance has a stream of its own: more rows or more noise leave the other draws as they were.
    """
    columns = (sampling.columns or 3 * sampling.dimension) + len(sampling.functions)
    require_memory(32.0 * (sampling.rows + sampling.test_rows) * columns, "This sample", "Use fewer rows.")
    train, test, train_noise, test_noise, target_noise = np.random.default_rng(seed).spawn(5)
    train_rows, train_latent = _points(sampling, sampling.rows, train)
    test_rows, test_latent = _points(sampling, sampling.test_rows, test)
    inputs = Split(
        train_noise.normal(train_rows, sampling.noise), test_noise.normal(test_rows, sampling.noise)
    )
    targets = target_noise.normal(_targets(sampling, train_latent), sampling.target_noise)
    targets[sampling.labels or sampling.rows :] = np.nan
    names = [short_name(function.name) for function in sampling.functions]
    labels = Labels(names, targets, _targets(sampling, test_latent), np.arange(sampling.test_rows))
    return Sample(inputs, labels, Split(train_latent, test_latent))


def _points(sampling: Sampling, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    manifold = sampling.manifold
    if not is_plugin(manifold.name):
        latent = random.uniform(-EXTENT, EXTENT, (count, sampling.dimension))
        return embed(manifold.name, latent, sampling.columns), latent
    drawn = manifold.call(count, random)
    rows, latent = drawn if isinstance(drawn, tuple) and len(drawn) == 2 else (drawn, drawn)
    return _validate(rows, count, manifold), _validate(latent, count, manifold)


def _targets(sampling: Sampling, latent: Floats) -> Floats:
    columns = []
    for function in sampling.functions:
        values = (
            function.call(latent.copy()) if is_plugin(function.name) else FUNCTIONS[function.name](latent)
        )
        columns.append(_validate(values, len(latent), function))
        if columns[-1].shape[1] != 1:
            raise InputError(f"{function.name} must return one number for each row.")
    return np.hstack(columns)


def _validate(values: object, count: int, source: Plugin) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or len(array) != count or not array.size:
        raise InputError(
            f"{source.name} must return numbers for {count} rows, not {array.dtype} {array.shape}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"{source.name} returned NaN or infinity.")
    return array.astype(np.float64).reshape(count, -1)
