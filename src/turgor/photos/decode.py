"""From a photo file to upright 8-bit RGB."""

import io
import struct
import warnings

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import register_heif_opener

from turgor.core.errors import InputError
from turgor.core.samples import Photo

register_heif_opener()

MAX_PIXELS = 250_000_000
# Only photo formats: Pillow hands some others to outside programs.
_FORMATS = ("JPEG", "PNG", "HEIF", "TIFF", "WEBP", "BMP")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error)

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow's own limit is below the 200 MP that phones reach.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # open_photo refuses those


def open_photo(photo: Photo) -> Image.Image:
    """The photo with only its header read. Raises InputError with a reason that leaves out the file's name."""
    if isinstance(photo, np.ndarray):
        return Image.fromarray(photo)
    try:
        image = Image.open(io.BytesIO(photo) if isinstance(photo, bytes) else photo, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise InputError("not a JPEG, PNG, HEIC, TIFF, WebP or BMP photo") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except _DAMAGE as error:
        raise InputError(f"can't be opened ({getattr(error, 'strerror', None) or error})") from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise InputError(f"over the limit of {MAX_PIXELS // 10**6} megapixels")
    return image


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
