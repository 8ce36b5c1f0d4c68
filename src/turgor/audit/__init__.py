"""What could make a score misleading. Adding a check takes a function and a place in a list here."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from turgor.audit.bands import bad_bands
from turgor.audit.confounding import confounding
from turgor.audit.copies import conflicting_labels, duplicates
from turgor.audit.inputs import Inputs
from turgor.audit.junk import junk, wild_inputs
from turgor.audit.leakage import look_alikes, no_group, random_split, shared_plants, unnamed_plants
from turgor.audit.mislabels import extreme_values, mislabels
from turgor.audit.probe import AuditedStudy
from turgor.audit.replication import few_plants, imbalance, learning_curve
from turgor.audit.season import class_in_season, forward_in_time
from turgor.core.finding import Finding, by_severity
from turgor.core.task import Task
from turgor.design.study import Study
from turgor.stats.evaluation import Evaluation, Scored

# Findings of one severity are told in this order.
DESIGN_CHECKS = (
    wild_inputs,
    no_group,
    confounding,
    shared_plants,
    few_plants,
    conflicting_labels,
    extreme_values,
    unnamed_plants,
    class_in_season,
    imbalance,
)
INPUT_CHECKS = (duplicates, junk, bad_bands)
PROBE_CHECKS = (mislabels, forward_in_time, random_split, look_alikes, learning_curve)
TEST_SET_CHECKS = (wild_inputs, no_group, confounding, extreme_values)

LEAKS = ("no_group", "shared_plants", "training_data", "training_names", "training_plants")
"""Where one of these is serious, the scored rows may be of the plants that the model was fitted on."""


def audit(study: Study, task: Task, scored: Scored | None, validation: Evaluation | None) -> tuple[Finding, ...]:
    """The findings of a training run, the most serious first."""
    audited = AuditedStudy(study, x=task.x, seed=task.options.seed, scored=scored, validation=validation)
    return run_checks(audited.inputs, audited, thorough=validation is not None)


def audit_test_set(study: Study, scored: Scored, evaluation: Evaluation) -> list[Finding]:
    """What is wrong with the design of a test set, which can flatter a finished model too."""
    audited = AuditedStudy(
        study[scored.rows], scored=replace(scored, rows=np.arange(len(scored.rows))), validation=evaluation
    )
    return [finding for check in TEST_SET_CHECKS for finding in check(audited) if finding.severity != "note"]


def run_checks(inputs: Inputs, audited: AuditedStudy | None, thorough: bool = True) -> tuple[Finding, ...]:
    """The findings, the most serious first. Without a labelled study, only the inputs are checked."""
    findings: list[Finding] = []
    if audited:
        findings += [finding for check in DESIGN_CHECKS for finding in check(audited)]
    findings += [finding for check in INPUT_CHECKS for finding in check(inputs)]
    if audited and thorough and audited.can_probe:
        findings += [finding for check in PROBE_CHECKS for finding in check(audited)]
    return by_severity(findings)


def without_skill_if_leaked(evaluation: Evaluation, findings: Iterable[Finding]) -> Evaluation:
    """The evaluation, with no claim of skill if a finding says that it may have scored training plants."""
    if any(finding.severity == "serious" and finding.code in LEAKS for finding in findings):
        return replace(evaluation, same_plants=True, later_dates=False, skill=False)
    return evaluation
