"""The report on a comparison of methods."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from turgor.core.evaluation import METRIC_NAMES, Estimate, Scored
from turgor.core.target import Target
from turgor.core.wording import capital
from turgor.reports import comparison_charts as charts
from turgor.reports import curves, learning, methods, scores
from turgor.reports.chart import Chart
from turgor.reports.data import data_section
from turgor.reports.opening import findings_section, opening
from turgor.reports.page import Block, Section, Table, write_page
from turgor.training.compare import Comparison, MethodResult
from turgor.training.comparison_tables import leads, peach_table, remarks, score_table


def write_comparison(comparison: Comparison, path: str | Path) -> None:
    study, scored, made = comparison.study, comparison.scored, comparison.provenance
    target, kind = study.target, study.samples.kind
    by_ratio = [list(entries) for _, entries in groupby(comparison.entries, lambda entry: entry.ratio)]
    entries, best = by_ratio[0], by_ratio[0][0]
    verdict = opening(best.held_out, target, comparison.findings, f"The best method{_at(best)}, {best.method},")
    if len(entries) > 1:
        lead = " ".join([*leads(entries), "The best was picked on these same folds, so its score flatters a little."])
        verdict = replace(verdict, answers=verdict.answers | {"Is the lead real": [lead]})

    by_epoch = [chart for entry in entries for chart in learning.by_epoch(entry.curves, entry.method)]
    sections = [
        findings_section(comparison.findings),
        data_section(study),
        Section("Methods side by side", [*_side_by_side(entries, target), *remarks(entries, kind)]),
        Section("Imbalance", _imbalance(by_ratio)),
        Section("The best method", _in_detail(best, target, scored)),
        Section("Learning", by_epoch + learning.by_plants(comparison.findings, made.group)),
        Section("Plants", scores.per_plant(study, scored)),
        Section("Methods", [_paragraph(comparison)]),
    ]
    subtitle = f"{', '.join(entry.method for entry in entries)} · {made.samples:,} {kind} · {made.created[:10]}"
    write_page(path, f"Methods for predicting {target.column} from {kind}", subtitle, verdict, sections)


def ranking(entries: Sequence[MethodResult]) -> Chart:
    headline, series = entries[0].held_out.headline, dict[str, dict[str, Estimate]]()
    for entry in entries:
        series.setdefault(f"held out{_at(entry)}", {})[entry.method] = entry.held_out.metrics[headline]
    measure = f"{capital(METRIC_NAMES[headline])}, held out (0 is no skill)"
    return charts.by_method("Ranking", "Bars are 95% intervals.", measure, series, zero=True, wide=True)


def _side_by_side(entries: Sequence[MethodResult], target: Target) -> list[Block]:
    """The tomato paper's Table 2 and Figure 7, and the peach paper's Table 3 and Figure 6."""
    names = ("r2", "rmse") if target.is_value else charts.TOMATO_METRICS
    blocks: list[Block] = [
        ranking(entries),
        _scores(entries),
        *(_training_and_held_out(entries, name) for name in names),
    ]
    if target.is_value:
        return blocks
    caption = (
        "Accuracy, then loss (cross-entropy). Validation is on the training plants that each method held out to "
        "tune itself; the test is on the held-out folds. A gap is training less validation. "
        "Minutes and epochs are for one fold."
    )
    blocks.append(Table("Training, validation and test", caption, _capitals(peach_table(entries))))
    for name in ("accuracy", "loss"):
        gaps = {entry.method: entry.training[name] - entry.tuning[name] for entry in entries}
        blocks.append(charts.overfitting(name, {"gap": gaps}))
    return blocks


def _training_and_held_out(entries: Sequence[MethodResult], name: str) -> Block:
    series: charts.Series = {
        "held out": {entry.method: entry.held_out.metrics[name] for entry in entries},
        "training": {entry.method: entry.training[name] for entry in entries},
    }
    measure = capital(METRIC_NAMES[name])
    return charts.by_method(f"{measure} in training and held out", "A wide gap is overfitting.", measure, series)


def _imbalance(by_ratio: Sequence[Sequence[MethodResult]]) -> list[Block]:
    if len(by_ratio) < 2:
        return []
    blocks: list[Block] = [
        "Training folds were thinned to each ratio of the commonest class to the rarest, while the held-out plants "
        "stayed as they were. Accuracy can hold up while the rare class is lost; MCC and F1 show that."
    ]
    for name in charts.TOMATO_METRICS:
        entries = (entry for each in by_ratio for entry in each)
        rows = [(one.method, one.ratio or 1, one.training[name], one.held_out.metrics[name].value) for one in entries]
        blocks.append(charts.by_ratio(name, rows))
    return [*blocks, *map(_scores, by_ratio[1:])]


def _at(entry: MethodResult) -> str:
    return f" at {entry.ratio:g} to 1" if entry.ratio else ""


def _scores(entries: Sequence[MethodResult]) -> Table:
    return Table(f"Scores{_at(entries[0])}", " ".join(leads(entries)), _capitals(score_table(entries)))


def _capitals(rows: list[list[str]]) -> list[list[str]]:
    return [list(map(capital, rows[0])), *rows[1:]]


def _in_detail(best: MethodResult, target: Target, scored: Scored) -> list[Block]:
    calibration = curves.calibration(scored, best.held_out)
    return [f"That is {best.method}{_at(best)}.", *scores.in_detail(best.held_out, target, scored), calibration]


def _paragraph(comparison: Comparison) -> str:
    names = dict.fromkeys(entry.method for entry in comparison.entries)
    described = "; ".join(methods.described(comparison.study.samples.kind, name) for name in names)
    ratios = ", ".join(dict.fromkeys(f"{entry.ratio:g}" for entry in comparison.entries if entry.ratio))
    sentences = [
        methods.data_sentence(comparison.study.samples.kind, comparison.study.target, comparison.provenance),
        f"These methods ran on the same folds: {described}.",
        *[f"Training folds were thinned, without replacement, to class ratios of {ratios}."] * bool(ratios),
        methods.cross_validation(comparison.entries[0].held_out),
        "Differences between methods are paired: both were scored on the same resamples.",
        methods.software(comparison.provenance),
    ]
    return " ".join(sentences)
