"""A steady answer from a run of frames, and whether that run has drifted."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from turgor.model.decisions.decision import Decision, Evidence, as_circumstances, decide
from turgor.model.decisions.policy import Policy

WINDOW_S = 2.0
DRIFT_INPUTS = 50
_MAX_FRAMES = 1000


@dataclass(frozen=True)
class Smoother:
    """Pools the latest seconds like the inputs of one plant. Frames of one scene add steadiness, not confidence."""

    window_s: float = WINDOW_S
    recent: deque[tuple] = field(default_factory=lambda: deque(maxlen=_MAX_FRAMES))

    def add(self, policy: Policy, seconds: float, evidence: Evidence, row: int = 0) -> Decision:
        while self.recent and abs(seconds - self.recent[0][0]) >= self.window_s:
            self.recent.popleft()
        cells = {} if evidence.circumstances is None else evidence.circumstances.iloc[row].to_dict()
        facts = evidence.scores[row], evidence.status[row], evidence.in_training[row], evidence.drift[row]
        self.recent.append((seconds, *facts, cells))
        _, scores, status, in_training, drift, circumstances = zip(*self.recent, strict=True)
        frames = np.arange(len(scores))
        pool = Evidence(
            *(np.array(scores), np.array(status), frames, np.array(in_training), np.array(drift, object)),
            circumstances=as_circumstances(circumstances),
        )
        return decide(policy, np.zeros_like(frames), pool)[0]


@dataclass(frozen=True)
class DriftWindow:
    """A stream has no batches, so its latest inputs stand for one."""

    test: Callable[[np.ndarray], str]
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=DRIFT_INPUTS))

    def add(self, distances: np.ndarray) -> str:
        """The warning for inputs that came together, or ""."""
        self.recent.extend(distances[np.isfinite(distances)])
        return self.test(distances) or self.test(np.array(self.recent))
