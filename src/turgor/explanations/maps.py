"""Where in a photo the evidence lies. A map has one number for each pixel of the network's square input."""

from collections.abc import Iterable
from itertools import islice, product

import numpy as np
from PIL import Image

from turgor.explanations.conviction import Conviction, Deletion

GREY = 128
"""What covers a part. The photo's own mean colour would still tell the model how green or yellow the plant is."""
_AT_ONCE = 32
_SEGMENTING_PX, _SEGMENTING_ROUNDS = 112, 8
_COMPACTNESS = 90
_KERNEL_WIDTH, _RIDGE = 0.25, 0.1
_DELETED = 0.2


def occlusion(conviction: Conviction, pixels: np.ndarray, cells: int) -> np.ndarray:
    """The mean conviction lost to the squares that cover each pixel (Zeiler and Fergus 2014).

    A square of 2 by 2 cells slides over a grid of `cells` by `cells`, which takes (cells - 1)² predictions.
    """
    cell_of = np.arange(len(pixels)) * cells // len(pixels)
    spans = [(start <= cell_of) & (cell_of <= start + 1) for start in range(cells - 1)]
    lost = _lost(conviction, pixels, (np.outer(down, across) for down, across in product(spans, spans)))
    shares = np.array(spans) / np.sum(spans, axis=0)
    return shares.T @ lost.reshape(cells - 1, cells - 1) @ shares


def lime(conviction: Conviction, pixels: np.ndarray, side: int, trials: int) -> np.ndarray:
    """Each superpixel's weight in a linear model of the conviction near this photo (Ribeiro et al. 2016)."""
    segments = superpixels(pixels, side)
    hidden = np.random.default_rng(0).random((trials // 2, segments.max() + 1)) < 0.5
    # Pairing each draw with its opposite cancels the interactions of two parts, so fewer trials are enough.
    hidden = np.vstack([hidden, ~hidden])
    lost = _lost(conviction, pixels, (each[segments] for each in hidden))
    distances = 1 - np.sqrt(1 - hidden.mean(axis=1))  # the cosine distance from the whole photo
    weights = np.exp(-((distances / _KERNEL_WIDTH) ** 2) / 2)
    centred = hidden - np.average(hidden, axis=0, weights=weights)
    weighted = centred.T * weights
    return np.linalg.solve(weighted @ centred + _RIDGE * np.eye(len(weighted)), weighted @ lost)[segments]


def superpixels(pixels: np.ndarray, side: int) -> np.ndarray:
    """At most side² patches of like colour, numbered from 0: k-means on colour and place, from a grid, as in SLIC."""
    size = min(len(pixels), _SEGMENTING_PX)
    colours = np.asarray(Image.fromarray(pixels).resize((size // 4,) * 2).resize((size,) * 2)).reshape(-1, 3)
    places = np.indices((size, size)).reshape(2, -1).T * side / size
    points = np.hstack([colours / _COMPACTNESS, places])
    segments = places.astype(int) @ [side, 1]
    for _ in range(_SEGMENTING_ROUNDS):
        centres = np.array([points[segments == each].mean(axis=0) for each in np.unique(segments)])
        segments = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
    nearest = np.arange(len(pixels)) * size // len(pixels)
    return np.unique(segments, return_inverse=True)[1].reshape(size, size)[np.ix_(nearest, nearest)]


def deletion(conviction: Conviction, pixels: np.ndarray, evidence: np.ndarray, trials: int) -> Deletion:
    """Cover the top pixels. The control slides the same shapes elsewhere, so both cover as much in as many pieces."""
    top = np.zeros(evidence.shape, dtype=bool)
    top.flat[np.argsort(-evidence, axis=None, kind="stable")[: round(_DELETED * evidence.size)]] = True
    shifts = np.random.default_rng(0).integers(len(pixels), size=(trials, 2))
    lost = _lost(conviction, pixels, [top, *(np.roll(top, shift, axis=(0, 1)) for shift in shifts)])
    return Deletion(_DELETED, float(lost[0]), float(lost[1:].mean()))


def _lost(conviction: Conviction, pixels: np.ndarray, masks: Iterable[np.ndarray]) -> np.ndarray:
    """The conviction lost by covering each mask."""
    covered, left = (np.where(mask[..., None], np.uint8(GREY), pixels) for mask in masks), []
    while batch := list(islice(covered, _AT_ONCE)):
        left.append(conviction(np.stack(batch)))
    return conviction(pixels[None]) - np.concatenate(left)
