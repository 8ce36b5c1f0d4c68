"""Small pictures of a cube, by which a user checks what was averaged."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import OnProgress, reporting, track
from turgor.core.result import figure_of
from turgor.io.cubes.captures import captures, cube_in
from turgor.io.cubes.mask import has_bands_near, nearest_bands
from turgor.io.cubes.plants import Scene, scene_of
from turgor.io.files import File, files_at
from turgor.io.reader import listed_files
from turgor.io.source import Source, sourced
from turgor.spectra.grid import on_wavelengths
from turgor.spectra.indices import INDICES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_PX = 320
_MAPPED_INDICES = ("ndvi", "wi", "ndwi", "lwi", "ndii", "ndre", "pri")
_MOST_MAPS = 4
_GAMMA = 2.2
TRUE_COLOUR_NM = (640, 550, 460)
# Without the blue, leaves are still shown green.
_COLOURS_NM = (TRUE_COLOUR_NM, (670, 800, 550), (1620, 1100, 1450))


@dataclass(frozen=True, eq=False, repr=False)
class CubeView:
    """A cube's pictures, of every `step`th pixel. One that can't be read has only its name and the reason."""

    name: str
    reason: str = ""
    """Why it gives no spectrum."""
    shape: tuple[int, ...] = ()
    """The cube's own lines, columns and bands."""
    step: int = 1
    colour: np.ndarray | None = None
    """8-bit RGB."""
    colour_nm: tuple[int, ...] = ()
    """The wavelengths that are shown as red, green and blue."""
    mask: np.ndarray | None = None
    pixels: dict[str, int] = field(default_factory=dict)
    """How many are averaged in each region."""
    boxes: dict[str, tuple[int, int, int, int]] = field(default_factory=dict)
    """Each named region's left, top, right and bottom, in the cube's pixels."""
    indices: dict[str, np.ndarray] = field(default_factory=dict)
    """Maps, with NaN outside the mask. Counts give none."""

    def __repr__(self) -> str:
        outcome = self.reason or f"{sum(self.pixels.values()):,} pixels averaged"
        return f"<turgor.CubeView of {self.name}: {outcome}>"

    def plot(self) -> "Figure":
        """Draw it in colour, with its mask and the maps."""
        return figure_of(self)


def view_cubes(*data: Any, most: int | None = None, progress: OnProgress | None = None) -> list[CubeView]:
    """Show what is averaged of each hyperspectral cube: its colours, its mask, and maps of the indices.

    Args:
        *data: As for `read`. Whatever is no cube is passed over.
        most: Show only so many, evenly spread.
        progress: Called as cubes are read.

    Returns:
        A view of each cube, with `colour`, `mask`, `indices` and `plot()`.

    Example:
        >>> turgor.view_cubes(turgor.Source("tray.hdr", grid="3x4"))[0].plot()
    """
    cubes = list(cubes_in(data))
    if most is not None and len(cubes) > most:
        evenly_spread = np.linspace(0, len(cubes) - 1, most).round().astype(int)
        cubes = [cubes[index] for index in evenly_spread]
    with reporting(progress):
        return [_view(name, header, source) for name, header, source in track(cubes, "Drawing cubes")]


def cubes_in(data: Any) -> Iterator[tuple[str, Path, Source]]:
    """The name and header of each, with what is said of it."""
    given = [(item, source) for item, source in sourced(data) if isinstance(item, Path)]
    for source in dict.fromkeys(source for _, source in given):
        files = captures(files_at([path for path, its_source in given if its_source is source]))
        files += [File(path, path.name) for path in listed_files(files)]
        for file in files:
            header = cube_in(file.path)
            if header:
                yield file.name, header, source


def _view(name: str, header: Path, source: Source) -> CubeView:
    try:
        with scene_of(header, source) as scene:
            return _drawn(name, scene)
    except InputError as error:
        return CubeView(name, str(error).removeprefix(f"{header}: "))


def _drawn(name: str, scene: Scene) -> CubeView:
    lines, columns, _ = scene.cube.shape
    step = math.ceil(max(lines, columns) / _LONGEST_PX)
    full_mask = np.zeros((lines, columns), bool)
    pixels = {}
    boxes = {}
    for region, region_mask in scene.masks():
        full_mask[region.lines, region.columns] |= region_mask
        pixels[region.name] = int(np.count_nonzero(region_mask))
        if region.name:
            boxes[region.name] = region.box
    mask = full_mask[::step, ::step].copy()

    reason = scene.calibration.fault
    indices = {}
    if not reason and mask.any():
        possible = [index for index in _MAPPED_INDICES if INDICES[index].allowed(scene.usable_nm)]
        indices = {index: _index_map(scene, index, mask, step) for index in possible[:_MOST_MAPS]}
    if not reason and not any(pixels.values()):
        reason = "no plant was found in it."
    colour_nm = _colour_wavelengths(scene)
    return CubeView(
        name=name,
        reason=reason,
        shape=scene.cube.shape,
        step=step,
        colour=_colour_picture(scene, colour_nm, step),
        colour_nm=colour_nm,
        mask=mask,
        pixels=pixels,
        boxes=boxes,
        indices=indices,
    )


def _colour_wavelengths(scene: Scene) -> tuple[int, ...]:
    for colour_nm in _COLOURS_NM:
        if has_bands_near(scene.usable_nm, colour_nm):
            return colour_nm
    quartiles_nm = np.percentile(scene.wavelengths_nm, [75, 50, 25])
    return tuple(round(nm) for nm in quartiles_nm.tolist())


def _colour_picture(scene: Scene, colour_nm: tuple[int, ...], step: int) -> np.ndarray:
    channels = [_reflectance(scene, nearest_bands(scene.usable_nm, nm), step).mean(axis=0) for nm in colour_nm]
    light = np.nan_to_num(np.dstack(channels)).clip(0)
    white = np.percentile(light, 99) or 1
    return (255 * (light / white).clip(0, 1) ** (1 / _GAMMA)).astype(np.uint8)


def _index_map(scene: Scene, index: str, mask: np.ndarray, step: int) -> np.ndarray:
    two_nearest = [np.argsort(np.abs(scene.usable_nm - nm))[:2] for nm in INDICES[index].wavelengths_nm]
    bands = np.unique(two_nearest)
    spectra = on_wavelengths(_reflectance(scene, bands, step)[:, mask].T, scene.wavelengths_nm[bands])
    values = np.full(mask.shape, np.nan, np.float32)
    values[mask] = INDICES[index].of(spectra)
    return values


def _reflectance(scene: Scene, bands: np.ndarray, step: int) -> np.ndarray:
    """A picture for each band, of every `step`th line and column."""
    columns = slice(None, None, step)
    parts = []
    for block in scene.cube.blocks():
        first_line = math.ceil(block.start / step) * step
        parts.append(scene.cube.planes(slice(first_line, block.stop, step), bands, columns))
    return scene.calibration.reflectance(np.concatenate(parts, axis=1), bands, columns)
