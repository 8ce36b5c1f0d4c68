"""For `convert --average`: one row for each plant and day, with its mean spectrum and mean measurements."""

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import LOGGERS_BLANK
from turgor.core.progress import note
from turgor.core.samples import Samples
from turgor.core.wording import listing
from turgor.design.columns import heading_words, holds_names, may_mean_day, role_of
from turgor.design.design import Design
from turgor.spectra.prepare import averaged
from turgor.training.labels import holds_values, is_labelled, measured_values

# `averaged` has its own rules for these.
_SET_BY_AVERAGING = ["id", "scans", "datetime", "error_codes"]
# As the last word of a heading such as `leaf_no`, these mark a column whose numbers are no amounts.
_NUMBERING_WORDS = "id no nr num number name code barcode record scan spectrum obs comment notes"


def per_plant_and_day(samples: Samples, design: Design) -> Samples:
    if design.plant_column is None:
        raise InputError(
            f"`average=` needs each scan's plant, and no column names it ({listing(samples.columns)}). "
            "Give `plant=`, `plant='folder'`, or `plant_pattern=`, such as '^([^_]+)_'."
        )
    written = design.days.written()
    if design.days.dated and design.days.column != "datetime":
        samples = samples.with_column(design.days.column or "date", written)
    names = [cells for _, cells in design.names.items()]
    ids = names[0].str.cat([*names[1:], written], sep=" ").str.strip()
    groups = pd.factorize(design.plant_days().of_row)[0]
    result = averaged(
        samples, pd.Series(groups), ids.where(design.plants >= 0, pd.Series(samples.ids)), list(design.names)
    )

    others = design.others.drop(columns=_SET_BY_AVERAGING, errors="ignore")
    with_means, with_blanks = [], []
    for name in others.columns[others.groupby(groups).nunique().max() > 1]:
        if _is_measurement(others[name]):
            try:
                result = result.with_column(name, _means(others[name], groups))
                with_means.append(repr(name))
                continue
            except InputError as error:
                note(f"The column {name!r} is not averaged. {error}")
        levels = design.levels(name)
        by_group = levels.mask(levels == "").groupby(groups)
        agree = by_group.nunique() <= 1
        result = result.with_column(name, by_group.first().where(agree).fillna(""))
        if not agree.all():
            with_blanks.append(repr(name))

    per_day = "and day" if design.days.dated else "whatever the day"
    message = (
        f"Averaged {len(samples):,} scans into {len(result):,} spectra, one per {design.plant_column!r} {per_day}."
    )
    if with_means:
        message += f" The values of {listing(with_means)} are means too."
    if with_blanks:
        message += f" Where the scans differ in {listing(with_blanks)}, that cell is left empty."
    if with_means or with_blanks:
        message += (
            " If one of those tells days or plants apart, "
            "give it as `day=`, or beside the plants' as in `plant='box,plant'`."
        )
    note(message)
    return result


def _is_measurement(cells: pd.Series) -> bool:
    """Whether `train` would take it for a value, and its heading isn't that of a name or a time."""
    heading = str(cells.name)
    if role_of(heading) or holds_names(heading) or may_mean_day(heading):
        return False
    if set(_NUMBERING_WORDS.split()).intersection(heading_words(heading)[-1:]):
        return False
    return holds_values(cells[is_labelled(cells)])


def _means(cells: pd.Series, groups: np.ndarray) -> pd.Series:
    """As text, like the other columns, and blank for a group that has no measurement."""
    filled = cells[is_labelled(cells)]
    values = pd.Series(measured_values(filled), filled.index).reindex(cells.index)
    means = values.mask(values == LOGGERS_BLANK).groupby(groups).mean()
    return pd.Series(["" if np.isnan(mean) else f"{mean:.12g}" for mean in means], dtype="str")
