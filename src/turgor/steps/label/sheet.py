"""The sheet that labelling gives: each plant's values on each day, and its class where a rule was named."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from turgor.core.input_counts import InputCounts
from turgor.core.result import Result
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS
from turgor.io.tables.write import write_table


@dataclass(frozen=True, eq=False, repr=False)
class LabelSheet(Result):
    """A row per plant and day, with its values and any `stress`, or the `reason` why it has none."""

    table: pd.DataFrame
    input_counts: InputCounts
    """How many readings were read, used and refused. One is used if it is in a plant's mean."""

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def to_csv(self, path: str | Path) -> None:
        write_table(self.table, path)

    def counts(self) -> dict[str, int]:
        """The number of rows with each label, from least to most stressed."""
        found = self.table["stress"].value_counts() if "stress" in self.table else {}
        return {name: int(found[name]) for name in (*GAS_EXCHANGE_LABELS, *WATER_POTENTIAL_LABELS) if name in found}

    def __repr__(self) -> str:
        lacking = int(self.table["reason"].ne("").sum())
        counts = self.counts() | {"without a label": lacking}
        if "stress" not in self.table:
            counts = {"with values": len(self.table) - lacking, "without": lacking}
        said = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        return f"<turgor.{type(self).__name__}: {said}>"


def with_results(own: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Our columns keep their names, which scripts rely on; the user's make way."""
    taken = set(map(str.casefold, results))
    own = own.rename(columns={name: f"{name}_own" for name in own if name.casefold() in taken})
    return pd.concat([own, results], axis=1)
