"""Fitting a calibration to scores of held-out plants: probabilities, and conformal sets and ranges."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from turgor.core.calibration import COVERAGE, Calibration, ClassCalibration, ValueCalibration, softmax
from turgor.core.target import Target

WIDENING_PER_PLANT, WIDENING_PER_ROW = 4.5, 2.5
"""Of `small_sample_widening`. They were set by simulation: see benchmarks/small_trials.py."""

_FEW_ROWS = 30
# The precisions of weak Gaussian priors, which keep perfectly separated classes from giving certainty.
_PRIOR_ON_SHARPNESS, _PRIOR_ON_BIAS = 0.1, 0.5


def calibrate(held_out: np.ndarray, y: np.ndarray, plants: np.ndarray, target: Target) -> Calibration:
    """`held_out` has a row of scores for each of `y`, NaN where that row was never held out."""
    has_score = np.isfinite(held_out).all(axis=1)
    if target.is_value:
        return ValueCalibration(margin_of(held_out[has_score, 0] - y[has_score], plants[has_score]))

    classes = range(target.width)
    counts = np.bincount(y, minlength=target.width) + 0.5
    shares = counts / counts.sum()
    # With its only plant held out, a class was unknown to the fit: those scores say nothing about the final one.
    tested = np.array([len(set(plants[y == code])) > 1 and (y[has_score] == code).any() for code in classes])
    rows = has_score & tested[y] if tested.sum() > 1 else has_score
    scores, y, plants = held_out[rows].astype(float), y[rows], plants[rows]

    ordered = target.kind == "ordered"
    # A network holds out only a few plants, whose own mix of classes would pass for a bias. Biases from a few rows of
    # some of the classes would drown the others.
    temperature_only = not has_score.all() or (not tested.all() and len(y) < _FEW_ROWS)
    weights, biases = _fit_softmax(
        scores, y, shares=shares, tested=tested, ordered=ordered, temperature_only=temperature_only
    )
    calibration = ClassCalibration(
        weights=_as_tuples(weights),
        biases=tuple(biases.tolist()),
        # New plants seldom have the trial's mix of classes, so the choice goes half way to an even mix.
        decision_weights=tuple((1 / np.sqrt(shares)).tolist()),
        floors=(),
        ordered=ordered,
    )
    # One floor per class, so that the rare class is covered as well as the common one.
    p_true = calibration.probabilities(scores)[np.arange(len(y)), y]
    floors = [_floor(p_true[y == code], plants[y == code]) if tested[code] else 0.0 for code in classes]
    return replace(calibration, floors=tuple(floors))


def calibrate_few(
    held_out: np.ndarray, y: np.ndarray, plants: np.ndarray, target: Target, old: Calibration
) -> Calibration:
    """For a few held-out rows whose scores are log odds already: only what is plausible is set anew."""
    if isinstance(old, ValueCalibration):
        return calibrate(held_out, y, plants, target)
    p_true = softmax(held_out)[np.arange(len(y)), y]
    # A class with too few rows for a floor of its own shares that of all the rows.
    shared_floor = _floor(p_true, plants)
    floors = [_floor(p_true[y == code], plants[y == code]) or shared_floor for code in range(target.width)]
    return replace(old, weights=_as_tuples(np.eye(target.width)), biases=(0.0,) * target.width, floors=tuple(floors))


def margin_of(errors: np.ndarray, plants: np.ndarray) -> float:
    """How far a new plant's error may reach, from those of held-out ones."""
    sizes = np.abs(errors)
    return min(conformal_quantile(sizes, plants), float(sizes.max())) * small_sample_widening(errors, plants)


def conformal_quantile(errors: np.ndarray, plants: np.ndarray) -> float:
    """The error that a new plant's row stays within with a chance of COVERAGE; infinite if too few to tell.

    Every plant weighs the same however often it was measured. With a row a plant, this is split conformal prediction.
    """
    _, plant_of, rows_per_plant = np.unique(plants, return_inverse=True, return_counts=True)
    order = np.argsort(errors)
    cumulative_weight = np.cumsum(1 / rows_per_plant[plant_of[order]]) / len(rows_per_plant)
    rank = np.searchsorted(cumulative_weight, COVERAGE * (len(errors) + 1) / len(errors) - 1e-9)
    return float(errors[order[rank]]) if rank < len(errors) else np.inf


def small_sample_widening(errors: np.ndarray, plants: np.ndarray) -> float:
    """The factor by which a new plant's errors exceed those of a few plants that the model was also tuned on.

    It applies to the share of the squared error that lies between plants. It is less where each row is a plant, for
    which the conformal quantile allows already.
    """
    _, plant_of, rows_per_plant = np.unique(plants, return_inverse=True, return_counts=True)
    between_plants = np.sum(np.bincount(plant_of, errors) ** 2 / rows_per_plant) / (errors @ errors or 1.0)
    return float(1 + between_plants * (WIDENING_PER_PLANT / len(rows_per_plant) - WIDENING_PER_ROW / len(errors)))


def _floor(p_true: np.ndarray, plants: np.ndarray) -> float:
    """The probability that a new plant's true class stays above; 0 where there are too few rows to tell."""
    if len(np.unique(plants)) < 2:
        return 0.0
    log_odds_against = -logit(p_true.clip(1e-12, 1 - 1e-12))
    mean = log_odds_against.mean()
    margin = max(conformal_quantile(log_odds_against, plants) - mean, 0)
    return float(expit(-mean - margin * small_sample_widening(log_odds_against - mean, plants)))


def _fit_softmax(
    scores: np.ndarray, y: np.ndarray, *, shares: np.ndarray, tested: np.ndarray, ordered: bool, temperature_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases that turn scores into logits, by multinomial logistic regression on a few terms.

    Each term is an affine map of the scores: a temperature, a pull towards one rank for ordered classes, and a bias for
    each of the `tested` classes.
    """
    classes = len(shares)
    centring = np.eye(classes) - 1 / classes
    terms = [(centring / (np.std(scores @ centring) or 1.0), np.zeros(classes))]
    if ordered and classes > 2 and not temperature_only:
        terms.append(_pull_towards_one_rank(scores, y))
    sharpness_terms = len(terms)
    if not temperature_only:
        terms += [(np.zeros((classes, classes)), bias) for bias in np.eye(classes)[tested]]
    weights = np.array([weight for weight, _ in terms])
    biases = np.array([bias for _, bias in terms])

    # The methods weigh classes equally, so the data's shares are put back.
    log_shares = np.log(shares)
    if tested.sum() < 2:
        return weights[0], log_shares
    log_shares_of_rows = np.log(np.bincount(y, minlength=classes) + 0.5) if temperature_only else log_shares
    features = (scores @ weights + biases[:, None])[..., tested]
    truth = np.eye(classes)[y][:, tested]
    prior_mean = np.eye(len(terms))[0]
    prior_precision = np.where(np.arange(len(terms)) < sharpness_terms, _PRIOR_ON_SHARPNESS, _PRIOR_ON_BIAS)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        p = softmax(np.tensordot(coefficients, features, 1) + log_shares_of_rows[tested])
        log_loss = -np.log((p * truth).sum(axis=1) + 1e-300).sum()
        pull = (coefficients - prior_mean) * prior_precision
        return log_loss + pull @ (coefficients - prior_mean) / 2, np.tensordot(features, p - truth) + pull

    # Without skill, held-out scores point the wrong way by chance; a negative temperature would exploit that.
    lower_bounds = np.where(np.arange(len(terms)) < sharpness_terms, 0.0, -np.inf)
    lower_bounds[0] = 0.01
    bounds = [(bound, np.inf) for bound in lower_bounds]
    coefficients = minimize(loss_and_gradient, prior_mean, jac=True, bounds=bounds, method="L-BFGS-B").x
    return np.tensordot(coefficients, weights, 1), coefficients @ biases + log_shares


def _pull_towards_one_rank(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases of -(rank - estimated rank)² / 2, less the part that is the same for every class."""
    classes = scores.shape[1]
    ranks = np.arange(classes) - (classes - 1) / 2
    slope, intercept = np.linalg.lstsq(np.column_stack([scores @ ranks, np.ones(len(y))]), ranks[y])[0]
    return max(slope, 0) * np.outer(ranks, ranks), intercept * ranks - ranks**2 / 2


def _as_tuples(matrix: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(row) for row in matrix.tolist())
