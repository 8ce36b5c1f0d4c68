"""The ready-made model `wilt` in each setting: by itself, beside five watered plants, and against a plant's own past.

    python benchmarks/wilt.py [--most 500] [--scores FILE]

Each photo is scored once, and turgor's own code then compares the scores. `--scores` keeps them.
A refused photo counts as `check`.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import turgor
from turgor.model.reference import wilt
from turgor.model.reference.own_past import OwnPast

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
IS_WILTED = {"turgid": 0, "fresh": 0, "healthy": 0, "wilted": 1, "wilt": 1, "stressed": 1, "collapsed": 1}
DRAWS = 200
# The limits are where the worst setting has these shares: of wilted plants under the lower limit, or of turgid ones
# above the upper. Beside a reference, the lower limit is set by the turgid plants that it lets wait.
WRONG_ALONE, WRONG_BESIDE, WAITING_BESIDE = 0.04, 0.075, 0.72


def settings(most):
    """For each, the photos to read, and the column of labels."""

    def listed(name, most=None):
        table = pd.read_csv(DATA / name / "labels.csv")
        table = table.sample(most, random_state=0) if most and len(table) > most else table
        return table.assign(file=[str(DATA / name / file) for file in table["file"]])

    soybean = listed("soybean", most)
    watered = sorted((DATA / "fixed-rig" / "plants").glob("*_000[123]_*"))
    yield "soybean", soybean.assign(label=np.where(soybean["wilt"] >= 2, "wilted", "turgid"))
    yield "hydroponic", listed("hydroponic")
    yield "potato", listed("potato", most).rename(columns={"state": "label"})
    yield "cherry", listed("cherry")
    yield "fixed-rig", pd.DataFrame({"file": map(str, watered), "label": "turgid"})
    for name in ("herbs", "beans"):
        yield name, turgor.Source(listed(name).query("label != 'dark'"), regions=DATA / name / "regions.csv")


def scored(most):
    model, parts = turgor.load("wilt"), []
    start = time.process_time()
    for name, data in settings(most):
        samples = turgor.read(data)
        found = model.assess(samples.inputs)
        part = samples.columns.filter(["label", "datetime", "plot"])
        part["setting"] = samples.columns.get("plant", name)
        parts.append(part.assign(score=wilt.score_of(found.scores), ok=found.status == "ok"))
    table = pd.concat(parts, ignore_index=True)
    print(f"{(time.process_time() - start) / len(table) * 1000:.0f} ms of CPU a photo")
    table.loc[table["setting"] == "basil", "label"] = "turgid"
    return table


def beside_five(photos, wilted=0):
    """Every other photo of a setting, against five turgid ones, for many draws of those. Plots count as plants.

    So many of the five are `wilted` instead.
    """
    rng, draws = np.random.default_rng(0), []
    turgid = photos[(photos["wilted"] == 0) & photos["ok"]]
    for _ in range(DRAWS):
        five = turgid.sample(5 - wilted, random_state=rng)
        if wilted:
            five = pd.concat([five, photos.query("wilted == 1 and ok").sample(wilted, random_state=rng)])
        watered = five["score"].groupby(five["plot"].fillna(five.index.to_series().astype(str))).agg(list)
        others = photos.drop(five.index)
        above = wilt.sds_above_watered(others["score"].to_numpy(), watered.tolist())
        draws.append(others.assign(value=above))
    return pd.concat(draws, ignore_index=True)


def against_own_past(photos):
    past = OwnPast()
    days = (pd.to_datetime(photos["datetime"]) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    frames = zip(days, photos["score"], photos["ok"], strict=True)
    return photos.assign(value=[past.add(day, score) if ok else np.nan for day, score, ok in frames])


def decisions(photos, limits):
    """Percentages of the turgid and of the wilted photos."""
    shares = {}
    for wilted, name in enumerate(("turgid", "wilted")):
        of_class = photos[photos["wilted"] == wilted]
        shares[f"{name}: wait"] = 100 * ((of_class["value"] < limits[0]) & of_class["ok"]).mean()
        shares[f"{name}: irrigate"] = 100 * ((of_class["value"] > limits[1]) & of_class["ok"]).mean()
    return shares


def limits_alone(by_setting):
    low = min(quantile(photos, 1, WRONG_ALONE) for photos in by_setting if (photos["wilted"] == 1).any())
    return low, max(quantile(photos, 0, 1 - WRONG_ALONE) for photos in by_setting)


def limits_beside(by_setting):
    shares = (WAITING_BESIDE, 1 - WRONG_BESIDE)
    return tuple(max(quantile(photos, 0, share) for photos in by_setting) for share in shares)


def quantile(photos, wilted, share):
    return photos.loc[photos["wilted"] == wilted, "value"].quantile(share)


def report(title, by_setting, shipped, find_limits, class_scores):
    print(f"\n{title}: shipped limits {shipped}; from all settings {np.round(find_limits(by_setting.values()), 2)}")
    print(pd.DataFrame({name: decisions(photos, shipped) for name, photos in by_setting.items()}).T.round(1))
    print("With limits from the other settings:")
    left_out = {}
    for name, photos in by_setting.items():
        left_out[name] = decisions(photos, find_limits([each for key, each in by_setting.items() if key != name]))
    print(pd.DataFrame(left_out).T.round(1))

    pooled = pd.concat(photos.assign(weight=1 / len(photos)) for photos in by_setting.values()).query("ok")
    chance = wilt.calibration().probabilities(class_scores(pooled["value"].to_numpy()))[:, 1]
    weighted = pd.DataFrame({"stated": chance, "wilted": pooled["wilted"].to_numpy(), "share": 1.0})
    sums = (
        weighted.mul(pooled["weight"].to_numpy(), axis=0).groupby(pd.cut(chance, [0, 0.12, 0.33, 0.5, 0.67, 1])).sum()
    )
    print("The stated chance and the share that is wilted, with each setting weighing the same:")
    print(sums[["stated", "wilted"]].div(sums["share"], axis=0).assign(share=sums["share"] / len(by_setting)).round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--most", type=int, default=500, help="Photos of soybean, and of potato.")
    parser.add_argument("--scores", type=Path)
    options = parser.parse_args()
    is_kept = options.scores and options.scores.exists()
    table = pd.read_csv(options.scores) if is_kept else scored(options.most)
    if options.scores:
        table.to_csv(options.scores, index=False)
    table = table.assign(wilted=table["label"].map(IS_WILTED), plot=table["plot"].replace("", np.nan))

    alone = dict(list(table.dropna(subset="wilted").assign(value=table["score"]).groupby("setting", sort=False)))
    for name, photos in alone.items():
        auc = roc_auc_score(photos["wilted"], photos["score"]) if photos["wilted"].any() else np.nan
        counts = f"{len(photos)} photos, {photos['wilted'].sum():.0f} wilted"
        print(f"{name}: {counts}, {photos['ok'].mean():.1%} ok, AUC {auc:.3f}")
    report("No reference", alone, wilt.LIMITS, limits_alone, lambda scores: np.outer(scores, [-0.5, 0.5]))
    beside = {name: beside_five(photos) for name, photos in alone.items()}
    report("Five photos", beside, wilt.LIMITS_SD, limits_beside, wilt.class_scores_at)

    print("\nOne of the five is wilted:")
    with_wilt = [name for name, photos in alone.items() if photos["wilted"].any()]
    spoilt = {name: decisions(beside_five(alone[name], wilted=1), wilt.LIMITS_SD) for name in with_wilt}
    print(pd.DataFrame(spoilt).T.round(1))

    print("\nAgainst the plant's own past, in percent of each label's frames:")
    for name in ("parsley", "basil", "beans"):
        frames = against_own_past(table[table["setting"] == name])
        told = pd.DataFrame(
            {"wait": frames["value"] < wilt.LIMITS_SD[0], "irrigate": frames["value"] > wilt.LIMITS_SD[1]}
        )
        print(name, (100 * told.groupby(frames["label"]).mean()).round(1).T, sep="\n")


if __name__ == "__main__":
    main()
