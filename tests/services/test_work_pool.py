"""Prefect's own commands, on served deployments and on a work pool."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from campaigns import held_process, write_problem
from commands import SOMRBF, measurements
from served import HELD, PREFECT, closed_gate, eventually, have_ended, serving, started

from somrbf.settings import FLOW_SETTINGS


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "somrbf.toml").write_text(
        '[jobs.kiln]\nflow = "retrain"\ntable = "rows.csv"\ntarget = "yield"\nmodel = "rbf"\nfolds = 2'
    )
    measurements().to_csv(folder / "rows.csv", index=False)
    with serving(folder) as served:
        yield served


def prefect(served, words):
    env = served.connected | {"SOMRBF_PROJECT": str(served.folder)}
    done = subprocess.run(
        [*PREFECT, *words.split()], cwd=served.folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_prefect_command_runs_a_served_deployment(served):
    small = "-p repetitions=2 -p nodes=100 -p epochs=10 -p rows=100 -p out=results"
    prefect(served, f"deployment run study/default {small} --watch --watch-interval 1")
    assert (served.folder / "results" / "report.html").exists()


def test_run_exits_as_the_direct_command_would(served):
    failed = served.somrbf("run", "fit", "rows.csv", "--target", "yeild")
    assert failed.returncode == 2 and failed.stderr.endswith('Did you mean "yield"?\n')


def test_a_direct_command_can_be_cancelled_too(served):
    with closed_gate(served.folder) as reached, served.start("study", *HELD) as command:
        reached()
        (run,) = served.runs("RUNNING")
        prefect(served, f"flow-run cancel {run['id']}")
        assert command.wait(60) != 0
        eventually(lambda: served.state_of(run) == "CANCELLED")


def test_a_run_that_is_deleted_while_it_is_followed_gives_one_line(served):
    with closed_gate(served.folder) as reached, served.start("run", "study", *HELD) as follower:
        reached()
        (run,) = served.runs("RUNNING")
        served.api(f"/flow_runs/{run['id']}", "DELETE")
        assert follower.wait(60) == 1 and follower.stderr.read().endswith("deleted from the server.\n")


def test_a_process_worker_runs_the_deployments_of_prefect_yaml(served, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", served.folder)
    prefect(served, "work-pool create somrbf --type process")
    prefect(served, "--no-prompt deploy --all")
    assert all(served.deployment(f"{flow}/pool")["work_pool_name"] == "somrbf" for flow in FLOW_SETTINGS)
    worker = [*PREFECT, "worker", "start", "--pool", "somrbf"]
    env = served.connected | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    with started(worker, cwd=tmp_path, env=env, stdout=None, stderr=None):
        prefect(
            served, "deployment run retrain/pool -p job=kiln --watch --watch-interval 1 --watch-timeout 240"
        )
    assert "The table is unchanged, so version 1 stays" in served.somrbf("run", "kiln").stdout


def test_cancelling_a_served_campaign_ends_its_simulator(served, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_problem("to_cancel")
    Path("closed").touch()
    words = [
        "run",
        "campaign",
        "space.toml",
        "--simulator",
        "to_cancel.py:run",
        "--minimize",
        "y",
        "--budget",
        6,
    ]
    with started([*SOMRBF, *words], env=served.connected) as follower:
        held = held_process()
        (run,) = served.runs("RUNNING")
        follower.send_signal(signal.SIGINT)
        eventually(lambda: served.state_of(run) == "CANCELLED" and have_ended([held]))
