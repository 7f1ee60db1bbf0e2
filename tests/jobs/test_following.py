"""A job ends on the right model, whatever befalls its table."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import measurements

from somrbf import InputError
from somrbf.flows.retrain import retrain
from somrbf.jobs.registry import JobStore, find_model

JOB = '[jobs.own]\nflow = "retrain"\ntable = "logs"\ntarget = "yield"\nmodel = "rbf-full"\nfolds = 2\n'
ROWS, PROBE = measurements(200), measurements(300, seed=99, noise=0)

pytestmark = pytest.mark.usefixtures("server", "home")


def retrained(rows, more="", file="a.csv", **options):
    Path("somrbf.toml").write_text(JOB + more)
    Path("logs").mkdir(exist_ok=True)
    Path("logs", file).write_text(rows if isinstance(rows, str) else rows.to_csv(index=False))
    return retrain(job="own", **options).text


def model():
    return find_model("own")[0]


def misses():
    return PROBE["yield"] - model().predict(PROBE)


def shifted(rows, by=1):
    return rows.assign(**{"yield": rows["yield"] + by})


def test_a_half_written_table_is_not_promoted_and_one_that_stays_short_is_undone_when_it_is_restored():
    retrained(ROWS)
    half_written = ROWS[:190].to_csv(index=False)[:-12]
    assert "may be half written. The next run decides. Version 1 stays" in retrained(half_written)
    assert "Version 1 stays" in retrained(ROWS)
    assert "Version 1 stays" in retrained(ROWS[:190])
    assert "version 2 of own: the table has lost or changed 10 rows" in retrained(ROWS[:190])
    assert "version 3 of own: the table has regained 10 rows" in retrained(ROWS)
    assert len(model().row_hashes) == 200
    retrained(ROWS[:50])
    assert "Version 3 stays.\nALARM: The table has lost 150 of the 200" in retrained(ROWS[:50])
    assert "ALARM" not in retrained(ROWS)


def test_corrected_rows_replace_the_spoiled_model_at_once():
    retrained(pd.concat([ROWS[:185], shifted(ROWS[185:], 10)]))
    assert misses().abs().mean() > 0.3
    verdict = retrained(ROWS)
    assert "version 2 of own: the table has lost or changed 15 rows" in verdict and "ALARM" not in verdict
    assert len(model().row_hashes) == 200 and misses().abs().mean() < 0.05
    assert "version 3 of own" in retrained(ROWS[10:])


def test_a_new_column_is_no_input_until_the_settings_say_so():
    retrained(ROWS[:150].assign(rig=3))
    verdict = retrained(ROWS[150:].assign(rig=3, again=ROWS["yield"]), file="b.csv")
    assert "version 2 of own: it has learned from 50" in verdict and '"again"' in verdict
    assert misses().abs().mean() < 0.05 and [each.name for each in model().encoding.constants] == ["rig"]
    first = ROWS[:150].assign(rig=3)
    assert "version 3 of own: the job's settings have changed" in retrained(first, "seed = 1")
    assert list(model().encoding.spans) == ["heat", "flow", "alloy"]
    retrained(first, 'ignore = "alloy"')
    assert list(model().encoding.spans) == ["heat", "flow", "again"]


def test_a_model_whose_folder_is_gone_is_fitted_again():
    retrained(ROWS)
    shutil.rmtree(JobStore("own").model_path(1))
    with pytest.raises(InputError, match="version 1 of the job own is gone"):
        model()
    assert "version 2 of own: the folder of version 1 is gone" in retrained(ROWS)


def test_a_log_follows_a_change_between_refits_and_tells_of_a_frozen_sensor():
    # Newest first: only the time says which rows are the latest.
    log = pd.concat([ROWS[:150], shifted(ROWS[150:], 0.5)]).assign(day=range(200))
    job = 'time = "day"\nfresh_rows = 40'
    retrained(log[:150][::-1], job)
    assert "Version 1 stays" in retrained(log[:165][::-1], job)
    assert misses().mean() == pytest.approx(-0.5, abs=0.15)
    assert "Promoted version 2" in retrained(log[::-1], job)
    # A plain refit would have learned a quarter of the change.
    assert misses().mean() == pytest.approx(-0.5, abs=0.1)
    stuck = shifted(measurements(12, seed=3), 0.5).assign(day=range(200, 212), flow=0.25)
    assert 'ALARM: "flow" has been frozen at 0.25 for 12 rows' in retrained(stuck, job, "b.csv")


def test_intervals_adapt_to_the_realised_misses():
    def coverage():
        rows = measurements(1000, seed=98, noise=0.15)
        lower, upper = model().predict_interval(rows)
        return np.mean((lower <= rows["yield"]) & (rows["yield"] <= upper))

    retrained(ROWS, "fresh_rows = 500")
    assert coverage() < 0.65
    retrained(measurements(100, seed=1, noise=0.15), "fresh_rows = 500", "b.csv")
    assert 0.84 < coverage() < 0.96


def test_a_job_learns_from_lab_rows_with_lags():
    sensors = measurements(900).drop(columns="alloy").assign(t=np.arange(900.0))
    lab = pd.DataFrame({"t": sensors.t + 0.5, "yield": 3 * sensors.flow.shift(2) + sensors.heat / 50})[5::5]
    log, job = pd.concat([sensors.drop(columns="yield"), lab]).sort_values("t"), 'time = "t"\nlags = "flow=2"'
    retrained(log[log.t < 700], job)
    verdict = retrained(log, job)
    assert "version 2 of own: it has learned from 40 fresh rows" in verdict and "ALARM" not in verdict
    assert np.abs(model().predict(sensors)[5::5] - lab["yield"]).mean() < 0.02
