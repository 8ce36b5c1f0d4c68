import json
import re
import shutil
import subprocess
from itertools import chain

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import turgor
from turgor.design.columns import better_end
from turgor.show import ranking as show
from turgor.show import ranking_charts
from turgor.show.chart import Chart
from turgor.show.page import PageTable

ARMS = ["control", "dry"]


def cells(**factors):
    levels = [range(1, each + 1) if isinstance(each, int) else each for each in factors.values()]
    return pd.MultiIndex.from_product(levels, names=list(factors)).to_frame(index=False)


def simulated(rows, *terms, seed=0, spread=3):
    """`y` has a standard deviation of 1 for each row and each term, and `spread` for the first term."""
    rng = np.random.default_rng(seed)
    y = 50 + rng.normal(size=len(rows))
    for number, term in enumerate(terms):
        levels = rows.groupby(term.split(":")).ngroup().to_numpy()
        y += rng.normal(0, 1 if number else spread, levels.max() + 1)[levels]
    return rows.assign(y=y)


def rank(rows, by="genotype", **options):
    return turgor.trial(rows, **{"value": "y", "rank": by} | options)


def codes(result):
    return [finding.code for finding in result.findings]


def formula(result):
    return result.repeatability["formula"][0]


def wandering(rng, plots=20, days=12):
    noise = rng.normal(size=(plots, days))
    for day in range(1, days):
        noise[:, day] = 0.7 * noise[:, day - 1] + np.sqrt(1 - 0.7**2) * noise[:, day]
    return cells(plot=plots, day=days).assign(y=noise.ravel())


def test_a_balanced_trial_gets_the_analysis_of_variance():
    rows = simulated(cells(genotype=8, block=4), "genotype", "block", spread=1)
    result, anova = rank(rows), sm.stats.anova_lm(smf.ols("y ~ C(genotype) + C(block)", rows).fit())
    summary, (between, _, within) = result.repeatability.iloc[0], anova["mean_sq"]
    assert summary.p_value == pytest.approx(anova["PR(>F)"].iloc[0], rel=0.02)
    assert summary.reliability == pytest.approx(1 - within / between, abs=1e-3)
    np.testing.assert_allclose(result.variances["variance"], [(between - within) / 4, within], rtol=2e-3)
    means = rows.groupby("genotype")["y"].mean().sort_values()
    assert result.ranking["name"].tolist() == list(means.index.astype(str))
    np.testing.assert_allclose(result.ranking["blue"], means, atol=1e-4)
    np.testing.assert_allclose(result.ranking["value"], means.mean() + summary.reliability * (means - means.mean()))
    assert (summary.formula, summary.unit) == ("y ~ factor(block) + (1|genotype)", "plot")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_plants_on_several_days_are_ranked_as_statsmodels_does():
    rows = simulated(cells(genotype=12, block=3, day=4), "genotype", "genotype:block", "block", "day")
    rows = rows.sample(frac=0.8, random_state=0)
    plot = {"plot": "0 + C(block)"}
    fit = smf.mixedlm("y ~ C(day) + C(block)", rows, groups="genotype", re_formula="1", vc_formula=plot).fit()
    result, mean = rank(rows), fit.predict(cells(block=3, day=4)).mean()
    expected = [mean + fit.random_effects[int(name)].iloc[0] for name in result.ranking["name"]]
    np.testing.assert_allclose(result.ranking["value"], expected, atol=5e-3)
    np.testing.assert_allclose(result.variances["variance"], [fit.cov_re.iloc[0, 0], *fit.vcomp, fit.scale], rtol=0.01)


@pytest.mark.parametrize("column", ["rep", "block"])
def test_a_block_that_is_left_blank_is_refused_but_a_border_needs_none(data, column):
    plots = pd.read_csv(data / "oats-lattice" / "plots.tsv", sep="\t")
    only_where_it_changes = plots[column].mask(plots[column] == plots[column].shift())
    for cells in (only_where_it_changes, plots[column].mask(plots.index == 2)):
        with pytest.raises(turgor.InputError, match=f"'{column}' is blank for"):
            rank(plots.assign(**{column: cells}), "gen", value="yield")
    others = pd.DataFrame({"plot": [98, 99], "gen": ["border", None], "yield": [None, 4.0]})
    with_borders = rank(pd.concat([plots, others]), "gen", value="yield").ranking
    np.testing.assert_allclose(with_borders["value"], rank(plots, "gen", value="yield").ranking["value"])


def test_a_site_may_do_without_the_blocks_that_another_has(data):
    plots = pd.read_csv(data / "oats-lattice" / "plots.tsv", sep="\t")
    second = plots.assign(site="B", block=None, **{"yield": plots["yield"] + np.sin(plots.index) / 5})
    assert len(rank(pd.concat([plots.assign(site="A"), second]), "gen", value="yield").ranking) == 24


def test_oats_have_their_published_heritability(data):
    result = rank(data / "oats-lattice" / "plots.tsv", "gen", value="yield")
    expected = pd.read_csv(data / "oats-lattice" / "expected_blups.csv").set_index("gen")["blup"]
    values = result.ranking.set_index("name")["value"]
    np.testing.assert_allclose(values - values.mean(), expected[values.index], atol=5e-4)
    np.testing.assert_allclose(result.variances["variance"], [0.1429, 0.0702, 0.0816], atol=2e-4)
    assert result.repeatability["reliability"][0] == pytest.approx(0.809, abs=1e-3)
    assert formula(result) == "yield ~ rep + (1|gen) + (1|rep:block)" and result.repeatability["better"][0] == "high"


@pytest.mark.slow
def test_maize_fields_are_ranked_as_lme4_does(data):
    result = rank(data / "maize-fields" / "plots.csv", "Variety_ID", value="grain.yield")
    expected = pd.read_csv(data / "maize-fields" / "expected_blups.csv").rename(columns={"Variety_ID": "name"})
    both = result.ranking.merge(expected).groupby("treatment")
    assert all(len(rows) == 256 and rows["value"].corr(rows["blup"]) > 0.99 for _, rows in both)
    np.testing.assert_allclose(result.repeatability["reliability"], [0.913, 0.923], atol=0.005)
    # lme4's for the rainfed fields, with rows and columns.
    np.testing.assert_allclose(
        result.variances["variance"][:6], [0.4963, 0.501, 0.1, 0.1435, 0.1025, 0.5006], atol=1e-3
    )
    assert len(result.losses) == 256 and result.interactions["p_value"][0] < 0.001


def test_maize_pots_have_lme4s_heritability(data):
    rows = pd.read_csv(data / "maize-pots" / "plants.csv").query("day == 12 and treatment == 'Drought'")
    result = rank(
        rows[["barcode", "genotype", "genotype_name", "area_cm2"]], "genotype_name", value="area_cm2", plant="barcode"
    )
    # lme4 took a plant's two images of that day as two plants.
    assert result.repeatability["reliability"][0] == pytest.approx(0.869, abs=0.01)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_the_formula_runs_in_lme4_and_gives_the_same_variances(tmp_path):
    rows = cells(site=["a", "b"], year=[2020, 2021], rep=2, genotype=12, plant=2)
    rows["Block no"] = (rows["genotype"] + rows["rep"] * rows["year"]) % 12 // 4
    terms = ["genotype:site:year", "site:year:rep:Block no", "genotype:site:year:rep"]
    rows = simulated(rows, "genotype", *terms).rename(columns={"y": "mass (g)"})
    rows.to_csv(tmp_path / "t.csv", index=False)
    result = rank(tmp_path / "t.csv", value="mass (g)")
    script = (
        "given <- commandArgs(TRUE); if (!requireNamespace('lme4')) quit(status = 77);"
        "fit <- lme4::lmer(as.formula(given[2]), read.csv(given[1], check.names = FALSE));"
        "cat(as.data.frame(lme4::VarCorr(fit))$vcov)"
    )
    done = subprocess.run(
        ["Rscript", "-e", script, tmp_path / "t.csv", formula(result)], capture_output=True, text=True
    )
    if done.returncode == 77:
        pytest.skip("needs lme4")
    assert len(result.variances) == 5, done.stderr
    np.testing.assert_allclose(sorted(result.variances["variance"]), sorted(map(float, done.stdout.split())), rtol=0.01)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (cells(site=["a", "b"], genotype=5), "site + (1|genotype)"),
        (cells(loc=["a", "b"], year=2, genotype=5), "interaction(loc, year, drop = TRUE) + (1|genotype)"),
        (
            cells(site=["a", "b"], rep=2, genotype=5),
            "interaction(site, rep, drop = TRUE) + (1|genotype) + (1|genotype:site)",
        ),
        (
            cells(block=7, place=[0, 1, 3]).eval("genotype = (block + place) % 7"),
            "(1|genotype) + (1|block)",
        ),
        (
            cells(rep=2, row=3, col=3).eval("genotype = (3 * row + col) * rep % 9"),
            "factor(rep) + (1|genotype) + (1|rep:row) + (1|rep:col)",
        ),
        (cells(row=4, col=4).eval("genotype = (row + col) % 4"), "(1|genotype) + (1|row) + (1|col)"),
        (cells(rep=4, col=4).eval("genotype = (rep + col) % 4"), "factor(rep) + (1|genotype) + (1|col)"),
        (cells(tray=6, plant=3).eval("genotype = (tray + plant) % 5"), "(1|genotype) + (1|tray)"),
        (cells(tray=6, plant=3).eval("genotype = tray % 3"), "(1|genotype) + (1|tray)"),
        (cells(block=1, genotype=3, plant=4), "(1|genotype)"),
    ],
)
def test_the_model_follows_the_headings(rows, expected):
    result = rank(simulated(rows, "genotype"))
    assert formula(result) == f"y ~ {expected}"
    assert set(result.ranking["name"]) == set(rows["genotype"].astype(str))


def test_plants_that_share_a_block_and_a_genotype_are_one_plot_unless_each_stood_alone():
    rows = simulated(cells(genotype=8, block=3, plant=4), "genotype", "genotype:block")
    plots, plants = rank(rows), rank(rows, tray="plant")
    assert plots.ranking[["plants", "units"]].iloc[0].tolist() == [12, 3] and set(plants.ranking["units"]) == {12}
    assert codes(plots) == ["pooled_plants"] and "`tray='plant'`" in plots.findings[0].remedy and not plants.findings
    means = rank(rows.groupby(["genotype", "block"], as_index=False)["y"].mean())
    np.testing.assert_allclose(plots.ranking[["value", "blue"]], means.ranking[["value", "blue"]], atol=2e-3)
    assert plots.repeatability["p_value"][0] == pytest.approx(means.repeatability["p_value"][0], rel=0.05)


def test_a_genotypes_code_and_the_order_of_rows_change_nothing():
    rows = simulated(cells(variety=list("abcde"), rep=3, plant=2, day=3), "variety", "variety:rep")
    coded = rows.assign(genotype_code=rows["variety"].map(ord), Code_ID=rows["variety"]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(rank(coded, "variety").ranking, rank(rows, "variety").ranking, atol=1e-4)


def test_a_genotype_that_missed_the_poor_site_gains_nothing():
    rows = simulated(cells(site=["poor", "rich"], rep=3, genotype=6))
    rows["y"] += 5 * rows["genotype"] + 100 * (rows["site"] == "rich")
    assert rank(rows.query("genotype > 1 or site == 'rich'")).ranking["name"].tolist() == list("123456")


@pytest.mark.parametrize("column", ["site", "block", "day"])
def test_sets_that_never_meet_are_compared_only_within_themselves(column):
    rows = simulated(cells(genotype=8, plant=4), spread=0)
    rows[column] = (rows["genotype"] > 4) + 1
    rows["y"] += 100 * rows[column]
    result = rank(rows, tray="plant")
    assert codes(result) == ["disconnected"] and result.ranking["differs"].isna().all()
    assert np.ptp(result.ranking["blue"]) < 5
    linked = pd.concat([rows, rows.query("genotype == 1").assign(**{column: 2}, plant=lambda each: each["plant"] + 4)])
    assert not rank(linked, tray="plant").findings


@pytest.mark.parametrize("column", ["day", "treatment"])
def test_genotypes_that_each_have_their_own_day_or_treatment_get_no_ranking(column):
    rows = simulated(cells(genotype=3, plant=4), "genotype")
    result = rank(rows.assign(**{column: rows["genotype"]}))
    assert result.ranking.empty and codes(result) == ["confounding"]


@pytest.mark.parametrize(
    "rows", [cells(genotype=6), cells(genotype=6, day=5), cells(genotype=6, plant=5).eval("tray = genotype")]
)
def test_unreplicated_genotypes_are_never_called_different(rows):
    result = rank(simulated(rows, "genotype", spread=30))
    assert codes(result) == ["unreplicated"] and len(result.ranking) == 6
    assert result.ranking["differs"].isna().all() and result.repeatability[["p_value", "reliability"]].isna().all(
        axis=None
    )


def test_single_plants_are_still_adjusted_for_their_trays():
    rows = simulated(cells(tray=8, place=10), "tray", spread=20).assign(plant=range(80))
    result = rank(rows, "plant")
    assert result.ranking["value"].std() < 1.2 and formula(result) == "y ~ (1|tray)"


def test_single_values_are_ordered_as_they_are():
    ranking = rank(pd.DataFrame({"genotype": list("abc"), "y": [2.0, 1.0, 5.0]})).ranking
    assert ranking["name"].tolist() == list("bac") and ranking["low"].isna().all()
    np.testing.assert_allclose(ranking["value"], [1, 2, 5], atol=1e-4)


@pytest.mark.slow
def test_a_plots_own_days_give_honest_intervals_and_tests():
    rng, held, alarms = np.random.default_rng(0), [], 0
    for _ in range(20):
        rows, truth = wandering(rng), rng.normal(size=21)
        alarms += rank(rows, "plot").repeatability["significant"][0]
        result = rank(rows.assign(y=rows["y"] + truth[rows["plot"]]), "plot")
        true_values = truth[result.ranking["name"].astype(int)]
        held += list(result.ranking["low"].lt(true_values) & result.ranking["high"].gt(true_values))
    assert 0.92 < np.mean(held) < 0.995 and alarms <= 3
    assert 0.4 < result.repeatability["day_correlation"][0] < 0.95
    assert codes(rank(wandering(rng, days=2), "plot")) == ["unreplicated"]


@pytest.mark.slow
def test_subsampled_plots_give_few_false_differences_and_honest_losses():
    design, alarms, held = cells(treatment=ARMS, block=3, genotype=12, plant=3), 0, []
    for seed in range(20):
        rows = simulated(design, "treatment:block:genotype", seed=seed, spread=1)
        result = rank(rows.assign(y=rows["y"] - 10 * (rows["treatment"] == "dry")))
        alarms += result.repeatability["significant"].sum() + result.interactions["significant"].sum()
        held += list(result.losses["low"].lt(0.2) & result.losses["high"].gt(0.2))
    assert alarms <= 7 and 0.91 < np.mean(held) < 0.99


@pytest.fixture
def drought():
    """Simulated: the weakest genotype loses the smallest amount, and the largest share."""
    rows = simulated(cells(treatment=ARMS, block=4, genotype=4))
    means = np.array([[20, 60, 80, 100], [10, 42, 64, 88]])
    return rows.assign(y=means[(rows["treatment"] == "dry") * 1, rows["genotype"] - 1] + (rows["y"] - 50) / 4)


def test_losses_are_shares_of_an_amount(drought):
    result = rank(drought)
    losses = result.losses
    assert result.ranking["treatment"].tolist() == ["control"] * 4 + ["dry"] * 4
    assert losses["name"].tolist() == list("4321") and set(losses["scale"]) == {"share"}
    np.testing.assert_allclose(losses["value"], [0.12, 0.2, 0.3, 0.5], atol=0.02)
    np.testing.assert_allclose(losses["difference"], [12, 16, 18, 10], atol=0.5)
    np.testing.assert_allclose(losses["sti"], np.array([8800, 5120, 2520, 200]) / 65**2, rtol=0.03)
    assert losses["differs"][0] == "lower" and losses["differs"][3] == "higher"


@pytest.mark.parametrize(("name", "sign"), [("y", -1), ("canopy_temp", 1), ("Leaf rolling (1-9)", 1)])
def test_losses_are_differences_of_any_other_measure(drought, name, sign):
    losses = rank(drought.assign(**{name: sign * drought["y"]}), value=name).losses
    assert set(losses["scale"]) == {"difference"} and losses["sti"].isna().all()
    assert set(losses["direction"]) == {"fall" if sign > 0 else "rise"}
    np.testing.assert_allclose(losses["value"], [10, 12, 16, 18], atol=0.5)


def test_genotype_by_treatment_is_the_analysis_of_variances():
    rows = simulated(cells(treatment=ARMS, block=4, genotype=8), "genotype", "genotype:treatment")
    anova = sm.stats.anova_lm(smf.ols("y ~ C(genotype) * treatment + C(block):treatment", rows).fit())
    assert np.log(rank(rows).interactions["p_value"][0]) == pytest.approx(
        np.log(anova["PR(>F)"]["C(genotype):treatment"]), rel=0.1
    )


def test_what_suits_a_site_under_both_treatments_cancels_from_the_losses():
    rows = simulated(
        cells(treatment=ARMS, site=list("abcd"), genotype=8), "genotype:site", "genotype:treatment", spread=9
    )
    rows["y"] += 10 * rows["genotype"]
    anova = sm.stats.anova_lm(smf.ols("y ~ (C(genotype) + treatment + site) ** 2", rows).fit())
    assert np.log(rank(rows).interactions["p_value"][0]) == pytest.approx(
        np.log(anova["PR(>F)"]["C(genotype):treatment"]), rel=0.02
    )


def test_separate_fields_get_losses_and_a_site_with_one_treatment_is_left_out_of_them(drought):
    expected = rank(drought).losses["value"]
    apart = rank(drought.assign(site=drought["treatment"].map({"control": "north", "dry": "south"})))
    np.testing.assert_allclose(apart.losses["value"], expected, atol=1e-4)
    assert "losses_apart" in codes(apart) and apart.interactions["significant"].all()
    rich = drought.query("treatment == 'control'").eval("y = y + 500").assign(site="rich")
    uneven = rank(pd.concat([drought.assign(site="both"), rich]))
    np.testing.assert_allclose(uneven.losses["value"], expected, atol=1e-4)
    assert "losses_apart" not in codes(uneven)


def test_losses_use_the_days_that_have_both_treatments(drought):
    later = drought.query("treatment == 'control'").eval("y = y + 500").assign(day=2)
    losses = rank(pd.concat([drought.assign(day=1), later])).losses
    np.testing.assert_allclose(losses["value"], rank(drought).losses["value"], atol=1e-4)


def test_treatments_are_ranked_with_their_genotypes_allowed_for():
    rows = simulated(cells(treatment=ARMS, plant=12))
    rows["genotype"] = np.where((rows["plant"] > 3) == (rows["treatment"] == "dry"), "big", "small")
    rows["y"] += 30 * (rows["genotype"] == "big") - 5 * (rows["treatment"] == "dry")
    result = rank(rows, "treatment")
    assert result.ranking["name"].tolist() == ["dry", "control"] and result.ranking["treatment"].isna().all()
    assert result.variances["term"].is_unique and result.losses.empty


@pytest.mark.parametrize(
    ("measure", "end"),
    [
        ("grain.yield", "high"),
        ("Yield (t/ha)", "high"),
        ("p_wilted", "low"),
        ("yield_loss", None),
        ("days_to_wilt", None),
    ],
)
def test_only_a_plain_name_tells_the_good_end(measure, end):
    assert better_end(measure) == end


def test_an_order_that_is_only_chance_names_nobody():
    rows = simulated(cells(genotype=[f"line{number}" for number in range(8)], block=3), "genotype", spread=0)
    rows["z"] = rows["y"] + 20 * (rows["genotype"] == "line5")
    chance, real = rank(rows), rank(rows, value="z", better="low")
    assert not chance.repeatability["significant"][0] and chance.ranking["differs"].isna().all()
    assert "line" not in " ".join([show.headline(chance), *show.answers(chance)["Ranking"]])
    assert "line5" in show.answers(real)["Ranking"][0] and real.repeatability["better"][0] == "low"
    names = [each.get_text() for each in ranking_charts.charts(chance)[0].figure().axes[0].get_yticklabels()]
    assert names == sorted(names)


@pytest.mark.slow
def test_every_chart_is_there_for_python_and_the_page_says_when_it_has_fewer(drought):
    result = rank(drought.assign(z=-drought["y"], w=drought["y"] ** 2), value="y,z,w")
    charts, blocks = ranking_charts.charts(result), ranking_charts.blocks(result)
    assert len(charts) == 9 and sum(isinstance(block, Chart) for block in blocks) == 7
    assert "7 of 9" in next(block for block in blocks if isinstance(block, str))
    for chart in (charts[0], charts[-1]):
        assert chart.figure().axes[0].get_xlabel() and chart.figure().axes[0].get_ylabel()
    header, first, *_ = next(block for block in blocks if isinstance(block, PageTable)).rows
    assert first[header.index("value")] == result.ranking["value"][0]
    assert formula(result) in " ".join(show.methods(result))


@pytest.mark.parametrize(
    ("change", "above"),
    [
        (lambda y: y, "Falls less"),
        (lambda y: -y, "Rises more"),
        (lambda y: 1 / y, "Rises more"),
        (lambda y: y - 500, "Falls less"),
    ],
)
def test_the_legend_is_true_of_the_points_above_the_line(drought, change, above):
    *points, line = ranking_charts.charts(rank(drought.assign(y=change(drought["y"]))))[-1].figure().axes[0].lines
    (named,) = (each for each in points if each.get_label() == above)
    assert (named.get_ydata() > np.interp(named.get_xdata(), *line.get_data())).all()


def untidy(rng):
    """A small trial with any mix of gaps, ties, sites, blocks and trays."""
    count = rng.integers(2, 40)
    of_plant = {name: rng.integers(rng.integers(1, 6), size=count) for name in ("site", "rep", "block", "tray", "row")}
    of_plant["treatment"] = rng.choice([*ARMS, ""], count, p=[0.47, 0.47, 0.06])
    plants = pd.DataFrame({name: each for name, each in of_plant.items() if rng.random() < 0.4}, range(count))
    plants = plants.assign(plant=range(count), genotype=rng.integers(rng.integers(1, 9), size=count))
    rows = plants.merge(cells(day=int(rng.choice([1, 1, 2, 5]))), how="cross").sample(frac=0.9, random_state=rng)
    rows = simulated(rows, "genotype", seed=rng.integers(99))
    return rows.assign(z=np.where(rng.random(len(rows)) < rng.random(), np.nan, rows["y"] // rng.choice([1, 9, 99])))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(15))
def test_untidy_trials_get_a_ranking_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    rows = untidy(rng)
    by = rng.choice(
        [name for name in ("genotype", "genotype", "genotype", "plant", "tray", "treatment") if name in rows]
    )
    try:
        result = rank(rows, str(by), value="y,z")
    except turgor.InputError:
        assert len(rows) < 30 or rows[by].nunique() < 2
        return
    texts = [show.headline(result), *show.methods(result), *chain(*show.answers(result).values())]
    assert not re.search(r"\bnan\b", " ".join(texts))
    json.dumps(result.to_dict() | {"findings": []}, allow_nan=False)
    for table in (result.ranking, result.losses):
        assert table["value"].notna().all() and not (table["low"] > table["high"]).any()
    ranking_charts.blocks(result)
