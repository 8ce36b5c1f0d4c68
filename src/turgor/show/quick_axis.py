"""An axis for charts that are drawn once, as those of a page are.

Matplotlib builds five artists for each tick, and works the ticks out anew at every step of laying out and drawing.
That took half of a chart's time. Here the axis's first tick is moved to each place in turn.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox


class QuickAxis(Artist):
    """Is drawn in place of a linear or logarithmic `axis` at the left or the bottom, without minor ticks."""

    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self.axis = axis
        self.ticks: list[tuple[float, str]] = []
        """Each one's place and label."""
        axis.set_visible(False)
        self.set_zorder(axis.get_zorder())
        axis.axes.add_artist(self)

    def choose_ticks(self, renderer: RendererBase) -> Bbox:
        """For the panel's present size. Returns the box around the panel, the ticks and their labels."""
        formatter = self.axis.get_major_formatter()
        places = self.axis.get_majorticklocs()
        low, high = sorted(self.axis.get_view_interval())
        slack = 1e-10 * (high - low)
        labelled = zip(places, formatter.format_ticks(places), strict=True)
        self.ticks = [(place, text) for place, text in labelled if low - slack <= place <= high + slack]
        self.axis.offsetText.set_text(formatter.get_offset())

        return Bbox.union([self.axes.bbox, *(label.get_window_extent(renderer) for label in self._labels())])

    def draw(self, renderer: RendererBase) -> None:
        tick = self.axis.majorTicks[0]
        places = [place for place, _ in self.ticks]
        for place in places:
            tick.update_position(place)
            tick.gridline.draw(renderer)
        edge = np.zeros(len(places))
        tick.tick1line.set_data((places, edge) if self.axis.axis_name == "x" else (edge, places))
        tick.tick1line.draw(renderer)
        for label in self._labels():
            label.draw(renderer)
        self.axis.label.draw(renderer)
        self.axis.offsetText.draw(renderer)

    def _labels(self) -> Iterator[Text]:
        """The same text each time, as each tick's label in turn. An upper panel has none along its bottom."""
        label = self.axis.majorTicks[0].label1
        move_to = label.set_x if self.axis.axis_name == "x" else label.set_y
        if label.get_visible():
            for place, text in self.ticks:
                move_to(place)
                label.set_text(text)
                yield label


def quick_axes(figure: Figure) -> list[tuple[QuickAxis, QuickAxis]]:
    """Replaces each panel's x and y axis."""
    return [(QuickAxis(panel.xaxis), QuickAxis(panel.yaxis)) for panel in figure.axes]
