"""The eight networks of the peach paper's Table 2, each without its classifier, and their pretrained weights."""

import sys
from collections import OrderedDict
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from turgor.core.errors import InputError
from turgor.core.task import Options
from turgor.nets.hortnet import HortNet417

Weights = dict[str, Tensor]
Colours = tuple[tuple[float, float, float], tuple[float, float, float]]
"""The mean and spread of red, green and blue that a network was pretrained with."""

_IMAGENET: Colours = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_INCEPTION: Colours = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))


@dataclass(frozen=True)
class Architecture:
    size_px: int
    source: str
    """The library and its name for the network, which also says what a weights file must hold."""
    build: Callable[[float], nn.Module]
    """From the width, which only HortNet417 uses, to a network that gives one vector of features."""
    download: Callable[[], Weights] | None = None
    colours: Colours = _IMAGENET


def _hortnet(width: float) -> nn.Module:
    net = HortNet417(width=width)
    net.classifier = net.softmax = nn.Identity()
    return net


def _timm(name: str, size_px: int, colours: Colours = _IMAGENET) -> Architecture:
    def create(pretrained: bool) -> nn.Module:
        import timm

        return timm.create_model(name, pretrained=pretrained, num_classes=0)

    return Architecture(size_px, f"timm's {name}", lambda _: create(False), lambda: create(True).state_dict(), colours)


def _pytorchcv(name: str) -> Architecture:
    def build(_: float) -> nn.Module:
        from pytorchcv.model_provider import get_model

        features = get_model(name).features
        features.final_pool = nn.Identity()
        return _pooled(features)

    def download() -> Weights:
        # Only the file is taken from pytorchcv, whose own loader would run any code in it.
        from pytorchcv.models.common.model_store import get_model_file

        return read_weights(Path(get_model_file(name)))

    return Architecture(224, f"pytorchcv's {name}", build, download)


def _squeezenet(_: float) -> nn.Module:
    from torchvision.models import squeezenet1_1

    return _pooled(squeezenet1_1().features)


def _googlenet(_: float) -> nn.Module:
    from torchvision.models import googlenet

    net = googlenet(aux_logits=False, init_weights=False)
    net.fc = nn.Identity()
    return net


def _torchvision_weights(name: str) -> Weights:
    from torchvision.models import get_model_weights

    return get_model_weights(name).IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True)


def _torchvision(name: str, size_px: int, build: Callable[[float], nn.Module], colours: Colours) -> Architecture:
    return Architecture(size_px, f"torchvision's {name}", build, partial(_torchvision_weights, name), colours)


def _pooled(features: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(features=features, pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten()))


ARCHITECTURES = {
    "hortnet417": Architecture(240, "turgor's HortNet417 of the same width", _hortnet),
    "nasnet-mobile": _pytorchcv("nasnet_4a1056"),
    "resnet50": _timm("resnet50.a1_in1k", 224),
    "xception": _timm("legacy_xception.tf_in1k", 299, _INCEPTION),
    "shufflenet": _pytorchcv("shufflenet_g4_w1"),
    "squeezenet": _torchvision("squeezenet1_1", 227, _squeezenet, _IMAGENET),
    "googlenet": _torchvision("googlenet", 224, _googlenet, _INCEPTION),
    "mobilenetv2": _timm("mobilenetv2_100.ra_in1k", 224),
}


def load_start(body: nn.Module, options: Options) -> bool:
    """Give `body` the weights that it is to start from, and say whether they are pretrained."""
    architecture = ARCHITECTURES[options.method]
    if options.weights and options.random_start:
        raise InputError("`weights=` and `random_start=` contradict each other. Give only one.")
    if options.weights:
        weights = read_weights(Path(options.weights))
    elif options.random_start or not architecture.download:
        return False
    else:
        try:
            with redirect_stdout(sys.stderr):
                weights = architecture.download()
        except Exception as error:  # three libraries, each with its own errors
            raise InputError(
                f"Can't download the pretrained weights of {options.method} ({_first_line(error)}). Give a file with "
                f"the weights of {architecture.source} as `weights=`, or train without them: `random_start=`."
            ) from error
    # A file also holds the ImageNet classifier, and an old one lacks the batch counters.
    wanted = {name: own for name, own in body.state_dict().items() if not name.endswith("num_batches_tracked")}
    if unfit := [name for name, own in wanted.items() if getattr(weights.get(name), "shape", None) != own.shape]:
        raise InputError(
            f"{options.weights or 'The download'} doesn't fit {options.method}: {len(unfit)} of {len(wanted)} tensors "
            f"are missing or of another shape, such as {unfit[0]}. Give the weights of {architecture.source}."
        )
    body.load_state_dict({name: weights[name] for name in wanted}, strict=False)
    return True


def read_weights(path: Path) -> Weights:
    """Tensors by name, from a safetensors or PyTorch file. No code in the file is run."""
    if not path.is_file():
        raise InputError(f"There is no weights file {path}. Check the name.")
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f"{path} is not a file of plain weights. Give a .safetensors file, or a state_dict saved by torch.save."
        ) from error


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
