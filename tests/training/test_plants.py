"""What is held out together, and what a model may claim. The spectra are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.audit.circumstances import MAX_COLUMNS
from turgor.core.finding import Finding


def train(table, **options):
    return turgor.train(table, method="plsda", **options)


def serious(result):
    return [finding.code for finding in result.findings if finding.severity == "serious"]


def decisions(model, table):
    return set(model.decide(table.assign(plant=range(len(table))), by="plant")["decision"])


@pytest.fixture(scope="module")
def one_scan_each(marked_plants):
    return marked_plants(plants=30, scans=1, effect=0.5).drop(columns="plant")


@pytest.fixture(scope="module")
def others(marked_plants):
    return marked_plants(plants=20, scans=1, effect=0.5, seed=1).drop(columns="plant")


@pytest.fixture(scope="module")
def in_blocks(marked_plants):
    """Plants 1 to 4 in each of five blocks."""
    table = marked_plants(plants=20, scans=3, effect=0.5)
    return table.assign(block=(table.plant - 1) // 4, plant=(table.plant - 1) % 4 + 1)


@pytest.mark.parametrize("heading", [None, "Pflanze"])
@pytest.mark.slow
def test_repeats_of_unnamed_plants_claim_no_skill(marked_plants, tmp_path, heading):
    table = marked_plants(plants=10, scans=8)
    table = table.rename(columns={"plant": heading}) if heading else table.drop(columns="plant")
    train(table).save(tmp_path / "m.turgor")
    model = turgor.load(tmp_path / "m.turgor")
    assert model.validation.score.value > 0.9
    assert (model.validation.skill, model.validation.group, serious(model)) == (False, None, ["no_group"])
    assert set(model.predict(table)["prediction"]) == {"normal", "early_drought"}
    assert decisions(model, table) == {"check"}
    assert not turgor.compare(table, methods=["plsda"]).entries[0].held_out.skill
    assert serious(turgor.inspect(table)) == serious(train(table, validate=False)) == ["no_group"]
    if heading:
        named = train(table, group=heading)
        assert (named.validation.plants, named.validation.skill, serious(named)) == (10, False, [])


@pytest.mark.slow
def test_independent_rows_give_the_claim_back_and_change_no_score(one_scan_each, others):
    unstated, stated = train(one_scan_each), train(one_scan_each, independent_rows=True)
    assert (unstated.validation.skill, stated.validation.skill) == (False, True)
    assert unstated.validation.metrics == stated.validation.metrics
    assert decisions(stated, others) >= {"irrigate", "wait"}
    assert turgor.compare(one_scan_each, methods="plsda", independent_rows=True).entries[0].held_out.skill
    assert serious(turgor.inspect(one_scan_each, independent_rows=True)) == []


@pytest.mark.parametrize("step", [turgor.evaluate, turgor.adapt])
@pytest.mark.slow
def test_new_samples_need_their_plants_named_too(one_scan_each, others, step):
    def outcome(**options):
        result = step(model, others, **options)
        return getattr(result, "after", result).skill, serious(result)

    model = train(one_scan_each, independent_rows=True)
    assert outcome() == (False, ["no_group"])
    assert outcome(independent_rows=True) == outcome(group=np.arange(len(others))) == (True, [])


@pytest.mark.slow
def test_a_model_of_unnamed_plants_earns_its_claim_only_on_plants_said_to_be_new(one_scan_each, others):
    model = train(one_scan_each)
    assert serious(turgor.evaluate(model, others, independent_rows=True)) == ["training_plants"]
    adapted = turgor.adapt(model, others, independent_rows=True, new_plants=True)
    assert (adapted.validation.skill, serious(adapted)) == (True, [])


@pytest.mark.slow
def test_an_earlier_release_s_warning_leaves_the_decisions(one_scan_each, others):
    model = train(one_scan_each, independent_rows=True)
    earlier = replace(
        model,
        validation=replace(model.validation, independent_rows=False),
        findings=(Finding("no_group", "warning", "No column names the plants.", "Name it."),),
    )
    assert decisions(earlier, others) == decisions(model, others)


@pytest.mark.parametrize("options", [[], ["--no-validate"]])
@pytest.mark.slow
def test_the_first_lines_name_both_options(cli, one_scan_each, tmp_path, options):
    one_scan_each.to_csv(table := tmp_path / "t.csv", index=False)
    arguments = ("train", table, "--method", "plsda", "-o", tmp_path / "m.turgor", *options)
    first_line = cli(*arguments, "--report", tmp_path / "r.html").out.splitlines()[0]
    opening = (tmp_path / "r.html").read_text(encoding="utf-8").partition("<nav")[0]
    assert all(option in text for option in ("--group", "--independent-rows") for text in (first_line, opening))
    assert "independent_rows=True" in turgor.load(tmp_path / "m.turgor")._repr_html_()
    assert "no_group" not in cli(*arguments, "--independent-rows").out


@pytest.mark.parametrize("group", [None, "Plant"])
@pytest.mark.slow
def test_plant_1_of_five_blocks_is_five_plants(in_blocks, group):
    model = train(in_blocks, group=group)
    assert (model.validation.group, model.validation.plants, model.validation.skill) == ("plant", 20, True)
    assert model.held_out.groupby(["block", "plant"])["fold"].nunique().max() == 1
    assert turgor.inspect(in_blocks, group=group).plants == len(model.decide(in_blocks, by="plant")) == 20


def test_names_that_differ_by_leading_zeros_stay_together_within_their_block(in_blocks):
    padded = in_blocks.plant.astype(str).str.zfill(3).where(in_blocks.index % 3 == 0, in_blocks.plant)
    assert turgor.inspect(in_blocks.assign(plant=padded)).plants == 20


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("plant_column", [False, True])
def test_a_group_is_held_out_whole_through_every_block(in_blocks, as_array, plant_column):
    table = in_blocks.assign(Sorte=in_blocks.plant)
    table = table if plant_column else table.drop(columns="plant")
    assert turgor.inspect(table, group=table.Sorte if as_array else "Sorte").plants == 4


def test_an_array_of_groups_replaces_no_column(in_blocks):
    found = turgor.inspect(in_blocks.rename(columns={"stress": "group"}), target="group", group=in_blocks.block)
    assert (found.plants, len(found.classes)) == (5, 2)


def test_a_block_is_the_fallback_and_independent_rows_win_over_it_but_not_over_plants(in_blocks, caplog):
    def held_out(table, **options):
        found = turgor.inspect(table, **options)
        return found.group, found.study.plant_count

    unnamed = in_blocks.drop(columns="plant")
    assert held_out(unnamed) == ("block", 5)
    assert held_out(unnamed, independent_rows=True) == (None, 60)
    assert "independent_rows" not in caplog.text
    assert held_out(in_blocks, independent_rows=True) == ("plant", 20)
    assert "independent_rows" in caplog.text


@pytest.mark.parametrize(("effect", "leaks"), [(0, True), (0.5, False)])
@pytest.mark.slow
def test_holding_out_days_shows_no_skill_if_it_only_recognises_plants(marked_plants, effect, leaks):
    table = marked_plants(plants=12, scans=8, effect=effect)
    model = train(table.assign(day=table.index % 8), group="day")
    assert (serious(model) == ["shared_plants"], model.validation.skill) == (leaks, not leaks)


@pytest.mark.parametrize(("effect", "leaks"), [(0, True), (0.5, False)])
@pytest.mark.slow
def test_one_plant_in_several_undated_trays_is_not_passed_off_as_several(marked_plants, effect, leaks):
    table = marked_plants(plants=12, scans=8, effect=effect)
    table = table.assign(tray=table.index % 8)
    model = train(table)
    assert (serious(model) == ["shared_plants"], model.validation.skill) == (leaks, not leaks)
    if leaks:
        assert "`day='tray'`" in model.findings[0].remedy and "`plant='tray,plant'`" in model.findings[0].remedy
        assert turgor.inspect(table, day="tray").plants == 12
        assert serious(turgor.inspect(table, plant="tray,plant")) == []


@pytest.mark.slow
def test_adapting_to_one_new_species_holds_out_its_plants(marked_plants):
    table = marked_plants(plants=30, scans=2, effect=0.5)
    table = table.assign(species=(table.plant - 1) // 6)
    model = train(table[table.species < 4], group="species")
    after = turgor.adapt(model, table[table.species == 4]).after
    assert (after.group, after.plants) == ("plant", 6)


@pytest.mark.parametrize("plant_column", [False, True])
@pytest.mark.slow
def test_columns_whose_headings_say_nothing_change_no_result(marked_plants, plant_column):
    table = marked_plants(plants=24, scans=3, effect=0.03)
    dry = table.stress != "normal"
    unknown = {
        "Pflanze": table.plant,
        "Tisch": table.plant % 8,
        "final_vigour": 5 - 3 * dry,
        "Datum": np.where(dry, "2025-06-02", "2025-06-09"),
        "Uhr": np.where(dry, "09:15", "14:30"),
    }
    unknown |= {f"Feld {'x' * count}": table.index % 2 for count in range(MAX_COLUMNS)}
    table = table.assign(operator=np.where(dry, "Ann", "Bo"))
    table = table if plant_column else table.drop(columns="plant")
    wide = pd.concat([pd.DataFrame(unknown), table], axis=1)
    for options in ({}, {"where": "operator!=nobody", "validate": False}):
        plain, cluttered = train(table, **options), train(wide, **options)
        assert (plain.validation, plain.doubts) == (cluttered.validation, cluttered.doubts)
        assert "confounding" in serious(cluttered)
        assert (plain.graph.onnx, plain.guard) == (cluttered.graph.onnx, cluttered.guard)
    assert serious(train(wide.drop(columns="operator"))) == serious(train(table.drop(columns="operator")))


@pytest.mark.slow
def test_a_check_names_the_options_that_lift_it(cli, one_scan_each, others, tmp_path):
    train(one_scan_each).save(tmp_path / "m.turgor")
    others.assign(plant=range(len(others))).to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", tmp_path / "m.turgor", tmp_path / "new.csv", "--by", "plant")
    assert done.out.count(",check,") == len(others) and "--independent-rows" in done.err


@pytest.mark.parametrize(("plants", "dry"), [(8, 4), (24, 3)])
@pytest.mark.slow
def test_a_small_but_faultless_trial_shows_skill(marked_plants, plants, dry):
    table = marked_plants(plants=2 * plants, scans=3, effect=0.6)
    is_dry = table.stress != "normal"
    model = train(table[table.plant <= np.where(is_dry, 2 * dry, 2 * (plants - dry))])
    assert (model.validation.plants, model.validation.skill, serious(model)) == (plants, True, [])


def test_blocks_that_stand_in_for_plants_are_counted_as_blocks(in_blocks, caplog):
    table = in_blocks.assign(treatment=np.where(in_blocks["plant"] % 2, "control", "drought")).drop(columns="plant")
    train(table, group="block", validate=False)
    assert "Design: no plant column" in caplog.text and "held out whole: 5 blocks" in caplog.text


def test_a_batch_of_scans_or_a_running_number_parts_no_plant_between_folds(marked_plants):
    table = marked_plants(plants=12, scans=3)
    in_batches = table.assign(batch=table.groupby("plant").cumcount())
    assert train(in_batches).validation.plants == 12
    assert train(in_batches, plant="plant,batch").validation.plants == 36
    assert train(table.assign(row=range(len(table)))).validation.plants == 12
    on_days = table.assign(day=in_batches["batch"]).sample(frac=1, random_state=0)
    assert train(on_days.assign(row=on_days.groupby("day").cumcount())).validation.plants == 12


def test_vines_that_are_numbered_afresh_in_each_row_are_held_out_one_by_one(marked_plants):
    table = marked_plants(plants=12, scans=3)
    numbers = pd.factorize(table["plant"])[0]
    assert train(table.assign(plant=numbers % 3, row=numbers // 3)).validation.plants == 12


def test_a_tree_that_is_measured_each_year_stays_in_one_fold(marked_plants):
    table = marked_plants(plants=12, scans=3).rename(columns={"plant": "tree"})
    table = table.assign(year=2022 + table.groupby("tree").cumcount(), DOY=200)
    assert train(table).validation.plants == 12
    assert train(table, group="tree").validation.plants == 12
    assert train(table, plant="tree,year").validation.plants == 36
