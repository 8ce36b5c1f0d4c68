"""The known defects of real data, found with no hint."""

import json

import pytest

from turgor.spectra.simulate import drought_trial


@pytest.fixture
def inspect(cli):
    def run(*arguments):
        done = cli("inspect", *arguments, "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run


def evidence(result):
    return {finding["code"]: finding["evidence"] for finding in result["findings"]}


@pytest.mark.parametrize(("ratio", "repeated"), [(1, 89), (2, 16), (10, 166), (50, 181)])
def test_tomato_has_repeated_rows(inspect, data, ratio, repeated):
    result = inspect(data / "tomato" / f"prospe_IR{ratio}.csv")
    assert (result["samples"], evidence(result)["duplicates"]["rows"]) == (378, repeated)
    assert result["measured"]["values"]["units"] == "standardised"


def test_basil_is_confounded_and_has_copies_and_an_artefact(inspect, data):
    result = inspect(data / "basil-vnir" / "spectra.csv", "--target", "label", "--group", "plate")
    found = evidence(result)
    scores = {tuple(each["columns"]): each["score"] for each in found["confounding"]["scores"]}
    assert scores == pytest.approx({("tray", "date"): 1, ("tray",): 0.65, ("date",): 0.42}, abs=0.02)
    assert (found["duplicates"]["sets"], found["conflicting_labels"]["sets"]) == (20, 4)
    assert found["artefact_bands"]["ranges"] == [["400", "435.29"]]
    assert "treatment'" not in json.dumps(result["findings"])


@pytest.mark.slow
def test_the_summary_says_first_that_the_design_is_confounded(cli, data, tmp_path):
    arguments = (data / "basil-swir" / "spectra.csv", "--target", "label", "--group", "plate")
    for done in (cli("inspect", *arguments), cli("train", *arguments, "--method", "plsda", "-o", tmp_path / "m")):
        assert done.out.startswith("Serious [confounding]: This design can't tell stress from 'tray' and 'date'")


@pytest.mark.slow
def test_soybean_has_look_alikes_a_narrow_class_and_dark_frames(inspect, data):
    result = inspect(data / "soybean" / "labels.csv", "--target", "wilt")
    found = evidence(result)
    assert found["look_alikes"]["same_plant_and_day"] > 0.9
    assert found["random_split"]["random"] > found["random_split"]["by_plant"] + 0.1
    assert [found["few_plants"][key] for key in ("class", "on_two_plants", "samples")] == ["4", 193, 197]
    assert [found["class_in_season"][key] for key in ("class", "rows", "day")] == ["4", 182, "2019-09-18"]
    assert found["dark_photos"]["rows"] == 7
    assert "serious" not in [finding["severity"] for finding in result["findings"]]


@pytest.mark.parametrize(
    ("name", "options"), [("milkweed", ["treatment"]), ("crop-water", ["H20_g_m2", "--independent-rows"])]
)
@pytest.mark.slow
def test_a_sound_real_trial_has_no_serious_finding(inspect, data, name, options):
    (table,) = (data / name).glob("spectra.csv*")
    assert "serious" not in [finding["severity"] for finding in inspect(table, "--target", *options)["findings"]]


def test_instrument_files_need_no_target(cli, inspect, data):
    assert evidence(inspect(data / "instruments" / "sig"))["white_panel"]["ids"] == ["ACPL_D2_P1_T_1_WR_000.sig"]
    out = cli("inspect", data / "instruments" / "asd").out
    assert all(
        part in out for part in ("4 spectra", "350 to 2500 nm", "fractions", "v7sample00000.asd: holds radiance")
    )


def test_gas_exchange_is_described(inspect, data):
    result = inspect(data / "instruments" / "li6800" / "lowo2")
    assert (result["kind"], result["samples"]) == ("gas exchange", 15)
    assert result["measured"]["A"]["low"] <= 7.450131 <= result["measured"]["A"]["high"]


def test_faulty_gas_exchange_is_named(inspect, tmp_path):
    (tmp_path / "gas.csv").write_text("id,A,E,gs\na,12,4,0.3\nb,12,4,0.3\nc,11,-3,-0.2\nd,,3,0.2\n")
    found = {code: each["ids"] for code, each in evidence(inspect(tmp_path / "gas.csv")).items()}
    assert found == {"duplicates": ["b"], "impossible_values": ["c"], "missing_values": ["d"]}


def test_a_wrong_column_is_the_users_mistake(cli, tmp_path):
    drought_trial(plants=4, days=1).to_csv(tmp_path / "trial.csv", index=False)
    done = cli("inspect", tmp_path / "trial.csv", "--target", "wilt")
    assert done.code == 2 and "no column 'wilt'" in done.err
