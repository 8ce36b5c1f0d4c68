"""Taking a model to a new season, site or instrument with a few labelled samples."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from turgor.audit import without_skill_if_leaked
from turgor.core.errors import InputError
from turgor.core.finding import by_severity
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.wording import counted
from turgor.design.choices import Choices, Where
from turgor.design.columns import PLANT, column_like, group_noun
from turgor.design.study import Study, plant_columns
from turgor.io.tables.table import TableSource
from turgor.methods.correction import corrected_graph, water_factor
from turgor.model.model import Model, model_fields
from turgor.model.runtime import Graph
from turgor.ready_made.loading import as_model
from turgor.stats.evaluation import Evaluation
from turgor.stats.summary import MIN_PLANTS, on_later_dates, summarise
from turgor.steps.evaluate import study_for, tested_on
from turgor.training.adaptation import NewSite, cross_validate_adaptation, fit_adaptation
from turgor.training.data import gather
from turgor.training.guards import impossible_reasons, widen_guard
from turgor.training.overlap import recognised_plants
from turgor.training.provenance import last_day_with, now, training_digests
from turgor.training.study import refusing, study_of

# Nine is the fewest that can set a 90% range.
MIN_SAMPLES, MAX_SAMPLES = 9, 1000
WARNINGS_ON_SAMPLES = ("wild_inputs", "measuring_order")
"""These stay with the new model, which learns from the samples. The others are about the old model's test."""
_CHECKED_INPUTS = 4


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptedModel(Model):
    """A Model, with how it compares with the one that it was made from. Once saved and loaded, it is a plain Model."""

    before: Evaluation
    """The old model on the new samples."""
    after: Evaluation
    """This model on the same samples, each held out with its plant. It is also the `validation`."""
    corrected: bool
    """False where the old predictor was kept, and only its plausible answers and guards were set anew."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each metric: its value and interval, before and after."""
        before = self.before.to_frame().set_index("metric").set_axis(["before", "before_low", "before_high"], axis=1)
        after = self.after.to_frame().set_index("metric").set_axis(["after", "after_low", "after_high"], axis=1)
        return pd.concat([before, after], axis=1).reset_index()


def adapt(
    model: Model | str | Path,
    *data: Any,
    target: str | ArrayLike | None = None,
    group: str | ArrayLike | None = None,
    labels: TableSource | None = None,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    independent_rows: bool = False,
    wavelengths_nm: ArrayLike | None = None,
    new_plants: bool = False,
    trained_for: str = "",
    progress: OnProgress | None = None,
) -> AdaptedModel:
    """Take a model to a new season, site or instrument, from 10 to 50 labelled samples.

    The original training data is not needed.

    Args:
        model: A model, or its file. It is left as it is.
        *data: As for `train`, and so are `target`, `group`, `independent_rows`, `labels`, `plant`,
            `plant_pattern`, `day`, `day_pattern`, `date_order`, `in_year`, `where`, `wavelengths_nm` and `progress`.
        new_plants: States that these are other plants than those of training, even where their names are the same.
        trained_for: The new crop and conditions, in your words. Without it, the model keeps its description.

    Returns:
        A new Model, which also has the scores `before` and `after`, and `to_frame()` to set them side by side.

    Example:
        >>> new = turgor.adapt("model.turgor", "new-site.csv")
        >>> new.to_frame()
        >>> new.save("new-site.turgor")
    """
    with reporting(progress):
        model = as_model(model)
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
        study = study_for(model, samples, target, group, independent_rows=independent_rows)
        study, prepared = _informative_samples(model, study)
        study = _in_enough_groups(study, independent_rows)
        return _adapted(model, study, prepared, new_plants=new_plants, trained_for=trained_for)


def _informative_samples(model: Model, study: Study) -> tuple[Study, np.ndarray]:
    """Those that show a plant and that the model was not trained on, with their prepared inputs."""
    if len(study.y) > MAX_SAMPLES:
        raise InputError(
            f"There are {len(study.y)} samples, over adapt's limit of {MAX_SAMPLES}. Train a model on them."
        )
    prepared, _ = model.modality.prepare(model.recipe, study.samples.inputs)
    reasons = np.array(impossible_reasons(model, prepared), dtype=object)
    reasons[model.has_seen(study.digests)] = "the model was trained on it"
    kept = reasons == ""
    study = _without(study, {int(row): reasons[row] for row in np.flatnonzero(~kept)})
    _require_enough_samples(study)
    if model.least_value is not None and study.y.min() <= 0:
        raise InputError(
            f"The model gives a leaf's water per area, but {study.target.column!r} is {study.y.min():g} for "
            f"{study.samples.ids[study.y.argmin()]!r}. Correct that label or, for another quantity, use `turgor train`."
        )
    return study, prepared[kept]


def _without(study: Study, reasons: dict[int, str]) -> Study:
    kept = np.delete(np.arange(len(study.y)), list(reasons))
    return replace(study[kept], samples=refusing(study.samples, reasons))


def _require_enough_samples(study: Study) -> None:
    count = len(np.unique(study.copies))
    if count < MIN_SAMPLES:
        raise InputError(
            f"Only {count} different, new, labelled samples are usable. Adapting takes 10 to 50: add some."
        )
    if len(np.unique(study.y)) < 2:
        raise InputError(f"All samples have the same {study.target.column!r}. Add both stressed and unstressed plants.")


def _in_enough_groups(study: Study, independent_rows: bool) -> Study:
    """Samples are often all of one new site or species, which then can't be what is held out."""
    if study.plant_count >= MIN_PLANTS or study.group is None:
        return study
    if column_like([study.group], PLANT):
        raise InputError(
            f"The samples are of only {counted(study.plant_count, group_noun(study.group))}, so adapting would learn "
            "to tell those apart. Take them from ten plants or so, and from three at the least."
        )
    note(f"{study.group!r} has fewer than three values here, so it is not what is held out.")
    plants = plant_columns(study.samples.design)
    if plants and plants[0] not in (study.group, study.target.column):
        by_plant = study_of(study.samples, study.target, study.copies, group=None, independent_rows=False)
        return _in_enough_groups(by_plant, independent_rows)
    return replace(
        study,
        group_columns=(),
        independent_rows=independent_rows,
        plants=study.copies,
        named=np.ones(len(study.y), dtype=bool),
    )


def _adapted(model: Model, study: Study, prepared: np.ndarray, *, new_plants: bool, trained_for: str) -> AdaptedModel:
    # The old model's test tells which rows may be of its training plants. They would set too narrow a range.
    old = tested_on(model, study, new_plants, adapting=True)
    assert old.scored and old.validation
    kept = ~study.named
    kept[old.scored.rows] = True
    study = _without(study, dict.fromkeys(np.flatnonzero(~kept).tolist(), "it may be of a training plant"))
    prepared = prepared[kept]
    _require_enough_samples(study)

    scores, embedding = model.embedded(prepared)
    if model.least_value is not None and np.median(scores[:, 0]) <= 0:
        raise InputError(
            "The model sees no water in most of these spectra, so it can't be adapted. Use `turgor train`."
        )
    site = NewSite.of(model, scores, embedding, study.y, study.plants)
    scored = cross_validate_adaptation(model, site, np.flatnonzero(study.named))
    serious = [finding for finding in old.findings if finding.severity == "serious"]
    after = summarise(scored, study.group, independent_rows=study.independent_rows)
    if old.validation.later_dates:
        after = on_later_dates(after, scored, study.samples.design.days.numbers[scored.rows])
        serious += recognised_plants(model, scored, after)
    after = without_skill_if_leaked(after, serious)
    of_samples = [finding for finding in old.findings if finding.code in WARNINGS_ON_SAMPLES]
    # `no_group` is about the old model's score, which the new one replaces.
    inherited = [finding for finding in model.findings if finding.code != "no_group"]

    adaptation = fit_adaptation(model, site)
    guard, guard_arrays = widen_guard(model, prepared, embedding, study.plants, adaptation.corrected)
    step = {"samples": len(study.y), "corrected": adaptation.corrected, "before": asdict(old.validation)["metrics"]}
    checked = np.arange(_CHECKED_INPUTS)
    provenance = replace(
        model.provenance,
        created=now(),
        trained_for=trained_for or model.provenance.trained_for,
        last_day=last_day_with(model.provenance, study),
    )
    new = replace(
        model,
        calibration=adaptation.calibration,
        guard=guard,
        validation=after,
        findings=by_severity([*of_samples, *inherited, *serious]),
        details=model.details | {"adaptations": [*model.details.get("adaptations", []), step]},
        provenance=provenance,
        value_range=_widened_range(model, site),
        graph=Graph(corrected_graph(model.graph.onnx, adaptation.for_graph(model))),
        arrays=model.arrays | guard_arrays | training_digests(study, earlier=model.arrays),
        probe=(prepared[checked], adaptation.scores(site[checked])),
        study=study,
        scored=scored,
        input_counts=study.samples.input_counts,
        ready_made="",
    )
    return AdaptedModel(**model_fields(new), before=old.validation, after=after, corrected=adaptation.corrected)


def _widened_range(model: Model, site: NewSite) -> tuple[float, float] | None:
    if model.value_range is None:
        return None
    # Leaf water may be weighed in other units.
    factor = 1.0 if model.least_value is None else water_factor(site.task)
    values = np.append(factor * np.array(model.value_range), site.task.y)
    return float(values.min()), float(values.max())
