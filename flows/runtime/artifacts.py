"""A report's verdict, main tables and main plots, in the Prefect UI."""

import re
import string
from contextlib import suppress
from threading import Event
from typing import Any

from prefect.artifacts import create_image_artifact, create_markdown_artifact
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.context import FlowRunContext
from prefect.events.clients import NullEventsClient
from prefect.events.worker import EventsWorker

from somrbf.reports.document import Report, Table

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_MOST_ROWS = 200
# Whether the server has no UI, as a temporary one has not.
unwatched = Event()


def show_nothing() -> None:
    """Send no artifacts, and none of the events from which a UI shows tasks."""
    unwatched.set()
    EventsWorker.set_client_override(NullEventsClient)


def escaped(text: str) -> str:
    """Text that Markdown shows as it is: no markup, HTML or link can start in it."""
    return _PUNCTUATION.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(text.split()))


def publish(report: Report, owner: str) -> None:
    """`owner` is the job, or else the flow. The UI lists artifacts by key, and shows the latest of each."""
    if unwatched.is_set():
        return
    lines = "\n\n".join(map(escaped, report.verdict))
    create_markdown_artifact(f"## {escaped(report.title)}\n\n{lines}", _key(owner, "verdict"), "Verdict")
    for section in report.sections:
        items = [item for item in section.items if not isinstance(item, str) and item.main]
        for at, item in enumerate(items):
            kind = "table" if isinstance(item, Table) else "plot"
            namesakes = sum(type(each) is type(item) for each in items[:at])
            key = _key(owner, section.title, kind, str(namesakes + 1) if namesakes else "")
            if isinstance(item, Table):
                create_markdown_artifact(_markdown(item), key, escaped(item.caption))
            else:
                create_image_artifact(item.as_one_picture().url, key, escaped(item.caption))


def _key(*parts: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower()))


def _markdown(table: Table) -> str:
    header, *rows = (
        f"| {' | '.join(map(escaped, row))} |" for row in [table.header, *table.rows[:_MOST_ROWS]]
    )
    return "\n".join([header, "|---" * len(table.header) + "|", *rows])


class StatusLine:
    """One artifact, whose text changes while the flow runs."""

    def __init__(self, key: str, description: str) -> None:
        self._artifact: Any = create_markdown_artifact("Nothing yet.", key, description)

    def show(self, text: str) -> None:
        context: Any = FlowRunContext.get()
        # An absent server must not end the work.
        with suppress(Exception):
            context.client.update_artifact(self._artifact, ArtifactUpdate(data=escaped(text)))
