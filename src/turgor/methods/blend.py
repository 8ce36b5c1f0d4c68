"""Model averaging for `auto`: a share for each candidate fit, from its predictions for held-out plants.

Few rows can't tell the best fit from the lucky one. So candidates are averaged, never picked, and the fewer the rows,
the more the shares keep to what is simple and even.

In the subscripts of `einsum`, s is the starting line, m the member, p the penalty, r the row and c the target's column.
"""

import numpy as np
from scipy.optimize import nnls

from turgor.core.task import Task

_FOLDS = 10
_EVENNESS = 1.0
# Three priors, each of the strength (this number / the rows that there are)². They favour even shares among members,
_ROWS_FOR_EVEN_SHARES = 100
# high penalties once there is a starting line,
_ROWS_FOR_HIGH_PENALTY = 20
# and the starting line that leaves the fewest degrees of freedom to fit.
_ROWS_FOR_SIMPLE_START = 7
# Beyond so many plants, averaging neighbouring fits still does better than the best of them.
_MOST_PLANTS = 66
# A share below this fraction of the largest is dropped, which keeps the model small.
_NEGLIGIBLE = 0.02


def blend(
    candidates: np.ndarray,
    degrees_of_freedom: np.ndarray,
    task: Task,
    fold_of: np.ndarray,
    *,
    start_prior: np.ndarray,
    is_trusted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Share out the candidates.

    Args:
        candidates: Held-out predictions, by starting line, member, penalty, row and column. The first line is none.
        degrees_of_freedom: By member and penalty.
        task: What was fitted.
        fold_of: Each row's fold.
        start_prior: The prior odds of each starting line.
        is_trusted: For each line, whether it counts without showing that it helps.

    Returns:
        The shares, by line, member and penalty; and each row's prediction, by shares that its fold had no part in.
    """
    squared_errors = np.array([(task.errors(of_line) ** 2).sum(axis=-1) for of_line in candidates])
    plants = min(len(np.unique(task.plants)), _MOST_PLANTS)
    evenness = _EVENNESS + (_ROWS_FOR_EVEN_SHARES / len(task)) ** 2
    penalty_prior = np.ones(candidates.shape[:3])
    penalty_prior[1:] = np.exp(-degrees_of_freedom * (_ROWS_FOR_HIGH_PENALTY / len(task)) ** 2)

    def shares_for(weights: np.ndarray) -> np.ndarray:
        # First the penalties of each member, then the members of each line, then the lines.
        losses = squared_errors @ weights
        penalty_shares = _posterior(losses, plants, penalty_prior)

        member_errors = task.errors(np.einsum("smp,smprc->smrc", penalty_shares, candidates))
        member_errors *= np.sqrt(weights)[:, None]
        member_shares = np.array([_stacking_weights(of_line, evenness) for of_line in member_errors])
        within_line = member_shares[..., None] * penalty_shares

        line_freedom = (within_line * degrees_of_freedom).sum(axis=(1, 2))
        line_prior = start_prior * np.exp(-line_freedom * (_ROWS_FOR_SIMPLE_START / len(task)) ** 2)
        # Any other line must help by itself: at the highest penalty, where a member adds next to nothing.
        losses_alone = losses[:, 0, -1]
        line_prior[~is_trusted & (losses_alone > losses_alone[0])] = 0
        line_losses = (np.einsum("sm,smrc->src", member_shares, member_errors) ** 2).sum(axis=(1, 2))
        return _posterior(line_losses, plants, line_prior)[:, None, None] * within_line

    weights = task.weights()
    held_out = np.empty(candidates.shape[-2:])
    for fold in np.unique(fold_of % _FOLDS):
        test = fold_of % _FOLDS == fold
        shares = shares_for(np.where(test, 0, weights))
        held_out[test] = np.tensordot(shares, candidates[..., test, :], 3)
    return shares_for(weights), held_out


def _posterior(squared_errors: np.ndarray, plants: int, prior: np.ndarray) -> np.ndarray:
    """Shares along the last axis: the prior times the likelihood, as if each plant's error were normal."""
    log_odds = np.log(prior + 1e-300) - plants / 2 * np.log(squared_errors + 1e-300)
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    odds[prior <= 0] = 0
    odds[odds < _NEGLIGIBLE * odds.max(axis=-1, keepdims=True)] = 0
    return odds / odds.sum(axis=-1, keepdims=True)


def _stacking_weights(errors: np.ndarray, evenness: float) -> np.ndarray:
    """The members' shares that are not negative, sum to 1 and leave the least error. `evenness` is a ridge penalty."""
    members = len(errors)
    errors = errors.reshape(members, -1)
    products = errors @ errors.T
    least_error = products.diagonal().min() + 1e-12 * products.max()
    products = products / (least_error or 1.0) + evenness * np.eye(members)
    # Scaled to sum to 1, this solution minimises `shares @ products @ shares` over all such shares.
    system = np.vstack([np.linalg.cholesky(products).T, np.ones(members)])
    shares, _ = nnls(system, np.append(np.zeros(members), 1))
    return shares / shares.sum()
