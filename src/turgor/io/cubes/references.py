"""A cube's white and dark references, checked against it and averaged down each column."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.io.cubes.captures import cube_header, reference_beside
from turgor.io.cubes.cube import Cube, open_cube
from turgor.io.files import files_at
from turgor.io.instruments.envi import data_file

_SHIFT_NM = 2.0


@dataclass(frozen=True, eq=False)
class Reference:
    path: Path
    means: np.ndarray
    """For each column and band, over the lines."""
    is_whole_numbers: bool
    exposure: float | None
    shape: tuple[int, int, int]
    wavelengths: np.ndarray


def reference_of(cube: Cube, named: object, kind: str) -> Reference | None:
    """The one that the user named, or else the one beside the cube."""
    path = reference_beside(cube.header.path, kind) if named is None else _named(named, kind)
    if path is None:
        return None
    found = _averaged(path, file_state(path), file_state(data_file(path) or path))
    columns, bands = found.means.shape
    if bands != cube.shape[2] or columns not in (1, cube.shape[1]):
        raise InputError(
            f"{cube.header.path}: it has {cube.shape[1]} columns and {cube.shape[2]} bands, and its {kind} reference "
            f"{path.name} has {columns} and {bands}. Give one that was taken with the same settings, and cropped alike."
        )
    own = cube.header.wavelengths_nm() if len(found.wavelengths) else found.wavelengths
    if np.abs(own - found.wavelengths).max(initial=0) > _SHIFT_NM:
        raise InputError(f"{cube.header.path}: its {kind} reference {path.name} has other wavelengths. Give its own.")
    return found


def _named(named: object, kind: str) -> Path:
    files = files_at([Path(named)]) if isinstance(named, str | Path) else []
    if len(headers := {header for file in files if (header := cube_header(file.path))}) != 1:
        raise InputError(f"The {kind} reference of a cube must be one cube. Give the path of its .hdr file.")
    return headers.pop()


@lru_cache(maxsize=3)
def _averaged(path: Path, *states: object) -> Reference:
    """Many cubes share one reference."""
    cube, sums, counts = open_cube(path), np.zeros(1), np.zeros(1)
    for lines in cube.blocks():
        more = cube.column_sums(lines, slice(None), np.ones((lines.stop - lines.start, cube.shape[1]), bool))
        sums, counts = sums + more[0], counts + more[1]
    if not counts.any():
        raise InputError(f"{path}: the reference holds no values. Scan it again.")
    wavelengths = cube.header.wavelengths_nm() if cube.header.get("wavelength") else np.empty(0)
    return Reference(path, sums / counts, cube.dtype.kind != "f", cube.exposure, cube.shape, wavelengths)
