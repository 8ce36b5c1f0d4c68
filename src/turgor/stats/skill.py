"""Whether predictions follow the labels more closely than chance would make them, with the plant as the unit."""

from functools import lru_cache
from itertools import permutations
from math import factorial, lgamma, log

import numpy as np
from scipy.special import ndtr, stdtr

from turgor.stats.evaluation import SKILL_LEVEL, Scored

# Up to this many plants, every way to deal out their labels is tried. Past the next, chance is a normal curve.
_FEW, _MANY = 8, 500
_LARGE_GROUP_ROWS, _FEWEST_LARGE_GROUPS = 20, 3


def p_value(scored: Scored) -> float:
    """The chance of so high a covariance between predictions and labels, were the inputs to say nothing of them.

    The covariance has a part between plants and a part within each. Chance deals the plants' mean labels out anew,
    and gives each plant's own part either sign. Every plant weighs the same, however often it was measured.
    """
    plant_of = np.unique(scored.plants, return_inverse=True)[1]
    (said, said_within), (true, true_within) = _parts(_predicted(scored), plant_of), _parts(_labels(scored), plant_of)
    within = _means(said_within * true_within, plant_of).sum(axis=1)
    observed, plants = np.sum(said * true) + within.sum(), len(within)
    if plants > _MANY:
        variance = np.sum((said.T @ said) * (true.T @ true)) / (plants - 1) + within @ within
        return float(ndtr(-observed / np.sqrt(variance or 1.0)))

    deals, signs = _chances(plants)
    by_chance = signs @ within + sum(labels[deals] @ means for labels, means in zip(true.T, said.T, strict=True))
    p = max(float(np.mean(by_chance >= observed - 1e-9 * abs(observed))), 1 / len(deals))
    if (large := _large_groups(scored)).any():
        return min(p, _agreement(within[large] / _means(true_within**2, plant_of).sum(axis=1)[large]))
    return p


def plants_needed(scored: Scored) -> int | None:
    """Where even faultless predictions of so few plants would show no skill: how many it takes."""
    means = _means(_labels(scored), np.unique(scored.plants, return_inverse=True)[1])
    alike = np.unique(means.round(9), axis=0, return_counts=True)[1].tolist()
    varying = _varying(scored).mean()
    if _large_groups(scored).any() or (len(alike) == 1 and not varying):
        return None

    def log_outcomes() -> float:
        """Chance makes each as likely as the best."""
        return lgamma(sum(alike) + 1) - sum(lgamma(each + 1) for each in alike) + varying * sum(alike) * log(2)

    while log_outcomes() < -log(SKILL_LEVEL):
        alike[alike.index(min(alike))] += 1
    return sum(alike) if sum(alike) > len(means) else None


@lru_cache(maxsize=1)
def _chances(plants: int) -> tuple[np.ndarray, np.ndarray]:
    """Orders of the plants, and a sign for each. The same number of plants always gets the same ones."""
    rng, order = np.random.default_rng(0), np.arange(plants)
    if plants <= _FEW:
        deals = np.resize(list(permutations(range(plants))), (factorial(_FEW), plants))
    else:
        deals = rng.permuted(np.tile(order, (1_000_000 // plants, 1)), axis=1)
    return deals, rng.choice([-1.0, 1.0], deals.shape)


def _large_groups(scored: Scored) -> np.ndarray:
    """Where groups are few, as sites or species are: those with many rows and more than one label, if enough."""
    sizes = np.unique(scored.plants, return_counts=True)[1]
    large = (sizes >= _LARGE_GROUP_ROWS) & _varying(scored)
    return large & (large.sum() >= _FEWEST_LARGE_GROUPS and len(large) <= _FEW)


def _agreement(slopes: np.ndarray) -> float:
    """A t test of each large group's own slope of prediction on label, since a few signs alone can't be rare.

    Each group was predicted from the others, which makes the slopes agree up to (n - 1) / (n - 2) times too well.
    """
    groups = len(slopes)
    error = slopes.std(ddof=1) / np.sqrt(groups) * (groups - 1) / (groups - 2)
    return float(stdtr(groups - 1, -slopes.mean() / max(error, 1e-12)))


def _varying(scored: Scored) -> np.ndarray:
    """For each plant, whether its rows have more than one label."""
    _, first, plant_of = np.unique(scored.plants, return_index=True, return_inverse=True)
    return np.bincount(plant_of, scored.truth != scored.truth[first][plant_of]) > 0


def _labels(scored: Scored) -> np.ndarray:
    if scored.target.kind == "classes":
        return np.eye(scored.target.width)[scored.truth]
    return scored.truth[:, None].astype(float)


def _predicted(scored: Scored) -> np.ndarray:
    """In the terms of `_labels`: each class's probability, the expected rank, or the value."""
    found, target = scored.predictions, scored.target
    if target.is_value:
        return found.predicted[:, None]
    return found.probabilities @ np.arange(target.width)[:, None] if target.kind == "ordered" else found.probabilities


def _parts(columns: np.ndarray, plant_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each plant's mean less the mean of all plants, and each row less its plant's mean."""
    means = _means(columns, plant_of)
    return means - means.mean(axis=0), columns - means[plant_of]


def _means(columns: np.ndarray, plant_of: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(plant_of, column) for column in columns.T]) / np.bincount(plant_of)[:, None]
