"""Photos, behind the protocol of core.modality."""

from collections.abc import Callable, Sequence

import numpy as np

from turgor.core.errors import InputError
from turgor.core.modality import Measures, References
from turgor.core.samples import Photos
from turgor.core.vectors import centres, distance_to_nearest, unit
from turgor.photos import copies
from turgor.photos.quality import RULES, photo_measures, quality
from turgor.photos.recipe import PhotoRecipe

__all__ = ["RULES"]

# Quantised networks scale by the batch's range, so each photo runs alone.
BATCH = 1


def stack(parts: Sequence[Photos], names: Sequence[str]) -> Photos:
    return Photos(tuple(photo for part in parts for photo in part.sources))


def prepare(recipe: PhotoRecipe, inputs: Photos) -> tuple[np.ndarray, list[str]]:
    pixels, reasons = np.zeros((len(inputs), recipe.size_px, recipe.size_px, 3), np.uint8), [""] * len(inputs)
    for row, photo in enumerate(inputs.sources):
        try:
            pixels[row] = recipe.prepare(photo)
        except InputError as error:
            reasons[row] = str(error)
    return pixels, reasons


def survey(inputs: Photos, recipe: PhotoRecipe | None = None) -> tuple[Photos, np.ndarray, dict[int, str]]:
    return inputs, *copies.survey(inputs)


def sketches(inputs: Photos) -> np.ndarray:
    return np.fromiter(inputs.sources, object, len(inputs))


def views(sketched: np.ndarray) -> np.ndarray:
    return copies.survey(Photos(tuple(sketched)))[0] if len(sketched) > 1 else np.arange(len(sketched))


def measure(prepared: np.ndarray) -> Measures:
    return photo_measures([quality(pixels) for pixels in prepared])


def references(recipe: PhotoRecipe, measures: Measures, known: References) -> References:
    return {"centres": centres(unit(measures["embedding"].astype(float)), known.get("centres"))}


def novelty(measures: Measures, references: References) -> Measures:
    return {"distance": distance_to_nearest(unit(measures["embedding"].astype(float)), references["centres"])}


def gaps(
    recipe: PhotoRecipe, inputs: Photos, arrays: dict[str, np.ndarray], tolerable: Callable[..., np.ndarray]
) -> list[str]:
    """A photo is whole or unreadable: nothing of it is filled in."""
    return [""] * len(inputs)


def shapes(embedding: np.ndarray) -> np.ndarray:
    return unit(embedding.astype(float))
