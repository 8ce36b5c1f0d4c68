import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.core.modality import Rule
from turgor.core.vectors import MAX_CENTRES
from turgor.model.drift import Drift
from turgor.spectra.simulate import WAVELENGTHS_NM, drought_trial, leaf_reflectance
from turgor.training.guards import impossible_reasons, widen_guard

BANDS = list(WAVELENGTHS_NM.astype(str))
ALONG = np.linspace(0, 1, len(BANDS))
NEW = drought_trial(plants=50, days=2, seed=1)
GOOD = NEW[BANDS].to_numpy(np.float32)
GRAIN = np.random.default_rng(0).normal(size=len(BANDS))
# name: (spectrum, a word of its reason)
RUBBISH = {
    "zeros": (0 * ALONG, "blank"),
    "ones": (0 * ALONG + 1, "white panel"),
    "white panel": (0.99 + 0.004 * GRAIN, "white panel"),
    "noise": (0.3 + 0.1 * GRAIN, "noisy"),
    "noisy leaf": (GOOD[0] + 0.03 * GRAIN, "noisy"),
    "soil": (0.08 + 0.3 * ALONG**0.5, "shaped"),
    "reversed": (GOOD[0, ::-1], "shaped"),
    "very dark": (GOOD[0] * 0.1, "dark"),
    "percent among fractions": (GOOD[0] * 100, "bright"),
    "clipped": (GOOD[0].clip(0, 0.35), "cut off"),
}
JUNK = np.array([spectrum for spectrum, _ in RUBBISH.values()], dtype=np.float32)


def train(frame, **options):
    return turgor.train(frame, **{"target": "stress", "method": "plsda", "validate": False} | options)


def predict(model, values, **options):
    return model.predict(values, wavelengths_nm=WAVELENGTHS_NM, **options)


def junk_rows(model, **options):
    return predict(model, np.vstack([JUNK, GOOD[:20]]), **options)[: len(JUNK)]


@pytest.fixture(scope="module")
def model():
    return train(drought_trial(plants=24, days=3))


def test_unseen_plants_are_ok_and_raise_no_warning(model, caplog):
    assert (predict(model, GOOD).status == "ok").mean() >= 0.97
    assert "drifted" not in caplog.text


def test_rubbish_is_refused_with_its_reason_and_no_prediction(model):
    found = junk_rows(model)
    assert set(found.status) == {"unfamiliar"} and set(found.prediction) == {""}
    assert [
        name for (name, (_, word)), reason in zip(RUBBISH.items(), found.reason, strict=True) if word not in reason
    ] == []
    forced = junk_rows(model, force=True)
    assert set(forced.status) == {"unfamiliar"} and "" not in set(forced.prediction)


def test_a_row_is_the_same_alone_and_in_a_batch(model):
    values = np.vstack([JUNK[:8], GOOD[:92]])
    together = predict(model, values, force=True).drop(columns="id")
    for row in range(0, 12):
        alone = predict(model, values[row], force=True).drop(columns="id")
        pd.testing.assert_frame_equal(alone, together[row : row + 1].reset_index(drop=True), atol=1e-6)


def blank(low_nm, high_nm, values=GOOD):
    return np.where((low_nm <= WAVELENGTHS_NM) & (high_nm >= WAVELENGTHS_NM), np.nan, values)


def moved(shift_nm, values=GOOD):
    return np.array([np.interp(WAVELENGTHS_NM - shift_nm, WAVELENGTHS_NM, row) for row in values])


def resampled(every, values=GOOD):
    return np.array([np.interp(WAVELENGTHS_NM, WAVELENGTHS_NM[::every], row[::every]) for row in values])


def assert_refused(found, *words):
    assert set(found.status) == {"unfamiliar"}
    assert all(word in reason for reason in found.reason for word in words), set(found.reason)


@pytest.mark.parametrize("target", ["stress", "water_potential_mpa"])
@pytest.mark.parametrize("method", ["auto", "plsda", "forest"])
@pytest.mark.slow
def test_a_spoilt_spectrum_is_refused_for_its_cause(method, target, monkeypatch):
    monkeypatch.setattr("turgor.methods.forest.TREES", 20)
    monkeypatch.setattr("turgor.methods.forest._TREES_PER_FOLD", 5)
    model = train(drought_trial(plants=24, days=2), method=method, target=target)
    assert (predict(model, GOOD).status == "ok").mean() >= 0.95
    assert_refused(predict(model, blank(1800, 1950)), "blank", "1800 to 1950 nm")
    assert_refused(model.predict(GOOD[:, ::10], wavelengths_nm=WAVELENGTHS_NM[::10]), "grid", "50 nm")
    assert_refused(predict(model, resampled(10)), "resampled from", "every 10 bands")
    for shift_nm in (-2, 3):
        assert_refused(predict(model, moved(shift_nm)), "shifted")


def test_columns_that_were_cut_out_count_as_blank(model):
    kept = np.isfinite(blank(1800, 1950)[0])
    assert_refused(model.predict(GOOD[:, kept], wavelengths_nm=WAVELENGTHS_NM[kept]), "1800 to 1950 nm")


@pytest.mark.parametrize("stretch", [(400, 400), (1000, 1005), (2395, 2400)])
def test_blanks_that_change_no_answer_leave_a_spectrum_ok(model, stretch):
    whole, found = predict(model, GOOD), predict(model, blank(*stretch))
    assert (found.status == "ok").mean() >= 0.97
    assert (found.prediction == whole.prediction).mean() >= 0.95


@pytest.mark.parametrize("method", ["auto", "plsda"])
def test_a_shift_of_a_nanometre_hardly_moves_an_answer(method):
    model = train(drought_trial(plants=24, days=2), method=method, target="water_potential_mpa")
    ahead, behind = predict(model, moved(0.5)), predict(model, moved(-0.5))
    assert (ahead.status == "ok").mean() >= 0.95
    assert (ahead.prediction - behind.prediction).abs().mean() < 0.1 * model.calibration.margin


def test_a_gap_refuses_only_its_own_row(model):
    found = predict(model, np.vstack([GOOD[:3], blank(1800, 1950)[:1], np.nan * GOOD[:1]]))
    assert list(found.status) == ["ok", "ok", "ok", "unfamiliar", "invalid"]
    assert "cut off" in found.reason[4]


def test_a_model_trained_without_the_water_bands_does_not_miss_them():
    kept = np.isfinite(blank(1800, 1950)[0])
    model = train(drought_trial(plants=24, days=3).drop(columns=np.array(BANDS)[~kept]))
    without = model.predict(GOOD[:, kept], wavelengths_nm=WAVELENGTHS_NM[kept])
    for found in (without, predict(model, GOOD), predict(model, blank(1800, 1950))):
        assert (found.status == "ok").mean() >= 0.95
    assert_refused(predict(model, moved(3)), "shifted")


def test_a_finer_grid_than_the_models_is_ok(small_model):
    assert (predict(small_model, GOOD).status == "ok").mean() >= 0.95


@pytest.mark.slow
def test_a_model_adapted_to_a_coarser_instrument_accepts_its_grid_and_still_sees_a_gap(model):
    site = drought_trial(plants=20, days=1, seed=3).drop(columns=set(BANDS) - set(BANDS[::10]))
    adapted, nm = turgor.adapt(model, site), WAVELENGTHS_NM[::10]
    assert (adapted.predict(GOOD[:, ::10], wavelengths_nm=nm).status == "ok").mean() >= 0.9
    assert "ok" not in set(adapted.predict(blank(1900, 1950)[:, ::10], wavelengths_nm=nm).status)


@pytest.mark.parametrize("plants", [4, 6, 10])
@pytest.mark.slow
def test_a_small_trial_does_not_refuse_good_plants(plants):
    models = [train(drought_trial(plants=plants, days=1 + seed % 2, seed=10 + seed)) for seed in range(8)]
    assert np.mean([predict(model, GOOD).status == "ok" for model in models]) >= 0.9


@pytest.mark.parametrize("method", ["auto", "plsda"])
def test_plants_drier_than_any_in_training_are_never_called_normal(method):
    water = np.linspace(0.7, 0.02, 60)
    spectra = leaf_reflectance(0.5 + water / 2, water, np.ones(60)) + np.random.default_rng(0).normal(
        0, 0.001, (60, 401)
    )
    found = predict(train(drought_trial(plants=24, days=2), method=method), spectra)
    assert "normal" not in set(found.prediction)
    assert found.prediction[0] == "early_drought"


def test_a_drifted_batch_is_told_with_its_commonest_cause(model):
    def drift(values):
        readings = model.assess(turgor.read(values, wavelengths_nm=WAVELENGTHS_NM).inputs)
        return Drift.of(readings.distances, readings.reasons).warning, set(readings.status)

    message, statuses = drift(GOOD * 1.2)
    assert "drifted" in message and statuses == {"ok"}
    assert "shifted in wavelength" in drift(moved(3))[0]
    assert [drift(GOOD[NEW.stress == stress])[0] for stress in ("normal", "early_drought")] == ["", ""]
    assert drift(moved(3)[:7])[0] == ""


def test_junk_in_the_training_data_is_still_refused():
    frame = drought_trial(plants=40, days=4)
    junk = np.repeat(JUNK, 2, axis=0)
    frame.loc[: len(junk) - 1, BANDS] = junk + np.random.default_rng(0).normal(0, 0.001, junk.shape)
    frame.loc[len(junk) - 2 : len(junk) - 1, BANDS] = GOOD[1:3].clip(0, 0.35).astype(float)
    model = train(frame)
    assert set(junk_rows(model).status) == {"unfamiliar"}
    assert (predict(model, GOOD).status == "ok").mean() >= 0.97


def test_a_rare_class_that_looks_very_different_is_not_junk():
    frame = drought_trial(plants=40, days=3)
    dying = frame.plant.isin(["P01", "P02", "P03", "P04"])
    frame.loc[dying, BANDS] += 0.3 * np.exp(-(((WAVELENGTHS_NM - 620) / 120) ** 2))
    frame.loc[dying, "stress"] = "late_drought"
    model = train(frame[frame.plant != "P04"])
    assert set(model.predict(frame[frame.plant == "P04"]).status) == {"ok"}


@pytest.mark.parametrize("one_plant", [False, True])
def test_a_widened_guard_takes_a_new_instrument_but_no_rubbish(model, one_plant):
    site = (GOOD * (0.5 - 0.4 * ALONG) + 0.01 + np.random.default_rng(1).normal(0, 0.002, GOOD.shape)).astype(
        np.float32
    )
    assert set(predict(model, site).status) == {"unfamiliar"}
    few = np.vstack([site[:10], JUNK[:3]])
    guard, arrays = widen_guard(model, few, few, np.arange(len(few)) * (not one_plant))
    widened = replace(model, guard=guard, arrays=model.arrays | arrays)
    assert (predict(widened, site[10:]).status == "ok").mean() >= 0.9
    assert (predict(widened, GOOD).status == "ok").mean() >= 0.97
    assert set(junk_rows(widened).status) == {"unfamiliar"}


def test_a_corrected_model_no_longer_vouches_for_its_old_site(model):
    site = moved(4).astype(np.float32)
    guard, arrays = widen_guard(model, site[:20], site[:20], np.arange(20), corrected=True)
    widened = replace(model, guard=guard, arrays=model.arrays | arrays)
    assert (predict(widened, site[20:]).status == "ok").mean() >= 0.9
    assert_refused(predict(widened, GOOD), "shifted")


def test_a_model_keeps_its_rules_when_turgors_change(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.turgor")
    before = junk_rows(model)
    monkeypatch.setattr("turgor.spectra.modality.RULES", {"later": Rule("level", 0.9, "a later rule")})
    pd.testing.assert_frame_equal(junk_rows(turgor.load(tmp_path / "model.turgor")), before)


def test_only_what_no_plant_can_give_is_impossible(model):
    reasons = dict(zip(RUBBISH, impossible_reasons(model, JUNK), strict=True))
    assert all(reasons[name] for name in ("zeros", "ones", "white panel"))
    assert not any(reasons[name] for name in ("soil", "reversed", "noisy leaf"))
    assert not any(impossible_reasons(model, GOOD * 0.3))
    assert widen_guard(model, JUNK[:3], JUNK[:3], np.arange(3))[0] == model.guard


@pytest.mark.slow
def test_references_stay_bounded_however_often_a_guard_is_widened(model):
    many = np.tile(GOOD, (8, 1)) + np.random.default_rng(0).normal(0, 0.001, (800, len(BANDS))).astype(np.float32)
    for _ in range(5):
        guard, arrays = widen_guard(model, many, many, np.arange(800) % 2)
        model = replace(model, guard=guard, arrays=arrays)
    assert len(arrays["guard/centres"]) <= 3 * MAX_CENTRES


@pytest.mark.parametrize("name", ["guard/centres", "guard/basis", "guard/sites", "guard/slope_axes"])
@pytest.mark.parametrize("damage", [None, lambda a: a[:, 1:], lambda a: a[:0], np.ravel, lambda a: a.astype(int)])
def test_damaged_references_are_an_input_error(model, name, damage):
    arrays = dict(model.arrays)
    array = arrays.pop(name)
    with pytest.raises(turgor.InputError, match="damaged"):
        predict(replace(model, arrays=arrays | ({name: damage(array)} if damage else {})), GOOD[:2])


@pytest.mark.parametrize(
    "damage", [lambda limits: limits["flat"].update(measure="hue"), lambda limits: limits["dark"].update(usual=-1)]
)
def test_damaged_limits_are_an_input_error(model, tmp_path, damage):
    model.save(tmp_path / "sound.turgor")
    assert turgor.load(tmp_path / "sound.turgor").guard == model.guard
    with zipfile.ZipFile(tmp_path / "sound.turgor") as sound, zipfile.ZipFile(tmp_path / "bad.turgor", "w") as bad:
        manifest = json.loads(sound.read("manifest.json"))
        damage(manifest["guard"]["limits"])
        for name in sound.namelist():
            bad.writestr(name, json.dumps(manifest) if name == "manifest.json" else sound.read(name))
    with pytest.raises(turgor.InputError, match="damaged"):
        predict(turgor.load(tmp_path / "bad.turgor"), GOOD[:2])


def test_standardised_spectra_of_real_plants(data):
    samples = turgor.read(data / "tomato" / "prospe_IR2.csv")
    new = np.arange(len(samples)) % 3 == 0
    model, values = train(samples[~new], target="y"), samples.inputs.values[new]
    assert (model.predict(values).status == "ok").mean() >= 0.9
    assert (model.predict(values[:, ::-1]).status == "ok").mean() <= 0.15
    assert "ok" not in set(model.predict(np.array([[0.0] * 211, [1.0] * 211])).status)
    soil = 0.08 + np.linspace(0.15, 0.4, 20)[:, None] * np.linspace(0, 1, 211) ** np.linspace(0.3, 1.5, 20)[:, None]
    for noise in (0, 0.002, 0.005, 0.01):
        assert "ok" not in set(model.predict(soil + np.random.default_rng(0).normal(0, noise, soil.shape)).status), (
            noise
        )


@pytest.mark.slow
def test_unseen_species_are_ok_and_real_minerals_are_not(data):
    samples = turgor.read(data / "crop-water" / "spectra.csv")
    new = samples.column("Species_Code").factorize()[0] < 3
    model = train(samples[~new], target="H20_g_m2", group="Species_Code")
    assert (model.predict(samples[new]).status == "ok").mean() >= 0.9
    # The library starts with its minerals.
    minerals = model.predict(turgor.read(data / "instruments" / "envi")[np.arange(400)])
    assert set(minerals.status) == {"unfamiliar", "invalid"}


@pytest.mark.slow
def test_real_leaves_of_another_study_are_refused_but_gaps_at_the_edge_are_not(data):
    samples = turgor.read(data / "milkweed" / "spectra.csv")
    blanks = np.isnan(samples.inputs.values).sum(axis=1)
    model = train(samples[(np.arange(len(samples)) % 3 == 0) & (blanks == 0)], target="treatment", group="block")
    assert (model.predict(samples[(blanks > 0) & (blanks < 10)]).status == "ok").mean() >= 0.8
    assert_refused(model.predict(data / "poplar" / "spectra.csv"), "another crop or instrument")
