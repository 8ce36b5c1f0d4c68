"""What `trial` gives."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.input_counts import InputCounts
from turgor.core.result import Result, figure_of, figures_of
from turgor.core.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINE, DIFFERENT, NOT_SIGNIFICANT, UNTESTED = "baseline", "different", "not significant", "untested"
"""The `state` of a day."""
_KEY = ["within", "treatment", "measure"]
_RANKED = [*_KEY, "name", "rank", "value", "low", "high", "differs", "plants", "units"]
COLUMNS = {
    "tests": ["within", "treatment", "p_value", "formula", "unit", "units", "control_units"],
    "onsets": [
        *_KEY,
        *("day", "estimate", "estimate_low", "estimate_high", "first_sign", "direction"),
        *("detectable", "control_mean", "baseline", "exploratory"),
    ],
    "spells": [*_KEY, "day", "first_sign", "last_day", "recovery", "direction"],
    "days": [
        *_KEY,
        *("day", "difference", "low", "high", "plants", "controls", "units", "control_units"),
        *("mean", "control_mean", "state"),
    ],
    "ranking": [*_RANKED, "blue"],
    "losses": [*_RANKED, "scale", "difference", "direction", "stressed_mean", "control_mean", "sti"],
    "repeatability": [
        *_KEY,
        *("repeatability", "reliability", "p_value", "significant", "better", "formula", "unit", "day_correlation"),
    ],
    "variances": [*_KEY, "term", "variance"],
    "interactions": [*_KEY, "p_value", "loss_p_value", "significant"],
}


@dataclass(frozen=True, eq=False)
class WavelengthMap:
    within: str | None
    treatment: str
    days: list[str]
    wavelengths_nm: np.ndarray
    t_values: np.ndarray
    """The difference from the controls in standard errors, with a row for each day."""


@dataclass(frozen=True)
class Setup:
    """How the trial was understood."""

    plants: int
    plant_noun: str
    """`plot` in a field trial."""
    days: dict[str, float]
    """Each day as it was written, and its number, in order."""
    day_column: str | None
    calendar: bool
    titles: dict[str, str]
    """Of each measure, for an axis."""
    treatment: str | None
    control: str | None
    within: str | None
    rank: str | None
    held_out: tuple[str, ...]
    """The measures that are a model's scores for plants that it had not seen."""


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Result):
    """The analysis of a trial. Each table is a pandas frame, and days are as the data wrote them.

    Attributes:
        tests: A row for each treatment: the `p_value` that it differed from the control at all, the model's `formula`
            and the experimental `unit`.
        onsets: A row for each treatment and measure: the `day` by which it differed significantly, if it did,
            the `estimate` of the day on which that began, and the difference that would have been `detectable`.
        spells: A row for each period in which it differed, with its `last_day` and any `recovery`.
        days: Each day's `difference` from the control, with its 95% interval from `low` to `high`.
        ranking: For each treatment and measure, the levels of `rank` from the lowest BLUP (`value`) to the highest.
        losses: The same, by the share that each level loses against its own controls.
        repeatability: For each ranking, that of one measurement, and Cullis's heritability as `reliability`.
        variances: For each ranking, the variance of each `term`.
        interactions: The `p_value` that the levels of `rank` respond differently to a treatment.
        findings: What limits the answer, the gravest first.
        input_counts: How many inputs were read, used and refused. One is used if any of its measures is.
    """

    tests: pd.DataFrame
    onsets: pd.DataFrame
    spells: pd.DataFrame
    days: pd.DataFrame
    ranking: pd.DataFrame
    losses: pd.DataFrame
    repeatability: pd.DataFrame
    variances: pd.DataFrame
    interactions: pd.DataFrame
    findings: tuple[Finding, ...]
    input_counts: InputCounts
    setup: Setup
    maps: tuple[WavelengthMap, ...] = ()

    def __repr__(self) -> str:
        facts = [counted(self.setup.plants, self.setup.plant_noun), counted(len(self.setup.days), "day")]
        if len(self.onsets):
            facts.append(f"an onset in {self.onsets['day'].count()} of {counted(len(self.onsets), 'time course')}")
        if len(self.ranking):
            facts.append(f"{self.ranking['name'].nunique():,} ranked by {self.setup.rank!r}")
        return f"<turgor.Trial: {', '.join(facts)}>"

    @property
    def formula(self) -> str | None:
        """The model in lme4's notation: of the first ranking, or else of each day's comparison. The tables have all."""
        return self._first("formula")

    @property
    def unit(self) -> str | None:
        """What counts as one replicate in that model."""
        return self._first("unit")

    def _first(self, column: str) -> str | None:
        entries = [*self.repeatability[column].dropna(), *self.tests[column]]
        return entries[0] if entries else None

    def plot(self) -> "Figure":
        """Draw the leading time course with its onset, or else the ranking."""
        return figure_of(self)

    def figures(self) -> Mapping[str, "Figure"]:
        """Every figure by its title, also those that the page leaves out. Each is drawn when it is asked for."""
        return figures_of(self)

    def to_frame(self) -> pd.DataFrame:
        """The ranking if one was asked for, and otherwise each day's differences."""
        return self.ranking if self.setup.rank else self.days

    def to_dict(self) -> dict[str, Any]:
        """Every table as a list of rows, with None for a blank, the input counts and the findings."""
        found: dict[str, Any] = {}
        for name in COLUMNS:
            table = getattr(self, name)
            found[name] = table.astype(object).where(table.notna(), None).to_dict("records")
        found["input_counts"] = self.input_counts.to_dict()
        return found | {"formula": self.formula, "unit": self.unit, "findings": list(self.findings)}


@dataclass
class Tables:
    """A result while it is being made."""

    rows: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    findings: list[Finding] = field(default_factory=list)
    maps: list[WavelengthMap] = field(default_factory=list)

    def frame(self, name: str) -> pd.DataFrame:
        table = pd.concat(self.rows[name] or [pd.DataFrame()], ignore_index=True).reindex(columns=COLUMNS[name])
        texts = ["within", "day", "first_sign", "last_day", "recovery", "direction"]
        texts += ["estimate", "estimate_low", "estimate_high"]
        return table.astype({column: "str" for column in texts if column in table})
