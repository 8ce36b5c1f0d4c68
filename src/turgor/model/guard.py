"""Whether an input is like those that the model was trained on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from turgor.core.calibration import ClassCalibration
from turgor.core.errors import InputError
from turgor.core.modality import Kind, Measures, References, Rule
from turgor.kinds import modality_of

if TYPE_CHECKING:
    from turgor.core.samples import Photos, Spectra
    from turgor.model.model import Model

PREFIX = "guard/"
"""Of the references' names among a model's arrays."""
_FEWEST_FOR_DRIFT = 8
_DRIFTED = 0.1
# A change of this share of the answers' spread turns about 3% of them, where the classes overlap most.
_TOLERATED_CHANGE = 0.08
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

    @property
    def sign(self) -> int:
        """1 where more is worse, -1 where less is."""
        return 1 if self.refused > self.usual else -1

    def excess(self, measures: Measures) -> np.ndarray:
        """On a log scale that is 0 at the usual extreme and 1 at the limit."""
        return (logarithm(measures[self.measure]) - np.log(self.usual)) / np.log(self.refused / self.usual)

    def rules_out(self, measures: Measures) -> np.ndarray | bool:
        return self.impossible is not None and self.sign * (measures[self.measure] - self.impossible) >= 0


@dataclass(frozen=True)
class Guard:
    """Limits by name, in the order in which reasons are given. Their references are among the model's arrays."""

    limits: dict[str, Limit]

    def check(
        self, kind: Kind, prepared: np.ndarray, embedding: np.ndarray, arrays: dict[str, np.ndarray]
    ) -> tuple[list[str], np.ndarray]:
        """For each row, why it is unfamiliar or "", and how far it is from the training data: over 1 is too far."""
        modality, references = modality_of(kind), stored_references(arrays)
        measures = modality.measure(prepared) | {"embedding": embedding}
        try:
            measures |= modality.novelty(measures, references)
            excess = np.array([limit.excess(measures) for limit in self.limits.values()])
            distances = excess.max(axis=0)
        except (KeyError, IndexError, ValueError) as error:
            raise InputError(_DAMAGED) from error
        # A measure that is not a number is refused too.
        return self._first_reasons(~(excess <= 1) | self._ruled_out(measures, len(prepared))), distances

    def impossible(self, kind: Kind, prepared: np.ndarray) -> list[str]:
        """For each row, why it can't be a plant at any site (it is blank, black or white), or ""."""
        return self._first_reasons(self._ruled_out(modality_of(kind).measure(prepared), len(prepared)))

    def drift(self, distances: np.ndarray, reasons: Iterable[str] = ()) -> str:
        """Why a batch as a whole is unlike the training data, or "". Its first sentence can stand alone."""
        outside = np.count_nonzero(distances > _DRIFTED)
        if len(distances) < _FEWEST_FOR_DRIFT or outside <= len(distances) / 2:
            return ""
        commonest = Counter(filter(None, reasons)).most_common(1)
        cause = f"Most often, {commonest[0][0].rstrip('?')}." if commonest else "Check the instrument and the light."
        return (
            f"This batch has drifted from the training data: {outside} of {len(distances)} inputs lie outside the "
            f"range of the training plants. {cause} Even those marked ok may be wrong more often than the model's "
            "score says. For a new site, season or instrument, use `turgor adapt`."
        )

    def _ruled_out(self, measures: Measures, rows: int) -> np.ndarray:
        return np.array([np.broadcast_to(limit.rules_out(measures), rows) for limit in self.limits.values()])

    def _first_reasons(self, broken: np.ndarray) -> list[str]:
        reasons = [limit.reason for limit in self.limits.values()]
        return [reasons[flags.argmax()] if flags.any() else "" for flags in broken.T]


def judge(
    model: "Model", inputs: "Spectra | Photos", prepared: np.ndarray, embedding: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """For each input, why it is unfamiliar to the model or "", and its distance from the training data."""
    reasons, distances = model.guard.check(model.kind, prepared, embedding, model.arrays)
    try:
        gaps = model.modality.gaps(model.recipe, inputs, model.arrays, partial(_tolerable, model))
    except (KeyError, IndexError) as error:
        raise InputError(_DAMAGED) from error
    # A gap is a known cause, where the limits see only its effects.
    return [gap or reason for gap, reason in zip(gaps, reasons, strict=True)], distances


def _tolerable(model: "Model", whole: np.ndarray, damaged: np.ndarray) -> bool:
    """Whether the damaged inputs get the answers of the whole ones, and are as familiar."""
    both = np.concatenate([whole, damaged])
    scores, embedding = model.embedded(both)
    refused = np.array(model.guard.check(model.kind, both, embedding, model.arrays)[0], dtype=bool).reshape(2, -1)
    if isinstance(model.calibration, ClassCalibration):
        log_odds = scores @ np.array(model.calibration.weights)
        before, after = np.split(log_odds - log_odds.mean(axis=1, keepdims=True), 2)
        spread = max(np.sqrt(before.var(axis=0).mean()), 0.5)
    else:
        (before, after), spread = np.split(scores, 2), model.calibration.margin
    change = np.sqrt(np.mean((after - before) ** 2))
    return bool(change <= _TOLERATED_CHANGE * spread and refused[1].sum() <= refused[0].sum())


def stored_references(arrays: dict[str, np.ndarray]) -> References:
    references = {name.removeprefix(PREFIX): array for name, array in arrays.items() if name.startswith(PREFIX)}
    if not all(array.dtype == np.float32 and array.ndim == 2 and array.size for array in references.values()):
        raise InputError(_DAMAGED)
    return references


def logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _FLOOR))
