"""Finding the plants under a heading in any language. The spectra are simulated."""

import numpy as np
import pandas as pd
import pytest

from turgor.training.data import gather
from turgor.training.plants import likely_plant_column, settle_plants


def trial(keep, plants=24, days=4, plant_effect=1.0, drying=True):
    rng = np.random.default_rng(0)
    plant, day, leaf = (each.ravel() for each in np.indices((plants, days, 2)))
    dry = (plant % 2 == 1) & (day >= days // 2 if drying else True)
    bands = plant_effect * rng.normal(size=(plants, 20))[plant] + 0.7 * rng.normal(size=(days, 20))[day]
    bands += 0.3 * rng.normal(size=bands.shape) + dry[:, None]
    columns = {
        "Pflanze": plant,
        "Messtag": 3 * day,
        "Blatt": leaf,
        "Besuch": plant * days + day,
        "Kiste": plant // 6,
        "Variante": plant % 2,
        "Datum": [f"{each + 14}.07.2024" for each in day],
        "tray": plant // 3,
        "Nummer": range(len(plant)),
    }
    table = pd.DataFrame({name: columns[name] for name in keep} | {"stress": np.where(dry, "dry", "wet")})
    return gather([table.join(pd.DataFrame(0.4 + bands / 50, columns=range(400, 600, 10)))])[0]


OTHERS = ["Messtag", "Blatt", "Kiste", "Variante", "Datum", "tray", "Nummer"]


@pytest.mark.parametrize("how", [{}, {"drying": False, "plant_effect": 0}, {"plants": 8, "days": 12}])
def test_the_plants_are_found_among_other_columns(how):
    keep = ["Besuch", "Pflanze"] if "plants" not in how else ["Pflanze"]
    assert likely_plant_column(trial([*OTHERS, *keep], **how), "stress") == "Pflanze"


@pytest.mark.parametrize("how", [{}, {"plant_effect": 0, "days": 8}, {"drying": False}])
@pytest.mark.parametrize("keep", [OTHERS, ["Messtag"]])
def test_no_day_treatment_tray_or_counter_is_taken_for_them(keep, how):
    assert likely_plant_column(trial(keep, **how), "stress") is None


def test_a_guessed_column_becomes_the_plants_of_the_design():
    samples, column = settle_plants(trial([*OTHERS, "Pflanze"]), None, "stress")
    assert column == samples.design.plant_column == "Pflanze" and "Pflanze" not in samples.design.others
    assert samples.design.plants.max() + 1 == samples.columns["Pflanze"].nunique()
