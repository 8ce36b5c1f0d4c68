"""A trained model: predict with it, save it, load it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions, interpret
from turgor.core.errors import InputError
from turgor.core.files import atomic_path, file_digest
from turgor.core.progress import OnProgress, note, reporting, track
from turgor.core.result import Result, figure_of
from turgor.core.samples import Photos, Samples, Spectra
from turgor.core.threads import in_threads
from turgor.design.choices import Choices
from turgor.design.selection import Selection
from turgor.design.study import Study
from turgor.io import read
from turgor.io.source import Source, items
from turgor.model import file
from turgor.model.guard import judge
from turgor.model.manifest import Manifest
from turgor.model.readings import Readings, as_table, with_own_names
from turgor.model.ready_made.registry import named
from turgor.model.runtime import Graph
from turgor.model.seen import SEEN, fitted_on
from turgor.stats.evaluation import Scored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Model(Manifest, Result):
    """A trained model of water stress, for spectra or for photos. `train`, `adapt` and `load` give one.

    Attributes:
        kind: "spectra" or "photos".
        method: The name of the method that was fitted.
        target: What it predicts: the `column`, and its `classes` or a value.
        validation: How it did on plants that it had not seen; None if it was trained without validation.
        findings: What the audit found in its training data. A serious one makes every decision `check`.
        value_range: The lowest and the highest value in training, where that is known.
        details: What the method chose while it was fitted.
        provenance: When it was made, from how much data, and for which crop.

    Example:
        >>> model = turgor.train("spectra.csv", target="stress", group="plant")
        >>> model.save("model.turgor")
        >>> model.decide("today.csv", by="plant")
    """

    graph: Graph
    arrays: dict[str, np.ndarray]
    probe: tuple[np.ndarray, np.ndarray] | None = None
    """Some prepared training rows and the fitted method's scores for them, to check the file by. Never stored."""
    study: Study | None = None
    """What it was trained on. Like `scored`, it holds the user's data, so it is never stored."""
    scored: Scored | None = None

    def __repr__(self) -> str:
        return f"<turgor.Model: {self.method} on {self.kind}, predicts {self.target.column!r}>"

    def plot(self) -> "Figure":
        """Draw the held-out predictions against what was measured."""
        return figure_of(self)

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
        if (design := samples.design) and design.days.dated and design.days.column is None:
            further["day"] = design.days.names().to_numpy()
        return as_table(samples, readings, self.scored.predictions, self.target, force=True, further=further)

    def predict(
        self,
        *data: Any,
        force: bool = False,
        plant_pattern: str | None = None,
        day_pattern: str | None = None,
        wavelengths_nm: Sequence[float] | np.ndarray | None = None,
        progress: OnProgress | None = None,
    ) -> pd.DataFrame:
        """Predict for each spectrum or photo.

        Args:
            *data: Paths, frames, arrays or `Samples`.
            force: Give unfamiliar inputs a prediction too.
            plant_pattern: A regular expression that finds the plant in a file's name, for the column `plant`.
            day_pattern: The same for the column `day`.
            wavelengths_nm: Of the columns of an array of spectra.
            progress: Called as the work goes on. Raise `Cancelled` in it to stop.

        Returns:
            A row for each input, in order: `id`, `status`, `reason`, `prediction`, what else is plausible,
            `in_training`, and the input's own columns. For one frame, its index and its columns' types are kept.

        Example:
            >>> leaves["predicted"] = model.predict(leaves)["prediction"]
        """
        with reporting(progress):
            choices = Choices(plant_pattern=plant_pattern, day_pattern=day_pattern)
            samples = Selection(choices).of_samples(read(*data, wavelengths_nm=wavelengths_nm))
            readings = self.assess(samples.inputs)
            self.warn(readings.distances, readings.reasons)
        return self.tabulate(samples, readings, force)

    def decide(
        self,
        *data: Any,
        by: str | Sequence[str] | np.ndarray | pd.Series | None = None,
        irrigate_from: str | Sequence[str] | None = None,
        irrigate_below: float | None = None,
        irrigate_above: float | None = None,
        min_inputs: int = 1,
        plant_pattern: str | None = None,
        day: str | None = None,
        day_pattern: str | None = None,
        date_order: str | None = None,
        symptoms: str | None = None,
        daily: bool = False,
        force: bool = False,
        wavelengths_nm: Sequence[float] | np.ndarray | None = None,
        scheduler: str | None = None,
        progress: OnProgress | None = None,
    ) -> pd.DataFrame:
        """Pool each plant's inputs, day by day, and decide: `irrigate`, `wait` or `check`.

        Args:
            *data: Paths, frames, arrays or `Samples`.
            by: The column that names the plant, a list of such columns, or an array with each input's plant.
                By default it is looked for.
            irrigate_from: Irrigate at this class and those after it; for unordered classes, list them. Only labels
                that are known to be stress have a default.
            irrigate_below: Irrigate at this value and below.
            irrigate_above: Irrigate at this value and above.
            min_inputs: The fewest distinct usable inputs for a decision.
            plant_pattern: A regular expression that finds the plant in a file's name or a column.
            day: The column of dates or day numbers. By default it is looked for.
            day_pattern: A regular expression that finds the day.
            date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21.
            symptoms: The column with the symptoms seen that day, or with the day of the first ones.
            daily: Give a row for each plant and day.
            force: Pool unfamiliar inputs too. They still don't count as usable.
            wavelengths_nm: Of the columns of an array of spectra.
            scheduler: The address of a Dask cluster to spread the work over.
            progress: Called as the work goes on. Raise `Cancelled` in it to stop.

        Returns:
            A row for each plant, with its latest `decision`, the `reason` for a `check`, the pooled prediction and,
            where there are days, its `course`.

        Example:
            >>> plants = model.decide("today.csv", by="plant", irrigate_below=-1.5)
            >>> plants[plants.decision == "irrigate"]
        """
        from turgor.model.decisions.plants import Grouping, plant_rows
        from turgor.model.decisions.policy import announced_policy
        from turgor.model.streaming.season import score_season

        with reporting(progress):
            policy = announced_policy(self, irrigate_from, irrigate_below, irrigate_above, min_inputs)
            samples, data = None, (Source(data, date_order=date_order),)
            # Files are read a chunk at a time, unless something must be matched with all their rows.
            if isinstance(by, np.ndarray | pd.Series) or not all(isinstance(item, Path) for item in items(data)):
                samples = read(*data, wavelengths_nm=wavelengths_nm)
                if isinstance(by, np.ndarray | pd.Series):
                    samples, by = _with_plants(samples, by), "plant"
                data = (samples,)
            columns = tuple(by.split(",") if isinstance(by, str) else by or ())
            grouping = Grouping(columns, plant_pattern, day, day_pattern, date_order, symptoms)
            scored = score_season(self, data, scheduler=scheduler)
            table = pd.DataFrame(plant_rows(self, scored, policy, grouping, daily, force))
        return table if samples is None or plant_pattern else with_own_names(table, samples)

    def suited_to(self, inputs: Spectra | Photos) -> "Model":
        """The model that scores these inputs: itself, unless it has a part for each range of wavelengths."""
        self.require(inputs.kind)
        return self

    def tabulate(self, samples: Samples, readings: Readings, force: bool = False) -> pd.DataFrame:
        return as_table(samples, readings, self.interpret(readings.scores), self.target, force)

    def interpret(self, scores: np.ndarray) -> Predictions:
        return interpret(self.calibration, scores)

    def warn(self, distances: np.ndarray, reasons: Iterable[str] = ()) -> None:
        """Say what holds for a batch as a whole. Decisions also give it as their reason."""
        if self.validation and not self.validation.skill:
            note("This model showed no skill on plants it had not seen: its predictions may be no better than guesses.")
        for doubt in self.doubts:
            note(f"A serious finding on this model's training data: {doubt}")
        if drift := self.drift(distances, reasons):
            note(drift)

    def drift(self, distances: np.ndarray, reasons: Iterable[str] = ()) -> str:
        """The warning for a batch that has drifted from the training data, or ""."""
        return self.guard.drift(distances[np.isfinite(distances)], reasons)

    def assess(self, inputs: Spectra | Photos, live: bool = False) -> Readings:
        """Recipe, network and guards: the one path from an input to its scores.

        `live` frames are not sought among the training inputs: hashing one takes as long as the recipe.
        """
        self.require(inputs.kind)
        size = self.modality.BATCH
        batches = (inputs[np.arange(at, min(at + size, len(inputs)))] for at in range(0, len(inputs), size))
        parts = track(
            in_threads(partial(self._assess, live=live), batches), f"Scoring {self.kind}", -(-len(inputs) // size)
        )
        return Readings.stack(list(parts), self.width)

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
        """Write the model to a file, which is put in place only once it gives the fitted model's answers.

        Args:
            path: The file, usually ending in .turgor. It holds neither `held_out` nor the names of plants.
        """
        with atomic_path(path) as draft:
            file.write(draft, self, self.graph.onnx, self.arrays)
            stored = load(draft)
            if self.probe:
                _check_answers(stored, *self.probe)

    def _assess(self, inputs: Spectra | Photos, live: bool) -> Readings:
        prepared, invalid = self.modality.prepare(self.recipe, inputs)
        scores, embedding = self.embedded(prepared)
        unfamiliar, distances = judge(self, inputs, prepared, embedding)
        seen = fitted_on(
            inputs, prepared, np.array([not (reason or live) for reason in invalid], dtype=bool), self.arrays
        )
        return Readings.of(self._checked(scores), invalid, unfamiliar, distances, seen)

    def _checked(self, scores: np.ndarray) -> np.ndarray:
        if scores.shape[1:] != (self.width,):
            raise InputError("The model is damaged: its network doesn't match its classes. Copy or train it again.")
        return scores


def load(path: str | Path) -> Model:
    """Open a model's file, or a ready-made model.

    Args:
        path: A .turgor file, from this version of turgor or an earlier one, or a name that `models` lists.
            A file of the same name wins.

    Returns:
        The model.

    Example:
        >>> turgor.load("model.turgor").predict("new-plants.csv")
    """
    if ready_made := named(path):
        return ready_made.load()
    manifest, graph, arrays = file.read(Path(path))
    return Model(**vars(manifest), graph=Graph(graph), arrays=arrays)


def with_digest(model: Model | str | Path) -> tuple[Model, str]:
    """The model, and the SHA-256 by which logs and histories know it: that of its file, where one is given."""
    if not isinstance(model, Model):
        if not (ready_made := named(model)):
            return load(model), file_digest(Path(model))
        model = ready_made.load()
    settings = repr((model.target, model.recipe, model.calibration, model.guard))
    return model, hashlib.sha256(model.graph.onnx + settings.encode()).hexdigest()


def _with_plants(samples: Samples, plants: np.ndarray | pd.Series) -> Samples:
    if plants.shape != (len(samples),):
        raise InputError(f"There are {len(samples)} inputs, but {len(plants)} plants' names. Give one for each.")
    names = pd.Series(np.asarray(plants), name="plant")
    return replace(samples.with_column("plant", names.astype("str").fillna("")), frame=names.to_frame())


def _check_answers(model: Model, prepared: np.ndarray, scores: np.ndarray) -> None:
    fitted, stored = model.interpret(scores), model.interpret(model.outputs(prepared, "scores")[0])
    if model.target.is_value:
        gap = np.abs(fitted.predicted - stored.predicted).max() / (np.abs(fitted.plausible).max() or 1.0)
    else:
        gap = np.abs(fitted.probabilities - stored.probabilities).max()
    if not gap <= TOLERANCE:
        raise RuntimeError(f"The model file differs from the fitted model by {gap:.2g}, so it was not saved.")
