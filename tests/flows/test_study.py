import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from commands import SMALL_STUDY, record, result
from numpy.testing import assert_allclose
from pages import readable_page
from pandas.testing import assert_frame_equal
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from scipy import stats

from somrbf import SOM, InputError, RBFRegressor, SOMRBFRegressor
from somrbf.evaluation.significance import holm
from somrbf.flows.steps.study import sampling_of
from somrbf.flows.study import study
from somrbf.flows.sweep import sweep
from somrbf.settings import StudySettings
from somrbf.synthetic.sampling import draw

pytestmark = pytest.mark.usefixtures("server")
STAGES = ["sampling", "projection", "centres", "baseline", "fitting"]


@pytest.fixture(scope="module")
def first(server, tmp_path_factory):
    """A small study's folder. The tests below rerun it, with changes, on its cache."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOMRBF_HOME", str(home))
        yield study(**SMALL_STUDY, workers=2).folder


def task_runs(outcome):
    """The run's tasks as the server has recorded them."""
    own = FlowRunFilter(id={"any_": [record(outcome.folder)["flow_run"]]})
    with get_client(sync_client=True) as client:
        for _ in range(200):
            runs = [
                run
                for run in client.read_task_runs(flow_run_filter=own)
                if run.state and run.state.is_final()
            ]
            if len(runs) == sum(outcome.tasks.values()):
                return runs
            time.sleep(0.1)
    raise TimeoutError


def computed_stages(outcome):
    return Counter(run.tags[0] for run in task_runs(outcome) if run.state_name != "Cached")


def test_it_writes_every_model_under_both_protocols(first):
    scores, predictions = result(first), result(first, "predictions")
    assert list(scores.model.unique()) == [
        "zero",
        "mean",
        "rbf",
        "som-rbf",
        "svm-rbf",
        "bsom-rbf",
        "oracle-rbf",
    ]
    assert len(scores) == 2 * 7 * 2 * 2
    assert (scores.n_train == 150).all() and (scores.n_test == 40).all()
    keys = ["protocol", "target", "model", "repetition"]
    squares = (
        predictions.assign(mse=(predictions.actual - predictions.predicted) ** 2).groupby(keys).mse.mean()
    )
    assert_allclose(scores.set_index(keys).mse.sort_index(), squares)


def test_comparisons_are_paired_t_tests_with_holms_correction(first):
    errors = (
        result(first).query("protocol == 'paper' and target == 'linear'").groupby("model").mse.apply(np.array)
    )
    own = result(first, "comparisons").query("protocol == 'paper' and target == 'linear'")
    gains = np.stack(errors[own.baseline]) - np.stack(errors[own.model])
    assert len(own) == 21
    assert_allclose(own.p, stats.ttest_1samp(gains, 0, axis=1).pvalue)
    assert_allclose(own.p_adjusted, holm(own.p))
    assert_allclose(own.paper_z, np.sqrt(2) * gains.mean(axis=1) / gains.std(axis=1))


def test_the_constant_function_is_a_tie_between_all_that_fit_it(first):
    own = result(first, "comparisons").query(
        "protocol == 'tuned' and target == 'constant' and baseline != 'zero'"
    )
    assert set(own.verdict) == {"tie"} and (own.p == 1).all()
    assert not result(first, "comparisons").isna().any(axis=None)


def test_the_flows_numbers_equal_the_estimators(first):
    for row in (
        result(first)
        .query("target == 'linear' and repetition == 1 and model.str.contains('rbf')")
        .itertuples()
    ):
        sample = draw(sampling_of(StudySettings(**SMALL_STUDY).resolved()), row.seed)
        fixed = {"width": "heuristic", "smoothing": 0, "degree": -1} if row.protocol == "paper" else {}
        centres = {"svm-rbf": "svm", "bsom-rbf": "bsom"}.get(row.model, "random")
        model = RBFRegressor(centres=centres, standardize=False, random_state=row.seed, **fixed)
        if row.model not in ("rbf", "oracle-rbf"):
            som = SOM((20, 20), epochs=30, radius_decay=0.99, init="random")
            model = SOMRBFRegressor(som, model, standardize=False, random_state=row.seed)
        rows = sample.latent if row.model == "oracle-rbf" else sample.inputs
        errors = (
            model.fit(rows.train, sample.labels.train[:, 0]).predict(rows.test) - sample.labels.test[:, 0]
        )
        assert np.mean(errors**2) == pytest.approx(row.mse, rel=1e-6, abs=1e-9)


def test_the_flow_fades_as_the_estimator_does(first):
    faded = SMALL_STUDY | {
        "functions": ["linear"],
        "models": ["som-rbf"],
        "protocols": ["tuned"],
        "fade": 0.3,
    }
    folder = study(**faded).folder
    own = "model == 'som-rbf' and repetition == 1"
    (seed,) = result(folder).query(own).seed
    sample = draw(sampling_of(StudySettings(**faded).resolved()), seed)
    som = SOM((20, 20), epochs=30, radius_decay=0.99, init="random")
    network = RBFRegressor(centres="random", standardize=False)
    model = SOMRBFRegressor(som, network, standardize=False, fade=0.3, random_state=seed)
    model.fit(sample.inputs.train, sample.labels.train[:, 0])
    sigmas = model.distance_from_manifold(sample.inputs.test) / 0.3
    assert (sigmas < 2).any() and ((sigmas > 2.2) & (sigmas < 4)).any()
    predicted = result(folder, "predictions").query(own).predicted
    assert_allclose(predicted, model.predict(sample.inputs.test), rtol=1e-6, atol=1e-9)


def test_a_rerun_computes_nothing_and_its_tasks_read_cached(recorded, first):
    again = study(**SMALL_STUDY)
    assert record(again.folder)["tasks"] == {"computed": 0, "cached": record(first)["tasks"]["computed"]}
    runs = task_runs(again)
    assert {run.state_name for run in runs} == {"Cached"}
    assert {"sample · repetition 1", "project by som · repetition 0", "test significance"} <= {
        run.name for run in runs
    }
    assert_frame_equal(result(again.folder), result(first))


def test_more_repetitions_compute_only_the_new_ones_and_the_summary(recorded, first):
    longer = study(**SMALL_STUDY | {"repetitions": 4})
    assert computed_stages(longer) == dict.fromkeys(STAGES, 2) | {"significance": 1, "report": 1}
    assert_frame_equal(result(longer.folder).query("repetition < 2").reset_index(drop=True), result(first))


@pytest.mark.parametrize("change", [{"n_centres": 7}, {"functions": ["gaussian"]}, {"labels": 60}])
def test_other_centres_or_targets_retrain_no_map(recorded, first, change):
    stages = computed_stages(study(**SMALL_STUDY | change))
    assert stages["fitting"] == 2 and "projection" not in stages


def test_one_worker_gives_the_same_numbers_and_another_seed_does_not(first, tmp_path):
    alone = study(**SMALL_STUDY, workers=1, cache=str(tmp_path))
    assert alone.tasks["cached"] == 0
    assert_frame_equal(result(alone.folder, "predictions"), result(first, "predictions"), check_exact=True)
    assert not set(result(study(**SMALL_STUDY, seed=1).folder).seed) & set(result(first).seed)


def test_damaged_cache_files_are_recomputed_and_nothing_else_is(recorded, first):
    cache = Path(first).parents[1] / "cache"
    for file in cache.glob("projection/*/prototypes-*.parquet"):
        file.write_bytes(file.read_bytes()[:100])
    for file in cache.glob("baseline/*/*.parquet"):
        file.unlink()
    mended = study(**SMALL_STUDY)
    assert computed_stages(mended) == {"projection": 2, "baseline": 2}
    assert_frame_equal(result(mended.folder), result(first))


def test_the_report_sets_our_figures_beside_the_papers(first):
    page = readable_page(first)
    assert all(f"Table {numeral}:" in page for numeral in ("I", "II", "III"))
    # The paper's gain of som-rbf over rbf on `linear`.
    assert "23.5 ± 37.2, p = 0.0023" in page
    assert page.count('class="panels"') == 2


# Each with the most error that it may have, as a share of the mean's.
PARTS = {
    "kernel": (
        0.35,
        {"kernel": "thin_plate", "centres": "kmeans"}
        | {"algorithm": "batch", "neighbourhood": "gaussian", "float32": True},
    ),
    "solver": (
        0.7,
        {"solver": "gradient", "steps": 20, "output": "average", "projection": "lle", "dimensions": 3},
    ),
    "n_centres": (
        0.1,
        {"n_centres": "auto", "dimensions": "auto", "init": "mds"}
        | {"manifold": "curved", "manifold_dimensions": 3},
    ),
    "manifold": (
        0.35,
        {"manifold": "s_curve", "noise": 0.1, "target_noise": 0.5}
        | {"fade": 1.0, "interpolate": True, "max_rows": 100},
    ),
}


@pytest.mark.parametrize(("share", "change"), PARTS.values(), ids=PARTS)
def test_each_part_of_the_method_can_be_chosen(first, share, change):
    outcome = study(
        **SMALL_STUDY | {"functions": ["linear"], "models": ["som-rbf"], "protocols": ["tuned"]} | change
    )
    errors = result(outcome.folder).groupby("model").mse.mean()
    assert errors["som-rbf"] < share * errors["mean"]
    assert ("Gradient descent" in readable_page(outcome.folder)) == ("solver" in change)


def test_projecting_pays_in_the_study_with_few_labels(first):
    errors = result(study(preset="few-labels", repetitions=3).folder).groupby("model").mse.mean()
    assert errors["som-rbf-full"] < errors["rbf-full"] / 3


def test_a_sweep_shares_its_stages_and_matches_the_study(recorded, first):
    outcome = sweep(**SMALL_STUDY, vary=["n_centres=5,20", "noise=0,0.5"])
    assert computed_stages(outcome)["projection"] == 2
    scores = result(outcome.folder)
    assert_allclose(scores.query("n_centres == 20 and noise == 0").mse, result(first).mse)
    assert len(result(outcome.folder, "quality")) == 4 * 2


@pytest.mark.parametrize("vary", ["n_centres=5,10,40", "projection=som,pca", "dimensions=1,auto"])
def test_a_sweep_of_one_setting_reports_each_of_its_values(first, vary):
    outcome = sweep(**SMALL_STUDY, models=["som-rbf"], protocols=["tuned"], vary=[vary])
    assert all(f"at {value}" in outcome.verdict[0] for value in vary.partition("=")[2].split(","))
    assert "From generated data" in readable_page(outcome.folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": ["som_rbf"]}, 'Did you mean "som-rbf"'),
        ({"labels": 151}, "only 150 training rows"),
        ({"repetitions": 1}, "repetitions is 1"),
        ({"kernel": "quintic", "n_centres": 3}, "needs more than"),
        ({"functions": ["nowhere:f"]}, "Cannot load nowhere:f"),
    ],
)
def test_an_impossible_setting_fails_with_its_cause(first, change, message):
    with pytest.raises(InputError, match=message):
        study(**SMALL_STUDY | change)
