"""Spectra, behind the protocol of core.modality."""

from hashlib import sha256

import numpy as np

from turgor.core.progress import note
from turgor.core.samples import Spectra
from turgor.spectra.copies import copies_of, sketches, views
from turgor.spectra.gaps import gaps
from turgor.spectra.grid import stack
from turgor.spectra.novelty import novelty, references
from turgor.spectra.quality import RULES, measure
from turgor.spectra.recipe import SpectraRecipe

__all__ = [
    "BATCH",
    "RULES",
    "gaps",
    "measure",
    "novelty",
    "prepare",
    "references",
    "sketches",
    "stack",
    "survey",
    "views",
]

BATCH = 512


def prepare(recipe: SpectraRecipe, inputs: Spectra) -> tuple[np.ndarray, list[str]]:
    return recipe.prepare(inputs)


def survey(inputs: Spectra, recipe: SpectraRecipe | None = None) -> tuple[Spectra, np.ndarray, dict[int, str]]:
    if recipe is None:
        recipe = SpectraRecipe.of(inputs)
        if dropped := len(inputs.bands) - len(recipe.bands):
            note(f"Left out {dropped} bands that are blank in most rows.")
    values, reasons = recipe.prepare(inputs)
    on_bands = Spectra(values, recipe.bands, None if recipe.wavelengths_nm is None else recipe.axis)
    return on_bands, copies_of(values), {row: reason for row, reason in enumerate(reasons) if reason}


def state(inputs: Spectra) -> bytes:
    return repr(inputs.bands).encode() + sha256(np.ascontiguousarray(inputs.values).data).digest()


def picture(inputs: Spectra) -> None:
    return None
