"""A leaf as a pile of absorbing plates (Allen's model, as in PROSPECT), with rough constants. For the examples only.

The demo's simpler leaves won't do here: `leaf-water` can tell them from real ones, and refuses them.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import expn

WAVELENGTHS_NM = np.arange(400, 2401, 5)


def _smooth(points: str) -> np.ndarray:
    """A curve through points that are written as wavelength:value."""
    nm, values = np.array([point.split(":") for point in points.split()], float).T
    return np.exp(PchipInterpolator(nm, np.log(values))(WAVELENGTHS_NM))


# Absorption by a typical leaf's pigments, by 1 cm of water, and by 1 g/cm² of dry matter.
_PIGMENTS = _smooth("400:4.5 440:5 490:3.2 525:0.65 550:0.5 600:1 650:2.3 675:3.5 700:0.6 740:0.03 780:1e-4 2400:1e-9")
_WATER = _smooth(
    "400:0.0005 700:0.006 800:0.02 900:0.07 940:0.27 975:0.48 1020:0.3 1070:0.13 1110:0.2 1130:0.4 1155:1.1 1200:1.27 "
    "1265:1.08 1300:1.35 1340:3.2 1370:5.5 1390:13 1410:24 1450:30.5 1480:25 1520:14.5 1560:9.5 1600:7.2 1660:5.6 "
    "1700:5.7 1740:7 1780:8.6 1820:8.5 1850:11 1870:22 1890:70 1910:118 1930:130 1960:105 2000:66 2050:40 2100:27 "
    "2150:21 2200:19 2250:20 2300:25 2350:34 2400:48"
)
_DRY_MATTER = _smooth("400:30 750:2.3 1100:2.3 1400:4 1650:9 1720:17 1850:12 2000:18 2100:42 2200:35 2300:70 2400:65")
_REFRACTIVE_INDEX = _smooth("400:1.5 1400:1.38 2400:1.28")
_DRY_MATTER_G_CM2 = 0.004
# The surface's own reflection, which a leaf clip mostly misses.
_GLOSS = 0.04


def reflectance(pigments: float, water_g_m2: float, plates: float) -> np.ndarray:
    """`pigments` is 1 in a typical leaf, and `plates` about 1.5."""
    absorption = (pigments * _PIGMENTS + water_g_m2 / 1e4 * _WATER + _DRY_MATTER_G_CM2 * _DRY_MATTER) / plates
    passed = 2 * expn(3, absorption)
    entering = 0.923 - 0.15 * (_REFRACTIVE_INDEX - 1.4)
    leaving = entering / _REFRACTIVE_INDEX**2
    # One plate's transmittance and reflectance, and then Stokes's equations for the pile.
    t = entering * passed * leaving / (1 - ((1 - leaving) * passed) ** 2)
    r = 1 - entering + (1 - leaving) * passed * t
    root = np.sqrt((1 + r + t) * (1 + r - t) * (1 - r + t) * (1 - r - t))
    a = (1 + r**2 - t**2 + root) / (2 * r)
    b = ((1 - r**2 + t**2 + root) / (2 * t)) ** plates
    return a * (b**2 - 1) / (a**2 * b**2 - 1) - _GLOSS
