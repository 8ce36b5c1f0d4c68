"""Fitting a calibration to scores of held-out plants."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from turgor.core.calibration import COVERAGE, Calibration, ClassCalibration, ValueCalibration, softmax
from turgor.core.target import Target

_FEW_ROWS = 30


def calibrate(held_out: np.ndarray, y: np.ndarray, plants: np.ndarray, target: Target) -> Calibration:
    """`held_out` has a row of scores for each of `y`, NaN where that row was never held out."""
    scored = np.isfinite(held_out).all(axis=1)
    if target.is_value:
        return ValueCalibration(margin_of(held_out[scored, 0] - y[scored], plants[scored]))

    classes = range(target.width)
    # With its only plant held out, a class was unknown to the fit: those scores say nothing about the final one.
    tested = np.array([len(set(plants[y == code])) > 1 and (y[scored] == code).any() for code in classes])
    counts = np.bincount(y, minlength=target.width) + 0.5
    rows = scored & tested[y] if tested.sum() > 1 else scored
    scores, y, plants = held_out[rows].astype(float), y[rows], plants[rows]

    ordered, shares = target.kind == "ordered", counts / counts.sum()
    # Biases and ranks from a few rows of some of the classes would drown the others.
    every_plant = bool(scored.all() and (tested.all() or len(y) >= _FEW_ROWS))
    weights, biases = _logistic_map(scores, y, shares, tested, ordered, every_plant)
    calibration = ClassCalibration(
        tuple(map(tuple, weights.tolist())), tuple(biases.tolist()), tuple(shares.tolist()), (), ordered
    )
    # One floor per class, so that the rare class is covered as well as the common one.
    of_truth = calibration.probabilities(scores)[np.arange(len(y)), y]
    floors = (_floor(of_truth[y == code], plants[y == code]) if tested[code] else 0.0 for code in classes)
    return replace(calibration, floors=tuple(floors))


def calibrate_few(
    held_out: np.ndarray, y: np.ndarray, plants: np.ndarray, target: Target, old: Calibration
) -> Calibration:
    """For a few held-out rows whose scores are log odds already: only what is plausible is set anew."""
    if isinstance(old, ValueCalibration):
        return calibrate(held_out, y, plants, target)
    of_truth = softmax(held_out)[np.arange(len(y)), y]
    # A class with too few rows for a floor of its own shares that of all the rows.
    own = (_floor(of_truth[y == code], plants[y == code]) for code in range(target.width))
    floors = tuple(floor or _floor(of_truth, plants) for floor in own)
    identity = tuple(map(tuple, np.eye(target.width).tolist()))
    return replace(old, weights=identity, biases=(0.0,) * target.width, floors=floors)


def margin_of(errors: np.ndarray, plants: np.ndarray) -> float:
    """How far a new plant's error may reach, from those of held-out ones."""
    return min(conformal_quantile(np.abs(errors), plants), float(np.abs(errors).max())) * _widening(errors, plants)


def conformal_quantile(errors: np.ndarray, plants: np.ndarray, coverage: float = COVERAGE) -> float:
    """The error that a new plant's row stays within with `coverage`; infinite where there are too few to tell.

    Every plant weighs the same however often it was measured. With a row a plant, this is split conformal prediction.
    """
    _, plant_of, sizes = np.unique(plants, return_inverse=True, return_counts=True)
    order = np.argsort(errors)
    reached = np.cumsum(1 / sizes[plant_of[order]]) / len(sizes)
    rank = np.searchsorted(reached, coverage * (len(errors) + 1) / len(errors) - 1e-9)
    return float(errors[order[rank]]) if rank < len(errors) else np.inf


def _floor(of_truth: np.ndarray, plants: np.ndarray) -> float:
    """The probability that a new plant's true class stays above; 0 where there are too few rows to tell."""
    if len(np.unique(plants)) < 2:
        return 0.0
    against = -logit(of_truth.clip(1e-12, 1 - 1e-12))
    usual = against.mean()
    reach = conformal_quantile(against, plants) - usual
    return float(expit(-usual - max(reach, 0) * _widening(against - usual, plants)))


def _widening(errors: np.ndarray, plants: np.ndarray) -> float:
    """The factor by which a new plant's errors outreach those of a few plants that the model was also tuned on.

    It counts as far as the errors are the plants' own offsets, and is less where each row is a plant, for which the
    conformal quantile allows already. The two constants come from simulation: see benchmarks/small_trials.py.
    """
    _, plant_of, sizes = np.unique(plants, return_inverse=True, return_counts=True)
    offsets = np.sum(np.bincount(plant_of, errors) ** 2 / sizes) / (errors @ errors or 1.0)
    return float(1 + offsets * (4.5 / len(sizes) - 2.5 / len(errors)))


def _logistic_map(
    scores: np.ndarray, y: np.ndarray, shares: np.ndarray, tested: np.ndarray, ordered: bool, every_plant: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for a softmax: a temperature, a bias per class and, if ordered, a pull towards one rank.

    A network holds out only a few plants. Their own mix of classes would pass for a bias, and rule out any class
    that they lack, so without `every_plant` only the temperature is fitted.
    """
    count = len(shares)
    centre = np.eye(count) - 1 / count
    terms = [(centre / (np.std(scores @ centre) or 1.0), np.zeros(count))]
    if every_plant and ordered and count > 2:
        ranks = np.arange(count) - (count - 1) / 2
        slope, offset = np.linalg.lstsq(np.column_stack([scores @ ranks, np.ones(len(y))]), ranks[y])[0]
        # -(rank - estimate)² / 2, less the part that is the same for every class.
        terms.append((max(slope, 0) * np.outer(ranks, ranks), offset * ranks - ranks**2 / 2))
    sharpness = len(terms)
    terms += [(np.zeros((count, count)), bias) for bias in np.eye(count)[tested & every_plant]]
    weights, biases = map(np.array, zip(*terms, strict=True))

    # The fits weigh classes equally, so the data's shares are put back.
    prior, start = np.log(shares), np.eye(len(terms))[0]
    mix = prior if every_plant else np.log(np.bincount(y, minlength=count) + 0.5)
    if tested.sum() < 2:
        return weights[0], prior
    features, truth = (scores @ weights + biases[:, None])[..., tested], np.eye(count)[y][:, tested]

    def loss(amounts: np.ndarray) -> tuple[float, np.ndarray]:
        p = softmax(np.tensordot(amounts, features, 1) + mix[tested])
        # A weak prior keeps perfectly separated classes from giving certainty.
        pull = (amounts - start) * np.where(np.arange(len(terms)) < sharpness, 0.1, 0.5)
        value = -np.log((p * truth).sum(axis=1) + 1e-300).sum() + pull @ (amounts - start) / 2
        return value, np.tensordot(features, p - truth) + pull

    # Without skill, held-out scores point the wrong way by chance; a negative temperature would exploit that.
    bounds = [(0.01, None)] + [(0.0, None)] * (sharpness - 1) + [(None, None)] * (len(terms) - sharpness)
    amounts = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return np.tensordot(amounts, weights, 1), amounts @ biases + prior
