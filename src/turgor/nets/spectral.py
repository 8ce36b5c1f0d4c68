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
from turgor.spectra.binning import MAX_BINS, Bins
from turgor.spectra.grid import shifted
from turgor.stats.splits import Split

# Both in units of a standardised band.
_NOISE = 0.4
_WHITENING_FLOOR = 0.003
# Twice as far as a calibration wanders, so that a nanometre is well within what is ignored.
_SHIFTS_NM = np.tile([2.0, -2.0], 128)
_ROWS_AT_ONCE = 1024
# With this many rows held out, one more network adds more time than accuracy.
_ENOUGH_HELD_OUT = 1000


class Binning(nn.Module):
    """Averages neighbouring bands down to MAX_BINS, in double precision: whitening magnifies rounding errors."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        count = min(bands, MAX_BINS)
        edges = np.ceil(np.arange(count + 1) * bands / count).astype(int)
        self.matrix = nn.Buffer(torch.from_numpy(Bins(edges).matrix))

    def forward(self, spectra: Tensor) -> Tensor:
        return spectra.double() @ self.matrix


class Channels(nn.Module):
    """Standardised views of a spectrum: itself and, unless `plain`, two derivatives and a whitened copy.

    Neighbouring bands are nearly the same, and a few hundred updates can't find the small differences between them.
    Those views also magnify a shift in wavelength, so changes like the rows of `nuisance` are filtered out first.
    """

    def __init__(self, x: np.ndarray, plain: bool, nuisance: np.ndarray | None = None) -> None:
        super().__init__()
        positions = x.shape[1]
        mean = x.mean(axis=0)
        covariance = (x - mean).T @ (x - mean) / len(x)

        # Each view is a matrix that the centred spectrum is multiplied by.
        def standardised(view: np.ndarray) -> np.ndarray:
            sds = np.sqrt((view * (covariance @ view)).sum(axis=0).clip(0))
            # What was constant in training is ignored, and not amplified.
            varies = sds > max(1e-7 * sds.max(), 1e-12 * np.abs(mean).max())
            return view / np.where(varies, sds, np.inf)

        bands = standardised(np.eye(positions))
        views = [bands]
        if not plain and positions > 2:
            smoothing = gaussian_filter1d(np.eye(positions), 1, axis=1, mode="nearest")
            slope = np.gradient(smoothing, axis=1)
            curvature = np.gradient(slope, axis=1)
            views += [standardised(slope), standardised(curvature), _whitened(bands, covariance)]
        if nuisance is not None:
            without_nuisance = _wiener_filter(covariance, nuisance.T @ nuisance / len(nuisance))
            views = [without_nuisance @ view for view in views]
        self.shape = (len(views), positions)
        self.mean = nn.Buffer(torch.from_numpy(mean))
        self.views = nn.Buffer(torch.from_numpy(np.hstack(views)))

    def forward(self, spectra: Tensor) -> Tensor:
        return ((spectra - self.mean) @ self.views).float()


def _whitened(view: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The view followed by ZCA whitening, scaled to a mean variance of 1."""
    variances, axes = np.linalg.eigh(view.T @ covariance @ view)
    variances = variances.clip(0)
    gains = 1 / np.sqrt(variances + _WHITENING_FLOOR)
    gains /= np.sqrt(np.mean(variances * gains**2)) or 1
    return view @ (axes * gains) @ axes.T


def _wiener_filter(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The matrix that best recovers a row from its sum with noise, given the covariance of each."""
    # With fewer spectra than positions, or a constant band, the covariance alone has no inverse.
    signal = signal + np.diag(1e-6 * signal.diagonal() + 1e-30)
    return np.linalg.solve(signal + noise, signal)


class Ensemble(nn.ModuleList):
    """The mean of its members' scores."""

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
    rows_held_out = np.cumsum([len(validation) for _, validation in splits])
    needed = np.searchsorted(rows_held_out, _ENOUGH_HELD_OUT) + 1
    return fit_splits(task, splits[:needed])


def fit_splits(task: Task, splits: Sequence[Split]) -> Fit:
    """A network for each pair of training and validation rows. Their mean is the model; the curves are the first's."""
    spectra = np.asarray(task.x)
    bands = spectra.shape[1]
    as_published = task.options.schedule == "paper"
    architecture = getattr(spnet, SPECTRAL_NETWORKS[task.options.method].model)
    binning = Binning(bands)
    binned = _apply(binning, spectra, np.float32).numpy()

    members, runs = [], []
    for number, (training, validation) in enumerate(splits):
        options = replace(task.options, seed=task.options.seed + number)
        schedule = for_spectra(options, len(training))
        if as_published:
            channels = Channels(binned[training], plain=True)
        else:
            channels = Channels(binned[training], plain=False, nuisance=_effects_of_shifts(task, training, binning))
        inputs = _Inputs(_apply(channels, binned, np.float64), noise=0.0 if as_published else _NOISE)
        channel_count, positions = channels.shape
        with seeded(options.seed):
            network = architecture(positions, task.target.width, channel_count)
        net = nn.Sequential(network, Units(task[training]))
        runs.append(train(net, inputs, replace(task, options=options), (training, validation), schedule))
        members.append(nn.Sequential(channels, net))
    model = nn.Sequential(binning, Ensemble(members)).eval()
    return Fit(
        scores=lambda new: _apply(model, new, np.float32).numpy(),
        graph=lambda: export(model, torch.zeros(bands), ["scores"]),
        # Each row was held out by one network at most, and is NaN for the others.
        held_out=np.fmax.reduce([run.held_out for run in runs]),
        details={"networks": len(runs), **runs[0].details},
    )


def _effects_of_shifts(task: Task, rows: np.ndarray, binning: Binning) -> np.ndarray | None:
    """What a shift in wavelength does to some of these rows, once binned. None without wavelengths."""
    if task.wavelengths_nm is None:
        return None
    some = np.asarray(task.x)[rows[np.linspace(0, len(rows) - 1, len(_SHIFTS_NM)).astype(int)]]
    return _apply(binning, shifted(some, task.wavelengths_nm, _SHIFTS_NM) - some, np.float64).numpy()


@torch.no_grad()
def _apply(net: nn.Module, x: np.ndarray, dtype: type) -> Tensor:
    """`net(x)`, a part at a time."""
    parts = np.array_split(x, len(x) // _ROWS_AT_ONCE + 1)
    return torch.cat([net(torch.from_numpy(part.astype(dtype))) for part in parts])
