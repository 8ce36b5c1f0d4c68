"""The terms of a ranking's mixed model. They follow from the stated design, and never from the measured values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from turgor.core.numbers import is_number
from turgor.design.columns import group_noun, is_room, role_of
from turgor.stats.mixed import MixedModel, linked_sets
from turgor.steps.trial.plan import Plan
from turgor.steps.trial.r_names import quoted


@dataclass(frozen=True, eq=False)
class Term:
    columns: tuple[str, ...]
    codes: np.ndarray
    """A level for each row, from 0 and with no gaps."""

    @cached_property
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    def lies_in(self, other: "Term") -> bool:
        """Whether each of its levels is wholly in one of the other's."""
        return bool((self.of_each(other.codes)[self.codes] == other.codes).all())

    def same_as(self, other: "Term") -> bool:
        return self.levels == other.levels and self.lies_in(other)

    def of_each(self, values: np.ndarray) -> np.ndarray:
        """For each level, the value of one of its rows."""
        found = np.empty(self.levels, values.dtype)
        found[self.codes] = values
        return found


class Terms:
    """For one treatment's plant-days, in which each plant's days follow each other."""

    def __init__(self, plan: Plan, rows: pd.DataFrame) -> None:
        self.plan, self.rows = plan, rows
        design, layout = plan.design, plan.layout
        self._rank, self._day = str(plan.rank), design.days.column or "day"
        self._places = plan.traits.index.get_indexer(rows["plant"])
        genotypes, self.names = pd.factorize(rows["genotype"])
        self._codes = {self._rank: genotypes, self._day: np.unique(rows["day"], return_inverse=True)[1]}

        naming = [*design.columns("plant"), *design.numbered_within]
        self.plant = self._simplest(naming, pd.factorize(rows["plant"])[0])
        self.genotype = Term((self._rank,), genotypes)
        self.ranks_places = role_of(self._rank) not in (None, "genotype", "species") and plan.rank != plan.treatment
        """Whether plots or plants are ranked for their own sake, and so need no replicates."""
        if self.ranks_places and design.columns("plant") == [self._rank]:
            self.genotype = self._simplest(naming, genotypes)

        # A site or a block that holds one genotype is its plot.
        sites, blocks = self._varying(layout.sites), self._varying(layout.blocks)
        own = [name for name in [*sites, *blocks] if self._term(name).lies_in(self.genotype)]
        self._sites = [name for name in sites if name not in own]
        self._blocks = [name for name in blocks if name not in own]
        self._trays = self._tray_terms()
        self.site = self._term(*self._sites)
        self._replicates = [] if self._has_only_incomplete_blocks() else self._blocks[:1]
        self.replicate, self.day = self._term(*self._sites, *self._replicates), self._term(*self._sites, self._day)
        self.plots = sorted(self._plot_terms(own), key=lambda term: term.levels)
        """Plants of one genotype that stand together, the largest such groups first."""
        self.unit = self.plots[0] if self.plots and self.plots[0].levels < self.plant.levels else self.plant

    @property
    def unit_noun(self) -> str:
        trays = [name for name in self.unit.columns if role_of(name) in ("plot", "tray")]
        if self.unit is not self.plant and not (trays and self._term(trays[-1]).lies_in(self.genotype)):
            return "plot"
        if trays:
            return group_noun(trays[-1])
        return "plot" if self._blocks and self.plan.design.plant_column == self._rank else "plant"

    @property
    def replicated(self) -> bool:
        return self.unit.levels > self.genotype.levels

    @cached_property
    def fixed(self) -> list[Term]:
        if self.replicate.lies_in(self.day):
            return [self.replicate]
        return [self.day] if self.day.lies_in(self.replicate) else [self.replicate, self.day]

    @cached_property
    def random(self) -> list[Term]:
        """The genotype first. A term is left out if it only repeats another, the residual or a fixed one."""
        wanted = [self._term(self._rank, *self._sites), *self.plots, self.plant]
        wanted += [self._term(*self._sites, *self._blocks[: depth + 1]) for depth in range(len(self._blocks))]
        wanted += [tray for tray in self._trays if not tray.lies_in(self.genotype)]
        for name in self._varying([self.plan.layout.row, self.plan.layout.column]):
            in_replicate = self._term(*self._sites, *self._replicates, name)
            # Where each replicate is one row, as in a Latin square, the columns run across them.
            wanted.append(self._term(*self._sites, name) if in_replicate.same_as(self.plant) else in_replicate)
        if self.plan.rank == self.plan.treatment:
            wanted += [self._term(name) for name in self._varying(self.plan.design.columns("genotype"))[:1]]

        kept = [self.genotype]
        for term in wanted:
            is_fixed = any(each.lies_in(term) for each in self.fixed)
            if term.levels < len(self.rows) and not is_fixed and not any(term.same_as(each) for each in kept):
                kept.append(term)
        return kept

    @property
    def places(self) -> list[Term]:
        """The random terms that hold several genotypes, such as blocks, trays, rows and columns."""
        return [term for term in self.random if not term.lies_in(self.genotype)]

    @cached_property
    def apart(self) -> tuple[np.ndarray, str]:
        """Each genotype's set, and what keeps the sets apart: the `site`, the `block` or the `day`."""
        causes = {"site": self.site, "block": self.replicate, "day": self.day}
        found = [(linked_sets(self.genotype.codes, term.codes), cause) for cause, term in causes.items()]
        return max(found, key=lambda each: each[0].max())

    @property
    def by_own_days(self) -> bool:
        """Whether a plant's days are its only repeats."""
        return self.genotype.same_as(self.plant) and len(self.rows) > self.plant.levels

    @cached_property
    def has_error(self) -> bool:
        """Whether anything shows how large chance differences are."""
        if self.by_own_days and np.bincount(self.plant.codes).max() < 3:
            return False  # two days can't tell a lasting difference from one that fades
        return self.model.degrees_of_freedom > self.genotype.levels - self.apart[0].max() - 1

    @cached_property
    def model(self) -> MixedModel:
        lags = None
        if self.by_own_days:
            steps = np.diff(self.day.codes, prepend=0)
            lags = np.where(np.diff(self.plant.codes, prepend=-1) == 0, np.maximum(steps, 1), np.inf)
        fixed, random = [term.codes for term in self.fixed], [term.codes for term in self.random]
        return MixedModel(fixed, random, by_site=bool(self._sites), lags=lags)

    @cached_property
    def average(self) -> np.ndarray:
        """The design's row for the mean over sites, with each one's replicates and days counting equally."""
        model, found = self.model, np.zeros(self.model.design.shape[1])
        levels = np.split(model.fixed, [self.fixed[0].levels])
        for term, columns in zip(self.fixed, levels, strict=False):
            levels_in_site = np.bincount(term.of_each(self.site.codes))[self.site.codes]
            weights = 1 / (self.site.levels * levels_in_site * np.bincount(term.codes)[term.codes])
            found[columns] = (weights @ model.design)[columns]
        return found

    def counts(self, term: Term) -> np.ndarray:
        """How many of its levels each genotype has."""
        return np.bincount(term.of_each(self.genotype.codes))

    def formula(self, measure: str) -> str:
        """In lme4's notation. With no error to tell them from, the genotypes are in the residual."""
        fixed = []
        for term in self.fixed:
            names = [self._in_r(name) for name in term.columns]
            if len(names) > 1:
                fixed.append(f"interaction({', '.join(names)}, drop = TRUE)")
            elif names:
                is_text = term.columns != (self._day,) and not self._is_numbered(term.columns[0])
                fixed.append(names[0] if is_text else f"factor({names[0]})")
        terms = self.random if self.has_error else self.places
        random = [f"(1|{':'.join(map(quoted, term.columns))})" for term in terms]
        return f"{quoted(measure)} ~ {' + '.join([*fixed, *random]) or 1}"

    def _in_r(self, name: str) -> str:
        days = self.plan.design.days
        if name == days.column and self.plan.design.table[name].str.match(r"\d{4}-\d\d-\d\d.+").any():
            return f"as.Date({quoted(name)})"
        return quoted(name)

    def _is_numbered(self, name: str) -> bool:
        return any(is_number(key) for key in self.plan.traits[name].unique())

    def _tray_terms(self) -> list[Term]:
        design, named = self.plan.design, self.plan.trays
        if named:
            return [self._alone_if_blank(self._term(*self._sites, *named), named[-1])] if self._varying(named) else []
        found = []
        trays = [name for name in design.columns("plot", "tray") if not is_room(name) and name not in self._blocks]
        for name in self._varying(trays):
            # Tray 1 of one block is not tray 1 of the next. But a replicate may only number a tray's plants.
            outer = self._blocks if set(self._blocks) & set(design.columns("block")) else []
            if self._term(*self._sites, *outer).lies_in(self._term(name)):
                outer = []
            found.append(self._alone_if_blank(self._term(*self._sites, *outer, name), name))
        return found

    def _alone_if_blank(self, term: Term, name: str) -> Term:
        """A plant whose tray is unknown shares none."""
        blank = (self.plan.traits[name] == "").to_numpy()[self._places]
        return Term(term.columns, _crossed([term.codes, np.where(blank, self.plant.codes + 1, 0)]))

    def _plot_terms(self, own: list[str]) -> list[Term]:
        if self.plan.trays == []:
            return []
        places = list(self._trays)
        if self.plan.trays is None:
            places += [self._term(*self._sites, name) for name in own]
            # A column headed `plot` has already said what the plots are.
            if self._blocks and group_noun(self.plan.design.plant_column) != "plot":
                places.append(self._term(*self._sites, *self._blocks))
        found = []
        for place in places:
            columns = place.columns if place.lies_in(self.genotype) else (self._rank, *place.columns)
            found.append(Term(columns, _crossed([self.genotype.codes, place.codes])))
        return [term for term in found if not (self.ranks_places and term.same_as(self.genotype))]

    def _has_only_incomplete_blocks(self) -> bool:
        """Those are random, which recovers what their totals say about the genotypes, unless they link none."""
        if len(self._blocks) != 1 or self.plan.design.role_of(self._blocks[0]) == "replicate":
            return False
        block, site = self._term(*self._sites, *self._blocks), self.site

        def genotypes_in(term: Term) -> np.ndarray:
            pairs = Term((), _crossed([term.codes, self.genotype.codes]))
            return np.bincount(pairs.of_each(term.codes))[term.codes]

        if (genotypes_in(block) == genotypes_in(site)).any():
            return False
        return bool(linked_sets(self.genotype.codes, block.codes).max() == 0)

    def _varying(self, names: Sequence[str | None]) -> list[str]:
        """A single block is no block."""
        known = [name for name in names if name is not None and name != self._rank and name in self.plan.traits]
        return [name for name in known if self._column(name).any()]

    def _column(self, name: str) -> np.ndarray:
        if name not in self._codes:
            self._codes[name] = pd.factorize(pd.factorize(self.plan.traits[name])[0][self._places])[0]
        return self._codes[name]

    def _term(self, *columns: str) -> Term:
        none = np.zeros(len(self.rows), int)
        return self._simplest(columns, _crossed([none, *map(self._column, columns)]))

    def _simplest(self, columns: Sequence[str], codes: np.ndarray) -> Term:
        """Named without the sites' columns that add nothing, as a year beside an experiment."""
        kept = list(dict.fromkeys(columns))
        if all(name in self._codes or name in self.plan.traits for name in kept):
            spare = {*self.plan.layout.sites, self._day, self.plan.treatment}
            for name in [name for name in kept[::-1] if name in spare and name != self._rank]:
                others = [self._column(other) for other in kept if other != name]
                if _crossed([0 * codes, *others]).max() == codes.max():
                    kept.remove(name)
        return Term(tuple(kept), codes)


def _crossed(factors: Sequence[np.ndarray]) -> np.ndarray:
    """A code for each combination that occurs, in the order of the factors' own codes."""
    codes = factors[0]
    for factor in factors[1:]:
        codes = pd.factorize(codes * (factor.max() + 1) + factor, sort=True)[0]
    return codes
