import numpy as np
import pyarrow as pa
import pytest

from somrbf.evaluation.scores import comparison_table
from somrbf.reports.errors import contests_of
from somrbf.reports.study import study_report
from somrbf.settings import StudySettings


def verdict(ratios, repetitions, scatter):
    """Of a study in which projecting multiplies each protocol's error by its ratio."""
    random = np.random.default_rng(0)
    records = [
        {"protocol": protocol, "target": "f", "model": model, "target_rms": 1.0, "mse": size * each}
        for protocol, ratio in ratios.items()
        for model, size in {"mean": 10, "rbf": 1, "som-rbf": ratio}.items()
        for each in random.lognormal(0, scatter, repetitions)
    ]
    scores = pa.Table.from_pylist(records)
    settings = StudySettings(manifold="torus", repetitions=repetitions).resolved().model_dump()
    return study_report(
        settings, contests_of(scores, comparison_table(scores, "t", True)), None, None, []
    ).verdict


@pytest.mark.parametrize(
    ("ratios", "repetitions", "scatter", "start"),
    [
        ({"paper": 0.5, "tuned": 2}, 20, 0.1, "With tuned networks, projecting the inputs onto a map raises"),
        ({"tuned": 0.5}, 20, 0.1, "With tuned networks, projecting the inputs onto a map lowers"),
        ({"tuned": 1}, 20, 0.1, "With tuned networks, projecting the inputs onto a map makes no clear"),
        ({"tuned": 0.7}, 2, 0.5, "With tuned networks, 2 repetitions are too few to tell"),
    ],
)
def test_the_conclusion_comes_first(ratios, repetitions, scatter, start):
    lines = verdict(ratios, repetitions, scatter)
    assert lines[0].startswith(start) and lines[-1].startswith("The data is generated")
    assert ("untuned networks, it lowers" in lines[0]) == ("paper" in ratios)
