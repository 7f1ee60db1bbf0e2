"""The one decorator that makes a plain function a cached Prefect task."""

import errno
from collections.abc import Callable
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from somrbf.kernels.threads import single_thread
from somrbf.sources import code_digest
from somrbf.stopping import checkpoint
from somrbf.storage.cache import Cache, Stored, key_of

_LASTING_FAULTS = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOTDIR,
    errno.EFBIG,
}


class Upstream:
    """Stands for the result of the task at an index among those waited for, or for a part of it."""

    def __init__(self, index: int, path: tuple[str | int, ...]) -> None:
        self.index, self.path = index, path


class Call:
    """A stage's arguments. They are wrapped, because Prefect would otherwise walk through them all."""

    def __init__(self, label: str, cache: Cache, arguments: tuple[Any, ...]) -> None:
        self.label, self.cache, self.arguments = label, cache, arguments


def replaced(value: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    """The value with each instance of a class replaced, inside lists and tuples too."""
    if isinstance(value, kind):
        return replace(value)
    return (
        type(value)(replaced(item, kind, replace) for item in value)
        if type(value) in (list, tuple)
        else value
    )


def _is_passing_fault(_: object, __: object, state: Any) -> bool:
    """Storage and the network may recover. Bad input, a full disk and a missing right will not."""
    return isinstance(state.data, OSError) and state.data.errno not in _LASTING_FAULTS


RETRIES: dict[str, Any] = {
    "retries": 3,
    "retry_delay_seconds": [0.5, 2, 4],
    "retry_condition_fn": _is_passing_fault,
}


def stage(name: str) -> Callable[[Callable[..., Any]], Task[..., Stored]]:
    """Cache a pure function's results under `name`. Its arguments are loaded only if it has to run.

    Prefect's own cache does not serve: it misses edits to helper functions, and its writes are not atomic.
    """

    def decorate(function: Callable[..., Any]) -> Task[..., Stored]:
        # Now, so that an edit during the run cannot lend its digest to the code that is loaded.
        code_digest(function.__module__)

        @task(
            name=name,
            description=function.__doc__,
            task_run_name="{call.label}",
            tags=[name],
            cache_policy=NO_CACHE,
            persist_result=False,
            **RETRIES,
        )
        def run(call: Call, upstream: list[Stored]) -> Any:
            checkpoint()
            arguments = replaced(call.arguments, Upstream, lambda each: upstream[each.index].part(each.path))
            stored = call.cache.fetch(
                name, key_of(function, arguments), lambda: _compute(function, arguments)
            )
            return Completed(name="Cached", data=stored) if stored.was_cached else stored

        return run

    return decorate


def _compute(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    loaded: dict[int, Any] = {}

    def load(stored: Stored) -> Any:
        if (identity := id(stored.bundle.tree)) not in loaded:
            loaded[identity] = stored.bundle.load()
        return loaded[identity]

    # Tasks run side by side, and one thread each also rounds alike for any number of workers.
    with single_thread():
        return function(*replaced(arguments, Stored, load))
