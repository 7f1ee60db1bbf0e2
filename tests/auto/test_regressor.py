import naive_auto as naive
import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from somrbf import AutoRBFRegressor, InputError, load, save
from somrbf.auto import networks
from somrbf.auto.plan import fit_auto
from somrbf.core.plans import Wait
from somrbf.storage.tree import from_parquet, from_tree, to_parquet, to_tree
from somrbf.synthetic.functions import FUNCTIONS
from somrbf.synthetic.manifolds import embed


def fitted(X, y, effort=2, **options):
    return AutoRBFRegressor(effort, random_state=0).fit(X, y, **options)


def waves(rows, columns=3, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] / 2 + noise * random.normal(size=rows)


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


@pytest.fixture(scope="module")
def noisy():
    return fitted(*waves(600, noise=0.1))


def test_it_follows_scikit_learn():
    check_estimator(AutoRBFRegressor(effort=1), on_skip=None)


def test_a_smooth_function_is_learned_to_many_digits():
    assert error(fitted(*waves(200)), *waves(500, seed=1)) < 1e-8


def test_noise_is_averaged_away_and_the_held_out_error_is_honest(noisy):
    assert error(noisy, *waves(2000, seed=1)) < 0.1**2 / 6
    assert noisy.held_out_error_ == pytest.approx(error(noisy, *waves(2000, noise=0.1, seed=1)), rel=0.15)
    assert sum(noisy.members_.values()) == pytest.approx(1)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_their_share(noisy, coverage):
    X, y = waves(3000, noise=0.1, seed=1)
    lower, upper = noisy.predict_interval(X, coverage)
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(coverage, abs=0.04)


def test_intervals_widen_where_rows_are_few_or_noisy():
    X, y = waves(700, columns=2)
    y += np.where(X[:, 1] > 0, 0.1, 0.01) * np.random.default_rng(1).normal(size=700)
    lower, upper = fitted(X, y).predict_interval([[0, -1.5], [0, 1.5], [4, -1.5]])
    quiet, loud, outside = upper - lower
    assert loud > 3 * quiet
    assert outside > 3 * quiet


def test_importances_are_the_columns_shares_of_the_variance():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 4)) * [1, 1, 1, 0]
    importances = fitted(X, np.sign(X[:, 0]) + 3**0.5 * 2 * X[:, 1], effort=1).feature_importances_
    assert_allclose(importances, [0.2, 0.8, 0, 0], atol=0.04)


def test_units_and_the_order_of_rows_do_not_matter():
    (X, y), asked = waves(150, noise=0.1), waves(20, seed=1)[0]
    units, offsets = np.array([1e-100, 1e100, 1]), np.array([0, 0, 1e5])
    plain, wild = fitted(X, y), fitted((X * units + offsets)[::-1], (1e50 * y)[::-1])
    assert_allclose(wild.predict(asked * units + offsets) / 1e50, plain.predict(asked), atol=1e-5)
    assert_allclose(wild.gradient(asked * units + offsets) * units / 1e50, plain.gradient(asked), atol=1e-4)
    assert_allclose(plain.gradient(asked), naive.differences(plain.predict, asked, 1e-5), atol=1e-3)


def test_each_target_is_fitted_as_if_alone_with_its_own_labels():
    X, y = waves(80, noise=0.1)
    both = np.column_stack([y, np.where(np.arange(80) < 5, np.nan, X[:, 2] ** 2)])
    model = fitted(X, both)
    assert_array_equal(model.predict(X), np.column_stack([fitted(X, each).predict(X) for each in both.T]))
    assert model.gradient(X).shape == (80, 3, 2)
    assert [end.shape for end in model.predict_interval(X)] == [(80, 2)] * 2
    assert model.held_out_error_.shape == (2,) and len(model.members_) == 2


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (2, 1), (4, 2), (5, 1), (6, 30), (30, 300)])
def test_tiny_and_wide_tables_give_a_sound_fit(rows, columns):
    random = np.random.default_rng(0)
    X, y, asked = (
        random.normal(size=(rows, columns)),
        random.normal(size=rows),
        random.normal(size=(9, columns)),
    )
    model = fitted(X, y)
    assert np.abs(model.predict(asked) - y.mean()).max() <= 3 * np.ptp(y)
    assert np.isfinite([*model.predict_interval(asked), model.gradient(asked).sum(axis=1)]).all()


def test_constant_targets_and_columns_give_the_mean():
    X, y = waves(30)
    assert_array_equal(fitted(X, np.full(30, 0.1)).predict(X), 0.1)
    assert_allclose(fitted(np.ones((30, 2)), y).predict([[5, 5]]), y.mean())


def test_repeated_rows_do_not_vouch_for_each_other():
    X, y = waves(100, noise=0.3)
    once, thrice = fitted(X, y), fitted(np.tile(X, (3, 1)), np.tile(y, 3))
    assert thrice.held_out_error_ == pytest.approx(once.held_out_error_, rel=0.15)


def test_wild_cells_do_little_harm(noisy):
    X, y = waves(300, noise=0.1)
    X[:2, 0], y[2:6] = 1e9, [1e6, -300, 50, 50]
    assert error(fitted(X, y), *waves(500, seed=1)) < 0.01
    assert np.isfinite(noisy.predict([[1e300, -1e300, 0]])).all()


def test_a_rare_peak_is_not_taken_for_outliers():
    X, y = waves(600, columns=2, noise=0.1)
    peak = 40 * np.exp(-8 * (X**2).sum(axis=1))
    assert fitted(X, y + peak, effort=1).predict([[0, 0]]) == pytest.approx(40, rel=0.1)


@pytest.mark.parametrize(("rows", "slope"), [(200, 0), (200, 1), (20, 1)])
def test_it_is_never_clearly_worse_than_ridge(rows, slope):
    ratios = []
    for seed in range(4 if rows > 20 else 12):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows + 1000, 5))
        y = slope * X.sum(axis=1) + random.normal(size=len(X))
        models = fitted(X[:rows], y[:rows]), RidgeCV(np.logspace(-3, 4)).fit(X[:rows], y[:rows])
        ratios.append(np.divide(*(error(model, X[rows:], y[rows:]) for model in models)))
    assert np.mean(ratios) < 1.1


def test_irrelevant_columns_are_ignored():
    assert error(fitted(*waves(200, 20, noise=0.1)), *waves(500, 20, seed=1)) < 0.01


def test_with_groups_siblings_do_not_vouch_for_each_other():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 6)
    X = random.normal(size=(40, 4))[groups] + 0.01 * random.normal(size=(240, 4))
    y = random.normal(size=40)[groups]
    assert fitted(X, y).held_out_error_ < 0.05 * y.var()
    assert fitted(X, y, groups=groups.astype(str)).held_out_error_ > 0.8 * y.var()


def through_storage(value):
    tree = to_tree(value, lambda leaf, _: {"file": to_parquet(leaf)})
    return from_tree(tree, lambda stored: from_parquet(*stored["file"]))


def test_unlabelled_rows_unfold_a_roll(tmp_path):
    latent = np.random.default_rng(0).uniform(-10, 10, (3000, 2))
    X, y = embed("long_roll", latent, None), FUNCTIONS["roll_wave"](latent)
    model = fitted(X, np.where(np.arange(3000) < 40, y, np.nan))
    assert model.members_["projected"] > 0.5
    assert error(model, X, y) < error(fitted(X[:40], y[:40]), X, y) / 3
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X[:50]), model.predict(X[:50]))


def test_a_large_table_gives_one_model_on_any_cores_and_through_storage(tmp_path):
    (X, y), (asked, truth) = waves(3600, 2, noise=0.1), waves(500, 2, seed=1)
    plan, answer = fit_auto(X, y, None, effort=2, random_state=0), None
    with threadpool_limits(1), pytest.raises(StopIteration) as end:
        while True:
            if isinstance(request := plan.send(answer), Wait):
                answer = request.references
            else:
                answer = [
                    through_storage(call.function(*through_storage(call.arguments))) for call in request
                ]
    staged = AutoRBFRegressor(random_state=0)
    staged.model_, staged.n_features_in_ = end.value.value, 2
    with threadpool_limits(2):
        save(fitted(X, y), tmp_path / "model")
    model = load(tmp_path / "model")
    assert all("cells" in name for name in model.members_)
    assert_allclose(staged.predict_interval(asked), model.predict_interval(asked), atol=1e-9)
    assert error(model, asked, truth) < 0.1**2 / 20


def test_cells_learn_what_a_thin_sample_takes_for_noise(monkeypatch):
    monkeypatch.setattr(networks, "_LARGE", 5000)
    X = np.random.default_rng(0).uniform(-1, 1, (12_000, 2))
    y = np.sin(50 * X[:, 0]) * np.sin(50 * X[:, 1])
    assert error(fitted(X[:11_000], y[:11_000], effort=1), X[11_000:], y[11_000:]) < 0.01 * y.var()


def test_it_beats_boosting_on_a_real_table(shared):
    values = pq.read_table(shared / "data/clean/airfoil.parquet").to_pandas().to_numpy(float)
    test, train = np.split(np.random.default_rng(0).permutation(values), [300])
    boosting = 1.328  # baselines.csv
    assert error(fitted(train[:, :-1], train[:, -1]), test[:, :-1], test[:, -1]) < (0.85 * boosting) ** 2


def test_impossible_requests_get_one_line_errors(noisy):
    X, y = waves(10)
    with pytest.raises(InputError, match="effort is 7"):
        fitted(X, y, effort=7)
    with pytest.raises(InputError, match="No row is labelled"):
        fitted(X, y * np.nan)
    with pytest.raises(InputError, match="one group"):
        fitted(X, np.where(np.arange(10) < 9, y, np.nan), groups=np.arange(10) // 9)
    with pytest.raises(InputError, match="coverage is 90"):
        noisy.predict_interval(X, 90)


def test_the_score_counts_labelled_rows_only():
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    y = np.where(np.arange(60) % 3, X[:, 0] ** 2, np.nan)
    model, known = AutoRBFRegressor(effort=1, random_state=0).fit(X, y), ~np.isnan(y)
    assert model.score(X, y + 0.1) == pytest.approx(r2_score(y[known] + 0.1, model.predict(X[known])))


def test_a_large_tables_intervals_cover_and_widen_away_from_its_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(14_000, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + random.normal(0, 0.1, len(X))
    model = AutoRBFRegressor(effort=1, random_state=0).fit(X[:11_000], y[:11_000])
    lower, upper = model.predict_interval(X[11_000:])
    assert 0.87 < np.mean((lower <= y[11_000:]) & (y[11_000:] <= upper)) < 0.93
    assert np.ptp(model.predict_interval([[6.0, 6.0]])) > 2 * np.median(upper - lower)


def test_copies_of_some_rows_do_not_make_it_memorise_noise():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 4))
    y = X[:, 0] + random.normal(size=400)
    copied = np.r_[0:400, np.tile(np.arange(120), 2)]
    once, again = (AutoRBFRegressor(random_state=0).fit(X[rows], y[rows]) for rows in (np.r_[0:400], copied))
    assert np.std(once.predict(X) - again.predict(X)) < 0.03


DESIGNS = {
    "one category": np.eye(5),
    "two levels of three factors": np.indices((2, 2, 2)).reshape(3, -1).T.astype(float),
    "six settings": np.arange(6.0)[:, None],
    "two categories": np.array([np.r_[a, b] for a in np.eye(3) for b in np.eye(4)]),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_design_with_many_replicates_is_predicted_by_their_means(design, noise):
    random, settings = np.random.default_rng(0), DESIGNS[design]
    truth = random.normal(0, 3, len(settings))
    y = random.normal(truth.repeat(25), noise)
    model = AutoRBFRegressor(random_state=0).fit(settings.repeat(25, axis=0), y)
    np.testing.assert_allclose(model.predict(settings), truth, atol=0.2)
    near, step = settings + 0.1, 1e-6 * np.eye(settings.shape[1])[0]
    slopes = (model.predict(near + step) - model.predict(near - step)) / 2e-6
    np.testing.assert_allclose(model.gradient(near)[:, 0], slopes, atol=1e-4)


def test_replicates_of_pure_noise_change_nothing():
    X = DESIGNS["two categories"].repeat(3, axis=0)
    model = AutoRBFRegressor(random_state=0).fit(X, np.random.default_rng(0).normal(size=len(X)))
    assert model.predict(X).std() < 0.3


def test_replicates_within_one_group_do_not_pass_its_offset_on():
    random, groups = np.random.default_rng(0), np.arange(20).repeat(10)
    X, y = random.normal(size=(20, 3))[groups], random.normal(random.normal(size=20)[groups], 0.05)
    assert AutoRBFRegressor(random_state=0).fit(X, y, groups=groups).predict(X).std() < 0.5 * y.std()
