"""From data to a validated model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from turgor.audit import audit, without_skill_if_leaked
from turgor.core.progress import OnProgress, reporting
from turgor.core.samples import Spectra
from turgor.core.task import Options
from turgor.design.choices import Choices, Where
from turgor.design.study import Study
from turgor.io.tables.table import TableSource
from turgor.kinds import modality_of
from turgor.methods.registry import choose_methods
from turgor.model.model import Model
from turgor.model.runtime import Graph
from turgor.spectra.selection import BandChoice
from turgor.training.data import gather, with_bands
from turgor.training.guards import fit_guard
from turgor.training.provenance import provenance, training_digests
from turgor.training.study import make_study, task_for
from turgor.training.validate import (
    MOST_SPECTRA_REFITTED,
    cross_validate,
    fit_calibrated,
    outer_splits,
    summarise_folds,
)

# How many inputs the saved file is checked on.
_CHECKED_SPECTRA, _CHECKED_PHOTOS = 64, 4


def train(
    *data: Any,
    target: str | ArrayLike | None = None,
    group: str | ArrayLike | None = None,
    order: Sequence[str] | None = None,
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
    bands: BandChoice | None = None,
    exclude: BandChoice | None = None,
    method: str = "auto",
    seed: int = 0,
    validate: bool = True,
    trained_for: str = "",
    components: int | None = None,
    preprocessing: str | None = None,
    epochs: int | None = None,
    width: float = 1.0,
    size_px: int | None = None,
    schedule: str = "auto",
    weights: str | Path | None = None,
    random_start: bool = False,
    progress: OnProgress | None = None,
) -> Model:
    """Train a model, and estimate how it will do on new plants.

    Args:
        *data: Spectra or photos: paths, pandas frames, NumPy arrays or `Samples`.
        target: The column to predict, or a label for each row. By default `stress`, or the class subfolders.
        group: The column whose rows are held out together, or a name for each row. By default the plants, or else a
            `block`. Where nothing else names the plants, it does.
        independent_rows: States that each row is another plant. With no column of plants, it takes this or `group`
            for the model to claim skill on new plants. Until then its decisions are `check`.
        order: The classes, from least to most stressed.
        labels: Labels to join by plant and day: a sheet, a frame, or what a `label_` function returns.
        plant: The column that names the plants.
        plant_pattern: A regular expression that finds the plant in that column, or in a file's name.
        day: The column that holds the day.
        day_pattern: A regular expression that finds the day in that column, or in a file's name.
        date_order: How to read a date such as 7/8/21: `dmy`, `mdy` or `ymd`.
        in_year: The year of dates that are written without one.
        where: Use only the rows that meet this condition, or all of a list: `"day=3,4"`, `"id!=scan7"` or
            `"date>=2024-07-01"`. An array of labels or groups has a value for each row before this choice.
        wavelengths_nm: The wavelengths of an array's bands.
        bands: Train only on these: ranges in nm such as `"500-2400"`, or a camera's bands such as `"red,rededge,nir"`.
            The model then needs no others. A pair of numbers is a range too.
        exclude: Train without these, such as `"1340-1480,1780-1990"`.
        method: The method's name, such as `plsr` for spectra or `fast` for photos.
        seed: The same data and seed give the same model.
        validate: Whether to estimate the score on new plants. The model is the same without.
        trained_for: The crop and conditions, to be shown with predictions.
        components: For PLS, their number. Nothing is then tuned, so that other software gives the same fit.
        preprocessing: For PLS, `none`, `snv`, `derivative1` or `derivative2`. Default: tuned with the components.
        epochs: For networks, the most epochs. By default it fits the size of the data.
        width: For HortNet417, a factor on the number of channels.
        size_px: For photo networks, the size that photos are scaled to.
        schedule: For networks, `auto` or the published `paper`.
        weights: For photo networks, a file of pretrained weights.
        random_start: For photo networks, start without pretrained weights.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        The model, with its `validation`, the audit's `findings` and its `held_out` predictions.

    Example:
        >>> model = turgor.train("spectra.csv", target="stress", group="plant")
        >>> model.save("model.turgor")
    """
    options = Options(
        method=method,
        seed=seed,
        epochs=epochs,
        width=width,
        size_px=size_px,
        schedule=schedule,
        weights=Path(weights) if weights else None,
        random_start=random_start,
        components=components,
        preprocessing=preprocessing,
    )
    with reporting(progress):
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
        choose_methods(samples.kind, [method], options)  # a wrong name or option is refused before any long work
        samples = with_bands(samples, bands, exclude)
        study = make_study(samples, target, group, order, independent_rows=independent_rows)
        return _fitted_model(study, options, validate=validate, trained_for=trained_for)


def _fitted_model(study: Study, options: Options, *, validate: bool, trained_for: str) -> Model:
    kind = study.samples.kind
    recipe, task = task_for(study, options)
    scored, validation = None, None
    if validate:
        # The report's explanation would fit these very folds again.
        keep_models = kind == "spectra" and options.method == "auto" and len(task) <= MOST_SPECTRA_REFITTED
        scored = cross_validate(kind, task, outer_splits(study, options.seed), keep_models=keep_models)
        validation = summarise_folds(scored, study.group, independent_rows=study.independent_rows)
    findings = audit(study, task, scored, validation)

    fitted = fit_calibrated(kind, task)
    guard, guard_arrays = fit_guard(study, recipe, task, fitted.fit)
    checked_count = _CHECKED_SPECTRA if kind == "spectra" else _CHECKED_PHOTOS
    checked = np.unique(np.linspace(0, len(task) - 1, checked_count).astype(int))
    prepared, _ = modality_of(kind).prepare(recipe, study.samples.inputs[checked])
    return Model(
        method=options.method,
        target=study.target,
        recipe=recipe,
        calibration=fitted.calibration,
        guard=guard,
        validation=without_skill_if_leaked(validation, findings) if validation else None,
        findings=findings,
        details=fitted.fit.details,
        provenance=provenance(study, options.seed, [options.method], trained_for),
        graph=Graph(fitted.fit.graph().SerializeToString()),
        arrays=fitted.fit.arrays | guard_arrays | _typical_spectra(study) | training_digests(study, earlier={}),
        probe=(prepared, fitted.fit.scores(task.x[checked])),
        value_range=(float(study.y.min()), float(study.y.max())) if study.target.is_value else None,
        study=study,
        scored=scored,
        input_counts=study.samples.input_counts,
    )


def _typical_spectra(study: Study) -> dict[str, np.ndarray]:
    """What explanations compare one spectrum with."""
    if not isinstance(study.samples.inputs, Spectra):
        return {}
    values = study.samples.inputs.values
    arrays = {"mean_spectrum": values.mean(axis=0), "band_sd": values.std(axis=0)}
    if not study.target.is_value:
        arrays["class_means"] = np.array([values[study.y == code].mean(axis=0) for code in range(study.target.width)])
    return arrays
