import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from somrbf import InputError, paired_test
from somrbf.evaluation.scores import compare_folds
from somrbf.evaluation.significance import holm
from somrbf.reports.beside_paper import published_cell

BASELINE, MODEL = np.random.default_rng(0).gamma(4, size=(2, 20)) + np.array([[0.7], [0]])


def test_the_t_test_is_scipys():
    ours, theirs = paired_test(BASELINE, MODEL), stats.ttest_rel(BASELINE, MODEL)
    assert_allclose([ours.statistic, ours.p, *ours.interval], [*theirs, *theirs.confidence_interval()])
    assert ours.gain == pytest.approx(BASELINE.mean() - MODEL.mean())


def test_the_signed_rank_test_is_scipys():
    assert paired_test(BASELINE, MODEL, "wilcoxon").p == pytest.approx(stats.wilcoxon(BASELINE, MODEL).pvalue)


def test_the_correction_widens_the_variance_by_the_share_of_test_rows():
    plain, corrected = (
        paired_test(BASELINE, MODEL),
        paired_test(BASELINE, MODEL, "corrected", n_train=80, n_test=20),
    )
    assert corrected.statistic == pytest.approx(plain.statistic / np.sqrt(1 + 20 * 20 / 80))
    assert corrected.p == pytest.approx(2 * stats.t.sf(abs(corrected.statistic), 19))


def test_the_papers_test_gives_its_published_p_values(shared):
    with (shared / "paper" / "andras-2014-tables.csv").open() as file:
        cells = list(csv.DictReader(file))
    differing = []
    for cell in cells:
        gain, sd, p = (float(cell[name]) for name in ("mean_gain", "sd", "p"))
        ours = paired_test(1e4 + gain + sd * np.tile([1, -1], 10), np.full(20, 1e4), "paper").p
        assert published_cell(cell["baseline"], cell["method"], cell["function"]) == (gain, sd, p)
        if ours != pytest.approx(p, rel=0.02, abs=2e-5):
            differing.append(cell["function"])
    assert len(cells) == 90
    # Their means are printed with too few digits.
    assert len(differing) <= 2 and set(differing) <= {"constant"}


def test_the_papers_test_calls_an_eighth_of_ties_significant_and_ours_a_twentieth():
    errors = np.random.default_rng(0).normal(10, 1, (4000, 2, 20))
    for method, rate in (("paper", 0.125), ("t", 0.05)):
        assert np.mean([paired_test(*pair, method).p < 0.05 for pair in errors]) == pytest.approx(
            rate, abs=0.015
        )


@pytest.mark.parametrize("method", ["t", "wilcoxon", "corrected"])
@pytest.mark.parametrize(
    ("baseline", "model"), [(MODEL, MODEL), (MODEL * (1 + 1e-15), MODEL), (1e-27 + 1e-30 * MODEL, 0 * MODEL)]
)
def test_identical_errors_and_rounding_are_a_tie(baseline, model, method):
    sizes = {"n_train": 4, "n_test": 1} if method == "corrected" else {}
    test = paired_test(baseline, model, method, **sizes)
    assert (test.gain, test.interval, test.statistic, test.p) == (0, (0, 0), 0, 1)


def test_a_real_gain_counts_in_small_units_and_without_any_spread():
    assert paired_test(1e-18 * BASELINE, 1e-18 * MODEL).p == pytest.approx(paired_test(BASELINE, MODEL).p)
    assert paired_test([1, 1, 1], [0, 0, 0]).p == 0


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2], [1]), {}, "equal length"),
        (([1], [2]), {}, "2 or more"),
        (([1, np.nan], [1, 2]), {}, "NaN"),
        ((["a", "b"], [1, 2]), {}, "must be numbers"),
        (([1, 2], [2, 1], "corrected"), {}, "needs n_train and n_test"),
        (([1, 2], [2, 1], "wilcoxon"), {"n_train": 4, "n_test": 1}, "independent repetitions"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        paired_test(*arguments, **options)


def test_holms_correction_steps_down():
    assert_allclose(holm([0.04, 0.01, 0.03, 0.005, 0.6]), [0.09, 0.04, 0.09, 0.025, 0.6])


def test_the_log_test_is_the_t_test_of_the_logarithms():
    ours, theirs = paired_test(BASELINE, MODEL, log=True), stats.ttest_rel(np.log(BASELINE), np.log(MODEL))
    assert_allclose([ours.statistic, ours.p, *ours.interval], [*theirs, *theirs.confidence_interval()])
    assert paired_test([0, 0, 0], [0, 0, 0], log=True, resolution=0).p == 1
    assert paired_test([1, 2, 4], [0, 0, 0], log=True).p < 0.001


def verdicts_on(errors):
    family = compare_folds({name: np.array(own, float) for name, own in errors.items()}, "t")
    return {(each["model"], each["baseline"]): each for each in family}


def test_a_steady_ratio_is_found_although_one_fold_is_far_harder():
    best, other = np.array([1, 2, 1.5, 3, 40]), np.array([4, 7, 6.5, 11, 170])
    assert paired_test(other, best).p > 0.2
    test = verdicts_on({"other": other, "best": best})["best", "other"]
    assert test["verdict"] == "better" and test["ratio"] == pytest.approx(stats.gmean(best / other))


def test_a_model_that_usually_wins_but_loses_overall_is_not_called_better():
    erratic = np.r_[MODEL[:-1] / 2, 30 * MODEL.max()]
    assert paired_test(MODEL, erratic, log=True).p < 0.1 and erratic.mean() > MODEL.mean()
    test = verdicts_on({"steady": MODEL, "erratic": erratic})["erratic", "steady"]
    assert (test["verdict"], test["p"]) == ("tie", 1)


def test_the_runner_up_pays_nothing_for_hopeless_models():
    noise = np.random.default_rng(0).uniform(0.9, 1.1, (4, 20))
    hopeless = {f"hopeless {at}": 100 * MODEL * each for at, each in enumerate(noise)}
    test = verdicts_on({"second": BASELINE, "best": MODEL, **hopeless})["best", "second"]
    assert test["p_adjusted"] == test["p"]


def test_picking_the_best_of_equal_models_makes_no_more_than_a_twentieth_of_false_verdicts():
    trials = np.random.default_rng(0).lognormal(size=(500, 4, 8))
    tests = [verdicts_on(dict(enumerate(errors))).values() for errors in trials]
    assert np.mean([any(each["p"] < 0.05 for each in own) for own in tests]) > 0.15
    assert np.mean([any(each["verdict"] != "tie" for each in own) for own in tests]) <= 0.05
