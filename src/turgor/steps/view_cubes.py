"""Small pictures of a cube, by which a user checks what was averaged."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import OnProgress, reporting, track
from turgor.core.result import figure_of
from turgor.io.cubes.captures import captures, cube_in
from turgor.io.cubes.mask import nearest_bands
from turgor.io.cubes.plants import Scene, scene_of
from turgor.io.files import File, files_at
from turgor.io.reader import listed_files
from turgor.io.source import Source, sourced
from turgor.spectra.grid import on_wavelengths
from turgor.spectra.indices import INDICES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_PX = 320
_MAPPED = ("ndvi", "wi", "ndwi", "lwi", "ndii", "ndre", "pri")
_MOST_MAPS = 4
# Without the blue, leaves are still shown green.
TRUE_COLOUR_NM = (640, 550, 460)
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
        return f"<turgor.CubeView of {self.name}: {self.reason or f'{sum(self.pixels.values()):,} pixels averaged'}>"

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
        cubes = [cubes[at] for at in np.linspace(0, len(cubes) - 1, most).round().astype(int)]
    with reporting(progress):
        return [_view(*each) for each in track(cubes, "Drawing cubes")]


def cubes_in(data: Any) -> Iterator[tuple[str, Path, Source]]:
    """The name and header of each, with what is said of it."""
    given = [(item, source) for item, source in sourced(data) if isinstance(item, Path)]
    for source in dict.fromkeys(source for _, source in given):
        files = captures(files_at([path for path, its in given if its is source]))
        files += [File(path, path.name) for path in listed_files(files)]
        yield from ((file.name, header, source) for file in files if (header := cube_in(file.path)))


def _view(name: str, header: Path, source: Source) -> CubeView:
    try:
        with scene_of(header, source) as scene:
            return _drawn(name, scene)
    except InputError as error:
        return CubeView(name, str(error).removeprefix(f"{header}: "))


def _drawn(name: str, scene: Scene) -> CubeView:
    shape, usable_nm = scene.cube.shape, np.where(scene.good, scene.wavelengths_nm, np.nan)
    step, whole, pixels = -(-max(shape[:2]) // _LONGEST_PX), np.zeros(shape[:2], bool), {}
    for region, mask in scene.masks():
        whole[region.lines, region.columns] |= mask
        pixels[region.name] = int(np.count_nonzero(mask))
    mask = whole[::step, ::step].copy()

    reached = (each for each in _COLOURS_NM if all(len(nearest_bands(usable_nm, nm)) for nm in each))
    colour_nm = next(reached, tuple(np.percentile(scene.wavelengths_nm, [75, 50, 25]).round().astype(int).tolist()))
    light = np.dstack([_planes(scene, nearest_bands(usable_nm, nm), step).mean(axis=0) for nm in colour_nm])
    light = np.nan_to_num(light).clip(0)
    colour = (255 * (light / (np.percentile(light, 99) or 1)).clip(0, 1) ** (1 / 2.2)).astype(np.uint8)

    allowed = [] if scene.calibration.lacking else [each for each in _MAPPED if INDICES[each].allowed(usable_nm)]
    indices = {each: _map(scene, each, usable_nm, mask, step) for each in allowed[:_MOST_MAPS] if mask.any()}
    boxes = {it.name: (it.columns.start, it.lines.start, it.columns.stop, it.lines.stop) for it in scene.regions}
    boxes.pop("", None)
    reason = scene.calibration.lacking or ("" if any(pixels.values()) else "no plant was found in it.")
    return CubeView(name, reason, shape, step, colour, colour_nm, mask, pixels, boxes, indices)


def _map(scene: Scene, index: str, usable_nm: np.ndarray, mask: np.ndarray, step: int) -> np.ndarray:
    near = [np.argsort(np.abs(usable_nm - nm))[:2] for nm in INDICES[index].wavelengths_nm]
    bands, values = np.unique(near), np.full(mask.shape, np.nan, np.float32)
    values[mask] = INDICES[index].of(
        on_wavelengths(_planes(scene, bands, step)[:, mask].T, scene.wavelengths_nm[bands])
    )
    return values


def _planes(scene: Scene, bands: np.ndarray, step: int) -> np.ndarray:
    across, cube = slice(None, None, step), scene.cube
    parts = [
        cube.planes(slice(-(-block.start // step) * step, block.stop, step), bands, across) for block in cube.blocks()
    ]
    return scene.calibration.of(np.concatenate(parts, axis=1), bands, across)
