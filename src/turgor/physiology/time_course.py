"""The figure that goes with gas-exchange labels: each variable over the days, with its significant days marked."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from turgor.core.errors import InputError
from turgor.core.files import atomic_path
from turgor.io.gas_exchange.readings import UNITS
from turgor.io.tables.dates import dates
from turgor.io.tables.keys import holds_dates, name_key, name_keys
from turgor.io.tables.numbers import numbers
from turgor.physiology.drought import ALPHA, EARLY, LATE
from turgor.physiology.trial import Trial

FORMATS = (".png", ".svg", ".pdf")
_MOST_BATCHES = 8
_CONTROL = "#0072b2"
_TREATED = ("#d55e00", "#cc79a7", "#009e73", "#e69f00", "#000000")
_SHADES = {EARLY: "#fdf0d5", LATE: "#f3d3c8"}


def draw_time_course(labels: pd.DataFrame, trial: Trial, path: Path) -> None:
    # Users' names may hold dollar signs, which Matplotlib would take for mathematics.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}), atomic_path(path) as draft:
        time_course(labels, trial).savefig(draft, dpi=130)


def time_course(labels: pd.DataFrame, trial: Trial) -> Figure:
    """A row of panels per variable, and a column per batch."""
    labels = labels[(labels[trial.day] != "") & (labels[trial.treatment] != "")]
    labels = labels.assign(_x=_positions(labels[trial.day], trial), _treatment=name_keys(labels[trial.treatment]))
    batches = list(labels.groupby(labels[trial.batch] if trial.batch else np.zeros(len(labels))))[:_MOST_BATCHES]
    treated = sorted(set(labels["_treatment"]) - {name_key(trial.control)})
    colours = {name: _TREATED[place % len(_TREATED)] for place, name in enumerate(treated)}
    figure = Figure((3 + 5 * len(batches), 1.2 + 2.1 * len(trial.variables)), layout="constrained")
    grid = figure.subplots(len(trial.variables), len(batches), sharex="col", sharey="row", squeeze=False)
    for panels, (batch, rows) in zip(grid.T, batches, strict=True):
        for axes, variable in zip(panels, trial.variables, strict=True):
            _panel(axes, rows, variable, trial, colours)
        panels[0].set_title(f"{trial.batch} {batch}" if trial.batch else "")
        panels[-1].set_xlabel(trial.day)
        if rows["_x"].dtype.kind == "M":
            panels[-1].xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=9))
            panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))
    for axes, variable in zip(grid[:, 0], trial.variables, strict=True):
        axes.set_ylabel(f"{variable} ({UNITS[variable]})")
    entries = {name: mark for axes in grid[0] for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"Mean and standard error of plants. * Below the controls, p < {ALPHA}", fontsize="medium")
    return figure


def _positions(days: pd.Series, trial: Trial) -> pd.Series | np.ndarray:
    with suppress(InputError):
        return dates(days, trial.date_order) if holds_dates(days) else numbers(days)
    return days


def _panel(axes: Axes, rows: pd.DataFrame, variable: str, trial: Trial, colours: dict[str, str]) -> None:
    for treatment, plants in rows.groupby("_treatment"):
        days = plants.groupby("_x", sort=False)
        mean, colour = days[variable].mean(), colours.get(treatment, _CONTROL)
        name = plants[trial.treatment].iloc[0][:30]
        axes.errorbar(mean.index, mean, days[variable].sem().fillna(0), fmt="o-", color=colour, ms=4, label=name)
        if treatment in colours:
            tests = days.first()
            lower = (tests[f"p_{variable}"] < ALPHA) & (tests[f"treated_{variable}"] < tests[f"control_{variable}"])
            height = 0.93 - 0.06 * list(colours).index(treatment)
            for day in tests.index[lower]:
                axes.text(
                    day,
                    height,
                    "*",
                    color=colour,
                    size=15,
                    ha="center",
                    va="center",
                    transform=axes.get_xaxis_transform(),
                )
    for label, shade in _SHADES.items():
        for day in rows.loc[rows["stress"] == label, "_x"].unique():
            axes.axvline(day, color=shade, linewidth=12, zorder=0, label=label)
    axes.margins(y=0.18)
    axes.spines[["top", "right"]].set_visible(False)
