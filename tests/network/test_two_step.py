import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from somrbf import SOM, InputError, RBFRegressor, SOMRBFRegressor
from somrbf.network.two_step import default_network
from somrbf.projection.embeddings import PCA
from somrbf.projection.projector import default_projection, fit_projection


@pytest.fixture(scope="module")
def bowl():
    """Rows near a curved sheet, in unequal units; a target; and that target on every fifth row only."""
    random = np.random.default_rng(0)
    a, b = random.uniform(-1, 1, (2, 400))
    rows = (np.c_[a, b, a**2] + 0.01 * random.normal(size=(400, 3))) * [1, 1000, 0.001]
    target = 5 + np.sin(2 * a) + b
    return rows, target, np.where(np.arange(400) % 5 == 0, target, np.nan)


def test_it_follows_scikit_learn():
    check_estimator(SOMRBFRegressor(), on_skip=None)


@pytest.mark.parametrize("seed", range(3))
def test_unlabelled_rows_cut_the_error_to_a_third(seed):
    random = np.random.default_rng(seed)
    angle, height = random.uniform(1.5, 7.5, 5000) * np.pi, random.uniform(0, 21, 5000)
    turn = np.linalg.qr(random.normal(size=(20, 3)))[0].T
    rows = np.c_[angle * np.cos(angle), height, angle * np.sin(angle)] @ turn + random.normal(
        0, 0.05, (5000, 20)
    )
    target = np.sin(angle**2 / 80) + np.cos(height / 6)
    two_step = SOMRBFRegressor(random_state=seed).fit(rows[:4000], np.r_[target[:40], np.full(3960, np.nan)])
    plain = RBFRegressor().fit(rows[:40], target[:40])
    ours, theirs = (np.mean((model.predict(rows[4000:]) - target[4000:]) ** 2) for model in (two_step, plain))
    assert ours < theirs / 3


def test_it_equals_its_two_stages(bowl):
    rows, target, few = bowl
    projector = fit_projection(rows, default_projection(3), standardize=True)
    positions = projector.place(rows[::5])
    network = default_network(positions).fit(positions, target[::5])
    predictions = SOMRBFRegressor(random_state=3).fit(rows, few).predict(rows)
    np.testing.assert_array_equal(predictions, network.predict(projector.place(rows)))


def test_the_first_stage_can_train_in_float32_beside_a_large_offset(bowl):
    rows = bowl[0] + np.array([1e8, 0, 0])
    projector = fit_projection(rows, SOM(random_state=0), standardize=True, float32=True)
    assert projector.projection.prototypes_.dtype == np.float32
    assert len(np.unique(projector.place(rows), axis=0)) > 0.95 * len(rows)


def test_scores_and_searches_count_labelled_rows(bowl):
    rows, target, few = bowl
    frame = pd.DataFrame(rows, columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), SOMRBFRegressor(default_projection(0)))
    search = GridSearchCV(pipeline, {"somrbfregressor__projection__n_dimensions": [1, 2]}, cv=2).fit(
        frame, few
    )
    assert list(search.best_params_.values()) == [2]
    assert search.score(frame, few) == r2_score(target[::5], search.predict(frame)[::5]) > 0.95


@pytest.mark.parametrize("settings", [{}, {"fade": 0.01}, {"projection": PCA(2)}], ids=str)
def test_the_gradient_of_several_targets_matches_differences(bowl, settings):
    rows, _, few = bowl
    model = SOMRBFRegressor(random_state=0, **settings).fit(rows, np.c_[few, few**2])
    probes, units = rows[:20] + np.array([0, 0, 1e-5]), rows.std(axis=0)
    expected = [
        (model.predict(probes + step) - model.predict(probes - step)) / 2e-7 for step in np.diag(1e-7 * units)
    ]
    scaled = model.gradient(probes) * units[:, None]
    np.testing.assert_allclose(scaled, np.stack(expected, axis=1), rtol=1e-3, atol=1e-3)


def test_a_stepped_projection_has_no_gradient(bowl):
    with pytest.raises(InputError, match="interpolate=True"):
        SOMRBFRegressor(SOM()).fit(*bowl[:2]).gradient(bowl[0])


def test_the_fade_acts_only_off_the_manifold_and_only_on_request(bowl):
    rows, _, few = bowl
    plain, faded = (SOMRBFRegressor(fade=fade, random_state=0).fit(rows, few) for fade in (False, True))
    near, far = rows[faded.distance_from_manifold(rows) < 2 * faded.noise_], rows + np.array([0, 0, 0.003])
    assert len(near) > 0.9 * len(rows)
    np.testing.assert_array_equal(faded.predict(near), plain.predict(near))
    assert np.abs(faded.predict(far)).max() < 1e-6 < np.abs(plain.predict(far)).min()


def test_the_estimated_fade_spares_new_rows_of_the_same_kind(bowl):
    rows, target, _ = bowl
    model = SOMRBFRegressor(fade=True, random_state=0).fit(rows[:300], target[:300])
    assert np.mean(model.distance_from_manifold(rows[300:]) < 2 * model.noise_) > 0.9


def test_scikit_learn_steps_can_stand_in(bowl):
    rows, target, _ = bowl
    model = SOMRBFRegressor(decomposition.PCA(3), LinearRegression()).fit(rows, target)
    np.testing.assert_allclose(model.predict(rows), LinearRegression(tol=0).fit(rows, target).predict(rows))


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ({}, [np.nan] * 3, "no row is labelled"),
        ({}, [[1, 1], [1, np.nan], [2, 2]], "Row 1 has some targets"),
        ({"fade": -1}, [1, 2, 3], "fade"),
        ({"projection": "som"}, [1, 2, 3], "projection"),
        ({"network": "rbf"}, [1, 2, 3], "network"),
        ({"standardize": "yes"}, [1, 2, 3], "standardize"),
    ],
)
def test_bad_input_names_its_cause(settings, target, message):
    with pytest.raises(InputError, match=message):
        SOMRBFRegressor(**settings).fit(np.eye(3), target)
