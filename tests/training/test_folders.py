"""When subfolders are the classes. The photos are simulated."""

from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.design.choices import Choices
from turgor.training.data import gather
from turgor.training.study import make_study

PLANTS = [f"P{number}" for number in range(8)]
PATTERN = r"(P\d)"


@pytest.fixture
def filed(canopy, tmp_path):
    def file_in(*folders):
        for number, plant in enumerate(PLANTS):
            (folder := tmp_path / folders[number % 2]).mkdir(exist_ok=True)
            Image.fromarray(canopy(number % 2, number)).save(folder / f"{plant}.jpg")
        return tmp_path

    return file_in


def study(folder, **options):
    return make_study(*gather([folder], Choices(plant_pattern=PATTERN), **options))


def test_a_label_sheet_is_never_passed_over_for_the_subfolders(filed):
    folder, sheet = filed("watered", "drought"), pd.DataFrame({"plant": PLANTS, "label": ["fine"] * 6 + ["limp"] * 2})
    assert study(folder).target.classes == ("drought", "watered")
    with pytest.raises(turgor.InputError, match="Say which column"):
        study(folder, labels=sheet)
    assert study(folder, labels=sheet, target="folder").target.classes == ("drought", "watered")
    assert study(folder, labels=sheet.rename(columns={"label": "stress"})).target.classes == ("fine", "limp")


def test_a_model_of_subfolders_is_scored_against_the_sheet(filed, photo_model):
    model = turgor.load(photo_model)
    model = replace(model, target=replace(model.target, column="folder"))
    folder, options = filed("normal", "early_drought"), {"plant_pattern": PATTERN, "new_plants": True}
    swapped = pd.DataFrame({"plant": PLANTS, "stress": ["early_drought", "normal"] * 4})
    by_folders = turgor.evaluate(model, folder, **options).metrics["mcc"].value
    assert by_folders > 0.5
    assert turgor.evaluate(model, folder, labels=swapped, **options).metrics["mcc"].value == pytest.approx(-by_folders)


def test_days_are_no_classes(filed):
    with pytest.raises(turgor.InputError, match="subfolders are days"):
        study(filed("2024-07-01", "2024-07-08"))
