"""A photo without the place at which it was taken."""

import io
import re
from contextlib import suppress

from PIL import ExifTags, Image

from turgor.photos.colour import is_adobe_rgb
from turgor.photos.decode import capture_time, decode, open_photo

_JPEG_START = b"\xff\xd8"
_EXIF_MARKER = b"\xff\xe1"
# The marker of a JPEG's segment, which is followed by its length in two bytes, or of the picture's end.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_END = 0xD9
_COMMENT = 0xFE
_APPLICATION_SEGMENTS = range(0xE0, 0xF0)
_COLOUR_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")


def without_location(photo: bytes) -> bytes:
    """The same pixels and time. A JPEG keeps its compressed picture, and any other format becomes a PNG.

    A position may be in EXIF, XMP, a maker's notes or an attached video, so only what is known to hold none is kept.
    """
    exif = Image.Exif()
    taken = capture_time(photo)
    if taken:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken.replace("-", ":").replace("T", " ")}
    if not photo.startswith(_JPEG_START):
        png = io.BytesIO()
        decode(photo).save(png, "PNG", exif=exif, compress_level=3)
        return png.getvalue()

    with open_photo(photo) as image, suppress(KeyError, TypeError, ValueError):
        if is_adobe_rgb(image):
            interop = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
            exif[ExifTags.IFD.Exif] = exif.get(ExifTags.IFD.Exif, {}) | interop
        orientation = image.getexif()[ExifTags.Base.Orientation]
        if orientation in range(9):
            exif[ExifTags.Base.Orientation] = int(orientation)
    if not exif:
        return _JPEG_START + _picture_segments(photo)
    tags = exif.tobytes()
    exif_segment = _EXIF_MARKER + (len(tags) + 2).to_bytes(2) + tags
    return _JPEG_START + exif_segment + _picture_segments(photo)


def _picture_segments(jpeg: bytes) -> bytes:
    """The segments that the first picture needs, up to its end, without comments and metadata."""
    kept: list[bytes] = []
    keep_from = position = len(_JPEG_START)
    while marker := _MARKER.search(jpeg, position):
        code = marker[0][1]
        if code == _END:
            return b"".join(kept) + jpeg[keep_from : marker.end()]
        length = int.from_bytes(jpeg[marker.end() : marker.end() + 2])
        position = marker.end() + length
        is_metadata = code in _APPLICATION_SEGMENTS and not jpeg.startswith(_COLOUR_SEGMENTS, marker.end() + 2)
        if is_metadata or code == _COMMENT:
            kept.append(jpeg[keep_from : marker.start()])
            keep_from = position
    return b"".join(kept) + jpeg[keep_from:]
