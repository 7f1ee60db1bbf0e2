"""A Prefect server's process. It ends when its standard input closes, and so never outlives its parent."""

import asyncio
import os
import re
import shutil
import socket
import sys
import threading
from pathlib import Path
from typing import Any

from somrbf.flows.runtime.garbage_collection import collector_paused

LOOPBACK = "127.0.0.1"
_SECONDS_TO_SHUT_DOWN = 8
_FIRST_ROUTERS = ("admin", "csrf_token", "flows", "flow_runs")
_BUSY, _PAUSES = 503, (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)
# Any port, because an SSH tunnel may end on another one.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


def same_origin_only(app: Any) -> Any:
    """Refuse requests that a page of another site makes, or that reach us under another host name."""
    from starlette.responses import PlainTextResponse

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope.get("headers", [])}
        host = headers.get("host", "")
        is_own = _OWN_HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}")
        if scope["type"] == "lifespan" or is_own:
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("This server answers its own pages only.", 403)(scope, receive, send)

    return guarded


def patient(app: Any) -> Any:
    """Repeat a request that the database was too busy for. Prefect's clients do so, but its UI does not."""

    async def repeating(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())

        async def is_answered(is_last: bool) -> bool:
            unread, status = list(request), None

            async def replay() -> Any:
                return unread.pop(0) if unread else await receive()

            async def forward(message: dict[str, Any]) -> None:
                nonlocal status
                status = message.get("status", status)
                if is_last or status != _BUSY:
                    await send(message)

            try:
                await app(dict(scope), replay, forward)
            except Exception:
                # Starlette raises an error again after it has answered for it.
                if status != _BUSY:
                    raise
            return status != _BUSY

        for pause in _PAUSES:
            if await is_answered(is_last=False):
                return
            await asyncio.sleep(pause)
        await is_answered(is_last=True)

    return repeating


def main(port: int, temporary: bool) -> None:
    # Clients can connect at once, and are answered when the application has started.
    listener = socket.create_server((LOOPBACK, port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    print(port, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.environ["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"] = origin = f"http://{LOOPBACK}:{port}"
    os.environ["PREFECT_API_URL"] = f"{origin}/api"
    os.environ["PREFECT_SERVER_UI_API_URL"] = "/api"
    servers: list[Any] = []
    threading.Thread(target=_end_with_parent, args=(servers, temporary), daemon=True).start()

    with collector_paused():
        import uvicorn
        from prefect.server.api import server

        if temporary:
            _create_tables()
        # A request builds the routes of every router that it passes, so those of a first run come first.
        first = [getattr(server.api, name).router for name in _FIRST_ROUTERS]
        rest = [each for each in server.API_ROUTERS if each not in first]
        server.API_ROUTERS = (*first, *rest)  # type: ignore[assignment]
        app = patient(server.create_app(ephemeral=temporary))
        if not temporary:
            from somrbf.flows.server.form_passwords import without_form_passwords

            app = without_form_passwords(app, Path(os.environ["PREFECT_HOME"]))
        app = same_origin_only(app)
    servers.append(uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)))
    servers[0].run([listener])


def _create_tables() -> None:
    """Straight from today's schema: replaying every migration takes as long as the rest of the start."""
    from prefect.server.database import provide_database_interface
    from sqlalchemy import create_engine
    from sqlalchemy.schema import CreateIndex, CreateTable

    engine = create_engine(os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"].replace("+aiosqlite", ""))
    with engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        for table in provide_database_interface().Base.metadata.tables.values():
            connection.execute(CreateTable(table))
            for index in filter(lambda index: index.unique, table.indexes):
                connection.execute(CreateIndex(index, if_not_exists=True))
    engine.dispose()


def _end_with_parent(servers: list[Any], temporary: bool) -> None:
    os.read(sys.stdin.fileno(), 1)
    if temporary:
        shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)
    elif servers:
        servers[0].should_exit = True
        threading.Event().wait(_SECONDS_TO_SHUT_DOWN)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
