"""The peach paper's Table 3 on the user's photos, under its protocol and under ours."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.calibration import softmax
from turgor.core.errors import InputError, require_extra
from turgor.core.finding import HOW_TO_NAME_PLANTS
from turgor.core.progress import OnProgress, reporting, track
from turgor.core.target import Target
from turgor.core.task import Options
from turgor.core.wording import counted
from turgor.design.choices import Choices, Where
from turgor.design.study import Study
from turgor.methods.registry import choose_methods
from turgor.stats.metrics import headline
from turgor.steps.compare import TRAINING_ROWS, score_method
from turgor.steps.reproduce.peach_tables import TABLE_3, side_by_side, table_3
from turgor.steps.reproduce.reproduction import PROTOCOLS, Figures, Reproduction, Runs, fingerprint
from turgor.training.data import gather
from turgor.training.study import make_study, task_for

METHODS = tuple(TABLE_3)
TEST_PER_CLASS = 100
VALIDATION_SHARE = 0.3
# Where the paper's 100 would take too much of the rarest class.
_MOST_FOR_TEST = 0.25


def reproduce_peach(
    *data: Any,
    target: Any = None,
    group: Any = None,
    order: Sequence[str] | None = None,
    labels: str | Path | None = None,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    independent_rows: bool = False,
    methods: Sequence[str] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    width: float = 1.0,
    size_px: int | None = None,
    schedule: str = "auto",
    weights: str | Path | None = None,
    random_start: bool = False,
    fresh: bool = False,
    progress: OnProgress | None = None,
) -> Reproduction:
    """Run the HortNet417 paper's Table 3 on your photos, since its own are not public. It resumes if interrupted.

    Args:
        *data: Labelled photos, as for `train`.
        target: The column of classes, or a class for each photo.
        group: The column that names the plants, or a name for each photo.
        order: The classes, from least to most stressed.
        labels: A sheet of labels to join by plant and day.
        plant: The plant column to join `labels` on.
        plant_pattern: A regular expression that finds the plant in a name.
        day: The day column to join `labels` on.
        day_pattern: A regular expression that finds the day in a name.
        date_order: How to read 7/8/21: "dmy", "mdy" or "ymd".
        in_year: The year of dates that are written without one.
        where: Use only the photos that meet this condition, or all of a list: `"tree!=7"` or `"date>=2024-07-01"`.
        independent_rows: States that each photo is of another plant. With no column of plants, it takes this or
            `group` for our protocol to claim skill on new plants.
        methods: The networks to run. By default, all eight of the paper's.
        seed: The same data and seed give the same figures.
        epochs: The most epochs for each network.
        width: Scales HortNet417's channels.
        size_px: The size of the photos that the networks take.
        schedule: "paper" trains by the published recipe.
        weights: A file of pretrained weights.
        random_start: Start without pretrained weights.
        fresh: Run everything again, even what was finished earlier.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        A `Reproduction`, with `tables`, `causes`, `to_frame()` and `plot()`. `turgor.report` writes it as a page.

    Example:
        >>> result = turgor.reproduce_peach("photos.csv", group="tree", methods=["hortnet417"], width=0.25, size_px=128)
        >>> turgor.report(result, "peach.html")
    """
    require_extra("deep", "Reproducing the peach paper")
    if isinstance(methods, str):
        methods = [methods]
    methods = methods or METHODS
    for method in methods:
        if method not in METHODS:
            raise InputError(f"The peach paper has no network {method!r}. Choose from: {', '.join(METHODS)}.")
    options = Options(
        seed=seed,
        epochs=epochs,
        width=width,
        size_px=size_px,
        schedule=schedule,
        weights=Path(weights) if weights else None,
        random_start=random_start,
    )
    choose_methods("photos", methods, options)
    with reporting(progress):
        choices = Choices(
            plant=plant,
            plant_pattern=plant_pattern,
            day=day,
            day_pattern=day_pattern,
            date_order=date_order,
            in_year=in_year,
            where=where,
        )
        samples, target, group = gather(data, choices, target=target, group=group, labels=labels)
        if samples.kind != "photos":
            raise InputError("The peach paper is about photos, but the data holds spectra. Give it labelled photos.")
        study = make_study(samples, target, group, order, independent_rows=independent_rows)
        if study.target.is_value:
            raise InputError(
                f"The peach paper predicts classes, but {study.target.column!r} is a value. Give `order=`."
            )
        return _reproduce(study, options, list(dict.fromkeys(methods)), fresh)


def _reproduce(study: Study, options: Options, methods: Sequence[str], fresh: bool) -> Reproduction:
    # These two can refuse the data or a network, so they come before any training.
    causes = _causes(study, options.seed)
    notes = _notes(study, options, methods)

    runs = Runs(fresh)
    data = fingerprint(study)
    for method in track(methods, "Networks"):
        own_options = replace(options, method=method)
        for protocol, run in (("paper", paper_run), ("ours", our_run)):
            runs.add({"protocol": protocol, "method": method}, data, own_options, partial(run, study, own_options))
    return Reproduction(
        paper="peach",
        title="HortNet417: water stress from photos",
        notes=notes + runs.notes(),
        tables=[side_by_side(runs, methods, study.target.headline), table_3(runs, methods)],
        causes=causes,
        curves=[
            {"title": f"{run['method']}, {PROTOCOLS[run['protocol']]}", "points": run["curves"]}
            for run in runs.finished
        ],
        runs=runs.without_curves(),
    )


def _notes(study: Study, options: Options, methods: Sequence[str]) -> list[str]:
    sizes = [f"{method} at {_size_px(study, replace(options, method=method))} px" for method in methods]
    settings = [f"the {options.schedule!r} schedule"]
    if options.epochs:
        settings.append(f"at most {counted(options.epochs, 'epoch')}")
    if "hortnet417" in methods:
        settings.append(f"HortNet417 at width {options.width:g}")
    if options.random_start:
        settings.append("no pretrained weights")
    training, validation, test = paper_split(study, options.seed)
    return [
        f"These are not the paper's photos, which are not public: they are your {len(study.y)}, in "
        f"{study.target.width} classes. The published rows are there for orientation, and can't be matched or refuted.",
        f"Run: {', '.join(sizes)}; {', '.join(settings)}.",
        f"The paper's protocol: {len(test)} test photos, as many of each class, and the rest split at random into "
        f"{len(training)} for training and {len(validation)} for validation.",
        "Our protocol: cross-validation by plant, with near-identical photos in one fold. Each fold stops early and "
        "calibrates on some of its training plants, which are its validation set. Minutes are those of one fold.",
    ]


def paper_split(study: Study, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, validation and test rows: as many test photos of each class, and the rest 70/30, all at random."""
    rng = np.random.default_rng(seed)
    counts = np.bincount(study.y)
    per_class = min(TEST_PER_CLASS, int(_MOST_FOR_TEST * counts.min()))
    if not per_class:
        raise InputError(
            f"The class {study.target.classes[counts.argmin()]!r} has {counts.min()} photos, too few for a balanced "
            f"test set. Give at least {1 / _MOST_FOR_TEST:.0f} of each class."
        )
    by_class = [rng.permutation(np.flatnonzero(study.y == code)) for code in range(len(counts))]
    test = np.concatenate([rows[:per_class] for rows in by_class])
    rest = rng.permutation(np.setdiff1d(np.arange(len(study.y)), test))
    validation, training = np.split(rest, [round(VALIDATION_SHARE * len(rest))])
    return np.sort(training), np.sort(validation), np.sort(test)


def paper_run(study: Study, options: Options) -> Figures:
    """As in the paper, the likeliest class is the prediction, without calibration."""
    from turgor.nets.photo import fit_split

    _, task = task_for(study, options)
    training, validation, test = paper_split(study, options.seed)
    seen = np.concatenate([training, validation])
    start = time.perf_counter()
    fit = fit_split(task[seen], (np.arange(len(training)), np.arange(len(training), len(seen))))
    seconds = time.perf_counter() - start
    sample = np.random.default_rng(0).permutation(training)[:TRAINING_ROWS]
    return {
        "seconds": seconds,
        "epochs": fit.details["epochs"],
        "training": _figures(fit.scores(task.x[sample]), task.y[sample], task.target),
        "validation": _figures(fit.held_out[len(training) :], task.y[validation], task.target),
        "test": _figures(fit.scores(task.x[test]), task.y[test], task.target),
        "curves": fit.details["curves"],
    }


def our_run(study: Study, options: Options) -> Figures:
    """Nested cross-validation by plant, as in `turgor compare`."""
    _, task = task_for(study, options)
    entry, _ = score_method(study, task)
    held_out = entry.held_out
    if not study.group and not study.independent_rows:  # one plant's photos may lie on both sides of a split
        held_out = replace(held_out, skill=False, same_plants=True)
    return {
        "seconds": entry.seconds,
        "epochs": entry.epochs,
        "training": entry.training,
        "validation": entry.tuning,
        "test": {name: estimate.value for name, estimate in held_out.metrics.items()} | {"loss": entry.held_out_loss},
        "curves": entry.curves,
        "held_out": held_out,
    }


def _figures(scores: np.ndarray, truth: np.ndarray, target: Target) -> dict[str, float]:
    predicted = scores.argmax(axis=1)
    probability_of_truth = softmax(scores)[np.arange(len(truth)), truth]
    return {
        "accuracy": float(np.mean(predicted == truth)),
        "loss": float(-np.log(probability_of_truth.clip(1e-12)).mean()),
        target.headline: headline(truth, predicted, target),
    }


def _size_px(study: Study, options: Options) -> int:
    """Also finds out, before any training, whether the network's weights can be had."""
    try:
        recipe: Any = task_for(study, options)[0]
    except InputError as error:
        raise InputError(f"{error} To leave {options.method} out, name the other networks with `methods=`.") from error
    return recipe.size_px


def _causes(study: Study, seed: int) -> list[str]:
    training, _, test = paper_split(study, seed)
    plants = np.isin(study.plants[test], study.plants[training]).mean()
    copies = np.isin(study.copies[test], study.copies[training]).mean()
    if study.group:
        leak = (
            f"Known plants. Under the paper's protocol {plants:.0%} of the test photos show a plant that is also in "
            "training, so a network can score by recognising it. Under ours none do."
        )
    elif study.independent_rows:
        leak = "Known plants. Each photo is said to be of another plant, so neither protocol tests on a known one."
    else:
        leak = (
            "No column names the plants, so ours can only keep copies together, and may flatter too. "
            f"{HOW_TO_NAME_PLANTS}"
        )
    return [
        leak,
        f"Copies. Under the paper's protocol {copies:.0%} of the test photos have a near-identical one in training.",
        "The mix of classes. The paper's test set is balanced and ours holds every photo, so its accuracy is to be "
        "compared with our balanced accuracy.",
    ]
