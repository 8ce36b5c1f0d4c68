"""Whether an input is like those that the model was trained on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from turgor.core.errors import InputError
from turgor.core.modality import Kind, Measures, Rule, modality_of

if TYPE_CHECKING:
    from turgor.core.samples import Photos, Spectra
    from turgor.model.model import Model

CENTRES, BASIS = "guard/centres", "guard/basis"
_FEWEST_FOR_DRIFT = 8
_DRIFTED = 0.1
_FLOOR = 1e-9
_DAMAGED = "The model is damaged: its guard doesn't match its network. Copy or train it again."


@dataclass(frozen=True)
class Limit:
    """A rule as one model applies it. It is whole, so that the model doesn't depend on today's rules."""

    measure: str
    reason: str
    usual: float
    """The most extreme value that is common among held-out plants."""
    refused: float
    impossible: float | None
    """Beyond this, an input can't be a plant at any site."""

    def __post_init__(self) -> None:
        if not (0 < self.usual < np.inf and 0 < self.refused < np.inf and self.usual != self.refused):
            raise ValueError("a limit needs two different positive values")

    @classmethod
    def beyond(cls, usual: float, rule: Rule, impossible: float | None) -> Self:
        usual = max(usual, _FLOOR)
        limits = [usual * rule.margin, rule.tolerated or usual]
        return cls(rule.measure, rule.reason, usual, max(limits) if rule.sign > 0 else min(limits), impossible)

    def excess(self, values: np.ndarray) -> np.ndarray:
        """On a log scale that is 0 at the usual extreme and 1 at the limit."""
        return (logarithm(values) - np.log(self.usual)) / np.log(self.refused / self.usual)

    def rules_out(self, values: np.ndarray) -> np.ndarray:
        if self.impossible is None:
            return np.zeros(len(values), dtype=bool)
        return (values - self.impossible) * (self.refused - self.usual) >= 0


@dataclass(frozen=True)
class Guard:
    """A limit for each rule. Larger references are among the model's arrays, under `guard/`."""

    limits: dict[str, Limit]

    def check(
        self, kind: Kind, prepared: np.ndarray, embedding: np.ndarray, arrays: dict[str, np.ndarray]
    ) -> tuple[list[str], np.ndarray]:
        """For each row, why it is unfamiliar or "", and how far it is from the training data: over 1 is too far."""
        shape = modality_of(kind).shapes(embedding)
        measures = modality_of(kind).measure(prepared) | novelty(shape, stored_references(kind, arrays, shape.shape[1]))
        limits = list(self.limits.values())
        if not limits or any(limit.measure not in measures for limit in limits):
            raise InputError(_DAMAGED)
        excess = np.array([limit.excess(measures[limit.measure]) for limit in limits])
        # A measure that is not a number is refused too.
        broken = ~(excess <= 1) | np.array([limit.rules_out(measures[limit.measure]) for limit in limits])
        return [limits[flags.argmax()].reason if flags.any() else "" for flags in broken.T], excess.max(axis=0)

    def drift(self, distances: np.ndarray) -> str:
        """A warning if a batch as a whole is unlike the training data, or ""."""
        outside = np.count_nonzero(distances > _DRIFTED)
        if len(distances) < _FEWEST_FOR_DRIFT or outside <= len(distances) / 2:
            return ""
        return (
            f"This batch has drifted from the training data: {outside} of {len(distances)} inputs lie outside the "
            "range of the training plants. Even those marked ok may be wrong more often than the model's score says. "
            "Check the instrument and the light; for a new site, season or instrument, use `turgor adapt`."
        )

    def lines(self, kind: Kind) -> dict[str, float | None]:
        """For each rule, the value beyond which an input can't be a plant."""
        return {name: self.limits[name].impossible if name in self.limits else None for name in modality_of(kind).RULES}


def judge(
    model: "Model", inputs: "Spectra | Photos", prepared: np.ndarray, embedding: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """For each input, why it is unfamiliar to the model or "", and its distance from the training data."""
    return model.guard.check(model.kind, prepared, embedding, model.arrays)


def novelty(shape: np.ndarray, references: dict[str, np.ndarray]) -> Measures:
    """How far each shape is from the nearest centre and, given a basis, how much of it the basis can't draw."""
    centres = references[CENTRES]
    nearest = centres[np.argmax(shape.astype(centres.dtype) @ centres.T, axis=1)]
    measures = {"distance": np.linalg.norm(shape - nearest, axis=1)}
    if (basis := references.get(BASIS)) is not None:
        # Absolute, not squared, so that a few filled or spiky bands count for little.
        measures["residual"] = np.abs(shape - shape @ basis.T @ basis).mean(axis=1) * np.sqrt(shape.shape[1])
    return measures


def stored_references(kind: Kind, arrays: dict[str, np.ndarray], width: int) -> dict[str, np.ndarray]:
    references = {name: arrays.get(name, np.empty(0)) for name in (CENTRES, BASIS)[: 1 + (kind == "spectra")]}
    if not all(
        array.dtype == np.float32 and array.shape[1:] == (width,) and len(array) for array in references.values()
    ):
        raise InputError(_DAMAGED)
    return references


def impossible_lines(kind: Kind, measures: Measures) -> dict[str, float | None]:
    """Set from the better quartile, so that they hold even where most of the inputs are junk."""
    return {
        name: rule.impossible and rule.impossible * float(np.quantile(measures[rule.measure], 0.5 - rule.sign / 4))
        for name, rule in modality_of(kind).RULES.items()
    }


def impossible(kind: Kind, measures: Measures, lines: dict[str, float | None]) -> np.ndarray:
    """For each rule and row, whether the row is beyond that rule's line."""
    broken = np.zeros((len(lines), len(measures["contrast"])), dtype=bool)
    for flags, (name, rule) in zip(broken, modality_of(kind).RULES.items(), strict=True):
        if (line := lines[name]) is not None:
            flags[:] = rule.sign * (measures[rule.measure] - line) >= 0
    return broken


def first_reasons(kind: Kind, broken: np.ndarray) -> list[str]:
    reasons = [rule.reason for rule in modality_of(kind).RULES.values()]
    return [reasons[flags.argmax()] if flags.any() else "" for flags in broken.T]


def logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _FLOOR))
