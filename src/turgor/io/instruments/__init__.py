"""Spectrometers' own files. A new format is one module with `recognises` and `read`, named here and in Source."""

from pathlib import Path

from turgor.io.instruments import asd, avantes, envi, nirscan, ocean, polypen, sed, svc, viewspec

FORMATS = {
    module.__name__.rpartition(".")[2]: module
    for module in (asd, sed, svc, ocean, viewspec, avantes, nirscan, polypen, envi)
}


def format_of(path: Path, head: bytes) -> str | None:
    """`head` is the start of the file, as tables.text.head gives it."""
    suffix = path.suffix.lower()
    return next((name for name, module in FORMATS.items() if module.recognises(head, suffix)), None)
