"""A permutation test of whether predictions follow the labels, with the plant as the unit."""

from functools import lru_cache
from itertools import permutations
from math import factorial, lgamma, log

import numpy as np
from scipy.special import ndtr, stdtr

from turgor.stats.evaluation import SKILL_LEVEL, Scored

# Up to the first number of plants, every permutation is tried. Past the second, a normal approximation serves.
_FEW_PLANTS, _MANY_PLANTS = 8, 500
_PERMUTED_LABELS = 1_000_000
_LARGE_GROUP_ROWS, _FEWEST_LARGE_GROUPS = 20, 3


def p_value(scored: Scored, dates: np.ndarray | None = None) -> float:
    """One-sided, for the covariance between predictions and labels.

    The covariance has a part between plants and a part within each. The plants' mean labels are permuted, and the sign
    of each plant's own part is flipped at random. Every plant weighs the same, however often it was measured.
    With a code for each row's date, only what differs within dates counts.
    """
    plant_of = np.unique(scored.plants, return_inverse=True)[1]
    predicted, labels = _predicted(scored), _labels(scored)
    if dates is not None:
        _, predicted = _between_and_within(predicted, dates)
        _, labels = _between_and_within(labels, dates)
    predicted_between, predicted_within = _between_and_within(predicted, plant_of)
    labels_between, labels_within = _between_and_within(labels, plant_of)
    within = _plant_means(predicted_within * labels_within, plant_of).sum(axis=1)
    observed = np.sum(predicted_between * labels_between) + within.sum()
    plants = len(within)
    if plants > _MANY_PLANTS:
        variance_between = np.sum((predicted_between.T @ predicted_between) * (labels_between.T @ labels_between))
        variance = variance_between / (plants - 1) + within @ within
        return float(ndtr(-observed / np.sqrt(variance or 1.0)))

    orders, signs = _permutations_and_signs(plants)
    null_distribution = signs @ within
    for label_means, predicted_means in zip(labels_between.T, predicted_between.T, strict=True):
        null_distribution += label_means[orders] @ predicted_means
    p = max(float(np.mean(null_distribution >= observed - 1e-9 * abs(observed))), 1 / len(orders))

    large = _large_groups(scored)
    if large.any():
        slopes = within[large] / _plant_means(labels_within**2, plant_of).sum(axis=1)[large]
        p = min(p, _t_test_of_slopes(slopes))
    return p


def p_value_of_changes(scored: Scored) -> float:
    """As `p_value`, for the part within plants alone. Recognising a plant is no help there."""
    plant_of = np.unique(scored.plants, return_inverse=True)[1]
    _, predicted = _between_and_within(_predicted(scored), plant_of)
    _, labels = _between_and_within(_labels(scored), plant_of)
    within = _plant_means(predicted * labels, plant_of).sum(axis=1) * _has_several_labels(scored)
    _, signs = _permutations_and_signs(len(within))
    return float(np.mean(signs @ within >= within.sum() - 1e-9 * abs(within.sum())))


def plants_needed(scored: Scored) -> int | None:
    """Where even faultless predictions of so few plants would show no skill: how many it takes."""
    mean_labels = _plant_means(_labels(scored), np.unique(scored.plants, return_inverse=True)[1])
    plants_per_label = np.unique(mean_labels.round(9), axis=0, return_counts=True)[1].tolist()
    share_varying = _has_several_labels(scored).mean()
    if _large_groups(scored).any() or (len(plants_per_label) == 1 and not share_varying):
        return None
    while _log_least_p_value(plants_per_label, share_varying) > log(SKILL_LEVEL):
        plants_per_label[int(np.argmin(plants_per_label))] += 1
    needed = sum(plants_per_label)
    return needed if needed > len(mean_labels) else None


def _log_least_p_value(plants_per_label: list[int], share_varying: float) -> float:
    """The least p-value is one over the number of distinct permutations and signs."""
    plants = sum(plants_per_label)
    log_permutations = lgamma(plants + 1) - sum(lgamma(count + 1) for count in plants_per_label)
    return -(log_permutations + share_varying * plants * log(2))


@lru_cache(maxsize=1)
def _permutations_and_signs(plants: int) -> tuple[np.ndarray, np.ndarray]:
    """Orders of the plants, and a sign for each plant. The same number of plants always gets the same ones."""
    rng = np.random.default_rng(0)
    if plants <= _FEW_PLANTS:
        # With fewer plants each order comes several times, with other signs.
        orders = np.resize(list(permutations(range(plants))), (factorial(_FEW_PLANTS), plants))
    else:
        orders = rng.permuted(np.tile(np.arange(plants), (_PERMUTED_LABELS // plants, 1)), axis=1)
    return orders, rng.choice([-1.0, 1.0], orders.shape)


def _large_groups(scored: Scored) -> np.ndarray:
    """Where groups are few, as sites or species are: those with many rows and more than one label, if enough."""
    sizes = np.unique(scored.plants, return_counts=True)[1]
    large = (sizes >= _LARGE_GROUP_ROWS) & _has_several_labels(scored)
    if len(sizes) > _FEW_PLANTS or large.sum() < _FEWEST_LARGE_GROUPS:
        return np.zeros_like(large)
    return large


def _t_test_of_slopes(slopes: np.ndarray) -> float:
    """The p-value for each large group's own slope of prediction on label, since a few signs alone can't be rare.

    Each group was predicted from the others, which makes the slopes agree up to (n - 1) / (n - 2) times too well.
    """
    groups = len(slopes)
    standard_error = slopes.std(ddof=1) / np.sqrt(groups) * (groups - 1) / (groups - 2)
    return float(stdtr(groups - 1, -slopes.mean() / max(standard_error, 1e-12)))


def _has_several_labels(scored: Scored) -> np.ndarray:
    """For each plant."""
    _, first_row, plant_of = np.unique(scored.plants, return_index=True, return_inverse=True)
    return np.bincount(plant_of, scored.truth != scored.truth[first_row][plant_of]) > 0


def _labels(scored: Scored) -> np.ndarray:
    """A 0/1 column for each unordered class, or one column with the rank or the value."""
    if scored.target.kind == "classes":
        return np.eye(scored.target.width)[scored.truth]
    return scored.truth[:, None].astype(float)


def _predicted(scored: Scored) -> np.ndarray:
    """In the terms of `_labels`: each class's probability, the expected rank, or the value."""
    predictions, target = scored.predictions, scored.target
    if target.is_value:
        return predictions.predicted[:, None]
    if target.kind == "ordered":
        return predictions.probabilities @ np.arange(target.width)[:, None]
    return predictions.probabilities


def _between_and_within(columns: np.ndarray, plant_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each plant's mean less the mean of all plants, and each row less its plant's mean."""
    means = _plant_means(columns, plant_of)
    return means - means.mean(axis=0), columns - means[plant_of]


def _plant_means(columns: np.ndarray, plant_of: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(plant_of, column) for column in columns.T])
    return sums / np.bincount(plant_of)[:, None]
