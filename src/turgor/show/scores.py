"""How a model did: overall, by class and by plant, and how it learnt."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.calibration import COVERAGE
from turgor.core.finding import Finding
from turgor.core.target import Target
from turgor.core.wording import capital, counted, decimals, plural, short_names
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.show.chart import BLUE, GUIDE, RED, Chart, class_label, dot, label, line
from turgor.show.page import Block, PageTable, Section
from turgor.show.verdict import coverage
from turgor.stats import curves
from turgor.stats.calibration import WIDENING_PER_PLANT, WIDENING_PER_ROW
from turgor.stats.evaluation import CLASS_METRICS, METRIC_NAMES, SKILL_LEVEL, Evaluation, Scored
from turgor.stats.intervals import INFLATION_PER_PLANT, MAX_INFLATION

_MOST_LEGIBLE_CLASSES = 10
_MOST_DOTS = 3000
_MOST_NAMED_GROUPS = 12
_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}


def in_detail(evaluation: Evaluation, target: Target, study: Study | None, scored: Scored | None) -> list[Block]:
    """A loaded model has no `study` and no `scored` rows, and gets only what its evaluation holds."""
    overall = _overall(evaluation, target)
    if target.is_value:
        return [against_measured(study, scored, evaluation), overall] if study and scored else [overall]
    blocks: list[Block] = [confusion(evaluation), overall, _per_class(evaluation)]
    if scored:
        blocks += _threshold_curves(scored)
    return blocks


def departures_from_textbook(evaluation: Evaluation, cross_validated: bool) -> list[str]:
    """For a methods paragraph: the constants behind the scores that simulation chose, and no published method."""
    if evaluation.p_value is None:  # a file of format version 1, whose intervals were made in another way
        return []
    sentences = [f"Significance required p ≤ {SKILL_LEVEL}."]
    if cross_validated:
        groups = plural(group_noun(evaluation.group))
        sentences.append(
            "Two corrections for small samples were chosen by simulation. "
            f"With n {groups}, jackknife variances were multiplied by up to 1 + {INFLATION_PER_PLANT}/n, and by "
            f"{MAX_INFLATION} at most. Conformal margins, set on m samples of n {groups}, were multiplied by "
            f"1 + b({WIDENING_PER_PLANT}/n − {WIDENING_PER_ROW}/m), where b is the share of the squared error that "
            f"lies between {groups}."
        )
    return sentences


def _overall(evaluation: Evaluation, target: Target) -> PageTable:
    spec = ".3g" if target.is_value else ".2f"
    rows = [["Metric", "Value", "95% low", "95% high"]]
    for name, estimate in evaluation.telling_metrics.items():
        figures = [format(number, spec) for number in (estimate.value, estimate.low, estimate.high)]
        rows.append([capital(METRIC_NAMES[name]), *figures])
    caption = f"Intervals allow for the differences between {plural(group_noun(evaluation.group))}. "
    if target.is_value:
        caption += f"Errors are in the units of {target.column}."
    else:
        caption += "Precision, sensitivity, specificity and F1 are means over the classes."
    return PageTable("Overall scores", caption, rows, wide=False)


def _per_class(evaluation: Evaluation) -> PageTable:
    rows: list[list[object]] = [["Class", "Samples", *(capital(METRIC_NAMES[key]) for key in CLASS_METRICS)]]
    for name, score in evaluation.classes.items():
        cells = {key: each.cell() if score.plants > 1 else f"{each.value:.2f}" for key, each in score.metrics.items()}
        rows.append([name, score.samples, *(cells.get(key, "–") for key in CLASS_METRICS)])
    caption = "Each class against the rest, with 95% intervals."
    if any(score.plants == 1 for score in evaluation.classes.values()):
        caption += f" A class on one {group_noun(evaluation.group)} has none."
    return PageTable("Scores by class", caption, rows)


def confusion(evaluation: Evaluation) -> Chart:
    names = list(evaluation.classes)
    counts = np.array(evaluation.confusion)
    shares = curves.confusion_shares(evaluation)

    def draw(axes: Axes) -> None:
        edges = np.arange(len(names) + 1) - 0.5
        ticks = [label(name) for name in names]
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
    for (true, predicted), share in np.ndenumerate(shares):
        rows.append([names[true], names[predicted], counts[true, predicted], f"{100 * share:.1f}"])
    caption = "Samples, and their percentage of the true class. Right predictions lie on the diagonal."
    return Chart("Confusion matrix", caption, draw, height_in=3.0 if len(names) <= 4 else 3.7, rows=rows)


def per_group(study: Study, scored: Scored) -> Section:
    if study.independent_rows:
        return Section("Plants", [])
    if study.group is None:
        return Section("Plants", ["No column names the plants, so there is no score for each. Name it with `group=`."])
    noun = group_noun(study.group)
    rows, counts, scores = curves.plant_scores(scored)
    names = short_names(study.group_names.iloc[rows].tolist())
    if study.target.is_value:
        measure, top = f"RMSE of {label(study.target.column)}", None
    else:
        measure, top = "Right (%)", 103
        scores = 100 * scores

    def draw(axes: Axes) -> None:
        ranks = np.arange(0, len(scores), len(scores) // _MOST_DOTS + 1)
        sizes = np.sqrt(counts[ranks] / counts.max()) * np.clip(1500 / len(ranks), 10, 50)
        axes.scatter(ranks + 1, scores[ranks], sizes, color=BLUE, alpha=0.8, linewidths=0, clip_on=False)
        axes.axhline(np.median(scores), **GUIDE)
        axes.set(xlabel=f"Rank of the {noun}, worst first", ylabel=measure)
        axes.set_ylim(0, top)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    title = capital(plural(noun))
    caption = f"One dot for each {noun}, larger for more samples. The dashed line is the median."
    cells = [[name, count, f"{score:.3g}"] for name, count, score in zip(names, counts, scores, strict=True)]
    table = PageTable(
        f"{title}, worst first",
        "Check the labels of those that stand out.",
        [[study.group, "Samples", measure], *cells],
        shown=10,
        wide=False,
    )
    return Section(title, [Chart(f"Score of each {noun}", caption, draw), table])


def _threshold_curves(scored: Scored) -> list[Chart]:
    target = scored.target
    roc = curves.roc(scored)
    precision_recall = curves.precision_recall(scored)

    def draw_roc(axes: Axes) -> None:
        for code, curve in roc.items():
            name = f"{class_label(target, code)} ({curve.area:.2f})"
            axes.plot(curve.x, curve.y, label=name, **line(code, target))
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(xlabel="False-positive rate (1 − specificity)", ylabel="Sensitivity", **_SQUARE)

    def draw_precision_recall(axes: Axes) -> None:
        for code, curve in precision_recall.items():
            name = f"{class_label(target, code)} ({curve.area:.2f})"
            style = line(code, target)
            axes.step(curve.x, curve.y, where="post", label=name, **style)
            axes.axhline(curve.baseline, **GUIDE | {"color": style["color"]})
        axes.set(xlabel="Sensitivity (recall)", ylabel="Precision", **_SQUARE)

    if not roc:
        return []
    caption = "Each class against the rest, with {} in brackets. Guessing would follow the thin dashed {}."
    return [
        Chart("ROC curves", caption.format("the area under its curve", "line"), draw_roc),
        Chart("Precision and recall", caption.format("its average precision", "lines"), draw_precision_recall),
    ]


def against_measured(study: Study, scored: Scored, evaluation: Evaluation) -> Chart:
    """A few groups get a colour each. Where there are many, with several samples each, their means get rings."""
    column = label(scored.target.column)
    points = pd.DataFrame({"measured": scored.truth, "predicted": scored.predictions.predicted.astype(np.float32)})
    r2, rmse = evaluation.metrics["r2"].value, evaluation.metrics["rmse"].value
    figures = f"R² = {r2:.2f}\nRMSE = {rmse:.{decimals(rmse)}f}\nn = {len(points):,}"
    caption = "Perfect predictions would lie on the dashed line."
    step = len(points) // _MOST_DOTS + 1
    if step > 1:
        caption += f" One sample in {step} is drawn."

    by_colour = with_means = False
    if study.group:
        noun = group_noun(study.group)
        groups = len(np.unique(scored.plants))
        points["group"] = study.group_names.to_numpy()[scored.rows]
        figures += f", {counted(groups, noun)}"
        by_colour = groups <= _MOST_NAMED_GROUPS
        with_means = not by_colour and groups <= min(len(points) / 2, _MOST_DOTS)
        if with_means:
            caption += f" Each ring is the mean of one {noun}."

    def draw(axes: Axes) -> None:
        shown = points[::step]
        series = [rows for _, rows in shown.groupby(scored.plants[::step])] if by_colour else [shown]
        names = short_names([rows["group"].iloc[0] for rows in series]) if by_colour else [""]
        for number, rows in enumerate(series):
            name = label(names[number])
            style = {"linestyle": "", "markeredgewidth": 0, "alpha": 0.4 if with_means else 0.7, **dot(number)}
            axes.plot(rows["measured"], rows["predicted"], label=name, **style)
        if with_means:
            means = points.groupby(scored.plants)[["measured", "predicted"]].mean()
            axes.plot(means["measured"], means["predicted"], "o", color="black", fillstyle="none")
        ends = np.quantile(shown[["measured", "predicted"]], [0, 1])
        axes.plot(ends, ends, **GUIDE)
        axes.text(0.03, 0.98, figures, transform=axes.transAxes, va="top")
        axes.set(xlabel=f"Measured {column}", ylabel=f"Predicted {column}")

    # Arrays keep their float32, whose text is short.
    columns = [points[name].to_numpy() for name in points]
    rows = [list(points), *zip(*columns, strict=True)]
    return Chart("Predicted against measured", caption, draw, height_in=3.6, rows=rows)


def calibration(scored: Scored, evaluation: Evaluation) -> Chart:
    is_value = scored.target.is_value
    bins = curves.range_coverage(scored) if is_value else curves.reliability(scored)

    def draw(axes: Axes) -> None:
        axes.plot(bins.predicted, bins.observed, color=BLUE, linewidth=1)
        axes.scatter(bins.predicted, bins.observed, 12 + 110 * bins.counts / bins.counts.max(), BLUE, clip_on=False)
        if is_value:
            axes.axhline(COVERAGE, **GUIDE)
            axes.set(xlabel=f"Predicted {label(scored.target.column)}", ylabel="Share in the range", ylim=(0, 1.02))
        else:
            axes.plot([0, 1], [0, 1], **GUIDE)
            axes.set(xlabel="Probability given to the likeliest class", ylabel="Share that was right", **_SQUARE)

    caption = coverage(evaluation)
    if not is_value:
        caption = (
            "Below the dashed line the model is too sure of itself; larger dots hold more samples. "
            f"The expected calibration error is {evaluation.calibration_error:.2f}. {caption}"
        )
    rows = [("predicted", "observed", "samples"), *zip(bins.predicted, bins.observed, bins.counts, strict=True)]
    return Chart("Calibration", caption, draw, rows=rows)


def by_plants(findings: Sequence[Finding], group: str | None) -> list[Chart]:
    """The learning curve by number of plants, if the audit measured one."""
    return [_by_plants(each, plural(group_noun(group))) for each in findings if each.code == "learning_curve"]


def by_epoch(curves: Sequence[Mapping[str, float]], method: str) -> list[Chart]:
    """A network's learning curves. Other methods have none."""
    return [_by_epoch(curves, method, name) for name in ("loss", "accuracy") if curves and f"train_{name}" in curves[0]]


def _by_plants(finding: Finding, groups: str) -> Chart:
    rows = [(point["plants"], point["score"]) for point in finding.evidence["curve"]]
    metric = finding.evidence["metric"]

    def draw(axes: Axes) -> None:
        counts, scores = zip(*rows, strict=True)
        axes.plot(counts, scores, "o-", color=BLUE, clip_on=False)
        axes.set(xlabel=f"Training {groups}", ylabel=f"{capital(metric)}, held out")
        axes.set(xlim=(0, None), ylim=(min(0, *scores), 1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")

    caption = f"From a quick ridge regression, so go by its slope and not its height. {finding.remedy}"
    return Chart(f"Score by number of {groups}", caption, draw, rows=[(groups, metric), *rows])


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
    header = ("epoch", "training", "validation")
    return Chart(f"{capital(name)} of {method} by epoch", caption, draw, height_in=2.6, rows=[header, *rows])
