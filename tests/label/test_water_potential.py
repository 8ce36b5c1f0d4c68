import numpy as np
import pandas as pd
import pytest

from turgor import InputError, label_water_potential


def labelled(psi, heading="psi_MPa", choices=None, **columns):
    sheet = pd.DataFrame({"tree": "T1", **columns, heading: psi})
    return label_water_potential(sheet, column=heading, **choices or {"scale": "peach"}).to_frame()


@pytest.mark.parametrize("columns", [{}, {"time": "12:30"}, {"time": "midday", "Blatt": [1, 2, 3]}])
@pytest.mark.parametrize("psi", [(-0.4, -4.5, -0.45), (-1.7, -17, -1.75), (-0.7, -0.07, -0.75), (-1.2, -0.13, -1.4)])
def test_a_slipped_decimal_gives_no_label(psi, columns):
    (row,) = labelled(psi, **columns).itertuples()
    assert (row.stress, np.isnan(row.water_potential_mpa)) == ("", True)
    assert "decimal" in row.reason


@pytest.mark.parametrize("psi", [(-0.4, -4.5), (-0.4, -2.2), (-0.5, -0.5, -5, -5)])
def test_midday_readings_far_apart_give_no_label(psi):
    assert labelled(psi, time="13:00")["stress"].tolist() == [""]


@pytest.mark.parametrize(
    ("psi", "stress"), [((-1.75, -1.23), "moderate"), ((-0.04, -0.2), "none"), ((-2.1, -3.2, -999), "very_high")]
)
def test_ordinary_replicates_are_averaged(psi, stress):
    assert labelled(psi, time="13:00")["stress"].tolist() == [stress]


@pytest.mark.parametrize("times", [("5:00", "1:30"), ("05:00:00", "01:30:00"), ("500", "130"), ("5:00", "3:30")])
def test_a_time_in_an_unknown_half_of_the_day_is_refused(times):
    with pytest.raises(InputError, match="before dawn or in the afternoon"):
        labelled([-0.9, -1.7], time=times)


@pytest.mark.parametrize(
    ("times", "mean"),
    [(("5:00", "12:45", "1:30"), -1.6), (("5:00 am", "12:45 pm", "1:30 PM"), -1.6), (("5:00", "13:00", "1:30"), -1.5)],
)
def test_half_past_one_is_never_predawn(times, mean):
    assert labelled([-0.9, -1.5, -1.7], time=times)["water_potential_mpa"].tolist() == [mean]


def test_predawn_readings_need_thresholds_of_their_own():
    times = ["03:30", "04:10", "1:30 AM"]
    row = labelled([-0.8, -0.9, -1.2], time=times).iloc[0]
    assert (row["stress"], row["water_potential_mpa"]) == ("", -0.85)
    assert "predawn" in row["reason"]
    own = {"thresholds": [0.2, 0.4, 0.6, 0.8]}
    assert labelled([-0.8, -0.9, -1.2], choices=own, time=times)["stress"].tolist() == ["very_high"]


@pytest.mark.parametrize("column", [{"row": ["A", "B"]}, {"sampling_day": [1, 14]}])
def test_readings_of_two_rows_or_days_are_labelled_apart(column):
    labels = labelled([-0.4, -2.2], time=["12:30", "12:35"], **column)
    assert labels[[*column, "stress"]].to_dict("list") == column | {"stress": ["none", "very_high"]}


def test_days_are_as_everywhere_else():
    labels = labelled([-0.3, -0.4, -1.2, -1.3], day=["D3", "3", "D10", ""])
    assert labels[["day", "readings", "reason"]].to_numpy().tolist() == [
        ["D3", 2, ""],
        ["D10", 1, ""],
        ["", 1, "no day is given"],
    ]
    choices = {"scale": "peach", "plant_pattern": "^(V.)", "day_pattern": r"d(\d+)"}
    labels = labelled([-0.3, -0.4, -1.2], choices=choices, tag=["V1-d3", "V1-d3", "V1-d9"])
    assert labels[["plant", "day", "stress"]].to_numpy().tolist() == [["V1", "3", "none"], ["V1", "9", "moderate"]]


def test_the_period_is_the_user_s_to_choose_and_needs_no_thresholds():
    sheet = pd.DataFrame({"tree": "T1", "time": ["05:10", "05:20", "13:00"], "psi_MPa": [-0.3, -0.5, -1.6]})
    predawn = label_water_potential(sheet, column="psi_MPa", period="pre-dawn")
    assert predawn.table[["water_potential_mpa", "period_used"]].to_numpy().tolist() == [[-0.4, "predawn"]]
    assert "stress" not in predawn.table and repr(predawn) == "<turgor.WaterPotentialLabels: 1 with values>"
    assert label_water_potential(sheet, column="psi_MPa").table["water_potential_mpa"].tolist() == [-1.6]
    own = label_water_potential(sheet, column="psi_MPa", period="predawn", thresholds=[0.2, 0.5, 0.8, 1.2])
    assert own.table["stress"].tolist() == ["low"]
    with pytest.raises(InputError, match=r"no 'midday' readings.*predawn"):
        label_water_potential(sheet[:2], column="psi_MPa", period="midday")


def test_untimed_readings_are_of_the_period_that_the_user_states():
    (row,) = labelled([-0.3, -0.5], choices={"period": "predawn", "scale": "peach"}).itertuples()
    assert (row.stress, row.water_potential_mpa, row.period_used) == ("", -0.4, "predawn")
    with pytest.raises(InputError, match="no 'predawn' readings"):
        labelled([-1.3], "psi_midday_MPa", {"period": "predawn"})


def test_readings_far_apart_get_no_label_and_the_reason_lists_what_varies():
    columns = {"time": ["12:30", "12:35"], "Termin": ["früh", "spät"], "operator": "Ann"}
    (row,) = labelled([-0.6, -1.4], **columns).itertuples()
    assert row.stress == "" and "'Termin'" in row.reason and "operator" not in row.reason
    stated = labelled([-0.6, -1.4], choices={"scale": "peach", "day": "Termin"}, **columns)
    assert stated["stress"].tolist() == ["low", "moderate"]


def test_times_under_an_unknown_heading_are_refused_only_where_they_would_matter():
    assert labelled([-1.2, -1.3], Uhr=["12:30", "13:10"])["stress"].tolist() == ["moderate"]
    with pytest.raises(InputError, match="`time='Uhr'`"):
        labelled([-0.3, -0.4], Uhr=["05:00", "05:10"])
