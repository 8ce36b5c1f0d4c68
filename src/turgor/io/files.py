"""The files behind what the user named."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from turgor.core.errors import InputError
from turgor.design.days import plainly_holds_days

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".tif", ".tiff", ".webp", ".bmp"}
_HIDDEN = re.compile(r"\..*|~\$.*|__macosx|@eadir|\$recycle\.bin|thumbs\.db|desktop\.ini", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """Relative to the folder that was given."""
    folder: str = ""
    """The first-level subfolder that it lies in."""
    named: bool = False
    """By the user, as opposed to found in a folder."""


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in _PHOTO_SUFFIXES


def files_at(paths: Sequence[Path]) -> list[File]:
    """In the order given, and within a folder in the order of their names."""
    walked = {path: list(_walk(path, frozenset())) for path in paths if path.is_dir()}
    # Folders named side by side, such as wet/ dry/, stand for subfolders.
    by_own_name = len(walked) > 1 and not _share_subfolders(walked.values())
    files = []
    for path in paths:
        if path.is_file():
            files.append(File(path, _printable(path.name), named=True))
            continue
        if not path.is_dir():
            raise InputError(f"{path}: there is no such file or folder. Check the name.")
        own_name = path.resolve().name if len(walked) > 1 else ""
        for parts in walked[path]:
            folder = parts[0] if len(parts) > 1 and not by_own_name else own_name
            files.append(File(path.joinpath(*parts), _printable("/".join(parts)), _printable(folder)))
    names_repeat = len({file.name for file in files}) < len(files)
    if names_repeat:
        return [replace(file, name=_printable(file.path.as_posix())) for file in files]
    return files


def _share_subfolders(walks: Iterable[list[tuple[str, ...]]]) -> bool:
    """As june/ and july/ do, if each has its wet/ and dry/. Subfolders that are days don't count."""
    counts: Counter[str] = Counter()
    for walk in walks:
        counts.update({parts[0].casefold() for parts in walk if len(parts) > 1})
    shared = [name for name, count in counts.items() if count > 1]
    return bool(shared) and not plainly_holds_days(pd.Series(shared, dtype="str"))


def _printable(name: str) -> str:
    """A name from an old archive may not be valid UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[tuple[str, ...]]:
    """The parts of each file's path within the folder. Links are followed, but never in a circle."""
    real = folder.resolve()
    if real in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder}: the folder can't be opened ({error.strerror}).") from error
    for entry in entries:
        if _HIDDEN.fullmatch(entry.name):
            continue
        path = folder / entry.name
        if path.is_dir():
            for parts in _walk(path, above | {real}):
                yield (entry.name, *parts)
        elif path.is_file() or not path.exists():  # A broken link is reported like any unreadable file.
            yield (entry.name,)
