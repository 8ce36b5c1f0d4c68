"""Repeated measurements of one plant that the folds did not keep together."""

from collections.abc import Iterator

import pandas as pd

from turgor.audit.probe import AuditedStudy
from turgor.core.finding import Finding
from turgor.design.names import split_groups
from turgor.stats.summary import MIN_PLANTS

_COLLAPSE = 0.3


def shared_plants(audited: AuditedStudy) -> Iterator[Finding]:
    """Holding out days, or single leaves, leaves each plant on both sides of a split."""
    study = audited.study
    column = study.samples.design.plant_column
    if not (study.group and column and audited.can_probe) or column in (study.group, study.target.column):
        return
    probe = audited.probe
    plants = split_groups(study.samples.design.keys(column))[probe.rows]
    spread = pd.Series(probe.task.plants).groupby(plants).nunique().drop(-1, errors="ignore")
    if len(spread) < MIN_PLANTS or spread.max() == 1:
        return
    by_group, by_plant = probe.score(probe.by_plant), probe.score_by(plants)
    # A name in several trays may well be a new plant in each, so it is the score that decides.
    if _collapses(by_group, by_plant):
        message = (
            f"The score rests on plants that are in more than one {study.group!r}. A quick probe model gets "
            f"{audited.metric} {by_group:.2f} when that is held out, and {by_plant:.2f} when each {column!r} is."
        )
        evidence = {"column": column, "by_group": round(by_group, 3), "by_plant": round(by_plant, 3)}
        yield Finding("shared_plants", "serious", message, f"Give `group={column!r}`.", evidence)


def _collapses(apart: float, together: float) -> bool:
    return apart - max(together, 0) >= max(_COLLAPSE, apart / 3)
