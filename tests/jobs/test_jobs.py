"""Retraining and scoring in one workspace. Each test carries on from the one before."""

import re
from pathlib import Path

import pandas as pd
import pytest
from commands import measurements
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from served import webhook

from somrbf import InputError
from somrbf.flows.cli import main
from somrbf.flows.retrain import retrain
from somrbf.flows.score import score
from somrbf.jobs.config import workspace_tag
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

[jobs.inbox]
flow = "score"
model = "kiln"
folder = "inbox"
out = "scored"
notify = "custom-webhook/alerts"
"""

pytestmark = pytest.mark.usefixtures("recorded")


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
    assert "Waiting: 15 fresh rows, and a refit needs 20" in verdict
    assert "Drift of the inputs: 25% of 20 new rows" in verdict


def test_shuffled_targets_are_set_aside_with_one_alarm(notices, capsys):
    rows = measurements(60, seed=2)
    verdict = retrained_with(rows.assign(**{"yield": rows["yield"].to_numpy()[::-1]}))
    assert verdict.startswith("Not promoted") and "ALARM: 75 new rows are set aside" in verdict
    assert retrain(job="kiln", return_state=True).name == "Alarm"
    assert notices[1:] == ["somrbf: kiln raised an alarm"]
    assert main(["jobs"]) == 0 and "  ALARM: 75 new rows are set aside" in capsys.readouterr().out


def test_a_real_drift_is_learned_without_the_spoiled_rows_and_can_be_rolled_back(capsys):
    verdict = retrained_with(shifted(150, seed=5))
    assert verdict.startswith("Promoted version 2 of kiln: it has learned from 150 fresh rows")
    assert "collapsed" in verdict and "set aside," not in verdict
    assert len(find_model("kiln")[0].row_hashes) == 270 and bias() > 0.3
    last = pd.read_parquet(JobStore("kiln").path / "history.parquet").iloc[-1]
    assert (last.version, last.promoted, last.rows) == (1, 2, 150) and last.coverage < 0.05
    assert (last.rmse, last.bias) == pytest.approx((1, 1), abs=0.05) and 0.05 < last.stated_rmse < 0.2
    assert main(["rollback", "kiln"]) == 0 and abs(bias()) < 0.05
    assert JobStore("kiln").model_path(2).is_dir()
    assert "version 1 stays" in retrain(job="kiln").text
    assert "Waiting: 1 fresh row," in retrained_with(measurements(1, seed=4))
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
    assert "Waiting: 1 fresh row," in retrain(job="kiln").text
    rows.drop(columns="heat").to_csv("rows.csv", index=False)
    with pytest.raises(InputError, match='has lost "heat"'):
        retrain(job="kiln")


def test_only_the_latest_runs_are_kept():
    assert len(list(Path("data/somrbf/runs").iterdir())) == 2
    with get_client(sync_client=True) as client:
        own = FlowRunFilter.model_validate({"tags": {"all_": ["job:kiln", workspace_tag()]}})
        assert len(client.read_flow_runs(flow_run_filter=own)) == 2
        keys = ArtifactFilter.model_validate({"key": {"like_": "kiln-%"}})
        for artifact in client.read_artifacts(artifact_filter=keys):
            assert not artifact.flow_run_id or client.read_flow_run(artifact.flow_run_id)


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
    assert count.startswith("Scored 0") and reminder.startswith("ALARM: a.csv is still unscored")
    assert score(job="inbox", return_state=True).name == "Alarm"
    assert notices[-2:] == ["somrbf: inbox failed", "somrbf: inbox raised an alarm"]
    for name in ("a.csv", "b.csv"):
        measurements(8).to_csv(f"inbox/{name}", index=False)
    assert [line[:13] for line in score(job="inbox").verdict[1:]] == ["a.csv: 8 rows", "b.csv: 8 rows"]
    assert not JobStore("inbox").state().alarms


def test_scores_name_their_version_and_outlast_the_reuse_of_a_name():
    assert pd.read_csv("scored/b.csv.1.scored.csv").model_version.tolist() == [1] * 6
    measurements(3, seed=1).to_csv("inbox/b.csv", mode="a", header=False, index=False)
    Path("inbox/notes.docx").touch()
    assert score(job="inbox").verdict[-1] == 'Passed over, as no tables: "notes.docx".'
    # A file that has only grown leaves no copy.
    assert (
        len(pd.read_csv("scored/b.csv.scored.csv")) == 11 and not Path("scored/b.csv.2.scored.csv").exists()
    )
    Path("inbox/notes.docx").unlink()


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
    Path("somrbf.toml").write_text(JOBS.replace('folder = "inbox"', 'folder = "rows.csv/*.csv"'))
    with pytest.raises(InputError, match=r"There is no folder .*rows.csv"):
        score(job="inbox")
