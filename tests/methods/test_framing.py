import numpy as np
import pytest

from turgor.methods import framing
from turgor.model.builder import GraphBuilder
from turgor.model.runtime import Graph

GREEN, BROWN = (60, 140, 50), (150, 110, 60)


def zoomed(pixels):
    graph = GraphBuilder.for_photos(448)
    model = graph.model(part=graph.op("Flatten", framing.zoomed(graph, framing.pixels(graph), 448, 224)))
    return Graph(model.SerializeToString()).run(pixels[None], ["part"])[0].reshape(3, 224, 224).transpose(1, 2, 0)


def wall_with(*patches):
    """Each patch is mottled, and has a colour, a top, a left and a side."""
    pixels = np.full((448, 448, 3), 200, np.uint8)
    for colour, top, left, side in patches:
        mottle = np.random.default_rng(0).uniform(0.6, 1.2, (side // 4,) * 2).repeat(4, 0).repeat(4, 1)
        pixels[top : top + side, left : left + side] = mottle[..., None] * colour
    return pixels


def share(pixels, colour):
    return (np.abs(pixels[..., 0] / pixels[..., 1] - colour[0] / colour[1]) < 0.1).mean()


@pytest.mark.parametrize("colour", [GREEN, BROWN])
@pytest.mark.parametrize(("top", "left"), [(180, 180), (8, 340), (300, 40)])
def test_a_small_plant_is_enlarged_whole(colour, top, left):
    pixels = wall_with((colour, top, left, 100))
    assert share(zoomed(pixels), colour) == pytest.approx(share(pixels, colour) / 0.4**2, rel=0.05)


@pytest.mark.parametrize(
    "patches",
    [[], [(GREEN, 0, 0, 448)], [(BROWN, 0, 0, 448), (GREEN, 40, 40, 100)], [(GREEN, 0, 0, 60), (GREEN, 380, 380, 60)]],
)
def test_no_plant_a_canopy_dead_leaves_and_plants_far_apart_leave_the_photo_whole(patches):
    pixels = wall_with(*patches)
    np.testing.assert_allclose(zoomed(pixels), pixels.reshape(224, 2, 224, 2, 3).mean(axis=(1, 3)), atol=0.05)
