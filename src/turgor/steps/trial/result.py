"""What `trial` gives."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.result import Result, figure_of
from turgor.core.wording import counted
from turgor.steps.trial import ranking_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DIFFERENT, NOT_SIGNIFICANT = "different", "not significant"
"""The `state` of a day that was tested."""
COURSE = ["within", "treatment", "measure"]
COLUMNS = {
    "onsets": [*COURSE, "day", "first_sign", "direction", "detectable", "control_mean", "baseline"],
    "spells": [*COURSE, "day", "first_sign", "last_day", "recovery", "direction"],
    "days": [
        *COURSE,
        *("day", "difference", "low", "high", "plants", "controls", "units", "control_units"),
        *("mean", "control_mean", "state"),
    ],
    **ranking_tables.COLUMNS,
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
    days: dict[str, float]
    """Each day as it was written, and its number, in order."""
    day_column: str | None
    calendar: bool
    titles: dict[str, str]
    """Of each measure, for an axis."""
    treatment: str | None
    control: str | None
    unit: str
    """`plant`, or what was watered together."""
    within: str | None
    rank: str | None
    block: str | None
    held_out: tuple[str, ...]
    """The measures that are a model's scores for plants that it had not seen."""


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Result):
    """The analysis of a trial. Each table is a pandas frame, and days are as the data wrote them.

    Attributes:
        onsets: A row for each treatment and measure: the `day` on which it first differed from the control, if it did,
            and the difference that would have been `detectable`.
        spells: A row for each period in which it differed, with its `last_day` and any `recovery`.
        days: Each day's `difference` from the control, with its 95% interval from `low` to `high`.
        ranking: For each measure, the levels of `rank` from the lowest adjusted `value` to the highest.
        losses: The same, by how far each level's treated plants lie from its own controls.
        repeatability: For each ranking, that of one measurement and the `reliability` of a level's mean.
        findings: What limits the answer, the gravest first.
    """

    onsets: pd.DataFrame
    spells: pd.DataFrame
    days: pd.DataFrame
    ranking: pd.DataFrame
    losses: pd.DataFrame
    repeatability: pd.DataFrame
    variances: pd.DataFrame
    interactions: pd.DataFrame
    findings: tuple[Finding, ...]
    setup: Setup
    maps: tuple[WavelengthMap, ...] = ()

    def __repr__(self) -> str:
        facts = [counted(self.setup.plants, "plant"), counted(len(self.setup.days), "day")]
        if len(self.onsets):
            facts.append(f"an onset in {self.onsets['day'].count()} of {counted(len(self.onsets), 'time course')}")
        if len(self.ranking):
            facts.append(f"{self.ranking['name'].nunique():,} ranked by {self.setup.rank!r}")
        return f"<turgor.Trial: {', '.join(facts)}>"

    def plot(self) -> "Figure":
        """Draw when each measure differed from the controls, or else the ranking."""
        return figure_of(self)

    def to_frame(self) -> pd.DataFrame:
        """The ranking if one was asked for, and otherwise each day's differences."""
        return self.ranking if self.setup.rank else self.days

    def to_dict(self) -> dict[str, Any]:
        """Every table as a list of rows, with None for a blank, and the findings."""
        found: dict[str, Any] = {}
        for name in COLUMNS:
            table = getattr(self, name)
            found[name] = table.astype(object).where(table.notna(), None).to_dict("records")
        return found | {"findings": list(self.findings)}


@dataclass
class Tables:
    """A result while it is being made."""

    rows: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    findings: list[Finding] = field(default_factory=list)
    maps: list[WavelengthMap] = field(default_factory=list)

    def frame(self, name: str) -> pd.DataFrame:
        table = pd.concat(self.rows[name] or [pd.DataFrame()], ignore_index=True).reindex(columns=COLUMNS[name])
        texts = ["within", "day", "first_sign", "last_day", "recovery", "direction"]
        return table.astype({column: "str" for column in texts if column in table})
