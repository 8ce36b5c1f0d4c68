import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.show import bench, measures
from turgor.spectra.simulate import drought_trial
from turgor.steps.measure import measure as measuring


@pytest.fixture(autouse=True)
def without_a_model(monkeypatch):
    monkeypatch.setattr(measuring, "_ready_made", lambda name: "it is not needed here")


@pytest.fixture
def photos(canopy, tmp_path):
    """Two simulated pots at three hours, after a dark photo. The right one ends half bare."""
    Image.new("RGB", (320, 120)).save(tmp_path / "20210518_0100.png")
    for hour in (6, 12, 18):
        pixels = np.hstack([canopy(0, hour), canopy(0, hour + 1)])
        if hour == 18:
            pixels[:, 240:] = 150
        Image.fromarray(pixels).save(tmp_path / f"20210518_{hour:02}00.png")
    return tmp_path


@pytest.mark.slow
def test_the_page_shows_the_regions_and_each_pots_course(photos, monkeypatch):
    monkeypatch.setattr("turgor.photos.modality.CHUNK_SIZE", 3)
    table = turgor.measure(turgor.Source(photos, grid="1x2"))
    assert (table.overview.cut_photo.name, list(table.overview.cut_photo.regions)) == (
        "20210518_0600.png",
        ["A1", "A2"],
    )
    _, left, right = bench.courses_section(table.overview).blocks
    hours, cover = right.figure().axes[0].lines[0].get_data()
    assert (left.title, right.title) == ("A1", "A2")
    assert list(hours) == [18765.25, 18765.5, 18765.75] and list(cover) == pytest.approx([1, 1, 0.5], abs=0.02)
    turgor.report(table, photos / "page.html")
    assert "Where the plants are" in (photos / "page.html").read_text()

    monkeypatch.setattr(bench, "MOST_COURSES", 1)
    assert [chart.title for chart in bench.courses_section(table.overview).blocks[1:]] == ["A2"]


def test_no_regions_and_no_course_without_them(photos):
    overview = turgor.measure(photos).overview
    assert not bench.regions_section(overview).blocks and not bench.courses_section(overview).blocks


def test_spectra_have_a_course_only_over_several_days():
    trial = drought_trial(plants=4, days=3)
    table = turgor.measure(trial)
    charts = bench.courses_section(table.overview).blocks[1:]
    first = table[table["plant"] == table["plant"].iloc[0]]
    assert len(charts) == 4
    assert list(charts[0].figure().axes[0].lines[0].get_ydata()) == pytest.approx(list(first.groupby("date").wi.mean()))
    assert not bench.courses_section(turgor.measure(trial[trial["date"] == trial["date"].iloc[0]]).overview).blocks


@pytest.mark.slow
def test_a_wide_bench_keeps_its_shape_on_the_page(photos, phones):
    turgor.report(turgor.measure(turgor.Source(photos, grid="1x2")), photos / "page.html")
    page = phones()
    page.set_content((photos / "page.html").read_text(encoding="utf-8"))
    box = page.locator("#regions img").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(320 / 120, rel=0.02)


def test_pots_that_are_followed_are_not_ranked_against_each_other(photos, monkeypatch):
    overview = turgor.measure(turgor.Source(photos, grid="1x2")).overview
    ((_, table),) = overview.parts
    # A1 always scores high, and only A2 wilts.
    table["wilt"] = [np.nan, np.nan, 0.6, 0.1, 0.7, 0.1, 0.6, 0.4]
    values = measures._values(overview, overview.sample)
    assert [row[0] for row in values.rows[1:3]] == ["20210518_1800.png:A1", "20210518_1800.png:A2"]
    monkeypatch.setattr(bench, "MOST_COURSES", 1)
    words, chart = bench.courses_section(overview).blocks
    assert chart.title == "A2"
    for text in (words, values.caption, measures.inputs_overview(overview).caption):
        assert "no watered plant to compare with" in text


def test_of_too_many_plants_the_driest_of_each_species_are_drawn(monkeypatch):
    trial = drought_trial(plants=6, days=2)
    latest = turgor.measure(trial[trial["date"] == trial["date"].max()]).groupby("plant")["wi"].mean()
    driest_first = list(latest.sort_values().index)
    species = pd.Series(["radish"] * 3 + ["poplar"] * 3, driest_first)
    monkeypatch.setattr(bench, "MOST_COURSES", 2)
    section = bench.courses_section(turgor.measure(trial.assign(species=trial["plant"].map(species))).overview)
    words, *charts = section.blocks
    assert section.title == "2 of the 6 plants over time" and "lowest wi, within each species" in words
    assert {chart.title for chart in charts} == {driest_first[0], driest_first[3]}
