"""Thresholds, calibration and predicted against measured."""

import numpy as np
from matplotlib.axes import Axes

from turgor.core.calibration import COVERAGE
from turgor.core.evaluation import Evaluation, Scored
from turgor.reports.chart import BLUE, GUIDE, Chart, class_label, label, line
from turgor.stats import curves

_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
_MOST_DOTS = 3000


def thresholds(scored: Scored) -> list[Chart]:
    target, roc, precision_recall = scored.target, curves.roc(scored), curves.precision_recall(scored)

    def draw_roc(axes: Axes) -> None:
        for code, curve in roc.items():
            name = f"{class_label(target, code)} ({curve.area:.2f})"
            axes.plot(curve.x, curve.y, label=name, **line(code, target))
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(xlabel="False-positive rate (1 − specificity)", ylabel="Sensitivity", **_SQUARE)

    def draw_precision_recall(axes: Axes) -> None:
        for code, curve in precision_recall.items():
            name, style = f"{class_label(target, code)} ({curve.area:.2f})", line(code, target)
            axes.step(curve.x, curve.y, where="post", label=name, **style)
            axes.axhline(curve.chance, **GUIDE | {"color": style["color"]})
        axes.set(xlabel="Sensitivity (recall)", ylabel="Precision", **_SQUARE)

    if not roc:
        return []
    caption = "Each class against the rest, with {} in brackets. Guessing would follow the thin dashed {}."
    return [
        Chart("ROC curves", caption.format("the area under its curve", "line"), draw_roc),
        Chart("Precision and recall", caption.format("its average precision", "lines"), draw_precision_recall),
    ]


def against_measured(scored: Scored) -> Chart:
    column, step = label(scored.target.column), len(scored.truth) // _MOST_DOTS + 1
    measured, predicted = scored.truth[::step], scored.predictions.predicted[::step]

    def draw(axes: Axes) -> None:
        axes.plot(measured, predicted, "o", color=BLUE, alpha=0.55, markersize=4, markeredgewidth=0)
        ends = [min(measured.min(), predicted.min()), max(measured.max(), predicted.max())]
        axes.plot(ends, ends, **GUIDE)
        axes.set(xlabel=f"Measured {column}", ylabel=f"Predicted {column}")

    caption = "Perfect predictions would lie on the dashed line." + f" One sample in {step} is drawn." * (step > 1)
    rows = [("measured", "predicted"), *zip(scored.truth, scored.predictions.predicted.astype(np.float32), strict=True)]
    return Chart("Predicted against measured", caption, draw, rows=rows)


def calibration(scored: Scored, evaluation: Evaluation) -> Chart:
    value = scored.target.is_value
    bins = curves.range_coverage(scored) if value else curves.reliability(scored)

    def draw(axes: Axes) -> None:
        axes.plot(bins.predicted, bins.observed, color=BLUE, linewidth=1)
        axes.scatter(bins.predicted, bins.observed, 12 + 110 * bins.counts / bins.counts.max(), BLUE, clip_on=False)
        if value:
            axes.axhline(COVERAGE, **GUIDE)
            axes.set(xlabel=f"Predicted {label(scored.target.column)}", ylabel="Share in the range", ylim=(0, 1.02))
        else:
            axes.plot([0, 1], [0, 1], **GUIDE)
            axes.set(xlabel="Probability given to the likeliest class", ylabel="Share that was right", **_SQUARE)

    held = f"held the truth {evaluation.coverage:.0%} of the time; the aim is {COVERAGE:.0%}."
    if value:
        caption = f"The plausible range (on average {evaluation.plausible_size:.3g} wide) {held}"
    else:
        caption = (
            "Below the dashed line the model is too sure of itself; larger dots hold more samples. "
            f"The expected calibration error is {evaluation.calibration_error:.2f}. "
            f"The classes called plausible ({evaluation.plausible_size:.1f} on average) {held}"
        )
    rows = [("predicted", "observed", "samples"), *zip(bins.predicted, bins.observed, bins.counts, strict=True)]
    return Chart("Calibration", caption, draw, rows=rows)
