"""Runs of a user's simulator. This file imports little, since an edit to any of that repeats them."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prefect.context import TaskRunContext

from somrbf.core.cancellation import stop_signal
from somrbf.design.simulator import Result, Simulator
from somrbf.tasks.caching import stage

_SECONDS_BETWEEN_QUESTIONS = 2


@dataclass(frozen=True)
class Order:
    """The run's folder is no part of a cache key."""

    inputs: dict[str, Any]
    attempt: int
    _folder: str | None = None


@dataclass(frozen=True)
class Simulated:
    result: Result
    flow_run: str  # The campaign that made it.


@stage("simulating")
def simulate(simulator: Simulator, order: Order) -> Simulated:
    """Run the simulator once."""
    context: Any = TaskRunContext.get()
    with TemporaryDirectory(prefix="somrbf-") as scratch:
        result = simulator.run(order.inputs, Path(order._folder or scratch), _is_wanted(context))
    return Simulated(result, str(context.task_run.flow_run_id))


def _is_wanted(context: Any) -> Callable[[], bool]:
    """A Dask worker gets no signal from the flow, so it asks the server how the flow stands."""
    if signal := stop_signal.get():
        return lambda: not signal.is_set()
    asked = time.monotonic()

    def ask() -> bool:
        nonlocal asked
        if time.monotonic() - asked > _SECONDS_BETWEEN_QUESTIONS:
            asked = time.monotonic()
            # A server that does not answer is no reason to stop.
            with suppress(Exception):
                state = context.client.read_flow_run(context.task_run.flow_run_id).state
                return not (state.is_final() or state.is_cancelling())
        return True

    return ask
