"""Joining a sheet of labels to spectra or photos, by plant and day."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from turgor.core.design import name_key, name_keys
from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples
from turgor.core.wording import listing
from turgor.io.days import day_columns, day_keys, find_days, holds_dates, possible_days, read_days
from turgor.io.design import file_names, namesakes, paired_keys, pattern_columns
from turgor.io.pooling import factor_columns
from turgor.io.tables.keys import BATCH, GROUPS, PLANT, column_called, column_like
from turgor.io.tables.table import TableSource, distinct, read_table

Found = tuple[pd.Series, str]
"""A text for each sample, and where it came from."""


def join_labels(
    samples: Samples,
    labels: TableSource,
    *,
    plant: str | None = None,
    day: str | None = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    target: str | None = None,
) -> tuple[Samples, str]:
    """The samples with the sheet's columns, blank where no row matches, and the name of their plant column.

    `plant` and `day` name a column of the sheet, of the samples or of both; the other side is worked out.
    """
    table, sheet = read_table(labels), str(labels) if isinstance(labels, str | PathLike) else "the label sheet"
    for option, name in (("`plant=`", plant), ("`day=`", day)):
        if name and not column_called([*table, *samples.columns], name):
            raise InputError(
                f"{option} {name}: neither {sheet} nor the data has that column. {sheet} has {listing(table)}."
            )
    patterned = pattern_columns(
        samples.columns, samples.ids, plant=plant, plant_pattern=plant_pattern, day=day, day_pattern=day_pattern
    )
    if day_pattern:
        samples = samples.with_column("day", patterned["day"])
    sheet_plant, (plants, plant_place) = _plants(samples, table, sheet, plant, patterned.get("plant"))
    table = table[table[sheet_plant] != ""].reset_index(drop=True)
    keys, sheet_keys = (key.to_frame("plant") for key in paired_keys(plants, table[sheet_plant]))
    how = _paired("plant", sheet_plant, plant_place)
    sheet_day = None
    repeats = bool(sheet_keys.duplicated().any())
    if days := _days(samples, table.drop(columns=sheet_plant), sheet, day, patterned.get("day"), repeats):
        sheet_day, sample_days = days[0], read_days(days[1], date_order)
        try:
            sheet_keys["day"] = day_keys(read_days(table[sheet_day], date_order))
        except InputError as error:
            raise InputError(f"{sheet}: {error}") from None
        keys["day"] = day_keys(sample_days)
        how += f" and {_paired('day', sheet_day, sample_days.place)}"
        dated = sheet_keys["day"] != ""
        table, sheet_keys = table[dated].reset_index(drop=True), sheet_keys[dated].reset_index(drop=True)
    renumbered = namesakes(samples.columns, keys["plant"].to_numpy(), np.asarray(keys.get("day", keys["plant"])))
    for group in GROUPS:
        ours, theirs = column_like(samples.columns, [group]), column_like(table, [group])
        if ours and theirs and (sheet_keys.duplicated().any() or group in BATCH or ours in renumbered):
            keys[theirs], sheet_keys[theirs] = name_keys(samples.columns[ours]), name_keys(table[theirs])
            how += f" and {theirs!r}"
    settled = {sheet_plant, sheet_day, column_called(table, target or "stress")}
    for theirs in factor_columns(table.drop(columns=list(settled - {None}))):
        if (ours := column_called(samples.columns, theirs)) and not column_like([theirs], GROUPS):
            own, listed = paired_keys(samples.columns[ours], table[theirs])
            if _tells_apart(keys, own, sheet_keys, listed):
                keys[f"by {theirs}"], sheet_keys[f"by {theirs}"] = own, listed
                how += f" and {theirs!r}"
    if (twice := sheet_keys.duplicated()).any():
        advice = "Keep one row for each plant and day" if days else "If its rows are days, name that column with `day=`"
        raise InputError(
            f"{sheet} has more than one row for {_names(sheet_keys[twice][:1], table[sheet_plant])[0]}, so joining it "
            f"would multiply the rows of the data. {advice}. `turgor label` averages replicates."
        )

    rows = pd.MultiIndex.from_frame(sheet_keys).get_indexer(pd.MultiIndex.from_frame(keys))
    ours_left = _names(keys[rows < 0], plants)
    theirs_left = _names(sheet_keys.drop(index=rows[rows >= 0]), table[sheet_plant])
    if (rows < 0).all():
        raise InputError(
            f"No row of {sheet} matches the data by {how}. The sheet has {listing(theirs_left, 4)}; the data has "
            f"{listing(ours_left, 4)}. Check the names and the clocks, or give `plant=`, `plant_pattern=` or `day=`."
        )
    note(f"Matched {(rows >= 0).sum():,} of {len(samples):,} {samples.kind} to {sheet} by {how}.")
    if ours_left:
        unmatched = [name for name, row in zip(samples.ids, rows, strict=True) if row < 0]
        note(f"The sheet has no row for {listing(ours_left)}. That leaves unlabelled: {listing(unmatched)}.")
    if theirs_left:
        note(f"{len(theirs_left):,} rows of the sheet have no {samples.kind}: {listing(theirs_left)}.")
    added = table.reindex(rows).fillna("").reset_index(drop=True)
    added[sheet_plant] = added[sheet_plant].where(rows >= 0, plants)
    return replace(samples, columns=_merged(samples.columns, added, sheet_plant, sheet_day)), sheet_plant


def _plants(
    samples: Samples, table: pd.DataFrame, sheet: str, name: str | None, patterned: pd.Series | None
) -> tuple[str, Found]:
    # `turgor label` writes the plant first, whatever the user calls it.
    first = table.columns[0] if {"reason", "flags"} <= set(table) else None
    first = None if first in [*day_columns(table), "stress"] else first
    column = (name and column_called(table, name)) or first or column_like(table, [*PLANT, "id|file(name)?"])
    if column is None:
        raise InputError(f"{sheet}: found no column of plants among {listing(table)}. Name it with `plant=`.")
    if patterned is not None:
        return column, (patterned, "the pattern")
    if name and (own := column_called(samples.columns, name)):
        return column, (samples.columns[own], f"the column {own!r}")
    if column_like([column], ["file(name)?"]):
        raise InputError(f"{sheet} lists files, not plants. Give it as the data, without `labels=`.")
    if (found := _plants_among(samples, table[column], column)) is None:
        raise InputError(
            f"The plants of {sheet} ({listing(table[column].unique(), 4)}) are in no column, folder or name of the "
            f"data ({listing(samples.ids, 3)}). Give `plant=`, or `plant_pattern=`, such as '^([^_]+)_' for a name's "
            "start up to an underscore."
        )
    return column, found


def _plants_among(samples: Samples, known: pd.Series, column: str) -> Found | None:
    """Wherever the samples name the `known` plants, which another table has in `column`."""
    named = column_called(samples.columns, column) or column_like(samples.columns, PLANT)
    if named and samples.columns[named].ne("").any():
        return samples.columns[named], f"the column {named!r}"
    found = []
    for plants, place in _hiding_places(samples, known):
        keys, known_keys = paired_keys(plants, known)
        if (matched := keys.isin(known_keys) & (keys != "")).any():
            found.append((keys.where(matched), plants, place))
    found.sort(key=lambda candidate: -candidate[0].count())
    for keys, _, place in found[1:]:
        if keys.count() * 2 > found[0][0].count() and (keys != found[0][0])[keys.notna() & found[0][0].notna()].any():
            raise InputError(
                f"The plant could be in {found[0][2]} or in {place}, and they disagree. "
                "Say which with `plant=` or `plant_pattern=`."
            )
    return found[0][1:] if found else None


def _hiding_places(samples: Samples, known: pd.Series) -> Iterator[Found]:
    paths = [PurePosixPath(name.replace("\\", "/")) for name in file_names(samples.columns, samples.ids).tolist()]
    for name in ("folder", "comment"):
        if name in samples.columns:
            yield samples.columns[name], f"the {name}s"
    for depth in range(2, min(max(len(path.parts) for path in paths), 6) + 1):
        yield (
            pd.Series(
                ["".join(path.parts[-depth:][:1]) if len(path.parts) >= depth else "" for path in paths], dtype="str"
            ),
            "the folders",
        )
    if samples.ids != tuple(map(str, range(1, len(samples) + 1))):  # Row numbers are nobody's names.
        yield (
            pd.Series([path.stem if path.suffix[1:].isalpha() else path.name for path in paths], dtype="str"),
            "the names",
        )
    # A bare number in a file's name is as likely a counter as a plant, so only names with a letter are sought.
    lettered = [name for name in known.unique() if re.search(r"[^\W\d_]", name)]
    spellings = {_words(spelling): name for name in lettered for spelling in (name, name_key(name))}
    longest = max(map(len, spellings), default=0)
    yield pd.Series([_sought(_words(path.name), spellings, longest) for path in paths], dtype="str"), "the file names"


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def _sought(words: tuple[str, ...], plants: dict[tuple[str, ...], str], longest: int) -> str:
    """The one plant whose name stands whole among the words. P1 is not in P10_leaf2, and P1_a outranks P1."""
    for length in range(longest, 0, -1):
        if hits := {
            plants[run] for at in range(len(words)) if (run := words[at : at + length]) in plants and len(run) == length
        }:
            return hits.pop() if len(hits) == 1 else ""
    return ""


def _days(
    samples: Samples, table: pd.DataFrame, sheet: str, name: str | None, patterned: pd.Series | None, repeats: bool
) -> tuple[str, pd.Series] | None:
    """The sheet's day column and the samples' days, of one kind: both dates, or both trial days."""
    files = file_names(samples.columns, samples.ids)
    theirs, ours = day_columns(table), list(possible_days(samples.columns, files))
    if (plainest := find_days(samples.columns, files)) is not None:
        ours[0] = plainest
    if not theirs and {"reason", "flags", "leaves"} <= set(table):
        theirs = [table.columns[0]]
    if name and (column := column_called(table, name)):
        theirs = [column]
    for column in [name] if name and column_called(samples.columns, name) else reversed(theirs):
        if own := column_called(samples.columns, column):
            ours = [samples.columns[own], *([] if column == name else ours)]
    if patterned is not None:
        ours = [patterned]
    for days in ours:
        for column in sorted(theirs, key=lambda column: column.casefold() != str(days.name).casefold()):
            if holds_dates(table[column]) == holds_dates(days):
                return column, days
    if name or patterned is not None or (theirs and (ours or repeats)):
        sheet_has = f"days such as {table[theirs[0]].iloc[0]!r} in {theirs[0]!r}" if theirs else "no days"
        data_has = (
            f"days such as {max(ours[0])!r} in {read_days(ours[0]).place}"
            if ours
            else "no day, in a column, header or EXIF"
        )
        raise InputError(
            f"{sheet} has {sheet_has}, but the data has {data_has}. Both need dates, or both trial days. "
            "For labels that hold on every day, leave the days out of the sheet."
        )
    if theirs:
        note(f"The data has no days, so {theirs[0]!r} in {sheet} plays no part in the join.")
    return None


def _tells_apart(keys: pd.DataFrame, own: pd.Series, sheet_keys: pd.DataFrame, listed: pd.Series) -> bool:
    """Whether a column that both sides have, of unknown meaning, parts rows that would otherwise match each other."""
    data, sheet = (
        pd.MultiIndex.from_frame(each.assign(level=cells)).unique()
        for each, cells in ((keys, own), (sheet_keys, listed))
    )
    if sheet.droplevel(-1).has_duplicates:
        return bool(sheet.isin(data).any())
    measured = sheet[sheet.droplevel(-1).isin(data.droplevel(-1))]
    return bool(data.droplevel(-1).has_duplicates and len(measured) and measured.isin(data).all())


def _paired(role: str, column: str, place: str) -> str:
    if place != f"the column {column!r}":
        return f"{role} ({column!r} with {place})"
    return role if column.casefold() == role else f"{role} ({column!r})"


def _names(keys: pd.DataFrame, plants: pd.Series) -> list[str]:
    keys = keys.drop_duplicates()
    days = keys["day"].map(lambda day: f" on {day or 'an unknown day'}") if "day" in keys else ""
    return list(plants[keys.index].replace("", "an unknown plant") + days)


def _merged(own: pd.DataFrame, added: pd.DataFrame, plant: str, day: str | None) -> pd.DataFrame:
    """Where both have a column, the sheet's keeps the name: it is the one that the user means as the target."""
    for name in added:
        if (same := column_called(own, name)) is None:
            continue
        if name != plant and name in (day, "id", "datetime"):
            added = added.drop(columns=name)
        elif name == plant or _agree(own[same], added[name])[added[name] != ""].all():
            own = own.drop(columns=same)
        else:
            own = own.rename(columns={same: (renamed := distinct([*own, f"{same}_in_data"])[-1])})
            note(f"The data and the sheet disagree in {name!r}. The data's own column is now {renamed!r}.")
    return pd.concat([own, added], axis=1)


def _agree(left: pd.Series, right: pd.Series) -> pd.Series:
    """A spreadsheet saves 15.0 as 15."""
    return (left == right) | (pd.to_numeric(left, errors="coerce") == pd.to_numeric(right, errors="coerce"))
