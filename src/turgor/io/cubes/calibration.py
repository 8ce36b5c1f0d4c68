"""From a cube's stored values to reflectance: by its white and dark references, or by a stated scale."""

import re
from dataclasses import dataclass

import numpy as np

from turgor.core.errors import InputError
from turgor.io.cubes.cube import Cube, open_cube
from turgor.io.cubes.reference_names import NoOwnReference
from turgor.io.cubes.references import Reference, read_reference, reference_of
from turgor.io.instruments.envi import MAX_REFLECTANCE, Gains, high_value
from turgor.io.quantities import first_quantity_in
from turgor.io.source import Source
from turgor.spectra.units import PERCENT_UP_TO

# Where detectors of 8 to 16 bits saturate; the last is one of 12 bits, shifted.
CEILINGS = (255, 1023, 4095, 16383, 65535, 65520)
_ENDINGS = {"rf": "reflectance", "rfl": "reflectance", "refl": "reflectance", "rd": "radiance", "rad": "radiance"}
_SAMPLED_LINES = 16
_SAMPLED_BANDS = 8
_SAMPLED_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class FrameReferences:
    """A white of the cube's own size, as a frame camera takes it. It serves pixel by pixel."""

    white: Cube
    dark: Cube | None
    """None unless it has that size too."""
    factor: float
    """For the panel's own reflectance, and the exposures."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Reflectance is (stored − dark) × gain. Both have a value for each column and band; an unusable one is NaN."""

    dark: np.ndarray
    gain: np.ndarray
    fault: str = ""
    """Why this gives no reflectance, but only a picture whose bright parts are near 1."""
    remark: str = ""
    ceilings: tuple[int, ...] = ()
    """The values at which the detector may have been saturated."""
    frames: FrameReferences | None = None

    def column_sums(self, cube: Cube, lines: slice, columns: slice, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As the cube's own, but of reflectance."""
        if self.frames is None:
            # The correction is linear, so it is applied once to each column's sum, and not to every pixel.
            sums, counts = cube.column_sums(lines, columns, taken)
            return (sums - counts * self.dark[columns]) * self.gain[columns], counts
        dark = self.frames.dark.values(lines, columns) if self.frames.dark else self.dark[columns]
        light = self.frames.white.values(lines, columns) - dark
        ratio = (cube.values(lines, columns) - dark) / light
        known = taken[..., None] & (light > 0) & np.isfinite(ratio) & np.isfinite(self.gain[columns])
        return self.frames.factor * np.sum(ratio, axis=0, dtype=float, where=known), known.sum(axis=0)

    def reflectance(self, planes: np.ndarray, bands: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        """Of pictures as `Cube.planes` gives them."""
        dark = self.dark[columns, bands].T[:, None]
        gain = self.gain[columns, bands].T[:, None]
        return (planes - dark) * gain


def calibration_of(cube: Cube, source: Source) -> Calibration:
    if source.quantity == "absorbance":
        raise InputError(f"{cube.header.path}: a cube of absorbance can't be masked. Save it as reflectance.")
    gains = cube.header.gains()
    level = _high_value(cube, gains)
    quantity = _quantity(cube)
    declared_scale = _declared_scale(cube, level)

    may_be_raw = source.white is not None or not (source.unit or quantity == "reflectance")
    if may_be_raw and not declared_scale:
        white = _white_to_apply(cube, gains, level, source)
        if white:
            return _by_references(cube, gains, white, source)
    if not source.quantity and quantity not in ("", "reflectance"):
        return _uniform(cube, gains, level, fault=_why_no_reflectance(quantity))

    remark = "" if source.white is None else "is reflectance already, so the references were not applied."
    holds_fractions = _holds_decimals(cube, gains) and level <= MAX_REFLECTANCE
    # A unit such as 10000 describes what is stored, which the gains have scaled already.
    if holds_fractions and (gains.change_values or not source.unit):
        return _uniform(cube, gains, 1, remark=remark)
    full_scale = source.full_scale or declared_scale
    if full_scale:
        return _uniform(cube, gains, full_scale, remark=remark)
    return _uniform(cube, gains, level, fault=_why_no_reflectance("counts"))


def _holds_decimals(cube: Cube, gains: Gains) -> bool:
    return cube.dtype.kind == "f" or gains.change_values


def _white_to_apply(cube: Cube, gains: Gains, level: float, source: Source) -> Reference | None:
    try:
        white = reference_of(cube, source.white, "white")
    except NoOwnReference as error:
        # A corrected cube needs none, and any of the whites shows what raw counts are like.
        if _is_corrected_already(cube, gains, level, read_reference(error.beside[0], "white"), source):
            return None
        raise
    if white is None or _is_corrected_already(cube, gains, level, white, source):
        return None
    return white


def _is_corrected_already(cube: Cube, gains: Gains, level: float, white: Reference, source: Source) -> bool:
    """Software leaves the references beside what it has turned into reflectance or radiance."""
    holds_decimals = _holds_decimals(cube, gains)
    if holds_decimals and level <= MAX_REFLECTANCE < np.nanmax(white.gains.applied(white.means)):
        return True
    if source.white is not None or not white.is_whole_numbers or white.gains.change_values:
        return False
    return (holds_decimals and level <= PERCENT_UP_TO) or _quantity(cube) == "radiance"


def _why_no_reflectance(quantity: str) -> str:
    if quantity in ("counts", "radiance", "irradiance"):
        return (
            f"holds {quantity} with no white reference, so it gives no reflectance. "
            "Put the white and dark cubes beside it, or give `Source(data, white=)` and `Source(data, dark=)`. "
            "If it is reflectance already, give its scale, as in `Source(data, unit=10000)`."
        )
    return f"holds {quantity}, not reflectance. Save the cube as reflectance."


def _uniform(cube: Cube, gains: Gains, full_scale: float, *, fault: str = "", remark: str = "") -> Calibration:
    """The same in every column. `full_scale` is the value that stands for 100%, once the gains are applied."""
    dark = _per_column_and_band(cube, gains.stored_zero)
    return Calibration(dark, _per_column_and_band(cube, gains.gain / full_scale), fault, remark)


def _per_column_and_band(cube: Cube, values: float | np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.asarray(values, np.float32), cube.shape[1:])


def _high_value(cube: Cube, gains: Gains) -> float:
    """Among some of the pixels, with the gains applied."""
    lines, columns, bands = cube.shape
    some_bands = np.unique((np.linspace(0.2, 0.8, _SAMPLED_BANDS) * bands).astype(int))
    some_lines = np.unique(np.linspace(0, lines - 1, _SAMPLED_LINES).astype(int))
    some_columns = slice(None, None, columns // _SAMPLED_COLUMNS + 1)
    stored = np.hstack([cube.planes(slice(line, line + 1), some_bands, some_columns)[:, 0] for line in some_lines])
    return high_value(stored.T * gains.gain[some_bands] + gains.offset[some_bands])


def _declared_scale(cube: Cube, level: float) -> float | None:
    scale = cube.header.reflectance_scale
    # Resonon writes the detector's ceiling here for raw counts, and 1 for radiance.
    is_ceiling = scale in CEILINGS and _quantity(cube) != "reflectance"
    if level <= MAX_REFLECTANCE * scale and not is_ceiling:
        return scale
    return 1 if cube.header.has_reflectance_gains else None


def _quantity(cube: Cube) -> str:
    """What the header or the name says it is. Of a history such as "radiance to reflectance", the end counts."""
    fields = [cube.header.get(name) for name in ("data units", "z plot titles", "history", "description")]
    for text in [*fields, cube.path.stem]:
        long_words = re.findall(r"[a-z]{8,}", text.lower())
        quantity = first_quantity_in(reversed(long_words))
        if quantity:
            return quantity
    ending = re.split(r"[\W_]", cube.path.stem.lower())[-1]
    return _ENDINGS.get(ending, "")


def _by_references(cube: Cube, gains: Gains, white: Reference, source: Source) -> Calibration:
    """Worked out in the cube's stored values, since saturation shows in those."""
    dark = reference_of(cube, source.dark, "dark")
    _require_same_camera_gain(cube, white)
    if dark:
        _require_same_camera_gain(cube, dark)
    dark_of_cube = gains.stored_zero if dark is None else _as_stored(dark, gains)
    dark_of_white = _dark_of_white(cube, gains, white, dark, source)
    light = _as_stored(white, gains) - dark_of_white
    brightest = np.nanmax(white.means)
    # In a cube of more than 8 bits, 255 is a value like any other.
    possible_ceilings = CEILINGS[1:] if cube.dtype.itemsize > 1 else CEILINGS
    saturated = (white.means == brightest) & (brightest in possible_ceilings)
    usable = (light > 0) & ~saturated
    if np.mean(usable) < 0.5:
        fault = "is saturated" if np.mean(saturated) > 0.25 else "is no brighter than the dark one"
        raise InputError(f"{cube.header.path}: its white reference {white.path.name} {fault}. Scan the panel again.")
    exposure_ratio = white.exposure / cube.exposure if white.exposure and cube.exposure else 1
    factor = (source.panel or 1) * exposure_ratio

    remarks = []
    if dark is None:
        remarks.append("corrected with no dark reference, so dark parts seem too bright.")
    if saturated.any():
        remarks.append("its white reference is saturated in places, which are left out.")
    if abs(exposure_ratio - 1) > 0.01:
        remarks.append("its white reference had another exposure, which was allowed for.")

    frames = None
    stored_alike = all(_has_gains(reference, gains) for reference in (white, dark) if reference)
    one_dark = np.array_equal(dark_of_cube, dark_of_white, equal_nan=True)
    if white.shape == cube.shape and cube.shape[0] > 1 and one_dark and stored_alike:
        dark_frame = open_cube(dark.path) if dark and dark.shape == cube.shape else None
        frames = FrameReferences(open_cube(white.path), dark_frame, factor)
    return Calibration(
        dark=_per_column_and_band(cube, dark_of_cube),
        gain=_per_column_and_band(cube, factor / np.where(usable, light, np.nan)),
        remark=" ".join(remarks),
        ceilings=tuple(ceiling for ceiling in CEILINGS if ceiling >= brightest),
        frames=frames,
    )


def _require_same_camera_gain(cube: Cube, reference: Reference) -> None:
    """Unlike an exposure it can't be allowed for, since it may be in decibels, a factor or a step."""
    for name, of_cube in cube.camera_gains.items():
        of_reference = reference.camera_gains.get(name, of_cube)
        if of_reference != of_cube:
            raise InputError(
                f"{cube.header.path}: its camera's {name} was {of_cube}, and that of its reference "
                f"{reference.path.name} was {of_reference}. Give one that was taken with the same gain."
            )


def _has_gains(reference: Reference, gains: Gains) -> bool:
    own = reference.gains
    return np.array_equal([own.gain, own.offset], [gains.gain, gains.offset], equal_nan=True)


def _as_stored(reference: Reference, gains: Gains) -> np.ndarray:
    """Its means, as a cube with these gains would store them."""
    if _has_gains(reference, gains):
        return reference.means
    return (reference.gains.applied(reference.means) - gains.offset) / gains.gain


def _dark_of_white(cube: Cube, gains: Gains, white: Reference, dark: Reference | None, source: Source) -> np.ndarray:
    """The dark signal that is to be taken off the white reference."""
    if source.white is None and source.dark is None:
        own_dark = reference_of(cube, None, "whitedark")
        if own_dark:
            return _as_stored(own_dark, gains)
    if dark is None:
        return gains.stored_zero
    if dark.is_whole_numbers and not white.is_whole_numbers:
        # Headwall's MV.X saves its white with the dark taken off, so that it is the darker where there is no light.
        never_darker = (np.nanmedian(white.means, axis=0) > 0.9 * np.nanmedian(dark.means, axis=0)).all()
        if not never_darker:
            return gains.stored_zero
    return _as_stored(dark, gains)
