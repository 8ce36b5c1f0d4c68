"""`leaf-water` on studies that it never saw: it is rebuilt without each in turn, and lopex never trains it.

python benchmarks/leaf_water.py unlabelled|not_flat_leaves|ten_labels
"""

import logging
import sys
from functools import cache
from pathlib import Path

import pandas as pd
from sklearn.metrics import r2_score

import turgor
from turgor.spectra.grid import on_wavelengths

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from build_leaf_water import NM, STUDIES, build, measured, real, simulated

INSTRUMENTS_NM = ((350, 2500), (900, 1700), (1350, 2500), (400, 1000), (640, 1050))


@cache
def without(study):
    return build([name for name in STUDIES if name != study])


def within(spectra, low, high):
    return spectra.to_frame().loc[:, (spectra.wavelengths_nm >= low) & (spectra.wavelengths_nm <= high)]


def unlabelled():
    """R2 is of every leaf, refused or not; the range's cover is of those that are ok."""
    rows = []
    for study in (*STUDIES, "lopex"):
        spectra, water = measured(study)
        for low, high in INSTRUMENTS_NM:
            found = without(study).predict(within(spectra, low, high), force=True)
            ok, covered = found.status == "ok", (found.low <= water) & (water <= found.high)
            width = (found.high - found.low).mean()
            rows.append(
                (f"{low}-{high}", study, r2_score(water, found.prediction), ok.mean(), covered[ok].mean(), width)
            )
    table = pd.DataFrame(rows, columns=["nm", "study", "R2", "ok", "in range", "width"]).set_index(["nm", "study"])
    for name, figures in table.items():
        by_study = figures.unstack(sort=False)
        print(f"\n{name}\n{by_study.assign(mean=by_study.mean(axis=1)).round(3).to_string()}")


def not_flat_leaves():
    """The shares that are ok with the truth outside the range. Its guard was fitted on these needles."""
    canopies, backed = (simulated(seed=1)[name] for name in ("canopy", "white_backing"))
    others = {"needles": real("fft-forests", "needle"), "simulated canopies": canopies, "simulated on white": backed}
    for name, leaves in others.items():
        for low, high in INSTRUMENTS_NM[1:]:
            found = turgor.load("leaf-water").predict(within(on_wavelengths(leaves.reflectance, NM), low, high))
            wrong = (found.low > leaves.water_g_m2) | (leaves.water_g_m2 > found.high)
            print(f"{name}, {low}-{high} nm: {(found.status == 'ok').mean():.0%} ok, {wrong.mean():.0%} ok and wrong")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    {job.__name__: job for job in (unlabelled, not_flat_leaves)}[sys.argv[1]]()
