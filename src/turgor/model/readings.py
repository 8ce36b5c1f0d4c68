"""What a model made of each input, and the table that users get."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress, takewhile
from typing import Any, Self

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions
from turgor.core.samples import Samples
from turgor.core.target import Target

CLASS_SEPARATOR = "|"
_DIGITS = 6


@dataclass(frozen=True, eq=False)
class Readings:
    scores: np.ndarray
    status: np.ndarray
    """`ok`, `unfamiliar` or `invalid`."""
    reasons: np.ndarray
    distances: np.ndarray
    """From the training data, as the guard measures it; NaN for an invalid input."""
    in_training: np.ndarray
    """Whether the model was fitted on this very input."""

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        invalid: list[str],
        unfamiliar: list[str],
        distances: np.ndarray,
        in_training: np.ndarray | bool = False,
    ) -> Self:
        finite = np.isfinite(scores).all(axis=1)
        invalid = [
            reason or ("" if fine else "its values are out of range")
            for reason, fine in zip(invalid, finite, strict=True)
        ]
        pairs = list(zip(invalid, unfamiliar, strict=True))
        status = np.array(["invalid" if bad else "unfamiliar" if odd else "ok" for bad, odd in pairs], dtype=object)
        reasons = np.array([bad or odd for bad, odd in pairs], dtype=object)
        read = status != "invalid"
        scores, distances = np.where(finite[:, None], scores, 0), np.where(read, distances, np.nan)
        return cls(scores, status, reasons, distances, read & in_training)

    @classmethod
    def stack(cls, parts: list[Self], width: int) -> Self:
        parts = parts or [cls.of(np.empty((0, width)), [], [], np.empty(0))]
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def as_table(
    samples: Samples,
    readings: Readings,
    found: Predictions,
    target: Target,
    force: bool,
    further: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """`further` columns go between the answers and the user's own."""
    given = readings.status != "invalid" if force else readings.status == "ok"
    columns = {"id": list(samples.ids), "status": readings.status, "reason": readings.reasons}
    if target.is_value:
        numbers = {"prediction": found.predicted, "low": found.plausible[:, 0], "high": found.plausible[:, 1]}
        columns |= {name: np.where(given, rounded(values), np.nan) for name, values in numbers.items()}
    else:
        columns["prediction"] = np.where(given, np.array(target.classes)[found.predicted], "")
        for name, probability in zip(target.classes, found.probabilities.T, strict=True):
            columns[f"p_{name}"] = np.where(given, rounded(probability), np.nan)
        sets = [CLASS_SEPARATOR.join(compress(target.classes, kept)) for kept in found.plausible.tolist()]
        columns["plausible"] = np.where(given, sets, "")
    columns |= {"in_training": readings.in_training, **(further or {})}
    return with_own_columns(columns, samples)


def with_own_columns(columns: dict[str, Any], samples: Samples, reserved: Container[str] = ()) -> pd.DataFrame:
    """A table of `columns`, then the user's own. None of theirs is given a `reserved` name, in any letter case."""
    for name, values in _own_columns(samples).items():
        if name != "id" or tuple(samples.columns[name]) != samples.ids:
            # The user's own `status` or `reason` must neither be lost nor be taken for ours.
            while name in columns or name.casefold() in reserved:
                name = f"input_{name}"
        columns[name] = values.array
    return pd.DataFrame(columns, None if samples.frame is None else samples.frame.index)


def with_own_names(table: pd.DataFrame, samples: Samples) -> pd.DataFrame:
    """With the leading columns, which name the plants, in the types that they had in the caller's frame."""
    own = _own_columns(samples)
    for name in list(takewhile(lambda name: name in own and name not in ("day", "decision"), table)):
        texts = samples.columns[name].str.strip()
        rows = pd.Series(range(len(texts)), texts)[~texts.duplicated().to_numpy()]
        if table[name].isin(rows.index).all():
            table[name] = own[name].array[rows[table[name]].to_numpy()]
    return table


def _own_columns(samples: Samples) -> dict[str, pd.Series]:
    """As the caller's frame has them, where there is one. Its index stays an index."""
    if samples.frame is None:
        return dict(samples.columns.items())
    typed, index = {str(name).strip(): cells for name, cells in samples.frame.items()}, samples.frame.index.names
    return {
        name: typed.get(name, cells) for name, cells in samples.columns.items() if name in typed or name not in index
    }


def rounded(values: Iterable[float]) -> list[float]:
    """To significant digits, since a value may be in any unit. Further ones differ between processors."""
    return [float(f"{value:.{_DIGITS}g}") for value in values]
