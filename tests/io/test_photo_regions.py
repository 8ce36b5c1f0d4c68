import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import turgor
from turgor import Source, read
from turgor.core.errors import InputError
from turgor.core.samples import digests
from turgor.design.choices import Choices
from turgor.design.resolve import resolve
from turgor.photos import decode as decoding
from turgor.photos import modality
from turgor.photos.cache import FeatureCache
from turgor.photos.decode import decode

COLOURS = np.array([[(200, 0, 0), (0, 200, 0), (0, 0, 200)], [(200, 200, 0), (0, 200, 200), (90, 90, 90)]], np.uint8)
BOXES = {"red": (0, 0, 40, 40), "grey": (80, 40, 40, 40)}


def bench(side=40):
    return COLOURS.repeat(side, axis=0).repeat(side, axis=1)


def colours(samples, at_least_px=None):
    return np.array([np.asarray(decode(photo, at_least_px)).mean(axis=(0, 1)) for photo in samples.inputs.sources])


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("north_1.png", "south_1.png"):
        Image.fromarray(bench()).save(folder / name)
    return folder


def test_a_grid_cuts_folders_named_photos_and_arrays_alike(folder):
    wells = ["A1", "A2", "A3", "B1", "B2", "B3"]
    for data, first in [(folder, "north_1.png"), (sorted(folder.iterdir()), "north_1.png"), ([bench()] * 2, "1")]:
        samples = read(Source(data, grid="2x3"))
        assert samples.ids[:6] == tuple(f"{first}:{well}" for well in wells)
        assert samples.columns["plant"].tolist() == samples.columns["region"].tolist() == wells * 2
        np.testing.assert_array_equal(colours(samples)[6:], COLOURS.reshape(6, 3))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_boxes_are_on_the_upright_picture(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(bench())).save(path := tmp_path / f"turned{suffix}", exif=exif, quality=95)
    np.testing.assert_allclose(colours(read(Source(path, regions=BOXES))), [(200, 0, 0), (90, 90, 90)], atol=8)


def test_a_large_photo_is_decoded_once_and_at_enough_resolution(tmp_path, monkeypatch):
    Image.fromarray(bench(501)).save(path := tmp_path / "large.jpg")
    samples = read(Source(path, grid="2x3"))
    decoded = []
    monkeypatch.setattr(decoding, "to_srgb", decoded.append)
    assert {min(decode(photo, 100).size) for photo in samples.inputs.sources} <= {125, 126} and len(decoded) == 1
    np.testing.assert_allclose(colours(samples, 100), COLOURS.reshape(6, 3), atol=4)
    Image.fromarray(bench(501)[::-1]).save(path, quality=50)
    np.testing.assert_allclose(colours(samples, 100), COLOURS[::-1].reshape(6, 3), atol=4)


def test_the_table_of_regions_carries_its_columns_and_may_name_a_photo(folder, tmp_path):
    Image.fromarray(bench(80)).save(folder / "unlisted.png")
    table = tmp_path / "regions.csv"
    table.write_text("File;Pot;treatment;x;y;w;h\nnorth_1;7;dry;0;0;40;40\nphotos\\south_1.png;8;wet;40;0;40;40\n")
    samples = read(Source(folder, regions=table))
    assert samples.ids == ("north_1.png:7", "south_1.png:8") and samples.skipped[0][0] == "unlisted.png"
    assert samples.columns[["Pot", "treatment"]].values.tolist() == [["7", "dry"], ["8", "wet"]]
    np.testing.assert_array_equal(colours(samples), COLOURS[0, :2])


def test_regions_are_never_pooled_as_one_plant(folder):
    listed = pd.DataFrame({"file": sorted(map(str, folder.iterdir())), "Tree": ["north", "south"]})
    expected = ["north red", "north grey", "south red", "south grey"]
    for data, choices in [(listed, Choices()), (folder, Choices(plant_pattern="^([^_]+)_"))]:
        samples = read(Source(data, regions=BOXES))
        assert resolve(samples.columns, samples.ids, choices).names.iloc[:, 0].tolist() == expected
    # A lone region without a name only crops.
    crop = pd.DataFrame([BOXES["red"]], columns=list("xywh"))
    assert read(Source(listed, regions=crop)).columns["Tree"].tolist() == ["north", "south"]
    assert "plant" not in read(Source(folder, regions=crop)).columns


def test_boxes_that_cant_be_right_are_refused(folder):
    with pytest.raises(InputError, match=r"north_1\.png: the region 'p' is not within its 120 by 80"):
        read(Source(folder, regions={"p": (100, 0, 21, 5)}))
    with pytest.raises(InputError, match="more cells"):
        read(Source(folder, grid="81x1"))
    with pytest.raises(InputError, match="not a hyperspectral cube"):
        read(Source(folder, grid="2x3", unmasked=True))
    Image.fromarray(bench(80)).save(folder / "twice.png")
    with pytest.raises(InputError, match=r"twice\.png has 240 by 160"):
        read(Source(folder, regions=BOXES))
    np.testing.assert_array_equal(colours(read(Source(folder, grid="2x3")))[-6:], COLOURS.reshape(6, 3))


def test_an_unreadable_photo_gives_invalid_rows(folder, photo_model):
    (folder / "broken.jpg").write_bytes(b"no photo")
    for source in (Source(folder, grid="1x2"), Source(folder, regions=BOXES)):
        assert turgor.load(photo_model).predict(source).status.eq("invalid").tolist() == [True] * 2 + [False] * 4


def test_the_regions_of_one_photo_are_told_apart(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    photos = read(Source("north_1.png", regions=BOXES)).inputs
    assert len(set(digests(photos))) == 2
    assert modality.state(photos[np.array([0])]) != modality.state(photos[np.array([1])])
    cache = FeatureCache(tmp_path, b"")
    assert [cache.fetch(each, lambda photo: np.asarray(decode(photo))[0, 0])[0] for each in photos.sources] == [200, 90]
    sent, files = modality.for_worker(photos)
    monkeypatch.chdir(tmp_path)
    assert set(files) == {folder / "north_1.png"} and decode(sent.sources[1]).getpixel((0, 0)) == (90, 90, 90)


@pytest.mark.slow
def test_a_trial_under_one_camera(cli, canopy, tmp_path, monkeypatch):
    """Simulated: the lower row yellows from the third day."""
    monkeypatch.setattr("turgor.steps.measure.measure._ready_made", lambda name: "it is not needed here")
    (photos := tmp_path / "photos").mkdir()
    for day in range(1, 6):
        rows = [[canopy(row * (day >= 3), 100 * day + 10 * row + pot) for pot in range(3)] for row in range(2)]
        Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(photos / f"2024070{day}_1200.png")
    pots = pd.DataFrame({"plant": ["A1", "A2", "A3", "B1", "B2", "B3"], "treatment": ["control"] * 3 + ["dry"] * 3})
    pots.to_csv(sheet := tmp_path / "sheet.csv", index=False)
    pots.assign(x=[0, 160, 320] * 2, y=[0] * 3 + [120] * 3, w=160, h=120).to_csv(
        boxes := tmp_path / "r.csv", index=False
    )
    by_grid = cli("trial", photos, "--grid", "2x3", "--design", sheet)
    by_table = cli("trial", photos, "--regions", boxes)
    assert (by_grid.code, by_table.code) == (0, 0)
    assert by_grid.out == by_table.out and "2024-07-03" in by_grid.out


def boxes_table(boxes, **columns):
    return pd.DataFrame(boxes, columns=list("xywh")).assign(**columns)


@pytest.mark.parametrize("second_box", [(0, 0, 40, 40), (6, 5, 40, 40), (2, 2, 36, 36)])
@pytest.mark.parametrize(
    "names", [{"plant": ["P1", "P2"]}, {"plant": "P1"}, {"plant": "P1", "region": ["north 1", "south 1"]}, {}]
)
def test_a_table_of_several_benches_needs_each_row_s_file(folder, second_box, names):
    table = boxes_table([(0, 0, 40, 40), second_box], bench=["north", "south"], **names)
    with pytest.raises(InputError, match=r"different plants in the same place.*column 'file'"):
        read(Source(folder, regions=table))
    samples = read(Source(folder, regions=table.assign(file=["north_1", "south_1"])))
    assert samples.columns["bench"].tolist() == ["north", "south"]


@pytest.mark.parametrize(
    ("second_box", "plants"),
    [((25, 0, 40, 40), ["P1", "P2"]), ((8, 8, 24, 24), ["P1", "P2"]), ((0, 0, 40, 36), ["P1", "P1"])],
    ids=["neighbours", "small inside large", "one plant twice"],
)
def test_regions_may_overlap(folder, second_box, plants):
    table = boxes_table([(0, 0, 40, 40), second_box], region=["a", "b"], plant=plants)
    assert read(Source(folder, regions=table)).columns["plant"].tolist() == plants * 2
