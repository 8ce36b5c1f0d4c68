"""A labelled study with all that the checks ask of it, worked out once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turgor.audit.circumstances import Circumstance, circumstances
from turgor.audit.inputs import Inputs
from turgor.audit.probe import FEATURES, Probe, bounded
from turgor.core.evaluation import METRIC_NAMES, Evaluation, Scored
from turgor.core.samples import Photos
from turgor.core.study import Study
from turgor.core.task import Options, Rows, Task
from turgor.core.vectors import binned
from turgor.stats.evaluation import MIN_PLANTS


@dataclass(frozen=True, eq=False)
class Trial:
    study: Study
    inputs: Inputs
    """Of the study's own rows."""
    x: Rows
    seed: int = 0
    refit: bool = True
    scored: Scored | None = None
    validation: Evaluation | None = None

    @property
    def metric(self) -> str:
        return METRIC_NAMES[self.study.target.headline]

    @property
    def units(self) -> str:
        """What is held out, in the plural."""
        return "plants" if self.study.group else "samples"

    @property
    def probed(self) -> bool:
        return self.refit and self.study.plant_count >= MIN_PLANTS

    @cached_property
    def probe(self) -> Probe:
        study, named = self.study, np.flatnonzero(self.study.named)
        rows = named[bounded(study.plants[named], self.seed)]
        x = self.inputs.appearance if isinstance(self.x, Photos) else self.x
        task = Task(binned(x[rows], FEATURES), study.y[rows], study.plants[rows], study.target, Options(seed=self.seed))
        return Probe(rows, task)

    @cached_property
    def circumstances(self) -> list[Circumstance]:
        return circumstances(self.study)

    @cached_property
    def days(self) -> Circumstance | None:
        """The finest column that puts the rows in order of time."""
        dated = [each for each in self.circumstances if each.role == "day" and each.ordered]
        return max(dated, key=lambda each: len(np.unique(each.values)), default=None)
