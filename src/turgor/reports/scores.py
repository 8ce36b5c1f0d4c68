"""How a model did: overall, by class and by plant."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.evaluation import CLASS_METRICS, METRIC_NAMES, Evaluation, Scored
from turgor.core.study import Study
from turgor.core.target import Target
from turgor.core.wording import capital, file_name
from turgor.reports import curves
from turgor.reports.chart import BLUE, GUIDE, Chart, label
from turgor.reports.page import Block, Table
from turgor.stats.curves import confusion_shares, plant_scores

_MOST_LEGIBLE_CLASSES = 10
_MOST_DOTS = 2000


def in_detail(evaluation: Evaluation, target: Target, scored: Scored | None) -> list[Block]:
    overall = _overall(evaluation, target)
    if target.is_value:
        return [curves.against_measured(scored), overall] if scored else [overall]
    return [confusion(evaluation), overall, _per_class(evaluation), *(curves.thresholds(scored) if scored else [])]


def _overall(evaluation: Evaluation, target: Target) -> Table:
    spec = ".3g" if target.is_value else ".2f"
    rows = [["Metric", "Value", "95% low", "95% high"]]
    for name, found in evaluation.telling_metrics.items():
        rows.append([capital(METRIC_NAMES[name]), *(f"{each:{spec}}" for each in (found.value, found.low, found.high))])
    caption = f"Intervals come from resampling whole {'plants' if evaluation.group else 'samples'}. "
    if target.is_value:
        caption += f"Errors are in the units of {target.column}."
    else:
        caption += "Precision, sensitivity, specificity and F1 are means over the classes."
    return Table("Overall scores", caption, rows, wide=False)


def _per_class(evaluation: Evaluation) -> Table:
    rows: list[list[object]] = [["Class", "Samples", *(capital(METRIC_NAMES[key]) for key in CLASS_METRICS)]]
    for name, score in evaluation.classes.items():
        cells = {key: f"{each}" if score.plants > 1 else f"{each.value:.2f}" for key, each in score.metrics.items()}
        rows.append([name, score.samples, *(cells.get(key, "–") for key in CLASS_METRICS)])
    lone = " A class on one plant has none." * any(score.plants == 1 for score in evaluation.classes.values())
    return Table("Scores by class", f"Each class against the rest, with 95% intervals.{lone}", rows)


def confusion(evaluation: Evaluation) -> Chart:
    names, counts, shares = list(evaluation.classes), np.array(evaluation.confusion), confusion_shares(evaluation)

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


def per_plant(study: Study, scored: Scored) -> list[Block]:
    if study.group is None:
        return ["No column names the plants, so there is no score for each. Name that column with `group=`."]
    rows, counts, scores = plant_scores(scored)
    names = [file_name(name) for name in study.samples.columns[study.group].iloc[rows]]
    value = study.target.is_value
    measure, scores = (f"RMSE of {label(study.target.column)}", scores) if value else ("Right (%)", 100 * scores)

    def draw(axes: Axes) -> None:
        ranks = np.arange(0, len(scores), len(scores) // _MOST_DOTS + 1)
        sizes = np.sqrt(counts[ranks] / counts.max()) * np.clip(1500 / len(ranks), 10, 50)
        axes.scatter(ranks + 1, scores[ranks], sizes, color=BLUE, alpha=0.8, linewidths=0, clip_on=False)
        axes.axhline(np.median(scores), **GUIDE)
        axes.set(xlabel="Rank of the plant, worst first", ylabel=measure)
        axes.set_ylim(0, None if value else 103)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    cells = [[name, count, f"{score:.3g}"] for name, count, score in zip(names, counts, scores, strict=True)]
    caption = "One dot a plant, larger for more samples. The dashed line is the median plant."
    return [
        Chart("Score of each plant", caption, draw),
        Table(
            "Plants, worst first",
            "Check the labels of those that stand out.",
            [[study.group, "Samples", measure], *cells],
            shown=10,
            wide=False,
        ),
    ]
