"""Spectra, behind the protocol of core.modality. A name that is imported `as` itself is part of that protocol."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from turgor.core.progress import note
from turgor.core.samples import Spectra
from turgor.spectra.copies import copies_of
from turgor.spectra.copies import sketches as sketches
from turgor.spectra.copies import views as views
from turgor.spectra.fingerprints import fingerprints as fingerprints
from turgor.spectra.fingerprints import has_known_fingerprint as has_known_fingerprint
from turgor.spectra.gaps import gaps as gaps
from turgor.spectra.grid import stack as stack
from turgor.spectra.novelty import novelty as novelty
from turgor.spectra.novelty import references as references
from turgor.spectra.quality import RULES as RULES
from turgor.spectra.quality import measure as measure
from turgor.spectra.recipe import MIN_BANDS, SpectraRecipe

BATCH = 512
CHUNK_SIZE = 2000
MAX_CHUNKS_AHEAD = 16


def is_sound(recipe: SpectraRecipe) -> bool:
    return len(recipe.axis) == len(recipe.bands) >= MIN_BANDS and bool(np.all(np.diff(recipe.axis) > 0))


def prepare(recipe: SpectraRecipe, inputs: Spectra) -> tuple[np.ndarray, list[str]]:
    return recipe.prepare(inputs)


def survey(inputs: Spectra, recipe: SpectraRecipe | None = None) -> tuple[Spectra, np.ndarray, dict[int, str]]:
    if recipe is None:
        recipe = SpectraRecipe.of(inputs)
        dropped = len(inputs.bands) - len(recipe.bands)
        if dropped:
            note(f"Left out {dropped} bands that are blank in most rows.")
    values, reasons = recipe.prepare(inputs)
    on_bands = Spectra(values, recipe.bands, None if recipe.wavelengths_nm is None else recipe.axis)
    return on_bands, copies_of(values), {row: reason for row, reason in enumerate(reasons) if reason}


def as_in_training(inputs: Spectra, prepared: np.ndarray) -> Spectra:
    """On the model's bands."""
    return replace(inputs, values=prepared)


def for_worker(inputs: Spectra) -> tuple[Spectra, tuple[Path, ...]]:
    return inputs, ()


def state(inputs: Spectra) -> bytes:
    return repr(inputs.bands).encode() + sha256(np.ascontiguousarray(inputs.values).data).digest()


def picture(inputs: Spectra) -> None:
    return None
