"""Whether every photo network survives its model file, and how long its export takes. The tests export only a few.

    python benchmarks/export.py [NETWORK ...]

Each is trained for a moment on simulated photos and saved, which compares the file's scores with the network's.
"""

import argparse
import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import turgor
from turgor.nets.catalogue import PHOTO_NETWORKS

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        photos, rng = Path(folder, "photos"), np.random.default_rng(0)
        for number in range(24):
            label, red = (("wet", 60), ("dry", 240))[number % 2]
            (photos / label).mkdir(parents=True, exist_ok=True)
            pixels = (rng.random((64, 64, 3)) * [red, 220, 60]).astype(np.uint8)
            Image.fromarray(pixels).save(photos / label / f"{number}.png")
        for network in sys.argv[1:] or PHOTO_NETWORKS:
            start, path = time.process_time(), Path(folder, f"{network}.turgor")
            turgor.train(photos, method=network, size_px=64, epochs=1, random_start=True, validate=False).save(path)
            rows = len(turgor.load(path).predict(photos))
            print(f"{network}: {rows} photos scored from its file; {time.process_time() - start:.0f} CPU s", flush=True)
