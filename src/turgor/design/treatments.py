"""Which treatment is the control, and which rows can't be in the treatment that they name."""

import re

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.design.design import Design
from turgor.design.names import name_key

_CONTROL = re.compile(r"controls?|ctrl|ctl|ck|(well|fully)?(watered|irrigated)|ww|wet|normal")


def find_control(treatments: pd.Series, given: str | None) -> str | None:
    """The control as the column spells it. If none is given, the one treatment whose name says so."""
    names = [name for name in treatments.unique() if name]
    if given is None:
        found = [name for name in names if _CONTROL.fullmatch(re.sub(r"[\W_]", "", name.casefold()))]
        if len(found) != 1:
            return None
        note(f"{found[0]!r} is taken as the control. To use another, give `control=`.")
        return found[0]
    found = [name for name in names if name_key(name) == name_key(given)]
    if not found or len(names) < 2:
        raise InputError(
            f"The column {treatments.name!r} has {listing(names) or 'no entries'}. It needs the control ({given!r}) "
            "and at least one other treatment. Check `control=`."
        )
    return found[0]


def refuse_stray_treatments(design: Design) -> None:
    """Where each treatment has its own plant 1, most names are in several on one day. A few alone are typing slips."""
    column = design.column("treatment")
    if column not in design.numbered_within or column is None:
        return
    treatments = design.keys(column)
    others = [design.keys(name) for name in design.names if name != column]
    given = (treatments != "") & (design.plants >= 0)
    on_one_day = treatments.where(given).groupby([*others, design.days.numbers], dropna=False)
    in_several = on_one_day.transform("nunique")[given] > 1
    if in_several.any() and in_several.mean() <= 0.5:
        row = in_several.idxmax()
        day = f" on day {design.days.cells[row]}" if design.days.dated else ""
        raise InputError(
            f"The plant {design.names.iloc[row, 0]!r} has more than one treatment{day}. Correct its rows. If each "
            f"treatment numbers its own plants, give `plant='{design.plant_column},{column}'`."
        )
