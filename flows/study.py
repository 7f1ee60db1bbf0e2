"""The paper's experiment."""

from typing import Any

from somrbf.evaluation.sample import seed_of
from somrbf.flows.declaring import settings_flow
from somrbf.flows.running import Outcome, start_run
from somrbf.flows.submitting import Submitter
from somrbf.flows.trials import TABLES, Case, Trials, submit_map, submit_trials, tables_of
from somrbf.models import BASELINES, MODELS, PROTOCOLS, in_order, projects
from somrbf.plugins import Plugin
from somrbf.settings import RunSettings, StudySettings
from somrbf.synthetic.functions import FUNCTIONS, PAPER_FUNCTIONS
from somrbf.synthetic.manifolds import MANIFOLDS
from somrbf.synthetic.sampling import Sampling
from somrbf.tasks.reporting import report_study
from somrbf.tasks.sampling import draw_sample


@settings_flow("study", lambda each: f"{each.preset} study, {each.repetitions} repetitions, seed {each.seed}")
def study(settings: StudySettings) -> Outcome:
    settings = settings.resolved()
    with start_run("study", settings, TABLES) as run:
        cases, trials = submit_study(run, settings)
        results = trials.test(run, "t", with_paper_test=True)
        first = cases[0]
        positions = submit_map(run, first, settings).positions if has_map(settings) else None
        shown = described(settings), results.scores, results.comparisons, positions, first.sample.labels
        report = run.submit(report_study, "report", *shown, *trials.descents(settings))
        return run.finish(report, tables_of(results))


def submit_study(run: Submitter, settings: StudySettings) -> tuple[list[Case], Trials]:
    models = in_order([*BASELINES, *(settings.models or ())], MODELS, "model", plugins=True)
    protocols = in_order(settings.protocols or [], PROTOCOLS, "protocol")
    sampling, cases = sampling_of(settings), []
    for repetition in range(settings.repetitions):
        name, seed = f"repetition {repetition}", seed_of(settings.seed, repetition)
        sample = run.submit(draw_sample, f"sample · {name}", sampling, seed)
        cases.append(Case(name, repetition, 0, seed, sample, light=True))
    return cases, submit_trials(run, cases, models, protocols, settings)


def has_map(settings: StudySettings) -> bool:
    return any(map(projects, settings.models or ()))


def described(settings: StudySettings) -> dict[str, Any]:
    """The settings that a report depends on: not those that only say where and how to run."""
    return settings.model_dump(exclude=set(RunSettings.model_fields) - {"seed"})


def sampling_of(settings: Any) -> Sampling:
    names = [each for name in settings.functions for each in (PAPER_FUNCTIONS if name == "paper" else [name])]
    (manifold,) = in_order([settings.manifold], MANIFOLDS, "manifold", plugins=True)
    return Sampling(
        Plugin.of(manifold),
        [Plugin.of(name) for name in in_order(names, tuple(FUNCTIONS), "function", plugins=True)],
        settings.rows,
        settings.test_rows,
        settings.labels,
        settings.manifold_dimensions,
        settings.columns,
        settings.noise,
        settings.target_noise,
    )
