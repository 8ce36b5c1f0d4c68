"""From a file's bytes to its lines."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from turgor.core.errors import InputError

MAX_LINE_CHARACTERS = 20_000_000
# In order of preference. A table has too few words for statistics, which take even UTF-8 for something else.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932", "cp1250"]
_SAMPLE_BYTES = 1 << 18
_HEAD_BYTES = 16_384
_HIGH_BYTES = bytes(range(128, 256))


def lines(path: Path) -> Iterator[str]:
    """The file's lines, whatever their encoding and line ends, without holding them all."""
    try:
        with path.open(encoding=_encoding(path), errors="replace") as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}: a line is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line.lstrip("\ufeff")
    except OSError as error:
        raise InputError(f"{path}: can't be opened ({error.strerror}). Check the name.") from error


def head(path: Path) -> bytes:
    """The first bytes of a file, by which its format is told. Text in UTF-16 looks as it would in ASCII."""
    try:
        with path.open("rb") as file:
            start = file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: can't be opened ({error.strerror}). Check the name.") from error
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return start[2:].replace(b"\0", b"")
    return start.removeprefix(codecs.BOM_UTF8)


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        # ASCII says nothing about the encoding, so the sample is the first stretch that holds something else.
        stretches = iter(lambda: file.read(_SAMPLE_BYTES), b"")
        sample = next((stretch for stretch in stretches if not stretch.isascii()), None)
    if sample is None:
        return "utf_8"
    from charset_normalizer import from_bytes

    whole_characters = sample.rstrip(_HIGH_BYTES) if len(sample) == _SAMPLE_BYTES else sample
    matches = from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    possible = [name for name in _ENCODINGS if any(name in match.could_be_from_charset for match in matches)]
    if not possible:
        raise InputError(f"{path}: this is not text. Save it as CSV in UTF-8.")
    return possible[0]
