"""Choosing rows, and completing dates, in each step that reads labelled data."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.audit.evidence import LISTED
from turgor.spectra.simulate import drought_trial

STEPS = {
    "train": lambda model, *data, **options: turgor.train(*data, method="plsda", **options).validation,
    "compare": lambda model, *data, **options: turgor.compare(*data, methods="plsda", **options).entries[0].held_out,
    "evaluate": lambda model, *data, **options: turgor.evaluate(model, *data, new_plants=True, **options).metrics,
    "adapt": lambda model, *data, **options: turgor.adapt(model, *data, new_plants=True, **options).after,
    "inspect": lambda model, *data, **options: turgor.inspect(*data, **options).classes,
}


def remedy_for(code, *data, **options):
    (finding,) = (each for each in turgor.inspect(*data, **options).findings if each.code == code)
    return re.search(r"`where='(.*?)'`", finding.remedy)[1]


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.slow
def test_rows_are_chosen_by_dates_that_lack_their_year(step, small_model, small_trial, caplog):
    table = drought_trial(plants=8, days=3, seed=5)[list(small_trial)]
    expected = STEPS[step](small_model, table[(table.date > table.date.min()) & (table.plant != "P01")])
    caplog.clear()
    yearless = table.assign(date=pd.to_datetime(table.date).dt.strftime("%d %b"))
    where = [f"date>{table.date.min()}", "plant!=P01"]
    assert STEPS[step](small_model, yearless, where=where, in_year=int(table.date[0][:4])) == expected
    assert caplog.text.count("Design:") == 1


def test_labels_are_joined_to_dates_without_a_year_only_once_it_is_given(small_trial):
    labels = small_trial[["plant", "date", "stress"]]
    spectra = small_trial.drop(columns="stress").assign(date=pd.to_datetime(small_trial.date).dt.strftime("%d.%m"))
    with pytest.raises(turgor.InputError, match="in_year"):
        turgor.inspect(spectra, labels=labels)
    found = turgor.inspect(spectra, labels=labels, in_year=int(small_trial.date[0][:4]), date_order="dmy")
    assert found.classes == small_trial.stress.value_counts().to_dict()


def test_an_array_of_labels_is_for_the_rows_before_they_are_chosen(small_trial):
    found = turgor.inspect(small_trial, target=small_trial.stress.to_numpy(), where="plant!=P01")
    assert found.classes == small_trial[small_trial.plant != "P01"].stress.value_counts().to_dict()


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("code", ["white_panel", "clipped_bands", "duplicates", "extreme_values"])
@pytest.mark.slow
def test_a_remedy_s_condition_leaves_out_just_the_faulty_scans(code, has_ids):
    table = drought_trial(plants=20, days=3)
    bands = [column for column in table if column.isdigit()]
    for row in (7, 30):
        if code == "white_panel":
            table.loc[row, bands] = 0.99 + np.random.default_rng(row).normal(0, 0.002, len(bands))
        elif code == "clipped_bands":
            table.loc[row, bands] = table.loc[row, bands].clip(upper=table.loc[row, bands].max() - 0.02)
        elif code == "duplicates":
            table.loc[row, bands] = table.loc[row - 1, bands]
        else:
            table.loc[row, "water_potential_mpa"] = -99
    table = table if has_ids else table.drop(columns="id")
    target = "water_potential_mpa"
    found = turgor.inspect(table, target=target, where=remedy_for(code, table, target=target))
    assert found.samples == 58 and code not in [finding.code for finding in found.findings]


def test_a_remedy_tells_apart_files_of_one_name(tmp_path):
    rng = np.random.default_rng(0)
    for folder in ("wet", "dry"):
        (tmp_path / folder).mkdir()
        for number in range(5):
            colour = (12, 20, 8) if (folder, number) == ("dry", 1) else (110, 200, 80)
            light = rng.uniform(0.3, 1, (56, 56, 1)).repeat(4, 0).repeat(4, 1)
            Image.fromarray((light * colour).astype(np.uint8)).save(tmp_path / folder / f"{number}.png")
    assert turgor.inspect(tmp_path, where=remedy_for("dark_photos", tmp_path)).classes == {"dry": 4, "wet": 5}


@pytest.mark.slow
def test_a_remedy_gives_no_ids_that_would_take_other_rows_along_and_is_bounded():
    table = drought_trial(plants=20, days=3)
    twice = pd.concat([table, table])
    assert not remedy_for("duplicates", twice).startswith("id")
    numbered = twice.drop(columns="id")
    assert turgor.inspect(numbered, where=remedy_for("duplicates", numbered)).samples == 120 - LISTED


def test_gas_exchange_rows_are_chosen_too(tmp_path):
    path = tmp_path / "gas.csv"
    path.write_text("id,date,A,E,gs\na,1 Jul,12,4,0.3\nb,2 Jul,100,5,0.4\nc,2 Jul,500,3,0.2\n")
    assert remedy_for("impossible_values", path) == "id!=c"
    assert turgor.inspect(path, where="id!=c").findings == ()
    assert turgor.inspect(path, where="date>=2024-07-02", in_year=2024).measured["A"]["low"] == 100
