"""Long-lived processes for the tests: `somrbf serve`, and runs that wait at a gate."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import psutil
from commands import SMALL_STUDY, SOMRBF, options, somrbf

from somrbf.storage.folder import Folder

LOOPBACK, BUCKET = "127.0.0.1", Folder("s3://tests")
SHOWN = {"stdout": None, "stderr": None}
PREFECT = [sys.executable, "-m", "prefect"]
# A model that takes for ever while the file `closed` exists, as one long library call would.
GATE = """
import os
import time
from pathlib import Path

from sklearn.dummy import DummyRegressor


class Held(DummyRegressor):
    def fit(self, X, y):
        Path(__file__).with_name("reached").write_text(str(os.getpid()))
        while Path(__file__).with_name("closed").exists():
            time.sleep(0.05)
        return super().fit(X, y)
"""
QUICK_STUDY = SMALL_STUDY | {"models": ["som-rbf"], "protocols": ["tuned"], "functions": ["linear"]}
HELD_STUDY = QUICK_STUDY | {"models": ["som-rbf", "gate.py:Held"]}
QUICK, HELD = options(**QUICK_STUDY), options(**HELD_STUDY)


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def eventually(look, seconds=120):
    """What `look` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def add_gate(folder):
    (folder / "gate.py").write_text(GATE)


@contextmanager
def closed_gate(folder):
    """Yields a function that waits until a run is held, and returns the held process."""
    add_gate(folder)
    (reached := folder / "reached").write_text("")
    (folder / "closed").touch()
    try:
        yield lambda: psutil.Process(int(eventually(reached.read_text)))
    finally:
        (folder / "closed").unlink()


@contextmanager
def webhook(env=None):
    """Saves the block custom-webhook/alerts, and yields the subjects that it is sent."""
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"])))["subject"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        fields = {
            "name": "alerts",
            "url": f"http://127.0.0.1:{listener.server_port}",
            "json_data": {"subject": "{{subject}}"},
        }
        save = f"from prefect.blocks.notifications import CustomWebhookNotificationBlock as B; B(**{fields})"
        subprocess.run([sys.executable, "-c", f"{save}.save('alerts')"], env=env, check=True)
        yield received
        listener.shutdown()


def alone(**more):
    """The environment of a user who has set up neither a server nor a workspace."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PREFECT_API", "PREFECT_LOGGING", "SOMRBF"))
    } | more


@contextmanager
def started(command, **more):
    """A process that ends with the block at the latest."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), **streams | more) as process:
        try:
            yield process
        finally:
            process.kill()


def family_of(process):
    return psutil.Process(process.pid).children(recursive=True)


def have_ended(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


class Served:
    """A folder in which `somrbf serve` is running."""

    def __init__(self, folder, process):
        self.folder, self.process, self.home = folder, process, folder / "data" / "somrbf"
        eventually(lambda: "Ctrl-C stops" in self.output() or process.poll() is not None)
        assert process.poll() is None, self.output()
        self.address, self.password = json.loads((self.home / "server" / "connection.json").read_text())
        self.connected = alone(PREFECT_API_URL=self.address, PREFECT_API_AUTH_STRING=self.password)

    def output(self):
        return (self.folder / "serve.log").read_text()

    def somrbf(self, *arguments, cwd=None):
        return somrbf(*arguments, cwd=cwd or self.folder, env=alone())

    def start(self, *arguments):
        return started([*SOMRBF, *arguments], cwd=self.folder, env=alone())

    def api(self, path, method="POST", **body):
        auth = tuple(self.password.split(":", 1))
        # A busy database answers 503, which Prefect's own clients retry too.
        while (
            response := httpx.request(method, self.address + path, json=body, auth=auth, timeout=60)
        ).status_code == 503:
            time.sleep(0.5)
        return response.raise_for_status().content and response.json()

    def deployment(self, name):
        return self.api(f"/deployments/name/{name}", "GET")

    def runs(self, *types, **more):
        """Flow runs, the latest first."""
        state = {"state": {"type": {"any_": types}}} if types else {}
        return self.api("/flow_runs/filter", flow_runs=state | more, sort="EXPECTED_START_TIME_DESC")

    def state_of(self, run):
        return self.api(f"/flow_runs/{run['id']}", "GET")["state_type"]

    def unfinished_tasks(self):
        return self.api("/task_runs/count", task_runs={"state": {"type": {"any_": ["PENDING", "RUNNING"]}}})


@contextmanager
def serving(folder: Path, env=None):
    with (
        (folder / "serve.log").open("w") as log,
        started(
            [*SOMRBF, "serve", "--port", 0], cwd=folder, env=env or alone(), stdout=log, stderr=log
        ) as process,
    ):
        yield Served(folder, process)
        process.terminate()
        process.wait(60)
