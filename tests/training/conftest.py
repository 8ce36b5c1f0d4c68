import numpy as np
import pandas as pd
import pytest

from turgor.spectra.simulate import leaf_reflectance


@pytest.fixture(scope="session")
def marked_plants():
    """Makes simulated scans of plants that each have a look of their own. `effect` is the dry ones' loss of water."""

    def make(plants, scans, effect=0.0, seed=0):
        rng, nm = np.random.default_rng(seed), np.arange(400, 2401, 50)
        plant = np.repeat(np.arange(plants), scans)
        chlorophyll, water, thickness = np.exp(rng.normal(0, 0.07, (3, plants)))[:, plant]
        spectra = leaf_reflectance(chlorophyll, water * (1 - effect * (plant % 2)), thickness, nm)
        spectra += rng.normal(0, 0.003, (plants, len(nm)))[plant] + rng.normal(0, 0.001, spectra.shape)
        table = pd.DataFrame(spectra * rng.normal(1, 0.02, (len(plant), 1)), columns=nm.astype(str))
        return table.assign(plant=plant + 1, stress=np.where(plant % 2, "early_drought", "normal"))

    return make
