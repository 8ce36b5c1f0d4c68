"""A quick explanation of one input, as plain JSON values."""

from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Photo, Photos, Spectra
from turgor.explanations import maps, pictures, wavelengths, wording
from turgor.explanations.conviction import conviction_in, predict
from turgor.explanations.effort import effort_for
from turgor.explanations.vegetation import on_vegetation
from turgor.model.model import Model
from turgor.photos.recipe import PhotoRecipe
from turgor.spectra.recipe import SpectraRecipe

_OVERLAY_PX = 640


def explain_one(model: Model, inputs: Spectra | Photos) -> dict[str, Any]:
    """Why the first of `inputs` got its prediction. Raises InputError if it can't be scored.

    A photo gives `overlay`, a data URI: orange is evidence for the prediction, and blue against it. A spectrum gives
    `values` and `evidence` (from -1 to 1) at `bands`, which are nanometres if `unit` says so, or else positions.
    """
    first = inputs[np.array([0])]
    readings = model.assess(first)
    if readings.status[0] == "invalid":
        raise InputError(f"This input can't be explained: {readings.reasons[0]}.")
    return _spectrum(model, first) if isinstance(first, Spectra) else _photo(model, first.sources[0])


def _spectrum(model: Model, spectra: Spectra) -> dict[str, Any]:
    assert isinstance(model.recipe, SpectraRecipe)
    values = model.recipe.prepare(spectra)[0]
    evidence, said = wavelengths.evidence(model, values)[0], wording.prediction(model.target, predict(model, values))
    return {
        "kind": "spectra",
        "bands": model.recipe.axis.tolist(),
        "unit": "nm" if model.recipe.wavelengths_nm else "band",
        "values": values[0].tolist(),
        "evidence": (evidence / (np.abs(evidence).max() or 1.0)).round(4).tolist(),
        "summary": f"The evidence for {said} is strongest {wording.strongest(model.recipe, evidence)}.",
    }


def _photo(model: Model, photo: Photo) -> dict[str, Any]:
    assert isinstance(model.recipe, PhotoRecipe)
    pixels = model.recipe.prepare(photo)
    conviction = conviction_in(model, predict(model, pixels[None]), np.full_like(pixels, maps.GREY))
    evidence = maps.occlusion(conviction, pixels, effort_for(model).occlusion_cells)
    return {
        "kind": "photos",
        "overlay": pictures.data_uri(pictures.overlay(pictures.shrunk(photo, _OVERLAY_PX), evidence, smooth=True)),
        "summary": f"Orange speaks for the prediction and blue against it; {on_vegetation(pixels, evidence)}.",
    }
