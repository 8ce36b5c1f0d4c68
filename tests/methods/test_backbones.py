"""The hand-written graphs against timm's own networks."""

import os
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")

from turgor.core.errors import InputError
from turgor.methods.backbones import dinov2, mobilenet_v3
from turgor.methods.backbones import features as backbones
from turgor.model.builder import GraphBuilder
from turgor.model.runtime import Graph
from turgor.photos.recipe import PhotoRecipe


def pixels_of(data, size_px):
    return PhotoRecipe(size_px).prepare(data / "soybean" / "images" / "000006.jpg")[None]


def activations(module, pixels, layer, **options):
    """What `layer` of timm's network gives, with timm's own figures for the colours."""
    net = timm.create_model(module.WEIGHTS.removeprefix("timm/"), pretrained=True, **options).eval()
    config, seen = net.pretrained_cfg, []
    net.get_submodule(layer).register_forward_hook(lambda _, __, output: seen.append(output.numpy().copy()))
    with torch.no_grad():
        net(torch.tensor((pixels / 255 - config["mean"]) / config["std"]).float().permute(0, 3, 1, 2))
    return seen[0][0]


def features(method, pixels):
    body = backbones.backbone(method)
    found = Graph(body.graph.model(features=body.features).SerializeToString()).run(pixels, ["features"])[0][0]
    assert len(found) == sum(backbones.VIEWS[method])
    return np.split(found, np.cumsum(backbones.VIEWS[method])[:-1])


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_fast_pools_mobilenets_twelfth_block(data):
    pixels = pixels_of(data, backbones.SIZES_PX["fast"])
    maps = activations(mobilenet_v3, pixels, "blocks.4.1.bn2")
    assert error(features("fast", pixels)[0], np.concatenate([maps.mean((1, 2)), maps.std((1, 2))])) < 1e-4


def test_auto_pools_dinov2s_eighth_block(data):
    pixels = pixels_of(data, backbones.SIZES_PX["auto"])
    halved = pixels.reshape(1, 224, 2, 224, 2, 3).mean(axis=(2, 4))
    inner = [activations(dinov2, each, "blocks.7.mlp.act", img_size=224) for each in (halved, halved[:, :, ::-1])]
    # The rest is the rounding of 8-bit products.
    assert error(features("auto", pixels)[2], np.mean(inner, axis=(0, 1))) < 0.1


def test_auto_sees_a_mirror_image_as_the_photo_itself(data):
    pixels = pixels_of(data, backbones.SIZES_PX["auto"])
    found, mirrored = (np.concatenate(features("auto", each)) for each in (pixels, pixels[:, :, ::-1].copy()))
    assert error(found, mirrored) < 1e-4


def test_dinov2s_first_block_matches_token_by_token(data):
    graph, pixels = GraphBuilder.for_photos(224), pixels_of(data, 224)
    ((_, tokens),) = islice(dinov2.blocks(graph, backbones.pretrained(dinov2.WEIGHTS), backbones.as_planes(graph)), 1)
    (found,) = Graph(graph.model(tokens=graph.op("Flatten", tokens)).SerializeToString()).run(pixels, ["tokens"])
    assert error(found[0], activations(dinov2, pixels, "blocks.0", img_size=224).ravel()) < 0.1


def test_weights_that_cannot_be_had_give_a_remedy(tmp_path):
    script = "from turgor.methods.backbones.features import backbone; backbone('fast')"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True)
    assert "InputError: Can't download the pretrained weights timm/mobilenetv3" in done.stderr


def test_damaged_weights_give_a_remedy(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    monkeypatch.setattr(backbones, "try_to_load_from_cache", lambda *_: str(tmp_path / "model.safetensors"))
    with pytest.raises(InputError, match="damaged"):
        backbones.backbone("fast")
