"""Ending a process that does not stop in time. This does not import Prefect."""

import os
from collections.abc import Callable
from threading import Timer

SECONDS_TO_STOP = 5


def stop_timer(exit_status: Callable[[], int]) -> Timer:
    """Once started, it ends the process, unless that has ended or the timer is cancelled.

    A thread inside one long library call cannot be interrupted, and all that is finished is in the cache.
    """
    timer = Timer(SECONDS_TO_STOP, lambda: os._exit(exit_status()))
    timer.daemon = True
    return timer
