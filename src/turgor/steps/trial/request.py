"""What the user asked of `trial`."""

from dataclasses import dataclass

from turgor.design.choices import Choices
from turgor.io.tables.table import TableSource
from turgor.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields are the keywords of `trial`."""

    choices: Choices
    sheet: TableSource | None
    control: str | None
    rank: str | None
    better: str | None
    start: str | None
    values: list[str]
    measures: bool
    model: Model | None
    new_plants: bool
