import io
import struct
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from turgor.core.errors import InputError
from turgor.photos.decode import decode
from turgor.photos.recipe import PhotoRecipe

ORIENTATION = 0x0112
# How a camera stores an upright picture under each tag, from the EXIF standard's table of first rows and columns.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.transpose(1, 0, 2),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].transpose(1, 0, 2),
    8: lambda a: np.rot90(a, -1),
}
UPRIGHT_SIZES = {
    "16bit.cropped.tif": (64, 64),
    "L_16__128x128.png": (128, 128),
    "Landscape_1.jpg": (1800, 1200),
    "Landscape_3.jpg": (1800, 1200),
    "Landscape_6.jpg": (1800, 1200),
    "Landscape_8.jpg": (1800, 1200),
    "RGBA_8__128x128.png": (128, 128),
    "arrow.heic": (3024, 4032),
    "hopper.webp": (128, 128),
    "hopper_gray.jpg": (128, 128),
    "pil_sample_cmyk.jpg": (100, 100),
    "sugarshack.mpo": (640, 480),
    "tiff_16bit_RGB.tiff": (100, 40),
}


def scene(height=96, width=128):
    coarse = np.random.default_rng(0).integers(256, size=(4, 5, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def saved(pixels, form, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form, **options)
    return file.getvalue()


def gap(a, b):
    return np.abs(np.asarray(a, dtype=float) - np.asarray(b)).mean()


@pytest.mark.parametrize("name", UPRIGHT_SIZES)
def test_every_form_shows_a_picture(data, name):
    image = decode(data / "photo-forms" / name)
    assert (image.mode, image.size) == ("RGB", UPRIGHT_SIZES[name])
    assert np.ptp(np.asarray(image)) > 20


def test_videos_are_not_photos(data):
    others = [path for path in (data / "photo-forms").iterdir() if path.name not in UPRIGHT_SIZES]
    assert {path.suffix for path in others} == {".mov"}
    for path in others:
        with pytest.raises(InputError, match="not a JPEG"):
            decode(path)


@pytest.mark.parametrize("tag", [3, 6, 8])
def test_real_turned_photos_come_upright(data, tag):
    upright, turned = (PhotoRecipe(96).prepare(data / "photo-forms" / f"Landscape_{n}.jpg") for n in (1, tag))
    assert gap(upright, turned) < 2


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("tag", STORED)
def test_all_eight_orientations_give_the_same_input(form, tag):
    exif = Image.Exif()
    exif[ORIENTATION] = tag
    photo = saved(STORED[tag](scene()), form, exif=exif, **({"quality": 95} if form in ("JPEG", "WEBP") else {}))
    recipe = PhotoRecipe(64)
    assert gap(recipe.prepare(photo), recipe.prepare(scene())) <= (0 if form in ("PNG", "TIFF") else 3)


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_sixteen_bit_grey_keeps_its_shades(form):
    grey = scene()[..., 0]
    assert gap(decode(saved(grey.astype(np.uint16) * 257, form)), grey[..., None]) == 0


def test_a_twelve_bit_camera_is_not_black():
    grey = scene()[..., 0]
    assert gap(decode(saved(grey.astype(np.uint16) << 4, "TIFF")), grey[..., None]) == 0


def test_cmyk_keeps_its_colours():
    file = io.BytesIO()
    Image.fromarray(scene()).convert("CMYK").save(file, "JPEG", quality=95)
    assert gap(decode(file.getvalue()), scene()) < 2


def test_hidden_colours_do_not_count():
    pixels = np.dstack([scene(), np.zeros((96, 128), dtype=np.uint8)])
    assert not np.asarray(decode(saved(pixels, "PNG"))).any()


def test_file_bytes_and_pixels_give_the_same_input(tmp_path):
    path = tmp_path / "pêcher 桃.jpg"
    path.write_bytes(saved(scene(), "PNG"))
    file, content, pixels = map(PhotoRecipe(50).prepare, (path, path.read_bytes(), scene()))
    assert file.shape == (50, 50, 3)
    assert np.array_equal(file, content) and np.array_equal(file, pixels)


def test_reduced_decoding_stays_close_to_the_full_one(data):
    path, recipe = data / "photo-forms" / "Landscape_1.jpg", PhotoRecipe(224)
    assert gap(recipe.prepare(path), Image.open(path).resize((224, 224), Image.Resampling.BILINEAR)) < 2


def test_a_cut_off_photo_is_refused():
    with pytest.raises(InputError, match="cut off"):
        decode(saved(scene(), "JPEG")[:-400])


def test_a_huge_photo_is_refused_from_its_header():
    png = bytearray(saved(scene(), "PNG"))
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = zlib.crc32(png[12:29]).to_bytes(4)
    with pytest.raises(InputError, match="megapixels"):
        decode(bytes(png))


def test_a_200_megapixel_photo_opens_without_a_warning():
    file = io.BytesIO()
    Image.new("L", (16_320, 12_240), 90).save(file, "JPEG")
    with warnings.catch_warnings(action="error"):
        assert (PhotoRecipe(64).prepare(file.getvalue()) == 90).all()


@pytest.mark.parametrize(
    ("form", "options"), [("JPEG", {}), ("PNG", {}), ("BMP", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})]
)
def test_pillows_own_limit_does_not_apply(form, options, monkeypatch):
    photo = saved(scene(), form, **options)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert gap(decode(photo), scene()) < 4


def test_reading_photos_changes_no_setting_of_pillows(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(scene())).save(tmp_path / "plant.heic")
    script = """
import warnings, numpy, pandas, pillow_heif
from PIL import Image
def settings():
    options = {name: repr(value) for name, value in vars(pillow_heif.options).items() if name.isupper()}
    blocks = Image.core.get_block_size(), Image.core.get_blocks_max()
    return Image.MAX_IMAGE_PIXELS, list(warnings.filters), "HEIF" in Image.OPEN, options, blocks
before = settings()
import turgor
from turgor.photos.decode import decode
assert decode(turgor.read("plant.heic").inputs.sources[0]).size == (128, 96)
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "BMP"]), st.integers(0, 400), st.binary(min_size=1, max_size=2))
def test_damage_gives_a_picture_or_a_reason(form, at, noise):
    photo = saved(scene(24, 32), form)
    try:
        assert PhotoRecipe(16).prepare(photo[:at] + noise + photo[at + len(noise) :]).shape == (16, 16, 3)
    except InputError as error:
        assert str(error)


def test_a_tag_of_the_wrong_type_does_not_keep_a_photo_on_its_side():
    # The orientation is 6, and the resolution is text where a fraction belongs.
    tags = struct.pack("<HHHIIHHI4sI", 2, 274, 3, 1, 6, 282, 2, 3, b"72", 0)
    photo = saved(np.rot90(scene()), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags, quality=95)
    assert gap(decode(photo), scene()) < 5
