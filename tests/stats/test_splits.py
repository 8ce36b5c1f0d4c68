import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turgor.stats.splits import assign_folds, folds, merge_groups, thin_to_ratio


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=3, max_size=60), st.integers(0, 9))
def test_each_row_is_held_out_once_and_with_its_whole_plant(rows, seed):
    y, plants = np.array(rows).T
    splits = list(folds(y, plants, seed))
    assert len(splits) == min(5, len(set(plants)))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    assert not any(set(plants[train]) & set(plants[test]) for train, test in splits)


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_class_is_spread_over_the_folds(seed):
    plants = np.repeat(np.arange(50), 3)
    y = (plants < 5).astype(int)
    assert len(set(assign_folds(y, plants, seed)[y == 1])) == 5


def test_groups_are_merged_through_a_chain():
    assert merge_groups(np.array([0, 0, 1, 1, 2]), np.array([7, 8, 8, 9, 5])).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(("ratio", "counts"), [(1, [100, 100]), (10, [200, 20]), (50, [200, 4])])
def test_thinning_reaches_the_ratio_without_copies(ratio, counts):
    y = np.repeat([0, 1], [200, 100])
    rows = thin_to_ratio(y, ratio, seed=0)
    assert np.bincount(y[rows]).tolist() == counts
    assert len(set(rows)) == len(rows)
