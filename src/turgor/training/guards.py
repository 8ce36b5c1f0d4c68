"""Setting a model's guard from held-out plants."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from turgor.audit.junk import far_out, impossible_values, screen, strata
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
_USUAL = 0.98
_FEWEST_TO_TRIM = 20


def fit_guard(study: Study, recipe: Recipe, task: Task, fit: Fit) -> tuple[Guard, Arrays]:
    modality, rows = modality_of(study.samples.kind), _sample(study.y)

    def measure(batch: np.ndarray) -> Measures:
        return modality.measure(modality.prepare(recipe, study.samples.inputs[batch])[0])

    batches = np.array_split(rows, -(-len(rows) // modality.BATCH))
    parts = list(track(in_threads(measure, batches), "Setting the guards", len(batches)))
    measures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    measures["embedding"] = (fit.embed or np.asarray)(task.x[rows])
    # A network that was tuned on a photo finds it more familiar than it will find a new one.
    unseen = np.isfinite(fit.held_out[rows]).all(axis=1) | (not isinstance(task.x, Photos))
    impossible = impossible_values(recipe.kind, measures)
    return _calibrate(recipe, measures, study.y[rows], _strangers(study)[rows], unseen, impossible, {})


def widen_guard(
    model: Model, prepared: np.ndarray, embeddings: np.ndarray, plants: np.ndarray, corrected: bool = False
) -> tuple[Guard, Arrays]:
    """The model's guard, made to accept a new site's inputs. The arrays replace the model's of the same names.

    `embeddings` is as `Model.embedded` gives it. Once `corrected`, a model's answers hold for the new site alone.
    """
    old, known = model.guard.limits, stored_references(model.arrays)
    if all(impossible_reasons(model, prepared)):
        return model.guard, {}
    if corrected:
        known.pop("sites", None)
    measures = modality_of(model.kind).measure(prepared) | {"embedding": embeddings}
    y, unseen = np.zeros(len(prepared), dtype=int), np.ones(len(prepared), dtype=bool)
    impossible = {name: limit.impossible for name, limit in old.items()}
    new, arrays = _calibrate(model.recipe, measures, y, plants, unseen, impossible, known)
    # The model keeps its own rules: a few samples are too few to set one that it lacks.
    limits = dict(old)
    for name, limit in old.items():
        for other in new.limits.values():
            if (other.measure, other.sign) == (limit.measure, limit.sign) and limit.sign * (
                other.usual - limit.usual
            ) > 0:
                limits[name] = replace(limit, usual=other.usual, refused=other.refused)
    # A ready-made model's limits on what isn't a flat leaf have no rule, and yield to the site's own samples.
    for name, values in modality_of(model.kind).novelty(measures, stored_references(model.arrays)).items():
        for key, limit in old.items():
            if (
                limit.measure == name
                and key not in new.limits
                and (grown := np.quantile(values, _USUAL) / limit.usual) > 1
            ):
                limits[key] = replace(limit, usual=float(grown * limit.usual), refused=float(grown * limit.refused))
    return Guard(limits), arrays


def impossible_reasons(model: Model, prepared: np.ndarray) -> list[str]:
    """For each row, why it can't be a plant at any site (it is blank, black or white), or ""."""
    return model.guard.impossible(model.kind, prepared)


def _strangers(study: Study) -> np.ndarray:
    """Groups that are new to each other: plants or, where none are named, stretches of time."""
    times = study.samples.columns.get("datetime")
    if study.group or times is None or times.nunique() < FOLDS:
        return study.plants
    # Photos taken minutes apart would make every other day look strange.
    return np.unique(times, return_inverse=True)[1] * FOLDS // times.nunique()


def _calibrate(
    recipe: Recipe,
    measures: Measures,
    y: np.ndarray,
    plants: np.ndarray,
    unseen: np.ndarray,
    impossible: dict[str, float | None],
    known: References,
) -> tuple[Guard, Arrays]:
    modality = modality_of(recipe.kind)
    sound = screen(recipe.kind, measures, y, impossible).sum(axis=0) == 0
    sound |= not sound.any()
    novelty = _held_out_novelty(recipe, measures, plants, sound, known)
    limits = {}
    for name, rule in modality.RULES.items():
        values = (measures | novelty)[rule.measure]
        # The most lenient class decides, or the guard would refuse the very plants that the model is there to find.
        classes = strata(y, sound & unseen if rule.measure in novelty else sound) or strata(y, sound)
        usual = max(rule.sign * _usual(values[rows], rule) for rows in classes)
        limits[name] = Limit.beyond(float(rule.sign * usual), rule, impossible.get(name))
    references = modality.references(recipe, _of_rows(measures, sound), known)
    return Guard(limits), {PREFIX + name: array.astype(np.float32) for name, array in references.items()}


def _usual(values: np.ndarray, rule: Rule) -> float:
    """The most extreme value that is common among new plants."""
    if rule.trimmed and len(values) >= _FEWEST_TO_TRIM:
        values = values[~far_out(values, rule)]
    worst = np.quantile(rule.sign * values, _USUAL)
    if rule.trimmed and 2 < len(values) < 1 / (1 - _USUAL):
        # So few values seldom reach that quantile, so a log-normal prediction limit stands in for it.
        logs, count = logarithm(values), len(values)
        reach = stdtrit(count - 1, _USUAL) * logs.std(ddof=1) * np.sqrt(1 + 1 / count)
        worst = max(worst, rule.sign * np.exp(logs.mean() + rule.sign * reach))
    return float(rule.sign * worst)


def _held_out_novelty(
    recipe: Recipe, measures: Measures, plants: np.ndarray, sound: np.ndarray, known: References
) -> Measures:
    """Each sound row against references that lack its plant, or only itself where all are of one plant."""
    modality, rows = modality_of(recipe.kind), np.flatnonzero(sound)
    groups = plants[rows] if len(np.unique(plants[rows])) > 1 else rows
    found: Measures = {}
    for train, test in folds(np.zeros(len(rows), dtype=int), groups, seed=0):
        references = modality.references(recipe, _of_rows(measures, rows[train] if len(train) else rows), known)
        for name, values in modality.novelty(_of_rows(measures, rows[test]), references).items():
            found.setdefault(name, np.full(len(sound), np.nan))[rows[test]] = values
    return found


def _of_rows(measures: Measures, rows: np.ndarray) -> Measures:
    return {name: values[rows] for name, values in measures.items()}


def _sample(y: np.ndarray) -> np.ndarray:
    """At most MAX_ROWS rows at random, shared as evenly between the classes as their sizes allow."""
    rng, turn = np.random.default_rng(0), np.empty(len(y))
    for rows in strata(y, np.ones(len(y), dtype=bool)):
        turn[rows] = rng.permutation(len(rows))
    return np.sort(np.argsort(turn, kind="stable")[:MAX_ROWS])
