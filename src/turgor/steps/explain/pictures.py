"""Photos and maps as small JPEGs for pages. They are made from pixels alone, so they carry no EXIF."""

import io
from base64 import b64encode

import numpy as np
from PIL import Image

from turgor.core.samples import Photo
from turgor.photos.decode import decode

FOR_RGB, AGAINST_RGB = (255, 120, 0), (0, 120, 255)
_OPACITY = 0.75
_GRID = 16


def shrunk(photo: Photo, longest_px: int) -> np.ndarray:
    """Upright, and in its own proportions."""
    image = decode(photo, longest_px)
    scale = min(longest_px / max(image.size), 1)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2.0))


def coarse(evidence: np.ndarray) -> np.ndarray:
    """A map averaged over a small square grid."""
    small = Image.fromarray(evidence.astype(np.float32)).resize((_GRID, _GRID), Image.Resampling.BOX)
    return np.asarray(small, dtype=float)


def overlay(upright: np.ndarray, evidence: np.ndarray, smooth: bool) -> np.ndarray:
    """Orange for the prediction and blue against it, on the photo in grey: not everyone can tell orange from green."""
    if smooth:
        evidence = coarse(evidence)
    heat = Image.fromarray((evidence / (np.abs(evidence).max() or 1.0)).astype(np.float32))
    resampling = Image.Resampling.BICUBIC if smooth else Image.Resampling.NEAREST
    height, width, _ = upright.shape
    strength = np.asarray(heat.resize((width, height), resampling)).clip(-1, 1)[..., None]
    grey = 70 + 0.65 * np.asarray(Image.fromarray(upright).convert("L"))[..., None]  # pale, so that colours show
    opacity = _OPACITY * np.abs(strength)
    return (grey + opacity * (np.where(strength > 0, FOR_RGB, AGAINST_RGB) - grey)).astype(np.uint8)


def data_uri(pixels: np.ndarray) -> str:
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=78, optimize=True)
    return "data:image/jpeg;base64," + b64encode(jpeg.getvalue()).decode()
