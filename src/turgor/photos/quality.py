"""Whether a photo can show a plant at all: its exposure, its focus and how much of it is foliage."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from turgor.core.modality import Measures, Rule

RULES = {
    "dark": Rule("brightness", 0.6, "the photo is too dark: take it again in daylight", 0.35, 0.3),
    "bright": Rule("unburnt", 0.7, "the photo is overexposed: take it again with the sun behind you", None, 0.1),
    "flat": Rule("contrast", 0.3, "the photo is blank: check that nothing covers the lens", None, 0.1),
    "no_plant": Rule("leaves", 0.4, "there is little or no foliage in the photo: fill more of it with the plant"),
    "blurred": Rule("sharpness", 0.55, "the photo is blurred: wipe the lens, focus and hold still", 0.15),
    "noisy": Rule("sharpness", 1.5, "the photo is mostly grain: check the camera and the light", 0.7),
    "unlike": Rule("distance", 1.25, "the photo is unlike the training photos: check the crop and the view", 0.05),
    "new_texture": Rule(
        "residual",
        1.1,
        "the photo's detail is unlike the training photos': check the camera, its settings and its distance",
        0.5,
    ),
}
SIDE_PX = 224
_MAX_SIDE_PX = 256
_COARSE_PX = 4
_BURNT_FROM = 250
# The variance that rounding to 8 bits and JPEG leave in the second differences of a smooth picture.
_GRAIN = 1.0


class Quality(NamedTuple):
    """Each from 0 to about 1."""

    brightness: float
    """Of the brightest twentieth, so that a well-lit plant before a black cloth is not dark."""
    clipped: float
    """The share of pixels that are burnt out."""
    contrast: float
    sharpness: float
    foliage: float
    """The share of pixels in `vegetation_mask`."""
    leaves: float
    """The share in `leaf_mask`."""


def quality(pixels: np.ndarray) -> Quality:
    """Measure uint8 RGB pixels, made smaller first so that a large photo costs no more."""
    image = Image.fromarray(pixels)
    image = image.reduce(math.ceil(min(image.size) / _MAX_SIDE_PX))
    sample = np.asarray(image.resize((SIDE_PX // 3,) * 2, Image.Resampling.NEAREST))
    # Green is the brightest colour of a leaf, and the first to burn out.
    green = sample[..., 1].ravel()
    share_up_to_level = np.cumsum(np.bincount(green, minlength=256)) / len(green)
    grey = np.asarray(image.convert("L"), dtype=np.float32)
    return Quality(
        brightness=float(np.searchsorted(share_up_to_level, 0.95) / 255),
        clipped=float(1 - share_up_to_level[_BURNT_FROM - 1]),
        contrast=float(grey[::3, ::3].std() / 128),
        sharpness=sharpness(grey),
        foliage=float(vegetation_mask(sample).mean()),
        leaves=float(leaf_mask(sample).mean()),
    )


def photo_measures(qualities: list[Quality]) -> Measures:
    measures = dict(zip(Quality._fields, np.array(qualities).T, strict=True))
    # A share that is nearly always 0 has no scale to set a limit by; what is left of the photo has.
    return measures | {"unburnt": 1 - measures["clipped"]}


def vegetation_mask(pixels: np.ndarray) -> np.ndarray:
    """Where uint8 RGB pixels (height, width, 3) are green or yellowing, by excess green (Woebbecke et al. 1995).

    Colour is all that it sees: it misses red and dead leaves, and takes green paint for a plant.
    """
    red, green, blue = _channels(pixels)
    excess = 2 * green - red - blue
    # Sand and wood have some excess green too, but are redder than a leaf; sky is bluer.
    return (20 * excess > red + green + blue) & (excess > 6) & (10 * green > 9 * np.maximum(red, blue))


def leaf_mask(pixels: np.ndarray) -> np.ndarray:
    """Where the vegetation is plainly green. Shadows on a bench take a green cast, as large as a small plant."""
    red, green, blue = _channels(pixels)
    return vegetation_mask(pixels) & (2 * green - red - blue > 12) & (green - blue > 8)


def sharpness(grey: np.ndarray) -> float:
    """Fine detail as a share of coarser detail, so that neither contrast nor a plain backdrop counts.

    It is taken in the worse direction, because a moving camera blurs only one.
    """
    shares = []
    for lines in (grey[::2], grey.T[::2]):
        fine = _curvature(lines, 1)
        coarse = _curvature(lines, _COARSE_PX)
        shares.append(max(fine - _GRAIN, 0) / (coarse + _GRAIN))
    return float(np.sqrt(min(shares)))


def _channels(pixels: np.ndarray) -> list[np.ndarray]:
    """Red, green and blue, in a type that their sums and differences fit."""
    return [pixels[..., channel].astype(np.int16) for channel in range(3)]


def _curvature(lines: np.ndarray, step: int) -> float:
    """The mean squared second difference along the lines, between pixels `step` apart."""
    second = lines[:, : -2 * step] + lines[:, 2 * step :] - 2 * lines[:, step:-step]
    return float(np.square(second).sum()) / max(second.size, 1)
