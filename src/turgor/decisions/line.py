"""Where irrigation starts."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from turgor.core.errors import InputError
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS, Target

_DEFAULTS = {GAS_EXCHANGE_LABELS: "early_drought", WATER_POTENTIAL_LABELS: "moderate"}


@dataclass(frozen=True)
class Line:
    """The classes that call for water, or the value at and beyond which a plant does. Exactly one is set."""

    classes: tuple[str, ...] = ()
    below: float | None = None
    above: float | None = None

    def __str__(self) -> str:
        if self.classes:
            return ", ".join(self.classes)
        return f"{self.below:g} and below" if self.below is not None else f"{self.above:g} and above"


def draw_line(
    target: Target, classes: Sequence[str] = (), below: float | None = None, above: float | None = None
) -> Line | None:
    """The user's line, or else the default for the labels that `label` writes, or else None."""
    values = [value for value in (below, above) if value is not None]
    if not classes and not values:
        return _default(target)
    if target.is_value:
        if classes or len(values) > 1 or not math.isfinite(values[0]):
            raise InputError(
                f"The model predicts the value {target.column!r}, which may fall or rise in drought. "
                "Give one number, with either `irrigate_below=` or `irrigate_above=`."
            )
        return Line(below=below, above=above)
    if values:
        raise InputError(f"The model predicts the classes {_names(target)}. Name one with `irrigate_from=`.")
    codes = {_code(target, name) for name in classes}
    # Scores such as 0 to 4 have an order, whether or not the model was told of it.
    numbered = all(re.fullmatch(r"-?\d+", name) for name in target.classes)
    if target.kind == "ordered" or (numbered and len(codes) == 1 and 0 not in codes):
        codes = set(range(min(codes), target.width))
    if len(codes) == target.width:
        raise InputError(f"That would irrigate at every class of the model ({_names(target)}). Leave one out.")
    return Line(tuple(target.classes[code] for code in sorted(codes)))


def _default(target: Target) -> Line | None:
    for scale, first in _DEFAULTS.items():
        thirsty = tuple(name for name in target.classes if name in scale[scale.index(first) :])
        # A model that knows only one side of the line can't tell when it is crossed.
        if set(target.classes) <= set(scale) and 0 < len(thirsty) < target.width:
            return Line(thirsty)
    return None


def _code(target: Target, name: str) -> int:
    known = [each.casefold() for each in target.classes]
    if name.strip().casefold() not in known:
        raise InputError(f"The model has no class {name!r} to irrigate from. Choose among {_names(target)}.")
    return known.index(name.strip().casefold())


def _names(target: Target) -> str:
    return ", ".join(map(repr, target.classes))
