"""Cheap and costly runs of the borehole function: auto with a column for fidelity, beside SMT's MFK.

The cheap model is that of Xiong, Qian and Wu (2013). The costly runs are among the cheap ones, as MFK needs.
"""

import warnings

import numpy as np
from auto_problems import BOXES, borehole
from scipy.stats import gmean, qmc
from smt.applications import MFK

from somrbf import AutoRBFRegressor

(LOW, HIGH), CHEAP, COSTLY, SEEDS = BOXES[borehole], 60, 12, 10


def flow(unit_rows, is_costly):
    well, reach, upper, upper_head, lower, lower_head, length, conductivity = qmc.scale(
        unit_rows, LOW, HIGH
    ).T
    ratio, (gain, loss) = np.log(reach / well), (2 * np.pi, 1) if is_costly else (5, 1.5)
    resistance = loss + 2 * length * upper / (ratio * well**2 * conductivity) + upper / lower
    return gain * upper * (upper_head - lower_head) / (ratio * resistance)


def errors(seed):
    cheap, new = qmc.LatinHypercube(8, rng=seed).random(CHEAP), np.random.default_rng(99).random((2000, 8))
    costly, truth = cheap[:COSTLY], flow(new, is_costly=True)
    X = np.column_stack([np.vstack([cheap, costly]), np.repeat([0, 1], [CHEAP, COSTLY])])
    ours = AutoRBFRegressor(random_state=0).fit(X, np.r_[flow(cheap, False), flow(costly, True)])
    peer = MFK(theta0=[0.1] * 8, print_global=False)
    peer.set_training_values(cheap, flow(cheap, False), name=0)
    peer.set_training_values(costly, flow(costly, True))
    peer.train()
    predictions = ours.predict(np.column_stack([new, np.ones(len(new))])), peer.predict_values(new)[:, 0]
    return [np.sqrt(np.mean((each - truth) ** 2)) for each in predictions]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = np.array([errors(seed) for seed in range(SEEDS)])
    print(
        "RMSE of auto and MFK:",
        gmean(found).round(3),
        "- auto wins",
        np.sum(found[:, 0] < found[:, 1]),
        "of",
        SEEDS,
    )
