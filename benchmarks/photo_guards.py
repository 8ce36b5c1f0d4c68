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
from PIL import Image

import turgor
from turgor.core.samples import Photos
from turgor.photos.copies import survey

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def resaved(path, quality=85, scale=1.0):
    image, file = Image.open(path), io.BytesIO()
    image.resize((round(scale * image.width), round(scale * image.height))).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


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
    model, few = trained(soybean[~new], method, "wilt", "plot"), soybean["file"][new][::3]
    show("soybean, unseen plots", passes(model, soybean["file"][new]))
    show("the same at a fifth of the size", passes(model, (resaved(path, scale=0.2) for path in few)))
    show("potato, to the soybean model", passes(model, potato["file"][::5]))
    new = pd.factorize(soybean["datetime"].str[:10], sort=True)[0] % 4 == 0
    show("soybean, unseen days", passes(trained(soybean[~new], method, "wilt", "plot"), soybean["file"][new]))
    new = potato["area"] != potato["area"].mode()[0]
    show("potato, the unseen area", passes(trained(potato[~new], method, "state", "scene"), potato["file"][new]))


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
