"""Placing the panels of a page's chart, one above another, so that their labels fit. Lengths are in points.

It does what Matplotlib's constrained layout does for such charts, but measures each text once.
"""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox, offset_copy

from turgor.show.quick_axis import QuickAxis

POINTS_PER_IN = 72
_GAP = 4
# Left, below, right and above.
_USUAL_MARGINS = (40, 18, 3, 3)
_LEAST_PANEL = 15
# Panels that come out smaller than this share of what was assumed need fewer ticks.
_LEAST_SHARE = 0.9
# One for all charts, since Matplotlib remembers the sizes of texts by renderer.
_RENDERER = RendererSVG(1, 1, io.StringIO())


def lay_out(figure: Figure, axes_of_panels: Sequence[tuple[QuickAxis, QuickAxis]], heights: Sequence[float]) -> None:
    """The figure has a pixel to the point, and any legend at its top. `heights` are relative."""
    top = min([figure.bbox.y1, *(legend.get_window_extent(_RENDERER).y0 for legend in figure.legends)])
    assumed = _place(figure, heights, np.tile(_USUAL_MARGINS, (len(heights), 1)), top)
    size = _place(figure, heights, _margins(axes_of_panels), top)
    if (size < _LEAST_SHARE * assumed).any():
        _place(figure, heights, _margins(axes_of_panels), top)


def _place(figure: Figure, heights: Sequence[float], margins: np.ndarray, top: float) -> np.ndarray:
    """Returns the panels' width and their total height."""
    left, below, right, above = (margins + _GAP).T
    width = max(figure.bbox.width - left.max() - right.max(), _LEAST_PANEL)
    total_height = max(top - below.sum() - above.sum(), _LEAST_PANEL)
    for row, panel in enumerate(figure.axes):
        height = total_height * heights[row] / sum(heights)
        bottom = top - above[row] - height
        panel.set_position(np.array([left.max(), bottom, width, height]) / np.tile(figure.bbox.size, 2))
        top = bottom - below[row]
    return np.array([width, total_height])


def _margins(axes_of_panels: Sequence[tuple[QuickAxis, QuickAxis]]) -> np.ndarray:
    """Sets the ticks and labels. Returns how far they reach beyond each panel: left, below, right and above."""
    panels = [x.axes for x, _ in axes_of_panels]
    margins = []
    for panel, (x, y) in zip(panels, axes_of_panels, strict=True):
        boxes = [x.choose_ticks(_RENDERER), y.choose_ticks(_RENDERER)]
        margins.append(_beyond(panel, Bbox.union(boxes)))
    # The labels of all the panels line up.
    left = max(each[0] for each in margins) + _GAP
    return np.array([_with_labels(panel, left, ticks) for panel, ticks in zip(panels, margins, strict=True)])


def _with_labels(panel: Axes, left: float, tick_margins: np.ndarray) -> np.ndarray:
    """Puts the axes' labels beyond the ticks, and returns the panel's margins with them and all else that juts out."""
    below = tick_margins[1] + _GAP
    _move(panel.xaxis.label, panel, (0.5, 0), (0, -below))
    _move(panel.yaxis.label, panel, (0, 0.5), (-left, 0))
    # Such as the year of dates, or a power of ten.
    _move(panel.xaxis.offsetText, panel, (1, 0), (0, -below))
    _move(panel.yaxis.offsetText, panel, (0, 1), (0, _GAP))

    unclipped = [line for line in panel.lines if not line.get_clip_on()]
    others = [panel.xaxis.offsetText, panel.yaxis.offsetText, *panel.texts, *panel.child_axes, *unclipped]
    others += [artist for artist in panel.artists if not isinstance(artist, QuickAxis)]
    whole = panel.get_tightbbox(_RENDERER, bbox_extra_artists=others, for_layout_only=True)
    margins = np.maximum(tick_margins, _beyond(panel, whole))
    # A label that is longer than its panel may jut out at the ends: no margin would help.
    for side, label in enumerate([panel.yaxis.label, panel.xaxis.label]):
        if label.get_text() and label.get_visible():
            margins[side] = max(margins[side], _beyond(panel, label.get_window_extent(_RENDERER))[side])
    return margins


def _move(text: Text, panel: Axes, anchor: tuple[float, float], offset: tuple[float, float]) -> None:
    """`anchor` is in shares of the panel."""
    text.set(position=anchor, transform=offset_copy(panel.transAxes, panel.figure, *offset, units="points"))


def _beyond(panel: Axes, box: Bbox) -> np.ndarray:
    return np.concatenate([panel.bbox.min - box.min, box.max - panel.bbox.max])
