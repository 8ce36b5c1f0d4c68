"""Where a network runs, and how many rows fit there at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

_HOST_BYTES = 2 * 10**9
# Fewer rows would make batch statistics too noisy to learn from.
_FEWEST_ROWS = 4


@contextmanager
def on_best_device(net: nn.Module) -> Iterator[torch.device]:
    """Move `net` to CUDA or MPS where there is one, and back."""
    if torch.cuda.is_available():
        device = torch.device("cuda")
    elif torch.mps.is_available():
        device = torch.device("mps")
    else:
        device = torch.device("cpu")
    try:
        net.to(device)
        # cuDNN's shortcuts would vary from run to run, and differ from the exported graph.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield device
    finally:
        net.cpu()


def moved(x: Tensor, device: torch.device) -> Tensor:
    """`x` on the device."""
    if device.type == "mps":
        # Elsewhere photos keep their channels last, which is faster. Not every layer takes that on MPS.
        x = x.contiguous()
    return x.to(device)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Random numbers that depend on `seed` alone, leaving the caller's own on the CPU as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def rows_per_pass(net: nn.Module, row: Tensor) -> int:
    """How many rows like `row` can go forward and back together, judged by the size of every layer's output."""
    sizes: list[int] = []
    layers = [layer for layer in net.modules() if not list(layer.children())]
    hooks = [layer.register_forward_hook(lambda _, __, output: sizes.append(output.nbytes)) for layer in layers]
    with torch.no_grad():
        net.eval()(row)
    for hook in hooks:
        hook.remove()
    room = torch.cuda.get_device_properties(row.device).total_memory // 2 if row.is_cuda else _HOST_BYTES
    return max(_FEWEST_ROWS, room // sum(sizes))
