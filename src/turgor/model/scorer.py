"""A model as far as it scores inputs: its recipe, network, guard and calibration."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from turgor.core.calibration import ClassCalibration, Predictions, ValueCalibration, interpret
from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.core.samples import Photos, Samples, Spectra
from turgor.core.threads import in_threads
from turgor.model.assessment import Assessment
from turgor.model.drift import Drift
from turgor.model.guard import DAMAGED
from turgor.model.manifest import Manifest
from turgor.model.runtime import Graph
from turgor.model.seen import SEEN, fitted_on
from turgor.model.table import answer_columns, reference_columns, with_own_columns
from turgor.photos.sizes import may_be_seen

# A change of this share of the answers' spread turns about 3% of them, where the classes overlap most.
_TOLERATED_CHANGE = 0.08
_LEAST_LOG_ODDS_SPREAD = 0.5
_TOO_DRY = "it reads as less water than any green leaf holds: check the leaf and the white reference"


@dataclass(frozen=True, eq=False, repr=False)
class Scorer(Manifest):
    """All that decisions and streaming need of a model. `Model` adds what users call."""

    graph: Graph
    arrays: dict[str, np.ndarray]
    ready_made: str = field(default="", kw_only=True)
    """The name of a ready-made model, which takes a reference. It is never stored."""

    def assess(self, inputs: Spectra | Photos, live: bool = False) -> Assessment:
        """Recipe, network and guards: the one path from an input to its scores.

        `live` frames are not sought among the training inputs: hashing one takes as long as the recipe.
        """
        self.require(inputs.kind)
        size = self.modality.BATCH
        batches = (inputs[np.arange(start, min(start + size, len(inputs)))] for start in range(0, len(inputs), size))
        parts = in_threads(partial(self._assess_batch, live=live), batches)
        parts = track(parts, f"Scoring {self.kind}", math.ceil(len(inputs) / size))
        return Assessment.stack(list(parts), self.width)

    def interpret(self, scores: np.ndarray) -> Predictions:
        return interpret(self.calibration, scores)

    def tabulate(self, samples: Samples, assessment: Assessment, force: bool = False) -> pd.DataFrame:
        """The table of `predict`."""
        answers = answer_columns(assessment, self.interpret(assessment.scores), self.target, force)
        answers |= reference_columns(assessment, self.target, force)
        return with_own_columns(answers | {"in_training": assessment.in_training}, samples)

    def warn(self, distances: np.ndarray, reasons: Iterable[str] = ()) -> None:
        """Give a note for each flaw of the model, and one if the batch with these distances has drifted."""
        self.warn_of_flaws()
        Drift.of(distances, reasons).warn()

    def warn_of_flaws(self) -> None:
        if self.validation and not self.validation.skill:
            note("This model showed no skill in validation: its predictions may be no better than guesses.")
        elif self.validation and self.validation.later_dates:
            note("This model was scored on its own plants on later dates. On other plants it may do worse.")
        for doubt in self.doubts:
            note(f"A serious finding on this model's training data: {doubt}")

    def outputs(self, prepared: np.ndarray, *names: str) -> list[np.ndarray]:
        """The network's named outputs for inputs that have been through the recipe."""
        size = self.modality.BATCH
        if prepared.dtype.kind == "f":
            prepared = prepared.astype(np.float32, copy=False)
        if len(prepared) <= size:
            return self.graph.run(prepared, names)
        batches = (prepared[start : start + size] for start in range(0, len(prepared), size))
        outputs_of_batches = in_threads(partial(self.graph.run, names=names), batches)
        return [np.concatenate(output) for output in zip(*outputs_of_batches, strict=True)]

    def embedded(self, prepared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and what the guard compares: the network's embedding, or else its input."""
        if "embedding" in self.graph.outputs:
            scores, embedding = self.outputs(prepared, "scores", "embedding")
            return scores, embedding
        (scores,) = self.outputs(prepared, "scores")
        return scores, prepared

    def has_seen(self, digests: np.ndarray, among: str = SEEN) -> np.ndarray:
        """For each digest, whether it is of something that the model was trained or adapted on."""
        return np.isin(digests, self.arrays.get(among, ()))

    def _assess_batch(self, inputs: Spectra | Photos, live: bool) -> Assessment:
        prepared, invalid = self.modality.prepare(self.recipe, inputs)
        scores, embedding = self.embedded(prepared)
        if scores.shape[1:] != (self.width,):
            raise InputError("The model is damaged: its network doesn't match its classes. Copy or train it again.")
        unfamiliar, distances = self._check_familiar(inputs, prepared, embedding)
        if isinstance(self.calibration, ValueCalibration) and self.calibration.least_trusted is not None:
            for row in np.flatnonzero(scores[:, 0] <= self.calibration.least_trusted):
                unfamiliar[row] = unfamiliar[row] or _TOO_DRY
        in_training = np.zeros(len(inputs), bool)
        if not live:
            sought = np.array([not reason for reason in invalid], dtype=bool)
            if isinstance(inputs, Photos):
                sought &= may_be_seen(inputs, self.arrays)
            if sought.any():
                in_training[sought] = fitted_on(inputs[sought], prepared[sought], self.arrays)
        return Assessment.of(
            scores, invalid=invalid, unfamiliar=unfamiliar, distances=distances, in_training=in_training
        )

    def _check_familiar(
        self, inputs: Spectra | Photos, prepared: np.ndarray, embedding: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        """For each input, why it is unfamiliar or "", and its distance from the training data."""
        reasons, distances = self.guard.check(self.kind, prepared, embedding, self.arrays)
        try:
            gaps = self.modality.gaps(self.recipe, inputs, self.arrays, self._tolerates)
        except (KeyError, IndexError) as error:
            raise InputError(DAMAGED) from error
        # A gap is a known cause, where the limits see only its effects.
        return [gap or reason for gap, reason in zip(gaps, reasons, strict=True)], distances

    def _tolerates(self, whole: np.ndarray, damaged: np.ndarray) -> bool:
        """Whether the damaged inputs get the answers of the whole ones, and are as familiar."""
        both = np.concatenate([whole, damaged])
        scores, embedding = self.embedded(both)
        reasons, _ = self.guard.check(self.kind, both, embedding, self.arrays)
        refused_whole, refused_damaged = np.split(np.array(reasons) != "", 2)
        if isinstance(self.calibration, ClassCalibration):
            log_odds = scores @ np.array(self.calibration.weights)
            before, after = np.split(log_odds - log_odds.mean(axis=1, keepdims=True), 2)
            spread = max(np.sqrt(before.var(axis=0).mean()), _LEAST_LOG_ODDS_SPREAD)
        else:
            before, after = np.split(scores, 2)
            spread = self.calibration.margin
        change = np.sqrt(np.mean((after - before) ** 2))
        return bool(change <= _TOLERATED_CHANGE * spread and refused_damaged.sum() <= refused_whole.sum())
