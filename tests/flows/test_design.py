"""The flows of the design loop, on a real server."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from campaigns import calls, held_process, write_problem
from commands import SOMRBF
from numpy.testing import assert_allclose
from pages import readable_page
from pandas.testing import assert_frame_equal
from prefect.artifacts import Artifact
from served import eventually, have_ended, started

from somrbf import InputError, load
from somrbf.flows.campaign import campaign
from somrbf.flows.design import design
from somrbf.flows.optimize import optimize
from somrbf.flows.sensitivity import sensitivity
from somrbf.flows.suggest import suggest

pytestmark = pytest.mark.usefixtures("server", "home")


def test_a_design_is_filled_in_by_hand_extended_and_followed_by_suggestions():
    write_problem("by_hand")
    design(space="space.toml", runs=8, target="y", out="runs.csv")
    runs = pd.read_csv("runs.csv")
    assert list(runs) == ["x", "kind", "y"] and runs.y.isna().all()
    runs.assign(y=(runs.x - 0.6) ** 2 + (runs.kind == "b")).to_csv(
        "runs.csv", sep=";", decimal=",", index=False
    )
    with pytest.raises(InputError, match="not an earlier output"):
        design(space="space.toml", out="runs.csv")

    design(space="space.toml", runs=1, extend="runs.csv", out="more.csv")
    more = pd.read_csv("more.csv", sep=";", decimal=",")
    assert_allclose(more.x[:8], runs.x)
    assert more.y.isna().tolist() == [False] * 8 + [True]

    settings = {"table": "more.csv", "minimize": "y", "runs": 2, "out": "next"}
    assert "8 finished, 1 pending" in suggest(**settings).text
    new = pd.read_csv("next/suggestions.csv", sep=";", decimal=",")
    assert len(new) == 2 and abs(new.x[0] - 0.6) < 0.1 and new.kind[0] == "<b>a</b>"
    assert (new.prediction_lower <= new.prediction).all() and (new.prediction < new.prediction_upper).all()
    assert "<b>a" not in readable_page("next")
    assert suggest(**settings).tasks["computed"] == 0


def test_a_campaign_pays_for_no_run_twice_and_its_model_answers_questions(home):
    settings = write_problem("paying")
    campaign(**settings, budget=8, batch=3, out="short")
    assert len(calls()) == 8
    outcome = campaign(**settings, budget=12, batch=3, out="long", workers=1)
    runs = pd.read_csv("long/runs.csv")
    assert len(calls()) == len(runs) == 12
    assert_frame_equal(runs[:8], pd.read_csv("short/runs.csv"))
    assert runs.failed.tolist() == (runs.x < 0.17).tolist() and runs.failed.any()
    assert "no licence" in outcome.text
    assert "Traceback" in next(Path("long").rglob(f"{runs.run[runs.failed].min()}/output.log")).read_text()
    assert runs.y.min() < 1e-3 and "The best y is" in Artifact.get("campaign-best").data

    shutil.rmtree(home / "cache")
    Path("licence").touch()
    campaign(**settings, budget=12, batch=3, out="long", retry_failed=True)
    assert len(calls()) == 12 + runs.failed.sum() and not pd.read_csv("long/runs.csv").failed.any()

    assert load("long").targets == ("y", "cost")
    optimize(model="long", minimize="y", constraint="cost <= 1.5", designs=1, out="best")
    assert_allclose(pd.read_csv("best/designs.csv").x, [0.5], atol=0.01)
    assert "cost depends most on x, 1.00 (" in sensitivity(model="long", space="space.toml", out="why").text
    assert "From the model &#34;long&#34;" in readable_page("why") and "Every run" in readable_page("long")
    assert pd.read_parquet("why/indices.parquet").set_index(["target", "input"]).total["y", "kind"] > 0.9


def test_a_killed_campaign_leaves_no_process_and_keeps_its_runs_until_the_simulator_is_edited():
    settings = write_problem("killed")
    words = [
        *SOMRBF,
        "campaign",
        "space.toml",
        "--simulator",
        "killed.py:run",
        "--minimize",
        "y",
        "--out",
        "out",
    ]
    Path("closed").touch()
    with started([*words, "--budget", 4, "--first-runs", 4, "--workers", 4]) as process:
        held = held_process()
        eventually(lambda: Path("out/runs.csv").exists() and len(pd.read_csv("out/runs.csv")) == 3)
        process.send_signal(signal.SIGKILL)
    eventually(lambda: have_ended([held]))
    Path("closed").unlink()
    campaign(**settings, budget=4, first_runs=4, out="out")
    assert len(calls()) == len(pd.read_csv("out/runs.csv")) == 4

    Path("killed.py").write_text(Path("killed.py").read_text().replace("3 * x", "30 * x"))
    outcome = campaign(**settings, budget=4, first_runs=4, out="out")
    assert len(calls()) == 8 and "another simulator" in outcome.text


def test_a_misspelt_output_stops_a_campaign_after_its_first_design():
    settings = write_problem("misspelt") | {"first_runs": 2, "out": "out"}
    Path("licence").touch()
    with pytest.raises(InputError, match=r'no output "cots"\. Did you mean "cost"'):
        campaign(**settings | {"minimize": "cots"}, budget=50)
    text = campaign(**settings, budget=2).text
    assert "(runs: 2 finished)" in text and "No model is saved" in text and len(calls()) == 2


def test_suggestions_say_when_they_rest_on_no_result_or_on_no_pattern():
    x, y = np.random.default_rng(0).random((2, 40))
    pd.DataFrame({"x": x, "y": np.nan}).to_csv("runs.csv", index=False)
    assert "No run has finished yet" in suggest(table="runs.csv", minimize="y").text
    pd.DataFrame({"x": x, "y": y, "z": x**2}).to_csv("runs.csv", index=False)
    assert "no pattern in y, so" in suggest(table="runs.csv", minimize=["y", "z"]).text


def test_suggestions_that_break_a_mixtures_sum_give_the_constraint_that_keeps_it():
    random = np.random.default_rng(0)
    runs = pd.DataFrame((100 * random.dirichlet([3, 3, 3], 15)).round(1), columns=list("abc"))
    runs.assign(heat=random.random(15), y=runs.a * runs.b).to_csv("runs.csv", index=False)
    settings = {"table": "runs.csv", "maximize": "y", "runs": 2}
    assert '--constraint "a + b + c = 100"' in suggest(**settings).text
    assert "add up" not in suggest(**settings, constraint="a + b + c = 100").text
    assert "add up" not in suggest(**settings, ignore="c").text
