"""The figures on rankings in docs/benchmarks.md.

python benchmarks/rankings.py real        the shared trials against lme4's answers
python benchmarks/rankings.py speed       maize-fields against lme4 on the same formula; needs R
python benchmarks/rankings.py size        40,000 simulated plants in trays, and a small trial of 16 measures
python benchmarks/rankings.py simulated   how often intervals hold, and how often tests are wrong
"""

import argparse
import logging
import os
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import turgor

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))
MAIZE = DATA / "maize-fields" / "plots.csv"
LME4 = """
suppressMessages(library(lme4)); given <- commandArgs(TRUE); plots <- read.csv(given[1])
fit <- lmer(as.formula(given[2]), plots[plots$treatment == given[3], ])
write.csv(ranef(fit, condVar = FALSE)$Variety_ID, stdout())
"""


def trial(data, **options):
    return turgor.trial(data, progress=lambda _: None, **options)


def real(_):
    oats = trial(DATA / "oats-lattice" / "plots.tsv", rank="gen", value="yield")
    maize = trial(MAIZE, rank="Variety_ID", value="grain.yield")
    for name, result in {"oats-lattice": oats, "maize-fields": maize}.items():
        expected = pd.read_csv(DATA / name / "expected_blups.csv")
        for row in result.repeatability.itertuples():
            ours, theirs = result.ranking, expected
            if "treatment" in expected:
                ours, theirs = (table[table["treatment"] == row.treatment] for table in (ours, theirs))
            agreement = ours.set_index("name")["value"].corr(theirs.set_index(result.setup.rank)["blup"])
            print(f"{name} {row.treatment}: heritability {row.reliability:.3f}, BLUPs correlate {agreement:.4f}")
    options = {"rank": "genotype_name", "value": "area_cm2", "plant": "barcode", "day": "day", "where": "day=12"}
    print(trial(DATA / "maize-pots" / "plants.csv", **options).repeatability[["treatment", "reliability"]])


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def speed(_):
    """Whole processes on both sides, in CPU seconds."""
    command = ["turgor", "trial", MAIZE, "--rank", "Variety_ID", "--value", "grain.yield", "--json"]
    subprocess.run(command, check=True, capture_output=True)
    ours = children_seconds()
    result = trial(MAIZE, rank="Variety_ID", value="grain.yield")
    for row in result.repeatability.itertuples():
        done = subprocess.run(
            ["Rscript", "-e", LME4, MAIZE, row.formula, row.treatment], check=True, capture_output=True, text=True
        )
        theirs = pd.Series(
            dict(line.replace('"', "").split(",") for line in done.stdout.split("\n")[1:-1]), dtype=float
        )
        values = result.ranking[result.ranking["treatment"] == row.treatment].set_index("name")["value"]
        print(f"{row.treatment}: BLUPs differ by at most {(values - values.mean() - theirs).abs().max():.4f}")
    theirs = children_seconds() - ours
    print(f"turgor {ours:.1f} s, lme4 {theirs:.1f} s: {theirs / ours:.1f} times")


def size(_):
    rng = np.random.default_rng(0)
    small = cells(genotype=10, treatment=["control", "dry"], block=4, day=20)
    small["plant"] = codes(small, "genotype", "treatment", "block")
    measures = {f"y{number}": 20 + noise(rng, small, "genotype", "plant") for number in range(16)}
    tables = {"80 plants, 20 days, 16 measures": small.assign(**measures)}
    for genotypes, trays in [(200, 4000), (2000, 2000), (10_000, 4000)]:
        rows = cells(plant=40_000).assign(tray=lambda rows, trays=trays: rows["plant"] % trays)
        rows["genotype"] = rng.permutation(len(rows)) % genotypes
        tables[f"40,000 plants, {genotypes} genotypes, {trays} trays"] = rows.assign(
            y=noise(rng, rows, "genotype", "tray")
        )
    for name, rows in tables.items():
        start = time.process_time()
        trial(rows, rank="genotype", value=list(rows.filter(regex="^y")))
        most_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{name}: {time.process_time() - start:.1f} s of CPU, {most_gb:.2f} GB at most so far", flush=True)


def cells(**factors):
    levels = [range(each) if isinstance(each, int) else each for each in factors.values()]
    return pd.MultiIndex.from_product(levels, names=list(factors)).to_frame(index=False)


def codes(rows, *columns):
    return rows.groupby(list(columns)).ngroup().to_numpy()


def noise(rng, rows, *terms):
    """A standard deviation of 1 for each row, and for each term, such as `genotype:site`."""
    found = rng.normal(size=len(rows))
    for term in terms:
        levels = codes(rows, *term.split(":"))
        found += rng.normal(size=levels.max() + 1)[levels]
    return found


def wandering(rng, rows, days, correlation=0.7):
    found = rng.normal(size=(len(rows) // days, days))
    for day in range(1, days):
        found[:, day] = correlation * found[:, day - 1] + np.sqrt(1 - correlation**2) * found[:, day]
    return found.ravel()


def small_blocks(rng):
    rows = cells(treatment=["control", "dry"], block=3, genotype=6)
    return rows, noise(rng, rows)


def subsampled(rng):
    rows = cells(treatment=["control", "dry"], block=3, genotype=12, plant=4)
    return rows, noise(rng, rows, "treatment:block:genotype")


def lattice(rng):
    rows = cells(treatment=["control", "dry"], rep=3, place=24)
    rows = rows.assign(block=rows["place"] // 4, genotype=np.concatenate([rng.permutation(24) for _ in range(6)]))
    blocks = codes(rows, "treatment", "rep", "block")
    rows["y"] = rng.normal(size=36)[blocks]
    rows["y"] -= rows.groupby("treatment")["y"].transform("mean")
    return rows.drop(columns="place"), noise(rng, rows) + rows["y"]


def sites(rng):
    rows = cells(treatment=["control", "dry"], site=4, rep=2, genotype=15).sample(frac=0.9, random_state=rng)
    return rows, noise(rng, rows, "genotype:site", "genotype:site:treatment")


def repeated(rng):
    rows = cells(treatment=["control", "dry"], genotype=10, rep=3, day=range(1, 9))
    return rows, wandering(rng, rows, 8)


def own_days(days):
    def design(rng):
        rows = cells(plot=20, day=range(1, days + 1))
        return rows, wandering(rng, rows, days)

    return design


DESIGNS = {
    "6 genotypes in 3 blocks": small_blocks,
    "4 plants a plot": subsampled,
    "alpha lattice": lattice,
    "4 sites, a tenth missing": sites,
    "plants on 8 days": repeated,
    "plots by their own 12 days": own_days(12),
    "plots by their own 5 days": own_days(5),
}


def outcomes(design, rng, spread):
    """Genotypes have this standard deviation, and all lose 6 of about 20 under drought."""
    rows, errors = design(rng)
    rank = "plot" if "plot" in rows else "genotype"
    truth = rng.normal(0, spread, rows[rank].nunique())
    rows["y"] = 20 + truth[rows[rank]] + errors - 6 * (rows.get("treatment") == "dry")
    result = trial(rows, rank=rank, value="y")
    ranking = result.ranking[result.ranking["treatment"] != "dry"]
    true_values = 20 + truth[ranking["name"].astype(int)]
    found = {
        "differ at all": result.repeatability["p_value"].lt(0.05).mean(),
        "any named": ranking["differs"].notna().any(),
        "BLUP held": (ranking["low"].lt(true_values) & ranking["high"].gt(true_values)).mean(),
    }
    if len(result.losses):
        losses = result.losses
        true_shares = 6 / (20 + truth[losses["name"].astype(int)])
        found["interaction"] = result.interactions["p_value"].lt(0.05).mean()
        found["loss held"] = (losses["low"].lt(true_shares) & losses["high"].gt(true_shares)).mean()
    return found


def simulated(given):
    for name, design in DESIGNS.items():
        for spread in (0, 1):
            rng = np.random.default_rng([given.seed, spread])
            runs = [outcomes(design, rng, spread) for _ in range(given.trials)]
            shares = ", ".join(f"{key} {share:.1%}" for key, share in pd.DataFrame(runs).mean().items())
            print(f"{name}, spread {spread}: {shares}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, speed, size, simulated)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("turgor").setLevel(logging.ERROR)
    parts[arguments.part](arguments)
