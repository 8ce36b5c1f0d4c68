"""Kernel ridge regression on landmark rows (Nyström's method): exact for small data, linear in time for large.

A `Kernel` gives the features. The regression itself is `stats.ridge`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, qr, solve_triangular

from turgor.model.builder import GraphBuilder

LINEAR = 0.0
"""The `gamma` that stands for the linear kernel."""
_JITTER = 1e-9


@dataclass(frozen=True, eq=False)
class Kernel:
    """Similarity to each landmark: linear, or Gaussian with `gamma` relative to the landmarks' total variance."""

    landmarks: np.ndarray
    gamma: float

    @property
    def is_linear(self) -> bool:
        return self.gamma == LINEAR

    @cached_property
    def _total_variance(self) -> float:
        return float(self.landmarks.var(axis=0).sum()) or 1.0

    @cached_property
    def basis(self) -> np.ndarray:
        """Maps what the kernel gives to features, on which plain ridge regression is kernel ridge regression."""
        count, width = self.landmarks.shape
        if self.is_linear:
            # Fewer landmarks than features span only part of the space.
            span = np.eye(width) if count >= width else qr(self.landmarks.T, mode="economic")[0]
            return span / np.sqrt(self._total_variance)
        gram = self(self.landmarks) + _JITTER * np.eye(count)
        return solve_triangular(cholesky(gram), np.eye(count))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Rows by landmarks. The linear kernel gives `x` itself."""
        if self.is_linear:
            return x
        # Minus half the squared distances, worked out in place because the matrix is large.
        exponents = x @ self.landmarks.T
        exponents -= (x**2).sum(axis=1, keepdims=True) / 2
        exponents -= (self.landmarks**2).sum(axis=1) / 2
        exponents *= 2 * self.gamma / self._total_variance
        return np.exp(exponents, out=exponents)

    def features(self, x: np.ndarray) -> np.ndarray:
        return self(x) @ self.basis

    def node(self, graph: GraphBuilder, x: str, coefficients: np.ndarray) -> str:
        """Add `self(x) @ coefficients` to a graph."""
        if not self.is_linear:
            exponents = graph.affine(x, 2 * self.landmarks.T, -(self.landmarks**2).sum(axis=1))
            exponents = graph.op("Sub", exponents, graph.op("ReduceSumSquare", x, [1]))
            x = graph.op("Exp", graph.op("Mul", exponents, self.gamma / self._total_variance))
        return graph.op("MatMul", x, coefficients)
