"""A fit as a plan: a generator that asks for calls of pure functions, and is sent their results.

A plan never runs its calls. An estimator runs them in threads and a flow as cached tasks, so both give the
same numbers, and a plan imports neither.
"""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from somrbf.core.threads import thread_pool

T = TypeVar("T")


class Call(NamedTuple):
    """`stage` names the cache's folder. `label` names the task, with "{models}" for those it serves."""

    stage: str
    label: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Wait(NamedTuple):
    """A request for the values behind some references."""

    references: list[Any]


# For a list of calls, a plan is sent references. It can pass one on, or an attribute of it, without waiting.
Plan: TypeAlias = Generator[list[Call] | Wait, Any, T]


def compute(
    stage: str, label: str, function: Callable[..., T], calls: list[tuple[Any, ...]]
) -> Plan[list[T]]:
    """The function's value for each tuple of arguments."""
    references = yield [Call(stage, label, function, arguments) for arguments in calls]
    return (yield Wait(references))


def run_in_threads(plan: Plan[T]) -> T:
    """Run a plan in memory, where a reference is the value itself."""
    answer = None
    # The plan's own arithmetic is serial too, so that results do not depend on how many cores there are.
    with thread_pool() as share:
        while True:
            try:
                request = plan.send(answer)
            except StopIteration as end:
                return end.value
            if isinstance(request, Wait):
                answer = request.references
            else:
                answer = share(lambda call: call.function(*call.arguments), request)
