"""Scores, coverage and calibration on a data set's fixed folds.

python benchmarks/confidence.py tomato milkweed crop-water soybean
"""

import argparse
import logging
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import turgor
from turgor.core.task import Options
from turgor.stats.splits import split
from turgor.training.study import make_study, task_for
from turgor.training.validate import cross_validate, summarise_folds

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))
# table, target, group, order
SETS = {
    "tomato": ("prospe_IR2.csv", "y", None, None),
    "milkweed": ("spectra.csv", "treatment", "block", None),
    "crop-water": ("spectra.csv", "H20_g_m2", "Species_Code", None),
    "soybean": ("labels.csv", "wilt", "plot", list("01234")),
}


def main(name):
    table, target, group, order = SETS[name]
    folds = pd.read_csv(DATA / name / "folds.csv", index_col="row")
    study = make_study(turgor.read(DATA / name / table)[folds.index.to_numpy()], target, group, order)
    assert len(study.y) == len(folds)
    task, rows = task_for(study, Options())[1], []
    for _, fold_of in folds.items():
        found = summarise_folds(cross_validate(study.samples.kind, task, list(split(fold_of.to_numpy()))), group)
        worst = min((score.coverage for score in found.classes.values()), default=np.nan)
        headline = found.metrics[found.headline].value
        rows.append((headline, found.coverage, worst, found.plausible_size, found.calibration_error or np.nan))
    columns = [found.headline, "coverage", "worst_class", "size", "calibration_error"]
    print(name, *(f"{key}={value:.3f}" for key, value in zip(columns, np.mean(rows, axis=0), strict=True)))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable(logging.WARNING)
    for name in sys.argv[1:]:
        main(name)
