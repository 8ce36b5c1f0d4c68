"""Which spellings are one name: of a plant, a treatment, a block or a genotype."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from turgor.core.numbers import SPREADSHEET_ERRORS

# As R, pandas and spreadsheets write a missing cell. `none`, `ND` and `-` can be treatments.
_MISSING = {"na", "n/a", "n.a.", "nan", "<na>", "null", "--", ".", "–", "—", *SPREADSHEET_ERRORS}
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_DECIMAL_ZERO = re.compile(r"(?<=\w)\.0?$")
_SPACE_BESIDE_A_LETTER = re.compile(r"(?<=\D) | (?=\D)")
_LEADING_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")

Key = Callable[[str], str]
"""Gives the same text for all spellings of one name, and "" for a blank."""


@lru_cache(maxsize=4096)
def genotype_key(name: str) -> str:
    """Spaces and a spreadsheet's `.0` don't count. Letter case does: `ost1` is a mutant of `OST1`."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))
    text = " ".join(text.split())
    if text.casefold() in _MISSING:
        return ""
    return _SPACE_BESIDE_A_LETTER.sub("", _DECIMAL_ZERO.sub("", text))


def name_key(name: str) -> str:
    """Equal for `P1` and `p 1`, and for `7` and `7.0`. `7` and `007` are two names."""
    return genotype_key(name).casefold()


def group_key(name: str) -> str:
    """Also equal for `7` and `007`, which a spreadsheet may have made of one name: a split keeps them together."""
    return without_leading_zeros(name_key(name))


def without_leading_zeros(key: str) -> str:
    return _LEADING_ZEROS.sub("", key)


def name_keys(names: pd.Series, key: Key = name_key) -> pd.Series:
    """`key` of each name. It is computed once for each distinct one."""
    codes, distinct = pd.factorize(names.fillna(""))
    keys = pd.array([key(name) for name in distinct.tolist()], "str")
    return pd.Series(keys.take(codes), names.index, name=names.name)


def paired_keys(left: pd.Series, right: pd.Series, key: Key = name_key) -> tuple[pd.Series, pd.Series]:
    """Keys for matching two tables' names.

    Spreadsheets turn 007 into 7 and file names pad numbers, so leading zeros are ignored unless a table needs them to
    tell two of its own names apart.
    """
    exact_left, exact_right = name_keys(left, key), name_keys(right, key)
    loose_left = name_keys(exact_left, without_leading_zeros)
    loose_right = name_keys(exact_right, without_leading_zeros)
    if loose_left.nunique() == exact_left.nunique() and loose_right.nunique() == exact_right.nunique():
        return loose_left, loose_right
    return exact_left, exact_right


def numbered(keys: Sequence[pd.Series], named: np.ndarray) -> np.ndarray:
    """An integer for each combination of keys, in the order of first appearance, and -1 where not `named`."""
    codes = np.zeros(named.sum(), int)
    for key in keys:
        codes = subdivided(codes, key[named])
    numbers = np.full(len(named), -1)
    numbers[named] = codes
    return numbers


def subdivided(groups: np.ndarray, cells: pd.Series) -> np.ndarray:
    """An integer for each combination of a group and a cell, in the order of first appearance."""
    levels, distinct = pd.factorize(cells)
    return pd.factorize(groups * len(distinct) + levels)[0]


def split_groups(keys: pd.Series) -> np.ndarray:
    """An integer for the rows that a validation split must keep together, and -1 for a blank.

    They are numbered by name, so that the order of the rows doesn't change the folds.
    """
    named = (keys != "").to_numpy()
    ranks = pd.Series(pd.factorize(keys, sort=True)[0], keys.index)
    lowest_ranks = ranks.groupby(name_keys(keys, without_leading_zeros)).transform("min")
    groups = np.full(len(keys), -1)
    groups[named] = pd.factorize(lowest_ranks[named], sort=True)[0]
    return groups
