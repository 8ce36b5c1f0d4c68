"""Results as a notebook shows them. Their `_repr_html_` and `plot` come here."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from turgor.core.errors import InputError
from turgor.core.evaluation import Evaluation
from turgor.core.finding import by_severity
from turgor.core.verdict import verdict
from turgor.model.model import Model
from turgor.reports import comparison, curves, scores
from turgor.reports.chart import Chart, colour, dot, label
from turgor.reports.page import render
from turgor.training.compare import Comparison

_MOST_FINDINGS, _MOST_ROWS, _MOST_COLUMNS = 5, 20, 14


def html(result: Any) -> str:
    """The result's repr, its gravest findings and its frame, each where it has one."""
    findings = by_severity(getattr(result, "findings", ()))
    return render(
        "notebook.html",
        heading=repr(result).removeprefix("<").removesuffix(">"),
        paragraphs=[" ".join(verdict(result.validation, result.target))] if isinstance(result, Model) else [],
        findings=findings[:_MOST_FINDINGS],
        others=len(findings[_MOST_FINDINGS:]),
        pictures=[],
        table=_table(result.to_frame()) if hasattr(result, "to_frame") else "",
    )


def plot(result: Any) -> Figure:
    """The one chart that says most about the result."""
    if isinstance(result, Comparison):
        return comparison.ranking(result.entries).figure()
    evaluation = result if isinstance(result, Evaluation) else result.validation
    if evaluation and evaluation.classes:
        return scores.confusion(evaluation).figure()
    if scored := getattr(result, "scored", None):
        return curves.against_measured(scored).figure()
    raise InputError("There are no scored rows to plot. Plot what `turgor.evaluate` returns for labelled data.")


def plot_course(frame: pd.DataFrame, day: str, value: str, series: str) -> Figure:
    """The mean of the column `value` by `day` for each of `series`, over its rows as faint dots."""

    def draw(axes: Axes) -> None:
        for number, (name, rows) in enumerate(frame.groupby(series, observed=True)):
            axes.scatter(rows[day], rows[value], 10, color=colour(number), alpha=0.3, linewidths=0)
            axes.plot(rows.groupby(day)[value].mean(), label=label(str(name)), **dot(number))
        axes.set(xlabel=label(day), ylabel=label(value))

    return Chart("", "", draw, height_in=3.4, wide=True).figure()


def _table(frame: pd.DataFrame) -> str:
    return frame.to_html(max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, float_format="{:.4g}".format, na_rep="", border=0)
