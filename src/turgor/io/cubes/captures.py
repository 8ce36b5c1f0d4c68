"""Which files are cubes, and which only belong to one: its data, its references and its previews."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.wording import listing
from turgor.io.files import File, files_at, is_photo
from turgor.io.instruments.envi import data_file, header_file, read_header

_KIND = r"(?P<kind>white[ _-]?dark|white|dark|black)"
# White clover and a dark treatment are no references.
_REFERENCE = re.compile(
    rf"(?P<before>.*?)(?<![a-z]){_KIND}(?:[ _-]?(?:ref(?:erence)?|cal(?:ibration)?|panel|current|frame)(?![a-z]))?"
    r"(?P<after>.*)",
    re.IGNORECASE,
)
_SIDECARS = {".log", ".xml", ".lcf", ".times", ".cal", ".sta", ".enp"}
_REFLECTANCE = re.compile("^reflectance_", re.IGNORECASE)


def cube_header(path: Path) -> Path | None:
    """The header of the cube whose header or data this is."""
    header = path if path.suffix.lower() == ".hdr" else header_file(path)
    if header is None or (header != path and data_file(header) != path):
        return None
    with suppress(InputError):
        return header if read_header(header).is_cube else None
    return None


def cube_in(path: Path) -> Path | None:
    """The header of the one cube that a path stands for, which may be a capture folder."""
    if not path.is_dir():
        return cube_header(path)
    found = [header for file in captures(files_at([path])) if (header := cube_header(file.path))]
    return found[0] if len(found) == 1 else None


def captures(files: Sequence[File]) -> list[File]:
    """The files, with one for each cube in the place of all that belong to it. Its path is that of the data."""
    cubes: dict[Path, File] = {}
    for file in files:
        if (file.named or file.path.suffix.lower() == ".hdr") and (header := cube_header(file.path)):
            cubes.setdefault(header, file)
    if not cubes:
        return list(files)
    targets = [header for header in cubes if not _reference(header)[0]]
    if not targets and any(file.named for file in cubes.values()):
        targets = list(cubes)
    roots = {root for header in cubes if (root := _capture_folder(header))}
    kept = {cubes[header]: header for header in _one_per_capture(targets)}
    own = {*cubes, *map(data_file, cubes)}
    stems = {(header.parent, _stem(header)) for header in cubes}

    def belongs(file: File) -> bool:
        path = file.path
        is_sidecar = is_photo(path) or path.suffix.lower() in _SIDECARS
        beside = is_sidecar and (path.parent, path.name.partition(".")[0]) in stems
        return path in own or beside or (not file.named and not roots.isdisjoint(path.parents))

    def whole(file: File) -> File:
        folder = "" if file.folder.lower() in ("capture", "results") else file.folder
        return replace(file, path=data_file(kept[file]) or kept[file], folder=folder)

    return [whole(file) if file in kept else file for file in files if file in kept or not belongs(file)]


def reference_beside(header: Path, kind: str) -> Path | None:
    """The `white`, `dark` or `whitedark` that is named after this cube, or else is the folder's only one."""
    named = {path: rest for path in _headers(header.parent) for found, rest in [_reference(path)] if found == kind}
    named.pop(header, None)
    own = [path for path, rest in named.items() if rest == _stem(header).casefold()]
    if len(candidates := own or list(named)) > 1:
        raise InputError(
            f"{header}: there are several {kind} references beside it ({listing([path.name for path in candidates])}). "
            "Name its own with `Source(data, white=)` and `Source(data, dark=)`, or keep each in its cubes' folder."
        )
    return candidates[0] if candidates else None


def _headers(folder: Path) -> list[Path]:
    names = sorted(os.listdir(folder))  # noqa: PTH208
    return [folder / name for name in names if name.lower().endswith(".hdr") and not name.startswith(".")]


def _stem(header: Path) -> str:
    """Resonon's headers are called leaf.bil.hdr."""
    return re.sub(r"(?i)\.(bil|bip|bsq|raw|img|dat|bin|spec)$", "", header.stem)


def _reference(header: Path) -> tuple[str, str]:
    """Its kind, or "" for a plant's cube, and the rest of its name."""
    if not (match := _REFERENCE.fullmatch(_stem(header))):
        return "", ""
    kind = re.sub(r"[ _-]", "", match["kind"].lower()).replace("black", "dark")
    rest = (match["before"] + match["after"]).strip(" _-")
    says_so = match.end("kind") < match.start("after")
    after_a_cube = not match["after"] and any(header.with_name(rest + end).is_file() for end in (".hdr", ".HDR"))
    return (kind, rest.casefold()) if says_so or not rest or after_a_cube else ("", "")


def _capture_folder(header: Path) -> Path | None:
    """Specim's has the cube in capture/, and previews and logs around that."""
    root = header.parent.parent
    if header.parent.name.lower() not in ("capture", "results"):
        return None
    is_named_so = root.resolve().name == _REFLECTANCE.sub("", header.stem)
    return root if is_named_so or (root / "manifest.xml").is_file() else None


def _one_per_capture(headers: Sequence[Path]) -> list[Path]:
    """Specim's software may save the reflectance beside the counts. The counts are taken if they have their white."""
    twins: dict[tuple[Path, str], list[Path]] = {}
    for header in headers:
        twins.setdefault((_capture_folder(header) or header.parent, _REFLECTANCE.sub("", header.stem)), []).append(
            header
        )

    def rank(header: Path) -> int:
        if _REFLECTANCE.match(header.stem):
            return 1
        return 0 if header.with_name(f"WHITEREF_{header.name}").is_file() else 2

    roots = {root for header in headers if (root := _capture_folder(header))}
    chosen = (min(each, key=rank) for each in twins.values())
    # The camera's own calibration files are cubes too.
    return [header for header in chosen if _capture_folder(header) or roots.isdisjoint(header.parents)]
