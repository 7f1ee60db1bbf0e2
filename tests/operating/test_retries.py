import errno
from pathlib import Path

import pytest
from prefect import flow

from somrbf.flows.runtime.run import start_run
from somrbf.settings import RunSettings
from somrbf.tasks.caching import stage


@stage("reading")
def fails_once(code):
    if not Path("tried").exists():
        Path("tried").touch()
        raise OSError(code, "The first try failed")
    return "read"


@flow
def reading(code):
    with start_run("reading", RunSettings(), ()) as run:
        return run.value(run.submit(fails_once, "read", code))


def test_a_passing_fault_of_storage_is_retried(server, home):
    assert reading(errno.EIO) == "read"


def test_a_full_disk_is_not(server, home):
    with pytest.raises(OSError, match="The first try failed"):
        reading(errno.ENOSPC)
