"""A plant under a fixed camera, against its own recent past."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

import numpy as np

from turgor.model.reference import wilt

# Wilt lasts for hours, while a cloud or a draught changes one frame.
_AVERAGED_DAYS = 4 / 24
# Wilt that sets in over a day must not become its own reference.
_GAP_DAYS = 0.5
# Long enough to hold all kinds of light, and short enough to follow growth.
_PAST_DAYS = 7
_FEWEST_FRAMES = 3
# Frames that follow closer than this add nothing, and a live camera would bring millions.
_SPACING_DAYS = 10 / (24 * 60)


@dataclass
class OwnPast:
    """Takes one plant's wilt scores in order of time.

    A wilted frame never joins the reference, and after two in a row none does until the plant is turgid again. So a
    plant that stays wilted is still compared with its last good week.
    """

    recent: list[tuple[float, float]] = field(default_factory=list)
    """The time and score of the last few hours' frames."""
    times: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    """Of the frames that may serve as the reference."""
    wilted_frames: int = 0
    """How many in a row were left out."""

    def add(self, time_days: float, score: float) -> float:
        """How many standard deviations the last hours are above the past, or NaN while there is too little of that."""
        self.recent = [frame for frame in self.recent if abs(time_days - frame[0]) <= _AVERAGED_DAYS]
        is_spaced = not self.recent or time_days - self.recent[-1][0] >= _SPACING_DAYS
        level = float(np.mean([score, *(earlier for _, earlier in self.recent)]))

        past = self._past(time_days)
        if len(past) < _FEWEST_FRAMES:
            sds_above = math.nan
            is_wilted = score > wilt.LIMITS[1]
        else:
            sds_above = wilt.sds_above_past(level, past)
            turgid_below, wilted_above = wilt.LIMITS_SD
            is_wilted = sds_above > (turgid_below if self.wilted_frames >= 2 else wilted_above)

        if is_spaced:
            self.recent.append((time_days, score))
            self.wilted_frames = self.wilted_frames + 1 if is_wilted else 0
            if not is_wilted:
                position = bisect_right(self.times, time_days)
                self.times.insert(position, time_days)
                self.scores.insert(position, score)
        return sds_above

    def _past(self, time_days: float) -> np.ndarray:
        stop = bisect_right(self.times, time_days - _GAP_DAYS)
        if stop == 0:
            return np.empty(0)
        start = bisect_left(self.times, self.times[stop - 1] - _PAST_DAYS)
        # A plant that is photographed once a week needs more than a week.
        start = min(start, max(stop - _FEWEST_FRAMES, 0))
        return np.array(self.scores[start:stop])
