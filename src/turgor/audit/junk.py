"""Telling the inputs that show no plant, or show it too badly, from the rest, with no model to go by."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from turgor.audit.evidence import ids, which
from turgor.audit.inputs import Inputs
from turgor.core.finding import Finding
from turgor.core.modality import Kind, Measures, Rule
from turgor.core.samples import Photos, Spectra
from turgor.core.target import as_classes
from turgor.core.vectors import unit
from turgor.kinds import modality_of
from turgor.model.guard import logarithm
from turgor.spectra.units import find_scale

_BULK = 0.85
_FEWEST = 8
_ONE_SHAPE = 0.3
_DARK_PHOTO = 0.25
# code: (the guard's rules, what such inputs are). Each input is told once, under the first code that fits.
_KINDS = {
    "spectra": {
        "white_panel": ((), "flat and near 100%, like scans of the white panel"),
        "dark_spectra": (("dark",), "blank or far darker than the rest"),
        "odd_spectra": (
            ("flat", "bright", "noisy", "unlike", "featureless"),
            "far from the rest in shape, brightness or noise",
        ),
    },
    "photos": {
        "dark_photos": (("dark",), "almost dark"),
        "overexposed_photos": (("bright",), "overexposed"),
        "no_plant": (("flat", "no_plant"), "blank, or with far less foliage than the rest of their class"),
        "blurred_photos": (("blurred",), "far more blurred than the rest"),
    },
}
_REMEDY = "Look at them, and remove those that show no plant: a model is trained and scored on them like any other."


def junk(inputs: Inputs) -> Iterator[Finding]:
    samples, measures, kind = inputs.samples, inputs.measures, inputs.samples.kind
    screened = screen(kind, measures, inputs.y, impossible_values(kind, measures))
    broken = dict(zip(modality_of(samples.kind).RULES, screened, strict=True))
    plain, told = _PLAIN[kind](samples.inputs, measures), np.zeros(len(samples), dtype=bool)
    for code, (rules, what) in _KINDS[kind].items():
        flags = plain.get(code, np.any([broken[rule] for rule in rules], axis=0))
        if len(rows := np.flatnonzero(flags & ~told)):
            message = f"{len(rows)} of {len(samples)} {kind} are {what} ({which(samples, rows)})."
            yield Finding(code, "warning", message, _REMEDY, {"rows": len(rows), "ids": ids(samples, rows)})
        told |= flags


def impossible_values(kind: Kind, measures: Measures) -> dict[str, float | None]:
    """For each rule, the value that no plant gives. From the better quartile, to hold where most inputs are junk."""
    return {
        name: rule.impossible and rule.impossible * float(np.quantile(measures[rule.measure], 0.5 - rule.sign / 4))
        for name, rule in modality_of(kind).RULES.items()
    }


def screen(kind: Kind, measures: Measures, y: np.ndarray, impossible: dict[str, float | None]) -> np.ndarray:
    """For each rule and row, whether the row can't be a plant or stands far apart from the bulk of its class.

    By class, because a rare class of dying plants may well stand apart from all the others.
    """
    rules = modality_of(kind).RULES
    broken = np.zeros((len(rules), len(y)), dtype=bool)
    for flags, (name, rule) in zip(broken, rules.items(), strict=True):
        if (value := impossible.get(name)) is not None:
            flags[:] = rule.sign * (measures[rule.measure] - value) >= 0
    for rows in strata(y, broken.sum(axis=0) == 0):
        own = {name: values[rows] for name, values in measures.items()}
        if "outline" in own:
            # From one centre: scans of soil would be each other's nearest neighbours.
            distance = np.linalg.norm(own["outline"] - unit(np.median(own["outline"], axis=0, keepdims=True)), axis=1)
            # Standardised spectra share no shape to stand apart from.
            if np.quantile(distance, _BULK, method="lower") < _ONE_SHAPE:
                own["distance"] = distance
        for flags, rule in zip(broken, rules.values(), strict=True):
            if rule.measure in own:
                flags[rows] = far_out(own[rule.measure], rule)
    return broken


def strata(y: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The kept rows of each class, or of each third of the values. Very small classes are judged with the largest."""
    if not kept.any():
        return []
    codes = as_classes(y)
    counts = np.bincount(codes[kept], minlength=codes.max() + 1)
    codes = np.where(counts[codes] < _FEWEST, counts.argmax(), codes)
    return [np.flatnonzero(kept & (codes == code)) for code in np.unique(codes[kept])]


def far_out(values: np.ndarray, rule: Rule) -> np.ndarray:
    badness = rule.sign * logarithm(values)
    middle, bulk = np.quantile(badness, [0.5, _BULK], method="lower")
    fence = bulk + max(3 * (bulk - middle), abs(np.log(rule.margin)))
    return badness > max(fence, rule.sign * np.log(rule.tolerated) if rule.tolerated else -np.inf)


def _plain_spectra(spectra: Spectra, measures: Measures) -> dict[str, np.ndarray]:
    if find_scale(spectra.values, spectra.wavelengths_nm is not None) == "standardised":
        # Here an average leaf lies near zero and has no shape of its own.
        none = np.zeros(len(spectra), dtype=bool)
        return {"white_panel": none, "dark_spectra": measures["plateau"] == 1, "odd_spectra": none}
    return {"white_panel": (measures["contrast"] < 0.1) & (np.abs(measures["level"] - 1) < 0.2)}


def _plain_photos(photos: Photos, measures: Measures) -> dict[str, np.ndarray]:
    return {"dark_photos": measures["brightness"] < _DARK_PHOTO}


# White panels and dark photos need no comparison, so they are found even where every input is one.
_PLAIN: dict[Kind, Callable[[Any, Measures], dict[str, np.ndarray]]] = {
    "spectra": _plain_spectra,
    "photos": _plain_photos,
}
