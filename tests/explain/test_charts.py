import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.text import Text

from turgor.show.chart import Chart, _styled, colour_bar, name_rows
from turgor.show.features import mark_features


def two_panels(upper, lower):
    upper.plot([0, 10], [1e-7, 3e-7], label="a series")
    upper.set(ylabel="Above")
    lower.plot([0, 10], [-20_000, 5])
    lower.set(xlabel="Day", ylabel="Below")


def long_names(axes):
    colour_bar(axes, axes.pcolormesh(np.eye(2)), label="Scale")
    name_rows(axes, [0.5, 1.5], ["a genotype with a long name", "b"])
    axes.set(ylabel="Genotype")


def svg_texts(svg):
    return ElementTree.fromstring(svg).findall(".//{*}text")


def test_a_page_has_the_ticks_that_matplotlib_gives():
    chart = Chart("", "", two_panels, height_in=6, panels=(1, 1))
    with _styled():
        chart.figure().savefig(file := io.StringIO(), format="svg")
    expected = sorted(text.text for text in svg_texts(file.getvalue()))
    assert sorted(text.text for text in svg_texts(chart.drawings()[0].svg)) == expected
    assert {"1e−7", "−20000", "Day", "a series"} <= set(expected)


@pytest.mark.parametrize("chart", [Chart("", "", two_panels, panels=(2, 1)), Chart("", "", long_names, wide=True)])
def test_every_text_is_within_the_drawing(chart, monkeypatch):
    boxes, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            boxes.append(text.get_window_extent(renderer).transformed(text.figure.transFigure.inverted()).extents)
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", record)
    chart.drawings()
    assert len(boxes) > 8 and np.min(boxes) >= 0 and np.max(boxes) <= 1


def test_a_range_without_known_features_is_drawn():
    def draw(axes):
        axes.plot([1000, 1100], [0.4, 0.5])
        mark_features([axes], [])

    chart = Chart("", "", draw)
    assert "1100" in [text.text for text in svg_texts(chart.drawings()[0].svg)]
    assert chart.figure().axes[0].get_xlim() == pytest.approx((995, 1105))
