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
_LONE_INTERVAL_PT = 3


def course_charts(result: Trial) -> list[Chart]:
    """The most telling first. None is drawn until it is asked for. With one day, each has only the differences."""
    key_columns = ["within", "measure"]
    keys = pd.concat([_groups_in_turn(result)[key_columns], result.days[key_columns]]).fillna("").drop_duplicates()
    days_by_key = dict(list(result.days.groupby([result.days["within"].fillna(""), "measure"], sort=False)))
    chart_of = _course if answer.has_several_days(result) else _differences
    return [chart_of(result, days_by_key[key]) for key in keys.itertuples(index=False, name=None) if key in days_by_key]


def _groups_in_turn(result: Trial) -> pd.DataFrame:
    """The primary measures with an onset, then the other primary ones, then the exploratory ones likewise.

    The species or sites take turns, so that the one that differed first doesn't fill the page.
    """
    onsets = answer.in_order(result, result.onsets).drop_duplicates(["within", "measure"])
    onsets = onsets.assign(no_onset=onsets["day"].isna())
    onsets["turn"] = onsets.groupby(["exploratory", "within"], dropna=False).cumcount()
    return onsets.sort_values(["exploratory", "no_onset", "turn"], kind="stable")


def table_rows(result: Trial, table: pd.DataFrame) -> Rows:
    """With each measure's unit, and without the columns that are blank throughout."""
    table = table.dropna(axis="columns", how="all")
    if "measure" in table:
        table = table.assign(measure=table["measure"].map(result.setup.titles))
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def _title(result: Trial, days: pd.DataFrame) -> str:
    first = days.iloc[0]
    title = result.setup.titles[first.measure]
    return title if pd.isna(first.within) else f"{title}, {first.within}"


def _differences(result: Trial, rows: pd.DataFrame) -> Chart:
    """Of a trial with one day, whose rows are its treatments."""
    title = _title(result, rows)
    names = [label(name, whole=True) for name in rows["treatment"]]

    def draw(axes: Axes) -> None:
        y, differences = np.arange(len(rows)), rows["difference"].to_numpy()
        significant = (rows["state"] == DIFFERENT).to_numpy()
        axes.hlines(y, rows["low"], rows["high"], color=RED, alpha=0.45, linewidth=_LONE_INTERVAL_PT)
        axes.plot(differences, y, "o", color=RED, markersize=7, markerfacecolor="white")
        axes.plot(differences[significant], y[significant], "o", color=RED, markersize=7)
        axes.axvline(0, **GUIDE)
        name_rows(axes, y.tolist(), names)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_xlabel(f"{label(title, whole=True)}\n{label(f'Difference from {result.setup.control!r}', whole=True)}")

    caption = "This measure is exploratory." if of_course(result.onsets, rows.iloc[0])["exploratory"].any() else ""
    return Chart(title, caption, draw, 1.1 + 0.35 * len(rows), rows=table_rows(result, rows.drop(columns="day")))


def _course(result: Trial, days: pd.DataFrame) -> Chart:
    x_of_day = result.setup.days
    title = _title(result, days)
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
            # A day with no interval beside it gets no band, so its own line has to show.
            has_interval = np.pad(np.isfinite(low), 1)
            in_band = has_interval[:-2] | has_interval[2:]
            widths = np.where(in_band, 0.8, _LONE_INTERVAL_PT)
            differences.vlines(x, low, high, color=colour, alpha=0.35, linewidth=widths)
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
    return Chart(title, " ".join(words), draw, 3.9, panels=(3, 2), rows=table_rows(result, days))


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
    if result.onsets.empty or not answer.has_several_days(result):
        return []
    if len(result.onsets) <= _MOST_ROWS_IN_ONE:
        return [_onset_chart(result, result.onsets, "")]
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


def wavelength_charts(result: Trial) -> list[Chart]:
    chart_of = _wavelength_map if answer.has_several_days(result) else _wavelength_curve
    return [chart_of(each) for each in result.maps]


def _wavelength_curve(found: WavelengthMap) -> Chart:
    """Of a trial with one day."""
    nm, t_values = found.wavelengths_nm, found.t_values[0]

    def draw(axes: Axes) -> None:
        axes.plot(nm, t_values, color=RED)
        axes.axhline(0, **GUIDE)
        axes.set(xlabel="Wavelength (nm)", ylabel="Difference (standard errors)")

    caption = (
        "Above 0, the treated plants reflect more than the controls. It shows where to look: among so many bands, "
        "some reach 2 standard errors by chance."
    )
    rows = [["Wavelength (nm)", "t"], *np.column_stack([nm, t_values]).tolist()]
    title = f"Difference by wavelength: {contrast_name(found.within, found.treatment)}"
    return Chart(title, caption, draw, 2.4, wide=True, rows=rows)


def _wavelength_map(found: WavelengthMap) -> Chart:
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
    if result.setup.calendar:
        # A span of one day would be marked in hours.
        axes.update_datalim([(numbers[0] - 0.5, 0), (numbers[-1] + 0.5, 0)], updatey=False)
        axes.autoscale(axis="x")
        mark_dates(axes, most_ticks=6)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Date" if result.setup.calendar else label(result.setup.day_column or "day", whole=True))
