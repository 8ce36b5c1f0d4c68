"""Labelled samples, ready to be split and fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples, Spectra
from turgor.core.target import Target
from turgor.core.task import Options, Rows, Task
from turgor.design.study import Study
from turgor.kinds import modality_of
from turgor.methods.head_start import may_start
from turgor.methods.registry import Method, find_method
from turgor.model.manifest import Recipe
from turgor.spectra.recipe import SpectraRecipe
from turgor.spectra.units import in_other_unit
from turgor.stats.splits import merge_groups
from turgor.stats.summary import MIN_PLANTS
from turgor.training.labels import encode, infer_target, is_labelled, target_column
from turgor.training.plants import plant_codes, settle_plants

_MOST_NAMED = 50


def make_study(
    samples: Samples, target: str | None = None, group: str | None = None, order: Sequence[str] | None = None
) -> Study:
    """Settle the target and the plants of samples that a model is to be trained on."""
    column = target_column(samples, target)
    samples = labelled(samples, column)
    samples, group = settle_plants(samples, group, column)
    samples, copies = usable(samples)
    study = study_of(samples, infer_target(samples.columns[column], order), group, copies)
    if (count := study.plant_count) < MIN_PLANTS:
        counted = f"{count} in the column {group!r}" if group else f"only {count} different inputs"
        raise InputError(
            f"At least three plants are needed to tune and test a model, but there are {counted} "
            "(plants that share a copied row count as one). Measure more plants, or give `group=` another column."
        )
    return study


def labelled(samples: Samples, column: str) -> Samples:
    kept = is_labelled(samples.columns[column])
    if not kept.any():
        raise InputError(f"The column {column!r} is empty. Fill it in, or give `target=` another column.")
    if kept.all():
        return samples
    note(f"Left out {np.sum(~kept)} of {len(kept)} rows, which have no {column!r}.")
    return samples[kept]


def usable(samples: Samples, recipe: Recipe | None = None) -> tuple[Samples, np.ndarray]:
    """The samples that can be read, with spectra put on the recipe's bands, and a number that copies share."""
    inputs, copies, reasons = modality_of(samples.kind).survey(samples.inputs, recipe)
    samples = replace(samples, inputs=inputs)
    if not reasons:
        return samples, copies
    skipped = tuple((samples.ids[row], reason) for row, reason in reasons.items())
    note_left_out(skipped)
    kept = np.setdiff1d(np.arange(len(samples)), list(reasons))
    if not len(kept):
        raise InputError("None of the inputs can be used, for the reasons above. Check the files.")
    return replace(samples[kept], skipped=samples.skipped + skipped), copies[kept]


def note_left_out(skipped: Sequence[tuple[str, str]]) -> None:
    for name, reason in skipped[:_MOST_NAMED]:
        note(f"Left out {name}: {reason}.")
    if len(skipped) > _MOST_NAMED:
        note(f"Left out {len(skipped) - _MOST_NAMED} more inputs like those.")


def study_of(samples: Samples, target: Target, group: str | None, copies: np.ndarray) -> Study:
    codes = plant_codes(samples.columns[group]) if group else np.arange(len(samples))
    if (codes < 0).any():
        note(f"{np.sum(codes < 0)} rows have no {group!r}. They could be of any plant, so they are left out of scores.")
    y = encode(samples.columns[target.column], target)
    # Unnamed rows are merged only with their copies, or they would chain the plants that they copy into one.
    alone = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    plants = merge_groups(alone, copies)
    unknown = ~np.isin(plants, plants[codes >= 0])
    return Study(samples, target, y, group, np.where(unknown, plants.max() + 1, plants), copies, codes >= 0)


def task_for(study: Study, options: Options) -> tuple[Recipe, Task]:
    """The study as the chosen method takes it. Nothing is learnt here, so it serves every fold."""
    kind = study.samples.kind
    recipe, x = _ENCODERS[kind](study.samples, find_method(kind, options.method), options)
    wavelengths_nm = getattr(study.samples.inputs, "wavelengths_nm", None)
    return recipe, Task(
        x, study.y, study.plants, study.target, options, wavelengths_nm, may_start(study.samples.inputs)
    )


def _encode_spectra(samples: Samples, method: Method, options: Options) -> tuple[Recipe, Rows]:
    spectra = cast(Spectra, samples.inputs)
    _check_units(samples.ids, spectra.values)
    return SpectraRecipe.of(spectra), spectra.values


def _encode_photos(samples: Samples, method: Method, options: Options) -> tuple[Recipe, Rows]:
    return method.recipe(options), method.encode(cast(Photos, samples.inputs), options)


_ENCODERS = {"spectra": _encode_spectra, "photos": _encode_photos}


def _check_units(ids: Sequence[str], values: np.ndarray) -> None:
    """One or two odd rows are faulty scans, which the audit names. More would teach the model their unit."""
    if len(rows := np.flatnonzero(in_other_unit(values))) >= max(3, 0.05 * len(ids)):
        raise InputError(
            f"{len(rows)} of {len(ids)} spectra, such as {ids[rows[0]]}, are a hundred times brighter or darker than "
            "the others. If some are in percent and some are fractions, give them as two files; else remove them."
        )
