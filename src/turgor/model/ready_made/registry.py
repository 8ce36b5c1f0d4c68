"""Every ready-made model's record. Nothing heavy is imported here, so that listing them is quick."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turgor.core.modality import Kind
    from turgor.model.model import Model

# Each has a RECORD.
_MODULES = ("leaf_water", "wilt")


@dataclass(frozen=True)
class Source:
    """Data, weights or a simulator that a model was made from."""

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
    made_from: tuple[Source, ...]
    scores: tuple[Score, ...]
    limits: tuple[str, ...]
    """Where it fails and what it doesn't tell, as sentences, the most important first."""
    download_mb: int
    """What its first use downloads; 0 if it ships whole."""
    loader: str
    """The `module:function` that gives the Model."""

    def __repr__(self) -> str:
        return f"<turgor.ReadyMade {self.name!r} for {self.kind}: {self.predicts}>"

    def load(self) -> "Model":
        """The model itself, whatever files the current folder holds."""
        return resolve_name(self.loader)()


def models() -> dict[str, ReadyMade]:
    """List the ready-made models. Their names go wherever a model's file does.

    Returns:
        Each model's record by its name: what it `predicts`, what it was `made_from`, its `scores` and its `limits`.

    Example:
        >>> turgor.models()["leaf-water"].limits
        >>> turgor.load("leaf-water").predict("scans.csv")
    """
    records = (resolve_name(f"turgor.model.ready_made.{module}:RECORD") for module in _MODULES)
    return {record.name: record for record in records}


def named(model: str | Path) -> ReadyMade | None:
    """The ready-made model that `model` stands for. A file of the same name wins; a folder of photos doesn't."""
    return None if Path(model).is_file() else models().get(str(model))
