"""What a run's log shows: its verdict or the cause of its failure, once, and before its final state."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import get_run_logger
from prefect.logging.handlers import APILogHandler

from somrbf.core.errors import InputError, RunFailedError
from somrbf.jobs.registry import JobBusyError

_UI_POLL = 5.5  # seconds, with some to spare


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect would repeat the final state's message, tell of our hooks, and give bad input a traceback."""
    is_explained = record.exc_info and isinstance(record.exc_info[1], InputError | RunFailedError)
    return not (is_explained or str(record.msg).startswith(("Finished in state", "Running hook", "Hook ")))


for _name in ("prefect.engine", "prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_is_news)


@contextmanager
def logged(may_be_watched: bool) -> Iterator[None]:
    """The UI asks for logs only while it sees a run as running, so a watched one waits for it to ask."""
    started = time.monotonic()

    def deliver() -> None:
        APILogHandler().flush()
        if may_be_watched:
            # It takes one poll to see the run start, and another to fetch its logs.
            time.sleep(max(_UI_POLL, started + 2 * _UI_POLL - time.monotonic()))

    try:
        yield
    except JobBusyError as error:
        get_run_logger().info(str(error))
        raise
    except Exception as error:
        get_run_logger().error(str(error) or type(error).__name__)
        deliver()
        raise
    deliver()
