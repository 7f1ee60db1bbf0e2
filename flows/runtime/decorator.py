"""The decorator that makes wiring a Prefect flow: flat parameters, a telling name, and a job's duties."""

import inspect
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from prefect import Flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Completed, State
from pydantic_core import to_jsonable_python

from somrbf.core.errors import InputError
from somrbf.core.passwords import put_aside
from somrbf.core.workspace import project_folder, running_folder
from somrbf.flows.runtime.cancellation import unless_cancelled
from somrbf.flows.runtime.child_processes import end_with_runner
from somrbf.flows.runtime.form import form_fields, is_generated, without_flags
from somrbf.flows.runtime.handover import FROM_TERMINAL, take_over_passwords
from somrbf.flows.runtime.notifications import notify_of_failure
from somrbf.flows.runtime.retention import forget_old_runs
from somrbf.flows.runtime.run import Outcome, current_job, worded
from somrbf.flows.runtime.run_logs import logged
from somrbf.jobs.config import Job, job_of, tags_of, workspace_tag
from somrbf.jobs.registry import ALARM, JobBusyError, JobStore
from somrbf.settings import FLOW_SETTINGS, Settings
from somrbf.storage.leases import lease
from somrbf.storage.run_folder import remove_old_runs

Wiring = Callable[[Any], Outcome]
_LONGEST_NAME = 120


class _SettingsFlow(Flow[..., Outcome]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        # Prefect's own way would import FastAPI.
        return to_jsonable_python(_without_passwords(parameters), serialize_unknown=True)


def _without_passwords(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: put_aside(each.strip()) if name == "table" and isinstance(each, str) else each
        for name, each in values.items()
    }


def settings_flow(name: str, run_name: Callable[[Any], str]) -> Callable[[Wiring], Flow[..., Outcome]]:
    """The flow's parameters are the fields of its settings.

    They are flat, because a nested parameter that is given in part would lose its other defaults.
    """
    kind = FLOW_SETTINGS[name]

    def name_of_run() -> str:
        if deployment.id and not is_generated(typed := str(flow_run.name)):
            return typed
        try:
            return run_name(kind.validated(flow_run.parameters))[:_LONGEST_NAME]
        except InputError:
            return f"{name} with bad settings"

    def decorate(wiring: Wiring) -> Flow[..., Outcome]:
        def work(values: dict[str, Any]) -> State[Outcome]:
            with (
                lease(running_folder(), str(flow_run.id)),
                logged(_is_from_a_form()),
                _in_the_callers_terms(),
            ):
                with _as_job(name, _tag_run(name)):
                    outcome = wiring(kind.validated(values))
                return _completed(outcome)

        def run(**values: Any) -> Any:
            if not deployment.id:
                return unless_cancelled(lambda: work(values))
            end_with_runner()
            os.chdir(project_folder())
            take_over_passwords(_run_context())
            try:
                return work(values)
            except JobBusyError:
                # Runs that fall due during a long one must not pile up.
                return Cancelled(name="Skipped", message="The job's last run was still going.")

        run.__signature__ = signature = _signature(kind)  # type: ignore[attr-defined]
        run.__annotations__ = {each: parameter.annotation for each, parameter in signature.parameters.items()}
        run.__module__, run.__name__, run.__qualname__ = wiring.__module__, wiring.__name__, wiring.__name__
        run.__doc__ = _docstring(kind, signature)
        return _SettingsFlow(
            run,
            name=name,
            description=kind.__doc__,
            flow_run_name=name_of_run,
            validate_parameters=False,
            persist_result=False,
            on_failure=[notify_of_failure],
            on_crashed=[notify_of_failure],
        )

    return decorate


def _completed(outcome: Outcome) -> State[Outcome]:
    text = worded.get()(outcome.text)
    get_run_logger().log(logging.WARNING if outcome.state == ALARM else logging.INFO, text)
    # The state's message is what the UI lists, and what `somrbf run` prints.
    return Completed(name=outcome.state, message=text, data=outcome)


def _signature(kind: type[Settings]) -> inspect.Signature:
    parameters = []
    for name, annotation in form_fields(kind).items():
        field = kind.model_fields[name]
        default = inspect.Parameter.empty if field.is_required() else field.default
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    return inspect.Signature(parameters)


def _docstring(kind: type[Settings], signature: inspect.Signature) -> str:
    lines = [str(kind.__doc__), "", "Parameters", "----------"]
    for name in signature.parameters:
        field = kind.model_fields[name]
        default = "" if field.is_required() else f", default={field.default!r}"
        lines += [f"{name} : {_type_name(field.annotation)}{default}", f"    {field.description}"]
    return "\n".join(
        [*lines, "", "Returns", "-------", "Outcome", "    The verdict, and where the results are."]
    )


def _type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return "None" if annotation is NoneType else annotation.__name__
    if origin is Literal:
        return f"{{{', '.join(map(repr, arguments))}}}"
    if origin is Annotated:
        return _type_name(arguments[0])
    names = map(_type_name, arguments)
    return " or ".join(names) if origin in (Union, UnionType) else f"{origin.__name__} of {', '.join(names)}"


def _tag_run(flow_name: str) -> Job | None:
    """Give a run the tags that a deployment would, and return its job."""
    context: Any = FlowRunContext.get()
    run = context.flow_run
    job = job_of(run.parameters, run.tags)
    # A joined server has stored a password that was typed into its form. Our own takes it out first.
    if (cleaned := _without_passwords(run.parameters)) != run.parameters:
        context.client.update_flow_run(run.id, parameters=cleaned)
    if missing := {*tags_of(flow_name, job), *([workspace_tag()] if job else [])} - set(run.tags):
        context.client.update_flow_run(run.id, tags=[*run.tags, *sorted(missing)])
    return job


def _run_context() -> dict[str, Any]:
    context: Any = FlowRunContext.get()
    return context.flow_run.context


def _is_from_a_form() -> bool:
    return (
        bool(deployment.id) and FROM_TERMINAL not in _run_context() and "auto-scheduled" not in flow_run.tags
    )


@contextmanager
def _in_the_callers_terms() -> Iterator[None]:
    """A form and a schedule have settings, and no command-line flags."""
    if not deployment.id or FROM_TERMINAL in _run_context():
        yield
        return
    worded.set(without_flags)
    try:
        yield
    except InputError as error:
        error.args = (without_flags(str(error)),)
        raise


@contextmanager
def _as_job(flow_name: str, job: Job | None) -> Iterator[None]:
    if job is None:
        yield
        return
    context: Any = FlowRunContext.get()
    with JobStore(job.name).exclusively():
        token = current_job.set(job.name)
        try:
            yield
        finally:
            current_job.reset(token)
            if keep := job.timetable.keep_runs:
                remove_old_runs(job.name, keep)
                forget_old_runs(context.client, [*tags_of(flow_name, job), workspace_tag()], keep - 1)
