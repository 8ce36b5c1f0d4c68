"""Attaching a sheet, of labels or of a trial's plan, to the rows of the data by plant and day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.design.choices import Choices, as_list
from turgor.design.columns import (
    FILE,
    HEADINGS,
    Role,
    column_called,
    column_like,
    columns_like,
    is_label_sheet,
    key_for,
    role_of,
)
from turgor.design.dates import without_time
from turgor.design.days import day_columns, file_names, holds_dates, read_days, stated_days
from turgor.design.merging import merged
from turgor.design.names import name_keys, numbered, paired_keys
from turgor.design.patterns import extractor
from turgor.design.plants import CHANGING, LASTING, are_regions, find_plant_column, numbered_afresh
from turgor.design.sheet import Sheet
from turgor.design.traits import of_one_trait

# To suggest, where files' names hold the plants: the first, second or third part of the name, all of it, or a folder.
_USUAL_PATTERNS = (
    r"^([^_]+)_",
    r"^[^_]+_([^_.]+)",
    r"^[^_]+_[^_]+_([^_.]+)",
    r"^([^_]+_[^_.]+)",
    r"^([^-]+)-",
    r"^([^ ]+) ",
    r"^(.+)\.",
    r"([^/]+)/[^/]+$",
)
_NAMING_REGIONS = (
    "With `plant_pattern=`, a plant in a region is named by what the pattern finds and then the region, as in 'T1 A1'. "
    "Give the sheet a column 'plant' with the data's names, and leave out `plant=`."
)
_YEAR = r"((?:19|20)\d\d)"


@dataclass(frozen=True, eq=False)
class _Key:
    """One of the things that a row of the data and a row of the sheet must agree in."""

    sheet_column: str
    in_data: pd.Series
    in_sheet: pd.Series
    description: str


def attach_sheet(
    table: pd.DataFrame, ids: Sequence[str], sheet: Sheet, choices: Choices
) -> tuple[pd.DataFrame, Choices]:
    """The table with the sheet's columns, blank where no row matches, and the choices as they apply to it.

    `choices.plant` and `choices.day` may name a column of either side. The other side's is found by its heading.
    """
    sheet = replace(sheet, table=of_one_trait(sheet.table, sheet.name, choices))
    _require_named_columns(table, sheet, choices)
    plant_pairs = _plant_columns(table, ids, sheet, choices)
    sheet_plant = next(iter(plant_pairs))
    listed = sheet.table[name_keys(sheet.table[sheet_plant]) != ""].drop_duplicates()
    sheet = replace(sheet, table=listed.reset_index(drop=True))

    keys = [_names_as_key("plant", cells, sheet.table[column]) for column, cells in plant_pairs.items()]
    day_key = _day_key(table, ids, sheet, choices, keys)
    if day_key:
        keys.append(day_key)
    keys += _enclosing_keys(table, ids, sheet, choices, keys, day_key)

    plants = plant_pairs[sheet_plant]
    rows = _matching_rows(keys, day_key, plants, sheet, _advice_for_regions(table, ids))
    _refuse_rows_for_several_plants(table, rows, keys, day_key, sheet, choices)
    if day_key is None:
        _refuse_other_years(table, ids, rows, plants, sheet, choices)
    unmatched = np.flatnonzero(rows < 0)
    if len(unmatched) and len(ids):
        note(f"These inputs have no row in {sheet.name}: {listing(ids[row] for row in unmatched.tolist())}.")

    added = sheet.table.reindex(rows).fillna("").reset_index(drop=True)
    for column, cells in plant_pairs.items():
        added[column] = added[column].where(rows >= 0, cells)
    day_column = day_key.sheet_column if day_key else None
    joined = merged(table, added, list(plant_pairs), day_column, sheet, choices)
    return joined, replace(choices, plant=list(plant_pairs))


def _require_named_columns(table: pd.DataFrame, sheet: Sheet, choices: Choices) -> None:
    headings = [*table, *sheet.table]
    named = [("plant", name) for name in as_list(choices.plant, headings)]
    if choices.day:
        named.append(("day", choices.day))
    for option, name in named:
        if not column_called([*headings, "id"], name):
            raise InputError(
                f"`{option}={name!r}`: neither {sheet.name} nor the data has that column. "
                f"{sheet.name} has {listing(sheet.table)}."
            )


def _plant_columns(table: pd.DataFrame, ids: Sequence[str], sheet: Sheet, choices: Choices) -> dict[str, pd.Series]:
    """Each of the sheet's columns that name the plant, with the data's cells that go with it."""
    only_row_numbers = all(name.isdecimal() for name in ids)
    if not only_row_numbers and not column_called(table, "id"):
        table = table.assign(id=pd.Series(ids, table.index, "str"))
    pairs = {}
    for name in as_list(choices.plant, [*table, *sheet.table]) or [""]:
        in_sheet = column_called(sheet.table, name) if name else None
        in_sheet = in_sheet or _sheet_plant_column(sheet, _advice_for_regions(table, ids))
        in_data = column_called(table, name) if name else None
        if in_data is None and column_like([in_sheet], FILE):
            raise InputError(f"{sheet.name} lists files, not plants. Give it as the data, and not as a sheet.")
        in_data = in_data or column_called(table, in_sheet) or find_plant_column(table)
        if in_data is None or table[in_data].eq("").all():
            if column_like(sheet.table, FILE) and not name:
                raise InputError(f"{sheet.name} lists files. Give it as the data, and not as a sheet.")
            raise InputError(
                f"No column of the data names the plants of {sheet.name} "
                f"({listing(sheet.table[in_sheet].unique(), 4)}). {_advice(table, ids, sheet.table[in_sheet])}"
            )
        pairs[in_sheet] = table[in_data]
    return pairs


def _advice_for_regions(table: pd.DataFrame, ids: Sequence[str]) -> str:
    return _NAMING_REGIONS if are_regions(table, ids) else ""


def _sheet_plant_column(sheet: Sheet, advice: str) -> str:
    first = sheet.table.columns[0]
    # `turgor label` writes the plant first and then the day, whatever the user calls them.
    if is_label_sheet(sheet.table) and first not in [*day_columns(sheet.table), "stress"]:
        return first
    column = find_plant_column(sheet.table) or column_like(sheet.table, ["id", *FILE])
    if column is None:
        advice = advice or "Name it with `plant=`."
        raise InputError(f"{sheet.name}: found no column of plants among {listing(sheet.table)}. {advice}")
    return column


def _advice(table: pd.DataFrame, ids: Sequence[str], known: pd.Series) -> str:
    """The option that would match the most rows. It is only suggested, since a camera's counter can match too."""
    candidates = {f"plant={name!r}": table[name] for name in table if table[name].dtype == "str"}
    files = file_names(table, ids)
    for pattern in _USUAL_PATTERNS:
        candidates[f"plant_pattern='{pattern}'"] = name_keys(files, extractor(pattern, "plant"))
    matches = {}
    for option, cells in candidates.items():
        keys, known_keys = paired_keys(cells, known)
        matches[option] = int((keys.isin(known_keys) & (keys != "")).sum())
    best = max(matches, key=lambda option: matches[option])
    if matches[best]:
        return f"With `{best}`, {matches[best]:,} of {len(table):,} rows would find theirs: give that if it is right."
    return (
        f"Give `plant=`. If names such as {files.iloc[0]!r} hold the plant, give `plant_pattern=`, "
        "such as '^([^_]+)_' for a name's start up to an underscore."
    )


def _names_as_key(role: Role, in_data: pd.Series, in_sheet: pd.Series) -> _Key:
    description = repr(in_sheet.name)
    if in_data.name != in_sheet.name:
        description += f" with {in_data.name!r}"
    return _Key(str(in_sheet.name), *paired_keys(in_data, in_sheet, key_for(role)), description)


def _day_key(table: pd.DataFrame, ids: Sequence[str], sheet: Sheet, choices: Choices, keys: list[_Key]) -> _Key | None:
    """The days of both sides must be of one kind: dates, or a trial's day numbers."""
    others = sheet.table.drop(columns=[key.sheet_column for key in keys])
    in_sheet = day_columns(others)
    if not in_sheet and is_label_sheet(others) and "leaves" in others:
        in_sheet = [others.columns[0]]
    named_in_sheet = column_called(others, choices.day) if choices.day else None
    if named_in_sheet:
        in_sheet = [named_in_sheet]

    named_in_data = column_called(table, choices.day) if choices.day else None
    if named_in_data:
        in_data = [table[named_in_data]]
    else:
        in_data = stated_days(table, ids)
        same_headings = [column_called(table, name) for name in in_sheet]
        stated = [cells.name for cells in in_data]
        in_data = [table[name] for name in same_headings if name and name not in stated] + in_data

    pairs = [(cells, others[name]) for cells in in_data for name in in_sheet]
    pairs = [(ours, theirs) for ours, theirs in pairs if holds_dates(ours) == holds_dates(theirs)]
    if pairs:
        same_named = [pair for pair in pairs if str(pair[0].name).casefold() == str(pair[1].name).casefold()]
        return _days_as_key(*(same_named or pairs)[0], sheet, choices)
    if in_sheet and (in_data or named_in_sheet or _repeated(keys).any()):
        data_has = "no day, in a column, header or EXIF"
        if in_data:
            data_has = f"days such as {max(in_data[0])!r} in {read_days(in_data[0], choices).place}"
        raise InputError(
            f"{sheet.name} has days such as {others[in_sheet[0]].iloc[0]!r} in {in_sheet[0]!r}, but the data has "
            f"{data_has}. Both need dates, or both trial days. "
            "For a sheet that holds on every day, leave the days out of it."
        )
    if in_sheet:
        note(f"The data has no days, so {in_sheet[0]!r} in {sheet.name} plays no part in the join.")
    return None


def _days_as_key(in_data: pd.Series, in_sheet: pd.Series, sheet: Sheet, choices: Choices) -> _Key:
    days = read_days(in_data, choices)
    try:
        sheet_keys = read_days(in_sheet, choices).join_keys()
    except InputError as error:
        raise InputError(f"{sheet.name}: {error}") from None
    description = repr(in_sheet.name)
    if in_data.name != in_sheet.name:
        description += f" with {days.place}"
    return _Key(str(in_sheet.name), days.join_keys(), sheet_keys, description)


def _enclosing_keys(
    table: pd.DataFrame, ids: Sequence[str], sheet: Sheet, choices: Choices, keys: list[_Key], day_key: _Key | None
) -> list[_Key]:
    """The blocks, trays and the like that both sides have, and that either needs to tell its plants apart."""
    rest_of_sheet = sheet.table.drop(columns=[key.sheet_column for key in keys])
    shared: dict[Role, _Key] = {}
    for role in (*LASTING, *CHANGING):
        named = getattr(choices, role, None)
        in_data = _role_column(table, role, named)
        in_sheet = _role_column(rest_of_sheet, role, named)
        if in_data and in_sheet:
            shared[role] = _names_as_key(role, table[in_data], sheet.table[in_sheet])

    plant_keys = [key for key in keys if key is not day_key]
    needed_by_data = _roles_that_tell_plants_apart(
        names=[key.in_data for key in plant_keys],
        # They only need to be told apart here, so their order doesn't matter.
        days=day_key.in_data if day_key else name_keys(_day_cells(table, ids, choices), without_time),
        cells_by_role={role: key.in_data for role, key in shared.items()},
    )
    needed_by_sheet = _roles_that_tell_plants_apart(
        names=[key.in_sheet for key in plant_keys],
        days=day_key.in_sheet if day_key else pd.Series("", sheet.table.index),
        cells_by_role={role: key.in_sheet for role, key in shared.items()},
    )
    # Each batch is a trial of its own, and one year's label says nothing of the next.
    needed = {*needed_by_data, *needed_by_sheet, "batch", "year"}
    return [key for role, key in shared.items() if role in needed]


def _roles_that_tell_plants_apart(
    names: list[pd.Series], days: pd.Series, cells_by_role: dict[Role, pd.Series]
) -> tuple[str, ...]:
    """Such as `block`, where each block has its own plant 1."""
    plants = numbered(names, (names[0] != "").to_numpy())
    table = pd.DataFrame(cells_by_role, names[0].index)
    _, roles = numbered_afresh(plants, pd.factorize(days)[0], table, {role: [role] for role in cells_by_role})
    return roles


def _day_cells(table: pd.DataFrame, ids: Sequence[str], choices: Choices) -> pd.Series:
    named = column_called(table, choices.day) if choices.day else None
    places = [table[named]] if named else stated_days(table, ids)
    return places[0] if places else pd.Series("", table.index, "str")


def _role_column(table: pd.DataFrame, role: Role, named: object) -> str | None:
    column = column_called(table, named) if isinstance(named, str) else None
    filled = (name for name in columns_like(table, HEADINGS[role]) if table[name].ne("").any())
    return column or next(filled, None)


def _repeated(keys: list[_Key]) -> np.ndarray:
    return pd.MultiIndex.from_arrays([key.in_sheet for key in keys]).duplicated()


def _matching_rows(keys: list[_Key], day_key: _Key | None, plants: pd.Series, sheet: Sheet, advice: str) -> np.ndarray:
    """For each row of the data, its row of the sheet or -1."""
    in_data = pd.MultiIndex.from_arrays([key.in_data for key in keys])
    in_sheet = pd.MultiIndex.from_arrays([key.in_sheet for key in keys])
    data_names = _spelt_out(plants, day_key.in_data if day_key else None)
    sheet_names = _spelt_out(sheet.table[keys[0].sheet_column], day_key.in_sheet if day_key else None)
    usable = np.flatnonzero(day_key.in_sheet != "") if day_key else np.arange(len(in_sheet))

    repeated = usable[in_sheet[usable].duplicated()]
    if len(repeated):
        raise InputError(
            f"{sheet.name} has more than one row for {sheet_names[repeated[0]]}, so joining it would multiply the rows "
            "of the data. Keep one row for each plant and day: `turgor label` averages replicates. If a column of "
            "both tells those rows apart, give it as `day=`, or beside the plants' as in `plant='box,plant'`."
        )
    # get_indexer gives -1 for no match, which picks the -1 at the end.
    rows = np.append(usable, -1)[in_sheet[usable].get_indexer(in_data)]

    how = " and ".join(key.description for key in keys)
    data_left = data_names[rows < 0].unique()
    sheet_left = sheet_names[np.setdiff1d(usable, rows)].unique()
    if (rows < 0).all():
        advice = advice or "Or give `plant=`, `plant_pattern=` or `day=`."
        raise InputError(
            f"No row of {sheet.name} matches the data by {how}. The sheet has {listing(sheet_left, 4)}; the data has "
            f"{listing(data_left, 4)}. Check the names and the clocks. {advice}"
        )
    note(f"Matched {(rows >= 0).sum():,} of {len(rows):,} inputs to {sheet.name} by {how}.")
    if len(data_left):
        note(f"The sheet has no row for {listing(data_left)}.")
    if len(sheet_left):
        note(f"The data has nothing for {listing(sheet_left)}, of the sheet.")
    return rows


def _refuse_rows_for_several_plants(
    table: pd.DataFrame, rows: np.ndarray, keys: list[_Key], day_key: _Key | None, sheet: Sheet, choices: Choices
) -> None:
    """Where each site has its own tree 1, a sheet that names no site can't tell whose label it holds."""
    plant_key = keys[0]
    if role_of(plant_key.sheet_column) not in ("plant", "plot"):
        return
    # A sheet with no days, such as a trial's plan, may well hold for several years.
    roles: list[Role] = ["site", "block", "year"] if day_key else ["site", "block"]
    for role in roles:
        column = _role_column(table, role, getattr(choices, role, None))
        if column is None:
            continue
        levels = name_keys(table[column])
        levels = levels.where((levels != "") & (rows >= 0))
        is_shared = levels.groupby(rows).transform("nunique") > 1
        if is_shared.any():
            plant = sheet.table[plant_key.sheet_column].iloc[rows[is_shared.argmax()]]
            raise InputError(
                f"The data has {plant!r} in more than one {column!r}, and {sheet.name} doesn't say which it means. "
                f"Give the sheet a column {column!r} too."
            )


def _refuse_other_years(
    table: pd.DataFrame, ids: Sequence[str], rows: np.ndarray, plants: pd.Series, sheet: Sheet, choices: Choices
) -> None:
    """A sheet's year may be the one that its labels hold for, or that of planting or of a season over New Year."""
    column = _role_column(sheet.table, "year", None)
    if column is None or _role_column(table, "year", None):
        return
    in_data = read_days(_day_cells(table, ids, choices), choices).names().str.extract(_YEAR, expand=False)
    in_sheet = sheet.table[column].str.extract(_YEAR, expand=False).reindex(rows).set_axis(table.index)
    differs = in_data.notna() & in_sheet.notna() & (in_data != in_sheet)
    if differs.any():
        row = differs.idxmax()
        raise InputError(
            f"{sheet.name} has {plants[row]!r} in {in_sheet[row]}, but the data has it in {in_data[row]}. If the sheet "
            f"holds for every year, remove its column {column!r}. If not, give only the data of its year."
        )


def _spelt_out(plants: pd.Series, days: pd.Series | None) -> pd.Series:
    names = plants.replace("", "an unknown plant")
    return names if days is None else names + " on " + days.replace("", "an unknown day")
