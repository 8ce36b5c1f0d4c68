"""From a photo file to upright 8-bit RGB, and to the time at which it was taken."""

import io
import struct
import threading
import warnings
from contextlib import suppress
from datetime import datetime

import numpy as np
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile

from turgor.core.errors import InputError
from turgor.core.samples import Photo

MAX_PIXELS = 250_000_000
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error, Image.DecompressionBombError)

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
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


def open_photo(photo: Photo) -> Image.Image:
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
    with suppress(*_DAMAGE, TypeError), _FILTERS, warnings.catch_warnings(action="ignore"), open_photo(photo) as image:
        # PNG's own getexif decodes the whole picture in search of a late header.
        exif = Image.Image.getexif(image)
        written = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        written = written or exif.get(ExifTags.Base.DateTime)
        return datetime.strptime(str(written)[:19].replace("-", ":"), "%Y:%m:%d %H:%M:%S").isoformat()
    return ""


def decode(photo: Photo, at_least_px: int | None = None) -> Image.Image:
    """Upright RGB. With `at_least_px`, a JPEG is decoded at the smallest scale that keeps both sides that long."""
    with open_photo(photo) as image:
        try:
            if at_least_px:
                image.draft(None, (at_least_px, at_least_px))
            image.load()
            # Pillow's exif_transpose also writes every tag anew, and fails on any that a camera got wrong.
            turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            return _to_rgb(image if turn is None else image.transpose(turn))
        except _DAMAGE as error:
            raise InputError(f"the photo is cut off or damaged ({error})") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow clips 16-bit grey to white instead of scaling it. Lab cameras fill only 12 of the bits.
        grey = np.asarray(image).clip(0, 65535)
        image = Image.fromarray((grey >> (4 if grey.max() < 2**12 else 8)).astype(np.uint8))
    if image.has_transparency_data:
        # Transparent pixels hold arbitrary colours that nobody sees.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
