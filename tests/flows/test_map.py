"""What `map` finds in a table, and the map that it saves."""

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
