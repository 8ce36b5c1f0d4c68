"""A leaf's water as a percentage of watered plants', which cancels much of an instrument's and a species' bias."""

import numpy as np

# Under this an estimate is drier than any leaf that the model was fitted on, and no fit denominator.
_LEAST_G_M2 = 15.0
# The 90% error of one estimate beside another of its species and instrument, as a share of the reference.
_SHARE = 0.15
_UNCALIBRATED_SHARE = 0.25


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
    if not reference >= _LEAST_G_M2:
        return np.full((len(water_g_m2), 2), np.nan)
    percent = 100 * water_g_m2 / reference
    share = np.where(uncalibrated, _UNCALIBRATED_SHARE, _SHARE)
    margin = share * np.hypot(100, percent / np.sqrt(len(reference_g_m2)))
    return np.where((water_g_m2 >= _LEAST_G_M2)[:, None], np.column_stack([percent, margin]), np.nan)
