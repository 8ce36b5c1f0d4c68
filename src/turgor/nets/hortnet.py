"""HortNet417v1, wired from the peach paper's layer counts (its Table 1) and landmarks (its section 3.3).

Comments give layer numbers, in the order of execution, and map sizes for a 240 px input at width 1.
In each part, `c` is its number of channels.

    stem - fine - middle -+- shortcut ---------------------+
                          +- bridge -+- left tower --------|------+- head
                                     +- right tower, upper + lower+
"""

import torch
from torch import Tensor, nn

from turgor.nets.hortnet_blocks import Fork, Residual, chain, pool, unit


class HortNet417(nn.Module):
    """From normalised photos (batch, 3, 240, 240) to log-probabilities, which serve wherever logits do.

    `width` scales the channels, and other input sizes work too. With one output it gives a value, without softmax.
    """

    def __init__(self, num_classes: int = 5, width: float = 1.0) -> None:
        super().__init__()
        c = max(2, round(32 * width))
        self.stem = _stem(c)
        self.fine = _fine(2 * c)
        self.middle = _middle(4 * c)
        self.shortcut = _shortcut(16 * c)
        self.bridge = _bridge(4 * c)
        self.left = _left_tower(16 * c)
        self.right_upper = _right_upper(16 * c)
        self.right_lower = _right_lower(16 * c)
        self.head = _head(8 * c)
        self.classifier = nn.Linear(2 * c, num_classes)
        self.softmax = nn.LogSoftmax(dim=1) if num_classes > 1 else nn.Sequential()

    def forward(self, photos: Tensor) -> Tensor:
        middle = self.middle(self.fine(self.stem(photos)))
        shortcut = self.shortcut(middle)
        bridge = self.bridge(middle)
        left = self.left(bridge)
        right = self.right_lower(self.right_upper(bridge) + shortcut)  # the addition is 336
        features = self.head(torch.cat([left, right], dim=3))  # the concatenation is 403
        return self.softmax(self.classifier(features.flatten(1)))


def _stem(c: int) -> nn.Sequential:
    """2-19: 240 x 240 x 32."""
    return nn.Sequential(unit(3, c), Residual(chain(c, "relu leaky relu max avg")), unit(c, c, "leaky"))


def _fine(c: int) -> nn.Sequential:
    """20-56: 120 x 120 x 64, three times side by side."""
    return nn.Sequential(
        pool("max", 2),
        unit(c // 2, c),
        Fork(chain(c, "clipped relu avg leaky relu clipped"), Residual(chain(c, "relu leaky relu clipped relu"))),
    )


def _middle(c: int) -> nn.Sequential:
    """57-138: 60 x 60 x 128."""
    return nn.Sequential(
        unit(3 * c // 2, c, stride=2),
        Residual(chain(c, "relu clipped relu leaky relu clipped")),
        Residual(chain(c, "relu clipped relu leaky relu clipped")),
        Fork(chain(c, "relu leaky relu clipped relu leaky clipped")),
        pool("avg"),
        unit(2 * c, c, kernel=1),
        Residual(chain(c, "relu clipped max leaky relu avg")),
    )


def _shortcut(c: int) -> nn.Sequential:
    """139-160: straight down to 8 x 8 x 512, to join the right tower."""
    return nn.Sequential(
        unit(c // 4, c // 2, None, stride=4),
        unit(c // 2, c // 2, kernel=1),
        unit(c // 2, c // 2, "leaky", kernel=1, norm=None),
        unit(c // 2, c, stride=2),
        Residual(chain(c, "relu clipped max leaky")),
        pool("avg"),
    )


def _bridge(c: int) -> nn.Sequential:
    """161-190: four views of the middle, side by side: 60 x 60 x 512."""
    views = ("relu relu relu", "leaky leaky leaky", "avg clipped clipped clipped")
    return nn.Sequential(Fork(*(chain(c, view) for view in views)), pool("max"))


def _left_tower(c: int) -> nn.Sequential:
    """191-282: through 8 x 8 x 512 to 1 x 1 x 256."""
    return nn.Sequential(
        _entry(c, "clipped avg"),
        unit(c, c, stride=2),
        Residual(chain(c, "relu clipped relu clipped leaky relu")),
        Residual(chain(c, "relu clipped relu max leaky relu clipped relu leaky")),
        _funnel(c, "relu clipped relu leaky avg relu clipped relu"),
    )


def _right_upper(c: int) -> nn.Sequential:
    """283-335: to 8 x 8 x 512."""
    return nn.Sequential(
        _entry(c, "relu clipped leaky max relu clipped"),
        pool("max", 2),
        unit(c, c, kernel=1),
        Residual(pool("avg"), unit(c, c, None), chain(c, "relu max clipped relu leaky relu clipped avg")),
    )


def _right_lower(c: int) -> nn.Sequential:
    """337-402: to 1 x 1 x 256. A map of one pixel is too small for batch statistics."""
    half = c // 2
    return nn.Sequential(
        unit(c, c, "clipped", kernel=1),
        Residual(chain(c, "relu clipped max leaky relu")),
        _funnel(c, "relu clipped relu leaky relu clipped relu leaky"),
        Residual(
            *(unit(half, half, name, kernel=1, norm=None) for name in ("relu", "clipped", "relu", "leaky")),
            *(unit(half, half, name, kernel=1, norm="group") for name in ("clipped", "relu")),
            unit(half, half, None, kernel=1, norm=None),
        ),
    )


def _entry(c: int, layers: str) -> Fork:
    """A tower's way from 60 x 60 to 15 x 15 x 512: half of it smooth, half of it edges."""
    smooth = nn.Sequential(pool("avg", 4), unit(c, c // 2))
    edges = nn.Sequential(pool("max", 4), unit(c, c // 2, kernel=1), chain(c // 2, layers))
    return Fork(smooth, edges, keep_input=False)


def _funnel(c: int, layers: str) -> nn.Sequential:
    """A tower's way from 8 x 8 x 512, through 1 x 1 x 1024, to 1 x 1 x 256."""
    return nn.Sequential(
        pool("max"),
        Fork(chain(c, layers)),
        pool("avg", 8),
        unit(2 * c, 2 * c, kernel=1, norm="group"),
        unit(2 * c, c // 2, kernel=1, norm="group"),
    )


def _head(c: int) -> nn.Sequential:
    """404-414: from the two towers side by side, 1 x 2 x 256, to 64 features."""
    return nn.Sequential(
        nn.Dropout(0.1), unit(c, c, "leaky"), unit(c, c // 2), unit(c // 2, c // 4), nn.AdaptiveAvgPool2d(1)
    )
