"""Spectra or photos with what the checks measure on them, worked out once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from turgor.core.modality import Measures
from turgor.core.progress import track
from turgor.core.samples import Photo, Samples, Spectra, digests
from turgor.core.threads import in_threads
from turgor.kinds import modality_of
from turgor.photos.quality import SIDE_PX, Quality, photo_measures, quality, vegetation_mask
from turgor.photos.recipe import PhotoRecipe

_THUMBNAIL_PX = 12
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_TEXTURE_SCALES_PX = (1, 2, 4, 8, 16)


class _Survey(NamedTuple):
    measures: Measures
    features: np.ndarray
    thumbnails: np.ndarray


@dataclass(frozen=True, eq=False)
class Inputs:
    samples: Samples
    """Readable, and spectra without blanks."""
    copies: np.ndarray
    y: np.ndarray
    """Class codes or values; zeros where there are no labels."""

    @cached_property
    def originals(self) -> np.ndarray:
        """For each row, the first row with the very same content."""
        originals = np.arange(len(self.copies))
        copied = np.flatnonzero(np.bincount(self.copies)[self.copies] > 1)
        _, first, same = np.unique(digests(self.samples.inputs[copied]), return_index=True, return_inverse=True)
        originals[copied] = copied[first[same]]
        return originals

    @property
    def measures(self) -> Measures:
        """What the guards measure, such as brightness and noise."""
        return self._survey.measures

    @property
    def features(self) -> np.ndarray:
        """Those that need no network: spectra's values, or photos' colours and textures."""
        return self._survey.features

    @property
    def thumbnails(self) -> np.ndarray:
        """Photos' tiny grey pictures, one a row. For spectra, the rows are empty."""
        return self._survey.thumbnails

    @cached_property
    def _survey(self) -> _Survey:
        inputs = self.samples.inputs
        if isinstance(inputs, Spectra):
            return _Survey(modality_of(inputs.kind).measure(inputs.values), inputs.values, inputs.values[:, :0])
        surveyed = track(in_threads(_survey_photo, inputs.sources), "Checking photos", len(inputs))
        qualities, features, thumbnails = zip(*surveyed, strict=True)
        return _Survey(photo_measures(list(qualities)), np.array(features), np.array(thumbnails))


def _survey_photo(photo: Photo) -> tuple[Quality, np.ndarray, np.ndarray]:
    pixels = PhotoRecipe(SIDE_PX).prepare(photo)
    grey = Image.fromarray(pixels).convert("L")
    measured = quality(pixels)
    features = np.concatenate([np.array(measured), _colour_features(pixels[::4, ::4]), _texture_features(grey)])
    thumbnail = grey.resize((_THUMBNAIL_PX, _THUMBNAIL_PX), Image.Resampling.BILINEAR)
    return measured, features, np.asarray(thumbnail).ravel()


def _colour_features(pixels: np.ndarray) -> np.ndarray:
    """Quantiles of the chromatic coordinates and the brightness: of the whole photo, and of its foliage."""
    total = pixels.sum(axis=2, keepdims=True) + 1.0
    colours = np.concatenate([pixels / total, total / (3 * 255 + 1)], axis=2)
    is_foliage = vegetation_mask(pixels)
    foliage = colours[is_foliage] if is_foliage.any() else colours[0]
    of_photo = np.quantile(colours, _QUANTILES, axis=(0, 1))
    return np.concatenate([of_photo.ravel(), np.quantile(foliage, _QUANTILES, axis=0).ravel()])


def _texture_features(grey: Image.Image) -> np.ndarray:
    """The strength of edges in three directions at each scale. Wilting leaves hang, so their direction matters."""
    features = []
    for scale_px in _TEXTURE_SCALES_PX:
        levels = np.asarray(grey.reduce(scale_px), dtype=np.float32)
        neighbours = (levels[1:, :-1], levels[:-1, 1:], levels[1:, 1:])
        strengths = [np.abs(levels[:-1, :-1] - neighbour).mean() + 0.1 for neighbour in neighbours]
        features.append(np.log(strengths) - np.log(levels.std() + 1))
    return np.concatenate(features)
