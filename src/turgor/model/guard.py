"""Whether an input is like those that the model was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from turgor.core.errors import InputError
from turgor.core.modality import Kind, Measures, References, Rule
from turgor.kinds import modality_of

PREFIX = "guard/"
"""Of the references' names among a model's arrays."""
DAMAGED = "The model is damaged: its guard doesn't match its network. Copy or train it again."
_FLOOR = 1e-9


@dataclass(frozen=True)
class Limit:
    """A rule as one model applies it. It is stored whole, so that the model doesn't depend on today's rules."""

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
        """The limit at the rule's margin from the usual value, or at what the rule tolerates if that is further."""
        usual = max(usual, _FLOOR)
        candidates = [usual * rule.margin, rule.tolerated or usual]
        refused = max(candidates) if rule.sign > 0 else min(candidates)
        return cls(rule.measure, rule.reason, usual, refused, impossible)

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
        modality = modality_of(kind)
        references = stored_references(arrays)
        measures = modality.measure(prepared) | {"embedding": embedding}
        try:
            measures |= modality.novelty(measures, references)
            excess = np.array([limit.excess(measures) for limit in self.limits.values()])
            distances = excess.max(axis=0)
        except (KeyError, IndexError, ValueError) as error:
            raise InputError(DAMAGED) from error
        too_far = (excess > 1) | np.isnan(excess)
        return self._first_reasons(too_far | self._ruled_out(measures, len(prepared))), distances

    def impossible(self, kind: Kind, prepared: np.ndarray) -> list[str]:
        """For each row, why it can't be a plant at any site (it is blank, black or white), or ""."""
        return self._first_reasons(self._ruled_out(modality_of(kind).measure(prepared), len(prepared)))

    def _ruled_out(self, measures: Measures, rows: int) -> np.ndarray:
        return np.array([np.broadcast_to(limit.rules_out(measures), rows) for limit in self.limits.values()])

    def _first_reasons(self, broken: np.ndarray) -> list[str]:
        """`broken` has a row for each limit, and a column for each input."""
        reasons = [limit.reason for limit in self.limits.values()]
        return [reasons[flags.argmax()] if flags.any() else "" for flags in broken.T]


def stored_references(arrays: dict[str, np.ndarray]) -> References:
    references = {name.removeprefix(PREFIX): array for name, array in arrays.items() if name.startswith(PREFIX)}
    if not all(array.dtype == np.float32 and array.ndim == 2 and array.size for array in references.values()):
        raise InputError(DAMAGED)
    return references


def logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _FLOOR))
