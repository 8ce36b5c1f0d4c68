"""Operations on a matrix with one vector a row."""

import numpy as np

TINY = 1e-30


def binned(values: np.ndarray, bins: int = 256) -> np.ndarray:
    """Neighbouring columns averaged, to at most `bins`."""
    edges = np.linspace(0, values.shape[1], min(bins, values.shape[1]) + 1).astype(int)
    return np.add.reduceat(values, edges[:-1], axis=1).astype(float) / np.diff(edges)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)
