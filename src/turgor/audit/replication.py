"""Whether enough independent plants stand behind a score."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.probe import AuditedStudy, Probe
from turgor.core.finding import Finding, Severity
from turgor.core.wording import counted, plural
from turgor.design.study import Study
from turgor.stats.splits import assign_folds
from turgor.stats.summary import MIN_PLANTS

_SHARE_ON_TWO_PLANTS = 0.8
_UNEVEN, _VERY_UNEVEN = 3, 8
_CURVE_POINTS = 4
_DRAWS_PER_POINT = 2
# Scores, as MCC, kappa or R2.
_SOME_SIGNAL, _SOME_GAIN = 0.15, 0.03


def few_plants(audited: AuditedStudy) -> Iterator[Finding]:
    study, noun = audited.study, audited.noun
    source = _how_plants_were_counted(study)
    if study.plant_count < MIN_PLANTS:
        plants = counted(study.plant_count, noun)
        message = f"The data has {plants}{source}; a model needs {MIN_PLANTS} to be tuned and tested."
        remedy = "Measure more plants, or give `group=` another column."
        yield Finding("few_plants", "serious", message, remedy, {"plants": study.plant_count})
        return
    for code, name in enumerate(study.target.classes):
        rows_per_plant = np.sort(np.unique(study.plants[study.named & (study.y == code)], return_counts=True)[1])
        count = len(rows_per_plant)
        samples = int(np.sum(study.y == code))
        on_two_plants = int(rows_per_plant[-2:].sum())
        evidence = {"class": name, "plants": count, "samples": samples, "on_two_plants": on_two_plants}
        remedy = f"Measure the class {name!r} on more {plural(noun)}; more samples of the same ones won't help."
        if count <= 2:
            severity: Severity = "warning" if _can_be_tested(study) else "serious"
            verdict = "its score says little about other plants" if count == 2 else "it is not validated"
            message = f"The class {name!r} rests on {counted(count, noun)}{source}, so {verdict}."
            yield Finding("few_plants", severity, message, remedy, evidence)
        elif on_two_plants >= _SHARE_ON_TWO_PLANTS * rows_per_plant.sum():
            message = (
                f"{on_two_plants} of the {samples} samples of the class {name!r} come from two {plural(noun)}{source}, "
                "so the model may know those two rather than the class."
            )
            yield Finding("few_plants", "warning", message, remedy, evidence)


def _how_plants_were_counted(study: Study) -> str:
    """A remark in brackets, to follow a number of plants."""
    if not study.group:
        return ""
    if study.group_names[study.named].nunique() > study.plant_count:
        return f" (column {study.group!r}; those that share a copied input count as one)"
    return f" (column {study.group!r})"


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
    ratio = counts.max() / max(counts.min(), 1)
    if ratio >= _UNEVEN:
        message = (
            f"The class {classes[counts.argmax()]!r} has {counts.max()} samples and {classes[counts.argmin()]!r} has "
            f"{counts.min()}, so always naming the first would be right {counts.max() / counts.sum():.0%} of the time."
        )
        remedy = f"Judge by {audited.metric} and by the rare class's sensitivity, not by accuracy. Don't copy rows."
        evidence = {"ratio": round(float(ratio), 1), "counts": dict(zip(classes, counts.tolist(), strict=True))}
        yield Finding("imbalance", "warning" if ratio >= _VERY_UNEVEN else "note", message, remedy, evidence)


def learning_curve(audited: AuditedStudy) -> Iterator[Finding]:
    curve = _scores_by_training_size(audited.probe, audited.seed)
    if not curve:
        return
    plants = plural(audited.noun)
    with_all = curve[-1]["score"]
    halfway = curve[(len(curve) - 1) // 2]
    gain = with_all - halfway["score"]
    rising = with_all >= _SOME_SIGNAL and gain >= _SOME_GAIN
    if rising:
        remedy = (
            f"Going from {halfway['plants']} to {curve[-1]['plants']} {plants} raised it by {gain:.2f}, "
            "so measuring more should help."
        )
    elif with_all >= _SOME_SIGNAL:
        remedy = "It has levelled off, so more plants would help mainly the intervals, and any class that has few."
    else:
        remedy = "That model finds little signal at any size. Check the labels and measurements before adding plants."
    points = ", ".join(f"{point['score']:.2f} with {point['plants']}" for point in curve)
    message = f"By the number of training {plants}, a simple linear model's {audited.metric} is {points}."
    evidence = {"metric": audited.metric, "curve": curve, "rising": rising}
    yield Finding("learning_curve", "note", message, remedy, evidence)


def _scores_by_training_size(probe: Probe, seed: int) -> list[dict[str, float]]:
    """The probe's mean `score` when it is trained on a quarter of each fold's `plants`, on half, and so on."""
    y, plants = probe.task.y, probe.task.plants
    parts = min(_CURVE_POINTS, *(len(np.unique(plants[train])) for train, _ in probe.splits))
    if parts < 2:
        return []
    # Each training set is cut into parts of whole plants, with like shares of each class.
    part_of = [assign_folds(y[train], plants[train], seed, parts) for train, _ in probe.splits]
    curve = []
    for parts_taken in range(1, parts + 1):
        scores, sizes = [], []
        for shift in range(0, parts, parts // _DRAWS_PER_POINT):
            splits = [
                (train[(part + shift) % parts < parts_taken], test)
                for (train, test), part in zip(probe.splits, part_of, strict=True)
            ]
            held_out = probe.by_plant if parts_taken == parts else probe.held_out(splits)
            scores.append(probe.score(held_out))
            sizes += [len(np.unique(plants[train])) for train, _ in splits]
        curve.append({"plants": round(float(np.mean(sizes))), "score": round(float(np.mean(scores)), 3)})
    return curve
