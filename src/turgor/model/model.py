"""A trained model: predict with it, save it, load it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions, interpret
from turgor.core.errors import InputError
from turgor.core.evaluation import Scored
from turgor.core.files import atomic_path
from turgor.core.progress import note, track
from turgor.core.samples import Photos, Samples, Spectra
from turgor.core.study import Study
from turgor.core.threads import in_threads
from turgor.io import read
from turgor.model import file
from turgor.model.guard import judge
from turgor.model.manifest import Manifest
from turgor.model.readings import Readings, as_table
from turgor.model.runtime import Graph
from turgor.model.seen import SEEN, fitted_on
from turgor.model.seen import SEEN_NAMES as SEEN_NAMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Model(Manifest):
    graph: Graph
    arrays: dict[str, np.ndarray]
    probe: tuple[np.ndarray, np.ndarray] | None = None
    """Some prepared training rows and the fitted method's scores for them, to check the file by. Never stored."""
    study: Study | None = None
    """What it was trained on. Like `scored`, it holds the user's data, so it is never stored."""
    scored: Scored | None = None

    def __repr__(self) -> str:
        return f"<turgor.Model: {self.method} on {self.kind}, predicts {self.target.column!r}>"

    def _repr_html_(self) -> str:
        from turgor.reports import notebook

        return notebook.html(self)

    def plot(self) -> "Figure":
        """Draw the held-out predictions against what was measured."""
        from turgor.reports import notebook

        return notebook.plot(self)

    @cached_property
    def held_out(self) -> pd.DataFrame | None:
        """Each scored row as predicted by a model that had not seen its plant, with its `fold` and what was `measured`.

        None for a model that was loaded from a file, or trained without validation.
        """
        if self.study is None or self.scored is None:
            return None
        samples, truth = self.study.samples[self.scored.rows], self.scored.truth
        readings = replace(self.assess(samples.inputs), in_training=np.zeros(len(truth), dtype=bool))
        measured = truth if self.target.is_value else np.array(self.target.classes)[truth]
        further = {"fold": self.scored.folds, "measured": measured}
        return as_table(samples, readings, self.scored.predictions, self.target, force=True, further=further)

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

    def assess(self, inputs: Spectra | Photos) -> Readings:
        """Recipe, network and guards: the one path from an input to its scores."""
        self.require(inputs.kind)
        size = self.modality.BATCH
        batches = (inputs[np.arange(at, min(at + size, len(inputs)))] for at in range(0, len(inputs), size))
        parts = track(in_threads(self._assess, batches), f"Scoring {self.kind}", -(-len(inputs) // size))
        return Readings.stack(list(parts), self.target.width)

    def outputs(self, prepared: np.ndarray, *names: str) -> list[np.ndarray]:
        """The network's named outputs for inputs that have been through the recipe."""
        size = self.modality.BATCH
        if prepared.dtype.kind == "f":
            prepared = prepared.astype(np.float32, copy=False)
        if len(prepared) <= size:
            return self.graph.run(prepared, names)
        each = in_threads(lambda at: self.graph.run(prepared[at : at + size], names), range(0, len(prepared), size))
        return [np.concatenate(output) for output in zip(*each, strict=True)]

    def embedded(self, prepared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and what the guard compares: the network's embedding, or else its input."""
        if "embedding" in self.graph.outputs:
            scores, embedding = self.outputs(prepared, "scores", "embedding")
            return scores, embedding
        return self.outputs(prepared, "scores")[0], prepared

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

    def _assess(self, inputs: Spectra | Photos) -> Readings:
        prepared, invalid = self.modality.prepare(self.recipe, inputs)
        scores, embedding = self.embedded(prepared)
        unfamiliar, distances = judge(self, inputs, prepared, embedding)
        seen = fitted_on(inputs, prepared, np.array([not reason for reason in invalid], dtype=bool), self.arrays)
        return Readings.of(self._checked(scores), invalid, unfamiliar, distances, seen)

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
