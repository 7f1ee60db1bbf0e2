"""Running several models' plans side by side, as tasks."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from somrbf.core.plans import Call, Plan, Wait
from somrbf.core.plugins import short_name
from somrbf.flows.runtime.submitter import Pending, Submitter
from somrbf.tasks.plans import task_for


@dataclass(frozen=True)
class Case:
    """One sample or fold.

    The models of a `light` one share a task at each stage. One that is `alone` has no others to keep the
    workers busy.
    """

    name: str
    repetition: int
    fold: int
    seed: int
    sample: Pending
    light: bool = False
    alone: bool = False


class Request(NamedTuple):
    """The calls that a model asks for on a case."""

    model: str
    case: Case
    calls: list[Call]


class TaskKey(NamedTuple):
    """Calls with equal keys share a task."""

    label: str
    case: str
    model: str | None
    stage: str


def run_plans(run: Submitter, plans: list[tuple[str, Case, Plan[Call]]]) -> list[Call]:
    """Each plan's last call. They advance in rounds, so that a stage starts on every case before the next."""
    last_calls: dict[int, Call] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(plans)))
    while answers:
        requests, waits = {}, {}
        for at, answer in answers.items():
            model, case, plan = plans[at]
            try:
                asked = plan.send(answer)
            except StopIteration as end:
                last_calls[at] = end.value
                continue
            if isinstance(asked, Wait):
                waits[at] = asked
            else:
                requests[at] = Request(model, case, asked)
        answers = dict(zip(requests, submit_requests(run, list(requests.values())), strict=True))
        answers |= {at: list(map(run.value, wait.references)) for at, wait in waits.items()}
    return [last_calls[at] for at in range(len(plans))]


def submit_requests(run: Submitter, requests: list[Request]) -> list[list[Pending]]:
    """The results to come of each request's calls."""
    tasks: dict[TaskKey, list[tuple[int, int]]] = defaultdict(list)
    for at, (model, case, calls) in enumerate(requests):
        for number, call in enumerate(calls):
            label = f"{call.label} {number + 1} of {len(calls)}" if len(calls) > 1 else call.label
            tasks[TaskKey(label, case.name, None if case.light else model, call.stage)].append((at, number))
    results: dict[tuple[int, int], Pending] = {}
    for key, places in tasks.items():
        models = ", ".join(dict.fromkeys(short_name(requests[at].model) for at, _ in places))
        calls = [requests[at].calls[number] for at, number in places]
        label = f"{key.label.replace('{models}', models)} · {key.case}"
        task = task_for(key.stage, calls[0].function)
        pending = run.submit_together(task, label, [call.arguments for call in calls])
        results.update(zip(places, pending, strict=True))
    return [[results[at, number] for number in range(len(each.calls))] for at, each in enumerate(requests)]


def submit_call(run: Submitter, model: str, case: Case, call: Call) -> Pending:
    return submit_requests(run, [Request(model, case, [call])])[0][0]
