"""How reading scales: python benchmarks/convert_speed.py [files] [rows] [wide]

Each case runs in a process of its own, whose CPU time and peak memory are printed. The instrument files are links to
the real ones in $TURGOR_TEST_DATA; the tables hold random numbers, and take up to 1 GB in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
SOURCES = ("asd/v7sample00003.asd", "sed/percent.sed", "sig/BNL13001_000.sig")
READ = "import sys, turgor.io as s; s.read(sys.argv[1])"
STREAM = "import sys, turgor.io as s; sum(map(len, s.read_chunks(sys.argv[1])))"
# In a process of its own too: a child's peak memory starts from its parent's.
WRITE = """
import sys, numpy as np, pandas as pd, pyarrow as pa, pyarrow.parquet as pq
from turgor.io.tables import csv_text
path, thousands, bands = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
frame = pd.DataFrame(np.random.default_rng(0).random((1000, bands)).round(4), columns=map(str, range(350, 350 + bands)))
frame = frame.astype("float32").assign(plant="P1")
if path.endswith(".parquet"):
    pq.write_table(pa.concat_tables([pa.Table.from_pandas(frame)] * thousands), path, use_dictionary=False)
else:
    with open(path, "w") as file:
        file.writelines([csv_text(frame[:0]), *[csv_text(frame, header=False)] * thousands])
"""


def measure(case: str, *arguments: object) -> None:
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{case} failed")
    print(f"| {case} | {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss / 1000:.0f} |", flush=True)


def files(folder: Path) -> None:
    for count in (1_000, 10_000):
        (scans := folder / str(count)).mkdir()
        for number in range(count):
            source = DATA / "instruments" / SOURCES[number % len(SOURCES)]
            (scans / f"{number:05d}{source.suffix}").symlink_to(source)
        measure(f"`convert`, {count:,} instrument files", "-m", "turgor", "convert", scans, "-o", folder / "out.csv")


def table(path: Path, rows: int, bands: int, script: str) -> None:
    subprocess.run([sys.executable, "-c", WRITE, path, str(rows // 1000), str(bands)], check=True)
    how = "whole" if script == READ else "in chunks"
    measure(f"{path.suffix[1:]}, {rows:,} spectra of {bands:,} bands, {how}", "-c", script, path)
    path.unlink()


def rows(folder: Path) -> None:
    for name, count in (("a.csv", 100_000), ("a.csv", 1_000_000), ("a.parquet", 1_000_000)):
        table(folder / name, count, 140, STREAM)


def wide(folder: Path) -> None:
    measure("Starting Python and importing the readers", "-c", "import turgor.io")
    measure("The milkweed table (13 MB), whole", "-c", READ, DATA / "milkweed/spectra.csv")
    table(folder / "a.csv", 30_000, 2151, READ)


if __name__ == "__main__":
    print("| Case | CPU seconds | Peak MB |\n|---|---|---|")
    for name in sys.argv[1:] or ("files", "rows", "wide"):
        with tempfile.TemporaryDirectory() as scratch:
            {"files": files, "rows": rows, "wide": wide}[name](Path(scratch))
