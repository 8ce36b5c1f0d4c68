"""Which pixels of a cube are well-lit leaf, told from a few bands."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from turgor.core.errors import InputError
from turgor.io.cubes.calibration import Calibration
from turgor.io.cubes.cube import Cube

_REACH_NM, _AVERAGED_NM, _MOST_AVERAGED = 25, 8, 3
_DARKEST = 0.08
_SHADOW = 0.5
# Reflectance from 0 to 2, in a byte.
_STEPS = 127

Judged = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Whether each pixel is leaf, its reflectance where leaves are bright, and that where they are dark."""


def _by_red_edge(blue: np.ndarray, orange: np.ndarray, red: np.ndarray, infrared: np.ndarray) -> Judged:
    # Peat and coir are brighter in the infrared too, but they rise evenly, with no step after the red.
    is_leaf = (infrared - red > 0.3 * (infrared + red)) & (infrared - red > 3 * (red - orange))
    # A yellowing leaf grows bright in the red, and stays dark in the blue.
    return is_leaf, infrared, np.fmin(blue, red)


def _by_water(
    plateau: np.ndarray, dip: np.ndarray, shoulder: np.ndarray, water: np.ndarray, beyond: np.ndarray
) -> Judged:
    # Wet soil has the water band too, but it grows brighter from 1100 to 1300 nm, and no leaf does.
    is_leaf = (plateau - water > 0.15 * (plateau + water)) & (beyond > 1.1 * water) & (shoulder < 1.05 * plateau)
    # Plastics absorb at 1200 nm.
    return is_leaf & (dip > 0.85 * shoulder), plateau, water


@dataclass(frozen=True)
class _Rule:
    wavelengths_nm: tuple[int, ...]
    judge: Callable[..., Judged]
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
    bright: np.ndarray
    """0 where the pixel is no leaf."""
    dark: np.ndarray
    glare: float

    def well_lit(self, lines: slice, columns: slice) -> np.ndarray:
        """Shadow and glare are judged against the other leaves of the same region."""
        bright, dark = self.bright[lines, columns], self.dark[lines, columns]
        if not (mask := bright > 0).any():
            return mask
        lit = int(np.percentile(bright[mask], 75, overwrite_input=True))
        mask &= bright >= int(_SHADOW * lit)
        mask &= dark <= int(np.percentile(dark[mask], 50, overwrite_input=True) + self.glare * lit + 0.5)
        return mask


def find_leaves(cube: Cube, calibration: Calibration, wavelengths_nm: np.ndarray) -> Leaves:
    """`wavelengths_nm` is NaN for a band that can't be used."""
    for rule in _RULES:
        groups = [nearest_bands(wavelengths_nm, nm) for nm in rule.wavelengths_nm]
        if all(map(len, groups)):
            break
    else:
        raise InputError(
            f"{cube.header.path}: its usable bands show neither the red edge (675 to 750 nm) nor the water band "
            "(1100 to 1620 nm), so the plant can't be told from the rest. "
            "Mark the leaves with `Source(data, regions=)`, and add `Source(data, unmasked=True)`."
        )
    bands, ends = np.concatenate(groups), np.cumsum([len(each) for each in groups])[:-1]
    leaves = Leaves(np.zeros(cube.shape[:2], np.uint8), np.zeros(cube.shape[:2], np.uint8), rule.glare)
    for lines in cube.blocks():
        stored = cube.planes(lines, bands)
        is_leaf, bright, dark = rule.judge(
            *(each.mean(axis=0) for each in np.split(calibration.of(stored, bands), ends))
        )
        peak = stored.max(axis=0)
        for ceiling in calibration.ceilings:
            is_leaf &= peak != ceiling
        leaves.bright[lines] = np.where(is_leaf & (bright > _DARKEST), bright, 0).clip(0, 2) * _STEPS
        leaves.dark[lines] = np.where(is_leaf, dark, 0).clip(0, 2) * _STEPS
    return leaves


def nearest_bands(wavelengths_nm: np.ndarray, nm: float) -> np.ndarray:
    """The nearest, with its close neighbours to average out noise. None if the camera doesn't reach so far."""
    distances = np.abs(wavelengths_nm - nm)
    nearest = np.argsort(distances, kind="stable")[:_MOST_AVERAGED]
    return nearest[distances[nearest] <= min(max(distances[nearest[0]], _AVERAGED_NM), _REACH_NM)]
