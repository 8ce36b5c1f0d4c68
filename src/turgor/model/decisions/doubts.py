"""Why a decision is `check`. Programs go by the codes; every reason and next step is worded here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from turgor.design.replicates import they_differ_in

DoubtCode = Literal[
    "no_plant_name",
    "no_picture",
    "uncalibrated",
    "no_usable_input",
    "few_usable_inputs",
    "no_line",
    "drift",
    "no_skill",
    "serious_finding",
    "few_distinct_inputs",
    "dry_inputs",
    "labelled_dry",
    "labelled_wet",
    "newest_input_disagrees",
    "models_disagree",
    "undated_inputs_disagree",
    "moved",
    "no_reference",
    "no_watered_plant",
    "short_past",
    "either_side",
]


@dataclass(frozen=True)
class Doubt:
    code: DoubtCode
    values: dict[str, Any] = field(default_factory=dict)
    """Those that its reason names."""


class _Wording(NamedTuple):
    reason: str
    next_step: str


_MEASURE_AGAIN = "Measure it again: leaves only, in good light, and with the right model chosen."
_BETTER_MODEL = "Feel the soil. Label readings of wet and of dry plants, so that a better model can be learnt."
# In the order in which they must be mended.
_WORDING: dict[DoubtCode, _Wording] = {
    "no_plant_name": _Wording("these inputs name no plant", "Move each reading to its plant."),
    "no_picture": _Wording("no picture from the camera", "Check the camera and its connection."),
    "uncalibrated": _Wording(
        "an instrument that ends near 1000 nm needs a reference of watered plants, or adapting with ten weighed leaves",
        "Compare it with watered plants, or weigh ten leaves and label their readings, so that the model can learn.",
    ),
    "no_usable_input": _Wording("no input can be used", _MEASURE_AGAIN),
    "few_usable_inputs": _Wording("only {usable} of {inputs} inputs can be used", _MEASURE_AGAIN),
    "no_line": _Wording("no irrigation line is set", "Say where irrigation starts."),
    "drift": _Wording(
        "{cause}",
        "Check the instrument and the light. If both are fine, label readings, so that the model can learn.",
    ),
    "no_skill": _Wording("the model showed no skill when it was tested", _BETTER_MODEL),
    "serious_finding": _Wording("{finding}", _BETTER_MODEL),
    "few_distinct_inputs": _Wording(
        "{needed} distinct inputs are needed, and it has {distinct}", "Measure other leaves, or from another side."
    ),
    "dry_inputs": _Wording(
        "its inputs disagree: the prediction is past the irrigation line for {dry} of {pooled}",
        "Move the readings of another plant or day, or feel the soil and measure it again.",
    ),
    "labelled_dry": _Wording(
        "you labelled it as past the irrigation line", "Water it, or correct the label if that was a slip."
    ),
    "labelled_wet": _Wording(
        "you labelled it as short of the irrigation line, though the model finds it dry",
        "Feel the soil before you water it, or correct the label if that was a slip.",
    ),
    "newest_input_disagrees": _Wording(
        "its newest reading says otherwise than the ones before it",
        "Feel the soil. Delete any stored readings that no longer hold.",
    ),
    "models_disagree": _Wording("two models disagree about it", "Feel the soil, and delete the reading that is wrong."),
    "undated_inputs_disagree": _Wording(
        "inputs without a date, which may be newer, don't say the same", "Measure it again today."
    ),
    "moved": _Wording(
        "its previous reading was in another tray, bench, batch or treatment, and may be of another plant "
        "with the same name that needs water",
        "If they are two plants, give each its own name. If the pot was moved, feel the soil.",
    ),
    "no_reference": _Wording(
        "it takes a watered plant to tell, since some healthy plants look like this",
        "Take five photos of well-watered plants in the same setting, and use them as the reference.",
    ),
    "no_watered_plant": _Wording(
        "there is no other watered plant of its kind and day to compare it with",
        "Measure watered plants of the same kind on the same day.",
    ),
    "short_past": _Wording(
        "it has too little past to be compared with", "Feel the soil. After a day of photos, its own past will tell."
    ),
    "either_side": _Wording(
        "it could be on either side of the irrigation line",
        "Feel the soil, or measure other leaves now and again tomorrow.",
    ),
}


def reason_for(doubts: Sequence[Doubt]) -> str:
    reasons = []
    for doubt in doubts:
        reason = _WORDING[doubt.code].reason.format(**doubt.values)
        reasons.append(reason + they_differ_in(doubt.values.get("varying_columns", ())))
    return "; ".join(reasons)


def first_to_mend(doubts: Sequence[Doubt]) -> DoubtCode | None:
    codes = [doubt.code for doubt in doubts]
    return min(codes, key=list(_WORDING).index, default=None)


def next_step(code: DoubtCode | None) -> str:
    """What a grower can do about it; "" for no doubt."""
    return _WORDING[code].next_step if code else ""


def with_reference_option(reason: str) -> str:
    """The reason for `no_reference`, where the user can give one."""
    return f"{reason}: give a few photos of watered plants as `reference=`"


def with_design_options(reason: str, example_id: str) -> str:
    """The reason for `dry_inputs`, where the user can state the design. The id is that of one of the inputs."""
    advice = f"{reason}. If they are of different days or plants, name that column with `day=` or `by=`"
    is_row_number = example_id.isdecimal()
    if is_row_number:
        return f"{advice}, or find the day within a column with `day_pattern=`"
    return f"{advice}, or find the day in ids such as {example_id!r} with `day_pattern=`"
