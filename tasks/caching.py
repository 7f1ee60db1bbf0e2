"""The one decorator that makes a plain function a cached Prefect task."""

import errno
from collections.abc import Callable
from typing import Any, TypeAlias

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.states import Cancelled, Completed

from somrbf.core.cancellation import StoppedError, checkpoint
from somrbf.core.code_digests import code_digest
from somrbf.core.threads import Cores
from somrbf.storage.cache import Cache, Stored, key_of

Stage: TypeAlias = Task[..., list[Stored]]
_LASTING_FAULTS = {
    getattr(errno, name, 0) for name in ("ENOSPC", "EDQUOT", "EFBIG", "EACCES", "EPERM", "EROFS", "ENOTDIR")
}


class Upstream:
    """Stands for a result of the task at an index among those waited for, or for a part of that result."""

    def __init__(self, task: int, call: int, path: tuple[str | int, ...]) -> None:
        self.task, self.call, self.path = task, call, path


class Work:
    """One or more calls of a stage. They are wrapped, because Prefect would walk through every argument."""

    def __init__(self, label: str, cache: Cache, calls: list[tuple[Any, ...]], cores: Cores) -> None:
        self.label, self.cache, self.calls, self.cores = label, cache, calls, cores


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


TASK_OPTIONS: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": 3,
    "retry_delay_seconds": [0.5, 2, 4],
    "retry_condition_fn": _is_passing_fault,
}


def tag_task(tag: str) -> None:
    """From within, since a declared tag makes a task ask the server for a slot, and fail if it is away."""
    if context := TaskRunContext.get():
        context.task_run.tags = sorted({*context.task_run.tags, tag})


def stage(name: str) -> Callable[[Callable[..., Any]], Stage]:
    """Cache a pure function's results under `name`. Its arguments are loaded only if it has to run.

    Each call has a cache entry of its own, and a task reads Cached if all of its calls were.
    Prefect's own cache does not serve: it misses edits to helper functions, and its writes are not atomic.
    """

    def decorate(function: Callable[..., Any]) -> Stage:
        # Now, so that an edit during the run cannot lend its digest to the code that is loaded.
        code_digest(function.__module__)

        @task(name=name, description=function.__doc__, task_run_name="{work.label}", **TASK_OPTIONS)
        def run(work: Work, upstream: list[list[Stored]]) -> Any:
            tag_task(name)
            load = _loading_once()

            def fetch(call: tuple[Any, ...]) -> Stored:
                call = replaced(call, Upstream, lambda each: upstream[each.task][each.call].part(each.path))
                key = key_of(function, call)
                return work.cache.fetch(name, key, lambda: function(*replaced(call, Stored, load)))

            # With one BLAS thread, a task rounds alike for any number of workers.
            try:
                checkpoint()
                with work.cores.job():
                    results = [fetch(call) for call in work.calls]
            except StoppedError as error:
                return Cancelled(message=str(error))
            reused = all(each.was_cached for each in results)
            return Completed(name="Cached", data=results) if reused else results

        return run

    return decorate


def _loading_once() -> Callable[[Stored], Any]:
    loaded: dict[int, Any] = {}

    def load(stored: Stored) -> Any:
        if (identity := id(stored.bundle.tree)) not in loaded:
            loaded[identity] = stored.bundle.load()
        return loaded[identity]

    return load
