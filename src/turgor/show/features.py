"""The known features of a leaf's spectrum, shaded and named on a chart."""

from collections.abc import Iterator, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

from turgor.steps.explain.wavelengths import Feature

_NAME_WIDTH_IN = 0.115
_ABOVE_PANEL_IN = 0.05


def mark_features(panels: Sequence[Axes], features: Sequence[Feature]) -> None:
    """Shade them on every panel, and name them above the first."""
    spans_nm = [(feature.start_nm, feature.stop_nm - feature.start_nm) for feature in features]
    tints = ["#e3f0f9" if feature.name == "water" else "#f0f1f2" for feature in features]
    for panel in panels:
        panel.broken_barh(spans_nm, (0, 1), color=tints, linewidth=0, zorder=0, transform=panel.get_xaxis_transform())
    panels[0].add_artist(_Names(panels[0], features))


class _Names(Artist):
    """As many as the panel has room for when it is drawn."""

    def __init__(self, panel: Axes, features: Sequence[Feature]) -> None:
        super().__init__()
        self.features = features
        above = panel.get_xaxis_transform() + ScaledTranslation(0, _ABOVE_PANEL_IN, panel.figure.dpi_scale_trans)
        self.text = Text(y=1, transform=above, rotation=90, ha="center", va="bottom", size=8, color="#4d555b")
        self.text.set_figure(panel.figure)
        self.set_clip_on(False)

    def get_window_extent(self, renderer: RendererBase | None = None) -> Bbox:
        return Bbox.union([self.axes.bbox, *(text.get_window_extent(renderer) for text in self._texts())])

    def draw(self, renderer: RendererBase) -> None:
        for text in self._texts():
            text.draw(renderer)

    def _texts(self) -> Iterator[Text]:
        """The same text each time, as each name in turn."""
        name_nm = _NAME_WIDTH_IN * self.figure.dpi * self.axes.viewLim.width / self.axes.bbox.width
        last_nm = -float("inf")
        for feature in self.features:
            centre_nm = (feature.start_nm + feature.stop_nm) / 2
            # A name may step aside for the one before it, but not so far that it leaves its feature.
            place_nm = max(centre_nm, last_nm + name_nm)
            if place_nm - centre_nm < 0.6 * name_nm:
                last_nm = place_nm
                self.text.set_x(place_nm)
                self.text.set_text(feature.name)
                yield self.text
