"""Submitting stages, and waiting for them."""

import queue
import uuid
from collections.abc import Callable
from typing import Any

from prefect import Task
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner

from somrbf.storage.cache import Cache, Stored
from somrbf.storage.tree import to_tree
from somrbf.tasks.caching import Call, Upstream, replaced


class Pending:
    """A result to come. An attribute or an index stands for that part of it alone, in cache keys too."""

    def __init__(self, future: PrefectFuture[Stored], path: tuple[str | int, ...] = ()) -> None:
        self._future, self._path = future, path

    def __getitem__(self, step: str | int) -> "Pending":
        return Pending(self._future, (*self._path, step))

    def __getattr__(self, name: str) -> "Pending":
        if name.startswith("_") or name == "get_params":
            raise AttributeError(name)
        return self[name]


class Submitter:
    """Runs stages on a task runner. Submit a stage for every sample before the next, or workers sit waiting."""

    def __init__(
        self,
        cache: Cache,
        runner: TaskRunner[Any],
        here: TaskRunner[Any],
        on_progress: Callable[[int, int], None],
    ) -> None:
        self.cache, self._runner, self._here, self._on_progress = cache, runner, here, on_progress
        self.counts = {"computed": 0, "cached": 0}
        self._submitted: dict[str, Pending] = {}
        self._finished: queue.SimpleQueue[PrefectFuture[Stored]] = queue.SimpleQueue()
        self._results: dict[PrefectFuture[Stored], Stored] = {}

    def submit(self, stage: Task[..., Stored], label: str, *arguments: Any, here: bool = False) -> Pending:
        """Start a stage, unless this run already has. `here` keeps it on this machine, for local files."""
        identity = repr((id(stage), to_tree(arguments, _identity)))
        if identity not in self._submitted:
            places: dict[PrefectFuture[Stored], int] = {}
            waiting = replaced(
                arguments, Pending, lambda p: Upstream(places.setdefault(p._future, len(places)), p._path)
            )
            parameters = {"call": Call(label, self.cache, waiting), "upstream": list(places)}
            future = (self._here if here else self._runner).submit(stage, parameters)
            future.add_done_callback(self._finished.put)
            self._submitted[identity] = Pending(future)
        return self._submitted[identity]

    def stored(self, pending: Pending) -> Stored:
        """Wait for a result. The first stage to fail, whichever it is, raises its error here."""
        while pending._future not in self._results:
            self._collect()
        return self._results[pending._future].part(pending._path)

    def value(self, pending: Pending) -> Any:
        return self.stored(pending).bundle.load()

    def wait(self) -> None:
        for pending in self._submitted.values():
            self.stored(pending)

    def _collect(self) -> None:
        try:
            future = self._finished.get(timeout=0.5)
        except queue.Empty:
            pass
        else:
            future.wait()
            # A stage whose input failed is left pending, and the failure itself is on its way.
            if not future.state.is_pending():
                self._results[future] = stored = future.result()
                self.counts["cached" if stored.was_cached else "computed"] += 1
        self._on_progress(len(self._results), len(self._submitted))


def _identity(value: Any, _: str) -> Any:
    """Arrays are left to the cache to compare."""
    return [id(value._future), value._path] if isinstance(value, Pending) else uuid.uuid4().hex
