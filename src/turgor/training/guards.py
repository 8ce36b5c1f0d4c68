"""Setting a model's guard from held-out plants."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from turgor.audit.junk import broken_rules, impossible_values, is_outlier, strata
from turgor.core.modality import Measures, References, Rule
from turgor.core.progress import track
from turgor.core.samples import Photos
from turgor.core.task import Fit, Task
from turgor.core.threads import in_threads
from turgor.design.study import Study
from turgor.kinds import modality_of
from turgor.model.guard import PREFIX, Guard, Limit, logarithm, stored_references
from turgor.model.manifest import Recipe
from turgor.model.model import Model
from turgor.stats.splits import FOLDS, folds

Arrays = dict[str, np.ndarray]

MAX_ROWS = 1000
_USUAL_QUANTILE = 0.98
_FEWEST_TO_TRIM = 20


def fit_guard(study: Study, recipe: Recipe, task: Task, fit: Fit) -> tuple[Guard, Arrays]:
    """The guard, and the arrays by which it remembers the training inputs."""
    modality = modality_of(study.samples.kind)
    rows = _balanced_sample(study.y)

    def measure(batch: np.ndarray) -> Measures:
        return modality.measure(modality.prepare(recipe, study.samples.inputs[batch])[0])

    batches = np.array_split(rows, math.ceil(len(rows) / modality.BATCH))
    parts = list(track(in_threads(measure, batches), "Setting the guards", len(batches)))
    measures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    measures["embedding"] = fit.embed(task.x[rows]) if fit.embed else np.asarray(task.x[rows])
    unseen = np.ones(len(rows), dtype=bool)
    if isinstance(task.x, Photos):
        # A network that was tuned on a photo finds it more familiar than it will find a new one.
        unseen = np.isfinite(fit.held_out[rows]).all(axis=1)
    return _calibrate(
        recipe,
        measures,
        y=study.y[rows],
        groups=_independent_groups(study)[rows],
        unseen=unseen,
        impossible=impossible_values(recipe.kind, measures),
        known={},
    )


def widen_guard(
    model: Model, prepared: np.ndarray, embeddings: np.ndarray, plants: np.ndarray, corrected: bool = False
) -> tuple[Guard, Arrays]:
    """The model's guard, made to accept a new site's inputs. The arrays replace the model's of the same names.

    `embeddings` is as `Model.embedded` gives it. Once `corrected`, a model's answers hold for the new site alone.
    """
    if all(impossible_reasons(model, prepared)):
        return model.guard, {}
    modality = modality_of(model.kind)
    known = stored_references(model.arrays)
    if corrected:
        known.pop("sites", None)
    measures = modality.measure(prepared) | {"embedding": embeddings}
    of_site, arrays = _calibrate(
        model.recipe,
        measures,
        y=np.zeros(len(prepared), dtype=int),
        groups=plants,
        unseen=np.ones(len(prepared), dtype=bool),
        impossible={name: limit.impossible for name, limit in model.guard.limits.items()},
        known=known,
    )
    novelty = modality.novelty(measures, stored_references(model.arrays))

    # The model keeps its own rules: a few samples are too few to set one that it lacks.
    limits = dict(model.guard.limits)
    for name, limit in model.guard.limits.items():
        for other in of_site.limits.values():
            is_same_rule = (other.measure, other.sign) == (limit.measure, limit.sign)
            if is_same_rule and limit.sign * (other.usual - limit.usual) > 0:
                limits[name] = replace(limit, usual=other.usual, refused=other.refused)
        # A ready-made model's limits on what isn't a flat leaf have no rule, and yield to the site's own samples.
        if limit.measure in novelty and name not in of_site.limits:
            factor = float(np.quantile(novelty[limit.measure], _USUAL_QUANTILE) / limit.usual)
            if factor > 1:
                limits[name] = replace(limit, usual=factor * limit.usual, refused=factor * limit.refused)
    return Guard(limits), arrays


def impossible_reasons(model: Model, prepared: np.ndarray) -> list[str]:
    """For each row, why it can't be a plant at any site (it is blank, black or white), or ""."""
    return model.guard.impossible(model.kind, prepared)


def _independent_groups(study: Study) -> np.ndarray:
    """The plants or, where none are named, stretches of time by the camera's or instrument's clock."""
    times = study.samples.columns.get("datetime")
    if study.group or times is None or times.nunique() < FOLDS:
        return study.plants
    # Photos taken minutes apart would make every other day look strange.
    return np.unique(times, return_inverse=True)[1] * FOLDS // times.nunique()


def _calibrate(
    recipe: Recipe,
    measures: Measures,
    *,
    y: np.ndarray,
    groups: np.ndarray,
    unseen: np.ndarray,
    impossible: dict[str, float | None],
    known: References,
) -> tuple[Guard, Arrays]:
    """A limit for each rule, from the inputs that aren't junk. `unseen` marks those that no network was tuned on."""
    modality = modality_of(recipe.kind)
    sound = ~np.any(list(broken_rules(recipe.kind, measures, y, impossible).values()), axis=0)
    if not sound.any():
        sound[:] = True
    novelty = _held_out_novelty(recipe, measures, groups, sound, known)
    limits = {}
    for name, rule in modality.RULES.items():
        values = (measures | novelty)[rule.measure]
        rows = sound
        if rule.measure in novelty and (sound & unseen).any():
            rows = sound & unseen
        # The most lenient class decides, or the guard would refuse the very plants that the model is there to find.
        usual = max(rule.sign * _usual_extreme(values[of_class], rule) for of_class in strata(y, rows))
        limits[name] = Limit.beyond(float(rule.sign * usual), rule, impossible.get(name))
    references = modality.references(recipe, _of_rows(measures, sound), known)
    return Guard(limits), {PREFIX + name: array.astype(np.float32) for name, array in references.items()}


def _usual_extreme(values: np.ndarray, rule: Rule) -> float:
    """The most extreme value that is common among new plants."""
    if rule.trimmed and len(values) >= _FEWEST_TO_TRIM:
        values = values[~is_outlier(values, rule)]
    worst = np.quantile(rule.sign * values, _USUAL_QUANTILE)
    count = len(values)
    if rule.trimmed and 2 < count < 1 / (1 - _USUAL_QUANTILE):
        # So few values seldom reach that quantile, so a log-normal prediction limit stands in for it.
        logs = logarithm(values)
        reach = stdtrit(count - 1, _USUAL_QUANTILE) * logs.std(ddof=1) * np.sqrt(1 + 1 / count)
        worst = max(worst, rule.sign * np.exp(logs.mean() + rule.sign * reach))
    return float(rule.sign * worst)


def _held_out_novelty(
    recipe: Recipe, measures: Measures, groups: np.ndarray, sound: np.ndarray, known: References
) -> Measures:
    """Each sound row against references that lack its group, or only itself where all are of one group."""
    modality = modality_of(recipe.kind)
    rows = np.flatnonzero(sound)
    held_out_by = groups[rows] if len(np.unique(groups[rows])) > 1 else rows
    novelty: Measures = {}
    for train, test in folds(np.zeros(len(rows), dtype=int), held_out_by, seed=0):
        others = rows[train] if len(train) else rows
        references = modality.references(recipe, _of_rows(measures, others), known)
        for name, values in modality.novelty(_of_rows(measures, rows[test]), references).items():
            novelty.setdefault(name, np.full(len(sound), np.nan))[rows[test]] = values
    return novelty


def _of_rows(measures: Measures, rows: np.ndarray) -> Measures:
    return {name: values[rows] for name, values in measures.items()}


def _balanced_sample(y: np.ndarray) -> np.ndarray:
    """At most MAX_ROWS rows at random, shared as evenly between the classes as their sizes allow."""
    rng = np.random.default_rng(0)
    place_in_class = np.empty(len(y))
    for rows in strata(y, np.ones(len(y), dtype=bool)):
        place_in_class[rows] = rng.permutation(len(rows))
    return np.sort(np.argsort(place_in_class, kind="stable")[:MAX_ROWS])
