"""A photo without the place at which it was taken."""

import io
import re
from contextlib import suppress

from PIL import ExifTags, Image

from turgor.photos.colour import is_adobe_rgb
from turgor.photos.decode import capture_time, decode, open_photo

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_END, _COMMENT, _APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
_OF_COLOUR = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")


def without_location(photo: bytes) -> bytes:
    """The same pixels and time. A JPEG keeps its compressed picture, and any other format becomes a PNG.

    A position may be in EXIF, XMP, a maker's notes or an attached video, so only what is known to hold none is kept.
    """
    exif = Image.Exif()
    if taken := capture_time(photo):
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken.replace("-", ":").replace("T", " ")}
    if not photo.startswith(b"\xff\xd8"):
        decode(photo).save(file := io.BytesIO(), "PNG", exif=exif, compress_level=3)
        return file.getvalue()
    with open_photo(photo) as image, suppress(KeyError, TypeError, ValueError):
        if is_adobe_rgb(image):
            interop = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
            exif[ExifTags.IFD.Exif] = exif.get(ExifTags.IFD.Exif, {}) | interop
        exif[ExifTags.Base.Orientation] = range(9).index(image.getexif()[ExifTags.Base.Orientation])
    tags = exif.tobytes() if exif else b""
    return b"\xff\xd8" + (tags and b"\xff\xe1" + (len(tags) + 2).to_bytes(2) + tags) + _picture(photo)


def _picture(jpeg: bytes) -> bytes:
    """The segments that the first picture needs, up to its end."""
    kept, start, at = [], 2, 2
    while (marker := _MARKER.search(jpeg, at)) and (code := marker[0][1]) != _END:
        at = marker.end() + int.from_bytes(jpeg[marker.end() : marker.end() + 2])
        if code == _COMMENT or (code in _APPLICATIONS and not jpeg.startswith(_OF_COLOUR, marker.end() + 2)):
            kept.append(jpeg[start : marker.start()])
            start = at
    return b"".join([*kept, jpeg[start : marker and marker.end()]])
