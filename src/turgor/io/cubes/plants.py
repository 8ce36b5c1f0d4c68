"""The plants in a cube: their masks, and their mean spectra."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.design.columns import PIXELS, REGION
from turgor.design.plants import find_plant_column
from turgor.io.cubes.calibration import Calibration, calibration_of
from turgor.io.cubes.cube import Cube, open_cube
from turgor.io.cubes.mask import find_leaves
from turgor.io.files import File
from turgor.io.instruments.scans import Scans
from turgor.io.reflectance import from_scans
from turgor.io.regions import NOT_LISTED, Region, Regions
from turgor.io.run import Run
from turgor.io.source import Source

_FEWEST_PIXELS = 20
_LEAST_SHARE = 0.02
_NO_PLANT = (
    "no plant was found in it. See it with `turgor inspect --report page.html`. "
    "To average every pixel, give `Source(data, unmasked=True)`."
)


@dataclass(frozen=True, eq=False)
class Scene:
    """A cube, with all that it takes to find and average its plants."""

    cube: Cube
    calibration: Calibration
    wavelengths_nm: np.ndarray
    good_bands: np.ndarray
    """Whether each band can be used."""
    source: Source
    regions: list[Region]

    @property
    def usable_nm(self) -> np.ndarray:
        """The wavelengths, with NaN for a band that can't be used."""
        return np.where(self.good_bands, self.wavelengths_nm, np.nan)

    def masks(self) -> Iterator[tuple[Region, np.ndarray]]:
        """For each region, the pixels to average."""
        # One pixel is a spectrum that the camera's software has averaged already.
        if self.source.unmasked or self.cube.shape[:2] == (1, 1):
            for region in self.regions:
                shape = (region.lines.stop - region.lines.start, region.columns.stop - region.columns.start)
                yield region, np.ones(shape, bool)
            return
        leaves = find_leaves(self.cube, self.calibration, self.usable_nm)
        for region in self.regions:
            mask = leaves.well_lit(region.lines, region.columns)
            # Noise makes a few pixels of anything look like a leaf.
            if np.count_nonzero(mask) < min(_FEWEST_PIXELS, _LEAST_SHARE * mask.size):
                mask[:] = False
            yield region, mask

    def mean(self, region: Region, mask: np.ndarray) -> np.ndarray:
        """The mean reflectance of the region's masked pixels, in each band."""
        sums = np.zeros(self.cube.shape[2])
        counts = np.zeros(self.cube.shape[2])
        top = region.lines.start
        left = region.columns.start
        for block in self.cube.blocks():
            lines = slice(max(block.start, top), min(block.stop, region.lines.stop))
            if lines.start >= lines.stop:
                continue
            taken = mask[lines.start - top : lines.stop - top]
            with_plant = np.flatnonzero(taken.any(axis=0))
            if not len(with_plant):
                continue
            # Only the columns that the plant spans are read.
            first, last = with_plant[[0, -1]]
            columns = slice(left + first, left + last + 1)
            block_sums, block_counts = self.calibration.column_sums(
                self.cube, lines, columns, taken[:, first : last + 1]
            )
            known = np.isfinite(block_sums)
            sums += np.sum(block_sums, axis=0, where=known)
            counts += np.sum(block_counts, axis=0, where=known)
        # A band that most of the plant lacks would be of other leaves than the rest.
        is_known = self.good_bands & (counts > np.count_nonzero(mask) / 2)
        return np.where(is_known, sums / counts, np.nan)


@contextmanager
def scene_of(header: Path, source: Source) -> Iterator[Scene]:
    """Within the block, blanks and dead pixels give NaN without a warning."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        cube = open_cube(header)
        wavelengths_nm = cube.header.wavelengths_nm()
        lines, columns, _ = cube.shape
        regions = Regions(source).of([cube.path, cube.header.path], (columns, lines))
        if not regions:
            raise InputError(f"{header}: {NOT_LISTED}")
        calibration = calibration_of(cube, source)
        good_bands = cube.header.good_bands() & (np.isfinite(calibration.gain).mean(axis=0) > 0.5)
        yield Scene(cube, calibration, wavelengths_nm, good_bands, source, regions)


def read_cube(header: Path, file: File, run: Run) -> Samples:
    """A row for each region that holds a plant."""
    if run.raw:
        raise InputError(
            f"{file.path}: a cube is corrected column by column. Give `Source(data, white=)` in place of `raw=`."
        )
    found = []
    empty_regions = []
    try:
        with scene_of(header, run.source) as scene:
            if scene.calibration.fault:
                raise InputError(f"{header}: {scene.calibration.fault}")
            for region, mask in scene.masks():
                if mask.any():
                    found.append((region, np.count_nonzero(mask), scene.mean(region, mask)))
                else:
                    empty_regions.append(region.name)
        if not found:
            raise InputError(f"{header}: {_NO_PLANT}")
    except InputError as error:
        raise InputError(f"{file.path}: {str(error).removeprefix(f'{header}: ')}") from None
    # Only now, since a cube that is refused as a whole counts once.
    for name in empty_regions:
        run.remarks.skip(f"{file.name}:{name}", _NO_PLANT)
    if scene.calibration.remark:
        run.remarks.add(file.name, scene.calibration.remark)
    regions, pixels, means = zip(*found, strict=True)
    values = np.array(means)
    camera = scene.cube.header.sensor
    scans = Scans(
        wavelengths_nm=scene.wavelengths_nm,
        signal=values,
        values=values,
        quantity=run.source.quantity or "reflectance",
        instrument=camera or "ENVI cube",
        times=[scene.cube.time] * len(found),
        comments=[scene.cube.header.description] * len(found),
        names=[f"{file.name}:{region.name}" if region.name else file.name for region in regions],
        date_order="dmy" if "specim" in camera.lower() else None,
    )
    samples = from_scans(scans, file, "envi", run)
    columns = _columns_of(regions)
    columns[PIXELS] = [str(count) for count in pixels]
    return replace(samples, columns=samples.columns.assign(**columns))


def _columns_of(regions: Sequence[Region]) -> pd.DataFrame:
    """A region is no plant unless the table names one, since A1 of the next cube may be in another tray."""
    rows = [{REGION: region.name, **region.cells} if region.plant else region.cells for region in regions]
    columns = pd.DataFrame(rows, index=range(len(rows)), dtype="str")
    plant_column = find_plant_column(columns)
    if plant_column:
        # Under a grid, each pot has its own name.
        plants = [region.plant for region in regions]
        columns[plant_column] = columns[plant_column].mask(columns[plant_column] != "", plants)
    return columns
