"""The chemometrician's preprocessing. Each step treats one spectrum at a time, so it learns nothing."""

from dataclasses import dataclass

import numpy as np

from turgor.core.task import Task
from turgor.model.builder import GraphBuilder
from turgor.spectra.grid import shifted
from turgor.spectra.savitzky_golay import savitzky_golay

_TINY_VARIANCE = 1e-18
_FILTER_NAMES = ("smoothing", "first derivative", "second derivative")


@dataclass(frozen=True)
class Preprocessing:
    """The standard normal variate (SNV), then a Savitzky-Golay derivative; either may be left out."""

    snv: bool = False
    derivative: int = 0
    window: int = 1

    def __str__(self) -> str:
        steps = []
        if self.snv:
            steps.append("SNV")
        if self.window > 1:
            steps.append(f"{_FILTER_NAMES[self.derivative]} over {self.window} bands")
        return ", ".join(steps) or "none"

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Bands that the window doesn't fully cover are dropped, not guessed."""
        x = np.asarray(x, dtype=float)
        if self.snv:
            x = snv(x)
        return savitzky_golay(x, self.window, self.derivative)

    def absorb(self, coefficients: np.ndarray) -> np.ndarray:
        """The coefficients that give on unfiltered spectra what `coefficients` (bands by outputs) give on filtered."""
        # The filter's transpose is the filter run backwards over zero padding, which flips an odd derivative's sign.
        padded = np.pad(coefficients.T, [(0, 0), (self.window - 1, self.window - 1)])
        return (-1) ** self.derivative * savitzky_golay(padded, self.window, self.derivative).T


def snv(x: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and standard deviation 1."""
    centred = x - x.mean(axis=1, keepdims=True)
    variances = np.einsum("ij,ij->i", centred, centred) / x.shape[1]
    centred /= np.sqrt(variances[:, None] + _TINY_VARIANCE)
    return centred


def snv_node(graph: GraphBuilder, x: str) -> str:
    """Add `snv(x)` to a graph."""
    centred = graph.op("Sub", x, graph.op("ReduceMean", x, [1]))
    variance = graph.op("ReduceMean", graph.op("Mul", centred, centred), [1])
    return graph.op("Div", centred, graph.op("Sqrt", graph.op("Add", variance, _TINY_VARIANCE)))


def shifted_by_1_nm(task: Task, rows: np.ndarray) -> np.ndarray | None:
    """These rows shifted up and down in turn; None without wavelengths.

    Calibrations wander that much, and predictions should not.
    """
    if task.wavelengths_nm is None:
        return None
    return shifted(np.asarray(task.x)[rows], task.wavelengths_nm, np.resize([1.0, -1.0], len(rows)))


def mean_and_sd(x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's weighted mean and its standard deviation, to standardise by (the tomato paper's equation 1).

    A constant band's deviation is infinite, so that standardising makes it 0.
    """
    sd = x.std(axis=0)
    return weights @ x / weights.sum(), np.where(sd > 1e-7 * sd.max(), sd, np.inf)
