"""Direct commands under faults."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from commands import SOMRBF, measurements, record, result, somrbf
from pandas.testing import assert_frame_equal
from served import (
    HELD,
    HELD_STUDY,
    QUICK,
    QUICK_STUDY,
    alone,
    closed_gate,
    eventually,
    family_of,
    have_ended,
    started,
)

from somrbf import InputError, load, save
from somrbf.flows.fit import fit
from somrbf.flows.study import study

pytestmark = pytest.mark.usefixtures("home")


def test_a_killed_run_leaves_no_server_and_resumes_to_the_same_numbers(server, home, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    env = alone(TMPDIR=str(scratch), SOMRBF_HOME=str(home))
    with closed_gate(tmp_path) as reached, started([*SOMRBF, "study", *HELD], env=env) as run:
        reached()
        assert run.stderr.readline().startswith("study: ")
        (temporary,) = family_of(run)
        (port,) = (
            each.laddr.port for each in temporary.net_connections() if each.status == psutil.CONN_LISTEN
        )
        assert httpx.post(f"http://127.0.0.1:{port}/api/flows/count").status_code == 401
        run.kill()
        eventually(lambda: have_ended([temporary]))
        assert not list(scratch.iterdir())
    resumed, unbroken = study(**HELD_STUDY), study(**HELD_STUDY, cache="another")
    assert resumed.tasks["cached"] >= 4 and resumed.tasks["computed"] >= 3
    assert_frame_equal(result(resumed.folder), result(unbroken.folder), check_exact=True)


def test_a_terminal_shows_a_bar_and_ctrl_c_stops_a_long_call(server, tmp_path):
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    with closed_gate(tmp_path), started([*SOMRBF, "study", *HELD], stderr=terminal, env=env) as run:
        shown = bytearray()

        def shows(text):
            shown.extend(os.read(screen, 100_000))
            return text.encode() in shown

        os.close(terminal)
        eventually(lambda: shows("━") and (tmp_path / "reached").read_text())
        run.send_signal(signal.SIGINT)
        eventually(lambda: shows("the same command resumes"))
        assert run.wait(60) == 130 and b"Traceback" not in shown
    os.close(screen)


def test_a_ctrl_c_that_a_library_wraps_in_its_own_error_is_still_one(server):
    Path("wraps.py").write_text(
        "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept KeyboardInterrupt: raise TypeError"
    )
    stopped = somrbf("study", "--functions", "wraps.py:f")
    assert stopped.returncode == 130 and stopped.stderr.startswith("somrbf: Interrupted.")


def files_in(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def no_room_for(report):
    """Tables and models fit under this limit, and the report does not."""
    limit = Path(report).stat().st_size // 2
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))


def test_a_disk_without_room_gives_one_line_and_keeps_earlier_results_whole(server, tmp_path):
    study(**QUICK_STUDY, out="results")
    before = files_in("results")
    failed = somrbf("study", *QUICK, "--out", "results", preexec_fn=no_room_for("results/report.html"))
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert failed.stderr.endswith(f"File too large: '{tmp_path / 'results'}'\n")
    assert files_in("results") == before and record("results")["complete"]


def test_a_fit_that_cannot_write_its_report_keeps_the_model_that_the_old_report_describes(server, tmp_path):
    measurements().to_csv("rows.csv", index=False)
    fit(table="rows.csv", target="yield", model="mean", out="fitted")
    fit(table="rows.csv", target="yield", model="rbf", out="elsewhere")
    before, words = files_in("fitted"), ["rows.csv", "--target", "yield", "--model", "rbf", "--out", "fitted"]
    failed = somrbf("fit", *words, preexec_fn=no_room_for("elsewhere/report.html"))
    assert "File too large" in failed.stderr and files_in("fitted") == before


def test_a_fit_replaces_an_earlier_fits_model_but_not_one_that_the_user_saved(server):
    measurements().to_csv("rows.csv", index=False)
    for model in ("mean", "rbf"):
        fit(table="rows.csv", target="yield", model=model, out="fitted")
    assert load("fitted").name == "rbf"
    save(load("fitted"), "mine/model")
    with pytest.raises(InputError, match="holds a model"):
        fit(table="rows.csv", target="yield", model="mean", out="mine")


@pytest.mark.parametrize(
    ("chosen", "off"), [({}, True), ({"PREFECT_SERVER_ANALYTICS_ENABLED": "true"}, False)]
)
def test_telemetry_is_off_unless_turned_on(chosen, off):
    # Prefect itself is not imported, so nothing is sent in either case.
    code = "import json, os, somrbf.flows; print(json.dumps(dict(os.environ)))"
    env = {
        name: value for name, value in os.environ.items() if "ANALYTICS" not in name and "TRACK" not in name
    }
    settings = json.loads(subprocess.check_output([sys.executable, "-P", "-c", code], env=env | chosen))
    assert (settings["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false") == ("DO_NOT_TRACK" in settings) == off


def test_a_refused_key_is_not_called_a_password(server, home):
    env = {name: value for name, value in os.environ.items() if name != "PREFECT_API_AUTH_STRING"}
    failed = somrbf("study", env=env | {"PREFECT_API_KEY": "pnu_wrong"})
    assert failed.returncode == 2 and "a valid key in PREFECT_API_KEY" in failed.stderr
