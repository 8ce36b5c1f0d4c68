"""Runs every command in the docs and in `--help`, each block in a new folder of simulated files.

python benchmarks/doc_examples.py [PATTERN]

With a pattern, only the blocks that match it. A walk-through is one block, and its output is printed, to compare
with what its page quotes. Needs every extra, and the pretrained weights.
So that it ends in minutes and stays on this machine, the lines in CHANGES are altered.
"""

import argparse
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer.main
from PIL import Image
from spectral import envi

import turgor
from turgor.cli import build_app
from turgor.spectra.simulate import drought_trial, dry_down, leaf_reflectance

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data")).resolve()
# Not the usual port, where a server with real readings may be running.
with socket.create_server(("127.0.0.1", 0)) as free:
    PORT = free.getsockname()[1]
CHANGES = {
    r"^turgor serve": f"turgor serve --port {PORT}",
    r":8750/": f":{PORT}/",
    r"^python examples/": shlex.join([sys.executable, f"{ROOT / 'examples'}/"]),
    r"--host 0\.0\.0\.0": "--host 127.0.0.1",
    r"scans/ --white scans/white.asd --dark scans/dark.asd": "scans/ --white white.sed --dark dark.sed",
    r"--day-pattern '_D.*": "",
    r"reproduce tomato.*": f"reproduce tomato --data {DATA / 'tomato'} --methods plsda --seeds 1",
    r"(reproduce peach.*?)( --methods.*)?$": r"\1 --methods hortnet417 --width 0.05 --size 32 --epochs 1",
    r"(compare spectra.csv --imbalance.*)": r"\1 --methods auto,plsda",
}
SERVERS = ("turgor serve", "turgor watch wilt")
ON_PHOTOS = re.compile(r"orchard\.mov|photos/|leaf\.jpg")
_SERVER_START_S = 20


def simulate(folder):
    subprocess.run([sys.executable, ROOT / "examples" / "simulate_trial.py", folder], check=True, capture_output=True)
    header, rows = next((folder / "scans").iterdir()).read_text().split("Reflect. %")
    for name, percent in (("white", 99), ("dark", 0.1)):
        (folder / f"{name}.sed").write_text(header + "Reflect. %" + re.sub(r"\t.*", f"\t{percent}", rows))
    (folder / "logs").mkdir()
    shutil.copy(folder / "li6800-log", folder / "logs")
    shutil.copy(folder / "design.csv", folder / "trial.csv")
    for seed, name in enumerate(("spectra", "today", "next-season", "new-site")):
        table = drought_trial(24, 3, seed)
        table.assign(treatment=np.where(table["stress"] == "normal", "watered", "drought")).to_csv(
            folder / f"{name}.csv", index=False
        )
    chamber = drought_trial(8, 2)[["plant", "date", "water_potential_mpa"]]
    chamber.rename(columns={"water_potential_mpa": "psi"}).to_csv(folder / "chamber.csv", index=False)
    dry_down().to_csv(folder / "scans.csv", index=False)
    turgor.train(folder / "spectra.csv").save(folder / "model.turgor")

    nm = np.arange(400, 1001, 5)
    cube = np.tile(leaf_reflectance(*np.ones((3, 1)), nm), (30, 40, 1)).astype(np.float32)
    (folder / "captures").mkdir()
    envi.save_image(str(folder / "captures" / "tray.hdr"), cube, metadata={"wavelength": list(nm)})

    rng, rows = np.random.default_rng(0), []
    video = cv2.VideoWriter(str(folder / "orchard.mov"), cv2.VideoWriter_fourcc(*"mp4v"), 10, (160, 120))
    for number in range(400, 448):
        wilt, state = number % 3, "dry" if number % 3 else "wet"
        patches = rng.normal((60 + 30 * wilt, 140, 50), 25, (30, 40, 3)).clip(0, 255).astype(np.uint8)
        photo, name = Image.fromarray(patches).resize((160, 120)), f"photos/{state}/IMG_0{number}.jpg"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(folder / name)
        video.write(np.asarray(photo)[..., ::-1].copy())
        rows.append({"file": name, "wilt": wilt, "stress": state, "plot": number // 6, "tree": number // 6})
    video.release()
    photo.save(folder / "leaf.jpg")
    pd.DataFrame(rows).to_csv(folder / "photos.csv", index=False)
    turgor.train(folder / "photos", method="fast").save(folder / "for-photos")


def examples():
    for page in sorted((ROOT / "docs").glob("*.md")):
        blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
        if any("python examples/" in block for block in blocks):
            yield "".join(blocks).splitlines()
        else:
            yield from (block.splitlines() for block in blocks)
    yield from help_examples(typer.main.get_command(build_app()))


def help_examples(command):
    yield re.findall(r"Example: (.*)", command.help)
    for child in getattr(command, "commands", {}).values():
        yield from help_examples(child)


def run(lines, folder):
    """Whether every line succeeded. A server succeeds by still running when the block ends."""
    servers, fine, model = [], True, (folder / "model.turgor").read_bytes()
    is_walk_through = any(line.startswith("python examples/") for line in lines)
    for line in ["turgor serve model.turgor"] * lines[0].startswith("curl") + lines:
        if line.startswith("cd "):
            folder = folder / line.removeprefix("cd ")
            continue
        if not is_walk_through:
            on_photos = ON_PHOTOS.search(lines[0] if lines[0].startswith("curl") else line)
            (folder / "model.turgor").write_bytes((folder / "for-photos").read_bytes() if on_photos else model)
        line = shlex.join(shlex.split(line, comments=True))
        for pattern, replacement in CHANGES.items():
            line = re.sub(pattern, replacement, line)
        if line.startswith("turgor serve"):
            stop(servers)
        with tempfile.TemporaryFile("w+") as log:
            child = subprocess.Popen(shlex.split(line), cwd=folder, stdout=log, stderr=log)
            try:
                failed = child.wait(_SERVER_START_S if line.startswith(SERVERS) else None) or line.startswith(SERVERS)
            except subprocess.TimeoutExpired:
                servers.append(child)
                failed = False
            log.seek(0)
            print("FAILED" if failed else "ok", line, flush=True)
            if failed or is_walk_through:
                print(log.read()[-2000:], flush=True)
        fine &= not failed
    stop(servers)
    return fine


def stop(servers):
    while servers:
        server = servers.pop()
        server.send_signal(signal.SIGINT)
        server.wait()


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TURGOR_CACHE"] = str(Path(scratch, "cache"))
        simulate(files := Path(scratch, "files"))
        chosen = [lines for lines in examples() if re.search("".join(sys.argv[1:]), "\n".join(lines))]
        results = [run(lines, shutil.copytree(files, Path(scratch, str(n)))) for n, lines in enumerate(chosen)]
    sys.exit(not all(results))
