"""The sizes of a model's training photos. A photo of any other size is new, so it needn't be read again and hashed."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from turgor.core.files import file_state
from turgor.core.samples import Photo, Photos, whole_photo

_SEEN_DIGESTS, _SEEN_SIZES = "seen", "seen_sizes"
# Stands for any size, as in a model that was stored without them.
_UNKNOWN = -1


def seen_sizes(inputs: Photos, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The array to store, for these training photos and those of a model's `earlier` arrays."""
    earlier_sizes = _stored(earlier) if _SEEN_DIGESTS in earlier else np.empty(0, np.int64)
    sizes = np.array([_size_bytes(photo) for photo in inputs.sources], np.int64)
    return {_SEEN_SIZES: np.union1d(earlier_sizes, sizes)}


def may_be_seen(inputs: Photos, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each photo, whether a model with these arrays may have been trained on it."""
    if _SEEN_DIGESTS not in arrays:
        return np.zeros(len(inputs), bool)
    sizes = _stored(arrays)
    return np.array([_size_bytes(photo) in sizes for photo in inputs.sources], bool) | (_UNKNOWN in sizes)


def _stored(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    return arrays.get(_SEEN_SIZES, np.array([_UNKNOWN], np.int64))


def _size_bytes(photo: Photo) -> int:
    photo = whole_photo(photo)
    if isinstance(photo, Path):
        state = file_state(photo)
        return state[1] if state else _UNKNOWN
    return len(photo) if isinstance(photo, bytes) else photo.nbytes
