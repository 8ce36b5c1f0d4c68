"""CPU time and peak memory of each command, from the command line, Python and the web API, at two sizes.

    python benchmarks/speed.py [ROW ...] [--scale 10]

It prints a Markdown table. The larger input is ten times the smaller. A ROW is a name or a pattern: cli-predict,
'web-*'. `cli` rows are whole processes. `py` rows are one call, on a frame where that is possible, after the imports.
`web` rows are what the server spends on the requests. `reproduce` is left out, since a paper sets its size.

Inputs are simulated, except for `wilt`, which refuses all but real plants: it gets soybean photos from
$TURGOR_TEST_DATA. The photo rows need the pretrained weights, and `watch-video` the `video` extra. Needs Linux.
"""

import argparse
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from types import SimpleNamespace

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
SOURCE = Path(__file__).resolve().parents[1] / "src"
TURGOR = [sys.executable, "-m", "turgor"]
LABELS = "--target stress --group plant"
LABELLED = "target='stress', group='plant'"
TRIAL = "treatment='treatment', control='watered'"
# Name: the input, its smaller size, the command's arguments, and the Python call. {data} and `data` are that input.
COMMANDS = {
    "version": ("", 0, "--version", ""),
    "models": ("", 0, "models", "models()"),
    "demo": ("", 0, "demo", ""),
    "predict": ("spectra.csv", 2000, "predict {model} {data} -o out.csv", "load(model).predict(data)"),
    "predict-xlsx": ("spectra.csv", 2000, "predict {model} {data} -o out.xlsx", ""),
    "predict-by": ("spectra.csv", 2000, "predict {model} {data} --by plant", "load(model).decide(data, by='plant')"),
    "predict-where": (
        "spectra.csv",
        2000,
        "predict {model} {data} --where treatment=drought --where date>=2024-07-03 -o out.csv",
        "load(model).predict(data, where=['treatment=drought', 'date>=2024-07-03'])",
    ),
    "predict-leaf-water": ("spectra.csv", 2000, "predict leaf-water {data}", "load('leaf-water').predict(data)"),
    "measure": ("spectra.csv", 2000, "measure {data} -o out.csv", "measure(data)"),
    "measure-report": ("spectra.csv", 200, "measure {data} -o out.csv --report out.html", ""),
    "measure-cubes": ("cube-lines.raw", 100, "measure {data} -o out.csv", "measure(data)"),
    "convert": ("scans", 100, "convert {data} -o out.csv", "convert(data)"),
    "convert-xlsx": ("scans", 100, "convert {data} -o out.xlsx", ""),
    "label-gas": (
        "readings.csv",
        400,
        "label gas-exchange {data} --plant plant --day date --treatment treatment --control watered -o out.csv",
        f"label_gas_exchange(data, {TRIAL})",
    ),
    "label-potential": (
        "readings.csv",
        400,
        "label water-potential {data} --column psi --unit MPa --scale peach -o out.csv",
        "label_water_potential(data, column='psi', unit='MPa', scale='peach')",
    ),
    "trial": (
        "spectra.csv",
        200,
        "trial {data} --treatment treatment --control watered --report out.html",
        f"trial(data, {TRIAL})",
    ),
    "trial-formula": (
        "spectra.csv",
        200,
        "trial {data} --control watered --value R1300/R1450",
        f"trial(data, {TRIAL}, value='R1300/R1450')",
    ),
    "trial-rank": (
        "readings.csv",
        400,
        "trial {data} --rank genotype --value gs --block block",
        "trial(data, rank='genotype', value='gs', block='block')",
    ),
    "inspect": ("spectra.csv", 200, f"inspect {{data}} {LABELS}", f"inspect(data, {LABELLED})"),
    "evaluate": ("spectra.csv", 200, "evaluate {model} {data}", "evaluate(load(model), data)"),
    "adapt": ("spectra.csv", 40, "adapt {model} {data} -o out.turgor", "adapt(load(model), data)"),
    "explain": ("spectra.csv", 200, "explain {model} {data} -o out.html", "explain(load(model), data)"),
    "watch-folder": ("scans", 100, "watch {model} {data} --no-window -o log.csv", ""),
    "train": ("spectra.csv", 60, f"train {{data}} {LABELS} -o out.turgor", f"train(data, {LABELLED})"),
    "compare": (
        "spectra.csv",
        60,
        f"compare {{data}} {LABELS} --methods plsda",
        f"compare(data, {LABELLED}, methods=['plsda'])",
    ),
    "train-photos": ("photos.csv", 20, f"train {{data}} {LABELS} --method fast -o out.turgor", ""),
    "predict-photos": ("photos.csv", 20, "predict {photo_model} {data} -o out.csv", "load(photo_model).predict(data)"),
    "predict-grid": (
        "photos.csv",
        2,
        "predict {photo_model} {data} --grid 3x4 -o out.csv",
        "load(photo_model).predict(Source(data, grid='3x4'))",
    ),
    "predict-regions": (
        "photos.csv",
        2,
        "predict {photo_model} {data} --regions {regions} -o out.csv",
        "load(photo_model).predict(Source(data, regions=regions))",
    ),
    "wilt-reference": (
        "soybean-photos.csv",
        4,
        "predict wilt {data} --reference {watered} -o out.csv",
        "load('wilt').predict(data, reference=watered)",
    ),
    "wilt-self": (
        "soybean-photos.csv",
        4,
        "predict wilt {data} --reference self -o out.csv",
        "load('wilt').predict(data, reference='self')",
    ),
    "measure-photos": ("photos.csv", 2, "measure {data} -o out.csv", ""),
    "watch-video": (
        "frames.avi",
        10,
        "watch {photo_model} {data} --no-window -o out.csv",
        "watch(photo_model, data, show=False)",
    ),
}
# Each request comes after an upload of this many spectra, which is `upload`'s own work.
UPLOADED = 200
REQUESTS = {
    "upload": "",
    "today": "api/today",
    "plants": "api/plants",
    "readings": "api/readings",
    "explanation": "api/readings/1/explanation",
    "export-csv": "api/export/readings.csv",
    "export-xlsx": "api/export/readings.xlsx",
}
MODELS = {"model": ("spectra.csv", 300, "auto"), "photo_model": ("photos.csv", 20, "fast")}
# What commands name besides their data and model: the kind of input, and its size.
OTHER_INPUTS = {"regions": ("regions.csv", 12), "watered": ("soybean-photos.csv", 5)}
# Reads a call from each line, and runs it in a fork, so that no call pays for the imports or gains from another.
SESSION = """
import os, sys, pandas, turgor
calls = {name: getattr(turgor, name) for name in turgor.__all__ if name != "nets"}
for line in sys.stdin:
    setup, call = line.split("|")
    names = calls | {"pandas": pandas}
    exec(setup, names)
    if not (child := os.fork()):
        os.dup2(2, 1)
        exec(call, names)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, flush=True)
"""


def simulate(path, kind, count, seed):
    """Plants of several genotypes in four blocks, half of them drying, each read on ten days."""
    import numpy as np
    import pandas as pd
    from PIL import Image

    from turgor.io.tables import write_table
    from turgor.spectra.simulate import leaf_reflectance

    rng, plants = np.random.default_rng([seed, count]), max(count // 10, 8)
    day, plant = np.divmod(np.arange(count), plants)
    dry = plant % 2 == 1
    deficit = dry * (0.4 + day / 12)

    def varied(spread):
        return np.exp(rng.normal(0, spread, plants)[plant] + rng.normal(0, spread / 2, count))

    def spectra(nm):
        leaves = leaf_reflectance(varied(0.12), varied(0.06) * (1 - 0.2 * deficit), varied(0.07), nm)
        return (leaves + rng.normal(0, 0.001, leaves.shape)).round(5)

    def photo(row):
        shade = Image.fromarray(rng.integers(0, 256, (30, 40), np.uint8)).resize((800, 600), Image.Resampling.BICUBIC)
        colours = np.where(np.asarray(shade)[..., None] > 110, [50 + 50 * deficit[row], 130, 45], [110, 85, 60])
        return (colours + rng.integers(0, 30, (600, 800, 1))).astype(np.uint8)

    table = pd.DataFrame({"plant": [f"S{seed}-{number}" for number in plant]})
    table["date"] = (np.datetime64("2024-07-01") + day).astype(str)
    table["treatment"], table["stress"] = np.where(dry, "drought", "watered"), np.where(dry, "early_drought", "normal")
    if kind == "spectra.csv":
        nm = np.arange(381, 2490, 6)
        write_table(pd.concat([table, pd.DataFrame(spectra(nm), columns=nm.astype(str))], axis=1), path)
    elif kind == "readings.csv":
        table["genotype"], table["block"] = [f"G{number // 8}" for number in plant], plant // 2 % 4 + 1
        for name, usual in {"A": 20, "E": 5, "gs": 0.3}.items():
            table[name] = (usual * varied(0.15) * (1 - 0.5 * deficit)).round(4)
        write_table(table.assign(psi=(-0.4 * varied(0.1) - deficit).round(2)).drop(columns="stress"), path)
    elif kind == "scans":
        path.mkdir()
        nm = np.arange(350, 2501)
        heading = f"Version: 2.2\nMeasurement: REFLECTANCE\nChannels: {len(nm)}\nData:\nWvl\tReflect. %\n"
        for row, values in enumerate(spectra(nm)):
            lines = map("{:.1f}\t{:.3f}\n".format, nm.tolist(), (100 * values).tolist())
            (path / f"{table.plant[row]}_{row:05d}.sed").write_text(heading + "".join(lines))
    elif kind == "cube-lines.raw":
        nm = np.linspace(400, 1000, 150)
        line = np.where((np.arange(512) % 64 < 40)[:, None], spectra(nm)[0], np.linspace(0.08, 0.25, len(nm)))
        with path.open("wb") as file:
            file.writelines((line.T * rng.normal(1, 0.02, 512)).astype("<f4").tobytes() for _ in range(count))
        path.with_suffix(".hdr").write_text(
            f"ENVI\nsamples = 512\nlines = {count}\nbands = {len(nm)}\ndata type = 4\ninterleave = bil\n"
            f"wavelength = {{{', '.join(map(str, nm))}}}\n"
        )
    elif kind == "photos.csv":
        table["file"] = [f"{path.stem}-{row}.jpg" for row in range(count)]
        for row, name in enumerate(table["file"]):
            Image.fromarray(photo(row)).save(path.with_name(name), quality=90)
        write_table(table, path)
    elif kind == "soybean-photos.csv":
        # As if one plant were photographed daily.
        files = rng.choice(sorted((DATA / "soybean").glob("*/*.jpg")), count, replace=False)
        dates = np.datetime64("2024-07-01") + np.arange(count)
        write_table(pd.DataFrame({"file": files.astype(str), "plant": f"S{seed}", "date": dates.astype(str)}), path)
    elif kind == "regions.csv":
        row, column = np.divmod(np.arange(count), 4)
        write_table(pd.DataFrame({"x": 200 * column, "y": 200 * row, "width": 190, "height": 190}), path)
    else:
        import cv2

        video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 5, (800, 600))
        for row in range(count):
            video.write(photo(row)[..., ::-1].copy())
        video.release()


def simulated(folder, kind, count, seed=0):
    """Made in a process of its own: a child's peak memory starts from its parent's."""
    if not (path := folder / f"{seed}-{count}-{kind}").exists():
        process = multiprocessing.Process(target=simulate, args=(path, kind, count, seed))
        process.start()
        process.join()
    return path


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def measure(*command, until=None, **options):
    """Run a process to its end, or until a condition holds. RuntimeError has its last words if it fails."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        with running(*command, stdout=subprocess.DEVNULL, stderr=errors, **options) as process:
            while until and not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if until():
                    os.kill(process.pid, signal.SIGINT)
                    break
                time.sleep(0.2)
            _, status, usage = os.wait4(process.pid, 0)
        if status and not (until and until()):
            errors.seek(0)
            raise RuntimeError(errors.read().strip().rpartition("\n")[2])
    wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return SimpleNamespace(wall_s=wall_s, cpu_s=cpu_s, peak_mb=usage.ru_maxrss / 1024)


class Interfaces:
    """Measures turgor through each of its three interfaces. The folder keeps the inputs and the models."""

    def __init__(self, folder):
        self.folder = folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = os.environ | {"PYTHONPATH": str(SOURCE)}
        self.session, self.served = None, {}
        # As an install does.
        measure(sys.executable, "-m", "compileall", SOURCE)

    @contextmanager
    def scratch(self):
        """The options for a process that starts with an empty folder and an empty cache."""
        with tempfile.TemporaryDirectory() as folder:
            yield {"cwd": folder, "env": self.environment | {"TURGOR_CACHE": folder}}

    def model(self, name):
        if not (path := self.folder / f"{name}.turgor").exists():
            kind, count, method = MODELS[name]
            data, options = simulated(self.folder, kind, count, seed=1), [*LABELS.split(), "--method", method]
            with self.scratch() as place:
                measure(*TURGOR, "train", data, *options, "--no-validate", "-o", path, **place)
        return path

    def paths(self, command, kind, count):
        """Of the data, and of the models and other inputs that a command or a call names."""
        named = set(re.findall(r"(?<=[{(=])\w+", command))
        found = {name: self.model(name) for name in named & set(MODELS)}
        for name in named & set(OTHER_INPUTS):
            found[name] = simulated(self.folder, *OTHER_INPUTS[name], seed=2)
        return found | {"data": kind and simulated(self.folder, kind, count)}

    def cli(self, command, kind, count):
        paths = self.paths(command, kind, count)
        with self.scratch() as place:
            log = Path(place["cwd"], "log.csv")
            logged = (lambda: log.exists() and log.read_text().count("\n") > count) if log.name in command else None
            return measure(*TURGOR, *(word.format(**paths) for word in command.split()), until=logged, **place)

    def py(self, call, kind, count):
        paths = self.paths(call, kind, count)
        setup = "; ".join(f"{name} = {str(path)!r}" for name, path in paths.items())
        if kind in ("spectra.csv", "readings.csv"):
            setup += "; data = pandas.read_csv(data)"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        self.session = self.session or subprocess.Popen([sys.executable, "-c", SESSION], env=self.environment, **pipes)
        print(f"{setup}|{call}", file=self.session.stdin, flush=True)
        status, cpu_s, peak_mb = map(float, self.session.stdout.readline().split())
        if status:
            raise RuntimeError(f"{call} failed")
        return SimpleNamespace(cpu_s=cpu_s, peak_mb=peak_mb)

    def web(self, address, kind, count):
        if count not in self.served:
            self.served[count] = dict(self.requests(kind, count))
        if not (usage := self.served[count][address]):
            raise RuntimeError(f"/{address} failed")
        return usage

    def requests(self, kind, count):
        import httpx

        command = [*TURGOR, "serve", self.model("model"), "--port", 0]
        header, *rows = simulated(self.folder, kind, count).read_text().splitlines(keepends=True)
        tables = [header + "".join(rows[at : at + 2000]) for at in range(0, count, 2000)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with self.scratch() as place, running(*command, **pipes, **place) as server:
            http = httpx.Client(base_url=server.stdout.readline().split()[1], timeout=600, trust_env=False)
            http.get("api/models")
            for address in REQUESTS.values():
                before = cpu_so_far_s(server)
                if address:
                    answers = [http.get(address)]
                else:
                    answers = [http.post("api/readings", files={"files": ("a.csv", table)}) for table in tables]
                peak_kb = int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                usage = SimpleNamespace(cpu_s=cpu_so_far_s(server) - before, peak_mb=peak_kb / 1024)
                yield address, all(answer.is_success for answer in answers) and usage


def cpu_so_far_s(process):
    ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def rows():
    """Name: the input, its smaller size, and the method of `Interfaces` that measures it."""
    found = {}
    for name, (kind, count, command, call) in COMMANDS.items():
        found[f"cli-{name}"] = kind, count, partial(Interfaces.cli, command=command)
        if call:
            found[f"py-{name}"] = kind, count, partial(Interfaces.py, call=call)
    for name, address in REQUESTS.items():
        found[f"web-{name}"] = "spectra.csv", UPLOADED, partial(Interfaces.web, address=address)
    return found


def main(patterns, work, scale):
    interfaces = Interfaces(work.resolve())
    print("| Row | Input | CPU seconds | Peak MB |\n|---|---|---|---|")
    failed = []
    for name, (kind, count, run) in rows().items():
        if not any(fnmatch(name, pattern) for pattern in patterns):
            continue
        sizes = [round(count * scale) * times for times in ((1, 10) if kind else (1,))]
        try:
            runs = [run(interfaces, kind=kind, count=size) for size in sizes]
        except RuntimeError as error:
            failed.append(f"{name} failed: {error}")
            continue
        inputs = kind and f"{'; '.join(f'{size:,}' for size in sizes)} {Path(kind).stem.replace('-', ' ')}"
        cpu_s = "; ".join(f"{each.cpu_s:.2f}" for each in runs)
        peak_mb = "; ".join(f"{each.peak_mb:.0f}" for each in runs)
        print(f"| `{name}` | {inputs} | {cpu_s} | {peak_mb} |", flush=True)
    if failed:
        sys.exit("\n".join(failed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=["*"], metavar="ROW", help=", ".join(rows()))
    parser.add_argument("--scale", type=float, default=1, help="Multiplies both sizes.")
    parser.add_argument("--work", type=Path, help="A folder that keeps the inputs and models between runs.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(given.rows, given.work or Path(temporary), given.scale)
