"""Recognising the inputs that a model was fitted on."""

from collections.abc import Mapping

import numpy as np

from turgor.core.samples import Photos, Spectra, digests
from turgor.kinds import modality_of

SEEN, SEEN_NAMES = "seen", "seen_names"
"""The arrays of digests: of the training inputs, and of their plants' names."""


def fingerprints(inputs: Spectra | Photos, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays, besides digests, by which a model will know these training inputs and those of `earlier` arrays."""
    return modality_of(inputs.kind).fingerprints(inputs, earlier)


def fitted_on(inputs: Spectra | Photos, prepared: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each valid input, whether a model with these arrays was fitted on it."""
    modality = modality_of(inputs.kind)
    identical = np.isin(digests(modality.as_in_training(inputs, prepared)), arrays.get(SEEN, ()))
    return identical | modality.has_known_fingerprint(prepared, arrays)
