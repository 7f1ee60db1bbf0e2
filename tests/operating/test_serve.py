"""One served workspace, which the last test stops."""

import html
import re
import signal
import stat
import subprocess

import httpx
import psutil
import pytest
from commands import measurements, record
from served import HELD, QUICK, closed_gate, eventually, family_of, have_ended, serving

from somrbf.settings import FLOW_SETTINGS

JOBS = """
[jobs.nightly]
flow = "retrain"
table = "rows.csv"
target = "yield"
cron = "0 2 29 2 *"
timezone = "Asia/Tokyo"
notify = "custom-webhook/absent"
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project")
    (folder / "somrbf.toml").write_text(JOBS)
    (folder / "somrbf").mkdir()
    (folder / "somrbf" / "__init__.py").write_text("raise ImportError('This is not the installed package.')")
    with serving(folder) as served:
        yield served


def test_every_flow_and_job_is_a_deployment_with_help_and_bounds(served):
    assert all(f"{flow}/default" in served.output() for flow in FLOW_SETTINGS)
    assert "nightly: retrain, at 0 2 29 2 * (Asia/Tokyo)\n  next run: 20" in served.output()
    assert "-02-29 02:00:00 JST\n  It cannot run yet." in served.output()
    assert 'nightly cannot notify yet. There is no block "custom-webhook/absent"' in served.output()
    field = served.deployment("study/default")["parameter_openapi_schema"]["properties"]["repetitions"]
    assert (field["minimum"], field["default"]) == (2, 20) and "Independent samples" in field["description"]
    (timetable,) = served.deployment("retrain/nightly")["schedules"]
    assert (timetable["schedule"]["cron"], timetable["schedule"]["timezone"]) == ("0 2 29 2 *", "Asia/Tokyo")


def test_the_server_answers_only_its_owner(served):
    def status(auth=None, **headers):
        return httpx.post(f"{served.address}/flows/count", auth=auth, headers=headers).status_code

    owner, origin = tuple(served.password.split(":")), served.address.removesuffix("/api")
    assert status(owner) == status(owner, origin=origin) == status(owner, host="localhost:8080") == 200
    assert status() == status(("somrbf", "guess")) == 401
    assert status(owner, origin="http://localhost:1") == status(owner, host="example.test") == 403
    sockets = [each for process in family_of(served.process) for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    for name in ("password", "connection.json"):
        assert stat.S_IMODE((served.home / "server" / name).stat().st_mode) == 0o600


def test_a_given_password_is_used_and_not_left_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "me:only-mine")
    with serving(tmp_path) as served:
        assert httpx.post(f"{served.address}/flows/count", auth=("me", "only-mine")).status_code == 200
        served.process.terminate()
        served.process.wait(60)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"only-mine" in file.read_bytes()]


def test_git_does_not_pick_up_the_servers_secrets(served):
    subprocess.run(["git", "init", "--quiet"], cwd=served.folder, check=True)
    added = subprocess.check_output(["git", "add", "--dry-run", "."], cwd=served.folder, text=True)
    assert "somrbf.toml" in added and "server/" not in added


def test_the_ui_is_served_from_the_workspace_without_telemetry(served):
    assert "<html" in httpx.get(served.address.replace("/api", "/v2/")).text
    assert (served.home / "server" / "ui" / "v2" / "index.html").exists()
    assert served.api("/admin/settings", "GET")["server"]["analytics_enabled"] is False


def test_a_workspace_has_one_server(served):
    second = served.somrbf("serve", "--port", 0)
    assert second.returncode == 2 and "already running" in second.stderr


def test_run_takes_paths_from_the_callers_folder_and_shows_the_results_in_the_ui(served):
    (inner := served.folder / "inner").mkdir()
    done = served.somrbf("run", "study", *QUICK, "--out", "results", cwd=inner)
    assert done.returncode == 0 and f"Report: {inner}/results/report.html" in done.stdout
    (run,) = served.runs(id={"any_": [record(inner / "results")["flow_run"]]})
    assert run["name"] == "paper study, 2 repetitions, seed 0" and set(run["tags"]) == {"somrbf", "study"}
    artifacts = served.api("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    assert any(re.fullmatch(r"study-[a-z-]*errors-plot", each["key"] or "") for each in artifacts)
    (verdict,) = (each["data"] for each in artifacts if each["key"] == "study-verdict")
    assert f"Report: {inner}/results/report.html" in html.unescape(verdict)
    # The logs are there by the time that the run ends.
    logs = served.api("/logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
    assert sum("report.html" in each["message"] for each in logs) == 1
    assert [each["data"] for each in artifacts if each["type"] == "progress"] == [100]
    # Deleting a run leaves its events, so the bulk of them must soon expire.
    brief = served.api("/admin/settings", "GET")["server"]["services"]["db_vacuum"][
        "event_retention_overrides"
    ]
    bulky = {"event": {"prefix": ["prefect.task-run.", "prefect.artifact"]}}
    counts = eventually(lambda: served.api("/events/count-by/event", filter=bulky))
    assert {brief.get(each["value"]) for each in counts} == {"PT1H"}


def test_a_direct_command_finds_the_server_and_bad_input_is_not_retried(served):
    measurements().to_csv(served.folder / "rows.csv", index=False)
    failed = served.somrbf("fit", "rows.csv", "--target", "yeild")
    assert failed.returncode == 2 and failed.stderr.count("\n") == 1
    (run,) = served.runs("FAILED")
    assert 'Did you mean "yield"?' in run["state"]["message"] and set(run["tags"]) == {"somrbf", "fit"}
    failed_tasks = {"state": {"type": {"any_": ["FAILED"]}}}
    (task,) = eventually(lambda: served.api("/task_runs/filter", task_runs=failed_tasks))
    assert (task["name"], task["run_count"]) == ("read rows.csv", 1)


def test_a_served_run_tells_of_bad_input_in_one_line_and_of_a_lost_notice(served):
    measurements().rename(columns={"yield": "yields"}).to_csv(served.folder / "rows.csv", index=False)
    family = family_of(served.process)
    assert served.somrbf("run", "retrain", "nightly").returncode == 2
    eventually(lambda: set(family_of(served.process)) <= set(family))
    assert 'Did you mean "yields"?' in served.output() and "Traceback" not in served.output()
    assert "notification was not sent: There is no block" in served.output()


def test_the_form_leads_with_what_matters_and_its_run_keeps_its_name_and_names_no_flags(served):
    deployment = served.deployment("fit/default")
    fields = deployment["parameter_openapi_schema"]["properties"]
    assert sorted(fields, key=lambda name: fields[name]["position"])[:3] == ["table", "target", "model"]
    assert "auto" in fields["model"]["enum"] and fields["kernel"]["title"] == "Network, not for auto: kernel"
    typed = {"table": " rows.csv ", "target": ["yields"], "kernel": "cubic"}
    run = served.api(f"/deployments/{deployment['id']}/create_flow_run", name="kiln-trial", parameters=typed)
    eventually(lambda: served.state_of(run) == "FAILED")
    (run,) = served.runs(id={"any_": [run["id"]]})
    assert run["name"] == "kiln-trial" and "The setting kernel has no effect" in run["state"]["message"]
    logs = served.api("/logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}, "level": {"ge_": 40}})
    assert [each["message"][:32] for each in logs] == ["The setting kernel has no effect"]
    assert "Target: yield" in html.unescape(served.deployment("retrain/nightly")["description"])


def test_a_password_in_the_form_waits_in_a_private_file_and_in_no_record(served):
    form = f"/deployments/{served.deployment('fit/default')['id']}/create_flow_run"
    typed = {"table": " nosuchdb://reader:0pen-s3same@plant/runs", "query": "SELECT 1", "target": ["y"]}
    with pytest.raises(httpx.HTTPStatusError):
        served.api(form, parameters=typed | {"folds": 0})
    assert not list(served.home.glob("server/handover-*"))
    later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
    run = served.api(form, parameters=typed, state=later)
    assert run["parameters"]["table"] == "nosuchdb://reader@plant/runs"
    holders = [
        file for file in served.home.glob("server/*") if file.is_file() and b"s3same" in file.read_bytes()
    ]
    assert [file.stat().st_mode & 0o777 for file in holders] == [0o600]
    served.api(f"/flow_runs/{run['id']}", "DELETE")
    holders[0].unlink()


def test_settings_that_are_too_large_for_prefect_are_refused_in_one_line(served):
    names = [f"--features={at}{'x' * 100_000}" for at in range(6)]
    failed = served.somrbf("fit", "rows.csv", "--target", "y", *names)
    assert failed.returncode == 2 and failed.stderr.count("\n") == 1 and "524,288 bytes" in failed.stderr


def test_cancelling_ends_a_run_even_inside_a_long_call(served):
    with closed_gate(served.folder) as reached, served.start("run", "study", *HELD) as follower:
        held, (run,) = reached(), served.runs("RUNNING")
        served.api(f"/flow_runs/{run['id']}/set_state", state={"type": "CANCELLING"})
        # Prefect alone would kill it after 30 s.
        eventually(lambda: have_ended([held]), seconds=25)
        assert follower.wait(60) == 1 and "ended as Cancelled" in follower.stderr.read()
    own = {"flow_run_id": {"any_": [run["id"]]}}
    assert not served.api("/logs/filter", logs=own | {"level": {"ge_": 40}})
    assert not served.api(
        "/task_runs/filter", task_runs=own | {"state": {"type": {"any_": ["FAILED", "CRASHED"]}}}
    )


def test_no_secret_reaches_a_log_or_a_result(served):
    files = [served.home / "server" / "server.log", *served.folder.glob("inner/results/*")]
    texts = [served.output(), str(served.api("/logs/filter")), *(file.read_text("latin-1") for file in files)]
    assert len(files) > 3 and not any(served.password.split(":")[1] in text for text in texts)


def test_stopping_leaves_no_process(served):
    family = family_of(served.process)
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(60) == 0 and have_ended(family)
    assert "No server is running" in served.somrbf("run", "nightly").stderr
