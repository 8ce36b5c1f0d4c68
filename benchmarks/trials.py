"""`turgor trial` on real trials, on real spectra with made-up treatments, on simulated designs, and at scale.

python benchmarks/trials.py [crop-drought eucalyptus random planted designs soybean scale] [--trials 200]

`soybean` scores 1,252 photos with the ready-made model, or with --photos N only so many of each plot and day.
"""

import argparse
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import turgor
from turgor.show.trial_answer import answers
from turgor.spectra.simulate import drought_trial

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
CROPS = DATA / "crop-drought" / "spectra.csv"
DAY = "days_into_treatment"


def show(result):
    for question in ("Did the treatment differ?", "When?", "Recovery", "Not significant"):
        for text in answers(result).get(question, ()):
            print(" ", text)


def crop_drought(_):
    print(" gs alone:")
    show(turgor.trial(CROPS, day=DAY, within="species", value="gs_mol_m2_s"))
    print(" The spectra:")
    show(turgor.trial(CROPS, day=DAY, within="species", value="leaf_water_g_m2,wi,ndwi,lwi,whole_spectrum"))


def eucalyptus(_):
    print(turgor.trial(DATA / "eucalyptus" / "gas_exchange.csv", day="day").spells.iloc[:, 2:].to_string(index=False))


def crops():
    """At every 10 nm, which is quicker."""
    table = pd.read_csv(CROPS)
    bands = [name for name in table if name.isdigit() and int(name) % 10 == 0]
    return table[["plant", "species", DAY, *bands]].copy(), bands


def dealt(table, rng, treated):
    """So many plants of each species, at random, are called treated."""
    plants = table.groupby("species")["plant"].unique()
    chosen = [plant for names in plants for plant in rng.permutation(names)[:treated]]
    return table.assign(treatment=np.where(table["plant"].isin(chosen), "treated", "control"))


def random(options):
    (table, _), rng = crops(), np.random.default_rng(0)
    species, alarms = table["species"].unique(), 0
    for number in range(options.trials):
        own = table[table["species"] == species[number % 3]]
        alarms += len(turgor.trial(dealt(own, rng, 8 if number % 2 else 5), day=DAY).spells) > 0
    print(f"  A false onset in {alarms} of {options.trials} trials: one species each, 8 or 5 of its 16 plants treated.")


def planted(options):
    """From day 21, the treated radishes reflect more in the water bands, as drier leaves do."""
    (table, bands), rng = crops(), np.random.default_rng(1)
    radish, nm = table[table["species"] == "Raphanus sativus"], np.array(bands, float)
    shape = np.exp(-(((nm - 1450) / 80) ** 2) / 2) + np.exp(-(((nm - 1940) / 80) ** 2) / 2)
    for size in (0.02, 0.05, 0.1):
        firsts = []
        for _ in range(max(options.trials // 10, 1)):
            own = dealt(radish, rng, 8)
            changed = (own["treatment"] == "treated") & (own[DAY] >= 21)
            own[bands] = own[bands].to_numpy() + size * np.outer(changed, shape)
            firsts.append(turgor.trial(own, day=DAY).onsets["day"].astype(float).min())
        days = np.array(firsts)
        counts = (
            f"{sum(days == 21)} on the day, {sum(days < 21)} early, {sum(days > 21)} late, {sum(np.isnan(days))} never"
        )
        print(f"  Reflectance up by {size} at 1450 and 1940 nm: {counts}.")


def simulated(rng, treated=8, controls=8, spread=1.0, skewed=False, gaps=0.0, trays=0, baseline=False, change=0.0):
    """Three measures on eight days. Any `change` starts on day 5, and only an onset before that is false."""
    plants = treated + controls
    plant, day = np.indices((plants, 8)).reshape(2, -1)
    dry, values = plant < treated, 0.6 * rng.normal(size=(plants, 3))[plant] + 0.8 * rng.normal(size=(len(plant), 3))
    values = (np.exp(0.7 * values) if skewed else values) * np.where(dry, spread, 1)[:, None]
    table = pd.DataFrame({"plant": plant, "day": day + 1, "treatment": np.where(dry, "dry", "control")})
    if trays:
        table["tray"] = plant // trays
        values += rng.normal(size=(plants, 3))[table["tray"]]
    if baseline:
        table["day"] -= 2
        values += 2 * dry[:, None]
    table[list("abc")] = values + change * (dry & (day >= 4))[:, None]
    dies = np.where(rng.random(plants) < gaps, rng.integers(2, 8, plants), 8)
    return table[(rng.random(len(table)) >= gaps) & (day < dies[plant])]


DESIGNS = {
    "8 and 8 plants": {},
    "3 and 3": {"treated": 3, "controls": 3},
    "4 and 16, the 4 with 3 times the spread": {"treated": 4, "controls": 16, "spread": 3},
    "6 and 24, log-normal": {"treated": 6, "controls": 24, "skewed": True},
    "a quarter missing, and a quarter dying": {"gaps": 0.25},
    "4 and 4 trays of 5": {"treated": 20, "controls": 20, "trays": 5},
    "apart from the start, with a baseline": {"baseline": True},
    "all change by 3 SD on day 5": {"change": 3},
}


def designs(options):
    rng = np.random.default_rng(2)
    for name, design in DESIGNS.items():
        results = [turgor.trial(simulated(rng, **design), value="a,b,c") for _ in range(options.trials)]
        days = np.array([each.onsets["day"].astype(float) for each in results])
        false = (days < (5 if "change" in design else 9)).any(axis=1).mean()
        print(f"  {name}: {false:.1%} false" + f", {np.mean(days == 5):.0%} on the day" * ("change" in design))


def soybean(options):
    labels = pd.read_csv(DATA / "soybean" / "labels.csv").dropna(subset="plot")
    experts = (
        (labels["wilt"] - labels.groupby(labels["datetime"].str[:10])["wilt"].transform("mean"))
        .groupby(labels["plot"])
        .mean()
    )
    photos = labels.drop(columns="wilt").sample(frac=1, random_state=0)
    photos = photos.groupby(["plot", photos["datetime"].str[:10]]).head(options.photos)
    photos["file"] = [str(DATA / "soybean" / name) for name in photos["file"]]
    result = turgor.trial(photos, rank="plot", value="wilt")
    agreement = spearmanr(result.ranking["value"], experts[result.ranking["name"]]).statistic
    print(
        f"  Rank correlation with the experts over {len(experts)} plots, from {len(photos)} photos: {agreement:.2f}.",
        *answers(result)["Ranking"],
    )


def scale(_):
    """The whole command on simulated spectra of 401 bands, with onsets, a ranking and losses."""
    for plants in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            table, path = drought_trial(plants, 30), Path(folder) / "spectra.parquet"
            table.assign(genotype=(table["plant"].str[1:].astype(int) - 1) // 2 % (plants // 10)).drop(
                columns="tray"
            ).to_parquet(path)
            command = ["trial", path, "--treatment", "stress", "--control", "normal", "--rank", "genotype", "--json"]
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.run([sys.executable, "-m", "turgor", *command], check=True, capture_output=True)
            after, took = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"  {plants:,} plants on 30 days: {took:.1f} s, {cpu:.1f} s of CPU, {after.ru_maxrss / 1e6:.2f} GB")


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (crop_drought, eucalyptus, random, planted, designs, soybean, scale)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--photos", type=int, default=1000)
    options = parser.parse_args()
    logging.getLogger("turgor").setLevel(logging.ERROR)
    for name in options.parts:
        print(name, flush=True)
        PARTS[name](options)
