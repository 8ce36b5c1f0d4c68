"""The measures of photos."""

import colorsys

import numpy as np
from PIL import Image

from turgor.core.calibration import Predictions
from turgor.core.errors import InputError
from turgor.core.samples import Photo, Photos
from turgor.core.target import Target
from turgor.core.threads import in_threads
from turgor.photos.decode import decode
from turgor.photos.quality import RULES, leaf_mask, quality
from turgor.steps.measure.definition import Computed, Measure

MODEL = "wilt"
MODEL_COLUMNS = ("wilt",)
NO_REFERENCE = (
    "Wilt is judged here with no watered plant to compare with, and some healthy crops score high: to compare, use "
    "`turgor predict wilt --reference`, or `turgor watch wilt --reference self` with a fixed camera."
)
MEASURES = (
    Measure(
        "wilt",
        "visible wilt",
        "wilt",
        "The chance of wilt, judged with no watered plant to compare with",
        f"The ready-made model {MODEL}",
    ),
    Measure(
        "green_cover",
        "green cover",
        "cover",
        "The share of the photo that is in the mask, by excess green",
        "Woebbecke et al. 1995",
    ),
    Measure("hue_deg", "hue", "colour", "60 is yellow, and 120 green", "The HSB colour model", "°"),
    Measure("gcc", "green chromatic coordinate", "colour", "G / (R + G + B)", "Gillespie et al. 1987"),
    Measure("ngrdi", "green-red difference index", "colour", "(G − R) / (G + R)", "Tucker 1979"),
    Measure(
        "dgci",
        "dark green colour index",
        "colour",
        "((hue − 60) / 60 + (1 − saturation) + (1 − brightness)) / 3",
        "Karcher and Richardson 2003",
    ),
)

_NAMES = [measure.name for measure in MEASURES[1:]]
_LONGEST_PX = 500
_MOST_CLIPPED_SHARE = 0.95
_LEAST_CONTRAST = 0.02
# Of `_highlights`. Below the first, a closed canopy shows under a third of its cover.
_DARKEST, _WELL_LIT = 115, 200
# A bench's shadows and specks cover up to half of this.
_LEAST_COVER = 0.005
_NO_GREEN = "there is little or no green foliage in the photo, so its colour is not measured"


def from_model(found: Predictions, target: Target) -> np.ndarray:
    return found.probabilities[:, [target.classes.index("wilted")]]


def compute(photos: Photos) -> Computed:
    invalid, impossible, rows = zip(*in_threads(_compute_one, photos.sources), strict=True)
    values = dict(zip(_NAMES, np.array(rows).T, strict=True))
    bare = np.where(np.isnan(values["hue_deg"]), _NO_GREEN, "")
    return Computed(values, np.array(invalid), np.array(impossible), doubts=bare, blanks=bare)


def masked(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """The photo as it is measured, upright and made small, and where in it the plant is."""
    image = decode(photo, _LONGEST_PX * 3 // 4)
    image.thumbnail((_LONGEST_PX, _LONGEST_PX), Image.Resampling.BILINEAR)
    pixels = np.asarray(image)
    # The mask's limits are in levels of daylight, so a dim photo is brightened for it.
    gain = _WELL_LIT / np.clip(_highlights(pixels), _DARKEST, _WELL_LIT)
    brightened_levels = (np.arange(256) * gain).clip(max=255).astype(np.uint8)
    return pixels, leaf_mask(brightened_levels[pixels])


def _highlights(pixels: np.ndarray) -> float:
    """The green level of the brightest few pixels, so that a small, well-lit plant on black cloth is not dark."""
    return float(np.quantile(pixels[::2, ::2, 1], 1 - _LEAST_COVER))


def _compute_one(photo: Photo) -> tuple[str, str, list[float]]:
    """Why it can't be read, why it shows nothing, and its values."""
    try:
        pixels, mask = masked(photo)
    except InputError as error:
        return str(error), "", [np.nan] * len(_NAMES)
    cover = float(mask.mean())
    impossible = _why_impossible(pixels, cover)
    if cover < _LEAST_COVER:
        return "", impossible, [cover] + [np.nan] * (len(_NAMES) - 1)
    # Of the plant's mean colour, as the sources take it. A mean of ratios would be swayed by dark pixels.
    red, green, blue = pixels[mask].mean(axis=0) / 255
    hue, saturation, brightness = colorsys.rgb_to_hsv(red, green, blue)
    hue_deg = 360 * hue
    gcc = green / (red + green + blue)
    ngrdi = (green - red) / (green + red)
    dgci = ((hue_deg - 60) / 60 + (1 - saturation) + (1 - brightness)) / 3
    return "", impossible, [cover, hue_deg, gcc, ngrdi, dgci]


def _why_impossible(pixels: np.ndarray, cover: float) -> str:
    if _highlights(pixels) < _DARKEST:
        return RULES["dark"].reason
    measured = quality(pixels)
    if measured.clipped > _MOST_CLIPPED_SHARE and cover < _LEAST_COVER:
        return RULES["bright"].reason
    if measured.contrast < _LEAST_CONTRAST:
        return RULES["flat"].reason
    return ""
