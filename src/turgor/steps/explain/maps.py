"""Where in a photo the evidence lies. A map has one number for each pixel of the network's square input."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice, product

import numpy as np
from PIL import Image

from turgor.core.finding import Finding
from turgor.photos.quality import vegetation_mask
from turgor.stats.ridge import ridge_slopes
from turgor.steps.explain.margin import Deletion, Margin

GREY = 128
"""What covers a part. The photo's own mean colour would still tell the model how green or yellow the plant is."""
_AT_ONCE = 32
_SEGMENTING_PX = 112
_SEGMENTING_ROUNDS = 8
_COMPACTNESS = 90
_LIME_KERNEL_WIDTH = 0.25
_LIME_PENALTY = 0.1
_DELETED_SHARE = 0.2
_CLEARLY_LESS = 0.1


@dataclass(frozen=True)
class Vegetation:
    evidence: float
    """The share of the evidence for the prediction that lies on vegetation."""
    area: float
    """The share of the photo that is vegetation: what `evidence` would be if it were spread evenly."""

    def __str__(self) -> str:
        return f"{self.evidence:.0%} of the evidence lies on vegetation, which fills {self.area:.0%} of the picture"

    @property
    def leans_on_background(self) -> bool:
        """The background has clearly more than its share, or most of the evidence and no less than its share."""
        return self.evidence < max(self.area - _CLEARLY_LESS, min(self.area, 0.5))


def occlusion(margin: Margin, pixels: np.ndarray, cells: int) -> np.ndarray:
    """The mean margin lost to the squares that cover each pixel (Zeiler and Fergus 2014).

    A square of 2 by 2 cells slides over a grid of `cells` by `cells`, which takes (cells - 1)² predictions.
    """
    cell_of = np.arange(len(pixels)) * cells // len(pixels)
    spans = [(start <= cell_of) & (cell_of <= start + 1) for start in range(cells - 1)]
    lost = _margin_lost(margin, pixels, (np.outer(down, across) for down, across in product(spans, spans)))
    shares = np.array(spans) / np.sum(spans, axis=0)
    return shares.T @ lost.reshape(cells - 1, cells - 1) @ shares


def lime(margin: Margin, pixels: np.ndarray, side: int, trials: int) -> np.ndarray:
    """Each superpixel's weight in a linear model of the margin near this photo (Ribeiro et al. 2016)."""
    segments = superpixels(pixels, side)
    hidden = np.random.default_rng(0).random((trials // 2, segments.max() + 1)) < 0.5
    # Pairing each draw with its opposite cancels the interactions of two parts, so fewer trials are enough.
    hidden = np.vstack([hidden, ~hidden])
    lost = _margin_lost(margin, pixels, (each[segments] for each in hidden))
    distances = 1 - np.sqrt(1 - hidden.mean(axis=1))  # the cosine distance from the whole photo
    weights = np.exp(-((distances / _LIME_KERNEL_WIDTH) ** 2) / 2)
    centred = hidden - np.average(hidden, axis=0, weights=weights)
    root_weights = np.sqrt(weights)
    (slopes,) = ridge_slopes(centred * root_weights[:, None], lost * root_weights, [_LIME_PENALTY])
    return slopes[segments]


def superpixels(pixels: np.ndarray, side: int) -> np.ndarray:
    """At most side² patches of like colour, numbered from 0: k-means on colour and place, from a grid, as in SLIC."""
    size = min(len(pixels), _SEGMENTING_PX)
    blurred = Image.fromarray(pixels).resize((size // 4, size // 4)).resize((size, size))
    colours = np.asarray(blurred).reshape(-1, 3)
    places = np.indices((size, size)).reshape(2, -1).T * side / size
    points = np.hstack([colours / _COMPACTNESS, places])
    segments = places.astype(int) @ [side, 1]
    for _ in range(_SEGMENTING_ROUNDS):
        centres = np.array([points[segments == each].mean(axis=0) for each in np.unique(segments)])
        segments = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
    numbered = np.unique(segments, return_inverse=True)[1].reshape(size, size)
    nearest = np.arange(len(pixels)) * size // len(pixels)
    return numbered[np.ix_(nearest, nearest)]


def deletion(margin: Margin, pixels: np.ndarray, evidence: np.ndarray, trials: int) -> Deletion:
    """Cover the top pixels. The control slides the same shapes elsewhere, so both cover as much in as many pieces."""
    top = np.zeros(evidence.shape, dtype=bool)
    top.flat[np.argsort(-evidence, axis=None, kind="stable")[: round(_DELETED_SHARE * evidence.size)]] = True
    shifts = np.random.default_rng(0).integers(len(pixels), size=(trials, 2))
    lost = _margin_lost(margin, pixels, [top, *(np.roll(top, shift, axis=(0, 1)) for shift in shifts)])
    return Deletion(_DELETED_SHARE, float(lost[0]), float(lost[1:].mean()))


def on_vegetation(pixels: np.ndarray, evidence: np.ndarray) -> Vegetation:
    mask = vegetation_mask(pixels)
    support = evidence.clip(0)
    share_of_evidence = np.average(mask, weights=support) if support.any() else mask.mean()
    return Vegetation(float(share_of_evidence), float(mask.mean()))


def pooled(photos: Sequence[Vegetation]) -> Vegetation:
    """The mean of the photos' shares."""
    evidence, area = np.mean([(photo.evidence, photo.area) for photo in photos], axis=0).tolist()
    return Vegetation(evidence, area)


def background_findings(photos: Sequence[Vegetation]) -> tuple[Finding, ...]:
    shares = pooled(photos)
    if not shares.leans_on_background:
        return ()
    counted = f"{len(photos)} photos" if len(photos) > 1 else "the one photo"
    message = f"The model leans on the background: in {counted} examined, {shares}."
    remedy = (
        "Look at the maps, since brown or red leaves count as background too. If soil, pots or labels differ "
        "between the classes, crop to the plant, or photograph every class in the same places."
    )
    return (Finding("background", "warning", message, remedy, asdict(shares) | {"photos": len(photos)}),)


def _margin_lost(margin: Margin, pixels: np.ndarray, masks: Iterable[np.ndarray]) -> np.ndarray:
    """The margin lost by covering each mask."""
    covered = (np.where(mask[..., None], np.uint8(GREY), pixels) for mask in masks)
    left = []
    while batch := list(islice(covered, _AT_ONCE)):
        left.append(margin(np.stack(batch)))
    return margin(pixels[None]) - np.concatenate(left)
