"""How a model did: overall, by class and by plant, and how it learnt."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.calibration import COVERAGE
from turgor.core.finding import Finding
from turgor.core.target import Target
from turgor.core.wording import capital, counted, decimals, file_name, plural
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.show.chart import BLUE, GUIDE, RED, Chart, class_label, dot, label, line
from turgor.show.page import Block, PageTable, Section
from turgor.stats import curves
from turgor.stats.evaluation import CLASS_METRICS, METRIC_NAMES, Evaluation, Scored

_MOST_LEGIBLE_CLASSES = 10
_MOST_DOTS, _MOST_NAMED_GROUPS = 3000, 12
_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}


def in_detail(evaluation: Evaluation, target: Target, study: Study | None, scored: Scored | None) -> list[Block]:
    overall = _overall(evaluation, target)
    if target.is_value:
        return [against_measured(study, scored, evaluation), overall] if study and scored else [overall]
    return [confusion(evaluation), overall, _per_class(evaluation), *(_thresholds(scored) if scored else [])]


def _overall(evaluation: Evaluation, target: Target) -> PageTable:
    spec = ".3g" if target.is_value else ".2f"
    rows = [["Metric", "Value", "95% low", "95% high"]]
    for name, found in evaluation.telling_metrics.items():
        rows.append([capital(METRIC_NAMES[name]), *(f"{each:{spec}}" for each in (found.value, found.low, found.high))])
    caption = f"Intervals allow for the differences between {plural(group_noun(evaluation.group))}. "
    if target.is_value:
        caption += f"Errors are in the units of {target.column}."
    else:
        caption += "Precision, sensitivity, specificity and F1 are means over the classes."
    return PageTable("Overall scores", caption, rows, wide=False)


def _per_class(evaluation: Evaluation) -> PageTable:
    rows: list[list[object]] = [["Class", "Samples", *(capital(METRIC_NAMES[key]) for key in CLASS_METRICS)]]
    for name, score in evaluation.classes.items():
        cells = {key: f"{each}" if score.plants > 1 else f"{each.value:.2f}" for key, each in score.metrics.items()}
        rows.append([name, score.samples, *(cells.get(key, "–") for key in CLASS_METRICS)])
    lone = f" A class on one {group_noun(evaluation.group)} has none." * any(
        score.plants == 1 for score in evaluation.classes.values()
    )
    return PageTable("Scores by class", f"Each class against the rest, with 95% intervals.{lone}", rows)


def confusion(evaluation: Evaluation) -> Chart:
    names, counts, shares = (
        list(evaluation.classes),
        np.array(evaluation.confusion),
        curves.confusion_shares(evaluation),
    )

    def draw(axes: Axes) -> None:
        edges, ticks = np.arange(len(names) + 1) - 0.5, list(map(label, names))
        axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white", linewidth=1)
        size = 10 if len(names) <= 4 else max(4, min(9, 60 / len(names)))
        if len(names) <= _MOST_LEGIBLE_CLASSES:
            for (row, column), share in np.ndenumerate(shares):
                ink = "white" if share > 0.6 else "black"
                text = f"{counts[row, column]}\n{share:.0%}"
                axes.text(column, row, text, ha="center", va="center", color=ink, size=size)
        slanted = {"rotation": 40, "ha": "right"} if max(map(len, ticks)) * len(ticks) > 34 else {}
        axes.set_xticks(range(len(names)), ticks, size=size, **slanted)
        axes.set_yticks(range(len(names)), ticks, size=size)
        axes.set(xlabel="Predicted class", ylabel="True class", ylim=(edges[-1], edges[0]), frame_on=False)
        axes.tick_params(length=0)

    rows: list[list[object]] = [["true", "predicted", "samples", "percent of the true class"]]
    rows += [[names[t], names[p], counts[t, p], f"{100 * share:.1f}"] for (t, p), share in np.ndenumerate(shares)]
    caption = "Samples, and their percentage of the true class. Right predictions lie on the diagonal."
    return Chart("Confusion matrix", caption, draw, height_in=3.0 if len(names) <= 4 else 3.7, rows=rows)


def per_group(study: Study, scored: Scored) -> Section:
    if study.group is None:
        return Section("Plants", ["No column names the plants, so there is no score for each. Name it with `group=`."])
    unit = group_noun(study.group)
    rows, counts, scores = curves.plant_scores(scored)
    names = [file_name(name) for name in study.samples.columns[study.group].iloc[rows]]
    value = study.target.is_value
    measure, scores = (f"RMSE of {label(study.target.column)}", scores) if value else ("Right (%)", 100 * scores)

    def draw(axes: Axes) -> None:
        ranks = np.arange(0, len(scores), len(scores) // _MOST_DOTS + 1)
        sizes = np.sqrt(counts[ranks] / counts.max()) * np.clip(1500 / len(ranks), 10, 50)
        axes.scatter(ranks + 1, scores[ranks], sizes, color=BLUE, alpha=0.8, linewidths=0, clip_on=False)
        axes.axhline(np.median(scores), **GUIDE)
        axes.set(xlabel=f"Rank of the {unit}, worst first", ylabel=measure)
        axes.set_ylim(0, None if value else 103)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    cells = [[name, count, f"{score:.3g}"] for name, count, score in zip(names, counts, scores, strict=True)]
    caption = f"One dot for each {unit}, larger for more samples. The dashed line is the median."
    title, advice = capital(plural(unit)), "Check the labels of those that stand out."
    table = PageTable(
        f"{title}, worst first", advice, [[study.group, "Samples", measure], *cells], shown=10, wide=False
    )
    return Section(title, [Chart(f"Score of each {unit}", caption, draw), table])


def _thresholds(scored: Scored) -> list[Chart]:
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


def against_measured(study: Study, scored: Scored, evaluation: Evaluation) -> Chart:
    column, step = label(scored.target.column), len(scored.truth) // _MOST_DOTS + 1
    points = pd.DataFrame({"measured": scored.truth, "predicted": scored.predictions.predicted.astype(np.float32)})
    unit, r2, rmse = group_noun(study.group), evaluation.metrics["r2"].value, evaluation.metrics["rmse"].value
    figures = f"R² = {r2:.2f}\nRMSE = {rmse:.{decimals(rmse)}f}\nn = {len(points):,}"
    caption = "Perfect predictions would lie on the dashed line." + f" One sample in {step} is drawn." * (step > 1)
    groups = points.groupby(scored.plants)
    named = bool(study.group) and len(groups) <= _MOST_NAMED_GROUPS
    averaged = bool(study.group) and not named and len(groups) <= min(len(points) / 2, _MOST_DOTS)
    if study.group:
        points["group"] = study.samples.columns[study.group].to_numpy()[scored.rows]
        figures += f", {counted(len(groups), unit)}"
        caption += f" Each ring is the mean of one {unit}." * averaged

    def draw(axes: Axes) -> None:
        shown = points[::step]
        for number, (_, rows) in enumerate(shown.groupby(scored.plants[::step] * named)):
            name = label(file_name(rows["group"].iloc[0])) if named else ""
            style = {"linestyle": "", "markeredgewidth": 0, "alpha": 0.4 if averaged else 0.7, **dot(number)}
            axes.plot(rows["measured"], rows["predicted"], label=name, **style)
        if averaged:
            axes.plot(*groups[["measured", "predicted"]].mean().to_numpy().T, "o", color="black", fillstyle="none")
        ends = np.quantile(shown[["measured", "predicted"]], [0, 1])
        axes.plot(ends, ends, **GUIDE)
        axes.text(0.03, 0.98, figures, transform=axes.transAxes, va="top")
        axes.set(xlabel=f"Measured {column}", ylabel=f"Predicted {column}")

    rows = [list(points), *zip(*(cells.to_numpy() for _, cells in points.items()), strict=True)]
    return Chart("Predicted against measured", caption, draw, height_in=3.6, rows=rows)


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


def by_plants(findings: Sequence[Finding], group: str | None) -> list[Chart]:
    """None unless the audit measured it."""
    return [_by_plants(each, plural(group_noun(group))) for each in findings if each.code == "learning_curve"]


def by_epoch(curves: Sequence[Mapping[str, float]], method: str) -> list[Chart]:
    """None for a method without epochs."""
    return [_by_epoch(curves, method, name) for name in ("loss", "accuracy") if curves and f"train_{name}" in curves[0]]


def _by_plants(finding: Finding, units: str) -> Chart:
    rows = [(point["plants"], point["score"]) for point in finding.evidence["curve"]]
    metric = finding.evidence["metric"]

    def draw(axes: Axes) -> None:
        counts, scores = zip(*rows, strict=True)
        axes.plot(counts, scores, "o-", color=BLUE, clip_on=False)
        axes.set(xlabel=f"Training {units}", ylabel=f"{capital(metric)}, held out")
        axes.set(xlim=(0, None), ylim=(min(0, *scores), 1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")

    caption = f"From a quick probe model, so go by its slope and not its height. {finding.remedy}"
    return Chart(f"Score by number of {units}", caption, draw, rows=[(units, metric), *rows])


def _by_epoch(curves: Sequence[Mapping[str, float]], method: str, name: str) -> Chart:
    rows = [(point["epoch"], point[f"train_{name}"], point[f"validation_{name}"]) for point in curves]
    epochs, training, validation = zip(*rows, strict=True)

    def draw(axes: Axes) -> None:
        marker = "o" if len(epochs) < 15 else ""
        axes.plot(epochs, training, color=BLUE, linestyle=(0, (4, 1.5)), marker=marker, label="training")
        axes.plot(epochs, validation, color=RED, marker=marker, label="validation")
        axes.set(xlabel="Epoch", ylabel="Loss (no unit)" if name == "loss" else "Accuracy (share right)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    caption = (
        "One network, before calibration and with the classes weighted equally in its loss, so tables may differ. "
        "The validation rows chose the epoch to keep, so they are no test."
    )
    return Chart(
        f"{name.capitalize()} of {method} by epoch",
        caption,
        draw,
        2.6,
        rows=[("epoch", "training", "validation"), *rows],
    )
