"""A leaf's water as a percentage of watered plants', which cancels much of an instrument's and a species' bias."""

import numpy as np

LEAST_G_M2 = 10.0
"""No green leaf holds less. The driest that the model was fitted on held 15."""
# Among leaves of one species and instrument, an estimate's 90% error is a share of its water plus an offset.
# These were set by `benchmarks/leaf_water.py relative`.
_ERROR_SHARE = 0.21
_UNCALIBRATED_ERROR_SHARE = 0.24
_ERROR_OFFSET_G_M2 = 20
# An uncalibrated instrument may add this much to every leaf, or take it away. A ratio doesn't cancel that.
_UNCALIBRATED_BIAS_G_M2 = 55


def percent_of_reference(water_g_m2: np.ndarray, uncalibrated: np.ndarray, reference_g_m2: np.ndarray) -> np.ndarray:
    """For each leaf, its water as a percentage of the watered plants' mean, and half the width of its 90% range.

    Args:
        water_g_m2: The model's estimate for each leaf.
        uncalibrated: For each leaf, whether its instrument ends near 1000 nm.
        reference_g_m2: One estimate for each watered plant.

    Returns:
        A row for each leaf, with NaN where no honest percentage exists.
    """
    reference = float(np.mean(reference_g_m2))
    if not reference > LEAST_G_M2:
        return np.full((len(water_g_m2), 2), np.nan)
    ratio = water_g_m2 / reference
    share = np.where(uncalibrated, _UNCALIBRATED_ERROR_SHARE, _ERROR_SHARE)
    # A leaf that reads drier than the reference is no surer for that: it often reads too dry.
    of_leaf = share * (np.maximum(water_g_m2, reference) + _ERROR_OFFSET_G_M2)
    of_reference = ratio * share * (reference + _ERROR_OFFSET_G_M2) / np.sqrt(len(reference_g_m2))
    of_bias = (ratio - 1) * np.where(uncalibrated, _UNCALIBRATED_BIAS_G_M2, 0)
    margin_g_m2 = np.sqrt(of_leaf**2 + of_reference**2 + of_bias**2)
    # From an uncalibrated instrument, a range that reaches down to no water at all tells nothing.
    is_possible = water_g_m2 > np.where(uncalibrated, np.maximum(margin_g_m2, LEAST_G_M2), LEAST_G_M2)
    return np.where(is_possible[:, None], 100 * np.column_stack([water_g_m2, margin_g_m2]) / reference, np.nan)
