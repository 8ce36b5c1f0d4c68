"""Least squares on factors such as blocks and genotypes, for many columns at once. Each column has its own blanks."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_MOST_ROUNDS = 500
_TOLERANCE = 1e-9


def indicators(codes: np.ndarray, levels: int | None = None) -> sparse.csr_array:
    """A row for each code, with a 1 in that column."""
    rows = np.arange(len(codes))
    shape = len(codes), codes.max(initial=-1) + 1 if levels is None else levels
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), shape)


def group_means(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """A row for each of `count` groups, with each column's mean, or NaN where the group has only blanks."""
    members = indicators(groups, count).T
    known = np.isfinite(values)
    sizes = members @ known.astype(float)
    return members @ np.where(known, values, 0) / np.where(sizes > 0, sizes, np.nan)


def fit_effects(values: np.ndarray, factors: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The residuals, and for each factor its levels' effects, by backfitting. A factor has a code for each row."""
    residuals = values.astype(float)
    effects = [np.zeros((codes.max() + 1, values.shape[1])) for codes in factors]
    sizes = np.abs(np.nan_to_num(residuals)).max(axis=0)
    for _ in range(_MOST_ROUNDS if len(factors) > 1 else 1):
        for codes, of_factor in zip(factors, effects, strict=True):
            step = np.nan_to_num(group_means(residuals, codes, len(of_factor)))
            of_factor += step
            residuals -= step[codes]
        if (np.abs(step) <= _TOLERANCE * sizes).all():
            break
    return residuals, effects


def effect_count(known: np.ndarray, factors: Sequence[np.ndarray]) -> np.ndarray:
    """The degrees of freedom that one or two factors take from each column, given which of its rows are known."""
    levels = [(indicators(codes).T @ known.astype(float) > 0).sum(axis=0) for codes in factors]
    if len(factors) == 1:
        return levels[0]
    # Each set of levels that shares no row with the others has one effect that both factors could take.
    both = sparse.hstack([indicators(codes) for codes in factors])
    sets, _ = connected_components(both.T @ both, directed=False)
    return np.maximum(sum(levels) - sets, np.maximum(*levels))
