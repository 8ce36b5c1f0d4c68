"""What a model predicts."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np

GAS_EXCHANGE_LABELS = ("normal", "early_drought", "late_drought")
WATER_POTENTIAL_LABELS = ("none", "low", "moderate", "high", "very_high")
WILT_LABELS = ("turgid", "wilted")
_FIRST_TO_IRRIGATE = {GAS_EXCHANGE_LABELS: "early_drought", WATER_POTENTIAL_LABELS: "moderate", WILT_LABELS: "wilted"}
# The whole heading must match: `stress_tolerance` runs the other way.
_STRESS_HEADING = re.compile(
    r"(plant|leaf|water|drought)*(stress|drought|deficit|wilt(ing)?|severity)(level|class|label|category|severity)?"
)
_DECIMAL_COMMA = re.compile(r"^([-+]?\d+),(\d+ ?%?)$")
_NEEDLESS_POINT = re.compile(r"^([-+]?\d+)\.0*$|(?<=[a-z])\.$")
# Anywhere else, a hyphen may be a minus sign or mark a range.
_HYPHEN_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-\u2010\u2013](?=[^\W\d_])")
_SPACE_BESIDE_A_LETTER = re.compile(r"(?<=[^\W\d_])[\s_]+|[\s_]+(?=[^\W\d_])")


def class_key(label: str) -> str:
    """Equal for `Dry` and `dry.`, for `well-watered` and `well watered`, and for `1`, `1.0` and `1,0`."""
    key = unicodedata.normalize("NFKC", label).strip().casefold().replace("−", "-")
    key = _DECIMAL_COMMA.sub(r"\1.\2", key)
    key = _NEEDLESS_POINT.sub(r"\1", key)
    key = _HYPHEN_BETWEEN_LETTERS.sub("", key)
    return _SPACE_BESIDE_A_LETTER.sub("", key)


@dataclass(frozen=True)
class Target:
    """Classes are coded by their position in `classes`; a value is itself."""

    column: str
    kind: Literal["classes", "ordered", "value"]
    classes: tuple[str, ...] = ()

    @property
    def is_value(self) -> bool:
        return self.kind == "value"

    @property
    def is_graded(self) -> bool:
        """Whether there are three or more ordered classes, so that a prediction can be a near miss."""
        return self.kind == "ordered" and self.width > 2

    @property
    def headline(self) -> str:
        """The one metric that sums a model up."""
        if self.is_value:
            return "r2"
        return "kappa" if self.is_graded else "mcc"

    @property
    def width(self) -> int:
        """How many scores a model gives for one input."""
        return len(self.classes) or 1

    @property
    def direction_unknown(self) -> bool:
        """Whether the classes are amounts, such as `low` and `high`, of what may be water given as well as stress."""
        heading = re.sub(r"[\W_]", "", self.column.casefold())
        return self._follows(WATER_POTENTIAL_LABELS) and not _STRESS_HEADING.fullmatch(heading)

    @property
    def stressed_classes(self) -> tuple[str, ...]:
        """Those that call for water, where the labels are known to be stress and lie on both sides of that line."""
        if self.direction_unknown:
            return ()
        for scale, first_to_irrigate in _FIRST_TO_IRRIGATE.items():
            if self._follows(scale):
                need_water = scale[scale.index(first_to_irrigate) :]
                stressed = tuple(name for name in self.classes if name in need_water)
                return stressed if len(stressed) < len(self.classes) else ()
        return ()

    def position(self, label: str) -> int | None:
        """That of the class which `label` names, in any spelling."""
        # An older model may have two spellings as two classes, so the very same spelling comes first.
        for key in (str.casefold, class_key):
            known = [key(name) for name in self.classes]
            if key(label.strip()) in known:
                return known.index(key(label.strip()))
        return None

    def spelt(self, name: str) -> str:
        """A class that is only a number needs its column's name beside it."""
        return f"{self.column} {name}" if name.isdigit() else name

    def _follows(self, scale: tuple[str, ...]) -> bool:
        """Whether the classes are some of that scale's, in its order."""
        return bool(self.classes) and self.classes == tuple(name for name in scale if name in self.classes)


def as_classes(y: np.ndarray) -> np.ndarray:
    """Class codes as they are, and values by the third of them that each falls in."""
    if y.dtype.kind != "f":
        return y
    return np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)
