"""CPU time and peak memory of each command, from the command line, Python and the web API, at two sizes.

    python benchmarks/speed.py [ROW ...] [--against CHECKOUT] [--scale 10]

All inputs are simulated, and the larger is ten times the smaller. A ROW is a name or a pattern: cli-predict, 'web-*'.
`cli` rows are whole processes. `py` rows are one call, on a frame where that is possible, after the imports. `web` rows
are what the server spends on the requests. The photo rows need the pretrained weights, and `watch-video` the `video`
extra. `reproduce` is left out, since a paper sets its size. Needs Linux.
"""

import argparse
import multiprocessing
import os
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


class Checkout:
    """One version of turgor, with the models that it trains for itself."""

    def __init__(self, root, work):
        self.inputs, self.folder = work, work / root.name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = os.environ | {"PYTHONPATH": str(root / "src")}
        self.session, self.served = None, {}
        # As an install does.
        measure(sys.executable, "-m", "compileall", root / "src")

    @contextmanager
    def scratch(self):
        """The options for a process that starts with an empty folder and an empty cache."""
        with tempfile.TemporaryDirectory() as folder:
            yield {"cwd": folder, "env": self.environment | {"TURGOR_CACHE": folder}}

    def models(self, command):
        """The files of those that `command` may name."""
        name = "photo_model" if "photo_model" in command else "model"
        if "model" in command and not (path := self.folder / f"{name}.turgor").exists():
            kind, count, method = MODELS[name]
            data, options = simulated(self.inputs, kind, count, seed=1), [*LABELS.split(), "--method", method]
            with self.scratch() as place:
                measure(*TURGOR, "train", data, *options, "--no-validate", "-o", path, **place)
        return {name: self.folder / f"{name}.turgor"}

    def cli(self, command, kind, count):
        paths = self.models(command) | {"data": kind and simulated(self.inputs, kind, count)}
        with self.scratch() as place:
            log = Path(place["cwd"], "log.csv")
            logged = (lambda: log.exists() and log.read_text().count("\n") > count) if log.name in command else None
            return measure(*TURGOR, *(word.format(**paths) for word in command.split()), until=logged, **place)

    def py(self, call, kind, count):
        paths = self.models(call) | {"data": kind and simulated(self.inputs, kind, count)}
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

        command = [*TURGOR, "serve", self.models("model")["model"], "--port", 0]
        header, *rows = simulated(self.inputs, kind, count).read_text().splitlines(keepends=True)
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
    """Name: the input, its smaller size, and the function that measures a checkout."""
    found = {}
    for name, (kind, count, command, call) in COMMANDS.items():
        found[f"cli-{name}"] = kind, count, partial(Checkout.cli, command=command)
        if call:
            found[f"py-{name}"] = kind, count, partial(Checkout.py, call=call)
    for name, address in REQUESTS.items():
        found[f"web-{name}"] = "spectra.csv", UPLOADED, partial(Checkout.web, address=address)
    return found


def main(patterns, roots, work, scale):
    checkouts = [Checkout(root.resolve(), work.resolve()) for root in roots]
    headings = ["Row", "Input"] + [f"{root.resolve().name}: {what}" for root in roots for what in ("CPU s", "MB")]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for name, (kind, count, run) in rows().items():
        if not any(fnmatch(name, pattern) for pattern in patterns):
            continue
        sizes = [round(count * scale) * times for times in ((1, 10) if kind else (1,))]
        cells = [name, kind and f"{'; '.join(f'{size:,}' for size in sizes)} {Path(kind).stem.replace('-', ' ')}"]
        for checkout in checkouts:
            try:
                runs = [run(checkout, kind=kind, count=size) for size in sizes]
                cells += ["; ".join(f"{r.cpu_s:.2f}" for r in runs), "; ".join(f"{r.peak_mb:.0f}" for r in runs)]
            except RuntimeError as error:
                # Another version may lack the command.
                print(f"{name}, {checkout.folder.name}: {error}", file=sys.stderr)
                cells += ["", ""]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=["*"], metavar="ROW", help=", ".join(rows()))
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="Another version, to measure beside this one.")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies both sizes.")
    parser.add_argument("--work", type=Path, help="A folder that keeps the inputs and models between runs.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        versions = list(filter(None, [Path(__file__).parents[1], given.against]))
        main(given.rows, versions, given.work or Path(temporary), given.scale)
