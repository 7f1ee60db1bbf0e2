"""Each kernel, derivative and closed form against its naive twin."""

from dataclasses import asdict, replace

import naive_auto as naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import boxcox

from somrbf.auto import cholesky
from somrbf.auto.atlas import CellSize, build_atlas
from somrbf.auto.blend import Candidate, blend_weights, weigh
from somrbf.auto.cells import fit_cells, join_cells
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Covariance
from somrbf.auto.distance import Distance, _Objective, neighbouring_blocks
from somrbf.auto.gates import Gates
from somrbf.auto.held_out import held_out
from somrbf.auto.likelihood import Block, likelihood
from somrbf.auto.limits import Limited, limit_if_better
from somrbf.auto.linear import LinearModel, fit_linear_models
from somrbf.auto.powers import Poles, PowerTransform, Transformed
from somrbf.core.training_set import TrainingSet

SIZES = {"amplitudes": 7, "sharpness": 3, "scales": 4, "mixing": 3, "shares": 3, "rates": 3, "scatter": 2}
SIZES |= {"trend": 4, "weighting": 1}
# A product's shares stop this far short of 1.
SHARES = 1e-5


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(params=["stepped", "smooth"])
def covariance(random, request):
    fields = {name: 0.3 * random.normal(size=size) for name, size in SIZES.items()}
    fields["trend"] -= 4  # So that no covariance is near zero.
    return Covariance(**fields, smooth=request.param == "smooth")


@pytest.fixture
def training(random):
    rows = random.normal(size=(150, 4))
    targets = np.sin(rows[:, 0]) + 0.1 * random.normal(size=150)
    return TrainingSet(rows, targets, random.integers(1, 3, 150) * 1.0, random.integers(0, 40, 150))


@pytest.fixture
def coordinates(training, random):
    plain = Coordinates.of(np.eye(4) + 0.2 * random.normal(size=(4, 4)), training.rows, warped=3)
    return replace(plain, bends=0.4 * random.normal(size=len(plain.bends)))


@pytest.mark.parametrize("count", [1, 63, 64, 65, 150])
def test_covariances_and_their_sums_match_the_formula(covariance, training, random, count):
    asked, some, weights = random.normal(size=(9, 4)), training.head(count), random.normal(size=count)
    expected = naive.covariances(covariance, asked, some.rows)
    assert_allclose(covariance.between(asked, some.rows), expected, rtol=SHARES)
    assert_allclose(
        covariance.sums(asked, covariance.terms(some.rows, weights)), expected @ weights, atol=SHARES
    )
    factor = covariance.factor(some)
    assert_allclose(factor @ factor.T, naive.covariance(covariance, some), rtol=SHARES)


@pytest.mark.parametrize("size", [1, 100, 101, 333])
def test_a_triangle_is_inverted_within_a_larger_matrix(random, size):
    matrix = np.asfortranarray(np.tril(random.normal(size=(400, 400))) + 30 * np.eye(400))
    expected = np.linalg.inv(matrix[-size:, -size:])
    assert_allclose(cholesky.invert(matrix[-size:, -size:]), expected, atol=1e-13)


def test_an_indefinite_matrix_is_reported():
    assert not cholesky.decompose(np.asfortranarray([[1.0, 2.0], [2.0, 1.0]]))


@pytest.mark.parametrize("name", [*SIZES, "bends"])
def test_the_likelihood_and_its_derivatives_match_differences(covariance, coordinates, training, name):
    parts = [training.head(70), training.subset(np.arange(70, 100))]
    targets, start = [part.targets for part in parts], (asdict(covariance) | asdict(coordinates))[name]

    def covariances(values):
        warps = replace(coordinates, bends=values) if name == "bends" else coordinates
        own = covariance if name == "bends" else replace(covariance, **{name: values})
        return [naive.covariance(own, replace(part, rows=warps.apply(part.rows))) for part in parts]

    blocks = []
    for part in parts:
        moves = coordinates.pieces(coordinates.unwarped(part.rows)[0]) * coordinates.slopes
        blocks.append(Block(replace(part, rows=coordinates.apply(part.rows)), moves))
    found = likelihood(covariance, blocks, ["coordinates" if name == "bends" else name])
    assert found.value == pytest.approx(naive.log_likelihood(covariances(start), targets), abs=1e-4)
    slopes = naive.differences(lambda values: naive.log_likelihood(covariances(values), targets), start)
    assert_allclose(found.gradient, slopes, atol=1e-4)

    y, inverse = np.concatenate(targets), np.linalg.inv(block_diag(*covariances(start)))
    responses = naive.differences(lambda values: block_diag(*covariances(values)) @ inverse @ y, start)
    misfit, fits = y @ inverse @ y, y @ inverse @ responses
    information = (responses.T @ inverse @ responses - np.outer(fits, fits) / misfit) * len(y) / (2 * misfit)
    assert_allclose(found.information, information, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["amplitudes", "scales", "mixing", "shares"])
def test_the_likelihood_of_several_columns_is_that_of_each_with_one_variance(
    covariance, training, random, name
):
    targets, start = random.normal(size=(len(training), 3)), getattr(covariance, name)

    def plain(values):
        matrices = [naive.covariance(replace(covariance, **{name: values}), training)] * 3
        return naive.log_likelihood(matrices, list(targets.T)) / 3

    block = Block(replace(training, targets=targets), np.zeros((len(training), 0, 0)))
    found = likelihood(covariance, [block], [name])
    assert found.value == pytest.approx(plain(start), abs=1e-4)
    assert_allclose(found.gradient, naive.differences(plain, start), atol=1e-4)


def test_the_derivatives_by_the_powers_match_differences(covariance, training):
    positive = replace(training, rows=np.exp(training.rows / 2), targets=np.exp(training.targets))
    poles = Poles(np.zeros(4), np.zeros(1))
    inputs, target = poles.of_inputs(positive, 0.5), poles.of_target(positive, 0.5)
    start = Distance(
        Coordinates.of(np.eye(4), inputs.apply(positive.rows), room=2), covariance, inputs, target
    )
    objective = _Objective(positive, start, {"coordinates", "target"})

    def at(powers):
        return objective({"coordinates": powers[:4], "target": powers[4:]})

    powers = np.array([0.0, 1.0, -0.7, 0.3, 0.4])
    assert_allclose(at(powers).gradient, naive.differences(lambda each: at(each).value, powers), atol=1e-4)


@pytest.mark.parametrize("power", [-1, 0, 0.5, 2])
@pytest.mark.parametrize("side", [1, -1])
def test_a_power_can_be_undone_and_goes_on_straight_beyond_its_rows(random, power, side):
    values = side * np.exp(random.normal(size=(200, 1)))
    transform = PowerTransform.of(values, np.zeros(1), power)
    images, plain = transform.apply(values), boxcox(np.abs(values), power)
    assert_allclose(images, (plain - plain.mean()) / plain.std(), atol=1e-9)
    asked = np.linspace(-100, 100, 401)[:, None]
    assert_allclose(transform.undo(transform.apply(asked)), asked, atol=1e-8)
    slopes = naive.differences(transform.apply, asked)[:, 0]
    assert_allclose(transform.slopes(asked), slopes, rtol=1e-4)


@pytest.mark.parametrize("grouped", [False, True])
def test_held_out_errors_are_those_of_refitting(covariance, training, grouped):
    training = training if grouped else replace(training, groups=None)
    matrix = naive.covariance(covariance, training)
    found = held_out(covariance.factor(training), np.linalg.solve(matrix, training.targets), training.groups)
    expected = naive.held_out(
        matrix, training.targets, training.groups if grouped else np.arange(len(training))
    )
    assert_allclose(found, expected, atol=SHARES)


def test_the_planes_errors_are_those_of_refitting(training):
    slopes = np.array([1.0, -2.0, 0.0, 3.0])
    exact = TrainingSet(training.rows, 5 + training.rows @ slopes, training.weights, None)
    mean, ridge = fit_linear_models(exact, np.ones(len(training), bool))
    others = [
        np.average(np.delete(exact.targets, i), weights=np.delete(training.weights, i)) for i in range(150)
    ]
    assert_allclose(mean.errors, exact.targets - others)
    assert_allclose(ridge.member.slopes, slopes, atol=1e-9)
    assert_allclose(ridge.errors, 0, atol=1e-9)


def test_straight_warps_change_nothing_and_bent_ones_keep_the_order(coordinates, training):
    straight = replace(coordinates, bends=0 * coordinates.bends).apply(training.rows)
    along = training.rows @ coordinates.axes
    assert_allclose(straight, (along - along.mean(axis=0)) / along.std(axis=0), atol=1e-12)
    assert (np.argsort(coordinates.apply(training.rows), axis=0) == np.argsort(along, axis=0)).all()


def test_blocks_are_even_and_compact(random):
    places = random.uniform(size=(1000, 2))
    blocks = neighbouring_blocks(places, 7)
    assert sorted(np.concatenate(blocks)) == list(range(1000))
    assert np.ptp([len(block) for block in blocks]) <= 1
    assert max(places[block].var(axis=0).sum() for block in blocks) < places.var(axis=0).sum() / 3


@pytest.mark.parametrize("cells", [2, 64, 150])
def test_gate_weights_match_a_root_finder(random, cells):
    gates = Gates(random.normal(size=(3, 3)), random.normal(size=(cells, 3)), overlap=0.7)
    asked = np.vstack([random.normal(size=(200, 3)), 1e3 * random.normal(size=(5, 3))])
    shares, found = gates.shares(asked), np.zeros((205, cells))
    found[shares.rows, shares.cells] = shares.weights
    assert_allclose(found, naive.gate_weights(gates, asked), atol=1e-7)


def test_gates_serve_more_pairs_than_one_buffer_holds(random):
    shares = Gates(np.eye(2), random.normal(size=(30, 2)), 1.0).shares(random.normal(size=(70_000, 2)))
    assert_allclose(shares.blend(np.ones(len(shares.rows))), np.ones(70_000))


@pytest.fixture
def patchwork(covariance, coordinates, training):
    is_validation = np.arange(len(training)) < 40
    atlas = build_atlas(
        training.rows, is_validation, Distance(coordinates, covariance), CellSize(25, 50, 1, 3), 0
    )
    placed = replace(training, rows=atlas.coordinates)
    cells = fit_cells(placed, is_validation, atlas.members, atlas.starts, covariance, 1, 0)
    return join_cells(coordinates, atlas, is_validation, [cells])


def test_an_atlas_holds_a_group_out_of_every_cell(patchwork, covariance, training):
    member, errors, _ = patchwork
    placed, expected = replace(training, rows=member.atlas.coordinates), np.zeros(len(training))
    weights = naive.gate_weights(member.atlas.gates, placed.rows)
    for cell, own in enumerate(np.split(member.atlas.members, member.atlas.starts[1:-1])):
        rows = placed.subset(own)
        local = naive.held_out(naive.covariance(covariance, rows), rows.targets, rows.groups)[0]
        expected[own] += weights[own, cell] * local
    assert_allclose(errors, expected[:40], atol=SHARES)


def bending(columns, power):
    return PowerTransform.of(
        np.linspace(-2, 2, 9)[:, None].repeat(columns, axis=1), np.full(columns, -3.0), power
    )


@pytest.mark.parametrize(
    "wrap",
    [lambda f: f, lambda f: Limited(f, -0.2, 0.3), lambda f: Transformed(f, bending(4, 0.5), bending(1, 0))],
)
def test_gradients_match_differences_within_cells_between_them_and_beyond(patchwork, random, wrap):
    member, asked = wrap(patchwork[0]), 2 * random.normal(size=(200, 4))
    assert_allclose(member.gradient(asked), naive.differences(member.predict, asked, 1e-7), atol=1e-5)


def test_the_gradient_has_no_jump_at_a_border(patchwork):
    smooth = patchwork[0].covariances.amplitudes.copy()
    smooth[:, [0, 3]] = -np.inf
    member = replace(patchwork[0], covariances=replace(patchwork[0].covariances, amplitudes=smooth))
    jumps = []
    for count in (2_000, 20_000):
        line = np.linspace(-1.5, 1.5, count)[:, None] * np.ones(4)
        jumps.append(np.abs(np.diff(member.gradient(line), axis=0)).max())
    assert len(np.unique(member.atlas.gates.shares(member.coordinates.apply(line)).cells)) > 2
    assert jumps[1] < jumps[0] / 8


def test_blend_weights_minimise_the_error_on_the_simplex(random):
    errors = random.normal(size=(50_000, 4)) * [1, 1.3, 2, 1] + random.normal(size=(50_000, 1)) * [1, 1, 0, 3]
    products, total = errors.T @ errors / len(errors), {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = minimize(lambda w: w @ products @ w, np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints=total)
    assert_allclose(blend_weights(errors, np.zeros(4), np.ones(len(errors))), best.x, atol=2e-3)


def test_a_member_pays_for_its_freedom(random):
    errors = random.normal(size=(200, 1)) * [1, 0.9]
    assert blend_weights(errors, np.array([0, 0]), np.ones(200)).tolist() == [0, 1]
    assert blend_weights(errors, np.array([0, 0.3]), np.ones(200)).tolist() == [1, 0]


@pytest.mark.parametrize("side", [1, -1])
def test_the_logarithm_makes_a_log_normal_target_normal(random, side):
    def logarithm(targets):
        training = TrainingSet(np.zeros((2000, 1)), targets, np.ones(2000), None)
        return Poles(np.zeros(1), np.zeros(1)).of_skewed_target(training)

    normal = random.normal(size=2000)
    targets = side * np.exp(normal) / np.exp(normal).std()
    assert np.corrcoef(logarithm(targets).apply(targets), normal)[0, 1] > 0.999
    assert logarithm(normal) is None


def test_only_a_member_that_overshoots_is_limited():
    targets, is_validation, plane = np.linspace(0, 1, 50), np.ones(50, bool), LinearModel(np.ones(1), 0.0)
    exact, wild = (Candidate("", plane, np.where(np.arange(50) == 7, size, 1e-6), 0) for size in (0, 5))
    assert limit_if_better(exact, targets, is_validation).member is plane
    assert limit_if_better(wild, targets, is_validation).member.predict(np.array([[9.0]])) < 1.1


def test_the_mean_does_not_offset_one_overshoot_at_the_cost_of_every_other_row(random):
    close = np.r_[-2.0, 1e-4 * random.normal(size=39)]
    coarse = np.r_[6.0, 0.3 * random.normal(size=39)]
    candidates = [Candidate("", None, errors, 0.0) for errors in (coarse, close)]
    assert blend_weights(np.c_[coarse, close], np.zeros(2), np.ones(40))[0] > 0.1
    assert weigh(candidates, np.ones(40), by_evidence=True).tolist() == [0, 1]
