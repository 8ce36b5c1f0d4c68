"""A steady answer from a run of frames."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from turgor.decisions.decision import Decision, Rule, decide

WINDOW_S = 2.0
_MAX_FRAMES = 1000


@dataclass(frozen=True)
class Smoother:
    """Pools the latest seconds like the inputs of one plant. Frames of one scene add steadiness, not confidence."""

    window_s: float = WINDOW_S
    recent: deque[tuple[float, str, np.ndarray]] = field(default_factory=lambda: deque(maxlen=_MAX_FRAMES))

    def add(self, rule: Rule, seconds: float, status: str, scores: np.ndarray) -> Decision:
        while self.recent and abs(seconds - self.recent[0][0]) >= self.window_s:
            self.recent.popleft()
        self.recent.append((seconds, status, scores))
        _, statuses, rows = zip(*self.recent, strict=True)
        frames = np.arange(len(rows))
        return next(decide(rule, np.zeros_like(frames), frames, np.array(statuses), np.array(rows)))
