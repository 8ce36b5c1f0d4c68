"""Which plant and which day each spectrum or photo belongs to: from a column, a folder or the file's name."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.io.tables.dates import is_date
from turgor.io.tables.keys import PLANT, column_called, column_like, day_columns, paired_keys

Found = tuple[pd.Series, str]
"""A text for each sample, and where it came from."""

_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")


def file_names(samples: Samples) -> pd.Series:
    column = column_like(samples.columns, ["file(name)?"])
    return samples.columns[column] if column else pd.Series(samples.ids, dtype="str")


def plants_by_pattern(samples: Samples, pattern: str) -> Found:
    plants = plant_names(samples, pattern)
    if plants.eq("").all():
        raise InputError(
            f"`plant_pattern={pattern!r}` fits none of the names, such as {file_names(samples)[0]!r}. Check it."
        )
    return plants, "the file names"


def plant_names(samples: Samples, pattern: str) -> pd.Series:
    """The pattern's group called `plant`, its first group or all of it; sought in the file's name, then its path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"`plant_pattern={pattern!r}` is no regular expression: {error}. Try '^([^_]+)_'.") from error
    group = "plant" if "plant" in compiled.groupindex else min(compiled.groups, 1)
    names = file_names(samples).tolist()
    matches = [compiled.search(name.rpartition("/")[2]) or compiled.search(name) for name in names]
    return pd.Series([(match and match[group]) or "" for match in matches], dtype="str")


def plants_among(samples: Samples, known: pd.Series, column: str) -> Found | None:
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
    paths = [PurePosixPath(name.replace("\\", "/")) for name in file_names(samples).tolist()]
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
    spellings = {_words(name): name for name in known.unique() if re.search(r"[^\W\d_]", name)}
    longest = max(map(len, spellings), default=0)
    yield pd.Series([_sought(_words(path.name), spellings, longest) for path in paths], dtype="str"), "the file names"


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


def _sought(words: tuple[str, ...], plants: dict[tuple[str, ...], str], longest: int) -> str:
    """The one plant whose name stands whole among the words. P1 is not in P10_leaf2, and P1_a outranks P1."""
    for length in range(longest, 0, -1):
        if hits := {
            plants[run] for at in range(len(words)) if (run := words[at : at + length]) in plants and len(run) == length
        }:
            return hits.pop() if len(hits) == 1 else ""
    return ""


def possible_days(samples: Samples) -> list[Found]:
    """From columns, the instrument's header or EXIF, and last from a date in the file's name or folder."""
    found = [(samples.columns[name], f"the column {name!r}") for name in day_columns(samples.columns)]
    matches = map(_DATE_IN_NAME.search, file_names(samples).tolist())
    in_names = pd.Series([f"{match[1]}-{match[3]}-{match[4]}" if match else "" for match in matches], dtype="str")
    in_names = in_names.where(in_names.isin([date for date in in_names.unique() if is_date(date)]), "")
    return [*found, (in_names, "the file names")] if in_names.ne("").any() else found
