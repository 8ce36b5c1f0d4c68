"""The hand-written graphs against timm's own networks."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")

from turgor.methods import framing
from turgor.methods.backbones import DINOV2_SMALL, MOBILENET_V3, SIGLIP_BASE
from turgor.methods.frozen import ONE_BACKBONE, THREE_BACKBONES
from turgor.model.builder import GraphBuilder
from turgor.model.runtime import Graph


def pattern(size_px):
    """Colour noise at several scales, which needs no data."""
    rng = np.random.default_rng(0)
    layers = [Image.fromarray(rng.integers(256, size=(n, n, 3), dtype=np.uint8)) for n in (5, 20, 80)]
    return np.mean([layer.resize((size_px,) * 2) for layer in layers], axis=0).astype(np.uint8)


@cache
def timm_network(backbone, **options):
    name, file = backbone.weights.repository.removeprefix("timm/"), str(backbone.weights.fetch())
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": file}, **options).eval()


def activations(net, pixels, *layers):
    """What `layers` of timm's network give, with timm's own figures for the colours."""
    config, seen = net.pretrained_cfg, []
    hooks = [
        net.get_submodule(name).register_forward_hook(lambda _, __, x: seen.append(x[0].clone())) for name in layers
    ]
    with torch.no_grad():
        net(torch.tensor((pixels[None] / 255 - config["mean"]) / config["std"]).float().permute(0, 3, 1, 2))
    for hook in hooks:
        hook.remove()
    return seen


def mobilenet_block(pixels, layer="blocks.5.0.bn2"):
    (maps,) = activations(timm_network(MOBILENET_V3), pixels, layer)
    return torch.cat([maps.mean((1, 2)), maps.std((1, 2), correction=0)]).numpy()


def mobilenet_both_ways(pixels):
    return (mobilenet_block(pixels) + mobilenet_block(pixels.transpose(1, 0, 2))) / 2


def errors(design, pixels, expected):
    graph, outputs = design.write()
    found = Graph(graph.model(**outputs).SerializeToString()).run(pixels[None], ["features"])[0][0]
    blocks = np.split(found, np.cumsum([block.width for block in design.blocks])[:-1])
    return np.array([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(blocks, expected, strict=True)])


def test_fast_pools_mobilenets_twelfth_and_thirteenth_blocks():
    pixels = pattern(256)
    expected = [mobilenet_block(pixels, "blocks.4.1.bn2"), mobilenet_block(pixels)]
    assert errors(ONE_BACKBONE, pixels, expected).max() < 1e-4


def test_auto_pools_mobilenet_with_the_photo_on_its_side():
    pixels = pattern(448)
    design = replace(THREE_BACKBONES, blocks=THREE_BACKBONES.blocks[:1])
    assert errors(design, pixels, [mobilenet_both_ways(pixels)]) < 1e-4


@pytest.mark.parametrize(("quantised", "bound"), [(False, 1e-4), (True, 0.15)])
def test_auto_pools_dinov2s_eleventh_block_and_its_class_token(quantised, bound):
    pixels = pattern(448)
    # The pattern fills the frame, so nothing is cut off.
    halved = pixels.reshape(224, 2, 224, 2, 3).mean(axis=(1, 3))
    hidden, tokens = activations(timm_network(DINOV2_SMALL, img_size=224), halved, "blocks.10.mlp.act", "norm")
    expected = [mobilenet_both_ways(pixels), hidden.std(0, correction=0).numpy(), tokens[0].numpy()]
    dinov2 = replace(DINOV2_SMALL, writer=replace(DINOV2_SMALL.writer, quantised=quantised))
    blocks = [replace(block, backbone=dinov2) for block in THREE_BACKBONES.blocks if block.backbone is DINOV2_SMALL]
    design = replace(THREE_BACKBONES, blocks=(THREE_BACKBONES.blocks[0], *blocks))
    assert errors(design, pixels, expected).max() < bound


@pytest.mark.slow
def test_auto_pools_siglips_patches():
    graph = GraphBuilder.for_photos(448)
    planes = framing.zoomed(graph, framing.pixels(graph), 448, 224)
    tower = SIGLIP_BASE.write(graph, framing.standardised(graph, planes, SIGLIP_BASE.colours))
    (spread,) = THREE_BACKBONES.blocks[2].pool(graph, tower)
    network = Graph(graph.model(spread=spread, hidden=graph.op("Flatten", tower[8].inner)).SerializeToString())
    spread, hidden = network.run(pattern(448)[None], ["spread", "hidden"])
    np.testing.assert_allclose(spread[0], hidden.reshape(196, -1).std(axis=0), atol=1e-3)


@pytest.mark.slow
def test_siglips_texture_is_the_same_on_its_side_but_its_embedding_knows_which_way_is_down():
    graph, outputs = THREE_BACKBONES.write()
    network = Graph(graph.model(**outputs).SerializeToString())
    edges = np.cumsum([block.width for block in THREE_BACKBONES.blocks])[:-1]
    upright, sideways = (
        np.split(network.run(pixels[None], ["features"])[0][0], edges)
        for pixels in (pattern(448), pattern(448).transpose(1, 0, 2))
    )
    changes = [np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(upright, sideways, strict=True)]
    assert changes[2] < changes[4] / 4
    # Each network's weights are stored once, though two of them run twice.
    assert len(network.onnx) < 130e6


def siglip_embedding(pixels, **changes):
    graph, backbone = GraphBuilder.for_photos(224), replace(SIGLIP_BASE, writer=replace(SIGLIP_BASE.writer, **changes))
    last = backbone.write(graph, framing.standardised(graph, framing.pixels(graph), backbone.colours))[-1][1]
    return Graph(graph.model(scores=graph.op("Flatten", last)).SerializeToString()).run(pixels[None])[0][0]


@pytest.mark.slow
def test_siglips_embedding_is_that_of_the_transformers_library_and_eight_bits_keep_it_close():
    exact, quick = siglip_embedding(pattern(224), quantised=False), siglip_embedding(pattern(224))
    # SiglipVisionModel's pooler_output, from transformers 5.27.
    np.testing.assert_allclose(
        exact[::96], [-0.0894, -0.7711, 0.2805, -0.0243, 0.0015, 0.0907, -0.4587, -0.1379], atol=2e-4
    )
    assert exact @ quick / np.linalg.norm(exact) / np.linalg.norm(quick) > 0.99
