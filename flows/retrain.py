"""Keeping a job's model current."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from prefect.context import FlowRunContext

from somrbf.evaluation.sample import seed_of
from somrbf.evaluation.scores import grouped
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.notifications import notify
from somrbf.flows.runtime.run import Outcome, Run, start_run
from somrbf.flows.runtime.submitter import Pending
from somrbf.flows.steps.fit import check_fit, submit_fit
from somrbf.flows.steps.folds import submit_table
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.trials import TABLES, submit_trials, tables_of
from somrbf.jobs.challenge import FEWEST_BLOCKS, Challenge, Judgement
from somrbf.jobs.config import Job, find_job
from somrbf.jobs.registry import JobState, JobStore
from somrbf.model.table_model import TableModel
from somrbf.reports.document import Report, number, p_value
from somrbf.settings import RetrainJob, RetrainSettings, RunSettings
from somrbf.storage.bundle import digest_of
from somrbf.storage.inputs import file_digests, on_disk
from somrbf.storage.model_files import load
from somrbf.tables.names import counted, name_key
from somrbf.tasks.challenge import arrange_challenge, judge_challenge
from somrbf.tasks.tables import take_rows

# A table that has only lost rows has been cleaned, but beyond this share it may have been cut short.
MOST_WITHDRAWN = 0.2


@settings_flow("retrain", lambda each: f"retrain {each.job}")
def retrain(named: RetrainSettings) -> Outcome:
    job, store = find_job(named.job, "retrain"), JobStore(named.job)
    settings: RetrainJob = job.settings
    check_fit(settings)
    before = store.state()
    with on_disk(settings.table) as path:
        if not named.force and before.handled == _digests(file_digests(path), settings):
            return Outcome([f"The table is unchanged, so version {before.lineage[-1]} stays."])
    with start_run("retrain", settings, TABLES) as run:
        table = submit_table(run, settings)
        state = replace(before, handled=_digests(run.inputs, settings))
        promote = partial(_promote, run, job, store, table)
        if not state.lineage or named.force:
            return promote(state, "it was forced" if state.lineage else "it is the first")
        current: TableModel = load(store.model_path(state.lineage[-1]))
        # No challenge could be fair: a model that reads a leaking column wins against any that may not.
        if state.handled["settings"] != before.handled["settings"]:
            return promote(state, "the job's settings have changed")
        if not _same_names(run.value(table.dataset.targets), current.targets):
            return promote(state, "the job has other targets")
        arranged = run.submit(
            arrange_challenge, "find fresh rows", table.dataset, current, state.spent, settings.fresh_rows
        )
        challenge: Challenge = run.value(arranged)
        gone = f"{counted(challenge.withdrawn, 'row')} that version {state.lineage[-1]} learned from"
        if not challenge.unlearned and 0 < challenge.withdrawn <= MOST_WITHDRAWN * len(current.row_hashes):
            return promote(state, f"the table has lost {gone}")
        notes = _drift(challenge, current, state)
        if len(challenge.test):
            judgement = _contest(run, table, current, challenge, settings)
            state = replace(state, spent=np.union1d(state.spent, challenge.hashes))
            finding = _finding(judgement, current, len(challenge.test))
            if judgement.promote:
                return promote(state, finding, *notes)
            finding = f"Not promoted: {finding}."
        else:
            finding = f"Waiting: {challenge.fresh:,} fresh rows, and {_awaited(challenge.fresh, settings)}."
        if challenge.withdrawn:
            notes.append(f"The table has lost or changed {gone}. To refit now, retrain with --force.")
        store.record(state)
        verdict = [f"{finding} Version {state.lineage[-1]} stays.", *notes]
        return run.finish(Report(f"Retraining {job.name}", verdict, []))


def _drift(challenge: Challenge, current: TableModel, state: JobState) -> list[str]:
    """The inputs may move, and so may the targets at the same inputs."""
    version, lines = state.lineage[-1], []
    for name, now, then in zip(
        current.targets, challenge.rmse, state.errors.get(str(version), ()), strict=False
    ):
        if np.isnan(now):
            continue
        lines.append(
            f"Drift of {name}: version {version} has RMSE {number(now)} on "
            f"{counted(challenge.fresh, 'fresh row')}, and had {number(then)} when it was promoted."
        )
    if challenge.new:
        share = f"{challenge.drift:.0%} of {counted(challenge.new, 'new row')}"
        lines.append(f"Drift of the inputs: {share} lie off the known manifold.")
    return lines


def _finding(judgement: Judgement, current: TableModel, rows: int) -> str:
    errors = zip(current.targets, judgement.challenger_rmse, judgement.current_rmse, strict=True)
    figures = "; ".join(
        f"RMSE {number(new)} against {number(old)} for {name}"
        for name, new, old in errors
        if not np.isnan(new)
    )
    result = "won" if judgement.promote else "was not significantly better"
    evidence = f"on {rows:,} fresh rows ({figures}; {p_value(judgement.p)})"
    if judgement.unexplained:
        return f"the targets do not follow the inputs {evidence}, so check them"
    return f"the challenger {result} {evidence}"


def _awaited(fresh: int, settings: RetrainJob) -> str:
    if fresh < settings.fresh_rows:
        return f"a challenge needs {settings.fresh_rows:,}"
    return f"their later half must span {FEWEST_BLOCKS} values of {settings.group or settings.time}"


def _digests(digests: dict[str, str], settings: RetrainJob) -> dict[str, str]:
    """`settings` covers those that shape the model."""
    others = {*RunSettings.model_fields, "table", "fresh_rows"} - {"seed"}
    chosen = settings.model_dump(mode="json", exclude=others, exclude_defaults=True)
    return {"table": digest_of([digests, settings.fresh_rows]), "settings": digest_of(chosen)}


def _same_names(these: Sequence[str], those: Sequence[str]) -> bool:
    return list(map(name_key, these)) == list(map(name_key, those))


def _contest(
    run: Run, table: Pending, current: TableModel, challenge: Challenge, settings: RetrainJob
) -> Judgement:
    sample = run.submit(take_rows, "hold out the latest rows", table.dataset, challenge.train, challenge.test)
    case = Case("challenger", 0, 0, seed_of(settings.seed), sample, alone=True)
    (outcome,) = submit_trials(run, [case], [settings.model], ["tuned"], settings).outcomes
    return run.value(
        run.submit(judge_challenge, "judge the challenger", table.dataset, current, sample.labels, outcome)
    )


def _promote(
    run: Run, job: Job, store: JobStore, table: Pending, state: JobState, reason: str, *notes: str
) -> Outcome:
    model, pending_report, results = submit_fit(run, table, job.settings)
    run.wait()
    spent = np.union1d(state.spent, run.value(table.dataset).row_hashes())
    fitted: TableModel = run.value(model)
    scores = grouped(run.value(results.scores).to_pylist(), "model", "target")
    folds_by_target = [scores[fitted.name, target] for target in fitted.targets]
    rmse = [fmean(fold["mse"] for fold in folds) ** 0.5 for folds in folds_by_target]
    version = store.promote(fitted, rmse, replace(state, spent=spent))
    report: Report = run.value(pending_report)
    verdict = [f"Promoted version {version} of {job.name}: {reason}.", *notes, *report.verdict]
    context: Any = FlowRunContext.get()
    notify(context.flow_run, "promoted a model", "\n".join(verdict))
    return run.finish(replace(report, verdict=verdict), tables_of(results))
