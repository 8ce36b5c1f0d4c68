"""By their names, which cubes are white or dark references, and which of those belongs to a plant's cube."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.wording import listing

_KIND = r"(?P<kind>white[ _-]?dark|white|dark|black)"
# White clover and a dark treatment are no references.
_REFERENCE = re.compile(
    rf"(?P<before>.*?)(?<![a-z]){_KIND}(?:[ _-]?(?:ref(?:erence)?|cal(?:ibration)?|panel|current|frame)(?![a-z]))?"
    r"(?P<after>.*)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d[\d ._-]*")
_DATE_DIGITS = 6


@dataclass(frozen=True)
class _ReferenceName:
    header: Path
    kind: str
    """`white`, `dark` or `whitedark`."""
    rest: str
    """Of the name. It may be that of its cube, or a date or a number."""

    @property
    def is_dated(self) -> bool:
        """A short number may count sessions where the cubes' numbers count plants, so it pairs nothing."""
        return bool(_NUMBER.fullmatch(self.rest)) and sum(map(str.isdigit, self.rest)) >= _DATE_DIGITS

    def has_date_of(self, name: str) -> bool:
        return self.is_dated and _spaced_parts(self.rest) in _spaced_parts(name)


class NoOwnReference(InputError):
    """There are references beside a cube, but none is plainly its own. `beside` has their headers."""

    def __init__(self, message: str, beside: Sequence[Path] = ()) -> None:
        super().__init__(message)
        self.beside = beside


def cube_name(header: Path) -> str:
    """Resonon's headers are called leaf.bil.hdr."""
    return re.sub(r"(?i)\.(bil|bip|bsq|raw|img|dat|bin|spec)$", "", header.stem)


def is_reference(header: Path) -> bool:
    return _as_reference(header) is not None


def reference_beside(header: Path, kind: str) -> Path | None:
    """This cube's `white`, `dark` or `whitedark`. None if its folder has none."""
    of_kind = []
    other_cubes = set()
    for path in _headers(header.parent):
        if path == header:
            continue
        reference = _as_reference(path)
        if reference is None:
            other_cubes.add(cube_name(path).casefold())
        elif reference.kind == kind:
            of_kind.append(reference)
    candidates = _candidates(of_kind, cube_name(header).casefold(), other_cubes)
    if len(candidates) == 1:
        return candidates[0].header
    # Only a white with an exposure of its own has a whitedark, so a cube may well lack one.
    if not of_kind or (not candidates and kind == "whitedark"):
        return None

    headers = [reference.header for reference in candidates or of_kind]
    names = listing([path.name for path in headers])
    if candidates:
        fault = f"there are several {kind} references beside it ({names}), and no name says which is its own"
    else:
        fault = f"it has no {kind} reference of its own, only that of another cube ({names})"
    raise NoOwnReference(
        f"{header}: {fault}. Give its own with `Source(data, white=)` and `Source(data, dark=)`, "
        "or put each white and dark in a folder with only the cubes that they are for.",
        beside=headers,
    )


def _candidates(references: list[_ReferenceName], name: str, other_cubes: set[str]) -> list[_ReferenceName]:
    """Those that may be for the cube of this name."""
    named_after_it = [each for each in references if each.rest == name]
    if named_after_it:
        return named_after_it
    of_its_date = [each for each in references if each.has_date_of(name)]
    if of_its_date:
        return of_its_date
    free = [each for each in references if each.rest not in other_cubes and not any(map(each.has_date_of, other_cubes))]
    # Where cubes have their own, one that is left over is of a cube that isn't here.
    if len(free) < len(references):
        return [each for each in free if not each.rest]
    return free


def _spaced_parts(name: str) -> str:
    return " " + re.sub(r"[\W_]+", " ", name) + " "


def _headers(folder: Path) -> list[Path]:
    names = sorted(os.listdir(folder))  # noqa: PTH208
    return [folder / name for name in names if name.lower().endswith(".hdr") and not name.startswith(".")]


def _as_reference(header: Path) -> _ReferenceName | None:
    """None for a plant's cube."""
    match = _REFERENCE.fullmatch(cube_name(header))
    if match is None:
        return None
    kind = re.sub(r"[ _-]", "", match["kind"].lower()).replace("black", "dark")
    rest = (match["before"] + match["after"]).strip(" _-")
    reference = _ReferenceName(header, kind, rest.casefold())
    has_word_like_ref = match.end("kind") < match.start("after")
    # As white_2 is, beside white. Black_1 alone is a plant.
    is_second_one = _NUMBER.fullmatch(rest) and _is_beside(header, match["kind"])
    # As p1_white does, beside p1.
    follows_a_cubes_name = not match["after"] and _is_beside(header, rest)
    if has_word_like_ref or not rest or reference.is_dated or is_second_one or follows_a_cubes_name:
        return reference
    return None


def _is_beside(header: Path, name: str) -> bool:
    return any(header.with_name(name + suffix).is_file() for suffix in (".hdr", ".HDR"))
