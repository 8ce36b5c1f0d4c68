"""Telling the inputs that show no plant, or show it too badly, from the rest."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.evidence import how_to_leave_out, ids_in_words, rows_evidence
from turgor.audit.inputs import Inputs
from turgor.audit.probe import AuditedStudy
from turgor.core.finding import Finding
from turgor.core.modality import Kind, Measures, Rule
from turgor.core.samples import Spectra
from turgor.core.target import as_classes
from turgor.core.vectors import unit
from turgor.kinds import modality_of
from turgor.model.guard import logarithm
from turgor.spectra.units import find_scale

_BULK = 0.85
"""The share of a class that is trusted to be sound."""
_FEWEST_IN_A_STRATUM = 8
_ONE_SHAPE = 0.3
_DARK_PHOTO = 0.25
_DESCRIPTIONS = {
    "white_panel": "flat and near 100%, like scans of the white panel",
    "dark_spectra": "blank or far darker than the rest",
    "odd_spectra": "far from the rest in shape, brightness or noise",
    "dark_photos": "almost dark",
    "overexposed_photos": "overexposed",
    "no_plant": "blank, or with far less foliage than the rest of their class",
    "blurred_photos": "far more blurred than the rest",
}


def junk(inputs: Inputs) -> Iterator[Finding]:
    """Each input is told once, under the first code that fits it."""
    samples, measures = inputs.samples, inputs.measures
    broken = broken_rules(samples.kind, measures, inputs.y, impossible_values(samples.kind, measures))
    if isinstance(samples.inputs, Spectra):
        faults = _faults_of_spectra(samples.inputs, measures, broken)
    else:
        faults = _faults_of_photos(measures, broken)
    already_told = np.zeros(len(samples), dtype=bool)
    for code, has_fault in faults.items():
        rows = np.flatnonzero(has_fault & ~already_told)
        already_told |= has_fault
        if len(rows):
            message = (
                f"{len(rows)} of {len(samples)} {samples.kind} are {_DESCRIPTIONS[code]} "
                f"({ids_in_words(samples.ids, rows)})."
            )
            remedy = (
                "See whether they show a plant: a model is trained and scored on them like any other. "
                + how_to_leave_out(samples.ids, rows)
            )
            yield Finding(code, "warning", message, remedy, rows_evidence(samples.ids, rows))


def wild_inputs(audited: AuditedStudy) -> Iterator[Finding]:
    """An input can look like a plant, and still get an answer that no plant could have."""
    study, wild = audited.study, audited.wild
    if not len(wild):
        return
    rows, predicted = audited.held_out_values
    ids = study.samples.ids
    verb, first = ("is", "It") if len(wild) == 1 else ("are", "The first")
    message = (
        f"{len(wild)} of {len(study.y)} {study.samples.kind} {verb} wild ({ids_in_words(ids, wild)}). "
        f"{first} reads as {predicted[rows == wild[0]][0]:.3g}, where all measured values lie between "
        f"{study.y.min():.3g} and {study.y.max():.3g}."
    )
    if audited.validation:
        message += (
            f" That takes {audited.metric} from {audited.score_without_wild:.2f} "
            f"to {audited.validation.score.value:.2f}."
        )
    remedy = "Look for a fault in the measurement. " + how_to_leave_out(ids, wild)
    yield Finding("wild_inputs", "warning", message, remedy, rows_evidence(ids, wild))


def _faults_of_spectra(spectra: Spectra, measures: Measures, broken: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if find_scale(spectra.values, spectra.wavelengths_nm is not None) == "standardised":
        # Here an average leaf lies near zero and has no shape of its own.
        return {"dark_spectra": measures["plateau"] == 1}
    return {
        # This needs no comparison, so it is found even where every scan is of the panel.
        "white_panel": (measures["contrast"] < 0.1) & (np.abs(measures["level"] - 1) < 0.2),
        "dark_spectra": broken["dark"],
        "odd_spectra": broken["flat"] | broken["bright"] | broken["noisy"] | broken["unlike"] | broken["featureless"],
    }


def _faults_of_photos(measures: Measures, broken: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        "dark_photos": measures["brightness"] < _DARK_PHOTO,
        "overexposed_photos": broken["bright"],
        "no_plant": broken["flat"] | broken["no_plant"],
        "blurred_photos": broken["blurred"],
    }


def impossible_values(kind: Kind, measures: Measures) -> dict[str, float | None]:
    """For each of the guard's rules, the value that no plant gives, if it has one."""
    values: dict[str, float | None] = {}
    for name, rule in modality_of(kind).RULES.items():
        values[name] = None
        if rule.impossible:
            # The better quartile is typical of plants even where most inputs are junk.
            typical = np.quantile(measures[rule.measure], 0.5 - rule.sign / 4)
            values[name] = rule.impossible * float(typical)
    return values


def broken_rules(
    kind: Kind, measures: Measures, y: np.ndarray, impossible: dict[str, float | None]
) -> dict[str, np.ndarray]:
    """For each of the guard's rules, whether each row can't be a plant, or is an outlier in its class.

    By class, because a rare class of dying plants may well stand apart from all the others.
    """
    rules = modality_of(kind).RULES
    broken = {name: np.zeros(len(y), dtype=bool) for name in rules}
    for name, rule in rules.items():
        limit = impossible.get(name)
        if limit is not None:
            broken[name] = rule.sign * (measures[rule.measure] - limit) >= 0
    possible = ~np.any(list(broken.values()), axis=0)
    for rows in strata(y, possible):
        of_class = {name: values[rows] for name, values in measures.items()}
        if "outline" in of_class:
            # From one centre: scans of soil would be each other's nearest neighbours.
            centre = unit(np.median(of_class["outline"], axis=0, keepdims=True))
            distance = np.linalg.norm(of_class["outline"] - centre, axis=1)
            # Standardised spectra share no shape to stand apart from.
            if np.quantile(distance, _BULK, method="lower") < _ONE_SHAPE:
                of_class["distance"] = distance
        for name, rule in rules.items():
            if rule.measure in of_class:
                broken[name][rows] = is_outlier(of_class[rule.measure], rule)
    return broken


def strata(y: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The kept rows of each class, or of each third of the values. Very small classes are judged with the largest."""
    if not kept.any():
        return []
    codes = as_classes(y)
    counts = np.bincount(codes[kept], minlength=codes.max() + 1)
    codes = np.where(counts[codes] < _FEWEST_IN_A_STRATUM, counts.argmax(), codes)
    return [np.flatnonzero(kept & (codes == code)) for code in np.unique(codes[kept])]


def is_outlier(values: np.ndarray, rule: Rule) -> np.ndarray:
    """Whether each value lies beyond a fence on the rule's bad side, on a log scale."""
    badness = rule.sign * logarithm(values)
    median, bulk = np.quantile(badness, [0.5, _BULK], method="lower")
    fence = bulk + max(3 * (bulk - median), abs(np.log(rule.margin)))
    if rule.tolerated:
        fence = max(fence, rule.sign * np.log(rule.tolerated))
    return badness > fence
