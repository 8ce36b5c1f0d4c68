"""Copies and guards for photos: under a fixed camera, in the field, and from a drone.

    python benchmarks/photo_guards.py [--methods fast,auto] [--every 6]

Every photo that is judged is of a plant, an area or a day that its model never saw. The fixed-rig plants have no
labels, so they are dealt into two classes: only the guards are measured.
"""

import argparse
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
from guard_costs import costs
from PIL import Image, ImageFilter

import turgor
from turgor.core.samples import Photos
from turgor.model.decisions.threshold import Threshold
from turgor.photos.copies import survey

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
WILTED = ("2", "3", "4")


def resaved(path, quality=85, scale=1.0):
    image, file = Image.open(path), io.BytesIO()
    image.resize((round(scale * image.width), round(scale * image.height))).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def exposed(path, gain):
    return (np.asarray(Image.open(path), float) * gain).clip(0, 255).astype(np.uint8)


def blurred(path):
    image = Image.open(path)
    return np.asarray(image.filter(ImageFilter.GaussianBlur(image.width / 100)))


def labels(name, every):
    table = pd.read_csv(DATA / name / "labels.csv").dropna()[::every]
    return table.assign(file=[str(DATA / name / file) for file in table["file"]])


def trained(table, method, target, group):
    return turgor.train(table[["file", target, group]], target=target, group=group, method=method, validate=False)


def passes(model, photos):
    photos = list(photos)
    table = model.predict(pd.DataFrame({"file": photos}) if isinstance(photos[0], str) else photos)
    return list(table["status"] == "ok")


def show(name, ok):
    print(f"  {name}: {np.sum(ok)} of {len(ok)} ok ({np.mean(ok):.0%})", flush=True)


def show_decisions(name, model, photos, truth, dry):
    """Each photo is one plant, and `dry` are the classes that call for water."""
    assessment = model.assess(Photos(tuple(Path(each) if isinstance(each, str) else each for each in photos)))
    counts = costs(model, Threshold(classes=dry), assessment, truth.astype(str).isin(dry).to_numpy())
    print(f"  {name}: {np.sum(assessment.status == 'ok')} ok; {counts}", flush=True)


def rig_copies(paths):
    groups = survey(Photos((*paths, *(resaved(path, 40, 0.5) for path in paths))))[0].reshape(2, -1)
    print(f"fixed-rig: {len(set(groups[0]))} of {len(paths)} photos are distinct, ", end="")
    print(f"and {np.sum(groups[0] == groups[1])} are joined by their half-size copies")


def rig_guards(paths, method):
    table = pd.DataFrame({"file": map(str, paths), "plant": [int(path.stem.split("_")[3]) for path in paths]})
    table["class"] = np.where(table["plant"] % 2, "a", "b")
    empty = [str(path) for path in sorted((DATA / "fixed-rig" / "empty").iterdir())]
    good, bare = [], []
    for pair in ((1, 2), (3, 4), (5, 6)):
        new = table["plant"].isin(pair)
        model = trained(table[~new], method, "class", "plant")
        good += passes(model, table["file"][new])
        bare += passes(model, empty)
    show("fixed-rig, unseen plants", good)
    show("fixed-rig, empty frames", bare)


def field_guards(method, every):
    soybean, potato = labels("soybean", every), labels("potato", every + 2)
    new = pd.factorize(soybean["plot"])[0] % 3 == 0
    model, few = trained(soybean[~new], method, "wilt", "plot"), soybean[new][::3]
    show_decisions("soybean, unseen plots", model, soybean["file"][new], soybean["wilt"][new], WILTED)
    faults = {
        "at a fifth of the size": lambda path: resaved(path, scale=0.2),
        "a fifth as bright": lambda path: exposed(path, 0.2),
        "three times as bright": lambda path: exposed(path, 3),
        "blurred": blurred,
    }
    for name, spoil in faults.items():
        show_decisions(f"the same, {name}", model, map(spoil, few["file"]), few["wilt"], WILTED)
    show("potato, to the soybean model", passes(model, potato["file"][::5]))
    new = pd.factorize(soybean["datetime"].str[:10], sort=True)[0] % 4 == 0
    model = trained(soybean[~new], method, "wilt", "plot")
    show_decisions("soybean, unseen days", model, soybean["file"][new], soybean["wilt"][new], WILTED)
    new = potato["area"] != potato["area"].mode()[0]
    model = trained(potato[~new], method, "state", "scene")
    show_decisions("potato, the unseen area", model, potato["file"][new], potato["state"][new], ("stressed",))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--methods", default="fast,auto")
    parser.add_argument("--every", type=int, default=6, help="take every nth field photo")
    arguments, paths = parser.parse_args(), sorted((DATA / "fixed-rig" / "plants").iterdir())
    rig_copies(paths)
    for method in arguments.methods.split(","):
        print(method)
        rig_guards(paths, method)
        field_guards(method, arguments.every)
