"""What a run makes of a job's table: how the model fared, which rows are sound, and whether to refit."""

from dataclasses import dataclass, replace

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.jobs.alarms import collapse, frozen_sensors
from somrbf.jobs.arrivals import Arrivals
from somrbf.jobs.forecasts import Forecasts, in_order, table_units
from somrbf.jobs.history import Record, records_of
from somrbf.jobs.registry import JobState
from somrbf.jobs.screening import Verdict, screen_arrivals
from somrbf.jobs.tracking import with_scores
from somrbf.model.table_model import TableModel
from somrbf.tables.names import counted
from somrbf.training.dataset import Dataset

# A table that has shrunk by more than the first share is believed only when the next run finds it so too.
# Beyond the second, a model of what is left would be too poor to promote unasked.
_SUDDEN_LOSS, _MOST_LOSS = 0.2, 0.5
_FEWEST_TO_VOUCH = 20
SHRUNK, SPOILED, COLLAPSE, FROZEN = "shrunk", "spoiled", "collapse", "frozen"


def _share_lost(arrivals: Arrivals, model: TableModel) -> float:
    return 1 - len(np.unique(arrivals.hashes[arrivals.learned | arrivals.unlearned])) / len(model.row_hashes)


def has_shrunk_too_far(arrivals: Arrivals, model: TableModel) -> bool:
    return _share_lost(arrivals, model) > _MOST_LOSS


def looks_half_written(arrivals: Arrivals, model: TableModel, state: JobState) -> bool:
    """Rows that someone has deleted usually leave the last one in place."""
    lacks_end = state.last_row is None or state.last_row in arrivals.lost.tolist()
    return _share_lost(arrivals, model) > (0 if lacks_end else _SUDDEN_LOSS)


def rows_to_screen(arrivals: Arrivals, state: JobState) -> Flags:
    return arrivals.unscreened(state.ledger) | arrivals.among(state.ledger.doubted)


def needs_a_witness(arrivals: Arrivals, state: JobState) -> bool:
    """A model that has learned from wrong rows would find fault with their corrections."""
    has_corrections = len(arrivals.lost) and rows_to_screen(arrivals, state).any()
    return bool(has_corrections and arrivals.learned.sum() >= _FEWEST_TO_VOUCH)


def _is_corrected(dataset: Dataset, arrivals: Arrivals, state: JobState) -> bool:
    """Whether old rows have changed, so that the misses so far are void. A moving window changes none."""
    rows, _ = in_order(dataset, arrivals.learned | (arrivals.unlearned & arrivals.new))
    has_holes = (np.diff(arrivals.learned[rows].astype(int)) > 0).any()
    return bool(len(arrivals.lost) and (has_holes or state.last_row in arrivals.lost.tolist()))


@dataclass(frozen=True)
class Review:
    state: JobState
    verdict: Verdict
    records: list[Record]
    fresh: int  # Sound rows that the model has yet to learn from.
    reason: str | None  # To refit now.


def review(
    dataset: Dataset,
    model: TableModel,
    arrivals: Arrivals,
    state: JobState,
    history: list[Record],
    witness: Floats | None,
    undone: Integers,
    fresh_rows: int,
) -> Review:
    """`witness` predicts the rows to screen from those that are still there. `undone` were rolled back."""
    version, asked = state.lineage[-1], rows_to_screen(arrivals, state)
    rows = Forecasts.of(model, dataset, asked | arrivals.new)
    suspects = rows.only(asked)
    if witness is not None:
        predicted = witness[np.searchsorted(np.flatnonzero(asked), suspects.rows)] / table_units(
            model, dataset
        )
        suspects = replace(suspects, predicted=predicted)
    counts = arrivals.unlearned & ~arrivals.among(undone)
    is_due = len(arrivals.lost) or (counts & ~arrivals.set_aside(state.ledger)).sum() >= fresh_rows
    verdict = screen_arrivals(arrivals, suspects, state.ledger, is_final=bool(is_due))

    new = rows.only(arrivals.new)
    drift = float(model.known.excludes(new.X).mean()) if len(new.rows) else None
    records = [
        replace(each, set_aside=verdict.count) for each in records_of(model.targets, version, new, drift)
    ]
    alarms = {f"{FROZEN} {name}": text for name, text in frozen_sensors(dataset, arrivals.new)}
    is_corrected = _is_corrected(dataset, arrivals, state)
    for record in [] if is_corrected else records:
        if text := collapse([*(each for each in history if each.target == record.target), record]):
            alarms[f"{COLLAPSE} {record.target}"] = text
    if doubted := int(arrivals.among(verdict.ledger.doubted).sum()):
        found = (
            verdict.fault
            and f"{counted(doubted, 'new row')} are set aside, because {verdict.fault}. Check them."
        )
        alarms[SPOILED] = found or state.alarms.get(SPOILED, "")

    fresh, restored = (
        int((counts & ~verdict.excluded).sum()),
        int(arrivals.among(state.ledger.withdrawn).sum()),
    )
    reason = f"it has learned from {counted(fresh, 'fresh row')}" if fresh >= fresh_rows else None
    if restored:
        reason = f"the table has regained {counted(restored, 'row')}"
    elif len(arrivals.lost) and arrivals.learned.sum() + fresh >= _MOST_LOSS * len(model.row_hashes):
        lost = counted(len(arrivals.lost), "row")
        reason = f"the table has lost or changed {lost} that version {version} learned from"
    state = replace(
        state,
        spent=np.union1d(state.spent, arrivals.hashes[arrivals.new]),
        ledger=verdict.ledger,
        scores=[] if is_corrected else with_scores(state.scores, new.only(~verdict.excluded)),
        alarms=alarms,
    )
    return Review(state, verdict, records, fresh, reason)
