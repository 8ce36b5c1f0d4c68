"""A sheet of labels, or a trial's plan."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Sheet:
    table: pd.DataFrame
    """Text, with a row for each plant, or for each plant and day."""
    name: str
    """For messages."""
