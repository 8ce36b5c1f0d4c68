"""A cube's white and dark references, checked against it and averaged down each column."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.io.cubes.captures import cube_headers
from turgor.io.cubes.cube import Cube, open_cube
from turgor.io.cubes.reference_names import reference_beside
from turgor.io.files import files_at
from turgor.io.instruments.envi import Gains, data_file

_MOST_SHIFT_NM = 2.0


@dataclass(frozen=True, eq=False)
class Reference:
    path: Path
    means: np.ndarray
    """For each column and band, over the lines."""
    is_whole_numbers: bool
    exposure: float | None
    shape: tuple[int, int, int]
    wavelengths_nm: np.ndarray
    """Empty if its header has none."""
    gains: Gains


def reference_of(cube: Cube, named: object, kind: str) -> Reference | None:
    """The one that the user named, or else the one beside the cube."""
    path = reference_beside(cube.header.path, kind) if named is None else _named_header(named, kind)
    if path is None:
        return None
    reference = read_reference(path)
    columns, bands = reference.means.shape
    if bands != cube.shape[2] or columns not in (1, cube.shape[1]):
        raise InputError(
            f"{cube.header.path}: it has {cube.shape[1]} columns and {cube.shape[2]} bands, and its {kind} reference "
            f"{path.name} has {columns} and {bands}. Give one that was taken with the same settings, and cropped alike."
        )
    if len(reference.wavelengths_nm):
        shift_nm = np.abs(cube.header.wavelengths_nm() - reference.wavelengths_nm).max()
        if shift_nm > _MOST_SHIFT_NM:
            raise InputError(
                f"{cube.header.path}: its {kind} reference {path.name} has other wavelengths. Give its own."
            )
    return reference


def read_reference(header: Path) -> Reference:
    return _averaged(header, file_state(header), file_state(data_file(header) or header))


def _named_header(named: object, kind: str) -> Path:
    files = files_at([Path(named)]) if isinstance(named, str | Path) else []
    headers = cube_headers(files)
    if len(headers) != 1:
        raise InputError(f"The {kind} reference of a cube must be one cube. Give the path of its .hdr file.")
    return headers[0]


@lru_cache(maxsize=3)
def _averaged(path: Path, *file_states: object) -> Reference:
    """Many cubes share one reference. `file_states` makes the cache miss once its files have changed."""
    cube = open_cube(path)
    sums = np.zeros(1)
    counts = np.zeros(1)
    for lines in cube.blocks():
        every_pixel = np.ones((lines.stop - lines.start, cube.shape[1]), bool)
        block_sums, block_counts = cube.column_sums(lines, slice(None), every_pixel)
        # Not in place, so that they keep the file's order in memory, which is the faster to work with.
        sums = sums + block_sums
        counts = counts + block_counts
    if not counts.any():
        raise InputError(f"{path}: the reference holds no values. Scan it again.")
    return Reference(
        path=path,
        means=sums / counts,
        is_whole_numbers=cube.dtype.kind != "f",
        exposure=cube.exposure,
        shape=cube.shape,
        wavelengths_nm=cube.header.wavelengths_nm() if cube.header.get("wavelength") else np.empty(0),
        gains=cube.header.gains(),
    )
