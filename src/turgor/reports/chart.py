"""One look for every chart."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure

from turgor.core.target import Target
from turgor.core.wording import printable
from turgor.reports.page import Chart, Rows

# Okabe and Ito's colours. Lines and markers differ as well, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#70777d"
GUIDE = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (3, 3)), "zorder": 1}
_WET_TO_DRY = LinearSegmentedColormap.from_list("", ["#00508C", "#56B4E9", "#E6B400", "#D55E00", "#5c1a00"])
_LINES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)))
_MARKERS = "os^Dv<>PX"
_NARROW_IN, _WIDE_IN = 4.1, 8.6
_LETTERS_PER_IN = 15
_LONGEST_LABEL = 26
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "turgor",
    "text.parse_math": False,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#333333",
    "ytick.labelcolor": "#333333",
    "grid.color": "#e6e8ea",
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.2,
}


def chart(
    title: str,
    caption: str,
    draw: Callable[..., Any],
    height_in: float = 3.0,
    wide: bool = False,
    panels: Sequence[float] = (1,),
    rows: Rows = (),
    clickable: np.ndarray | None = None,
) -> Chart:
    """`draw` gets one Axes for each of `panels`, their relative heights. Whatever it labels is in the legend."""
    # The user's own Matplotlib settings don't apply, and the browser has the fonts for names in other scripts.
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **_STYLE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figures = [_figure(draw, width, height_in, panels) for width in ([_WIDE_IN] * wide + [_NARROW_IN])]
        svg, *phone_svg = map(_svg, figures)
    points = []
    if clickable is not None:
        across, up = (figures[0].axes[0].transData - figures[0].transFigure).transform(clickable).T
        points = list(zip((100 * across).round(1).tolist(), (100 - 100 * up).round(1).tolist(), strict=True))
    return Chart(title, caption, svg, "".join(phone_svg), rows, points)


def label(name: str) -> str:
    """A user's name for something, fit for a chart."""
    name = printable(name)
    if len(name) > _LONGEST_LABEL:
        name = f"{name[: _LONGEST_LABEL // 2]}…{name[-_LONGEST_LABEL // 2 + 1 :]}"
    return f" {name}" if name.startswith("_") else name  # Matplotlib hides what starts with an underscore


def class_label(target: Target, code: int) -> str:
    return label(target.spelt(target.classes[code]))


def colour(number: int, target: Target | None = None) -> str:
    """For a series, or for a class of `target`."""
    if target and target.kind == "ordered" and target.width > 2:
        return to_hex(_WET_TO_DRY(number / (target.width - 1)))
    return COLOURS[number % len(COLOURS)]


def line(number: int, target: Target | None = None) -> dict[str, Any]:
    return {"color": colour(number, target), "linestyle": _LINES[number % len(_LINES)]}


def dot(number: int, target: Target | None = None) -> dict[str, Any]:
    return {"color": colour(number, target), "marker": _MARKERS[number % len(_MARKERS)]}


def _figure(draw: Callable[..., Any], width_in: float, height_in: float, panels: Sequence[float]) -> Figure:
    figure = Figure(figsize=(width_in, height_in), layout="constrained", dpi=72)
    FigureCanvasSVG(figure)
    draw(*figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=panels)[:, 0])
    if names := [name for axes in figure.axes for name in axes.get_legend_handles_labels()[1]]:
        columns = max(1, int(width_in * _LETTERS_PER_IN / (max(map(len, names)) + 6)))
        figure.legend(loc="outside upper center", ncols=columns)
        figure.set_figheight(height_in + 0.19 * -(-len(names) // columns))
    # Laid out once and for all, or saving would draw it twice.
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)
    return figure


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()
