"""What pooling a plot's photos of one day gains on a single photo, on soybean plots that the model never saw.

    python benchmarks/pooling.py [--method fast] [--seed 0]

The truth of a plot-day is the median of the experts' scores of its photos. Both sides are held to that truth, and
every plot-day weighs the same, so `single` is what to expect from one of its photos, taken at random.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

import turgor
from turgor.core.task import Options
from turgor.model.decisions.decision import decide
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import ScoredInputs
from turgor.model.decisions.threshold import threshold_for
from turgor.photos.modality import sketches
from turgor.photos.modality import views as find_views
from turgor.training.study import make_study, task_for
from turgor.training.validate import fit_calibrated, outer_splits

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
IRRIGATE_FROM = 2


def held_out(method, seed):
    """A row for each photo, with its own answer and its plot-day's. Guards are left out: every photo counts as ok."""
    study = make_study(turgor.read(DATA / "soybean" / "labels.csv"), "wilt", "plot", list("01234"))
    _, task = task_for(study, Options(method, seed))
    parts = []
    for train, test in outer_splits(study, seed):
        fitted, samples = fit_calibrated("photos", task[train]), study.samples[test]
        policy = Policy(study.target, fitted.calibration, threshold_for(study.target, [str(IRRIGATE_FROM)]))
        rows = pd.DataFrame({"plot": samples.column("plot"), "day": samples.column("datetime").str[:10]})
        groups, views = rows.groupby(["plot", "day"]).ngroup().to_numpy(), np.zeros(len(test), int)
        for group in np.unique(groups):
            views[groups == group] = find_views(sketches(samples.inputs[groups == group]))
        given = ScoredInputs(
            scores=fitted.fit.scores(task.x[test]),
            status=np.full(len(test), "ok"),
            views=views,
            in_training=np.zeros(len(test), bool),
            drift=np.full(len(test), ""),
        )
        pooled = decide(policy, groups, given)
        answers = {"single": decide(policy, np.arange(len(test)), given), "pooled": [pooled[it] for it in groups]}
        for side, found in answers.items():
            rows[side] = [int(it.prediction) for it in found]
            rows[f"{side}_decision"] = [it.decision for it in found]
            rows[f"{side}_doubt"] = [it.doubt for it in found]
        score = pd.Series(study.y[test]).groupby(groups)
        parts.append(rows.assign(truth=score.transform("median"), photos=score.transform("size")))
    return pd.concat(parts, ignore_index=True)


def figures(rows, side, weights):
    truth, found, action = rows.truth.to_numpy(), rows[side].to_numpy(), rows[f"{side}_decision"].to_numpy()

    def mean(values):
        return np.average(values, weights=weights)

    # A median may lie between two scores. Then either is exact, and on the line either decision is right.
    by_chance = mean(truth**2) + mean(found**2) - 2 * mean(truth) * mean(found)
    wrong = ((action == "wait") & (truth >= IRRIGATE_FROM)) | ((action == "irrigate") & (truth <= IRRIGATE_FROM - 1))
    return {
        "quadratic kappa": 1 - mean((truth - found) ** 2) / by_chance,
        "exact": mean(abs(truth - found) <= 0.5),
        "mean absolute error": mean(abs(truth - found)),
        "wrong decision": mean(wrong),
        "check": mean(action == "check"),
        "check, as inputs disagree": mean(rows[f"{side}_doubt"] == "dry_inputs"),
    }


def report(rows):
    plots, rng = pd.factorize(rows["plot"])[0], np.random.default_rng(0)
    count, weights = plots.max() + 1, 1 / rows.photos.to_numpy()
    draws = [np.ones(count), *rng.multinomial(count, np.full(count, 1 / count), 1000)]
    single, pooled = (
        pd.DataFrame([figures(rows, side, weights * draw[plots]) for draw in draws]) for side in ("single", "pooled")
    )
    low, high = (pooled - single)[1:].quantile([0.025, 0.975]).to_numpy()
    print(f"{weights.sum():.0f} plot-days of {count} plots, {len(rows)} photos; 95% intervals from resampling plots")
    table = {"single": single.iloc[0], "pooled": pooled.iloc[0], "change": (pooled - single).iloc[0]}
    print(pd.DataFrame(table).assign(low=low, high=high).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--method", default="fast")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    report(held_out(arguments.method, arguments.seed))
