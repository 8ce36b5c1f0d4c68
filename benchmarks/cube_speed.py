"""Time and memory for a simulated cube: python benchmarks/cube_speed.py [GB] [INTERLEAVE ...]

The baseline reads the bytes once with NumPy, 16 MB at a time, and averages them. Each side runs in its own process,
on a file that has just been written. It needs Linux.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

COLUMNS = 1024
BANDS = 224
AXES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}
NM = np.linspace(400, 1000, BANDS)
LEAF = np.interp(NM, [480, 550, 675, 700, 750, 1000], [0.04, 0.12, 0.04, 0.12, 0.46, 0.46])
SOIL = np.linspace(0.08, 0.25, BANDS)
TIMED = """
import re, sys, time, numpy as np, turgor
from turgor import read
start, cpu = time.perf_counter(), time.process_time()
{}
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{{time.perf_counter() - start:.1f}} s, {{time.process_time() - cpu:.1f}} s of CPU, {{peak / 1000:.0f}} MB")
"""
JOBS = {
    "NumPy": "file = open(sys.argv[1], 'rb')\nwhile len(block := np.fromfile(file, 'u2', 8_000_000)): block.mean()",
    "turgor": "assert abs(read(sys.argv[1]).inputs.values[0, -1] - 0.46) < 0.001",
}


def write(path: Path, line: np.ndarray, lines: int, interleave: str) -> None:
    stored = line.astype("<u2")
    with path.open("wb") as file:
        if interleave == "bsq":
            file.writelines(band.tobytes() * lines for band in stored.T)
        else:
            file.writelines([stored[None].transpose(AXES[interleave]).tobytes()] * lines)
    path.with_suffix(".hdr").write_text(
        f"ENVI\nsamples = {COLUMNS}\nlines = {lines}\nbands = {BANDS}\ndata type = 12\ninterleave = {interleave}\n"
        f"wavelength = {{{', '.join(map(str, NM))}}}\n"
    )


def main(gigabytes: float, interleaves: list[str]) -> None:
    # Leaves in every line and across the whole width, so that no part can be passed over.
    line = np.where((np.arange(COLUMNS) % 64 < 48)[:, None], LEAF, SOIL)
    for interleave in interleaves:
        with tempfile.TemporaryDirectory() as name:
            cube = Path(name, "plant.raw")
            write(cube, 200 + 3000 * line, round(gigabytes * 1e9 / line.size / 2), interleave)
            for reference, level in (("WHITEREF", 3200), ("DARKREF", 200)):
                write(cube.with_name(f"{reference}_plant.raw"), np.full(line.shape, level), 50, interleave)
            for who, job in JOBS.items():
                print(f"{interleave}, {who}: ", end="", flush=True)
                subprocess.run([sys.executable, "-c", TIMED.format(job), cube], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gigabytes", nargs="?", type=float, default=4)
    parser.add_argument("interleaves", nargs="*", default=list(AXES))
    arguments = parser.parse_args()
    main(arguments.gigabytes, arguments.interleaves)
