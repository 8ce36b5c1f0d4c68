"""The line that says which columns were taken for what, for data that is read a chunk at a time."""

from dataclasses import dataclass, field

import pandas as pd

from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.design.columns import may_mean_day, role_of
from turgor.design.days import stated_days
from turgor.design.resolve import resolve
from turgor.io.tables.stack import stack_tables

_DATE_IN_NAME = "date in the file's name"


@dataclass
class DesignLine:
    """Keeps only the distinct rows of the columns that may state the design, so that it grows little."""

    choices: Choices
    tables: list[pd.DataFrame] = field(default_factory=list)

    def add(self, chunk: Samples) -> None:
        table = chunk.columns[[name for name in chunk.columns if role_of(name) or may_mean_day(name)]]
        dates_in_names = pd.Series("", table.index, "str")
        for days in stated_days(chunk.columns, chunk.ids):
            if days.name is None:
                dates_in_names = days
        self.tables.append(table.assign(**{_DATE_IN_NAME: dates_in_names}).drop_duplicates())

    def text(self) -> str:
        table = stack_tables(self.tables)
        names = table.pop(_DATE_IN_NAME).array
        return resolve(table, names, self.choices.after_selection(), need_days=False, quiet=True).describe()
