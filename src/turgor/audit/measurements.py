"""Faults of the measurements themselves: copies, bad bands and impossible gas exchange."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

from turgor.audit.evidence import LISTED, ids, some, which
from turgor.audit.inputs import Inputs
from turgor.audit.probe import AuditedStudy
from turgor.core.finding import Finding
from turgor.core.samples import Samples, Spectra
from turgor.core.wording import counted, file_name
from turgor.spectra.recipe import MAX_BLANK_SHARE, breaks

_KEPT_TOGETHER = "Copies are kept on one side of every split here; a random split elsewhere would score too high."
_NEARLY = {"spectra": "but for rounding or scale", "photos": "as in a burst or a re-saved copy"}
_SAME_VALUE = 0.1
_WIDESPREAD = 0.2
_MAX_ROWS = 1000
_FEWEST_ROWS = 5
_PLATEAU_BANDS = 4
_PIGMENT_EDGES_NM = (490, 770)
_COARSE_NM = 15
_NOISY, _NOISE_SHARE = 5, 0.005
# Generous, in µmol, mmol and mol m-2 s-1. A is below zero in the dark.
_POSSIBLE = {"A": (-15, 80), "E": (0, 40), "gs": (0, 3)}


def duplicates(inputs: Inputs) -> Iterator[Finding]:
    samples, exact = inputs.samples, inputs.originals
    if repeated := len(samples) - len(np.unique(exact)):
        sets = _sets(exact, np.arange(len(samples)))
        message = (
            f"{repeated} of {len(samples)} rows are exact repeats of an earlier row, "
            f"in {counted(len(sets), 'set')} of identical {samples.kind} ({_said(samples, sets)})."
        )
        remedy = f"Remove them, or find out how they were copied. {_KEPT_TOGETHER}"
        yield Finding("duplicates", "warning", message, remedy, _evidence(samples, repeated, sets))
    if sets := _sets(inputs.copies, np.unique(exact)):
        repeated = sum(len(rows) - 1 for rows in sets)
        cause = _NEARLY[samples.kind]
        message = f"{repeated} of {len(samples)} rows nearly repeat another, {cause} ({_said(samples, sets)})."
        remedy = f"They add nothing new: keep one of each. {_KEPT_TOGETHER}"
        yield Finding("near_duplicates", "warning", message, remedy, _evidence(samples, repeated, sets))


def conflicting_labels(audited: AuditedStudy) -> Iterator[Finding]:
    study = audited.study
    slack = _SAME_VALUE * study.y.std() if study.target.is_value else 0
    sets = [rows for rows in _sets(study.copies, np.arange(len(study.y))) if np.ptp(study.y[rows]) > slack]
    if sets:
        exact = audited.inputs.originals
        certain = any(np.ptp(study.y[same]) > slack for rows in sets for same in _sets(exact, rows))
        message = (
            f"The same {'or nearly the same ' * (not certain)}input has different labels, in "
            f"{counted(len(sets), 'set')} of copies ({_said(study.samples, sets)})."
        )
        remedy = "A label is wrong, or an input was pasted into the wrong row. Correct or remove those rows."
        evidence = _evidence(study.samples, sum(map(len, sets)), sets)
        # A few slips can only lower a score. Many mean that the labels don't belong to the rows.
        widespread = certain and evidence["rows"] >= _WIDESPREAD * len(study.y)
        yield Finding("conflicting_labels", "serious" if widespread else "warning", message, remedy, evidence)


def _sets(codes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Those of `rows` that share a code, in the order of the data."""
    shared = rows[pd.Series(codes[rows]).duplicated(keep=False).to_numpy()]
    order = shared[np.argsort(codes[shared], kind="stable")]
    return sorted(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=min) if len(shared) else []


def _said(samples: Samples, sets: list[np.ndarray]) -> str:
    return "ids " + some([" = ".join(ids(samples, rows[:2])) for rows in sets[:LISTED]], len(sets))


def _evidence(samples: Samples, rows: int, sets: list[np.ndarray]) -> dict:
    return {"rows": rows, "sets": len(sets), "ids": [ids(samples, rows[:10]) for rows in sets[:LISTED]]}


def bands(inputs: Inputs) -> Iterator[Finding]:
    spectra = cast(Spectra, inputs.samples.inputs)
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
        yield _about("dead_bands", message, spectra, dead)


def _noisy(spectra: Spectra) -> Iterator[Finding]:
    # On a coarse grid, the red edge is as abrupt as noise.
    nm = spectra.wavelengths_nm
    if len(spectra.bands) < 4 * _NOISY or (nm is not None and np.median(np.diff(nm)) > _COARSE_NM):
        return
    # A leaf's spectrum bends smoothly, and much as the next leaf's does.
    bends = np.diff(spectra.values, 2, axis=1)
    noise = np.pad(1.48 * np.median(np.abs(bends - np.median(bends, axis=0)), axis=0) / np.sqrt(6), 1, mode="edge")
    if nm is not None:  # Nor is the step across a gap noise.
        noise[np.convolve(breaks(nm), [1, 1]) > 0] = 0
        # Unless the grid is fine, the pigments' edges bend differently from leaf to leaf.
        noise[(nm > _PIGMENT_EDGES_NM[0]) & (nm < _PIGMENT_EDGES_NM[1]) & (np.gradient(nm) > _COARSE_NM / 2)] = 0
    height = np.median(np.subtract(*np.quantile(spectra.values, [0.9, 0.1], axis=1)))
    if (noisy := noise > max(_NOISY * np.median(noise), _NOISE_SHARE * height)).any():
        message = f"{counted(noisy.sum(), 'band')} had over {_NOISY} times the noise of a typical band"
        yield _about("noisy_bands", message, spectra, noisy, "That is common at a detector's ends. {}")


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
        yield _about("artefact_bands", message, spectra, nm <= nm[last])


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
        finding = _about("clipped_bands", message, spectra, cut, remedy)
        finding.evidence.update(rows=len(rows), ids=ids(inputs.samples, rows))
        yield finding


def _is_cut_off(spectrum: np.ndarray) -> bool:
    """Rounding flattens a peak too, but then the next values down are about as common."""
    counts = np.unique(spectrum, return_counts=True)[1]
    filled_edge = max(spectrum[0], spectrum[-1]) == spectrum.max() and counts[-1] <= MAX_BLANK_SHARE * len(spectrum) + 1
    return bool(counts[-1] > counts[-6:-1].sum() and not filled_edge)


def _about(code: str, message: str, spectra: Spectra, flags: np.ndarray, remedy: str = "{}") -> Finding:
    """Braces in `remedy` stand for the advice to train without the flagged bands."""
    marked = np.flatnonzero(flags)
    # Noise comes and goes from band to band, and is better told as one stretch.
    runs = np.split(marked, np.flatnonzero(np.diff(marked) > 1 + len(flags) // 200) + 1)
    ranges = [[spectra.bands[run[0]], spectra.bands[run[-1]]] for run in runs]
    where = some([low if low == high else f"{low} to {high}" for low, high in ranges])
    unit = "" if spectra.wavelengths_nm is None else " nm"
    spans = ["-".join(dict.fromkeys(ends)) for ends in ranges]
    exclude = repr(",".join(spans)) if len(spans) <= LISTED else ""
    remedy = remedy.format(
        f"Train without those bands, unless the instrument can be put right. Give `exclude={exclude}`."
    )
    evidence = {"bands": len(marked), "ranges": ranges[:LISTED]}
    return Finding(code, "warning", f"{message}: {where}{unit}.", remedy, evidence)


def gas_exchange(frame: pd.DataFrame) -> Iterator[Finding]:
    # A porometer measures no A at all, which is no fault.
    values = frame[list(_POSSIBLE)].dropna(axis=1, how="all")
    low, high = (pd.Series({name: _POSSIBLE[name][side] for name in values}) for side in (0, 1))
    checks = {
        "impossible_values": (
            ((values < low) | (values > high)).any(axis=1),
            "have an A, E or gs that no leaf gives",
            "Check for a leak, an empty chamber or wrong units, and remove those rows before labelling.",
        ),
        "duplicates": (
            values.duplicated() & ((values.fillna(0) != 0).sum(axis=1) > 1),
            "repeat the values of an earlier reading",
            "Check that no log was given twice, as text and as a workbook.",
        ),
        "missing_values": (values.isna().any(axis=1), "lack A, E or gs", "Fill them in from the log, if it has them."),
    }
    for code, (flags, what, remedy) in checks.items():
        if count := int(flags.sum()):
            ids = [file_name(name) for name in frame["id"][flags][:LISTED]]
            message = f"{count} of {len(frame)} readings {what} (ids {some(ids, count)})."
            yield Finding(code, "warning", message, remedy, {"rows": count, "ids": ids})
