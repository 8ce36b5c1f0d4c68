"""What a reader meets first: the verdict, the audit's findings, and the data."""

import re
from collections.abc import Sequence
from types import ModuleType

import numpy as np

from turgor.core.finding import Finding, by_severity
from turgor.core.modality import Kind
from turgor.core.target import Target, as_classes
from turgor.core.wording import capital, plural
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.show import photos, spectra
from turgor.show.chart import Chart
from turgor.show.page import Gallery, PageTable, Section, Verdict
from turgor.show.verdict import verdict
from turgor.stats.evaluation import METRIC_NAMES, Estimate, Evaluation

BY_KIND: dict[Kind, ModuleType] = {"spectra": spectra, "photos": photos}
"""Each has `described`, `inputs`, `overview` and `sections`, which take its own kind of each argument."""
_THREATS_SHOWN = 3


def opening(
    evaluation: Evaluation | None, target: Target, findings: Sequence[Finding], who: str = "The model"
) -> Verdict:
    """`who` is the subject of the headline."""
    threats = [finding for finding in by_severity(findings) if finding.severity != "note"]
    sentences, dangers = verdict(evaluation, target), {"What threatens it": _dangers(threats)}
    if evaluation is None:
        return Verdict("doubtful", f"{who} was not tested.", {"How well it does": sentences, **dangers})
    unseen = plural(group_noun(evaluation.group))
    answers = {
        "How well it does": [" ".join(sentences[:-1])],
        "How sure that is": [*_certainty(evaluation), sentences[-1]],
    }
    figures = _key_figures(evaluation, target)
    if evaluation.same_plants:
        return Verdict("bad", "This score may say nothing about new plants.", dangers | answers, figures)
    if evaluation.plants_needed:
        headline = f"There are too few {unseen} to show skill: that takes at least {evaluation.plants_needed}."
        return Verdict("bad", headline, answers | dangers, figures)
    if not evaluation.skill:
        return Verdict("bad", f"{who} has shown no skill on {unseen} that it had not seen.", answers | dangers, figures)
    if threats and threats[0].severity == "serious":
        # What undermines the score comes before the score.
        return Verdict("bad", "Don't take this score at face value.", dangers | answers, figures)
    claim = f"{who} {_claim(evaluation, target)} {unseen} that it had not seen"
    if threats:
        count = f"{len(threats)} warnings" if len(threats) > 1 else "one warning"
        return Verdict("doubtful", f"{claim}, with {count}.", answers | dangers, figures)
    return Verdict("good", f"{claim}.", answers | dangers, figures)


def findings_section(findings: Sequence[Finding], title: str = "Findings") -> Section:
    return Section(title, by_severity(findings) or ["The checks found nothing to report."])


def data_section(study: Study) -> Section:
    classes, unit = _classes(study), group_noun(study.group)
    rows: list[list[object]] = [[study.target.column, "Samples", "Share", *[capital(plural(unit))] * bool(study.group)]]
    for name, members in classes.items():
        plants = [len(set(study.plants[members & study.named]))] * bool(study.group)
        rows.append([name, members.sum(), f"{members.mean():.0%}", *plants])
    left_out = f"Left out as unusable: {len(study.samples.skipped)}." if study.samples.skipped else ""
    if unnamed := int(np.sum(~study.named)):
        left_out += f" {unnamed} of these name no {unit}, and are in no score."
    return Section("Data", [inputs_overview(study), PageTable("What was measured", left_out.strip(), rows, wide=False)])


def inputs_overview(study: Study) -> Chart | Gallery:
    return BY_KIND[study.samples.kind].inputs(study, study.samples.inputs, _classes(study))


def _classes(study: Study) -> dict[str, np.ndarray]:
    """The rows of each class, or of each third of the values."""
    if not study.target.is_value:
        return {name: study.y == code for code, name in enumerate(study.target.classes)}
    third = as_classes(study.y)
    thirds = [third == each for each in np.unique(third)]
    return {f"from {study.y[rows].min():.4g} to {study.y[rows].max():.4g}": rows for rows in thirds}


def _certainty(evaluation: Evaluation) -> list[str]:
    if evaluation.same_plants:
        return []
    name, score, unit = (
        METRIC_NAMES[evaluation.headline],
        evaluation.metrics[evaluation.headline],
        group_noun(evaluation.group),
    )
    sentence = (
        f"With other {plural(unit)} like these, {name} could be anywhere from {score.low:.2f} to {score.high:.2f}."
    )
    if (p := evaluation.p_value) is not None:
        sentence += f" Against labels shuffled by {unit}, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}."
    return [sentence]


def _claim(evaluation: Evaluation, target: Target) -> str:
    if target.is_value:
        return f"explains {evaluation.metrics['r2'].value:.0%} of the variation in"
    right = f"is right {evaluation.metrics['accuracy'].value:.0%} of the time"
    if target.kind == "ordered" and target.width > 2:
        return f"{right}, and within one class {evaluation.metrics['within_one'].value:.0%} of the time, on"
    if rare := evaluation.rare_class:  # accuracy would hide it
        found = evaluation.classes[rare].metrics["sensitivity"].value
        return f"finds {found:.0%} of the rare class {rare!r} in"
    return f"{right} on"


def _dangers(threats: Sequence[Finding]) -> list[str]:
    # Lists of ids can wait for the findings.
    shown = [re.sub(r" \([^()]*\bids? [^()]*\)", "", finding.message) for finding in threats[:_THREATS_SHOWN]]
    more = f"The findings below name {len(threats) - len(shown)} more. " * (len(threats) > len(shown))
    none = "The checks found no threat in this data. " * (not threats)
    return [*shown, f"{none}{more}Another crop, season or instrument needs a test of its own."]


def _key_figures(evaluation: Evaluation, target: Target) -> list[tuple[str, str, str]]:
    def shown(name: str, estimate: Estimate, spec: str) -> tuple[str, str, str]:
        return capital(name), f"{estimate.value:{spec}}", f"{estimate.low:{spec}} to {estimate.high:{spec}}"

    metrics = evaluation.metrics
    figures = [shown(METRIC_NAMES[evaluation.headline], metrics[evaluation.headline], ".2f")]
    if target.is_value:
        figures += [shown(METRIC_NAMES[name], metrics[name], ".3g") for name in ("rmse", "mae")]
    else:
        hardest = str(evaluation.hardest_class)
        figures += [
            shown("accuracy", metrics["accuracy"], ".0%"),
            shown(f"lowest recall: class {hardest}", evaluation.classes[hardest].metrics["sensitivity"], ".0%"),
        ]
    if evaluation.group:
        return [
            *figures,
            (
                capital(f"{plural(group_noun(evaluation.group))} tested"),
                f"{evaluation.plants:,}",
                f"{evaluation.samples:,} samples",
            ),
        ]
    return [*figures, ("Samples tested", f"{evaluation.samples:,}", "plants not named")]
