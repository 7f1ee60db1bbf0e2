"""What a run's log shows: its verdict or the cause of its failure, once, and before its final state."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import get_run_logger
from prefect.logging.handlers import APILogHandler

from somrbf.core.errors import InputError, RunFailedError
from somrbf.jobs.registry import JobBusyError


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect would repeat the final state's message, and give bad input a traceback."""
    is_explained = record.exc_info and isinstance(record.exc_info[1], InputError | RunFailedError)
    return not (is_explained or str(record.msg).startswith("Finished in state"))


for _name in ("prefect.engine", "prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_is_news)


@contextmanager
def logged() -> Iterator[None]:
    """Logs travel in batches, and the UI stops asking for them when it sees a final state."""
    try:
        yield
    except (InputError, RunFailedError) as error:
        get_run_logger().log(logging.INFO if isinstance(error, JobBusyError) else logging.ERROR, str(error))
        raise
    finally:
        APILogHandler().flush()
