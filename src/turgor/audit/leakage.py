"""Whether a score may rest on recognising plants that are on both sides of a split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from turgor.audit.probe import AuditedStudy, standardised
from turgor.core.finding import HOW_TO_NAME_PLANTS, Finding
from turgor.core.vectors import unit
from turgor.core.wording import plural
from turgor.design.names import numbered, split_groups
from turgor.design.plants import CHANGING
from turgor.design.study import plant_columns
from turgor.stats.summary import MIN_PLANTS

# Falls in a score, as MCC, kappa or R2.
_SLIGHT_FALL, _COLLAPSE = 0.1, 0.3
_MOSTLY = 0.6


def no_group(audited: AuditedStudy) -> Iterator[Finding]:
    study = audited.study
    if study.group is None and not study.independent_rows:
        # It is also the reason for each `check`, where no remedy is given.
        message = "No column names the plants, so claiming skill on new ones takes `group=` or `independent_rows=True`."
        yield Finding("no_group", "serious", message, HOW_TO_NAME_PLANTS, {"rows": len(study.y)})


def unnamed_plants(audited: AuditedStudy) -> Iterator[Finding]:
    study = audited.study
    unnamed = int(np.sum(~study.named))
    if unnamed:
        message = f"{unnamed} of {len(study.y)} rows have no {study.group!r}, so they are in no score."
        yield Finding("unnamed_plants", "note", message, "Fill in their plants, if you know them.", {"rows": unnamed})


def shared_plants(audited: AuditedStudy) -> Iterator[Finding]:
    """Holding out days, or single leaves, leaves each plant on both sides of a split.

    So may holding out plant 1 of each batch or tray apart, if those are really one plant that was measured again.
    """
    study, design = audited.study, audited.study.samples.design
    columns = plant_columns(design)
    if not (study.group and columns and audited.can_probe) or columns[0] == study.target.column:
        return
    column = columns[0]
    own_columns = design.columns("plant")
    changing = [name for name in design.numbered_within if design.role_of(name) in CHANGING]
    lasting = [name for name in columns if name not in changing]
    plants = numbered([pd.Series(split_groups(design.keys(name))) for name in lasting], design.plants >= 0)

    probe = audited.probe
    plants = plants[probe.rows]
    groups_per_plant = pd.Series(probe.task.plants).groupby(plants).nunique().drop(-1, errors="ignore")
    if len(groups_per_plant) < MIN_PLANTS or groups_per_plant.max() == 1:
        return
    by_group, by_plant = probe.score(probe.by_plant), probe.score_by(plants)
    if by_group - max(by_plant, 0) < max(_COLLAPSE, by_group / 3):
        return

    crossed = changing[0] if changing and study.group in (*own_columns, *changing) else study.group
    message = (
        f"The score rests on plants that are in more than one {crossed!r}. A simple linear model gets "
        f"{audited.metric} {by_group:.2f} as the rows were split, and {by_plant:.2f} when each {column!r} is held out."
    )
    if crossed in changing:
        remedy = (
            f"If the same plants were measured again, give `day={crossed!r}` and hold out the plants. "
            f"If each {crossed!r} has other plants, give `plant='{','.join([*changing, *own_columns])}'`."
        )
    else:
        remedy = f"Give `group={column!r}`."
    evidence = {"column": column, "by_group": round(by_group, 3), "by_plant": round(by_plant, 3)}
    yield Finding("shared_plants", "serious", message, remedy, evidence)


def random_split(audited: AuditedStudy) -> Iterator[Finding]:
    probe = audited.probe
    if len(np.unique(probe.task.plants)) == len(probe.rows):
        return
    by_plant = probe.score(probe.by_plant)
    at_random = probe.score_by(np.arange(len(probe.rows)))
    held_out = f"whole {plural(audited.noun)} are held out" if audited.study.group else "copies are kept together"
    message = (
        f"A simple linear model gets {audited.metric} {at_random:.2f} when rows are split at random, "
        f"and {by_plant:.2f} when {held_out}."
    )
    leaks = at_random - by_plant >= _SLIGHT_FALL
    if leaks:
        message += " The difference comes from recognising what it has already seen."
    remedy = "turgor's scores are of the second kind. Don't compare them with scores from a random split."
    evidence = {"metric": audited.metric, "random": round(at_random, 3), "by_plant": round(by_plant, 3)}
    yield Finding("random_split", "warning" if leaks else "note", message, remedy, evidence)


def look_alikes(audited: AuditedStudy) -> Iterator[Finding]:
    """Whether an input's nearest neighbour is mostly of its own plant."""
    if not audited.study.group:
        return
    plants = audited.probe.task.plants
    nearest = _nearest_neighbours(audited)
    same_plant = plants[nearest] == plants
    by_chance = np.mean(np.bincount(plants)[plants] - 1) / (len(plants) - 1)
    if same_plant.mean() < max(_MOSTLY, 2 * by_chance):
        return
    kind = audited.study.samples.kind
    evidence = {"same_plant": round(float(same_plant.mean()), 3), "by_chance": round(float(by_chance), 3)}
    message = (
        f"For {same_plant.mean():.0%} of the {kind}, the nearest neighbour has the same {audited.study.group!r} "
        f"(chance would give {by_chance:.0%})"
    )
    if audited.days:
        days = audited.days.values[audited.probe.rows]
        same_day_too = round(float(np.mean(same_plant & (days[nearest] == days))), 3)
        evidence["same_plant_and_day"] = same_day_too
        message += f", and for {same_day_too:.0%} the same day too"
    remedy = f"The data is worth fewer {kind} than it holds. Always keep `group=`, and add plants rather than repeats."
    yield Finding("look_alikes", "note", f"{message}.", remedy, evidence)


def _nearest_neighbours(audited: AuditedStudy) -> np.ndarray:
    """For each of the probe's rows, the other one that is most like it. A photo's layout counts as much as its look."""
    x = standardised(np.asarray(audited.probe.task.x))
    thumbnails = audited.inputs.thumbnails[audited.probe.rows].astype(float)
    if thumbnails.size:
        x = np.hstack([unit(x), unit(thumbnails - thumbnails.mean(axis=1, keepdims=True))])
    # Squared distances, less a term that is the same along each row.
    distances = (x**2).sum(axis=1) - 2 * x @ x.T
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1)
