"""Several traits in long form are never taken for one. All inputs are simulated."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor import InputError, Source

PLANTS = [f"P{number}" for number in range(12)]
POTENTIALS = [-0.4 - number / 100 - 0.8 * (number % 2) for number in range(12)]
BANDS_NM = range(400, 1000, 20)


def long_table(trait="trait", value="value"):
    wide = pd.DataFrame({"plant": PLANTS, "treatment": ["wet", "dry"] * 6, "psi": POTENTIALS, "ndvi": 0.7})
    return wide.melt(["plant", "treatment"], var_name=trait, value_name=value)


def spectra():
    values = np.random.default_rng(0).uniform(0.2, 0.5, (12, len(BANDS_NM)))
    return pd.DataFrame(values, columns=list(map(str, BANDS_NM))).assign(plant=PLANTS)


@pytest.mark.parametrize(
    ("trait", "value"),
    [("trait", "value"), ("Trait Name", "Wert"), ("variable", "value"), ("name", "value"), ("Parameter", "Result")],
)
def test_labelling_takes_one_trait(trait, value):
    table = long_table(trait, value)
    with pytest.raises(InputError, match=f"where='{trait}=psi'"):
        turgor.label_water_potential(table, column=value, unit="MPa")
    labels = turgor.label_water_potential(table, column=value, unit="MPa", where=f"{trait}=psi")
    np.testing.assert_allclose(labels.to_frame()["water_potential_mpa"], POTENTIALS)


@pytest.mark.parametrize(
    "column",
    [{"trait": ["Bt", "none"] * 6}, {"name": [f"leaf {plant}" for plant in PLANTS]}, {"measurement": [1, 2] * 6}],
)
def test_columns_that_only_sound_like_traits(column):
    value = "psi" if "trait" in column else "value"
    table = pd.DataFrame({"plant": PLANTS, value: POTENTIALS, **column})
    assert len(turgor.label_water_potential(table, column=value, unit="MPa").to_frame()) == 12


@pytest.mark.slow
def test_repeated_names_beside_a_score_are_no_traits():
    table = spectra().assign(name=list("abcdef") * 2, score=POTENTIALS)
    model = turgor.train(table, target="score", group="name", method="plsr", validate=False)
    np.testing.assert_allclose(model.study.y, POTENTIALS)


def test_a_trial_takes_one_trait():
    with pytest.raises(InputError, match="several traits"):
        turgor.trial(long_table(), value="value", control="wet")


@pytest.mark.slow
def test_training_takes_one_trait():
    # With one row for each plant, the join itself finds nothing wrong.
    one_each = long_table().iloc[[*range(6), *range(18, 24)]]
    for data, labels in [(spectra(), one_each), (spectra().merge(long_table()), None)]:
        with pytest.raises(InputError, match="several traits"):
            turgor.train(data, labels=labels, target="value")
    model = turgor.train(spectra(), labels=long_table(), target="value", where="trait=psi")
    np.testing.assert_allclose(model.study.y, POTENTIALS)


def test_plantcvs_table_is_read_once_the_refusals_advice_is_followed():
    rows = [("a.raw", trait, 0.3, nm) for trait in ("wavelength_means", "spectral_std") for nm in BANDS_NM]
    table = pd.DataFrame(rows, columns=["image", "trait", "value", "label"])
    with pytest.raises(InputError, match="PlantCV"):
        turgor.read(Source(table, layout="long"))
    table = table.rename(columns={"label": "wavelength"})
    with pytest.raises(InputError, match="several traits"):
        turgor.read(table)
    samples = turgor.read(table[table["trait"] == "wavelength_means"])
    assert samples.inputs.wavelengths_nm.tolist() == list(BANDS_NM)
