"""Lets a flow stop long computations in its threads, which Python cannot interrupt from outside."""

from contextvars import ContextVar
from threading import Event

stop_signal: ContextVar[Event | None] = ContextVar("stop_signal", default=None)


class StoppedError(Exception):
    """The work is no longer wanted."""


def checkpoint() -> None:
    """Call this between the steps of a long loop."""
    if (signal := stop_signal.get()) and signal.is_set():
        raise StoppedError("The run was stopped.")
