"""The command line. It imports a flow only to run it."""

import gc
import io
import os
import signal
import sys
import threading
from importlib import import_module
from typing import Any, NamedTuple

from somrbf import settings
from somrbf.core.errors import InputError, RunFailedError, suggestion
from somrbf.flows.cli.options import Parser, parse
from somrbf.flows.runtime.garbage_collection import collector_paused
from somrbf.flows.runtime.stop_timer import stop_timer


class Command(NamedTuple):
    """`module` has a function `main(settings)`. Flows have none."""

    settings: type[settings.Settings]
    module: str | None = None


COMMANDS = {
    **{name: Command(kind) for name, kind in settings.FLOW_SETTINGS.items()},
    "predict": Command(settings.PredictSettings, "predict"),
    "export": Command(settings.ExportSettings, "export"),
    "describe": Command(settings.TableSettings, "describe"),
    "rollback": Command(settings.RollbackSettings, "rollback"),
    "jobs": Command(settings.JobListSettings, "jobs"),
    "serve": Command(settings.ServeSettings, "serve"),
    "cache": Command(settings.CacheSettings, "cache"),
}
RUN_HELP = "Run a flow or a job on the server, with the flow's own options, and follow it."
BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130
_RESUMES = "Interrupted. Finished tasks are cached, so the same command resumes."
_interrupted = threading.Event()


def main(arguments: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    name, *options = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        _dispatch(name, options)
    except InputError as error:
        return _fail(error, BAD_INPUT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, MemoryError, RunFailedError) as error:
        return _fail(error, FAILED)
    except KeyboardInterrupt:
        return _fail(_RESUMES if name in (*settings.FLOW_SETTINGS, "run") else "Interrupted.", INTERRUPTED)
    return 0


def _fail(cause: object, status: int) -> int:
    print(f"somrbf: {' '.join(str(cause).split()) or type(cause).__name__}", file=sys.stderr)
    return status


def _dispatch(name: str, options: list[str]) -> None:
    if name in ("-h", "--help", "help"):
        return _print_overview()
    if name == "--version":
        return print(import_module("importlib.metadata").version("somrbf"))
    if name == "run":
        return import_module("somrbf.flows.cli.run").main(options)
    if name not in COMMANDS:
        raise InputError(f'There is no command "{name}". {suggestion(name, [*COMMANDS, "run"])}')
    command = COMMANDS[name]
    chosen = parse(command.settings, f"somrbf {name}", options)
    if command.module:
        return _imported(f"somrbf.flows.cli.{command.module}").main(chosen)
    try:
        return _run_flow(name, chosen)
    except Exception as error:
        # Some libraries wrap a KeyboardInterrupt in an error of their own.
        if _interrupted.is_set() and not isinstance(error, RunFailedError):
            raise KeyboardInterrupt from error
        raise


def _imported(module: str) -> Any:
    with collector_paused():
        return import_module(module)


def _print_overview() -> None:
    parser = Parser(
        "somrbf", description="Learn smooth functions from tables.", epilog="See somrbf COMMAND --help."
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=str(command.settings.__doc__).replace("%", "%%"))
    commands.add_parser("run", help=RUN_HELP)
    parser.print_help()


def _interrupt(*_: object) -> None:
    """Stop in good order, but do not wait for a thread that is inside one long library call."""
    stop_timer(lambda: _fail(_RESUMES, INTERRUPTED)).start()
    _interrupted.set()
    raise KeyboardInterrupt


def _run_flow(name: str, chosen: Any) -> None:
    from somrbf.flows.server.launcher import ensure_server

    is_temporary = ensure_server()
    # The command reports its own progress and errors; Prefect's log still reaches the UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, _interrupt)
    flow = getattr(_imported(f"somrbf.flows.{name}"), name)
    from somrbf.flows.server.connection_errors import server_errors_explained

    if is_temporary:
        import_module("somrbf.flows.runtime.artifacts").show_nothing()
        # The server is still starting, so the report's imports cost nothing now.
        _imported("matplotlib.figure")
    with server_errors_explained():
        print(flow(**chosen.model_dump(), return_state=True).result().text)
    # Or the collector would search all that the run has made, several times over, on the way out.
    gc.freeze()
