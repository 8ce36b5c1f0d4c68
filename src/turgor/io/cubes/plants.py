"""The plants in a cube: their masks, and their mean spectra."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.io.cubes.calibration import Calibration, calibration_of
from turgor.io.cubes.cube import Cube, open_cube
from turgor.io.cubes.mask import find_leaves
from turgor.io.cubes.regions import Region, regions_of
from turgor.io.files import File
from turgor.io.instruments.scans import Scans
from turgor.io.reflectance import from_scans
from turgor.io.run import Run
from turgor.io.source import Source

PIXELS = "pixels"
"""The column of how many were averaged."""
_FEWEST_PIXELS, _LEAST_SHARE = 20, 0.02
_NO_PLANT = (
    "no plant was found in it. See it with `turgor inspect --report page.html`. "
    "To average every pixel, give `Source(data, unmasked=True)`."
)


@dataclass(frozen=True, eq=False)
class Scene:
    cube: Cube
    calibration: Calibration
    wavelengths_nm: np.ndarray
    good: np.ndarray
    """Whether each band can be used."""
    source: Source
    regions: list[Region]

    def masks(self) -> Iterator[tuple[Region, np.ndarray]]:
        """For each region, the pixels to average."""
        # One pixel is a spectrum that the camera's software has averaged already.
        whole = self.source.unmasked or self.cube.shape[:2] == (1, 1)
        usable_nm = np.where(self.good, self.wavelengths_nm, np.nan)
        leaves = None if whole else find_leaves(self.cube, self.calibration, usable_nm)
        for region in self.regions:
            if leaves is None:
                yield region, np.ones([span.stop - span.start for span in (region.lines, region.columns)], bool)
                continue
            mask = leaves.well_lit(region.lines, region.columns)
            # Noise makes a few pixels of anything look like a leaf.
            mask &= np.count_nonzero(mask) >= min(_FEWEST_PIXELS, _LEAST_SHARE * mask.size)
            yield region, mask

    def mean(self, region: Region, mask: np.ndarray) -> np.ndarray:
        sums, counts = np.zeros((2, self.cube.shape[2]))
        top, left = region.lines.start, region.columns.start
        for block in self.cube.blocks():
            first, last = max(block.start, top), min(block.stop, region.lines.stop)
            if first >= last or not len(used := np.flatnonzero((taken := mask[first - top : last - top]).any(axis=0))):
                continue
            lines, columns = slice(first, last), slice(left + used[0], left + used[-1] + 1)
            more, many = self.calibration.column_sums(self.cube, lines, columns, taken[:, used[0] : used[-1] + 1])
            known = np.isfinite(more)
            sums += np.sum(more, axis=0, where=known)
            counts += np.sum(many, axis=0, where=known)
        # A band that most of the plant lacks would be of other leaves than the rest.
        return np.where(self.good & (counts > np.count_nonzero(mask) / 2), sums / counts, np.nan)


@contextmanager
def scene_of(header: Path, source: Source) -> Iterator[Scene]:
    """Within the block, blanks and dead pixels give NaN without a warning."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        cube = open_cube(header)
        wavelengths_nm, regions = cube.header.wavelengths_nm(), regions_of(cube, source)
        calibration = calibration_of(cube, source)
        good = cube.header.good_bands() & (np.isfinite(calibration.gain).mean(axis=0) > 0.5)
        yield Scene(cube, calibration, wavelengths_nm, good, source, regions)


def read_cube(header: Path, file: File, run: Run) -> Samples:
    """A row for each region that holds a plant."""
    if run.raw:
        raise InputError(
            f"{file.path}: a cube is corrected column by column. Give `Source(data, white=)` in place of `raw=`."
        )
    found = []
    try:
        with scene_of(header, run.source) as scene:
            if scene.calibration.lacking:
                raise InputError(f"{header}: {scene.calibration.lacking}")
            for region, mask in scene.masks():
                if mask.any():
                    found.append((region, np.count_nonzero(mask), scene.mean(region, mask)))
                elif region.name:
                    run.remarks.skip(f"{file.name}:{region.name}", _NO_PLANT)
        if not found:
            raise InputError(f"{header}: {_NO_PLANT}")
    except InputError as error:
        raise InputError(f"{file.path}: {str(error).removeprefix(f'{header}: ')}") from None
    if scene.calibration.remark:
        run.remarks.add(file.name, scene.calibration.remark)
    regions, pixels, means = zip(*found, strict=True)
    values, camera = np.array(means), scene.cube.header.get("sensor type").replace("Unknown", "")
    scans = Scans(
        scene.wavelengths_nm,
        values,
        values,
        run.source.quantity or "reflectance",
        camera or "ENVI cube",
        [scene.cube.time] * len(found),
        [" ".join(scene.cube.header.get("description").split())[:200]] * len(found),
        names=[f"{file.name}:{region.name}" if region.name else file.name for region in regions],
        date_order="dmy" if "specim" in camera.lower() else None,
    )
    samples = from_scans(scans, file, "envi", run)
    own = [{"region": region.name, **region.cells} if region.name else {} for region in regions]
    columns = pd.DataFrame(own, index=range(len(own)), dtype="str")
    columns[PIXELS] = list(map(str, pixels))
    return replace(samples, columns=samples.columns.assign(**columns))
