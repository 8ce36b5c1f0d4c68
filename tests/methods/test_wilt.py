"""The ready-made model, on few photos: each takes the real network a fifth of a second."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.photos.decode import decode


@pytest.fixture(scope="module")
def wilt():
    return turgor.load("wilt")


@pytest.fixture(scope="module")
def soybean(data):
    """Six photos each of the experts' lowest and highest scores."""
    table = (
        pd.read_csv(data / "soybean" / "labels.csv").query("wilt in (0, 4)").groupby("wilt").sample(6, random_state=0)
    )
    files = [str(data / "soybean" / file) for file in table["file"]]
    return pd.DataFrame({"file": files, "wilt": np.where(table["wilt"], "wilted", "turgid")})


@pytest.mark.slow
def test_it_irrigates_wilted_plants_and_not_turgid_ones(wilt, soybean):
    assert list(wilt.decide(soybean[6:], by="id")["decision"]).count("wait") == 0
    plants = wilt.decide(soybean[3:], by="wilt", reference=soybean[:3])
    assert dict(zip(plants["wilt"], plants["decision"], strict=True)) == {"turgid": "wait", "wilted": "irrigate"}


@pytest.mark.slow
def test_healthy_plants_that_hang_or_stand_in_pots_are_not_irrigated(wilt, data):
    photos = [sorted((data / name / "images").iterdir())[::20] for name in ("cherry", "beans")]
    photos.append(sorted((data / "fixed-rig" / "plants").glob("*_0003_*")))
    assert list(wilt.decide(photos, by="id")["decision"]).count("irrigate") <= 1


@pytest.mark.slow
def test_it_adapts_and_the_new_model_is_an_ordinary_file(wilt, soybean, data, tmp_path):
    adapted = turgor.adapt(wilt, soybean.replace("turgid", "Healthy"))
    assert adapted.after.metrics["mcc"].value > 0.8
    adapted.save(tmp_path / "own.turgor")
    found = turgor.load(tmp_path / "own.turgor").predict(soybean["file"][11], data / "photo-forms" / "Landscape_1.jpg")
    assert list(found["prediction"]) == ["wilted", ""]


def test_plants_of_other_crops_and_settings_pass(wilt, data):
    potted = sorted((data / "fixed-rig" / "plants").iterdir())[::15]
    assert set(wilt.predict(*potted, data / "potato" / "images" / "0000.jpg")["status"]) == {"ok"}


@pytest.mark.slow
def test_a_photo_with_no_plant_is_unfamiliar_even_if_it_is_green(wilt, data, tmp_path):
    empty, portrait = sorted((data / "fixed-rig" / "empty").iterdir())[::3], data / "photo-forms" / "hopper.webp"
    for number, photo in enumerate([empty[1], portrait]):
        green = np.asarray(decode(photo).convert("L"))[..., None] * (0.45, 0.85, 0.3)
        Image.fromarray(green.astype(np.uint8)).save(tmp_path / f"{number}.png")
    found = wilt.predict(*empty, *tmp_path.iterdir())
    assert set(found["status"]) == {"unfamiliar"}
    assert found["reason"].str.contains("no plant").all()


@pytest.mark.slow
def test_it_needs_neither_torch_nor_scipy_nor_scikit_learn(tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "black.png")
    script = (
        "import sys, turgor\n"
        "print(turgor.load('wilt').predict('black.png')['reason'][0], {'torch', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "too dark" in done.stdout and done.stdout.endswith("set()\n"), done.stderr
