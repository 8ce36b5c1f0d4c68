"""Spectra or photos with what the checks measure on them, worked out once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from turgor.core.modality import Kind, Measures
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos, Samples, Spectra, digests
from turgor.core.threads import in_threads
from turgor.kinds import modality_of
from turgor.photos.quality import SIDE_PX, Quality, photo_measures, quality, vegetation_mask
from turgor.photos.recipe import PhotoRecipe

_LAYOUT_PX = 12
_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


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
        leader, copied = np.arange(len(self.copies)), np.flatnonzero(np.bincount(self.copies)[self.copies] > 1)
        _, first, same = np.unique(digests(self.samples.inputs[copied]), return_index=True, return_inverse=True)
        leader[copied] = copied[first[same]]
        return leader

    @property
    def measures(self) -> Measures:
        return self._survey.measures

    @property
    def appearance(self) -> np.ndarray:
        """Features that need no network: spectra's values, or photos' colours and textures."""
        return self._survey.appearance

    @property
    def layouts(self) -> np.ndarray:
        """Photos' tiny grey thumbnails. Spectra have none: their rows are empty."""
        return self._survey.layouts

    @cached_property
    def _survey(self) -> "_Survey":
        return _SURVEYS[self.samples.kind](self.samples.inputs)


class _Survey(NamedTuple):
    measures: Measures
    appearance: np.ndarray
    layouts: np.ndarray


def _survey_spectra(spectra: Spectra) -> _Survey:
    return _Survey(modality_of(spectra.kind).measure(spectra.values), spectra.values, spectra.values[:, :0])


def _survey_photos(photos: Photos) -> _Survey:
    looks = track(in_threads(_look_at, photos.sources), "Checking photos", len(photos))
    qualities, appearance, layouts = zip(*looks, strict=True)
    return _Survey(photo_measures(list(qualities)), np.array(appearance), np.array(layouts))


_SURVEYS: dict[Kind, Callable[[Any], _Survey]] = {"spectra": _survey_spectra, "photos": _survey_photos}


def _look_at(photo: Photo) -> tuple[Quality, np.ndarray, np.ndarray]:
    pixels = PhotoRecipe(SIDE_PX).prepare(photo)
    found, grey, sample = quality(pixels), Image.fromarray(pixels).convert("L"), pixels[::4, ::4]
    total = sample.sum(axis=2, keepdims=True) + 1.0
    colours = np.concatenate([sample / total, total / 766], axis=2)
    leaves = colours[vegetation_mask(sample)] if vegetation_mask(sample).any() else colours[0]
    features = [np.array(found), np.quantile(colours, _LEVELS, axis=(0, 1)), np.quantile(leaves, _LEVELS, axis=0)]
    for step in (1, 2, 4, 8, 16):
        levels = np.asarray(grey.reduce(step), dtype=np.float32)
        corner = levels[:-1, :-1]
        # Wilting leaves hang, so the direction of edges tells as much as their strength.
        edges = (corner - levels[1:, :-1], corner - levels[:-1, 1:], corner - levels[1:, 1:])
        features.append(np.log([np.abs(edge).mean() + 0.1 for edge in edges]) - np.log(levels.std() + 1))
    layout = np.asarray(grey.resize((_LAYOUT_PX,) * 2, Image.Resampling.BILINEAR)).ravel()
    return found, np.concatenate([np.ravel(part) for part in features]), layout
