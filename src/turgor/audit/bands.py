"""Bands that are dead, noisy, clipped or an artefact of the instrument."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.evidence import LISTED, first_few, how_to_leave_out, ids_in_words, rows_evidence
from turgor.audit.inputs import Inputs
from turgor.core.finding import Finding
from turgor.core.robust import robust_sd
from turgor.core.samples import Spectra
from turgor.core.wording import counted
from turgor.spectra.recipe import MAX_BLANK_SHARE, breaks

_MAX_ROWS = 1000
_FEWEST_ROWS = 5
_PLATEAU_BANDS = 4
_PIGMENT_EDGES_NM = (490, 770)
_COARSE_NM = 15
_FEWEST_BANDS_FOR_NOISE = 20
_TIMES_TYPICAL_NOISE = 5
_NOISE_SHARE_OF_HEIGHT = 0.005


def bad_bands(inputs: Inputs) -> Iterator[Finding]:
    spectra = inputs.samples.inputs
    if not isinstance(spectra, Spectra):
        return
    not_flat = np.flatnonzero(inputs.measures["plateau"] < 1)
    yield from _clipped(inputs, spectra, not_flat)
    distinct = not_flat[np.unique(inputs.copies[not_flat], return_index=True)[1]]
    if not len(distinct):
        return
    sample = spectra[distinct[:: len(distinct) // _MAX_ROWS + 1]]
    median = np.median(sample.values, axis=0)
    yield from _violet_artefact(sample, median)
    if len(sample) >= _FEWEST_ROWS:
        yield from _dead(sample, median)
        yield from _noisy(sample)


def _dead(spectra: Spectra, median: np.ndarray) -> Iterator[Finding]:
    dead = np.mean(spectra.values == median, axis=0) >= 0.9
    if dead.any():
        message = f"{counted(dead.sum(), 'band')} had the same value in nearly every spectrum"
        yield _finding("dead_bands", message, _how_to_exclude(spectra, dead), spectra, dead)


def _noisy(spectra: Spectra) -> Iterator[Finding]:
    nm = spectra.wavelengths_nm
    # On a coarse grid, the red edge is as abrupt as noise.
    is_coarse = nm is not None and np.median(np.diff(nm)) > _COARSE_NM
    if len(spectra.bands) < _FEWEST_BANDS_FOR_NOISE or is_coarse:
        return
    # A leaf's spectrum bends smoothly, and much as the next leaf's does. Second differences of white noise have six
    # times its variance.
    second_differences = np.diff(spectra.values, 2, axis=1)
    noise = np.pad(robust_sd(second_differences) / np.sqrt(6), 1, mode="edge")
    if nm is not None:
        beside_a_gap = np.convolve(breaks(nm), [1, 1]) > 0
        # Unless the grid is fine, the pigments' edges bend differently from leaf to leaf.
        on_pigment_edges = (nm > _PIGMENT_EDGES_NM[0]) & (nm < _PIGMENT_EDGES_NM[1])
        noise[beside_a_gap | (on_pigment_edges & (np.gradient(nm) > _COARSE_NM / 2))] = 0
    tops, bottoms = np.quantile(spectra.values, [0.9, 0.1], axis=1)
    noisy = noise > max(_TIMES_TYPICAL_NOISE * np.median(noise), _NOISE_SHARE_OF_HEIGHT * np.median(tops - bottoms))
    if noisy.any():
        message = f"{counted(noisy.sum(), 'band')} had over {_TIMES_TYPICAL_NOISE} times the noise of a typical band"
        remedy = f"That is common at a detector's ends. {_how_to_exclude(spectra, noisy)}"
        yield _finding("noisy_bands", message, remedy, spectra, noisy)


def _violet_artefact(spectra: Spectra, median: np.ndarray) -> Iterator[Finding]:
    """Pigments absorb violet as they do blue, but lamps are weak there, and stray light then passes for reflectance."""
    nm = spectra.wavelengths_nm
    if nm is None:
        return
    violet = nm < 450
    blue = (nm >= 450) & (nm <= 500)
    infrared = (nm >= 750) & (nm <= 900)
    if not (violet.any() and blue.any() and infrared.any()):
        return
    violet_peak = median[violet].max()
    blue_level, infrared_level = np.median(median[blue]), np.median(median[infrared])
    is_green_leaf = infrared_level > 3 * blue_level > 0
    if is_green_leaf and violet_peak > 2 * blue_level + 0.05 * infrared_level:
        last = np.flatnonzero(violet & (median > 1.2 * blue_level))[-1]
        message = (
            f"Below {nm[last + 1]:.0f} nm the spectra rise to {violet_peak:.2g}, against {blue_level:.2g} in the blue. "
            "A green leaf is dark in both, so this is an artefact of the instrument"
        )
        affected = nm <= nm[last]
        yield _finding("artefact_bands", message, _how_to_exclude(spectra, affected), spectra, affected)


def _clipped(inputs: Inputs, spectra: Spectra, not_flat: np.ndarray) -> Iterator[Finding]:
    values, ids = spectra.values, inputs.samples.ids
    tops = values.max(axis=1)
    bands_at_top = inputs.measures["plateau"][not_flat] * len(spectra.bands)
    with_plateau = not_flat[bands_at_top > _PLATEAU_BANDS - 0.5]
    rows = np.array([row for row in with_plateau if _is_cut_off(values[row])], dtype=int)
    # A narrow peak leaves no plateau, but different leaves then share one ceiling.
    at_ceiling = not_flat[tops[not_flat] == tops[not_flat].max(initial=-np.inf)]
    if len(np.unique(inputs.copies[at_ceiling])) >= max(_FEWEST_ROWS, 0.05 * len(not_flat)):
        rows = np.union1d(rows, at_ceiling)
    if len(rows):
        cut = np.any([values[row] == tops[row] for row in rows[:_MAX_ROWS]], axis=0)
        message = f"{len(rows)} of {len(values)} spectra are clipped at their top ({ids_in_words(ids, rows)})"
        remedy = f"The detector was saturated: measure with a shorter integration time. {how_to_leave_out(ids, rows)}"
        finding = _finding("clipped_bands", message, remedy, spectra, cut)
        finding.evidence.update(rows_evidence(ids, rows))
        yield finding


def _is_cut_off(spectrum: np.ndarray) -> bool:
    """Rounding flattens a peak too, but then the next values down are about as common."""
    counts = np.unique(spectrum, return_counts=True)[1]
    at_top, just_below = counts[-1], counts[-6:-1].sum()
    # Blanks at either end were filled with the last value.
    top_is_at_an_end = max(spectrum[0], spectrum[-1]) == spectrum.max()
    is_filled_end = top_is_at_an_end and at_top <= MAX_BLANK_SHARE * len(spectrum) + 1
    return bool(at_top > just_below and not is_filled_end)


def _finding(code: str, message: str, remedy: str, spectra: Spectra, affected: np.ndarray) -> Finding:
    """A warning whose message ends with the affected bands."""
    ranges = _ranges(spectra, affected)
    in_words = first_few([first if first == last else f"{first} to {last}" for first, last in ranges])
    unit = "" if spectra.wavelengths_nm is None else " nm"
    evidence = {"bands": int(affected.sum()), "ranges": ranges[:LISTED]}
    return Finding(code, "warning", f"{message}: {in_words}{unit}.", remedy, evidence)


def _how_to_exclude(spectra: Spectra, affected: np.ndarray) -> str:
    spans = [first if first == last else f"{first}-{last}" for first, last in _ranges(spectra, affected)]
    value = repr(",".join(spans)) if len(spans) <= LISTED else ""
    return f"Train without those bands, unless the instrument can be put right. Give `exclude={value}`."


def _ranges(spectra: Spectra, affected: np.ndarray) -> list[list[str]]:
    """The first and last band of each stretch. Noise comes and goes from band to band, so short gaps are bridged."""
    bands = np.flatnonzero(affected)
    longest_step = 1 + len(affected) // 200
    stretches = np.split(bands, np.flatnonzero(np.diff(bands) > longest_step) + 1)
    return [[spectra.bands[stretch[0]], spectra.bands[stretch[-1]]] for stretch in stretches]
