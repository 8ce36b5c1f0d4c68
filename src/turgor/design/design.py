"""The design of an experiment, as `resolve` reads it from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.wording import counted
from turgor.design.columns import Role, group_noun, key_for
from turgor.design.days import Days
from turgor.design.names import name_keys


@dataclass(frozen=True, eq=False)
class PlantDays:
    """The plant-by-day table: plants as they first appear, each with its undated rows and then its days in order."""

    of_row: np.ndarray
    """The plant-day that each row belongs to, from 0."""
    first_rows: np.ndarray
    plants: np.ndarray
    days: np.ndarray
    """One entry per plant-day, as in `Design.plants` and `Days.numbers`."""
    names: pd.DataFrame
    """The columns that name the plant, as it was first written."""

    def __len__(self) -> int:
        return len(self.first_rows)


@dataclass(frozen=True, eq=False)
class Design:
    table: pd.DataFrame
    """The selected rows, with the user's columns as text, those of any sheet, and those that patterns found."""
    rows: np.ndarray
    """Their positions in the table that was given."""
    roles: dict[Role, tuple[str, ...]]
    """The columns that were taken for each role, the plainest first."""
    numbered_within: tuple[str, ...]
    """The columns in which plants are numbered afresh, as when each block has its own plant 1."""
    plants: np.ndarray
    """An integer per plant, in the order of first appearance, and -1 for a row that names none."""
    days: Days

    def __len__(self) -> int:
        return len(self.plants)

    def __getitem__(self, rows: np.ndarray) -> Self:
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, rows=self.rows[rows], plants=self.plants[rows], days=self.days[rows])

    def __repr__(self) -> str:
        return f"<Design: {len(self):,} rows, {self.plant_count:,} plants, {self.day_count:,} days>"

    @property
    def plant_count(self) -> int:
        return len(np.unique(self.plants[self.plants >= 0]))

    @property
    def day_count(self) -> int:
        return len(np.unique(self.days.numbers[np.isfinite(self.days.numbers)]))

    def column(self, role: Role) -> str | None:
        """The plainest column of a role."""
        return next(iter(self.roles.get(role, ())), None)

    def columns(self, *roles: Role) -> list[str]:
        """All columns of these roles."""
        return [name for role in roles for name in self.roles.get(role, ())]

    def role_of(self, column: str) -> Role | None:
        """A column that an option names as the plant keeps its own role too, and that is given."""
        found = [role for role, names in self.roles.items() if column in names]
        return found[-1] if found else None

    @property
    def plant_column(self) -> str | None:
        return self.column("plant")

    @property
    def plant_noun(self) -> str:
        """`plot` in a field book, which names its plots or else has a row for each genotype in each block."""
        columns = self.columns("plant")
        roles = {self.role_of(name) for name in columns}
        by_genotype_and_block = "genotype" in roles and not roles.isdisjoint({"block", "replicate"})
        nouns = {group_noun(name) for name in columns if self.role_of(name) == "plant"}
        return "plot" if nouns == {"plot"} or (by_genotype_and_block and not nouns) else "plant"

    @property
    def names(self) -> pd.DataFrame:
        """The columns that together name the plant, as written. The frame has no columns if none does."""
        named = pd.Series(self.plants >= 0)
        columns = [*self.columns("plant"), *self.numbered_within]
        return pd.DataFrame({name: self.table[name].str.strip().where(named, "") for name in columns}, self.table.index)

    def name_of(self, plant: int) -> str:
        """As it was first written."""
        return str(self.names[self.plants == plant].iloc[0, 0])

    @property
    def others(self) -> pd.DataFrame:
        """Every column but those of the plant and the day."""
        taken = {*self.columns("plant"), *self.numbered_within, self.days.column}
        return self.table[[name for name in self.table if name not in taken]]

    def keys(self, column: str) -> pd.Series:
        """A text for each row that is equal for the spellings of one level, and "" for a blank."""
        keys = name_keys(self.table[column], key_for(self.role_of(column)))
        # Beside +, a dash is the other level.
        return keys if keys.eq("+").any() else keys.replace("-", "")

    def levels(self, column: str) -> pd.Series:
        """The column with `Dry` and `dry ` both written as the first of them, and "" for a blank."""
        keys = self.keys(column)
        return self.table[column].str.strip().groupby(keys).transform("first").where(keys != "", "")

    def plant_days(self, pool_nameless: bool = False) -> PlantDays:
        """A row that names no plant is a plant-day by itself, unless `pool_nameless` gathers them as one plant."""
        codes_for_nameless = -1 if pool_nameless else -1 - np.arange(len(self))
        plant_codes, _ = pd.factorize(np.where(self.plants < 0, codes_for_nameless, self.plants))
        undated_first = np.nan_to_num(self.days.numbers, nan=-np.inf)
        _, day_codes = np.unique(undated_first, return_inverse=True)
        # One integer for both, which sorts by plant and then by day.
        plant_and_day = plant_codes * (day_codes.max(initial=0) + 1) + day_codes
        _, first_rows, of_row = np.unique(plant_and_day, return_index=True, return_inverse=True)

        _, first_row_of_plant = np.unique(plant_codes, return_index=True)
        naming_rows = first_row_of_plant[plant_codes[first_rows]]
        names = self.names.iloc[naming_rows].reset_index(drop=True)
        return PlantDays(of_row, first_rows, self.plants[first_rows], self.days.numbers[first_rows], names)

    def describe(self) -> str:
        """The line that says which columns were taken for what."""
        plants = "no plant column"
        if self.plant_column:
            plants = f"{counted(self.plant_count, self.plant_noun)} by {_quoted(self.columns('plant'))}"
        if self.numbered_within:
            plants += f" within {_quoted(self.numbered_within)}"
        days = "no day column"
        if self.days.dated:
            place = repr(self.days.column) if self.days.column else "the file names"
            days = f"{counted(self.day_count, 'day')} by {place}"
        others = [f"{role} {_quoted(names)}" for role, names in self.roles.items() if role not in ("plant", "day")]
        return f"Design: {'; '.join([plants, days, *others])}."


def _quoted(columns: Sequence[str]) -> str:
    return " and ".join(repr(name) for name in columns)
