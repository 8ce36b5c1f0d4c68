import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.core.finding import Finding
from turgor.spectra.simulate import drought_trial


def other_instrument(plants, seed):
    """Simulated leaves through a window that tilts the spectrum and absorbs in the water bands."""
    table = drought_trial(plants, days=1, seed=seed)
    bands = [column for column in table if column.isdigit()]
    nm = np.array(bands, dtype=float)
    table[bands] *= (1.2 - nm / 4000) * (1 - 0.25 * np.exp(-(((nm - 1500) / 200) ** 2)))
    return table.assign(plant=[f"site {seed}, {name}" for name in table["plant"]])


def unaffected(names, seed, scans=8):
    """Scans of simulated plants, half of them called dry for no reason. A seed gives the same plants each time."""
    rng, nm = np.random.default_rng(seed), np.arange(400, 2401, 50)
    own = rng.normal(0, 0.004, (len(names), len(nm))).repeat(scans, axis=0)
    noise = np.random.default_rng(scans).normal(0, 0.001, own.shape)
    table = pd.DataFrame(0.3 + 0.2 * np.sin(nm / 300) + own + noise, columns=nm.astype(str))
    return table.assign(plant=np.repeat(names, scans), stress=np.resize(["wet", "dry"], len(names)).repeat(scans))


@pytest.fixture(scope="module")
def no_skill():
    model = turgor.train(unaffected(list("abcdefghij"), seed=0))
    assert not model.validation.skill
    return model


@pytest.mark.parametrize(("target", "metric"), [("stress", "mcc"), ("water_potential_mpa", "r2")])
@pytest.mark.slow
def test_adapting_mends_a_model_and_its_guards(small_trial, tmp_path, target, metric):
    old, test = turgor.train(small_trial, target=target, validate=False), other_instrument(80, seed=2)
    adapted = turgor.adapt(old, other_instrument(20, seed=1))
    adapted.save(tmp_path / "new.turgor")
    new = turgor.load(tmp_path / "new.turgor")
    before, after = (turgor.evaluate(model, test) for model in (old, new))
    at_home = turgor.evaluate(old, drought_trial(80, days=1, seed=2), new_plants=True)
    assert before.metrics[metric].value < 0.1
    assert after.metrics[metric].value > max(0.45, 0.8 * at_home.metrics[metric].value)
    assert after.coverage >= 0.8  # of one draw of 20 samples; test_small_trials has the average
    assert new.validation == adapted.after
    assert adapted.after.skill
    row = adapted.to_frame().set_index("metric").loc[metric]
    assert row["after_low"] <= after.metrics[metric].value <= row["after_high"]
    assert row["before"] == adapted.before.metrics[metric].value < row["after"]
    assert (new.predict(test)["status"] == "ok").mean() >= 0.85
    assert new.predict(np.ones((1, 81)), wavelengths_nm=new.recipe.axis)["status"][0] == "unfamiliar"
    turgor.adapt(new, other_instrument(12, seed=3)).save(tmp_path / "twice.turgor")
    assert len(turgor.load(tmp_path / "twice.turgor").details["adaptations"]) == 2


@pytest.mark.slow
def test_adapting_does_not_advise_adapting(small_trial, caplog):
    old, new = turgor.train(small_trial, target="stress", validate=False), other_instrument(20, seed=1)
    turgor.adapt(old, new)
    assert "turgor adapt" not in caplog.text
    turgor.evaluate(old, new)
    assert "turgor adapt" in caplog.text


@pytest.mark.slow
def test_the_old_predictor_stays_where_correcting_does_not_help(small_trial, cli, tmp_path):
    old = turgor.train(small_trial, target="water_potential_mpa", validate=False)
    old_file, labels, new_file = tmp_path / "old.turgor", tmp_path / "new.csv", tmp_path / "new.turgor"
    old.save(old_file)
    kept_count = 0
    for seed in range(1, 21):
        new = drought_trial(12, 1, seed=seed)
        predicted = old.predict(new, force=True)["prediction"]
        errors = np.tile([0.1, -0.1], 6)[np.argsort(np.argsort(predicted))]
        new.assign(water_potential_mpa=predicted + errors).to_csv(labels, index=False)
        done = cli("adapt", old_file, labels, "--new-plants", "--json", "-o", new_file)
        if json.loads(done.out)["corrected"] is False:
            kept_count += 1
            kept = turgor.load(new_file).predict(new, force=True)
            np.testing.assert_allclose(kept["prediction"], predicted)
            assert (kept["high"] - kept["low"]).between(0.2, 0.25).all()
    # In about one trial of ten, twelve errors follow the spectra by chance.
    assert kept_count >= 16


@pytest.mark.parametrize(
    ("samples", "message"),
    [(other_instrument(6, 1), "Only 6"), (other_instrument(12, 1).assign(stress="normal"), "same 'stress'")],
)
def test_too_little_to_adapt_from_is_refused(small_model, samples, message):
    with pytest.raises(turgor.InputError, match=message):
        turgor.adapt(small_model, samples)


def test_two_plants_are_refused(no_skill):
    with pytest.raises(turgor.InputError, match="only 2 plants"):
        turgor.adapt(no_skill, unaffected(["y", "z"], seed=1))


@pytest.mark.parametrize(
    ("new", "group"),
    [
        (unaffected(["y", "z"], seed=1).rename(columns={"plant": "Pflanze"}), "Pflanze"),
        (unaffected(["y", "z"], seed=1).drop(columns="plant"), None),
        (unaffected(list("uvwxyz"), seed=1, scans=4).drop(columns="plant"), None),
        (unaffected(list("abcdefghij"), seed=0, scans=2), None),
        (unaffected(list("klmnopqrst"), seed=0, scans=2), None),
        (unaffected(list("abcdefghij"), seed=0, scans=1).drop(columns="plant"), None),
    ],
    ids=["two in German", "two unnamed", "six unnamed", "rescans", "renamed rescans", "unnamed rescans"],
)
@pytest.mark.slow
def test_repeats_and_rescans_do_not_turn_noise_into_skill(no_skill, new, group):
    adapted = turgor.adapt(no_skill, new, group=group)
    assert adapted.after.metrics["mcc"].value > 0.8
    assert (adapted.validation.skill, adapted.validation.same_plants) == (False, True)
    assert adapted.doubts


def test_training_plants_among_new_ones_are_left_out(no_skill):
    mixed = pd.concat([unaffected(list("abcd"), seed=0, scans=3), unaffected(list("uvwxyz"), seed=1, scans=3)])
    after = turgor.adapt(no_skill, mixed).after
    assert (after.plants, after.samples, after.skill) == (6, 18, False)


@pytest.mark.slow
def test_an_adapted_model_keeps_its_doubts_and_can_be_cancelled(small_model):
    doubted = replace(small_model, findings=(Finding("confounding", "serious", "The tray tells.", "Mix them."),))
    assert turgor.adapt(doubted, other_instrument(12, seed=1)).doubts == ["The tray tells."]

    def cancel(progress):
        if progress.step == "Testing on unseen plants":
            raise turgor.Cancelled

    with pytest.raises(turgor.Cancelled):
        turgor.adapt(small_model, other_instrument(12, seed=1), progress=cancel)
