"""Each fault is planted in a simulated trial that has none."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.audit.probe import MAX_ROWS, bounded
from turgor.spectra.simulate import WAVELENGTHS_NM, drought_trial

BANDS = list(WAVELENGTHS_NM.astype(str))


@pytest.fixture
def frame():
    return drought_trial(plants=32, days=4)


@pytest.fixture
def dry(frame):
    return (frame.stress != "normal").to_numpy()


def findings(frame, target=None):
    found = turgor.inspect(frame, target=target).findings
    json.dumps([asdict(finding) for finding in found], allow_nan=False)
    assert all(finding.remedy and finding.evidence for finding in found)
    return {finding.code: finding for finding in found}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", ["stress", "water_potential_mpa"])
def test_a_sound_trial_has_no_fault(seed, target):
    found = findings(drought_trial(seed=seed), target)
    assert {finding.severity for finding in found.values()} == {"note"}
    assert {"circumstances", "random_split", "forward_in_time", "learning_curve"} <= set(found)


@pytest.mark.parametrize(
    ("column", "make"),
    [
        ("tray", lambda dry, jitter: 2 * dry + (jitter > 0.5)),
        ("Operator", lambda dry, jitter: np.where(dry, "A", "B")),
        ("date", lambda dry, jitter: np.where(dry, "2025-06-02", "2025-06-09")),
        ("date", lambda dry, jitter: np.where(dry, "7/8/25", "9/8/25")),
        (
            "timestamp",
            lambda dry, jitter: [f"2025-06-02 {9 + 5 * d}:{int(59 * j):02d}" for d, j in zip(dry, jitter, strict=True)],
        ),
        (
            "time",
            lambda dry, jitter: [
                f"{9 - 6 * d}:{int(59 * j):02d} {'AP'[int(d)]}M" for d, j in zip(dry, jitter, strict=True)
            ],
        ),
        ("plantAge", lambda dry, jitter: (30 + 20 * dry + 10 * jitter).round()),
        ("vpd_kpa", lambda dry, jitter: 1 + dry + jitter),
    ],
)
@pytest.mark.slow
def test_a_circumstance_that_fixes_the_label_is_told_first(frame, dry, column, make):
    frame[column] = make(dry, np.random.default_rng(0).random(len(dry)))
    first = next(iter(findings(frame).values()))
    assert (first.code, first.severity) == ("confounding", "serious")
    assert first.evidence["scores"][0]["columns"] == [column]
    assert f"{first.evidence['model']:.2f}" in first.message


def test_the_treatment_and_its_other_measures_are_no_confounders(frame, dry):
    frame = frame.assign(treatment=1 * dry, batch=np.where(dry, "Drought", "Control"), gs=0.4 - 0.3 * dry)
    assert not {"confounding", "label_proxy"} & set(findings(frame))


def test_a_column_of_unknown_meaning_is_only_pointed_out(frame, dry):
    found = findings(frame.assign(Sorte=np.where(dry, "x", "y")))
    assert "confounding" not in found
    assert (found["label_proxy"].severity, "'Sorte'" in found["label_proxy"].message) == ("warning", True)


def test_sorted_rows_are_a_warning_not_a_verdict(frame):
    found = findings(frame.sort_values("stress"))
    assert found["file_order"].severity == "warning" and "confounding" not in found


def test_a_class_on_one_tree_is_named(frame):
    frame = frame[frame.plant <= "P09"]
    finding = findings(frame.assign(stress=frame.stress.where(frame.plant != "P09", "late_drought")))["few_plants"]
    assert (finding.severity, finding.evidence["class"], finding.evidence["plants"]) == ("warning", "late_drought", 1)


def test_one_side_of_the_irrigation_line_on_two_plants_is_serious(frame, dry):
    levels = np.where(frame.plant <= "P02", "high", np.where(dry, "low", "none"))
    assert findings(frame.assign(stress=levels))["few_plants"].severity == "serious"


@pytest.mark.parametrize(
    ("column", "cause", "severity"),
    [
        ("tray", "drought", "note"),
        ("tray", "trays", "serious"),
        ("cultivar", "trays", "serious"),
        ("Tisch", "drought", "note"),
        ("Tisch", "trays", "warning"),
    ],
)
@pytest.mark.slow
def test_watering_by_tray_is_sound_if_the_score_holds_on_unseen_trays(frame, column, cause, severity):
    tray = (frame.plant.str[1:].astype(int) - 1).to_numpy() % 8
    if cause == "trays":
        marks = np.random.default_rng(0).normal(0, 0.01, (8, len(BANDS)))
        frame[BANDS] = drought_trial(plants=32, days=4, seed=5)[BANDS] + marks[tray]
    assert findings(frame.drop(columns="tray").copy().assign(**{column: tray}))["confounding"].severity == severity


@pytest.mark.slow
def test_one_pasted_row_is_no_reason_to_doubt_every_decision(frame):
    def severity(rows):
        return findings(pd.concat([frame, frame[:rows].assign(stress="late_drought")]))["conflicting_labels"].severity

    assert (severity(1), severity(40)) == ("warning", "serious")


def test_too_few_plants_to_train_on_can_still_be_inspected(frame):
    assert findings(frame[frame.plant <= "P02"])["few_plants"].evidence == {"plants": 2}


def test_imbalance_and_a_missing_plant_column(frame, dry):
    found = findings(frame[~dry | frame.plant.isin(["P02", "P04"])].drop(columns="plant"))
    assert found["imbalance"].evidence["ratio"] == 8 and "no_group" in found


def test_labels_that_only_name_plants_show_as_a_leak(frame):
    rng, plant = np.random.default_rng(0), frame.plant.factorize()[0]
    frame[BANDS] += rng.normal(0, 0.01, (32, len(BANDS)))[plant]
    found = findings(frame.assign(stress=np.array(["a", "b"])[rng.permutation(32) % 2][plant]))
    assert found["random_split"].evidence["random"] > 0.9 > 0.4 > found["random_split"].evidence["by_plant"]
    assert found["look_alikes"].evidence["same_plant"] > 0.6


def test_a_signal_that_changes_with_time_fails_forward(frame, dry):
    late = (frame.date >= "2025-06-04").to_numpy()
    frame[BANDS] = drought_trial(plants=32, days=4, seed=5)[BANDS]
    frame.loc[dry & ~late, BANDS[80:100]] += 0.05
    frame.loc[dry & late, BANDS[140:160]] += 0.05
    finding = findings(frame)["forward_in_time"]
    assert finding.severity == "warning" and finding.evidence["all_days"] > 0.9 > 0.3 > finding.evidence["forward"]


@pytest.mark.slow
def test_the_learning_curve_is_level_for_an_easy_task_and_rises_for_a_hard_one(frame, dry):
    # A faint mark under much noise takes many plants to find.
    faint = frame.copy()
    faint[BANDS] = (
        0.3
        + np.random.default_rng(0).normal(0, 0.02, (len(dry), len(BANDS)))
        + np.outer(dry, 0.004 * (WAVELENGTHS_NM < 1400))
    )
    found = findings(faint)["learning_curve"]
    assert found.evidence["rising"] and f"to {found.evidence['curve'][-1]['plants']} plants raised it" in found.remedy
    frame.loc[dry, BANDS[80:100]] += 0.1
    evidence = findings(frame)["learning_curve"].evidence
    assert not evidence["rising"] and [point["plants"] for point in evidence["curve"]] == pytest.approx(
        [6.4, 12.8, 19.2, 25.6], abs=1
    )


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.slow
def test_swapped_labels_are_found(frame, dry, trained):
    frame.loc[dry, BANDS[80:100]] += 0.03
    rows = [3, 40, 77]
    frame.loc[rows, "stress"] = np.where(dry[rows], "normal", "early_drought")
    found = {each.code: each for each in turgor.train(frame, method="plsda").findings} if trained else findings(frame)
    assert set(found["mislabels"].evidence["ids"]) == set(frame.id[rows])


def test_a_mistyped_value_is_found(frame):
    frame.loc[9, "water_potential_mpa"] = -3.0
    assert findings(frame, "water_potential_mpa")["mislabels"].evidence["ids"][0] == frame.id[9]
    frame.loc[9, "water_potential_mpa"] = -99
    assert findings(frame, "water_potential_mpa")["extreme_values"].evidence["ids"] == [frame.id[9]]


@pytest.mark.slow
def test_without_validation_nothing_is_refitted_but_the_design_is_checked(frame, dry):
    model = turgor.train(frame.assign(tray=1 * dry), method="plsda", validate=False)
    assert [finding.code for finding in model.findings] == ["confounding"]


def test_a_large_study_is_probed_on_whole_plants():
    plants = np.random.default_rng(0).permutation(np.arange(30_000) // 10)
    sizes = np.unique(plants[bounded(plants, 0)], return_counts=True)[1]
    assert sizes.sum() == MAX_ROWS and set(sizes) == {10}
    assert set(np.bincount(plants[bounded(plants % 4, 0)] % 4)) == {MAX_ROWS // 4}
