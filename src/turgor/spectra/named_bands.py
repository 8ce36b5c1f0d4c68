"""The bands of a multispectral camera, which go by name."""

import re

import numpy as np

from turgor.core.errors import InputError

PASSBANDS_NM = {"blue": (459, 491), "green": (546, 574), "red": (661, 675), "rededge": (711, 723), "nir": (813, 871)}
"""What each name means for a full spectrum: the filters of the MicaSense RedEdge-MX."""
_HEADING = re.compile(r"(?:band|mean|refl(?:ectance)?)?(blue|green|red|rededge|nir)(?:band|mean|refl(?:ectance)?)?")


def named_band(heading: str) -> str | None:
    """`rededge` for a heading such as `Red Edge` or `red_edge_mean`; None for one that names no such band."""
    words = re.sub(r"[\W_]", "", heading.casefold()).replace("nearinfrared", "nir")
    match = _HEADING.fullmatch(words)
    return match[1] if match else None


def band_key(heading: str) -> str:
    """Equal for the spellings of one band's name."""
    return named_band(heading) or heading.strip().casefold()


def passband_mean(values: np.ndarray, wavelengths_nm: np.ndarray, name: str) -> np.ndarray:
    """Each spectrum's mean over a named band's filter; NaN where part of that is blank."""
    low, high = PASSBANDS_NM[band_key(name)]
    inside = (wavelengths_nm >= low) & (wavelengths_nm <= high)
    if not inside.any():
        raise InputError(
            f"The band {name!r} is the mean from {low} to {high} nm, where the input has no value. "
            "Measure that range, or head a camera's columns with the names of its bands."
        )
    return values[:, inside].mean(axis=1, dtype=float).astype(np.float32)
