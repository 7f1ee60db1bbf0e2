"""Taking a database's password out of a submitted form, before Prefect stores the run's parameters."""

import json
from pathlib import Path
from typing import Any

from somrbf.core.passwords import split_off
from somrbf.flows.runtime.handover import FROM_FORM, leave_passwords

_FIRST_ERROR_STATUS = 300


def without_form_passwords(app: Any, folder: Path) -> Any:
    """The password waits for its run in the server's folder, as one from `somrbf run` does."""

    async def filtering(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http" or not scope["path"].endswith("/create_flow_run"):
            return await app(scope, receive, send)
        parts = [await receive()]
        while parts[-1].get("more_body"):
            parts.append(await receive())
        body, file = _cleaned(b"".join(part.get("body", b"") for part in parts), folder)
        unread, status = [{"type": "http.request", "body": body}], _FIRST_ERROR_STATUS

        def discard_if_refused() -> None:
            if file and status >= _FIRST_ERROR_STATUS:
                file.unlink(missing_ok=True)

        async def replay() -> Any:
            return unread.pop() if unread else await receive()

        async def forward(message: dict[str, Any]) -> None:
            nonlocal status
            status = message.get("status", status)
            discard_if_refused()
            await send(message)

        try:
            await app(scope, replay, forward)
        finally:
            discard_if_refused()

    return filtering


def _cleaned(body: bytes, folder: Path) -> tuple[bytes, Path | None]:
    """A request of another shape is left for Prefect to judge."""
    try:
        request = json.loads(body)
        table, passwords = split_off(request["parameters"]["table"].strip())
        context = dict(request.get("context") or {})
    except (ValueError, LookupError, TypeError, AttributeError):
        return body, None
    if not passwords:
        return body, None
    context[FROM_FORM], file = leave_passwords(passwords, folder)
    request["parameters"]["table"], request["context"] = table, context
    return json.dumps(request).encode(), file
