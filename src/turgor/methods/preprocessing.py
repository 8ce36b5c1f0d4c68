"""The chemometrician's preprocessing. Each treats one spectrum at a time, so it learns nothing."""

from dataclasses import dataclass
from math import factorial

import numpy as np
from scipy.ndimage import correlate1d

from turgor.core.task import Task
from turgor.model.builder import GraphBuilder
from turgor.spectra.grid import shifted

_TINY_VARIANCE = 1e-18


@dataclass(frozen=True)
class Preprocessing:
    """The standard normal variate (SNV), then a Savitzky-Golay derivative; either may be left out."""

    snv: bool = False
    derivative: int = 0
    window: int = 1

    def __str__(self) -> str:
        steps = ["SNV"] * self.snv
        if self.window > 1:
            steps.append(
                f"{('smoothing', 'first derivative', 'second derivative')[self.derivative]} over {self.window} bands"
            )
        return ", ".join(steps) or "none"

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = np.asarray(x, dtype=float)
        return self.filter(snv(x) if self.snv else x)

    def filter(self, x: np.ndarray) -> np.ndarray:
        """The linear part. Bands that the window doesn't fully cover are dropped, not guessed."""
        if self.window == 1:
            return x
        half = self.window // 2
        return correlate1d(x, self._taps(), axis=1)[:, half:-half]

    def absorb(self, weights: np.ndarray) -> np.ndarray:
        """The weights that give on unfiltered spectra what `weights` give on filtered ones."""
        if self.window == 1:
            return weights
        padded = np.pad(weights, [(self.window // 2,) * 2, (0, 0)])
        return correlate1d(padded, self._taps()[::-1], axis=0, mode="constant")

    def _taps(self) -> np.ndarray:
        """Those of a fitted parabola. scipy.signal has them too, but takes most of a second to import."""
        powers = np.vander(np.arange(self.window) - self.window // 2, 3, increasing=True)
        return np.linalg.pinv(powers)[self.derivative] * factorial(self.derivative)


def snv(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred)[:, None] / x.shape[1] + _TINY_VARIANCE)
    return centred


def snv_node(graph: GraphBuilder, x: str) -> str:
    centred = graph.op("Sub", x, graph.op("ReduceMean", x, [1]))
    variance = graph.op("ReduceMean", graph.op("Mul", centred, centred), [1])
    return graph.op("Div", centred, graph.op("Sqrt", graph.op("Add", variance, _TINY_VARIANCE)))


def miscalibrated(task: Task, rows: np.ndarray) -> np.ndarray | None:
    """These rows a nanometre off, either way in turn: calibrations wander that much, and answers should not."""
    if task.wavelengths_nm is None:
        return None
    return shifted(np.asarray(task.x)[rows], task.wavelengths_nm, np.resize([1.0, -1.0], len(rows)))


def standardiser(x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's weighted mean and its standard deviation (the tomato paper's equation 1). Dead bands become 0."""
    spread = x.std(axis=0)
    return weights @ x / weights.sum(), np.where(spread > 1e-7 * spread.max(), spread, np.inf)
