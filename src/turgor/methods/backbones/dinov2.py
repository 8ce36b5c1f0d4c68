"""DINOv2-small (Oquab et al. 2023), written to ONNX from timm's weights, with fused attention and 8-bit products.

Each product scales its input by the range of the whole batch, so a photo must be run alone.
"""

from collections.abc import Iterator
from math import isqrt

import numpy as np
from PIL import Image

from turgor.model.builder import FUSED, GraphBuilder, Weights

WEIGHTS = "timm/vit_small_patch14_dinov2.lvd142m"
SIDE_PX = 224
_PATCH_PX = 14
WIDTH = 384
_BLOCKS = 12
_HEADS = 6
_NORM_EPSILON = 1e-6
# Seven bits: with eight, the 16-bit sums of processors that have only AVX2 overflow.
_WEIGHT_STEPS = 63


def blocks(graph: GraphBuilder, weights: Weights, planes: str) -> Iterator[tuple[str, str]]:
    """Each block's wide inner activations and its output, as (rows, tokens, channels) with the class token first."""

    def norm(x: str, name: str) -> str:
        return graph.op(
            "LayerNormalization", x, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=_NORM_EPSILON
        )

    def dense(x: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        step = np.abs(matrix).max(axis=1) / _WEIGHT_STEPS
        steps = np.round(matrix.T / step).astype(np.int8)
        return graph.op("DynamicQuantizeMatMul", x, steps, step, "", bias, domain=FUSED)

    def branch(x: str, name: str, gain: np.ndarray) -> str:
        return dense(x, weights[f"{name}.weight"] * gain[:, None], weights[f"{name}.bias"] * gain)

    x = _tokens(graph, weights, planes)
    for index in range(_BLOCKS):
        name = f"blocks.{index}"
        normed = norm(x, f"{name}.norm1")
        thirds = (np.split(weights[f"{name}.attn.qkv.{part}"], 3) for part in ("weight", "bias"))
        query, key, value = (dense(normed, matrix, bias) for matrix, bias in zip(*thirds, strict=True))
        attended = graph.op("MultiHeadAttention", query, key, value, num_heads=_HEADS, domain=FUSED)
        x = graph.op("Add", x, branch(attended, f"{name}.attn.proj", weights[f"{name}.ls1.gamma"]))
        inner = dense(norm(x, f"{name}.norm2"), weights[f"{name}.mlp.fc1.weight"], weights[f"{name}.mlp.fc1.bias"])
        inner = graph.op("Gelu", inner, domain=FUSED)
        x = graph.op("Add", x, branch(inner, f"{name}.mlp.fc2", weights[f"{name}.ls2.gamma"]))
        yield inner, x


def _tokens(graph: GraphBuilder, weights: Weights, planes: str) -> str:
    side = SIDE_PX // _PATCH_PX
    kernel, bias = weights["patch_embed.proj.weight"], weights["patch_embed.proj.bias"]
    patches = graph.op("Conv", planes, kernel, bias, strides=[_PATCH_PX] * 2)
    patches = graph.op("Transpose", graph.op("Reshape", patches, [0, WIDTH, side * side]), perm=[0, 2, 1])

    # The places were learnt on a grid of another size.
    class_place, places = np.split(weights["pos_embed"][0], [1])
    grids = places.T.reshape(WIDTH, isqrt(len(places)), -1)
    resized = [np.asarray(Image.fromarray(grid).resize((side, side), Image.Resampling.BICUBIC)) for grid in grids]
    added = np.vstack([weights["cls_token"][0] + class_place, np.reshape(resized, (WIDTH, -1)).T])
    # The padding makes room for the class token.
    return graph.op("Add", graph.op("Pad", patches, [0, 1, 0, 0, 0, 0]), added)
