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
# A share of the brightest line. A lamp that flickers by 10% either way stays above it.
_PANEL_BRIGHTNESS = 0.8
_SAMPLED_BANDS = 16


@dataclass(frozen=True, eq=False)
class Reference:
    path: Path
    means: np.ndarray
    """For each column and band, over the lines. Of a white, only over those that show the panel."""
    is_whole_numbers: bool
    exposure: float | None
    camera_gains: dict[str, str]
    shape: tuple[int, int, int]
    wavelengths_nm: np.ndarray
    """Empty if its header has none."""
    gains: Gains


def reference_of(cube: Cube, named: object, kind: str) -> Reference | None:
    """The one that the user named, or else the one beside the cube."""
    path = reference_beside(cube.header.path, kind) if named is None else _named_header(named, kind)
    if path is None:
        return None
    reference = read_reference(path, kind)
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


def read_reference(header: Path, kind: str) -> Reference:
    return _averaged(header, kind, file_state(header), file_state(data_file(header) or header))


def _named_header(named: object, kind: str) -> Path:
    files = files_at([Path(named)]) if isinstance(named, str | Path) else []
    headers = cube_headers(files)
    if len(headers) != 1:
        raise InputError(f"The {kind} reference of a cube must be one cube. Give the path of its .hdr file.")
    return headers[0]


@lru_cache(maxsize=3)
def _averaged(path: Path, kind: str, *file_states: object) -> Reference:
    """Many cubes share one reference. `file_states` makes the cache miss once its files have changed."""
    cube = open_cube(path)
    on_panel = np.ones(cube.shape[0], bool)
    if kind == "white":
        brightness = _line_brightness(cube)
        on_panel = brightness >= _PANEL_BRIGHTNESS * np.nanmax(brightness)

    sums = np.zeros(1)
    counts = np.zeros(1)
    for lines in cube.blocks():
        taken = np.repeat(on_panel[lines, None], cube.shape[1], axis=1)
        block_sums, block_counts = cube.column_sums(lines, slice(None), taken)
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
        camera_gains=cube.camera_gains,
        shape=cube.shape,
        wavelengths_nm=cube.header.wavelengths_nm() if cube.header.get("wavelength") else np.empty(0),
        gains=cube.header.gains(),
    )


def _line_brightness(cube: Cube) -> np.ndarray:
    """The mean of each line, in a few bands."""
    bands = np.arange(0, cube.shape[2], cube.shape[2] // _SAMPLED_BANDS + 1)
    return np.concatenate([np.nanmean(cube.planes(lines, bands), axis=(0, 2)) for lines in cube.blocks()])
