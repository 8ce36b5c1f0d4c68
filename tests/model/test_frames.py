"""Frames, Series and arrays, in the forms that people hold them. The spectra are simulated unless they are files."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.estimators import PLSRegressor


@pytest.fixture(scope="module")
def bands(small_trial):
    return [column for column in small_trial if column.isdigit()]


@pytest.mark.parametrize("lost", ["absent.sed", None])
def test_a_scan_that_cannot_be_read_shifts_no_other_plants_value(data, lost):
    files = [str(data / "instruments" / "sed" / name) for name in ("percent.sed", "no_reflectance_column.sed")]
    expected = turgor.measure(files)["ndvi"].tolist()
    sheet = pd.DataFrame({"plant": list("ABC"), "file": [files[0], lost, files[1]]}, index=[7, 0, 1])
    for given in (sheet, sheet["file"]):
        ndvi = sheet.assign(ndvi=turgor.measure(given)["ndvi"])["ndvi"]
        np.testing.assert_array_equal(ndvi, [expected[0], np.nan, expected[1]])
    assert turgor.measure(np.array(files))["ndvi"].tolist() == expected


def test_a_repeated_header_shifts_no_prediction(small_trial, small_model, bands):
    leaves = small_trial[bands].head(6).copy()
    expected = small_model.predict(leaves).drop(index=2)["p_normal"]
    leaves.loc[2] = [float(band) for band in bands]
    pd.testing.assert_series_equal(small_model.predict(leaves)["p_normal"], expected)


def test_a_series_in_another_order_is_never_matched_by_position(small_trial, small_model):
    shuffled = small_trial.sample(frac=1, random_state=0)
    with pytest.raises(turgor.InputError, match=r"`by=` has the frame's index, but in another order"):
        small_model.decide(shuffled, by=small_trial["plant"])
    with pytest.raises(turgor.InputError, match=r"`target=` has the frame's index"):
        turgor.inspect(shuffled, target=small_trial["stress"])


def test_plants_may_be_given_in_any_kind_of_array(small_trial, small_model):
    some = small_trial.sample(30, random_state=0)
    expected = small_model.decide(some, by="plant")[["plant", "decision"]].to_numpy().tolist()
    names = some["plant"]
    for by in (names, names.reset_index(drop=True), names.array, names.to_numpy(), pd.Index(names)):
        assert small_model.decide(some, by=by)[["plant", "decision"]].to_numpy().tolist() == expected


def test_wavelengths_replace_headings_that_are_positions(small_trial, bands):
    leaves, nm = small_trial[bands].head(3), np.array(bands, float)
    expected = turgor.read(leaves).to_frame()
    by_position = leaves.set_axis(range(400, 400 + len(nm)), axis=1)
    for given in (by_position, leaves, leaves[bands[::-1]], leaves.to_numpy().tolist(), list(leaves.to_numpy())):
        pd.testing.assert_frame_equal(turgor.read(given, wavelengths_nm=nm).to_frame(), expected)
    # As for a reference from another instrument.
    assert turgor.read(leaves[bands[::2]], wavelengths_nm=nm).inputs.bands == tuple(bands[::2])
    with pytest.raises(turgor.InputError, match="as many wavelengths"):
        turgor.read(by_position, wavelengths_nm=nm[1:])


def test_options_may_be_numbers_and_indexes(small_trial, tmp_path):
    scores = small_trial.assign(score=(small_trial["stress"] != "normal").astype(int))
    options = {"order": pd.Index([0, 1]), "components": np.int64(3), "seed": np.int64(1)}
    turgor.train(scores, target="score", method="plsda", validate=False, **options).save(tmp_path / "model.turgor")
    model = turgor.load(tmp_path / "model.turgor")
    assert (model.target.kind, model.target.classes) == ("ordered", ("0", "1"))
    expected = model.decide(scores, irrigate_from="1")["decision"].tolist()
    for line in (1, [1]):
        assert model.decide(scores, irrigate_from=line)["decision"].tolist() == expected


def test_a_difference_of_dates_is_a_day_number(small_trial, bands):
    leaves = small_trial[bands].head(3)
    leaves = leaves.assign(day=pd.to_timedelta([0, 12, None], unit="D"), time=pd.to_timedelta([0, 9, 12], unit="h"))
    samples = turgor.read(leaves)
    assert samples.column("day").tolist() == ["0", "12", ""]
    assert "09:00" in samples.column("time")[1]


def test_an_estimator_asks_for_a_missing_group(small_trial, bands):
    groups = small_trial["plant"].mask(small_trial.index == 3)
    with pytest.raises(ValueError, match="`groups` has missing values"):
        PLSRegressor().fit(small_trial[bands], small_trial["water_potential_mpa"], groups=groups)
