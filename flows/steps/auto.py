"""The auto model with each stage a cached task, so that a long fit runs in parallel and resumes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from somrbf.flows.runtime.submitter import Submitter
from somrbf.settings import ModelSettings
from somrbf.tasks.auto import AUTO_TASKS, fitted_auto
from somrbf.training.auto_predictor import AutoPredictor
from somrbf.training.catalogue import auto_of

if TYPE_CHECKING:
    from somrbf.flows.steps.trials import Case


def fit_auto_in_stages(run: Submitter, case: "Case", settings: ModelSettings) -> AutoPredictor:
    def as_tasks(function: Callable[..., Any], calls: list[tuple[Any, ...]], label: str) -> list[Any]:
        numbers = [f" {at} of {len(calls)}" if len(calls) > 1 else "" for at in range(1, len(calls) + 1)]
        pending = [
            run.submit(AUTO_TASKS[function], f"auto: {label}{number} · {case.name}", *call)
            for number, call in zip(numbers, calls, strict=True)
        ]
        return [run.value(each) for each in pending]

    sample = run.value(case.sample)
    return fitted_auto(sample.inputs, sample.labels, auto_of(settings, case.seed), as_tasks)
