"""What is known to shape a leaf's spectrum, and naming the places that an explanation points to."""

from dataclasses import dataclass

import numpy as np

from turgor.spectra.recipe import SpectraRecipe

_LEAST_PEAK = 0.3


@dataclass(frozen=True)
class Feature:
    name: str
    start_nm: float
    stop_nm: float


FEATURES = (
    Feature("chlorophyll", 420, 465),
    Feature("carotenoids", 475, 515),
    Feature("xanthophylls", 520, 545),
    Feature("chlorophyll", 635, 685),
    Feature("red edge", 690, 750),
    Feature("water", 945, 995),
    Feature("water", 1160, 1240),
    Feature("water", 1390, 1520),
    Feature("water", 1880, 2010),
)


def place(recipe: SpectraRecipe, band: int) -> str:
    """Such as `1450 nm (water)`, or the band's own name where there are no wavelengths."""
    if recipe.wavelengths_nm is None:
        return recipe.bands[band]
    nm = recipe.wavelengths_nm[band]
    return f"{nm:.0f} nm" + "".join(f" ({each.name})" for each in FEATURES if each.start_nm <= nm <= each.stop_nm)


def peaks(axis: np.ndarray, heights: np.ndarray, apart: float, count: int = 3) -> list[int]:
    """The bands of the highest summits, highest first, leaving out those that are low beside the first."""
    bands = np.argsort(-heights, kind="stable")
    padded = np.pad(heights, 1, constant_values=-np.inf)
    summit = (heights >= padded[:-2]) & (heights >= padded[2:]) & (heights > max(_LEAST_PEAK * heights.max(), 0))
    found: list[int] = []
    for band in bands[summit[bands]]:
        if all(abs(axis[band] - axis[other]) > apart for other in found):
            found.append(int(band))
    return found[:count]
