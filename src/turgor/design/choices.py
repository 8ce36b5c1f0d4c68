"""What the user has said about the design."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from turgor.core.errors import InputError
from turgor.design.dates import check_date_order

Where = str | Sequence[str] | None
"""One condition on the rows, such as `"day=3,4"`, or several that must all hold."""
Columns = str | Sequence[str] | None
"""One heading, or several: as a list, or separated by commas."""


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options that state a design. A role that none of them names is found by its heading."""

    plant: Columns = None
    plant_pattern: str | None = None
    day: str | None = None
    day_pattern: str | None = None
    date_order: str | None = None
    in_year: int | None = None
    where: Where = None
    treatment: str | None = None
    genotype: str | None = None
    block: Columns = None
    """From the outside in."""
    site: Columns = None
    row: str | None = None
    column: str | None = None
    tray: Columns = None
    batch: str | None = None
    within: Columns = None
    """Columns whose levels are analysed apart, such as species or sites."""

    def __post_init__(self) -> None:
        check_date_order(self.date_order)
        if self.in_year is not None and self.in_year not in range(1900, 2200):
            raise InputError(f"`in_year={self.in_year!r}` is no year. Give all four digits, such as 2024.")

    def after_patterns(self) -> Self:
        """For a table that already has the patterns' columns, which are called `plant` and `day`."""
        plant = self.plant
        if self.plant_pattern:
            source = self.pattern_source
            plant = ["plant" if name == source else name for name in as_list(self.plant)] or ["plant"]
        day = "day" if self.day_pattern else self.day
        return replace(self, plant=plant, plant_pattern=None, day=day, day_pattern=None)

    def after_selection(self) -> Self:
        """For rows that have been through a `Selection`."""
        return replace(self.after_patterns(), where=None)

    @property
    def pattern_source(self) -> str | None:
        """Of the columns that name the plant, the one in which its pattern is sought."""
        names = as_list(self.plant)
        for name in names:
            if name.casefold() == "plant":
                return name
        return names[-1] if names else None


def as_list(given: Columns, headings: Sequence[str] = ()) -> list[str]:
    """`"tray, pot"` as two names, unless it is one of `headings` as it stands."""
    if given is None:
        return []
    if isinstance(given, str):
        given = [given] if given in headings else given.split(",")
    elif not isinstance(given, Iterable):  # a number, such as a wavelength or a score
        given = [given]
    names = [str(name).strip() for name in given]
    return [name for name in names if name]
