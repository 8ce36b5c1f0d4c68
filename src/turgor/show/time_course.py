"""The figure that goes with gas-exchange labels: each variable over the days, with its significant days marked."""

from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from turgor.core.files import atomic_path
from turgor.design.names import name_key, name_keys
from turgor.io.gas_exchange.readings import UNITS
from turgor.show.chart import mark_dates
from turgor.steps.label.early_drought import ALPHA, EARLY, LATE
from turgor.steps.label.gas_exchange import GasExchangeLabels

FORMATS = (".png", ".svg", ".pdf")
_MOST_BATCHES = 8
_CONTROL = "#0072b2"
_TREATED = ("#d55e00", "#cc79a7", "#009e73", "#e69f00", "#000000")
_SHADES = {EARLY: "#fdf0d5", LATE: "#f3d3c8"}
# Users' names may hold dollar signs, which Matplotlib would take for mathematics.
_STYLE = {"text.parse_math": False, "svg.fonttype": "none"}


def save_time_course(labels: GasExchangeLabels, path: Path) -> None:
    with rc_context(_STYLE), atomic_path(path) as draft:
        time_course(labels).savefig(draft, dpi=130)


@rc_context(_STYLE)
def time_course(labels: GasExchangeLabels) -> Figure:
    """A row of panels per variable, and a column per batch and species."""
    table, days, variables = labels.table, labels.days, labels.variables
    if days.words:
        x = days.names()
    elif days.calendar:
        x = pd.to_datetime(days.numbers, unit="D")
    else:
        x = days.numbers
    names = pd.Series("all plants", table.index)
    if labels.treatment:
        names = table[labels.treatment].astype("str").fillna("")
    table = table.assign(_x=x, _name=names, _treatment=name_keys(names))[days.names().ne("") & names.ne("")]
    apart = [column for column in (labels.batch, labels.species) if column]
    batches = list(table.groupby(apart))[:_MOST_BATCHES] if apart else [((), table)]
    treated = sorted(set(table["_treatment"]) - {name_key(labels.control or "all plants")})
    colours = {name: _TREATED[place % len(_TREATED)] for place, name in enumerate(treated)}
    figure = Figure((3 + 5 * len(batches), 1.2 + 2.1 * len(variables)), layout="constrained")
    grid = figure.subplots(len(variables), len(batches), sharex="col", sharey="row", squeeze=False)
    for panels, (levels, rows) in zip(grid.T, batches, strict=True):
        for axes, variable in zip(panels, variables, strict=True):
            _panel(axes, rows, variable, colours)
        panels[0].set_title(", ".join(f"{column} {level}" for column, level in zip(apart, levels, strict=True)))
        panels[-1].set_xlabel(days.column or "date")
        if rows["_x"].dtype.kind == "M":
            mark_dates(panels[-1], most_ticks=9)
    for axes, variable in zip(grid[:, 0], variables, strict=True):
        axes.set_ylabel(f"{variable} ({UNITS[variable]})")
    entries = {name: mark for axes in grid[0] for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=4, frameon=False)
    title = "Mean and standard error of plants."
    if labels.control is not None:
        title += f" * Below the controls, p < {ALPHA}"
    figure.suptitle(title, fontsize="medium")
    return figure


def _panel(axes: Axes, rows: pd.DataFrame, variable: str, colours: dict[str, str]) -> None:
    for treatment, plants in rows.groupby("_treatment"):
        days = plants.groupby("_x", sort=False)
        mean, colour = days[variable].mean(), colours.get(treatment, _CONTROL)
        name = plants["_name"].iloc[0][:30]
        axes.errorbar(mean.index, mean, days[variable].sem().fillna(0), fmt="o-", color=colour, ms=4, label=name)
        if treatment in colours and "stress" in rows:
            tests = days.first()
            lower = (tests[f"p_{variable}"] < ALPHA) & (tests[f"treated_{variable}"] < tests[f"control_{variable}"])
            height = 0.93 - 0.06 * list(colours).index(treatment)
            along_x = axes.get_xaxis_transform()
            for day in tests.index[lower]:
                axes.text(day, height, "*", color=colour, size=15, ha="center", va="center", transform=along_x)
    if "stress" in rows:
        for label, shade in _SHADES.items():
            for day in rows.loc[rows["stress"] == label, "_x"].unique():
                axes.axvline(day, color=shade, linewidth=12, zorder=0, label=label)
    axes.margins(y=0.18)
    axes.spines[["top", "right"]].set_visible(False)
