"""How often the guards pass good inputs from unseen plants and days, and how often they pass rubbish.

    python benchmarks/guards.py [SET ...] [--method NAME]

The rubbish is made from held-out inputs, or simulated. Data is read from $TURGOR_TEST_DATA.
"""

import argparse
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFilter

import turgor
from turgor.core.samples import Photos
from turgor.core.task import Options
from turgor.methods.registry import find_method
from turgor.photos.decode import decode
from turgor.stats.splits import assign_folds
from turgor.training.guards import fit_guard
from turgor.training.study import design, task_for

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# name: (table, target, group, date column)
SETS = {
    "tomato": ("prospe_IR2.csv", "y", None, None),
    "milkweed": ("spectra.csv", "treatment", "block", None),
    "crop-water": ("spectra.csv", "H20_g_m2", "Species_Code", None),
    "basil-vnir": ("spectra.csv", "label", "plate", "date"),
    "basil-swir": ("spectra.csv", "label", "plate", "date"),
    "poplar": ("spectra.csv", "water_potential_mpa", "plant", "date"),
    "soybean": ("labels.csv", "wilt", "plot", "datetime"),
    "potato": ("labels.csv", "state", None, None),
}
RUBBISH_PHOTOS = 40
SCENES = ("Landscape_1.jpg", "hopper.webp", "sugarshack.mpo", "arrow.heic")


def bad_spectra(good, rng):
    shape, along = good.shape, np.linspace(0, 1, good.shape[1])
    return {
        "zeros": np.zeros(shape),
        "ones": np.ones(shape),
        "white panel": rng.normal(0.99, 0.005, shape),
        "noise": rng.uniform(good.min(), good.max(), shape),
        "soil": 0.08 + rng.uniform(0.15, 0.4, (len(good), 1)) * along ** rng.uniform(0.3, 1.5, (len(good), 1)),
        "reversed": good[:, ::-1],
        "very dark": good * 0.03,
    }


def bench(rng):
    """A drawn greenhouse bench with empty pots."""
    image = Image.new("RGB", (640, 480), tuple(rng.integers(120, 190) + rng.integers(-6, 6, 3)))
    draw = ImageDraw.Draw(image)
    for at in range(0, 640, rng.integers(25, 60)):
        draw.line([(at, 0), (at, 480)], fill=(70, 70, 75), width=4)
    for x, y in rng.integers(0, 400, (4, 2)):
        draw.ellipse([x, y, x + 150, y + 150], fill=(75, 55, 40), outline=(170, 90, 55), width=12)
    return np.asarray(image) + rng.normal(0, 6, (480, 640, 1))


def bad_photos(photo, rng):
    image = decode(photo)
    pixels = np.asarray(image).astype(float)
    return {
        "black": rng.normal(4, 2, pixels.shape),
        "very dark": pixels * 0.15,
        "blown out": pixels * 4,
        "blurred": np.asarray(image.filter(ImageFilter.GaussianBlur(max(image.size) / 80))),
        "badly blurred": np.asarray(image.filter(ImageFilter.GaussianBlur(max(image.size) / 30))),
        "noise": rng.uniform(0, 255, pixels.shape),
        # The photo's own texture and light in the colour of earth, which features alone take for a plant.
        "soil": pixels.mean(axis=2, keepdims=True) * (1.15, 0.95, 0.78),
        "empty bench": bench(rng),
        "other scenes": np.asarray(decode(DATA / "photo-forms" / rng.choice(SCENES), 480)),
    }


def measure(name, method):
    table, target, group, date = SETS[name]
    study, rng = design(turgor.read(DATA / name / table), target, group), np.random.default_rng(0)
    kind, inputs = study.samples.kind, study.samples.inputs
    options = Options(method or {"spectra": "plsda", "photos": "fast"}[kind])
    recipe, task = task_for(study, options)
    estimator = find_method(kind, options.method)
    # The guard asks a fit only for its embedding, and a frozen network's is the same in every fold.
    fit = estimator.fit(task)

    def check(guard, arrays, given, x=None):
        if kind == "spectra":
            values = np.asarray(given.values if x is not None else given, dtype=np.float32)
            return guard.check(values, values, arrays)
        embedding = fit.embed(estimator.encode(given, options) if x is None else x)
        return guard.check(np.stack([recipe.prepare(photo) for photo in given.sources]), embedding, arrays)

    plants = study.samples.column("area").factorize()[0] if name == "potato" else study.plants
    splits = {"unseen plants": np.where(study.named, assign_folds(study.y, plants, seed=0), -1)}
    if date:
        days = study.samples.column(date).str[:10].factorize(sort=True)[0]
        splits["unseen days"] = days * 5 // (days.max() + 1)
    passed, warned = defaultdict(list), []
    for label, fold_of in splits.items():
        for fold in range(fold_of.max() + 1):
            train, test = np.flatnonzero((fold_of != fold) & study.named), np.flatnonzero(fold_of == fold)
            guard, arrays = fit_guard(study[train], recipe, task[train], replace(fit, held_out=fit.held_out[train]))
            reasons, distances = check(guard, arrays, inputs[test], task.x[test])
            passed[label] += [not reason for reason in reasons]
            if label != "unseen plants":
                continue
            warned.append(bool(guard.drift(distances)))
            if kind == "spectra":
                made = bad_spectra(inputs.values[test], rng)
                keys, rubbish = np.repeat(list(made), len(test)), np.vstack(list(made.values()))
            else:
                made = [
                    bad_photos(inputs.sources[row], rng)
                    for row in rng.choice(test, RUBBISH_PHOTOS // (fold_of.max() + 1))
                ]
                keys = [key for each in made for key in each]
                rubbish = Photos(tuple(bad.clip(0, 255).astype(np.uint8) for each in made for bad in each.values()))
            for key, reason in zip(keys, check(guard, arrays, rubbish)[0], strict=True):
                passed[key].append(not reason)
    shares = {key: f"{np.mean(flags):.1%}" for key, flags in passed.items()}
    return shares | {"drift warnings": f"{sum(warned)} of {len(warned)}"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=list(SETS), metavar="SET")
    parser.add_argument("--method", help="default: plsda or fast; a spectrum's guard is the same for every method")
    arguments = parser.parse_args()
    print("The share of inputs that came out ok:")
    print(pd.DataFrame({name: measure(name, arguments.method) for name in arguments.sets}).fillna("").to_string())
