"""The report of a comparison on a table."""

from collections import Counter
from typing import Any

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import Labels
from somrbf.reports.curve_plots import error_along
from somrbf.reports.document import Report, Section, Table, joined, number, p_value
from somrbf.reports.drawing import with_unit
from somrbf.reports.errors import MARKS, STANDINGS, Contest, error_figure
from somrbf.reports.glossary import models_table
from somrbf.reports.maps import targets_over_map
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.tables.description import Description


def comparison_report(
    description: Description,
    rows: str,
    ordered_in_time: bool,
    notes: list[str],
    contests: list[Contest],
    pooled: Contest | None,
    positions: Floats | None,
    labels: Labels,
    more: list[Section],
) -> Report:
    """`rows` says what the errors were measured on. Many targets are judged as one, which is `pooled`."""
    shown, units = [pooled] if pooled else contests, description.units
    # A failure to beat the mean comes first.
    ordered = sorted(shown, key=lambda contest: contest.beats_mean(contest.ranked(contest.entrants)[0]))
    verdict = [line for contest in ordered for line in _findings(contest, rows)]
    errors: list[Any] = [_ranking(contest, rows, units.get(contest.target, "")) for contest in shown]
    errors.append(error_figure(shown, "fold", units))
    if pooled:
        verdict.append(_winners(contests))
        errors.append(
            error_along(contests, list(pooled.errors), [units.get(each, "") for each in labels.names])
        )
    method: list[Any] = [models_table(shown[0].ranked(shown[0].errors)), _method(ordered_in_time)]
    sections = [Section("Errors", errors), Section("What was compared, and how", method)]
    if positions is not None and not pooled:
        caption = (
            "The target over the first fold's map. A patchy picture means that projecting loses what matters."
        )
        sections.append(Section("The map", [targets_over_map(positions, labels, labels.names, caption)]))
    title = f"Which model predicts {joined([contest.target for contest in shown])} best?"
    return Report(
        title, [*verdict, *warnings_in(description), *notes], [*sections, *more, reading_section(description)]
    )


def _method(ordered_in_time: bool) -> str:
    test = (
        "a paired t-test over blocks of time, each predicted from the rows before it"
        if ordered_in_time
        else "a corrected resampled t-test (Nadeau and Bengio), which allows for the rows that folds share"
    )
    return (
        f"Each model is held against the best by the ratio of their errors in each fold, with {test}. p "
        "allows for the best having been picked on the same folds, and the intervals do not. "
        "comparisons.parquet has every pair."
    )


def _findings(contest: Contest, rows: str) -> list[str]:
    best, *others = contest.ranked(contest.entrants)
    errors = contest.beside_baseline(best, f"on {rows}")
    if not contest.beats_mean(best):
        clearly = "clearly " if contest.error(best) < contest.error("mean") else ""
        return [
            f"No model {clearly}beats {contest.baseline} of {contest.target}: the best, {best}, has {errors}."
        ]
    beaten = [f"{m} ({contest.figure(m)})" for m in others if contest.verdict(best, m) == "better"]
    tied = [f"{m} ({contest.figure(m)})" for m in others if contest.verdict(best, m) != "better"]
    error = f"Brier score ({contest.figure(best)})" if contest.classified else "error"
    return [
        f"{best} has the lowest {error} for {contest.target}: {errors}.",
        *([f"It is significantly better than {joined(beaten)}."] if beaten else []),
        *([f"These folds cannot tell it from {joined(tied)}."] if tied else []),
    ]


def _winners(contests: list[Contest]) -> str:
    wins = Counter(contest.ranked(contest.errors)[0] for contest in contests)
    counts = [f"{model} on {count:,}" for model, count in wins.most_common()]
    return f"Target by target, the lowest error is that of {joined(counts)}."


def _ranking(contest: Contest, tested_on: str, unit: str) -> Table:
    models = contest.ranked(contest.errors)
    best, rows, marks = models[0], [], []
    for model in models:
        standing, ratio, p = "", "", ""
        if model != best:
            test = contest.test(model, best)
            standing, p = test["verdict"], p_value(test["p_adjusted"])
            ends = (number(test[name] ** contest.power) for name in ("ratio", "ratio_low", "ratio_high"))
            ratio = "{} ({} to {})".format(*ends)
        explained = f"{1 - contest.error(model) / contest.error('mean'):.1%}" if contest.varies else ""
        on_mean = "" if model == "mean" else contest.verdict(model, "mean")
        cells = [
            model,
            contest.figure(model),
            standing,
            ratio,
            p,
            *(contest.class_figures(model) or [explained]),
            on_mean,
        ]
        rows.append([STANDINGS.get(cell, cell) if at else cell for at, cell in enumerate(cells)])
        marks.append(["", "", MARKS.get(standing, ""), *[""] * (len(cells) - 4), MARKS.get(on_mean, "")])
    measures = [
        with_unit(contest.measure, unit),
        f"against {best}",
        f"times {best}'s {contest.measure}",
        "significance",
    ]
    caption = (
        f"The error in {contest.target}, on {tested_on}. The ratio is that of a typical fold, with its 95% "
        "interval."
    )
    others = ["accuracy", "log loss"] if contest.classified else ["variance explained"]
    header = ["model", *measures, *others, f"against {contest.baseline}"]
    return Table(caption, header, rows, marks, main=True)
