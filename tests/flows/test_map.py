"""What `map` finds in a table, and the map that it saves."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import result
from numpy.testing import assert_allclose
from pages import readable_page
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from somrbf import load
from somrbf.flows.cli import main
from somrbf.flows.map import map as map_table
from somrbf.model.anomalies import Anomalies
from somrbf.projection.clusters import find_clusters

pytestmark = pytest.mark.usefixtures("server", "home")


def test_wines_fall_into_their_cultivars_and_gross_outliers_lead_with_their_columns():
    X, cultivar = load_wine(return_X_y=True, as_frame=True)
    odd = [3, 40, 77, 120, 160]
    for row, column in zip(odd, ["ash", "hue", "alcohol", "proline", "malic_acid"], strict=True):
        X.loc[row, column] += 10 * X[column].std()
    table = X.assign(
        bottle=[f"B{at}" for at in range(178)], grape=np.array(["a", "b", "c"])[cultivar], owner="x"
    )
    table.to_csv("wine.csv", index=False)
    outcome = map_table(table="wine.csv", target="grape", ignore="owner", topology="hexagonal")
    placed = result(outcome.folder, "positions")
    assert sorted(placed.anomaly.nlargest(5).index) == odd and placed.anomaly[odd].min() > 1
    assert placed.anomaly_columns[3] == "ash high"
    assert adjusted_rand_score(cultivar, placed.cluster) > 0.7 and "3 clusters" in " ".join(outcome.verdict)
    assert list(placed.bottle) == list(table.bottle) and "owner" not in placed

    assert main(["predict", outcome.folder, "wine.csv", "--out", "again.csv"]) == 0
    names = ["position_1", "position_2", "cluster", "anomaly"]
    assert_allclose(pd.read_csv("again.csv")[names], placed[names], atol=1e-9)
    assert main(["export", outcome.folder, "--out", "map.onnx"]) != 0
    assert not len(load(outcome.folder).columns([])["cluster"])


def test_a_label_colours_the_map_and_shapes_it_only_if_asked():
    random = np.random.default_rng(0)
    table = (
        pd.DataFrame(random.normal(size=(300, 6))).add_prefix("x").assign(shift=random.choice([*"abc"], 300))
    )
    table.to_csv("noise.csv", index=False)
    outcome = map_table(table="noise.csv")
    assert set(result(outcome.folder, "positions").cluster) == {1}
    page = readable_page(outcome.folder)
    assert "shift over the map" in page and "-300" not in page
    assert (
        main(
            [
                "map",
                "noise.csv",
                "--features",
                "x0,shift",
                "--shape",
                "8x6",
                "--toroidal",
                "--clusters",
                "3",
                "--out",
                "m",
            ]
        )
        == 0
    )
    assert adjusted_rand_score(table["shift"], result("m", "positions").cluster) > 0.9
    assert load("m").projector.projection.shape_ == (8, 6)


def test_about_one_new_normal_row_in_a_hundred_is_flagged_and_a_broken_link_is():
    random = np.random.default_rng(0)
    rows = random.normal(size=(6000, 2)) @ random.normal(size=(2, 8)) + 0.1 * random.normal(size=(6000, 8))
    anomalies = Anomalies.of(rows[:1000])
    assert 0.003 < np.mean(anomalies.score(rows[1000:]) > 1) < 0.025
    assert np.median(anomalies.score(rows[:1000])) == pytest.approx(
        np.median(anomalies.score(rows[1000:])), rel=0.1
    )
    assert np.mean(anomalies.score(rows[1000:1200] + np.eye(8)[3]) > 1) > 0.9


def test_a_score_job_watches_a_process_on_a_saved_map_and_gaps_make_no_row_odd():
    random = np.random.default_rng(0)
    level = random.uniform(-1, 1, (500, 1))
    whole = pd.DataFrame(level * [1, 2, -3, 4] + 0.03 * random.normal(size=(500, 4)), columns=[*"abcd"])
    table = whole.mask(random.integers(8, size=(500, 1)) == np.arange(4))
    table[:400].to_csv("plant.csv", index=False)
    outcome = map_table(table="plant.csv", out="map")
    assert outcome.verdict[0].startswith("The map is good") and "left out of the distances" in outcome.text

    Path("inbox").mkdir()
    Path("somrbf.toml").write_text(
        '[jobs.watch]\nflow = "score"\nmodel = "map"\nfolder = "inbox"\nout = "scored"\n', "utf-8"
    )
    new = pd.concat([table[400:], whole[400:], whole[:1].assign(c=whole.c[0] + 1)])
    new.assign(shift="night").reindex(columns=["shift", *"abcd"]).to_csv("inbox/a.csv", index=False)
    assert main(["score", "watch"]) == 0
    scored = pd.read_csv("scored/a.csv.scored.csv")
    gappy, full, broken = scored[:100], scored[100:200], scored.iloc[200]
    assert np.mean(gappy.anomaly > 1) < 0.05 and gappy.prediction_flag.str.contains("missing").sum() > 30
    moves = np.linalg.norm(gappy.filter(like="position").to_numpy() - full.filter(like="position"), axis=1)
    assert np.quantile(moves, 0.8) < 1
    assert broken.anomaly > 1 and broken.anomaly_columns == "c high"
    assert scored.model_version.nunique() == 1


def test_a_bend_is_no_border_between_clusters_but_a_thin_stretch_is():
    turn = np.linspace(0, 9, 300)
    helix = np.c_[np.cos(turn), np.sin(turn), turn / 3]
    broken = helix[(np.abs(turn - 4.5) > 1.5) | (np.arange(300) % 20 == 0)]
    counts = [len(find_clusters(rows, np.ones(len(rows), int), rows, None)) for rows in (helix, broken)]
    assert counts == [1, 2]
