"""How often the audit finds repeats of unnamed plants, and how often it doubts a trial that has none.

The leaves are simulated. Usage: python benchmarks/repeats.py [trials a setting]
"""

import argparse
import logging
import sys

import numpy as np
import pandas as pd

import turgor
from turgor.audit.probe import AuditedStudy
from turgor.audit.repeats import unnamed_repeats
from turgor.spectra.simulate import leaf_reflectance
from turgor.training.study import make_study

NM = np.arange(400, 2401, 50)
NOISE = 0.001


def is_doubted(plants: int, scans: int, effect: float, mark: float, seed: int) -> bool:
    """`effect` is the dry plants' loss of water. `mark` is a plant's own pattern, as a multiple of a scan's noise."""
    rng, plant = np.random.default_rng(seed), np.repeat(np.arange(plants), scans)
    chlorophyll, water, thickness = np.exp(rng.normal(0, 0.07, (3, plants)))[:, plant]
    spectra = leaf_reflectance(chlorophyll, water * (1 - effect * (plant % 2)), thickness, NM)
    spectra += rng.normal(0, mark * NOISE, (plants, len(NM)))[plant] + rng.normal(0, NOISE, spectra.shape)
    table = pd.DataFrame(spectra * rng.normal(1, 0.02, (len(plant), 1)), columns=NM.astype(str))
    return any(unnamed_repeats(AuditedStudy(make_study(turgor.read(table.assign(stress=plant % 2))))))


def main(trials: int = 20) -> None:
    logging.disable()
    settings = [(plants, 1, effect, 1) for plants in (12, 20, 60) for effect in (0.1, 0.5)]
    settings += [(plants, scans, 0, mark) for mark in (3, 1, 0) for plants, scans in ((6, 8), (20, 2))]
    settings += [(10, 8, 0.3, 0)]
    for setting in settings:
        doubted = sum(is_doubted(*setting, seed) for seed in range(trials))
        print("{} plants, {} scans each, effect {}, mark {}:".format(*setting), f"{doubted} of {trials} doubted")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    main(*map(int, sys.argv[1:]))
