"""A trial's time courses, its onsets side by side, and its map by wavelength."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.wording import printable
from turgor.show import trial_answer as answer
from turgor.show.chart import BLUE, GREY, GUIDE, RED, Chart, Rows, colour_bar, dot, label, mark_dates, name_rows
from turgor.show.trial_answer import contrast_name, contrasts, of_course, spoken
from turgor.steps.trial.result import BASELINE, DIFFERENT, NOT_SIGNIFICANT, UNTESTED, Trial, WavelengthMap

_MOST_ROWS_IN_ONE = 18
_T_LIMIT = 6


def course_charts(result: Trial) -> list[Chart]:
    """The primary measures first and, among those, the earliest onset first. None is drawn until it is asked for."""
    order = answer.in_order(result, result.onsets)[["within", "measure"]]
    keys = pd.concat([order, result.days[["within", "measure"]]]).fillna("").drop_duplicates()
    days_by_key = dict(list(result.days.groupby([result.days["within"].fillna(""), "measure"], sort=False)))
    return [_course(result, days_by_key[key]) for key in keys.itertuples(index=False, name=None) if key in days_by_key]


def table_rows(result: Trial, table: pd.DataFrame) -> Rows:
    """With each measure's unit, and without the columns that are blank throughout."""
    table = table.dropna(axis="columns", how="all")
    if "measure" in table:
        table = table.assign(measure=table["measure"].map(result.setup.titles))
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def _course(result: Trial, days: pd.DataFrame) -> Chart:
    first = days.iloc[0]
    x_of_day = result.setup.days
    title = result.setup.titles[first.measure]
    onsets = pd.concat([of_course(result.onsets, rows.iloc[0]) for _, _, rows in contrasts(days)])

    def draw(means: Axes, differences: Axes) -> None:
        controls = days.assign(x=days["day"].map(x_of_day)).groupby("x")["control_mean"].first()
        means.plot(controls.index, controls, **dot(0), label=label(str(result.setup.control), whole=True))
        for number, (_, treatment, rows) in enumerate(contrasts(days), 1):
            x = rows["day"].map(x_of_day).to_numpy()
            in_spell = (rows["state"] == DIFFERENT).to_numpy()
            style = dot(number)
            # Matplotlib is slow to read pandas' columns.
            mean, difference, low, high = (rows[name].to_numpy() for name in ("mean", "difference", "low", "high"))
            colour = style["color"]
            means.plot(x, mean, **style, label=label(treatment, whole=True))
            differences.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
            differences.vlines(x, low, high, color=colour, alpha=0.35, linewidth=0.8)
            differences.plot(x, difference, **style, markerfacecolor="white")
            differences.plot(x[in_spell], difference[in_spell], **style, linestyle="")
            for day in of_course(result.spells, rows.iloc[0])["day"]:
                for axes in (means, differences):
                    axes.axvline(x_of_day[day], **GUIDE | {"color": colour})
            for onset in of_course(onsets, rows.iloc[0]).dropna(subset="day").itertuples():
                interval = [x_of_day[onset.estimate_low], x_of_day[onset.estimate_high]]
                _mark_beginning(means, x_of_day[onset.estimate], interval, number)
        differences.axhline(0, color=GREY, linewidth=0.8, zorder=1)
        means.set_ylabel(label(title, whole=True))
        differences.set_ylabel("Difference")
        _day_axis(differences, result)

    words = []
    if onsets["day"].notna().any():
        words.append("The dashed line is the onset of a significant difference. The triangle is its likeliest start.")
    if onsets["baseline"].any():
        words.append("Later differences are adjusted for the baseline.")
    if len(onsets) and onsets["exploratory"].all():
        words.append("This measure is exploratory.")
    where = "" if pd.isna(first.within) else f", {first.within}"
    return Chart(f"{title}{where}", " ".join(words), draw, 3.9, panels=(3, 2), rows=table_rows(result, days))


def _mark_beginning(axes: Axes, day: float, interval: list[float], number: int) -> None:
    """Just above the panel, where it hides no data."""
    height = 1 + 0.05 * number
    style = {"color": dot(number)["color"], "transform": axes.get_xaxis_transform(), "clip_on": False}
    axes.plot(interval, [height, height], linewidth=1, **style)
    axes.plot([day], [height], "v", **style)


def _measure_label(row: Any) -> str:
    name = label(spoken(row.measure), whole=True)
    return f"({name})" if row.exploratory else name


def onset_charts(result: Trial) -> list[Chart]:
    if len(result.onsets) <= _MOST_ROWS_IN_ONE:
        return [_onset_chart(result, result.onsets, "")] if len(result.onsets) else []
    named = [(contrast_name(within, treatment), rows) for within, treatment, rows in contrasts(result.onsets)]
    with_an_onset = [(name, rows) for name, rows in named if rows["day"].notna().any()]
    return [_onset_chart(result, rows, f": {name}") for name, rows in with_an_onset or named[:1]]


def _onset_chart(result: Trial, onsets: pd.DataFrame, which: str) -> Chart:
    groups = list(contrasts(onsets))
    lines: list[Any] = []
    for within, treatment, rows in groups:
        if len(groups) > 1:
            lines.append(contrast_name(within, treatment))
        lines += answer.in_order(result, rows).itertuples()
    x_of_day = result.setup.days

    def draw(axes: Axes) -> None:
        marks: dict[str, list[tuple[float, float]]] = {name: [] for name in styles}
        for y, row in enumerate(lines):
            if isinstance(row, str):
                axes.text(0, y, f" {printable(row)}", transform=axes.get_yaxis_transform(), weight="bold", va="center")
                continue
            days = of_course(result.days, row)
            x, states = days["day"].map(x_of_day).to_numpy(), days["state"].to_numpy(object, copy=True)
            for spell in of_course(result.spells, row).itertuples():
                period = [x_of_day[spell.day], x_of_day[spell.last_day]]
                axes.plot(period, [y, y], color=RED, lw=7, alpha=0.25, solid_capstyle="round")
                states[(x >= x_of_day[spell.first_sign]) & (x < x_of_day[spell.day])] = "first signs"
                states[x == x_of_day.get(spell.recovery)] = "back with the controls"
            for day, state in zip(x, states, strict=True):
                marks.get(state, []).append((day, y))
            if pd.notna(row.day):
                interval = [x_of_day[row.estimate_low], x_of_day[row.estimate_high]]
                axes.plot(interval, [y - 0.3] * 2, color=RED, linewidth=0.8)
                marks["most likely began"].append((x_of_day[row.estimate], y - 0.3))
            words = "no onset" if pd.isna(row.day) else answer.day_phrase(result, row.day)
            axes.text(
                1.01,
                y,
                label(words),
                transform=axes.get_yaxis_transform(),
                va="center",
                color=GREY if pd.isna(row.day) else RED,
            )
        for name, points in marks.items():
            if points:
                axes.plot(*np.transpose(points), linestyle="", label=name, **styles[name])
        named = {y: _measure_label(row) for y, row in enumerate(lines) if not isinstance(row, str)}
        name_rows(axes, list(named), list(named.values()))
        axes.set_ylim(len(lines) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="y")
        _day_axis(axes, result)

    styles: dict[str, dict[str, Any]] = {
        BASELINE: {"marker": "|", "color": GREY, "markersize": 6},
        NOT_SIGNIFICANT: {"marker": "o", "color": "#b4bbc0", "markersize": 3.5},
        UNTESTED: {"marker": ".", "color": "#b4bbc0", "markersize": 2},
        "most likely began": {"marker": "v", "color": RED, "markersize": 4},
        "first signs": {"marker": "o", "color": RED, "markerfacecolor": "white", "markersize": 5.5},
        DIFFERENT: {"marker": "o", "color": RED, "markersize": 5.5},
        "back with the controls": {"marker": "D", "color": BLUE, "markersize": 5},
    }
    caption = (
        "A mark for each day, and at the right the onset of a significant difference. First signs are the days "
        "just before that whose ordinary 95% interval already excludes 0. The thin line is the 95% interval of the "
        "day on which it began."
    )
    if onsets["exploratory"].any():
        caption += " Measures in brackets are exploratory."
    return Chart(f"When each measure differed{which}", caption, draw, 0.85 + 0.27 * len(lines), wide=True)


def wavelength_chart(found: WavelengthMap) -> Chart:
    known = np.isfinite(found.t_values).any(axis=1)
    days, t_values = np.array(found.days)[known], found.t_values[known]

    def draw(axes: Axes) -> None:
        nm, rows = found.wavelengths_nm, np.arange(len(days))
        style = {"cmap": "RdBu_r", "vmin": -_T_LIMIT, "vmax": _T_LIMIT, "shading": "nearest", "rasterized": True}
        mesh = axes.pcolormesh(nm, rows, t_values, **style)
        step = math.ceil(len(days) / 12) or 1
        name_rows(axes, rows[::step].tolist(), [label(day) for day in days[::step]])
        axes.set(xlabel="Wavelength (nm)", ylabel="Day", ylim=(len(days) - 0.5, -0.5))
        colour_bar(axes, mesh, label="Difference (standard errors)", extend="both").outline.set_visible(False)

    caption = (
        "Red where the treated plants reflect more than the controls, and blue where less. It shows where to look: "
        "among so many cells, some reach 3 standard errors by chance."
    )
    rows = [
        ["Day", *(f"t at {nm:.0f} nm" for nm in found.wavelengths_nm)],
        *([str(day), *of_day.tolist()] for day, of_day in zip(days, t_values, strict=True)),
    ]
    title = f"Difference by day and wavelength: {contrast_name(found.within, found.treatment)}"
    return Chart(title, caption, draw, min(1.5 + 0.14 * len(days), 3.4), wide=True, rows=rows)


def _day_axis(axes: Axes, result: Trial) -> None:
    numbers = list(result.setup.days.values())
    if len(numbers) == 1:
        axes.set_xticks(numbers, map(label, result.setup.days))
    elif result.setup.calendar:
        # A span of one day would be marked in hours.
        axes.update_datalim([(numbers[0] - 0.5, 0), (numbers[-1] + 0.5, 0)], updatey=False)
        axes.autoscale(axis="x")
        mark_dates(axes, most_ticks=7)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Date" if result.setup.calendar else label(result.setup.day_column or "day", whole=True))
