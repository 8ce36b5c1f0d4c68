"""One look for every chart."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.dates import AutoDateFormatter, AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from turgor.core.target import Target
from turgor.core.wording import printable
from turgor.show.layout import POINTS_PER_IN, lay_out
from turgor.show.quick_axis import quick_axes

# Okabe and Ito's colours. Lines and markers differ as well, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#70777d"
GUIDE = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (3, 3)), "zorder": 1}
# For the pixels that a mask leaves out. No leaf is this colour, and it differs from green in brightness too.
LEFT_OUT_RGB = np.array([236, 222, 245], np.uint8)
_WET_TO_DRY = LinearSegmentedColormap.from_list("", ["#00508C", "#56B4E9", "#E6B400", "#D55E00", "#5c1a00"])
_LINES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)))
_MARKERS = "os^Dv<>PX"
_NARROW_IN, _WIDE_IN = 4.1, 8.6
_LETTERS_PER_IN = 15
_LETTERS_PER_HANDLE = 9
_LEGEND_LINE_IN = 0.19
_LONGEST_LABEL, _LONGEST_LINE = 26, 34
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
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

Rows = Sequence[Sequence[Any]]
"""A table whose first row is its header."""


class StyledFigure(Figure):
    """It keeps turgor's look whenever it is drawn, and shows itself in a notebook without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        with _styled():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=110)
        return png.getvalue()


@dataclass(frozen=True)
class Drawing:
    svg: str
    points: list[tuple[float, float]]
    """The clickable places, in percent of the drawing from its top left corner."""


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    draw: Callable[..., Any]
    """It gets one Axes for each panel. Whatever it labels is in the legend."""
    height_in: float = 3.0
    wide: bool = False
    """Whether it takes the page's whole width, and so is drawn again for narrow screens."""
    panels: Sequence[float] = (1,)
    """Their relative heights."""
    rows: Rows = ()
    """The figures behind it, to download."""
    clickable: np.ndarray | None = None
    """Where each of the section's photos lies on the first panel."""

    def figure(self) -> Figure:
        """For Python users, who may go on to change it."""
        with _styled():
            figure = StyledFigure(layout="constrained")
            FigureCanvasSVG(figure)
            self._fill(figure)
            self._set_width(figure, _WIDE_IN if self.wide else _NARROW_IN)
            figure.align_ylabels()
        return figure

    def drawings(self) -> list[Drawing]:
        """For a page. A wide chart has a second, for narrow screens."""
        found = []
        with _styled():
            figure = Figure(dpi=POINTS_PER_IN)
            self._fill(figure)
            axes_of_panels = quick_axes(figure)
            for width_in in (_WIDE_IN, _NARROW_IN) if self.wide else (_NARROW_IN,):
                text = io.StringIO()
                self._set_width(figure, width_in)
                lay_out(figure, axes_of_panels, self.panels)
                # The dots per inch are those of the parts that are rasterised.
                figure.savefig(text, format="svg", dpi=100, metadata=_NO_METADATA)
                found.append(Drawing(text.getvalue(), self._points(figure)))
        return found

    def _fill(self, figure: Figure) -> None:
        panels = figure.subplots(len(self.panels), sharex=True, squeeze=False, height_ratios=self.panels)
        self.draw(*panels[:, 0])

    def _set_width(self, figure: Figure, width_in: float) -> None:
        """With a legend in as many columns as fit, and the height that it then needs."""
        figure.set_size_inches(width_in, self.height_in)
        figure.legends.clear()
        names = [name for axes in figure.axes for name in axes.get_legend_handles_labels()[1]]
        if names:
            entry_letters = max(len(name) for name in names) + _LETTERS_PER_HANDLE
            columns = max(1, int(width_in * _LETTERS_PER_IN / entry_letters))
            figure.legend(loc="outside upper center", ncols=columns)
            figure.set_figheight(self.height_in + _LEGEND_LINE_IN * math.ceil(len(names) / columns))

    def _points(self, figure: Figure) -> list[tuple[float, float]]:
        if self.clickable is None:
            return []
        across, up = (figure.axes[0].transData - figure.transFigure).transform(self.clickable).T
        return list(zip((100 * across).round(1).tolist(), (100 - 100 * up).round(1).tolist(), strict=True))


class Figures(Mapping[str, Figure]):
    """Charts by their titles. Each is drawn when it is asked for, since there may be hundreds."""

    def __init__(self, charts: Sequence[Chart]) -> None:
        self._charts = {chart.title: chart for chart in charts}

    def __getitem__(self, title: str) -> Figure:
        return self._charts[title].figure()

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"<figures: {list(self)}>"


def colour_bar(axes: Axes, mapped: ScalarMappable, **options: Any) -> Colorbar:
    """To the right of a panel, and a part of it, so that the two are laid out as one."""
    beside = axes.figure.dpi_scale_trans + ScaledTranslation(1, 0, axes.transAxes)
    place = axes.inset_axes((0.1, 0, 0.12, 1), transform=blended_transform_factory(beside, axes.transAxes))
    return axes.figure.colorbar(mapped, cax=place, **options)


def mark_dates(axes: Axes, most_ticks: int) -> None:
    """Label the x axis with dates. Matplotlib takes plain numbers for days since 1970, as turgor counts them."""
    # Evenly spaced, since the labels of a month's 29th and the next month's 1st would overlap.
    locator = AutoDateLocator(minticks=2, maxticks=most_ticks, interval_multiples=False)
    formatter = AutoDateFormatter(locator, defaultfmt="%d %b\n%Y")
    hour_in_days = 1 / 24
    formatter.scaled = {hour_in_days: "%d %b\n%H:%M"}
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)


def name_rows(axes: Axes, places: Sequence[float], names: Sequence[str]) -> None:
    """As `set_yticks`, but it leaves the limits as they are, and builds no tick before one is needed."""
    axes.yaxis.set(major_locator=FixedLocator(places), major_formatter=FixedFormatter(names))


def label(name: str, whole: bool = False) -> str:
    """A user's name for something, fit for a chart. A `whole` one is broken into lines, and never cut."""
    name = printable(name)
    if whole:
        name = textwrap.fill(name, _LONGEST_LINE)
    elif len(name) > _LONGEST_LABEL:
        name = f"{name[: _LONGEST_LABEL // 2]}…{name[-_LONGEST_LABEL // 2 + 1 :]}"
    return f" {name}" if name.startswith("_") else name  # Matplotlib hides what starts with an underscore


def class_label(target: Target, code: int) -> str:
    return label(target.spelt(target.classes[code]))


def colour(number: int, target: Target | None = None) -> str:
    """For a series, or for a class of `target`."""
    if target and target.is_graded:
        return to_hex(_WET_TO_DRY(number / (target.width - 1)))
    return COLOURS[number % len(COLOURS)]


def line(number: int, target: Target | None = None) -> dict[str, Any]:
    return {"color": colour(number, target), "linestyle": _LINES[number % len(_LINES)]}


def dot(number: int, target: Target | None = None) -> dict[str, Any]:
    return {"color": colour(number, target), "marker": _MARKERS[number % len(_MARKERS)]}


@contextmanager
def _styled() -> Iterator[None]:
    """The user's own Matplotlib settings don't apply, and the browser has the fonts for names in other scripts."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield
