"""What a photo's header says: its colour space, its time, and whether it is a photo at all."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms

from turgor.core.errors import InputError
from turgor.photos.decode import capture_time, decode
from turgor.photos.location import without_location

# From linear sRGB, as published in CSS Color 4 and ITU-R BT.2087.
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_ADOBE = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
P3_COLORANTS = {b"r": (0.5151, 0.2412, -0.0011), b"g": (0.2920, 0.6922, 0.0419), b"b": (0.1571, 0.0666, 0.7841)}
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COARSE = np.random.default_rng(0).integers((40, 110, 30), (90, 200, 80), (3, 4, 3), dtype=np.uint8)
LEAVES = np.asarray(Image.fromarray(COARSE).resize((96, 64), Image.Resampling.BILINEAR))
LINEAR = ((LEAVES / 255 + 0.055) / 1.055) ** 2.4


def saved(pixels, form, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def gap(photo, **options):
    return np.abs(np.asarray(decode(photo, **options), float) - LEAVES).mean()


def p3_profile():
    profile = bytearray(SRGB)
    for channel, xyz in P3_COLORANTS.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(channel + b"XYZ") + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def in_p3():
    return (255 * (1.055 * (LINEAR @ np.transpose(TO_P3)) ** (1 / 2.4) - 0.055)).round().astype(np.uint8)


def heic(signal, primaries, transfer):
    heif = pillow_heif.from_bytes("RGB;16", (96, 64), (signal * 65535).round().astype("<u2").tobytes())
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    heif.save(file := io.BytesIO(), quality=95, chroma=444, save_nclx_profile=True, full_range_flag=1, **codes)
    return file.getvalue()


@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_display_p3_gives_the_colours_of_srgb(form):
    options = {"quality": 98, "subsampling": 0} if form == "JPEG" else {"lossless": True}
    photo = saved(in_p3(), form, icc_profile=p3_profile(), **options)
    assert gap(photo) < 1.5 and gap(without_location(photo)) < 1.5 and gap(saved(in_p3(), form, **options)) > 8


def test_a_profile_is_applied_to_the_shrunk_photo():
    assert decode(saved(in_p3(), "PNG", icc_profile=p3_profile()), 8).size == (24, 16)


@pytest.mark.parametrize("profile", [None, SRGB, SRGB[:200], b"junk"], ids=["none", "sRGB", "cut", "junk"])
def test_srgb_keeps_every_pixel(profile):
    assert gap(saved(LEAVES, "PNG", icc_profile=profile), at_least_px=8) == 0


def test_a_camera_set_to_adobe_rgb():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
    pixels = (255 * (LINEAR @ np.transpose(TO_ADOBE)) ** (1 / 2.2)).round().astype(np.uint8)
    photo = saved(pixels, "JPEG", exif=exif, quality=98, subsampling=0)
    assert gap(photo) < 1.5 and gap(without_location(photo)) < 1.5


def test_hdr_gives_the_colours_of_srgb():
    nits = 203 * LINEAR @ np.transpose(TO_BT2020)
    power = (nits / 10_000) ** 0.1593017578125
    assert gap(heic(((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375, 9, 16)) < 1.5
    scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000)[..., None] ** (-1 / 6)
    logarithmic = 0.17883277 * np.log((12 * scene).clip(1) - 0.28466892) + 0.55991073
    assert gap(heic(np.where(scene < 1 / 12, np.sqrt(3 * scene), logarithmic), 9, 18)) < 1.5


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(100, 27315, "u2"), (25, 6829, "u2"), (100, 0, "u2"), (10, 0, "u2"), (10, 2731, "i4"), (1, 0, "f4")],
)
def test_a_thermal_image_is_no_photo(scale, offset, dtype):
    values = (np.random.default_rng(0).uniform(19, 38, (48, 64)) * scale + offset).astype(dtype)
    values[:8] = 0
    with pytest.raises(InputError, match=r"^not a photo.*thermal"):
        decode(saved(values, "TIFF"))


@pytest.mark.parametrize(
    ("tags", "xmp", "taken"),
    [
        ({36867: "2024:06:20 09:00:00", 36868: "2024:06:21 10:30:00"}, b"", "2024-06-20T09:00:00"),
        ({36867: "0000:00:00 00:00:00", 36868: "2024:06:21 10:30:00"}, b"", "2024-06-21T10:30:00"),
        ({}, b'<x exif:DateTimeOriginal="2024-06-22T11:00:00+02:00"/>', "2024-06-22T11:00:00"),
        ({}, b'<x xmp:ModifyDate="2024-09-02T18:00:00"/>', ""),
    ],
)
def test_the_time_is_never_that_of_editing(tags, xmp, taken):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime], exif[ExifTags.IFD.Exif] = "2024:09:02 18:00:00", tags
    assert capture_time(saved(LEAVES, "JPEG", exif=exif, xmp=xmp)) == taken
