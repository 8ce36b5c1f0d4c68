"""Are there enough plants behind each class?"""

from collections.abc import Iterator

import numpy as np

from turgor.audit.trial import Trial
from turgor.core.finding import Finding
from turgor.core.wording import counted
from turgor.stats.evaluation import MIN_PLANTS

_CONCENTRATED = 0.8
_UNEVEN, _VERY_UNEVEN = 3, 8


def few_plants(trial: Trial) -> Iterator[Finding]:
    study, unit = trial.study, "plant" if trial.study.group else "distinct sample"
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
    for code, name in enumerate(study.target.classes):
        sizes = np.sort(np.unique(study.plants[study.named & (study.y == code)], return_counts=True)[1])
        total, top = int(np.sum(study.y == code)), int(sizes[-2:].sum())
        evidence = {"class": name, "plants": len(sizes), "samples": total, "on_two_plants": top}
        remedy = f"Measure more plants of the class {name!r}; more samples of the same plants won't help."
        if len(sizes) <= 2:
            verdict = "its score says little about other plants" if len(sizes) == 2 else "it is not validated"
            message = f"The class {name!r} rests on {counted(len(sizes), unit)}{column}, so {verdict}."
            yield Finding("few_plants", "serious", message, remedy, evidence)
        elif top >= _CONCENTRATED * sizes.sum():
            message = (
                f"{top} of the {total} samples of the class {name!r} come from two {unit}s{column}, "
                "so the model may know those two rather than the class."
            )
            yield Finding("few_plants", "warning", message, remedy, evidence)


def imbalance(trial: Trial) -> Iterator[Finding]:
    classes = trial.study.target.classes
    if not classes:
        return
    counts = np.bincount(trial.study.y, minlength=len(classes))
    if (ratio := counts.max() / max(counts.min(), 1)) >= _UNEVEN:
        message = (
            f"The class {classes[counts.argmax()]!r} has {counts.max()} samples and {classes[counts.argmin()]!r} has "
            f"{counts.min()}, so always naming the first would be right {counts.max() / counts.sum():.0%} of the time."
        )
        remedy = f"Judge by {trial.metric} and by the rare class's sensitivity, not by accuracy. Don't copy rows."
        evidence = {"ratio": round(float(ratio), 1), "counts": dict(zip(classes, counts.tolist(), strict=True))}
        yield Finding("imbalance", "warning" if ratio >= _VERY_UNEVEN else "note", message, remedy, evidence)


def no_group(trial: Trial) -> Iterator[Finding]:
    study = trial.study
    if study.group is None:
        message = (
            "No column names the plants, so every row counts as a plant of its own. "
            "If a plant was measured more than once, the score is too high."
        )
        yield Finding("no_group", "warning", message, "Name the plant's column with `group=`.", {"rows": len(study.y)})
    elif unnamed := int(np.sum(~study.named)):
        message = f"{unnamed} of {len(study.y)} rows have no {study.group!r}, so they are in no score."
        yield Finding("unnamed_plants", "note", message, "Fill in their plants, if you know them.", {"rows": unnamed})
