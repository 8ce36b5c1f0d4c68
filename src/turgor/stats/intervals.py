"""95% intervals with the plant as the unit: a jackknife's standard error, on a scale that suits each metric.

Here `replicates` are a metric's values on the rows of `jackknife`: with all plants, and then without each in turn.
"""

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from turgor.core.target import Target
from turgor.stats.evaluation import Estimate
from turgor.stats.metrics import class_metrics, metrics

INFLATION_PER_PLANT, MAX_INFLATION = 6, 2
"""Of `variance_inflation`. They were set by simulation: see benchmarks/small_trials.py."""

_TAIL = 0.025
_FROM_MINUS_ONE = ("mcc", "kappa")


def intervals(sums: np.ndarray, target: Target, cross_validated: bool = False) -> dict[str, Estimate]:
    """Each metric, from the rows of `plant_sums`."""
    plants = len(sums)
    replicates = metrics(jackknife(sums), target)
    inflation = variance_inflation(plants) if cross_validated else 1.0
    if target.is_value:
        return _value_intervals(replicates, sums, inflation)
    confusion = sums.reshape(plants, target.width, target.width)
    plants_per_class = np.count_nonzero(confusion.sum(axis=2), axis=0)
    plants_per_class = plants_per_class[plants_per_class > 0]
    # Where classes count equally, a rare one's few plants are most of the doubt.
    if_balanced = min(plants, len(plants_per_class) ** 2 / np.sum(1 / plants_per_class))
    estimates = {}
    for name, values in replicates.items():
        effective_plants = plants if name in ("accuracy", "within_one") else if_balanced
        estimates[name] = _binomial_interval(
            name, values, plants=effective_plants, rows=sums.sum(), inflation=inflation
        )
    return estimates


def class_intervals(sums: np.ndarray, target: Target, cross_validated: bool = False) -> list[dict[str, Estimate]]:
    """The same for each class against the rest, without the metrics that are undefined."""
    confusion = sums.reshape(len(sums), target.width, target.width)
    replicates = class_metrics(jackknife(sums), target)
    inflation = variance_inflation(len(sums)) if cross_validated else 1.0
    by_class = []
    for code in range(target.width):
        true, predicted = confusion[:, code].sum(axis=1), confusion[..., code].sum(axis=1)
        denominators = {"sensitivity": true, "specificity": sums.sum(axis=1) - true, "precision": predicted}
        estimates = {}
        for name, values in replicates.items():
            if not np.isfinite(values[0, code]):
                continue
            rows_per_plant = denominators.get(name, true + predicted)
            # Leaving out a plant with no such rows changes nothing, unless true negatives count too.
            matters = (rows_per_plant > 0) | (name == "mcc")
            estimates[name] = _binomial_interval(
                name,
                values[np.append(True, matters), code],
                plants=int(np.count_nonzero(rows_per_plant)),
                rows=rows_per_plant.sum(),
                inflation=inflation,
            )
        by_class.append(estimates)
    return by_class


def jackknife(sums: np.ndarray) -> np.ndarray:
    """The total of `sums` over all plants, then without each plant in turn."""
    total = sums.sum(axis=0)
    return np.vstack([total, total - sums if len(sums) > 1 else total])


def variance_inflation(plants: int) -> float:
    """For cross-validation: each fold's model is not the final one, and is further from it the fewer the plants."""
    return min(1 + INFLATION_PER_PLANT / plants, MAX_INFLATION)


def t_interval(replicates: np.ndarray, inflation: float = 1.0, least_variance: float = 0.0) -> Estimate:
    variance = inflation * max(_jackknife_variance(replicates), least_variance)
    margin = _t_quantile(replicates) * np.sqrt(variance)
    value = replicates[0]
    return Estimate(float(value), float(value - margin), float(value + margin))


def _value_intervals(replicates: dict[str, np.ndarray], sums: np.ndarray, inflation: float) -> dict[str, Estimate]:
    rows, _, _, error_sums, _, squared_errors = sums.T
    # A few plants often lack the one that is far off, and then agree too well. The share of the squared error that
    # lies between plants varies at least as a chi-square does.
    between_plants = np.sum(error_sums**2 / rows) / (squared_errors.sum() or 1.0)
    of_log_mse = 2 * between_plants**2 * np.sum(rows**2) / rows.sum() ** 2
    unexplained = _log_t_interval(1 - replicates["r2"], inflation, least_variance=of_log_mse)
    return {
        "r2": Estimate(1 - unexplained.value, 1 - unexplained.high, 1 - unexplained.low),
        "rmse": _log_t_interval(replicates["rmse"], inflation, least_variance=of_log_mse / 4),
        "mae": _log_t_interval(replicates["mae"], inflation, least_variance=of_log_mse / 4),
        "bias": t_interval(replicates["bias"], inflation),
    }


def _log_t_interval(replicates: np.ndarray, inflation: float, least_variance: float) -> Estimate:
    """For a metric that can't be negative. `least_variance` is that of its logarithm."""
    of_log = t_interval(np.log(np.maximum(replicates, 1e-100)), inflation, least_variance)
    factor = float(np.exp(min(of_log.high - of_log.value, 9)))
    value = float(replicates[0])
    return Estimate(value, value / factor, value * factor)


def _binomial_interval(name: str, replicates: np.ndarray, *, plants: float, rows: float, inflation: float) -> Estimate:
    """Clopper and Pearson's interval, for the effective sample size of these rows (Korn and Graubard 1998).

    It takes errors to show how far they cluster by plant. The fewer there are, the more it is assumed that a plant's
    rows are all right or all wrong, so a faultless score is worth one row a plant.
    """
    least = -1 if name in _FROM_MINUS_ONE else 0
    proportions = (replicates - least) / (1 - least)
    p = float(np.clip(proportions[0], 0, 1))
    # One over the effective sample size, by the jackknife. It is about 1 / plants where errors come wholly by plant.
    inverse_size = _jackknife_variance(proportions) / (p * (1 - p) or 1.0)
    clustering = np.sqrt(min(inverse_size * plants, 1))
    inverse_size *= inflation**clustering * (_t_quantile(replicates) / ndtri(_TAIL)) ** 2
    errors = rows * min(p, 1 - p)
    size = np.clip((errors + 1) / (errors * inverse_size + 1 / plants), 1, rows)
    low = betaincinv(size * p, size * (1 - p) + 1, _TAIL) if p > 0 else 0
    high = betaincinv(size * p + 1, size * (1 - p), 1 - _TAIL) if p < 1 else 1
    return Estimate(float(replicates[0]), float(least + (1 - least) * low), float(least + (1 - least) * high))


def _jackknife_variance(replicates: np.ndarray) -> float:
    left_out = replicates[1:][np.isfinite(replicates[1:])]
    return float((len(left_out) - 1) * left_out.var()) if len(left_out) else 0.0


def _t_quantile(replicates: np.ndarray) -> float:
    plants = len(replicates) - 1
    degrees_of_freedom = max(plants - 1, 1)
    return float(stdtrit(degrees_of_freedom, 1 - _TAIL))
