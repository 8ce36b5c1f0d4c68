"""Choosing rows by conditions such as `treatment=drought`. A condition is parsed, and never run as code."""

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number, numbers
from turgor.core.progress import note
from turgor.core.samples import Samples, find_column
from turgor.core.wording import listing
from turgor.design.choices import Choices, as_list
from turgor.design.columns import HEADINGS, column_called, column_like, key_for, role_of
from turgor.design.days import Days, day_columns, plainly_holds_dates, read_days, stated_days
from turgor.design.names import name_keys, paired_keys
from turgor.design.patterns import no_fit, with_pattern_columns
from turgor.design.plants import find_plant_column

_CONDITION = re.compile(r"(?P<column>.+?)\s*(?P<relation>!=|<=|>=|==|=|<|>)\s*(?P<values>(?![<>=]).*)", re.DOTALL)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXTENSION = re.compile(r"\.[A-Za-z]\w*$")
_MOST_LISTED = 30
MAX_VALUES = 1000


@dataclass
class Condition:
    text: str
    column: str
    relation: str
    values: str
    """As written: one, or several with commas between."""
    met: bool = False
    """Whether any row so far has met it."""
    seen: dict[str, None] = field(default_factory=dict)
    """The column's first few values, for messages."""
    found: dict[str, bool] = field(default_factory=dict)
    """For each value that it lists, whether any row so far has it."""
    near: dict[str, None] = field(default_factory=dict)
    """The column's first few values that contain one that wasn't found."""

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = _CONDITION.fullmatch(text.strip()) if isinstance(text, str) else None
        if match is None or match["column"].endswith(("<", ">", "=", "!")):
            raise InputError(
                f"`where={text!r}` is no condition. Write a column, one of = != < <= > >=, and a value, "
                "such as treatment=drought or day=3,4."
            )
        return cls(text, match["column"], match["relation"], match["values"])


def named_columns(choices: Choices) -> list[str]:
    """The headings that the design or a condition may use, to be kept of an instrument's hundreds."""
    singles = [choices.day or "date", choices.treatment or "treatment", choices.batch or "batch"]
    singles += [choices.genotype or "", choices.row or "", choices.column or ""]
    singles += [condition.column for condition in Selection(choices).conditions]
    lists = [singles, choices.plant, choices.tray, choices.within, choices.block, choices.site]
    return [name for given in lists for name in as_list(given)]


class Selection:
    """Applies the user's conditions to one table, or to the parts of a long run in turn."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        texts = [choices.where] if isinstance(choices.where, str) else choices.where or ()
        self.conditions = [Condition.parse(text) for text in texts]
        if sum(condition.values.count(",") + 1 for condition in self.conditions) > MAX_VALUES:
            raise InputError(
                f"`where=` lists over {MAX_VALUES:,} values, which is the limit. "
                "Mark those rows in a column of their own, and select by that."
            )
        self.read = self.kept = 0

    def of_whole(self, table: pd.DataFrame, ids: Sequence[str]) -> np.ndarray:
        """The positions of the rows that meet every condition."""
        rows = self.matching_rows(table, ids)
        self._finish()
        return rows

    def of_samples(self, samples: Samples) -> Samples:
        """The samples that meet every condition, with the columns that the patterns find."""
        (selected,) = self.of_parts([samples])
        return selected

    def of_parts(self, parts: Iterable[Samples]) -> Iterator[Samples]:
        """The same for each part. One with no such row is passed over."""
        patterns = {"plant": self.choices.plant_pattern, "day": self.choices.day_pattern}
        unfitted = [role for role, pattern in patterns.items() if pattern]
        part = None
        for part in parts:
            samples = with_pattern_columns(part, self.choices)
            unfitted = [role for role in unfitted if samples.columns[role].eq("").all()]
            rows = self.matching_rows(samples.columns, samples.ids)
            if len(rows) == len(samples):
                yield samples
            elif len(rows):
                yield samples[rows]
        if unfitted and part is not None:
            raise no_fit(unfitted[0], part.columns, part.ids, self.choices)
        self._finish()

    def matching_rows(self, table: pd.DataFrame, ids: Sequence[str]) -> np.ndarray:
        """For a source that never ends, where a table with no such row is no error."""
        kept = np.ones(len(table), bool)
        for condition in self.conditions:
            kept &= _meets(condition, table, ids, self.choices.after_patterns())
        self.read += len(kept)
        self.kept += int(kept.sum())
        return np.flatnonzero(kept)

    def _finish(self) -> None:
        if not self.conditions:
            return
        if not self.kept:
            blamed = [condition for condition in self.conditions if not condition.met] or self.conditions
            asked = " and ".join(f"`where={condition.text!r}`" for condition in blamed)
            columns = " ".join(f"{each.column!r} has {_values_seen(each)}." for each in blamed)
            raise InputError(f"No row meets {asked}. {columns}")
        note(f"Selected {self.kept:,} of {self.read:,} rows: {'; '.join(each.text for each in self.conditions)}.")
        for condition in self.conditions:
            absent = [repr(value) for value, found in condition.found.items() if not found]
            if absent:
                note(f"No row has {listing(absent)} in {condition.column!r}, which has {_values_seen(condition)}.")


def _values_seen(condition: Condition) -> str:
    if condition.near and len(condition.seen) > _MOST_LISTED:
        return f"{', '.join(list(condition.near)[:_MOST_LISTED])} and more"
    values = [value or "blanks" for value in condition.seen]
    more = " and more" if len(values) > _MOST_LISTED else ""
    return ", ".join(values[:_MOST_LISTED]) + more


def _meets(condition: Condition, table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> np.ndarray:
    """A blank cell is equal only to a blank value, and is neither less nor more than anything."""
    cells = _cells(condition.column, table, ids, choices).astype("str").fillna("").str.strip()
    days = read_days(cells, choices) if _are_days(cells, choices) else None
    if len(condition.seen) <= _MOST_LISTED:
        shown = cells if days is None else days.written()
        condition.seen |= dict.fromkeys(shown.unique()[: _MOST_LISTED + 1])

    if condition.relation in _ORDERINGS:
        met = _ORDERINGS[condition.relation](*_as_numbers(condition, cells, days))
    elif condition.relation == "!=":
        met = ~_equal_to_any_value(condition, cells, days, choices)
    else:
        met = _equal_to_any_value(condition, cells, days, choices)
    condition.met = condition.met or bool(met.any())
    return met


def _equal_to_any_value(condition: Condition, cells: pd.Series, days: Days | None, choices: Choices) -> np.ndarray:
    """Also records in `condition` which of its values were found, and the cells that come near the others."""
    # A value such as `Acer rubrum, L.` has a comma of its own.
    whole = _unquoted(condition.values)
    values = [whole] if cells.eq(whole).any() else [_unquoted(part) for part in condition.values.split(",")]
    equal_to_any = np.zeros(len(cells), bool)
    for value in values:
        equal = _equal(value, cells, days, choices)
        equal_to_any |= equal
        condition.found[value] = condition.found.get(value, False) or bool(equal.any())
        if not condition.found[value] and len(condition.near) <= _MOST_LISTED:
            near = cells[cells.str.contains(value, case=False, regex=False)]
            condition.near |= dict.fromkeys(near.unique()[: _MOST_LISTED + 1])
    return equal_to_any


def _unquoted(value: str) -> str:
    value = value.strip()
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return value[1:-1] if is_quoted else value


def _cells(name: str, table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> pd.Series:
    """The column of that name. Failing that, the name may be `id`, or a role such as `day` or `plant`."""
    column = column_called(table, name)
    if column:
        return table[column]
    word = name.casefold()
    if word in ("id", "file"):
        return pd.Series(ids if len(ids) else range(1, len(table) + 1), table.index, "str", name="id")
    if word in ("day", "date"):
        places = [table[find_column(table, choices.day)]] if choices.day else stated_days(table, ids)
        if places:
            return places[0].rename(places[0].name or "date")
    elif word == "plant":
        column = choices.pattern_source or find_plant_column(table)
    elif word in HEADINGS:
        column = getattr(choices, word, None) or column_like(table, HEADINGS[word])  # type: ignore[index]
    return table[find_column(table, column if isinstance(column, str) else name)]


def _are_days(cells: pd.Series, choices: Choices) -> bool:
    if choices.day and column_called([str(cells.name)], choices.day):
        return True
    return bool(day_columns(cells.to_frame())) or plainly_holds_dates(cells)


def _as_numbers(condition: Condition, cells: pd.Series, days: Days | None) -> tuple[np.ndarray, float]:
    """The column and the condition's value, to be put in order."""
    value = _unquoted(condition.values)
    if days is not None:
        days.require_order()
        return days.numbers, days.number_of(value, f"where={condition.text!r}")
    if not is_number(value):
        raise InputError(f"`where={condition.text!r}`: only numbers and days have an order. For names, use = or !=.")
    return numbers(cells), float(value.replace(",", "."))


def _equal(value: str, cells: pd.Series, days: Days | None, choices: Choices) -> np.ndarray:
    heading = str(cells.name)
    if days is not None and value:
        return days.numbers == days.number_of(value, f"where='{heading}={value}'")
    role = "genotype" if choices.genotype and column_called([heading], choices.genotype) else role_of(heading)
    keys, wanted = paired_keys(cells, pd.Series([value], dtype="str"), key_for(role))
    equal = keys == wanted[0]
    if heading.casefold() in ("id", "file"):
        # A file may be named without its folder, or without its extension too.
        file = name_keys(cells, lambda path: path.replace("\\", "/").rpartition("/")[2])
        stem = name_keys(file, lambda name: _EXTENSION.sub("", name))
        key = key_for(role)(value)
        equal |= (name_keys(file) == key) | (name_keys(stem) == key)
    elif is_number(value) and role is None and not column_called(as_list(choices.plant), heading):
        # 1.1 and 1.10 are one amount, but can be two plants or plots.
        equal |= pd.to_numeric(cells.str.replace(",", "."), errors="coerce") == float(value.replace(",", "."))
    return equal.to_numpy(bool)
