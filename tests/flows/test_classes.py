"""A target that holds classes, through every command."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from commands import measurements, result
from numpy.testing import assert_allclose
from pages import readable_page
from sklearn.metrics import accuracy_score, log_loss

from somrbf import AutoRBFClassifier, InputError, RBFClassifier, export_onnx, load
from somrbf.flows.cli import main
from somrbf.flows.compare import compare
from somrbf.flows.fit import fit
from somrbf.flows.retrain import retrain
from somrbf.flows.score import score
from somrbf.settings import TableSettings
from somrbf.training.dataset import load_dataset

pytestmark = pytest.mark.usefixtures("home")
GRADES = ["high", "low", "middle"]
CHANCES = [f"probability_{name}" for name in GRADES]


def graded(rows=120, seed=0):
    table = measurements(rows, seed)
    return table.assign(
        grade=np.array(["low", "middle", "high"])[np.digitize(table.pop("yield"), [0.2, 1.2])]
    )


def dataset_of(table, **settings):
    table.to_csv("runs.csv", index=False)
    return load_dataset(TableSettings(table="runs.csv", **{"target": "grade"} | settings), "runs.csv")


def test_a_fit_states_its_accuracy_and_its_model_predicts_and_exports(server, capsys):
    graded().to_csv("runs.csv", index=False)
    outcome = fit(table="runs.csv", target="grade", folds=3, effort=1)
    held_out = result(outcome.folder, "predictions").query("model == 'auto'")
    accuracy = accuracy_score(held_out.actual, held_out.predicted)
    scores = result(outcome.folder).query("model == 'auto'")
    assert (
        accuracy > 0.85 and f"auto predicts grade with accuracy {accuracy:.1%} and log loss" in outcome.text
    )
    assert "for the commonest class" in outcome.text
    assert scores.log_loss.mean() == pytest.approx(log_loss(held_out.actual, held_out[CHANCES]), rel=1e-3)
    assert np.ptp(pd.crosstab(held_out.fold, held_out.actual).to_numpy(), axis=0).max() <= 2
    page = readable_page(outcome.folder)
    assert "confusion matrix" in page and "RMSE" not in page

    new = graded(60, seed=1)
    new.loc[0, "heat"] = np.nan
    new.to_csv("new.csv", index=False)
    assert main(["predict", outcome.folder, "new.csv", "--out", "scored.csv"]) == 0
    scored, model = pd.read_csv("scored.csv"), load(outcome.folder)
    assert accuracy_score(new.grade, scored.prediction) > 0.85 and "heat missing" in scored.prediction_flag[0]
    assert_allclose(scored[CHANCES].sum(axis=1), 1)
    assert scored[CHANCES].max(axis=1)[0] < 0.9 and list(model.predict(new)) == list(scored.prediction)
    with pytest.raises(InputError, match="no intervals"):
        model.predict_interval(new)

    assert main(["export", outcome.folder, "--out", "model.onnx"]) == 0
    assert '"high", "low"' in capsys.readouterr().out
    feeds = {
        name: np.array(new[name], object if name == "alloy" else float) for name in ("heat", "flow", "alloy")
    }
    places, chances = onnxruntime.InferenceSession("model.onnx").run(["prediction", "probability"], feeds)
    assert_allclose(chances, scored[CHANCES], atol=1e-9)
    assert list(np.array(GRADES)[places]) == list(scored.prediction)


def test_every_kind_of_model_gives_probabilities_even_where_a_fold_lacks_a_class(server):
    table = graded()
    table.loc[0, "grade"] = "scrap"
    table.to_csv("runs.csv", index=False)
    models = ["rbf", "svm-rbf", "rbf-full", "ridge", "boosting", "sklearn.naive_bayes:GaussianNB"]
    outcome = compare(table="runs.csv", target="grade", models=models, folds=3, repetitions=1, nodes=100)
    assert "has the lowest Brier score" in outcome.text and 'fewer than 5 rows of "scrap"' in outcome.text
    assert_allclose(result(outcome.folder, "predictions").filter(like="probability_").sum(axis=1), 1)
    accuracy = result(outcome.folder).groupby("model").accuracy.mean()
    assert (accuracy.drop("mean") > accuracy["mean"]).all() and "RMSE" not in readable_page(outcome.folder)


@pytest.mark.parametrize("estimator", [AutoRBFClassifier(random_state=0), RBFClassifier()], ids=str)
def test_an_estimator_exports(estimator):
    table = graded(420)
    X = table[["heat", "flow"]].to_numpy()
    export_onnx(estimator.fit(X, table.grade), "model.onnx")
    [chances] = onnxruntime.InferenceSession("model.onnx").run(["probability"], {"X": X + 0.01})
    assert_allclose(chances, estimator.predict_proba(X + 0.01), atol=1e-6)


def test_spellings_of_a_class_are_one_and_codes_and_truth_values_are_classes():
    table = graded()
    assert dataset_of(table.assign(grade=[*table.grade[:-2], "LOW ", None]))[0].classes == tuple(GRADES)
    assert dataset_of(table.assign(grade=table.grade == "low"))[0].classes == ("false", "true")
    codes = table.assign(grade=table.grade.map({"low": 2, "middle": 10, "high": 1}))
    assert dataset_of(codes, categories="grade")[0].classes == ("1", "2", "10")
    assert dataset_of(codes)[0].classes == ()


def test_a_table_that_lists_one_class_after_another_is_no_log():
    table = graded(300).sort_values("heat", key=lambda heat: heat + 3 * np.sin(50 * heat), ignore_index=True)
    table = table.assign(grade=np.repeat(GRADES, 100), flow=table.heat + np.cos(50 * table.heat))
    table.loc[5, "grade"] = "low"
    assert dataset_of(table)[0].structure.times is None


@pytest.mark.parametrize(
    ("grade", "more", "message"),
    [
        (["x", None] * 60, {}, "only one class.*write the other class"),
        ([f"note {at}x" for at in range(120)], {}, "120 labels in 120 rows, so it holds no classes"),
        (["a", "b"] * 60, {"target": ["grade", "flow"]}, "must be the only one"),
        (["1.5", "2.5", "3.1"] * 39 + ["2.o", "1", "2"], {}, r"2\.o"),
    ],
)
def test_a_target_that_cannot_be_classes_is_refused_with_the_cause(grade, more, message):
    with pytest.raises(InputError, match=message):
        dataset_of(graded().assign(grade=grade), **more)


def test_a_job_learns_a_new_class_refuses_shuffled_labels_and_scores_files(server, capsys):
    Path("somrbf.toml").write_text(
        '[jobs.own]\nflow = "retrain"\ntable = "log.csv"\ntarget = "grade"\nmodel = "rbf-full"\nfolds = 2\n'
        '[jobs.label]\nflow = "score"\nmodel = "own"\nfolder = "inbox"\nout = "outbox"\n'
    )

    def retrained(*parts):
        pd.concat(parts).to_csv("log.csv", index=False)
        return retrain(job="own")

    first, second, third = graded(150), graded(60, seed=1), graded(60, seed=2)
    retrained(first)
    verdict = retrained(
        first, second.assign(grade=second.grade.sample(frac=1, random_state=0).to_numpy())
    ).text
    assert "do not follow the inputs. Version 1 stays" in verdict and "collapsed on" in verdict
    third.loc[third.flow > 0.7, "grade"] = "burnt"
    outcome = retrained(first, second, third)
    assert "Promoted version 2" in outcome.text and "version 1 had accuracy" in outcome.text
    assert load("own").classes == ("burnt", *GRADES) and "stated accuracy" in readable_page(outcome.folder)
    assert main(["jobs"]) == 0 and ", accuracy " in capsys.readouterr().out

    Path("inbox").mkdir()
    first.to_csv("inbox/a.csv", index=False)
    score(job="label")
    assert accuracy_score(first.grade, pd.read_csv(next(Path("outbox").glob("a*.csv"))).prediction) > 0.85


def test_a_rare_class_that_is_mostly_missed_is_named_and_zeros_and_ones_get_a_hint(server):
    table = graded().assign(grade=(np.arange(120) % 12 == 0).astype(int))
    assert 'pass --categories "grade"' in " ".join(dataset_of(table)[1].warnings)
    outcome = fit(table="runs.csv", target="grade", categories="grade", model="ridge", folds=3)
    assert 'finds only 0 of the 10 rows of "1"' in outcome.text and "--categories" not in outcome.text
