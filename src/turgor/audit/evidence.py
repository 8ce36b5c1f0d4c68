"""How a finding names rows. Findings are stored in model files, so their lists are short and hold no paths."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from turgor.core.wording import file_name, listing, short_names
from turgor.design.names import group_key, name_keys

LISTED = 50
"""The most ids in a finding's evidence or remedy."""
_IN_A_SENTENCE = 5
# A condition has no way to quote a comma, and a shell would act on most other marks.
_PLAIN_ID = re.compile(r"\w[\w .:/+-]*")


def short_ids(ids: Sequence[str], rows: np.ndarray) -> list[str]:
    """The ids of the first of `rows`, without their folders unless those tell two files apart."""
    listed = [ids[row] for row in rows[:LISTED]]
    names = tuple(file_name(name) for name in listed)
    # `endswith` first, since this is asked many times of all the ids.
    namesakes = list({name for name in ids if name.endswith(names) and file_name(name) in names} | set(listed))
    if len(namesakes) == len(set(names)):
        return list(names)
    with_folders = dict(zip(namesakes, short_names(namesakes), strict=True))
    return [with_folders[name] for name in listed]


def first_few(names: Sequence[str], total: int | None = None) -> str:
    """Such as `a, b, c, d, e and 3 more`."""
    return listing(names, _IN_A_SENTENCE, total)


def ids_in_words(ids: Sequence[str], rows: np.ndarray) -> str:
    noun = "id" if len(rows) == 1 else "ids"
    return f"{noun} {first_few(short_ids(ids, rows), len(rows))}"


def rows_evidence(ids: Sequence[str], rows: np.ndarray) -> dict:
    return {"rows": len(rows), "ids": short_ids(ids, rows)}


def how_to_leave_out(ids: Sequence[str], rows: np.ndarray) -> str:
    """A sentence with the `where=` that leaves out `rows`, and no other row."""
    listed = rows[:LISTED]
    # The folder is needed only where two files have one name, as wet/1.jpg and dry/1.jpg do.
    for names in ([file_name(name) for name in ids], list(ids)):
        keys = name_keys(pd.Series(names, dtype="str"), group_key)
        chosen = list(dict.fromkeys(names[row] for row in listed))
        fits_no_other_row = not keys.drop(rows).isin(keys[listed]).any()
        if fits_no_other_row and all(_PLAIN_ID.fullmatch(name) for name in chosen):
            option = f"`where='id!={','.join(chosen)}'`"
            if len(rows) > LISTED:
                return f"To leave the first {LISTED} out, give {option}."
            return f"To leave {'it' if len(rows) == 1 else 'them'} out, give {option}."
    return "To leave rows out, mark them in a column, and select by it, as in `where='quality!=bad'`."
