"""The design of a trial: which plant, day, treatment and block each row is of. `io.design` settles it from a table."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.errors import InputError

EPOCH = date(1970, 1, 1)
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_DECIMAL_ZERO = re.compile(r"(?<=\w)\.0?$")
_SPACE = re.compile(r"(?<=\D) | (?=\D)")
_LEADING_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")


def name_key(name: str) -> str:
    """Equal for the names of one plant: `P1` and `p 1`, or `7` and `7.0`. `7` and `007` are two plants."""
    words = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).casefold().split()
    return _SPACE.sub("", _DECIMAL_ZERO.sub("", " ".join(words)))


def group_key(name: str) -> str:
    """Also equal for `7` and `007`, which a spreadsheet may have made of one name: a split keeps them together."""
    return _LEADING_ZEROS.sub("", name_key(name))


def name_keys(names: pd.Series, key: Callable[[str], str] = name_key) -> pd.Series:
    codes, distinct = pd.factorize(names.fillna(""))
    return pd.Series(pd.array(list(map(key, distinct.tolist())), "str").take(codes), names.index, name=names.name)


@dataclass(frozen=True, eq=False)
class Days:
    """The day of each row: a date, a trial's day number, or a word such as `before`."""

    numbers: np.ndarray
    """Equal for the same day, and rising with time unless `unordered`. NaN for a row with no day."""
    cells: pd.Series
    """As written, with any time of day. Its name is that of the column, or None for dates in the files' names."""
    calendar: bool = False
    """Whether the numbers count days from 1970."""
    words: tuple[str, ...] = ()
    """What each number stands for, where the days have no known order."""
    unordered: str = ""
    """Why they have none, with the remedy."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, numbers=self.numbers[rows], cells=self.cells.iloc[rows].reset_index(drop=True))

    @property
    def column(self) -> str | None:
        return None if self.cells.name is None else str(self.cells.name)

    @property
    def dated(self) -> bool:
        """Whether any row has a day."""
        return bool(np.isfinite(self.numbers).any())

    @property
    def place(self) -> str:
        return "the file names" if self.column is None else f"the column {self.column!r}"

    def require_order(self) -> None:
        """For work that must know which day is the later."""
        if self.unordered:
            raise InputError(self.unordered)

    def name(self, number: float | None) -> str:
        """Such as `2024-07-31` or `3`, and "" for no day."""
        if number is None or np.isnan(number):
            return ""
        if self.words:
            return self.words[int(number)]
        return str(EPOCH + timedelta(number)) if self.calendar else str(int(number))

    def names(self) -> pd.Series:
        distinct, codes = np.unique(self.numbers, return_inverse=True)
        return pd.Series(pd.array(list(map(self.name, distinct)), "str").take(codes), name=self.cells.name)


@dataclass(frozen=True, eq=False)
class PlantDays:
    """The plant-by-day table: plants as they first appear, each with its undated rows and then its days in order."""

    of_row: np.ndarray
    """The plant-day that each row belongs to, from 0."""
    first_rows: np.ndarray
    plants: np.ndarray
    days: np.ndarray
    """One entry per plant-day, as in `Design.plants` and `Days.numbers`."""
    table: pd.DataFrame
    """The columns that name the plant, as first written, then the day, the treatment and the block."""

    def __len__(self) -> int:
        return len(self.first_rows)


@dataclass(frozen=True, eq=False)
class Design:
    names: pd.DataFrame
    """The columns that name the plant, as written, then any in which plants are numbered afresh. None, if unknown."""
    plants: np.ndarray
    """An integer per plant, in the order of first appearance, and -1 for a row that names none."""
    groups: np.ndarray
    """An integer shared by all rows that may be of one plant, which a split must not part. -1 as in `plants`."""
    days: Days
    treatment: pd.Series | None = None
    block: pd.Series | None = None
    others: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Every column but those of the plant and the day."""

    def __len__(self) -> int:
        return len(self.plants)

    def __getitem__(self, rows: np.ndarray) -> Self:
        tables = {name: getattr(self, name) for name in ("names", "treatment", "block", "others")}
        taken = {name: table.iloc[rows].reset_index(drop=True) for name, table in tables.items() if table is not None}
        return replace(self, plants=self.plants[rows], groups=self.groups[rows], days=self.days[rows], **taken)

    def __repr__(self) -> str:
        days = len(np.unique(self.days.numbers[np.isfinite(self.days.numbers)]))
        return f"<Design: {len(self):,} rows, {len(np.unique(self.plants[self.plants >= 0])):,} plants, {days:,} days>"

    @property
    def plant_column(self) -> str | None:
        return next(iter(self.names), None)

    def split_by(self, columns: Sequence[str]) -> Self:
        """With rows that differ in any of these other columns taken as different plants."""
        named = pd.Series(self.plants >= 0)
        added = self.others[list(columns)].where(named, "", axis=0)
        plants = numbered([pd.Series(self.plants), *(name_keys(added[name]) for name in added)], named.to_numpy())
        names = pd.concat([self.names, added], axis=1)
        return replace(self, names=names, plants=plants, others=self.others.drop(columns=list(columns)))

    def plant_days(self, pool_nameless: bool = False) -> PlantDays:
        """A row that names no plant is a plant-day by itself, unless `pool_nameless` gathers them as one plant."""
        nameless = -1 if pool_nameless else -1 - np.arange(len(self))
        plants = pd.factorize(np.where(self.plants < 0, nameless, self.plants))[0]
        days = np.unique(np.nan_to_num(self.days.numbers, nan=-np.inf), return_inverse=True)[1]
        _, firsts, of_row = np.unique(plants * (days.max(initial=0) + 1) + days, return_index=True, return_inverse=True)
        table = self.names.iloc[np.unique(plants, return_index=True)[1][plants[firsts]]].reset_index(drop=True)
        if self.days.dated:
            table[self.days.column or "date"] = self.days[firsts].names()
        for cells in (self.treatment, self.block):
            if cells is not None and cells.name not in table:
                table[cells.name] = cells.iloc[firsts].reset_index(drop=True)
        return PlantDays(of_row, firsts, self.plants[firsts], self.days.numbers[firsts], table)


def numbered(keys: Sequence[pd.Series], named: np.ndarray) -> np.ndarray:
    """An integer for each combination of keys, in the order of first appearance, and -1 where not `named`."""
    codes = np.zeros(named.sum(), int)
    for key in keys:
        levels, distinct = pd.factorize(key[named])
        codes = pd.factorize(codes * len(distinct) + levels)[0]
    numbers = np.full(len(named), -1)
    numbers[named] = codes
    return numbers
