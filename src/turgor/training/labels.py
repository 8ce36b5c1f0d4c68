"""What kind of target a column holds, and its codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, SPREADSHEET_ERRORS, numbers
from turgor.core.progress import note
from turgor.core.samples import Samples, find_column
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS, WILT_LABELS, Target
from turgor.design.columns import column_called

MAX_CLASSES = 50
MANY_VALUES = 10
# `none` and ND, for no drought, are classes.
_BLANKS = {*BLANKS, *SPREADSHEET_ERRORS} - {"none", "nd"}
_WILT_WORDS = {"healthy": "turgid", "fresh": "turgid", "wilt": "wilted", "wilting": "wilted", "stressed": "wilted"}


def target_column(samples: Samples, name: str | None) -> str:
    if name is not None:
        return find_column(samples.columns, name)
    for default in ("stress", "folder"):
        if column := column_called(samples.columns, default):
            return column
    raise InputError(
        f"Say which column to predict with `target=`. The columns are: {', '.join(samples.columns[:30]) or 'none'}. "
        "Photos may instead be sorted into one subfolder per class."
    )


def is_labelled(labels: pd.Series) -> np.ndarray:
    keys = labels.str.strip().str.casefold()
    # Beside +, a dash is the other class.
    return ~keys.isin(_BLANKS - {"-"} if keys.eq("+").any() else _BLANKS).to_numpy()


def infer_target(labels: pd.Series, order: Sequence[str] | None) -> Target:
    """`labels` is a named column without blanks."""
    column, keys = str(labels.name), _keys(labels)
    counts = labels.str.strip().groupby([keys, labels.str.strip()]).size().sort_values(ascending=False, kind="stable")
    spellings = counts.index.to_frame().iloc[:, 1].groupby(level=0).first()
    if len(spellings) < 2:
        found = f"only {spellings.iloc[0]!r}" if len(spellings) else "no labels"
        raise InputError(
            f"The column {column!r} has {found}. A model needs at least two classes or values to learn from."
        )
    if order:
        named = dict(zip(_keys(pd.Series(list(order), dtype=str)), map(str, order), strict=True))
        if len(named) < len(order):
            raise InputError(f"`order=` names a class twice: {', '.join(map(str, order))}. Name each once.")
        if absent := [name for key, name in named.items() if key not in spellings]:
            note(f"No row has {', '.join(map(repr, absent))} from `order=`, so the model can't predict that.")
        if unnamed := [name for key, name in spellings.items() if key not in named]:
            raise InputError(
                f"The column {column!r} has {', '.join(map(repr, unnamed[:9]))}, which `order=` lacks. Add it."
            )
        return Target(column, "ordered", tuple(name.strip() for key, name in named.items() if key in spellings))

    values = pd.to_numeric(spellings.index.to_series().str.rstrip("% "), errors="coerce").dropna()
    numeric = len(values) == len(spellings)
    if len(values) > MANY_VALUES or (numeric and (values % 1 != 0).any()):
        return Target(column, "value")
    if len(spellings) > MAX_CLASSES:
        raise InputError(
            f"The column {column!r} has {len(spellings)} different texts, over the limit of {MAX_CLASSES} classes. "
            "Name a column of classes or of numbers."
        )
    for scale in (GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS):
        if set(spellings.index) <= set(scale):
            return Target(column, "ordered", tuple(name for name in scale if name in spellings))
    return Target(column, "classes", tuple(values.sort_values().index if numeric else spellings))


def encode(labels: pd.Series, target: Target) -> np.ndarray:
    """Values, or class codes matched by name."""
    if target.is_value:
        values = numbers(labels)
        if not np.isfinite(values).all():
            odd = labels[~np.isfinite(values)].iloc[0]
            raise InputError(f"The column {labels.name!r} has {odd!r}, which is no number. Correct or empty that cell.")
        percent = labels.str.contains("%", regex=False).to_numpy()
        if percent.any() and (bare := ~percent & (np.abs(values) > 2 * np.abs(values[percent]).max())).any():
            raise InputError(
                f"The column {labels.name!r} has both {labels[percent].iloc[0]!r} and {labels[bare].iloc[0]!r}, which "
                "would be read a hundred times apart. Write all its values with a % sign, or all without."
            )
        return values.astype(float)
    keys = pd.Series(_keys(labels)).replace(_WILT_WORDS if target.classes == WILT_LABELS else {})
    codes = pd.Index(_keys(pd.Series(target.classes))).get_indexer(keys)
    if (codes < 0).any():
        raise InputError(
            f"The column {labels.name!r} has {labels[codes < 0].iloc[0]!r}, but the model knows only "
            f"{', '.join(map(repr, target.classes))}. Rename that class or leave its rows out."
        )
    return codes


def _keys(labels: pd.Series) -> np.ndarray:
    """One spelling for `Dry` and `dry.`, and for `1`, `1.0` and `1,0`."""
    keys = labels.str.normalize("NFKC").str.strip().str.casefold().str.replace("−", "-")
    keys = keys.str.replace(r"^([-+]?\d+),(\d+ ?%?)$", r"\1.\2", regex=True)
    return keys.str.replace(r"^([-+]?\d+)\.0*$|(?<=[a-z])\.$", r"\1", regex=True).to_numpy(dtype=object)
