"""Are the explanations faithful, and what do they cost?

Usage: python benchmarks/explanations.py [dips] [bands] [halves] [photos]
"""

import argparse
import logging
import os
import sys
import time
from pathlib import Path

import numpy as np

import turgor
from turgor.spectra.recipe import SpectraRecipe

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))


def dips():
    """A dip of 0.02 in every second milkweed leaf. The model is explained on leaves that it has not seen."""
    spectra = turgor.read(DATA / "milkweed" / "spectra.csv").inputs
    recipe, rows = SpectraRecipe.of(spectra), np.random.default_rng(1).permutation(len(spectra))[:280]
    values, nm, dipped = recipe.prepare(spectra)[0][rows, ::5], recipe.axis[::5], np.arange(280) % 2
    for method in ("auto", "plsda", "forest", "cnn", "sp-net"):
        misses = []
        for centre in (620, 970, 1790):
            x = values - 0.02 * dipped[:, None] * np.exp(-(((nm - centre) / 10) ** 2) / 2)
            model = turgor.train(
                x[:200],
                target=dipped[:200],
                wavelengths_nm=nm,
                method=method,
                validate=False,
                epochs=10 if method in ("cnn", "sp-net") else None,
            )
            importance = turgor.explain(model, turgor.read(x[200:], wavelengths_nm=nm)).parts.importance
            misses.append(f"{nm[importance.argmax()] - centre:+.0f}")
        print(f"{method}: the top band is {', '.join(misses)} nm from the dip", flush=True)


def bands():
    """Real labels. A random third of the rows is explained."""
    for table, target in (("tomato/prospe_IR2.csv", "y"), ("milkweed/spectra.csv", "treatment")):
        samples = turgor.read(DATA / table)
        shown = np.random.default_rng(1).random(len(samples)) < 1 / 3
        for method in ("auto", "plsda"):
            model = turgor.train(samples[~shown], target=target, method=method, validate=False)
            test = turgor.explain(model, samples[shown]).parts.deletion
            print(f"{table}, {method}: log-odds lost, top {test.ranked:.1f}, elsewhere {test.random:.1f}", flush=True)


def halves():
    """Do two random halves of crop-water name the same regions? Every fifth band; species are held out."""
    leaves = turgor.read(DATA / "crop-water" / "spectra.csv")
    bands = ",".join(leaves.inputs.bands[::5])
    for seed in range(200, 205):
        named = []
        for rows in np.split(np.random.default_rng(seed).permutation(len(leaves)), 2):
            model = turgor.train(leaves[rows], target="H20_g_m2", group="Species_Code", bands=bands, validate=False)
            named.append([region["peak"] for region in turgor.explain(model, leaves[rows]).to_dict()["regions"]])
        print(f"seed {seed}: {named[0] or 'nothing recurs'} and {named[1] or 'nothing recurs'}", flush=True)


def photos():
    """`fast`, trained on 300 photos and explained on 16 of other plots or areas."""
    for name, target, group in (("soybean", "wilt", "plot"), ("potato", "state", "area")):
        samples, rng = turgor.read(DATA / name / "labels.csv"), np.random.default_rng(1)
        places = samples.column(group)
        known = places.isin(places.value_counts().index[::2]).to_numpy()
        training = samples[rng.permutation(np.flatnonzero(known))[:300]]
        model = turgor.train(training, target=target, group="file", method="fast", validate=False)
        new = samples[rng.permutation(np.flatnonzero(~known & (places != "")))[:16]]

        start = time.process_time()
        model.predict(new)
        predicted = time.process_time()
        found = turgor.explain(model, new, ids=new.ids)
        cost = (time.process_time() - predicted) / (predicted - start)
        print(f"{name}: explaining costs {cost:.0f} predictions a photo. {found.summary}")
        for kind in ("occlusion", "lime"):
            tests = [getattr(each, kind).deletion for each in found.parts.examples]
            top, elsewhere = np.array([(test.ranked, test.random) for test in tests]).T
            wins = np.sum(top > elsewhere)
            print(f"  {kind}: top {top.mean():.1f}, elsewhere {elsewhere.mean():.1f}, more in {wins} of 16", flush=True)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.getLogger("turgor").setLevel(logging.ERROR)
    for part in (dips, bands, halves, photos):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
