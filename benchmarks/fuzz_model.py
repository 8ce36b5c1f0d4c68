"""Damage model files at random, load them and predict: python benchmarks/fuzz_model.py [SECONDS] [SEED] [MODEL...]

A damaged model may predict or be refused with an InputError. Anything else is a find, as is an `ok` row without a
number: the file is kept, and belongs in a test. The run ends after SECONDS of CPU time (default 60). Models for spectra
are made from a simulated trial; name others, such as a photo model, after the seed. Needs Linux or macOS.
"""

import argparse
import io
import json
import logging
import random
import resource
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy

import turgor
from turgor.core.samples import Photos, Samples
from turgor.io.tables import csv_text
from turgor.spectra.simulate import drought_trial

SLOW_S = 5
MEMORY_BYTES = 4 * 10**9
ABSURD = "absurd"
VALUES = [
    None,
    True,
    0,
    -1,
    2,
    1e-320,
    1e308,
    10**400,
    float("nan"),
    float("inf"),
    "",
    "\ud800",
    "value",
    [],
    {},
    ABSURD,
]
ABSURDITIES = [
    "[" * 10**5 + "]" * 10**5,
    "9" * 10**5,
    f'"{"x" * 10**7}"',
    f"[{'0,' * 10**6}0]",
    f"[{'{},' * 10**5}{{}}]",
]
OPERATORS = [
    "Identity",
    "Transpose",
    "Shape",
    "Log",
    "IsNaN",
    "ReduceSum",
    "Expand",
    "SequenceConstruct",
    "Loop",
    "Odd",
]

Members = dict[str, bytes]


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container with each of its keys. A long list stands for itself by its first items."""
    keys = value if isinstance(value, dict) else range(min(len(value), 3)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def damaged_manifest(content: bytes, rng: random.Random) -> bytes:
    fields = json.loads(content)
    part = rng.choice(list(fields))
    container, key = rng.choice([(fields, part), *places(fields[part])])
    if rng.random() < 0.1:
        del container[key]
    else:
        container[key] = rng.choice(
            [*VALUES, container[rng.choice([k for c, k in places(container) if c is container])]]
        )
    return json.dumps(fields).replace(f'"{ABSURD}"', rng.choice(ABSURDITIES)).encode()


def damaged_arrays(content: bytes, rng: random.Random) -> bytes:
    arrays = safetensors.numpy.load(content)
    array = arrays.pop(name := rng.choice(sorted(arrays)))
    changed = [array[:0], array.T, array[None], array.ravel(), array * np.float32("nan"), array.astype(bool), None]
    if (array := rng.choice(changed)) is not None:
        arrays[name] = np.ascontiguousarray(array)
    return safetensors.numpy.save(arrays).replace(b'"F32"', rng.choice([b'"F32"'] * 3 + [b'"I32"', b'"C64"']))


def damaged_graph(content: bytes, rng: random.Random) -> bytes:
    model = onnx.ModelProto.FromString(content)
    graph, choice = model.graph, rng.randrange(5)
    node = rng.choice(graph.node)
    if choice == 0:
        node.op_type = rng.choice(OPERATORS)
    elif choice == 1 and node.input:
        node.input[0] = rng.choice(["input", *rng.choice(graph.node).output])
    elif choice == 2 and graph.initializer:
        rng.choice(graph.initializer).dims.append(rng.choice([0, 1, -1, 2**40]))
    else:
        # Another step at the end, so that an output has any type and shape.
        output = rng.choice(graph.output)
        next(node for node in graph.node if output.name in node.output).output[0] = "before"
        cast = onnx.helper.make_node("Cast", ["before"], [output.name], to=rng.choice([7, 8, 9, 10]))
        graph.node.append(rng.choice([cast, onnx.helper.make_node(rng.choice(OPERATORS), ["before"], [output.name])]))
        if rng.random() < 0.5:
            output.ClearField("type")
    return model.SerializeToString()


def damaged_bytes(content: bytes, rng: random.Random) -> bytes:
    changed = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        # Headers and indexes lie at the two ends.
        at = rng.randrange(min(len(changed), rng.choice([300, 10**9]))) * rng.choice([1, -1])
        changed[at] = rng.choice([0, 255, changed[at] ^ 1 << rng.randrange(8)])
    return bytes(changed)


def damaged(members: Members, rng: random.Random) -> bytes:
    damages = {"manifest.json": damaged_manifest, "model.onnx": damaged_graph, "arrays.safetensors": damaged_arrays}
    chosen = rng.choice([*damages, "manifest.json", "manifest.json", "the zip"])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            damage = damaged_bytes if rng.random() < 0.2 else damages[name]
            archive.writestr(zipfile.ZipInfo(name), damage(content, rng) if name == chosen else content)
    return damaged_bytes(buffer.getvalue(), rng) if chosen == "the zip" else buffer.getvalue()


def cases(folder: Path, named: list[str]) -> list[tuple[Members, Samples]]:
    trial = drought_trial(plants=24, days=2)
    trial = trial[[column for column in trial if not column.isdigit() or int(column) % 50 == 0]]
    paths = [Path(name) for name in named]
    for method, target in (("plsda", "stress"), ("forest", "stress"), ("auto", "water_potential_mpa")):
        paths.append(folder / f"{method}.turgor")
        turgor.train(trial, target=target, method=method, validate=method == "plsda").save(paths[-1])
    spectra = turgor.read(drought_trial(plants=3, days=1))
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    inputs = {"spectra": spectra, "photos": Samples(("1",), Photos((pixels,)), spectra.columns[:1])}
    found = []
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            found.append(({name: archive.read(name) for name in archive.namelist()}, inputs[turgor.load(path).kind]))
    return found


def predict(path: Path, samples: Samples) -> None:
    model = turgor.load(path)
    readings = model.assess(samples.inputs)
    table = model.tabulate(samples, readings)
    csv_text(table)
    assert np.isfinite(table[table["status"] == "ok"].select_dtypes("number")).all(axis=None)
    model.decide(samples, by="plant")


def fuzz(seconds: float, seed: int, named: list[str]) -> int:
    rng, folder, finds = random.Random(seed), Path(tempfile.mkdtemp(prefix="turgor-fuzz-")), set()
    choices, path, runs, refused = cases(folder, named), folder / "damaged.turgor", 0, 0
    stop = time.process_time() + seconds
    while (start := time.process_time()) < stop:
        members, samples = rng.choice(choices)
        path.write_bytes(damaged(members, rng))
        runs, problem, detail = runs + 1, None, ""
        try:
            predict(path, samples)
        except turgor.InputError:
            refused += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((frame for frame in reversed(frames) if "turgor" in frame.filename), frames[-1])
            problem, detail = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}", str(error)[:80]
        if time.process_time() - start > SLOW_S:
            problem = f"over {SLOW_S} s"
        if problem and problem not in finds:
            finds.add(problem)
            print(f"{problem} ({detail}): {path.rename(folder / f'{len(finds)}.turgor')}", flush=True)
    print(f"{runs:,} damaged models, {refused:,} refused, {len(finds)} finds")
    return len(finds)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_known_args()
    logging.disable()
    warnings.simplefilter("ignore", RuntimeWarning)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    seconds, seed = float(sys.argv[1]) if sys.argv[1:] else 60, int(sys.argv[2]) if sys.argv[2:] else 0
    sys.exit(fuzz(seconds, seed, sys.argv[3:]) > 0)
