"""What could make a score misleading. Adding a check takes a file and a place in a table here."""

from collections.abc import Iterable

from turgor.audit.bands import bands
from turgor.audit.classes import few_plants, imbalance, no_group
from turgor.audit.confounding import confounding
from turgor.audit.duplicates import conflicting_labels, duplicates
from turgor.audit.forward import forward_in_time
from turgor.audit.inputs import Inputs
from turgor.audit.junk import junk
from turgor.audit.learning_curve import learning_curve
from turgor.audit.look_alikes import look_alikes
from turgor.audit.mislabels import extreme_values, mislabels
from turgor.audit.random_split import random_split
from turgor.audit.season import class_in_season
from turgor.audit.trial import Trial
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
        inputs, Trial(study, inputs, task.x, task.options.seed, validation is not None, scored, validation)
    )


def run_checks(inputs: Inputs, trial: Trial | None) -> tuple[Finding, ...]:
    """Without a trial, that is without labels, only the inputs are checked."""
    found: list[Iterable[Finding]] = [check(inputs) for check in INPUT_CHECKS]
    if trial:
        probed = [check(trial) for check in PROBE_CHECKS if trial.probed]
        found = [*(check(trial) for check in DESIGN_CHECKS), *found, *probed]
    return by_severity(finding for some in found for finding in some)
