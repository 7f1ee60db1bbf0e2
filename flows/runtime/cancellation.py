"""Cancelling a direct run from the UI or the API. Prefect stops only the runs that a runner has started."""

from _thread import interrupt_main
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread, current_thread, main_thread
from typing import Any

from prefect.context import FlowRunContext
from prefect.states import Cancelled, State

_SECONDS_BETWEEN_LOOKS = 2


def unless_cancelled(work: Callable[[], State[Any]]) -> State[Any]:
    """The work's final state. A request to cancel interrupts it as Ctrl-C would."""
    context: Any = FlowRunContext.get()
    over, cancelled = Event(), Event()

    def watch() -> None:
        while not cancelled.is_set() and not over.wait(_SECONDS_BETWEEN_LOOKS):
            # A server that does not answer is no reason to stop.
            with suppress(Exception):
                if (
                    context.client.read_flow_run(context.flow_run.id).state.is_cancelling()
                    and not over.is_set()
                ):
                    cancelled.set()
                    interrupt_main()

    if current_thread() is main_thread():
        Thread(target=watch, daemon=True).start()
    try:
        return work()
    except KeyboardInterrupt:
        if cancelled.is_set():
            return Cancelled(message="The run was cancelled.")
        raise
    finally:
        over.set()
