"""Spectrometers' own files. A new format is one module with `recognises` and `read`, and its line in FORMATS."""

from collections.abc import Callable
from pathlib import Path

from turgor.io.instruments import asd, envi, ocean, polypen, sed, svc
from turgor.io.instruments.scans import Scans

FORMATS = (asd, sed, svc, ocean, polypen, envi)


def reader_for(path: Path, head: bytes) -> Callable[[Path], Scans] | None:
    """`head` is the start of the file, as tables.text.head gives it."""
    return next((module.read for module in FORMATS if module.recognises(head, path.suffix.lower())), None)
