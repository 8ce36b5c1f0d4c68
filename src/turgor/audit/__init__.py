"""What could make a score misleading. Adding a check takes a function and a place in a table here."""

from collections.abc import Iterable
from dataclasses import replace

from turgor.audit.confounding import confounding
from turgor.audit.inputs import Inputs
from turgor.audit.junk import junk
from turgor.audit.measurements import bands, conflicting_labels, duplicates
from turgor.audit.mislabels import extreme_values, mislabels
from turgor.audit.probe import AuditedStudy
from turgor.audit.repeats import shared_plants
from turgor.audit.replication import few_plants, imbalance, learning_curve, look_alikes, no_group, random_split
from turgor.audit.season import class_in_season, forward_in_time
from turgor.core.finding import Finding, by_severity
from turgor.core.task import Task
from turgor.design.study import Study
from turgor.stats.evaluation import Evaluation, Scored

# Among findings of one severity, this is the order in which they are told.
DESIGN_CHECKS = (
    confounding,
    shared_plants,
    few_plants,
    conflicting_labels,
    extreme_values,
    no_group,
    class_in_season,
    imbalance,
)
INPUT_CHECKS = {"spectra": (duplicates, junk, bands), "photos": (duplicates, junk)}
PROBE_CHECKS = (mislabels, forward_in_time, random_split, look_alikes, learning_curve)
TEST_CHECKS = (confounding, extreme_values)

# Where one of these is serious, the scored rows may be of the plants that the model was fitted on.
_SAME_PLANTS = {"unnamed_repeats", "shared_plants", "training_data", "training_names", "training_plants"}


def audit(study: Study, task: Task, scored: Scored | None, validation: Evaluation | None) -> tuple[Finding, ...]:
    """The findings of a training run, the most serious first."""
    audited = AuditedStudy(study, task.x, task.options.seed, scored, validation)
    return run_checks(audited.inputs, audited, thorough=validation is not None)


def audit_test(study: Study, evaluation: Evaluation) -> list[Finding]:
    """What is wrong with the design of a test set, which can flatter a finished model too."""
    audited = AuditedStudy(study, validation=evaluation)
    return [finding for check in TEST_CHECKS for finding in check(audited) if finding.severity != "note"]


def run_checks(inputs: Inputs, audited: AuditedStudy | None, thorough: bool = True) -> tuple[Finding, ...]:
    """Without a labelled study, only the inputs are checked."""
    found: list[Iterable[Finding]] = [check(inputs) for check in INPUT_CHECKS[inputs.samples.kind]]
    if audited:
        probed = [check(audited) for check in PROBE_CHECKS if thorough and audited.can_probe]
        found = [*(check(audited) for check in DESIGN_CHECKS), *found, *probed]
    return by_severity(finding for some in found for finding in some)


def heeding(findings: Iterable[Finding], evaluation: Evaluation) -> Evaluation:
    """The evaluation, without its claim about new plants if the findings take that away."""
    if any(finding.severity == "serious" and finding.code in _SAME_PLANTS for finding in findings):
        return replace(evaluation, same_plants=True, skill=False)
    return evaluation
