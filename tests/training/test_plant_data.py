"""Lab rows, lags and databases."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import measurements
from numpy.testing import assert_allclose

from somrbf import InputError, load, read_table
from somrbf.core.passwords import password_of, put_aside
from somrbf.flows.cli import main
from somrbf.flows.fit import fit
from somrbf.settings import TableSettings
from somrbf.storage.inputs import on_disk
from somrbf.tables.reading import read_batches
from somrbf.training.dataset import load_dataset


def log(rows=400, seed=0):
    """The target follows `feed` as it was six minutes before."""
    feed, heat, noise = np.random.default_rng(seed).normal(size=(3, rows + 6))
    times = pd.date_range("2024-01-01", periods=rows, freq="min")
    return pd.DataFrame(
        {"time": times, "feed": feed[6:], "heat": heat[6:], "y": feed[:-6] + heat[6:] + noise[6:] / 20}
    )


def dataset(table, folder, **settings):
    table.to_csv(file := str(folder / "log.csv"), index=False)
    return load_dataset(TableSettings(table=file, target=["y"], **settings), file)[0]


@pytest.mark.parametrize("settings", [{"time": "time"}, {"ignore": ["time"]}])
def test_lab_rows_take_the_latest_readings_and_never_later_ones(tmp_path, settings):
    sensors = log()
    lab = sensors[5::10][["time", "y"]].assign(time=lambda rows: rows.time + pd.Timedelta(seconds=50))
    found = dataset(pd.concat([sensors.drop(columns="y"), lab]).sort_values("time"), tmp_path, **settings)
    joined = found.table.to_pandas().dropna(subset="y")
    assert_allclose(joined[["feed", "heat", "y"]], sensors[5::10][["feed", "heat", "y"]])
    assert found.structure.times is not None


def test_a_lab_row_takes_no_stale_reading(tmp_path):
    sensors = log().drop(range(100, 200))
    rows = pd.concat([sensors.drop(columns="y"), log()[5::10][["time", "y"]]])
    assert dataset(rows, tmp_path, time="time").table["feed"].null_count == 10


def test_lags_are_those_of_pandas_whatever_the_order_of_the_rows(tmp_path):
    rows = log()
    found = dataset(rows[::-1], tmp_path, time="time", lags=["feed=3", "heat=2-5"])
    values = found.encoding(np.arange(400)).encode(found.table).values[::-1]
    assert_allclose(values[5:, 2:], np.c_[rows.feed.shift(3), rows.heat.shift(2).rolling(4).mean()][5:])


def test_lags_are_chosen_on_training_rows_alone(tmp_path):
    rows = log(1200)
    rows.loc[:399, "y"] = rows.heat[:400] + np.random.default_rng(1).normal(size=400) / 20
    found = dataset(rows, tmp_path, time="time", lags=["auto"])
    assert found.encoding(np.arange(400)).lags is None
    assert "feed (mean of lags 5-6)" in found.encoding(np.arange(1200)).spans


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lags": ["soon"]}, "auto, or steps"),
        ({"lags": ["500"]}, "less far than the table"),
        ({"lags": ["fed=1"]}, 'Did you mean "feed"'),
        ({"lags": ["1"], "ordered": False}, "Pass --time"),
    ],
)
def test_bad_lags_are_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        dataset(log(), tmp_path, ignore=["time"], **settings).encoding(np.arange(400))


def test_a_saved_model_carries_its_lags_and_flags_rows_without_their_history(server, home):
    log().to_csv("log.csv", index=False)
    folder = fit(table="log.csv", target="y", time="time", lags="feed=6", model="rbf-full", folds=2).folder
    (new := log(60, seed=1).drop(range(20, 40))).to_csv("new.csv", index=False)
    assert main(["predict", folder, "new.csv", "--out", "scored.csv"]) == 0
    scored = pd.read_csv("scored.csv")
    lacking = scored.prediction_flag.fillna("").str.contains("lacks its history")
    assert np.flatnonzero(lacking).tolist() == [*range(6), *range(20, 26)]
    assert (scored.prediction - scored.y)[~lacking].abs().mean() < 0.1
    assert_allclose(load(folder).predict(new), scored.prediction)


def test_files_that_gain_a_column_join_in_batches_too(save):
    save("x,y\n1,2\n", "logs/a.csv")
    save("z,X,y\n5,3,4\n", "logs/b.csv")
    folder = save("x,y\n6,7\n", "logs/c.csv").parent
    assert read_table(folder).to_pydict() == {"x": [1, 3, 6], "y": [2, 4, 7], "z": [None, 5, None]}
    assert [each.table.to_pylist()[0]["z"] for each in read_batches(folder)] == [None, 5, None]


@pytest.fixture
def database(home):
    with closing(sqlite3.connect("plant.db")) as connection:
        measurements().to_sql("runs", connection, index=False)
        connection.execute("UPDATE runs SET heat = 'NA' WHERE rowid = 1")
        connection.commit()
    return "sqlite:///plant.db"


def test_a_query_is_a_table(database, server):
    query = "SELECT * FROM runs WHERE alloy NOT LIKE 'c%'"
    folder = fit(table=database, query=query, target="yield", model="rbf-full", folds=2).folder
    assert main(["predict", folder, database, "--query", query, "--out", "scored.csv"]) == 0
    scored = pd.read_csv("scored.csv")
    assert set(scored.alloy) == {"a", "b"} and (scored.prediction - scored["yield"]).abs().median() < 0.1


@pytest.mark.parametrize(
    ("place", "query", "message"),
    [
        ("sqlite:///plant.db", None, "Pass --query"),
        ("sqlite:///plant.db", "SELECT * FROM rnus", "no such table: rnus"),
        ("sqlite:///plant.db", "DROP TABLE runs", "readonly"),
        ("sqlite:///plnat.db", "SELECT 1", "unable to open"),
        ("plant.csv", "SELECT 1", "needs a database's URL"),
    ],
)
def test_a_bad_query_is_named_and_changes_nothing(database, place, query, message):
    with pytest.raises(InputError, match=message), on_disk(place, query):
        pass
    assert [each.name for each in Path().glob("*.db")] == ["plant.db"]


@pytest.mark.parametrize(
    ("url", "password"),
    [("me:p%40ss@db/plant", "p@ss"), ("me:a/b@c@db/plant", "a/b@c"), ("me@db/plant?password=x1", "x1")],
)
def test_a_password_leaves_its_url(url, password):
    assert (clean := put_aside(f"postgresql://{url}")) == "postgresql://me@db/plant"
    assert password_of(clean) == password
