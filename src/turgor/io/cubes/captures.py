"""Which files are cubes, and which only belong to one: its data, its references and its previews."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from turgor.core.errors import InputError
from turgor.io.cubes.reference_names import cube_name, is_reference
from turgor.io.files import File, files_at, is_photo
from turgor.io.instruments.envi import data_file, header_file, read_header

_SIDECARS = {".log", ".xml", ".lcf", ".times", ".cal", ".sta", ".enp"}
_CAPTURE_SUBFOLDERS = ("capture", "results")
_REFLECTANCE = re.compile("^reflectance_", re.IGNORECASE)


def cube_header(path: Path) -> Path | None:
    """The header of the cube whose header or data this is."""
    header = path if path.suffix.lower() == ".hdr" else header_file(path)
    if header is None or (header != path and data_file(header) != path):
        return None
    try:
        return header if read_header(header).is_cube else None
    except InputError:
        return None


def cube_in(path: Path) -> Path | None:
    """The header of the one cube that a path stands for, which may be a capture folder."""
    if not path.is_dir():
        return cube_header(path)
    headers = cube_headers(captures(files_at([path])))
    return headers[0] if len(headers) == 1 else None


def cube_headers(files: Sequence[File]) -> list[Path]:
    """Those of the cubes among the files, each once."""
    headers = (cube_header(file.path) for file in files)
    return list(dict.fromkeys(header for header in headers if header))


def captures(files: Sequence[File]) -> list[File]:
    """The files, with one for each cube in the place of all that belong to it. Its path is that of the data."""
    cubes = _files_by_header(files)
    if not cubes:
        return list(files)
    targets = [header for header in cubes if not is_reference(header)]
    if not targets and any(file.named for file in cubes.values()):
        targets = list(cubes)
    headers_to_read = {cubes[header]: header for header in _one_per_capture(targets)}
    cube_paths = {*cubes, *(data_file(header) for header in cubes)}
    stems = {(header.parent, cube_name(header)) for header in cubes}
    capture_folders = _capture_folders(cubes)

    def belongs_to_a_cube(file: File) -> bool:
        path = file.path
        may_be_sidecar = is_photo(path) or path.suffix.lower() in _SIDECARS
        is_sidecar = may_be_sidecar and (path.parent, path.name.partition(".")[0]) in stems
        is_in_capture = not file.named and not capture_folders.isdisjoint(path.parents)
        return path in cube_paths or is_sidecar or is_in_capture

    found = []
    for file in files:
        if file in headers_to_read:
            header = headers_to_read[file]
            folder = "" if file.folder.lower() in _CAPTURE_SUBFOLDERS else file.folder
            found.append(replace(file, path=data_file(header) or header, folder=folder))
        elif not belongs_to_a_cube(file):
            found.append(file)
    return found


def _files_by_header(files: Sequence[File]) -> dict[Path, File]:
    """For each cube, the first of its files that the user named, or its header."""
    cubes: dict[Path, File] = {}
    for file in files:
        if file.named or file.path.suffix.lower() == ".hdr":
            header = cube_header(file.path)
            if header:
                cubes.setdefault(header, file)
    return cubes


def _capture_folders(headers: Iterable[Path]) -> set[Path]:
    folders = (_capture_folder(header) for header in headers)
    return {folder for folder in folders if folder}


def _capture_folder(header: Path) -> Path | None:
    """Specim's has the cube in capture/, and previews and logs around that."""
    root = header.parent.parent
    if header.parent.name.lower() not in _CAPTURE_SUBFOLDERS:
        return None
    is_named_so = root.resolve().name == _REFLECTANCE.sub("", header.stem)
    return root if is_named_so or (root / "manifest.xml").is_file() else None


def _one_per_capture(headers: Sequence[Path]) -> list[Path]:
    """Specim's software may save the reflectance beside the counts. The counts are taken if they have their white."""
    twins: dict[tuple[Path, str], list[Path]] = {}
    for header in headers:
        folder = _capture_folder(header) or header.parent
        name = _REFLECTANCE.sub("", header.stem)
        twins.setdefault((folder, name), []).append(header)

    def rank(header: Path) -> int:
        if _REFLECTANCE.match(header.stem):
            return 1
        return 0 if header.with_name(f"WHITEREF_{header.name}").is_file() else 2

    capture_folders = _capture_folders(headers)
    chosen = [min(versions, key=rank) for versions in twins.values()]
    # The camera's own calibration files are cubes too.
    return [header for header in chosen if _capture_folder(header) or capture_folders.isdisjoint(header.parents)]
