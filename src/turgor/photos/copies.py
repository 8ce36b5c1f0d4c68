"""Find the photos that can't be read, and those that show the same frame: bursts, re-saved and resized copies.

Two photos are compared whole, and then close up where they differ most and where they are greenest, because two
plants before one backdrop agree nearly everywhere else.
"""

from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageFilter

from turgor.core.errors import InputError
from turgor.core.progress import track
from turgor.core.samples import Photo, Photos
from turgor.core.threads import in_threads
from turgor.photos.decode import decode
from turgor.photos.quality import vegetation_mask

_SIDE_PX = 48
_BLOCKS = 6
_MAX_SHIFT_PX = 3
_NEIGHBOURS = 3
_MIN_CORRELATION = 0.5
# Copies and shaken frames mostly lie under 0.3; a fixed field camera on two days gave 0.7 at the least.
_MAX_MISMATCH = 0.4

_ZOOM = 6
_SPOT_PX = 7
"""The side of a close-up, in the thumbnail."""
_PART_PX = 14
_SWAY_PX = 2
_GRAIN_LEVELS = 5
# Copies of real photos lie under 0.55, and different plants in like pots on one bench over 0.85.
_MAX_DETAIL_MISMATCH = 0.68
_CANOPY_FOLIAGE = 0.25
_MAX_UNEVENNESS = 3
_EXCESS_GREEN = np.array([-1, 2, -1], dtype=np.float32)


def survey(photos: Photos) -> tuple[np.ndarray, dict[int, str]]:
    """A number for each photo, equal for near-identical frames, and the reason for each row that can't be read."""
    thumbnails = np.zeros((len(photos), _SIDE_PX, _SIDE_PX, 3), dtype=np.uint8)
    plants = np.zeros((len(photos), (_ZOOM * _SPOT_PX // 3) ** 2), dtype=np.float32)
    unreadable: dict[int, str] = {}
    first_with: dict[bytes, int] = {}
    leader = np.arange(len(photos))
    for row, found in enumerate(track(in_threads(_look_at, photos.sources), "Reading photos", len(photos))):
        if isinstance(found, str):
            unreadable[row] = found
        else:
            thumbnails[row], plants[row] = found
            leader[row] = first_with.setdefault(sha256(thumbnails[row].tobytes() + plants[row].tobytes()).digest(), row)

    # Decoded again when needed: most photos never are, and a season's would not fit in memory.
    @lru_cache(64)
    def enlarged(row: int) -> np.ndarray:
        return _softened(_square(photos.sources[row]))[..., 1].astype(np.float32)

    def same_frame(first: int, second: int) -> bool:
        if first in unreadable or second in unreadable:
            return False
        spots = _spots_to_check(thumbnails[first], thumbnails[second])
        return spots is not None and all(
            _detail_mismatch(enlarged(first), enlarged(second), spot) < _MAX_DETAIL_MISMATCH for spot in spots
        )

    frames = np.array([_outline(thumbnail) for thumbnail in thumbnails], dtype=np.float32)
    _join_near_copies(frames, plants, leader, same_frame)
    return np.unique(leader, return_inverse=True)[1], unreadable


def _look_at(photo: Photo) -> tuple[np.ndarray, np.ndarray] | str:
    """A thumbnail and the outline of the plant, or why the photo can't be read."""
    try:
        image = _square(photo)
    except InputError as error:
        return str(error)
    thumbnail = _softened(image.resize((_SIDE_PX,) * 2, Image.Resampling.BILINEAR))
    top, left = _ZOOM * np.array(_peak(_local_mean(_greenness(thumbnail) ** 2, _SPOT_PX)))
    side = _ZOOM * _SPOT_PX
    # Centred on the foliage, so that it is the same wherever the window fell.
    weights = _greenness(np.asarray(image)[top : top + side, left : left + side]) ** 2 + 1e-6
    down, across = np.tensordot(np.indices(weights.shape), weights) / weights.sum() - side / 2
    close_up = image.transform((side, side), Image.Transform.AFFINE, (1, 0, left + across, 0, 1, top + down))
    return thumbnail, _outline(np.asarray(close_up)[..., 1] * (_greenness(np.asarray(close_up)) > _GRAIN_LEVELS))


def _square(photo: Photo) -> Image.Image:
    side = _ZOOM * _SIDE_PX
    return decode(photo, side).resize((side, side), Image.Resampling.BILINEAR, reducing_gap=3.0)


def _softened(image: Image.Image) -> np.ndarray:
    return np.asarray(image.filter(ImageFilter.GaussianBlur(1)))


def _greenness(pixels: np.ndarray) -> np.ndarray:
    return np.maximum(pixels @ _EXCESS_GREEN, 0)


def _peak(values: np.ndarray) -> tuple[int, int]:
    return divmod(int(values.argmax()), values.shape[1])


def _join_near_copies(
    frames: np.ndarray, plants: np.ndarray, leader: np.ndarray, same_frame: Callable[[int, int], bool]
) -> None:
    """Point `leader` at one photo of each group.

    The likest pairs join first, and groups join only if their leaders match. Joining any two that match would chain
    a fixed camera's whole season together, one small change at a time.
    """
    differ: set[tuple[int, int]] = set()
    grown = np.unique(leader)
    while len(grown):
        joined = []
        for pair in track(_likely_pairs(frames, plants, grown, np.unique(leader)), "Comparing similar photos"):
            first, second = sorted(leader[pair].tolist())
            if first == second or (first, second) in differ:
                continue
            if same_frame(first, second):
                leader[leader == second] = first
                joined.append(first)
            else:
                differ.add((first, second))
        grown = np.unique(leader[joined])


def _outline(picture: np.ndarray) -> np.ndarray:
    """A short unit vector, so that a dot product is the correlation of two square pictures' coarse brightness."""
    coarse = picture.reshape(len(picture) // 3, 3, len(picture) // 3, -1).mean(axis=(1, 3)).ravel()
    coarse -= coarse.mean()
    return coarse / (np.linalg.norm(coarse) + 1e-6)


def _likely_pairs(frames: np.ndarray, plants: np.ndarray, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each of `rows` with its nearest neighbours, itself included; the likest pairs come first.

    Neighbours are sought by the frame, and again by frame and plant: under a fixed camera, all frames are alike.
    """
    count, other_frames, other_plants = min(_NEIGHBOURS + 1, len(among)), frames[among].T, plants[among].T
    pairs, correlations = [], []
    for part in np.array_split(rows, len(rows) // 256 + 1):
        correlation = frames[part] @ other_frames
        for likeness in (correlation, correlation + plants[part] @ other_plants):
            nearest = np.argpartition(likeness, -count)[:, -count:]
            pairs.append(np.column_stack([part.repeat(count), among[nearest].ravel()]))
            correlations.append(np.take_along_axis(correlation, nearest, axis=1).ravel())
    correlation = np.concatenate(correlations)
    return np.concatenate(pairs)[np.argsort(-correlation, kind="stable")[: (correlation > _MIN_CORRELATION).sum()]]


def _spots_to_check(first: np.ndarray, second: np.ndarray) -> set[tuple[int, int]] | None:
    """The corners of the close-ups that must agree too, or None if the thumbnails already differ."""
    a, b = _overlap(first.astype(np.float32), second.astype(np.float32))
    rest = _unexplained(a, b)
    by_block = np.square(rest).reshape(_BLOCKS, len(a) // _BLOCKS, _BLOCKS, -1).mean(axis=(1, 3))
    if by_block.max() >= _MAX_MISMATCH**2 * (b[..., 1].var() + 1e-6):
        return None
    change = _local_mean(np.square(rest).mean(axis=2), _SPOT_PX)
    # A canopy fills the thumbnail, so it has been judged, and wind stirs its detail evenly from frame to frame.
    if vegetation_mask(first).mean() > _CANOPY_FOLIAGE and change.max() < _MAX_UNEVENNESS**2 * np.median(change):
        return set()
    greenest = (_local_mean(values**2, _SPOT_PX) for values in (rest @ _EXCESS_GREEN, _greenness(a)))
    return {_peak(change), *map(_peak, greenest)}


def _detail_mismatch(first: np.ndarray, second: np.ndarray, spot: tuple[int, int]) -> float:
    """How far the textures at a spot differ in its worst part: 0 if they are the same, and over 1 if unrelated."""
    reach, side = _ZOOM * _MAX_SHIFT_PX, _ZOOM * _SPOT_PX
    around = tuple(slice(_ZOOM * at, _ZOOM * at + side + 2 * reach) for at in spot)
    a, b = _texture(first[around])[reach:-reach, reach:-reach], _texture(second[around])
    placed = sliding_window_view(b, a.shape)
    misfit = side**2 * _local_mean(b * b, side) - 2 * np.einsum("ijkl,kl->ij", placed, a)
    # Each part may then move a little further, as leaves do in a burst.
    near = tuple(slice(max(at - _SWAY_PX, 0), at + _SWAY_PX + 1) for at in _peak(-misfit))
    by_part = _local_mean(np.square(placed[near] - a), _PART_PX)
    return float(np.sqrt(by_part.min(axis=(0, 1)).max()))


def _texture(grey: np.ndarray) -> np.ndarray:
    """Detail as a share of the local contrast, so that dark leaves count as much as a pot's edge on white paper."""

    def smooth(values: np.ndarray) -> np.ndarray:
        return _local_mean(np.pad(values, 3, mode="reflect"), 7)

    detail = grey - smooth(grey)
    return detail / np.sqrt(smooth(detail**2) + _GRAIN_LEVELS**2)


def _local_mean(values: np.ndarray, side: int) -> np.ndarray:
    """Over each square that fits in the last two axes."""
    rows = sliding_window_view(values, side, axis=-2).mean(axis=-1)
    return sliding_window_view(rows, side, axis=-1).mean(axis=-1)


def _unexplained(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """What exposure and a shaking hand don't explain of the difference."""
    # To first order, a small shift, turn or zoom adds multiples of the gradients (Lucas and Kanade, 1981).
    down, across = np.gradient(a / 2 + b / 2, axis=(0, 1))
    place = np.linspace(-1, 1, len(a), dtype=np.float32)
    moves = [slope * at for slope in (down, across) for at in (1, place[:, None, None], place[:, None])]
    causes = np.stack([np.ones_like(a), a - a.mean(), *moves]).reshape(len(moves) + 2, -1)
    sizes = np.linalg.lstsq(causes @ causes.T, causes @ b.ravel())[0]
    return b - (sizes @ causes).reshape(b.shape)


def _overlap(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of `a`, and the part of `b` that is likest to it."""
    middle = a[_MAX_SHIFT_PX:-_MAX_SHIFT_PX, _MAX_SHIFT_PX:-_MAX_SHIFT_PX]
    side = len(middle)
    parts = sliding_window_view(b[..., 1], (side, side))
    misfit = (parts - middle[..., 1]).var(axis=(2, 3))
    top, left = np.unravel_index(misfit.argmin(), misfit.shape)
    return middle, b[top : top + side, left : left + side]
