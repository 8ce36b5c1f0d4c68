import json

import numpy as np
import pytest

import turgor

torch = pytest.importorskip("torch")
from turgor.nets import dream
from turgor.nets.catalogue import PHOTO_NETWORKS
from turgor.nets.photo import PhotoNet

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def network_model(leaf_marked, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "model.turgor"
    options = {"method": "squeezenet", "size_px": 48, "epochs": 2, "random_start": True}
    turgor.train(leaf_marked.table, validate=False, **options).save(path)
    return path


@pytest.mark.parametrize("name", PHOTO_NETWORKS)
def test_a_dream_excites_its_channel_more_than_the_photo_does(name, simulated):
    torch.manual_seed(0)
    net = PhotoNet(name, 2, 0.1, 64).eval().requires_grad_(False)
    pixels, layers = np.asarray(simulated.scene(0).resize((64, 64))), dream.layers(net, 64)
    layer = [each for each, (kind, _) in layers.items() if kind == "Conv2d"][3]

    maps = dream.activations(net, layer, pixels)
    channel = int(maps.mean(axis=(1, 2)).argmax())
    (picture,) = dream.dream(net, layer, [channel], pixels)

    assert maps.shape == layers[layer][1] and picture.shape == pixels.shape
    assert dream.activations(net, layer, picture)[channel].clip(0).mean() > maps[channel].clip(0).mean()
    last, (_, shape) = layers.popitem()
    assert dream.activations(net, last, pixels).shape == shape


def test_activations_are_those_behind_the_model_s_file(network_model, simulated):
    model = turgor.load(network_model)
    pixels = model.recipe.prepare(np.asarray(simulated.scene(0)))
    maps = dream.activations(turgor.nets.rebuild(model.details, model.arrays), "features.0", pixels)
    np.testing.assert_allclose(maps.mean(axis=(1, 2)), model.outputs(pixels[None], "first")[0][0], atol=1e-4)


def test_the_command_lists_layers_and_shows_any_of_them(cli, network_model, leaf_marked, tmp_path):
    assert "features.4.squeeze_activation" in cli("explain", network_model, "--list-layers").out
    photo, page = leaf_marked.folder / "3.jpg", tmp_path / "page.html"
    done = cli("explain", network_model, photo, "--layer", "first", "--layer", "features.4", "--json", "-o", page)
    assert [each["name"] for each in json.loads(done.out)["layers"]] == ["features.0", "features.4"]
    assert page.read_text(encoding="utf-8").count('alt="Deep dream"') == 8
    wrong = cli("explain", network_model, photo, "--layer", "features.4.squeez", "--json")
    assert wrong.code == 2 and "Did you mean 'features.4.squeeze'?" in wrong.err


def test_without_the_deep_extra_only_the_layers_are_missing(cli, network_model, leaf_marked, monkeypatch):
    monkeypatch.setattr("turgor.core.errors.find_spec", lambda name: None)
    arguments = ("explain", network_model, leaf_marked.folder / "3.jpg", "--json")
    found = json.loads(cli(*arguments).out)
    assert found["examples"] and not found["layers"]
    assert "'deep' extra" in cli(*arguments, "--layer", "first").err
