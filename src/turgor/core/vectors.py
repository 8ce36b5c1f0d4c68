"""Operations on a matrix with one vector a row."""

import math

import numpy as np

TINY = 1e-30
MAX_CENTRES = 256
_ROWS_PER_CENTRE = 3


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1."""
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values and right singular vectors, the largest first."""
    if len(rows) < rows.shape[1] / 2:
        _, singular_values, axes = np.linalg.svd(rows, full_matrices=False)
        return singular_values, axes
    # Several times faster on many rows.
    eigenvalues, eigenvectors = np.linalg.eigh(rows.T @ rows)
    singular_values, axes = np.sqrt(eigenvalues.clip(0))[::-1], eigenvectors.T[::-1]
    return singular_values[: len(rows)], axes[: len(rows)]


def centres(vectors: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """Cluster centres that cover these unit vectors, after any `known` centres."""
    found = _cluster_centres(vectors, min(MAX_CENTRES, math.ceil(len(vectors) / _ROWS_PER_CENTRE)))
    if known is None:
        return found
    # Room for the newest site, however often a model is adapted.
    if len(known) > 2 * MAX_CENTRES:
        known = _cluster_centres(known, MAX_CENTRES)
    return np.concatenate([known, found])


def distance_to_nearest(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each unit vector to the nearest of `others`, which are unit vectors too."""
    nearest = np.argmax(vectors.astype(others.dtype) @ others.T, axis=1)
    return np.linalg.norm(vectors - others[nearest], axis=1)


def _cluster_centres(vectors: np.ndarray, count: int) -> np.ndarray:
    """One step of k-means from a random start, which is enough to cover the data."""
    starts = vectors[np.random.default_rng(0).choice(len(vectors), count, replace=False)]
    nearest = np.argmax(vectors @ starts.T, axis=1)
    return unit(np.array([vectors[nearest == centre].sum(axis=0) for centre in np.unique(nearest)]))
