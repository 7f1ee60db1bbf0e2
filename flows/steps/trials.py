"""The wiring that all comparisons share: project, select centres, fit, and test."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from somrbf.core.plugins import Plugin, short_name
from somrbf.evaluation.scores import Trial
from somrbf.flows.runtime.submitter import Pending, Submitter
from somrbf.settings import MapSettings, ModelSettings
from somrbf.tasks.baselines import fit_peer, predict_constant
from somrbf.tasks.caching import Stage
from somrbf.tasks.centres import select_centres
from somrbf.tasks.fitting import fit_and_predict
from somrbf.tasks.projection import fading_of, project
from somrbf.tasks.significance import test_significance
from somrbf.training.catalogue import (
    AUTO,
    BASELINES,
    NETWORKS,
    auto_of,
    network_of,
    projection_of,
    projects,
    standardizes,
)

TABLES = ("scores", "predictions", "comparisons")
# A network's rows, labels, centres, whether to standardise, and its blueprint.
Start: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Case:
    """One sample or fold.

    The models of a `light` one share a task at each stage. One that is `alone` has no others to keep the
    workers busy, so the auto model spreads its stages over them.
    """

    name: str
    repetition: int
    fold: int
    seed: int
    sample: Pending
    light: bool = False
    alone: bool = False


class Step(NamedTuple):
    stage: Stage
    action: str
    model: str
    case: Case
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Trials:
    index: list[Trial]
    labels: list[Pending]
    outcomes: list[Pending]

    def test(self, run: Submitter, method: str, with_paper_test: bool = False) -> Pending:
        arguments = self.index, self.labels, self.outcomes, method, with_paper_test
        return run.submit(test_significance, "test significance", *arguments)

    def descents(self, settings: ModelSettings) -> tuple[list[Trial], list[Pending]]:
        """The trials that may have curves of gradient descent to draw."""
        return (self.index, self.outcomes) if settings.solver == "gradient" else ([], [])


def tables_of(results: Pending) -> dict[str, Pending]:
    return {name: results[name] for name in TABLES}


def submit_trials(
    run: Submitter, cases: list[Case], models: list[str], protocols: list[str], settings: ModelSettings
) -> Trials:
    """Every model on every case. Protocols and models share the stages on which they agree."""
    for case in cases if any(map(projects, models)) else ():
        submit_map(run, case, settings)
    grid = list(product(protocols, models, cases))
    starts = submit_centres(run, [each for each in grid if each[1] in NETWORKS], settings)
    outcomes = submit_steps(run, [_fit_step(run, *each[1:], starts.get(each), settings) for each in grid])
    index = [
        Trial(protocol, short_name(model), case.repetition, case.fold, case.seed)
        for protocol, model, case in grid
    ]
    return Trials(index, [case.sample.labels for *_, case in grid], outcomes)


def submit_steps(run: Submitter, steps: list[Step]) -> list[Pending]:
    tasks = defaultdict(list)
    for at, step in enumerate(steps):
        tasks[step.action, step.case.name, step.case.light or step.model].append(at)
    results: dict[int, Pending] = {}
    for members in tasks.values():
        stage, action, _, case, _ = steps[members[0]]
        models = ", ".join(dict.fromkeys(short_name(steps[at].model) for at in members))
        calls = [steps[at].arguments for at in members]
        results.update(
            zip(members, run.submit_together(stage, f"{action} {models} · {case.name}", calls), strict=True)
        )
    return [results[at] for at in range(len(steps))]


def submit_map(run: Submitter, case: Case, settings: MapSettings) -> Pending:
    arguments = (
        case.sample.inputs,
        projection_of(settings, case.seed),
        standardizes(settings),
        settings.float32,
    )
    return run.submit(project, f"project by {settings.projection} · {case.name}", *arguments)


def submit_centres(
    run: Submitter, grid: list[tuple[str, str, Case]], settings: ModelSettings
) -> dict[tuple[str, str, Case], Start]:
    """By protocol, model and case, what the fitting stage starts from."""
    steps, blueprints = [], []
    for protocol, model, case in grid:
        space, network = NETWORKS[model].space, network_of(model, protocol, settings, case.seed)
        rows = submit_map(run, case, settings).positions if projects(model) else case.sample[space]
        arguments = rows, case.sample.labels, network.centre_plan()
        steps.append(Step(select_centres, "select centres of", model, case, arguments))
        blueprints.append(network.blueprint())
    starts = {}
    for trial, step, centres, blueprint in zip(
        grid, steps, submit_steps(run, steps), blueprints, strict=True
    ):
        rows, labels, plan = step.arguments
        starts[trial] = rows, labels, centres, plan.standardize, blueprint
    return starts


def _fit_step(run: Submitter, model: str, case: Case, start: Start | None, settings: ModelSettings) -> Step:
    inputs, labels = case.sample.inputs, case.sample.labels
    if model in BASELINES:
        return Step(predict_constant, "predict", model, case, (labels, model))
    if model == AUTO:
        from somrbf.flows.steps.auto import fit_auto_in_stages
        from somrbf.tasks.auto import fit_auto_and_predict, predict_held_out

        if case.alone:
            return Step(
                predict_held_out, "predict", model, case, (fit_auto_in_stages(run, case, settings), inputs)
            )
        return Step(
            fit_auto_and_predict, "learn", model, case, (inputs, labels, auto_of(settings, case.seed))
        )
    if start is None:
        peer = Plugin.of(model), case.seed, standardizes(settings)
        return Step(fit_peer, "train", model, case, (inputs, labels, *peer))
    fading = None
    if settings.fade and projects(model):
        fading = run.submit(
            fading_of, f"fade · {case.name}", submit_map(run, case, settings).projector, inputs, settings.fade
        )
    return Step(fit_and_predict, "fit", model, case, (*start, fading))
