"""The speed of `watch` on a stream, of starting, and of `serve` with many clients, each as a real process.

    python benchmarks/field_speed.py [watch] [start] [serve] [--scale 0.1]

--scale multiplies the number of inputs, repeats or seconds. Needs Linux and the `deep` extra; `watch` also needs the
`video` extra and ffmpeg. For whole seasons, see speed.py.
"""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from speed import TURGOR, cpu_so_far_s, measure, running

DATA = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def soybean():
    """The header and the rows of its table, with full paths."""
    header, *rows = (DATA / "soybean" / "labels.csv").read_text().splitlines()
    return header, [f"{DATA / 'soybean'}/{row}" for row in rows]


def photo_model(work):
    """Its speed doesn't depend on how many photos it learnt from."""
    if not (model := work / "fast.turgor").exists():
        header, rows = soybean()
        (table := work / "some.csv").write_text("\n".join([header, *rows[::6]]))
        options = ["--target", "wilt", "--order", "0,1,2,3,4", "--group", "plot", "--method", "fast", "--no-validate"]
        measure(*TURGOR, "train", table, *options, "-o", model)
    return model


def spectra_model(work):
    """`auto` on the 211 bands of tomato, with the table that it learnt from."""
    table = DATA / "tomato" / "prospe_IR2.csv"
    if not (model := work / "tomato.turgor").exists():
        measure(*TURGOR, "train", table, "--target", "y", "--no-validate", "-o", model)
    return model, *table.read_text().splitlines()


def start(work, scale):
    model, header, row, *_ = spectra_model(work)
    (table := work / "one.csv").write_text(f"{header}\n{row}\n")
    commands = [*TURGOR, "predict", model, table], [sys.executable, "-c", "import torch, timm"]
    # The first round fills the disk's cache.
    runs = [[measure(*command) for command in commands] for _ in range(1 + max(1, round(7 * scale)))][1:]
    for clock in ("wall_s", "cpu_s"):
        ours, theirs = (statistics.median(getattr(run, clock) for run in side) for side in zip(*runs, strict=True))
        print(f"one spectrum, {clock}: {ours:.2f}; importing torch and timm: {theirs:.2f}; ratio {ours / theirs:.2f}")


def watch(work, scale):
    """A slow pan over a soybean photo, as H.264 at 1080p, 30 frames and 6 Mbit a second, paced on loopback."""
    model, seconds, ffmpeg = photo_model(work), max(5, 30 * scale), [shutil.which("ffmpeg"), "-nostdin"]
    if not (clip := work / "clip.mp4").exists():
        pan = "scale=2304:1728,loop=59:1,setpts=N/30/TB,crop=1920:1080:6*n:3*n,format=yuv420p"
        encoding = ["-r", 30, "-c:v", "libx264", "-preset", "veryfast", "-b:v", "6M", "-bf", 0]
        measure(*ffmpeg, "-i", soybean()[1][0].split(",")[0], "-vf", pan, *encoding, clip)
    every = [measure(*TURGOR, "watch", model, clip, "--no-window", "--every", gap).cpu_s for gap in (0, 60)]
    print(f"scoring and logging a 1080p frame, beyond decoding it: {1000 * (every[0] - every[1]) / 59:.0f} CPU ms")
    cores = sorted(os.sched_getaffinity(0))
    for allowed in (cores, cores[:1]):
        with socket.create_server(("127.0.0.1", 0)) as free:
            url = f"http://127.0.0.1:{free.getsockname()[1]}/"
        (log := work / "log.csv").write_text("")
        camera = [*ffmpeg, "-re", "-stream_loop", -1, "-i", clip, "-c", "copy", "-f", "mpegts", "-listen", 1, url]
        command = [*TURGOR, "watch", model, url, "--no-window", "-o", log]
        with running(*camera, **QUIET), running(*command, **QUIET, preexec_fn=pinned(allowed)) as process:
            while not log.stat().st_size:
                assert process.poll() is None, "watch stopped"
                time.sleep(0.1)
            time.sleep(4)  # what was buffered while the stream was opened
            before = progress(process, log)
            time.sleep(seconds)
            wall_s, cpu_s, rows, frames = (now - then for now, then in zip(progress(process, log), before, strict=True))
        print(
            f"watch on {len(allowed)} core(s): scored {rows / wall_s:.1f} frames a second; the newest scored frame "
            f"advanced {frames / wall_s:.1f} a second; {1000 * cpu_s / rows:.0f} CPU ms a scored frame"
        )


def pinned(cores):
    return lambda: os.sched_setaffinity(0, cores)


def progress(process, log):
    """The time, the CPU time, the rows and the newest frame's number, just after the log has grown."""
    size = log.stat().st_size
    while log.stat().st_size == size:
        time.sleep(0.005)
    rows = log.read_text().splitlines()
    return time.monotonic(), cpu_so_far_s(process), len(rows), int(rows[-1].split(",")[2])


def serve(work, scale):
    import httpx

    files, each = [Path(row.split(",")[0]) for row in soybean()[1]], max(1, round(25 * scale))
    (history := work / "history.sqlite").unlink(missing_ok=True)
    command = [*TURGOR, "serve", photo_model(work), "--port", 0, "--history", history]

    def client(number):
        answers = []
        for count in range(each):
            photo = files[(number * each + count) % len(files)].read_bytes()
            answers.append(http.post("api/readings", data={"plant": f"{number}-{count // 5}"}, files={"files": photo}))
        return answers

    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        http = httpx.Client(base_url=process.stdout.readline().split()[1], timeout=120, trust_env=False)
        begun = time.perf_counter()
        with ThreadPoolExecutor(20) as pool:
            answers = [answer for answers in pool.map(client, range(20)) for answer in answers]
        wall_s = time.perf_counter() - begun
    # It was killed, so the readings are counted by a new one.
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        kept = {reading["id"] for reading in http.get(f"{process.stdout.readline().split()[1]}api/readings").json()}
    given = {answer.json()["readings"][0]["id"] for answer in answers if answer.status_code == 201}
    waits = sorted(answer.elapsed.total_seconds() for answer in answers)
    print(
        f"serve, 20 clients: {len(answers)} photos in {wall_s:.1f} s; {len(answers) - len(given)} errors; "
        f"{len(given - kept)} lost after kill -9; median wait {statistics.median(waits):.2f} s, longest {waits[-1]:.2f}"
    )


ROWS = {row.__name__: row for row in (watch, start, serve)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--work", type=Path, help="A folder that keeps the models between runs.")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.rows:
            ROWS[name](arguments.work or Path(scratch), arguments.scale)
