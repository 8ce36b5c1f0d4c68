"""From the options `reference`, `control` and `treatment` to a Reference."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples
from turgor.core.wording import counted
from turgor.design.choices import Choices
from turgor.design.columns import role_of
from turgor.design.patterns import with_pattern_columns
from turgor.design.resolve import resolve
from turgor.io import read
from turgor.model.reference import wilt
from turgor.model.reference.compare import is_sound, values_of
from turgor.model.reference.reference import Reference, WateredPlant, kinds_of
from turgor.model.reference.sizes import shared_rectangles
from turgor.model.scorer import Scorer

OWN_PAST = "self"


def reference_for(
    model: Scorer, data: Any, control: str | None, treatment: str | None, choices: Choices, wavelengths_nm: Any = None
) -> Reference | None:
    """None for a model that takes no reference. `data` is of watered plants, or is "self"."""
    if data is not None and control is not None:
        raise InputError("There can be only one reference. Give either `reference=` or `control=`.")
    if treatment and control is None:
        raise InputError("`treatment=` names the column that holds the control. Give `control=` too.")
    if not model.ready_made:
        if data is None and control is None:
            return None
        raise InputError(
            "A reference is for the ready-made models. One that was trained or adapted on your own plants has learnt "
            "what watered ones are like: leave out `reference=` and `control=`."
        )
    if control is not None:
        return Reference(model.ready_made, "control", control=str(control), treatment=treatment)
    if data is None:
        return Reference(model.ready_made)
    if not (isinstance(data, str) and data == OWN_PAST):
        samples = read(data, wavelengths_nm=wavelengths_nm)
        watered = _watered_plants(model, samples, choices)
        return Reference(model.ready_made, "data", watered, rectangles=tuple(shared_rectangles(samples)))
    if model.ready_made != "wilt":
        raise InputError(
            "A plant's own past is a reference only for photos from a fixed camera: leaves dry so slowly that it "
            "would hide them. Give scans of watered plants as `reference=`, or name them with `control=`."
        )
    return Reference(model.ready_made, "self")


def with_treatment(choices: Choices, treatment: str | None) -> Choices:
    """The treatment's column tells plants of one name apart, unless it is the plants' own column."""
    return replace(choices, treatment=treatment) if treatment and role_of(treatment) is None else choices


def _watered_plants(model: Scorer, samples: Samples, choices: Choices) -> tuple[WateredPlant, ...]:
    assessment = model.assess(samples.inputs)
    sound = is_sound(assessment.status)
    if not sound.any():
        raise InputError(f"No input of the reference can be used. {samples.ids[0]}: {assessment.reasons[0]}.")
    for row in np.flatnonzero(~sound)[:3].tolist():
        note(f"Left out of the reference: {samples.ids[row]}, as {assessment.reasons[row]}.")
    values = values_of(model.ready_made, assessment.scores[sound])
    samples = with_pattern_columns(samples[sound], Choices(plant_pattern=choices.plant_pattern))

    plants = resolve(samples.columns, samples.ids, Choices(), need_days=False, quiet=True).plants
    # With no names, each input is a plant, but a burst of one view is not several.
    views = model.modality.views(model.modality.sketches(samples.inputs))
    plants = np.where(plants >= 0, plants, -1 - views)
    rows_of_plant = defaultdict(list)
    for row, kind_and_plant in enumerate(zip(kinds_of(samples.columns), plants.tolist(), strict=True)):
        rows_of_plant[kind_and_plant].append(row)
    watered = tuple(WateredPlant(kind, tuple(values[rows].tolist())) for (kind, _), rows in rows_of_plant.items())

    note(f"The reference is {counted(len(values), 'input')} of {counted(len(watered), 'watered plant')}.")
    if model.ready_made == "wilt":
        _note_wilted(watered, first_ids=[samples.ids[rows[0]] for rows in rows_of_plant.values()])
    return watered


def _note_wilted(watered: tuple[WateredPlant, ...], first_ids: list[str]) -> None:
    if np.median(np.concatenate([plant.values for plant in watered])) > wilt.LIMITS[1]:
        note("The reference plants look wilted themselves. Unless they hang by nature, every plant will seem fine.")
    for kind in dict.fromkeys(plant.kind for plant in watered):
        alike = [position for position, plant in enumerate(watered) if plant.kind == kind]
        wilted = wilt.wilted_among([watered[position].values for position in alike])
        if wilted is not None:
            name = first_ids[alike[wilted]]
            note(f"Left out of the reference: the plant in {name}, as it looks wilted beside the others.")
