"""Damage a simulated capture at random, then read and draw it: python benchmarks/fuzz_cubes.py [SECONDS] [SEED]

It may load, or be refused with an InputError. Anything else is a find: the folder is kept, and belongs in a test.
The run ends after SECONDS of CPU time (default 30).
"""

import argparse
import logging
import random
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np

from turgor import InputError, Source, read, view_cubes

NM = np.arange(450, 1000, 25)
LEAF = np.interp(NM, [675, 750], [0.05, 0.45])
SIZES = "samples = 6\nlines = 5\nbands = 22\n"
HEADERS = (
    f"ENVI\n{SIZES}header offset = 0\ndata type = 12\ninterleave = bil\nbyte order = 0\ntint = 5\n"
    f"acquisition date = 07-06-2024\nwavelength units = nm\nwavelength = {{{', '.join(map(str, NM))}}}\n",
    f"BYTEORDER I\nLAYOUT BIL\nNROWS 5\nNCOLS 6\nNBANDS 22\nNBITS 16\nWAVELENGTHS\n{chr(10).join(map(str, NM))}\n",
)
FIELDS = ("data ignore value", "reflectance scale factor", "bbl", "data reflectance gain values", "bands", "tint")
PIECES = [*"\0\n ,;={}-.019e", "", "nan", "1e999", "9" * 30, "²é", "bsq", "{" + "0," * 22 + "}"]


def damaged(text: str, draw: random.Random) -> str:
    for _ in range(draw.choice([0, 0, 0, 1, 1, 3])):
        at = draw.randrange(min(len(text), 200))
        piece = draw.choice(PIECES)
        added = f"{text}{draw.choice(FIELDS)} = {piece}\n"
        text = draw.choice([text[:at] + piece + text[at + draw.randrange(3) :], added])
    return text


def write_capture(folder: Path, draw: random.Random) -> None:
    levels = {"p": 100 + 3000 * LEAF, "WHITEREF_p": np.full(len(NM), 3100), "DARKREF_p": np.full(len(NM), 100)}
    for name, level in levels.items():
        if name != "p" and draw.random() >= 0.8:
            continue
        data = np.tile(level[:, None], (5, 1, 6)).astype("<u2").tobytes()
        if draw.random() < 0.25:
            data = draw.choice([bytes(len(data)), draw.randbytes(len(data)), b""])
        (folder / f"{name}.hdr").write_text(damaged(draw.choice(HEADERS), draw), encoding="utf-8")
        (folder / f"{name}.raw").write_bytes(data)


def main(seconds: float, seed: int) -> int:
    logging.disable()
    warnings.simplefilter("error")
    draw = random.Random(seed)
    runs = loaded = finds = 0
    end = time.process_time() + seconds
    while time.process_time() < end and finds < 5:
        runs += 1
        folder = Path(tempfile.mkdtemp(prefix="turgor-fuzz-"))
        write_capture(folder, draw)
        table = folder / ".regions.csv"
        table.write_text(damaged("plant,x,y,w,h\na,0,0,3,5\nb,3,0,3,5\n", draw), encoding="utf-8")
        options = draw.choice([{}, {}, {"unmasked": True}, {"grid": "2x9"}, {"regions": table}, {"unit": 4000}])
        try:
            view_cubes(Source(folder, **options))
            with suppress(InputError):
                read(Source(folder, **options))
                loaded += 1
            shutil.rmtree(folder)
        except Exception:
            finds += 1
            print(folder, options, traceback.format_exc(-2), sep="\n")
    print(f"{runs:,} captures, {loaded:,} loaded, {finds} finds")
    return finds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seconds", nargs="?", type=float, default=30)
    parser.add_argument("seed", nargs="?", type=int, default=0)
    arguments = parser.parse_args()
    sys.exit(main(arguments.seconds, arguments.seed))
