"""`SOM(shape)` beside fastersom, somoclu and MiniSom, each with its defaults, on maps to look at."""

import argparse
import time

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
    arguments = parser.parse_args()
    ours(clusters(5000, 50), 40)
    heading(
        "rows × columns", "map", "seconds", "fastersom", "somoclu", "MiniSom", "speed-up, one core", "two",
        "quantisation error over fastersom's", "topographic error", "fastersom's",
    )  # fmt: skip
    for size in arguments.sizes:
        rows = clusters(*map(int, size.split("x")))
        for side in arguments.sides:
            own, peer = (
                [timed(each, rows, side, cores) for cores in (1, 2)] for each in (ours, by_fastersom)
            )
            few = rows[: max(FEWEST_ROWS, int(SLOW_WORK / side**2 / rows.shape[1]))]
            slow = [timed(each, few, side, 1)[0] * len(rows) / len(few) for each in (by_somoclu, by_minisom)]
            (error, broken), (peers_error, peers_broken) = (
                errors(rows, each[0][1], side) for each in (own, peer)
            )
            speed_ups = (f"{theirs[0] / mine[0]:.1f}" for mine, theirs in zip(own, peer, strict=True))
            name = f"{len(rows):,} × {rows.shape[1]}", f"{side} × {side}"
            show(*name, own[0][0], peer[0][0], *slow, *speed_ups, error / peers_error, broken, peers_broken)


if __name__ == "__main__":
    main()
