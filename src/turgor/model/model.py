"""A trained model: predict with it, save it, load it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions, interpret
from turgor.core.errors import InputError
from turgor.core.files import atomic_path
from turgor.core.progress import note, track
from turgor.core.samples import Photo, Photos, Samples, Spectra
from turgor.core.threads import in_threads
from turgor.model import file
from turgor.model.manifest import Manifest
from turgor.model.readings import Readings, as_table
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe
from turgor.sources import read
from turgor.spectra.recipe import SpectraRecipe

SEEN, SEEN_NAMES = "seen", "seen_names"
"""The arrays of digests: of the training inputs, and of their plants' names."""
TOLERANCE = 1e-4
_SPECTRA_AT_ONCE = 512


@dataclass(frozen=True, eq=False, repr=False)
class Model(Manifest):
    graph: Graph
    arrays: dict[str, np.ndarray]
    probe: tuple[np.ndarray, np.ndarray] | None = None
    """Some prepared training rows and the fitted method's scores for them, to check the file by. Never stored."""

    def __repr__(self) -> str:
        return f"<turgor.Model: {self.method} on {self.kind}, predicts {self.target.column!r}>"

    def predict(self, *data: Any, force: bool = False, wavelengths_nm: Any = None) -> pd.DataFrame:
        """One row per input, in order. With `force`, unfamiliar inputs get a prediction too."""
        samples = read(*data, wavelengths_nm=wavelengths_nm)
        readings = self.assess(samples.inputs)
        self.warn(readings.distances)
        return self.tabulate(samples, readings, force)

    def tabulate(self, samples: Samples, readings: Readings, force: bool = False) -> pd.DataFrame:
        return as_table(samples, readings, self.interpret(readings.scores), self.target, force)

    def interpret(self, scores: np.ndarray) -> Predictions:
        return interpret(self.calibration, scores)

    def warn(self, distances: np.ndarray) -> None:
        """Say what holds for a batch as a whole. It never changes a row."""
        if self.validation and not self.validation.skill:
            note("This model showed no skill on plants it had not seen: its predictions may be no better than guesses.")
        for doubt in self.doubts:
            note(f"A serious finding on this model's training data: {doubt}")
        if drift := self.guard.drift(distances[np.isfinite(distances)]):
            note(drift)

    def assess(self, inputs: Spectra | Photos, progress: bool = True) -> Readings:
        """Recipe, network and guards: the one path from an input to its scores."""
        self.require(inputs.kind)
        if isinstance(inputs, Spectra):
            starts = range(0, len(inputs), _SPECTRA_AT_ONCE)
            batches = (inputs[np.arange(at, min(at + _SPECTRA_AT_ONCE, len(inputs)))] for at in starts)
            parts = list(in_threads(self._assess_spectra, batches))
        else:
            each = in_threads(self._assess_photo, inputs.sources)
            parts = list(track(each, "Scoring photos", len(inputs)) if progress else each)
        return Readings.stack(parts, self.target.width)

    def outputs(self, prepared: np.ndarray, *names: str) -> list[np.ndarray]:
        """The network's named outputs for a batch that has been through the recipe."""
        if self.kind == "spectra":
            return self.graph.run(prepared.astype(np.float32, copy=False), names)
        # Quantised networks scale by the batch's range, so each photo runs alone.
        if len(prepared) == 1:
            return self.graph.run(prepared, names)
        each = in_threads(lambda pixels: self.graph.run(pixels[None], names), prepared)
        return [np.concatenate(output) for output in zip(*each, strict=True)]

    def has_seen(self, digests: np.ndarray, among: str = SEEN) -> np.ndarray:
        """For each digest, whether it is of something that the model was trained or adapted on."""
        return np.isin(digests, self.arrays.get(among, ()))

    def save(self, path: str | Path) -> None:
        """Write the file, and put it in place only once it has been read back and gives the fitted model's answers."""
        with atomic_path(path) as draft:
            file.write(draft, self, self.graph.onnx, self.arrays)
            stored = load(draft)
            if self.probe:
                _check_answers(stored, *self.probe)

    def _assess_spectra(self, spectra: Spectra) -> Readings:
        assert isinstance(self.recipe, SpectraRecipe)
        values, invalid = self.recipe.prepare(spectra)
        (scores,) = self.outputs(values, "scores")
        return Readings.of(self._checked(scores), invalid, *self.guard.check(values, values, self.arrays))

    def _assess_photo(self, photo: Photo) -> Readings:
        assert isinstance(self.recipe, PhotoRecipe)
        try:
            pixels = self.recipe.prepare(photo)[None]
        except InputError as error:
            return Readings.of(np.zeros((1, self.target.width)), [str(error)], [""], np.zeros(1))
        scores, embedding = self.outputs(pixels, "scores", "embedding")
        return Readings.of(self._checked(scores), [""], *self.guard.check(pixels, embedding, self.arrays))

    def _checked(self, scores: np.ndarray) -> np.ndarray:
        if scores.shape[1:] != (self.target.width,):
            raise InputError("The model is damaged: its network doesn't match its classes. Copy or train it again.")
        return scores


def load(path: str | Path) -> Model:
    """Open a .turgor file."""
    manifest, graph, arrays = file.read(Path(path))
    return Model(**vars(manifest), graph=Graph(graph), arrays=arrays)


def _check_answers(model: Model, prepared: np.ndarray, scores: np.ndarray) -> None:
    fitted, stored = model.interpret(scores), model.interpret(model.outputs(prepared, "scores")[0])
    if model.target.is_value:
        gap = np.abs(fitted.predicted - stored.predicted).max() / (np.abs(fitted.plausible).max() or 1.0)
    else:
        gap = np.abs(fitted.probabilities - stored.probabilities).max()
    if not gap <= TOLERANCE:
        raise RuntimeError(f"The model file differs from the fitted model by {gap:.2g}, so it was not saved.")
