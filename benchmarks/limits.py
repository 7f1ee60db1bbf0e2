"""How near the two main compiled loops come to the processor's limit, on one core.

The limit is the rate at which a large matrix product does multiply-adds. The loops' operations are counted
from their source, for each number that they act on.

python benchmarks/limits.py
"""

import math
from timeit import repeat

import numpy as np
from problems import noise, roll

from somrbf import SOM, RBFRegressor
from somrbf.core.compiled.simd import WIDTH
from somrbf.core.threads import single_thread
from somrbf.projection.lattice import Lattice
from somrbf.projection.lookup import winners_by_tiles
from somrbf.projection.tiles import tile_nodes, to_tiles

COLUMNS, SHAPE, EPOCHS = 6, (100, 100), 260
# The distance's multiply-adds, the width, exp (3 to reduce, 12 for the series, 1 to scale), and the weight.
MULTIPLIES_PER_PAIR = COLUMNS + 1 + 16 + 1
# For each column: of a box's distance, of a point's, and of a move with its new box.
BOX, POINT, MOVE = 5, 3, 5


def seconds(work) -> float:
    return min(repeat(work, number=1, repeat=5))


def som_operations(som: SOM, rows: np.ndarray) -> float:
    """For each row and epoch, on average."""
    nodes = tile_nodes(SHAPE)
    searched = winners_by_tiles(rows, to_tiles(som.prototypes_, nodes))[1] / len(rows)
    gaps = np.linalg.norm(som.transform(rows)[:, None, None] - Lattice(SHAPE).positions[nodes], axis=3).min(
        axis=2
    )
    moved = np.mean([(gaps < 14 * 0.99**epoch).sum(axis=1) for epoch in range(EPOCHS)])
    boxes = math.ceil(len(nodes) / WIDTH) * BOX * (COLUMNS + len(SHAPE))
    print(f"A step searches {searched:.1f} of {len(nodes)} tiles, and moves {moved:.1f}.")
    return WIDTH * (boxes + searched * POINT * COLUMNS + moved * (MOVE * COLUMNS + POINT * len(SHAPE)))


if __name__ == "__main__":
    with single_thread():
        square, X, new, rows = noise(2000, 2000), noise(5000, COLUMNS), noise(50_000, COLUMNS, 1), roll(1000)
        limit = 2000**3 / seconds(lambda: square @ square)
        print(f"A matrix product: {limit / 1e9:.0f} billion multiply-adds a second.")
        network = RBFRegressor(width=1.0, smoothing=0.1).fit(X, X[:, 0])
        rate = MULTIPLIES_PER_PAIR * len(X) * len(new) / seconds(lambda: network.predict(new))
        print(
            f"RBF prediction: {rate / 1e9:.0f} billion multiplications a second, {rate / limit:.0%} of that."
        )
        som = SOM(SHAPE, epochs=EPOCHS, radius=14, radius_decay=0.99, init="random", random_state=0)
        rate = EPOCHS * len(rows) / seconds(lambda: som.fit(rows)) * som_operations(som, rows)
        print(f"The online SOM: {rate / 1e9:.0f} billion operations a second, {rate / limit:.0%} of that.")
