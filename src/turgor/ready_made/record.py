"""What is told of a ready-made model. Nothing heavy is imported here, so that listing them is quick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turgor.core.modality import Kind
    from turgor.model.model import Model


@dataclass(frozen=True)
class Attribution:
    """For data, weights or a simulator that a model was made from."""

    what: str
    credit: str
    licence: str
    licence_recorded_in: str


@dataclass(frozen=True)
class Score:
    """A figure from data that played no part in fitting the model that was scored."""

    metric: str
    value: float
    tested_on: str


@dataclass(frozen=True, repr=False)
class ReadyMade:
    """What a ready-made model predicts, what it was made from, how it scored and where it fails."""

    name: str
    kind: "Kind"
    predicts: str
    made_from: tuple[Attribution, ...]
    scores: tuple[Score, ...]
    limits: tuple[str, ...]
    """Where it fails and what it doesn't tell, as sentences, the most important first."""
    download_mb: int
    """What its first use downloads; 0 if it ships whole."""
    loader: Callable[[], "Model"]

    def __repr__(self) -> str:
        return f"<turgor.ReadyMade {self.name!r} for {self.kind}: {self.predicts}>"

    def load(self) -> "Model":
        """The model itself, whatever files the current folder holds."""
        return self.loader()
