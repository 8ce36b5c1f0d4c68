"""The table of predictions that users get, with their own columns beside turgor's."""

from collections.abc import Container, Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions
from turgor.core.samples import Samples
from turgor.core.target import Target
from turgor.model.assessment import Assessment, gets_prediction

CLASS_SEPARATOR = "|"
LEAST_PERCENT = 1.0
"""No range of leaf water goes under this percentage of its reference."""
_SIGNIFICANT_DIGITS = 6


def answer_columns(assessment: Assessment, predictions: Predictions, target: Target, force: bool) -> dict[str, Any]:
    """From `status` to what is plausible. The answers are blank for an input that gets no prediction."""
    answered = gets_prediction(assessment.status, force)

    def numbers(values: np.ndarray) -> np.ndarray:
        return np.where(answered, rounded(values), np.nan)

    columns = {"status": assessment.status, "reason": assessment.reasons}
    if target.is_value:
        columns["prediction"] = numbers(predictions.predicted)
        columns["low"] = numbers(predictions.plausible[:, 0])
        columns["high"] = numbers(predictions.plausible[:, 1])
        return columns
    columns["prediction"] = np.where(answered, np.array(target.classes)[predictions.predicted], "")
    for name, probabilities in zip(target.classes, predictions.probabilities.T, strict=True):
        columns[f"p_{name}"] = numbers(probabilities)
    plausible = [CLASS_SEPARATOR.join(compress(target.classes, flags)) for flags in predictions.plausible.tolist()]
    columns["plausible"] = np.where(answered, plausible, "")
    return columns


def reference_columns(assessment: Assessment, target: Target, force: bool) -> dict[str, np.ndarray]:
    """`from_reference`, with its range for a value. None for inputs that weren't compared."""
    if not assessment.from_reference.shape[1]:
        return {}
    answered = gets_prediction(assessment.status, force)
    change, margin = np.where(answered[:, None], assessment.from_reference, np.nan).T
    columns = {"from_reference": change}
    if target.is_value:
        columns["from_reference_low"] = np.maximum(change - margin, LEAST_PERCENT)
        columns["from_reference_high"] = change + margin
    return {name: np.array(rounded(values)) for name, values in columns.items()}


def with_own_columns(columns: Mapping[str, Any], samples: Samples, reserved: Container[str] = ()) -> pd.DataFrame:
    """A table of `id`, `columns`, and then the user's own. None of theirs keeps a `reserved` name, in any case."""
    table = {"id": list(samples.ids), **columns}
    for name, cells in _own_columns(samples).items():
        holds_the_ids = name == "id" and tuple(samples.columns[name]) == samples.ids
        if not holds_the_ids:
            name = free_name(name, table, reserved)
        table[name] = cells.array
    return pd.DataFrame(table, index=None if samples.frame is None else samples.frame.index)


def free_name(name: str, taken: Container[str], reserved: Container[str] = ()) -> str:
    """The user's own `status` or `reason` must neither be lost nor be taken for ours: it becomes `input_status`."""
    while name in taken or name.casefold() in reserved:
        name = f"input_{name}"
    return name


def with_own_types(decisions: pd.DataFrame, samples: Samples) -> pd.DataFrame:
    """The table with its leading columns, which name the plants, in the types that they had in the caller's frame."""
    own = _own_columns(samples)
    for name in decisions.columns:
        if name not in own or name in ("day", "decision"):
            break
        texts = samples.columns[name].str.strip().drop_duplicates()
        first_row_with = pd.Series(texts.index, index=texts)
        if decisions[name].isin(texts).all():
            decisions[name] = own[name].array[first_row_with[decisions[name]].to_numpy()]
    return decisions


def _own_columns(samples: Samples) -> dict[str, pd.Series]:
    """As the caller's frame has them, where there is one. Its index stays an index."""
    if samples.frame is None:
        return dict(samples.columns.items())
    typed = {str(name).strip(): cells for name, cells in samples.frame.items()}
    columns = {}
    for name, texts in samples.columns.items():
        if name in typed:
            columns[name] = typed[name]
        elif name not in samples.frame.index.names:
            columns[name] = texts
    return columns


def rounded(values: Iterable[float]) -> list[float]:
    """To significant digits, since a value may be in any unit. Further ones differ between processors."""
    return [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") for value in values]
