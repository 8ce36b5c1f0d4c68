"""Photos, behind the protocol of core.modality."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.modality import Measures, References
from turgor.core.samples import Photo, PhotoRegion, Photos, whole_photo
from turgor.core.vectors import centres, distance_to_nearest, unit
from turgor.photos import copies
from turgor.photos.quality import RULES as RULES
from turgor.photos.quality import photo_measures, quality
from turgor.photos.recipe import PhotoRecipe
from turgor.photos.sizes import seen_sizes

# Quantised networks scale by the batch's range, so each photo runs alone.
BATCH = 1
CHUNK_SIZE = 50
MAX_CHUNKS_AHEAD = 2000
_MAX_SIZE_PX = 4096
_BASIS_SIZE = 20
_FEWEST_FEATURES = 32
# SigLIP's own factor from a cosine to log odds.
_TEXT_SCALE = 117


def stack(parts: Sequence[Photos], names: Sequence[str]) -> Photos:
    return Photos(tuple(photo for part in parts for photo in part.sources))


def is_sound(recipe: PhotoRecipe) -> bool:
    return 0 < recipe.size_px <= _MAX_SIZE_PX


def prepare(recipe: PhotoRecipe, inputs: Photos) -> tuple[np.ndarray, list[str]]:
    pixels = np.zeros((len(inputs), recipe.size_px, recipe.size_px, 3), np.uint8)
    reasons = [""] * len(inputs)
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
    if len(sketched) < 2:
        return np.arange(len(sketched))
    return copies.survey(Photos(tuple(sketched)))[0]


def measure(prepared: np.ndarray) -> Measures:
    return photo_measures([quality(pixels) for pixels in prepared])


def references(recipe: PhotoRecipe, measures: Measures, known: References) -> References:
    """Centres among the embeddings, and the directions in which they vary once standardised, as a head reads them."""
    embedding = measures["embedding"].astype(float)
    spread = embedding.std(axis=0, keepdims=True)
    own = {
        "mean": embedding.mean(axis=0, keepdims=True),
        "scale": spread + 0.1 * spread.mean() + 1e-6,
        "basis": embedding[:0],
    }
    # A new site keeps the scale, and adds the directions that the basis lacks.
    space = {name: known.get(name, values) for name, values in own.items()}
    component_count = max(1, min(_BASIS_SIZE, len(embedding) // 2, embedding.shape[1] // 4))
    _, _, components = np.linalg.svd(_residuals(embedding, space), full_matrices=False)
    orthonormal, _ = np.linalg.qr(np.concatenate([space["basis"], components[:component_count]]).T)
    return space | {"basis": orthonormal.T, "centres": centres(unit(embedding), known.get("centres"))}


def novelty(measures: Measures, references: References) -> Measures:
    embedding = measures["embedding"].astype(float)
    found = {}
    if "centres" in references:
        found["distance"] = distance_to_nearest(unit(embedding), references["centres"])
    if "plants" in references:
        # An image-text model's odds that the photo shows one of the other subjects, and none of the plants.
        others, plants = (np.exp(_TEXT_SCALE * embedding @ references[name].T) for name in ("others", "plants"))
        found["no_plant"] = others.sum(axis=1) / plants.sum(axis=1)
    if "basis" in references:
        residual = np.sqrt(np.square(_residuals(embedding, references)).mean(axis=1))
        # Over a few features it varies too much between good photos to judge by, and the distance sees them all.
        found["residual"] = residual if embedding.shape[1] >= _FEWEST_FEATURES else np.zeros_like(residual)
    return found


def _residuals(embedding: np.ndarray, space: References) -> np.ndarray:
    standardised = (embedding - space["mean"]) / space["scale"]
    return standardised - standardised @ space["basis"].T @ space["basis"]


def gaps(
    recipe: PhotoRecipe, inputs: Photos, arrays: dict[str, np.ndarray], tolerable: Callable[..., bool]
) -> list[str]:
    """A photo is whole or unreadable: nothing of it is filled in."""
    return [""] * len(inputs)


def as_in_training(inputs: Photos, prepared: np.ndarray) -> Photos:
    """As their files."""
    return inputs


def fingerprints(inputs: Photos, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Only their sizes, which save time. Unlike a table, a photo's file isn't rounded, so its digest finds it."""
    return seen_sizes(inputs, earlier)


def has_known_fingerprint(prepared: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.zeros(len(prepared), bool)


def for_worker(inputs: Photos) -> tuple[Photos, tuple[Path, ...]]:
    """Only their paths are sent, and the worker has another current folder."""
    paths = tuple(_path(photo).absolute() for photo in inputs.sources)
    sent: list[Photo] = []
    for photo, path in zip(inputs.sources, paths, strict=True):
        sent.append(replace(photo, photo=path) if isinstance(photo, PhotoRegion) else path)
    return Photos(tuple(sent)), paths


def state(inputs: Photos) -> bytes:
    return repr([(photo, file_state(_path(photo))) for photo in inputs.sources]).encode()


def picture(inputs: Photos) -> Photo:
    return whole_photo(inputs.sources[-1])


def _path(photo: Photo) -> Path:
    return Path(str(whole_photo(photo)))
