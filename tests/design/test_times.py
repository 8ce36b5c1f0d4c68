import numpy as np
import pandas as pd
import pytest

from turgor.design.choices import Choices
from turgor.design.resolve import resolve


def times(names, **columns):
    days = resolve(pd.DataFrame(columns, range(len(names)), dtype="str"), names, Choices()).days
    return days[np.arange(len(names))].times()


def written(days):
    return [str(time) for time in pd.to_datetime(days, unit="D").round("s")]


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("20210518_0504.jpg", "05:04:00"),
        ("2021-05-18T05-04-27.jpg:A1", "05:04:27"),
        ("IMG_20210518_050427.jpg", "05:04:27"),
        ("PXL_20210518_050427123.jpg", "05:04:27"),
        ("01-20210518050427-00.jpg", "05:04:27"),
        ("2021-05-18/2021-05-18 05.04.27.jpg", "05:04:27"),
        ("20210518_7512.jpg", "00:00:00"),
        ("20210518_12.jpg", "00:00:00"),
    ],
)
def test_the_time_in_a_name(name, clock):
    assert written(times([name])) == [f"2021-05-18 {clock}"]


def test_the_cell_comes_before_exif_and_exif_before_the_name():
    found = times(
        ["20210518_0300.jpg"] * 4 + ["undated.jpg"],
        date=["18.5.2021 1:00 pm", "18.5.2021", "18.5.2021", "18.5.2021", ""],
        datetime=["2021-05-18T02:00:00", "2021-05-18T02:00:00", "", "2000-01-01T09:00:00", ""],
    )
    assert written(found) == [f"2021-05-18 {hour:02}:00:00" for hour in (13, 2, 3, 3)] + ["NaT"]


def test_day_numbers_stay_and_words_have_no_time():
    assert times(["20210518_0300.jpg", "b"], day=["3", "0.5"]).tolist() == [3, 0.5]
    assert np.isnan(times(["a", "b"], day=["before", "after"])).all()
    assert written(times(["a"], date=["2021-05-18"], time=["6:30"])) == ["2021-05-18 06:30:00"]
