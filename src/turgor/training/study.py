"""Labelled samples, ready to be split and fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from turgor.core.errors import InputError
from turgor.core.input_counts import note_refused
from turgor.core.progress import note
from turgor.core.samples import Samples, Spectra
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.core.wording import listing
from turgor.design.choices import Choices
from turgor.design.resolve import DesignedSamples, with_design
from turgor.design.study import Study
from turgor.io.reflectance import note_row_numbers
from turgor.kinds import modality_of
from turgor.methods.head_start import may_start
from turgor.methods.registry import find_method
from turgor.model.manifest import Recipe
from turgor.spectra.recipe import SpectraRecipe
from turgor.spectra.units import in_other_unit
from turgor.stats.splits import merge_groups
from turgor.stats.summary import MIN_PLANTS
from turgor.training.labels import encode, infer_target, is_labelled, target_column
from turgor.training.plants import group_codes, group_columns

AnySamples = TypeVar("AnySamples", bound=Samples)


def make_study(
    samples: Samples,
    target: str | None = None,
    group: str | None = None,
    order: Sequence[str] | None = None,
    *,
    independent_rows: bool = False,
) -> Study:
    """The study that a model is trained on. Samples that have no design yet get that of their headings."""
    if not isinstance(samples, DesignedSamples):
        samples = with_design(samples, Choices(), need_days=False)
    column = target_column(samples, target)
    samples, copies = usable(labelled(samples, column))
    inferred = infer_target(samples.columns[column], order)
    if target is None and column == "folder" and inferred.classes:
        note(f"The classes are the outermost subfolders: {listing(inferred.classes)}.")
    if inferred.kind == "classes" and inferred.width > 2 and all(name.isdigit() for name in inferred.classes):
        note(
            f"The classes are taken to have no order. If they are scores, give `order='{','.join(inferred.classes)}'`."
        )
    study = study_of(samples, inferred, copies, group=group, independent_rows=independent_rows)
    if study.plant_count < MIN_PLANTS:
        if study.group:
            found = f"{study.plant_count} in the column {study.group!r}"
        else:
            found = f"only {study.plant_count} different inputs"
        raise InputError(
            f"At least three plants are needed to tune and test a model, but there are {found} "
            "(plants that share a copied row count as one). Measure more plants, or give `group=` another column."
        )
    return study


def labelled_rows(samples: Samples, column: str) -> np.ndarray:
    """Whether each has a label in `column`. At least one must."""
    has_label = is_labelled(samples.columns[column])
    if not has_label.any():
        raise InputError(f"The column {column!r} is empty. Fill it in, or give `target=` another column.")
    return has_label


def labelled(samples: AnySamples, column: str) -> AnySamples:
    """The samples that have a label in `column`. The others are refused."""
    unlabelled = np.flatnonzero(~labelled_rows(samples, column)).tolist()
    return refusing(samples, dict.fromkeys(unlabelled, f"it has no {column!r}"))


def usable(samples: AnySamples, recipe: Recipe | None = None) -> tuple[AnySamples, np.ndarray]:
    """The samples that can be read, with spectra put on the recipe's bands, and a number that copies share."""
    inputs, copies, reasons = modality_of(samples.kind).survey(samples.inputs, recipe)
    samples = replace(samples, inputs=inputs)
    if not reasons:
        return samples, copies
    samples = refusing(samples, reasons)
    if not len(samples):
        raise InputError("None of the inputs can be used, for the reasons above. Check the files.")
    return samples, np.delete(copies, list(reasons))


def refusing(samples: AnySamples, reasons: dict[int, str]) -> AnySamples:
    """Without the rows that have a reason, each of which is named in a note."""
    note_refused((samples.ids[row], reason) for row, reason in reasons.items())
    note_row_numbers((samples.ids[row] for row in reasons), samples)
    return samples.without(reasons)


def study_of(
    samples: DesignedSamples, target: Target, copies: np.ndarray, *, group: str | None, independent_rows: bool
) -> Study:
    """The study of samples that are all labelled and usable."""
    columns = group_columns(samples.design, target=target.column, group=group, independent_rows=independent_rows)
    groups = group_codes(samples.design, columns) if columns else np.arange(len(samples))
    named = groups >= 0
    if not named.all():
        note(f"{np.sum(~named)} rows have no {columns[0]!r}. They could be of any plant, so they are in no score.")
    return Study(
        samples=samples,
        target=target,
        y=encode(samples.columns[target.column], target),
        group_columns=columns,
        independent_rows=independent_rows and not columns,
        plants=_merged_by_copies(groups, copies),
        copies=copies,
        named=named,
    )


def _merged_by_copies(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """One number for groups that share a copied input, and one more for all the rows that belong to no group."""
    named = groups >= 0
    # As one group, the unnamed rows would chain together all the plants that they are copies of.
    unnamed_apart = np.where(named, groups, -1 - np.arange(len(groups)))
    merged = merge_groups(unnamed_apart, copies)
    return np.where(np.isin(merged, merged[named]), merged, merged.max() + 1)


def task_for(study: Study, options: Options) -> tuple[Recipe, Task]:
    """The study as the chosen method takes it. Nothing is learnt here, so it serves every fold."""
    inputs = study.samples.inputs
    if isinstance(inputs, Spectra):
        _refuse_mixed_units(study.samples.ids, inputs.values)
        task = Task(
            inputs.values,
            study.y,
            study.plants,
            study.target,
            options=options,
            wavelengths_nm=inputs.wavelengths_nm,
            head_start=may_start(inputs),
        )
        return SpectraRecipe.of(inputs), task
    method = find_method(inputs.kind, options.method)
    recipe = method.recipe(options)
    return recipe, Task(method.encode(inputs, options), study.y, study.plants, study.target, options=options)


def _refuse_mixed_units(ids: Sequence[str], values: np.ndarray) -> None:
    """One or two odd rows are faulty scans, which the audit names. More would teach the model their unit."""
    rows = np.flatnonzero(in_other_unit(values))
    if len(rows) >= max(3, 0.05 * len(ids)):
        raise InputError(
            f"{len(rows)} of {len(ids)} spectra, such as {ids[rows[0]]}, are a hundred times brighter or darker than "
            "the others. If some are in percent and some are fractions, give them as two files. "
            "Otherwise leave them out with `where=`."
        )
