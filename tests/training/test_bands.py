import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.core.samples import Spectra
from turgor.model.drift import Drift
from turgor.spectra.selection import select
from turgor.spectra.simulate import drought_trial

CAMERA = {"blue": (459, 491), "green": (546, 574), "red": (661, 675), "rededge": (711, 723), "nir": (813, 871)}
NM = np.arange(400, 1000.0, 10)
FULL = Spectra(np.tile(NM, (2, 1)), tuple(f"{nm:g}" for nm in NM), NM)
NUMBERED = Spectra(np.ones((2, 12)), tuple(f"x{band}" for band in range(1, 13)))
QUICK = {"target": "water_potential_mpa", "method": "plsr", "components": 4, "validate": False}


def every_10_nm(**trial):
    table = drought_trial(days=2, **trial)
    return table[[column for column in table if not column.isdigit() or int(column) % 10 == 0]]


def between(table, low, high):
    return [column for column in table if column.isdigit() and low <= int(column) <= high]


@pytest.fixture(scope="module")
def trial():
    return every_10_nm(plants=30)


@pytest.mark.parametrize(
    ("spectra", "bands", "exclude", "kept"),
    [
        (FULL, "500-530", None, "500 510 520 530"),
        (FULL, (500, 530), "510", "500 520 530"),
        (FULL, "520 – 500 nm, 531,970", None, "500 510 520 530 970"),
        (FULL, [(400, 410), "990-2500"], "1340-1480", "400 410 990"),
        (FULL, "650-690", "red", "650 660 680 690"),
        (FULL, "NIR,Red Edge,red", None, "red rededge nir"),
        (NUMBERED, "x2-x5,X12", "x3", "x2 x4 x5 x12"),
    ],
)
def test_bands_are_chosen_as_people_write_them(spectra, bands, exclude, kept):
    assert select(spectra, bands, exclude).bands == tuple(kept.split())


@pytest.mark.parametrize(
    ("spectra", "bands", "exclude", "cause"),
    [
        (FULL, "500-900,1400-1500", None, "No band is at 1400-1500: the data has 400 to 990 nm"),
        (FULL, None, "0.4-0.5", "in nanometres"),
        (FULL, "swir,red", None, "not both"),
        (FULL, "red,nir", "850-900", "cuts into"),
        (FULL, None, "400-2500", "at least 2 bands"),
        (NUMBERED, "500-900", None, "x1 to x12, with no wavelengths"),
    ],
)
def test_a_choice_that_can_t_be_met_is_refused(spectra, bands, exclude, cause):
    with pytest.raises(turgor.InputError, match=cause):
        select(spectra, bands, exclude)


def test_a_model_needs_and_heeds_only_its_own_bands(cli, tmp_path, trial):
    trial.to_csv(tmp_path / "trial.csv", index=False)
    choice = ["--bands", "500-2400", "--exclude", "1340-1480,1780-1990", "--no-validate"]
    assert cli("train", tmp_path / "trial.csv", *choice, "-o", tmp_path / "m.turgor").code == 0
    model, new = turgor.load(tmp_path / "m.turgor"), every_10_nm(plants=8, seed=1)
    unused = [*between(new, 0, 499), *between(new, 1340, 1480), *between(new, 1780, 1990), *between(new, 2401, 3000)]
    whole = model.predict(new)
    assert "noisy_bands" not in [each.code for each in model.findings]
    assert whole.status.eq("ok").mean() > 0.8
    junk = pd.DataFrame(np.random.default_rng(0).normal(0.5, 0.5, (len(new), len(unused))), columns=unused)
    for other in (new.drop(columns=unused), new.assign(**junk), new.assign(**junk * np.nan)):
        pd.testing.assert_frame_equal(model.predict(other), whole)
    with pytest.raises(turgor.InputError, match="`bands='500-1000'`"):
        model.predict(new.drop(columns=between(new, 1001, 3000)))


def test_a_lone_band_is_not_made_up_from_far_away(trial):
    model = turgor.train(trial, bands="530,970,1450,1650", **QUICK)
    with pytest.raises(turgor.InputError, match="needs 530 to 1650"):
        model.predict(trial.drop(columns=between(trial, 0, 700)))


def test_full_spectra_train_a_model_for_a_camera(trial):
    model = turgor.train(trial, bands=list(CAMERA), **QUICK)
    means = np.column_stack([trial[between(trial, *ends)].mean(axis=1) for ends in CAMERA.values()])
    camera = Spectra(means[:, ::-1], ("NIR", "Red Edge", "Red", "Green", "Blue"))
    expected = model.predict(trial, force=True)
    assert expected.in_training.all()
    np.testing.assert_allclose(
        model.outputs(model.recipe.prepare(camera)[0], "scores")[0][:, 0], expected.prediction, 1e-3
    )


def test_a_camera_s_table_trains_and_predicts(cli, tmp_path, trial):
    means = {name: trial[between(trial, *ends)].mean(axis=1) for name, ends in CAMERA.items()}
    camera = trial[["plant", "water_potential_mpa"]].assign(**means)
    camera.to_csv(tmp_path / "drone.csv", index=False)
    options = ["--target", "water_potential_mpa", "--bands", "green,red,rededge,nir", "--no-validate"]
    assert cli("train", tmp_path / "drone.csv", *options, "-o", tmp_path / "m.turgor").code == 0
    model = turgor.load(tmp_path / "m.turgor")
    found = model.predict(camera.drop(columns="blue").rename(columns={"rededge": "Red Edge"}))
    assert found.status.eq("ok").mean() > 0.9 and not Drift.of(model.assess(turgor.read(camera).inputs).distances).found
    np.testing.assert_allclose(found.prediction, model.predict(trial).prediction, rtol=1e-3)
    with pytest.raises(turgor.InputError, match="`bands='blue,green,red,rededge,nir'`"):
        turgor.train(trial, **QUICK).predict(camera)


def test_a_finding_s_remedy_clears_it(trial):
    stuck = trial.assign(**dict.fromkeys(between(trial, 1400, 1430), 0.2))
    (dead,) = (each for each in turgor.train(stuck, **QUICK).findings if each.code == "dead_bands")
    assert "`exclude='1400-1430'`" in dead.remedy
    assert "dead_bands" not in [each.code for each in turgor.train(stuck, exclude="1400-1430", **QUICK).findings]
