"""Submitting stages, and waiting for them."""

import queue
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from prefect.exceptions import UnfinishedRun
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner

from somrbf.core.threads import Cores
from somrbf.storage.cache import Cache, Stored
from somrbf.storage.tree import to_tree
from somrbf.tasks.caching import Stage, Upstream, Work, replaced

Future: TypeAlias = PrefectFuture[list[Stored]]


class Pending:
    """A result to come. An attribute or an index stands for that part of it alone, in cache keys too."""

    def __init__(self, future: Future, call: int, path: tuple[str | int, ...] = ()) -> None:
        self._future, self._call, self._path = future, call, path

    def __getitem__(self, step: str | int) -> "Pending":
        return Pending(self._future, self._call, (*self._path, step))

    def __getattr__(self, name: str) -> "Pending":
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


@dataclass(eq=False)
class Submitter:
    """Runs stages on a task runner. Submit a stage for every sample before the next, or workers sit idle."""

    cache: Cache
    runner: TaskRunner[Any]
    here: TaskRunner[Any]  # Threads of this process; also the runner, unless that is a cluster.
    cores: Cores  # Those of `here`.
    on_progress: Callable[[int, int], None]

    def __post_init__(self) -> None:
        self.counts = {"computed": 0, "cached": 0}
        self._calls: dict[str, Pending] = {}
        self._tasks = 0
        self._finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._results: dict[Future, list[Stored]] = {}

    def submit(self, stage: Stage, label: str, *arguments: Any, here: bool = False) -> Pending:
        """Start a stage, unless this run already has. `here` keeps it on this machine: wait for it next."""
        return self.submit_together(stage, label, [arguments], here)[0]

    def submit_together(
        self, stage: Stage, label: str, calls: list[tuple[Any, ...]], here: bool = False
    ) -> list[Pending]:
        """Several quick calls in one task, since a task costs a server or a cluster more than they take."""
        identities = [repr((id(stage), to_tree(call, _identity))) for call in calls]
        new = {
            identity: call
            for identity, call in zip(identities, calls, strict=True)
            if identity not in self._calls
        }
        if new:
            places: dict[Future, int] = {}

            def refer(pending: Pending) -> Upstream:
                place = places.setdefault(pending._future, len(places))
                return Upstream(place, pending._call, pending._path)

            runner = self.here if here else self.runner
            cores = self.cores if runner is self.here else Cores(1)
            work = Work(label, self.cache, replaced(list(new.values()), Pending, refer), cores)
            # A cluster cannot wait for a thread of this process, so it is given finished results.
            upstream = list(places) if self.runner is self.here else [self._results.get(f, f) for f in places]
            future = runner.submit(stage, {"work": work, "upstream": upstream})
            future.add_done_callback(self._finished.put)
            self._tasks += 1
            self._calls |= {identity: Pending(future, call) for call, identity in enumerate(new)}
        return [self._calls[identity] for identity in identities]

    def stored(self, pending: Pending) -> Stored:
        """Wait for a result. The first stage to fail, whichever it is, raises its error here."""
        while pending._future not in self._results:
            self._collect()
        return self._results[pending._future][pending._call].part(pending._path)

    def value(self, pending: Pending) -> Any:
        return self.stored(pending).bundle.load()

    def first_finished(self, several: Collection[Pending]) -> Pending:
        while not (ready := [each for each in several if each._future in self._results]):
            self._collect()
        return ready[0]

    def wait(self) -> None:
        while len(self._results) < self._tasks:
            self._collect()

    def _collect(self) -> None:
        # A stage whose input failed is left unfinished, and the failure itself is on its way.
        with suppress(queue.Empty, UnfinishedRun):
            future = self._finished.get(timeout=0.5)
            self._results[future] = results = future.result()
            self.counts["cached" if all(each.was_cached for each in results) else "computed"] += 1
        self.on_progress(len(self._results), self._tasks)


def _identity(value: Any, _: str) -> Any:
    """Arrays are left to the cache to compare."""
    if isinstance(value, Pending):
        return [id(value._future), value._call, value._path]
    return id(value) if callable(value) else uuid.uuid4().hex
