"""The report on a comparison of methods, with the charts in which both papers compare them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from math import isnan
from pathlib import Path

from matplotlib.axes import Axes

from turgor.core.target import Target
from turgor.core.wording import capital
from turgor.design.study import Study
from turgor.show import methods, scores
from turgor.show.chart import GUIDE, Chart, colour, dot
from turgor.show.comparison_tables import leads, peach_table, remarks, score_table
from turgor.show.opening import data_section, findings_section, opening
from turgor.show.page import Block, PageTable, Section, write_page
from turgor.stats.evaluation import METRIC_NAMES, Estimate, Scored
from turgor.steps.compare import Comparison, MethodResult

TOMATO_METRICS = ("accuracy", "precision", "mcc", "f1")
Series = Mapping[str, Mapping[str, float | Estimate]]
"""By the name of the series, then of the method."""


def write_comparison(comparison: Comparison, path: str | Path) -> None:
    study, scored, made = comparison.study, comparison.scored, comparison.provenance
    target, kind = study.target, study.samples.kind
    entries = comparison.by_ratio[0]
    best = entries[0]
    verdict = opening(best.held_out, target, comparison.findings, f"The best method{_at_ratio(best)}, {best.method},")
    if len(entries) > 1:
        lead = " ".join(
            [*leads(entries), "The best was picked on these same folds, so its score is slightly too high."]
        )
        verdict = replace(verdict, answers=verdict.answers | {"Is the lead significant": [lead]})

    by_epoch = [chart for entry in entries for chart in scores.by_epoch(entry.curves, entry.method)]
    sections = [
        findings_section(comparison.findings),
        data_section(study),
        Section("Methods side by side", [*_side_by_side(entries, target), *remarks(entries)]),
        Section("Imbalance", _imbalance(comparison.by_ratio)),
        Section("The best method", _in_detail(best, study, scored)),
        Section("Learning", by_epoch + scores.by_plants(comparison.findings, made.group)),
        scores.per_group(study, scored),
        Section("Methods", [_paragraph(comparison)]),
    ]
    subtitle = f"{', '.join(entry.method for entry in entries)} · {made.samples:,} {kind} · {made.created[:10]}"
    write_page(
        path,
        f"Methods for predicting {target.column} from {kind}",
        subtitle,
        verdict,
        sections,
        comparison.input_counts,
    )


def ranking(entries: Sequence[MethodResult]) -> Chart:
    headline = entries[0].held_out.headline
    series: dict[str, dict[str, Estimate]] = {}
    for entry in entries:
        series.setdefault(f"held out{_at_ratio(entry)}", {})[entry.method] = entry.held_out.score
    measure = f"{capital(METRIC_NAMES[headline])}, held out (0 is chance)"
    return by_method("Ranking", "Bars are 95% intervals.", measure, series, zero=True, wide=True)


def _side_by_side(entries: Sequence[MethodResult], target: Target) -> list[Block]:
    """The tomato paper's Table 2 and Figure 7, and the peach paper's Table 3 and Figure 6."""
    names = ("r2", "rmse") if target.is_value else TOMATO_METRICS
    blocks: list[Block] = [
        ranking(entries),
        _scores(entries),
        *(_training_and_held_out(entries, name) for name in names),
    ]
    if target.is_value:
        return blocks
    caption = (
        "Accuracy, then loss (cross-entropy). Validation is on the training rows that each method held out to "
        "tune itself; the test is on the held-out folds. A gap is training less validation. "
        "Minutes and epochs are for one fold."
    )
    blocks.append(PageTable("Training, validation and test", caption, _with_capital_headings(peach_table(entries))))
    for name in ("accuracy", "loss"):
        gaps = {entry.method: entry.training[name] - entry.tuning[name] for entry in entries}
        blocks.append(overfitting(name, {"gap": gaps}))
    return blocks


def _training_and_held_out(entries: Sequence[MethodResult], name: str) -> Block:
    series: Series = {
        "held out": {entry.method: entry.held_out.metrics[name] for entry in entries},
        "training": {entry.method: entry.training[name] for entry in entries},
    }
    measure = capital(METRIC_NAMES[name])
    return by_method(f"{measure} in training and held out", "A wide gap is overfitting.", measure, series)


def _imbalance(at_ratios: Sequence[Sequence[MethodResult]]) -> list[Block]:
    if len(at_ratios) < 2:
        return []
    blocks: list[Block] = [
        "Training folds were thinned to each ratio of the commonest class to the rarest, while the held-out folds "
        "stayed as they were. Accuracy can hold up while the rare class is lost; MCC and F1 show that."
    ]
    entries = [entry for at_ratio in at_ratios for entry in at_ratio]
    for name in TOMATO_METRICS:
        rows = [
            (entry.method, entry.ratio or 1, entry.training[name], entry.held_out.metrics[name].value)
            for entry in entries
        ]
        blocks.append(by_ratio(name, rows))
    return blocks + [_scores(at_ratio) for at_ratio in at_ratios[1:]]


def _at_ratio(entry: MethodResult) -> str:
    """The entry's imbalance ratio, to follow its name."""
    return f" at {entry.ratio:g} to 1" if entry.ratio else ""


def _scores(entries: Sequence[MethodResult]) -> PageTable:
    return PageTable(
        f"Scores{_at_ratio(entries[0])}", " ".join(leads(entries)), _with_capital_headings(score_table(entries))
    )


def _with_capital_headings(rows: list[list[str]]) -> list[list[str]]:
    header, *body = rows
    return [[capital(heading) for heading in header], *body]


def _in_detail(best: MethodResult, study: Study, scored: Scored) -> list[Block]:
    calibration = scores.calibration(scored, best.held_out)
    return [
        f"That is {best.method}{_at_ratio(best)}.",
        *scores.in_detail(best.held_out, study.target, study, scored),
        calibration,
    ]


def _paragraph(comparison: Comparison) -> str:
    kind, target = comparison.study.samples.kind, comparison.study.target
    names = dict.fromkeys(entry.method for entry in comparison.entries)
    described = "; ".join(methods.described(kind, name, target) for name in names)
    sentences = [
        methods.data_sentence(kind, target, comparison.provenance),
        f"These methods ran on the same folds: {described}.",
    ]
    ratios = [f"{entries[0].ratio:g}" for entries in comparison.by_ratio if entries[0].ratio]
    if ratios:
        sentences.append(f"Training folds were thinned, without replacement, to class ratios of {', '.join(ratios)}.")
    best = comparison.entries[0].held_out
    sentences += [
        methods.cross_validation(best),
        *scores.departures_from_textbook(best, cross_validated=True),
        "Differences between methods are paired: both were scored on the same plants.",
        methods.software(comparison.provenance),
    ]
    return " ".join(sentences)


def by_method(
    title: str, caption: str, measure: str, series: Series, *, zero: bool = False, wide: bool = False
) -> Chart:
    """A row of dots for each method, with a bar for each interval. `zero` marks where 0 is."""
    names = list(dict.fromkeys(method for figures in series.values() for method in figures))

    def draw(axes: Axes) -> None:
        for number, (name, figures) in enumerate(series.items()):
            offset = 0.22 * (number - (len(series) - 1) / 2)
            places = [names.index(method) + offset for method in figures]
            values = [each.value if isinstance(each, Estimate) else each for each in figures.values()]
            label = name if len(series) > 1 else ""
            axes.plot(values, places, linestyle="", markersize=5.5, label=label, **dot(number))
            for place, figure in zip(places, figures.values(), strict=True):
                if isinstance(figure, Estimate):
                    axes.hlines(place, figure.low, figure.high, colour(number), linewidth=1.5)
        if zero:
            axes.axvline(0, **GUIDE)
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel=measure, ylabel="Method", ylim=(len(names) - 0.5, -0.5))
        axes.grid(axis="x")

    rows: list[tuple[object, ...]] = [("method", "series", "value", "low", "high")]
    for name, figures in series.items():
        for method, figure in figures.items():
            numbers = astuple(figure) if isinstance(figure, Estimate) else (figure, None, None)
            rows.append((method, name, *numbers))
    height_in = 0.75 + (0.22 + 0.08 * len(series)) * max(len(names), 2)
    return Chart(title, caption, draw, height_in=height_in, wide=wide, rows=rows)


def overfitting(name: str, gaps: Mapping[str, Mapping[str, float]]) -> Chart:
    """The peach paper's Figure 6: training less validation `accuracy` or `loss`."""
    scale, unit = (100, "percentage points") if name == "accuracy" else (1, "cross-entropy")
    series = {key: {method: scale * gap for method, gap in each.items()} for key, each in gaps.items()}
    caption = "Near 0, a method does as well in validation as in training."
    return by_method(f"Gap in {name}", caption, f"Training − validation {name} ({unit})", series, zero=True)


def by_ratio(name: str, rows: Sequence[tuple[str, float, float, float]], under: str = "") -> Chart:
    """The tomato paper's Figure 8. A row has a method, a ratio, and the metric in training (or NaN) and held out."""
    measure = capital(METRIC_NAMES[name])

    def draw(axes: Axes) -> None:
        for number, method in enumerate(dict.fromkeys(row[0] for row in rows)):
            _, ratios, training, held_out = zip(*sorted(row for row in rows if row[0] == method), strict=True)
            axes.plot(ratios, held_out, label=method, **dot(number))
            axes.plot(ratios, training, linestyle=":", linewidth=1, fillstyle="none", **dot(number))
        axes.set(xscale="log", xlabel="Class ratio in training (to 1)", ylabel=measure)
        axes.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
        axes.minorticks_off()

    has_training = not isnan(rows[0][2])
    caption = "Solid lines are held out, and dotted ones training." if has_training else "Solid lines are held out."
    header = ("method", "ratio", "training", "held out")
    return Chart(f"{measure} by imbalance{under}", caption, draw, height_in=2.7, rows=[header, *rows])
