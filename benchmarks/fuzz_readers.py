"""Damage real files at random and read them: python benchmarks/fuzz_readers.py [SECONDS] [SEED]

A reader may load a damaged file or refuse it with an InputError. Anything else is a find: the file is kept, and
belongs in a test. The run ends after SECONDS of CPU time (default 60).
"""

import argparse
import io
import logging
import os
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

from turgor.core.errors import InputError
from turgor.design.choices import Choices
from turgor.design.resolve import with_design
from turgor.io import read
from turgor.io.gas_exchange.readings import read_gas_exchange
from turgor.io.sheets import read_sheet
from turgor.io.source import Source
from turgor.io.tables import csv_text
from turgor.steps.label.gas_exchange import label_gas_exchange
from turgor.steps.label.water_potential import label_water_potential

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SLOW_S = 5
PIECES = [*(bytes([byte]) for byte in b"\0\n\r\t ,;\"'=-0(){}\xff"), b"", b"NA", b"1e999", b"9" * 30, "²é".encode()]
ROWS = b"id,plant,date,500,600,700\na,P1,2024-07-01,0.1,0.2,0.3\nb,P2,2024-07-02,0.2,0.3,0.4\n"
COLUMNS = b"wavelength,a,b\nplant,P1,P2\n500,0.1,0.2\n600,0.2,0.3\n700,0.3,0.4\n"
LONG = b"id,plant,wavelength,reflectance\na,P1,500,1\na,P1,600,2\na,P1,700,3\nb,P2,500,4\nb,P2,600,5\nb,P2,700,6\n"
SHEET = b"plant,date,stress\nP1,2024-07-01,normal\nP2,2024-07-02,dry\n"
ENVI = (
    b"ENVI\nsamples = 3\nlines = 2\nbands = 1\ndata type = 4\nspectra names = {a, b}\nwavelength = {\n500, 600, 700}\n"
)
COUNTS = b"".join(b"%d;950.5;200.5;9000.5;8.52\n" % nm for nm in range(900, 1000, 20))
EXPORTS = {
    "ava.txt": b"Data measured with spectrometer 1\nWave;Sample;Dark;Ref;Reflectance\n[nm]\n" + COUNTS,
    "channels.csv": b"Wavelength;Sample;Dark;Reference;P1\n" + COUNTS,
    "nirscan.csv": b"Host Date-Time:;5/7/24 @ 1:2:3\nScan Config Name:;a\nEnd wavelength:;990\nPGA Gain:;8\n"
    b"Wavelength (nm);Sample;Absorbance (AU);Reference;Reflectance\n" + COUNTS,
    "viewspec.txt": b"Text conversion of header file\nSpectrum saved: 06/07/2024 at 11:24:16\nxmax= 980\n"
    b"Join between VNIR and SWIR1 was 940 nm\nWavelength\ta.asd\n900\t0.41\n940\t0.42\n980\t0.43\n",
    "modes.csv": b",Mode,Wavelengths(nm),500,600,700\nwavelength,,,500,600,700\na,Reflectance,,5,9,20\n"
    b"b,Absorbance,,1,1,2\n",
}
GAS_EXPORTS = {
    "walz.csv": b"Date;Time;Code;Object;E;GH2O;A\nyyyy-mm-dd;hh:mm:ss;string;No;mmol m-2;mmol m-2;umol m-2\n"
    b"2024-07-05;09:00:00;ZPc005;0000;;;\n2024-07-05;10:00:00;MP_005;0001;2.5;210;12\n",
    "ciras.csv": b"TIMESTAMP,DateTime,CO2r,CO2a,gs,A,E\n1720173600,05/07/2024 10:00:00,400,399,1.2,0.1,0.02\n",
    "groups.csv": b"plant,E,A,gsw\nUser,Gas,Gas,Gas\nNA,mol,micromol,mol\nP1,0.004,15,0.3\nP2,0.002,7,0.1\n",
}

Case = tuple[str, bytes, Callable[[Path], object]]
"""A file's name and content, and what reads it."""


def pen(first_nm: int) -> bytes:
    rows = b"".join(b"%d\t0.25\t0.35\n" % nm for nm in range(first_nm, first_nm + 400, 30))
    return b"Transmitance\t\nTime\t05/07/2024 10:00:00\t05/07/2024 10:01:00\nName\tP1\tP2\n[nm]\n" + rows


def cases(folder: Path) -> list[Case]:
    def real(pattern: str, reader: Callable[[Path], object], lines: int | None = None) -> list[Case]:
        contents = {path.name: path.read_bytes() for path in sorted(DATA.glob(pattern))}
        return [(name, b"".join(content.splitlines(True)[:lines]), reader) for name, content in contents.items()]

    def gas(path: Path) -> object:
        return csv_text(read_gas_exchange([path]))

    def corrected(path: Path) -> object:
        return read(Source(path, correct_steps=True))

    def pens(path: Path) -> object:
        return read(path, folder / "pen_VIS.csv")

    def drought(path: Path) -> object:
        return label_gas_exchange(path, control="control")

    def chamber(path: Path) -> object:
        return label_water_potential(path, column="LWP_(MPa)", scale="peach")

    def joined(path: Path) -> object:
        return with_design(samples, Choices(), read_sheet(path))

    (folder / "library.sli").write_bytes(bytes(24))
    (folder / "whole.csv").write_bytes(ROWS)
    (folder / "pen_VIS.csv").write_bytes(pen(400))
    samples = read(folder / "whole.csv")
    # A case that is listed several times is drawn more often.
    return [
        *(case for kind in ("asd", "sed", "sig", "ocean") for case in real(f"instruments/{kind}/*", read)),
        *real("instruments/asd/v7*", corrected),
        *[(name, content, corrected) for name, content in EXPORTS.items()] * 3,
        *[(name, content, gas) for name, content in GAS_EXPORTS.items()] * 2,
        *[("pen_NIR.csv", pen(640), pens)] * 2,
        *real("instruments/polypen/*", read, 10) * 2,
        *real("instruments/li6800/2021-07-08-09*", gas),
        *real("instruments/li6400/*", gas, 40) * 2,
        *real("instruments/li600/*", gas, 6),
        *real("eucalyptus/gas_exchange.csv", drought, 12) * 2,
        *real("instruments/pressure-chamber/*", chamber, 8) * 2,
        *[("table.csv", content, read) for content in (ROWS, COLUMNS, LONG)] * 3,
        *[("library.hdr", ENVI, read), ("sheet.csv", SHEET, joined)] * 2,
    ]


def damaged(content: bytes, rng: random.Random) -> bytes:
    if content.startswith(b"PK") and rng.random() < 0.9:
        buffer = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(buffer, "w") as copy:
            for name in source.namelist():
                copy.writestr(name, damaged(source.read(name), rng) if "sheet1" in name else source.read(name))
        return buffer.getvalue()
    for _ in range(rng.randint(1, 4)):
        # Headers are short, and are where most of the parsing is.
        start = rng.randrange(min(len(content), rng.choice([600, 10**9])) + 1)
        word = re.compile(rb"[\w.]*").match(content, start)
        end = rng.choice([start, start + 1, word.end() if word else start, start + rng.randrange(80), len(content)])
        content = content[:start] + rng.choice([*PIECES, content[start:end] * 2]) + content[end:]
    return content


def fuzz(seconds: float, seed: int) -> int:
    rng = random.Random(seed)
    folder = Path(tempfile.mkdtemp(prefix="turgor-fuzz-"))
    choices = cases(folder)
    finds = set()
    runs = 0
    stop = time.process_time() + seconds
    while time.process_time() < stop:
        start = time.process_time()
        name, content, reader = rng.choice(choices)
        path = folder / name
        path.write_bytes(damaged(content, rng))
        runs += 1
        problem = None
        try:
            reader(path)
        except InputError:
            pass
        except Exception as error:
            frame = [frame for frame in traceback.extract_tb(error.__traceback__) if "turgor" in frame.filename][-1]
            problem = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        if time.process_time() - start > SLOW_S:
            problem = f"over {SLOW_S} s in {name}"
        if problem and problem not in finds:
            finds.add(problem)
            kept = path.rename(folder / f"{len(finds)}-{name}")
            print(f"{problem}: {kept}", flush=True)
    print(f"{runs:,} damaged files, {len(finds)} finds")
    return len(finds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seconds", nargs="?", type=float, default=60)
    parser.add_argument("seed", nargs="?", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    sys.exit(fuzz(arguments.seconds, arguments.seed) > 0)
