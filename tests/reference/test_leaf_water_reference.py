"""On real leaves of a study that the model never saw, with their weighed water as the truth."""

import io

import numpy as np
import pandas as pd
import pytest

import turgor


@pytest.fixture(scope="module")
def lopex(data):
    """Its leaves of about 180 g/m² stand for watered plants, and those of 100 to 120 for dry ones."""
    table = pd.read_csv(data / "lopex" / "spectra.csv")
    table = table[[name for name in table if name.isdigit() or name == "water_g_m2"]].copy()
    leaves = table.assign(plant=[f"P{row}" for row in range(len(table))])
    return leaves[leaves["water_g_m2"].between(170, 190)][::2], leaves[leaves["water_g_m2"].between(100, 120)][:10]


def test_dry_leaves_get_their_percentage_and_are_irrigated(lopex, cli, tmp_path):
    watered, dry = lopex
    watered.to_csv(tmp_path / "watered.csv", index=False)
    dry.to_csv(tmp_path / "dry.csv", index=False)
    options = ["--reference", tmp_path / "watered.csv", "--by", "plant", "--irrigate-below", "85%"]
    found = pd.read_csv(io.StringIO(cli("predict", "leaf-water", tmp_path / "dry.csv", *options).out))
    truth = 100 * dry["water_g_m2"].to_numpy() / watered["water_g_m2"].mean()
    assert np.mean((found["from_reference_low"] < truth) & (truth < found["from_reference_high"])) >= 0.8
    assert "wait" not in set(found["decision"]) and "irrigate" in set(found["decision"])
    assert list(found["prediction"]) == pytest.approx(list(turgor.load("leaf-water").predict(dry)["prediction"]))


def test_an_instrument_that_ends_at_1000_nm_gives_a_percentage_and_no_amount(lopex):
    both = pd.concat([lopex[0].assign(treatment="control"), lopex[1].assign(treatment="dry")])
    short = both[[name for name in both if not name.isdigit() or int(name) <= 1000]]
    model = turgor.load("leaf-water")
    found = model.predict(short, control="control").query("status == 'ok'")
    percent = found.groupby("treatment")["from_reference"].mean()
    assert percent["control"] == pytest.approx(100, abs=3) and percent["dry"] < 80
    assert found["prediction"].isna().all()
    plants = model.decide(short, control="control", irrigate_below="50%")
    assert "wait" in set(plants["decision"]) and plants["prediction"].isna().all()


@pytest.mark.parametrize("line", [150, 85, "0.85%", "120%"])
def test_beside_a_reference_the_line_is_a_percentage(lopex, line):
    with pytest.raises(turgor.InputError, match="85%"):
        turgor.load("leaf-water").decide(lopex[1], reference=lopex[0], irrigate_below=line)


def test_a_percentage_needs_watered_plants(lopex):
    model = turgor.load("leaf-water")
    with pytest.raises(turgor.InputError, match="needs watered plants"):
        model.decide(lopex[1], irrigate_below="85%")
    with pytest.raises(turgor.InputError, match="only for photos"):
        model.predict(lopex[1], reference="self")


@pytest.mark.slow
def test_the_page_takes_its_line_as_a_percentage_only_while_it_has_a_reference(lopex, serve):
    client = serve("leaf-water", reference=lopex[0])
    assert client.put("/api/models/leaf-water/line", json={"below": 85}).json()["percent"]
    client.post("/api/readings", files={"files": ("dry.csv", lopex[1].to_csv(index=False))})
    assert client.get("/api/today").json()["counts"]["irrigate"] > 0
    assert serve("leaf-water").get("/api/today").json()["counts"]["check"] == len(lopex[1])
