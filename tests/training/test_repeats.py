"""Repeats of plants that no column names must not pass for skill."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.audit.probe import AuditedStudy
from turgor.audit.repeats import unnamed_repeats
from turgor.spectra.simulate import leaf_reflectance
from turgor.training.study import make_study


def is_doubted(table):
    return any(unnamed_repeats(AuditedStudy(make_study(turgor.read(table.drop(columns="plant"))))))


def test_a_model_of_repeats_has_no_skill_and_keeps_its_doubt(marked_plants, tmp_path):
    table = marked_plants(plants=10, scans=8).drop(columns="plant").sample(frac=1, random_state=0)
    turgor.train(table, method="plsda").save(tmp_path / "m.turgor")
    model = turgor.load(tmp_path / "m.turgor")
    assert model.validation.metrics["mcc"].value > 0.9 and not model.validation.skill
    assert [finding.code for finding in model.findings if finding.severity == "serious"] == ["unnamed_repeats"]
    assert not turgor.compare(table, methods=["plsda"]).entries[0].held_out.skill


@pytest.mark.parametrize(("plants", "scans"), [(4, 10), (6, 3), (10, 8), (30, 2)])
def test_repeats_are_found(marked_plants, plants, scans):
    assert all(is_doubted(marked_plants(plants, scans, seed=seed)) for seed in range(3))


@pytest.mark.parametrize(("effect", "doubted"), [(0, True), (0.3, False)])
@pytest.mark.parametrize("labels", [[0, 1] * 5, [0] * 5 + [1] * 5])
def test_repeats_with_no_pattern_of_their_own_are_found_by_their_order(labels, effect, doubted):
    plant, nm = np.repeat(range(10), 8), np.arange(400, 2401, 50)
    dry = np.array(labels)[plant]
    doubts = 0
    for rng in map(np.random.default_rng, range(6)):
        chlorophyll, water, thickness = np.exp(rng.normal(0, 0.07, (3, 10))[:, plant] + rng.normal(0, 0.03, (3, 80)))
        spectra = leaf_reflectance(chlorophyll, water * (1 - effect * dry), thickness, nm)
        table = pd.DataFrame(spectra + rng.normal(0, 0.001, spectra.shape), columns=nm.astype(str))
        doubts += is_doubted(table.assign(plant=plant, stress=dry))
    assert doubts == 6 * doubted


@pytest.mark.parametrize("effect", [0.1, 0.5])
@pytest.mark.parametrize("plants", [12, 20, 60])
def test_one_scan_a_plant_is_not_taken_for_repeats(marked_plants, plants, effect):
    assert not any(is_doubted(marked_plants(plants, 1, effect, seed)) for seed in range(3))


@pytest.mark.parametrize(("name", "target"), [("tomato/prospe_IR2.csv", "y"), ("crop-water/spectra.csv", "H20_g_m2")])
def test_real_leaves_of_different_plants_are_not_taken_for_repeats(data, name, target):
    samples = turgor.read(data / name)
    study = make_study(replace(samples, columns=samples.columns[[target]]), target)
    assert not any(unnamed_repeats(AuditedStudy(study)))


@pytest.mark.parametrize(("effect", "doubted"), [(0, True), (0.5, False)])
def test_holding_out_days_shows_no_skill_if_it_only_recognises_plants(marked_plants, effect, doubted):
    table = marked_plants(plants=12, scans=8, effect=effect)
    model = turgor.train(table.assign(day=table.index % 8), group="day", method="plsda")
    assert ("shared_plants" in [finding.code for finding in model.findings]) == doubted
    assert model.validation.skill != doubted
