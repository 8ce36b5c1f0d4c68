"""Telling the junk in a set of inputs from its plants, with no model to go by."""

import numpy as np

from turgor.core.modality import Kind, Measures, Rule, modality_of
from turgor.core.target import as_classes
from turgor.core.vectors import unit
from turgor.model.guard import CENTRES, impossible, logarithm, novelty

_BULK = 0.85
_FEWEST = 8
_ONE_SHAPE = 0.3


def screen(
    kind: Kind, measures: Measures, shape: np.ndarray | None, y: np.ndarray, lines: dict[str, float | None]
) -> np.ndarray:
    """For each rule and row, whether the row can't be a plant or stands far apart from the bulk of its class.

    By class, because a rare class of dying plants may well stand apart from all the others.
    """
    broken = impossible(kind, measures, lines)
    for rows in strata(y, broken.sum(axis=0) == 0):
        own = {name: values[rows] for name, values in measures.items()}
        if shape is not None:
            # From one centre: scans of soil would be each other's nearest neighbours.
            apart = novelty(shape[rows], {CENTRES: unit(np.median(shape[rows], axis=0, keepdims=True))})
            # Standardised spectra share no shape to stand apart from.
            own |= apart if np.quantile(apart["distance"], _BULK, method="lower") < _ONE_SHAPE else {}
        for flags, rule in zip(broken, modality_of(kind).RULES.values(), strict=True):
            if rule.measure in own:
                flags[rows] = _far_out(own[rule.measure], rule)
    return broken


def strata(y: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The kept rows of each class, or of each third of the values. Very small classes are judged with the largest."""
    if not kept.any():
        return []
    codes = as_classes(y)
    counts = np.bincount(codes[kept], minlength=codes.max() + 1)
    codes = np.where(counts[codes] < _FEWEST, counts.argmax(), codes)
    return [np.flatnonzero(kept & (codes == code)) for code in np.unique(codes[kept])]


def _far_out(values: np.ndarray, rule: Rule) -> np.ndarray:
    badness = rule.sign * logarithm(values)
    middle, bulk = np.quantile(badness, [0.5, _BULK], method="lower")
    fence = bulk + max(3 * (bulk - middle), abs(np.log(rule.margin)))
    return badness > max(fence, rule.sign * np.log(rule.tolerated) if rule.tolerated else -np.inf)
