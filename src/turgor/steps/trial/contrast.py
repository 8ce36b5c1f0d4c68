"""One treatment beside its control, within one species or site."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.wording import listing, plural
from turgor.stats.fixed_effects import group_means
from turgor.steps.trial.difference import difference
from turgor.steps.trial.onset import Course
from turgor.steps.trial.units import Units
from turgor.steps.trial.whole import held_out_scores

_WITH_BASELINE = 2 / 3
"""Of each group's plants. Those without one are then left out."""
_UNEQUAL_LOSS, _UNEQUAL_BLANKS = 0.25, 0.15


@dataclass(frozen=True, eq=False)
class Contrast:
    within: str | None
    treatment: str
    control: str
    plant_days: pd.DataFrame
    """The plant-days of both, with their `plant`, `day` and `arm`. The index is their place in the whole trial."""
    units: Units
    start: float
    """Days before this one are the baseline."""

    @cached_property
    def days(self) -> np.ndarray:
        return np.unique(self.plant_days["day"])

    @cached_property
    def before(self) -> int:
        return int(np.sum(self.days < self.start))

    @cached_property
    def _treated(self) -> np.ndarray:
        return (self.plant_days["arm"] == self.treatment).to_numpy()

    @cached_property
    def _units(self) -> tuple[np.ndarray, np.ndarray]:
        """Each plant-day's unit, from 0, and whether each unit is treated."""
        of_row = self.plant_days["plant"].map(self.units.of_plant)
        _, firsts, units = np.unique(of_row, return_index=True, return_inverse=True)
        return units, self._treated[firsts]

    @property
    def unit_counts(self) -> tuple[int, int]:
        """Of the treatment and of the control."""
        return int(self._units[1].sum()), int((~self._units[1]).sum())

    @property
    def where(self) -> str:
        return f" in {self.within}" if self.within else ""

    def course(self, values: np.ndarray, corrected: bool = True) -> Course:
        """From one value for each plant-day of the whole trial."""
        table = self._unit_days(values[:, None], corrected)[..., 0]
        return Course(table[self._units[1]], table[~self._units[1]], self.before)

    def whole_course(self, features: np.ndarray) -> Course | None:
        table, treated = self._unit_days(features, corrected=True), self._units[1]
        units, days = np.nonzero(np.isfinite(table[..., 0]))
        if np.bincount(treated[np.unique(units)], minlength=2).min() < 2:
            return None
        scores = np.full(table.shape[:2], np.nan)
        scores[units, days] = held_out_scores(table[units, days], units, days, treated[units], days >= self.before)
        # Held-out scores that run the wrong way are a known effect of leaving plants out, and no finding.
        return Course(scores[treated], scores[~treated], self.before, learnt=True, signs=(1,))

    def t_values(self, features: np.ndarray) -> np.ndarray:
        """Each day's difference in each feature, in standard errors."""
        table, treated = self._unit_days(features, corrected=True), self._units[1]
        days = (difference(day[treated], day[~treated]) for day in table.swapaxes(0, 1))
        return np.array([each.value / each.error for each in days])

    def plant_counts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On each day, how many treated plants and controls count."""
        known = np.isfinite(self._own(values[:, None], corrected=True)[:, 0])
        days = np.searchsorted(self.days, self.plant_days["day"])
        treated = np.bincount(days[known & self._treated], minlength=len(self.days))
        controls = np.bincount(days[known & ~self._treated], minlength=len(self.days))
        return treated, controls

    def has_baseline(self, values: np.ndarray) -> bool:
        known, early = np.isfinite(values[self.plant_days.index]), (self.plant_days["day"] < self.start).to_numpy()
        plants = self.plant_days["plant"]
        later = pd.Series(self._treated, plants)[known & ~early].groupby(level=0).first()
        shares = pd.Series(later.index.isin(plants[known & early]), later.index).groupby(later).mean()
        return len(shares) == 2 and bool(shares.min() >= _WITH_BASELINE)

    @cached_property
    def confounding(self) -> Finding | None:
        """Why no difference could be put down to the treatment, if none can."""
        evidence = {"within": self.within, "treatment": self.treatment, "columns": list(self.units.columns)}
        begun = self.plant_days[self.plant_days["day"] >= self.start]
        if begun.groupby("day")["arm"].nunique().max() != 2:
            return Finding(
                "confounding",
                "serious",
                f"{self.treatment!r} and the controls{self.where} were never measured on the same day, so this trial "
                "can't tell the treatment from the day. It has no onset.",
                "Measure both side by side, on the same days.",
                evidence | {"columns": []},
            )
        if min(self.unit_counts) > 1:
            return None
        noun = self.units.noun
        treated_units, control_units = self.unit_counts
        if treated_units == control_units:
            who, each = f"The plants of {self.treatment!r} and the controls", " each"
        elif treated_units == 1:
            who, each = f"The plants of {self.treatment!r}", ""
        else:
            who, each = "The controls", ""
        place, remedy = "are one plant", f"Give each treatment at least three {plural(noun)}."
        if self.units.columns:
            place = f"all share one {noun} ({listing(map(repr, self.units.columns))})"
        message = f"{who}{self.where} {place}{each}, so this trial can't tell the treatment from the {noun}."
        return Finding("confounding", "serious", f"{message} It has no onset.", remedy, evidence)

    def dropout(self) -> Iterator[Finding]:
        """Plants that drop out of one group more than of the other."""
        last = self.plant_days.groupby("plant").agg(day=("day", "max"), arm=("arm", "first"))
        gone = (last["day"] < self.days[-1]).groupby(last["arm"]).agg(["sum", "size", "mean"])
        if len(gone) == 2 and np.ptp(gone["mean"].to_numpy()) > _UNEQUAL_LOSS:
            lost, all_of = gone["sum"], gone["size"]
            yield Finding(
                "dropout",
                "warning",
                f"By the last day, {lost[self.treatment]} of {all_of[self.treatment]} plants of {self.treatment!r}"
                f"{self.where} were no longer measured, and {lost[self.control]} of {all_of[self.control]} controls.",
                "If they died, later days compare only survivors, which can hide an effect or look like recovery.",
                {"within": self.within, "treatment": self.treatment},
            )

    def blanks(self, measures: dict[str, np.ndarray]) -> Iterator[Finding]:
        """Measures that one group lacks more than the other, as when a model refuses the driest leaves."""
        lacking = pd.DataFrame({name: np.isnan(values) for name, values in measures.items()}).reindex(
            self.plant_days.index
        )
        gaps = lacking[self._treated].mean() - lacking[~self._treated].mean()
        names = list(gaps.index[gaps.abs() > _UNEQUAL_BLANKS])
        if names:
            more = repr(self.treatment) if gaps[names[0]] > 0 else "the controls"
            yield Finding(
                "unequal_blanks",
                "warning",
                f"Far more values of {listing(names, 5)} are blank in {more}{self.where} than in the other group.",
                "Only the rest are compared. If the driest leaves gave no value, the effect is larger than it looks.",
                {"within": self.within, "treatment": self.treatment, "measures": names},
            )

    def _own(self, values: np.ndarray, corrected: bool) -> np.ndarray:
        """This contrast's rows of `values`, less each plant's own baseline where they have one."""
        own = values[self.plant_days.index]
        if not (corrected and self.before and self.has_baseline(values[:, 0])):
            return own
        early, plants = (self.plant_days["day"] < self.start).to_numpy(), self.plant_days["plant"].to_numpy()
        return own - pd.DataFrame(own[early]).groupby(plants[early]).mean().reindex(plants).to_numpy()

    def _unit_days(self, values: np.ndarray, corrected: bool) -> np.ndarray:
        """Means by unit, day and column. A row of `values` is whole or blank."""
        own, (units, treated) = self._own(values, corrected), self._units
        known = np.isfinite(own[:, 0])
        places = units * len(self.days) + np.searchsorted(self.days, self.plant_days["day"])
        means = group_means(own[known], places[known], len(treated) * len(self.days))
        return means.reshape(len(treated), len(self.days), -1)
