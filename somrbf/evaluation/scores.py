"""From held-out predictions to the tables of scores and comparisons."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.evaluation.sample import TUNED, HeldOut, Labels
from somrbf.evaluation.significance import against_the_best, holm, paired_test

LEVEL = 0.05
# Errors that differ by less than this share of the target's size are rounding.
RESOLUTION = 256 * np.finfo(np.float64).eps
# A class that a fold never saw has no chance at all, which would make the log loss infinite.
_LEAST_CHANCE = 1e-6

Record = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One model on one sample or fold. `seed` is the `random_state` of its estimators."""

    protocol: str
    model: str
    repetition: int
    fold: int
    seed: int


def in_blocks(
    trials: list[Trial], labels: list[Labels], outcomes: list[HeldOut]
) -> tuple[list[Trial], list[Labels], list[HeldOut]]:
    """Trials on a single test set, cut so that each block of its rows stands as a fold."""
    cut_trials, cut_labels, cut_outcomes = [], [], []
    for trial, truth, outcome in zip(trials, labels, outcomes, strict=True):
        for block in np.unique(np.asarray(truth.blocks)):
            own = truth.blocks == block
            cut_trials.append(replace(trial, fold=int(block)))
            cut_labels.append(replace(truth, test=truth.test[own], test_rows=truth.test_rows[own]))
            cut_outcomes.append(replace(outcome, predictions=outcome.predictions[own]))
    return cut_trials, cut_labels, cut_outcomes


def score_table(trials: list[Trial], labels: list[Labels], outcomes: list[HeldOut]) -> pa.Table:
    records = []
    for trial, truth, outcome in zip(trials, labels, outcomes, strict=True):
        for index, target in enumerate(truth.names):
            if not (known := ~np.isnan(truth.test[:, index])).any():
                continue
            actual = truth.test[known, index]
            error, size = np.mean((outcome.predictions[known, index] - actual) ** 2), np.mean(actual**2)
            counts = {"n_train": int(np.sum(~np.isnan(truth.train[:, index]))), "n_test": len(actual)}
            scores = {"mse": error, "rmse": error**0.5, "target_rms": size**0.5}
            scores = _class_scores(truth.test, outcome.predictions) if truth.classes else scores
            tuned = np.full(len(TUNED), np.nan) if outcome.tuned is None else outcome.tuned[index]
            figures = counts | scores | dict(zip(TUNED, tuned, strict=True))
            records.append({"protocol": trial.protocol, "target": target, **asdict(trial), **figures})
    return pa.Table.from_pylist(records)


def _class_scores(indicators: Floats, chances: Floats) -> dict[str, float]:
    """The squared error of the probabilities, summed over the classes, is the Brier score."""
    brier, own = ((chances - indicators) ** 2).sum(axis=1).mean(), chances[indicators == 1]
    return {
        "mse": brier,
        "rmse": brier**0.5,
        "target_rms": 1.0,
        "accuracy": np.mean(chances.argmax(axis=1) == indicators.argmax(axis=1)),
        "log_loss": np.mean(-np.log(own.clip(_LEAST_CHANCE))),
    }


def prediction_table(trials: list[Trial], labels: list[Labels], outcomes: list[HeldOut]) -> pa.Table:
    trial_of = np.repeat(np.arange(len(trials)), [len(truth.test) * len(truth.names) for truth in labels])
    index = pa.Table.from_pylist([asdict(trial) for trial in trials]).drop_columns("seed").take(trial_of)
    names = labels[0].names
    target_of = np.concatenate([np.repeat(np.arange(len(names)), len(truth.test)) for truth in labels])
    table = index.add_column(1, "target", pa.array(names).take(target_of))
    rows = np.concatenate([np.tile(truth.test_rows, len(names)) for truth in labels])
    table = table.append_column("row", pa.array(rows))
    actual, predicted = [truth.test for truth in labels], [outcome.predictions for outcome in outcomes]
    if classes := labels[0].classes:
        columns = {
            name: pa.array(classes).take(np.concatenate(each).argmax(axis=1))
            for name, each in (("actual", actual), ("predicted", predicted))
        }
        columns |= {
            f"probability_{name}": own for name, own in zip(classes, np.concatenate(predicted).T, strict=True)
        }
    else:
        columns = {
            name: np.concatenate([part.ravel("F") for part in each])
            for name, each in (("actual", actual), ("predicted", predicted))
        }
    table = pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})
    return table.filter(pc.invert(table["actual"].is_null(nan_is_null=True)))


def grouped(records: list[Record], *columns: str) -> dict[Any, list[Record]]:
    """Records by their values in the columns, in order of first appearance."""
    groups = defaultdict(list)
    for record in records:
        key = tuple(record[column] for column in columns)
        groups[key[0] if len(key) == 1 else key].append(record)
    return dict(groups)


def values_of(records: list[Record], column: str) -> Floats:
    return np.array([record[column] for record in records])


def verdict_of(gain: float, p: float) -> str:
    return "tie" if p >= LEVEL else "better" if gain > 0 else "worse"


def comparison_table(scores: pa.Table, method: str, is_study: bool) -> pa.Table:
    """Every model against each one listed before it, for each protocol and target."""
    records: list[Record] = []
    for (protocol, target), own in grouped(scores.to_pylist(), "protocol", "target").items():
        errors = {model: values_of(rows, "mse") for model, rows in grouped(own, "model").items()}
        if min(map(len, errors.values())) < 2:
            raise InputError(f"Too few of the tested rows have {target} to measure its error. Fit it alone.")
        sizes = {name: values_of(own, name).mean() for name in ("n_train", "n_test") if method == "corrected"}
        options = {"resolution": RESOLUTION * values_of(own, "target_rms").max(), **sizes}
        family = (compare_repetitions if is_study else compare_folds)(errors, method, **options)
        records += [{"protocol": protocol, "target": target, **record} for record in family]
    return pa.Table.from_pylist(records)


def compare_repetitions(errors: dict[str, Floats], method: str, **options: Any) -> list[Record]:
    """The differences of a study's errors, with Holm's correction, and the paper's own test."""
    family = _differences(errors, method, options)
    for record, p in zip(family, holm(values_of(family, "p")), strict=True):
        paper = paired_test(errors[record["baseline"]], errors[record["model"]], "paper", **options)
        record |= {"paper_sd": paper.sd, "paper_z": paper.statistic, "paper_p": paper.p}
        record |= {"p_adjusted": p, "verdict": verdict_of(record["mean_gain"], p)}
    return family


def compare_folds(errors: dict[str, Floats], method: str, **options: Any) -> list[Record]:
    """The ratios of a table's errors, since some folds are many times harder than others.

    The pairs with the best model are one family. The other pairs get Holm's correction over all.
    """
    family = _differences(errors, method, options)
    for record in family:
        test = paired_test(errors[record["baseline"]], errors[record["model"]], method, log=True, **options)
        with np.errstate(over="ignore"):
            ratio, high, low = np.exp(-np.array([test.gain, *test.interval]))
        # A model that usually wins, but loses on the whole, is not better.
        p = test.p if (test.gain > 0) == (record["mean_gain"] > 0) else 1.0
        record |= {"statistic": test.statistic, "p": p, "ratio": ratio, "ratio_low": low, "ratio_high": high}
    best = min(errors, key=lambda model: errors[model].mean())
    with_best = np.array([best in (record["model"], record["baseline"]) for record in family], bool)
    adjusted = holm(raw := values_of(family, "p"))
    adjusted[with_best] = against_the_best(raw[with_best])
    for record, p in zip(family, adjusted, strict=True):
        record |= {"p_adjusted": p, "verdict": verdict_of(record["mean_gain"], p)}
    return family


def _differences(errors: dict[str, Floats], method: str, options: dict[str, Any]) -> list[Record]:
    family = []
    for baseline, model in combinations(errors, 2):
        test = paired_test(errors[baseline], errors[model], method, **options)
        gain = {"mean_gain": test.gain, "sd": test.sd, "low": test.interval[0], "high": test.interval[1]}
        evidence = {"statistic": test.statistic, "p": test.p}
        family.append({"model": model, "baseline": baseline, "test": method} | gain | evidence)
    return family


def stack_points(points: list[Record], tables: list[pa.Table]) -> pa.Table:
    """The tables of a sweep's points as one, with a leading column for each varied setting."""
    stacked = pa.concat_tables(tables)
    point_of = np.repeat(np.arange(len(points)), [len(table) for table in tables])
    for place, name in enumerate(points[0]):
        values = [point[name] for point in points]
        column = pa.array(values if len(set(map(type, values))) == 1 else list(map(str, values)))
        stacked = stacked.drop_columns([name] if name in stacked.column_names else [])
        stacked = stacked.add_column(place, name, column.take(point_of))
    return stacked
