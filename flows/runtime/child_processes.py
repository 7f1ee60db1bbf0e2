"""Served runs are child processes of `somrbf serve`, and none outlives it."""

import os
import threading
import time
from contextlib import suppress

import psutil

RUNNER = "SOMRBF_RUNNER_PID"


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_children(but: psutil.Process | None) -> None:
    # On Windows, a virtual environment's python is a launcher, and the program is its child.
    spared = [but, *but.children(recursive=True)] if but and is_alive(but) else []
    children = [child for child in psutil.Process().children(recursive=True) if child not in spared]
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    # Not psutil's wait: the runner collects their exit codes.
    while any(map(is_alive, children)):
        time.sleep(0.05)


def end_with_runner() -> None:
    """A run whose runner was killed could no longer be cancelled, and would keep its job's next run out."""

    def watch(pid: int) -> None:
        with suppress(psutil.NoSuchProcess):
            runner = psutil.Process(pid)
            while is_alive(runner):
                time.sleep(0.5)
        os._exit(1)

    if pid := os.environ.pop(RUNNER, None):
        threading.Thread(target=watch, args=[int(pid)], daemon=True).start()
