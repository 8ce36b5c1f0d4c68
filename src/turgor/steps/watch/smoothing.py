"""A steady answer from a run of inputs, and whether that run has drifted."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from turgor.model.assessment import Assessment
from turgor.model.decisions.decision import Decision, decide
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import ScoredInputs
from turgor.model.drift import Drift

WINDOW_S = 2.0
DRIFT_INPUTS = 50
_MAX_INPUTS = 1000


@dataclass(frozen=True, eq=False)
class TimedInput:
    """One scored frame, photo or spectrum. The fields but `seconds` are as in ScoredInputs."""

    seconds: float
    scores: np.ndarray
    status: str = "ok"
    in_training: bool = False
    drift: str = ""
    distance: float = np.nan
    cells: Mapping[str, str] = field(default_factory=dict)
    from_reference: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, assessment: Assessment, row: int, *, seconds: float, drift: Drift, cells: Mapping[str, str]) -> Self:
        return cls(
            seconds=seconds,
            scores=assessment.scores[row],
            status=assessment.status[row],
            in_training=assessment.in_training[row],
            drift=drift.reason,
            distance=float(drift.bounded(assessment.distances[[row]])[0]),
            cells=cells,
            from_reference=assessment.from_reference[row],
        )


@dataclass(frozen=True)
class Smoother:
    """Pools the latest seconds like the inputs of one plant. Frames of one scene add steadiness, not confidence."""

    window_s: float = WINDOW_S
    recent: deque[TimedInput] = field(default_factory=lambda: deque(maxlen=_MAX_INPUTS))

    def add(self, policy: Policy, newest: TimedInput) -> Decision:
        while self.recent and abs(newest.seconds - self.recent[0].seconds) >= self.window_s:
            self.recent.popleft()
        self.recent.append(newest)
        # The server may add to it from another thread meanwhile.
        recent = list(self.recent)
        smoothed = _pooled(policy, recent)
        # In a time-lapse, or as the camera pans, the earlier frames may show a state that has passed.
        if smoothed.decision == "wait" and len(recent) > 1 and _pooled(policy, [newest]).decision == "irrigate":
            return smoothed.doubted("newest_input_disagrees")
        return smoothed


def _pooled(policy: Policy, recent: Sequence[TimedInput]) -> Decision:
    inputs = ScoredInputs(
        scores=np.array([each.scores for each in recent]),
        status=np.array([each.status for each in recent]),
        views=np.arange(len(recent)),
        in_training=np.array([each.in_training for each in recent]),
        drift=np.array([each.drift for each in recent], dtype=object),
        distances=np.array([each.distance for each in recent]),
        from_reference=np.array([each.from_reference for each in recent]) if recent[-1].from_reference.size else None,
        columns=[each.cells for each in recent],
    )
    (decision,) = decide(policy, np.zeros(len(recent), int), inputs)
    return decision


@dataclass(frozen=True)
class DriftWindow:
    """A stream has no batches, so its latest inputs stand for one."""

    recent: deque[float] = field(default_factory=lambda: deque(maxlen=DRIFT_INPUTS))

    def add(self, distances: np.ndarray) -> Drift:
        """The drift of these inputs, which came together, or else that of the latest ones."""
        self.recent.extend(distances[np.isfinite(distances)])
        own = Drift.of(distances)
        return own if own.found else Drift.of(np.array(self.recent))
