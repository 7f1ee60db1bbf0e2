"""A Dask scheduler, two workers that share no folder, and an S3 server, all on loopback."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from campaigns import calls, held_process, write_problem
from commands import SMALL_STUDY, SOMRBF, measurements, options, result, somrbf
from distributed import Client
from pandas.testing import assert_frame_equal
from served import (
    BUCKET,
    HELD,
    HELD_STUDY,
    LOOPBACK,
    QUICK,
    QUICK_STUDY,
    SHOWN,
    closed_gate,
    eventually,
    free_ports,
    have_ended,
    started,
)

from somrbf import InputError
from somrbf.flows.campaign import campaign
from somrbf.flows.cli import main
from somrbf.flows.compare import compare
from somrbf.flows.fit import fit
from somrbf.flows.score import score
from somrbf.flows.study import study
from somrbf.storage.folder import Folder

pytestmark = pytest.mark.usefixtures("server", "s3", "home")
DASK = [sys.executable, "-m", "dask"]


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    """The scheduler's address."""
    (port,) = free_ports(1)
    address = f"tcp://{LOOPBACK}:{port}"
    local = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    with ExitStack() as stack:

        def start(*words):
            own = tmp_path_factory.mktemp("machine")
            env = {
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("PREFECT", "SOMRBF"))
            }
            env |= {"HOME": str(own), "TMPDIR": str(own), "XDG_CACHE_HOME": str(own), "DO_NOT_TRACK": "1"}
            return stack.enter_context(started([*DASK, *words, *local], cwd=own, env=env, **SHOWN))

        start("scheduler", "--port", port)
        for _ in range(2):
            start("worker", address, "--nthreads", 1, "--no-nanny")
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address


def downloaded(url, table="predictions"):
    return pd.read_parquet(f"{Folder(url).path}/{table}.parquet", filesystem=BUCKET.system)


def test_a_study_on_the_cluster_equals_the_local_one_and_shares_its_cache(cluster):
    remote = study(**SMALL_STUDY, dask=cluster, cache=f"{BUCKET}/cache", out=f"{BUCKET}/study")
    local = study(**SMALL_STUDY)
    assert remote.tasks == local.tasks
    assert_frame_equal(downloaded(remote.folder), result(local.folder, "predictions"), check_exact=True)
    for place in ({}, {"dask": cluster}):
        assert study(**SMALL_STUDY, **place, cache=f"{BUCKET}/cache").tasks["computed"] == 0


def test_tables_models_and_scored_files_may_lie_in_s3(cluster):
    measurements().to_csv("rows.csv", index=False)
    (BUCKET / "in.box").write("rows.csv", Path("rows.csv").read_bytes())
    shared = {"target": "yield", "model": "rbf-full", "folds": 2}
    places = {"table": f"{BUCKET}/in.box/*.csv", "cache": f"{BUCKET}/cache", "out": f"{BUCKET}/fit"}
    remote, local = fit(**shared, **places, dask=cluster), fit(**shared, table="rows.csv")
    assert_frame_equal(downloaded(remote.folder), result(local.folder, "predictions"), check_exact=True)
    Path("somrbf.toml").write_text(
        f'[jobs.inbox]\nflow = "score"\nmodel = "{BUCKET}/fit"\nformat = "parquet"\n'
        f'folder = "{BUCKET}/in.box"\nout = "{BUCKET}/scored"'
    )
    assert [score(job="inbox").verdict[0][:8] for _ in range(2)] == ["Scored 1", "Scored 0"]
    assert main(["predict", local.folder, "rows.csv", "--out", "local.parquet"]) == 0
    scored = downloaded(f"{BUCKET}/scored", "rows.csv.scored")
    assert scored.pop("model_version").str.startswith("sha256:").all()
    assert_frame_equal(scored, pd.read_parquet("local.parquet"))


def test_a_comparison_on_the_cluster_groups_its_models_and_equals_the_local_one(cluster):
    measurements().to_csv("rows.csv", index=False)
    shared = {"table": "rows.csv", "target": "yield", "models": "rbf,rbf-full", "folds": 2, "repetitions": 1}
    remote, local = compare(**shared, dask=cluster, cache=f"{BUCKET}/cache"), compare(**shared)
    assert_frame_equal(result(remote.folder), result(local.folder), check_exact=True)
    assert sum(remote.tasks.values()) == sum(local.tasks.values()) - 4


def test_pruning_in_s3_spares_the_last_days_results(capsys):
    study(**QUICK_STUDY, cache=f"{BUCKET}/pruned")
    assert main(["cache", "prune", "--max-size=0", f"--cache={BUCKET}/pruned"]) == 0
    assert capsys.readouterr().out.startswith("Removed 0 results, 0 bytes.\nKept ")


def test_what_cannot_be_reached_is_named_before_any_work(cluster):
    # On Linux this is another folder for each process, as a path is on each machine.
    with pytest.raises(InputError, match=r"worker tcp://.* cannot reach the cache"):
        study(**QUICK_STUDY, dask=cluster, cache="/proc/self/cwd/cache")
    with pytest.raises(InputError, match="no bucket s3://absent"):
        study(**QUICK_STUDY, out="s3://absent/results")
    with pytest.raises(InputError, match="There is no file"):
        fit(table=f"{BUCKET}/absent.csv", target="yield")
    for wrong, env in [
        (["--dask", f"tcp://{LOOPBACK}:{free_ports(1)[0]}"], {}),
        (["--cache", f"{BUCKET}/cache"], {"AWS_SECRET_ACCESS_KEY": "wrong"}),
    ]:
        failed = somrbf("study", *QUICK, *wrong, env=os.environ | env)
        assert failed.returncode and failed.stderr.count("\n") == 1, failed.stderr


def test_a_worker_never_answers_for_an_edited_file_with_the_old_code(cluster):
    def run_with(level):
        Path("level.py").write_text(
            "from sklearn.dummy import DummyRegressor\n"
            f"def flat(): return DummyRegressor(strategy='constant', constant={level})"
        )
        chosen = [
            "--models",
            f"{Path('level.py').absolute()}:flat",
            *options(**QUICK_STUDY | {"repetitions": 12}),
        ]
        return somrbf("study", *chosen, "--dask", cluster, "--cache", f"{BUCKET}/edited")

    assert run_with(1).returncode == 0
    assert "Restart Python, or with --dask the workers" in run_with(22).stderr


def test_a_campaign_runs_on_the_cluster_and_an_interrupt_ends_its_simulators(cluster):
    settings = write_problem("on_dask") | {"budget": 7, "dask": cluster, "cache": f"{BUCKET}/campaign"}
    Path("closed").touch()
    with started([*SOMRBF, "campaign", settings.pop("space"), *options(**settings)]) as process:
        held = held_process()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    eventually(lambda: have_ended([held]))
    Path("closed").unlink()
    campaign(space="space.toml", **settings, out=f"{BUCKET}/searched")
    assert len(calls()) == len(set(calls())) == (BUCKET / "searched").read("runs.csv").count(b"\n") - 1 == 7


def test_a_run_survives_the_loss_of_a_worker(cluster, tmp_path):
    held = [word.replace("gate.py", str(tmp_path / "gate.py")) for word in HELD]
    command = [*SOMRBF, "study", *held, "--dask", cluster, "--cache", f"{BUCKET}/lost", "--out", "results"]
    with ExitStack() as stack:
        with closed_gate(tmp_path) as reached:
            run = stack.enter_context(started(command))
            reached().kill()
        assert run.wait(240) == 0, run.stderr.read()
    assert_frame_equal(result("results"), result(study(**HELD_STUDY).folder), check_exact=True)


def test_a_scheduler_without_somrbf_is_named_in_one_line(tmp_path):
    (tmp_path / "somrbf.py").write_text("raise ModuleNotFoundError(name='somrbf')")
    (port,) = free_ports(1)
    command = [
        *DASK,
        "scheduler",
        "--port",
        port,
        "--host",
        LOOPBACK,
        "--no-dashboard",
        "--dashboard-address",
        f"{LOOPBACK}:0",
    ]
    with (
        started(command, cwd=tmp_path, **SHOWN),
        Client(address := f"tcp://{LOOPBACK}:{port}", timeout=120, set_as_default=False),
    ):
        failed = somrbf("study", *QUICK, "--dask", address)
    assert (
        failed.returncode == 2
        and failed.stderr.count("\n") == 1
        and "scheduler lacks somrbf" in failed.stderr
    )
