"""What kind of target a column holds, and its codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, SPREADSHEET_ERRORS, numbers
from turgor.core.progress import note
from turgor.core.samples import Samples, find_column
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS, WILT_LABELS, Target, class_key
from turgor.design.choices import as_list
from turgor.design.columns import column_called
from turgor.design.days import plainly_holds_days
from turgor.design.names import name_keys
from turgor.design.resolve import DesignedSamples
from turgor.design.signs import refuse_mixed_signs
from turgor.design.traits import refuse_mixed_traits

MAX_CLASSES = 50
MANY_VALUES = 10
# `none` and ND, for no drought, are classes.
_BLANKS = {*BLANKS, *SPREADSHEET_ERRORS} - {"none", "nd"}
_WILT_WORDS = {"healthy": "turgid", "fresh": "turgid", "wilt": "wilted", "wilting": "wilted", "stressed": "wilted"}


def target_column(samples: Samples, name: str | None) -> str:
    if name is not None:
        named = find_column(samples.columns, name)
        refuse_mixed_traits(samples.columns, [named])
        return named
    column = column_called(samples.columns, "stress") or class_folders(samples)
    if column == "folder" and plainly_holds_days(samples.columns[column]):
        raise InputError(
            f"The subfolders are days, such as {max(samples.columns[column])!r}, and not classes. "
            "If they hold the classes' folders, name them all as the data, as in photos/*. Or give `labels=`."
        )
    if column:
        return column
    raise InputError(
        f"Say which column to predict with `target=`. The columns are: {', '.join(samples.columns[:30]) or 'none'}. "
        "Photos may instead be sorted into one subfolder per class."
    )


def class_folders(samples: Samples) -> str | None:
    """The column of subfolders, unless a label sheet was given: they may then be treatments or places."""
    if isinstance(samples, DesignedSamples) and samples.has_label_sheet:
        return None
    return column_called(samples.columns, "folder")


def is_labelled(labels: pd.Series) -> np.ndarray:
    keys = labels.str.strip().str.casefold()
    # Beside +, a dash is the other class.
    blanks = _BLANKS - {"-"} if keys.eq("+").any() else _BLANKS
    return ~keys.isin(blanks).to_numpy()


def infer_target(labels: pd.Series, order: Sequence[str] | None) -> Target:
    """`labels` is a named column without blanks."""
    column = str(labels.name)
    spellings = _commonest_spellings(labels)
    if len(spellings) < 2:
        found = f"only {spellings.iloc[0]!r}" if len(spellings) else "no labels"
        raise InputError(
            f"The column {column!r} has {found}. A model needs at least two classes or values to learn from."
        )
    order = as_list(order)
    if order:
        return Target(column, "ordered", _classes_in_order(spellings, order, column))

    if _are_values(spellings):
        return Target(column, "value")
    if len(spellings) > MAX_CLASSES:
        raise InputError(
            f"The column {column!r} has {len(spellings)} different texts, over the limit of {MAX_CLASSES} classes. "
            "Name a column of classes or of numbers."
        )
    for scale in (GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS):
        found_classes = tuple(name for name in scale if class_key(name) in spellings)
        if len(found_classes) == len(spellings):
            return Target(column, "ordered", found_classes)
    values = _numbers_among(spellings)
    if len(values) == len(spellings):
        return Target(column, "classes", tuple(values.sort_values().index))
    return Target(column, "classes", tuple(spellings))


def holds_values(labels: pd.Series) -> bool:
    """Whether a column without blanks holds measured values. Names, and a few whole numbers, are classes."""
    return _are_values(_commonest_spellings(labels))


def _are_values(spellings: pd.Series) -> bool:
    values = _numbers_among(spellings)
    all_numbers = len(values) == len(spellings)
    return len(values) > MANY_VALUES or (all_numbers and bool((values % 1 != 0).any()))


def _numbers_among(spellings: pd.Series) -> pd.Series:
    return pd.to_numeric(spellings.index.to_series().str.rstrip("% "), errors="coerce").dropna()


def _commonest_spellings(labels: pd.Series) -> pd.Series:
    """How each label is written most often, indexed by its key in alphabetical order."""
    written = pd.DataFrame({"key": _keys(labels), "spelling": labels.str.strip().to_numpy()})
    counts = written.groupby(["key", "spelling"]).size().sort_values(ascending=False, kind="stable")
    return counts.reset_index().groupby("key")["spelling"].first()


def _classes_in_order(spellings: pd.Series, order: list[str], column: str) -> tuple[str, ...]:
    """Those of the user's classes that the data has."""
    names = dict(zip(_keys(pd.Series(order, dtype="str")), order, strict=True))
    if len(names) < len(order):
        raise InputError(f"`order=` names a class twice: {', '.join(order)}. Name each once.")
    absent = [repr(name) for key, name in names.items() if key not in spellings]
    if absent:
        note(f"No row has {', '.join(absent)} from `order=`, so the model can't predict that.")
    not_in_order = [repr(name) for key, name in spellings.items() if key not in names]
    if not_in_order:
        raise InputError(f"The column {column!r} has {', '.join(not_in_order[:9])}, which `order=` lacks. Add it.")
    return tuple(name.strip() for key, name in names.items() if key in spellings)


def encode(labels: pd.Series, target: Target) -> np.ndarray:
    """Values, or class codes matched by name."""
    if target.is_value:
        return measured_values(labels)
    codes = {label: _code(label, target, str(labels.name)) for label in labels.unique()}
    return labels.map(codes).to_numpy(np.intp)


def _code(label: str, target: Target, column: str) -> int:
    name = _WILT_WORDS.get(class_key(label), label) if target.classes == WILT_LABELS else label
    code = target.position(name)
    if code is None:
        raise InputError(
            f"The column {column!r} has {label!r}, but the model knows only "
            f"{', '.join(map(repr, target.classes))}. Rename that class, or leave its rows out with `where=`."
        )
    return code


def measured_values(labels: pd.Series) -> np.ndarray:
    values = numbers(labels)
    if not np.isfinite(values).all():
        text = labels[~np.isfinite(values)].iloc[0]
        raise InputError(f"The column {labels.name!r} has {text!r}, which is no number. Correct or empty that cell.")
    has_sign = labels.str.contains("%", regex=False).to_numpy()
    if has_sign.any():
        lacks_sign = ~has_sign & (np.abs(values) > 2 * np.abs(values[has_sign]).max())
        if lacks_sign.any():
            raise InputError(
                f"The column {labels.name!r} has both {labels[has_sign].iloc[0]!r} and {labels[lacks_sign].iloc[0]!r}, "
                "which would be read a hundred times apart. Write all its values with a % sign, or all without."
            )
    refuse_mixed_signs(str(labels.name), values)
    return values.astype(float)


def _keys(labels: pd.Series) -> np.ndarray:
    return name_keys(labels, class_key).to_numpy(dtype=object)
