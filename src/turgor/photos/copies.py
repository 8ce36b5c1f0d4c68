"""Find the photos that can't be read, and those that show the same frame: bursts, re-saved and resized copies."""

from hashlib import sha256

import numpy as np
from PIL import Image, ImageFilter

from turgor.core.errors import InputError
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos
from turgor.core.threads import in_threads
from turgor.photos.decode import decode

_SIDE_PX = 48
_BLOCKS = 6
_MAX_SHIFT_PX = 3
_NEIGHBOURS = 3
_MIN_CORRELATION = 0.5
# Copies and shaken frames mostly lie under 0.3; a fixed field camera on two days gave 0.7 at the least.
_MAX_MISMATCH = 0.4


def survey(photos: Photos) -> tuple[np.ndarray, dict[int, str]]:
    """A number for each photo, equal for near-identical frames, and the reason for each row that can't be read."""
    thumbnails = np.zeros((len(photos), _SIDE_PX, _SIDE_PX, 3), dtype=np.uint8)
    unreadable: dict[int, str] = {}
    first_with: dict[bytes, int] = {}
    leader = np.arange(len(photos))
    for row, found in enumerate(track(in_threads(_thumbnail, photos.sources), "Reading photos", len(photos))):
        if isinstance(found, str):
            unreadable[row] = found
        else:
            thumbnails[row] = found
            leader[row] = first_with.setdefault(sha256(found.tobytes()).digest(), row)
    _join_near_copies(thumbnails, leader)
    return np.unique(leader, return_inverse=True)[1], unreadable


def _thumbnail(photo: Photo) -> np.ndarray | str:
    try:
        image = decode(photo, 2 * _SIDE_PX)
    except InputError as error:
        return str(error)
    small = image.resize((_SIDE_PX,) * 2, Image.Resampling.BILINEAR, reducing_gap=3.0)
    return np.asarray(small.filter(ImageFilter.GaussianBlur(1)))


def _join_near_copies(thumbnails: np.ndarray, leader: np.ndarray) -> None:
    """Point `leader` at one photo of each group.

    The likest pairs join first, and groups join only if their leaders match. Joining any two that match would chain
    a fixed camera's whole season together, one small change at a time.
    """
    outlines = np.array([_outline(thumbnail) for thumbnail in thumbnails], dtype=np.float32)
    differ: set[tuple[int, int]] = set()
    grown = np.unique(leader)
    while len(grown):
        joined = []
        for pair in track(_likely_pairs(outlines, grown, np.unique(leader)), "Comparing similar photos"):
            first, second = sorted(leader[pair].tolist())
            if first == second or (first, second) in differ:
                continue
            if _mismatch(thumbnails[first], thumbnails[second]) < _MAX_MISMATCH:
                leader[leader == second] = first
                joined.append(first)
            else:
                differ.add((first, second))
        grown = np.unique(leader[joined])


def _outline(thumbnail: np.ndarray) -> np.ndarray:
    """A short unit vector, so that a dot product is the correlation of two photos' coarse brightness."""
    coarse = thumbnail.reshape(_SIDE_PX // 3, 3, _SIDE_PX // 3, -1).mean(axis=(1, 3)).ravel()
    coarse -= coarse.mean()
    return coarse / (np.linalg.norm(coarse) + 1e-6)


def _likely_pairs(outlines: np.ndarray, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each of `rows` with its nearest neighbours, itself included; the likest pairs come first."""
    count, others = min(_NEIGHBOURS + 1, len(among)), outlines[among].T
    pairs, correlations = [], []
    for part in np.array_split(rows, len(rows) // 256 + 1):
        correlation = outlines[part] @ others
        nearest = np.argpartition(correlation, -count)[:, -count:]
        pairs.append(np.column_stack([part.repeat(count), among[nearest].ravel()]))
        correlations.append(np.take_along_axis(correlation, nearest, axis=1).ravel())
    correlation = np.concatenate(correlations)
    return np.concatenate(pairs)[np.argsort(-correlation, kind="stable")[: (correlation > _MIN_CORRELATION).sum()]]


def _mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """What exposure and a shaking hand don't explain, in the worst part of the frame, as a share of the contrast.

    The worst part, because two plants before the same backdrop agree nearly everywhere.
    """
    a, b = _overlap(first.astype(np.float32), second.astype(np.float32))
    # To first order, a small shift, turn or zoom adds multiples of the gradients (Lucas and Kanade, 1981).
    down, across = np.gradient(a / 2 + b / 2, axis=(0, 1))
    place = np.linspace(-1, 1, len(a), dtype=np.float32)
    moves = [slope * at for slope in (down, across) for at in (1, place[:, None, None], place[:, None])]
    causes = np.stack([np.ones_like(a), a - a.mean(), *moves]).reshape(len(moves) + 2, -1)
    sizes = np.linalg.lstsq(causes @ causes.T, causes @ b.ravel())[0]
    rest = (b.ravel() - sizes @ causes).reshape(_BLOCKS, len(a) // _BLOCKS, _BLOCKS, -1)
    return float(np.sqrt((rest**2).mean(axis=(1, 3)).max() / (b[..., 1].var() + 1e-6)))


def _overlap(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of `a`, and the part of `b` that is likest to it."""
    middle = a[_MAX_SHIFT_PX:-_MAX_SHIFT_PX, _MAX_SHIFT_PX:-_MAX_SHIFT_PX]
    side = len(middle)
    parts = np.lib.stride_tricks.sliding_window_view(b[..., 1], (side, side))
    misfit = (parts - middle[..., 1]).var(axis=(2, 3))
    top, left = np.unravel_index(misfit.argmin(), misfit.shape)
    return middle, b[top : top + side, left : left + side]
