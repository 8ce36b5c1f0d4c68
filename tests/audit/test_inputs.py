import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter

import turgor
from turgor.audit.evidence import LISTED
from turgor.spectra.simulate import WAVELENGTHS_NM, drought_trial

BANDS = list(WAVELENGTHS_NM.astype(str))


@pytest.fixture
def frame():
    return drought_trial(plants=20, days=3).drop(columns="stress")


def evidence(given, target=None):
    return {finding.code: finding.evidence for finding in turgor.inspect(given, target=target).findings}


@pytest.mark.parametrize("decimals", [5, 3])
def test_sound_spectra_have_no_fault(frame, decimals):
    assert evidence(frame.round(decimals)) == {}


def test_the_red_edge_on_a_coarse_grid_is_no_noise(frame):
    assert evidence(frame[BANDS[::10]]) == {}


def test_an_inspection_as_a_frame(frame):
    found = turgor.inspect(pd.concat([frame, frame[:1]]))
    assert repr(found) == "<turgor.Inspection of 61 spectra: 1 warning>"
    assert list(found.to_frame()["code"]) == ["duplicates"] and "exact repeats" in found._repr_html_()


def test_copies_are_counted_and_their_labels_compared():
    frame = drought_trial(plants=20, days=3)
    frame = pd.concat([frame, frame[:2], frame[2:5].round(3), frame[5:6].assign(stress="late_drought")])
    found = evidence(frame)
    assert (found["duplicates"]["rows"], found["near_duplicates"]["rows"]) == (3, 3)
    assert found["conflicting_labels"]["ids"] == [[frame.id.iloc[5]] * 2]


def test_lists_are_bounded_and_hold_no_folder(frame):
    frame = frame.assign(id=[f"/home/someone/scans/{row}.asd" for row in range(len(frame))])
    (finding,) = turgor.inspect(pd.concat([frame, frame])).findings
    assert (finding.evidence["sets"], len(finding.evidence["ids"])) == (60, LISTED)
    assert "someone" not in str(finding) and "0.asd" in finding.message


def test_the_red_edge_of_real_leaves_is_no_noise_at_10_nm(data):
    leaves = pd.read_csv(data / "crop-water/spectra.csv").filter(regex=r"^Wave_\d+0$")
    assert "noisy_bands" not in evidence(leaves)


def test_dead_and_noisy_bands_are_named(frame):
    frame[["1000", "1005"]] = 0.0
    frame[BANDS[-20:]] += np.random.default_rng(0).normal(0, 0.03, (len(frame), 20))
    found = evidence(frame)
    assert found["dead_bands"]["ranges"] == [["1000", "1005"]]
    low, high = found["noisy_bands"]["ranges"][-1]
    assert 2295 <= float(low) <= 2310 and high == "2400"


def test_a_clipped_spectrum_is_found_from_its_values(frame):
    frame.loc[7, BANDS] = frame.loc[7, BANDS].clip(upper=frame.loc[7, BANDS].max() - 0.02)
    assert evidence(frame)["clipped_bands"]["ids"] == [frame.id[7]]


def test_scans_of_other_things_are_named(frame):
    grain = np.random.default_rng(0).normal(0, 0.002, len(BANDS))
    frame.loc[1, BANDS], frame.loc[2, BANDS] = 0.99 + grain, 0.001 + grain / 10
    frame.loc[3, BANDS] = np.linspace(0.1, 0.4, len(BANDS)) + grain
    found = {code: each["ids"] for code, each in evidence(frame).items()}
    assert found == {"white_panel": [frame.id[1]], "dark_spectra": [frame.id[2]], "odd_spectra": [frame.id[3]]}


@pytest.mark.slow
def test_spoilt_photos_are_named(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        light = rng.uniform(0.3, 1, (56, 56, 1)).repeat(4, 0).repeat(4, 1)
        colour = {0: (12, 20, 8), 1: (900, 990, 800), 2: (190, 150, 120)}.get(number, (110, 200, 80))
        image = Image.fromarray((light * colour).clip(0, 255).astype(np.uint8))
        image.filter(ImageFilter.GaussianBlur(3 if number == 3 else 0.5)).save(tmp_path / f"{number}.png")
    found = {code: each["ids"] for code, each in evidence(tmp_path).items()}
    codes = ("dark_photos", "overexposed_photos", "no_plant", "blurred_photos")
    assert found == {code: [f"{number}.png"] for number, code in enumerate(codes)}


@settings(max_examples=25)
@given(st.integers(2, 24), st.integers(3, 30), st.integers(1, 8), st.booleans(), st.booleans(), st.integers(0, 99))
@pytest.mark.slow
def test_any_small_table_can_be_inspected(rows, bands, plants, measured, coarse, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, bands)).round(0 if coarse else 6), columns=BANDS[:bands])
    frame["y"] = rng.random(rows) if measured else np.append([0, 1], rng.integers(0, 3, rows - 2))
    frame["plant"] = np.append("P0", rng.choice(["", *(f"P{plant}" for plant in range(plants))], rows - 1))
    frame["date"] = rng.choice(["", "2025-06-01", "2025-06-02", "2025-06-03 10:00"], rows)
    found = turgor.inspect(frame, target="y")
    assert found.samples == rows and "nan" not in " ".join(finding.message for finding in found.findings).split()
