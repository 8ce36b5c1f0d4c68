"""Finding the column that shows that rows of one name and day are no replicates, whatever the column is called."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from turgor.core.design import name_keys
from turgor.io.tables.keys import column_like
from turgor.io.tables.numbers import BLANKS

Disagree = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the lowest and the highest mean in each group, whether they are too far apart to be pooled."""

_REPLICATE = (
    "(leaf|leaves|rep|replicate|scan|shot|photo|image|frame|view|angle|side|spot|reading|obs|spectrum|sample|subsample)"
    "(id|no|nr|num|number|name)?|id|file(name|path)?|path|errorcodes|exposure",
)
# Days are also written 3.0 and 3.5.
_MEASUREMENT = r"[-+]?\d*[.,](\d\d+|[1-46-9])([eE][-+]?\d+)?"
_DOTTED_PAIR = r"(0?[1-9]|[12]\d|3[01])\.\d\d?|"
_CLOCK = re.compile(r"\s*\d\d?:\d\d.*")
# The range of ten normal replicates exceeds 6 standard deviations once in a thousand plants.
_NOISE_RANGE_SD = 6
_LOWER_QUARTILE_STEP_SD = 0.45
_SHARED_EFFECT_SE = 4
_FEWEST_GROUPS = 3


def separating_columns(
    others: pd.DataFrame,
    groups: np.ndarray,
    values: np.ndarray,
    disagree: Disagree,
    strict: np.ndarray | None = None,
    most_noise: float = np.inf,
) -> np.ndarray:
    """For each group, the column whose levels part its `values` into some that disagree, or "".

    `groups` numbers each row's plant-day from 0, and `values` is NaN for a row that doesn't count.
    `most_noise` bounds the replicates' standard deviation. In the `strict` groups nothing is put down to noise, and
    columns are tried that probably name no day or place.
    """
    found = np.full(groups.max(initial=-1) + 1, "", object)
    strict = np.zeros(len(found), bool) if strict is None else strict
    by_group = pd.Series(values).groupby(groups)
    if not disagree(by_group.min().to_numpy(), by_group.max().to_numpy()).any():
        return found
    factors = sorted(_factors(others, groups), key=lambda factor: (not factor[3], factor[1].max()))
    for name, levels, counts_up, likely in factors:
        used = (levels >= 0) & np.isfinite(values)
        means = pd.Series(values[used]).groupby([groups[used], levels[used]]).mean()
        means = means[means.groupby(level=0).transform("size") > 1]
        low, high = means.groupby(level=0).min(), means.groupby(level=0).max()
        parted, credible = disagree(low.to_numpy(), high.to_numpy()), np.full(len(low), likely)
        # 1, 2, 3 may count leaves or days. Leaves differ by no more than noise, and in no set direction.
        if counts_up and len(low) >= _FEWEST_GROUPS and not _shared_effect(means):
            noise = means.groupby(level=0).diff().abs().quantile(0.25) / _LOWER_QUARTILE_STEP_SD
            credible = (high - low > _NOISE_RANGE_SD * min(noise, most_noise)).to_numpy() & likely
        rows = low.index[parted & (credible | strict[low.index])]
        found[rows] = np.where(found[rows] == "", name, found[rows])
    return found


def factor_columns(table: pd.DataFrame) -> list[str]:
    """Those that could name a day or a place: not replicates, clocks or measurements."""
    return [name for name in table if _could_be_factor(table[name])]


def _could_be_factor(cells: pd.Series) -> bool:
    if cells.dtype != "str" or column_like([str(cells.name)], _REPLICATE):
        return False
    filled = cells[cells != ""]
    texts = filled.drop_duplicates()
    measured = texts.str.fullmatch(_MEASUREMENT).any() and len(texts) > len(filled) / 2
    return not measured and not texts.str.contains(r"\d:\d\d").any()


def _factors(others: pd.DataFrame, groups: np.ndarray) -> Iterator[tuple[str, np.ndarray, bool, bool]]:
    """Each column that is no row's own id, its rows' levels, whether those count 1, 2, 3, and whether it is likely."""
    for name in others.select_dtypes("str"):
        # What is left of `3 Juli 10:00` names a day.
        likely = _could_be_factor(cells := name_keys(others[name], partial(_CLOCK.sub, "")))
        # To an agronomist a replicate is a block, and 31.07 may be a date.
        if not (likely or column_like([name], ["rep|replicate"]) or cells.str.fullmatch(_DOTTED_PAIR).all()):
            continue
        # Only groups with several entries can show whether the column repeats from one to the next.
        filled = cells.ne("").to_numpy()
        several = np.count_nonzero(np.bincount(groups[filled]) > 1)
        if several >= _FEWEST_GROUPS and cells[filled].nunique() > max(2, 0.8 * filled.sum()):
            continue
        keys = name_keys(cells)
        levels, texts = pd.factorize(keys.where(~keys.isin(BLANKS)), sort=True)
        if len(texts) > 1:
            yield name, levels, _counts_up(texts), likely


def _counts_up(texts: pd.Index) -> bool:
    if texts.str.fullmatch("[a-z]").all():
        return ord(texts[-1]) - ord("a") == len(texts) - 1
    parts = texts.str.extract(r"^(\D*)(\d{1,4})$")
    return bool(parts[1].notna().all() and parts[0].nunique() == 1 and parts[1].astype(int).max() <= len(texts))


def _shared_effect(means: pd.Series) -> bool:
    """Whether some level stands out in the same direction from plant to plant."""
    centred = means - means.groupby(level=0).transform("mean")
    effects = centred.groupby(level=1)
    freedom = len(means) - means.groupby(level=0).ngroups - effects.ngroups + 1
    variance = ((centred - effects.transform("mean")) ** 2).sum() / max(freedom, 1)
    return bool((effects.mean() ** 2 * effects.size() > _SHARED_EFFECT_SE**2 * variance).any())
