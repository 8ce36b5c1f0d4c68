"""Operations on a matrix with one vector a row."""

import numpy as np

TINY = 1e-30
MAX_CENTRES = 256
_ROWS_PER_CENTRE = 3


def binned(values: np.ndarray, bins: int = 256) -> np.ndarray:
    """Neighbouring columns averaged, to at most `bins`."""
    edges = np.linspace(0, values.shape[1], min(bins, values.shape[1]) + 1).astype(int)
    return np.add.reduceat(values, edges[:-1], axis=1).astype(float) / np.diff(edges)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values and right singular vectors, the largest first."""
    if len(rows) < rows.shape[1] / 2:
        return np.linalg.svd(rows, full_matrices=False)[1:]
    # Several times faster on many rows.
    squares, axes = np.linalg.eigh(rows.T @ rows)
    return np.sqrt(squares.clip(0))[::-1][: len(rows)], axes.T[::-1][: len(rows)]


def centres(shapes: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """Averages of neighbouring unit vectors, which cover them all, after any `known` centres."""
    found = _averages(shapes, min(MAX_CENTRES, -(-len(shapes) // _ROWS_PER_CENTRE)))
    if known is None:
        return found
    # Room for the newest site, however often a model is adapted.
    return np.concatenate([_averages(known, MAX_CENTRES) if len(known) > 2 * MAX_CENTRES else known, found])


def distance_to_nearest(shapes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Both are unit vectors."""
    return np.linalg.norm(shapes - others[np.argmax(shapes.astype(others.dtype) @ others.T, axis=1)], axis=1)


def _averages(shapes: np.ndarray, count: int) -> np.ndarray:
    """One step of k-means from a random start, which is enough to cover the data."""
    starts = shapes[np.random.default_rng(0).choice(len(shapes), count, replace=False)]
    nearest = np.argmax(shapes @ starts.T, axis=1)
    return unit(np.array([shapes[nearest == centre].sum(axis=0) for centre in np.unique(nearest)]))
