import os
import tempfile
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import settings

from somrbf.flows.server.launcher import new_password, start_server, stop_server

# Tests never reach the developer's own Prefect server or profile.
for name in [name for name in os.environ if name.startswith(("PREFECT_API_", "PREFECT_PROFILE", "SOMRBF_"))]:
    del os.environ[name]
_prefect_home = tempfile.TemporaryDirectory(prefix="somrbf-tests-")
os.environ["PREFECT_HOME"] = os.environ["XDG_STATE_HOME"] = _prefect_home.name
# Each worker has one core, on which a second BLAS thread only spins. Tests of threads ask for more.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files that need a server take longest. They go first, so that the workers end together."""
    slow = {item.path for item in items if {"server", "served"} & set(item.fixturenames)}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables and published figures, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real Prefect server for this process's flows, and for the commands that it starts."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    from somrbf.flows.runtime.artifacts import show_nothing

    password = new_password()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_SERVER_UI_ENABLED", "false")
        process, address = start_server(tmp_path_factory.mktemp("prefect"), 0, password, temporary=False)
    show_nothing()
    connection = {"PREFECT_API_URL": address, "PREFECT_API_AUTH_STRING": password}
    with (
        pytest.MonkeyPatch.context() as patch,
        temporary_settings({"api.url": address, "api.auth_string": password}),
    ):
        for name, value in connection.items():
            patch.setenv(name, value)
        yield connection
        APILogWorker.drain_all()
        EventsWorker.drain_all()
    stop_server(process)


@pytest.fixture
def recorded(server):
    """The server gets this process's tasks and artifacts. That takes time, so a test has to ask."""
    from prefect.events.worker import EventsWorker

    from somrbf.flows.runtime.artifacts import show_nothing, unwatched

    unwatched.clear()
    EventsWorker.set_client_override(None)
    yield
    show_nothing()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty working directory with a workspace of its own, whose path this is."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOMRBF_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="runs.csv"):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return write


@pytest.fixture
def save_workbook(tmp_path):
    """Write a sheet for each keyword, from its rows."""

    def write(**sheets):
        file = tmp_path / "runs.xlsx"
        with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
        return file

    return write
