"""How fast the photo models predict, beside plain PyTorch.

    python benchmarks/photo_speed.py [--photos 200] [--beside older.turgor]

The 12 MP JPEGs are mosaics of soybean photos, so they hold real detail. Data is read from $TURGOR_TEST_DATA.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import turgor

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
PLAIN_LOOP = """
import pathlib, sys
import timm, torch
from PIL import Image
net = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(net))
with torch.inference_mode():
    for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
        print(path.name, net(prepare(Image.open(path).convert("RGB"))[None]).argmax().item())
"""


def write_mosaics(tiles, folder, count):
    rng, tiles = np.random.default_rng(0), [Image.open(path).convert("RGB") for path in tiles]
    for number in range(count):
        mosaic = Image.new("RGB", (4032, 3024))
        for corner in product(range(0, 4032, 1280), range(0, 3024, 960)):
            mosaic.paste(tiles[rng.integers(len(tiles))].resize((1280, 960), Image.Resampling.BILINEAR), corner)
        mosaic.save(folder / f"{number:04}.jpg", quality=90)


def process_seconds(*arguments):
    """The wall and CPU time of a whole Python process."""
    start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return np.array([time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before])


def cpu_ms(work, repeats=10):
    work()
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats * 1000


def large_photos(model, tiles, count):
    with tempfile.TemporaryDirectory() as name:
        photos, saved = Path(name, "photos"), Path(name, "fast.turgor")
        photos.mkdir()
        write_mosaics(tiles, photos, count)
        model.save(saved)
        size_mb = np.mean([path.stat().st_size for path in photos.iterdir()]) / 1e6
        ours = process_seconds("-m", "turgor", "predict", saved, photos, "-o", Path(name, "out.csv"))
        plain = process_seconds("-c", PLAIN_LOOP, photos)
    print(f"{count} JPEGs of 12 MP and {size_mb:.1f} MB, whole process")
    for clock, our_s, plain_s in zip(("wall", "CPU"), ours, plain, strict=True):
        print(f"  {clock}: fast {our_s:.1f} s, plain loop {plain_s:.1f} s, {plain_s / our_s:.1f} times")


def network_ms(model, photo):
    pixels = model.recipe.prepare(photo)[None]
    return cpu_ms(lambda: model.outputs(pixels, "scores", "embedding"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=200)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="stored models to time too")
    options = parser.parse_args()

    table = pd.read_csv(DATA / "soybean" / "labels.csv").dropna()[::25]
    table["file"] = files = [str(DATA / "soybean" / file) for file in table["file"]]
    fast, auto = (turgor.train(table, target="wilt", method=method, validate=False) for method in ("fast", "auto"))

    models = {"fast": fast, "auto": auto, "wilt": turgor.load("wilt")}
    models |= {path.name: turgor.load(path) for path in options.beside}
    for name, model in models.items():
        print(f"The network of {name}, one photo on one core: {network_ms(model, Path(files[0])):.0f} ms")
    large_photos(fast, files, options.photos)


if __name__ == "__main__":
    main()
