"""Retraining and scoring in one workspace. Each test carries on from the one before."""

import re
from pathlib import Path

import pandas as pd
import pytest
from commands import measurements
from served import webhook

from somrbf import InputError
from somrbf.flows.cli import main
from somrbf.flows.retrain import retrain
from somrbf.flows.score import score
from somrbf.jobs.registry import JobStore, find_model

JOBS = """
[jobs.kiln]
flow = "retrain"
table = "rows.csv"
target = "yield"
model = "rbf-full"
folds = 2
keep_runs = 2
notify = "custom-webhook/alerts"

[jobs.timed]
flow = "retrain"
table = "timed.csv"
target = "yield"
time = "day"
model = "rbf"
folds = 2

[jobs.inbox]
flow = "score"
model = "kiln"
folder = "inbox"
out = "scored"
notify = "custom-webhook/alerts"
"""


@pytest.fixture(scope="module")
def notices(server):
    with webhook() as received:
        yield received


@pytest.fixture(scope="module", autouse=True)
def project(notices, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        patch.delenv("SOMRBF_HOME", raising=False)
        Path("somrbf.toml").write_text(JOBS)
        yield


def retrained_with(rows):
    rows.to_csv("rows.csv", mode="a", header=not Path("rows.csv").exists(), index=False)
    return retrain(job="kiln").text


def shifted(rows, seed):
    table = measurements(rows, seed)
    return table.assign(**{"yield": table["yield"] + 1})


def bias():
    """Of the job's current model, against the first function."""
    measurements(seed=99, noise=0).to_csv("probe.csv", index=False)
    assert main(["predict", "kiln", "probe.csv", "--out", "predicted.csv"]) == 0
    rows = pd.read_csv("predicted.csv")
    return (rows.prediction - rows["yield"]).mean()


def test_the_first_run_promotes_its_model(notices):
    # The rows without a target are old from now on, and count in no later drift.
    rows = pd.concat([measurements(), measurements(30, seed=50).assign(**{"yield": None})])
    assert retrained_with(rows).startswith("Promoted version 1 of kiln")
    assert abs(bias()) < 0.05 and notices == ["somrbf: kiln promoted a model"]


def test_an_unchanged_table_runs_no_task():
    outcome = retrain(job="kiln")
    assert outcome.verdict == ["The table is unchanged, so version 1 stays."] and outcome.tasks is None


def test_with_too_few_fresh_rows_it_waits_and_reports_their_drift():
    rows = measurements(20, seed=1)
    rows.loc[:4, "heat"] += 500
    verdict = retrained_with(rows.assign(**{"yield": rows["yield"].where(rows.heat < 500)}))
    assert "Waiting: 15 fresh rows, and a challenge needs 40" in verdict
    assert "Drift of the inputs: 25% of 20 new rows" in verdict


def test_a_worse_challenger_is_not_promoted_and_its_rows_decide_only_once():
    spoiled_then_sound = pd.concat([shifted(15, seed=2), measurements(30, seed=3)])
    assert "Not promoted: the challenger was not significantly better on 30" in retrained_with(
        spoiled_then_sound
    )
    assert "Waiting: 1 fresh rows" in retrained_with(measurements(1, seed=4))


def test_a_real_drift_is_followed_and_can_be_rolled_back(capsys):
    verdict = retrained_with(shifted(150, seed=5))
    assert verdict.startswith("Promoted version 2 of kiln: the challenger won")
    now, then = re.search(r"version 1 has RMSE (\S+) on 151 fresh rows, and had (\S+) ", verdict).groups()
    assert float(now) == pytest.approx(1, abs=0.05) and 0.05 < float(then) < 0.2
    assert bias() > 0.3
    assert main(["rollback", "kiln"]) == 0 and abs(bias()) < 0.05
    assert JobStore("kiln").model_path(2).is_dir()
    assert "version 1 stays" in retrain(job="kiln").text
    assert main(["rollback", "kiln"]) == 2 and "no earlier model" in capsys.readouterr().err


def test_a_rollback_can_be_undone_and_the_jobs_command_shows_it(capsys):
    assert main(["rollback", "kiln", "--to", "2"]) == 0 and bias() > 0.3
    assert main(["rollback", "kiln", "--to", "3"]) == 2 and main(["jobs"]) == 0
    shown = capsys.readouterr().out
    assert re.search(
        r"kiln: retrain, on request\n  version 1, of .*, RMSE \S+\n  version 2, .*, current", shown
    )
    assert re.search(r"inbox: score.*\n.*\n  It cannot run yet. There is no folder", shown)
    assert main(["rollback", "kiln"]) == 0 and abs(bias()) < 0.05


def test_a_new_column_makes_no_row_fresh_and_a_lost_one_is_refused():
    rows = pd.read_csv("rows.csv", dtype=str)
    rows.assign(load=measurements(len(rows), seed=6).flow).to_csv("rows.csv", index=False)
    assert "Waiting: 0 fresh rows" in retrain(job="kiln").text
    rows.drop(columns="heat").to_csv("rows.csv", index=False)
    with pytest.raises(InputError, match='has lost "heat"'):
        retrain(job="kiln")


def test_only_the_latest_runs_are_kept():
    assert len(list(Path("data/somrbf/runs").iterdir())) == 2


def test_with_a_time_column_the_latest_rows_decide_wherever_they_stand():
    old = measurements().assign(day=range(120))
    old.to_csv("timed.csv", index=False)
    retrain(job="timed")
    # The table is newest first, and only its earlier new rows are spoiled.
    new = pd.concat([shifted(30, seed=7), measurements(30, seed=8)]).assign(day=range(120, 180))
    pd.concat([old, new])[::-1].to_csv("timed.csv", index=False)
    figures = re.search(r"on 30 fresh rows \(RMSE (\S+) against (\S+) ", retrain(job="timed").text)
    assert float(figures[2]) < min(0.5, float(figures[1]))


def test_a_model_follows_its_jobs_settings_and_its_tables_corrections():
    def retrained(rows, more="", **options):
        job = '[jobs.own]\nflow = "retrain"\ntable = "own.csv"\ntarget = "yield"\nmodel = "rbf"\nfolds = 2\n'
        Path("somrbf.toml").write_text(JOBS + job + more)
        rows.to_csv("own.csv", index=False)
        return retrain(job="own", **options).text

    rows, honest = measurements(), 'ignore = "leak"'
    rows["leak"] = rows["yield"] + rows.flow / 10
    retrained(rows)
    assert "version 2 of own: the job's settings have changed" in retrained(rows, honest)
    assert "leak" not in [each.name for each in find_model("own")[0].encoding.inputs]
    assert "Waiting: 0 fresh rows" in retrained(rows, f"{honest}\nfresh_rows = 50\nworkers = 1")
    assert "version 3 of own: the table has lost 10 rows" in retrained(rows[10:], honest)
    # A table that is cut short, or a window that moves, promotes nothing unasked.
    assert "Version 3 stays" in retrained(rows[60:], honest)
    moved = pd.concat([rows[15:], measurements(5, seed=1).assign(leak=0)])
    assert "Version 3 stays" in (verdict := retrained(moved, honest)) and "changed 5 rows" in verdict
    assert "version 4 of own: it was forced" in retrained(moved, honest, force=True)


def test_two_runs_of_a_job_never_overlap():
    with JobStore("kiln").exclusively(), pytest.raises(InputError, match="already running"):
        retrain(job="kiln")


def test_each_file_is_scored_once_and_a_bad_one_stops_no_other(notices):
    Path("inbox").mkdir()
    assert score(job="inbox").verdict == ["Scored 0 new or changed files with version 1 of the job kiln."]
    measurements(5).drop(columns="heat").to_csv("inbox/a.csv", index=False)
    measurements(6).to_csv("inbox/b.csv", index=False)
    measurements(7).to_parquet("inbox/c.parquet")
    with pytest.raises(InputError, match=r'Scored 2 new .* 1 file failed. a.csv: .*"heat"'):
        score(job="inbox")
    assert notices[-1] == "somrbf: inbox failed"
    assert pd.read_csv("scored/c.parquet.scored.csv").prediction.count() == 7
    count, reminder = score(job="inbox").verdict
    assert count.startswith("Scored 0") and reminder.startswith("a.csv is still unscored")
    for name in ("a.csv", "b.csv"):
        measurements(8).to_csv(f"inbox/{name}", index=False)
    assert [line[:13] for line in score(job="inbox").verdict[1:]] == ["a.csv: 8 rows", "b.csv: 8 rows"]


def test_a_file_whose_output_was_blocked_is_scored_once_the_way_is_clear():
    measurements(9).to_csv("inbox/d.csv", index=False)
    (mine := Path("scored/d.csv.scored.csv")).write_text("mine")
    with pytest.raises(InputError, match="not an earlier output"):
        score(job="inbox")
    assert mine.read_text() == "mine"
    mine.unlink()
    assert score(job="inbox").verdict[1].startswith("d.csv: 9 rows")


def test_files_are_scored_again_for_a_new_folder_or_on_request_but_not_for_an_output_taken_away():
    Path("scored/d.csv.scored.csv").unlink()
    assert score(job="inbox").verdict[0].endswith("To redo the 4 scored before: somrbf score inbox --force")
    assert score(job="inbox", force=True).verdict[0].startswith("Scored 4")
    Path("somrbf.toml").write_text(JOBS.replace('out = "scored"', 'out = "elsewhere"'))
    assert [score(job="inbox").verdict[0][:8] for _ in range(2)] == ["Scored 4", "Scored 0"]
    assert len(list(Path("elsewhere").iterdir())) == 4


def test_a_pattern_may_match_nothing_but_its_folder_must_exist():
    Path("somrbf.toml").write_text(JOBS.replace('folder = "inbox"', 'folder = "inbox/z?.csv"'))
    assert score(job="inbox").verdict == ["Scored 0 new or changed files with version 1 of the job kiln."]
    Path("somrbf.toml").write_text(JOBS.replace('folder = "inbox"', 'folder = "inbx/*.csv"'))
    with pytest.raises(InputError, match=r"There is no folder .*inbx"):
        score(job="inbox")
