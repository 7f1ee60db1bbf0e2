"""Whole curves and fields, beside principal components with a Gaussian process for each."""

import time

import numpy as np
from auto_problems import Problem, auto, gaussian_process, geometric_mean, heading, show, warm_up
from scipy.stats import qmc
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.multioutput import MultiOutputRegressor

PEERS_COMPONENTS, SEEDS, TEST_ROWS = 10, range(3), 300


def oscillator(X, points):
    """The response to a step, by natural frequency, damping ratio and stiffness."""
    (frequency, damping, stiffness), times = (
        ([2, 0.05, 0.5] + X * [2, 0.25, 1.5]).T[:, :, None],
        np.linspace(0, 5, points),
    )
    root = np.sqrt(1 - damping**2)
    swing = np.cos(frequency * root * times) + damping / root * np.sin(frequency * root * times)
    return (1 - np.exp(-damping * frequency * times) * swing) / stiffness


def heat(X, points):
    """A rod's temperature over place and time, by diffusivity, a hot spot, and one end's heat."""
    diffusivity, place, width, end = ([0.02, 0.3, 0.08, 0] + X * [0.18, 0.4, 0.12, 1]).T[:, :, None]
    x, modes = np.linspace(0, 1, 50), np.pi * np.arange(1, 40)
    waves, start = np.sin(np.outer(modes, x)), np.exp(-(((x - place) / width) ** 2)) - end * x
    sizes = start @ waves.T * 2 / 49
    times = np.linspace(0.05, 1, points // 50)
    return np.hstack([end * x + sizes * np.exp(-diffusivity * modes**2 * each) @ waves for each in times])


def deflection(X, points):
    """A beam on two supports, by a point load's size and place, its own weight, and its depth."""
    (load, a, weight, depth), x = (
        ([1, 0.1, 0, 0.5] + X * [4, 0.8, 3, 1]).T[:, :, None],
        np.linspace(0, 1, points),
    )
    near, far = np.minimum(x, a), 1 - np.maximum(x, a)
    return (
        load * near * far * (1 - near**2 - far**2) / 6 + weight * x * (1 - 2 * x**2 + x**3) / 24
    ) / depth**3


def pulse(X, points):
    """A peak on a sloping baseline, by its place, width and height."""
    (place, width, height), x = ([0.35, 0.05, 1] + X * [0.3, 0.1, 3]).T[:, :, None], np.linspace(0, 1, points)
    return height / (1 + ((x - place) / width) ** 2) + 0.3 * x


# The last two were run only once the method was fixed.
PROBLEMS = {oscillator: (3, 200), heat: (4, 2000), deflection: (4, 200), pulse: (3, 500)}


def problem_of(function, rows, seed):
    columns, points = PROBLEMS[function]
    X = np.vstack(
        [qmc.LatinHypercube(columns, seed=each).random(n) for each, n in ((seed, rows), (99, TEST_ROWS))]
    )
    return Problem.of(X, function(X, points), rows)


def peer(columns):
    each = MultiOutputRegressor(gaussian_process(columns))
    return TransformedTargetRegressor(each, transformer=PCA(PEERS_COMPONENTS), check_inverse=False)


def main(problems=PROBLEMS):
    warm_up()
    heading(
        "problem",
        "rows × targets",
        "peer's RMSE",
        "auto's",
        "ratio",
        "90% intervals cover",
        "shapes",
        "time over one target's",
    )
    for function in problems:
        for rows in (50, 150):
            found = []
            for seed in SEEDS:
                problem, model = problem_of(function, rows, seed), auto()
                error, seconds, _ = problem.fit(model)
                lower, upper = model.predict_interval(problem.X_test)
                covered = np.mean(np.abs(problem.y_test.clip(lower, upper) - problem.y_test) < 1e-12)
                started = time.process_time()
                auto().fit(problem.X, problem.y[:, problem.y.shape[1] // 2 + 17])
                cost = seconds / (time.process_time() - started)
                found.append(
                    [
                        problem.fit(peer(problem.X.shape[1]))[0] ** 0.5,
                        error**0.5,
                        covered,
                        len(model.model_.blends),
                        cost,
                    ]
                )
            theirs, ours, covered, shapes, cost = map(geometric_mean, np.transpose(found))
            show(
                function.__name__,
                "{} × {:,}".format(*problem.y.shape),
                theirs,
                ours,
                theirs / ours,
                f"{covered:.1%}",
                round(shapes),
                cost,
            )


if __name__ == "__main__":
    main()
