import io
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.core.errors import InputError
from turgor.io.tables import csv_text
from turgor.model.model import Model
from turgor.photos import modality as photos
from turgor.spectra import modality as spectra
from turgor.spectra.simulate import drought_trial

# `predict` in chunks of ten, which stops for good at the fourth and says so.
STALLING = """
import itertools, sys, time
from turgor.cli import main
from turgor.spectra import modality
from turgor.model.model import Model

def assess(model, inputs, calls=itertools.count(), assess=Model.assess, **options):
    if next(calls) == 3:
        print("stalled", flush=True)
        time.sleep(600)
    return assess(model, inputs, **options)

modality.CHUNK_SIZE, Model.assess = 10, assess
main(sys.argv[1:])
"""


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.setattr(spectra, "CHUNK_SIZE", 10)
    table = drought_trial(plants=12, days=5, seed=1)
    table.iloc[7, 6:] = None
    table.iloc[23, 6:] = 1.0
    table.to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


@pytest.fixture
def scored(monkeypatch):
    """The size of each chunk that reaches the model. It is interrupted at `stop_at` chunks."""

    class Sizes(list):
        stop_at = None

    def counting(model, inputs, assess=Model.assess, **options):
        if len(sizes) == sizes.stop_at:
            raise KeyboardInterrupt
        sizes.append(len(inputs))
        return assess(model, inputs, **options)

    sizes = Sizes()
    monkeypatch.setattr(Model, "assess", counting)
    return sizes


def test_chunks_give_the_rows_of_one_batch(cli, leaf_model, trial, tmp_path):
    assert cli("predict", leaf_model, trial, "-o", tmp_path / "out.csv").code == 0
    (tmp_path / "whole.csv").write_text(csv_text(turgor.load(leaf_model).predict(trial)))
    rows = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(rows, pd.read_csv(tmp_path / "whole.csv"), atol=1e-6)
    assert set(rows.status) == {"ok", "invalid", "unfamiliar"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "trial.csv", "whole.csv"]


@pytest.mark.slow
def test_a_column_that_only_the_last_of_many_files_has_is_kept(cli, leaf_model, leaves, tmp_path, monkeypatch):
    monkeypatch.setattr(spectra, "CHUNK_SIZE", 50)
    (folder := tmp_path / "scans").mkdir()
    few = leaves.wet.iloc[:1, ::4]
    for number in range(120):
        few.assign(plant="a").to_csv(folder / f"{number:03}.csv", index=False)
    few.assign(Plant="b", remark="torn").to_csv(folder / "last.csv", index=False)
    cli("predict", leaf_model, folder, "-o", tmp_path / "out.csv")
    rows = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert rows[["plant", "remark"]].values.tolist() == [["a", ""]] * 120 + [["b", "torn"]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs kill -9")
@pytest.mark.slow
def test_a_killed_run_resumes_and_a_second_writer_is_refused(cli, spawn, leaf_model, trial, scored, tmp_path):
    command = ["predict", leaf_model, trial, "-o", output := tmp_path / "out.csv"]
    output.write_text("yesterday's")
    first = spawn("-c", STALLING, *command)
    assert first.stdout.readline() == "stalled\n"
    second = cli(*command)
    assert second.code == 2 and "Another run" in second.err
    first.send_signal(signal.SIGKILL)
    first.wait()
    assert output.read_text() == "yesterday's"

    assert "had scored 30" in cli(*command).err
    assert scored == [10, 10, 10]
    assert output.read_text() == cli("predict", leaf_model, trial).out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "trial.csv"]


@pytest.mark.parametrize("changed", ["data", "model"])
@pytest.mark.slow
def test_nothing_stale_is_resumed(cli, leaf_model, value_model, trial, scored, tmp_path, changed):
    scored.stop_at = 3
    assert cli("predict", leaf_model, trial, "-o", tmp_path / "out.csv").code != 0
    scored.stop_at = None
    if changed == "data":
        table = pd.read_csv(trial)
        table.iloc[12, 6:] = table.iloc[13, 6:]
        table.to_csv(trial, index=False)
    model = value_model if changed == "model" else leaf_model
    cli("predict", model, trial, "-o", tmp_path / "out.csv")
    assert len(scored) == 3 + (6 if changed == "model" else 4)
    assert (tmp_path / "out.csv").read_text() == cli("predict", model, trial).out


def test_a_replaced_photo_is_scored_again(cli, photo_model, canopy, scored, tmp_path, monkeypatch):
    monkeypatch.setattr(photos, "CHUNK_SIZE", 1)
    (folder := tmp_path / "photos").mkdir()
    for seed in range(3):
        Image.fromarray(canopy(0, seed)).save(folder / f"{seed}.jpg")
    scored.stop_at = 2
    cli("predict", photo_model, folder, "-o", tmp_path / "out.csv")
    scored.stop_at = None
    Image.fromarray(canopy(1, 0)).save(folder / "0.jpg")
    assert "had scored 1 " in cli("predict", photo_model, folder, "-o", tmp_path / "out.csv").err
    assert list(pd.read_csv(tmp_path / "out.csv").prediction) == ["early_drought", "normal", "normal"]


def test_a_mistake_late_in_the_data_leaves_no_half_table(cli, leaf_model, trial, tmp_path):
    pd.DataFrame({"500": [0.1], "510": [0.1], "520": [0.1]}).to_csv(tmp_path / "narrow.csv", index=False)
    done = cli("predict", leaf_model, trial, tmp_path / "narrow.csv")
    assert (done.code, done.out) == (2, "") and "500 to 520 nm" in done.err


def test_the_file_that_falls_short_of_the_models_range_is_named(cli, leaf_model, trial, tmp_path):
    pd.read_csv(trial).iloc[:1, :100].assign(id="handheld-1").to_csv(tmp_path / "short.csv", index=False)
    done = cli("predict", leaf_model, trial, tmp_path / "short.csv")
    assert done.code == 2 and "'handheld-1'" in done.err and "400 to 2400 nm" in done.err


def test_names_in_any_script_work_whatever_the_terminals_encoding(cli, leaf_model, trial, tmp_path, monkeypatch):
    (folder := tmp_path / "pêcher 桃").mkdir()
    model = shutil.copy(leaf_model, folder / "模型.turgor")
    pd.read_csv(trial).assign(plant="pêcher 桃").to_csv(folder / "葉.csv", index=False)
    assert cli("predict", model, folder / "葉.csv", "--by", "plant", "-o", folder / "résultat.csv").code == 0
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert cli("predict", model, folder / "葉.csv", "--by", "plant").code == 0
    assert "pêcher 桃".encode() in sys.stdout.buffer.getvalue() == (folder / "résultat.csv").read_bytes()


@pytest.mark.parametrize("name", ["other.turgor", "book.ods"])
def test_a_table_never_replaces_a_model_or_a_workbook(cli, leaf_model, trial, tmp_path, name):
    (tmp_path / name).write_text("kept")
    assert cli("predict", leaf_model, trial, "-o", tmp_path / name).code == 2
    assert (tmp_path / name).read_text() == "kept"


def test_an_input_is_never_the_output(cli, leaf_model, trial):
    before = trial.read_bytes()
    assert "also an input" in cli("predict", leaf_model, trial, "-o", trial).err
    assert trial.read_bytes() == before


def test_a_full_disk_leaves_the_earlier_output(cli, leaf_model, trial, tmp_path):
    resource = pytest.importorskip("resource")
    (output := tmp_path / "out.csv").write_text("yesterday's")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        done = cli("predict", leaf_model, trial, "-o", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.code, output.read_text()) == (2, "yesterday's")
    assert cli("predict", leaf_model, trial, "-o", output).code == 0


@pytest.mark.slow
def test_one_spectrum_imports_nothing_heavy(spawn, leaf_model, leaves, tmp_path):
    leaves.wet[:1].assign(plant="a").to_csv(tmp_path / "one.csv", index=False)
    _, log = spawn("-X", "importtime", "-m", "turgor", "predict", leaf_model, tmp_path / "one.csv").communicate()
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "sklearn", "scipy", "matplotlib", "dask", "fastapi", "cv2"}


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, silence_logs=50) as running:
        yield running


# A real worker. With a number, it kills itself as it starts that chunk.
WORKER = """
import asyncio, itertools, os, signal, sys
from turgor.model.model import Model
from distributed import Worker

def assess(model, inputs, calls=itertools.count(1), assess=Model.assess, **options):
    if str(next(calls)) in sys.argv[2:]:
        os.kill(os.getpid(), signal.SIGKILL)
    return assess(model, inputs, **options)

async def work():
    private = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], nthreads=1, **private) as worker:
        await worker.finished()

Model.assess = assess
asyncio.run(work())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs kill -9")
@pytest.mark.slow
def test_a_cluster_gives_the_same_rows_when_a_worker_is_killed(
    cli, cluster, spawn, until, leaf_model, photo_model, trial, monkeypatch, tmp_path
):
    address = cluster.scheduler_address
    doomed, _ = (spawn("-c", WORKER, address, *fatal, cwd=tmp_path, stderr=None) for fatal in (["2"], []))
    until(lambda: len(cluster.scheduler.workers) == 2)
    monkeypatch.setattr(spectra, "CHUNK_SIZE", 3)
    expected = cli("predict", leaf_model, trial).out
    with monkeypatch.context() as patch:
        patch.setattr(Model, "assess", None)
        assert cli("predict", leaf_model, trial, "--scheduler", address).out == expected
    assert doomed.wait(10) == -signal.SIGKILL

    # Relative paths, from a folder that is not the worker's.
    monkeypatch.chdir(photo_model.parent)
    local = cli("predict", photo_model, "labels.csv", "--by", "plant").out
    assert cli("predict", photo_model, "labels.csv", "--by", "plant", "--scheduler", address).out == local != ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs kill -9")
@pytest.mark.slow
def test_the_death_of_the_last_worker_ends_the_run(
    cli, cluster, spawn, until, leaf_model, trial, monkeypatch, tmp_path
):
    spawn("-c", WORKER, cluster.scheduler_address, "1", cwd=tmp_path, stderr=None)
    until(lambda: len(cluster.scheduler.workers) == 1)
    monkeypatch.setattr("turgor.model.streaming.cluster._WITHOUT_WORKERS_S", 0)
    done = cli("predict", leaf_model, trial, "--scheduler", cluster.scheduler_address)
    assert done.code == 2 and "no workers left" in done.err


def test_a_worker_without_the_photos_stops_the_run(photo_model):
    from importlib.metadata import version

    from turgor.core.samples import Photos
    from turgor.model.streaming.cluster import _assess

    unmounted = Photos((Path("season/1.jpg"),))
    with pytest.raises(InputError, match="same path"):
        _assess(turgor.load(photo_model), unmounted, unmounted.sources, version("turgor"))


def test_a_cluster_without_turgor_is_the_users_to_mend(cli, cluster, leaf_model, trial, monkeypatch):
    def submit(*_, **__):
        raise RuntimeError("Error during deserialization of the task graph")

    monkeypatch.setattr("distributed.Client.submit", submit)
    done = cli("predict", leaf_model, trial, "--scheduler", cluster.scheduler_address)
    assert done.code == 2 and "with this turgor installed" in done.err


def test_no_scheduler(cli, cluster, leaf_model, trial, monkeypatch):
    address = cluster.scheduler_address
    cluster.close()
    monkeypatch.setattr("turgor.model.streaming.cluster._CONNECT_S", 0.3)
    done = cli("predict", leaf_model, trial, "--scheduler", address)
    assert done.code == 2 and address in done.err


def test_photos_as_arrays_give_what_their_files_give(photo_model, canopy, tmp_path):
    pixels, model = np.stack([canopy(0, 1), canopy(1, 2)]), turgor.load(photo_model)
    for number, each in enumerate(pixels):
        Image.fromarray(each).save(tmp_path / f"{number}.png")
    from_files = model.predict(tmp_path)[["status", "p_normal"]]
    for given in (pixels, list(pixels)):
        found = model.predict(given)
        assert list(found["id"]) == ["1", "2"] and found[list(from_files)].equals(from_files)
    with pytest.raises(turgor.InputError, match="uint8 RGB"):
        model.predict(pixels / 255)


@pytest.mark.parametrize("listed", ["a.jpg", "b.jpg"])
def test_predictions_never_replace_a_photo(cli, photo_model, canopy, tmp_path, listed):
    for name in ("a.jpg", "b.jpg"):
        Image.fromarray(canopy(0, 1)).save(tmp_path / name)
    (tmp_path / "photos.list").write_text(f"file,plant\n{listed},1\n")
    before = (tmp_path / "a.jpg").read_bytes()
    done = cli("predict", photo_model, tmp_path / "photos.list", "-o", tmp_path / "a.jpg")
    assert ("also an input" if listed == "a.jpg" else "is kept") in done.err
    assert (tmp_path / "a.jpg").read_bytes() == before
