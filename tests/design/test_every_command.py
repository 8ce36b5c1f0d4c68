"""What must hold for all commands at once. The trials are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import turgor
from turgor.spectra.simulate import leaf_reflectance

pytestmark = pytest.mark.slow

NM = np.arange(400, 2401, 50)
PLANTS, DAYS, LEAVES = 12, 2, 2


def measurements():
    """Spectra, gas exchange and water potential of each leaf. Every second plant is dry."""
    rng = np.random.default_rng(0)
    number, day, _ = np.indices((PLANTS, DAYS, LEAVES)).reshape(3, -1)
    dry = number % 2 == 1
    level = np.where(dry, 0.6, 1) * rng.lognormal(0, 0.04, len(dry))
    spectra = leaf_reflectance(rng.lognormal(0, 0.05, len(dry)), level, np.ones(len(dry)), NM)
    values = pd.DataFrame({"A": 20 * level, "E": 4 * level, "gs": 0.3 * level, "psi_MPa": -0.5 / level})
    design = pd.DataFrame({"day": day + 1, "treatment": np.where(dry, "dry", "control")})
    design["stress"] = np.where(dry, "early_drought", "normal")
    return number, design, values, pd.DataFrame(spectra + rng.normal(0, 0.001, spectra.shape), columns=NM)


NUMBER, DESIGN, VALUES, SPECTRA = measurements()
NAMES = pd.DataFrame({"plant": [f"P{number}" for number in NUMBER]})


def scans(columns):
    return pd.concat([columns, DESIGN, SPECTRA], axis=1)


def leaves(columns):
    return pd.concat([columns, DESIGN.drop(columns="stress"), VALUES], axis=1)


@pytest.fixture(scope="module")
def model():
    """Of other plants."""
    rng = np.random.default_rng(1)
    dry = np.arange(24) % 2 == 1
    water = np.where(dry, 0.6, 1) * rng.lognormal(0, 0.04, 24)
    spectra = leaf_reflectance(rng.lognormal(0, 0.05, 24), water, np.ones(24), NM) + rng.normal(0, 0.001, (24, len(NM)))
    table = pd.DataFrame(spectra, columns=NM).assign(plant=range(100, 124))
    return turgor.train(table.assign(stress=np.where(dry, "early_drought", "normal")), method="plsda")


def results(spectra, values, model, **options):
    """The answer of every command, without the user's own columns."""
    trained = turgor.train(spectra, method="plsda", **options)
    water = turgor.label_water_potential(values, column="psi_MPa", scale="peach", **options)
    trial = turgor.trial(values, value="gs", **options)
    inspection = turgor.inspect(spectra, **options)
    return {
        "train": trained.held_out[["prediction", "p_normal", "fold"]],
        "skill": pd.DataFrame([[trained.validation.skill, trained.validation.p_value, len(trained.doubts)]]),
        "compare": turgor.compare(spectra, methods="plsda", **options).to_frame().drop(columns="seconds"),
        "evaluate": turgor.evaluate(model, spectra, **options).to_frame(),
        "adapt": turgor.adapt(model, spectra, **options).predict(SPECTRA)[["status", "p_normal"]],
        "explain": turgor.explain(model, spectra, **options).to_frame(),
        "inspect": pd.DataFrame([[inspection.plants, *inspection.classes.values()]]),
        "predict": model.predict(spectra, **options)[["status", "p_normal"]],
        "decide": model.decide(spectra, daily=True, **options)[["plant", "day", "decision", "p_normal"]],
        "measure": turgor.measure(spectra, **options).to_frame()[["status", "lwi"]],
        "convert": turgor.convert(spectra, average=True, **options).table[["id", "scans", "1450"]],
        "gas exchange": turgor.label_gas_exchange(values, control="control", **options).table[["stress", "gs", "p_gs"]],
        "water potential": water.table[["stress", "water_potential_mpa"]],
        "trial": trial.days,
        "ranking": turgor.trial(values, value="gs", rank="plant", **options).ranking,
    }


def assert_same(found, expected):
    for command, table in expected.items():
        pd.testing.assert_frame_equal(found[command].reset_index(drop=True), table.reset_index(drop=True), obj=command)


@pytest.fixture(scope="module")
def plain(model):
    return results(scans(NAMES), leaves(NAMES), model)


ROWS = len(NUMBER)
IRRELEVANT = st.one_of(
    st.lists(st.sampled_from(["a", "b", "c", "", "NA"]), min_size=ROWS, max_size=ROWS),
    st.lists(st.integers(0, 400), min_size=ROWS, max_size=ROWS),
    # Such columns look like trays, plants, the treatment, a result or a count of leaves.
    st.sampled_from([NUMBER % 4, NUMBER // 2, NUMBER % 2, (VALUES["gs"] * 20).round(), np.arange(ROWS) % LEAVES]),
)


@settings(max_examples=12)
@given(heading=st.sampled_from(["final_vigour", "Kiste", "notes", "x"]), cells=IRRELEVANT, first=st.booleans())
def test_an_irrelevant_column_changes_no_result(model, plain, heading, cells, first):
    columns = NAMES.copy()
    columns.insert(0 if first else 1, heading, cells)
    assert_same(results(scans(columns), leaves(columns), model), plain)


def test_choosing_rows_gives_what_a_table_of_those_rows_gives(model):
    spectra, values = scans(NAMES), leaves(NAMES)
    rows = (NUMBER > 1) & (DESIGN["day"] >= 2)
    chosen = results(spectra, values, model, where=["plant!=P0,P1", "day>=2"])
    assert_same(chosen, results(spectra[rows], values[rows], model))


@st.composite
def sheets(draw):
    """Twelve plants, named and spelt in any of the ways that the manual allows."""
    heading = draw(st.sampled_from(["plant", "Tree No.", "plant_id", "VINE", "pot"]))
    outer = draw(st.sampled_from([None, "block", "Tray", "site", "genotype", "row", "plot", "treatment"]))
    if outer is None:
        numbers, columns = NUMBER, {}
    elif outer == "treatment":
        numbers, columns = NUMBER // 2, {}
    else:
        numbers, columns = NUMBER % 4, {outer: [f"B{block}" for block in NUMBER // 4]}
    spellings = draw(st.lists(st.sampled_from(["P{}", "p{}", "P {}", " P{} "]), min_size=ROWS, max_size=ROWS))
    columns[heading] = [spelling.format(number) for spelling, number in zip(spellings, numbers, strict=True)]
    return pd.DataFrame(columns)


@settings(max_examples=15)
@given(columns=sheets())
def test_all_commands_read_one_sheet_as_the_same_plants(model, columns):
    spectra, values = scans(columns), leaves(columns)
    sheet = values[[*columns, "treatment"]].groupby(NUMBER).first()
    may_need_treatment = len(columns.columns) == 1
    without_treatment = values if may_need_treatment else values.drop(columns="treatment")
    plants = {
        "train": turgor.train(spectra, method="plsda").validation.plants,
        "inspect": turgor.inspect(spectra).plants,
        "evaluate": turgor.evaluate(model, spectra).plants,
        "decide": len(model.decide(spectra)),
        "convert": len(turgor.convert(spectra, average=True).table) / DAYS,
        "water potential": len(turgor.label_water_potential(values, column="psi_MPa").table) / DAYS,
        "gas exchange": len(turgor.label_gas_exchange(without_treatment, design=sheet, control="control").table) / DAYS,
        "trial": turgor.trial(without_treatment, design=sheet, value="gs").setup.plants,
    }
    assert plants == dict.fromkeys(plants, PLANTS)
