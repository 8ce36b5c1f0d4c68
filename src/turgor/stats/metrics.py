"""Metrics from sums that add up over plants, so that leaving a plant out is one subtraction."""

import numpy as np

from turgor.core.target import Target


def plant_sums(truth: np.ndarray, predicted: np.ndarray, plants: np.ndarray, target: Target) -> np.ndarray:
    """A row per plant: its flattened confusion matrix, or the moments of its values and errors."""
    plant_of = np.unique(plants, return_inverse=True)[1]
    if target.is_value:
        error, centred = predicted - truth, truth - truth.mean()
        moments = (np.ones(len(truth)), centred, centred**2, error, np.abs(error), error**2)
        return np.column_stack([np.bincount(plant_of, moment) for moment in moments])
    sums = np.zeros((plant_of.max() + 1, target.width**2))
    np.add.at(sums, (plant_of, truth * target.width + predicted), 1)
    return sums


def metrics(sums: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    """Each metric, for each row of `sums`."""
    if target.is_value:
        count, total, squares, error, absolute, squared = np.moveaxis(sums, -1, 0)
        spread = squares - total**2 / count
        return {
            "r2": 1 - _ratio(squared, np.where(spread > 1e-9 * squares, spread, 0), 1.0),
            "rmse": np.sqrt(squared / count),
            "mae": absolute / count,
            "bias": error / count,
        }
    confusion = _confusion(sums, target)
    true, called, count = confusion.sum(-1), confusion.sum(-2), sums.sum(-1)
    right = np.trace(confusion, axis1=-2, axis2=-1)
    apart = np.abs(np.subtract.outer(*[np.arange(target.width)] * 2))
    by_chance = true[..., :, None] * called[..., None, :] / count[..., None, None]
    # Gorodkin's R_K, which is Matthews' coefficient for two classes.
    spread = np.sqrt((count**2 - (true**2).sum(-1)) * (count**2 - (called**2).sum(-1)))
    per_class = class_metrics(sums, target)

    def mean_of(name: str) -> np.ndarray:
        return (np.nan_to_num(per_class[name]) * (true > 0)).sum(-1) / (true > 0).sum(-1)

    found = {
        "mcc": _ratio(right * count - (true * called).sum(-1), spread, 0.0),
        "accuracy": right / count,
        "balanced_accuracy": mean_of("sensitivity"),
        **{name: mean_of(name) for name in ("precision", "sensitivity", "specificity", "f1")},
    }
    # With two classes, any order gives the same kappa.
    if target.kind == "ordered" or target.width == 2:
        found["kappa"] = 1 - _ratio((confusion * apart**2).sum((-2, -1)), (by_chance * apart**2).sum((-2, -1)), 1.0)
    if target.kind == "ordered":
        found["within_one"] = (confusion * (apart <= 1)).sum((-2, -1)) / count
    return found


def class_metrics(sums: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    """Each class against the rest, along the last axis: the peach paper's equations 1 to 5. NaN where undefined."""
    confusion = _confusion(sums, target)
    tp = np.diagonal(confusion, axis1=-2, axis2=-1)
    fp, fn = confusion.sum(-2) - tp, confusion.sum(-1) - tp
    tn = sums.sum(-1, keepdims=True) - tp - fp - fn
    return {
        "sensitivity": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "precision": _ratio(tp, tp + fp),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }


def overall_metrics(truth: np.ndarray, predicted: np.ndarray, target: Target) -> dict[str, float]:
    """Each metric over all the rows, with no interval."""
    (sums,) = plant_sums(truth, predicted, np.zeros(len(truth)), target)
    return {name: float(value) for name, value in metrics(sums, target).items()}


def headline(truth: np.ndarray, predicted: np.ndarray, target: Target) -> float:
    """The one metric that sums up this kind of target: MCC, quadratic kappa or R2."""
    return overall_metrics(truth, predicted, target)[target.headline]


def calibration_error(probabilities: np.ndarray, truth: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error of the likeliest class, over bins of equal width."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    gaps = np.bincount(np.minimum((confidence * bins).astype(int), bins - 1), right - confidence)
    return float(np.abs(gaps).sum() / len(truth))


def _confusion(sums: np.ndarray, target: Target) -> np.ndarray:
    return sums.reshape(*sums.shape[:-1], target.width, target.width)


def _ratio(above: np.ndarray, below: np.ndarray, undefined: float = np.nan) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), undefined), where=below > 0)
