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
from turgor.core.progress import OnProgress, reporting, track
from turgor.core.samples import Samples
from turgor.core.target import Target
from turgor.core.task import Options
from turgor.core.wording import counted
from turgor.design.choices import Choices, Where
from turgor.design.study import Study
from turgor.methods.registry import choose_methods
from turgor.stats.evaluation import METRIC_NAMES, Estimate
from turgor.stats.metrics import headline
from turgor.steps.compare import TRAINING_ROWS, score_method
from turgor.steps.reproduce.reproduction import PROTOCOLS, Figures, Reproduction, Runs, TitledRows, fingerprint
from turgor.training.data import gather
from turgor.training.study import make_study, task_for

# Minutes, epochs; training, validation and test accuracy; training and validation loss. The paper prints the losses
# times 100; GoogLeNet's two are as printed, though too low for its accuracy.
TABLE_3 = {
    "hortnet417": (213, 36, 0.9077, 0.9052, 0.93, 0.21, 0.20),
    "nasnet-mobile": (225.58, 25, 0.985, 0.961, 0.968, 0.03, 0.11),
    "resnet50": (26.35, 25, 0.9885, 0.9456, 0.94, 0.04, 0.16),
    "xception": (29.23, 24, 1.0, 0.9618, 0.972, 0.02, 0.11),
    "shufflenet": (23.18, 22, 1.0, 0.926, 0.936, 0.03, 0.21),
    "squeezenet": (6.54, 27, 0.5885, 0.5916, 0.62, 0.89, 0.87),
    "googlenet": (1.31, 3, 0.2885, 0.3008, 0.20, 0.155, 0.152),
    "mobilenetv2": (19.3, 26, 1.0, 0.9413, 0.954, 0.02, 0.20),
}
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
    methods = [methods] if isinstance(methods, str) else methods or METHODS
    if unknown := [method for method in methods if method not in METHODS]:
        raise InputError(f"The peach paper has no network {unknown[0]!r}. Choose from: {', '.join(METHODS)}.")
    options = Options("auto", seed, epochs, width, size_px, schedule, Path(weights) if weights else None, random_start)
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
        return _reproduce(_study(samples, target, group, order), options, methods, fresh)


def _study(samples: Samples, target: str | None, group: str | None, order: Sequence[str] | None) -> Study:
    if samples.kind != "photos":
        raise InputError("The peach paper is about photos, but the data holds spectra. Give it labelled photos.")
    study = make_study(samples, target, group, order)
    if study.target.is_value:
        raise InputError(f"The peach paper predicts classes, but {study.target.column!r} is a value. Give `order=`.")
    return study


def _reproduce(study: Study, options: Options, methods: Sequence[str], fresh: bool) -> Reproduction:
    causes = _causes(study, options.seed)
    chosen = {method: replace(options, method=method) for method in methods}
    sizes = [f"{method} at {_size_px(study, each)} px" for method, each in chosen.items()]

    runs, data = Runs(fresh), fingerprint(study)
    for method, each in track(chosen.items(), "Networks"):
        for protocol, run in (("paper", paper_run), ("ours", our_run)):
            runs.add({"protocol": protocol, "method": method}, data, each, partial(run, study, each))

    training, validation, test = map(len, paper_split(study, options.seed))
    settings = [f"the {options.schedule!r} schedule"]
    settings += [f"at most {counted(options.epochs, 'epoch')}"] if options.epochs else []
    settings += [f"HortNet417 at width {options.width:g}"] if "hortnet417" in chosen else []
    settings += ["no pretrained weights"] if options.random_start else []
    notes = [
        f"These are not the paper's photos, which are not public: they are your {len(study.y)}, in "
        f"{study.target.width} classes. The published rows are there for orientation, and can't be matched or refuted.",
        f"Run: {', '.join(sizes)}; {', '.join(settings)}.",
        f"The paper's protocol: {test} test photos, as many of each class, and the rest split at random into "
        f"{training} for training and {validation} for validation.",
        "Our protocol: cross-validation by plant, with near-identical photos in one fold. Each fold stops early and "
        "calibrates on some of its training plants, which are its validation set. Minutes are those of one fold.",
        *runs.notes(),
    ]
    return Reproduction(
        paper="peach",
        title="HortNet417: water stress from photos",
        notes=notes,
        tables=[_side_by_side(runs, list(chosen), study.target.headline), _table_3(runs, list(chosen))],
        causes=causes,
        curves=[
            {"title": f"{run['method']}, {PROTOCOLS[run['protocol']]}", "points": run["curves"]}
            for run in runs.finished
        ],
        runs=runs.without_curves(),
    )


def paper_split(study: Study, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, validation and test rows: as many test photos of each class, and the rest 70/30, all at random."""
    rng, counts = np.random.default_rng(seed), np.bincount(study.y)
    each = min(TEST_PER_CLASS, int(_MOST_FOR_TEST * counts.min()))
    if not each:
        raise InputError(
            f"The class {study.target.classes[counts.argmin()]!r} has {counts.min()} photos, too few for a balanced "
            f"test set. Give at least {1 / _MOST_FOR_TEST:.0f} of each class."
        )
    test = np.concatenate([rng.permutation(np.flatnonzero(study.y == code))[:each] for code in range(len(counts))])
    rest = rng.permutation(np.setdiff1d(np.arange(len(study.y)), test))
    validation, training = np.split(rest, [round(VALIDATION_SHARE * len(rest))])
    return np.sort(training), np.sort(validation), np.sort(test)


def paper_run(study: Study, options: Options) -> Figures:
    """As in the paper, the likeliest class is the prediction, without calibration."""
    from turgor.nets.photo import fit_split

    task, (training, validation, test) = task_for(study, options)[1], paper_split(study, options.seed)
    seen, start = np.concatenate([training, validation]), time.perf_counter()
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
    entry, _ = score_method(study, task_for(study, options)[1])
    scores = entry.held_out.metrics
    return {
        "seconds": entry.seconds,
        "epochs": entry.epochs,
        "training": entry.training,
        "validation": entry.tuning,
        "test": {name: estimate.value for name, estimate in scores.items()} | {"loss": entry.held_out_loss},
        "curves": entry.curves,
        "held_out": entry.held_out,
    }


def _figures(scores: np.ndarray, truth: np.ndarray, target: Target) -> dict[str, float]:
    predicted, chances = scores.argmax(axis=1), softmax(scores)[np.arange(len(truth)), truth]
    return {
        "accuracy": float(np.mean(predicted == truth)),
        "loss": float(-np.log(chances.clip(1e-12)).mean()),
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
    plants, copies = (np.isin(codes[test], codes[training]).mean() for codes in (study.plants, study.copies))
    if study.group:
        leak = (
            f"Known plants. Under the paper's protocol {plants:.0%} of the test photos show a plant that is also in "
            "training, so a network can score by recognising it. Under ours none do."
        )
    else:
        leak = "No column names the plants, so ours can only keep copies together, and may flatter too. Give `group=`."
    return [
        leak,
        f"Copies. Under the paper's protocol {copies:.0%} of the test photos have a near-identical one in training.",
        "The mix of classes. The paper's test set is balanced and ours holds every photo, so its accuracy is to be "
        "compared with our balanced accuracy.",
    ]


def _side_by_side(runs: Runs, methods: Sequence[str], headline: str) -> TitledRows:
    name = METRIC_NAMES[headline]
    rows = [["network", "random split: accuracy", f"random: {name}"]]
    rows[0] += ["unseen plants: balanced accuracy", "unseen: accuracy", f"unseen: {name}"]
    for method in methods:
        paper, ours = runs.find(method=method)
        scores = ours["held_out"]["metrics"]
        rows.append(
            [method]
            + [f"{paper['test'][key]:.2f}" for key in ("accuracy", headline)]
            + [Estimate(**scores[key]).cell() for key in ("balanced_accuracy", "accuracy", headline)]
        )
    return TitledRows(title="Test scores under the two protocols, with 95% intervals over plants", rows=rows)


def _table_3(runs: Runs, methods: Sequence[str]) -> TitledRows:
    accuracies, losses = (
        ["training %", "validation %", "test %", "eq. 6"],
        ["training loss", "validation loss", "test loss"],
    )
    rows = [["network", "source", "minutes", "epochs", *accuracies, *losses, "eq. 7"]]
    for method in methods:
        minutes, epochs, *published = TABLE_3[method]
        rows.append([method, "published, on peach", *_cells(minutes, epochs, published[:3], published[3:])])
        rows += [[method, PROTOCOLS[run["protocol"]], *_measured(run)] for run in runs.find(method=method)]
    return TitledRows(title="The paper's Table 3. Equations 6 and 7 are training less validation", rows=rows)


def _measured(run: Figures) -> list[str]:
    parts = ("training", "validation", "test")
    return _cells(run["seconds"] / 60, run["epochs"], *([run[p][key] for p in parts] for key in ("accuracy", "loss")))


def _cells(minutes: float, epochs: float, accuracies: Sequence[float], losses: Sequence[float]) -> list[str]:
    percents = [f"{100 * value:.1f}" for value in (*accuracies, accuracies[0] - accuracies[1])]
    three = [*(f"{loss:.2f}" for loss in losses), "-"][:3]
    return [f"{minutes:.1f}", f"{epochs:.0f}", *percents, *three, f"{losses[0] - losses[1]:.2f}"]
