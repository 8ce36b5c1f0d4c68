"""One run of each of the tomato study's protocols."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from turgor.core.study import Study
from turgor.core.task import Options, Task
from turgor.methods.forest import TREES
from turgor.methods.pls import components
from turgor.papers.result import Figures
from turgor.stats.splits import Split, folds
from turgor.training.compare import score_method
from turgor.training.study import task_for

TEST_SHARE = 0.2
TUNING_FOLDS = 10
# The authors' script runs 1,000. The training rows are learnt by heart long before.
SCRIPT_EPOCHS = 200


def split_within_classes(y: np.ndarray, seed: int) -> Split:
    """The paper's 80/20 split, which takes no notice of copies."""
    rng = np.random.default_rng(seed)
    shuffled = (rng.permutation(np.flatnonzero(y == code)) for code in np.unique(y))
    test = np.sort(np.concatenate([rows[: max(1, round(TEST_SHARE * len(rows)))] for rows in shuffled]))
    return np.setdiff1d(np.arange(len(y)), test), test


def paper_run(study: Study, options: Options) -> Figures:
    """Confusion counts for the training rows as tuning held them out, the test rows, and those of them with no copy."""
    task = replace(task_for(study, options)[1], plants=np.arange(len(study.y)))
    train, test = split_within_classes(task.y, options.seed)
    held_out, scores, curves = _tuned(task[train], np.asarray(task.x[test]))
    new = ~np.isin(study.copies[test], study.copies[train])
    return {
        "training": _counts(task.y[train], held_out.argmax(axis=1)),
        "test": _counts(task.y[test], scores.argmax(axis=1)),
        "test_without_copies": _counts(task.y[test[new]], scores[new].argmax(axis=1)),
        "curves": curves,
    }


def script_run(study: Study, options: Options) -> Figures:
    """1D-SP-Net as the authors' script trains it, with the test rows choosing the epoch."""
    from turgor.nets.spectral import fit_splits

    task = task_for(study, replace(options, schedule="paper", epochs=options.epochs or SCRIPT_EPOCHS))[1]
    details = fit_splits(task, [split_within_classes(task.y, options.seed)]).details
    accuracies = [point["validation_accuracy"] for point in details["curves"]]
    return {
        "chosen": accuracies[details["best_epoch"] - 1],
        "last": accuracies[-1],
        "highest": max(accuracies),
    } | details


def our_run(study: Study, options: Options, ratio: int | None) -> Figures:
    """Nested cross-validation with copies kept together, as in `turgor compare`."""
    entry, _ = score_method(study, task_for(study, options)[1], ratio)
    return {"test": np.ravel(entry.held_out.confusion).tolist(), "mcc": entry.held_out.metrics["mcc"]}


def _tuned(task: Task, new: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[dict[str, float]]]:
    """Held-out scores of the training rows, scores of `new`, and any learning curves.

    PLS-DA and the forest are as plain as the paper's: no preprocessing, class weights or calibration.
    """
    x, y, seed = np.asarray(task.x), task.columns(), task.options.seed
    splits = list(folds(task.y, task.plants, seed, TUNING_FOLDS))
    if task.options.method == "forest":
        forest = RandomForestClassifier(TREES, oob_score=True, random_state=seed).fit(x, task.y)
        return forest.oob_decision_function_, forest.predict_proba(new), []
    if task.options.method == "plsda":
        paths = [components(x[train], y[train], np.ones(len(train))).path(x[test]) for train, test in splits]
        held_out = np.hstack(paths)[:, np.argsort(np.concatenate([test for _, test in splits]))]
        best = ((held_out - y) ** 2).sum(axis=(1, 2)).argmin()
        return held_out[best], components(x, y, np.ones(len(x))).path(new)[best], []
    from turgor.nets.spectral import fit_splits

    fit = fit_splits(task, splits)
    return fit.held_out, fit.scores(new), fit.details["curves"]


def _counts(truth: np.ndarray, predicted: np.ndarray) -> list[int]:
    """True negatives, false positives, false negatives and true positives."""
    return np.bincount(2 * truth + predicted, minlength=4).tolist()
