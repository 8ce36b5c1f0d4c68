"""How much a split that ignores plants would flatter."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.trial import Trial
from turgor.core.finding import Finding
from turgor.stats.splits import folds

_LEAK = 0.1


def random_split(trial: Trial) -> Iterator[Finding]:
    probe = trial.probe
    if len(np.unique(probe.task.plants)) == len(probe.rows):
        return
    by_plant = probe.score(probe.by_plant)
    at_random = probe.score(probe.held_out(folds(probe.task.y, np.arange(len(probe.rows)), trial.seed)))
    held_out = "whole plants are held out" if trial.study.group else "copies are kept together"
    message = (
        f"A quick probe model gets {trial.metric} {at_random:.2f} when rows are split at random, "
        f"and {by_plant:.2f} when {held_out}."
    )
    leaks = at_random - by_plant >= _LEAK
    if leaks:
        message += " The difference comes from recognising what it has already seen."
    remedy = "turgor's scores are of the second kind. Don't compare them with scores from a random split."
    evidence = {"metric": trial.metric, "random": round(at_random, 3), "by_plant": round(by_plant, 3)}
    yield Finding("random_split", "warning" if leaks else "note", message, remedy, evidence)
