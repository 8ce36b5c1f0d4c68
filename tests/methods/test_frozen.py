import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from turgor.core.errors import InputError
from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.methods.registry import find_method
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe
from turgor.stats.splits import folds
from turgor.training.validate import fit_calibrated


@pytest.fixture(scope="module")
def soybean(data):
    table = pd.read_csv(data / "soybean" / "labels.csv").dropna()
    return table.assign(file=[data / "soybean" / file for file in table["file"]])


def encode(files, method="fast"):
    return find_method("photos", method).encode(Photos(tuple(files)), Options(method))


def task_of(table, method):
    options, target = Options(method), Target("wilt", "ordered", tuple("01234"))
    features = encode(table["file"], method)
    return Task(features, table["wilt"].to_numpy(), pd.factorize(table["plot"])[0], target, options)


@pytest.fixture(scope="module")
def canopies(tmp_path_factory):
    """Drawn photos, each with its own amount of fine detail."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number in range(10):
        leaves = rng.integers((20, 90, 20), (90, 200, 70), size=(10 + 5 * number,) * 2 + (3,), dtype=np.uint8)
        Image.fromarray(leaves).resize((160, 120)).save(folder / f"{number}.jpg")
    return pd.DataFrame({"file": sorted(folder.iterdir()), "wilt": np.arange(10) // 2, "plot": range(10)})


@pytest.mark.parametrize("method", ["fast", "auto"])
@pytest.mark.slow
def test_the_graph_gives_the_fitted_answers(canopies, method):
    table, record = canopies[::3], find_method("photos", method)
    task = task_of(table, method)
    fit = record.fit(task)
    pixels = record.recipe(task.options).prepare(table["file"].iloc[3])[None]
    graph = Graph(fit.graph().SerializeToString())
    scores, embedding, first, last = graph.run(pixels, ["scores", "embedding", "first", "last"])
    assert np.allclose(scores[0], fit.scores(task.x)[3], atol=1e-5)
    assert np.allclose(embedding[0], fit.embed(task.x)[3], atol=1e-5)
    assert first.shape == (1, 16) and np.array_equal(last, embedding)


@pytest.mark.parametrize("method", ["fast", "auto"])
@pytest.mark.slow
def test_real_wilt_is_ranked_on_unseen_plots(soybean, method):
    task, ranks = task_of(soybean[::24], method), np.empty(len(soybean[::24]))
    for train, test in folds(task.y, task.plants, seed=0):
        ranks[test] = fit_calibrated("photos", task[train]).predict(task.x[test]).probabilities @ np.arange(5)
    assert np.corrcoef(ranks, task.y)[0, 1] > 0.88


def test_a_rerun_decodes_no_photo_and_other_photos_change_nothing(canopies, tmp_path, monkeypatch):
    files = tuple(canopies["file"][:3])
    monkeypatch.setenv("TURGOR_CACHE", str(tmp_path / "one"))
    alone = encode(files[1:2])
    monkeypatch.setenv("TURGOR_CACHE", str(tmp_path / "all"))
    together = encode(files)
    assert np.array_equal(alone[0], together[1])

    decoded, prepare = [], PhotoRecipe.prepare
    monkeypatch.setattr(PhotoRecipe, "prepare", lambda self, photo: decoded.append(photo) or prepare(self, photo))
    assert np.array_equal(encode(files[::-1]), together[::-1])
    assert not any(isinstance(photo, bytes) for photo in decoded)


def test_a_photo_that_vanishes_midway_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jpg"):
        encode([tmp_path / "gone.jpg"])


@pytest.mark.slow
def test_training_skips_a_damaged_photo_and_never_imports_torch(canopies, tmp_path):
    table = canopies.copy()
    table.iloc[0, 0] = tmp_path / "cut.jpg"
    (tmp_path / "cut.jpg").write_bytes(canopies["file"][0].read_bytes()[:1500])
    table.to_csv(tmp_path / "photos.csv", index=False)
    script = (
        "import sys, turgor\n"
        "model = turgor.train('photos.csv', target='wilt', method='fast', validate=False)\n"
        "model.save('model.turgor')\n"
        "print(model.provenance.samples, 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == [str(len(table) - 1), "False"], done.stderr
    assert "cut.jpg" in done.stderr
