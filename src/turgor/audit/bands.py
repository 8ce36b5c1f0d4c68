"""Bands that measure the instrument and not the leaf."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.inputs import Inputs
from turgor.audit.wording import LISTED, ids, some, which
from turgor.core.finding import Finding
from turgor.core.samples import Spectra
from turgor.core.wording import counted
from turgor.spectra.recipe import MAX_BLANK_SHARE

_MAX_ROWS = 1000
_FEWEST_ROWS = 5
_PLATEAU_BANDS = 4
_NOISY, _NOISE_SHARE = 5, 0.005
_DROP = "Delete those columns before training, unless the instrument can be put right."


def bands(inputs: Inputs) -> Iterator[Finding]:
    spectra = inputs.samples.inputs
    if not isinstance(spectra, Spectra):
        return
    shaped = np.flatnonzero(inputs.measures["plateau"] < 1)
    yield from _clipped(inputs, spectra, shaped)
    rows = shaped[np.unique(inputs.copies[shaped], return_index=True)[1]]
    if not len(rows):
        return
    sample = spectra[rows[:: len(rows) // _MAX_ROWS + 1]]
    typical = np.median(sample.values, axis=0)
    yield from _blue_artefact(sample, typical)
    if len(sample) >= _FEWEST_ROWS:
        yield from _dead(sample, typical)
        yield from _noisy(sample)


def _dead(spectra: Spectra, typical: np.ndarray) -> Iterator[Finding]:
    if (dead := np.mean(spectra.values == typical, axis=0) >= 0.9).any():
        message = f"{counted(dead.sum(), 'band')} had the same value in nearly every spectrum"
        yield _about("dead_bands", message, _DROP, spectra, dead)


def _noisy(spectra: Spectra) -> Iterator[Finding]:
    if len(spectra.bands) < 4 * _NOISY:
        return
    # A leaf's spectrum bends smoothly, and much as the next leaf's does.
    bends = np.diff(spectra.values, 2, axis=1)
    noise = np.pad(1.48 * np.median(np.abs(bends - np.median(bends, axis=0)), axis=0) / np.sqrt(6), 1, mode="edge")
    height = np.median(np.subtract(*np.quantile(spectra.values, [0.9, 0.1], axis=1)))
    if (noisy := noise > max(_NOISY * np.median(noise), _NOISE_SHARE * height)).any():
        message = f"{counted(noisy.sum(), 'band')} had over {_NOISY} times the noise of a typical band"
        yield _about("noisy_bands", message, f"That is common at a detector's ends. {_DROP}", spectra, noisy)


def _blue_artefact(spectra: Spectra, typical: np.ndarray) -> Iterator[Finding]:
    """Pigments absorb violet as they do blue, but lamps are weak there, and stray light then passes for reflectance."""
    if (nm := spectra.wavelengths_nm) is None:
        return
    violet, blue, infrared = nm < 450, (nm >= 450) & (nm <= 500), (nm >= 750) & (nm <= 900)
    if not (violet.any() and blue.any() and infrared.any()):
        return
    base, top = np.median(typical[blue]), np.median(typical[infrared])
    if top > 3 * base > 0 and (peak := typical[violet].max()) > 2 * base + 0.05 * top:
        last = np.flatnonzero(violet & (typical > 1.2 * base))[-1]
        message = (
            f"Below {nm[last + 1]:.0f} nm the spectra rise to {peak:.2g}, against {base:.2g} in the blue. "
            "A green leaf is dark in both, so this is an artefact of the instrument"
        )
        yield _about("artefact_bands", message, _DROP, spectra, nm <= nm[last])


def _clipped(inputs: Inputs, spectra: Spectra, shaped: np.ndarray) -> Iterator[Finding]:
    values, tops = spectra.values, spectra.values.max(axis=1)
    level = shaped[inputs.measures["plateau"][shaped] * len(spectra.bands) > _PLATEAU_BANDS - 0.5]
    rows = np.array([row for row in level if _is_cut_off(values[row])], dtype=int)
    # A narrow peak leaves no plateau, but different leaves then share one ceiling.
    at_ceiling = shaped[tops[shaped] == tops[shaped].max(initial=-np.inf)]
    if len(np.unique(inputs.copies[at_ceiling])) >= max(_FEWEST_ROWS, 0.05 * len(shaped)):
        rows = np.union1d(rows, at_ceiling)
    if len(rows):
        cut = np.any([values[row] == tops[row] for row in rows[:_MAX_ROWS]], axis=0)
        message = f"{len(rows)} of {len(values)} spectra are clipped at their top ({which(inputs.samples, rows)})"
        remedy = "The detector was saturated. Remove those rows, and measure with a shorter integration time."
        finding = _about("clipped_bands", message, remedy, spectra, cut)
        finding.evidence.update(rows=len(rows), ids=ids(inputs.samples, rows))
        yield finding


def _is_cut_off(spectrum: np.ndarray) -> bool:
    """Rounding flattens a peak too, but then the next values down are about as common."""
    counts = np.unique(spectrum, return_counts=True)[1]
    filled_edge = max(spectrum[0], spectrum[-1]) == spectrum.max() and counts[-1] <= MAX_BLANK_SHARE * len(spectrum) + 1
    return bool(counts[-1] > counts[-6:-1].sum() and not filled_edge)


def _about(code: str, message: str, remedy: str, spectra: Spectra, flags: np.ndarray) -> Finding:
    marked = np.flatnonzero(flags)
    # Noise comes and goes from band to band, and is better told as one stretch.
    runs = np.split(marked, np.flatnonzero(np.diff(marked) > 1 + len(flags) // 200) + 1)
    ranges = [[spectra.bands[run[0]], spectra.bands[run[-1]]] for run in runs]
    where = some([low if low == high else f"{low} to {high}" for low, high in ranges])
    unit = "" if spectra.wavelengths_nm is None else " nm"
    return Finding(
        code, "warning", f"{message}: {where}{unit}.", remedy, {"bands": len(marked), "ranges": ranges[:LISTED]}
    )
