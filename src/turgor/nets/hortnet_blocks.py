"""The five pieces that HortNet417 is made of."""

from itertools import cycle
from typing import Literal

import torch
from torch import Tensor, nn

_ACTIVATIONS = {"relu": nn.ReLU, "leaky": nn.LeakyReLU, "clipped": nn.ReLU6}
# A chain's output starts small, so that all 124 convolutions learn as readily as the 14 on the shortest path.
_CHAIN_GAIN = 0.1


def unit(
    inputs: int,
    outputs: int,
    activation: str | None = "relu",
    *,
    kernel: int = 3,
    stride: int = 1,
    groups: int = 1,
    norm: Literal["batch", "group"] | None = "batch",
) -> nn.Sequential:
    """Convolution, normalisation, activation."""
    layers = nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=not norm))
    if norm:
        layers.append(nn.BatchNorm2d(outputs) if norm == "batch" else nn.GroupNorm(4, outputs))
    if activation:
        layers.append(_ACTIVATIONS[activation](inplace=True))
    return layers


def pool(kind: str, shrink: int = 1) -> nn.Module:
    """Pooling by "avg" or "max" that divides the map's sides by `shrink`, rounding up."""
    window = {"kernel_size": shrink, "ceil_mode": True} if shrink > 1 else {"kernel_size": 3, "stride": 1, "padding": 1}
    return nn.MaxPool2d(**window) if kind == "max" else nn.AvgPool2d(**window, count_include_pad=False)


def chain(channels: int, words: str) -> nn.Sequential:
    """A pool for each "avg" or "max" and a unit for each activation, all keeping the map's shape.

    The units are by turns depthwise 3x3 and pointwise, which keeps so deep a network affordable.
    """
    shapes = cycle([(3, channels), (1, 1)])
    layers = nn.Sequential()
    for word in words.split():
        if word in _ACTIVATIONS:
            kernel, groups = next(shapes)
            last_unit = unit(channels, channels, word, kernel=kernel, groups=groups)
            layers.append(last_unit)
        else:
            layers.append(pool(word))
    last_norm = last_unit[1]
    nn.init.constant_(last_norm.weight, _CHAIN_GAIN)
    return layers


class Residual(nn.Module):
    """An addition layer: the input plus a branch."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class Fork(nn.Module):
    """A depth concatenation layer: the input beside its branches."""

    def __init__(self, *branches: nn.Module, keep_input: bool = True) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)
        self.keep_input = keep_input

    def forward(self, x: Tensor) -> Tensor:
        outputs = [branch(x) for branch in self.branches]
        return torch.cat([x, *outputs] if self.keep_input else outputs, dim=1)
