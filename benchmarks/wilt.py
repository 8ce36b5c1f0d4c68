"""The ready-made model `wilt` with no labels, and `auto` on photos with ten.

    python benchmarks/wilt.py [no-labels] [hydroponic] [ten-labels] [--draws 40]

Soybean and potato go through turgor's feature cache, which holds the same embedding as `wilt` computes.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, matthews_corrcoef, roc_auc_score

import turgor
from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.methods.frozen import TWO_BACKBONES
from turgor.methods.wilt import direction
from turgor.stats.splits import folds
from turgor.training.validate import fit_calibrated

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def labelled(name):
    """The set's features under `auto`, its class codes, and its plots or areas."""
    table = pd.read_csv(DATA / name / "labels.csv").dropna()
    features = TWO_BACKBONES.encode(Photos(tuple(DATA / name / file for file in table["file"])), Options())
    y, groups = (table["wilt"], table["plot"]) if name == "soybean" else (table["state"] == "stressed", table["area"])
    return features, y.to_numpy(dtype=int), pd.factorize(groups)[0]


def show(name, wilted, chances, decided):
    wrong = ((chances > 0.5) != wilted)[decided]
    print(f"{name}: AUC {roc_auc_score(wilted, chances):.3f}; {decided.mean():.1%} decided, {wrong.mean():.1%} wrongly")


def no_labels(_):
    model = turgor.load("wilt")
    for name, wilted_from in (("soybean", 2), ("potato", 1)):
        features, y, _ = labelled(name)
        found = model.interpret(np.outer(features[:, -len(direction()) :] @ direction(), [-0.5, 0.5]))
        show(name, y >= wilted_from, found.probabilities[:, 1], found.plausible.sum(axis=1) == 1)


def hydroponic(_):
    """It guided no choice."""
    model, table = turgor.load("wilt"), pd.read_csv(DATA / "hydroponic" / "labels.csv")
    empty = model.predict(DATA / "fixed-rig" / "empty")
    start = time.process_time()
    found = model.predict(*(DATA / "hydroponic" / file for file in table["file"]), force=True)
    print(f"{(time.process_time() - start) / len(found) * 1000:.0f} ms of CPU a photo")
    ok = found["status"] == "ok"
    show("hydroponic", table["label"] == "wilt", found["p_wilted"], ok & (found["plausible"] == found["prediction"]))
    print(f"  {ok.mean():.1%} are ok, and {np.sum(empty['status'] == 'ok')} of {len(empty)} empty frames")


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
    parts = {"no-labels": no_labels, "hydroponic": hydroponic, "ten-labels": ten_labels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--draws", type=int, default=40)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.draws)


if __name__ == "__main__":
    main()
