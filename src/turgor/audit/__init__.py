"""What could make a score misleading. Adding a check takes a file and a place in a table here."""

from collections.abc import Iterable

from turgor.audit.confounding import confounding
from turgor.audit.inputs import Inputs
from turgor.audit.junk import junk
from turgor.audit.measurements import bands, conflicting_labels, duplicates
from turgor.audit.mislabels import extreme_values, mislabels
from turgor.audit.probe import AuditedStudy
from turgor.audit.replication import few_plants, imbalance, learning_curve, look_alikes, no_group, random_split
from turgor.audit.season import class_in_season, forward_in_time
from turgor.core.evaluation import Evaluation, Scored
from turgor.core.finding import Finding, by_severity
from turgor.core.study import Study
from turgor.core.task import Task

# Among findings of one severity, this is the order in which they are told.
DESIGN_CHECKS = (confounding, few_plants, conflicting_labels, extreme_values, no_group, class_in_season, imbalance)
INPUT_CHECKS = (duplicates, junk, bands)
PROBE_CHECKS = (mislabels, random_split, look_alikes, forward_in_time, learning_curve)


def audit(study: Study, task: Task, scored: Scored | None, validation: Evaluation | None) -> tuple[Finding, ...]:
    """The findings of a training run, the most serious first. Without a validation, nothing is refitted."""
    inputs = Inputs(study.samples, study.copies, study.y)
    return run_checks(
        inputs, AuditedStudy(study, inputs, task.x, task.options.seed, validation is not None, scored, validation)
    )


def run_checks(inputs: Inputs, audited: AuditedStudy | None) -> tuple[Finding, ...]:
    """Without a audited, that is without labels, only the inputs are checked."""
    found: list[Iterable[Finding]] = [check(inputs) for check in INPUT_CHECKS]
    if audited:
        probed = [check(audited) for check in PROBE_CHECKS if audited.probed]
        found = [*(check(audited) for check in DESIGN_CHECKS), *found, *probed]
    return by_severity(finding for some in found for finding in some)
