"""The sheet of labels that each of the papers' rules gives."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS
from turgor.io.tables.write import write_table


@dataclass(frozen=True, eq=False, repr=False)
class LabelSheet:
    """A row per plant and day, with its `stress` or the `reason` why it has none."""

    table: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def to_csv(self, path: str | Path) -> None:
        write_table(self.table, path)

    def counts(self) -> dict[str, int]:
        """The number of rows with each label, from least to most stressed."""
        found = self.table["stress"].value_counts()
        return {name: int(found[name]) for name in (*GAS_EXCHANGE_LABELS, *WATER_POTENTIAL_LABELS) if name in found}

    def __repr__(self) -> str:
        counts = self.counts() | {"without a label": int(self.table["stress"].eq("").sum())}
        return f"<{type(self).__name__}: {', '.join(f'{count:,} {name}' for name, count in counts.items() if count)}>"

    def _repr_html_(self) -> str:
        from turgor.reports import notebook

        return notebook.html(self)


def with_results(own: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Our columns keep their names, which scripts rely on; the user's make way."""
    taken = set(map(str.casefold, results))
    own = own.rename(columns={name: f"{name}_own" for name in own if name.casefold() in taken})
    return pd.concat([own, results], axis=1)
