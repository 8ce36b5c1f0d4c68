"""Values that no plant gave: a code such as -999, or a slip of the unit."""

import numpy as np
import pandas as pd

_MOST_INTERQUARTILE_RANGES = 20


def is_wild(values: np.ndarray, plant_days: pd.DataFrame) -> np.ndarray:
    """`plant_days` has each value's `within`, `arm` and `day`.

    A wild value is far from all the others, and also from its own treatment's on its day, so no effect of a treatment
    is wild. Far is 20 interquartile ranges, and more than the size of a usual value.
    """
    series = pd.Series(values, plant_days.index)
    # A chance or a share may rightly leap from 0 to 1.
    if series.dropna().between(0, 1).all():
        return np.zeros(len(values), bool)
    of_part = series.groupby(plant_days["within"])
    median = of_part.transform("median")
    interquartile_range = of_part.transform("quantile", 0.75) - of_part.transform("quantile", 0.25)
    far = np.maximum(_MOST_INTERQUARTILE_RANGES * interquartile_range, median.abs())
    own_median = series.groupby([plant_days[name] for name in ("within", "arm", "day")]).transform("median")
    is_far = ((series - median).abs() > far) & ((series - own_median).abs() > np.maximum(far, own_median.abs()))
    return (is_far & (interquartile_range > 0)).to_numpy()
