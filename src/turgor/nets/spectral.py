"""A spectral network with all that is fitted around it: its input channels, and one copy per fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor, nn

from turgor.core.task import Fit, Task
from turgor.nets import spnet
from turgor.nets.catalogue import SPECTRAL_NETWORKS
from turgor.nets.device import seeded
from turgor.nets.export import export
from turgor.nets.loop import Units, stopping_splits, train
from turgor.nets.schedule import for_spectra
from turgor.spectra.grid import shifted
from turgor.stats.splits import Split

MAX_POSITIONS = 256
# Both in units of a standardised band.
_NOISE = 0.4
_WHITENING_FLOOR = 0.003
# Twice as far as a calibration wanders, so that a nanometre is well within what is ignored.
_SHIFTS_NM = np.tile([2.0, -2.0], 128)
_ROWS_AT_ONCE = 1024
# With this many rows held out, one more network adds more time than accuracy.
_ENOUGH_HELD_OUT = 1000


class Bins(nn.Module):
    """Averages neighbouring bands down to MAX_POSITIONS, in double precision: whitening magnifies rounding errors."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        positions = min(bands, MAX_POSITIONS)
        members = np.eye(positions)[np.arange(bands) * positions // bands]
        self.shares = nn.Buffer(torch.from_numpy(members / members.sum(axis=0)))

    def forward(self, spectra: Tensor) -> Tensor:
        return spectra.double() @ self.shares


class Channels(nn.Module):
    """Standardised views of a spectrum: itself and, unless `plain`, two derivatives and a whitened copy.

    Neighbouring bands are nearly the same, and a few hundred updates can't find the small differences between them.
    Those views also magnify a shift in wavelength, so changes like the rows of `ignored` are filtered out first.
    """

    def __init__(self, x: np.ndarray, plain: bool, ignored: np.ndarray | None = None) -> None:
        super().__init__()
        positions, mean = x.shape[1], x.mean(axis=0)
        covariance = (x - mean).T @ (x - mean) / len(x)

        def standardised(view: np.ndarray) -> np.ndarray:
            spread = np.sqrt((view * (covariance @ view)).sum(axis=0).clip(0))
            # What was constant in training is ignored, and not amplified.
            return view / np.where(spread > max(1e-7 * spread.max(), 1e-12 * np.abs(mean).max()), spread, np.inf)

        views = [standardised(np.eye(positions))]
        if not plain and positions > 2:
            slope = np.gradient(gaussian_filter1d(np.eye(positions), 1, axis=1, mode="nearest"), axis=1)
            variances, axes = np.linalg.eigh(views[0].T @ covariance @ views[0])
            gains = 1 / np.sqrt(variances.clip(0) + _WHITENING_FLOOR)
            gains /= np.sqrt(np.mean(variances.clip(0) * gains**2)) or 1
            views += [standardised(slope), standardised(np.gradient(slope, axis=1)), views[0] @ (axes * gains) @ axes.T]
        if ignored is not None:
            steady = _wiener_filter(covariance, ignored.T @ ignored / len(ignored))
            views = [steady @ view for view in views]
        self.shape = (len(views), positions)
        self.mean = nn.Buffer(torch.from_numpy(mean))
        self.views = nn.Buffer(torch.from_numpy(np.hstack(views)))

    def forward(self, spectra: Tensor) -> Tensor:
        return ((spectra - self.mean) @ self.views).float()


def _wiener_filter(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The matrix that best recovers a row from its sum with noise, given the covariance of each."""
    # With fewer spectra than positions, or a constant band, the covariance alone has no inverse.
    signal = signal + np.diag(1e-6 * signal.diagonal() + 1e-30)
    return np.linalg.solve(signal + noise, signal)


class Committee(nn.ModuleList):
    def forward(self, spectra: Tensor) -> Tensor:
        return torch.stack([member(spectra) for member in self]).double().mean(dim=0)


@dataclass(frozen=True, eq=False)
class _Inputs:
    x: Tensor
    noise: float

    def load(self, rows: np.ndarray) -> tuple[np.ndarray, Tensor]:
        return rows, self.x[rows]

    def augment(self, x: Tensor) -> Tensor:
        return x + self.noise * torch.randn_like(x)

    def identity(self) -> bytes:
        return self.x.numpy().tobytes()


def fit(task: Task) -> Fit:
    """A network per fold of the training plants, each stopped early by its fold, then averaged."""
    splits = stopping_splits(task)
    held_out = np.cumsum([len(rows) for _, rows in splits])
    return fit_splits(task, splits[: np.searchsorted(held_out, _ENOUGH_HELD_OUT) + 1])


def fit_splits(task: Task, splits: Sequence[Split]) -> Fit:
    """A network for each pair of training and validation rows. Their mean is the model; the curves are the first's."""
    bands, plain = np.asarray(task.x).shape[1], task.options.schedule == "paper"
    bins, architecture = Bins(bands), getattr(spnet, SPECTRAL_NETWORKS[task.options.method].model)
    x = _apply(bins, np.asarray(task.x), np.float32).numpy()
    members, runs = [], []
    for number, split in enumerate(splits):
        options = replace(task.options, seed=task.options.seed + number)
        schedule = for_spectra(options, len(split[0]))
        channels = Channels(x[split[0]], plain, None if plain else _shifts(task, split[0], bins))
        inputs = _Inputs(_apply(channels, x, np.float64), 0.0 if plain else _NOISE)
        with seeded(options.seed):
            network = architecture(channels.shape[1], task.target.width, channels.shape[0])
        net = nn.Sequential(network, Units(task[split[0]]))
        runs.append(train(net, inputs, replace(task, options=options), split, schedule))
        members.append(nn.Sequential(channels, net))
    model = nn.Sequential(bins, Committee(members)).eval()
    return Fit(
        scores=lambda new: _apply(model, new, np.float32).numpy(),
        graph=lambda: export(model, torch.zeros(bands), ["scores"]),
        held_out=np.fmax.reduce([run.held_out for run in runs]),
        details={"networks": len(runs), **runs[0].details},
    )


def _shifts(task: Task, rows: np.ndarray, bins: Bins) -> np.ndarray | None:
    """What a shift in wavelength does to some of these rows, once binned. None without wavelengths."""
    if task.wavelengths_nm is None:
        return None
    some = np.asarray(task.x)[rows[np.linspace(0, len(rows) - 1, len(_SHIFTS_NM)).astype(int)]]
    return _apply(bins, shifted(some, task.wavelengths_nm, _SHIFTS_NM) - some, np.float64).numpy()


@torch.no_grad()
def _apply(net: nn.Module, x: np.ndarray, dtype: type) -> Tensor:
    parts = np.array_split(x, len(x) // _ROWS_AT_ONCE + 1)
    return torch.cat([net(torch.from_numpy(part.astype(dtype))) for part in parts])
