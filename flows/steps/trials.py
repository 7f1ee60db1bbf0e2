"""The wiring that all comparisons share: fit every model on every case, and test."""

from dataclasses import dataclass
from itertools import product

from somrbf.core.plans import Call
from somrbf.core.plugins import short_name
from somrbf.evaluation.scores import Trial
from somrbf.flows.runtime.submitter import Pending, Submitter
from somrbf.flows.steps.plans import Case, Request, run_plans, submit_call, submit_requests
from somrbf.settings import MapSettings, ModelSettings
from somrbf.tasks.significance import test_significance
from somrbf.training.catalogue import (
    model_kind,
)
from somrbf.training.model_kind import Problem, fit_and_score
from somrbf.training.projections import projection_call

TABLES = ("scores", "predictions", "comparisons")


@dataclass(frozen=True)
class Trials:
    index: list[Trial]
    labels: list[Pending]
    outcomes: list[Pending]

    def test(self, run: Submitter, method: str, is_study: bool = False) -> Pending:
        arguments = self.index, self.labels, self.outcomes, method, is_study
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
    grid = list(product(protocols, models, cases))
    requests, index = [], []
    for (protocol, model, case), fit in zip(grid, _prepare_fits(run, grid, settings), strict=True):
        scoring = fit._replace(function=fit_and_score, arguments=(fit.function, *fit.arguments))
        requests.append(Request(model, case, [scoring]))
        index.append(Trial(protocol, short_name(model), case.repetition, case.fold, case.seed))
    outcomes = [outcome for (outcome,) in submit_requests(run, requests)]
    return Trials(index, [case.sample.labels for *_, case in grid], outcomes)


def submit_model(run: Submitter, model: str, case: Case, settings: ModelSettings) -> Pending:
    """A `Fitted` to keep."""
    (fit,) = _prepare_fits(run, [("tuned", model, case)], settings)
    return submit_call(run, model, case, fit)


def submit_map(run: Submitter, case: Case, settings: MapSettings) -> Pending:
    return submit_call(run, "", case, projection_call(case.sample.inputs, settings, case.seed))


def _prepare_fits(run: Submitter, grid: list[tuple[str, str, Case]], settings: ModelSettings) -> list[Call]:
    """For each protocol, model and case, submit what leads up to the fit, and give the call that fits."""
    plans = []
    for protocol, model, case in grid:
        problem = Problem(case.sample, settings, protocol, case.seed, case.alone)
        plans.append((model, case, model_kind(model).plan(problem)))
    return run_plans(run, plans)
