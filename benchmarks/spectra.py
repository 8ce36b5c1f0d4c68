"""Speed, accuracy, size and imbalance of `auto` for spectra.

python benchmarks/spectra.py speed|accuracy|imbalance
python benchmarks/spectra.py whole_command [SET | COUNT ...]
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import matthews_corrcoef

import turgor
from turgor.core.task import Options
from turgor.stats.splits import folds
from turgor.training.study import make_study, task_for
from turgor.training.validate import fit_calibrated

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data")).resolve()
TOMATO = DATA / "tomato" / "prospe_IR2.csv"
SETS = {
    "tomato": ("prospe_IR2.csv", "y"),
    "crop-water": ("spectra.csv", "H20_g_m2", "--group", "Species_Code"),
    "fft-forests": ("spectra.csv", "water_g_m2", "--group", "site"),
}
# set: (group, targets)
TASKS = {
    "crop-water": ("Species_Code", ["H20_g_m2", "LMA_g_m2", "N_g_m2", "C_N_mass"]),
    "china-forests": ("species", ["water_g_m2", "lma_g_m2", "water_pct_of_fresh_mass"]),
    "fft-forests": ("site", ["water_g_m2", "lma_g_m2"]),
    "panama": ("species", ["water_g_m2", "lma_g_m2", "water_potential_mpa"]),
    "crop-drought": ("plant", ["gs_mol_m2_s", "water_g_m2", "lma_g_m2", "treatment"]),
    "lopex": ("plant", ["water_g_m2", "lma_g_m2"]),
    "milkweed": ("block", ["treatment"]),
    "poplar": ("plant", ["water_potential_mpa"]),
    "basil-swir": ("plate", ["label"]),
}


def speed():
    """`auto` with reading, validation and audit, against five folds of the tuned PLS that comes with the data."""
    sys.path.append(str(DATA.parent / "benchmark"))
    from baselines import tuned_pls

    for name, file, target, group in (
        ("tomato", "prospe_IR2.csv", "y", None),
        ("fft-forests", "spectra.csv", "water_g_m2", "site"),
    ):
        path = DATA / name / file
        _, task = task_for(make_study(turgor.read(path), target, group), Options())
        x = task.x.astype(float)
        start = time.process_time()
        for train, test in folds(task.y, task.plants, seed=0):
            tuned_pls(x[train], task.y[train], task.plants[train], x[test], classify=not task.target.is_value)
        baseline_s, start = time.process_time() - start, time.process_time()
        turgor.train(path, target=target, group=group, independent_rows=group is None)
        auto_s = time.process_time() - start
        print(f"{name}: baseline {baseline_s:.1f} CPU s, auto {auto_s:.1f} CPU s, ratio {auto_s / baseline_s:.2f}")


def accuracy():
    """`auto`'s error over tuned PLS's on four folds of groups: squared error for a value, 1 - MCC for classes."""
    sys.path.append(str(DATA.parent / "benchmark"))
    from baselines import tuned_pls

    ratios = {}
    for name, (group, targets) in TASKS.items():
        samples = turgor.read(DATA / name / "spectra.csv")
        whole = np.isfinite(samples.inputs.values).all(axis=1)
        for target in targets:
            _, task = task_for(make_study(samples[whole], target, group), Options())
            x, value, found = task.x.astype(float), task.target.is_value, np.zeros((2, len(task)))
            for train, test in folds(task.y, task.plants, 11, 4):
                found[0, test] = fit_calibrated("spectra", task[train]).predict(x[test]).predicted
                found[1, test] = tuned_pls(x[train], task.y[train], task.plants[train], x[test], classify=not value)
            auto, pls = (np.mean((it - task.y) ** 2) if value else 1 - matthews_corrcoef(task.y, it) for it in found)
            ratios[name, target] = auto / pls
            print(f"{name}, {target}: {auto / pls:.2f}", flush=True)
    print(f"geometric mean {np.exp(np.log(list(ratios.values())).mean()):.2f}")


def simulate(path, count):
    from turgor.spectra.simulate import leaf_reflectance

    rng, nm, count = np.random.default_rng(0), np.arange(350, 2501), int(count)
    plant = np.arange(count) // 10
    chlorophyll, water, thickness = np.exp(rng.normal(0, 0.1, (3, count)))
    values = leaf_reflectance(chlorophyll, water * (1 - 0.2 * (plant % 2)), thickness, nm)
    table = pd.DataFrame((values + rng.normal(0, 0.002, values.shape)).astype("float32"), columns=nm.astype(str))
    table.join(pd.DataFrame({"plant": plant, "dry": plant % 2})).to_parquet(path)


def whole_command(*cases):
    """`turgor train` with its validation. A case is a data set's name, or a number of simulated spectra."""
    with tempfile.TemporaryDirectory() as folder:
        for case in cases or (*SETS, "3000", "30000"):
            if case.isdigit():
                subprocess.run([sys.executable, Path(__file__).resolve(), "simulate", "t.parquet", case], cwd=folder)
                data = ["t.parquet", "--target", "dry"]
            else:
                data = [DATA / case / SETS[case][0], "--target", *SETS[case][1:]]
            command = [sys.executable, "-m", "turgor", "train", *data, "-o", "m.turgor"]
            child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0, command
            cpu_s, file_mb = usage.ru_utime + usage.ru_stime, Path(folder, "m.turgor").stat().st_size / 1e6
            print(f"{case}: {cpu_s:.1f} CPU s, {usage.ru_maxrss / 2**20:.2f} GB, file {file_mb:.1f} MB", flush=True)


def imbalance():
    """Tomato with its training folds thinned, as the mean of three seeds."""
    rows = []
    for seed in range(3):
        methods = ["auto", "plsda", "forest"]
        for entry in turgor.compare(TOMATO, target="y", methods=methods, imbalance=[1, 10, 50], seed=seed).entries:
            recall = entry.held_out.classes["1"].metrics["sensitivity"].value
            rows.append((entry.ratio, entry.method, entry.held_out.metrics["mcc"].value, recall))
    print(pd.DataFrame(rows, columns=["ratio", "method", "MCC", "recall"]).groupby(["ratio", "method"]).mean().round(3))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable(logging.WARNING)
    {job.__name__: job for job in (speed, accuracy, simulate, whole_command, imbalance)}[sys.argv[1]](*sys.argv[2:])
