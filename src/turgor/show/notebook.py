"""Results as a notebook shows them. Their `_repr_html_` and `plot` come here."""

import io
import math
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from turgor.core.errors import InputError
from turgor.core.finding import by_severity
from turgor.model.model import Model
from turgor.show import comparison, cubes, measures, reproduction, scores, trial
from turgor.show.chart import Chart, Figures, StyledFigure, label
from turgor.show.comparison_tables import conclusions
from turgor.show.input_counts import in_paragraphs
from turgor.show.opening import BY_KIND, inputs_overview
from turgor.show.page import Gallery, render
from turgor.show.time_course import time_course
from turgor.show.trial_answer import answers
from turgor.show.verdict import verdict
from turgor.stats.evaluation import Evaluation
from turgor.steps.compare import Comparison
from turgor.steps.evaluate import TestResult
from turgor.steps.explain.explanation import Explanation
from turgor.steps.inspect import Inspection
from turgor.steps.label.gas_exchange import GasExchangeLabels
from turgor.steps.measure.overview import Overview
from turgor.steps.reproduce.reproduction import Reproduction
from turgor.steps.trial.result import Trial
from turgor.steps.view_cubes import CubeView

_MOST_FINDINGS, _MOST_ROWS, _MOST_COLUMNS = 5, 20, 14
_PICTURE_IN = (2.4, 2.3)


def html(result: Any) -> str:
    """The result's repr, its verdict, its gravest findings and its frame, each where it has one."""
    findings = by_severity(getattr(result, "findings", ()))
    picture = None
    if isinstance(result, Explanation):
        # The model's lesser findings are not about its explanation.
        findings = tuple(each for each in findings if each.severity == "serious" or each in result.parts.findings)
        picture = _overview(result)
    return render(
        "notebook.html",
        heading=repr(result).removeprefix("<").removesuffix(">"),
        paragraphs=[*_verdict(result), *_input_counts(result)],
        findings=findings[:_MOST_FINDINGS],
        others=len(findings[_MOST_FINDINGS:]),
        shown=picture,
        table="" if picture else _table(result),
    )


def figures(result: Trial) -> Mapping[str, Figure]:
    return Figures(trial.charts(result))


def plot(result: Any) -> Figure:
    """The one figure that says most about the result."""
    if isinstance(result, GasExchangeLabels):
        return time_course(result)
    shown = _overview(result)
    return shown.figure() if isinstance(shown, Chart) else _contact_sheet(shown)


def _verdict(result: Any) -> list[str]:
    match result:
        case TestResult():
            return _verdict(result.model)
        case Model():
            return [" ".join(verdict(result.validation, result.target))]
        case Trial():
            return [text for paragraphs in answers(result).values() for text in paragraphs]
        case Comparison():
            return conclusions(result.by_ratio[0])
        case Reproduction():
            return [reproduction.summary(result)[0].headline, *result.notes]
    return []


def _input_counts(result: Any) -> list[str]:
    counts = getattr(result, "input_counts", None)
    return in_paragraphs(counts, all_are_in="The result's input_counts") if counts else []


def _overview(result: Any) -> Chart | Gallery:
    match result:
        case CubeView():
            return cubes.gallery(result)
        case Overview():
            return measures.inputs_overview(result)
        case Trial():
            return trial.overview(result)
        case Explanation():
            return BY_KIND[result.model.kind].overview(result.model, result.parts)
        case Comparison():
            return comparison.ranking(result.entries)
        case Reproduction():
            return reproduction.summary(result)[1][0]
        case TestResult():
            return _overview(result.model)
        case Evaluation() if result.classes:
            return scores.confusion(result)
        case Model() if result.validation and result.validation.classes:
            return scores.confusion(result.validation)
        case Model() if result.validation and result.study and result.scored:
            return scores.against_measured(result.study, result.scored, result.validation)
        case Model() | Inspection() if result.study:
            return inputs_overview(result.study)
    raise InputError("This result holds no rows to plot. Plot what `turgor.train` or `turgor.evaluate` returns.")


def _contact_sheet(gallery: Gallery) -> Figure:
    rows = math.ceil(len(gallery.pictures) / gallery.columns)
    figure = StyledFigure(figsize=(_PICTURE_IN[0] * gallery.columns, _PICTURE_IN[1] * rows), layout="constrained")
    for place, picture in enumerate(gallery.pictures, 1):
        axes = figure.add_subplot(rows, gallery.columns, place, xticks=[], yticks=[], frame_on=False)
        axes.imshow(Image.open(io.BytesIO(b64decode(picture.uri.partition(",")[2]))))
        axes.set_xlabel("\n".join(map(label, picture.lines)), size=9, parse_math=False)
    return figure


def _table(result: Any) -> str:
    # An inspection's frame is its findings, which are shown already.
    if isinstance(result, Inspection) or not hasattr(result, "to_frame"):
        return ""
    frame = result.to_frame()
    named_rows = not isinstance(frame.index, pd.RangeIndex)
    return frame.to_html(
        index=named_rows, max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, float_format="{:.4g}".format, na_rep="", border=0
    )
