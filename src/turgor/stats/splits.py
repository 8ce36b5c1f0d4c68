"""Splits that keep each plant on one side, and thinning of the rows to train on."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from turgor.core.target import as_classes

Split = tuple[np.ndarray, np.ndarray]
"""The rows to train on, and those that are held out."""

FOLDS = 5


def merge_groups(*groupings: np.ndarray) -> np.ndarray:
    """Number the rows so that two which share a group in any of `groupings` get the same number."""
    rows = np.arange(len(groupings[0]))
    # A graph in which each row is linked to the first row of each of its groups.
    first_rows = []
    for grouping in groupings:
        _, first, group_of = np.unique(grouping, return_index=True, return_inverse=True)
        first_rows.append(first[group_of])
    starts, ends = np.tile(rows, len(groupings)), np.concatenate(first_rows)
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1]


def assign_folds(y: np.ndarray, plants: np.ndarray, seed: int, count: int = FOLDS) -> np.ndarray:
    """Each row's fold, for stratified group k-fold cross-validation. Values are stratified by their thirds."""
    stratum_of = np.unique(as_classes(y), return_inverse=True)[1]
    plant_of = np.unique(plants, return_inverse=True)[1]
    # The share of each stratum that each plant holds.
    shares = np.zeros((plant_of.max() + 1, stratum_of.max() + 1))
    np.add.at(shares, (plant_of, stratum_of), 1 / np.bincount(stratum_of)[stratum_of])

    shuffled = np.random.default_rng(seed).permutation(len(shares))
    largest_first = shuffled[np.argsort(-shares[shuffled].sum(axis=1).round(9), kind="stable")]
    fold_shares = np.zeros((min(count, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), dtype=int)
    for plant in largest_first:
        # The fold with least of this plant's classes; among equals, the smallest.
        fold_of[plant] = np.argmin(fold_shares @ shares[plant] + 1e-9 * fold_shares.sum(axis=1))
        fold_shares[fold_of[plant]] += shares[plant]
    return fold_of[plant_of]


def folds(y: np.ndarray, plants: np.ndarray, seed: int, count: int = FOLDS) -> Iterator[Split]:
    return split(assign_folds(y, plants, seed, count))


def split(fold_of: np.ndarray) -> Iterator[Split]:
    for fold in np.unique(fold_of):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def thin_to_ratio(y: np.ndarray, ratio: float, seed: int) -> np.ndarray:
    """As many rows as can be kept with `ratio` rows of the largest class to each one of the smallest."""
    counts = np.bincount(y)
    smallest = np.where(counts > 0, counts, np.inf).argmin()
    wanted = np.minimum(counts, round(counts[smallest] * ratio))
    wanted[smallest] = min(counts[smallest], max(2, round(counts.max() / ratio)))
    rng = np.random.default_rng(seed)
    kept = [rng.permutation(np.flatnonzero(y == code))[:size] for code, size in enumerate(wanted)]
    return np.sort(np.concatenate(kept))
