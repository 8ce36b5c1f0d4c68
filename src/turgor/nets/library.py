"""The photo networks as their libraries build them, each without its classifier, and their pretrained weights."""

import sys
from collections import OrderedDict
from contextlib import redirect_stdout
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from turgor.core.errors import InputError
from turgor.core.task import Options
from turgor.nets.catalogue import PHOTO_NETWORKS, PhotoNetwork
from turgor.nets.hortnet import HortNet417

Weights = dict[str, Tensor]


def build(network: PhotoNetwork, width: float) -> nn.Module:
    """With random weights, from a photo to one vector of features. Each library takes seconds to import."""
    match network.library:
        case "turgor":
            net = HortNet417(width=width)
            net.classifier = nn.Identity()
            net.softmax = nn.Identity()
            return net
        case "timm":
            import timm

            return timm.create_model(network.model, num_classes=0)
        case "pytorchcv":
            from pytorchcv.model_provider import get_model

            features = get_model(network.model).features
            features.final_pool = nn.Identity()
            return _pooled(features)
        case "torchvision":
            from torchvision import models

            if network.model != "googlenet":
                return _pooled(models.get_model(network.model).features)
            inception = models.googlenet(aux_logits=False, init_weights=False)
            inception.fc = nn.Identity()
            return inception


def _pooled(features: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(features=features, pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten()))


def _download(network: PhotoNetwork) -> Weights:
    """The file that the network's library names."""
    match network.library:
        case "timm":
            from timm.models import get_pretrained_cfg

            config = get_pretrained_cfg(network.model)
            assert config and config.url
            return torch.hub.load_state_dict_from_url(config.url, map_location="cpu", weights_only=True)
        case "pytorchcv":
            # Only the file is taken from pytorchcv, whose own loader would run any code in it.
            from pytorchcv.models.common.model_store import get_model_file

            return read_weights(Path(get_model_file(network.model)))
        case _:
            from torchvision.models import get_model_weights

            return get_model_weights(network.model).IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True)


def load_start(body: nn.Module, options: Options) -> bool:
    """Give `body` the weights that it is to start from, and say whether they are pretrained."""
    network = PHOTO_NETWORKS[options.method]
    if options.weights and options.random_start:
        raise InputError("`weights=` and `random_start=` contradict each other. Give only one.")
    if options.weights:
        weights = read_weights(Path(options.weights))
    elif options.random_start or network.library == "turgor":
        return False
    else:
        weights = _pretrained_weights(options.method, network)
    # A file also holds the ImageNet classifier, and an old one lacks the batch counters.
    wanted = {name: own for name, own in body.state_dict().items() if not name.endswith("num_batches_tracked")}
    unfit = [name for name, own in wanted.items() if getattr(weights.get(name), "shape", None) != own.shape]
    if unfit:
        raise InputError(
            f"{options.weights or 'The download'} doesn't fit {options.method}: {len(unfit)} of {len(wanted)} tensors "
            f"are missing or of another shape, such as {unfit[0]}. Give the weights of {network.source}."
        )
    body.load_state_dict({name: weights[name] for name in wanted}, strict=False)
    return True


def _pretrained_weights(name: str, network: PhotoNetwork) -> Weights:
    other_ways = f"give a file with the weights of {network.source} as `weights=`, or do without: `random_start=True`."
    if network.weights:
        try:
            return read_weights(network.weights.fetch())
        except InputError as error:
            raise InputError(f"{error} Or {other_ways}") from error
    try:
        with redirect_stdout(sys.stderr):
            return _download(network)
    except Exception as error:  # three libraries, each with its own errors
        raise InputError(
            f"Can't download the pretrained weights of {name} ({_first_line(error)}). "
            f"Connect to the internet once, or {other_ways}"
        ) from error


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
    message = str(error).strip() or type(error).__name__
    return message.splitlines()[0][:200]
