"""Explaining a model. What differs between spectra and photos is in the two modules of those names."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.finding import HOW_TO_NAME_PLANTS, Finding
from turgor.core.input_counts import InputCounts
from turgor.core.modality import Kind
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.result import Result, figure_of
from turgor.core.samples import Photos, Spectra
from turgor.core.wording import counted
from turgor.design.choices import Choices, Where
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.ready_made.loading import as_model
from turgor.stats.evaluation import Evaluation, Scored
from turgor.steps.evaluate import study_for, tested_on
from turgor.steps.explain import photos, spectra
from turgor.steps.explain.cases import cases_of, true_labels, truth_column
from turgor.steps.explain.indices import IndexComparison, indices, score_indices
from turgor.steps.explain.layers import find_layers
from turgor.training.data import gather
from turgor.training.study import usable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each has `explain` and `explain_one`, which take its own kind of recipe and inputs.
_BY_KIND: dict[Kind, ModuleType] = {"spectra": spectra, "photos": photos}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """Which wavelengths, or which parts of a photo, a model goes by."""

    model: Model
    samples: int
    parts: spectra.SpectraExplanation | photos.PhotosExplanation
    indices: IndexComparison | None = None
    input_counts: InputCounts | None = None

    def __repr__(self) -> str:
        return f"<turgor.Explanation of {self.model.method} on {counted(self.samples, 'input')}: {self.summary}>"

    @property
    def summary(self) -> str:
        """One sentence."""
        return self.parts.summary

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The model's own, and those of the explanation."""
        return self.model.findings + self.parts.findings

    def to_frame(self) -> pd.DataFrame:
        """A row for each band, with its importance and PLS coefficients; or for each mapped photo, with its checks."""
        return self.parts.to_frame()

    def to_dict(self) -> dict[str, Any]:
        """What `turgor explain --json` prints."""
        return {
            "kind": self.model.kind,
            "method": self.model.method,
            "samples": self.samples,
            "input_counts": self.input_counts.to_dict() if self.input_counts else None,
            "summary": self.summary,
            "findings": [asdict(finding) for finding in self.findings],
            "indices": [asdict(index) for index in self.indices.scores] if self.indices else [],
            **self.parts.to_dict(),
        }

    def plot(self) -> "Figure":
        """The importance by wavelength, or the photos with their maps."""
        return figure_of(self)


def explain(
    model: Model | str | Path,
    *data: Any,
    ids: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    target: Any = None,
    group: Any = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    independent_rows: bool = False,
    progress: OnProgress | None = None,
) -> Explanation:
    """Find which wavelengths, or which parts of a photo, a model goes by.

    Args:
        model: A model, or the path of its file.
        *data: Spectra or photos, as paths, frames or arrays. Labels are optional; with them, only wavelengths that
            recur in refits are named.
        ids: The inputs to explain one by one, by the ids that `predict` gives. By default a few are drawn.
        layers: For a photo network, the layers whose activations and deep dream to show.
        target: The column of true labels, or a label for each row. By default the model's own column, if it is there.
        independent_rows: States that each row is another plant. With no column of plants, it takes this or `group`
            for the method to be refitted, and so for any wavelength to be said to recur.
        where: Explain only the rows that meet this condition, or all of a list: `"day=3,4"` or `"id!=scan7"`.
        in_year: The year of dates that are written without one.
        group: As for `train`, and so are `labels`, `plant`, `plant_pattern`, `day`, `day_pattern`, `date_order`,
            `wavelengths_nm` and `progress`.

    Returns:
        An `Explanation`, with `summary`, `to_frame()` and `plot()`. `turgor.report` writes all of it as a page.

    Example:
        >>> why = turgor.explain("model.turgor", "spectra.csv")
        >>> why.to_frame().nlargest(3, "importance")
    """
    model = as_model(model)
    if not data:
        raise InputError("Name the spectra or photos to explain, after the model.")
    with reporting(progress):
        found_layers = find_layers(model, _names(layers))
        choices = Choices(
            plant=plant,
            plant_pattern=plant_pattern,
            day=day,
            day_pattern=day_pattern,
            date_order=date_order,
            in_year=in_year,
            where=where,
        )
        samples, target, group = gather(
            data, choices, target=target, group=group, labels=labels, wavelengths_nm=wavelengths_nm
        )
        model = model.suited_to(samples.inputs)
        samples, _ = usable(samples, model.recipe)
        column = truth_column(model, samples, target)
        truth = true_labels(samples, column, model.target)
        study = None
        if column and model.kind == "spectra":  # only refits and indices need the plants, and photos have neither
            study = study_for(model, samples[np.isfinite(truth)], column, group, independent_rows=independent_rows)
            if _is_training_data(model, study) and model.validation and model.validation.independent_rows:
                # The user said so of these very rows, when training on them.
                study = replace(study, independent_rows=not study.group)
        cases = cases_of(samples, truth, study)
        parts = _BY_KIND[model.kind].explain(model, model.recipe, cases, _names(ids), found_layers)
        if isinstance(parts, spectra.SpectraExplanation) and parts.recurrence.outcome == "no_group":
            note(f"No column names the plants, so nothing was refitted. {HOW_TO_NAME_PLANTS}")
        comparison = _against_indices(model, study) if study else None
        return Explanation(model, len(cases), parts, comparison, samples.input_counts)


def explain_study(
    model: Model, study: Study, scored: Scored | None, evaluation: Evaluation | None, same_folds: bool
) -> Explanation:
    """For the report on training a model, where `same_folds` holds, or on testing one."""
    if scored:
        cases = cases_of(study.samples[scored.rows], study.y[scored.rows], study, scored.predictions)
        comparison = _compared(model, study, scored, evaluation, same_folds)
    else:
        cases = cases_of(study.samples, study.y, study)
        comparison = None
    parts = _BY_KIND[model.kind].explain(model, model.recipe, cases, ids=(), layers=())
    return Explanation(model, len(cases), parts, comparison)


def explain_one(model: Model, inputs: Spectra | Photos) -> dict[str, Any]:
    """Why the first of `inputs` got its prediction, quickly and as JSON values. Raises InputError if it has none.

    A photo gives `overlay`, a data URI: orange is evidence for the prediction, and blue against it. A spectrum gives
    `values` and `evidence` (from -1 to 1) at `bands`, which are nanometres if `unit` says so, or else positions.
    """
    first = inputs[np.array([0])]
    model = model.suited_to(first)
    readings = model.assess(first)
    if readings.status[0] == "invalid":
        raise InputError(f"This input can't be explained: {readings.reasons[0]}.")
    return {"kind": model.kind, **_BY_KIND[model.kind].explain_one(model, model.recipe, first)}


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _is_training_data(model: Model, study: Study) -> bool:
    return study.sha256 == model.provenance.data_sha256


def _against_indices(model: Model, study: Study) -> IndexComparison | None:
    if not indices(study.samples.inputs):
        return None
    # On its own training data the model's stored validation is fair, as the folds come out the same.
    if _is_training_data(model, study):
        return _compared(model, study, None, model.validation, same_folds=True)
    tested = tested_on(model, study, new_plants=False)
    return _compared(model, study, tested.scored, tested.validation, same_folds=False)


def _compared(
    model: Model, study: Study, scored: Scored | None, evaluation: Evaluation | None, same_folds: bool
) -> IndexComparison:
    if evaluation and evaluation.same_plants and not same_folds:
        # The model may know these plants, and the indices don't, so only the indices are scored.
        scored, evaluation = None, None
    scores = score_indices(study, indices(study.samples.inputs), model.provenance.seed, scored)
    return IndexComparison(scores, evaluation, same_folds)
