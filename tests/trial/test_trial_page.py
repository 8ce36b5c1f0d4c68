"""What a trial's page shows, and in which order."""

import re

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.show import ranking_charts
from turgor.show.page import PageTable
from turgor.show.phrases import joined
from turgor.show.trial_answer import answers, headline
from turgor.spectra.simulate import dry_down


def pots(days, onset=0, seed=0, **effects):
    """Sixteen plants. In every second one, each measure moves by its effect from `onset` on."""
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product([range(16), days], names=["plant", "day"]).to_frame(index=False)
    dry = rows["plant"] % 2 == 1
    rows["treatment"] = np.where(dry, "dry", "control")
    for name, effect in effects.items():
        rows[name] = 20 + rng.normal(size=len(rows)) + effect * (dry & (rows["day"] >= onset))
    return rows


def page_of(result, tmp_path):
    """Without the drawings and downloads."""
    page = turgor.report(result, tmp_path / "t.html").read_text(encoding="utf-8")
    return re.sub(r'"data:[^"]*"', "", page)


@pytest.fixture(scope="module")
def field():
    levels = {"treatment": ["control", "dry"], "block": [1, 2, 3], "genotype": range(12)}
    rows = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    noise = np.random.default_rng(0).normal(0, 0.1, len(rows))
    rows["yield"] = 10 + rows["genotype"] - 4 * (rows["treatment"] == "dry") + noise
    return rows.assign(genotype="G" + rows["genotype"].astype(str))


def test_a_trial_without_days_is_compared_once(field, tmp_path):
    page = page_of(turgor.trial(field, rank="genotype", value="yield"), tmp_path)
    assert "Against the controls" in page and "Means and differences" in page
    assert not re.search("undated|onset|time course|window|change point|recovery|each day|`", page, re.IGNORECASE)
    assert "<td>&lt;\u00a00.001</td>" in page


def test_spectra_of_one_day_are_compared_once(tmp_path):
    spectra = dry_down().drop(columns="tray")
    spectra = spectra[[column for column in spectra if not column.isdigit() or int(column) % 20 == 0]]
    result = turgor.trial(spectra[spectra["day"] == spectra["day"].max()], value="ndwi,whole_spectrum")
    page = page_of(result, tmp_path)
    assert " on day " in headline(result) and "Difference by wavelength" in page
    assert not re.search("onset|window|each day", page, re.IGNORECASE)


def test_the_figure_of_one_day_has_the_difference_s_interval():
    result = turgor.trial(pots([5], y=-5), value="y")
    (interval,) = result.plot().axes[0].collections[0].get_segments()
    assert interval[:, 0].tolist() == result.days[["low", "high"]].iloc[0].tolist()


@pytest.mark.parametrize(("better", "best"), [("high", "G11"), ("low", "G0")])
def test_the_ranking_table_starts_each_treatment_with_its_best(field, better, best):
    result = turgor.trial(field, rank="genotype", value="yield", better=better)
    table = next(block for block in ranking_charts.blocks(result) if isinstance(block, PageTable))
    header, *lines = table.cells_on_page()
    firsts = pd.DataFrame(lines, columns=header).groupby("treatment")["name"].first()
    assert firsts.to_dict() == {"control": best, "dry": best}
    assert [row[header.index("name")] for row in table.rows[1:]] == result.ranking["name"].tolist()
    assert result.plot().axes[0].get_xlabel() == "yield under 'control'"


def test_a_list_never_hides_a_single_name():
    assert joined(list("abcd"), 3) == "a, b, c and d"
    assert joined(list("abcde"), 3) == "a, b, c and 2 more"


def test_every_group_s_onsets_come_before_the_courses_without_one():
    early = pots(range(1, 7), onset=2, u=-6, v=-6, w=0).assign(species="early")
    late = pots(range(1, 7), onset=5, seed=1, u=0, v=0, w=-6).assign(species="late", plant=early["plant"] + 16)
    titles = list(turgor.trial(pd.concat([early, late]), within="species", value="u,v,w").figures())
    assert titles[:6] == ["u, early", "w, late", "v, early", "u, late", "w, early", "v, late"]


@pytest.mark.parametrize("name", ["gs", "GS"])
def test_gs_finds_its_column_in_a_table_of_spectra(name):
    rows = pots(range(1, 4), gs_mol_m2_s=-5).assign(**{str(nm): 0.3 for nm in range(400, 1000, 20)})
    pd.testing.assert_frame_equal(turgor.trial(rows, value=name).days, turgor.trial(rows, value="gs_mol_m2_s").days)


def test_dates_are_whole_in_tables_and_on_the_axis(tmp_path):
    rows = pots(range(0, 42, 7), onset=20, y=-6)
    rows["day"] = (pd.Timestamp("2012-05-10") + pd.to_timedelta(rows["day"], "D")).dt.strftime("%Y-%m-%d")
    result = turgor.trial(rows, value="y")
    page = page_of(result, tmp_path)
    assert '<td class="unbroken">2012-05-31</td>' in page and "`" not in page
    ticks = [tick.get_text() for tick in result.plot().axes[-1].get_xticklabels()]
    assert len(ticks) > 1 and all(re.fullmatch(r"\d\d (May|Jun)\n2012", tick) for tick in ticks)


def test_a_lone_day_s_interval_is_drawn_thick():
    rows = pots(range(1, 4), y=-5, z=-5)
    figures = turgor.trial(rows.assign(z=rows["z"].where(rows["day"] == 3)), value="y,z").figures()
    of_many, of_one = (figures[name].axes[1].collections[-1].get_linewidths() for name in "yz")
    assert max(of_many) < 1 and min(of_one) > 2


def test_an_interval_that_reaches_the_first_day_is_said_to_be_open():
    rows = pots(range(1, 13), seed=1, y=0)
    rows["y"] -= 0.2 * rows["day"] * (rows["treatment"] == "dry")
    (text,) = answers(turgor.trial(rows, value="y"))["When?"]
    assert re.search(r"95% interval: day 1 to day \d+; an earlier start can't be ruled out", text)
