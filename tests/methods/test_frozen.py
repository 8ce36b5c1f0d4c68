import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from turgor.core.errors import InputError
from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.methods.registry import find_method
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe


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


@pytest.mark.parametrize("method", ["fast", "auto"])
def test_the_graph_gives_the_fitted_answers(soybean, method):
    table = soybean[::130]
    task = task_of(table, method)
    fit = find_method("photos", method).fit(task)
    pixels = find_method("photos", method).recipe(task.options).prepare(table["file"].iloc[3])[None]
    graph = Graph(fit.graph().SerializeToString())
    scores, embedding, first, last = graph.run(pixels, ["scores", "embedding", "first", "last"])
    assert np.allclose(scores[0], fit.scores(task.x)[3], atol=1e-5)
    assert np.allclose(embedding[0], fit.embed(task.x)[3], atol=1e-5)
    assert (first.shape, last.shape) == ((1, 16), (1, 112))


def test_fast_ranks_wilt_on_unseen_plots(soybean):
    task = task_of(soybean[::8], "fast")
    assert np.corrcoef(find_method("photos", "fast").fit(task).held_out @ np.arange(5), task.y)[0, 1] > 0.8


def test_a_rerun_decodes_no_photo_and_other_photos_change_nothing(soybean, tmp_path, monkeypatch):
    files = tuple(soybean["file"][:3])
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


def test_training_skips_a_damaged_photo_and_never_imports_torch(soybean, tmp_path):
    table = soybean[::60].copy()
    table.iloc[0, 0] = tmp_path / "cut.jpg"
    (tmp_path / "cut.jpg").write_bytes(soybean["file"].iloc[0].read_bytes()[:5000])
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
