"""From a cube's stored values to reflectance: by its white and dark references, or by a stated scale."""

import re
from dataclasses import dataclass

import numpy as np

from turgor.core.errors import InputError
from turgor.io.cubes.cube import Cube, open_cube
from turgor.io.cubes.references import Reference, reference_of
from turgor.io.quantities import quantity_in
from turgor.io.source import Source

# Where detectors of 8 to 16 bits saturate; the last is one of 12 bits, shifted.
CEILINGS = (255, 1023, 4095, 16383, 65535, 65520)
_FRACTIONS_UP_TO, _PERCENT_UP_TO = 2.0, 200.0
_ENDINGS = {"rf": "reflectance", "rfl": "reflectance", "refl": "reflectance", "rd": "radiance", "rad": "radiance"}
_SAMPLED = 16


@dataclass(frozen=True, eq=False)
class Calibration:
    """Reflectance is (stored − dark) × gain. Both have a value for each column and band; an unusable one is NaN."""

    dark: np.ndarray
    gain: np.ndarray
    lacking: str = ""
    """Why this gives no reflectance, but only a picture whose bright parts are near 1."""
    remark: str = ""
    ceilings: tuple[int, ...] = ()
    """The values at which the detector may have been saturated."""
    frames: tuple[Cube, Cube | None, float] | None = None
    """Where the white has the cube's size, and so serves pixel by pixel: it, the dark, and the panel's factor."""

    def column_sums(self, cube: Cube, lines: slice, columns: slice, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As the cube's own, but of reflectance."""
        if self.frames is None:
            # The correction is linear, so it is applied once to each column's sum, and not to every pixel.
            sums, counts = cube.column_sums(lines, columns, taken)
            return (sums - counts * self.dark[columns]) * self.gain[columns], counts
        white, dark, scale = self.frames
        floor = dark.values(lines, columns) if dark else self.dark[columns]
        light = white.values(lines, columns) - floor
        share = (cube.values(lines, columns) - floor) / light
        known = taken[..., None] & (light > 0) & np.isfinite(share) & np.isfinite(self.gain[columns])
        return scale * np.sum(share, axis=0, dtype=float, where=known), known.sum(axis=0)

    def of(self, planes: np.ndarray, bands: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        return (planes - self.dark[columns, bands].T[:, None]) * self.gain[columns, bands].T[:, None]


def calibration_of(cube: Cube, source: Source) -> Calibration:
    if source.quantity == "absorbance":
        raise InputError(f"{cube.header.path}: a cube of absorbance can't be masked. Save it as reflectance.")
    level, quantity = _level(cube), _quantity(cube)
    are_fractions = cube.dtype.kind == "f" and level <= _FRACTIONS_UP_TO
    declared = _declared_scale(cube, level)
    gains, offsets = (cube.header.numbers(f"data reflectance {name} values") for name in ("gain", "offset"))
    has_gains = len(gains) == cube.shape[2]
    may_be_raw = source.white is not None or not (source.unit or quantity == "reflectance")
    if may_be_raw and not (declared or has_gains) and (white := reference_of(cube, source.white, "white")):
        # Software leaves the references beside what it has turned into reflectance or radiance.
        in_percent = cube.dtype.kind == "f" and level <= _PERCENT_UP_TO
        is_converted = white.is_whole_numbers and (in_percent or quantity == "radiance") and source.white is None
        if not (is_converted or (are_fractions and np.nanmax(white.means) > _FRACTIONS_UP_TO)):
            return _by_references(cube, white, source)
    if not source.quantity and quantity not in ("", "reflectance"):
        return _uniform(cube, 1 / level, lacking=_lacking(quantity))
    remark = "is reflectance already, so the references were not applied." * (source.white is not None)
    if has_gains and not source.unit:
        return _uniform(cube, gains, -offsets / gains if len(offsets) == len(gains) else 0, remark=remark)
    if (scale := source.full_scale or declared) or are_fractions:
        return _uniform(cube, 1 / (scale or 1), remark=remark)
    return _uniform(cube, 1 / level, lacking=_lacking("counts"))


def _lacking(quantity: str) -> str:
    if quantity in ("counts", "radiance", "irradiance"):
        return (
            f"holds {quantity} with no white reference, so it gives no reflectance. "
            "Put the white and dark cubes beside it, or give `Source(data, white=)` and `Source(data, dark=)`. "
            "If it is reflectance already, give its scale, as in `Source(data, unit=10000)`."
        )
    return f"holds {quantity}, not reflectance. Save the cube as reflectance."


def _uniform(
    cube: Cube, gain: float | np.ndarray, dark: float | np.ndarray = 0, lacking: str = "", remark: str = ""
) -> Calibration:
    shape = cube.shape[1:]
    darks, gains = (np.broadcast_to(np.float32(each), shape) for each in (dark, gain))
    return Calibration(darks, gains, lacking, remark)


def _level(cube: Cube) -> float:
    """A high value among some of the pixels."""
    lines, columns, bands = cube.shape
    some = np.unique((np.linspace(0.2, 0.8, _SAMPLED // 2) * bands).astype(int))
    rows = np.unique(np.linspace(0, lines - 1, _SAMPLED).astype(int))
    values = np.ravel([cube.planes(slice(row, row + 1), some, slice(None, None, columns // 256 + 1)) for row in rows])
    return float(np.percentile(lit, 95)) if len(lit := values[values > 0]) else 1.0


def _declared_scale(cube: Cube, level: float) -> float | None:
    scale = cube.header.number("reflectance scale factor", 0)
    # Resonon writes the detector's ceiling here for raw counts, and 1 for radiance.
    is_ceiling = scale in CEILINGS and _quantity(cube) != "reflectance"
    return scale if scale > 0 and level <= _FRACTIONS_UP_TO * scale and not is_ceiling else None


def _quantity(cube: Cube) -> str:
    """What the header or the name says it is. Of a history such as "radiance to reflectance", the end counts."""
    for text in (*map(cube.header.get, ("data units", "z plot titles", "history", "description")), cube.path.stem):
        words = re.findall(r"[a-z]{8,}", text.lower())
        if named := [quantity for word in words if (quantity := quantity_in(word))]:
            return named[-1]
    ending = re.split(r"[\W_]", cube.path.stem.lower())[-1]
    return _ENDINGS.get(ending, "")


def _by_references(cube: Cube, white: Reference, source: Source) -> Calibration:
    dark = reference_of(cube, source.dark, "dark")
    floor = white_floor = np.zeros(1) if dark is None else dark.means
    if source.white is None and source.dark is None and (own := reference_of(cube, None, "whitedark")):
        white_floor = own.means
    elif dark and dark.is_whole_numbers and not white.is_whole_numbers:
        # Headwall's MV.X saves its white with the dark taken off, so that it is the darker where there is no light.
        white_floor = floor * (np.nanmedian(white.means, axis=0) > 0.9 * np.nanmedian(floor, axis=0)).all()
    light, top = white.means - white_floor, np.nanmax(white.means)
    saturated = (white.means == top) & (top in CEILINGS[cube.dtype.itemsize > 1 :])
    usable = (light > 0) & ~saturated
    if np.mean(usable) < 0.5:
        fault = "is saturated" if np.mean(saturated) > 0.25 else "is no brighter than the dark one"
        raise InputError(f"{cube.header.path}: its white reference {white.path.name} {fault}. Scan the panel again.")
    longer = white.exposure / cube.exposure if white.exposure and cube.exposure else 1
    scale = (source.panel or 1) * longer
    gain = scale / np.where(usable, light, np.nan)
    remarks = {
        "corrected with no dark reference, so dark parts seem too bright.": dark is None,
        "its white reference is saturated in places, which are left out.": saturated.any(),
        "its white reference had another exposure, which was allowed for.": abs(longer - 1) > 0.01,
    }
    darks, gains = (np.broadcast_to(each.astype(np.float32), cube.shape[1:]) for each in (floor, gain))
    ceilings = tuple(ceiling for ceiling in CEILINGS if ceiling >= top)
    frames = None
    if white.shape == cube.shape and cube.shape[0] > 1 and np.array_equal(floor, white_floor):
        frames = open_cube(white.path), open_cube(dark.path) if dark and dark.shape == cube.shape else None, scale
    return Calibration(darks, gains, "", " ".join(text for text, holds in remarks.items() if holds), ceilings, frames)
