"""Time and memory of `turgor train`, with its validation and report, on 2,500 and on 25,000 photos.

    python benchmarks/photo_scale.py [--method fast] [--photos 25000]

The photos are different crops of the soybean photos, so the scores mean nothing. Each run starts from an empty cache.
"""

import argparse
import os
import random
import tempfile
from pathlib import Path

from field_speed import soybean
from PIL import Image
from speed import TURGOR, measure

CROP_PX = 320


def write_crops(folder, count):
    """Returns the table's header and a row for each crop, shuffled."""
    (header, rows), rng, crops = soybean(), random.Random(0), []
    for number, row in enumerate(rows):
        file, _, rest = row.partition(",")
        with Image.open(file) as photo:
            for crop in range(number, count, len(rows)):
                left, top = (rng.randrange(side - CROP_PX) for side in photo.size)
                photo.crop((left, top, left + CROP_PX, top + CROP_PX)).save(folder / f"{crop}.jpg", quality=90)
                crops.append(f"{crop}.jpg,{rest}")
    rng.shuffle(crops)
    return header, crops


def main(folder, method, count):
    header, rows = write_crops(folder, count)
    options = ["--target", "wilt", "--order", "0,1,2,3,4", "--group", "plot", "--method", method]
    for size in (count // 10, count):
        (table := folder / "labels.csv").write_text("\n".join([header, *rows[:size]]))
        os.environ["TURGOR_CACHE"] = str(folder / f"cache-{size}")
        run = measure(
            *TURGOR, "train", table, *options, "--report", page := folder / "r.html", "-o", folder / "m.turgor"
        )
        print(
            f"{size:,} photos: {run.wall_s:.0f} s, {run.cpu_s:.0f} CPU s, peak {run.peak_mb:.0f} MB; "
            f"the report has {page.stat().st_size / 1e6:.1f} MB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--method", default="fast")
    parser.add_argument("--photos", type=int, default=25_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.method, arguments.photos)
