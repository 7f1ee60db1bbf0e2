"""Training maps, and looking up winners."""

import math
from collections.abc import Iterator
from functools import partial

import fastersom
import numba
import numbasom
import numpy as np
from problems import noise, roll, surface
from scipy.spatial import cKDTree
from timing import OURS, Contender, Race

from somrbf import SOM
from somrbf.projection.quality import map_quality


@numba.njit
def _plain_epoch(rows, prototypes, positions, radius):
    """Every node for every row, in loops that the compiler turns into vector instructions."""
    squares = np.empty(prototypes.shape[1], prototypes.dtype)
    reach = min(
        len(squares),
        int(radius) * int(np.sum(positions[:, 0] == 0)) + len(squares) // int(positions[-1, 0] + 1),
    )
    for x in rows:
        squares[:] = 0
        for column in range(len(x)):
            value, own = x[column], prototypes[column]
            for node in range(len(squares)):
                gap = own[node] - value
                squares[node] += gap * gap
        # Squares are not negative, so their bits order as they do, and a minimum of integers vectorises.
        bits = squares.view(np.int64)
        least, winner = bits[0], 0
        for node in range(len(bits)):
            least = min(least, bits[node])
        while bits[winner] != least:
            winner += 1
        near = (
            (winner, winner + 1)
            if radius <= 1
            else (max(0, winner - reach), min(len(squares), winner + reach + 1))
        )
        for node in range(*near):
            apart = 0.0
            for axis in range(positions.shape[1]):
                apart += (positions[node, axis] - positions[winner, axis]) ** 2
            if math.sqrt(apart) < radius:
                for column in range(len(x)):
                    prototypes[column, node] += 0.1 * (x[column] - prototypes[column, node])


def plain(
    rows: np.ndarray, start: np.ndarray, shape: tuple[int, ...], epochs: int, radius: float
) -> np.ndarray:
    prototypes, positions = start.T.copy(), np.indices(shape, float).reshape(len(shape), -1).T.copy()
    for _ in range(epochs):
        _plain_epoch(rows, prototypes, positions, radius)
        radius *= 0.99
    return prototypes.T


def _numbasom(rows: np.ndarray, side: int, steps: int, of: int) -> Contender:
    return Contender(lambda: numbasom.SOM((side, side)).train(rows, steps), steps / of)


def _fastersom(rows: np.ndarray, side: int, epochs: int) -> np.ndarray:
    return np.asarray(
        fastersom.BatchSOM(side, side, epochs, init="sample", random_state=0).fit(rows).weights_
    )


def _exact(
    name: str,
    rows: np.ndarray,
    shape: tuple[int, ...],
    epochs: int,
    radius: float,
    target: float | None = None,
) -> Race:
    start = rows[np.random.default_rng(0).integers(len(rows), size=math.prod(shape))]
    som = SOM(shape, epochs=epochs, radius=radius, radius_decay=0.99, init=start, shuffle=False)
    contenders = {
        OURS: lambda: som.fit(rows).prototypes_,
        "plain loop": lambda: plain(rows, start, shape, epochs, radius),
    }
    if len(shape) == 2:
        contenders["numbasom"] = _numbasom(rows, shape[0], 10 * len(rows), epochs * len(rows))
        contenders["fastersom"] = Contender(lambda: _fastersom(rows, shape[0], 20), 20 / epochs)
    return Race(
        name,
        contenders,
        target,
        lambda r: f"prototypes differ by {np.abs(r[OURS] - r['plain loop']).max():.0e}",
        (1,),
    )


def _with_quality(
    name: str, rows: np.ndarray, side: int, epochs: int, algorithm: str, target: float | None = None
) -> Race:
    # A Gaussian that ends about as wide as fastersom's: a narrower one trades order for closeness.
    like_peer = {"neighbourhood": "gaussian", "radius_decay": 0.4 ** (1 / epochs)}
    som = SOM((side, side), epochs=epochs, algorithm=algorithm, random_state=0, **like_peer)
    contenders = {
        OURS: lambda: som.fit(rows).prototypes_,
        "fastersom": lambda: _fastersom(rows, side, epochs),
    }
    if algorithm == "online":
        contenders["numbasom"] = _numbasom(
            rows, side, min(epochs * len(rows), 20_000_000 // side**2), epochs * len(rows)
        )

    def errors(results: dict[str, np.ndarray]) -> str:
        maps = [
            SOM((side, side), epochs=0, init=results[each].reshape(side**2, -1)).fit(rows)
            for each in (OURS, "fastersom")
        ]
        ours, theirs = (map_quality(rows, each) for each in maps)
        return (
            f"against fastersom: quantisation {ours.quantisation_error:.3g} to "
            f"{theirs.quantisation_error:.3g}, "
            f"topographic {ours.topographic_error:.2f} to {theirs.topographic_error:.2f}"
        )

    return Race(name, contenders, target, errors, (1, 2) if algorithm == "batch" else (1,))


def som_races() -> Iterator[Race]:
    rows = roll(1000)
    yield _exact("SOM, workload A", rows, (100, 100), 1000, 14.0, target=30)
    yield _exact("SOM, workload A, first 260 epochs", rows, (100, 100), 260, 14.0)
    for shape in ((10_000,), (22, 22, 21), (10, 10, 10, 10)):
        yield _exact(f"SOM, {len(shape)}-D lattice", surface(1000, 8, len(shape)), shape, 100, 3.0)
    wide = surface(20_000, 64)
    yield _with_quality("SOM, workload B, online", wide, 100, 8, "online", target=3)
    yield _with_quality(
        "SOM, workload B, online, float32", wide.astype(np.float32), 100, 8, "online", target=3
    )
    yield _with_quality("SOM, workload B, batch", wide, 100, 8, "batch", target=3)
    yield _with_quality("SOM, 64 columns of noise, batch", noise(20_000, 64), 100, 3, "batch", target=1)
    online_noise = _with_quality(
        "SOM, 64 columns of noise, online", noise(5000, 64), 100, 2, "online", target=1
    )
    # The target is the fastest peer with the same rule.
    online_noise.contenders.pop("fastersom")
    online_noise.check = None
    yield online_noise
    for algorithm in ("online", "batch"):
        yield _with_quality(f"SOM, 500 columns, {algorithm}", surface(5000, 500), 40, 8, algorithm)
        yield _with_quality(f"SOM, 10 × 10 nodes, {algorithm}", surface(20_000, 10), 10, 20, algorithm)


def _by_product(rows: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    halves = (prototypes**2).sum(axis=1) / 2
    return np.concatenate(
        [(halves - part @ prototypes.T).argmin(axis=1) for part in np.array_split(rows, 1 + len(rows) // 256)]
    )


def lookup_races() -> Iterator[Race]:
    shapes = [
        (6, 100, 200_000, surface),
        (64, 100, 50_000, surface),
        (64, 100, 20_000, noise),
        (500, 40, 20_000, surface),
        (500, 10, 20_000, surface),
    ]
    for columns, side, count, make in shapes:
        som, rows = (
            SOM((side, side), epochs=4, random_state=0).fit(make(4000, columns)),
            make(count, columns, seed=1),
        )
        tree, few = cKDTree(som.prototypes_), rows[:2000]
        contenders = {
            OURS: partial(som.winners, rows),
            "cKDTree": Contender(partial(tree.query, few, workers=-1), len(few) / count),
            "matrix product": Contender(partial(_by_product, rows[:10_000], som.prototypes_), 10_000 / count),
        }
        name = f"Lookup, {count:,} × {columns}{' of noise' if make is noise else ''}, {side**2:,} nodes"
        yield Race(
            name,
            contenders,
            1,
            lambda r: f"{np.mean(r[OURS][:2000] == r['cKDTree'][1]):.0%} of winners agree",
        )
        if columns == 6:
            singly = {
                name: partial(one_by_one, find, few)
                for name, find in ((OURS, som.winners), ("cKDTree", tree.query))
            }
            yield Race("Lookup, 2,000 single rows", singly, 1, cores=(1,))


def one_by_one(function, rows: np.ndarray) -> None:
    for at in range(len(rows)):
        function(rows[at : at + 1])
