"""The headings of the columns that say which plant a row is about, and how a heading is matched."""

import re
from collections.abc import Iterable

_SUFFIX = "(id|no|nr|num|number|name|code|tag|label)?"
PLANT = tuple(
    unit + _SUFFIX for unit in ("plant", "tree", "vine", "seedling", "sapling", "bush", "individual", "pot", "plot")
)
BATCH, BLOCK = ("batch" + _SUFFIX,), ("block" + _SUFFIX,)
TREATMENT = ("treatment|trt",)
CHANGING = (*BATCH, *TREATMENT)
"""A plant may be in another of these on another day."""
_LASTING = ("trial|experiment", *BLOCK, "species|genotype|cultivar|variety", "site|orchard")
GROUPS = (*CHANGING, *_LASTING)
"""Plants may be numbered afresh in each of these."""


def column_like(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The column that fits the earliest of `patterns`, whatever its case, spaces and punctuation."""
    spelt = [(re.sub(r"[\W_]", "", name).casefold(), name) for name in columns if len(name) < 60]
    return next((name for pattern in patterns for bare, name in spelt if re.fullmatch(pattern, bare)), None)


def heading_words(heading: str) -> list[str]:
    """`sampling_day`, `Sampling day` and `samplingDay` have the same two."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", heading).casefold())


def column_called(columns: Iterable[str], name: str) -> str | None:
    """As core.samples.find_column, for a column that may be absent."""
    matches = [column for column in columns if column.casefold() == name.strip().casefold()]
    return name if name in matches else next(iter(matches), None)
