"""How often the guards pass a wrong answer or decision, and how often they block a right one.

    python benchmarks/guards.py [SET ...] [--method NAME ...] [--folds N] [--adapted | --version-1]

Each model is trained on all folds of plants but one, and is given the held-out leaves: as they are, and spoilt as
users' files are. It is also given the other studies' leaves. For decisions, each leaf is one plant, and the line is
at the training median. Data is read from $TURGOR_TEST_DATA.
"""

import argparse
import logging
import os
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from guard_costs import outcomes

import turgor
from turgor.model.decisions.threshold import Threshold
from turgor.model.drift import Drift
from turgor.model.guard import Guard
from turgor.stats.splits import assign_folds

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# name: (target, plant column, the column of leaf water)
STUDIES = {
    "milkweed": ("treatment", "block", None),
    "crop-water": ("H20_g_m2", "Species_Code", "H20_g_m2"),
    "crop-drought": ("water_g_m2", "plant", "water_g_m2"),
    "china-forests": ("water_g_m2", "species", "water_g_m2"),
    "poplar": (None, "plant", None),
    "panama": (None, "plant", "water_g_m2"),
    "lopex": (None, "plant", "water_g_m2"),
    "fft-forests": (None, "site", "water_g_m2"),
}
# A value has changed if it moved by more than this share of the way to the end of its plausible range.
CHANGED = 0.25
FOREIGN_ROWS, ADAPTED_ROWS = 100, 30


@cache
def read(name):
    """The spectra with the wavelengths as columns, and the other columns."""
    samples = turgor.read(DATA / name / "spectra.csv")
    return pd.DataFrame(samples.inputs.values, columns=samples.inputs.wavelengths_nm), samples.columns


def on_grid(spectra, nm, shift_nm=0.0):
    """Beyond a study's own range, its last value is repeated."""
    own, rows = spectra.columns.to_numpy(float), spectra.to_numpy()
    return pd.DataFrame([np.interp(nm - shift_nm, own[row == row], row[row == row]) for row in rows], columns=nm)


def spoilt(spectra):
    """name: (the spoilt spectra, a word of the reason that names the cause)"""
    nm = spectra.columns.to_numpy(float)

    def blank(*stretches):
        return spectra.mask(np.tile(sum((low <= nm) & (nm <= high) for low, high in stretches) > 0, (len(spectra), 1)))

    def coarse(step):
        return on_grid(spectra, np.union1d(np.arange(nm[0], nm[-1], step), nm[-1]))

    return {
        "1800-1950 nm blank": (blank((1800, 1950)), "blank"),
        "1350-1450 nm blank": (blank((1350, 1450)), "blank"),
        "1800-1950 nm filled in beforehand": (on_grid(blank((1800, 1950)), nm), "filled"),
        **{f"{step} nm grid": (coarse(step), "grid") for step in (2, 5, 10, 20, 50)},
        **{f"{step} nm grid, resampled beforehand": (on_grid(coarse(step), nm), "grid") for step in (10, 50)},
        **{f"shifted by {shift} nm": (on_grid(spectra, nm, shift), "shift") for shift in (1, 2, -3)},
    }


def badly_measured(spectra):
    noise = np.random.default_rng(0).normal(0, 0.02, spectra.shape)
    return {
        "a third as bright": spectra / 3,
        "twice as bright": spectra * 2,
        "top cut off": spectra.clip(upper=0.8 * spectra.max(axis=1), axis=0),
        "noisy": spectra + noise,
    }


def predict(model, spectra):
    return model.predict(spectra.to_numpy(), wavelengths_nm=spectra.columns.to_numpy(float), force=True)


def changed(model, before, after):
    if model.target.is_value:
        return (after.prediction - before.prediction).abs() > CHANGED * (before.high - before.prediction)
    return after.prediction != before.prediction


def as_version_1(model):
    """Without the rules and references that files of format version 1 lack."""
    new = ("featureless", "foreign", "shifted")
    old = [name for name in model.arrays if not name.startswith("guard/")] + ["guard/centres", "guard/basis"]
    limits = {name: limit for name, limit in model.guard.limits.items() if name not in new}
    return replace(model, guard=Guard(limits), arrays={name: model.arrays[name] for name in old})


def table(spectra, y, plants):
    return pd.concat([pd.DataFrame({"y": y, "plant": plants}), spectra.rename(columns=str)], axis=1)


def measure(name, method, folds, variant):
    (spectra, columns), (target, plant, _) = read(name), STUDIES[name]
    labelled, nm = table(spectra, columns[target], columns[plant]), spectra.columns.to_numpy(float)
    labelled = labelled[labelled.y != ""]
    shares = defaultdict(list)

    def train(rows):
        if variant != "adapted":
            model = turgor.train(rows, target="y", group="plant", method=method, validate=False)
            return as_version_1(model) if variant == "version-1" else model
        # From a simulated other instrument: tilted, and off by 2 nm.
        here = rows.plant.factorize()[0] % 2 == 1
        new, old = rows[here].sample(ADAPTED_ROWS, random_state=0), rows[~here].reset_index(drop=True)
        other = on_grid(old.iloc[:, 2:], nm, 2) * (1.15 - nm / 8000)
        model = turgor.train(table(other, old.y, old.index), target="y", group="plant", method=method, validate=False)
        new = new if new.plant.nunique() >= 5 else new.assign(plant=[f"leaf {row}" for row in new.index])
        return turgor.adapt(model, new, target="y", group="plant")

    def count_decisions(case, model, given, truth):
        if model.target.is_value:
            threshold = Threshold(below=float(np.median(model.study.y)))
            is_dry = truth.to_numpy(float) <= threshold.below
        else:
            threshold, is_dry = Threshold(classes=("drought",)), (truth == "drought").to_numpy()
        for outcome, flags in outcomes(model, threshold, assess(model, given), is_dry).items():
            shares[f"decisions, {case}: {outcome}"] += list(flags)

    def held_out(label, fold_of):
        for fold in np.unique(fold_of)[:folds]:
            model, good = train(labelled[fold_of != fold]), spectra.loc[labelled.index[fold_of == fold]]
            found = predict(model, good)
            shares[f"{label}: ok"] += list(found.status == "ok")
            shares[f"{label}: batches drifted"].append(drifted(model, good))
            yield model, good, found

    for model, good, before in held_out(
        "unseen plants", assign_folds(labelled.y.factorize()[0] * 0, labelled.plant, 0)
    ):
        truth = labelled.y[good.index]
        for case, given in {"unseen plants": good, **badly_measured(good)}.items():
            count_decisions(case, model, given, truth)
        for case, (given, word) in spoilt(good).items():
            count_decisions(case, model, given, truth)
            after = predict(model, given)
            shares[f"{case}: ok"] += list(after.status == "ok")
            shares[f"{case}: ok and changed"] += list((after.status == "ok") & changed(model, before, after))
            refused = (after.status != "ok") & (before.status == "ok")
            shares[f"{case}: cause named"] += list(after.reason[refused].str.contains(word))
        for other, (_, _, water) in STUDIES.items():
            if other != name and (water or not model.target.is_value):
                shares[f"{other}: ok, and wrong if a value"] += foreign(model, other, nm)
    if "date" in columns:
        days = columns.date[labelled.index].factorize(sort=True)[0]
        list(held_out("unseen days", days * 5 // (days.max() + 1)))
    if target != "treatment":
        shares["drier than any in training: ok and wait"] = drier(labelled, spectra, train)
    return {key: f"{np.mean(flags):.0%}" if flags else "" for key, flags in shares.items()}


def assess(model, spectra):
    return model.assess(turgor.read(spectra.to_numpy(), wavelengths_nm=spectra.columns.to_numpy(float)).inputs)


def drifted(model, spectra):
    return Drift.of(assess(model, spectra).distances).found


def foreign(model, name, nm):
    (spectra, columns), water = read(name), STUDIES[name][2]
    rows = columns[columns[water] != ""] if model.target.is_value else columns
    rows = rows.sample(min(FOREIGN_ROWS, len(rows)), random_state=0)
    found = predict(model, on_grid(spectra.loc[rows.index], nm))
    if not model.target.is_value:
        return list(found.status == "ok")
    truth = rows[water].to_numpy(float)
    return list((found.status == "ok") & ((truth < found.low) | (truth > found.high)))


def drier(labelled, spectra, train):
    """The driest seventh is left out of training, and the threshold is the first quartile of the rest."""
    water = labelled.y.astype(float)
    dry = water < water.quantile(1 / 7)
    found = predict(train(labelled[~dry]), spectra.loc[labelled.index[dry]])
    return list((found.status == "ok") & (found.low > water[~dry].quantile(0.25)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=[name for name, (target, *_) in STUDIES.items() if target])
    parser.add_argument("--method", nargs="+", default=["auto"])
    parser.add_argument("--folds", type=int, default=5, help="how many of the five folds to hold out in turn")
    for variant in ("adapted", "version-1"):
        parser.add_argument(f"--{variant}", dest="variant", action="store_const", const=variant)
    given = parser.parse_args()
    logging.disable()
    found = {(name, by): measure(name, by, given.folds, given.variant) for by in given.method for name in given.sets}
    print(pd.DataFrame(found).fillna("").to_string())
