"""Killing a run, the runner and the server, and starting again."""

import sqlite3
import threading
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import pytest
from commands import SOMRBF, record
from served import (
    HELD,
    add_gate,
    alone,
    closed_gate,
    eventually,
    family_of,
    have_ended,
    serving,
    started,
    webhook,
)

from somrbf.flows.server.launcher import new_password, start_server, stop_server

JOBS = """
[jobs.held]
flow = "study"
models = ["som-rbf", "gate.py:Held"]
functions = "linear"
repetitions = 2
nodes = 100
epochs = 10
rows = 100
out = "results"
notify = "custom-webhook/alerts"

[jobs.rare]
flow = "study"
cron = "0 0 29 2 *"
"""
UNFINISHED = "PENDING", "RUNNING", "CANCELLING"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    add_gate(folder)
    return folder


@pytest.fixture(autouse=True)
def jobs(folder):
    (folder / "somrbf.toml").write_text(JOBS)


def trigger(served, name, **more):
    return served.api(f"/deployments/{served.deployment(name)['id']}/create_flow_run", **more)


def assert_recovered(served, killed):
    eventually(lambda: served.state_of(killed) == "CRASHED" and not served.unfinished_tasks())
    assert not served.runs(*UNFINISHED)
    assert served.somrbf("run", "held").returncode == 0
    assert record(served.folder / "results")["tasks"]["cached"] >= 4


def new_seed(folder, seed):
    (folder / "somrbf.toml").write_text(JOBS.replace("rows = 100", f"rows = 100\nseed = {seed}"))


def test_a_job_never_overlaps_resumes_after_a_kill_and_tells_of_a_broken_file(folder):
    with serving(folder) as served, webhook(served.connected) as notices:
        with closed_gate(folder) as reached:
            run = trigger(served, "study/held")
            held = reached()
            second = trigger(served, "study/held")
            eventually(lambda: served.state_of(second) == "CANCELLED")
            held.kill()
        assert_recovered(served, run)
        assert set(notices) == {"somrbf: held failed"}
        notices.clear()
        (folder / "somrbf.toml").write_text("[jobs.held")
        trigger(served, "study/held")
        assert eventually(lambda: notices) == ["somrbf: held failed"]


@pytest.mark.parametrize("victim", ["runner", "server"])
def test_a_restart_leaves_no_run_running_and_no_job_locked(folder, victim):
    new_seed(folder, 1 + (victim == "server"))
    with closed_gate(folder) as reached, serving(folder) as served:
        with served.start("run", "held") as follower:
            held, family, (run,) = reached(), family_of(served.process), served.runs("RUNNING")
            (server,) = set(family) - {held}
            (served.process if victim == "runner" else server).kill()
            assert served.process.wait(30) != 0
            assert victim == "server" or "serve` has stopped" in follower.communicate(timeout=30)[1]
        eventually(lambda: have_ended(family), seconds=30)
        assert victim == "runner" or "somrbf: The Prefect server has stopped" in served.output()
    with serving(folder) as served:
        assert_recovered(served, run)


def test_a_stop_cancels_the_runs_and_a_restart_keeps_a_pause(folder):
    new_seed(folder, 3)
    with (folder / "somrbf.toml").open("a") as file:
        file.write('[jobs.dropped]\nflow = "study"\ncron = "0 0 29 2 *"')
    with closed_gate(folder) as reached, serving(folder) as served:
        rare = served.deployment("study/rare")
        served.api(f"/deployments/{rare['id']}/schedules/{rare['schedules'][0]['id']}", "PATCH", active=False)
        served.api(f"/deployments/{served.deployment('map/default')['id']}/pause_deployment")
        run, password = trigger(served, "study/held"), served.password
        reached()
        family = family_of(served.process)
        served.process.terminate()
        assert served.process.wait(60) == 0 and have_ended(family)
    new_seed(folder, 3)
    with serving(folder) as served:
        assert not served.deployment("study/dropped")["schedules"]
        assert served.state_of(run) == "CANCELLED" and served.password == password
        assert [each["active"] for each in served.deployment("study/rare")["schedules"]] == [False]
        assert served.deployment("map/default")["paused"]


def test_a_schedule_fires_and_one_run_stands_for_all_that_were_missed(folder, server):
    """On a server that is joined, so that runs can fall due while nothing serves them."""
    (folder / "somrbf.toml").write_text(JOBS.replace("rows = 100", "rows = 100\ninterval = 10"))
    with serving(folder, alone(**server)) as served:
        assert served.address == server["PREFECT_API_URL"]
        eventually(lambda: served.runs("COMPLETED", tags={"all_": ["auto-scheduled", "job:held"]}))
    missed = []
    for hours in (1, 2, 3):
        due = {"scheduled_time": str(datetime.now(UTC) - timedelta(hours=hours))}
        state = {"type": "SCHEDULED", "state_details": due}
        missed.append(
            trigger(
                served, "study/rare", state=state, tags=["auto-scheduled"], parameters={"models": ["none"]}
            )
        )
    with serving(folder, alone(**server)):
        eventually(lambda: served.state_of(missed[0]) == "FAILED")
        assert [served.state_of(run) for run in missed[1:]] == ["CANCELLED"] * 2


def test_a_job_holds_no_lease_and_outlasts_a_restart_of_a_joined_server(folder, tmp_path):
    new_seed(folder, 4)
    password = new_password()
    process, address = start_server(tmp_path, 0, password, temporary=False)
    with ExitStack() as stack:
        stack.callback(lambda: stop_server(process))
        env = alone(PREFECT_API_URL=address, PREFECT_API_AUTH_STRING=password)
        with serving(folder, env) as served:
            # As 0.1.0 left it.
            served.api(f"/deployments/{served.deployment('study/held')['id']}", "PATCH", concurrency_limit=1)
        served = stack.enter_context(serving(folder, env))
        with closed_gate(folder) as reached:
            run = trigger(served, "study/held")
            reached()
            (running,) = served.runs("RUNNING")
            assert running["state"]["state_details"]["deployment_concurrency_lease_id"] is None
            stop_server(process)
            process, _ = start_server(tmp_path, urlsplit(address).port, password, False)
        eventually(lambda: served.state_of(run) == "COMPLETED")


def test_serve_keeps_to_its_own_database_and_its_own_runs(tmp_path):
    theirs = f"sqlite+aiosqlite:///{tmp_path}/theirs.db"
    (tmp_path / "prefect.toml").write_text(f'[server.database]\nconnection_url = "{theirs}"\n')
    (tmp_path / ".env").write_text(f"PREFECT_API_DATABASE_CONNECTION_URL={theirs}\n")
    with serving(tmp_path) as served:
        flow = served.api("/flows/", name="payroll")
        run = served.api("/flow_runs/", flow_id=flow["id"], state={"type": "RUNNING"})
    with serving(tmp_path) as served:
        assert served.state_of(run) == "RUNNING" and not (tmp_path / "theirs.db").exists()


def test_a_form_is_not_turned_away_by_a_busy_database(tmp_path):
    with serving(tmp_path, alone(PREFECT_SERVER_DATABASE_TIMEOUT="1")) as served:
        url = f"{served.address}/deployments/{served.deployment('study/default')['id']}/create_flow_run"
        with closing(
            sqlite3.connect(served.home / "server" / "prefect.db", check_same_thread=False)
        ) as writer:
            writer.execute("BEGIN IMMEDIATE")
            threading.Timer(4, writer.rollback).start()
            body = {"parameters": {"models": ["none"]}}
            answer = httpx.post(url, json=body, auth=tuple(served.password.split(":")), timeout=60)
        assert answer.status_code == 201 and len(served.runs()) == 1
        assert "database is locked" in (served.home / "server" / "server.log").read_text()


def test_a_run_outlasts_a_short_outage_of_its_server(tmp_path):
    password = new_password()
    process, address = start_server(tmp_path, 0, password, temporary=False)
    env = alone(PREFECT_API_URL=address, PREFECT_API_AUTH_STRING=password)
    with ExitStack() as stack:
        with closed_gate(tmp_path) as reached:
            run = stack.enter_context(started([*SOMRBF, "study", *HELD], cwd=tmp_path, env=env))
            reached()
            process.kill()
            stop_server(process)
        time.sleep(3)
        stack.callback(stop_server, start_server(tmp_path, urlsplit(address).port, password, False)[0])
        assert run.wait(240) == 0, run.stderr.read()
