"""95% intervals with the plant as the unit: a jackknife's error, on a scale that suits each metric."""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from turgor.core.target import Target
from turgor.stats.evaluation import Estimate
from turgor.stats.metrics import class_metrics, metrics

_TAIL = 0.025
_FROM_MINUS_ONE = ("mcc", "kappa")


def intervals(sums: np.ndarray, target: Target, cross_validated: bool = False) -> dict[str, Estimate]:
    """Each metric, from the rows of `plant_sums`."""
    figures, inflation = metrics(jackknife(sums), target), _inflation(len(sums), cross_validated)
    if target.is_value:
        return _value_intervals(figures, sums, inflation)
    confusion = sums.reshape(len(sums), target.width, -1)
    of_class = np.count_nonzero(confusion.sum(axis=2), axis=0)
    # Where classes count equally, a rare one's few plants are most of the doubt.
    balanced = min(len(sums), np.count_nonzero(of_class) ** 2 / np.sum(1 / of_class[of_class > 0]))
    plants = {name: len(sums) if name in ("accuracy", "within_one") else balanced for name in figures}
    return {name: _bounded(name, each, plants[name], sums.sum(), inflation) for name, each in figures.items()}


def class_intervals(sums: np.ndarray, target: Target, cross_validated: bool = False) -> list[dict[str, Estimate]]:
    """The same for each class against the rest, without the metrics that are undefined."""
    confusion, figures, found = sums.reshape(len(sums), target.width, -1), class_metrics(jackknife(sums), target), []
    inflation = _inflation(len(sums), cross_validated)
    for code in range(target.width):
        true, called = confusion[:, code].sum(axis=1), confusion[..., code].sum(axis=1)
        bearing = {"sensitivity": true, "specificity": sums.sum(axis=1) - true, "precision": called}
        estimates = {}
        for name, each in figures.items():
            if np.isfinite(each[0, code]):
                rows = bearing.get(name, true + called)
                own = each[np.r_[True, (rows > 0) | (name == "mcc")], code]
                estimates[name] = _bounded(name, own, float(np.sum(rows > 0)), rows.sum(), inflation)
        found.append(estimates)
    return found


def jackknife(sums: np.ndarray) -> np.ndarray:
    """The total of `sums` over all plants, then without each plant in turn."""
    total = sums.sum(axis=0)
    return np.vstack([total, total - sums if len(sums) > 1 else total])


def t_interval(figures: np.ndarray, inflation: float = 1.0, least_variance: float = 0.0) -> Estimate:
    """A t interval, from a figure computed on each row of `jackknife`."""
    reach = _t(len(figures) - 1) * np.sqrt(inflation * max(_variance(figures), least_variance))
    return Estimate(float(figures[0]), float(figures[0] - reach), float(figures[0] + reach))


def _inflation(plants: int, cross_validated: bool) -> float:
    """Of a variance. Each fold's model is not the final one, and is further from it the fewer plants they have.

    The constant comes from simulation: see benchmarks/small_trials.py.
    """
    return min(1 + 6 / plants, 2) if cross_validated else 1.0


def _value_intervals(figures: dict[str, np.ndarray], sums: np.ndarray, inflation: float) -> dict[str, Estimate]:
    count, _, _, error, _, squared = sums.T
    # A few plants often lack the one that is far off, and then agree too well. The part of the squared error that is
    # the plants' own offsets varies at least as a chi-square does.
    offsets = np.sum(error**2 / count) / (squared.sum() or 1.0)
    chi_square = 2 * offsets**2 * np.sum(count**2) / count.sum() ** 2

    def logged(values: np.ndarray, least_variance: float, back: Callable[[float], float] = float) -> Estimate:
        found = t_interval(np.log(np.maximum(values, 1e-100)), inflation, least_variance)
        ends = sorted(back(values[0] * np.exp(np.clip(end - found.value, -9, 9))) for end in (found.low, found.high))
        return Estimate(back(values[0]), *ends)

    return {
        "r2": logged(1 - figures["r2"], chi_square, lambda unexplained: float(1 - unexplained)),
        "rmse": logged(figures["rmse"], chi_square / 4),
        "mae": logged(figures["mae"], chi_square / 4),
        "bias": t_interval(figures["bias"], inflation),
    }


def _bounded(name: str, figures: np.ndarray, plants: float, rows: float, inflation: float) -> Estimate:
    """Clopper and Pearson's interval, for as many independent rows as these are worth (Korn and Graubard 1998).

    It takes errors to show how far they come by the plant. The fewer there are, the more it is assumed that a plant's
    rows are all right or all wrong, so a faultless score is worth one row a plant.
    """
    least = -1 if name in _FROM_MINUS_ONE else 0
    shares = (figures - least) / (1 - least)
    share = float(np.clip(shares[0], 0, 1))
    # One over the number of independent rows: at most that of a row a plant, where errors come wholly by the plant.
    seen = _variance(shares) / (share * (1 - share) or 1.0)
    seen *= inflation ** np.sqrt(min(seen * plants, 1)) * (_t(len(figures) - 1) / ndtri(_TAIL)) ** 2
    errors = rows * min(share, 1 - share)
    worth = np.clip((errors + 1) / (errors * seen + 1 / plants), 1, rows)
    low = betaincinv(worth * share, worth * (1 - share) + 1, _TAIL) if share > 0 else 0
    high = betaincinv(worth * share + 1, worth * (1 - share), 1 - _TAIL) if share < 1 else 1
    return Estimate(float(figures[0]), float(least + (1 - least) * low), float(least + (1 - least) * high))


def _variance(figures: np.ndarray) -> float:
    left_out = figures[1:][np.isfinite(figures[1:])]
    return float((len(left_out) - 1) * left_out.var()) if len(left_out) else 0.0


def _t(plants: int) -> float:
    return float(stdtrit(max(plants - 1, 1), 1 - _TAIL))
