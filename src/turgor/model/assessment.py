"""What a model made of each input: its scores, and whether they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Assessment:
    """Each array has a row for each input."""

    scores: np.ndarray
    status: np.ndarray
    """`ok`, `unfamiliar`, `invalid`, or `uncalibrated`: sound, but its score means something only beside others."""
    reasons: np.ndarray
    distances: np.ndarray
    """From the training data, as the guard measures it; NaN for an invalid input."""
    in_training: np.ndarray
    """Whether the model was fitted on this very input."""
    from_reference: np.ndarray
    """The change from watered plants, and half the width of its range. No columns until it has been compared."""

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        *,
        invalid: Sequence[str],
        unfamiliar: Sequence[str],
        distances: np.ndarray,
        in_training: np.ndarray,
    ) -> Self:
        """`invalid` and `unfamiliar` hold each input's reason for that status, or ""."""
        finite = np.isfinite(scores).all(axis=1)
        status = np.full(len(scores), "ok", dtype=object)
        reasons = np.full(len(scores), "", dtype=object)
        for row in range(len(scores)):
            if invalid[row] or not finite[row]:
                status[row] = "invalid"
                reasons[row] = invalid[row] or "its values are out of range"
            elif unfamiliar[row]:
                status[row] = "unfamiliar"
                reasons[row] = unfamiliar[row]
        valid = status != "invalid"
        return cls(
            scores=np.where(finite[:, None], scores, 0),
            status=status,
            reasons=reasons,
            distances=np.where(valid, distances, np.nan),
            in_training=valid & in_training,
            from_reference=np.empty((len(scores), 0)),
        )

    @classmethod
    def of_invalid(cls, reasons: Sequence[str], width: int) -> Self:
        """For inputs that couldn't be read, by a model with `width` scores."""
        count = len(reasons)
        return cls.of(
            np.zeros((count, width)),
            invalid=reasons,
            unfamiliar=[""] * count,
            distances=np.zeros(count),
            in_training=np.zeros(count, bool),
        )

    @classmethod
    def stack(cls, parts: Sequence[Self], width: int) -> Self:
        if not parts:
            return cls.of_invalid([], width)
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def usable_scores(self) -> np.ndarray:
        return self.scores[self.status == "ok"]


def gets_prediction(status: np.ndarray, force: bool) -> np.ndarray:
    """For each input, whether it is `ok`, or is `unfamiliar` and the user insists."""
    return (status == "ok") | (force & (status == "unfamiliar"))
