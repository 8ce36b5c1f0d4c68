"""The irrigation line: the classes or the value at which a plant calls for water."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.core.target import Target
from turgor.design.choices import as_list
from turgor.design.columns import heading_words

Line = float | str | None
"""A value, or a percentage of the reference such as "85%"."""

# Words for rising degrees of stress. `low` is left out, since it may be the water that is low.
_DEGREES = ("slight light", "mild", "medium moderate", "strong high heavy heavily severe", "extreme")


@dataclass(frozen=True)
class Threshold:
    """The classes that call for water, or the value at and beyond which a plant does. Exactly one is set."""

    classes: tuple[str, ...] = ()
    below: float | None = None
    above: float | None = None
    percent: bool = False
    """Whether the value is a percentage of the reference."""

    def __str__(self) -> str:
        if self.classes:
            return ", ".join(self.classes)
        unit = "% of the reference" if self.percent else ""
        return f"{self.value:g}{unit} and {'above' if self.below is None else 'below'}"

    @property
    def value(self) -> float:
        if self.below is not None:
            return self.below
        return self.above or 0

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How far each value is past the line; negative for one that is short of it."""
        if self.below is not None:
            return self.below - values
        return values - self.value


def threshold_for(
    target: Target, classes: str | Sequence[str] | None = None, below: Line = None, above: Line = None
) -> Threshold | None:
    """The user's line, or else the default for labels that are known to be stress, or else None."""
    classes = as_list(classes, target.classes)
    values = [value for value in (below, above) if value is not None]
    if not classes and not values:
        return Threshold(target.stressed_classes) if target.stressed_classes else None
    if target.is_value:
        number = _number(values[0]) if values else math.nan
        if classes or len(values) > 1 or not math.isfinite(number):
            raise InputError(
                f"The model predicts the value {target.column!r}, so its irrigation line is one number. "
                "Give `irrigate_below=` if it falls in drought, or `irrigate_above=` if it rises."
            )
        is_percent = str(values[0]).strip().endswith("%")
        if below is None:
            return Threshold(above=number, percent=is_percent)
        return Threshold(below=number, percent=is_percent)
    if values or not classes:
        raise InputError(f"The model predicts the classes {_names(target)}. Name one with `irrigate_from=`.")
    return Threshold(_dry_classes(target, classes))


def _number(line: float | str) -> float:
    if not isinstance(line, str):
        return line
    text = line.strip().removesuffix("%").strip()
    return float(text.replace(",", ".")) if is_number(text) else math.nan


def _dry_classes(target: Target, named: Sequence[str]) -> tuple[str, ...]:
    """Those that are named and, where the classes rise with stress, all after them."""
    positions = {_position(target, name) for name in named}
    # Scores such as 0 to 4 have an order, whether or not the model was told of it.
    are_scores = all(re.fullmatch(r"-?\d+", name) for name in target.classes)
    starts_at_a_score = are_scores and len(positions) == 1 and 0 not in positions
    if target.direction_unknown:
        if positions.isdisjoint({0, target.width - 1}):
            raise InputError(
                f"{target.column!r} may rise or fall in drought. Name all of {_names(target)} that call for water."
            )
    elif target.kind == "ordered" or starts_at_a_score:
        positions = set(range(min(positions), target.width))
    else:
        _refuse_middle_degree(target, [target.classes[position] for position in sorted(positions)])
    if len(positions) == target.width:
        raise InputError(f"That would irrigate at every class of the model ({_names(target)}). Leave one out.")
    return tuple(target.classes[position] for position in sorted(positions))


def _refuse_middle_degree(target: Target, named: Sequence[str]) -> None:
    """Of classes with no order, `mild` alone would leave the plants with `severe` stress unwatered."""
    if all(map(_degree, named)) and max(map(_degree, named)) < max(map(_degree, target.classes)):
        raise InputError(
            f"The model's classes have no order, so it can't tell which come after {max(named, key=_degree)!r}. "
            f"Name all of {_names(target)} that call for water. Or train with `order=`."
        )


def _degree(name: str) -> float:
    """From 1, and 0 for a name with no word of degree."""
    words = set(heading_words(name))
    words |= {word.removesuffix("ly") for word in words}
    for degree, known in enumerate(_DEGREES, start=1):
        if words & set(known.split()):
            return degree + 0.5 if "very" in words else degree
    return 0


def _position(target: Target, name: str) -> int:
    position = target.position(name)
    if position is None:
        raise InputError(f"The model has no class {name!r} to irrigate from. Choose among {_names(target)}.")
    return position


def _names(target: Target) -> str:
    return ", ".join(map(repr, target.classes))
