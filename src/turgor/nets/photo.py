"""Any of the photo networks: built, trained, run, exported, and rebuilt from a model file."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from turgor.core.errors import InputError
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos
from turgor.core.task import Fit, Options, Task
from turgor.core.threads import in_threads
from turgor.nets.catalogue import PHOTO_NETWORKS
from turgor.nets.device import moved, on_best_device, seeded
from turgor.nets.export import export
from turgor.nets.library import build, load_start
from turgor.nets.loop import Units, stopping_splits, train
from turgor.nets.pixels import PhotoInputs, as_floats, name_of
from turgor.nets.schedule import for_photos
from turgor.photos.recipe import PhotoRecipe
from turgor.stats.splits import Split

MAX_WIDTH = 3
SIZES_PX = range(32, 1025)
_PREFIX = "net/"
_PIXELS_AT_ONCE = 500_000


class PhotoNet(nn.Module):
    """From (batch, 3, height, width) in 0..1 to scores. `body` gives the embedding that `head` reads."""

    def __init__(self, network: str, outputs: int, width: float, size_px: int) -> None:
        super().__init__()
        if not 0 < width <= MAX_WIDTH:
            raise InputError(f"The width must be above 0 and at most {MAX_WIDTH}, not {width}.")
        if size_px not in SIZES_PX:
            raise InputError(f"The photo size must be from {SIZES_PX[0]} to {SIZES_PX[-1]} px, not {size_px}.")
        record = PHOTO_NETWORKS[network]
        mean, spread = record.colours
        self.mean = nn.Buffer(torch.tensor(mean).view(3, 1, 1))
        self.spread = nn.Buffer(torch.tensor(spread).view(3, 1, 1))
        self.body = build(record, width)
        try:
            with torch.no_grad():
                features = self.eval().embed(torch.zeros(1, 3, size_px, size_px)).shape[1]
        except RuntimeError as error:
            raise InputError(f"{network} can't take photos of {size_px} px. Try a larger multiple of 32.") from error
        self.head = nn.Linear(features, outputs)
        self.units = Units()

    def embed(self, photos: Tensor) -> Tensor:
        return self.body((photos - self.mean) / self.spread)

    def forward(self, photos: Tensor) -> Tensor:
        return self.units(self.head(self.embed(photos)))


class _Outputs(nn.Module):
    """What a model file's graph gives: scores, the embedding, and the first and last convolution, pooled."""

    def __init__(self, net: PhotoNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        pooled: list[Tensor] = []

        def record(_layer: nn.Module, _inputs: Any, maps: Tensor) -> None:
            pooled.append(maps.mean(dim=(2, 3)))

        convolutions = [layer for layer in self.net.modules() if isinstance(layer, nn.Conv2d)]
        hooks = [layer.register_forward_hook(record) for layer in convolutions]
        embedding = self.net.embed(as_floats(pixels))
        for hook in hooks:
            hook.remove()
        return self.net.units(self.net.head(embedding)), embedding, pooled[0], pooled[-1]


def recipe(options: Options) -> PhotoRecipe:
    return PhotoRecipe(options.size_px or PHOTO_NETWORKS[options.method].size_px)


def encode(photos: Photos, options: Options) -> Photos:
    # Weights that can't be had are reported now, and not after the other methods of a comparison have run.
    start(options, outputs=1)
    return photos


def fit(task: Task) -> Fit:
    return fit_split(task, stopping_splits(task)[0])


def start(options: Options, outputs: int) -> tuple[PhotoNet, bool]:
    """The network before training, and whether it is pretrained."""
    with seeded(options.seed):
        net = PhotoNet(options.method, outputs, options.width, recipe(options).size_px)
        pretrained = load_start(net.body, options)
        if pretrained:
            # A random head would wreck the pretrained features in the first steps.
            nn.init.zeros_(net.head.weight)
    return net, pretrained


def fit_split(task: Task, split: Split) -> Fit:
    """Train on the first rows of `split`, and stop by the second."""
    assert isinstance(task.x, Photos)
    options = task.options
    photo_recipe = recipe(options)
    training, _ = split
    net, pretrained = start(options, task.target.width)
    net.units = Units(task[training])
    inputs = PhotoInputs(task.x, photo_recipe, as_published=options.schedule == "paper")
    trained = train(net, inputs, task, split, for_photos(options, len(training), pretrained))
    example = torch.zeros(photo_recipe.size_px, photo_recipe.size_px, 3, dtype=torch.uint8)
    built = {"network": options.method, "width": options.width, "size_px": photo_recipe.size_px}
    return Fit(
        scores=lambda photos: _run(net, photos, photo_recipe, embed=False).astype(float),
        graph=lambda: export(_Outputs(net), example, ["scores", "embedding", "first", "last"]),
        held_out=trained.held_out,
        details={**built, "pretrained": pretrained, "schedule": options.schedule, **trained.details},
        embed=lambda photos: _run(net, photos, photo_recipe, embed=True),
        arrays={_PREFIX + name: weights.contiguous().numpy() for name, weights in net.state_dict().items()},
    )


def rebuild(details: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> PhotoNet:
    """The trained network of a model, from its `details` and `arrays`, ready to evaluate. Nothing is downloaded."""
    stored = {}
    for name, array in arrays.items():
        if name.startswith(_PREFIX):
            stored[name.removeprefix(_PREFIX)] = torch.tensor(array)
    try:
        with seeded(0):
            net = PhotoNet(details["network"], len(stored["head.bias"]), details["width"], details["size_px"])
        net.load_state_dict(stored)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"This model holds no network of these: {', '.join(PHOTO_NETWORKS)}.") from error
    return net.eval()


@torch.no_grad()
def _run(net: PhotoNet, photos: Photos, recipe: PhotoRecipe, embed: bool) -> np.ndarray:
    """Each photo's scores, or with `embed` its embedding."""

    def prepare(photo: Photo) -> np.ndarray:
        try:
            return recipe.prepare(photo)
        except InputError as error:
            raise InputError(f"Can no longer read {name_of(photo)}: {error}. Put it back and run again.") from error

    pixels = track(in_threads(prepare, photos.sources), "Scoring photos", len(photos))
    batch_size = 1 + _PIXELS_AT_ONCE // recipe.size_px**2
    results = []
    with on_best_device(net) as device:
        while batch := list(islice(pixels, batch_size)):
            x = moved(as_floats(torch.from_numpy(np.stack(batch))), device)
            output = net.embed(x) if embed else net(x)
            results.append(output.cpu().numpy())
    return np.concatenate(results)
