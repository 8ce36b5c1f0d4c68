"""What every chart of spectra shares: its axes, its gaps and the names of known features."""

import numpy as np
from matplotlib.axes import Axes

from turgor.explanations.features import FEATURES
from turgor.spectra.recipe import SpectraRecipe

_MOST_POINTS = 700
_GAP_STEPS = 8
_NAME_IN = 0.115


def trace(recipe: SpectraRecipe, *series: np.ndarray) -> list[np.ndarray]:
    """The axis and each series, ready to draw: thinned to what the eye resolves, and broken where bands are missing."""
    axis, step = recipe.axis, len(recipe.bands) // _MOST_POINTS + 1
    gaps = np.flatnonzero(np.diff(axis[::step]) > _GAP_STEPS * step * np.median(np.diff(axis))) + 1
    return [np.insert(each[::step].astype(float), gaps, np.nan) for each in (axis, *series)]


def level_name(recipe: SpectraRecipe, spectrum: np.ndarray) -> str:
    plausible = recipe.wavelengths_nm and spectrum.min() > -0.1 and spectrum.max() < 1.5
    return "Reflectance (fraction)" if plausible else "Value (as given)"


def finish(recipe: SpectraRecipe, *panels: Axes) -> None:
    """Label the shared axis, shade the known features on every panel and name them above the first."""
    start, stop = recipe.axis[[0, -1]]
    panels[-1].set(xlim=(start, stop), xlabel="Wavelength (nm)" if recipe.wavelengths_nm else "Band (number)")
    panels[0].figure.align_ylabels()
    if recipe.wavelengths_nm is None:
        return
    name_nm = _NAME_IN * (stop - start) / (panels[0].figure.get_figwidth() - 0.8)
    names: dict[float, str] = {}
    for feature in FEATURES:
        if start <= (centre := (feature.start_nm + feature.stop_nm) / 2) <= stop:
            tint = "#e3f0f9" if feature.name == "water" else "#f0f1f2"
            for panel in panels:
                panel.axvspan(feature.start_nm, feature.stop_nm, color=tint, linewidth=0, zorder=0)
            # A name may step aside for the one before it, but not so far that it leaves its feature.
            if (place := max(centre, max(names, default=-np.inf) + name_nm)) - centre < 0.6 * name_nm:
                names[place] = feature.name
    top = panels[0].secondary_xaxis("top")
    top.set_xticks(list(names), list(names.values()), rotation=90, size=8, color="#4d555b")
    top.tick_params(length=0)
    top.spines["top"].set_visible(False)
