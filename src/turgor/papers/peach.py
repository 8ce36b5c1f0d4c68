"""The peach paper's Table 3 on the user's photos, under its protocol and under ours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from turgor.core.errors import InputError, require_extra
from turgor.core.evaluation import METRIC_NAMES, Estimate
from turgor.core.samples import Samples
from turgor.core.study import Study
from turgor.core.task import Options
from turgor.core.wording import counted
from turgor.papers.journal import Journal, fingerprint
from turgor.papers.peach_runs import our_run, paper_run, paper_split
from turgor.papers.result import PROTOCOLS, Figures, Result, Table
from turgor.photos.recipe import PhotoRecipe
from turgor.training.study import design, task_for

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


def reproduce(
    samples: Samples,
    target: str | None,
    group: str | None,
    order: Sequence[str] | None,
    options: Options,
    methods: Sequence[str] = METHODS,
    fresh: bool = False,
) -> Result:
    require_extra("deep", "Reproducing the peach paper")
    if unknown := [method for method in methods if method not in METHODS]:
        raise InputError(f"The peach paper has no network {unknown[0]!r}. Choose from: {', '.join(METHODS)}.")
    if samples.kind != "photos":
        raise InputError("The peach paper is about photos, but the data holds spectra. Give `data=` labelled photos.")
    study = design(samples, target, group, order)
    if study.target.is_value:
        raise InputError(f"The peach paper predicts classes, but {study.target.column!r} is a value. Give `order=`.")
    causes = _causes(study, options.seed)
    chosen = {method: replace(options, method=method) for method in methods}
    sizes = [f"{method} at {_size_px(study, each)} px" for method, each in chosen.items()]

    journal, data = Journal(fresh), fingerprint(study)
    for method, each in chosen.items():
        for protocol, run in (("paper", paper_run), ("ours", our_run)):
            journal.run({"protocol": protocol, "method": method}, data, each, partial(run, study, each))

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
        *journal.notes(),
    ]
    return Result(
        title="HortNet417: water stress from photos",
        notes=notes,
        tables=[_side_by_side(journal, list(chosen), study.target.headline), _table_3(journal, list(chosen))],
        causes=causes,
        curves=[
            {"title": f"{run['method']}, {PROTOCOLS[run['protocol']]}", "points": run["curves"]} for run in journal.runs
        ],
        runs=[{name: value for name, value in run.items() if name != "curves"} for run in journal.runs],
    )


def _size_px(study: Study, options: Options) -> int:
    """Also finds out, before any training, whether the network's weights can be had."""
    try:
        recipe, _ = task_for(study, options)
    except InputError as error:
        raise InputError(f"{error} To leave {options.method} out, name the other networks with `methods=`.") from error
    assert isinstance(recipe, PhotoRecipe)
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


def _side_by_side(journal: Journal, methods: Sequence[str], headline: str) -> Table:
    name = METRIC_NAMES[headline]
    rows = [["network", "random split: accuracy", f"random: {name}"]]
    rows[0] += ["unseen plants: balanced accuracy", "unseen: accuracy", f"unseen: {name}"]
    for method in methods:
        paper, ours = journal.find(method=method)
        scores = ours["held_out"]["metrics"]
        rows.append(
            [method]
            + [f"{paper['test'][key]:.2f}" for key in ("accuracy", headline)]
            + [f"{Estimate(**scores[key])}" for key in ("balanced_accuracy", "accuracy", headline)]
        )
    return Table(title="Test scores under the two protocols, with 95% intervals over plants", rows=rows)


def _table_3(journal: Journal, methods: Sequence[str]) -> Table:
    accuracies, losses = (
        ["training %", "validation %", "test %", "eq. 6"],
        ["training loss", "validation loss", "test loss"],
    )
    rows = [["network", "source", "minutes", "epochs", *accuracies, *losses, "eq. 7"]]
    for method in methods:
        minutes, epochs, *published = TABLE_3[method]
        rows.append([method, "published, on peach", *_cells(minutes, epochs, published[:3], published[3:])])
        rows += [[method, PROTOCOLS[run["protocol"]], *_measured(run)] for run in journal.find(method=method)]
    return Table(title="The paper's Table 3. Equations 6 and 7 are training less validation", rows=rows)


def _measured(run: Figures) -> list[str]:
    parts = ("training", "validation", "test")
    return _cells(run["seconds"] / 60, run["epochs"], *([run[p][key] for p in parts] for key in ("accuracy", "loss")))


def _cells(minutes: float, epochs: float, accuracies: Sequence[float], losses: Sequence[float]) -> list[str]:
    percents = [f"{100 * value:.1f}" for value in (*accuracies, accuracies[0] - accuracies[1])]
    three = [*(f"{loss:.2f}" for loss in losses), "-"][:3]
    return [f"{minutes:.1f}", f"{epochs:.0f}", *percents, *three, f"{losses[0] - losses[1]:.2f}"]
