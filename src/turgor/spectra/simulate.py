"""A simulated drought trial, for the demo and for tests. It supports no claim about real plants."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

WAVELENGTHS_NM = np.arange(400, 2401, 5)
# Absorption features as (centre in nm, width in nm, strength).
_CHLOROPHYLL = ((430, 45, 14.0), (490, 22, 5.0), (600, 45, 3.0), (668, 21, 11.0))
_WATER = ((970, 30, 0.012), (1200, 45, 0.035), (1450, 52, 0.85), (1930, 62, 3.6), (1750, 190, 0.17), (2520, 210, 2.0))
_DRY_MATTER = ((1720, 40, 0.03), (2100, 60, 0.06), (2300, 60, 0.12))


def leaf_reflectance(
    chlorophyll: np.ndarray, water: np.ndarray, thickness: np.ndarray, nm: np.ndarray = WAVELENGTHS_NM
) -> np.ndarray:
    """A Kubelka-Munk layer under a glossy surface. Each trait is 1 in a typical leaf."""

    def absorption(features: tuple[tuple[int, int, float], ...]) -> np.ndarray:
        peaks = [height * np.exp(-(((nm - centre) / width) ** 2) / 2) for centre, width, height in features]
        return np.sum(peaks, axis=0)

    absorbed = np.outer(chlorophyll, absorption(_CHLOROPHYLL)) + np.outer(water, absorption(_WATER))
    scattering = 0.85 * thickness[:, None]
    # Kubelka's a and b, for a layer over a black backing.
    a = 1 + (absorbed + absorption(_DRY_MATTER) + 0.015) / scattering
    b = np.sqrt(a**2 - 1)
    return 0.025 + 1 / (a + b / np.tanh(b * scattering))


def drought_trial(plants: int = 48, days: int = 5, seed: int = 0) -> pd.DataFrame:
    """A well-designed trial: every second plant goes dry, and trays, days and the order of scans are balanced."""
    deficits = 0.6 + 0.4 * np.arange(days) / max(days - 1, 1)
    return _trial(plants, deficits, seed)


def dry_down(plants: int = 24, seed: int = 0) -> pd.DataFrame:
    """Every second plant gets no water from day 1, feels it from day 3, and is watered again after day 8."""
    deficits = np.array([0, 0, 0, 0, 0.15, 0.3, 0.55, 0.8, 1, 1.15, 0.4, 0.1, 0, 0])
    table = _trial(plants, deficits, seed).rename(columns={"date": "day", "stress": "treatment"})
    treatments = table["treatment"].map({"normal": "watered", "early_drought": "drought"})
    return table.assign(day=np.repeat(np.arange(len(deficits)) - 1, plants), treatment=treatments)


def _trial(plants: int, deficits: np.ndarray, seed: int) -> pd.DataFrame:
    """`deficits` says how short of water the dry plants are on each day."""
    rng = np.random.default_rng(seed)
    days = len(deficits)
    plant = np.concatenate([rng.permutation(plants) for _ in range(days)])
    day = np.repeat(np.arange(days), plants)
    dry = plant % 2 == 1

    def trait(between_plants: float, between_leaves: float) -> np.ndarray:
        """A log-normal trait around 1, from its two standard deviations."""
        return np.exp(rng.normal(0, between_plants, plants)[plant] + rng.normal(0, between_leaves, len(plant)))

    deficit = dry * deficits[day] * trait(0.2, 0.1)
    water = trait(0.05, 0.03) * (1 - 0.22 * deficit)
    chlorophyll = trait(0.12, 0.05) * (1 - 0.1 * deficit)
    spectra = leaf_reflectance(chlorophyll, water, thickness=trait(0.07, 0.04))
    gain = rng.normal(1, 0.02, (len(plant), 1))
    noise = rng.normal(0, 0.001, spectra.shape)
    spectra = spectra * gain + noise
    design = {
        "id": [f"simulated-{number + 1:04d}" for number in range(len(plant))],
        "plant": [f"P{number + 1:02d}" for number in plant],
        "tray": [f"T{number // 8 + 1}" for number in plant],
        "date": [str(date(2025, 6, 2) + timedelta(int(number))) for number in day],
        "stress": np.where(dry, "early_drought", "normal"),
        "water_potential_mpa": (-0.4 - 1.1 * deficit + rng.normal(0, 0.08, len(plant))).round(2),
    }
    bands = pd.DataFrame(spectra.round(5), columns=WAVELENGTHS_NM.astype(str))
    return pd.concat([pd.DataFrame(design), bands], axis=1)
