"""Repeated measurements of one plant that the folds did not keep together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from scipy.special import chdtri

from turgor.audit.probe import AuditedStudy, Probe, bounded, responses, standardised
from turgor.core.finding import Finding
from turgor.core.target import as_classes
from turgor.core.vectors import TINY, unit
from turgor.io.design import plant_column, split_groups
from turgor.stats.evaluation import MIN_PLANTS
from turgor.stats.splits import folds

_FEWEST_ROWS, _FEWEST_CLUSTERS = 12, 4
_MOST_ROWS, _RUN = 600, 25
_COMPONENTS, _BROAD_COMPONENTS = 30, 7
# An excess of silhouette as (at least, at least this over the root of the rows). Sound studies of several species
# reach 0.15, so below _PLAIN the score itself must be seen to rest on the clusters.
_PLAIN, _FAINT = (0.18, 0.9), (0.05, 0.5)
_LARGEST_SHARE = 0.35
_PURE = 0.7
_COLLAPSE = 0.3
_TRAITS = 4
_ALIKE_SE = 2.5
# Held-out scores spread more widely by chance than independent ones, so this is well over the usual 1.65.
_CHANCE_SE, _MOST_BY_CHANCE = 2.3, 0.85
_MEDIAN_STEP_SD, _SPLIT_RISK = 0.954, 0.001


def unnamed_repeats(audited: AuditedStudy) -> Iterator[Finding]:
    study = audited.study
    # Copies are kept together already.
    rows = np.sort(np.unique(study.plants, return_index=True)[1])
    if study.group or len(rows) < _FEWEST_ROWS:
        return
    # Repeats tend to be neighbours in the file, so a large study is sampled in runs.
    probe = audited.probe_on(rows[bounded(np.arange(len(rows)) // _RUN, audited.seed, _MOST_ROWS)])
    task = probe.task
    if not np.ptp(task.y):
        return
    views = _views(np.asarray(task.x))
    clusters = _telling_clusters(probe, views)
    if (clusters := _telling_runs(probe, views[0]) if clusters is None else clusters) is not None:
        apart, together, count = probe.score(probe.by_plant), probe.score_by(clusters), int(clusters.max()) + 1
        message = (
            "The score rests on rows that look like repeats of unnamed plants. "
            f"{len(task)} rows form {count} clusters of look-alikes; a quick probe model gets {audited.metric} "
            f"{apart:.2f} when those are split up, and {together:.2f} when they are held out whole."
        )
        remedy = "Add a column that names each row's plant, even if each row is another, and give it as `group=`."
        evidence = {"clusters": count, "random": round(apart, 3), "by_cluster": round(together, 3)}
        yield Finding("unnamed_repeats", "serious", message, remedy, evidence)


def _telling_clusters(probe: Probe, views: list[np.ndarray]) -> np.ndarray | None:
    """Clusters of look-alikes anywhere in the file, if they are plain or the score rests on them."""
    task = probe.task
    excess, clusters = max((_clusters(view, as_classes(task.y)) for view in views), key=lambda found: found[0])
    plain, faint = (excess >= max(floor, by_chance / len(task) ** 0.5) for floor, by_chance in (_PLAIN, _FAINT))
    # A cluster that holds most of a class is that class, and no plant.
    if not faint or np.bincount(clusters).max() > _LARGEST_SHARE * len(task):
        return None
    collapses = _collapses(probe.score(probe.by_plant), probe.score_by(clusters))
    return clusters if collapses or (plain and _purity(task.columns(), clusters) >= _PURE) else None


def _telling_runs(probe: Probe, view: np.ndarray) -> np.ndarray | None:
    """Runs of look-alikes in the file's order, if the score is within chance for that many plants.

    One plant's scans mostly follow each other, which gives away repeats too loose to form clusters.
    """
    classes = as_classes(probe.task.y)
    points = pd.DataFrame(standardised(view[:, :_TRAITS]))
    points = (points - points.groupby(classes).transform("mean")).to_numpy()
    same = classes[1:] == classes[:-1]
    alike = (points[1:] * points[:-1])[same].sum(axis=0) / np.maximum(points.var(axis=0), TINY)
    if alike.sum() <= _ALIKE_SE * np.sqrt(same.sum() * points.shape[1]):
        return None
    runs = _runs(points, same)
    count = runs.max() + 1
    by_chance = min(_CHANCE_SE / np.sqrt(count), _MOST_BY_CHANCE)
    return runs if count >= _FEWEST_CLUSTERS and _correlation(probe, runs) < by_chance else None


def _runs(points: np.ndarray, joinable: np.ndarray) -> np.ndarray:
    """Neighbouring runs are merged, the likeliest first, while they differ by no more than neighbouring rows do."""
    steps = np.diff(points, axis=0)[joinable]
    points = points / np.maximum(np.median(np.abs(steps), axis=0) / _MEDIAN_STEP_SD, TINY)
    starts, limit = np.arange(len(points)), chdtri(points.shape[1], _SPLIT_RISK)
    while len(starts) > 1:
        sizes = np.diff(starts, append=len(points))
        gaps = np.diff(np.add.reduceat(points, starts) / sizes[:, None], axis=0)
        costs = np.where(joinable[starts[1:] - 1], (gaps**2).sum(axis=1) / (1 / sizes[1:] + 1 / sizes[:-1]), np.inf)
        if costs.min() > limit:
            break
        starts = np.delete(starts, costs.argmin() + 1)
    return np.searchsorted(starts, np.arange(len(points)), "right") - 1


def _correlation(probe: Probe, groups: np.ndarray) -> float:
    """Of the groups' mean labels with their mean scores, when they are held out whole."""
    scores = probe.held_out(folds(probe.task.y, groups, probe.task.options.seed))
    said, true = (pd.DataFrame(each).groupby(groups).mean().to_numpy() for each in (scores, responses(probe.task)))
    said, true = (unit((each - each.mean(axis=0)).reshape(1, -1))[0] for each in (said, true))
    return float(said @ true)


def shared_plants(audited: AuditedStudy) -> Iterator[Finding]:
    """Holding out days, or single leaves, leaves each plant on both sides of a split."""
    study = audited.study
    named = study.samples.design.plant_column if study.samples.design else None
    column = named if named != study.group else plant_column(study.samples.columns)
    if not (study.group and column and audited.can_probe) or column in (study.group, study.target.column):
        return
    probe = audited.probe
    plants = split_groups(study.samples.columns[[column]])[probe.rows]
    spread = pd.Series(probe.task.plants).groupby(plants).nunique().drop(-1, errors="ignore")
    if len(spread) < MIN_PLANTS or spread.max() == 1:
        return
    by_group, by_plant = probe.score(probe.by_plant), probe.score_by(plants)
    # A name in several trays may well be a new plant in each, so it is the score that decides.
    if _collapses(by_group, by_plant):
        message = (
            f"The score rests on plants that are in more than one {study.group!r}. A quick probe model gets "
            f"{audited.metric} {by_group:.2f} when that is held out, and {by_plant:.2f} when each {column!r} is."
        )
        evidence = {"column": column, "by_group": round(by_group, 3), "by_plant": round(by_plant, 3)}
        yield Finding("shared_plants", "serious", message, f"Give `group={column!r}`.", evidence)


def _collapses(apart: float, together: float) -> bool:
    return apart - max(together, 0) >= max(_COLLAPSE, apart / 3)


def _views(x: np.ndarray) -> list[np.ndarray]:
    """Principal components, weighted in two ways: a plant may be known by its broad traits, or by fine ones."""
    shapes = standardised(unit(x - x.mean(axis=1, keepdims=True)))
    scores, sizes, _ = np.linalg.svd(shapes, full_matrices=False)
    kept = min(_COMPONENTS, len(x) // 2)
    fine = np.minimum(sizes, sizes[: min(_BROAD_COMPONENTS, len(x) // 4) + 1][-1])
    return [(scores * weights)[:, :kept] for weights in (sizes**0.75, fine)]


def _clusters(points: np.ndarray, classes: np.ndarray) -> tuple[float, np.ndarray]:
    """The clustering whose silhouette most exceeds that of like points without clusters, and that excess.

    Shuffling each component within each class makes such points, and keeps what sets the classes apart.
    """
    counts = np.unique(np.geomspace(_FEWEST_CLUSTERS, len(points) / 1.8, 30).astype(int))
    rng, by_chance = np.random.default_rng(0), []
    for _ in range(3):
        shuffled = points.copy()
        for code in np.unique(classes):
            shuffled[classes == code] = rng.permuted(points[classes == code], axis=0)
        by_chance.append(_cuts(shuffled, counts)[1])
    cuts, silhouettes = _cuts(points, counts)
    excess = silhouettes - np.mean(by_chance, axis=0)
    return float(excess.max()), cuts[excess.argmax()]


def _cuts(points: np.ndarray, counts: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    gaps = pdist(points)
    tree, distances = linkage(gaps, "ward"), squareform(gaps)
    cuts = [fcluster(tree, count, "maxclust") - 1 for count in counts]
    return cuts, np.array([_silhouette(distances, cut) for cut in cuts])


def _silhouette(distances: np.ndarray, clusters: np.ndarray) -> float:
    """As scikit-learn's, which is too slow to call hundreds of times."""
    sizes, own = np.bincount(clusters), (clusters, np.arange(len(clusters)))
    if len(sizes) < 2:
        return 0.0
    means = np.add.reduceat(distances[np.argsort(clusters)], np.cumsum(sizes) - sizes) / sizes[:, None]
    within = means[own] * sizes[clusters] / np.maximum(sizes[clusters] - 1, 1)
    means[own] = np.inf
    nearest = means.min(axis=0)
    return float(np.mean((sizes[clusters] > 1) * (nearest - within) / (np.maximum(within, nearest) + TINY)))


def _purity(labels: np.ndarray, clusters: np.ndarray) -> float:
    """The share of the labels' variance that the clusters explain. Those that mix labels, like species, leak none."""
    members = np.eye(clusters.max() + 1)[clusters]
    means = members.T @ labels / members.sum(axis=0)[:, None]
    return float(means[clusters].var(axis=0).sum() / labels.var(axis=0).sum())
