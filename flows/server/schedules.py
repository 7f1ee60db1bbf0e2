"""A job's timetable as Prefect reads it."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect.schedules import Cron, Interval, Schedule
from prefect.server.schemas.schedules import CronSchedule, IntervalSchedule

from somrbf.core.errors import InputError
from somrbf.settings import Timetable

SLUG = "timetable"
# Intervals count from a fixed moment, so that a restart does not move the runs.
_ANCHOR = datetime(2020, 1, 1, tzinfo=UTC)
_CRON_FIELDS = 5


def schedules_of(timetable: Timetable, active: bool) -> list[Schedule]:
    shared: dict[str, Any] = {"timezone": timetable.timezone, "active": active, "slug": SLUG}
    if timetable.cron:
        return [Cron(timetable.cron, **shared)]
    return [Interval(timedelta(seconds=timetable.interval), _ANCHOR, **shared)] if timetable.interval else []


def next_run(timetable: Timetable) -> datetime | None:
    """By the server's own calendar. A cron expression that would not do as it seems to say is refused."""
    if timetable.interval:
        step = timedelta(seconds=timetable.interval)
        fields = {"interval": step, "anchor_date": _ANCHOR, "timezone": timetable.timezone}
        every = IntervalSchedule.model_validate(fields)
        return asyncio.run(every.get_dates(1))[0]
    if not (cron := timetable.cron):
        return None
    if len(cron.split()) > _CRON_FIELDS:
        raise InputError(
            f'"{cron}" has more than five fields, and Prefect would take the sixth for seconds. '
            'Give the minute, hour, day, month and weekday, as in "0 2 * * *".'
        )
    try:
        schedule = CronSchedule(cron=cron, timezone=timetable.timezone)
    except ValueError as error:
        raise InputError(f'"{cron}" is not a cron expression like "0 2 * * *".') from error
    try:
        return asyncio.run(schedule.get_dates(1))[0]
    except (ValueError, IndexError) as error:
        raise InputError(f'"{cron}" names a day that never comes. Check its day and month.') from error
