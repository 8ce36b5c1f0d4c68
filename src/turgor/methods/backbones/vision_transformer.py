"""A plain vision transformer (Dosovitskiy et al. 2021), written to ONNX from weights that have timm's names."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import isqrt
from typing import Literal

import numpy as np
from PIL import Image

from turgor.model.builder import FUSED, GraphBuilder, Weights

_NORM_EPSILON = 1e-6
# Seven bits: with eight, the 16-bit sums of processors that have only AVX2 overflow.
_WEIGHT_STEPS = 63


@dataclass(frozen=True)
class VisionTransformer:
    """The weights say the rest: the width, the patch size, and whether there are a class token and layer scales."""

    heads: int
    activation: Literal["Gelu", "FastGelu"] = "Gelu"
    """FastGelu is the approximation by tanh."""
    quantised: bool = True
    """8-bit products. Each scales its input by the range of the whole batch, so a photo must be run alone."""

    def __call__(self, graph: GraphBuilder, weights: Weights, planes: str, side_px: int) -> Iterator[tuple[str, str]]:
        """Each block's hidden units and its output, as (rows, tokens, channels) with any class token first."""

        def norm(x: str, name: str) -> str:
            scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            return graph.op("LayerNormalization", x, scale, bias, epsilon=_NORM_EPSILON)

        def dense(x: str, matrix: np.ndarray, bias: np.ndarray) -> str:
            if not self.quantised:
                return graph.affine(x, matrix.T, bias)
            step = np.abs(matrix).max(axis=1) / _WEIGHT_STEPS
            steps = np.round(matrix.T / step).astype(np.int8)
            return graph.op("DynamicQuantizeMatMul", x, steps, step, "", bias, domain=FUSED)

        def layer(x: str, name: str, layer_scale: str = "") -> str:
            gain = weights.get(layer_scale, np.ones(1, np.float32))
            return dense(x, weights[f"{name}.weight"] * gain[:, None], weights[f"{name}.bias"] * gain)

        x = _tokens(graph, weights, planes, side_px)
        for name in map("blocks.{}".format, count()):
            normed = norm(x, f"{name}.norm1")
            thirds = (np.split(weights[f"{name}.attn.qkv.{part}"], 3) for part in ("weight", "bias"))
            query, key, value = (dense(normed, matrix, bias) for matrix, bias in zip(*thirds, strict=True))
            attended = graph.op("MultiHeadAttention", query, key, value, num_heads=self.heads, domain=FUSED)
            x = graph.op("Add", x, layer(attended, f"{name}.attn.proj", f"{name}.ls1.gamma"))
            inner = graph.op(self.activation, layer(norm(x, f"{name}.norm2"), f"{name}.mlp.fc1"), domain=FUSED)
            x = graph.op("Add", x, layer(inner, f"{name}.mlp.fc2", f"{name}.ls2.gamma"))
            yield inner, x


def _tokens(graph: GraphBuilder, weights: Weights, planes: str, side_px: int) -> str:
    kernel, bias = weights["patch_embed.proj.weight"], weights["patch_embed.proj.bias"]
    width, patch_px = len(kernel), kernel.shape[-1]
    side = side_px // patch_px
    patches = graph.op("Conv", planes, kernel, bias, strides=[patch_px] * 2)
    patches = graph.op("Transpose", graph.op("Reshape", patches, [0, width, side * side]), perm=[0, 2, 1])

    class_tokens = weights.get("cls_token", np.empty((1, 0, width)))[0]
    class_places, places = np.split(weights["pos_embed"][0], [len(class_tokens)])
    # The places may have been learnt on a grid of another size.
    grids = places.T.reshape(width, isqrt(len(places)), -1)
    resized = [np.asarray(Image.fromarray(grid).resize((side, side), Image.Resampling.BICUBIC)) for grid in grids]
    added = np.vstack([class_tokens + class_places, np.reshape(resized, (width, -1)).T])
    return graph.op("Add", graph.op("Pad", patches, [0, len(class_tokens), 0, 0, 0, 0]), added)
