"""A trained model, as users call it: to predict, to decide, and to be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.files import atomic_path
from turgor.core.input_counts import CountedFrame, InputCounts, RunningCounts
from turgor.core.progress import OnProgress, reporting
from turgor.core.result import Result, figure_of
from turgor.core.samples import Photos, Samples, Spectra
from turgor.design.choices import Choices, Where
from turgor.design.resolve import with_sheet
from turgor.design.selection import Selection
from turgor.design.study import Study
from turgor.io import read
from turgor.io.sheets import read_sheet
from turgor.io.source import Source, items
from turgor.io.tables.table import TableSource
from turgor.model import file
from turgor.model.assessment import gets_prediction
from turgor.model.decisions.plants import PlantTable
from turgor.model.decisions.policy import announced_policy
from turgor.model.reference.options import reference_for, with_treatment
from turgor.model.reference.season import compared
from turgor.model.runtime import Graph
from turgor.model.scorer import Scorer
from turgor.model.streaming.chunks import Chunks
from turgor.model.streaming.season import score_season
from turgor.model.table import answer_columns, with_own_columns, with_own_types
from turgor.stats.evaluation import Scored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FILE_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Model(Scorer, Result):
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
        input_counts: How many inputs were read, used and refused in making it; None once it is loaded from a file.

    Example:
        >>> model = turgor.train("spectra.csv", target="stress", group="plant")
        >>> model.save("model.turgor")
        >>> model.decide("today.csv", by="plant")
    """

    probe: tuple[np.ndarray, np.ndarray] | None = None
    """Some prepared training rows and the fitted method's scores for them, to check the file by. Never stored."""
    study: Study | None = None
    """What it was trained on. Like `scored`, it holds the user's data, so it is never stored."""
    scored: Scored | None = None
    input_counts: InputCounts | None = None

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
        samples = self.study.samples[self.scored.rows]
        truth = self.scored.truth
        columns = answer_columns(self.assess(samples.inputs), self.scored.predictions, self.target, force=True)
        columns["in_training"] = np.zeros(len(truth), dtype=bool)
        columns["fold"] = self.scored.folds
        columns["measured"] = truth if self.target.is_value else np.array(self.target.classes)[truth]
        days = samples.design.days
        if days.dated and days.column is None:
            columns["day"] = days.names().to_numpy()
        return with_own_columns(columns, samples)

    def predict(
        self,
        *data: Any,
        force: bool = False,
        reference: Any = None,
        control: str | None = None,
        treatment: str | None = None,
        design: TableSource | None = None,
        where: Where = None,
        plant_pattern: str | None = None,
        day_pattern: str | None = None,
        date_order: str | None = None,
        in_year: int | None = None,
        wavelengths_nm: Sequence[float] | np.ndarray | None = None,
        progress: OnProgress | None = None,
    ) -> CountedFrame:
        """Predict for each spectrum or photo.

        Args:
            *data: Paths, frames, arrays or `Samples`.
            force: Give unfamiliar inputs a prediction too.
            reference: For a ready-made model: photos or scans of watered plants of the same kind, in the same setting.
                For a fixed camera, "self" compares each plant with its own recent past.
            control: Or compare with the plants of this treatment, on the same day.
            treatment: The column that holds `control`. By default it is found by its heading.
            design: A sheet with a row per plant and its treatment, for data that names only the plant.
            where: Use only the rows that meet this condition, such as `"day=3,4"`, or all of a list of them.
            plant_pattern: A regular expression that finds the plant in a file's name, for the column `plant`.
            day_pattern: The same for the column `day`.
            date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21.
            in_year: The year of dates that are written without one.
            wavelengths_nm: Of the columns of an array of spectra.
            progress: Called as the work goes on. Raise `Cancelled` in it to stop.

        Returns:
            A row for each input, in order: `id`, `status`, `reason`, `prediction`, what else is plausible,
            `in_training`, and the input's own columns. For one frame, its index and its columns' types are kept.
            Its `input_counts` also names the files that could not be read.

        Example:
            >>> leaves["predicted"] = model.predict(leaves)["prediction"]
        """
        choices = Choices(
            where=where, plant_pattern=plant_pattern, day_pattern=day_pattern, date_order=date_order, in_year=in_year
        )
        with reporting(progress):
            watered = reference_for(self, reference, control, treatment, choices, wavelengths_nm)
            samples = read(Source(data, date_order=date_order), wavelengths_nm=wavelengths_nm)
            samples, choices = with_sheet(samples, choices, read_sheet(design))
            samples = Selection(choices).of_samples(samples)
            assessment = self.assess(samples.inputs)
            self.warn(assessment.distances, assessment.reasons)
            ((samples, assessment),) = compared(watered, [(samples, assessment)], with_treatment(choices, treatment))
        counts = RunningCounts()
        counts.add(samples.ids, gets_prediction(assessment.status, force), assessment.reasons)
        return CountedFrame.of(self.tabulate(samples, assessment, force), counts.total(samples.skipped))

    def decide(
        self,
        *data: Any,
        by: str | Sequence[str] | np.ndarray | pd.Series | None = None,
        irrigate_from: str | Sequence[str] | None = None,
        irrigate_below: float | str | None = None,
        irrigate_above: float | None = None,
        reference: Any = None,
        control: str | None = None,
        treatment: str | None = None,
        design: TableSource | None = None,
        min_inputs: int = 1,
        where: Where = None,
        plant_pattern: str | None = None,
        day: str | None = None,
        day_pattern: str | None = None,
        date_order: str | None = None,
        in_year: int | None = None,
        symptoms: str | None = None,
        daily: bool = False,
        force: bool = False,
        wavelengths_nm: Sequence[float] | np.ndarray | None = None,
        scheduler: str | None = None,
        progress: OnProgress | None = None,
    ) -> CountedFrame:
        """Pool each plant's inputs, day by day, and decide: `irrigate`, `wait` or `check`.

        Args:
            *data: Paths, frames, arrays or `Samples`.
            by: The column that names the plant, a list of such columns, or an array with each input's plant.
                By default it is found by its heading.
            irrigate_from: Irrigate at this class and those after it; for unordered classes, list them. Only labels
                that are known to be stress have a default.
            irrigate_below: Irrigate at this value and below. With a reference, it is a percentage such as "85%".
            irrigate_above: Irrigate at this value and above.
            reference: For a ready-made model: photos or scans of watered plants of the same kind, in the same setting.
                For a fixed camera, "self" compares each plant with its own recent past.
            control: Or compare with the plants of this treatment, on the same day.
            treatment: The column that holds `control`. By default it is found by its heading.
            design: A sheet with a row per plant and its treatment, for data that names only the plant.
            min_inputs: The fewest distinct usable inputs for a decision.
            where: Use only the rows that meet this condition, such as `"day=3,4"`, or all of a list of them.
            plant_pattern: A regular expression that finds the plant in a file's name or a column.
            day: The column of dates or day numbers. By default it is found by its heading.
            day_pattern: A regular expression that finds the day.
            date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21.
            in_year: The year of dates that are written without one.
            symptoms: The column with the symptoms seen that day, or with the day of the first ones.
            daily: Give a row for each plant and day.
            force: Pool unfamiliar inputs too. They still don't count as usable.
            wavelengths_nm: Of the columns of an array of spectra.
            scheduler: The address of a Dask cluster to spread the work over.
            progress: Called as the work goes on. Raise `Cancelled` in it to stop.

        Returns:
            A row for each plant, with its latest `decision`, the `reason` and the `next_step` for a `check`, the
            chance `p_dry` that it is past the line, the pooled prediction and, where there are days, its `course`.
            Its `input_counts` names the inputs that were refused.

        Example:
            >>> plants = model.decide("today.csv", by="plant", irrigate_below=-1.5)
            >>> plants[plants.decision == "irrigate"]
        """
        with reporting(progress):
            source = Source(data, date_order=date_order)
            # Files are read a chunk at a time, unless a sheet or an array of plants must be matched with all rows.
            samples = None
            if isinstance(by, np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
                samples = _with_plants(read(source, wavelengths_nm=wavelengths_nm), by)
                by = "plant"
            elif design is not None or not all(isinstance(item, Path) for item in items(source)):
                samples = read(source, wavelengths_nm=wavelengths_nm)
            choices = Choices(
                plant=by,
                where=where,
                plant_pattern=plant_pattern,
                day=day,
                day_pattern=day_pattern,
                date_order=date_order,
                in_year=in_year,
            )
            choices = with_treatment(choices, treatment)
            watered = reference_for(self, reference, control, treatment, choices, wavelengths_nm)
            if samples is not None:
                samples, choices = with_sheet(samples, choices, read_sheet(design))
            policy = announced_policy(self, irrigate_from, irrigate_below, irrigate_above, min_inputs, watered)
            plants = PlantTable(self, policy, choices, symptoms=symptoms, daily=daily, force=force)
            chunks = Chunks([source if samples is None else samples], choices, check_first=plants.check_columns)
            table = pd.DataFrame(plants.rows(score_season(self, chunks, scheduler=scheduler)))
        if samples is not None and not plant_pattern:
            table = with_own_types(table, samples)
        return CountedFrame.of(table, plants.counts.total(chunks.skipped))

    def suited_to(self, inputs: Spectra | Photos) -> "Model":
        """The model that scores these inputs: itself, unless it has a part for each range of wavelengths."""
        self.require(inputs.kind)
        return self

    def save(self, path: str | Path) -> None:
        """Write the model to a file, which is put in place only once it gives the fitted model's answers.

        Args:
            path: The file, usually ending in .turgor. It holds neither `held_out` nor the names of plants.
        """
        with atomic_path(path) as draft:
            file.write(draft, self, self.graph.onnx, self.arrays)
            stored = read_model(draft)
            if self.probe:
                _check_answers(stored, *self.probe)


def read_model(path: Path) -> Model:
    manifest, graph, arrays = file.read(path)
    return Model(**vars(manifest), graph=Graph(graph), arrays=arrays)


def model_fields(model: Model) -> dict[str, Any]:
    """Its fields by name, from which to make a subclass of Model."""
    return {field.name: getattr(model, field.name) for field in fields(Model)}


def _with_plants(samples: Samples, plants: np.ndarray | pd.Series) -> Samples:
    named = samples.with_column("plant", samples.cells_from(plants, "by"))
    return replace(named, frame=pd.DataFrame({"plant": np.asarray(plants)}))


def _check_answers(stored: Model, prepared: np.ndarray, fitted_scores: np.ndarray) -> None:
    (stored_scores,) = stored.outputs(prepared, "scores")
    expected, found = stored.interpret(fitted_scores), stored.interpret(stored_scores)
    if stored.target.is_value:
        scale = np.abs(expected.plausible).max() or 1.0
        difference = np.abs(expected.predicted - found.predicted).max() / scale
    else:
        difference = np.abs(expected.probabilities - found.probabilities).max()
    if np.isnan(difference) or difference > _FILE_TOLERANCE:
        raise RuntimeError(f"The model file differs from the fitted model by {difference:.2g}, so it was not saved.")
