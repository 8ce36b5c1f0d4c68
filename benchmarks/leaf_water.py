"""`leaf-water` on studies that it never saw: it is rebuilt without each in turn, and lopex never trains it.

python benchmarks/leaf_water.py unlabelled|not_flat_leaves|ten_labels
"""

import argparse
import logging
import sys
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

import turgor
from turgor.model import leaf_water
from turgor.spectra.grid import on_wavelengths

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from build_leaf_water import NM, STUDIES, build, measured, real, simulated

INSTRUMENTS_NM = ((350, 2500), (900, 1700), (350, 1339, 1481, 1779, 1991, 2500), (1350, 2500), (400, 1000), (640, 1050))


@cache
def without(study):
    return build([name for name in STUDIES if name != study])


def within(spectra, *ends):
    nm = spectra.wavelengths_nm
    return spectra.to_frame().loc[:, np.any([(low <= nm) & (nm <= high) for low, high in np.reshape(ends, (-1, 2))], 0)]


def unlabelled():
    """R2 is of every leaf, refused or not; the range's cover is of those that are ok."""
    rows = []
    for study in (*STUDIES, "lopex"):
        spectra, water = measured(study)
        for ends in INSTRUMENTS_NM:
            found = without(study).predict(within(spectra, *ends), force=True)
            ok, covered = found.status == "ok", (found.low <= water) & (water <= found.high)
            width = (found.high - found.low).mean()
            rows.append((str(ends), study, r2_score(water, found.prediction), ok.mean(), covered[ok].mean(), width))
    report(pd.DataFrame(rows, columns=["nm", "study", "R2", "ok", "in range", "width"]).set_index(["nm", "study"]))


def ten_labels(draws=40):
    """`train` on a few of a study's leaves, each taken as a plant, and R2 on all the others, in mg/cm²."""
    rows = []
    for study in (*STUDIES, "lopex"):
        (spectra, water), rng = measured(study), np.random.default_rng(1)
        # lopex has five leaves to each weighing.
        plant = np.arange(len(water)) // (5 if study == "lopex" else 1)
        for count, times in ((10, int(draws)), (30, int(draws) // 4)):
            for _ in range(times):
                given = [rng.choice(np.flatnonzero(plant == it)) for it in rng.choice(plant[-1] + 1, count, False)]
                rest, rows_given = ~np.isin(plant, plant[given]), spectra[np.array(given)].to_frame()
                with patch.object(leaf_water, "load", partial(without, study)):
                    model = turgor.train(rows_given, target=water[given] / 10, group=plant[given], validate=False)
                found = model.interpret(model.outputs(spectra.values[rest], "scores")[0])
                (low, high), truth = found.plausible.T, water[rest] / 10
                rows.append((count, study, r2_score(truth, found.predicted), np.mean((low <= truth) & (truth <= high))))
    report(
        pd.DataFrame(rows, columns=["labels", "study", "R2", "in range"])
        .groupby(["labels", "study"], sort=False)
        .mean()
    )


def report(table):
    for name, figures in table.items():
        by_study = figures.unstack(sort=False)
        print(f"\n{name}\n{by_study.assign(mean=by_study.mean(axis=1)).round(3).to_string()}")


def not_flat_leaves():
    """The shares that are ok with the truth outside the range. Its guard was fitted on these needles."""
    canopies, backed = (simulated(seed=1)[name] for name in ("canopy", "white_backing"))
    others = {"needles": real("fft-forests", "needle"), "simulated canopies": canopies, "simulated on white": backed}
    for name, leaves in others.items():
        for ends in INSTRUMENTS_NM[1:]:
            found = turgor.load("leaf-water").predict(within(on_wavelengths(leaves.reflectance, NM), *ends))
            wrong = (found.low > leaves.water_g_m2) | (leaves.water_g_m2 > found.high)
            print(f"{name}, {ends} nm: {(found.status == 'ok').mean():.0%} ok, {wrong.mean():.0%} ok and wrong")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable(logging.WARNING)
    {job.__name__: job for job in (unlabelled, not_flat_leaves, ten_labels)}[sys.argv[1]](*sys.argv[2:])
