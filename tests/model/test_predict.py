import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.spectra.simulate import drought_trial

NEW = drought_trial(plants=50, days=2, seed=3)
BANDS = [column for column in NEW if column.isdigit()]


def assert_same(found, expected):
    assert found[["status", "prediction"]].to_numpy().tolist() == expected[["status", "prediction"]].to_numpy().tolist()
    np.testing.assert_allclose(found["p_normal"], expected["p_normal"], atol=1e-4)


def test_the_columns_and_their_order(small_model):
    table = small_model.predict(NEW.assign(status="mine"))
    assert list(table)[:9] == [
        "id",
        "status",
        "reason",
        "prediction",
        "p_normal",
        "p_early_drought",
        "plausible",
        "in_training",
        "plant",
    ]
    assert list(table["id"]) == list(NEW["id"])
    assert set(table["input_status"]) == {"mine"}
    assert (table["prediction"] == NEW["stress"]).mean() > 0.8


def test_percent_gives_the_same_predictions_and_a_note(small_model, caplog):
    assert_same(small_model.predict(NEW[BANDS] * 100), small_model.predict(NEW))
    assert "percent" in caplog.text


def test_reversed_columns_and_a_finer_grid_are_matched_by_wavelength(small_model):
    assert_same(small_model.predict(NEW[BANDS[::-1]]), small_model.predict(NEW[BANDS[::5]]))


def test_an_array_with_its_wavelengths(small_model):
    found = small_model.predict(NEW[BANDS].to_numpy(), wavelengths_nm=list(map(float, BANDS)))
    assert_same(found, small_model.predict(NEW))


def test_a_row_alone_is_as_in_a_batch(small_model):
    assert_same(small_model.predict(NEW.iloc[[41]]), small_model.predict(NEW).iloc[[41]])


def test_force_overrides_unfamiliar_but_not_invalid(small_model):
    table = NEW[BANDS].head(3).copy()
    table.iloc[1], table.iloc[2, :200] = 0.0, np.nan
    plain, forced = small_model.predict(table), small_model.predict(table, force=True)
    assert list(plain["status"]) == list(forced["status"]) == ["ok", "unfamiliar", "invalid"]
    assert list(plain["prediction"] != "") == list(pd.notna(plain["p_normal"])) == [True, False, False]
    assert list(forced["prediction"] != "") == [True, True, False]


def test_photos_are_refused_by_a_model_for_spectra(small_model, data):
    with pytest.raises(turgor.InputError, match="trained on spectra"):
        small_model.predict(data / "photo-forms" / "hopper.webp")


def test_a_frame_keeps_its_index_and_types(small_model):
    frame = NEW.assign(id=range(len(NEW)), date=pd.to_datetime(NEW["date"]), tray=NEW["tray"].astype("category"))
    frame = frame.sort_values("water_potential_mpa")
    found = small_model.predict(frame)
    own = [column for column in frame if column not in BANDS]
    pd.testing.assert_frame_equal(found[own], frame[own])
    assert_same(found.sort_index(), small_model.predict(NEW))
    by_plant = small_model.predict(NEW.set_index("plant"))
    assert list(by_plant.reset_index()["plant"]) == list(NEW["plant"])


def test_training_rows_are_known_again_but_second_scans_are_not(small_model, small_trial, tmp_path):
    bands = small_trial[[column for column in small_trial if column.isdigit()]]
    (100 * bands).round(2).to_csv(tmp_path / "percent.csv", index=False)
    assert small_model.predict(bands).in_training.all()
    assert small_model.predict(tmp_path / "percent.csv").in_training.all()
    again = bands + np.random.default_rng(0).normal(0, 0.001, bands.shape)
    assert not small_model.predict(again).in_training.any() and not small_model.predict(NEW).in_training.any()


def test_held_out_rows_are_those_behind_the_score(small_model):
    rows = small_model.held_out
    assert (rows.prediction == rows.measured).mean() == pytest.approx(small_model.validation.metrics["accuracy"].value)
    assert (rows.groupby("plant").fold.nunique() == 1).all() and not rows.in_training.any()
