"""What a report's reader meets first: the verdict, the audit's findings, and the data."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from turgor.core.finding import Finding, by_severity
from turgor.core.modality import Kind
from turgor.core.target import Target, as_classes
from turgor.core.wording import capital, counted, plural
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.show import photos, spectra
from turgor.show.chart import Chart
from turgor.show.page import Gallery, PageTable, Section, Verdict
from turgor.show.verdict import basis, caution, certainty, in_brief, performance, verdict
from turgor.stats.evaluation import METRIC_NAMES, Estimate, Evaluation

BY_KIND: dict[Kind, ModuleType] = {"spectra": spectra, "photos": photos}
"""Each has `described`, `inputs`, `overview` and `sections`, which take its own kind of each argument."""
_THREATS_SHOWN = 3


def opening(
    evaluation: Evaluation | None, target: Target, findings: Sequence[Finding], subject: str = "The model"
) -> Verdict:
    """The box at the top of a report. `subject` is that of its headline."""
    threats = [finding for finding in by_severity(findings) if finding.severity != "note"]
    is_undermined = any(finding.severity == "serious" for finding in threats)
    dangers = {"Reasons for doubt": _in_paragraphs(threats)}
    headline = in_brief(evaluation, target, subject)
    if evaluation is None:
        return Verdict("doubtful", headline, {"How well it does": verdict(None, target)} | dangers)

    answers = {
        "How well it does": [" ".join([*caution(evaluation), *performance(evaluation, target)])],
        "How sure that is": [" ".join([*certainty(evaluation), basis(evaluation)])],
    }
    figures = _key_figures(evaluation, target)
    # What undermines a score comes before the score.
    if evaluation.same_plants:
        return Verdict("bad", headline, dangers | answers, figures)
    if not evaluation.skill:
        return Verdict("bad", headline, answers | dangers, figures)
    if is_undermined:
        return Verdict("bad", "Don't take this score at face value.", dangers | answers, figures)
    if threats:
        headline += f" See the {counted(len(threats), 'warning')}."
    return Verdict("doubtful" if threats else "good", headline, answers | dangers, figures)


def findings_section(findings: Sequence[Finding], title: str = "Findings") -> Section:
    return Section(title, by_severity(findings) or ["The checks found nothing to report."])


def data_section(study: Study) -> Section:
    noun = group_noun(study.group)
    rows: list[list[object]] = [[study.target.column, "Samples", "Share", capital(plural(noun))]]
    for name, members in _rows_by_class(study).items():
        rows.append([name, members.sum(), f"{members.mean():.0%}", len(set(study.plants[members & study.named]))])
    if not study.group:
        rows = [row[:-1] for row in rows]
    caption = ""
    if not study.named.all():
        caption = f"{np.sum(~study.named)} of these name no {noun}, and are in no score."
    table = PageTable("What was measured", caption, rows, wide=False)
    return Section("Data", [inputs_overview(study), table])


def inputs_overview(study: Study) -> Chart | Gallery:
    return BY_KIND[study.samples.kind].inputs(study, study.samples.inputs, _rows_by_class(study))


def _rows_by_class(study: Study) -> dict[str, np.ndarray]:
    """The rows of each class, or of each third of the values."""
    if not study.target.is_value:
        return {name: study.y == code for code, name in enumerate(study.target.classes)}
    third_of = as_classes(study.y)
    thirds = [third_of == third for third in np.unique(third_of)]
    return {f"from {study.y[rows].min():.4g} to {study.y[rows].max():.4g}": rows for rows in thirds}


def _in_paragraphs(threats: Sequence[Finding]) -> list[str]:
    """The first few threats. A serious one makes every decision `check`, so its remedy can't wait for the findings."""
    shown, hidden = threats[:_THREATS_SHOWN], threats[_THREATS_SHOWN:]
    paragraphs = []
    for finding in shown:
        remedy = finding.remedy if finding.severity == "serious" else ""
        paragraphs.append(f"{finding.message} {remedy}".strip())
    closing = "Another crop, season or instrument needs a test of its own."
    if hidden:
        closing = f"The findings below name {len(hidden)} more. {closing}"
    elif not threats:
        closing = f"The checks found none in this data. {closing}"
    return [*paragraphs, closing]


def _key_figures(evaluation: Evaluation, target: Target) -> list[tuple[str, str, str]]:
    def figure(name: str, estimate: Estimate, spec: str) -> tuple[str, str, str]:
        return capital(name), f"{estimate.value:{spec}}", f"{estimate.low:{spec}} to {estimate.high:{spec}}"

    figures = [figure(METRIC_NAMES[evaluation.headline], evaluation.score, ".2f")]
    if target.is_value:
        figures += [figure(METRIC_NAMES[name], evaluation.metrics[name], ".3g") for name in ("rmse", "mae")]
    else:
        hardest = str(evaluation.hardest_class)
        recall = evaluation.classes[hardest].metrics["sensitivity"]
        figures.append(figure("accuracy", evaluation.metrics["accuracy"], ".0%"))
        figures.append(figure(f"lowest recall: class {hardest}", recall, ".0%"))

    if evaluation.group:
        groups = capital(plural(group_noun(evaluation.group)))
        figures.append((f"{groups} tested", f"{evaluation.plants:,}", f"{evaluation.samples:,} samples"))
    else:
        remark = "each of another plant" if evaluation.independent_rows else "plants not named"
        figures.append(("Samples tested", f"{evaluation.samples:,}", remark))
    return figures
