"""What both kinds of label share: one row per plant and day, with the user's own columns."""

from collections.abc import Sequence

import pandas as pd

from turgor.spectra.bands import find_bands


def band_columns(header: Sequence[str]) -> list[str]:
    """Those of spectra that share a table with the measurements. They have no place among labels."""
    bands = find_bands("The table", header)
    return [header[column] for column in bands.columns] if bands and len(bands.columns) > 20 else []


def shared_columns(rows: pd.DataFrame, groups: pd.Series, leading: list[str]) -> pd.DataFrame:
    """A row per group: `leading`, then every other column that is the same for all the rows of each group."""
    grouped = rows.groupby(groups, sort=True)
    same = [
        name for name in rows if name not in leading and rows[name].ne("").any() and grouped[name].nunique().max() == 1
    ]
    return grouped[[*leading, *same]].first().reset_index(drop=True)


def with_results(own: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Our columns keep their names, which scripts rely on; the user's make way."""
    taken = set(map(str.casefold, results))
    own = own.rename(columns={name: f"{name}_own" for name in own if name.casefold() in taken})
    return pd.concat([own, results], axis=1)
