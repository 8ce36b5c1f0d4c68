"""The page on a trial: the answer, the onsets, the time courses, the map by wavelength, the ranking and the methods."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from turgor.core.errors import InputError
from turgor.core.version import VERSION
from turgor.core.wording import capital, counted, plural
from turgor.show import trial_answer as answer
from turgor.show.chart import BLUE, GREY, GUIDE, RED, Chart, Rows, dot, label
from turgor.show.page import Block, PageTable, Section, Verdict, write_page
from turgor.show.trial_answer import contrast_name, contrasts, of_course, ranked_noun, spoken
from turgor.steps.trial.onset import LEARNT_VARIANCE
from turgor.steps.trial.result import DIFFERENT, NOT_SIGNIFICANT, Trial, WavelengthMap

_MOST_COURSES, _MOST_OVERVIEWS, _MOST_RANKINGS = 12, 6, 4
_MOST_LEVELS = 40
_MOST_ROWS_IN_ONE = 18
_T_LIMIT = 6
_WHOLE = {"whole_spectrum": "Whole spectra, in up to 120 bands,", "whole_photo": "Photos' MobileNetV3 features"}


def write_trial(result: Trial, path: Path) -> None:
    setup = result.setup
    serious = [f"{each.message} {each.remedy}" for each in result.findings if each.severity == "serious"]
    tone: Literal["good", "doubtful", "bad"]
    if serious:
        tone = "bad"
    elif len(result.spells) or len(result.ranking):
        tone = "good"
    else:
        tone = "doubtful"
    verdict = Verdict(tone, answer.headline(result), {"The design": serious} | answer.answers(result))
    sections = [
        Section("Onsets", [*_overviews(result), *_onset_table(result)]),
        Section("Findings", [each for each in result.findings if each.severity != "serious"]),
        Section("Time courses", _courses(result)),
        Section("Days by wavelength", [_map(each) for each in result.maps[:_MOST_OVERVIEWS]]),
        Section("Ranking", list(_rankings(result))),
        Section("Methods", [" ".join(_methods(result))]),
    ]
    counts = [counted(setup.plants, "plant"), counted(len(setup.days), "day"), counted(len(setup.titles), "measure")]
    title = f"Treatments against {setup.control!r}" if setup.control else f"Ranking by {setup.rank}"
    if setup.within:
        counts.append(f"each {setup.within} apart")
    write_page(path, title, " · ".join(counts), verdict, sections)


def overview(result: Trial) -> Chart:
    """The onset figure, or what stands in for it."""
    if len(result.onsets):
        return _overview(result, result.onsets, "")
    for block in (*_rankings(result), *_courses(result)):
        if isinstance(block, Chart):
            return block
    raise InputError("This trial has nothing to plot. Its findings say why.")


def _overviews(result: Trial) -> list[Chart]:
    if len(result.onsets) <= _MOST_ROWS_IN_ONE:
        return [_overview(result, result.onsets, "")] if len(result.onsets) else []
    every = list(contrasts(result.onsets))
    each = [one for one in every if one[2]["day"].notna().any()][:_MOST_OVERVIEWS] or every[:1]
    return [_overview(result, rows, f": {contrast_name(within, treatment)}") for within, treatment, rows in each]


def _overview(result: Trial, onsets: pd.DataFrame, which: str) -> Chart:
    groups = list(contrasts(onsets))
    lines: list[Any] = []
    for within, treatment, rows in groups:
        if len(groups) > 1:
            lines.append(contrast_name(within, treatment))
        lines += answer.in_order(result, rows).itertuples()
    at = result.setup.days

    def draw(axes: Axes) -> None:
        marks: dict[str, list[tuple[float, int]]] = {name: [] for name in styles}
        for y, row in enumerate(lines):
            if isinstance(row, str):
                axes.text(0, y, f" {label(row)}", transform=axes.get_yaxis_transform(), weight="bold", va="center")
                continue
            days = of_course(result.days, row)
            x, states = days["day"].map(at).to_numpy(), days["state"].to_numpy(object, copy=True)
            for spell in of_course(result.spells, row).itertuples():
                axes.plot(
                    [at[spell.day], at[spell.last_day]], [y, y], color=RED, lw=7, alpha=0.25, solid_capstyle="round"
                )
                states[(x >= at[spell.first_sign]) & (x < at[spell.day])] = "first signs"
                states[x == at.get(spell.recovery)] = "back with the controls"
            for day, state in zip(x, states, strict=True):
                marks.get(state, []).append((day, y))
            words = "never" if pd.isna(row.day) else answer.day_phrase(result, row.day)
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
        named = {y: label(spoken(row.measure)) for y, row in enumerate(lines) if not isinstance(row, str)}
        axes.set_yticks(list(named), list(named.values()))
        axes.set_ylim(len(lines) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="y")
        _day_axis(axes, result)

    styles: dict[str, dict[str, Any]] = {
        "baseline": {"marker": "|", "color": GREY, "markersize": 6},
        NOT_SIGNIFICANT: {"marker": "o", "color": "#b4bbc0", "markersize": 3.5},
        "first signs": {"marker": "o", "color": RED, "markerfacecolor": "white", "markersize": 5.5},
        DIFFERENT: {"marker": "o", "color": RED, "markersize": 5.5},
        "back with the controls": {"marker": "D", "color": BLUE, "markersize": 5},
    }
    caption = (
        "A mark for each day that was compared, and the onset at the right. First signs are the days just before an "
        "onset whose ordinary 95% interval already excludes 0: likely, but not proven."
    )
    return Chart(f"When each measure differed{which}", caption, draw, 0.75 + 0.24 * len(lines), wide=True)


def _onset_table(result: Trial) -> list[PageTable]:
    several = len(list(contrasts(result.onsets))) > 1
    rows = [["Measure", "Treatment", "Onset", "First signs", "Direction", "Recovery", "Detectable difference"]]
    for row in answer.in_order(result, result.onsets).itertuples():
        recoveries = ", ".join(of_course(result.spells, row)["recovery"].dropna()) or "–"
        onset = ["never", "–", "–"] if pd.isna(row.day) else [row.day, row.first_sign, row.direction]
        size = "–" if row.measure.startswith("whole_") else answer.detectable(row, of="")
        rows.append([spoken(row.measure), contrast_name(row.within, row.treatment), *onset, recoveries, size])
    if not several:
        rows = [[measure, *rest] for measure, _, *rest in rows]
    caption = (
        "A difference of the detectable size, on one day alone, gives an onset in four trials of five. "
        "In brackets is its share of the controls' mean."
    )
    return [PageTable("Onsets", caption, rows, shown=20)] if rows[1:] else []


def _courses(result: Trial) -> list[Block]:
    """Those with an onset come first, and then each group's first measures."""
    at, measures = result.setup.days, list(result.setup.titles)

    def order(days: pd.DataFrame) -> tuple[float, int]:
        onset = min(days["day"][days["state"] == DIFFERENT].map(at), default=np.inf)
        return onset, measures.index(days["measure"].iloc[0])

    groups = sorted(
        (days for _, days in result.days.groupby(["within", "measure"], dropna=False, sort=False)), key=order
    )
    onsets = sum(order(days)[0] < np.inf for days in groups)
    # Two to a row.
    blocks: list[Block] = [_course(result, days) for days in groups[: np.clip(onsets + onsets % 2, 4, _MOST_COURSES)]]
    if not blocks:
        return []
    bands = (
        "Above, the groups' means. Below, the difference from the controls, with each day's 95% interval as a band. "
        "Filled points lie in a spell, and a dashed line marks its onset."
        if len(result.onsets)
        else "The groups' means and their differences. They have no intervals, since the design allows none."
    )
    if len(groups) > len(blocks):
        bands += f" These are {len(blocks)} of {len(groups)}; the table has them all."
    table = result.days.dropna(axis="columns", how="all")
    return [bands, *blocks, PageTable("Each day's differences", "", _as_rows(table), shown=5)]


def _course(result: Trial, days: pd.DataFrame) -> Chart:
    first, at = days.iloc[0], result.setup.days
    baseline = result.onsets["baseline"][
        result.onsets["measure"].eq(first.measure) & result.onsets["within"].isin([first.within])
    ].any()

    def draw(means: Axes, differences: Axes) -> None:
        controls = days.assign(x=days["day"].map(at)).groupby("x")["control_mean"].first()
        means.plot(controls.index, controls, **dot(0), label=label(str(result.setup.control)))
        for number, (_, treatment, rows) in enumerate(contrasts(days), 1):
            x, style, in_spell = rows["day"].map(at).to_numpy(), dot(number), (rows["state"] == DIFFERENT).to_numpy()
            means.plot(x, rows["mean"], **style, label=label(treatment))
            differences.fill_between(x, rows["low"], rows["high"], color=style["color"], alpha=0.16, linewidth=0)
            differences.vlines(x, rows["low"], rows["high"], color=style["color"], alpha=0.35, linewidth=0.8)
            differences.plot(x, rows["difference"], **style, markerfacecolor="white")
            differences.plot(x[in_spell], rows["difference"][in_spell], **style, linestyle="")
            for day in of_course(result.spells, rows.iloc[0])["day"]:
                for axes in (means, differences):
                    axes.axvline(at[day], **GUIDE | {"color": style["color"]})
        differences.axhline(0, color=GREY, linewidth=0.8, zorder=1)
        means.set_ylabel(label(spoken(first.measure).removeprefix("the ")))
        differences.set_ylabel("Difference")
        _day_axis(differences, result)

    where = "" if pd.isna(first.within) else f", {first.within}"
    caption = "The difference is in each plant's change from its own baseline." if baseline else ""
    return Chart(f"{result.setup.titles[first.measure]}{where}", caption, draw, 3.3, panels=(1, 1))


def _map(found: WavelengthMap) -> Chart:
    known = np.isfinite(found.t_values).any(axis=1)
    days, t_values = np.array(found.days)[known], found.t_values[known]

    def draw(axes: Axes) -> None:
        nm, rows = found.wavelengths_nm, np.arange(len(days))
        style = {"cmap": "RdBu_r", "vmin": -_T_LIMIT, "vmax": _T_LIMIT, "shading": "nearest", "rasterized": True}
        mesh = axes.pcolormesh(nm, rows, t_values, **style)
        step = math.ceil(len(days) / 12) or 1
        axes.set_yticks(rows[::step], [label(day) for day in days[::step]])
        axes.set(xlabel="Wavelength (nm)", ylabel="Day", ylim=(len(days) - 0.5, -0.5))
        axes.figure.colorbar(mesh, ax=axes, label="Standard errors", extend="both", pad=0.02).outline.set_visible(False)

    caption = (
        "Red where the treated plants reflect more than the controls, and blue where less. It shows where to look: "
        "among so many cells, some reach 3 standard errors by chance."
    )
    rows = [
        ["Day", *(f"{nm:.0f}" for nm in found.wavelengths_nm)],
        *([d, *t.round(2)] for d, t in zip(days, t_values, strict=True)),
    ]
    title = f"Difference by day and wavelength: {contrast_name(found.within, found.treatment)}"
    return Chart(title, caption, draw, min(1.5 + 0.14 * len(days), 3.4), wide=True, rows=rows)


def _rankings(result: Trial) -> Iterator[Block]:
    effects = {"day": True, "block": result.setup.block is not None, "treatment": _has_arms(result)}
    removed = answer.joined([name for name, present in effects.items() if present])
    for table, keys in ((result.ranking, ["within", "measure"]), (result.losses, ["within", "treatment", "measure"])):
        for _, rows in list(table.groupby(keys, dropna=False, sort=False))[:_MOST_RANKINGS]:
            first = rows.iloc[0]
            title, where = result.setup.titles[first.measure], "" if pd.isna(first.within) else f", {first.within}"
            if table is result.ranking:
                yield _ranked(
                    rows, f"{title}{where}", f"Means with the effects of {removed} removed, and 95% intervals."
                )
            else:
                caption = f"Each {ranked_noun(result)} against its own controls, with 95% intervals."
                yield _ranked(
                    rows,
                    f"{capital(first.direction)} in {spoken(first.measure)} under {first.treatment}{where}",
                    caption,
                )
    for title, table in (
        ("Ranking", result.ranking),
        ("Losses", result.losses),
        ("Repeatability", result.repeatability),
    ):
        if len(table):
            yield PageTable(title, "", _as_rows(table.dropna(axis="columns", how="all")), shown=10)


def _ranked(table: pd.DataFrame, title: str, caption: str) -> Chart:
    if len(table) > _MOST_LEVELS:
        caption += f" The {_MOST_LEVELS // 2} at each end, of {len(table):,}."
        table = pd.concat([table.head(_MOST_LEVELS // 2), table.tail(_MOST_LEVELS // 2)])

    def draw(axes: Axes) -> None:
        y = np.arange(len(table))
        axes.hlines(y, table["low"], table["high"], color=BLUE, alpha=0.45, linewidth=2)
        axes.plot(table["value"], y, "o", color=BLUE)
        axes.set_yticks(y, [f"{rank}. {label(name)}" for rank, name in zip(table["rank"], table["name"], strict=True)])
        axes.set_ylim(len(table) - 0.4, -0.6)
        axes.grid(axis="x")

    return Chart(title, caption, draw, 0.6 + 0.2 * len(table))


def _methods(result: Trial) -> Iterator[str]:
    setup, unit, level = result.setup, result.setup.unit, ranked_noun(result)
    apart = f", and each {setup.within} was analysed apart" if setup.within else ""
    yield (
        f"Measurements of {counted(setup.plants, 'plant')} on {counted(len(setup.days), 'day')} were averaged per "
        f"plant and day{apart}."
    )
    if len(result.onsets):
        yield (
            f"Each treatment was compared with {setup.control!r} on each day, with the {unit} as the experimental unit "
            "and Welch's 95% interval."
        )
        if result.onsets["baseline"].any():
            yield "Where plants had been measured before the treatment, each one's mean of those days was subtracted."
        yield (
            "For onsets, a family-wise error rate of 5% was divided equally among "
            f"{counted(len(result.onsets), 'time course')} (Bonferroni), and among their days in proportion to their "
            "order. Each day was tested alone and as the end of windows of 2, 4, 8 and 16 measuring days, on each "
            f"{unit}'s mean standardised value, with the larger of Welch's and Student's standard errors and "
            "conservative degrees of freedom. From the first significant day, the onset was moved back while the "
            "preceding day was significant at the error rate left unspent. Recovery was the first day whose "
            "difference was not significant, and significantly less than the spell's mean."
        )
    for name in set(_WHOLE) & set(setup.held_out):
        yield (
            f"{_WHOLE[name]} were scored by a ridge regression on the treatment, cross-validated in up to 10 folds of "
            f"{plural(unit)}, and tested one-sided."
        )
    if setup.held_out:
        yield f"As folds share plants, the variance of held-out differences was taken {LEARNT_VARIANCE} times."
    if len(result.ranking):
        fixed = ("day by treatment" if _has_arms(result) else "day") + (f" and {setup.block}" if setup.block else "")
        yield (
            f"{capital(plural(level))} were ranked by their best linear unbiased predictions from a linear mixed model "
            f"(REML), with {fixed} fixed, and the {level} and any replicates within it random. Intervals allow for the "
            f"uncertainty of the variance between {plural(level)}. Repeatability is that variance's share of the "
            "total, and reliability is the share of it that the predictions explain."
        )
    if len(result.losses):
        yield "Losses are differences of unshrunk adjusted means, from the same model with a level for each treatment."
    yield f"The analysis was made with turgor {VERSION}."


def _has_arms(result: Trial) -> bool:
    return result.setup.treatment not in (None, result.setup.rank)


def _as_rows(table: pd.DataFrame) -> Rows:
    def text(cell: Any) -> str:
        if pd.isna(cell):
            return "–"
        return f"{cell:.4g}" if isinstance(cell, float) else str(cell)

    return [list(table), *([text(cell) for cell in row] for row in table.itertuples(index=False))]


def _day_axis(axes: Axes, result: Trial) -> None:
    numbers = list(result.setup.days.values())
    if len(numbers) == 1:
        axes.set_xticks(numbers, map(label, result.setup.days))
    elif result.setup.calendar:
        # Days count from 1970, as Matplotlib's do. A span of one would be marked in hours.
        axes.update_datalim([(numbers[0] - 0.5, 0), (numbers[-1] + 0.5, 0)], updatey=False)
        axes.autoscale(axis="x")
        locator = AutoDateLocator(minticks=2, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel(label(result.setup.day_column or "day"))
