"""An axis for charts that are drawn once, as those of a page are.

Matplotlib builds five artists for each tick, and works the ticks out anew at every step of laying out and drawing.
That took half of a chart's time. Here the axis's first tick is moved to each place in turn.
"""

from matplotlib.artist import Artist
from matplotlib.axis import Axis, Tick
from matplotlib.backend_bases import RendererBase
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

        panel = self.axes.bbox
        boxes = [panel]
        for place, text in self.ticks:
            tick = self._tick_at(place, text)
            if tick.label1.get_visible():
                boxes.append(tick.label1.get_window_extent(renderer))
        return Bbox.union(boxes)

    def draw(self, renderer: RendererBase) -> None:
        for place, text in self.ticks:
            self._tick_at(place, text).draw(renderer)
        self.axis.label.draw(renderer)
        self.axis.offsetText.draw(renderer)

    def _tick_at(self, place: float, text: str) -> Tick:
        tick = self.axis.majorTicks[0]
        tick.update_position(place)
        tick.label1.set_text(text)
        return tick
