"""Metrics from sums that add up over plants, so that leaving a plant out is one subtraction."""

import numpy as np

from turgor.core.target import Target

_CONFIDENCE_BINS = 10


def plant_sums(truth: np.ndarray, predicted: np.ndarray, plants: np.ndarray, target: Target) -> np.ndarray:
    """A row per plant: its flattened confusion matrix, or the sums of its values and errors."""
    plant_of = np.unique(plants, return_inverse=True)[1]
    if target.is_value:
        centred = truth - truth.mean()
        errors = predicted - truth
        terms = (np.ones(len(truth)), centred, centred**2, errors, np.abs(errors), errors**2)
        return np.column_stack([np.bincount(plant_of, term) for term in terms])
    sums = np.zeros((plant_of.max() + 1, target.width**2))
    np.add.at(sums, (plant_of, truth * target.width + predicted), 1)
    return sums


def metrics(sums: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    """Each metric, for each row of `sums`."""
    if target.is_value:
        return _value_metrics(sums)
    confusion = _confusion(sums, target)
    count = sums.sum(-1)
    true, predicted = confusion.sum(-1), confusion.sum(-2)
    right = np.trace(confusion, axis1=-2, axis2=-1)
    per_class = class_metrics(sums, target)

    def mean_over_classes(name: str) -> np.ndarray:
        present = true > 0
        return (np.nan_to_num(per_class[name]) * present).sum(-1) / present.sum(-1)

    # Gorodkin's R_K, which is Matthews' coefficient for two classes.
    covariance = right * count - (true * predicted).sum(-1)
    variances = (count**2 - (true**2).sum(-1)) * (count**2 - (predicted**2).sum(-1))
    values = {
        "mcc": _ratio(covariance, np.sqrt(variances), undefined=0.0),
        "accuracy": right / count,
        "balanced_accuracy": mean_over_classes("sensitivity"),
    }
    for name in ("precision", "sensitivity", "specificity", "f1"):
        values[name] = mean_over_classes(name)

    ranks = np.arange(target.width)
    ranks_apart = np.abs(ranks[:, None] - ranks)
    # With two classes, any order gives the same kappa.
    if target.kind == "ordered" or target.width == 2:
        by_chance = true[..., :, None] * predicted[..., None, :] / count[..., None, None]
        observed = (confusion * ranks_apart**2).sum((-2, -1))
        expected = (by_chance * ranks_apart**2).sum((-2, -1))
        values["kappa"] = 1 - _ratio(observed, expected, undefined=1.0)
    if target.kind == "ordered":
        values["within_one"] = (confusion * (ranks_apart <= 1)).sum((-2, -1)) / count
    return values


def _value_metrics(sums: np.ndarray) -> dict[str, np.ndarray]:
    count, values, squared_values, errors, absolute_errors, squared_errors = np.moveaxis(sums, -1, 0)
    sum_of_squares = squared_values - values**2 / count
    # Equal values can leave a trace of rounding, which is no variance to explain.
    sum_of_squares = np.where(sum_of_squares > 1e-9 * squared_values, sum_of_squares, 0)
    return {
        "r2": 1 - _ratio(squared_errors, sum_of_squares, undefined=1.0),
        "rmse": np.sqrt(squared_errors / count),
        "mae": absolute_errors / count,
        "bias": errors / count,
    }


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


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The expected calibration error of the likeliest class."""
    bin_of, confidence, right = confidence_bins(probabilities, truth)
    return float(np.abs(np.bincount(bin_of, right - confidence)).sum() / len(truth))


def confidence_bins(probabilities: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: its bin, of ten of equal width; the likeliest class's probability; and whether that is right."""
    confidence = probabilities.max(axis=1)
    bin_of = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)
    return bin_of, confidence, probabilities.argmax(axis=1) == truth


def _confusion(sums: np.ndarray, target: Target) -> np.ndarray:
    return sums.reshape(*sums.shape[:-1], target.width, target.width)


def _ratio(numerator: np.ndarray, denominator: np.ndarray, undefined: float = np.nan) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), undefined), where=denominator > 0)
