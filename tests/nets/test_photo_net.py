import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")

from safetensors.torch import save_file

import turgor
from turgor.core.errors import InputError
from turgor.core.samples import Photos
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.model.builder import IR_VERSION, OPSET
from turgor.model.runtime import Graph
from turgor.nets import photo as photo_net
from turgor.nets import pixels
from turgor.nets.photo import start
from turgor.photos.recipe import PhotoRecipe

TABLE_2 = {
    "hortnet417": 240, "nasnet-mobile": 224, "resnet50": 224, "xception": 299, "shufflenet": 224, "squeezenet": 227,
    "googlenet": 224, "mobilenetv2": 224,
}  # fmt: skip


def simulated(count, **options):
    """Green noise is wet and yellow noise is dry."""
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    photos = [(rng.random((40, 50, 3)) * [60 + 180 * dry, 220, 60]).astype(np.uint8) for dry in y]
    options = Options(**{"size_px": 32, "width": 0.125, "epochs": 1, "random_start": True} | options)
    return Task(Photos(tuple(photos)), y, np.arange(count) // 2, Target("y", "classes", ("wet", "dry")), options)


@pytest.mark.parametrize("method", TABLE_2)
@pytest.mark.slow
def test_every_network_trains(method):
    assert photo_net.recipe(Options(method)).size_px == TABLE_2[method]
    task = simulated(16, method=method)
    scores = photo_net.fit(task).scores(task.x)
    assert scores.shape == (16, 2)
    assert np.isfinite(scores).all()


@pytest.mark.slow
def test_the_graph_is_plain_and_takes_any_batch(capfd):
    """ShuffleNet reshapes by the size of the batch. Exporting all eight takes minutes: see benchmarks/export.py."""
    task = simulated(16, method="shufflenet")
    fit = photo_net.fit(task)
    graph = fit.graph()
    assert capfd.readouterr() == ("", "")
    assert not graph.functions
    assert str(Path(torch.__file__).parent).encode() not in graph.SerializeToString()
    assert (graph.ir_version, [opset.version for opset in graph.opset_import]) == (IR_VERSION, [OPSET])
    assert not {node.op_type for node in graph.graph.node} & {"If", "Loop", "Scan"}
    assert not any(node.doc_string or node.metadata_props for node in graph.graph.node)

    batch = np.stack([PhotoRecipe(32).prepare(photo) for photo in task.x.sources[:3]])
    scores, embedding, first, last = Graph(graph.SerializeToString()).run(
        batch, ["scores", "embedding", "first", "last"]
    )
    # Batch statistics from so few photos magnify rounding errors, which saving a real model holds to a finer limit.
    for found, fitted in ((scores, fit.scores(task.x)[:3]), (embedding, fit.embed(task.x)[:3])):
        np.testing.assert_allclose(found, fitted, atol=1e-3 * max(1, np.abs(fitted).max()))
    assert first.ndim == last.ndim == 2
    np.testing.assert_allclose(Graph(graph.SerializeToString()).run(batch[:1])[0], scores[:1], atol=1e-4)


@pytest.mark.parametrize(("size", "side"), [(32, 32), (64, 64), (96, 64), (128, 64), (240, 128)])
def test_a_crop_is_an_untouched_part_of_its_own_photo(size, side):
    x = torch.arange(8 * 3 * size**2).view(8, 3, size, size)
    corners = set()
    for photo, crop in zip(x, pixels.random_crops(x), strict=True):
        i, j = divmod(int(crop[0, 0, 0] - photo[0, 0, 0]), size)
        assert torch.equal(crop, photo[:, i : i + side, j : j + side])
        corners.add((i, j))
    assert (len(corners) > 1) == (side < size)


@pytest.mark.parametrize(("schedule", "sides"), [("auto", [64] * 9 + [96]), ("paper", [96] * 10)])
def test_training_ends_on_whole_photos_and_the_papers_sees_nothing_else(monkeypatch, schedule, sides):
    seen = []
    monkeypatch.setattr(pixels.PhotoInputs, "augment", lambda _, x: seen.append(x.shape[3]) or x)
    photo_net.fit(simulated(4, method="squeezenet", size_px=96, epochs=10, schedule=schedule))
    assert seen == sides


@pytest.mark.slow
def test_hortnet_learns_from_random_weights_and_is_rebuilt_from_its_file(tmp_path):
    task = simulated(40, method="hortnet417", epochs=12)
    photos = np.stack([PhotoRecipe(32).prepare(photo) for photo in task.x.sources])
    labels = np.array(task.target.classes)[task.y]
    for row in range(30):
        (tmp_path / "photos" / labels[row]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(task.x.sources[row]).save(tmp_path / "photos" / labels[row] / f"{row}.png")
    turgor.train(tmp_path / "photos", validate=False, **vars(task.options)).save(tmp_path / "m.turgor")

    model = turgor.load(tmp_path / "m.turgor")
    scores = model.outputs(photos[30:], "scores")[0]
    assert (np.array(model.target.classes)[scores.argmax(axis=1)] == labels[30:]).all()
    net = turgor.nets.rebuild(model.details, model.arrays)
    np.testing.assert_allclose(net(torch.tensor(photos[30:]).permute(0, 3, 1, 2) / 255).detach(), scores, atol=1e-4)


def test_a_value_comes_out_in_its_own_units():
    task = simulated(8, method="squeezenet", schedule="paper")
    task = replace(task, y=-200 + task.y * 2.0, target=Target("y", "value"))
    assert np.abs(photo_net.fit(task).scores(task.x) + 199).max() < 5


def test_a_photo_lost_during_training_is_named_once_and_skipped(tmp_path, caplog):
    task, paths = simulated(12, method="squeezenet", epochs=2), [tmp_path / f"{n}.png" for n in range(12)]
    for photo, path in zip(task.x.sources, paths, strict=True):
        Image.fromarray(photo).save(path)
    paths[3].unlink()
    assert photo_net.fit(replace(task, x=Photos(tuple(paths)))).details["epochs"] == 2
    assert caplog.text.count("3.png") == 1


def test_decoded_photos_are_kept_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(pixels, "MAX_KEPT_BYTES", 4 * 32 * 32 * 3)
    inputs = pixels.PhotoInputs(simulated(20).x, PhotoRecipe(32), as_published=False)
    epochs = [torch.cat([inputs.load(rows)[1] for rows in np.arange(20).reshape(10, 2)]) for _ in range(2)]
    assert len(inputs.kept) == 4
    assert torch.equal(*epochs)


@pytest.mark.parametrize(("name", "save"), [("w.safetensors", save_file), ("w.pth", torch.save)])
def test_a_librarys_weights_file_is_the_start(tmp_path, name, save):
    from torchvision.models import squeezenet1_1

    theirs = squeezenet1_1()
    save(theirs.state_dict(), tmp_path / name)
    net, pretrained = start(Options("squeezenet", size_px=32, weights=tmp_path / name), 2)
    assert pretrained
    assert torch.equal(net.body.features[-1].squeeze.weight, theirs.features[-1].squeeze.weight)
    with pytest.raises(InputError, match="doesn't fit hortnet417"):
        start(Options("hortnet417", width=0.1, size_px=32, weights=tmp_path / name), 2)


def test_code_in_a_weights_file_is_not_run(tmp_path):
    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"features.0.weight": Code()}, tmp_path / "w.pth")
    with pytest.raises(InputError, match="not a file of plain weights"):
        start(Options("squeezenet", size_px=32, weights=tmp_path / "w.pth"), 2)
    assert not (tmp_path / "ran").exists()


def test_a_failed_download_stops_and_says_what_to_do(monkeypatch, tmp_path, capsys):
    from pytorchcv.models.common import model_store

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as refusing:
        threading.Thread(target=refusing.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(model_store, "imgclsmob_repo_url", f"http://127.0.0.1:{refusing.server_port}")
        with pytest.raises(InputError, match=r"Can't download.*`weights=`.*`random_start="):
            photo_net.encode(Photos(()), Options("shufflenet", size_px=32))
        refusing.shutdown()
    assert not capsys.readouterr().out
