"""Results as a notebook shows them. Their `_repr_html_` and `plot` come here."""

import io
from base64 import b64decode
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from turgor.core.errors import InputError
from turgor.core.finding import by_severity
from turgor.model.model import Model
from turgor.show import comparison, cubes, measures, reproduction, scores, trial
from turgor.show.chart import Chart, StyledFigure, label
from turgor.show.comparison_tables import leads
from turgor.show.opening import BY_KIND, inputs_overview
from turgor.show.page import Gallery, render
from turgor.show.time_course import time_course
from turgor.show.trial_answer import answers
from turgor.show.verdict import verdict
from turgor.stats.evaluation import Evaluation
from turgor.steps.compare import Comparison
from turgor.steps.evaluate import TestResult
from turgor.steps.explain.explanation import Explanation
from turgor.steps.label.gas_exchange import GasExchangeLabels
from turgor.steps.measure.overview import Overview
from turgor.steps.reproduce.reproduction import Reproduction
from turgor.steps.trial.result import Trial
from turgor.steps.view_cubes import CubeView

_MOST_FINDINGS, _MOST_ROWS, _MOST_COLUMNS = 5, 20, 14
_PICTURE_IN = (2.4, 2.3)


def html(result: Any) -> str:
    """The result's repr, its verdict, its gravest findings and its frame, each where it has one."""
    findings, shown = by_severity(getattr(result, "findings", ())), None
    gravest = findings[:_MOST_FINDINGS]
    if isinstance(result, Explanation):  # the model's lesser findings are not about it
        gravest = tuple(each for each in findings if each.severity == "serious" or each in result.parts.findings)
        shown = _overview(result)
    return render(
        "notebook.html",
        heading=repr(result).removeprefix("<").removesuffix(">"),
        paragraphs=_verdict(result),
        findings=gravest,
        others=0 if shown else len(findings) - len(gravest),
        shown=shown,
        table="" if shown else _table(result),
    )


def plot(result: Any) -> Figure:
    """The one figure that says most about the result."""
    if isinstance(result, GasExchangeLabels):
        return time_course(result)
    shown = _overview(result)
    return shown.figure() if isinstance(shown, Chart) else _sheet(shown)


def _verdict(result: Any) -> list[str]:
    match result:
        case TestResult(model=model) | (Model() as model):
            return [" ".join(verdict(model.validation, model.target))]
        case Trial():
            return [text for paragraphs in answers(result).values() for text in paragraphs]
        case Comparison():
            return leads([entry for entry in result.entries if entry.ratio == result.entries[0].ratio])
        case Reproduction():
            return [reproduction.summary(result)[0].headline, *result.notes]
    return []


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
        case TestResult(model=model):
            return _overview(model)
        case Model(validation=Evaluation() as evaluation) | (Evaluation() as evaluation) if evaluation.classes:
            return scores.confusion(evaluation)
        case Model(study=study, scored=scored, validation=evaluation) if study and scored and evaluation:
            return scores.against_measured(study, scored, evaluation)
    if study := getattr(result, "study", None):
        return inputs_overview(study)
    raise InputError("This result holds no rows to plot. Plot what `turgor.train` or `turgor.evaluate` returns.")


def _sheet(gallery: Gallery) -> Figure:
    rows = -(-len(gallery.pictures) // gallery.columns)
    figure = StyledFigure(figsize=(_PICTURE_IN[0] * gallery.columns, _PICTURE_IN[1] * rows), layout="constrained")
    for place, picture in enumerate(gallery.pictures, 1):
        axes = figure.add_subplot(rows, gallery.columns, place, xticks=[], yticks=[], frame_on=False)
        axes.imshow(Image.open(io.BytesIO(b64decode(picture.uri.partition(",")[2]))))
        axes.set_xlabel("\n".join(map(label, picture.lines)), size=9, parse_math=False)
    return figure


def _table(result: Any) -> str:
    frame = result.to_frame() if hasattr(result, "to_frame") else None
    if frame is None or ("severity" in frame and "remedy" in frame):  # findings are shown in full already
        return ""
    named_rows = not isinstance(frame.index, pd.RangeIndex)
    return frame.to_html(
        index=named_rows, max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, float_format="{:.4g}".format, na_rep="", border=0
    )
