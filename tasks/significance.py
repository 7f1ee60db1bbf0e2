"""Scores and significance tests."""

from dataclasses import dataclass

import pyarrow as pa

from somrbf.evaluation.sample import HeldOut, Labels
from somrbf.evaluation.scores import (
    Trial,
    comparison_table,
    in_blocks,
    prediction_table,
    score_table,
    stack_points,
)
from somrbf.tasks.caching import stage


@dataclass(frozen=True)
class Results:
    scores: pa.Table
    predictions: pa.Table
    comparisons: pa.Table


@stage("significance")
def test_significance(
    trials: list[Trial], labels: list[Labels], outcomes: list[HeldOut], method: str, is_study: bool
) -> Results:
    """Score every trial, and test each pair of models."""
    if method == "blocks":
        (trials, labels, outcomes), method = in_blocks(trials, labels, outcomes), "t"
    scores = score_table(trials, labels, outcomes)
    comparisons = comparison_table(scores, method, is_study)
    return Results(scores, prediction_table(trials, labels, outcomes), comparisons)


@stage("significance")
def join_points(points: list[dict[str, object]], tables: list[pa.Table]) -> pa.Table:
    """One table for a whole sweep."""
    return stack_points(points, tables)
