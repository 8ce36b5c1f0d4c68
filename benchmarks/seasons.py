"""What drift costs: the wrong decisions that are let through, and the right ones that are blocked.

    python benchmarks/seasons.py [SET ...]

A model is given another season's, species' or study's leaves, or unseen plants with a simulated fault. Each input is
decided as one plant, with the line at the median of the new batch. Data is read from $TURGOR_TEST_DATA.
"""

import argparse
import logging

import numpy as np
import pandas as pd
from guard_costs import costs
from guards import assess, on_grid, read, table

import turgor
from turgor.model.decisions.threshold import Threshold
from turgor.model.drift import Drift

WATER = {
    "crop-water": ("H20_g_m2", "Species_Code"),
    "crop-drought": ("water_g_m2", "plant"),
    "china-forests": ("water_g_m2", "species"),
    "panama": ("water_g_m2", "plant"),
}


def labelled(name, target, plant):
    """A table of `y`, `plant` and the bands, and the set's other columns."""
    spectra, columns = read(name)
    rows = table(spectra, pd.to_numeric(columns[target], errors="coerce"), columns[plant])
    return rows[rows.y.notna()], columns[rows.y.notna()]


def bands(rows):
    return rows.iloc[:, 2:].rename(columns=float)


def soybean_seasons():
    rows, columns = labelled("soybean-seasons", "N", "plant")
    first = columns.Year == "2018"
    yield "soybean 2018", rows[first], {"2019": rows[~first]}
    yield "soybean 2019", rows[~first], {"2018": rows[first]}


def forest_canopy():
    rows, columns = labelled("forest-canopy", "LWP", "tree")
    first = columns.spectral_date < "2023"
    yield "forest 2022", rows[first], {"2023": rows[~first]}
    yield "forest 2022 without its wild scan", rows[first].drop(index=110), {"2023": rows[~first]}


def species():
    rows, columns = labelled("crop-drought", *WATER["crop-drought"])
    for name in columns.species.unique():
        yield f"crop-drought without {name}", rows[columns.species != name], {name: rows[columns.species == name]}
    rows, _ = labelled("crop-water", *WATER["crop-water"])
    for name in rows.plant.unique():
        yield f"crop-water without {name}", rows[rows.plant != name], {name: rows[rows.plant == name]}


def studies():
    sets = {name: labelled(name, *columns)[0] for name, columns in WATER.items()}
    for name, rows in sets.items():
        nm = bands(rows).columns.to_numpy()
        others = {}
        for other, new in sets.items():
            if other != name:
                new = new.sample(100, random_state=0).reset_index(drop=True)
                others[other] = table(on_grid(bands(new), nm), new.y, new.plant)
        yield name, rows, others


def simulated_faults():
    sets = {
        "soybean-seasons": ("N", "plant"),
        "crop-drought": WATER["crop-drought"],
        "china-forests": WATER["china-forests"],
    }
    for name, columns in sets.items():
        rows, _ = labelled(name, *columns)
        unseen = rows.plant.factorize()[0] % 3 == 0
        new = rows[unseen].reset_index(drop=True)
        spectra = bands(new)
        nm = spectra.columns.to_numpy()
        faults = {f"gain {gain}": spectra * gain for gain in (0.7, 0.8, 0.9, 1.1, 1.2, 1.4)}
        faults |= {f"offset {offset}": spectra + offset for offset in (0.01, 0.02, 0.04)}
        faults |= {
            f"tilt {tilt}": spectra * (1 + tilt * (nm - nm.mean()) / np.ptp(nm)) for tilt in (-0.2, -0.1, 0.1, 0.2)
        }
        faults |= {f"shift {shift} nm": on_grid(spectra, nm, shift) for shift in (-1.3, 1.3, 2)}
        yield (
            f"{name}, simulated",
            rows[~unseen],
            {fault: table(each, new.y, new.plant) for fault, each in faults.items()},
        )


SETS = {each.__name__: each for each in (soybean_seasons, forest_canopy, species, studies, simulated_faults)}


def as_classes(rows, line):
    return rows.assign(y=np.where(rows.y <= line, "dry", "wet"))


def batches(sets, classes):
    """For each batch that has drifted, a row of counts. Classes are the two sides of the training median."""
    for name in sets:
        for trained_on, training, new in SETS[name]():
            cut = training.y.median()
            model = turgor.train(
                as_classes(training, cut) if classes else training, target="y", group="plant", validate=False
            )
            for given, rows in new.items():
                line = cut if classes else rows.y.median()
                threshold = Threshold(classes=("dry",)) if classes else Threshold(below=line)
                assessment = assess(model, bands(rows))
                if Drift.of(assessment.distances).found:
                    counts = costs(model, threshold, assessment, (rows.y <= line).to_numpy())
                    yield {"set": name, "batch": f"{trained_on}: {given}", **counts}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    given = parser.parse_args()
    logging.disable()
    for classes in (False, True):
        found = pd.DataFrame(batches(given.sets, classes))
        print("Classes" if classes else "Values", found.to_string(index=False), sep="\n")
        print(found.drop(columns="batch").groupby("set", sort=False).sum().to_string(), end="\n\n")
