"""When a photo was taken."""

from turgor.photos.decode import capture_time

__all__ = ["capture_time"]
