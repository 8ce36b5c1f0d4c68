"""Spectrometers' own files. A new format is one module with `recognises` and `read`, named here and in Source."""

from pathlib import Path

from turgor.io.instruments import asd, avantes, envi, nirscan, ocean, polypen, sed, spectrawiz, svc, viewspec, wasatch

FORMATS = {
    "asd": asd,
    "sed": sed,
    "svc": svc,
    "ocean": ocean,
    "viewspec": viewspec,
    "avantes": avantes,
    "nirscan": nirscan,
    "spectrawiz": spectrawiz,
    "wasatch": wasatch,
    "polypen": polypen,
    "envi": envi,
}


def format_of(path: Path, head: bytes) -> str | None:
    """`head` is the start of the file, as tables.text.head gives it."""
    suffix = path.suffix.lower()
    for name, module in FORMATS.items():
        if module.recognises(head, suffix):
            return name
    return None
