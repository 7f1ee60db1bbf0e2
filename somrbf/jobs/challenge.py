"""The contest between a job's current model and a challenger, on rows that neither has seen."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError
from somrbf.evaluation.sample import Labels
from somrbf.evaluation.scores import LEVEL, RESOLUTION
from somrbf.evaluation.significance import paired_test
from somrbf.model.table_model import TableModel
from somrbf.tables.columns import target_values
from somrbf.tables.kinds import ColumnMetadata
from somrbf.tables.names import name_key
from somrbf.tables.units import check_unit
from somrbf.training.dataset import Dataset

FEWEST_BLOCKS = 5


@dataclass(frozen=True)
class Challenge:
    fresh: int  # Labelled rows that no model has learned from and no challenge has used.
    new: int  # Rows that have come since the current model was fitted.
    drift: float  # The share of those that lie off its known manifold.
    rmse: list[float]  # The current model's, by target, on the fresh rows if there are any.
    withdrawn: int  # Rows that the current model has learned from, and that the table no longer has.
    unlearned: int  # Labelled rows that it has not learned from.
    train: Integers
    test: Integers  # Empty if there are too few fresh rows to decide.
    hashes: Integers  # Of the fresh rows.


def _columns_of(current: TableModel, dataset: Dataset) -> dict[str, str]:
    """Rows are known by the current model's columns, so that a new column does not make old rows fresh."""
    names = {name_key(name): name for name in dataset.table.column_names}
    needed = [each.name for each in current.encoding.inputs]
    if lost := next((name for name in needed if name_key(name) not in names), None):
        raise InputError(
            f'The table has lost "{lost}", which the model needs. Restore it, or retrain with --force.'
        )
    return {name: names[name_key(name)] for name in (*needed, *current.targets)}


def predict_in_table_units(model: TableModel, dataset: Dataset, rows: Integers) -> Floats:
    """(rows, targets). A model of format 1 learned a sheet's 40% as 0.4."""
    units = model.encoding.target_units
    for name, unit in zip(dataset.targets, units, strict=False):
        check_unit(name, "the table", ColumnMetadata.of(dataset.table.field(name)).unit, unit, "training")
    factors = [100 if name in dataset.fractions and not units else 1 for name in dataset.targets]
    return model.predict(dataset.table.take(rows)).reshape(len(rows), -1) * factors


def arrange(dataset: Dataset, current: TableModel, spent: Integers, fewest: int) -> Challenge:
    """The later half of the fresh rows decides. Without a time column, later is further down the table."""
    structure = dataset.structure
    hashes = dataset.row_hashes(_columns_of(current, dataset))
    unknown = np.flatnonzero(~np.isin(hashes, current.row_hashes))
    labelled, unspent = structure.labelled[unknown], ~np.isin(hashes[unknown], spent)
    # No model learns from a row without a target, so only `spent` tells that such a row is old.
    new, fresh = unknown[labelled | unspent], unknown[labelled & unspent]
    far = current.known.excludes(current.encode(dataset.table.take(new)).values)
    drift = float(far.mean()) if len(far) else 0.0
    _, first_copies = np.unique(hashes[fresh], return_index=True)
    fresh = np.sort(fresh[first_copies])
    moments = np.arange(len(hashes)) if structure.times is None else structure.times
    test = fresh[moments[fresh] >= np.median(moments[fresh])] if len(fresh) >= fewest else fresh[:0]
    held_out = np.isin(hashes, hashes[test])
    if structure.groups is not None:
        # A group that is new as a whole stays whole. One that the current model knows is known to both.
        new_groups = np.setdiff1d(structure.groups[test], np.delete(structure.groups, fresh))
        held_out |= np.isin(structure.groups, new_groups)
    blocks, known = structure.blocks(test), ~np.isnan(target_values(dataset.table, dataset.targets)[test])
    if max(len(np.unique(blocks[own])) for own in known.T) < FEWEST_BLOCKS:
        test = fresh[:0]
    train = np.flatnonzero(~held_out)
    withdrawn = int((~np.isin(current.row_hashes, hashes)).sum())
    rmse = _rmse_on(dataset, fresh, current) if len(fresh) else []
    unlearned = int(labelled.sum())
    return Challenge(len(fresh), len(new), drift, rmse, withdrawn, unlearned, train, test, hashes[fresh])


def _rmse_on(dataset: Dataset, rows: Integers, model: TableModel) -> list[float]:
    errors = (
        predict_in_table_units(model, dataset, rows) - target_values(dataset.table, dataset.targets)[rows]
    )
    return np.sqrt(np.ma.masked_invalid(errors**2).mean(axis=0).filled(np.nan)).tolist()


@dataclass(frozen=True)
class Judgement:
    promote: bool
    unexplained: bool  # The challenger won, but on targets that look like noise.
    current_rmse: Floats  # By target.
    challenger_rmse: Floats
    p: float


def judge(labels: Labels, current: Floats, challenger: Floats) -> Judgement:
    """Promote if the challenger is significantly better over all targets, and on none significantly worse.

    Neighbouring rows' errors go together, so blocks of rows are the units of the test.
    """
    predictions = np.stack([current.reshape(challenger.shape), challenger])
    squares = np.ma.masked_invalid((predictions - labels.test) ** 2)
    blocks = np.ma.stack(
        [squares[:, labels.blocks == block].mean(axis=1) for block in np.unique(np.asarray(labels.blocks))],
        axis=1,
    )
    # A target that few of these rows have gets no say.
    judged = np.flatnonzero(blocks[0].count(axis=0) >= min(FEWEST_BLOCKS, blocks.shape[1]))
    blocks, resolutions = blocks[:, :, judged], RESOLUTION * np.nanmax(np.abs(labels.test[:, judged]), axis=0)
    each = [
        paired_test(*np.ma.compress_cols(blocks[:, :, at]), resolution=limit)
        for at, limit in enumerate(resolutions)
    ]
    scales = np.maximum(blocks.mean(axis=(0, 1)), resolutions**2 + 1e-300)
    overall = each[0] if len(each) == 1 else paired_test(*np.ma.compress_cols((blocks / scales).mean(axis=2)))
    harmed = any(test.gain < 0 and test.p < LEVEL for test in each)
    won = bool(overall.gain > 0 and overall.p < LEVEL and not harmed)
    unexplained = won and any(
        test.gain > 0 and _look_like_noise(labels.test[:, at], predictions[:, :, at], labels.means[at])
        for at, test in zip(judged, each, strict=True)
    )
    current_rmse, challenger_rmse = np.sqrt(squares.mean(axis=1).filled(np.nan))
    return Judgement(won and not unexplained, unexplained, current_rmse, challenger_rmse, overall.p)


def _look_like_noise(actual: Floats, predictions: Floats, usual: float) -> bool:
    """On scrambled targets the flatter model wins, although it is the worse one.

    After a real change, either the challenger is far better than the training rows' mean, or some blend of
    the two models follows the targets, which an F-test shows.
    """
    known = ~np.isnan(actual)
    actual, (current, challenger) = actual[known], predictions[:, known]
    if np.ptp(challenger) == 0 or np.mean((challenger - actual) ** 2) < np.mean((usual - actual) ** 2) / 2:
        return False
    centred = np.stack([each - each.mean() for each in (current, challenger, actual)], axis=1)
    models, targets = centred[:, :2], centred[:, 2]
    blend = models @ np.linalg.lstsq(models, targets)[0]
    explained, residual = blend @ blend, np.sum((targets - blend) ** 2)
    degrees_of_freedom = len(actual) - 3
    critical = special.fdtri(2, degrees_of_freedom, 1 - LEVEL)
    return bool(explained / 2 <= critical * residual / degrees_of_freedom)
