"""Keeping a job's model current."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

import numpy as np

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.evaluation.sample import seed_of
from somrbf.evaluation.scores import grouped
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.notifications import alarm_lines, notify_of, notify_of_alarms
from somrbf.flows.runtime.run import Outcome, Run, add_to_run_name, start_run
from somrbf.flows.runtime.submitter import Pending
from somrbf.flows.steps.fit import check_fit, submit_fit
from somrbf.flows.steps.folds import submit_table
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.trials import TABLES, submit_trials, tables_of
from somrbf.jobs.arrivals import Arrivals, Ledger, arrivals_in, hashes_for, inputs_of
from somrbf.jobs.config import find_job
from somrbf.jobs.forecasts import table_units
from somrbf.jobs.history import Record, as_table, read_history, write_history
from somrbf.jobs.registry import ALARM, KEPT, PROMOTED, JobState, JobStore
from somrbf.jobs.review import (
    SHRUNK,
    has_shrunk_too_far,
    looks_half_written,
    needs_a_witness,
    review,
    rows_to_screen,
)
from somrbf.model.corrected import Tracking
from somrbf.model.table_model import TableModel
from somrbf.reports.document import Report, number
from somrbf.reports.job_history import history_sections
from somrbf.settings import RetrainJob, RetrainSettings, RunSettings
from somrbf.storage.bundle import digest_of
from somrbf.storage.inputs import file_digests, on_disk
from somrbf.tables.names import counted, find_names, listed, name_key, quoted
from somrbf.tasks.retraining import set_rows_aside, track_misses
from somrbf.tasks.tables import take_rows
from somrbf.training.dataset import Dataset

_UNCHANGED = "The table is unchanged, so version {} stays."
# The settings that say which columns are inputs.
_COLUMNS = {"target", "features", "ignore", "group", "time", "query", "sheet", "header", "skip_rows"}


@settings_flow("retrain", lambda each: f"retrain {each.job}")
def retrain(named: RetrainSettings) -> Outcome:
    settings: RetrainJob = find_job(named.job, "retrain").settings
    check_fit(settings)
    store = JobStore(named.job)
    before = store.state()
    current = store.current(before, or_none=named.force)
    with on_disk(settings.table, settings.query) as path:
        handled = _digests(file_digests(path), settings)
    is_unchanged = {key: before.handled.get(key) == handled[key] for key in handled}
    # A state of format 1 has no digest of the columns, and its model may not be the table's.
    if current and all(is_unchanged.values()) and not (named.force or before.in_doubt):
        stays = _UNCHANGED.format(before.lineage[-1])
        return Outcome([stays, *alarm_lines(before.alarms)], state=ALARM if before.alarms else KEPT)
    inputs = before.inputs or (inputs_of(current) if current else [])
    inputs = inputs if is_unchanged["settings"] or is_unchanged["columns"] else []
    with start_run("retrain", settings, TABLES) as run:
        table = submit_table(run, settings, inputs)
        state = replace(before, handled=_digests(run.inputs, settings), inputs=inputs, in_doubt=False)
        job = _Retraining(run, store, settings, table, run.value(table.dataset), before, state)
        if named.force:
            return job.start_afresh(None, "it was forced")
        job.check_inputs()
        if not before.lineage:
            return job.start_afresh(None, "it is the first")
        if not current:
            return job.start_afresh(
                job.dataset.row_hashes(), f"the folder of version {before.lineage[-1]} is gone"
            )
        if not is_unchanged["settings"]:
            return job.start_afresh(hashes_for(current, job.dataset), "the job's settings have changed")
        if list(map(name_key, job.dataset.targets)) != list(map(name_key, current.targets)):
            return job.start_afresh(None, "the job has other targets")
        if bool(job.dataset.classes) != bool(current.encoding.classes):
            now, then = ("classes", "numbers") if job.dataset.classes else ("numbers", "classes")
            raise InputError(
                f"{quoted(current.targets[0])} now holds {now}, but the model predicts {then}. Correct the "
                f"table, or start again: somrbf retrain {named.job} --force"
            )
        return job.follow(current)


def _digests(digests: dict[str, str], settings: RetrainJob) -> dict[str, str]:
    """`settings` covers those that shape the model."""
    others = {*RunSettings.model_fields, "table", "fresh_rows"} - {"seed"}
    chosen = settings.model_dump(mode="json", exclude=others, exclude_defaults=True)
    return {
        "table": digest_of([digests, settings.fresh_rows]),
        "settings": digest_of(chosen),
        "columns": digest_of({name: value for name, value in chosen.items() if name in _COLUMNS}),
    }


@dataclass
class _Retraining:
    """One run of a job. It ends by keeping the current version, or by promoting another."""

    run: Run
    store: JobStore
    settings: RetrainJob
    table: Pending
    dataset: Dataset
    before: JobState
    state: JobState
    records: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def check_inputs(self) -> None:
        found = find_names(self.state.inputs, self.dataset.table.column_names, "the table")
        for name in (name for name in self.state.inputs if name not in found):
            raise InputError(
                f"The table has lost {quoted(name)}, which the model needs. Restore it, or do without it: "
                f"somrbf retrain {self.store.name} --force"
            )

    def start_afresh(self, hashes: Any, reason: str) -> Outcome:
        """The misses so far say nothing about this model. Rows stay set aside, if `hashes` can find them."""
        ledger, excluded = self.state.ledger, np.zeros(len(self.dataset.table), bool)
        if hashes is not None:
            excluded = np.isin(hashes, np.r_[ledger.doubted, ledger.rejected])
        kept = find_names(self.state.inputs, self.dataset.table.column_names, "the table")
        self.state = replace(self.state, ledger=Ledger(), scores=[], alarms={}, inputs=list(kept))
        return self._promote(reason, excluded)

    def follow(self, current: TableModel) -> Outcome:
        """Score the new rows, screen them, and learn from those that are sound."""
        arrivals = arrivals_in(self.dataset, current, self.state.spent)
        if outcome := self._distrust_a_short_table(arrivals, current):
            return outcome
        witness = self._witness(arrivals) if needs_a_witness(arrivals, self.state) else None
        history, undone = read_history(self.store.folder), self.store.undone_rows(self.state)
        found = review(
            self.dataset, current, arrivals, self.state, history, witness, undone, self.settings.fresh_rows
        )
        self.state, self.records, excluded = found.state, found.records, found.verdict.excluded
        self.notes += _performance(found.records, int(arrivals.new.sum()))
        columns = self.dataset.table.column_names
        known = find_names(current.encoding.layout, columns, "the table").values()
        if added := [name for name in columns if name not in known]:
            self.notes.append(
                f"New in the table, and no input unless the job's features say so: {listed(added)}."
            )
        if found.verdict.count and not found.verdict.fault:
            self.notes.append(f"Set aside {counted(found.verdict.count, 'row')} with a wild target.")
        if found.reason:
            self.state = replace(self.state, ledger=replace(self.state.ledger, withdrawn=arrivals.lost))
            return self._promote(found.reason, excluded, current)
        self.state = replace(self.state, tracking=self._track(current, excluded))
        if found.verdict.fault:
            return self._keep(f"Not promoted: of the new rows, {found.verdict.fault}.")
        return self._keep(
            f"Waiting: {counted(found.fresh, 'fresh row')}, and a refit needs {self.settings.fresh_rows:,}."
        )

    def _distrust_a_short_table(self, arrivals: Arrivals, current: TableModel) -> Outcome | None:
        lost = f"{len(arrivals.lost):,} of the {len(current.row_hashes):,} rows that the model learned from"
        is_settled = self.state.handled["table"] == self.before.handled["table"] or arrivals.new.sum() > 1
        if looks_half_written(arrivals, current, self.state) and not (self.before.in_doubt and is_settled):
            self.state = replace(self.state, in_doubt=True)
            return self._keep(
                f"Waiting: the table lacks {lost}, so it may be half written. The next run decides."
            )
        if has_shrunk_too_far(arrivals, current):
            advice = "Restore them, or force a refit on what is left."
            self.state = replace(self.state, alarms={SHRUNK: f"The table has lost {lost}. {advice}"})
            return self._keep("Not promoted: most of the table is gone.")
        return None

    def _witness(self, arrivals: Arrivals) -> Floats:
        rows = np.flatnonzero(arrivals.learned), np.flatnonzero(rows_to_screen(arrivals, self.state))
        sample = self.run.submit(take_rows, "take the unchanged rows", self.table.dataset, *rows)
        case = Case("unchanged rows", 0, 0, seed_of(self.settings.seed), sample, alone=True)
        (outcome,) = submit_trials(self.run, [case], [self.settings.model], ["tuned"], self.settings).outcomes
        return self.run.value(outcome.predictions)

    def _track(self, model: Any, excluded: Flags) -> Tracking:
        batch = max((each.rows for each in self.records), default=0)
        arguments = model, self.table.dataset, excluded, self.state.scores, batch
        return self.run.value(self.run.submit(track_misses, "follow the latest misses", *arguments))

    def _keep(self, finding: str) -> Outcome:
        self.store.record(self.state)
        version, is_unchanged = (
            self.state.lineage[-1],
            self.state.handled["table"] == self.before.handled["table"],
        )
        is_plain = is_unchanged and not self.state.alarms
        verdict = [_UNCHANGED.format(version) if is_plain else f"{finding} Version {version} stays."]
        return self._finish(Report(f"Retraining {self.store.name}", verdict, []), KEPT)

    def _promote(self, reason: str, excluded: Flags, current: TableModel | None = None) -> Outcome:
        run, table = self.run, self.table
        if excluded.any():
            table = run.submit(set_rows_aside, "set spoiled rows aside", table, excluded)
        pending, report, results = submit_fit(run, table, self.settings)
        model: TableModel = run.value(pending)
        if current and table_units(current, self.dataset).max() > 1:
            self.state = replace(self.state, scores=[])
        model = self._track(pending, excluded).applied_to(model)
        run.wait()
        scores = grouped(run.value(results.scores).to_pylist(), "model", "target")
        folds = [scores[model.name, target] for target in model.targets]
        rmse = [fmean(fold["mse"] for fold in own) ** 0.5 for own in folds]
        accuracy = fmean(fold["accuracy"] for fold in folds[0]) if self.dataset.classes else None
        version = self.store.promote(model, rmse, self.state.after_learning(self.dataset, excluded), accuracy)
        now = datetime.now(UTC)
        records = self.records or [Record(now, target) for target in model.targets]
        self.records = [replace(each, promoted=version) for each in records]
        document: Report = run.value(report)
        news = f"Promoted version {version} of {self.store.name}: {reason}."
        outcome = self._finish(
            replace(document, verdict=[news, *document.verdict]), PROMOTED, tables_of(results)
        )
        add_to_run_name(f"promoted version {version}")
        notify_of("promoted a model", outcome.text)
        return outcome

    def _finish(self, report: Report, name: str, tables: dict[str, Pending] | None = None) -> Outcome:
        alarms = self.state.alarms
        alarm = " ".join(alarms.values()) or None
        history = read_history(self.store.folder) + [replace(each, alarm=alarm) for each in self.records]
        write_history(self.store.folder, history)
        notify_of_alarms(alarms, self.before.alarms)
        model = self.store.model_path(self.store.state().lineage[-1])
        verdict = [
            report.verdict[0],
            *alarm_lines(alarms),
            *self.notes,
            *report.verdict[1:],
            f"Model: {model}",
        ]
        units = self.run.value(self.table.description).units
        sections = [*history_sections(as_table(history), units), *report.sections]
        outcome = self.run.finish(replace(report, verdict=verdict, sections=sections), tables)
        return replace(outcome, state=ALARM if alarms else name)


def _performance(records: list[Record], new_rows: int) -> Iterator[str]:
    for each in records:
        if each.rmse is not None and each.stated_rmse is not None and each.bias is not None:
            yield (
                f"On {counted(each.rows, 'new row')} of {each.target}, version {each.version} had RMSE "
                f"{number(each.rmse)} against a stated {number(each.stated_rmse)}, a bias of "
                f"{number(each.bias, 2)}, and {each.coverage:.0%} coverage."
            )
        if each.accuracy is not None:
            yield (
                f"On {counted(each.rows, 'new row')} of {each.target}, version {each.version} had accuracy "
                f"{each.accuracy:.0%} against a stated {each.stated_accuracy:.0%}."
            )
    if new_rows:
        share = f"{records[0].input_drift:.0%} of {counted(new_rows, 'new row')}"
        yield f"Drift of the inputs: {share} lie off the known manifold."
