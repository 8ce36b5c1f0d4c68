"""A trial's rankings and losses: their charts and tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from turgor.core.wording import plural
from turgor.show.chart import BLUE, GREY, GUIDE, RED, Chart, label, name_rows
from turgor.show.page import Block, PageTable
from turgor.show.ranking import OPPOSITE, noun_of, rows_of, sides_of, significant_first, where
from turgor.show.trial_charts import table_rows
from turgor.steps.trial.result import Trial

_MOST_CHARTS = 4
_MOST_LEVELS = 40
_MOST_ROWS, _FEWEST_ROWS_EACH = 20, 3
_MARKS = {"higher": {"color": BLUE, "marker": "^"}, "lower": {"color": RED, "marker": "v"}}
_PLAIN = {"color": GREY, "marker": "o"}


def charts(result: Trial) -> list[Chart]:
    """Of every ranking, and then of every treatment against its control. None is drawn until it is asked for."""
    return [*_ranking_charts(result), *_loss_charts(result)]


def blocks(result: Trial) -> list[Block]:
    """For the page."""
    rankings, losses = _ranking_charts(result), _loss_charts(result)
    found: list[Block] = [*rankings[:_MOST_CHARTS], *losses[:_MOST_CHARTS]]
    if len(found) < len(rankings) + len(losses):
        found.append(
            f"These are {len(found)} of {len(rankings) + len(losses)} charts, with those that show a difference "
            "first. The tables have every value, and the result in Python has every chart."
        )
    if len(result.ranking):
        found.append(_ranking_table(result))
    captions = {
        "Losses": "The value is the relative loss or the difference, as the scale says, with its 95% interval. "
        "sti is the stress tolerance index.",
        "Heritability": "The reliability is Cullis's generalised heritability. The repeatability is that of one value.",
        "Variances": "In the square of the measure's unit.",
        "Interactions": "p_value tests the interaction with the treatment, and loss_p_value whether the losses differ.",
    }
    tables = (result.losses, result.repeatability, result.variances, result.interactions)
    for (title, caption), table in zip(captions.items(), tables, strict=True):
        if len(table):
            found.append(PageTable(title, caption, table_rows(result, table), shown=10))
    return found


def _ranking_table(result: Trial) -> PageTable:
    """The page shows the top of each ranking. The download has them whole, from rank 1 on."""
    rankings = significant_first(result.repeatability)[:_MOST_ROWS]
    rows_each = max(_MOST_ROWS // len(rankings), _FEWEST_ROWS_EACH)
    tops = pd.concat([_best_first(result, row).head(rows_each) for row in rankings])
    caption = "Rank 1 is the lowest. The value is the BLUP, with its 95% interval, and blue is the BLUE."
    has_good_end = [pd.notna(row.better) for row in rankings]
    if all(has_good_end):
        caption = f"The best come first. {caption}"
    elif any(has_good_end):
        caption = f"The best come first, where it is known which end is good. {caption}"
    return PageTable("Ranking", caption, table_rows(result, result.ranking), excerpt=table_rows(result, tops))


def _best_first(result: Trial, row: Any) -> pd.DataFrame:
    """The lowest first, where it is not known which end is good."""
    table = rows_of(result.ranking, row)
    return table[::-1] if row.better == "high" else table


def _ranking_charts(result: Trial) -> list[Chart]:
    return [_ranking_chart(result, row) for row in significant_first(result.repeatability)]


def _loss_charts(result: Trial) -> list[Chart]:
    return [_loss_chart(result, row) for row in significant_first(result.interactions)]


def _ranking_chart(result: Trial, row: Any) -> Chart:
    whole, noun, title = rows_of(result.ranking, row), noun_of(result), result.setup.titles[row.measure]
    caption = "BLUPs with 95% intervals." if whole["low"].notna().any() else "Adjusted values, with no intervals."
    caption += " The dashed line is their mean."
    table = _best_first(result, row)
    if len(table) > _MOST_LEVELS:
        caption += f" These are the {_MOST_LEVELS // 2} at each end, of {len(table):,}."
        table = pd.concat([table.head(_MOST_LEVELS // 2), table.tail(_MOST_LEVELS // 2)])
    if not row.significant:
        caption += f" The {plural(noun)} don't differ significantly, so they are sorted by name."
        table = table.sort_values("name")
    elif pd.notna(row.better):
        caption += " The best are at the top."
    heading = f"{title}{where(result, row)}"
    names = [label(name, whole=True) for name in table["name"]]
    lines = max(name.count("\n") for name in names) + 1

    def draw(axes: Axes) -> None:
        y = np.arange(len(table))
        for chosen, style, name in _marked(table, sides_of(result, row)):
            rows = table[chosen]
            axes.hlines(y[chosen], rows["low"], rows["high"], color=style["color"], alpha=0.45, linewidth=2)
            axes.plot(rows["value"], y[chosen], linestyle="", label=name, **style)
        axes.axvline(whole["value"].mean(), **GUIDE)
        if len(table) < len(whole) and row.significant:
            axes.axhline(len(table) / 2 - 0.5, color=GREY, linewidth=0.8)
        name_rows(axes, y.tolist(), names)
        axes.set(xlabel=label(heading, whole=True), ylabel=label(str(result.setup.rank), whole=True))
        axes.set_ylim(len(table) - 0.4, -0.6)
        axes.grid(axis="x")

    height_in = 0.9 + (0.04 + 0.15 * lines) * len(table)
    return Chart(heading, caption, draw, height_in, rows=table_rows(result, whole))


def _loss_chart(result: Trial, row: Any) -> Chart:
    table, noun, title = rows_of(result.losses, row), noun_of(result), result.setup.titles[row.measure]
    first, wet, dry = table.iloc[0], table["control_mean"], table["stressed_mean"]
    as_share, rises = first.scale == "share", first.direction == "rise"
    verb = "Rises" if rises else "Falls"
    words = {"higher": f"{verb} more", "lower": f"{verb} less"}
    if not rises:
        words = {side: words[other] for side, other in OPPOSITE.items()}
    # A point above the line has the lower loss, unless the loss is a rise.
    sides = table if rises and not as_share else table.assign(differs=table["differs"].map(OPPOSITE))

    def draw(axes: Axes) -> None:
        for chosen, style, name in _marked(sides, words):
            axes.plot(wet[chosen], dry[chosen], linestyle="", alpha=0.8, label=name, **style)
        ends = np.array([wet.min(), wet.max()])
        axes.plot(ends, ends * dry.mean() / wet.mean() if as_share else ends + dry.mean() - wet.mean(), **GUIDE)
        farthest = [table[table["differs"] == "lower"].head(1), table[table["differs"] == "higher"].tail(1)]
        for end in pd.concat(farthest).itertuples():
            side = "right" if end.control_mean > ends.mean() else "left"
            place: dict[str, Any] = {"xytext": (0, 5), "textcoords": "offset points", "ha": side, "size": 8.5}
            axes.annotate(label(end.name, whole=True), (end.control_mean, end.stressed_mean), **place)
        axes.set_xlabel(label(f"{title} under {result.setup.control!r}", whole=True))
        axes.set_ylabel(label(f"{title}{where(result, row)}", whole=True))
        axes.margins(0.08)

    caption = (
        f"Each point is one {noun}'s two adjusted means (BLUEs). The dashed line shows the average "
        f"{'relative change' if as_share else 'change'}."
    )
    heading = f"{title}{where(result, row)}, against the controls"
    return Chart(heading, caption, draw, 3.4, rows=table_rows(result, table))


def _marked(table: pd.DataFrame, words: dict[str, str]) -> Iterator[tuple[np.ndarray, Any, str | None]]:
    """For each kind of point: which rows are of it, its style, and its name in the legend."""
    alike = table["differs"].isna().to_numpy()
    if alike.any():
        yield alike, _PLAIN, None if alike.all() else "Not significant"
    for side, name in words.items():
        chosen = (table["differs"] == side).to_numpy()
        if chosen.any():
            yield chosen, _MARKS[side], name
