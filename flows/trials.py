"""The wiring that all comparisons share: project, select centres, fit, and test."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from somrbf.evaluation.scores import Trial
from somrbf.flows.submitting import Pending, Submitter
from somrbf.models import (
    AUTO,
    BASELINES,
    NETWORKS,
    effort_of,
    network_of,
    projection_of,
    projects,
    standardizes,
)
from somrbf.plugins import Plugin, short_name
from somrbf.settings import MapSettings, ModelSettings
from somrbf.tasks.baselines import fit_peer, predict_constant
from somrbf.tasks.centres import select_centres
from somrbf.tasks.fitting import fit_and_predict
from somrbf.tasks.projection import fading_of, project
from somrbf.tasks.significance import test_significance

TABLES = ("scores", "predictions", "comparisons")


@dataclass(frozen=True)
class Case:
    """One sample or fold."""

    name: str
    repetition: int
    fold: int
    seed: int
    sample: Pending


@dataclass(frozen=True)
class Trials:
    index: list[Trial]
    labels: list[Pending]
    outcomes: list[Pending]

    def test(self, run: Submitter, method: str, with_paper_test: bool = False) -> Pending:
        return run.submit(
            test_significance,
            "test significance",
            self.index,
            self.labels,
            self.outcomes,
            method,
            with_paper_test,
        )


def tables_of(results: Pending) -> dict[str, Pending]:
    return {name: results[name] for name in TABLES}


def submit_map(run: Submitter, case: Case, settings: MapSettings) -> Pending:
    projection = projection_of(settings, case.seed)
    label = f"{settings.projection} · {case.name}"
    return run.submit(
        project, label, case.sample.inputs, projection, standardizes(settings), settings.float32
    )


def submit_centres(
    run: Submitter, case: Case, model: str, protocol: str, settings: ModelSettings
) -> list[Any]:
    """The first arguments of the fitting stage: rows, labels, centres and the network's settings."""
    network = network_of(model, protocol, settings, case.seed)
    plan, blueprint = network.centre_plan(), network.blueprint()
    rows = (
        submit_map(run, case, settings).positions if projects(model) else case.sample[NETWORKS[model].space]
    )
    centres = run.submit(select_centres, f"centres of {model} · {case.name}", rows, case.sample.labels, plan)
    return [rows, case.sample.labels, centres, plan.standardize, blueprint]


def submit_trials(
    run: Submitter,
    cases: list[Case],
    models: list[str],
    protocols: list[str],
    settings: ModelSettings,
    to_keep: bool = False,
) -> Trials:
    """Every model on every case. Protocols and models share the stages on which they agree.

    `to_keep` says that a model is to be kept, so that auto works as hard as it will then.
    """
    if any(map(projects, models)):
        for case in cases:
            submit_map(run, case, settings)
    grid = list(product(protocols, models, cases))
    networks = [submit_centres(run, c, m, p, settings) if m in NETWORKS else None for p, m, c in grid]
    outcomes = []
    for (protocol, model, case), network in zip(grid, networks, strict=True):
        sample, label = case.sample, f"{short_name(model)} · {case.name}"
        if network:
            fading = None
            if settings.fade and projects(model):
                projector = submit_map(run, case, settings).projector
                fading = run.submit(fading_of, f"fade · {case.name}", projector, sample.inputs, settings.fade)
            outcomes.append(run.submit(fit_and_predict, f"{protocol} {label}", *network, fading))
        elif model in BASELINES:
            outcomes.append(run.submit(predict_constant, label, sample.labels, model))
        elif model == AUTO:
            from somrbf.flows.auto import submit_auto_trial

            outcomes.append(submit_auto_trial(run, case, effort_of(settings, to_keep)))
        else:
            outcomes.append(
                run.submit(fit_peer, label, sample.inputs, sample.labels, Plugin.of(model), case.seed)
            )
    index = [Trial(protocol, short_name(model), c.repetition, c.fold, c.seed) for protocol, model, c in grid]
    return Trials(index, [case.sample.labels for *_, case in grid], outcomes)
