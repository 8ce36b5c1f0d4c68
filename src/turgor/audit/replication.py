"""Whether enough independent plants stand behind a score."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.probe import AuditedStudy, standardised
from turgor.core.finding import Finding, Severity
from turgor.core.vectors import unit
from turgor.core.wording import counted, plural
from turgor.design.study import Study
from turgor.stats.splits import assign_folds
from turgor.stats.summary import MIN_PLANTS

_CONCENTRATED = 0.8
_UNEVEN, _VERY_UNEVEN = 3, 8
_LEAK = 0.1
_MOSTLY = 0.6
_PARTS = 4
_DRAWS = 2
_RISING = 0.03
_SIGNAL = 0.15


def few_plants(audited: AuditedStudy) -> Iterator[Finding]:
    study, unit = audited.study, audited.noun
    column = ""
    if study.group:
        joined = study.samples.columns[study.group][study.named].nunique() > study.plant_count
        column = f" (column {study.group!r}{'; those that share a copied input count as one' * joined})"
    if study.plant_count < MIN_PLANTS:
        plants = counted(study.plant_count, unit)
        message = f"The data has {plants}{column}; a model needs {MIN_PLANTS} to be tuned and tested."
        remedy = "Measure more plants, or give `group=` another column."
        yield Finding("few_plants", "serious", message, remedy, {"plants": study.plant_count})
        return
    severity: Severity = "warning" if study.target.is_value or _can_be_tested(study) else "serious"
    for code, name in enumerate(study.target.classes):
        sizes = np.sort(np.unique(study.plants[study.named & (study.y == code)], return_counts=True)[1])
        total, top = int(np.sum(study.y == code)), int(sizes[-2:].sum())
        evidence = {"class": name, "plants": len(sizes), "samples": total, "on_two_plants": top}
        remedy = f"Measure the class {name!r} on more {plural(unit)}; more samples of the same ones won't help."
        if len(sizes) <= 2:
            verdict = "its score says little about other plants" if len(sizes) == 2 else "it is not validated"
            message = f"The class {name!r} rests on {counted(len(sizes), unit)}{column}, so {verdict}."
            yield Finding("few_plants", severity, message, remedy, evidence)
        elif top >= _CONCENTRATED * sizes.sum():
            message = (
                f"{top} of the {total} samples of the class {name!r} come from two {plural(unit)}{column}, "
                "so the model may know those two rather than the class."
            )
            yield Finding("few_plants", "warning", message, remedy, evidence)


def _can_be_tested(study: Study) -> bool:
    """Whether enough plants lie on each side of the irrigation line, or without one, in two of the classes."""
    stressed = [study.target.classes.index(name) for name in study.target.stressed_classes]
    sides = np.isin(study.y, stressed) if stressed else study.y
    plants = [len(np.unique(study.plants[study.named & (sides == side)])) for side in np.unique(sides)]
    return sum(count >= MIN_PLANTS for count in plants) >= 2


def imbalance(audited: AuditedStudy) -> Iterator[Finding]:
    classes = audited.study.target.classes
    if not classes:
        return
    counts = np.bincount(audited.study.y, minlength=len(classes))
    if (ratio := counts.max() / max(counts.min(), 1)) >= _UNEVEN:
        message = (
            f"The class {classes[counts.argmax()]!r} has {counts.max()} samples and {classes[counts.argmin()]!r} has "
            f"{counts.min()}, so always naming the first would be right {counts.max() / counts.sum():.0%} of the time."
        )
        remedy = f"Judge by {audited.metric} and by the rare class's sensitivity, not by accuracy. Don't copy rows."
        evidence = {"ratio": round(float(ratio), 1), "counts": dict(zip(classes, counts.tolist(), strict=True))}
        yield Finding("imbalance", "warning" if ratio >= _VERY_UNEVEN else "note", message, remedy, evidence)


def no_group(audited: AuditedStudy) -> Iterator[Finding]:
    study = audited.study
    if study.group is None:
        message = (
            "No column names the plants, so every row counts as a plant of its own. "
            "If a plant was measured more than once, the score is too high."
        )
        yield Finding("no_group", "warning", message, "Name the plant's column with `group=`.", {"rows": len(study.y)})
    elif unnamed := int(np.sum(~study.named)):
        message = f"{unnamed} of {len(study.y)} rows have no {study.group!r}, so they are in no score."
        yield Finding("unnamed_plants", "note", message, "Fill in their plants, if you know them.", {"rows": unnamed})


def random_split(audited: AuditedStudy) -> Iterator[Finding]:
    probe = audited.probe
    if len(np.unique(probe.task.plants)) == len(probe.rows):
        return
    by_plant = probe.score(probe.by_plant)
    at_random = probe.score_by(np.arange(len(probe.rows)))
    held_out = f"whole {plural(audited.noun)} are held out" if audited.study.group else "copies are kept together"
    message = (
        f"A quick probe model gets {audited.metric} {at_random:.2f} when rows are split at random, "
        f"and {by_plant:.2f} when {held_out}."
    )
    leaks = at_random - by_plant >= _LEAK
    if leaks:
        message += " The difference comes from recognising what it has already seen."
    remedy = "turgor's scores are of the second kind. Don't compare them with scores from a random split."
    evidence = {"metric": audited.metric, "random": round(at_random, 3), "by_plant": round(by_plant, 3)}
    yield Finding("random_split", "warning" if leaks else "note", message, remedy, evidence)


def look_alikes(audited: AuditedStudy) -> Iterator[Finding]:
    if not audited.study.group:
        return
    rows, plants, kind = audited.probe.rows, audited.probe.task.plants, audited.study.samples.kind
    x = standardised(np.asarray(audited.probe.task.x))
    if (layouts := audited.inputs.layouts[rows].astype(float)).size:
        x = np.hstack([unit(x), unit(layouts - layouts.mean(axis=1, keepdims=True))])
    distances = (x**2).sum(axis=1) - 2 * x @ x.T
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argmin(axis=1)
    same = plants[nearest] == plants
    by_chance = np.mean(np.bincount(plants)[plants] - 1) / (len(plants) - 1)
    if same.mean() < max(_MOSTLY, 2 * by_chance):
        return
    evidence = {"same_plant": round(float(same.mean()), 3), "by_chance": round(float(by_chance), 3)}
    message = (
        f"For {same.mean():.0%} of the {kind}, the nearest neighbour has the same {audited.study.group!r} "
        f"(chance would give {by_chance:.0%})"
    )
    if audited.days:
        days = audited.days.values[rows]
        evidence["same_plant_and_day"] = share = round(float(np.mean(same & (days[nearest] == days))), 3)
        message += f", and for {share:.0%} the same day too"
    remedy = f"The data is worth fewer {kind} than it holds. Always keep `group=`, and add plants rather than repeats."
    yield Finding("look_alikes", "note", f"{message}.", remedy, evidence)


def learning_curve(audited: AuditedStudy) -> Iterator[Finding]:
    probe, task = audited.probe, audited.probe.task
    parts = min(_PARTS, *(len(np.unique(task.plants[train])) for train, _ in probe.splits))
    if parts < 2:
        return
    # Each training set is dealt into parts of whole plants, with like shares of each class.
    dealt = [
        (train, assign_folds(task.y[train], task.plants[train], audited.seed, parts), test)
        for train, test in probe.splits
    ]
    curve = []
    for taken in range(1, parts + 1):
        starts = range(0, parts, parts // _DRAWS)
        draws = [[(train[(part + at) % parts < taken], test) for train, part, test in dealt] for at in starts]
        scores = [probe.by_plant] if taken == parts else map(probe.held_out, draws)
        plants = np.mean([len(np.unique(task.plants[train])) for draw in draws for train, _ in draw])
        curve.append({"plants": round(float(plants)), "score": round(float(np.mean([*map(probe.score, scores)])), 3)})

    whole, half = curve[-1]["score"], curve[(parts - 1) // 2]["score"]
    rising = whole >= _SIGNAL and whole - half >= _RISING
    if rising:
        remedy = (
            f"The second half of the {plural(audited.noun)} added {whole - half:.2f}, so measuring more should help."
        )
    elif whole >= _SIGNAL:
        remedy = "It has levelled off, so more plants would help mainly the intervals, and any class that has few."
    else:
        remedy = "The probe finds little signal at any size. Check the labels and measurements before adding plants."
    points = ", ".join(f"{point['score']:.2f} with {point['plants']}" for point in curve)
    message = f"By the number of training {plural(audited.noun)}, a quick probe model's {audited.metric} is {points}."
    yield Finding(
        "learning_curve", "note", message, remedy, {"metric": audited.metric, "curve": curve, "rising": rising}
    )
