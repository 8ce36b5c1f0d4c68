"""Recognising the inputs that a model was fitted on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from turgor.core.samples import Photos, Spectra, digests

SEEN, SEEN_NAMES = "seen", "seen_names"
"""The arrays of digests: of the training inputs, and of their plants' names."""
FINGERPRINTS = "seen_fingerprints"
"""A few numbers for each training spectrum. Unlike its digest, they outlast rounding and a change to percent."""
_COSINES = 6
# Of a spectrum's size: five times what rounding reflectance to four decimals does, and less than a second scan.
_TOLERANCE = 5e-4


def fingerprints(inputs: Spectra | Photos, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays to store for training inputs, added to `earlier` ones. A photo needs none: its file is its own."""
    if not isinstance(inputs, Spectra):
        return {}
    found = _cosines(inputs.values).astype(np.float32)
    return {FINGERPRINTS: np.unique(np.concatenate([earlier.get(FINGERPRINTS, found), found]), axis=0)}


def fitted_on(
    inputs: Spectra | Photos, prepared: np.ndarray, sought: np.ndarray, arrays: Mapping[str, np.ndarray]
) -> np.ndarray:
    """For each input, whether it is `sought` and among those that `arrays` remember."""
    # As training held them: a spectrum on the model's bands, a photo as its file.
    held = replace(inputs, values=prepared) if isinstance(inputs, Spectra) else inputs
    found = sought.copy()
    found[sought] = np.isin(digests(held[sought]), arrays.get(SEEN, ()))
    if isinstance(held, Spectra) and (known := arrays.get(FINGERPRINTS, np.empty(0))).shape[1:] == (_COSINES,):
        new, slack = _cosines(prepared), _TOLERANCE * np.sqrt(np.mean(np.square(prepared, dtype=float), axis=1))
        starts, stops = np.searchsorted(known[:, 0], [new[:, 0] - slack, new[:, 0] + slack])
        for row in np.flatnonzero(sought & ~found & (stops > starts)):
            found[row] = (np.abs(known[starts[row] : stops[row]] - new[row]) <= slack[row]).all(axis=1).any()
    return found


def distance_to_seen(prepared: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """From each spectrum's fingerprint to the nearest one that `arrays` remember."""
    return np.array([np.abs(arrays[FINGERPRINTS] - each).max(axis=1).min() for each in _cosines(prepared)])


def _cosines(values: np.ndarray) -> np.ndarray:
    """The first terms of each row's cosine transform, scaled so that noise keeps its size."""
    bands = values.shape[1]
    waves = np.cos(np.pi * np.outer((np.arange(bands) + 0.5) / bands, np.arange(_COSINES)))
    return values @ (waves * np.sqrt(2 / bands))
