"""From a photo file to upright 8-bit sRGB, and to the time at which it was taken."""

import io
import re
import struct
import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile, open_heif

from turgor.core.errors import InputError
from turgor.core.files import file_state
from turgor.core.samples import Photo, PhotoRegion, WholePhoto, whole_photo
from turgor.photos.colour import from_hdr, is_hdr, to_srgb

MAX_PIXELS = 250_000_000
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error, Image.DecompressionBombError)
_HIGH_DEPTH_MODES = ("I", "F")
_FEWEST_GREYS = 16
# After each read, a thread waits for the interpreter's lock. Pillow's own 64 kB would make that 40 times a photo.
_READ_BYTES = 2**20
_XMP_TAKEN = re.compile(r"(?:exif:DateTimeOriginal|photoshop:DateCreated)\W{1,3}(\d[\d:T-]{18})")

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_ON_ITS_SIDE = (5, 6, 7, 8)
# Warning filters are shared: two threads that each restored them could leave the other's in place.
_FILTERS = threading.Lock()


class _LargeTiff(TiffImageFile):
    def load_prepare(self) -> None:
        """Pillow applies its own pixel limit if it has to make room for the picture itself."""
        if self._im is None:
            self.im = Image.new(self.mode, self._tile_size, None).im
        super().load_prepare()


# Image.open would need two global changes: HEIF registered, and a pixel limit above the 200 MP that phones reach.
_READERS = (JpegImageFile, PngImageFile, _LargeTiff, BmpImageFile, HeifImageFile, WebPImageFile)


def open_photo(photo: WholePhoto) -> Image.Image:
    """The photo with only its header read. Raises InputError with a reason that leaves out the file's name."""
    if isinstance(photo, np.ndarray):
        return Image.fromarray(photo)
    for reader in _READERS:
        try:
            image = reader(io.BytesIO(photo) if isinstance(photo, bytes) else photo)
        except SyntaxError:  # Pillow's word for another format
            continue
        except _DAMAGE as error:
            raise InputError(f"can't be opened ({getattr(error, 'strerror', None) or error})") from error
        if image.width * image.height > MAX_PIXELS:
            image.close()
            raise InputError(f"over the limit of {MAX_PIXELS // 10**6} megapixels")
        return image
    raise InputError("not a JPEG, PNG, HEIC, TIFF, WebP or BMP photo")


def capture_time(photo: Photo) -> str:
    """The camera's local time, as 2024-07-31T09:30:00, or "" if the header has none. No pixel is decoded."""
    photo = whole_photo(photo)
    with suppress(*_DAMAGE, TypeError), _FILTERS, warnings.catch_warnings(action="ignore"), open_photo(photo) as image:
        # PNG's own getexif decodes the whole picture in search of a late header.
        exif = Image.Image.getexif(image)
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        in_xmp = _XMP_TAKEN.search(str(image.info.get("xmp", "")))
        # Never the tag DateTime, which every editor sets anew.
        times = [
            tags.get(ExifTags.Base.DateTimeOriginal),
            in_xmp[1] if in_xmp else None,
            tags.get(ExifTags.Base.DateTimeDigitized),
        ]
        for written in times:
            with suppress(ValueError):
                text = str(written)[:19].replace("-", ":").replace("T", " ")
                return datetime.strptime(text, "%Y:%m:%d %H:%M:%S").isoformat()
    return ""


def upright_size(photo: WholePhoto) -> tuple[int, int] | None:
    """The width and height that `decode` gives, or None if the photo can't be opened. No pixel is decoded."""
    if isinstance(photo, np.ndarray):
        return photo.shape[1], photo.shape[0]
    with suppress(*_DAMAGE, TypeError), _FILTERS, warnings.catch_warnings(action="ignore"), open_photo(photo) as image:
        # A TIFF's size is upright already.
        is_turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in _ON_ITS_SIDE and image.format != "TIFF"
        return (image.height, image.width) if is_turned else image.size
    return None


def decode(photo: Photo, at_least_px: int | None = None) -> Image.Image:
    """Upright sRGB. With `at_least_px`, it may come smaller than it is, with both sides at least that long."""
    if isinstance(photo, PhotoRegion):
        return _decode_region(photo, at_least_px)
    with open_photo(photo) as image:
        try:
            if is_hdr(image):
                return from_hdr(_hdr_pixels(photo, at_least_px), image)
            if at_least_px:
                image.draft(None, (at_least_px, at_least_px))
            convert = to_srgb(image)
            if isinstance(image, JpegImageFile):
                image.decodermaxblock = _READ_BYTES
            image.load()
            # Pillow's exif_transpose also writes every tag anew, and fails on any that a camera got wrong.
            turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            upright = image if turn is None else image.transpose(turn)
            if convert is None:
                return _to_rgb(upright)
            opaque = upright if upright.mode == "CMYK" else _to_rgb(upright)
            return convert(_reduced(opaque, at_least_px))
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"the photo is cut off or damaged ({error})") from error


@dataclass
class _Frame:
    """A photo that its regions share, so that it is decoded once and not for each."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    image: Image.Image | None = None


@lru_cache(maxsize=4)
def _shared_frame(*identity: object) -> _Frame:
    return _Frame()


def _decode_region(region: PhotoRegion, at_least_px: int | None) -> Image.Image:
    photo = region.photo
    left, top, right, bottom = region.box
    if isinstance(photo, np.ndarray):
        _require_size(region)
        return Image.fromarray(photo[top:bottom, left:right])

    # JPEG decodes quickest by halves, and regions of about one size then need the same frame.
    reduction = 1
    while at_least_px and min(right - left, bottom - top) >= 2 * reduction * at_least_px:
        reduction *= 2
    content = (photo.absolute(), file_state(photo)) if isinstance(photo, Path) else photo
    frame = _shared_frame(content, region.size, reduction)
    with frame.lock:
        if frame.image is None:
            whole = decode(photo, min(region.size) // reduction)
            _require_size(region)
            frame.image = whole
    scale = frame.image.width / region.size[0]
    left, top, right, bottom = (round(edge * scale) for edge in region.box)
    return frame.image.crop((left, top, min(right, frame.image.width), min(bottom, frame.image.height)))


def _require_size(region: PhotoRegion) -> None:
    if upright_size(region.photo) != region.size:
        width, height = region.size
        raise InputError(f"the regions are for photos of {width} by {height} pixels, and this one has another size")


def _reduced(image: Image.Image, at_least_px: int | None) -> Image.Image:
    """Smaller by a whole factor, to no less than twice `at_least_px`. Converting colours is slow, so it comes later."""
    if not at_least_px:
        return image
    return image.reduce(max(1, min(image.size) // (2 * at_least_px)))


def _hdr_pixels(photo: WholePhoto, at_least_px: int | None) -> np.ndarray:
    """Upright, from 0 to 1. Pillow would cut it to 8 bits, which tints an HDR picture."""
    pixels = np.atleast_3d(np.asarray(open_heif(photo, convert_hdr_to_8bit=False)))
    is_grey = pixels.shape[2] < 3
    reduced = []
    for channel in (0, 0, 0) if is_grey else (0, 1, 2):
        plane = Image.fromarray(pixels[..., channel].astype(np.float32))
        reduced.append(np.asarray(_reduced(plane, at_least_px)))
    return np.dstack(reduced) / np.iinfo(pixels.dtype).max


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(_HIGH_DEPTH_MODES):
        image = _grey_in_8_bits(np.asarray(image))
    if image.has_transparency_data:
        # Transparent pixels hold arbitrary colours that nobody sees.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _grey_in_8_bits(values: np.ndarray) -> Image.Image:
    """Pillow clips 16-bit grey to white instead of scaling it. Lab cameras fill only 12 of the bits."""
    if values.dtype.kind != "f":
        grey = values.clip(0, 65535)
        step = 16 if grey.max() < 2**12 else 256
        # A mosaic is 0 where it has no data.
        known = grey[grey > 0] if grey.any() else grey
        low, high = np.percentile(known, [1, 99])
        # A photo has shadows. Temperatures, in hundredths of a degree or a sensor's counts, all lie far above zero.
        has_shadows = low < max(1000, high / 3)
        if has_shadows and np.ptp(known) // step >= _FEWEST_GREYS:
            return Image.fromarray((grey // step).astype(np.uint8))
    raise InputError("not a photo, but one channel of measurements, such as a thermal image")
