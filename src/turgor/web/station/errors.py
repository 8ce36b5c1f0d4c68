"""Mistakes that get an answer of their own kind."""

from turgor.core.errors import InputError


class NotFound(InputError):
    pass


class OverLimit(InputError):
    pass


class WhichPlantColumn(InputError):
    """A table's rows may be of many plants, and no heading says which."""

    def __init__(self, file: str, columns: list[str]) -> None:
        super().__init__(
            f"{file}: no column is headed as the plant, so its rows may be of several. "
            "Name the column with `by=`, or name the plant and give `one_plant=true`."
        )
        self.columns = columns
