"""From the colours that a photo declares, wide or HDR, to the sRGB that models are trained on."""

import io
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from PIL import ExifTags, Image, ImageCms

Conversion = Callable[[Image.Image], Image.Image]
Primaries = tuple[tuple[float, float], ...]
"""The CIE x and y of red, green and blue."""

_D65 = (0.3127, 0.3290)
_SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_ADOBE = ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_BT2020 = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))
# The code points of ITU-T H.273. The others are sRGB, or as good as.
_PRIMARIES = {9: _BT2020, 11: _P3, 12: _P3}
_PQ, _HLG = 16, 18
# A white card in an HDR picture, by ITU-R BT.2408.
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_SRGB_LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)


def to_srgb(image: Image.Image) -> Conversion | None:
    """The conversion that a photo without HDR needs; None if it declares sRGB or nothing. No pixel is decoded."""
    profile = image.info.get("icc_profile")
    if profile and isinstance(profile, bytes):
        return _by_profile(profile, "CMYK" if image.mode == "CMYK" else "RGB")
    primaries_code, _ = _code_points(image)
    if primaries_code in _PRIMARIES:
        return partial(_by_primaries, _SRGB_LIGHT, _PRIMARIES[primaries_code])
    if is_adobe_rgb(image):
        return partial(_by_primaries, _LEVELS**2.2, _ADOBE)
    return None


def is_hdr(image: Image.Image) -> bool:
    """Whether the photo is HDR. One with a gain map isn't: its main picture is an ordinary one."""
    _, transfer = _code_points(image)
    return transfer in (_PQ, _HLG)


def from_hdr(signal: np.ndarray, image: Image.Image) -> Image.Image:
    """`signal` is the image's RGB, from 0 to 1. The constants are those of ITU-R BT.2100."""
    code, transfer = _code_points(image)
    primaries = _PRIMARIES.get(code, _SRGB)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        luminance = scene @ _to_xyz(primaries)[1].astype(np.float32)
        nits = _HLG_PEAK_NITS * scene * luminance[..., None] ** 0.2
    return _encoded(nits / _WHITE_NITS, primaries)


def is_adobe_rgb(image: Image.Image) -> bool:
    """Cameras set to Adobe RGB embed no profile, and say so in EXIF."""
    if image.format != "JPEG" or b"R03\0" not in image.info.get("exif", b""):
        return False
    exif = image.getexif()
    tagged = ExifTags.IFD.Interop in exif.get_ifd(ExifTags.IFD.Exif)
    return tagged and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"


def _code_points(image: Image.Image) -> tuple[int, int]:
    """The codes of the primaries and of the transfer function that the photo declares."""
    declared = image.info.get("nclx_profile") or {}
    return declared.get("color_primaries", 1), declared.get("transfer_characteristics", 1)


@lru_cache(maxsize=16)
def _by_profile(profile: bytes, mode: str) -> Conversion | None:
    try:
        # Without its cache of one pixel, a transform can be shared by threads.
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:  # Viewers too pass over a profile that is damaged, or is for grey.
        return None
    if mode == "RGB":
        # sRGB has many profiles, under many names, which differ only by rounding.
        colours = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
        converted = np.asarray(transform.apply(Image.fromarray(colours)), dtype=int)
        if np.abs(converted - colours).mean() < 1:
            return None
    return lambda image: Image.frombytes("RGB", image.size, transform.apply(image.convert(mode)).tobytes())


def _by_primaries(light: np.ndarray, primaries: Primaries, image: Image.Image) -> Image.Image:
    """`light` holds the linear light of each of the 256 levels."""
    return _encoded(light[np.asarray(image.convert("RGB"))], primaries)


def _encoded(light: np.ndarray, primaries: Primaries) -> Image.Image:
    """Linear light in these primaries, as an 8-bit sRGB image."""
    to_srgb_primaries = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(primaries)).astype(np.float32)
    linear = (light @ to_srgb_primaries.T).clip(0)
    # What is brighter than white is dimmed as a whole, so that a sunlit leaf keeps its hue.
    linear /= linear.max(axis=2, keepdims=True).clip(1)
    levels = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * levels).round().astype(np.uint8))


def _to_xyz(primaries: Primaries) -> np.ndarray:
    """The matrix from linear RGB in these primaries to CIE XYZ."""
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])
