import numpy as np
from scipy.stats import median_abs_deviation

from turgor.core.robust import robust_sd


def test_it_is_scipys_scaled_median_absolute_deviation():
    values = np.random.default_rng(0).normal(5, 2, (99, 3))
    np.testing.assert_allclose(robust_sd(values), median_abs_deviation(values, scale="normal"), rtol=0.002)


def test_deviations_can_be_from_a_known_centre():
    assert robust_sd(np.array([9.0, 10.0, 500.0]), centre=0) == 14.8
