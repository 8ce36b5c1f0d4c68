"""Which column a split must keep together, by its heading or else by what it holds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.audit.circumstances import role_of
from turgor.core.design import group_key, name_keys
from turgor.core.progress import note
from turgor.core.samples import Samples, digest_all, find_column
from turgor.core.study import Study
from turgor.io.days import day_columns, holds_dates
from turgor.io.design import read_design, split_groups
from turgor.io.pooling import factor_columns
from turgor.io.tables.keys import BLOCK, GROUPS, PLANT, column_like

# With fewer levels, a column is likelier to hold treatments; with the second figure, even trays make fair folds.
_FEWEST_PLANTS, _ENOUGH_GROUPS = 6, 10
_MOST_CLASSES = 10
_SAME_LABEL, _LOOK_ALIKE = 0.9, 0.25
"""Shares beyond chance: of a level's rows that have one label, and of inputs whose nearest is of their own level."""
_ROWS_ASKED, _BANDS, _COMPONENTS = 300, 100, 15


def settle_plants(samples: Samples, name: str | None, target: str) -> tuple[Samples, str | None]:
    """The column that splits keep together, and the samples with it in their design if that names no plants yet.

    It is the one that the user named, or the design's plants, or a block, or one that behaves as if it named plants.
    """
    design = samples.design or read_design(samples.columns, samples.ids, lenient=True)
    samples = replace(samples, design=design)
    filled = [column for column, cells in samples.columns.items() if column != target and cells.ne("").any()]
    if name is not None:
        column: str | None = find_column(samples.columns, name)
    elif column := design.plant_column if design.plant_column in filled else column_like(filled, [*PLANT, *BLOCK]):
        note(f"Rows with the same {column!r} are taken as one plant. To use another column, give `group=`.")
    elif column := likely_plant_column(samples, target):
        note(
            f"Rows with the same {column!r} look like repeats of one plant, so they are kept together. "
            "To use another column, give `group=`."
        )
    if column and design.plant_column not in filled:
        named = read_design(samples.columns, samples.ids, plant=column, lenient=True)
        others = design.others.drop(columns=list(named.names), errors="ignore")
        samples = replace(samples, design=replace(named, days=design.days, others=others))
    return samples, column


def plant_codes(names: pd.Series) -> np.ndarray:
    """An integer per plant, and -1 for a blank. `007` and `7` share one: if they are one plant, a split would leak."""
    codes, keys = split_groups(names.to_frame()), name_keys(names)
    if len(differing := names[keys != keys.groupby(codes).transform("min")]):
        note(f"Names that differ only in leading zeros, such as {differing.iloc[0]!r}, are kept together in splits.")
    return codes


def name_digests(study: Study) -> np.ndarray:
    """A hash of each named row's plant, by which a model can recognise the name without storing it."""
    names = name_keys(study.samples.columns[study.group][study.named], group_key) if study.group else []
    return digest_all(name.encode(errors="replace") for name in names)


def likely_plant_column(samples: Samples, target: str) -> str | None:
    """A column of many small levels whose rows share their label, look alike, or come back day after day.

    A day, a tray of mixed plants or a leaf's number has few, large levels, each of which holds every label.
    """
    if not (candidates := _candidates(samples.columns.drop(columns=target, errors="ignore"))):
        return None
    rows = len(samples)
    labels = pd.factorize(name_keys(samples.columns[target]))[0] if target else np.zeros(rows, int)
    days = pd.factorize(samples.design.days.numbers)[0] if samples.design else np.zeros(rows, int)
    classes = labels if labels.max() < _MOST_CLASSES else np.zeros(rows, int)
    neighbours = _nearest(samples.inputs.to_frame().to_numpy(float))
    evidence = {}
    for name, levels in candidates.items():
        count = levels.max() + 1
        one_label = _agreement(levels, labels) >= _SAME_LABEL
        if one_label and count < 2 * (classes.max() + 1):  # The label in other words.
            continue
        visits = pd.Series(levels).groupby([levels, days]).size()
        small = visits.median() <= count
        alike = _look_alike(levels, classes, neighbours)
        returns = visits.groupby(level=0).size().median() > 1 and (alike > 0 or not len(neighbours))
        if one_label or (small and (alike >= _LOOK_ALIKE or returns)):
            evidence[name] = one_label, count >= _ENOUGH_GROUPS, alike, count
    if not evidence:
        return None
    best = max(evidence, key=evidence.__getitem__)
    # That may name one visit to a plant. A column that encloses it keeps more together, and so can't leak more.
    wider = [name for name in evidence if evidence[name][1] and _encloses(candidates[name], candidates[best])]
    return min([best, *wider], key=lambda name: evidence[name][3])


def _candidates(columns: pd.DataFrame) -> dict[str, np.ndarray]:
    """The levels of each column that repeats like a plant's name, and is not known to be something else."""
    days = day_columns(columns)
    known = [name for name in columns if role_of(name) != "unknown" or name in days or column_like([name], GROUPS)]
    # `sample` and `leaf` count replicates when it comes to pooling, but one leaf's scans must not be split either.
    named = [*factor_columns(columns), *(name for name in columns if column_like([name], [r"(sample|leaf)\w*|id"]))]
    found = {}
    for name in named:
        cells = columns[name]
        if name in known or cells.eq("").mean() > 0.2 or (holds_dates(cells) and not cells.str.isdecimal().all()):
            continue
        levels = pd.factorize(name_keys(cells, group_key))[0]
        sizes = np.bincount(levels)
        repeats = len(sizes) >= _FEWEST_PLANTS and np.mean(sizes[levels] > 1) >= 0.5 and sizes.max() <= len(cells) / 3
        measured = cells.str.fullmatch(r"-\d+|-?\d*[.,]\d*[1-9]\d*").any()
        # Large levels that another column calls species or trays are those.
        others = (pd.factorize(columns[other])[0] for other in known if np.median(sizes) > len(sizes))
        if repeats and not measured and not any(np.array_equal(levels, other) for other in others):
            found[name] = levels
    return found


def _encloses(outer: np.ndarray, inner: np.ndarray) -> bool:
    return bool(pd.Series(outer).groupby(inner).nunique().max() == 1)


def _agreement(levels: np.ndarray, labels: np.ndarray) -> float:
    """How often two rows of one level have one label, as a share of what lies beyond chance."""

    def pairs(codes: np.ndarray) -> float:
        counts = np.unique(codes, return_counts=True)[1]
        return float((counts * (counts - 1.0)).sum())

    chance = pairs(labels) / pairs(np.zeros_like(labels))
    return (pairs(levels * (labels.max() + 1) + labels) / pairs(levels) - chance) / (1 - chance) if chance < 1 else 0


def _nearest(values: np.ndarray) -> np.ndarray:
    """Pairs of a row and the one most like it, for a sample of rows. There are none without bands."""
    if not values.size:
        return np.zeros((0, 2), int)
    thin = pd.DataFrame(values[:, :: -(-values.shape[1] // _BANDS)])
    thin = ((thin - thin.mean()) / thin.std()).fillna(0).to_numpy()
    left, sizes, _ = np.linalg.svd(thin, full_matrices=False)
    # Half whitened, so that brightness alone doesn't decide, and nor does noise.
    scores = (left * np.sqrt(sizes))[:, :_COMPONENTS]
    asked = np.random.default_rng(0).permutation(len(scores))[:_ROWS_ASKED]
    distances = (((scores - scores[row]) ** 2).sum(axis=1) for row in asked)
    nearest = [
        np.where(np.arange(len(each)) == row, np.inf, each).argmin() for row, each in zip(asked, distances, strict=True)
    ]
    return np.column_stack([asked, nearest])


def _look_alike(levels: np.ndarray, classes: np.ndarray, neighbours: np.ndarray) -> float:
    """The share of nearest inputs that are of the same level, beyond what their class explains. 0 if it may be luck."""
    if not len(neighbours):
        return 0
    rows, nearest = neighbours.T
    counts, own = pd.crosstab(levels, classes).to_numpy(), classes[rows] == classes[nearest]
    chance = np.mean((counts[levels[rows], classes[nearest]] - own) / (counts.sum(axis=0)[classes[nearest]] - own))
    excess = np.mean(levels[rows] == levels[nearest]) - chance
    # Neighbours tend to be mutual, which halves the number of independent pairs.
    return float(excess / (1 - chance)) if excess > 3 * np.sqrt(2 * chance * (1 - chance) / len(rows)) else 0
