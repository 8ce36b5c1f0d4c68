import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

import turgor
from turgor.core.samples import Photos
from turgor.model.runtime import Graph
from turgor.steps.explain import maps
from turgor.steps.explain.explanation import explain, explain_one
from turgor.steps.explain.maps import Vegetation


def decoded(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


def peak(evidence):
    """Where the highest cells lie, in a photo of 160 by 120."""
    evidence = np.asarray(evidence)
    down, across = (np.argwhere(evidence >= 0.9 * evidence.max()).mean(axis=0) + 0.5) / evidence.shape
    return 160 * across, 120 * down


def inside(point, box, slack=6):
    return box[0] - slack <= point[0] <= box[2] + slack and box[1] - slack <= point[1] <= box[3] + slack


def test_occlusion_agrees_with_captum():
    torch, attr = pytest.importorskip("torch"), pytest.importorskip("captum.attr")
    torch.manual_seed(0)
    layers = (torch.nn.Conv2d(3, 4, 5), torch.nn.Tanh(), torch.nn.Flatten(), torch.nn.Linear(4 * 36 * 36, 1))
    net = torch.nn.Sequential(*layers).requires_grad_(False)
    pixels = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)

    def planes(batch):
        return torch.tensor(batch).permute(0, 3, 1, 2) / 255

    ours = maps.occlusion(lambda batch: net(planes(batch))[:, 0].numpy(), pixels, cells=10)
    theirs = attr.Occlusion(net).attribute(planes(pixels[None]), (3, 8, 8), (3, 4, 4), maps.GREY / 255, target=0)
    np.testing.assert_allclose(ours, theirs[0, 0], atol=1e-5)


def test_lime_recovers_the_weights_of_a_linear_model(simulated):
    pixels = np.asarray(simulated.scene(0).resize((64, 64)))
    weights, segments = np.random.default_rng(0).normal(size=pixels.shape), maps.superpixels(pixels, 5)
    exact = np.bincount(segments.ravel(), (weights * (pixels - float(maps.GREY))).sum(axis=2).ravel())[segments]
    found = maps.lime(lambda batch: (batch * weights).sum(axis=(1, 2, 3)), pixels, side=5, trials=140)
    np.testing.assert_allclose(found, exact, atol=0.03 * np.abs(exact).max())


def test_superpixels_follow_the_edges_of_colour():
    pixels = np.zeros((96, 96, 3), dtype=np.uint8)
    pixels[:, 40:] = 220
    segments = maps.superpixels(pixels, 4)
    assert not set(segments[:, :37].ravel()) & set(segments[:, 43:].ravel())


@pytest.mark.parametrize("mark", ["leaf", "soil"])
@pytest.mark.slow
def test_both_maps_find_a_planted_patch_and_only_one_on_the_soil_is_a_finding(request, simulated, mark):
    marked = request.getfixturevalue(f"{mark}_marked")
    photos = turgor.read([marked.folder / f"{number}.jpg" for number in range(2, 8)])
    found = explain(marked.trained, photos).to_dict()

    dry = [each for each in found["examples"] if each["predicted"].startswith("dry")]
    assert len(dry) == 3
    for one in (each[name] for each in dry for name in ("occlusion", "lime")):
        assert inside(peak(one["grid"]), simulated.marks[mark][0])
        assert one["deletion"]["ranked"] > max(2, 1.5 * one["deletion"]["random"])
    assert ("background" in [each["code"] for each in found["findings"]]) == (mark == "soil")
    assert (found["vegetation"]["evidence"] > found["vegetation"]["area"]) == (mark == "leaf")


@pytest.mark.slow
def test_fast_finds_a_patch_planted_in_real_photos(data):
    photos = []
    for number, path in enumerate(sorted((data / "soybean" / "images").iterdir())[::30]):
        photos.append(np.array(Image.open(path).resize((160, 120))))
        if number % 2:
            photos[-1][20:44, 100:128] = (200, 60, 160)
    columns = turgor.read(data / "soybean" / "labels.csv").columns.iloc[: len(photos), :0]
    samples = turgor.Samples(tuple(map(str, range(len(photos)))), Photos(tuple(photos)), columns)
    model = turgor.train(samples[np.arange(40)], target=np.arange(40) % 2, method="fast", validate=False)

    (example,) = explain(model, samples[np.array([41])]).parts.examples

    for found in (example.occlusion, example.lime):
        assert inside(peak(found.grid), (100, 20, 128, 44))
        assert found.deletion.ranked > max(2, 1.5 * found.deletion.random)


@pytest.mark.parametrize(
    ("evidence", "area", "leans"),
    [(0.86, 0.87, False), (0.7, 0.9, True), (0.19, 0.2, True), (0.4, 0.1, False), (0.0, 0.0, False)],
)
def test_leaning_on_the_background(evidence, area, leans):
    assert Vegetation(evidence, area).leans_on_background == leans


def test_a_photo_on_its_side_gets_an_upright_map_in_its_own_proportions(leaf_marked, simulated):
    exif, file = Image.Exif(), io.BytesIO()
    exif[274] = 6
    simulated.scene(50, "leaf").transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif)
    found = explain_one(leaf_marked.trained, Photos((file.getvalue(),)))

    overlay = decoded(found["overlay"])
    assert overlay.size == (160, 120) and not overlay.getexif()
    red, _, blue = np.asarray(overlay, dtype=float).transpose(2, 0, 1)
    assert inside(peak(red - blue), simulated.marks["leaf"][0])
    assert "on vegetation" in found["summary"]


def test_a_value_is_explained_too(leaf_marked, simulated):
    model = simulated.train(turgor.read(leaf_marked.table), "potential", validate=False)
    (example,) = explain(model, turgor.read(leaf_marked.folder / "3.jpg")).parts.examples
    assert inside(peak(example.occlusion.grid), simulated.marks["leaf"][0])


def test_explaining_one_photo_with_fast_takes_at_most_400_predictions(cli, leaf_marked, monkeypatch):
    photos, run = [], Graph.run
    monkeypatch.setattr(Graph, "run", lambda self, batch, names: photos.extend(batch) or run(self, batch, names))
    done = cli("explain", leaf_marked.model, leaf_marked.folder / "3.jpg", "--json")
    assert json.loads(done.out)["samples"] == 1 and 100 < len(photos) <= 400


def test_the_galleries_and_tsne_tell_the_classes_apart(leaf_marked):
    parts = explain(leaf_marked.trained, turgor.read(leaf_marked.table), ids=[str(leaf_marked.folder / "0.jpg")]).parts
    assert [(each.id[-6:], each.truth) for each in parts.wrong] == [("/1.jpg", "wet")]
    assert all(each.predicted.startswith(each.truth) for each in parts.right)
    assert list(parts.tsne) == ["first", "last", "output"]
    places, predicted = parts.tsne["last"], parts.predicted
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert (predicted[nearest] == predicted).all()


def test_a_damaged_photo_is_left_out_and_a_blank_one_is_flagged(cli, leaf_marked, tmp_path):
    (tmp_path / "cut.jpg").write_bytes((leaf_marked.folder / "3.jpg").read_bytes()[:900])
    Image.new("RGB", (90, 3)).save(tmp_path / "cap.png")
    done = cli("explain", leaf_marked.model, tmp_path, "--json", "-o", tmp_path / "page.html")
    (example,) = json.loads(done.out)["examples"]
    assert "cut.jpg" in done.err and example["id"] == "cap.png" and example["unfamiliar"]
