"""MobileNetV3-Large (Howard et al. 2019), written to ONNX from timm's weights."""

from collections.abc import Iterator

import numpy as np

from turgor.model.builder import GraphBuilder, Weights

# Each stage's blocks, the stride of its first block, and its activation.
_STAGES = (
    (1, 1, "Relu"),
    (2, 2, "Relu"),
    (3, 2, "Relu"),
    (4, 2, "HardSwish"),
    (2, 1, "HardSwish"),
    (3, 2, "HardSwish"),
)
_NORM_EPSILON = 1e-5


def blocks(graph: GraphBuilder, weights: Weights, planes: str) -> Iterator[tuple[str, str]]:
    """Each block's wide inner activations and its narrow output, as (rows, channels, height, width), at any size."""

    def conv(x: str, name: str, norm: str, stride: int = 1) -> str:
        """A convolution, with the batch normalisation that follows it folded in."""
        kernel = weights[f"{name}.weight"]
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _NORM_EPSILON)
        bias = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]
        shape = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        group = len(kernel) if kernel.shape[1] == 1 else 1
        return graph.op("Conv", x, kernel * scale[:, None, None, None], bias, group=group, **shape)

    def squeeze_and_excite(x: str, name: str) -> str:
        gate = graph.op("GlobalAveragePool", x)
        gate = graph.op("Conv", gate, weights[f"{name}.conv_reduce.weight"], weights[f"{name}.conv_reduce.bias"])
        gate = graph.op("Relu", gate)
        gate = graph.op("Conv", gate, weights[f"{name}.conv_expand.weight"], weights[f"{name}.conv_expand.bias"])
        return graph.op("Mul", x, graph.op("HardSigmoid", gate, alpha=1 / 6))

    x = graph.op("HardSwish", conv(planes, "conv_stem", "bn1", stride=2))
    inner = graph.op("Relu", conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
    x = graph.op("Add", conv(inner, "blocks.0.0.conv_pw", "blocks.0.0.bn2"), x)
    yield inner, x
    for stage, (count, stride, activation) in enumerate(_STAGES[1:], 1):
        for index in range(count):
            name = f"blocks.{stage}.{index}"
            is_first = index == 0
            inner = graph.op(activation, conv(x, f"{name}.conv_pw", f"{name}.bn1"))
            inner = graph.op(activation, conv(inner, f"{name}.conv_dw", f"{name}.bn2", stride if is_first else 1))
            gated = squeeze_and_excite(inner, f"{name}.se") if f"{name}.se.conv_reduce.weight" in weights else inner
            out = conv(gated, f"{name}.conv_pwl", f"{name}.bn3")
            x = out if is_first else graph.op("Add", out, x)
            yield inner, x
