"""The measures of one chunk of inputs, with each input's status and reason."""

from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.samples import Photos, Spectra
from turgor.model.assessment import Assessment
from turgor.model.leaf_water.by_range import UNCALIBRATED
from turgor.model.model import Model
from turgor.model.table import rounded
from turgor.spectra.quality import RULES
from turgor.steps.measure import photos, spectra
from turgor.steps.measure.definition import Computed

# Each has MEASURES, the MODEL that gives its MODEL_COLUMNS through `from_model`, and `compute` for the others.
BY_KIND: dict[Kind, ModuleType] = {"spectra": spectra, "photos": photos}


@dataclass(frozen=True)
class Measured:
    """All arrays, so that a resume file can hold it."""

    status: np.ndarray
    reasons: np.ndarray
    names: np.ndarray
    values: np.ndarray
    """A column for each name."""
    left_out: np.ndarray
    """Rows of a measure's name and the reason."""
    distances: np.ndarray
    """From the model's training data, for the inputs that it judged."""
    in_training: np.ndarray


def measure_inputs(inputs: Spectra | Photos, model: Model | str) -> Measured:
    """`model` is the ready-made one for their kind, or else why it can't be had."""
    module = BY_KIND[inputs.kind]
    computed: Computed = module.compute(inputs)
    distances = np.empty(0)
    in_training = np.zeros(len(inputs), bool)
    if computed.unsuited:
        computed = replace(computed, left_out={measure.name: computed.unsuited for measure in module.MEASURES})
    elif isinstance(model, str):
        computed = _without_model(computed, module, model)
    else:
        try:
            assessment = model.assess(inputs)
        except InputError as error:
            computed = _without_model(computed, module, str(error))
        else:
            distances = assessment.distances[computed.impossible == ""]
            in_training = assessment.in_training
            computed = _with_model(computed, module, model, assessment)

    values = np.reshape([rounded(column) for column in computed.values.values()], (-1, len(inputs))).T
    status, reasons = _status_and_reasons(computed, has_values=~np.isnan(values).all(axis=1))
    values[(computed.invalid != "") | (computed.impossible != "")] = np.nan
    return Measured(
        status=status,
        reasons=reasons,
        names=np.array(list(computed.values), dtype=object),
        values=values,
        left_out=np.array(list(computed.left_out.items()), dtype=object),
        distances=distances,
        in_training=in_training,
    )


def joined(first: str, second: str) -> str:
    """Two reasons as one. Either may be ""."""
    if first and second and first != second:
        return f"{first} Also, {second}" if first.endswith("?") else f"{first}; {second}"
    return first or second


def _without_model(computed: Computed, module: ModuleType, message: str) -> Computed:
    reason = message[:1].lower() + message[1:].rstrip(".")
    return replace(computed, left_out={module.MODEL_COLUMNS[0]: reason} | computed.left_out)


def _with_model(computed: Computed, module: ModuleType, model: Model, assessment: Assessment) -> Computed:
    """With the model's measures first. Where they are offered for an input, its word decides the status."""
    predicted = module.from_model(model.interpret(assessment.scores), model.target)
    predicted = np.where((assessment.status == "ok")[:, None], predicted, np.nan)
    is_uncalibrated = assessment.status == "uncalibrated"
    # An instrument that needs calibrating has no scores for the inputs that the model finds unfamiliar.
    is_not_offered = is_uncalibrated | np.isnan(assessment.scores).any(axis=1)
    # As with any measure that the instrument can't give, there is no column, and the reason is given once.
    is_left_out = is_not_offered.any() and not (assessment.status == "ok").any()
    if is_left_out:
        computed = _without_model(computed, module, UNCALIBRATED)
        values = computed.values
    else:
        values = dict(zip(module.MODEL_COLUMNS, predicted.T, strict=True)) | computed.values

    doubts = computed.doubts.astype(object)
    blanks = computed.blanks.astype(object)
    is_vouched_for = (assessment.status == "ok") | is_uncalibrated
    # The model takes some wet minerals for leaves, so the doubt stays as a remark.
    for row in np.flatnonzero(is_vouched_for & (doubts != "")):
        blanks[row] = joined(doubts[row], blanks[row])
    doubts[is_vouched_for] = ""
    # Some indices depend on brightness, so a lamp that failed spoils them too.
    is_not_offered &= assessment.reasons != RULES["dark"].reason
    needs_reason = ~is_not_offered if is_left_out else assessment.status != "ok"
    for row in np.flatnonzero(needs_reason):
        reason = UNCALIBRATED if is_not_offered[row] else assessment.reasons[row]
        refusal = f"{module.MODEL_COLUMNS[0]} is left out: {reason}"
        if is_not_offered[row] or assessment.status[row] != "unfamiliar":
            # It only lacks the bands that the model needs, which is no doubt about the input.
            blanks[row] = joined(refusal, blanks[row])
            continue
        if blanks[row] == doubts[row]:
            blanks[row] = ""
        doubts[row] = refusal
    return replace(computed, values=values, doubts=doubts, blanks=blanks)


def _status_and_reasons(computed: Computed, has_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first_omission = next(iter(computed.left_out.values()), "")
    status = np.full(len(has_values), "ok", dtype=object)
    reasons = np.full(len(has_values), "", dtype=object)
    problems = (computed.invalid, computed.impossible, computed.doubts, computed.blanks)
    for row, (invalid, impossible, doubt, blank) in enumerate(zip(*(each.tolist() for each in problems), strict=True)):
        if invalid:
            status[row], reasons[row] = "invalid", invalid
        elif impossible:
            status[row], reasons[row] = "unfamiliar", impossible
        elif not has_values[row] and (blank or first_omission):
            status[row], reasons[row] = "invalid", blank or first_omission
        elif doubt:
            status[row], reasons[row] = "unfamiliar", joined(doubt, blank)
        else:
            reasons[row] = blank
    return status, reasons
