"""The two shapes of chart in which both papers compare methods."""

from collections.abc import Mapping, Sequence
from math import isnan

from matplotlib.axes import Axes

from turgor.core.evaluation import METRIC_NAMES, Estimate
from turgor.core.wording import capital
from turgor.reports.chart import GUIDE, Chart, colour, dot

TOMATO_METRICS = ("accuracy", "precision", "mcc", "f1")
Series = Mapping[str, Mapping[str, float | Estimate]]
"""By the name of the series, then of the method."""


def by_method(title: str, caption: str, measure: str, series: Series, zero: bool = False, wide: bool = False) -> Chart:
    """A row of dots for each method, with a bar for each interval. `zero` marks where 0 is."""
    methods = list(dict.fromkeys(method for figures in series.values() for method in figures))
    rows = [
        (method, name, *((each.value, each.low, each.high) if isinstance(each, Estimate) else (each, None, None)))
        for name, figures in series.items()
        for method, each in figures.items()
    ]

    def draw(axes: Axes) -> None:
        for number, name in enumerate(series):
            own, nudge = [row for row in rows if row[1] == name], 0.22 * (number - (len(series) - 1) / 2)
            places = [methods.index(row[0]) + nudge for row in own]
            label = name if len(series) > 1 else ""
            axes.plot([row[2] for row in own], places, linestyle="", markersize=5.5, label=label, **dot(number))
            for place, (*_, low, high) in zip(places, own, strict=True):
                if low is not None:
                    axes.hlines(place, low, high, colour(number), linewidth=1.5)
        if zero:
            axes.axvline(0, **GUIDE)
        axes.set_yticks(range(len(methods)), methods)
        axes.set(xlabel=measure, ylabel="Method", ylim=(len(methods) - 0.5, -0.5))
        axes.grid(axis="x")

    height_in = 0.75 + (0.22 + 0.08 * len(series)) * max(len(methods), 2)
    return Chart(title, caption, draw, height_in, wide, rows=[("method", "series", "value", "low", "high"), *rows])


def overfitting(name: str, gaps: Mapping[str, Mapping[str, float]]) -> Chart:
    """The peach paper's Figure 6: training less validation `accuracy` or `loss`."""
    scale, unit = (100, "percentage points") if name == "accuracy" else (1, "cross-entropy")
    series = {key: {method: scale * gap for method, gap in each.items()} for key, each in gaps.items()}
    caption = "Near 0, a method does as well in validation as in training."
    return by_method(f"Gap in {name}", caption, f"Training − validation {name} ({unit})", series, zero=True)


def by_ratio(name: str, rows: Sequence[tuple[str, float, float, float]], under: str = "") -> Chart:
    """The tomato paper's Figure 8. A row has a method, a ratio, and the metric in training (or NaN) and held out."""
    measure = capital(METRIC_NAMES[name])

    def draw(axes: Axes) -> None:
        for number, method in enumerate(dict.fromkeys(row[0] for row in rows)):
            _, ratios, training, held_out = zip(*sorted(row for row in rows if row[0] == method), strict=True)
            axes.plot(ratios, held_out, label=method, **dot(number))
            axes.plot(ratios, training, linestyle=":", linewidth=1, fillstyle="none", **dot(number))
        axes.set(xscale="log", xlabel="Class ratio in training (to 1)", ylabel=measure)
        axes.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
        axes.minorticks_off()

    caption = "Solid lines are held out" + ", and dotted ones training" * (not isnan(rows[0][2])) + "."
    header = ("method", "ratio", "training", "held out")
    return Chart(f"{measure} by imbalance{under}", caption, draw, 2.7, rows=[header, *rows])
