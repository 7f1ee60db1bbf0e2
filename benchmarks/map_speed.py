"""`SOM(shape)` beside fastersom, somoclu and MiniSom, each with its defaults, on maps to look at."""

import argparse
import time
from itertools import product

import fastersom
import numpy as np
from auto_problems import heading, show
from minisom import MiniSom
from problems import clusters
from somoclu import Somoclu
from timing import on_cores

from somrbf import SOM
from somrbf.projection.quality import map_quality

SIZES = ("1000x10", "1000x500", "10000x50", "30000x500", "1000000x10")
SIDES = (10, 20, 40)
# The slow peers' time is linear in the rows, so they train on this many numbers × nodes, and are scaled up.
SLOW_WORK, FEWEST_ROWS = 3e6, 20


def ours(rows, side):
    return SOM((side, side), random_state=0).fit(rows).prototypes_


def by_fastersom(rows, side):
    return fastersom.SOM(side, side, random_state=0).fit(rows).weights_


def by_somoclu(rows, side):
    Somoclu(side, side).train(rows.astype(np.float32))


def by_minisom(rows, side):
    MiniSom(side, side, rows.shape[1], random_seed=0).train(rows, 10, use_epochs=True)


def timed(train, rows, side, cores):
    """The best time and the result. On one core it is CPU time, which a busy machine disturbs less."""
    clock, times = time.process_time if cores == 1 else time.perf_counter, []
    with on_cores(cores):
        while sum(times) < 0.5 and len(times) < 20:
            started = clock()
            result = train(rows, side)
            times.append(clock() - started)
    return min(times), result


def errors(rows, prototypes, side):
    quality = map_quality(rows, SOM((side, side), epochs=0, init=prototypes).fit(rows[:100]))
    return quality.quantisation_error, quality.topographic_error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, help="rows and columns, such as 1000x10")
    parser.add_argument("--sides", nargs="*", type=int, default=SIDES)
    parser.add_argument("--cores", type=int, default=1)
    arguments = parser.parse_args()
    ours(clusters(5000, 50), 40)
    heading(
        "rows × columns", "map", "seconds", "fastersom", "somoclu", "MiniSom", "speed-up",
        "quantisation error over fastersom's", "topographic error", "fastersom's",
    )  # fmt: skip
    for size, side in product(arguments.sizes, arguments.sides):
        rows = clusters(*map(int, size.split("x")))
        few = rows[: max(FEWEST_ROWS, int(SLOW_WORK / side**2 / rows.shape[1]))]
        (own, prototypes), (peer, peers_prototypes) = (
            timed(each, rows, side, arguments.cores) for each in (ours, by_fastersom)
        )
        slow = [
            timed(each, few, side, arguments.cores)[0] * len(rows) / len(few)
            for each in (by_somoclu, by_minisom)
        ]
        error, broken = errors(rows, prototypes, side)
        peers_error, peers_broken = errors(rows, peers_prototypes, side)
        name, speed_up = (f"{len(rows):,} × {rows.shape[1]}", f"{side} × {side}"), min(peer, *slow) / own
        show(*name, own, peer, *slow, f"{speed_up:.1f}", error / peers_error, broken, peers_broken)


if __name__ == "__main__":
    main()
