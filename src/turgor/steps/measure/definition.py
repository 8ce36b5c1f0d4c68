"""What a measure is, and what each kind of input gives before any model is asked."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Measure:
    """A column of `measure`'s table."""

    name: str
    title: str
    """For use within a sentence."""
    topic: str
    definition: str
    source: str
    unit: str = ""


@dataclass(frozen=True)
class Computed:
    """The measures that are plain formulas, for some inputs. Each array of reasons has "" where there is none."""

    values: dict[str, np.ndarray]
    invalid: np.ndarray
    """Why an input can't be read."""
    impossible: np.ndarray
    """Why it shows nothing to measure, as a white panel or a black photo does."""
    doubts: np.ndarray
    """Why it seems to be of no plant. The ready-made model knows better, where it can be asked."""
    blanks: np.ndarray
    """Why some of its values are NaN."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The measures that none of these inputs can give, with the reason."""
    unsuited: str = ""
    """Why nothing at all can be measured from such inputs."""
