"""The ready-made models by name."""

from pathlib import Path

from turgor.ready_made import leaf_water, wilt
from turgor.ready_made.record import ReadyMade


def models() -> dict[str, ReadyMade]:
    """List the ready-made models. Their names go wherever a model's file does.

    Returns:
        Each model's record by its name: what it `predicts`, what it was `made_from`, its `scores` and its `limits`.

    Example:
        >>> turgor.models()["leaf-water"].limits
        >>> turgor.load("leaf-water").predict("scans.csv")
    """
    return {record.name: record for record in (leaf_water.RECORD, wilt.RECORD)}


def named(model: str | Path) -> ReadyMade | None:
    """The ready-made model that `model` stands for. A file of the same name wins; a folder of photos doesn't."""
    if Path(model).is_file():
        return None
    return models().get(str(model))
