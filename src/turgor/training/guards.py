"""Setting a model's guard from held-out plants."""

import numpy as np

from turgor.core.modality import Kind, Measures, modality_of
from turgor.core.progress import track
from turgor.core.samples import Photos
from turgor.core.study import Study
from turgor.core.task import Fit, Task
from turgor.core.threads import in_threads
from turgor.core.vectors import unit
from turgor.model.guard import (
    BASIS,
    CENTRES,
    Guard,
    Limit,
    first_reasons,
    impossible,
    impossible_lines,
    novelty,
    stored_references,
)
from turgor.model.guard_screen import screen, strata
from turgor.model.manifest import Recipe
from turgor.model.model import Model
from turgor.photos.quality import photo_measures, quality
from turgor.photos.recipe import PhotoRecipe
from turgor.stats.splits import FOLDS, folds

Arrays = dict[str, np.ndarray]

MAX_ROWS = {"spectra": 3000, "photos": 1000}
MAX_CENTRES = 256
_ROWS_PER_CENTRE = 3
_BASIS_SIZE = 20
_USUAL = 0.98


def fit_guard(study: Study, recipe: Recipe, task: Task, fit: Fit) -> tuple[Guard, Arrays]:
    kind, rows = study.samples.kind, _sample(study.y, MAX_ROWS[study.samples.kind])
    inputs = study.samples.inputs[rows]
    if isinstance(inputs, Photos):
        assert isinstance(recipe, PhotoRecipe) and fit.embed
        qualities = in_threads(lambda photo: quality(recipe.prepare(photo)), inputs.sources)
        measures = photo_measures(list(track(qualities, "Setting the guards", len(rows))))
        shape = modality_of(kind).shapes(fit.embed(task.x[rows]))
    else:
        measures, shape = study.samples.modality.measure(inputs.values), modality_of(kind).shapes(inputs.values)
    # A network that was tuned on a photo finds it more familiar than it will find a new one.
    unseen = np.isfinite(fit.held_out[rows]).all(axis=1) | (not isinstance(task.x, Photos))
    lines = impossible_lines(kind, measures)
    return _calibrate(kind, measures, shape, study.y[rows], _strangers(study)[rows], unseen, lines, shape[:0])


def widen_guard(model: Model, prepared: np.ndarray, embeddings: np.ndarray, plants: np.ndarray) -> tuple[Guard, Arrays]:
    """The model's guard, made to accept a new site's inputs too. The arrays replace the model's of the same names.

    `embeddings` is the network's output of that name for photos, and `prepared` itself for spectra.
    """
    kind, shape, old = model.kind, model.modality.shapes(embeddings), model.guard
    known = stored_references(kind, model.arrays, shape.shape[1])
    if all(impossible_reasons(model, prepared)):
        return old, known
    y, unseen = np.zeros(len(shape), dtype=int), np.ones(len(shape), dtype=bool)
    new, arrays = _calibrate(
        kind, model.modality.measure(prepared), shape, y, plants, unseen, old.lines(kind), known[CENTRES]
    )
    limits = {
        name: max(old.limits[name], new.limits[name], key=lambda limit: rule.sign * limit.usual)
        for name, rule in modality_of(kind).RULES.items()
        if name in old.limits
    }
    return Guard(limits), arrays


def impossible_reasons(model: Model, prepared: np.ndarray) -> list[str]:
    """For each row, why it can't be a plant at any site (it is blank, black or white), or ""."""
    return first_reasons(
        model.kind, impossible(model.kind, model.modality.measure(prepared), model.guard.lines(model.kind))
    )


def _strangers(study: Study) -> np.ndarray:
    """Groups that are new to each other: plants or, where none are named, stretches of time."""
    times = study.samples.columns.get("datetime")
    if study.group or times is None or times.nunique() < FOLDS:
        return study.plants
    # Photos taken minutes apart would make every other day look strange.
    return np.unique(times, return_inverse=True)[1] * FOLDS // times.nunique()


def _calibrate(
    kind: Kind,
    measures: Measures,
    shape: np.ndarray,
    y: np.ndarray,
    plants: np.ndarray,
    unseen: np.ndarray,
    lines: dict[str, float | None],
    known: np.ndarray,
) -> tuple[Guard, Arrays]:
    sound = screen(kind, measures, shape if kind == "spectra" else None, y, lines).sum(axis=0) == 0
    sound |= not sound.any()
    measures = measures | _held_out_novelty(kind, shape, plants, sound, known)
    limits = {}
    for name, rule in modality_of(kind).RULES.items():
        held_out = sound & unseen if rule.measure in ("distance", "residual") else sound
        # The most lenient class decides, or the guard would refuse the very plants that the model is there to find.
        classes = strata(y, held_out) or strata(y, sound)
        usual = max(np.quantile(rule.sign * measures[rule.measure][rows], _USUAL) for rows in classes)
        limits[name] = Limit.beyond(float(rule.sign * usual), rule, lines[name])
    return Guard(limits), _references(kind, shape[sound], known)


def _held_out_novelty(
    kind: Kind, shape: np.ndarray, plants: np.ndarray, sound: np.ndarray, known: np.ndarray
) -> Measures:
    """Each sound row against references that lack its plant, or only itself where all are of one plant."""
    rows = np.flatnonzero(sound)
    groups = plants[rows] if len(np.unique(plants[rows])) > 1 else rows
    found: Measures = {}
    for train, test in folds(np.zeros(len(rows), dtype=int), groups, seed=0):
        references = _references(kind, shape[rows[train] if len(train) else rows], known)
        for name, values in novelty(shape[rows[test]], references).items():
            found.setdefault(name, np.full(len(shape), np.nan))[rows[test]] = values
    return found


def _references(kind: Kind, shape: np.ndarray, known: np.ndarray) -> Arrays:
    """Averages of neighbouring shapes, after any `known` ones, and for spectra their principal components."""
    centres = _centres(shape, min(MAX_CENTRES, -(-len(shape) // _ROWS_PER_CENTRE)))
    # Room for the newest site, however often a model is adapted.
    known = _centres(known, MAX_CENTRES) if len(known) > 2 * MAX_CENTRES else known
    references = {CENTRES: np.concatenate([known, centres])}
    if kind == "spectra":
        rows = np.concatenate([known, shape])
        size = min(_BASIS_SIZE, len(rows))
        references[BASIS] = np.linalg.eigh(rows.T @ rows)[1][:, -size:].T
    return {name: array.astype(np.float32) for name, array in references.items()}


def _centres(shape: np.ndarray, count: int) -> np.ndarray:
    """One step of k-means from a random start, which is enough to cover the data."""
    starts = shape[np.random.default_rng(0).choice(len(shape), count, replace=False)]
    nearest = np.argmax(shape @ starts.T, axis=1)
    return unit(np.array([shape[nearest == centre].sum(axis=0) for centre in np.unique(nearest)]))


def _sample(y: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows at random, shared as evenly between the classes as their sizes allow."""
    rng, turn = np.random.default_rng(0), np.empty(len(y))
    for rows in strata(y, np.ones(len(y), dtype=bool)):
        turn[rows] = rng.permutation(len(rows))
    return np.sort(np.argsort(turn, kind="stable")[:most])
