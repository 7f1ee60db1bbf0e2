"""What a fit's verdict says about its error."""

import math

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.levels import between_levels, is_factorial
from somrbf.model.calibration import HeldOutRows
from somrbf.model.table_model import TableModel
from somrbf.reports.document import joined, number
from somrbf.reports.errors import Contest
from somrbf.tables.names import counted, listed, quoted

# The RMSE says little about the other rows where so few hold so much of the squared error.
_FEW_ROWS, _MOST_OF_THE_ERROR = 0.03, 0.8
_CLEARLY_MORE = 1.25
_MOST_NAMED = 5


def headlines(model: str, contests: list[Contest], tested_on: str) -> list[str]:
    """A failure to beat the mean comes first."""
    ordered = sorted(contests, key=lambda contest: contest.beats_mean(model))
    return [_headline(contest, model, tested_on) for contest in ordered]


def _headline(contest: Contest, model: str, tested_on: str) -> str:
    errors = contest.beside_baseline(model, f"on {tested_on}")
    if not contest.varies:
        return f"{contest.target} is constant, so no model can beat its mean."
    if not contest.beats_mean(model):
        clearly = "clearly " if contest.error(model) < contest.error("mean") else ""
        return f"{model} does not {clearly}beat {contest.baseline} of {contest.target}: {errors}."
    if contest.classified:
        return f"{model} predicts {contest.target} with {errors}."
    explained = percent_explained(contest.error(model) / contest.error("mean"))
    return f"{model} predicts {contest.target} with {errors}: it explains {explained:g}% of the variance."


def percent_explained(share_left: float) -> float:
    """Rounded down, so that an imperfect model never reads 100%."""
    return math.floor(1000 * (1 - share_left)) / 10


def on_new_subjects(model: str, contests: list[Contest], subject: str) -> list[str]:
    lines = []
    for contest in contests:
        verb = "has" if contest.beats_mean(model) else f"does not clearly beat {contest.baseline}: it has"
        errors = contest.beside_baseline(model, f"for {contest.target}")
        lines.append(f"On new values of {quoted(subject)}, {model} {verb} {errors}.")
    stated = "probabilities" if contests[0].classified else "intervals"
    return [*lines, f"The {stated} hold for its known values. For new ones, pass --group {quoted(subject)}."]


def between_design_levels(model: TableModel, X: Floats, contests: list[Contest]) -> list[str]:
    """A held-out row shares its levels with the others, so its error says nothing of the values between."""
    levels = [np.zeros(0)] * X.shape[1]
    for each, span in zip(model.encoding.inputs, model.encoding.spans.values(), strict=True):
        levels[span] = [np.array([0.0, 1.0] if each.kind == "category" else each.levels)] * len(each.fill)
    if not (names := [each.name for each in model.encoding.inputs if len(each.levels) > 2]):
        return []
    errors, factorial = model.expected_rmse(between_levels(X, levels)), is_factorial(X, levels)
    return [
        f"Between the levels of {listed(names)}, where no row lies, expect RMSE {number(error)} "
        f"for {contest.target}."
        for contest, error, usual in zip(contests, errors, model.expected_rmse(X[:500]), strict=True)
        if factorial or error > _CLEARLY_MORE * max(usual, contest.error(model.name) ** 0.5)
    ]


def relative_error(target: str, tested: HeldOutRows) -> list[str]:
    if not tested.spans_decades:
        return []
    half, nearly_all = (
        f"{number(max(each, 0.001), 2)}%"
        for each in np.quantile(100 * tested.misses / tested.actual, [0.5, 0.9])
    )
    return [
        f"{target} spans {number(np.ptp(np.log10(tested.actual)), 2)} decades. Its relative error is under "
        f"{half} on half of those rows, and under {nearly_all} on nine in ten."
    ]


def far_rows(target: str, rows: Integers) -> list[str]:
    if not len(rows):
        return []
    more = [f"{len(rows) - _MOST_NAMED:,} more"] if len(rows) > _MOST_NAMED else []
    named = joined([f"{row + 1:,}" for row in rows[:_MOST_NAMED]] + more)
    return [
        f"{target} lies far beyond the rest in data {'rows' if len(rows) > 1 else 'row'} {named}. The model "
        "reproduces such a row at its own inputs, and the error counts it. If it is a mistake, correct it; "
        "if it is real, add rows near it."
    ]


def concentrated_error(model: str, contest: Contest, tested: HeldOutRows) -> list[str]:
    # Beside a nearly perfect fit, the largest errors are no sign of a mistake in the table.
    if contest.error(model) <= max(contest.rounding, 0.01 * contest.error("mean")):
        return []
    sizes = np.sort(tested.misses)[::-1]
    shares = np.cumsum((sizes / sizes[0]) ** 2) / np.sum((sizes / sizes[0]) ** 2)
    count = int(np.searchsorted(shares, _MOST_OF_THE_ERROR)) + 1
    if count > _FEW_ROWS * len(sizes):
        return []
    return [
        f"{shares[count - 1]:.0%} of the squared error in {contest.target} comes from "
        f"{counted(count, 'row')}, most from data row {tested.rows[tested.misses.argmax()] + 1:,}, while "
        f"half of all rows are within {number(float(np.median(sizes)))}. Check those that the report lists."
    ]
