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
from somrbf.core.threads import thread_count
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
    plain(rows, start, shape, 1, radius)  # Compiles it.
    contenders = {
        OURS: lambda: som.fit(rows).prototypes_,
        "plain loop": lambda: plain(rows, start, shape, epochs, radius),
    }
    if len(shape) == 2:
        contenders["numbasom"] = _numbasom(rows, shape[0], 10 * len(rows), epochs * len(rows))
        contenders["fastersom"] = Contender(lambda: _fastersom(rows, shape[0], 20), 20 / epochs)
    return Race(name, contenders, target, _largest_gap)


def _largest_gap(prototypes: dict[str, np.ndarray]) -> str:
    return f"prototypes differ by {np.abs(prototypes[OURS] - prototypes['plain loop']).max():.1g}"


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
            f"quantisation {ours.quantisation_error:.3g} and {theirs.quantisation_error:.3g}, "
            f"topographic {ours.topographic_error:.2f} and {theirs.topographic_error:.2f}"
        )

    return Race(name, contenders, target, errors)


def som_races() -> Iterator[Race]:
    rows = roll(1000)
    yield _exact("SOM, workload A", rows, (100, 100), 1000, 14.0, target=30)
    yield _exact("SOM, workload A, first 260 epochs", rows, (100, 100), 260, 14.0)
    for shape in ((10_000,), (22, 22, 21), (10, 10, 10, 10)):
        yield _exact(f"SOM, {len(shape)}-D lattice", surface(1000, 8, len(shape)), shape, 100, 3.0)
    wide = surface(20_000, 64)
    for algorithm in ("online", "batch"):
        for rows, kind in ((wide, ""), (wide.astype(np.float32), ", float32")):
            yield _with_quality(f"SOM, workload B, {algorithm}{kind}", rows, 100, 8, algorithm, target=3)
        yield _with_quality(f"SOM, 500 columns, {algorithm}", surface(5000, 500), 40, 8, algorithm)
        yield _with_quality(f"SOM, 10 × 10 nodes, {algorithm}", surface(20_000, 10), 10, 20, algorithm)
        yield _with_quality(f"SOM, 500,000 rows, {algorithm}", surface(500_000, 10), 50, 3, algorithm)
    yield _with_quality("SOM, 64 columns of noise, batch", noise(20_000, 64), 100, 3, "batch", target=1)
    online_noise = _with_quality(
        "SOM, 64 columns of noise, online", noise(5000, 64), 100, 2, "online", target=1
    )
    # The target is the fastest peer with the same rule.
    online_noise.contenders.pop("fastersom")
    online_noise.check = None
    yield online_noise


def _by_product(rows: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    halves = (prototypes**2).sum(axis=1) / 2
    return np.concatenate(
        [(halves - part @ prototypes.T).argmin(axis=1) for part in np.array_split(rows, 1 + len(rows) // 256)]
    )


def _agreement(found: dict) -> str:
    expected = found["cKDTree"][1]
    return f"{np.mean(found[OURS][: len(expected)] == expected):.0%} of winners agree"


def _lookup(columns: int, side: int, count: int, make=surface, dtype=np.float64) -> Race:
    som = SOM((side, side), epochs=4, random_state=0).fit(make(4000, columns).astype(dtype))
    rows = make(count, columns, seed=1).astype(dtype)
    tree, few, some = cKDTree(som.prototypes_), rows[: 200_000 // columns], rows[:20_000]
    contenders = {
        OURS: partial(som.winners, rows),
        "cKDTree": Contender(lambda: tree.query(few, workers=thread_count()), len(few) / count),
        "matrix product": Contender(partial(_by_product, some, som.prototypes_), len(some) / count),
    }
    kind = " of noise" if make is noise else ", float32" if dtype is np.float32 else ""
    return Race(f"Lookup, {count:,} × {columns}{kind}, {side**2:,} nodes", contenders, 1, _agreement)


def lookup_races() -> Iterator[Race]:
    for count in (2000, 100_000, 2_000_000):
        yield _lookup(6, 100, count)
    for columns, side in ((3, 10), (16, 30), (64, 100)):
        yield _lookup(columns, side, 100_000)
    yield _lookup(64, 100, 100_000, dtype=np.float32)
    yield _lookup(64, 100, 20_000, noise)
    for side in (10, 40):
        yield _lookup(500, side, 20_000)
    som = SOM((100, 100), epochs=4, random_state=0).fit(rows := surface(2000, 6))
    finders = {OURS: som.winners, "cKDTree": cKDTree(som.prototypes_).query}
    singly = {name: partial(one_by_one, find, rows + 0.1) for name, find in finders.items()}
    yield Race("Lookup, 2,000 single rows", singly, 1)


def one_by_one(function, rows: np.ndarray) -> None:
    for at in range(len(rows)):
        function(rows[at : at + 1])
