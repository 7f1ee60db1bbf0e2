import pickle

import naive_networks as naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from somrbf import InputError, RBFRegressor
from somrbf.core.training_set import TrainingSet
from somrbf.network import tuning
from somrbf.network.basis import FAMILIES
from somrbf.network.centres import given_centres
from somrbf.network.interpolation import interpolate
from somrbf.network.refinement import last_errors

METHODS = ["all", "random", "kmeans", "svm", "bsom"]


def smooth(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.5 * X[:, -1]


def table(rows=80, columns=3, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (rows, columns))
    return X, smooth(X) + random.normal(0, noise, rows)


def error_of(model, columns=3):
    X, y = table(300, columns, seed=99)
    return np.mean((model.predict(X) - y) ** 2)


X, Y = table()
NEW = table(25, seed=1)[0]
WIDTH = 0.35
# scipy's name, its ε, and the factor from our λ to its own.
SCIPY = {
    "gaussian": ("gaussian", 1 / (WIDTH * 2**0.5), 1),
    "multiquadric": ("multiquadric", 1 / WIDTH, 1 / WIDTH),
    "inverse_multiquadric": ("inverse_multiquadric", 1 / WIDTH, WIDTH),
    "thin_plate": ("thin_plate_spline", 1, 1),
    "linear": ("linear", 1, 1),
    "cubic": ("cubic", 1, 1),
    "quintic": ("quintic", 1, 1),
}


@pytest.mark.parametrize("degree", [None, 3])
@pytest.mark.parametrize("smoothing", [0, 0.3])
@pytest.mark.parametrize("kernel", SCIPY)
def test_predictions_agree_with_scipy(kernel, smoothing, degree):
    name, epsilon, factor = SCIPY[kernel]
    expected = RBFInterpolator(
        X, Y, kernel=name, epsilon=epsilon, smoothing=smoothing * factor, degree=degree
    )
    ours = RBFRegressor(kernel, width=WIDTH, smoothing=smoothing, degree=degree, standardize=False).fit(X, Y)
    assert_allclose(ours.predict(NEW), expected(NEW), atol=1e-9, rtol=0)


@pytest.mark.parametrize(("kernel", "nu"), [("exponential", 0.5), ("matern32", 1.5), ("matern52", 2.5)])
def test_matern_networks_are_gaussian_process_means(kernel, nu):
    expected = GaussianProcessRegressor(Matern(0.7, nu=nu), alpha=0.01, optimizer=None).fit(X, Y).predict(NEW)
    ours = RBFRegressor(kernel, width=0.7, smoothing=0.01, degree=-1, standardize=False).fit(X, Y)
    assert_allclose(ours.predict(NEW), expected, atol=1e-10)


@pytest.mark.parametrize("kernel", FAMILIES)
def test_no_smoothing_interpolates_at_a_tuned_width(kernel):
    assert_allclose(RBFRegressor(kernel, smoothing=0).fit(X, Y).predict(X), Y, atol=1e-6)


@pytest.mark.parametrize("kernel", ["thin_plate", "cubic"])
def test_a_higher_spline_interpolates_and_reproduces_its_polynomials(kernel):
    def cubic(X):
        return X[:, 0] ** 3 - X[:, 0] * X[:, 1] * X[:, 2]

    model = RBFRegressor(kernel, order=3, smoothing=0).fit(X, np.c_[cubic(X), Y])
    assert_allclose(model.predict(NEW)[:, 0], cubic(NEW), atol=1e-8)
    assert_allclose(model.predict(X)[:, 1], Y, atol=1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "multiquadric", "thin_plate"])
def test_the_rows_given_as_centres_are_the_same_as_all(kernel):
    settings = {"kernel": kernel, "width": 0.6, "smoothing": 0.05}
    given, everything = RBFRegressor(centres=X, **settings).fit(X, Y), RBFRegressor(**settings).fit(X, Y)
    assert_allclose(given.predict(NEW), everything.predict(NEW), atol=1e-8)
    assert_allclose(given.centres_, X)


def test_the_papers_network_is_least_squares_on_random_rows():
    model = RBFRegressor(centres="random", width="heuristic", smoothing=0, degree=-1, standardize=False).fit(
        X, Y
    )
    diameter = np.linalg.norm(X[:, None] - X, axis=2).max()
    assert model.width_ == pytest.approx(0.16 * diameter)
    assert len({tuple(centre) for centre in model.centres_} & {tuple(row) for row in X}) == 20
    expected = np.linalg.lstsq(naive.activations("gaussian", X, model.centres_, model.width_), Y)[0]
    assert_allclose(model.weights_, expected, atol=1e-9)


def test_neurons_of_several_widths_are_ridge_regression_over_many_passes():
    rows, y = table(45_000, noise=0.1)
    model = RBFRegressor(
        centres="kmeans", n_centres=6, width="heuristic", smoothing=3.0, standardize=False, random_state=0
    )
    model.fit(rows, y)
    design = [naive.activations("gaussian", each, model.centres_, model.width_) for each in (rows, NEW)]
    assert_allclose(model.predict(NEW), Ridge(3.0).fit(design[0], y).predict(design[1]), atol=1e-8)


def test_the_averaging_output_is_a_weighted_mean_even_far_away():
    model = RBFRegressor(
        centres=X[:9], output="average", width=0.5, smoothing=0, degree=-1, standardize=False
    ).fit(X, Y)
    design = naive.activations("gaussian", X, X[:9], 0.5)
    assert_allclose(model.weights_, np.linalg.lstsq(design / design.sum(axis=1)[:, None], Y)[0], atol=1e-9)
    assert model.predict([[1e4, 0, 0]])[0] == pytest.approx(model.weights_[X[:9, 0].argmax()])


@pytest.mark.parametrize("groups", [None, np.arange(40) % 7])
@pytest.mark.parametrize("settings", [{}, {"kernel": "thin_plate"}, {"centres": X[:8]}, {"degree": -1}])
def test_the_closed_form_held_out_error_equals_refitting(settings, groups):
    rows, y = table(40, noise=0.2)
    weights = np.random.default_rng(0).uniform(0.5, 2, 40)
    tuned = RBFRegressor(standardize=False, **settings).fit(rows, y, weights, groups=groups)
    width = 1.0 if np.isnan(tuned.width_) else tuned.width_
    fixed = RBFRegressor(standardize=False, width=width, smoothing=tuned.smoothing_, **settings)
    folds = LeaveOneOut() if groups is None else LeaveOneGroupOut()
    refitted = cross_val_predict(fixed, rows, y, groups=groups, cv=folds, params={"sample_weight": weights})
    assert tuned.held_out_error_ == pytest.approx(np.average((refitted - y) ** 2, weights=weights), rel=1e-5)


@pytest.mark.parametrize("rows", [300, 1600])
def test_tuning_is_near_the_best_of_a_grid_judged_on_test_rows(rows):
    data = table(rows, noise=0.1)
    grid = [RBFRegressor(width=w, smoothing=s).fit(*data) for w in (1, 2, 4) for s in (1e-5, 1e-3, 1e-1)]
    assert error_of(RBFRegressor().fit(*data)) < 1.5 * min(map(error_of, grid))


def test_groups_stop_tuning_from_memorising_subjects():
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(25), 8)
    rows = random.uniform(-1, 1, (25, 3))[subject] + random.normal(0, 0.01, (200, 3))
    y = random.normal(size=25)[subject]
    assert RBFRegressor().fit(rows, y).held_out_error_ < 0.05 * y.var()
    assert RBFRegressor().fit(rows, y, groups=subject).held_out_error_ > 0.7 * y.var()


@pytest.mark.parametrize("centres", METHODS)
def test_each_target_is_fitted_as_if_it_were_alone(centres):
    targets = np.c_[Y, 1e6 * np.random.default_rng(0).normal(size=len(Y)), np.ones(len(Y))]
    model = RBFRegressor(centres=centres, n_centres=10, random_state=0)
    alone = np.column_stack([model.fit(X, target).predict(NEW) for target in targets.T])
    assert_allclose(model.fit(X, targets).predict(NEW), alone, rtol=1e-5, atol=1e-5)
    assert model.gradient(NEW).shape == (25, 3, 3)


@pytest.mark.parametrize("centres", METHODS)
def test_weights_count_as_repeats(centres):
    rows, y = table(noise=0.1)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    model = RBFRegressor(centres=centres, n_centres=10, random_state=0)
    weighted = model.fit(rows, y, counts).predict(NEW)
    assert_allclose(model.fit(rows.repeat(counts, axis=0), y.repeat(counts)).predict(NEW), weighted)


def test_weights_divide_the_smoothing_as_in_scipy():
    weights = np.random.default_rng(0).uniform(0.1, 5, len(Y))
    ours = RBFRegressor("cubic", smoothing=0.2, standardize=False).fit(X, Y, weights)
    assert_allclose(ours.predict(NEW), RBFInterpolator(X, Y, kernel="cubic", smoothing=0.2 / weights)(NEW))


@pytest.mark.parametrize(
    "settings",
    [
        *({"kernel": kernel} for kernel in FAMILIES),
        {"kernel": "thin_plate", "order": 2},
        {"centres": "kmeans", "width": "heuristic"},
        {"centres": "random", "output": "average", "kernel": "matern32"},
        {"degree": 3},
    ],
)
def test_gradient_is_the_slope_in_the_original_units(settings):
    units = np.array([1, 30, 0.2])
    model = RBFRegressor(**{"width": 1.0, "smoothing": 1e-3, "random_state": 0} | settings).fit(
        X * units + 7, Y
    )
    rows = NEW * units + 7
    assert_allclose(model.gradient(rows), naive.slopes(model.predict, rows, 1e-6), rtol=1e-5, atol=1e-6)
    assert np.isfinite(model.gradient(X * units + 7)).all()


def test_gradient_descent_follows_the_plain_rule_and_records_both_errors():
    settings = {"centres": X[:6], "width": 0.5, "smoothing": 0, "degree": -1, "standardize": False}
    model = RBFRegressor(solver="gradient", learning_rate=0.3, steps=30, **settings)
    model.fit(X, Y, X_val=NEW, y_val=smooth(NEW))
    design, new = (naive.activations("gaussian", rows, X[:6], 0.5) for rows in (X, NEW))
    weights, curves = np.zeros(6), []
    for _ in range(30):
        weights -= 0.3 * 2 * design.T @ (design @ weights - Y) / len(Y)
        curves.append([np.mean((design @ weights - Y) ** 2), np.mean((new @ weights - smooth(NEW)) ** 2)])
    assert_allclose(model.weights_, weights)
    assert_allclose(np.c_[model.learning_error_, model.generalisation_error_], curves)


def test_gradient_descent_converges_to_the_direct_solution():
    settings = {"centres": X[:6], "width": 0.8, "smoothing": 0.5}
    descended = RBFRegressor(solver="gradient", steps=4000, **settings).fit(X, Y)
    assert_allclose(descended.predict(NEW), RBFRegressor(**settings).fit(X, Y).predict(NEW), atol=1e-7)


def test_gradient_descent_gets_a_width_that_it_can_learn_with():
    rows, y = make_friedman1(400, n_features=5, noise=1, random_state=0)
    model = RBFRegressor(solver="gradient").fit(rows[:200], y[:200])
    error = np.mean((model.predict(rows[200:]) - y[200:]) ** 2)
    assert error < 0.2 * y.var()
    assert 0.5 < model.held_out_error_ / error < 2


@pytest.mark.parametrize("kernel", ["gaussian", "thin_plate"])
def test_groups_that_all_repeat_one_design_can_be_fitted(kernel):
    model = RBFRegressor(kernel).fit(np.tile(X, (3, 1)), np.tile(Y, 3), groups=np.repeat([0, 1, 2], len(X)))
    assert model.score(NEW, smooth(NEW)) > 0.95


@pytest.mark.parametrize("columns", [3, 12])
def test_rows_repeated_up_to_rounding_do_not_vouch_for_each_other(columns):
    rows, y = table(150, columns, noise=0.2)
    twinned = RBFRegressor().fit(np.r_[rows, rows.round(4)], np.r_[y, y])
    assert error_of(twinned, columns) < 1.5 * error_of(RBFRegressor().fit(rows, y), columns)


def repeated_with_other_targets(X, y):
    return np.r_[X, X], np.r_[y + 0.1, y - 0.1]


AWKWARD = {
    "repeated rows": (lambda X: X, lambda X, y: (np.r_[X, X], np.r_[y, y])),
    "repeated inputs": (lambda X: X, repeated_with_other_targets),
    "nearly repeated inputs": (lambda X: X, lambda X, y: (np.r_[X, X + 1e-13], np.r_[y + 0.1, y - 0.1])),
    "constant column": (lambda X: np.c_[X, np.full(len(X), 3.0)], None),
    "collinear columns": (lambda X: np.c_[X, X[:, 0] - X[:, 1]], None),
    "wild units": (lambda X: X * [1e-9, 1e9, 1], None),
    "extreme units": (lambda X: X * [1e-200, 1e200, 1], None),
    "large offset": (lambda X: X + 1e9, None),
}


@pytest.mark.parametrize(
    "settings", [*({"centres": each} for each in METHODS), {"kernel": "thin_plate"}], ids=str
)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_a_sound_fit(case, settings):
    change, repeat = AWKWARD[case]
    rows, y = repeat(X, Y) if repeat else (X, Y)
    model = RBFRegressor(random_state=0, **settings).fit(change(rows), y)
    assert model.score(change(NEW), smooth(NEW)) > 0.9


@pytest.mark.parametrize("centres", METHODS)
def test_one_row_and_wide_tables_give_a_sound_fit(centres):
    model = RBFRegressor(centres=centres, random_state=0)
    assert_array_equal(model.fit([[1.0, 2.0]], [5.0]).predict([[1, 2], [9, 9]]), [5, 5])
    mixing = np.random.default_rng(0).normal(size=(3, 100))
    assert model.fit(X @ mixing, Y).score(NEW @ mixing, smooth(NEW)) > 0.9


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_the_targets_units_do_not_matter(scale, offset):
    rows, y = table(noise=0.1)
    moved = RBFRegressor().fit(rows, y * scale + offset).predict(NEW)
    assert_allclose((moved - offset) / scale, RBFRegressor().fit(rows, y).predict(NEW), atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "gauss"}, "must be one of: gaussian, multiquadric"),
        ({"centres": "grid"}, "must be one of: all, random"),
        ({"centres": "random", "n_centres": 0}, "n_centres is 0"),
        ({"centres": np.zeros((4, 2))}, "centres has 2 columns"),
        ({"width": -1}, "width is -1"),
        ({"smoothing": np.nan}, "smoothing is nan"),
        ({"order": 2}, "splines only"),
        ({"kernel": "cubic", "degree": 0}, "at least 1"),
        ({"kernel": "cubic", "output": "average"}, "needs a kernel that is positive"),
        ({"degree": 7}, "120 terms, but there are only 80 distinct rows"),
        ({"kernel": "quintic", "centres": "random", "n_centres": 5}, "needs more than 10 centres"),
        ({"width": 500.0, "smoothing": 0}, "ill-conditioned"),
        ({"solver": "gradient", "learning_rate": 100}, "diverges"),
    ],
)
def test_an_impossible_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        RBFRegressor(**settings).fit(*table(noise=0.1))


def test_a_job_that_cannot_fit_in_memory_is_refused_with_an_alternative():
    rows = np.arange(2_000_000.0)[:, None]
    with pytest.raises(InputError, match=r'needs 32,000.0 GB .* centres="kmeans"'):
        RBFRegressor().fit(rows, rows[:, 0])


def test_it_works_in_a_search_with_data_frames_and_through_pickle():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), RBFRegressor())
    search = GridSearchCV(pipeline, {"rbfregressor__kernel": ["linear", "gaussian"]}, cv=3).fit(frame, Y)
    assert search.best_params_ == {"rbfregressor__kernel": "gaussian"}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(frame), search.predict(frame))


@pytest.mark.parametrize("centres", ["all", "kmeans"])
def test_it_follows_the_conventions_of_scikit_learn(centres):
    check_estimator(RBFRegressor(centres=centres), on_skip=None)


@pytest.mark.parametrize(("kernel", "degree"), [("gaussian", -1), ("gaussian", 1), ("multiquadric", 0)])
def test_the_last_rows_errors_are_those_of_refitting_without_each(kernel, degree):
    random, blueprint = np.random.default_rng(0), RBFRegressor(kernel, degree=degree, width=0.8).blueprint()
    X = random.normal(size=(30, 3))
    rows = TrainingSet(X, np.c_[smooth(X), X[:, 0] ** 2], random.uniform(0.5, 2, 30), None)
    [centres] = given_centres(rows, None)
    others = (rows.subset(np.arange(30) != row) for row in range(25, 30))
    refits = [interpolate(blueprint.layer(centres, each), each, 0.05) for each in others]
    expected = rows.targets[25:] - [refit.predict(X[25:])[at] for at, refit in enumerate(refits)]
    assert_allclose(last_errors(blueprint.layer(centres, rows), rows, 0.05, 5), expected, atol=1e-9)


@pytest.mark.parametrize(("frequency", "noise"), [(2, 0.3), (25, 0.05)])
def test_refining_a_small_samples_choice_does_as_well_as_decomposing_all_rows(frequency, noise, monkeypatch):
    random = np.random.default_rng(1)
    X = random.random((2500, 2))
    y = np.sin(frequency * X[:, 0]) * np.cos(frequency * X[:, 1]) + noise * random.normal(size=2500)

    def error():
        return np.mean((RBFRegressor().fit(X[:500], y[:500]).predict(X[500:]) - y[500:]) ** 2)

    refined = error()
    monkeypatch.setattr(tuning, "_REFINED_ROWS", (0, 0))
    assert refined != error() and refined < 1.1 * error()
