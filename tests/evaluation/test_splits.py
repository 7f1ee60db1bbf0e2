import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from somrbf import InputError
from somrbf.evaluation.splits import Structure, split_rows


@given(st.integers(0, 999), st.integers(2, 6), st.booleans(), st.booleans())
def test_no_input_group_or_later_time_leaks_into_training(seed, folds, with_groups, with_times):
    random = np.random.default_rng(seed)
    groups, times = random.integers(30, size=200), random.integers(60, size=200).astype(float)
    structure = Structure(
        random.integers(150, size=200),
        random.uniform(size=200) < 0.8,
        groups if with_groups else None,
        times if with_times else None,
    )
    tested = []
    for fold in range(folds):
        train, test = split_rows(structure, folds, fold, seed)
        assert len(test) and structure.labelled[test].all() and structure.labelled[train].any()
        assert not set(structure.duplicates[train]) & set(structure.duplicates[test])
        assert not with_groups or not set(groups[train]) & set(groups[test])
        assert not with_times or times[train].max() < times[test].min()
        tested += list(test)
    assert len(tested) == len(set(tested))
    assert with_groups or with_times or len(tested) == structure.labelled.sum()


def test_folds_are_even_and_differ_between_seeds():
    structure = Structure(np.arange(103), np.ones(103, bool))
    assert {len(split_rows(structure, 5, fold, 0)[1]) for fold in range(5)} == {20, 21}
    assert len(set(split_rows(structure, 5, 0, 0)[1]) & set(split_rows(structure, 5, 0, 1)[1])) < 12


def test_batches_that_all_repeat_one_design_can_still_be_split():
    structure = Structure(np.tile(np.arange(20), 10), np.ones(200, bool), np.repeat(np.arange(10), 20))
    train, test = split_rows(structure, 5, 0, 0)
    assert (len(train), len(test)) == (8 * 16, 2 * 4)


def test_too_few_groups_for_the_folds_is_named():
    with pytest.raises(InputError, match="5 folds need as many groups, but there are only 3"):
        split_rows(Structure(np.arange(30), np.ones(30, bool), np.arange(30) % 3), 5, 0, 0)
