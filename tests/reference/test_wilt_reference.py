"""The three references, through each interface. The photos are simulated."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor

LUSH, HANGING = -2.5, 0.0
"""Healthy plants' scores in two settings."""


def five(level):
    return {f"w{number}": level + step for number, step in enumerate([-0.6, -0.3, 0, 0.3, 0.6])}


def told(table, by="id"):
    return dict(zip(table[by].map(lambda name: Path(name).stem), table["decision"], strict=True))


def test_by_itself_it_decides_only_the_extremes(wilt_by_red, photos):
    found = wilt_by_red.decide(photos("a", {"lush": LUSH, "hanging": HANGING, "dead": 3}), by="id")
    assert told(found) == {"lush": "wait", "hanging": "check", "dead": "irrigate"}
    assert "`reference=`" in found["reason"][1] and "from_reference" not in found


@pytest.mark.parametrize("level", [LUSH, HANGING, 1.5])
def test_beside_watered_plants_the_setting_makes_no_difference(wilt_by_red, photos, level):
    plants = photos("a", {"fine": level, "unsure": level + 0.8, "wilted": level + 2})
    watered = photos("watered", five(level) | {"black": None})
    found = wilt_by_red.decide(plants, by="id", reference=watered)
    assert told(found) == {"fine": "wait", "unsure": "check", "wilted": "irrigate"}
    # Their variance is 0.225, and is averaged with the usual 0.49.
    assert list(found["from_reference"]) == pytest.approx(np.array([0, 0.8, 2]) / np.sqrt(0.3575 * 1.2), abs=1e-3)
    rows = wilt_by_red.predict(plants, reference=watered)
    assert list(rows["plausible"]) == ["turgid", "turgid|wilted", "wilted"]
    assert list(rows["p_wilted"]) == list(found["p_wilted"])


def test_a_wilted_plant_among_the_watered_ones_is_named_and_left_out(wilt_by_red, photos, caplog):
    plants = photos("a", {"fine": LUSH, "wilted": LUSH + 2})
    expected = wilt_by_red.decide(plants, by="id", reference=photos("sound", five(LUSH)))
    assert "Left out" not in caplog.text
    found = wilt_by_red.decide(plants, by="id", reference=photos("spoilt", five(LUSH) | {"limp": LUSH + 4}))
    assert told(found) == {"fine": "wait", "wilted": "irrigate"}
    np.testing.assert_allclose(found["from_reference"], expected["from_reference"], atol=1e-2)
    assert "limp.png, as it looks wilted" in caplog.text


def test_a_photo_with_no_clock_gets_the_time_in_its_name(photos):
    found = turgor.read(photos("a", {"IMG_20210518_050427": LUSH, "IMG_0001": LUSH}))
    assert found.columns["datetime"].tolist() == ["2021-05-18T05:04:27", ""]


def trial(photos):
    """The light of day 2 raises every score, and only then is D1 wilted."""
    scores = {"C1_1": -2.6, "C2_1": -2.4, "C3_1": -2.5, "D1_1": -2.5, "D1_2": 1.5, "D2_2": -1, "D2_3": -1}
    scores |= {"C1_2": -1.1, "C2_2": -0.9, "C3_2": -1}
    plants = [name[:2] for name in scores]
    water = ["Watered" if plant[0] == "C" else "dry" for plant in plants]
    return photos("trial", scores, plant=plants, day=[int(name[-1]) for name in scores], water=water)


def test_controls_are_those_of_the_same_day(wilt_by_red, photos):
    found = wilt_by_red.decide(trial(photos), control="watered", treatment="water").set_index("plant")
    assert found["course"]["D1"] == "1 wait|2 irrigate" and found["course"]["C1"] == "1 wait|2 wait"
    assert found["course"]["D2"] == "2 wait|3 check" and np.isnan(found["from_reference"]["D2"])


def test_a_wilted_control_is_found(wilt_by_red, photos):
    plants = photos("a", five(LUSH) | {"wilted": LUSH + 2}, treatment="control")
    assert told(wilt_by_red.decide(plants, by="id", control="control"))["wilted"] == "irrigate"


def test_species_are_compared_apart(wilt_by_red, photos):
    species = ["bean"] * 5 + ["birch"] * 5
    watered = photos("w", five(LUSH) | {f"b{name}": x for name, x in five(HANGING).items()}, species=species)
    plants = photos("a", {"bean": -0.5, "birch": 0, "oak": 0}, species=["Bean", "birch", "oak"])
    found = wilt_by_red.decide(plants, by="id", reference=watered)
    assert told(found) == {"bean": "irrigate", "birch": "wait", "oak": "check"}
    with pytest.raises(turgor.InputError, match="several species"):
        wilt_by_red.predict(plants, reference=watered.drop(columns="species"))


def camera(days):
    """Three frames a day. The plant wilts on day 5, by less than settings differ."""
    names = [(day, f"202407{day:02}_{hour:02}00") for day in days for hour in (8, 13, 18)]
    return {name: -1.5 + 0.1 * (number % 3) + 1.5 * (day >= 5) for number, (day, name) in enumerate(names)}


def test_a_plants_own_past_is_taken_in_order_of_time(wilt_by_red, photos):
    frames = photos("camera", camera(range(1, 21)), plant="fern").sample(frac=1, random_state=0)
    found = wilt_by_red.decide(frames, reference="self", daily=True)
    assert list(found["decision"][2:]) == ["wait"] * 2 + ["irrigate"] * 16
    assert found["decision"][0] == "check"


def watched(model, folder, **options):
    shown = []
    return turgor.watch(model, folder, show=lambda update: shown.append(update) or shown.count(None) < 3, **options)


@pytest.mark.slow
def test_watch_remembers_the_past_from_its_log(wilt_by_red, photos, tmp_path):
    log = tmp_path / "log.csv"
    for days in (range(1, 6), range(6, 9)):
        photos("camera", camera(days))
        watched(wilt_by_red, tmp_path / "camera", reference="self", output=log)
    expected = wilt_by_red.predict(tmp_path / "camera", reference="self")
    logged = pd.read_csv(log)
    np.testing.assert_allclose(logged["from_reference"], expected["from_reference"], atol=1e-3)
    assert set(logged["decision"][12:]) == {"irrigate"}
    with pytest.raises(turgor.InputError, match="with a reference"):
        watched(wilt_by_red, tmp_path / "camera", output=log)
    as_a_spreadsheet_saves_it = pd.to_datetime(logged["taken"]).dt.strftime("%d/%m/%Y %H:%M")
    logged.assign(taken=as_a_spreadsheet_saves_it).to_csv(log, index=False)
    with pytest.raises(turgor.InputError, match="its past can't be read"):
        watched(wilt_by_red, tmp_path / "camera", reference="self", output=log)


@pytest.mark.slow
def test_watch_compares_with_the_controls_that_were_found_together(wilt_by_red, photos, tmp_path):
    photos("bench", {"A_20240701": 0.5, "B_20240701": -1.5, "C_20240701": -1.5})
    options = {"plant_pattern": "^(.)_", "treatment": "plant", "control": "C"}
    rows = watched(wilt_by_red, tmp_path / "bench", **options).set_index("plant")
    assert rows["decision"].to_dict() == {"A": "irrigate", "B": "wait", "C": "check"}


def send(client, file, **fields):
    answer = client.post("/api/readings", data=fields, files={"files": (Path(file).name, Path(file).read_bytes())})
    assert answer.status_code == 201, answer.text
    return answer.json()


def today(client):
    return {plant["plant"]: plant["result"]["decision"] for plant in client.get("/api/plants").json()}


@pytest.mark.slow
def test_the_page_follows_the_reference_that_it_is_started_with(wilt_by_red, photos, serve):
    (file,) = photos("a", {"hanging": HANGING})["file"]
    assert send(serve(wilt_by_red), file, plant="a")["answers"][0]["result"]["doubt"] == "no_reference"
    client = serve(wilt_by_red, reference=photos("watered", five(HANGING)))
    assert client.get("/api/today").json()["counts"]["wait"] == 1
    assert client.get("/api/readings/1").json()["result"]["from_reference"] == pytest.approx(0, abs=1e-3)
    assert client.post("/api/preview", files={"frame": Path(file).read_bytes()}).json()["result"]["decision"] == "wait"
    assert "from_reference" in pd.read_csv(io.BytesIO(client.get("/api/export/plants.csv").content))


@pytest.mark.slow
def test_on_the_page_a_control_counts_whenever_it_comes_and_until_it_is_deleted(wilt_by_red, photos, serve):
    client = serve(wilt_by_red, treatment="plant", control="wet")
    plant, control = photos("a", {"plant": 0.5, "control": -1.5})["file"]
    send(client, plant, plant="a")
    assert client.get("/api/today").json()["counts"]["irrigate"] == 0
    send(client, control, plant="Wet")
    assert client.get("/api/today").json()["counts"]["irrigate"] == 1
    client.delete("/api/readings/2")
    assert client.get("/api/today").json()["counts"]["irrigate"] == 0


@pytest.mark.slow
def test_the_page_compares_a_plant_with_its_past(wilt_by_red, photos, serve):
    client = serve(wilt_by_red, reference="self")
    for file in photos("camera", camera(range(1, 7)))["file"]:
        send(client, file, plant="fern")
    assert today(client) == {"fern": "irrigate"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "wet", "treatment": "water"}, "has Watered"),
        ({"control": "watered"}, "treatment="),
        ({"control": "watered", "reference": "self"}, "only one reference"),
        ({"treatment": "water"}, "control="),
    ],
)
def test_mistaken_options_are_refused(wilt_by_red, photos, options, message):
    with pytest.raises(turgor.InputError, match=message):
        wilt_by_red.predict(trial(photos), **options)


def test_a_reference_that_cannot_serve_is_refused(wilt_by_red, photos, small_model, small_trial):
    plants = photos("a", {"undated": 0})
    with pytest.raises(turgor.InputError, match="too dark"):
        wilt_by_red.predict(plants, reference=photos("night", {"black": None}))
    with pytest.raises(turgor.InputError, match="No input has a time"):
        wilt_by_red.predict(plants, reference="self")
    with pytest.raises(turgor.InputError, match="for the ready-made models"):
        small_model.predict(small_trial, reference=small_trial)


@pytest.fixture
def two_sizes(photos, tmp_path):
    """The folders of a reference and of data in photos twice as large, and the side of the smaller in pixels."""
    photos("small", five(LUSH))
    photos("large", {"today": LUSH + 2})
    with Image.open(path := tmp_path / "large" / "today.png") as photo:
        side_px = min(photo.size)
        photo.resize((2 * photo.width, 2 * photo.height), Image.Resampling.NEAREST).save(path)
    return tmp_path / "small", tmp_path / "large", side_px


@pytest.mark.parametrize("method", ["predict", "decide", "watch"])
def test_the_same_rectangles_are_refused_on_a_reference_of_another_size(wilt_by_red, two_sizes, method):
    small, large, side_px = two_sizes
    regions = {"pot": (0, 0, side_px, side_px)}
    run = partial(watched, wilt_by_red) if method == "watch" else getattr(wilt_by_red, method)
    with pytest.raises(turgor.InputError, match=r"today\.png:pot is from a photo of .* can't fit both"):
        run(turgor.Source(large, regions=regions), reference=turgor.Source(small, regions=regions))
    assert len(run(turgor.Source(small, regions=regions), reference=turgor.Source(small, regions=regions)))


def test_regions_that_were_drawn_for_each_size_serve_at_any(wilt_by_red, two_sizes):
    small, large, side_px = two_sizes
    by_file = pd.DataFrame({"file": ["today", *five(0)], "plant": "pot", "x": 0, "y": 0, "w": side_px, "h": side_px})
    for of_data, of_reference in [
        ({"grid": "1x1"}, {"grid": "1x1"}),
        ({"regions": by_file}, {"regions": by_file}),
        ({"regions": {"pot": (0, 0, 2 * side_px, 2 * side_px)}}, {"regions": {"pot": (0, 0, side_px, side_px)}}),
    ]:
        found = wilt_by_red.decide(turgor.Source(large, **of_data), reference=turgor.Source(small, **of_reference))
        assert found["decision"].tolist() == ["irrigate"]
