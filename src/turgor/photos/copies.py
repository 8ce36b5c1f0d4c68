"""Find the photos that can't be read, and those that show the same frame: bursts, re-saved and resized copies.

There are three stages, each dearer than the last and run on fewer pairs:

1. Coarse outlines of all photos are correlated, to find each one's likeliest copies.
2. The two thumbnails are aligned and compared whole.
3. Close-ups are compared where the photos differ most and where they are greenest, because two plants before one
   backdrop agree nearly everywhere else.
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

Corner = tuple[int, int]
"""The top and left of a square, in pixels."""

_THUMBNAIL_PX = 48
_OUTLINE_STEP_PX = 3
_NEIGHBOURS = 3
_MIN_CORRELATION = 0.5

_BLOCKS_A_SIDE = 6
_MAX_SHIFT_PX = 3
# Copies and shaken frames mostly lie under 0.3; a fixed field camera on two days gave 0.7 at the least.
_MAX_MISMATCH = 0.4
_CANOPY_FOLIAGE = 0.25
_MAX_UNEVENNESS = 3

# The side of a close-up in the thumbnail, and how many times larger the photo is that it is cut from.
_SPOT_PX = 7
_ZOOM = 6
_CLOSE_UP_PX = _ZOOM * _SPOT_PX
_PATCH_PX = 14
_SWAY_PX = 2
_GRAIN_LEVELS = 5
# Copies of real photos lie under 0.55, and different plants in like pots on one bench over 0.85.
_MAX_DETAIL_MISMATCH = 0.68
_EXCESS_GREEN = np.array([-1, 2, -1], dtype=np.float32)


def survey(photos: Photos) -> tuple[np.ndarray, dict[int, str]]:
    """A number for each photo, equal for near-identical frames, and the reason for each row that can't be read."""
    thumbnails = np.zeros((len(photos), _THUMBNAIL_PX, _THUMBNAIL_PX, 3), dtype=np.uint8)
    plant_outlines = np.zeros((len(photos), (_CLOSE_UP_PX // _OUTLINE_STEP_PX) ** 2), dtype=np.float32)
    unreadable: dict[int, str] = {}
    first_row_with: dict[bytes, int] = {}
    original = np.arange(len(photos))
    summaries = track(in_threads(_thumbnail_and_plant, photos.sources), "Reading photos", len(photos))
    for row, summary in enumerate(summaries):
        if isinstance(summary, str):
            unreadable[row] = summary
            continue
        thumbnails[row], plant_outlines[row] = summary
        digest = sha256(thumbnails[row].tobytes() + plant_outlines[row].tobytes()).digest()
        original[row] = first_row_with.setdefault(digest, row)

    # Decoded again when needed: most photos never are, and a season's would not fit in memory.
    @lru_cache(64)
    def green_channel(row: int) -> np.ndarray:
        return _blurred(_square(photos.sources[row]))[..., 1].astype(np.float32)

    def same_frame(first: int, second: int) -> bool:
        if first in unreadable or second in unreadable:
            return False
        spots = _spots_to_check(thumbnails[first], thumbnails[second])
        if spots is None:
            return False
        for spot in spots:
            if _detail_mismatch(green_channel(first), green_channel(second), spot) >= _MAX_DETAIL_MISMATCH:
                return False
        return True

    frame_outlines = np.array([_outline(thumbnail) for thumbnail in thumbnails], dtype=np.float32)
    _join_near_copies(frame_outlines, plant_outlines, original, same_frame)
    return np.unique(original, return_inverse=True)[1], unreadable


def _thumbnail_and_plant(photo: Photo) -> tuple[np.ndarray, np.ndarray] | str:
    """A thumbnail and the outline of the photo's greenest part, or why the photo can't be read."""
    try:
        image = _square(photo)
    except InputError as error:
        return str(error)
    thumbnail = _blurred(image.resize((_THUMBNAIL_PX, _THUMBNAIL_PX), Image.Resampling.BILINEAR))
    top, left = _ZOOM * np.array(_strongest_spot(_greenness(thumbnail) ** 2))

    # The close-up is centred on the foliage, so that it is the same wherever the spot fell.
    side = _CLOSE_UP_PX
    weights = _greenness(np.asarray(image)[top : top + side, left : left + side]) ** 2 + 1e-6
    down, across = np.tensordot(np.indices(weights.shape), weights) / weights.sum() - side / 2
    translation = (1, 0, left + across, 0, 1, top + down)
    close_up = np.asarray(image.transform((side, side), Image.Transform.AFFINE, translation))
    foliage = np.where(_greenness(close_up) > _GRAIN_LEVELS, close_up[..., 1], 0)
    return thumbnail, _outline(foliage)


def _outline(picture: np.ndarray) -> np.ndarray:
    """A short unit vector, so that a dot product is the correlation of two square pictures' coarse brightness."""
    cells = len(picture) // _OUTLINE_STEP_PX
    coarse = picture.reshape(cells, _OUTLINE_STEP_PX, cells, -1).mean(axis=(1, 3)).ravel()
    coarse -= coarse.mean()
    return coarse / (np.linalg.norm(coarse) + 1e-6)


def _join_near_copies(
    frames: np.ndarray, plants: np.ndarray, original: np.ndarray, same_frame: Callable[[int, int], bool]
) -> None:
    """Change `original` so that it names the first photo of each one's group. `frames` and `plants` are outlines.

    The most similar pairs join first, and groups join only if their first photos match. Joining any two that match
    would chain a fixed camera's whole season together, one small change at a time.
    """
    known_to_differ: set[tuple[int, int]] = set()
    to_check = np.unique(original)
    while len(to_check):
        grown = []
        pairs = _likely_pairs(frames, plants, to_check, among=np.unique(original))
        for pair in track(pairs, "Comparing similar photos"):
            first, second = sorted(original[pair].tolist())
            if first == second or (first, second) in known_to_differ:
                continue
            if same_frame(first, second):
                original[original == second] = first
                grown.append(first)
            else:
                known_to_differ.add((first, second))
        to_check = np.unique(original[grown])


def _likely_pairs(frames: np.ndarray, plants: np.ndarray, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each of `rows` with its nearest neighbours, itself included; the most similar pairs come first.

    Neighbours are sought by the frame, and again by frame and plant: under a fixed camera, all frames are alike.
    """
    count = min(_NEIGHBOURS + 1, len(among))
    other_frames, other_plants = frames[among].T, plants[among].T
    pairs, correlations = [], []
    for part in np.array_split(rows, len(rows) // 256 + 1):
        by_frame = frames[part] @ other_frames
        by_frame_and_plant = by_frame + plants[part] @ other_plants
        for similarity in (by_frame, by_frame_and_plant):
            nearest = np.argpartition(similarity, -count)[:, -count:]
            pairs.append(np.column_stack([part.repeat(count), among[nearest].ravel()]))
            correlations.append(np.take_along_axis(by_frame, nearest, axis=1).ravel())
    correlation = np.concatenate(correlations)
    order = np.argsort(-correlation, kind="stable")
    return np.concatenate(pairs)[order[correlation[order] > _MIN_CORRELATION]]


def _spots_to_check(first: np.ndarray, second: np.ndarray) -> set[Corner] | None:
    """The close-ups that must agree too, or None if these thumbnails already differ."""
    a, b = _aligned(first.astype(np.float32), second.astype(np.float32))
    residual = _residual(a, b)
    blocks = np.square(residual).reshape(_BLOCKS_A_SIDE, len(a) // _BLOCKS_A_SIDE, _BLOCKS_A_SIDE, -1)
    if blocks.mean(axis=(1, 3)).max() >= _MAX_MISMATCH**2 * (b[..., 1].var() + 1e-6):
        return None

    change = _local_mean(np.square(residual).mean(axis=2), _SPOT_PX)
    # A canopy fills the thumbnail, so it has been judged, and wind stirs its detail evenly from frame to frame.
    is_canopy = vegetation_mask(first).mean() > _CANOPY_FOLIAGE
    if is_canopy and change.max() < _MAX_UNEVENNESS**2 * np.median(change):
        return set()
    most_changed_in_green = _strongest_spot((residual @ _EXCESS_GREEN) ** 2)
    greenest = _strongest_spot(_greenness(a) ** 2)
    return {_peak(change), most_changed_in_green, greenest}


def _aligned(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of `a`, and the part of `b` that is most like it."""
    middle = a[_MAX_SHIFT_PX:-_MAX_SHIFT_PX, _MAX_SHIFT_PX:-_MAX_SHIFT_PX]
    side = len(middle)
    windows = sliding_window_view(b[..., 1], (side, side))
    top, left = _peak(-(windows - middle[..., 1]).var(axis=(2, 3)))
    return middle, b[top : top + side, left : left + side]


def _residual(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """What is left of `b` after a regression on `a` that allows for exposure and a shaking hand."""
    predictors = [np.ones_like(a), a - a.mean()]
    # To first order, a small shift, turn or zoom adds multiples of the gradients (Lucas and Kanade, 1981).
    position = np.linspace(-1, 1, len(a), dtype=np.float32)
    for gradient in np.gradient(a / 2 + b / 2, axis=(0, 1)):
        predictors += [gradient, gradient * position[:, None, None], gradient * position[:, None]]
    design = np.stack(predictors).reshape(len(predictors), -1)
    coefficients = np.linalg.lstsq(design @ design.T, design @ b.ravel())[0]
    return b - (coefficients @ design).reshape(b.shape)


def _detail_mismatch(first: np.ndarray, second: np.ndarray, spot: Corner) -> float:
    """How far the textures at a spot differ in its worst patch: 0 if they are the same, and over 1 if unrelated."""
    border = _ZOOM * _MAX_SHIFT_PX
    top, left = _ZOOM * spot[0], _ZOOM * spot[1]
    side = _CLOSE_UP_PX + 2 * border
    around = np.s_[top : top + side, left : left + side]
    a = _texture(first[around])[border:-border, border:-border]
    b = _texture(second[around])

    # The sum of squared differences at each shift, less a term that is the same for all.
    windows = sliding_window_view(b, a.shape)
    misfit = _CLOSE_UP_PX**2 * _local_mean(b * b, _CLOSE_UP_PX) - 2 * np.einsum("ijkl,kl->ij", windows, a)
    down, across = _peak(-misfit)
    # Each patch may then move a little further, as leaves do in a burst.
    nearby = windows[max(down - _SWAY_PX, 0) : down + _SWAY_PX + 1, max(across - _SWAY_PX, 0) : across + _SWAY_PX + 1]
    by_patch = _local_mean(np.square(nearby - a), _PATCH_PX).min(axis=(0, 1))
    return float(np.sqrt(by_patch.max()))


def _texture(grey: np.ndarray) -> np.ndarray:
    """Detail as a share of the local contrast, so that dark leaves count as much as a pot's edge on white paper."""

    def smooth(values: np.ndarray) -> np.ndarray:
        return _local_mean(np.pad(values, 3, mode="reflect"), 7)

    detail = grey - smooth(grey)
    return detail / np.sqrt(smooth(detail**2) + _GRAIN_LEVELS**2)


def _square(photo: Photo) -> Image.Image:
    """The photo at the size that close-ups are cut from."""
    side = _ZOOM * _THUMBNAIL_PX
    return decode(photo, side).resize((side, side), Image.Resampling.BILINEAR, reducing_gap=3.0)


def _blurred(image: Image.Image) -> np.ndarray:
    return np.asarray(image.filter(ImageFilter.GaussianBlur(1)))


def _greenness(pixels: np.ndarray) -> np.ndarray:
    return np.maximum(pixels @ _EXCESS_GREEN, 0)


def _strongest_spot(values: np.ndarray) -> Corner:
    """The spot of a thumbnail in which these values have the highest mean."""
    return _peak(_local_mean(values, _SPOT_PX))


def _peak(values: np.ndarray) -> Corner:
    """The row and column of the highest value."""
    return divmod(int(values.argmax()), values.shape[1])


def _local_mean(values: np.ndarray, side: int) -> np.ndarray:
    """The mean of each square that fits in the last two axes."""
    rows = sliding_window_view(values, side, axis=-2).mean(axis=-1)
    return sliding_window_view(rows, side, axis=-1).mean(axis=-1)
