"""Showing and comparing models' errors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import HeldOut
from somrbf.evaluation.scores import RESOLUTION, Record, Trial, comparison_table, grouped, values_of
from somrbf.reports.document import Figure, Section, Table, number, p_value
from somrbf.reports.drawing import BLUE, GREY, ORANGE, label, panels, with_unit
from somrbf.training.catalogue import BASELINES, ORACLE

# The oracle is left off the axis where its error is below this share of every other.
_OFF_SCALE = 0.2
_MOST_FOLDS = 0.8
_OPPOSITE = {"better": "worse", "worse": "better", "tie": "tie"}
STANDINGS = {"better": "better", "worse": "worse", "tie": "not clear"}
MARKS = {"better": "good", "worse": "bad", "tie": ""}


@dataclass(frozen=True)
class Contest:
    """All models on one target under one protocol."""

    protocol: str
    target: str
    errors: dict[str, Floats]
    tests: dict[tuple[str, str], Record]
    rounding: float  # The largest mean squared error that is only rounding.
    classified: dict[str, tuple[float, float]] = field(
        default_factory=dict
    )  # For classes: accuracy, log loss.

    @property
    def measure(self) -> str:
        return "Brier score" if self.classified else "RMSE"

    @property
    def power(self) -> float:
        """Of the mean squared error, that gives the measure."""
        return 1 if self.classified else 0.5

    @property
    def baseline(self) -> str:
        return "the commonest class" if self.classified else "the mean"

    def figure(self, model: str) -> str:
        return number(self.error(model) ** self.power)

    def class_figures(self, model: str) -> list[str]:
        return (
            [f"{self.classified[model][0]:.1%}", number(self.classified[model][1])] if self.classified else []
        )

    def beside_baseline(self, model: str, where: str) -> str:
        """Such as "RMSE 2 on later rows, against 5 for the mean"."""
        if not self.classified:
            return f"RMSE {self.figure(model)} {where}, against {self.figure('mean')} for the mean"
        (accuracy, loss), base = self.class_figures(model), " and ".join(self.class_figures("mean"))
        return f"accuracy {accuracy} and log loss {loss} {where}, against {base} for {self.baseline}"

    @property
    def entrants(self) -> list[str]:
        return [model for model in self.errors if model not in BASELINES]

    @property
    def varies(self) -> bool:
        return self.error("mean") > self.rounding

    def error(self, model: str) -> float:
        return float(self.errors[model].mean())

    def ranked(self, models: Iterable[str]) -> list[str]:
        return sorted(models, key=self.error)

    def test(self, model: str, other: str) -> Record:
        """The comparison from the side of `model`."""
        if (model, other) in self.tests:
            return self.tests[model, other]
        test = self.tests[other, model]
        turned = {"mean_gain": -test["mean_gain"], "low": -test["high"], "high": -test["low"]}
        if "ratio" in test:
            ends = {"ratio": "ratio", "ratio_low": "ratio_high", "ratio_high": "ratio_low"}
            turned |= {name: 1 / test[end] if test[end] else np.inf for name, end in ends.items()}
        return {**test, **turned, "model": model, "baseline": other, "verdict": _OPPOSITE[test["verdict"]]}

    def beats_mean(self, model: str) -> bool:
        """Significantly, or by half overall and on most folds: the mean of a skewed target is erratic."""
        halved = self.errors[model] < self.errors["mean"] / 2
        plainly = self.varies and halved.mean() >= _MOST_FOLDS and self.error(model) < self.error("mean") / 2
        return bool(plainly) or self.verdict(model, "mean") == "better"

    def verdict(self, model: str, other: str) -> str:
        return "tie" if model == other else self.test(model, other)["verdict"]


def contests_of(scores: pa.Table, comparisons: pa.Table | None) -> list[Contest]:
    tests = grouped(comparisons.to_pylist(), "protocol", "target") if comparisons else {}
    return [
        Contest(
            protocol,
            target,
            {model: values_of(rows, "mse") for model, rows in grouped(own, "model").items()},
            {(test["model"], test["baseline"]): test for test in tests.get((protocol, target), [])},
            float(RESOLUTION * values_of(own, "target_rms").max()) ** 2,
            {
                model: (float(values_of(rows, "accuracy").mean()), float(values_of(rows, "log_loss").mean()))
                for model, rows in grouped(own, "model").items()
                if "accuracy" in rows[0]
            },
        )
        for (protocol, target), own in grouped(scores.to_pylist(), "protocol", "target").items()
    ]


def pooled_contest(scores: pa.Table, method: str, name: str) -> Contest:
    """Many targets as one, whose error in a fold is the mean of theirs."""
    records = [
        own[0] | {"target": name, "mse": values_of(own, "mse").mean()}
        for own in grouped(scores.to_pylist(), "model", "repetition", "fold").values()
    ]
    pooled = pa.Table.from_pylist(records)
    return contests_of(pooled, comparison_table(pooled, method, is_study=False))[0]


def error_ratio(contests: list[Contest], model: str, other: str) -> float:
    """One model's mean squared error over another's, as a geometric mean over the targets."""
    floors = [max(each.rounding, 1e-300) for each in contests]
    ratios = [max(c.error(model), f) / max(c.error(other), f) for c, f in zip(contests, floors, strict=True)]
    return float(np.exp(np.mean(np.log(ratios))))


def error_table(contests: list[Contest], caption: str) -> Table:
    """Mean squared errors by target and model. Marked: the lowest, and those above the mean's."""
    models, rows, marks = list(contests[0].errors), [], []
    for contest in contests:
        best = min(map(contest.error, [m for m in contest.entrants if m != ORACLE]), default=0)
        errors = [error if (error := contest.error(model)) > contest.rounding else 0 for model in models]
        rows.append([contest.target, *map(number, errors)])
        marks.append([""])
        for model, error in zip(models, errors, strict=True):
            beaten, lowest = error > max(contest.error("mean"), contest.rounding), 0 < error == best
            marks[-1].append("quiet" if model in BASELINES else "bad" if beaten else "good" if lowest else "")
    return Table(caption, ["target", *models], rows, marks, main=True)


def pairs_table(contests: list[Contest], pairs: list[tuple[str, str]], caption: str) -> Table:
    rows, marks = [], []
    for contest in contests:
        for model, other in pairs:
            test = contest.test(model, other)
            interval = f"{number(test['low'])} to {number(test['high'])}"
            shown = [number(test["mean_gain"]), interval, p_value(test["p_adjusted"])]
            rows.append([contest.target, model, STANDINGS[test["verdict"]], other, *shown])
            marks.append(["", "", MARKS[test["verdict"]], *[""] * 4])
    return Table(
        caption,
        ["target", "model", "verdict", "against", "gain in MSE", "95% interval", "significance"],
        rows,
        marks,
    )


def error_figure(contests: list[Contest], sample: str, units: dict[str, str] | None = None) -> Figure:
    """A panel for each target, with a colour for each protocol. With the targets' `units`, it shows RMSE."""
    measure, power = ("MSE", 1) if units is None else (contests[0].measure, contests[0].power)
    protocols = list(dict.fromkeys(contest.protocol for contest in contests))

    def draw(axes: Any, target: str) -> None:
        own = [contest for contest in contests if contest.target == target]
        order = own[0].errors if units is None else own[0].ranked(own[0].errors)
        models = [model for model in order if model != "zero"]
        for contest, colour, shift in _lanes(own):
            errors = np.array([contest.errors[model] for model in models])
            errors = np.where(errors > contest.rounding, errors, 0)
            places = np.arange(len(models)) + shift
            axes.plot(
                errors.ravel() ** power,
                places.repeat(errors.shape[1]),
                ".",
                color=colour,
                alpha=0.35,
                markersize=4,
            )
            name = contest.protocol if len(protocols) > 1 else None
            axes.plot(
                errors.mean(axis=1) ** power,
                places,
                "|",
                color=colour,
                markersize=11,
                markeredgewidth=2,
                label=name,
            )
        axes.axvline(own[0].error("mean") ** power, color=GREY, linestyle="--", linewidth=1)
        low = min(contest.errors[model].min() for contest in own for model in models if model != ORACLE)
        if low > own[0].rounding:
            axes.set_xscale("log")
            _note_what_is_off_scale(axes, own, models, low)
        axes.set_yticks(range(len(models)), [label(model) for model in models])
        axes.set(title=label(target, 44), ylim=(len(models) - 0.5, -0.5))
        axes.grid(axis="x")
        axes.set_xlabel(with_unit(measure, (units or {}).get(target, "")))

    targets = list(dict.fromkeys(contest.target for contest in contests))
    caption = (
        f"Held-out {measure} in each {sample}, and as a bar over all. Left of the dashed line, "
        "a model beats the mean."
    )
    size = (2.2 if len(targets) > 2 else 4.0, 0.6 + 0.27 * len(set(contests[0].errors) - {"zero"}))
    return panels(caption, targets, draw, size=size, main=True)


def _note_what_is_off_scale(axes: Any, contests: list[Contest], models: list[str], low: float) -> None:
    """The oracle can be better by many decades, which would squeeze the other models into a line."""
    if ORACLE not in models or min(each.errors[ORACLE].min() for each in contests) > _OFF_SCALE * low:
        return
    high = max(each.errors[model].max() for each in contests for model in models)
    margin = (high / low) ** 0.06
    axes.set_xlim(low / margin, high * margin)
    for contest, colour, shift in _lanes(contests):
        if contest.error(ORACLE) < low / margin:
            place = low / margin, models.index(ORACLE) + 1.3 * shift
            axes.annotate(
                f"◂ {number(contest.error(ORACLE), 2)}",
                place,
                color=colour,
                fontsize=8,
                va="center",
                bbox={"color": "white", "pad": 0},
            )


def _lanes(contests: list[Contest]) -> list[tuple[Contest, str, float]]:
    """Each protocol's contest, with its colour and its offset within a model's row."""
    shifts = 0.3 * (np.arange(len(contests)) - (len(contests) - 1) / 2)
    return list(zip(contests, (ORANGE, BLUE)[-len(contests) :], shifts, strict=True))


def descent_sections(trials: list[Trial], outcomes: list[HeldOut], target: str) -> list[Section]:
    """The learning and generalisation errors of gradient descent, if any model used it."""
    curves: dict[str, list[Floats]] = {}
    for trial, outcome in zip(trials, outcomes, strict=True):
        if outcome.curves is not None:
            curves.setdefault(f"{trial.model}, {trial.protocol}", []).append(outcome.curves[:, :, 0])

    def draw(axes: Any, name: str) -> None:
        learning, generalisation = np.maximum(np.mean(curves[name], axis=0), 1e-30)
        steps = np.arange(1, len(learning) + 1)
        axes.loglog(steps, learning, color=BLUE, label="learning error")
        axes.loglog(steps, generalisation, color=ORANGE, label="generalisation error")
        axes.set(title=name, xlabel="step", ylabel="MSE")

    caption = (
        f"Mean squared error on {target}, on the training rows and on the test rows, averaged over samples."
    )
    return (
        [Section("Gradient descent", [panels(caption, list(curves), draw, size=(3.4, 2.4))])]
        if curves
        else []
    )
