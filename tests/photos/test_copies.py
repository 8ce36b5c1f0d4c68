import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from turgor.core.samples import Photos
from turgor.photos import modality
from turgor.photos.copies import survey


def jpeg(image, quality=85):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def simulated_canopy(seed):
    leaves = np.random.default_rng(seed).integers(40, 200, size=(15, 20, 3), dtype=np.uint8)
    return Image.fromarray(leaves).resize((320, 240), Image.Resampling.BICUBIC)


def simulated_pot(seed):
    """A small plant in the same pot before the same wall."""
    image, rng = Image.new("RGB", (320, 240), "gainsboro"), np.random.default_rng(seed)
    draw = ImageDraw.Draw(image)
    draw.rectangle((120, 160, 200, 235), "saddlebrown")
    for x, y in rng.integers((120, 80), (185, 150), size=(8, 2)):
        draw.ellipse((x, y, x + 20, y + 12), "forestgreen")
    return image


def versions(image):
    width, height = image.size
    return [
        jpeg(image),
        jpeg(image, 30),
        np.asarray(image.resize((width // 2, height // 2))),
        jpeg(ImageEnhance.Brightness(image).enhance(1.1)),
        jpeg(image.crop((width // 40, height // 50, width, height))),
        jpeg(image.rotate(1)),
    ]


def groups_of(sources):
    return survey(Photos(tuple(sources)))[0]


@pytest.mark.parametrize("picture", [simulated_canopy, simulated_pot])
@pytest.mark.slow
def test_copies_join_and_other_plants_do_not(picture):
    groups = groups_of(copy for seed in range(12) for copy in versions(picture(seed))[:5]).reshape(12, -1)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) == 12


def test_real_copies_join(data):
    paths = sorted((data / "soybean" / "images").iterdir())[::160]
    groups = groups_of(copy for path in paths for copy in versions(Image.open(path))).reshape(len(paths), -1)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) == len(paths)


def simulated_seedling(seed):
    """A dark plant, a twentieth of the frame wide, in a black pot on white paper beside a dark floor."""
    image, rng = Image.new("RGB", (800, 600), (25, 20, 15)), np.random.default_rng(seed)
    draw = ImageDraw.Draw(image)
    draw.polygon([(60, 130), (700, 110), (760, 600), (20, 600)], "gainsboro")
    draw.ellipse((350, 260, 450, 360), (15, 15, 15))
    for x, y in rng.integers((375, 285), (412, 325), size=(9, 2)):
        draw.ellipse((x, y, x + 14, y + 9), (35, 70, 20))
    return image


@pytest.mark.slow
def test_seedlings_under_a_fixed_camera_are_told_apart_and_their_copies_are_not():
    photos = [copy for seed in range(6) for copy in versions(simulated_seedling(seed))[:4]]
    groups = groups_of(photos).reshape(6, -1)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) == 6


def test_pooling_keeps_a_vote_for_each_seedling():
    photos = Photos(tuple(jpeg(simulated_seedling(seed)) for seed in (0, 1, 2, 0)))
    assert modality.views(modality.sketches(photos)).tolist() == [0, 1, 2, 0]


def test_a_burst_from_a_fixed_camera_is_one_group():
    rng, frames = np.random.default_rng(0), []
    for _ in range(6):
        image = simulated_seedling(0)
        image.paste(image.crop((370, 280, 430, 340)), tuple(rng.integers((368, 278), (373, 283)).tolist()))
        frames.append(jpeg(Image.fromarray((image + rng.normal(0, 3, (600, 800, 3))).clip(0, 255).astype(np.uint8))))
    assert len(set(groups_of(frames))) == 1


@pytest.mark.slow
def test_real_plants_on_one_bench_stay_apart_and_their_copies_join(data):
    paths = sorted((data / "fixed-rig" / "plants").iterdir())
    groups = groups_of([*paths, *(jpeg(Image.open(path).reduce(2), 50) for path in paths[::4])])
    assert len(set(groups[: len(paths)])) == len(paths)
    assert groups[len(paths) :].tolist() == groups[: len(paths) : 4].tolist()


def test_a_long_burst_is_one_group():
    shifts = np.random.default_rng(0).integers(6, size=(50, 2))
    assert len(set(groups_of(jpeg(simulated_canopy(0).crop((x, y, x + 310, y + 230))) for x, y in shifts))) == 1


def test_a_slow_change_is_not_chained_from_end_to_end():
    start, end = simulated_canopy(0), simulated_canopy(1)
    groups = groups_of(np.asarray(Image.blend(start, end, share)) for share in np.linspace(0, 1, 60))
    assert groups[0] != groups[-1]
    assert np.bincount(groups).max() < 40


@pytest.mark.slow
def test_a_fixed_cameras_days_stay_apart(data):
    table = pd.read_csv(data / "soybean" / "labels.csv").query("plot == '5-27'")
    groups = groups_of(data / "soybean" / file for file in table["file"])
    assert table["datetime"].str[:10].groupby(groups).nunique().max() == 1


def test_unreadable_photos_are_named_and_stay_alone(tmp_path):
    good = jpeg(simulated_canopy(0))
    groups, reasons = survey(Photos((b"", good, good[:900], tmp_path / "gone.jpg", good)))
    assert sorted(reasons) == [0, 2, 3]
    assert "cut off" in reasons[2]
    assert groups[1] == groups[4] and len(set(groups)) == 4


def test_blank_frames_join_only_their_like():
    black, white = (np.full((40, 40, 3), level, dtype=np.uint8) for level in (0, 255))
    assert groups_of([black, white, black]).tolist() == [0, 1, 0]
