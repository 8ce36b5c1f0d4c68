"""From a graph's input to the planes that a backbone takes: the whole photo, or the part that holds the plant."""

import numpy as np

from turgor.model.builder import GraphBuilder
from turgor.photos.pretrained import Colours

_CELLS = 112
# The share of the foliage that may lie beyond each side of its extent, and the frame's side as a multiple of that.
_TAIL = 0.1
_ROOM = 1.9
_SMALLEST_FRAME = 0.4
_STRAW_WEIGHT = 0.2


def pixels(graph: GraphBuilder) -> str:
    """The input as planes of red, green and blue, from 0 to 255."""
    return graph.floats(graph.op("Transpose", "input", perm=[0, 3, 1, 2]))


def standardised(graph: GraphBuilder, planes: str, colours: Colours) -> str:
    mean, spread = np.array(colours, dtype=np.float32)[..., None, None] * 255
    return graph.op("Mul", graph.op("Sub", planes, mean), 1 / spread)


def zoomed(graph: GraphBuilder, planes: str, size_px: int, side_px: int) -> str:
    """One photo's `pixels`, cut to the square that holds its foliage. A photo with no plain margin stays whole."""
    cell_px = [size_px // _CELLS] * 2
    foliage = _foliage(graph, graph.op("AveragePool", planes, kernel_shape=cell_px, strides=cell_px))
    across = graph.op("ReduceSum", foliage, [0, 1, 2], keepdims=0)
    down = graph.op("ReduceSum", foliage, [0, 1, 3], keepdims=0)
    profiles = graph.op("Reshape", graph.op("Concat", across, down, axis=0), [2, _CELLS])
    totals = graph.op("CumSum", profiles, 1)
    shares = graph.op("Div", totals, graph.op("ReduceMax", totals, [1]))

    def quantile(share: float) -> str:
        """How far across and down, from 0 to 1, this share of the foliage is reached."""
        return graph.op("ReduceMean", graph.floats(graph.op("Less", shares, share)), [1], keepdims=0)

    low, high = quantile(_TAIL), quantile(1 - _TAIL)
    # From here on, the photo reaches from -1 to 1.
    extent = graph.op("ReduceMax", graph.op("Sub", high, low))
    half = graph.op("Clip", graph.op("Mul", extent, _ROOM), _SMALLEST_FRAME, 1.0)
    free = graph.op("Sub", 1.0, half)
    middle = graph.op("Sub", graph.op("Add", low, high), 1.0)
    centre = graph.op("Max", graph.op("Min", middle, free), graph.op("Neg", free))
    steps = (2 * np.arange(side_px) + 1) / side_px - 1
    grid = graph.op("Add", graph.op("Mul", np.stack(np.meshgrid(steps, steps), axis=-1)[None], half), centre)
    return graph.op("GridSample", planes, grid, padding_mode="border")


def _foliage(graph: GraphBuilder, cells: str) -> str:
    """A weight for each cell that is green or straw-coloured, and has detail both ways, which a straight edge lacks.

    Dead leaves must stay in the frame, though soil and cardboard have their colour.
    """

    def ramp(x: str) -> str:
        return graph.op("Clip", graph.op("Div", x, 4.0), 0.0, 1.0)

    def mix(weights: list[float], offset: float) -> str:
        """A weighted sum of red, green and blue."""
        return graph.op("Conv", cells, np.reshape(weights, (1, 3, 1, 1)), [offset])

    green = graph.op("Min", mix([0.0, 1.0, -1.0], -4.0), mix([-1.0, 1.0, 0.0], 0.0))
    is_green = ramp(green)
    is_straw = ramp(mix([0.0, 1.0, -1.0], -20.0))
    coloured = graph.op("Max", is_green, graph.op("Mul", is_straw, _STRAW_WEIGHT))
    curve = np.array([[0.0, 0.0, 0.0], [-0.5, 1.0, -0.5], [0.0, 0.0, 0.0]])
    curves = graph.op("Abs", graph.op("Conv", mix([0.0, 1.0, 0.0], 0.0), np.array([[curve], [curve.T]])))
    detail = graph.op("Pad", ramp(graph.op("ReduceMin", curves, [1])), [0, 0, 1, 1, 0, 0, 1, 1])
    # A trace everywhere leaves a photo with no foliage whole.
    return graph.op("Add", graph.op("Mul", coloured, graph.op("Mul", detail, detail)), 2e-4)
