"""What `adapt` gains: on an unseen crop-water species from 10 leaves, and on the other potato area from 30 photos.

python benchmarks/adapt.py crop-water|potato
"""

import argparse
import logging
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import matthews_corrcoef, root_mean_squared_error

import turgor

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))
# table, target, site, labelled samples, test samples, draws per site, method
CASES = {
    "crop-water": ("spectra.csv", "H20_g_m2", "Species_Code", 10, 100, 10, "auto"),
    "potato": ("labels.csv", "state", "area", 30, 250, 6, "fast"),
}


def main(name):
    table, target, site, few, tested, draws, method = CASES[name]
    samples = turgor.read(DATA / name / table)
    sites, labels = samples.column(site).to_numpy(), samples.column(target).to_numpy()
    options = {"target": target, "method": method, "validate": False}

    def score(model, rows):
        predicted = model.predict(samples[rows], force=True)["prediction"]
        if model.target.is_value:
            return root_mean_squared_error(labels[rows].astype(float), predicted)
        return matthews_corrcoef(labels[rows], predicted)

    results, rng = [], np.random.default_rng(0)
    for new in np.unique(sites):
        if np.sum(sites == new) < few + 4:
            continue
        old = turgor.train(samples[sites != new], group=site if len(set(sites)) > 3 else None, **options)
        for _ in range(draws):
            rows = rng.permutation(np.flatnonzero(sites == new))
            given, test = rows[:few], rows[few : few + tested]
            models = {
                "old": old,
                "few alone": turgor.train(samples[given], **options),
                "adapted": turgor.adapt(old, samples[given], target=target),
            }
            results.append({"site": new, **{key: score(model, test) for key, model in models.items()}})
    by_site = pd.DataFrame(results).groupby("site").mean()
    print("RMSE" if old.target.is_value else "MCC", by_site.round(3), by_site.mean().round(3), sep="\n")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable(logging.WARNING)
    main(sys.argv[1])
