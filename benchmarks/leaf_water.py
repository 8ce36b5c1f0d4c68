"""`leaf-water` on studies that it never saw: it is rebuilt without each in turn, and lopex never trains it.

python benchmarks/leaf_water.py unlabelled|not_flat_leaves|relative|ten_labels|other_targets
"""

import argparse
import logging
import sys
from functools import cache, partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

import turgor
from turgor.core.calibration import interpret
from turgor.core.target import Target
from turgor.core.task import Task
from turgor.methods.head_start import may_start
from turgor.model import leaf_water
from turgor.model.reference.leaf_water import percent_of_reference
from turgor.spectra.grid import on_wavelengths
from turgor.training.adaptation import NewSite, fit_adaptation
from turgor.training.validate import fit_calibrated

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from build_leaf_water import DATA, NM, STUDIES, build, by_other_instruments, measured, real, simulated, weighed_rows

INSTRUMENTS_NM = ((350, 2500), (900, 1700), (350, 1339, 1481, 1779, 1991, 2500), (1350, 2500), (400, 1000), (640, 1050))
SOUND = ["ok", "uncalibrated"]


@cache
def without(study):
    return build([name for name in STUDIES if name != study])


def within(spectra, *ends):
    nm = spectra.wavelengths_nm
    return spectra.to_frame().loc[:, np.any([(low <= nm) & (nm <= high) for low, high in np.reshape(ends, (-1, 2))], 0)]


@cache
def columns_of(study):
    """For the rows of `measured`. A unit is a leaf, but in lopex the five leaves of one weighing."""
    columns = turgor.read(DATA / study / "spectra.csv").columns
    columns = columns[weighed_rows(columns)].reset_index(drop=True)
    columns = columns.rename(columns={"Species_Code": "species", "LMA_g_m2": "lma_g_m2", "H20_g_m2": "water_g_m2"})
    return columns.assign(unit=columns.index // (5 if study == "lopex" else 1))


@cache
def scanned(study, low, high, fault="", seed=0):
    """A study's leaves every 5 nm: as they are, by one simulated `instrument`, or with a `step` of -5% at 970 nm."""
    values = real(study).reflectance
    if fault == "instrument":
        values = np.vstack([by_other_instruments(row[None], np.random.default_rng(seed)) for row in values])
    if fault == "step":
        values = values * np.where(NM > 970, 0.95, 1)
    bands = (low <= NM) & (high >= NM)
    return on_wavelengths(values[:, bands].astype(np.float32), NM[bands])


def one_leaf_of_some_units(units, rows, count, rng):
    return np.array([rng.choice(rows[units[rows] == it]) for it in rng.choice(np.unique(units[rows]), count, False)])


def unlabelled():
    """R2 is of every leaf, refused or not; the range's cover is of those that are ok or uncalibrated."""
    rows = []
    for study in (*STUDIES, "lopex"):
        spectra, water = measured(study)
        for ends in INSTRUMENTS_NM:
            inputs = turgor.read(within(spectra, *ends)).inputs
            assessment = without(study).suited_to(inputs).assess(inputs)
            found = without(study).interpret(assessment.scores)
            low, high = found.plausible.T
            ok, covered = np.isin(assessment.status, SOUND), (low <= water) & (water <= high)
            r2 = r2_score(water, found.predicted)
            rows.append((str(ends), study, r2, ok.mean(), covered[ok].mean(), np.mean(high - low)))
    report(pd.DataFrame(rows, columns=["nm", "study", "R2", "ok", "in range", "width"]).set_index(["nm", "study"]))


def against_references(model, spectra, water, columns, rng):
    """Each sound leaf against 1, 3 and 5 others of its species, 5 times: its percentage, margin and true percentage."""
    assessment = model.assess(spectra)
    estimates, uncalibrated = assessment.scores[:, 0], assessment.status == "uncalibrated"
    units, parts = columns.unit.to_numpy(), []
    for _, of_species in columns[np.isin(assessment.status, SOUND)].groupby("species"):
        rows = of_species.index.to_numpy()
        for count in [count for count in (1, 3, 5) if count < of_species.unit.nunique()] * 5:
            given = one_leaf_of_some_units(units, rows, count, rng)
            rest = rows[~np.isin(units[rows], units[given])]
            found = percent_of_reference(estimates[rest], uncalibrated[rest], estimates[given])
            parts.append(np.column_stack([found, 100 * water[rest] / water[given].mean()]))
    percent, margin, truth = np.vstack(parts).T
    given = np.isfinite(percent)
    return given.mean(), np.mean(np.abs(percent - truth)[given] <= margin[given]), np.median(margin[given])


def relative():
    """How often a percentage of the reference is given, how often its range holds the truth, and its half-width."""
    rows, rng = [], np.random.default_rng(2)
    for study in (*STUDIES, "lopex"):
        for scan in (
            (400, 2400),
            (1350, 2400),
            (400, 1000),
            (640, 1050),
            (400, 1000, "instrument"),
            (400, 1000, "step"),
        ):
            found = against_references(
                without(study), scanned(study, *scan), measured(study)[1], columns_of(study), rng
            )
            rows.append((str(scan), study, *found))
    report(pd.DataFrame(rows, columns=["nm", "study", "given", "in range", "half-width"]).set_index(["nm", "study"]))
    # It names no species, so the reference is of any.
    step = turgor.read(DATA / "cases" / "leaf-water" / "step-at-970.csv")
    water = step.columns.true_g_m2.astype(float).to_numpy()
    columns = pd.DataFrame({"species": "any", "unit": pd.factorize(water)[0]})
    found = [against_references(without("lopex"), step.inputs, water, columns, rng) for _ in range(20)]
    print("\nstep-at-970.csv: given, in range, half-width", np.mean(found, axis=0).round(3))


def draw(study, count, few_species, rng):
    """The labelled rows and the others. With `few_species`, they are of two, or as many more as it takes."""
    columns = columns_of(study)
    units, pool = columns.unit.to_numpy(), columns
    if few_species:
        species = rng.permutation(columns.species.unique())
        pools = (columns[columns.species.isin(species[:number])] for number in range(2, len(species) + 1))
        pool = next(pool for pool in pools if pool.unit.nunique() >= count)
    given = one_leaf_of_some_units(units, pool.index.to_numpy(), count, rng)
    return given, np.flatnonzero(~np.isin(units, units[given]))


def trained(study, spectra, y, given, rest, heading):
    """As `train` fits `auto`, without the guard and the audit."""
    with patch.object(leaf_water, "load", partial(without, study)):
        task = Task(
            spectra.values[given],
            y[given],
            np.arange(len(given)),
            Target(heading, "value"),
            wavelengths_nm=spectra.wavelengths_nm,
            head_start=may_start(spectra[given]),
        )
        return fit_calibrated("spectra", task).predict(spectra.values[rest])


def ten_labels(draws=20):
    """One factor, `train` and `adapt` from a few leaves, and R2 on the others. Labels are in mg/cm², and 18% high."""
    cases = {
        "full range": (400, 2400),
        "full range, few species": (400, 2400),
        "full range, simulated instrument": (400, 2400, "instrument"),
        "400-1000 nm": (400, 1000),
        "400-1000 nm, simulated instrument": (400, 1000, "instrument"),
        "400-1000 nm, step": (400, 1000, "step"),
    }
    rows, rng = [], np.random.default_rng(11)
    for study, (case, scan), count in product((*STUDIES, "lopex"), cases.items(), (10, 30)):
        y = 0.118 * measured(study)[1]
        for number in range(int(draws) if count == 10 else int(draws) // 4):
            spectra = scanned(study, *scan, seed=number % 5 if "instrument" in scan else 0)
            given, rest = draw(study, count, "few species" in case, rng)
            part = without(study).suited_to(spectra)
            scores, embedding = part.embedded(part.recipe.prepare(spectra)[0])
            by_factor = scores[rest, 0] * y[given].sum() / scores[given, 0].sum()
            rows.append((count, case, "factor", r2_score(y[rest], by_factor), np.nan))

            site = NewSite.of(part, scores, embedding, y, np.arange(len(y)))
            adaptation = fit_adaptation(part, site[given])
            for method, found in {
                "train": trained(study, spectra, y, given, rest, "water_mg_cm2"),
                "train, headed y": trained(study, spectra, y, given, rest, "y"),
                "adapt": interpret(adaptation.calibration, adaptation.scores(site[rest])),
            }.items():
                low, high = found.plausible.T
                covered = np.mean((low <= y[rest]) & (y[rest] <= high))
                rows.append((count, case, method, r2_score(y[rest], found.predicted), covered))
    report_draws(pd.DataFrame(rows, columns=["labels", "case", "method", "R2", "in range"]))


def other_targets(draws=20):
    """`train` from ten labels of what is not leaf water, though it may be much like it."""
    rows, rng = [], np.random.default_rng(11)
    for study, heading in product((*STUDIES, "lopex"), ("lma_g_m2", "water_pct_of_fresh_mass", "N_g_m2")):
        if heading not in columns_of(study):
            continue
        y, spectra = columns_of(study)[heading].astype(float).to_numpy(), scanned(study, 400, 2400)
        for _ in range(int(draws)):
            given, rest = draw(study, 10, False, rng)
            found = trained(study, spectra, y, given, rest, heading)
            low, high = found.plausible.T
            rows.append((heading, r2_score(y[rest], found.predicted), np.mean((low <= y[rest]) & (y[rest] <= high))))
    report_draws(pd.DataFrame(rows, columns=["target", "R2", "in range"]))


def report_draws(table):
    draws = table.groupby(list(table.columns[:-2]), sort=False)
    figures = {"mean R2": draws.R2.mean(), "10th percentile": draws.R2.quantile(0.1), "worst": draws.R2.min()}
    print(pd.DataFrame(figures | {"in range": draws["in range"].mean()}).round(2).to_string())


def report(table):
    for name, figures in table.items():
        by_study = figures.unstack(sort=False)
        print(f"\n{name}\n{by_study.assign(mean=by_study.mean(axis=1)).round(3).to_string()}")


def not_flat_leaves():
    """The shares that are ok with the truth outside the range. Its guard was fitted on these needles."""
    canopies, backed = (simulated(seed=1)[name] for name in ("canopy", "white_backing"))
    others = {"needles": real("fft-forests", "needle"), "simulated canopies": canopies, "simulated on white": backed}
    for name, leaves in others.items():
        for ends in INSTRUMENTS_NM[1:4]:
            found = turgor.load("leaf-water").predict(within(on_wavelengths(leaves.reflectance, NM), *ends))
            wrong = (found.low > leaves.water_g_m2) | (leaves.water_g_m2 > found.high)
            print(f"{name}, {ends} nm: {(found.status == 'ok').mean():.0%} ok, {wrong.mean():.0%} ok and wrong")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable(logging.WARNING)
    {job.__name__: job for job in (unlabelled, not_flat_leaves, relative, ten_labels, other_targets)}[sys.argv[1]](
        *sys.argv[2:]
    )
