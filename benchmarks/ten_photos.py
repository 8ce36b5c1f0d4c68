"""`auto` on photos, with ten labels.

python benchmarks/ten_photos.py [--draws 40]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, matthews_corrcoef

from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.methods.frozen import THREE_BACKBONES
from turgor.stats.splits import folds
from turgor.training.validate import fit_calibrated

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def labelled(name):
    """The set's features under `auto`, its class codes, and its plots or areas."""
    table = pd.read_csv(DATA / name / "labels.csv").dropna()
    features = THREE_BACKBONES.encode(Photos(tuple(DATA / name / file for file in table["file"])), Options())
    y, groups = (table["wilt"], table["plot"]) if name == "soybean" else (table["state"] == "stressed", table["area"])
    return features, y.to_numpy(dtype=int), pd.factorize(groups)[0]


def ten_labels(draws):
    """Labels come from one half of the plots or areas, as many of each class or at random, and the other is scored."""
    for name in ("soybean", "potato"):
        x, y, groups = labelled(name)
        for way in ("evenly", "at random"):
            rng = np.random.default_rng(0)
            splits = [split for seed in range(draws // 2) for split in folds(y, groups, seed, 2)]
            scores = [few_labels_score(name, x, y, groups, drawn(y, pool, way, rng), test) for pool, test in splits]
            error = np.std(scores) / np.sqrt(len(scores))
            print(f"{name}, ten labels drawn {way}: {np.mean(scores):.3f} ± {error:.3f}", flush=True)


def drawn(y, pool, way, rng):
    rows = rng.permutation(pool)
    if way == "evenly":
        return rows[np.argsort(pd.Series(y[rows]).groupby(y[rows]).cumcount(), kind="stable")[:10]]
    return rows[:10] if len(set(y[rows[:10]])) > 1 else drawn(y, pool, way, rng)


def few_labels_score(name, x, y, groups, train, test):
    classes, codes = np.unique(y[train], return_inverse=True)
    # Each potato photo is of a plant of its own.
    plants, kind = (groups[train], "ordered") if name == "soybean" else (train, "classes")
    fitted = fit_calibrated("photos", Task(x[train], codes, plants, Target(name, kind, tuple(map(str, classes)))))
    found = classes[fitted.predict(x[test]).predicted]
    if name == "soybean":
        return cohen_kappa_score(y[test], found, labels=range(5), weights="quadratic")
    return matthews_corrcoef(y[test], found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40)
    ten_labels(parser.parse_args().draws)


if __name__ == "__main__":
    main()
