import numpy as np
import pytest
from scipy.signal import savgol_filter

from turgor.spectra.binning import Bins, binned
from turgor.spectra.savitzky_golay import savitzky_golay

X = np.random.default_rng(0).normal(size=(6, 25)).cumsum(axis=1)


@pytest.mark.parametrize("derivative", [0, 1, 2])
@pytest.mark.parametrize("window", [3, 7, 21])
def test_savitzky_golay_equals_scipys(window, derivative):
    expected = savgol_filter(X, window, 2, deriv=derivative)[:, window // 2 : -(window // 2)]
    np.testing.assert_allclose(savitzky_golay(X, window, derivative), expected, atol=1e-11)


@pytest.mark.parametrize(
    ("bins", "edges"), [(Bins.by_count(25, 4), [0, 6, 12, 18, 25]), (Bins.by_width(25, 10), [0, 10, 20, 25])]
)
def test_bins_average_their_bands(bins, edges):
    expected = np.column_stack([part.mean(axis=1) for part in np.split(X, edges[1:-1], axis=1)])
    for found in (bins.mean(X), bins.nanmean(X), X @ bins.matrix):
        np.testing.assert_allclose(found, expected)


def test_few_bands_stay_as_they_are():
    np.testing.assert_array_equal(binned(X), X)


def test_blanks_are_left_out_of_a_bin():
    found = Bins.by_width(4, 2).nanmean(np.array([[1, np.nan, np.nan, np.nan]]))
    np.testing.assert_array_equal(found, [[1, np.nan]])
