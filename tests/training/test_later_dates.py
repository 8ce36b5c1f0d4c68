"""The training plants, measured again. All data is simulated."""

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.spectra.simulate import drought_trial

pytestmark = pytest.mark.slow
TARGET = "water_potential_mpa"
TRIAL = drought_trial(plants=20, days=5)
IS_LATER = TRIAL.date > "2025-06-04"


def codes(result):
    return {finding.code: finding.severity for finding in result.findings if finding.severity != "note"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("later") / "m.turgor"
    turgor.train(TRIAL[~IS_LATER], target=TARGET, method="plsr").save(path)
    return turgor.load(path)


def test_later_dates_are_scored_as_that(model):
    result = turgor.evaluate(model, TRIAL[IS_LATER])
    assert (result.later_dates, result.same_plants, result.skill, codes(result)) == (True, False, True, {})
    rows = TRIAL[IS_LATER].assign(predicted=model.predict(TRIAL[IS_LATER], force=True).prediction)
    centred = rows[[TARGET, "predicted"]] - rows.groupby("date")[[TARGET, "predicted"]].transform("mean")
    r2 = 1 - ((centred[TARGET] - centred.predicted) ** 2).sum() / (centred[TARGET] ** 2).sum()
    assert result.within_dates == pytest.approx(r2, abs=1e-4)
    assert "On new" not in result._repr_html_()


def test_earlier_rows_are_left_out(model):
    result = turgor.evaluate(model, TRIAL)
    assert (result.samples, result.later_dates, codes(result)) == (40, True, {"training_data": "warning"})


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(date="2025-06-04"),
        lambda rows: rows.drop(columns="date"),
        lambda rows: rows.drop(columns="date").assign(day=30000),
    ],
)
def test_the_same_dates_or_unknown_ones_stay_serious(model, change):
    result = turgor.evaluate(model, change(TRIAL[IS_LATER]))
    assert (result.later_dates, result.skill, codes(result)) == (False, False, {"training_names": "serious"})


def test_an_adapted_model_decides_and_knows_its_last_day(model):
    last = TRIAL.date == TRIAL.date.max()
    new = turgor.adapt(model, TRIAL[IS_LATER & ~last])
    assert new.after.later_dates and new.after.skill
    assert {"irrigate", "wait"} <= set(new.decide(TRIAL[last], irrigate_below=-0.9).decision)
    assert turgor.evaluate(new, TRIAL[last]).later_dates
    assert not turgor.evaluate(new, TRIAL[last].assign(date="2025-06-05")).later_dates


def test_following_only_the_season_is_no_skill(model):
    is_dry = TRIAL.stress != "normal"
    before, after = TRIAL[IS_LATER & ~is_dry], TRIAL[IS_LATER & is_dry]
    rng = np.random.default_rng(0)
    seasons = [
        rows.assign(date=date, **{TARGET: rng.permutation(rows[TARGET])})
        for rows, date in ((before, "2025-07-01"), (after, "2025-08-01"))
    ]
    result = turgor.evaluate(model, pd.concat(seasons))
    assert result.score.value > 0.5 and result.within_dates < 0 and not result.skill


def test_recognising_plants_on_later_dates_is_no_skill(marked_plants):
    table = marked_plants(plants=10, scans=7, seed=1)
    table = table.assign(day=table.index % 7)
    model = turgor.train(table[table.day < 5], method="plsda")
    for result in (turgor.evaluate(model, table[table.day >= 5]).model, turgor.adapt(model, table[table.day >= 5])):
        assert not result.validation.skill and codes(result)["training_plants"] == "serious"
