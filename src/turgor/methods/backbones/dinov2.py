"""DINOv2 (Oquab et al. 2023), from timm's weights to those of a plain vision transformer for photos of 224 px."""

from math import isqrt

import numpy as np
from PIL import Image

from turgor.model.builder import Weights

_PATCHES_ACROSS = 16
_LAYER_BEFORE_SCALE = {"ls1.gamma": "attn.proj", "ls2.gamma": "mlp.fc2"}


def as_plain_transformer(stored: Weights) -> Weights:
    """Each layer scale is multiplied into the layer before it."""
    weights = dict(stored)
    for name, scale in stored.items():
        for ending, layer_ending in _LAYER_BEFORE_SCALE.items():
            if name.endswith(ending):
                layer = name.replace(ending, layer_ending)
                weights[f"{layer}.weight"] = stored[f"{layer}.weight"] * scale[:, None]
                weights[f"{layer}.bias"] = stored[f"{layer}.bias"] * scale
    weights["pos_embed"] = _resized_positions(stored["pos_embed"][0])[None]
    return weights


def _resized_positions(positions: np.ndarray) -> np.ndarray:
    """The position embeddings were learnt on photos of 518 px. The first is the class token's."""
    of_class_token, of_patches = positions[:1], positions[1:]
    across = isqrt(len(of_patches))
    channels = []
    for channel in of_patches.T:
        grid = Image.fromarray(channel.reshape(across, across))
        resized = grid.resize((_PATCHES_ACROSS, _PATCHES_ACROSS), Image.Resampling.BICUBIC)
        channels.append(np.asarray(resized).ravel())
    return np.vstack([of_class_token, np.transpose(channels)])
