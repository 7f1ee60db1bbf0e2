"""The report of a comparison on a table."""

import math
from itertools import combinations
from typing import Any

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import Labels
from somrbf.reports.document import Report, Section, Table, joined, number
from somrbf.reports.errors import Contest, error_figure, pairs_table
from somrbf.reports.maps import values_over_map
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.tables.description import Description

_STANDINGS = {"better": ("better", "good"), "worse": ("worse", "bad"), "tie": ("no clear difference", "")}


def comparison_report(
    description: Description,
    rows: str,
    ordered_in_time: bool,
    notes: list[str],
    contests: list[Contest],
    positions: Floats | None,
    labels: Labels,
    more: list[Section],
) -> Report:
    """`rows` says what the errors were measured on."""
    # A failure to beat the mean comes first.
    ordered = sorted(
        contests,
        key=lambda contest: contest.beats_mean(_ranked(contest, contest.entrants)[0]),
    )
    verdict = [line for contest in ordered for line in _findings(contest, rows)]
    test = (
        "Paired t-tests over blocks of time, each predicted from the rows before it."
        if ordered_in_time
        else "Corrected resampled t-tests (Nadeau and Bengio), which allow for the rows that folds share."
    )
    method = f"{test} p is adjusted by Holm's method for all pairs on one target; the intervals are not."
    pairs: list[Any] = [
        pairs_table(
            [contest], list(combinations(_ranked(contest, list(contest.errors)), 2)), f"On {contest.target}."
        )
        for contest in contests
    ]
    sections = [
        Section("Errors", [*map(_ranking, contests), error_figure(contests, "fold")]),
        Section("Every pair", [method, *pairs]),
    ]
    if positions is not None:
        caption = (
            "The target over the first fold's map. A patchy picture means that projecting loses what matters."
        )
        sections.append(Section("The map", [values_over_map(positions, labels.train, labels.names, caption)]))
    title = f"Which model predicts {joined(labels.names)} best?"
    return Report(
        title, [*verdict, *warnings_in(description), *notes], [*sections, *more, reading_section(description)]
    )


def _ranked(contest: Contest, models: list[str]) -> list[str]:
    return sorted(models, key=contest.error)


def rmse(contest: Contest, model: str) -> str:
    return number(math.sqrt(contest.error(model)))


def _findings(contest: Contest, rows: str) -> list[str]:
    best, *others = _ranked(contest, contest.entrants)
    errors = f"RMSE {rmse(contest, best)} on {rows}, against {rmse(contest, 'mean')} for the mean"
    if not contest.beats_mean(best):
        clearly = "clearly " if contest.error(best) < contest.error("mean") else ""
        return [f"No model {clearly}beats the mean of {contest.target}: the best, {best}, has {errors}."]
    beaten = [f"{m} ({rmse(contest, m)})" for m in others if contest.verdict(best, m) == "better"]
    tied = [f"{m} ({rmse(contest, m)})" for m in others if contest.verdict(best, m) != "better"]
    return [
        f"{best} has the lowest error for {contest.target}: {errors}.",
        *([f"It is significantly better than {joined(beaten)}."] if beaten else []),
        *([f"These folds cannot tell it from {joined(tied)}."] if tied else []),
    ]


def _ranking(contest: Contest) -> Table:
    models = _ranked(contest, list(contest.errors))
    rows, marks = [], []
    for model in models:
        standings = [
            ("", "") if model == other else _STANDINGS[contest.verdict(model, other)]
            for other in ("mean", models[0])
        ]
        explained = f"{1 - contest.error(model) / contest.error('mean'):.1%}" if contest.varies else ""
        rows.append([model, rmse(contest, model), explained, *(word for word, _ in standings)])
        marks.append(["", "", "", *(mark for _, mark in standings)])
    header = ["model", "RMSE", "variance explained", "against the mean", f"against {models[0]}"]
    return Table(f"Held-out error, in the units of {contest.target}.", header, rows, marks, main=True)
