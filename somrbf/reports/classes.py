"""The parts of a report that show classes: how they are confused, and whether probabilities come true."""

from typing import Any

import numpy as np
from scipy import stats

from somrbf.core.arrays import Floats, Integers
from somrbf.evaluation.sample import HeldOut, Labels
from somrbf.reports.document import Figure, Section, Table, joined, p_value
from somrbf.reports.drawing import BLUE, GREY, label, panels
from somrbf.reports.errors import Contest
from somrbf.tables.names import quoted
from somrbf.training.class_targets import RARE

_MOST_SHOWN, _MOST_MISSES, _MOST_NAMED = 20, 10, 3
# A class is named if the share of it that is found lies this far below the accuracy.
_FAR_BELOW = 0.25
_BANDS = np.array([0.05, 0.2, 0.4, 0.6, 0.8, 0.95])
_FEWEST_IN_A_BAND = 5


def class_accuracy_section(
    model: str, contest: Contest, tested_on: str, labels: list[Labels], outcomes: list[HeldOut]
) -> Section:
    rows, classes = np.concatenate([each.test_rows for each in labels]), labels[0].classes
    actual, chances = _pooled(labels, outcomes)
    significance = p_value(contest.test(model, "mean")["p"]) if model != "mean" else ""
    cells = [
        [name, *contest.class_figures(each), contest.figure(each), p]
        for name, each, p in ((model, model, significance), (contest.baseline, "mean", ""))
    ]
    caption = (
        f"Measured on {tested_on}, by models that never saw them. The saved model learned from all rows. Log "
        "loss and the Brier score judge the probabilities, and lower is better. The commonest class stands "
        "for a guess that gives each class its share of the rows."
    )
    summary = Table(
        caption, ["model", "accuracy", "log loss", "Brier score", "significance"], cells, main=True
    )
    parts: list[Any] = [_confusion(classes, actual, chances.argmax(axis=1)), _calibration(actual, chances)]
    return Section("How accurate is it?", [summary, *parts, *_worst(classes, rows, actual, chances)])


def class_cautions(labels: list[Labels], outcomes: list[HeldOut]) -> list[str]:
    """What an accuracy hides."""
    actual, chances = _pooled(labels, outcomes)
    return [*_overconfidence(actual, chances), *_missed_classes(labels[0].classes, actual, chances)]


def _pooled(labels: list[Labels], outcomes: list[HeldOut]) -> tuple[Integers, Floats]:
    """Each held-out row's actual class, and its probabilities."""
    actual = np.concatenate([each.test for each in labels]).argmax(axis=1)
    return actual, np.concatenate([each.predictions for each in outcomes])


def _missed_classes(classes: tuple[str, ...], actual: Integers, chances: Floats) -> list[str]:
    right = chances.argmax(axis=1) == actual
    counts, found = np.bincount(actual), np.bincount(actual, right).astype(int)
    # Where most rows of every kind are missed, the accuracy says so itself.
    missed = np.flatnonzero((counts >= RARE) & (found < counts * min(0.5, right.mean() - _FAR_BELOW)))
    worst = sorted(missed, key=lambda at: found[at] / counts[at])[:_MOST_NAMED]
    shares = [f"{found[at]:,} of the {counts[at]:,} rows of {quoted(classes[at])}" for at in worst]
    advice = "To find more, at the price of false alarms, set your own threshold on the class's probability."
    return [f"It finds only {joined(shares)}. {advice}"] if shares else []


def _overconfidence(actual: Integers, chances: Floats) -> list[str]:
    right, stated = chances.argmax(axis=1) == actual, chances.max(axis=1).mean()
    if right.mean() > stated - 0.03 or stats.binom.cdf(right.sum(), len(right), stated) > 0.01:
        return []
    return [
        f"It was too sure of the rows that it was tested on: it stated an accuracy of {stated:.0%}, "
        f"and had {right.mean():.0%}."
    ]


def _confusion(classes: tuple[str, ...], actual: Any, predicted: Any) -> Table:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (actual, predicted), 1)
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_SHOWN])
    rows = [
        [
            classes[at],
            f"{counts[at, at] / counts[at].sum():.0%}" if counts[at].any() else "",
            *(f"{count:,}" for count in counts[at, shown]),
        ]
        for at in shown
    ]
    marks = [
        ["", "", *("quiet" if not counts[at, to] else "good" if at == to else "bad" for to in shown)]
        for at in shown
    ]
    caption = "The confusion matrix: the rows of each actual class, by the class that was predicted."
    if len(shown) < len(classes):
        caption += f" The {len(shown)} classes with most mistakes are shown."
    return Table(
        caption,
        ["actual", "found", *(f"as {label(classes[at], 16)}" for at in shown)],
        rows,
        marks,
        main=True,
    )


def _calibration(actual: Any, chances: Floats) -> Figure:
    from matplotlib.ticker import PercentFormatter

    came_true, bands = np.eye(chances.shape[1])[actual].ravel(), np.searchsorted(_BANDS, chances.ravel())
    counts = np.bincount(bands)
    kept = counts >= _FEWEST_IN_A_BAND
    stated, realised = (
        np.bincount(bands, each)[kept] / counts[kept] for each in (chances.ravel(), came_true)
    )
    hits = realised * counts[kept]
    low, high = stats.beta.ppf([[0.05], [0.95]], hits + 0.5, counts[kept] - hits + 0.5)

    def draw(axes: Any, _: None) -> None:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        axes.vlines(stated, low, high, color=BLUE, linewidth=1)
        axes.plot(stated, realised, "o", color=BLUE)
        axes.set(title="Calibration", xlabel="stated probability", ylabel="share that came true")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))

    caption = (
        "Every class's held-out probability, in bands. On the line, probabilities come true as often as they "
        "say. The bars are 90% intervals."
    )
    return panels(caption, [None], draw, size=(3.6, 3.3), main=True)


def _worst(classes: tuple[str, ...], rows: Any, actual: Any, chances: Floats) -> list[Table]:
    own, predicted = chances[np.arange(len(rows)), actual], chances.argmax(axis=1)
    cells = [
        [f"{rows[at] + 1:,}", classes[actual[at]], classes[predicted[at]], f"{own[at]:.1%}"]
        for at in np.argsort(own, kind="stable")[:_MOST_MISSES]
        if predicted[at] != actual[at]
    ]
    caption = "The surest mistakes, whose labels are worth checking. Data rows count from 1, without headers."
    header = ["data row", "actual", "predicted", "probability of the actual"]
    return [Table(caption, header, cells)] if cells else []
