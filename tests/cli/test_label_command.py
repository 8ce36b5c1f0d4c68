import io

import pandas as pd
import pytest


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.fixture
def chamber(cli, tmp_path):
    def run(content, *options):
        (tmp_path / "chamber.csv").write_text(content)
        return cli("label", "water-potential", tmp_path / "chamber.csv", "--column", "psi", *options)

    return run


@pytest.mark.parametrize(("unit", "factor"), [("MPa", -1), ("mpa", 1), ("bar", -10), ("bar", 10)])
def test_the_papers_classes_and_their_edges(chamber, unit, factor):
    readings = [0.49, 0.5, 0.99, 1, 1.49, 1.5, 2, 2.01]
    done = chamber("psi\n" + "".join(f"{value * factor:g}\n" for value in readings), "--scale", "peach", "--unit", unit)
    assert table(done.out)["stress"].tolist() == [
        "none",
        "low",
        "low",
        "moderate",
        "moderate",
        "high",
        "high",
        "very_high",
    ]


@pytest.mark.parametrize("thresholds", ["10,20,30,40", "-40,-30,-20,-10", "-1,-2,-3,-4"])
def test_own_thresholds(chamber, thresholds):
    done = chamber("tree,psi\n1,5\n2,25\n", "--unit", "bar", "--thresholds", thresholds)
    assert table(done.out)["stress"].tolist() == ["none", "moderate"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--scale", "peach"], "unit of 'psi' can't be told"),
        (["--unit", "bar", "--scale", "apple"], "only for peach"),
        (["--unit", "MPa", "--scale", "peach"], "Check the unit"),
        (["--unit", "bar", "--thresholds", "1,2,3"], "four different numbers"),
    ],
)
def test_what_cant_be_told_is_refused(chamber, options, cause):
    done = chamber("tree,psi\n1,12\n2,25\n", *options)
    assert done.code == 2
    assert cause in done.err


@pytest.mark.parametrize(
    "times", [("5:05", "13:30", "14:00"), ("Pre-dawn", "midday", "Midday"), ("505", "1330", "1400")]
)
def test_predawn_is_never_averaged_with_midday(chamber, times):
    content = "tree,time,psi\n1,{0},-0.1\n1,{1},-1.6\n1,{2},-1.8\n2,{0},-0.1\n".format(*times)
    done = chamber(content, "--scale", "peach", "--unit", "MPa")
    found = table(done.out)[["water_potential_mpa", "stress", "reason"]].to_numpy().tolist()
    assert found == [["-1.7", "high", ""], ["", "", "no midday reading"]]
    assert "2 predawn" in done.err


def test_without_times_readings_far_apart_get_no_label(chamber):
    labels = table(chamber("tree,psi\n1,-0.09\n1,-1.75\n", "--scale", "peach", "--unit", "MPa").out)
    assert labels["stress"].tolist() == [""]
    assert "predawn" in labels["reason"][0]


def test_real_chamber_readings(cli, data):
    sheet = data / "instruments/pressure-chamber/LWP_measurements.csv"
    done = cli("label", "water-potential", sheet, "--column", "LWP_(MPa)", "--scale", "peach")
    labels = table(done.out).set_index(["Tree_Number", "Date"])
    assert labels.index.is_unique
    assert labels.loc[("1", "7/8/21"), ["water_potential_mpa", "stress"]].tolist() == ["-1.49", "moderate"]
    assert "midday readings are used" in done.err


def test_real_gauge_readings(cli, data):
    sheet = data / "eucalyptus/water_potential.csv"
    done = cli("label", "water-potential", sheet, "--column", "mdLWP", "--unit", "MPa", "--thresholds", "1,2,3,4")
    assert table(done.out)["water_potential_mpa"].astype(float).tolist() == (-pd.read_csv(sheet)["mdLWP"]).tolist()


@pytest.mark.slow
def test_real_logs_with_a_design(cli, data, tmp_path):
    # The split of these trees into treatments is made up: it only shows that logs and a sheet meet.
    (tmp_path / "design.csv").write_text("tree,treatment\n1,a\n2,a\n3,a\n4,b\n5,b\n6,b\n")
    logs = sorted((data / "instruments/li6800").glob("2021-*AM*"))
    options = ["--plant", "tree_number", "--control", "a"]
    assert "--design" in cli("label", "gas-exchange", *logs, *options).err
    labels = table(cli("label", "gas-exchange", *logs, *options, "--design", tmp_path / "design.csv").out)
    assert labels["date"].value_counts().to_dict() == {"2021-07-07": 6, "2021-07-10": 6}
    assert labels["leaves"][0] == "2"
    assert labels["reason"].ne("").sum() == 1  # one tree's two leaves are over threefold apart
    assert labels["flags"][labels["reason"] == ""].str.contains("few plants").all()


def test_labels_never_replace_their_input(chamber, tmp_path):
    assert chamber("psi\n-1\n", "--scale", "peach", "--unit", "MPa", "-o", tmp_path / "chamber.csv").code == 2
    assert (tmp_path / "chamber.csv").read_text() == "psi\n-1\n"


@pytest.mark.parametrize("others", [("MD", "MD"), ("PD", "WW")])
def test_initials_and_treatments_are_no_times_of_day(cli, tmp_path, others):
    (sheet := tmp_path / "s.csv").write_text("tree,by,time,psi\na,{},05:00,-0.1\na,{},13:00,-1.75\n".format(*others))
    done = cli("label", "water-potential", sheet, "--column", "psi", "--scale", "peach", "--unit", "MPa")
    assert table(done.out)["stress"].tolist() == ["high"]
