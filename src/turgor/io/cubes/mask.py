"""Which pixels of a cube are well-lit leaf, told from a few bands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from turgor.core.errors import InputError
from turgor.io.cubes.calibration import Calibration
from turgor.io.cubes.cube import Cube

_FURTHEST_BAND_NM = 25
_AVERAGED_WITHIN_NM = 8
_MOST_BANDS_AVERAGED = 3
_DARKEST_LEAF = 0.08
_SHADOW_SHARE = 0.5
# Reflectance from 0 to 2, in a byte.
_BYTE_SCALE = 127

Classified = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Whether each pixel is leaf, its reflectance where leaves are bright, and that where they are dark."""


def _by_red_edge(blue: np.ndarray, orange: np.ndarray, red: np.ndarray, infrared: np.ndarray) -> Classified:
    # Peat and coir are brighter in the infrared too, but they rise evenly, with no step after the red.
    is_leaf = (infrared - red > 0.3 * (infrared + red)) & (infrared - red > 3 * (red - orange))
    # A yellowing leaf grows bright in the red, and stays dark in the blue.
    return is_leaf, infrared, np.fmin(blue, red)


def _by_water(
    plateau: np.ndarray, dip: np.ndarray, shoulder: np.ndarray, water: np.ndarray, beyond: np.ndarray
) -> Classified:
    # Wet soil has the water band too, but it grows brighter from 1100 to 1300 nm, and no leaf does.
    is_leaf = (plateau - water > 0.15 * (plateau + water)) & (beyond > 1.1 * water) & (shoulder < 1.05 * plateau)
    # Plastics absorb at 1200 nm.
    return is_leaf & (dip > 0.85 * shoulder), plateau, water


@dataclass(frozen=True)
class _Rule:
    wavelengths_nm: tuple[int, ...]
    classify: Callable[..., Classified]
    glare: float
    """By how much a leaf's dark band may be brighter than is usual, as a share of its bright band."""


_RULES = (
    _Rule((480, 590, 675, 750), _by_red_edge, 0.12),
    _Rule((675, 590, 675, 750), _by_red_edge, 0.25),
    _Rule((1100, 1200, 1290, 1450, 1620), _by_water, 0.25),
    _Rule((675, 675, 675, 750), _by_red_edge, 0.25),
)


@dataclass(frozen=True, eq=False)
class Leaves:
    """Each pixel's reflectance, as a byte, in a band where leaves are bright and in one where they are dark."""

    bright: np.ndarray
    """0 where the pixel is no leaf."""
    dark: np.ndarray
    glare: float

    def well_lit(self, lines: slice, columns: slice) -> np.ndarray:
        """Shadow and glare are judged against the other leaves of the same region."""
        bright = self.bright[lines, columns]
        dark = self.dark[lines, columns]
        mask = bright > 0
        if not mask.any():
            return mask
        lit = int(np.percentile(bright[mask], 75, overwrite_input=True))
        mask &= bright >= int(_SHADOW_SHARE * lit)
        usual_dark = np.percentile(dark[mask], 50, overwrite_input=True)
        mask &= dark <= int(usual_dark + self.glare * lit + 0.5)
        return mask


def find_leaves(cube: Cube, calibration: Calibration, wavelengths_nm: np.ndarray) -> Leaves:
    """`wavelengths_nm` is NaN for a band that can't be used."""
    rule = _rule_for(cube, wavelengths_nm)
    groups = [nearest_bands(wavelengths_nm, nm) for nm in rule.wavelengths_nm]
    bands = np.concatenate(groups)
    group_ends = np.cumsum([len(group) for group in groups])
    leaves = Leaves(np.zeros(cube.shape[:2], np.uint8), np.zeros(cube.shape[:2], np.uint8), rule.glare)
    for lines in cube.blocks():
        stored = cube.planes(lines, bands)
        by_group = np.split(calibration.reflectance(stored, bands), group_ends[:-1])
        is_leaf, bright, dark = rule.classify(*(planes.mean(axis=0) for planes in by_group))
        peak = stored.max(axis=0)
        for ceiling in calibration.ceilings:
            is_leaf &= peak != ceiling
        leaves.bright[lines] = np.where(is_leaf & (bright > _DARKEST_LEAF), bright, 0).clip(0, 2) * _BYTE_SCALE
        leaves.dark[lines] = np.where(is_leaf, dark, 0).clip(0, 2) * _BYTE_SCALE
    return leaves


def _rule_for(cube: Cube, wavelengths_nm: np.ndarray) -> _Rule:
    for rule in _RULES:
        if has_bands_near(wavelengths_nm, rule.wavelengths_nm):
            return rule
    raise InputError(
        f"{cube.header.path}: its usable bands show neither the red edge (675 to 750 nm) nor the water band "
        "(1100 to 1620 nm), so the plant can't be told from the rest. "
        "Mark the leaves with `Source(data, regions=)`, and add `Source(data, unmasked=True)`."
    )


def has_bands_near(wavelengths_nm: np.ndarray, wanted_nm: Sequence[float]) -> bool:
    return all(len(nearest_bands(wavelengths_nm, nm)) for nm in wanted_nm)


def nearest_bands(wavelengths_nm: np.ndarray, nm: float) -> np.ndarray:
    """The nearest, with its close neighbours to average out noise. Empty if the camera doesn't reach so far."""
    distances = np.abs(wavelengths_nm - nm)
    nearest = np.argsort(distances, kind="stable")[:_MOST_BANDS_AVERAGED]
    reach_nm = np.clip(distances[nearest[0]], _AVERAGED_WITHIN_NM, _FURTHEST_BAND_NM)
    return nearest[distances[nearest] <= reach_nm]
