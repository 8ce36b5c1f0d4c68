"""A photo network's layers: what each makes of a photo, and the picture that excites it most."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, leaky_relu

from turgor.core.progress import track
from turgor.nets.photo import PhotoNet
from turgor.nets.pixels import as_floats

_STEPS = 20
_STEP_SIZE = 0.035
_BLURS = (1, 2, 4, 8)
_JITTER_PX = 2


class _Reached(Exception):
    """Ends a forward pass at the layer that is wanted, before an in-place activation overwrites its output."""


@torch.no_grad()
def layers(net: PhotoNet, size_px: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Each layer or block that gives maps, in the order that they finish: its type, and channels, height and width."""
    found: dict[str, tuple[str, tuple[int, ...]]] = {}

    def record(name: str, layer: nn.Module, _: Any, output: Any) -> None:
        if name and isinstance(output, Tensor) and output.ndim == 4:
            found.setdefault(name, (type(layer).__name__, tuple(output.shape[1:])))

    hooks = [layer.register_forward_hook(partial(record, name)) for name, layer in net.body.named_modules()]
    net(torch.zeros(1, 3, size_px, size_px))
    for hook in hooks:
        hook.remove()
    return found


@torch.no_grad()
def activations(net: PhotoNet, layer: str, pixels: np.ndarray) -> np.ndarray:
    """The layer's maps (channels, height, width) for one prepared photo."""
    return _output(net, layer, as_floats(torch.tensor(pixels[None])))[0].numpy()


def dream(net: PhotoNet, layer: str, channels: list[int], pixels: np.ndarray) -> np.ndarray:
    """For each channel, uint8 pixels that raise its activation, by gradient ascent from grey noise.

    A channel that noise leaves silent has no gradient, so its picture drifts towards the photo `pixels` until it wakes.
    """
    photo = as_floats(torch.tensor(pixels[None]))
    generator = torch.Generator().manual_seed(0)
    pictures = 0.5 + 0.02 * torch.randn(len(channels), *photo.shape[1:], generator=generator)
    for _ in track(range(_STEPS), f"Dreaming of {layer}"):
        # Shaking the picture and blurring the step keep it from filling with patterns one pixel wide.
        shift = torch.randint(-_JITTER_PX, _JITTER_PX + 1, (2,), generator=generator).tolist()
        for index, channel in enumerate(channels):
            picture = pictures[index : index + 1].clone().requires_grad_()
            maps = _output(net, layer, picture.roll(shift, dims=(2, 3)))
            # Rectified, since an edge filter's plain mean is the same for every picture.
            activation = leaky_relu(maps[0, channel], 0.1).mean()
            gradient = _blurred(torch.autograd.grad(activation, picture)[0])
            if gradient.square().any():
                step = _STEP_SIZE * gradient / gradient.square().mean().sqrt()
            else:
                step = (photo - picture) / 4
            pictures[index] = (picture + step).detach()[0].clamp(0, 1)
    return (255 * pictures).permute(0, 2, 3, 1).byte().numpy()


def _output(net: PhotoNet, layer: str, photos: Tensor) -> Tensor:
    def stop(_: nn.Module, __: Any, output: Tensor) -> None:
        raise _Reached(output)

    with net.body.get_submodule(layer).register_forward_hook(stop):
        try:
            net(photos)
        except _Reached as reached:
            return reached.args[0]
    raise ValueError(f"The layer {layer} takes no part in a prediction.")


def _blurred(gradient: Tensor) -> Tensor:
    """The sum of the gradient at several resolutions, in which the coarser count for more."""
    size = gradient.shape[-1]
    total = torch.zeros_like(gradient)
    for blur in _BLURS:
        coarse = interpolate(gradient, size // blur, mode="area")
        total += blur**0.5 * interpolate(coarse, size, mode="bilinear")
    return total
