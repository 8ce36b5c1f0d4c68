"""All that differs between spectra and photos. Each has a module `modality` that follows the protocol here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

Kind = Literal["spectra", "photos"]
Measures = dict[str, np.ndarray]
"""Figures that a guard judges by, each with a value or a vector for every input."""
References = dict[str, np.ndarray]
"""What a guard remembers of its training inputs, as matrices."""


@dataclass(frozen=True)
class Rule:
    measure: str
    margin: float
    """The limit as a multiple of the most extreme usual value. Below 1, it is a lower limit."""
    reason: str
    tolerated: float | None = None
    """A value that passes however uniform the training data was."""
    impossible: float | None = None
    """The multiple of a typical value that no plant gives, at any site."""
    trimmed: bool = False
    """For a tight margin: far outliers among many held-out values are left out, and few values are extrapolated."""

    @property
    def sign(self) -> int:
        """1 where more is worse, -1 where less is."""
        return 1 if self.margin > 1 else -1


class Modality(Protocol):
    """`inputs` are the modality's own Spectra or Photos, and `recipe` is its own kind of recipe."""

    BATCH: int
    """How many inputs go through a network at once."""
    CHUNK_SIZE: int
    """How many inputs of a long run are scored, and kept for resuming, together."""
    MAX_CHUNKS_AHEAD: int
    """How many chunks may be on a cluster at a time. They are held by the sender too, to be written in order."""
    RULES: dict[str, Rule]
    """What can be wrong with an input, in the order in which reasons are given."""

    def stack(self, parts: Sequence[Any], names: Sequence[str]) -> Any:
        """Several sets of inputs as one. `names` says where each came from."""

    def is_sound(self, recipe: Any) -> bool:
        """Whether a recipe from a file is one that training could have made."""

    def prepare(self, recipe: Any, inputs: Any) -> tuple[np.ndarray, list[str]]:
        """The inputs as a network takes them, and for each why it can't be used, or ""."""

    def survey(self, inputs: Any, recipe: Any = None) -> tuple[Any, np.ndarray, dict[int, str]]:
        """The inputs as a study holds them, a number that copies share, and the reason for each unusable row."""

    def sketches(self, inputs: Any) -> np.ndarray:
        """A small summary of each input, which is all that `views` needs."""

    def views(self, sketched: np.ndarray) -> np.ndarray:
        """A number for each of one plant's inputs, equal for near-identical ones."""

    def measure(self, prepared: np.ndarray) -> Measures:
        """Measures of quality, such as brightness, which need no training data."""

    def references(self, recipe: Any, measures: Measures, known: References) -> References:
        """What to remember of training inputs, added to any `known`. `measures` holds their `embedding` too."""

    def novelty(self, measures: Measures, references: References) -> Measures:
        """How far inputs lie from the references. Stored models name measures, so a name never changes its meaning."""

    def gaps(
        self,
        recipe: Any,
        inputs: Any,
        arrays: dict[str, np.ndarray],
        tolerable: Callable[[np.ndarray, np.ndarray], bool],
    ) -> list[str]:
        """For each input, why a model with these arrays can't do without what `prepare` filled in, or ""."""

    def as_in_training(self, inputs: Any, prepared: np.ndarray) -> Any:
        """The inputs in the form in which training took their digests."""

    def fingerprints(self, inputs: Any, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Any arrays by which these training inputs, and those of `earlier` arrays, are known after rounding."""

    def has_known_fingerprint(self, prepared: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """For each input, whether it is among those that a model with these arrays has fingerprints of."""

    def for_worker(self, inputs: Any) -> tuple[Any, Sequence[Path]]:
        """The inputs as they are sent to another machine, and the files that it must be able to read."""

    def state(self, inputs: Any) -> bytes:
        """A few bytes that change whenever the inputs do. No photo is read for it."""

    def picture(self, inputs: Any) -> Any:
        """The last input as a photo to show, or None."""
