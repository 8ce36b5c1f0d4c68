"""One run of each of the peach study's protocols. Both give the same figures."""

import time

import numpy as np

from turgor.core.calibration import softmax
from turgor.core.errors import InputError
from turgor.core.study import Study
from turgor.core.target import Target
from turgor.core.task import Options
from turgor.papers.result import Figures
from turgor.stats.metrics import headline
from turgor.training.compare import TRAINING_ROWS, score_method
from turgor.training.study import task_for

TEST_PER_CLASS = 100
VALIDATION_SHARE = 0.3
# Where the paper's 100 would take too much of the rarest class.
_MOST_FOR_TEST = 0.25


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
