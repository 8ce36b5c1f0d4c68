"""A plain vision transformer (Dosovitskiy et al. 2021), written to ONNX from weights that have timm's names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from turgor.model.builder import FUSED, GraphBuilder, Weights

_NORM_EPSILON = 1e-6
# Seven bits: with eight, the 16-bit sums of processors that have only AVX2 overflow.
_WEIGHT_STEPS = 63


@dataclass(frozen=True)
class VisionTransformer:
    """The weights say the width, the depth, the patch size, and whether it has a class token or attention pooling."""

    heads: int
    activation: Literal["Gelu", "FastGelu"]
    """FastGelu is the approximation by tanh."""
    quantised: bool = True
    """Whether its products are of 8-bit numbers."""

    def __call__(self, graph: GraphBuilder, weights: Weights, planes: str) -> Iterator[tuple[str, str]]:
        """Each block's hidden units and its output, as (1, tokens, channels), for one photo of its own size.

        The photo's embedding comes last, as a block with one token.
        """

        def norm(x: str, name: str) -> str:
            scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            return graph.op("LayerNormalization", x, scale, bias, epsilon=_NORM_EPSILON)

        def dense(x: str, matrix: np.ndarray, bias: np.ndarray) -> str:
            if not self.quantised:
                return graph.affine(x, matrix.T, bias)
            step = np.abs(matrix).max(axis=1, keepdims=True) / _WEIGHT_STEPS
            steps = np.round(matrix / step).astype(np.int8).T
            # Each token gets its own scale, or the few that grow very large would leave the others a step or two.
            reach = graph.op("ReduceMax", graph.op("Abs", x), [2])
            product = graph.op("DynamicQuantizeMatMul", graph.op("Div", x, reach), steps, step[:, 0], domain=FUSED)
            return graph.op("Add", graph.op("Mul", product, reach), bias)

        def layer(x: str, name: str) -> str:
            return dense(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

        def layers(x: str, name: str, parts: int) -> list[str]:
            split = (np.split(weights[f"{name}.{part}"], parts) for part in ("weight", "bias"))
            return [dense(x, matrix, bias) for matrix, bias in zip(*split, strict=True)]

        def attend(query: str, key: str, value: str) -> str:
            return graph.op("MultiHeadAttention", query, key, value, num_heads=self.heads, domain=FUSED)

        def perceptron(x: str, name: str, first_norm: str) -> tuple[str, str]:
            inner = graph.op(self.activation, layer(norm(x, f"{name}.{first_norm}"), f"{name}.mlp.fc1"), domain=FUSED)
            return inner, graph.op("Add", x, layer(inner, f"{name}.mlp.fc2"))

        x = _tokens(graph, weights, planes)
        depth = sum(name.startswith("blocks.") and name.endswith(".norm1.weight") for name in weights)
        for index in range(depth):
            name = f"blocks.{index}"
            query, key, value = layers(norm(x, f"{name}.norm1"), f"{name}.attn.qkv", 3)
            x = graph.op("Add", x, layer(attend(query, key, value), f"{name}.attn.proj"))
            inner, x = perceptron(x, name, "norm2")
            yield inner, x
        x = norm(x, "norm")
        if "cls_token" in weights:
            class_token = graph.op("Slice", x, [0], [1], [1])
            yield class_token, class_token
        else:
            query = layer(graph.op("Identity", weights["attn_pool.latent"]), "attn_pool.q")
            key, value = layers(x, "attn_pool.kv", 2)
            yield perceptron(layer(attend(query, key, value), "attn_pool.proj"), "attn_pool", "norm")


def _tokens(graph: GraphBuilder, weights: Weights, planes: str) -> str:
    kernel, bias = weights["patch_embed.proj.weight"], weights["patch_embed.proj.bias"]
    patches = graph.op("Conv", planes, kernel, bias, strides=[kernel.shape[-1]] * 2)
    tokens = graph.op("Transpose", graph.op("Reshape", patches, [0, len(kernel), -1]), perm=[0, 2, 1])
    if "cls_token" in weights:
        tokens = graph.op("Concat", weights["cls_token"], tokens, axis=1)
    return graph.op("Add", tokens, weights["pos_embed"])
