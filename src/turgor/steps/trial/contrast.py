"""One treatment beside its control, within one species or site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.wording import listing, plural
from turgor.stats.fixed_effects import fit_effects, group_means
from turgor.steps.trial.course import Course
from turgor.steps.trial.difference import Groups, difference
from turgor.steps.trial.r_names import quoted
from turgor.steps.trial.units import Factor, Units
from turgor.steps.trial.whole import held_out_scores


@dataclass(frozen=True, eq=False, kw_only=True)
class Contrast:
    within: str | None
    treatment: str
    control: str
    plant_days: pd.DataFrame
    """Those of both, as in `Plan.plant_days`. The index is their place in the whole trial."""
    start: float
    """Days before this one are the baseline."""
    units: Units
    blocks: Factor
    genotypes: Factor
    """With the species, where there are several."""

    @cached_property
    def days(self) -> np.ndarray:
        return np.unique(self.plant_days["day"])

    @cached_property
    def before(self) -> int:
        return int(np.sum(self.days < self.start))

    @cached_property
    def is_treated(self) -> np.ndarray:
        """For each plant-day."""
        return (self.plant_days["arm"] == self.treatment).to_numpy()

    @cached_property
    def groups(self) -> Groups:
        first_plants = self._plants.groupby("unit").first()
        factors = []
        if self.blocks.columns:
            factors.append(pd.factorize(first_plants["block"])[0])
        if self.genotypes.columns and not self._units_mix_genotypes:
            factors.append(pd.factorize(first_plants["genotype"])[0])
        return Groups(first_plants["treated"].to_numpy(), factors)

    @property
    def unit_counts(self) -> tuple[int, int]:
        """Of the treatment and of the control."""
        return int(self.groups.treated.sum()), int((~self.groups.treated).sum())

    @property
    def key(self) -> dict[str, Any]:
        """What names it in a table's row or a finding's evidence."""
        return {"within": self.within, "treatment": self.treatment}

    @property
    def where(self) -> str:
        return f" in {self.within}" if self.within else ""

    def formula(self, measure: str, treatment: str) -> str:
        """One day's model, in lme4's notation. `treatment` is that column's name."""
        terms = [_term([treatment])]
        terms += [_term(factor.columns) for factor in (self.blocks, self.genotypes) if factor.columns]
        if self.units.columns:
            terms.append(f"(1|{_term([*self.units.columns, treatment])})")
        return f"{_term([measure])} ~ {' + '.join(terms)}"

    def course(self, values: np.ndarray, learnt: bool = False) -> Course:
        """From one value for each plant-day of the whole trial."""
        return Course(self._unit_days(values[:, None])[..., 0], self.groups, self.before, learnt)

    def whole_course(self, features: np.ndarray) -> Course | None:
        table, treated = self._unit_days(features), self.groups.treated
        units, days = np.nonzero(np.isfinite(table[..., 0]))
        if np.bincount(treated[np.unique(units)], minlength=2).min() < 2:
            return None
        scores = np.full(table.shape[:2], np.nan)
        scores[units, days] = held_out_scores(table[units, days], units, days, treated[units], days >= self.before)
        # Held-out scores that run the wrong way are a known effect of leaving plants out, and no finding.
        return Course(scores, self.groups, self.before, learnt=True, only_higher=True)

    def t_values(self, features: np.ndarray) -> np.ndarray:
        """Each day's difference in each feature, in standard errors."""
        return np.array([difference(day, self.groups).t_value for day in self._unit_days(features).swapaxes(0, 1)])

    def plant_counts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On each day, how many treated plants and controls have a value."""
        known = np.isfinite(values[self.plant_days.index])
        days = np.searchsorted(self.days, self.plant_days["day"])
        treated = np.bincount(days[known & self.is_treated], minlength=len(self.days))
        controls = np.bincount(days[known & ~self.is_treated], minlength=len(self.days))
        return treated, controls

    @cached_property
    def confounding(self) -> Finding | None:
        """Why no difference could be put down to the treatment, if none can."""
        evidence: dict[str, Any] = self.key | {"columns": []}
        begun = self.plant_days[self.plant_days["day"] >= self.start]
        has_dates = begun.dropna(subset="date")["arm"].nunique() == 2
        if begun.groupby(["day", "date"] if has_dates else ["day"])["arm"].nunique().max() != 2:
            return Finding(
                "confounding",
                "serious",
                f"{self.treatment!r} and the controls{self.where} were never measured on the same "
                f"{'date' if has_dates else 'day'}, so this trial can't tell the treatment from the day. "
                "It was not tested.",
                "Measure both side by side, on the same dates.",
                evidence,
            )
        if min(self.unit_counts) > 1:
            return None
        noun, plant = self.units.noun, self.units.plant_noun
        treated_units, control_units = self.unit_counts
        if treated_units == control_units:
            who, each = f"The {plural(plant)} of {self.treatment!r} and the controls", " each"
        elif treated_units == 1:
            who, each = f"The {plural(plant)} of {self.treatment!r}", ""
        else:
            who, each = "The controls", ""
        place, remedy = f"are one {plant}", f"Give each treatment at least three {plural(noun)}."
        if self.units.columns:
            place = f"all share one {noun} ({listing(map(repr, self.units.columns))})"
            remedy += (
                f" Only if each {plant} was treated by itself, and their places don't matter, give `tray={plant!r}`."
            )
        message = f"{who}{self.where} {place}{each}, so this trial can't tell the treatment from the {noun}."
        evidence["columns"] = list(self.units.columns)
        return Finding("confounding", "serious", f"{message} It was not tested.", remedy, evidence)

    @cached_property
    def _plants(self) -> pd.DataFrame:
        """A row per plant, with its `unit` from 0, its `block` and its `genotype`, and whether it is `treated`."""
        plants = pd.Series(self.is_treated, self.plant_days["plant"], name="treated").groupby(level=0).first()
        table = plants.to_frame()
        table["unit"] = pd.factorize(self.units.of_plant[table.index], sort=True)[0]
        table["block"] = self.blocks.of_plant[table.index]
        table["genotype"] = pd.factorize(self.genotypes.of_plant[table.index])[0]
        return table

    @cached_property
    def _units_mix_genotypes(self) -> bool:
        return bool(self._plants.groupby("unit")["genotype"].nunique().max() > 1)

    def _unit_days(self, values: np.ndarray) -> np.ndarray:
        """Means by unit, day and column."""
        plants = self._plants
        by_day = np.full((len(plants), len(self.days), values.shape[1]), np.nan)
        places = plants.index.get_indexer(self.plant_days["plant"]), np.searchsorted(self.days, self.plant_days["day"])
        by_day[places] = values[self.plant_days.index]
        table = by_day.reshape(len(plants), -1)

        units, genotypes = plants["unit"].to_numpy(), plants["genotype"].to_numpy()
        if self._units_mix_genotypes:
            # Within a unit the treatment is the same, so the genotypes' effects can be told there.
            _, (_, of_genotypes) = fit_effects(table, [units, genotypes])
            table -= of_genotypes[genotypes] - of_genotypes[genotypes].mean(axis=0)
        return group_means(table, units, units.max() + 1).reshape(-1, len(self.days), values.shape[1])


def _term(columns: Sequence[str]) -> str:
    return ":".join(quoted(name) for name in columns)
