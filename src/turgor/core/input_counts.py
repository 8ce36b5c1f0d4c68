"""What became of the inputs of one command: each was either used, or refused for a reason."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from turgor.core.progress import note
from turgor.core.wording import counted, listing

Refusal = tuple[str, str]
"""The name of an input, and why it was not used."""

_MOST_NAMES = 50
_MOST_REASONS = 50


@dataclass(frozen=True, repr=False)
class InputCounts:
    """How many inputs were read, used and refused. A result has it as `input_counts`.

    An input is a spectrum, a photo, a region or a reading. A file that gives none counts as one.
    Rows that `where=` leaves out are not counted.

    Attributes:
        used: How many are in the result.
        refused: The name of each of the others, with the reason.
    """

    used: int = 0
    refused: tuple[Refusal, ...] = ()

    @classmethod
    def of(cls, ids: Sequence[str], reasons: Iterable[str], skipped: Iterable[Refusal] = ()) -> Self:
        """`reasons` has "" for each input that was used. `skipped` are those that were refused earlier."""
        refused = [(name, str(reason)) for name, reason in zip(ids, reasons, strict=True) if reason]
        return cls(len(ids) - len(refused), (*skipped, *refused))

    @property
    def read(self) -> int:
        """Those that were used and those that were refused."""
        return self.used + len(self.refused)

    def __repr__(self) -> str:
        return f"<turgor.InputCounts: {self.read:,} read, {self.used:,} used, {len(self.refused):,} refused>"

    def __str__(self) -> str:
        return f"Read {counted(self.read, 'input')}: {self.used:,} used, {len(self.refused):,} refused."

    def to_frame(self) -> pd.DataFrame:
        """A row for each refused input: its `id` and the `reason`."""
        return pd.DataFrame(list(self.refused), columns=["id", "reason"], dtype="str")

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        refused = [{"id": name, "reason": reason} for name, reason in self.refused]
        return {"read": self.read, "used": self.used, "refused": len(refused), "refused_inputs": refused}


@dataclass
class RunningCounts:
    """For inputs that come a chunk at a time."""

    used: int = 0
    refused: list[Refusal] = field(default_factory=list)

    def add(self, ids: Sequence[str], is_used: np.ndarray, reasons: Sequence[str] | np.ndarray) -> None:
        self.used += int(np.count_nonzero(is_used))
        self.refused += [(ids[row], reasons[row]) for row in np.flatnonzero(~is_used).tolist()]

    def total(self, skipped: Iterable[Refusal] = ()) -> InputCounts:
        return InputCounts(self.used, (*skipped, *self.refused))


class CountedFrame(pd.DataFrame):
    """A pandas frame that tells what became of the inputs. A frame that is made from it is a plain one."""

    _metadata: ClassVar[list[str]] = ["input_counts"]
    input_counts: InputCounts

    @classmethod
    def of(cls, table: pd.DataFrame, input_counts: InputCounts) -> Self:
        frame = cls(table)
        frame.input_counts = input_counts
        return frame


def refusal_lines(refused: Iterable[Refusal]) -> list[str]:
    """A line for each reason, so that ten thousand files with one fault make one line."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in refused:
        names_by_reason.setdefault(as_sentence(reason), []).append(name)
    groups = list(names_by_reason.items())
    lines = [f"Refused {listing(names, _MOST_NAMES)}: {reason}" for reason, names in groups[:_MOST_REASONS]]
    others = [name for _, names in groups[_MOST_REASONS:] for name in names]
    if others:
        lines.append(f"Refused for other reasons: {listing(others, _MOST_NAMES)}.")
    return lines


def note_refused(refused: Iterable[Refusal]) -> None:
    """At once, since a later error may leave no result to name them in."""
    for line in refusal_lines(refused):
        note(line)


def as_sentence(reason: str) -> str:
    return reason if reason.endswith((".", "?")) else f"{reason}."
