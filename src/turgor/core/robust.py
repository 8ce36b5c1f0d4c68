"""A measure of spread that outliers don't widen. SciPy has it too, but scipy.stats takes a second to import."""

import numpy as np

_SD_PER_MEDIAN_DEVIATION = 1.48  # in a normal distribution


def robust_sd(values: np.ndarray, centre: float | None = None) -> np.ndarray:
    """The standard deviation along the first axis, estimated from the median absolute deviation.

    Deviations are from the median, unless `centre` is given, such as 0 for residuals.
    """
    deviations = values - (np.median(values, axis=0) if centre is None else centre)
    return _SD_PER_MEDIAN_DEVIATION * np.median(np.abs(deviations), axis=0)
