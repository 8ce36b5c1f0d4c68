"""Photos streamed from disk into batches, and their augmentation."""

import hashlib
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Photo, PhotoRegion, Photos, whole_photo
from turgor.core.threads import in_threads
from turgor.photos.recipe import PhotoRecipe

MAX_KEPT_BYTES = 10**9
# The networks shrink a photo by this factor, and some take only its multiples.
_STRIDE_PX = 32
# The axes of a batch of photos.
_DOWN, _ACROSS = 2, 3


def as_floats(pixels: Tensor) -> Tensor:
    """From uint8 (batch, height, width, 3) to (batch, 3, height, width) in 0..1."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def random_crops(x: Tensor) -> Tensor:
    """About a quarter of each photo, at full detail. It costs a quarter as much, and hides which scene it is from."""
    size = x.shape[3]
    strides = max(2, math.ceil(size / 2 / _STRIDE_PX))
    return _random_windows(x, min(size, strides * _STRIDE_PX))


class PhotoInputs:
    """Decodes photos as they are asked for, and keeps the first MAX_KEPT_BYTES of them for later epochs."""

    def __init__(self, photos: Photos, recipe: PhotoRecipe, as_published: bool) -> None:
        self.photos = photos
        self.recipe = recipe
        self.as_published = as_published
        self.kept: dict[int, np.ndarray] = {}
        self.lost: set[int] = set()

    def load(self, rows: np.ndarray) -> tuple[np.ndarray, Tensor]:
        size = self.recipe.size_px
        all_kept = all(row in self.kept for row in rows)
        decoded = map(self._decode, rows) if all_kept else in_threads(self._decode, rows)
        found = [(row, pixels) for row, pixels in zip(rows, decoded, strict=True) if pixels is not None]
        if len(self.kept) * 3 * size**2 < MAX_KEPT_BYTES:
            self.kept.update(found)
        batch = np.array([pixels for _, pixels in found], dtype=np.uint8).reshape(-1, size, size, 3)
        return np.array([row for row, _ in found], dtype=int), as_floats(torch.from_numpy(batch))

    def _decode(self, row: int) -> np.ndarray | None:
        if row in self.kept:
            return self.kept[row]
        try:
            return self.recipe.prepare(self.photos.sources[row])
        except InputError as error:
            if row not in self.lost:
                note(f"Left out {name_of(self.photos.sources[row])}: {error}.")
            self.lost.add(row)
            return None

    def augment(self, x: Tensor) -> Tensor:
        """The paper reflects on both axes. We keep down, where wilted leaves point, and vary framing and light."""
        x = _randomly_flipped(x, _ACROSS)
        if self.as_published:
            return _randomly_flipped(x, _DOWN)
        # Shifted by whole pixels: resampling would soften the leaves' texture, which is much of the sign of wilting.
        size = x.shape[3]
        x = _random_windows(pad(x, [size // 8] * 4, mode="reflect"), size)
        grey = x.mean(dim=1, keepdim=True)
        x = grey + (x - grey) * _random_factors(len(x), 1, 0.5)  # saturation
        middle = grey.mean(dim=(2, 3), keepdim=True)
        x = middle + (x - middle) * _random_factors(len(x), 1, 0.2)  # contrast
        x = x * _random_factors(len(x), 1, 0.2) * _random_factors(len(x), 3, 0.1)  # exposure and white balance
        return x.clamp(0, 1).contiguous(memory_format=torch.channels_last)

    def identity(self) -> bytes:
        stamps = [_stamp(photo) for photo in self.photos.sources]
        return repr((self.recipe, stamps)).encode()


def name_of(photo: Photo) -> str:
    photo = whole_photo(photo)
    return str(photo) if isinstance(photo, Path) else "a photo"


def _random_windows(x: Tensor, size: int) -> Tensor:
    corners = torch.randint(x.shape[3] - size + 1, (len(x), 2)).tolist()
    return torch.stack([each[:, i : i + size, j : j + size] for each, (i, j) in zip(x, corners, strict=True)])


def _random_factors(photos: int, channels: int, most: float) -> Tensor:
    return 1 + most * (2 * torch.rand(photos, channels, 1, 1) - 1)


def _randomly_flipped(x: Tensor, axis: int) -> Tensor:
    return torch.where(torch.rand(len(x), 1, 1, 1) < 0.5, x.flip(axis), x)


def _stamp(photo: Photo) -> object:
    """Something that changes whenever the photo does."""
    if isinstance(photo, PhotoRegion):
        return _stamp(photo.photo), photo.box
    if not isinstance(photo, Path):
        return hashlib.sha256(bytes(photo)).digest()
    if not photo.exists():
        return None
    return photo.resolve(), photo.stat().st_size, photo.stat().st_mtime_ns
