"""The tomato paper's two networks: 1D-SP-Net, and the 1D-CNN that it is compared with."""

import math

from torch import Tensor, nn

FILTERS = 32
DROPOUT = 0.5
_STRIDE = 4


class GlobalContext(nn.Module):
    """Adds one summary of the whole spectrum to every position, as in GCNet."""

    def __init__(self) -> None:
        super().__init__()
        self.importance = nn.Linear(FILTERS, 1, bias=False)
        self.transform = nn.Sequential(
            nn.Linear(FILTERS, FILTERS), nn.LayerNorm(FILTERS), nn.SiLU(), nn.Linear(FILTERS, FILTERS)
        )

    def forward(self, x: Tensor) -> Tensor:
        context = x @ self.importance(x.transpose(1, 2)).softmax(dim=1)
        return x + self.transform(context.squeeze(2)).unsqueeze(2)


class ResidualContext(nn.Module):
    """The paper's residual-GC block."""

    def __init__(self) -> None:
        super().__init__()
        self.branch = nn.Sequential(*_convolution(FILTERS, 3), *_convolution(FILTERS, 3), GlobalContext())

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class ChannelAttention(nn.Module):
    """Weighs each channel by the product of its global maximum and its global average."""

    def forward(self, x: Tensor) -> Tensor:
        return x * (x.amax(dim=2, keepdim=True) * x.mean(dim=2, keepdim=True)).sigmoid()


class SPNet(nn.Module):
    """1D-SP-Net: from standardised spectra, (batch, bands) or (batch, channels, bands), to logits."""

    def __init__(self, bands: int = 211, num_classes: int = 2, channels: int = 1) -> None:
        super().__init__()
        self.shape = (channels, bands)
        self.stem = nn.Sequential(*_convolution(channels, 7, _STRIDE))
        self.blocks = nn.Sequential(ResidualContext(), ResidualContext(), ChannelAttention())
        # Flattened, not pooled: where in the spectrum a feature lies is most of what it means.
        self.head = _head(bands, num_classes)

    def forward(self, spectra: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(spectra.reshape(spectra.shape[0], *self.shape))))


class ShallowCNN(nn.Module):
    """The 1D-CNN: one convolution and one dense layer. Its input is the same as SPNet's."""

    def __init__(self, bands: int = 211, num_classes: int = 2, channels: int = 1) -> None:
        super().__init__()
        self.shape = (channels, bands)
        self.convolution = nn.Sequential(nn.Conv1d(channels, FILTERS, 7, _STRIDE, padding=3), nn.ReLU())
        self.head = _head(bands, num_classes)

    def forward(self, spectra: Tensor) -> Tensor:
        return self.head(self.convolution(spectra.reshape(spectra.shape[0], *self.shape)))


def _convolution(channels: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv1d(channels, FILTERS, kernel, stride, kernel // 2, bias=False), nn.BatchNorm1d(FILTERS), nn.SiLU()]


def _head(bands: int, outputs: int) -> nn.Sequential:
    dense = nn.Linear(FILTERS * math.ceil(bands / _STRIDE), outputs)
    # With fewer spectra than weights, whatever is random at the start stays as noise in the predictions.
    nn.init.normal_(dense.weight, std=1e-4)
    return nn.Sequential(nn.Flatten(), nn.Dropout(DROPOUT), dense)
