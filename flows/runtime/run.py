"""What every flow does around its wiring: settings in, tasks run, files and artifacts out."""

import platform
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from threading import Event, Timer
from typing import Any

from joblib import cpu_count
from prefect.context import FlowRunContext
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from somrbf.core.cancellation import stop_signal
from somrbf.core.code_digests import library_versions
from somrbf.core.errors import without_password
from somrbf.core.threads import Cores, single_thread
from somrbf.flows.runtime.artifacts import publish
from somrbf.flows.runtime.dask_cluster import dask_runner
from somrbf.flows.runtime.progress import ProgressDisplay
from somrbf.flows.runtime.stop_timer import stop_timer
from somrbf.flows.runtime.submitter import Pending, Submitter
from somrbf.reports.document import Report
from somrbf.reports.page import render_page
from somrbf.settings import RunSettings
from somrbf.storage.cache import Cache
from somrbf.storage.folder import Folder
from somrbf.storage.model_files import MODEL
from somrbf.storage.run_folder import check_no_model, check_writable, new_run_folder, write_run

REPORT = "report.html"

current_job: ContextVar[str | None] = ContextVar("current_job", default=None)
# Puts a message in the terms of whoever started the run.
worded: ContextVar[Callable[[str], str]] = ContextVar("worded", default=str)


@dataclass(frozen=True)
class Outcome:
    """What a flow returns.

    Attributes
    ----------
    verdict : list of str
        What the run found, with the main finding first.
    folder : str or None
        The folder or URL of its results; None if it wrote no such folder.
    tasks : dict of str to int, or None
        How many tasks were "computed", and how many "cached".
    state : str, default="Completed"
        The name of the run's final state. A job's may be "Promoted", "Kept" or "Alarm".
    """

    verdict: list[str]
    folder: str | None = None
    tasks: dict[str, int] | None = None
    state: str = "Completed"

    @property
    def text(self) -> str:
        """The verdict and the report's place, as the command prints them."""
        if not self.folder:
            return "\n".join(self.verdict)
        counts = ", ".join(f"{count} {how}" for how, count in (self.tasks or {}).items())
        return "\n".join([*self.verdict, f"Report: {self.folder}/{REPORT} (tasks: {counts})"])


@dataclass(eq=False)
class Run(Submitter):
    name: str
    settings: RunSettings
    folder: Folder
    inputs: dict[str, str] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def finish(
        self,
        report: Pending | Report,
        tables: dict[str, Pending] | None = None,
        model: Any = None,
        files: dict[str, bytes] | None = None,
    ) -> Outcome:
        """Write the report, tables, model and other files to the run's folder, and show them in the UI."""
        self.wait()
        document: Report = self.value(report) if isinstance(report, Pending) else report
        parameters = self.settings.model_dump(mode="json")
        record = {
            "flow": self.name,
            "job": current_job.get(),
            "flow_run": flow_run.id,
            "finished": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "seconds": round(time.monotonic() - self.started, 2),
            "parameters": {
                name: without_password(value) if name == "dask" and value else value
                for name, value in parameters.items()
            },
            "versions": _versions(),
            "inputs": self.inputs,
            "tasks": self.counts,
            "verdict": document.verdict,
        }
        bundles = {f"{name}.parquet": self.stored(table).bundle for name, table in (tables or {}).items()}
        files = {name: bundle.content(bundle.tree) for name, bundle in bundles.items()} | (files or {})
        write_run(self.folder, {**files, REPORT: render_page(document, record).encode()}, record, model)
        more = [] if model is None else [f"Model: {self.folder / MODEL}"]
        verdict = [*map(worded.get(), document.verdict), *more, f"Report: {self.folder / REPORT}"]
        publish(replace(document, verdict=verdict), current_job.get() or self.name)
        return Outcome([*document.verdict, *more], self.folder.url, self.counts)


def add_to_run_name(news: str) -> None:
    context: Any = FlowRunContext.get()
    context.client.set_flow_run_name(context.flow_run.id, f"{context.flow_run.name}: {news}")


def _versions() -> dict[str, str]:
    own = {name: metadata.version(name) for name in ("somrbf", "prefect")}
    return {**own, "python": platform.python_version(), **library_versions()}


@contextmanager
def start_run(name: str, settings: RunSettings, tables: tuple[str, ...]) -> Iterator[Run]:
    """A run that will write these tables. A folder that cannot take them is refused before any work."""
    folder = Folder.at(settings.out) if settings.out else new_run_folder(name)
    check_writable(folder, [REPORT, *(table if "." in table else f"{table}.parquet" for table in tables)])
    check_no_model(folder, name)
    cache, stop = Cache.at(settings.cache), Event()
    deadline = stop_timer(lambda: 1)
    with ExitStack() as stack:
        stack.callback(deadline.cancel)
        stack.callback(stop_signal.reset, stop_signal.set(stop))
        stack.enter_context(single_thread())
        stack.enter_context(cache.in_use())
        workers = settings.workers or cpu_count()
        here = stack.enter_context(ThreadPoolTaskRunner[Any](workers))
        runner = stack.enter_context(dask_runner(settings.dask, name, cache.root)) if settings.dask else here
        display = stack.enter_context(ProgressDisplay(name))
        # On the way out this comes first, so that no runner waits for work that is no longer wanted.
        stack.push(partial(_stop, stop, deadline))
        yield Run(cache, runner, here, Cores(min(workers, cpu_count())), display.show, name, settings, folder)
        display.complete()


def _stop(signal: Event, deadline: Timer, kind: type[BaseException] | None, *_: object) -> None:
    signal.set()
    if kind is TerminationSignal:
        deadline.start()
