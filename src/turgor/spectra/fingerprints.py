"""A few numbers by which a training spectrum is known again. Unlike its digest, they outlast rounding."""

from collections.abc import Mapping

import numpy as np

from turgor.core.samples import Spectra

FINGERPRINTS = "seen_fingerprints"
"""Their name among a model's arrays. The rows are sorted."""
_COSINES = 6
# Of a spectrum's size: five times what rounding reflectance to four decimals does, and less than a second scan.
_TOLERANCE = 5e-4


def fingerprints(inputs: Spectra, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The array to store for training spectra, with any that the `earlier` arrays hold."""
    found = _cosine_terms(inputs.values).astype(np.float32)
    if FINGERPRINTS in earlier:
        found = np.concatenate([earlier[FINGERPRINTS], found])
    return {FINGERPRINTS: np.unique(found, axis=0)}


def has_known_fingerprint(prepared: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    found = np.zeros(len(prepared), bool)
    known = arrays.get(FINGERPRINTS)
    if known is None or known.shape[1:] != (_COSINES,):
        return found
    new = _cosine_terms(prepared)
    slack = _TOLERANCE * np.sqrt(np.mean(np.square(prepared, dtype=float), axis=1))
    # Only those whose first term is near need to be compared.
    starts, stops = np.searchsorted(known[:, 0], [new[:, 0] - slack, new[:, 0] + slack])
    for row in np.flatnonzero(stops > starts):
        differences = np.abs(known[starts[row] : stops[row]] - new[row])
        found[row] = differences.max(axis=1).min() <= slack[row]
    return found


def distance_to_seen(prepared: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """From each spectrum's fingerprint to the nearest one that `arrays` hold."""
    return np.array([np.abs(arrays[FINGERPRINTS] - terms).max(axis=1).min() for terms in _cosine_terms(prepared)])


def _cosine_terms(values: np.ndarray) -> np.ndarray:
    """The first terms of each row's discrete cosine transform, scaled so that noise keeps its size."""
    bands = values.shape[1]
    waves = np.cos(np.pi * np.outer((np.arange(bands) + 0.5) / bands, np.arange(_COSINES)))
    return values @ (waves * np.sqrt(2 / bands))
