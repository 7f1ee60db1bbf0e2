"""Showing progress: a bar in a terminal, plain lines in a log, and an artifact in the Prefect UI."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from functools import partial
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from somrbf.flows.runtime.artifacts import unwatched

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_UPDATES = 5, 1


class ProgressDisplay(ExitStack):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._title, self._last, self._percent = title, (0, 0), 0
        self._started = self._printed = self._updated = time.monotonic()
        self._artifact: Any = (
            None if unwatched.is_set() else create_progress_artifact(0.0, description="Tasks finished")
        )
        self._sender = self.enter_context(ThreadPoolExecutor(1))
        self._sending: Future[Any] = Future()
        columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self._bar = Progress(
            *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        )
        self._task = self._bar.add_task(title, total=None)
        if not self._bar.disable:
            self.enter_context(self._bar)

    def show(self, done: int, total: int) -> None:
        now = time.monotonic()
        self._bar.update(self._task, completed=done, total=total)
        # The total grows as a flow goes on, but the share that is shown never falls.
        percent = 100 * done // total
        if self._percent < percent < 100 and now - self._updated >= _SECONDS_BETWEEN_UPDATES:
            self._updated, self._percent = now, percent
            self._report(percent)
        if (
            self._bar.disable
            and now - self._printed >= _SECONDS_BETWEEN_LINES
            and (done, total) != self._last
        ):
            self._printed, self._last = now, (done, total)
            print(
                f"{self._title}: {done} of {total} tasks after {now - self._started:.0f} s", file=sys.stderr
            )

    def complete(self) -> None:
        self._report(100.0)

    def _report(self, percent: float) -> None:
        if not self._artifact:
            return
        # A busy or absent server must neither slow the work nor end it.
        self._sending.cancel()
        update = partial(update_progress_artifact, self._artifact, percent)
        self._sending = self._sender.submit(copy_context().run, update)
