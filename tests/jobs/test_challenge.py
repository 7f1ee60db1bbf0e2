"""The rule for promotion, on errors whose truth is known."""

import numpy as np
import pytest

from somrbf.evaluation.sample import Labels
from somrbf.jobs.challenge import judge

ROWS, TRIALS = 60, 200


def promoted_share(draw):
    """`draw(f, noise)` gives the targets and the two models' predictions, from the old function's values."""
    random, count = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        old = random.normal(size=(ROWS, 1))
        actual, current, challenger = draw(old, lambda size: random.normal(0, size, (ROWS, 1)))
        names, blocks = ["a", "b"][: actual.shape[1]], np.arange(ROWS) // 6
        labels = Labels(names, np.zeros_like(actual), actual, np.arange(ROWS), None, blocks)
        count += judge(labels, current, challenger).promote
    return count / TRIALS


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda f, noise: (f + noise(0.1), f + noise(0.1), f + noise(0.1)), id="equal"),
        pytest.param(lambda f, noise: (f, f, f + 1e-15), id="identical"),
        pytest.param(lambda f, noise: (noise(1), f, 0.7 * f + noise(0.1)), id="scrambled targets"),
        pytest.param(lambda f, noise: (0 * f, f, 0.7 * f + noise(0.1)), id="stuck sensor"),
        pytest.param(
            lambda f, noise: (np.c_[f, f], np.c_[f + noise(1), f + noise(0.1)], np.c_[f, f + noise(0.2)]),
            id="one target harmed",
        ),
    ],
)
def test_a_challenger_that_is_no_better_is_rarely_promoted(draw):
    assert promoted_share(draw) <= 0.08


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda f, noise: (f + 1 + noise(0.1), f, f + 0.2), id="shifted"),
        pytest.param(lambda f, noise: (noise(0.1) - f, f, 0.6 * f), id="reversed"),
        pytest.param(lambda f, noise: (5 + noise(0.1), f, 5 + noise(0.1)), id="new operating point"),
    ],
)
def test_a_challenger_that_has_begun_to_follow_a_change_is_promoted(draw):
    assert promoted_share(draw) >= 0.95


@pytest.mark.parametrize("known", [ROWS // 2, 3, 0])
def test_a_target_that_few_rows_have_does_not_stop_a_promotion(known):
    def draw(f, noise):
        sparse = np.where(
            np.arange(ROWS)[:, None] % 2 * ROWS + np.arange(ROWS)[:, None] < 2 * known, f, np.nan
        )
        return np.c_[f + 1, sparse], np.c_[f, f + noise(0.1)], np.c_[f + 0.9, f + noise(0.1)]

    assert promoted_share(draw) >= 0.85
