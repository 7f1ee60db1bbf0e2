"""Telling a job's notification block."""

from typing import Any

from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.logging.loggers import flow_run_logger

from somrbf.core.errors import InputError
from somrbf.jobs.config import notification_target


def load_block(name: str) -> Any:
    # Importing the module registers Prefect's own notification types.
    import prefect.blocks.notifications  # noqa: F401

    try:
        return Block.load(name)
    except Exception as error:
        if isinstance(error.__cause__, ObjectNotFound):
            raise InputError(f'There is no block "{name}". Create it under Blocks in the UI.') from None
        # The error's own text could hold the block's secrets.
        raise InputError(f'The block "{name}" cannot be loaded: {type(error).__name__}.') from None


def notify(run: FlowRun, event: str, body: str) -> None:
    """A notice that cannot be sent is logged, and changes nothing else."""
    try:
        job, block_name = notification_target(run.parameters, run.tags)
        if block_name:
            load_block(block_name).notify(body, f"somrbf: {job} {event}")
    except Exception as error:
        # Any other error's text could hold the block's secret address.
        cause = error if isinstance(error, InputError) else type(error).__name__
        flow_run_logger(run).error(f"The job's notification was not sent: {cause}")


def notify_of(event: str, body: str) -> None:
    context: Any = FlowRunContext.get()
    notify(context.flow_run, event, body)


def alarm_lines(alarms: dict[str, str]) -> list[str]:
    return [f"ALARM: {text}" for text in alarms.values()]


def notify_of_alarms(alarms: dict[str, str], before: dict[str, str]) -> None:
    """An alarm is told when it starts, and not again at every run."""
    if alarms.keys() - before.keys():
        notify_of("raised an alarm", "\n".join(alarms.values()))


def notify_of_failure(flow: object, flow_run: FlowRun, state: State) -> None:
    notify(flow_run, "failed", state.message or "")
