"""Running every model on generated samples."""

from typing import Any

from somrbf.core.plugins import Plugin
from somrbf.evaluation.sample import seed_of
from somrbf.flows.runtime.submitter import Submitter
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.trials import Trials, submit_trials
from somrbf.settings import RunSettings, StudySettings
from somrbf.synthetic.functions import FUNCTIONS, PAPER_FUNCTIONS
from somrbf.synthetic.manifolds import MANIFOLDS
from somrbf.synthetic.sampling import Sampling
from somrbf.tasks.sampling import draw_sample
from somrbf.training.catalogue import BASELINES, MODELS, PROTOCOLS, any_projects, in_order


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
    return any_projects(settings.models or ())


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
